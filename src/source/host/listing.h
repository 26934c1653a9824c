/*
 * What the readers of ibstat, ibstatus and ibv_devinfo share. Each of those lists one host's
 * adapters and ports, as titles with lines of "key: value" below them.
 */
#pragma once

#include "source/reader.h"

enum fs_listed {
	/* Of an adapter. */
	FS_LISTED_MODEL,
	FS_LISTED_PORT_COUNT,
	FS_LISTED_FIRMWARE,
	FS_LISTED_NODE_GUID,
	FS_LISTED_SYSTEM_GUID,
	FS_LISTED_PSID,
	FS_LISTED_VENDOR,
	FS_LISTED_PART,
	/* Of a port. */
	FS_LISTED_STATE,
	FS_LISTED_PHYS_STATE,
	FS_LISTED_RATE,
	FS_LISTED_WIDTH,
	FS_LISTED_SPEED,
	FS_LISTED_MTU,
	FS_LISTED_LID,
	FS_LISTED_LMC,
	FS_LISTED_SM_LID,
	FS_LISTED_PORT_GUID,
	FS_LISTED_FIRST_GID,
	FS_LISTED_LINK_LAYER,
	FS_LISTED_GID_TABLE, /* its length; the entries in use follow */
	FS_LISTED_UNUSED,
};

struct fs_listing_key {
	const char *words; /* with the colon; NULL ends a list */
	enum fs_listed what;
};

/* A reader's state. */
struct fs_listing {
	const char *tool;
	const char *hosts; /* as struct fs_whose has them */
	bool is_guess, is_partial;
	bool is_empty;	      /* the tool says that the host has no adapter */
	bool is_of_verbs;     /* the tool asks libibverbs, where the others read sysfs */
	bool verbs_have_none; /* ibv_devinfo says so, below the output of another tool */
	unsigned long line;   /* where it starts */

	struct fs_listed_adapter *adapters;
	struct fs_listed_port *ports;
	struct fs_host_gid *gids;
	uint32_t adapter_count, port_count, gid_count;
	bool is_port_open;
	bool is_astray;	     /* a title is lost, so the lines up to the next belong to nothing */
	const char *trouble; /* the first sign that the output is incomplete */
};

/* Whether it is what ibv_devinfo prints on a host without devices, or without ib_uverbs. */
bool fs_listing_denies_verbs(const char *line);

/* These return FS_LINE_* or -errno, as a reader does. */

/* `port` is 0, or the port that the title names too. */
int fs_listing_adapter(struct fs_parse *p, const char *tool, const char *name, size_t length,
		       unsigned port);
/* For the line in which a tool says that it finds no adapter. */
int fs_listing_none(struct fs_parse *p, const char *tool);
int fs_listing_port(struct fs_parse *p, uint64_t num);
/* A line that has one of the keys, or a complaint of the tool. */
int fs_listing_line(struct fs_parse *p, const struct fs_listing_key *keys, const char *line);
/* `text` is such as "::ffff:10.0.0.1, RoCE v2". */
int fs_listing_gid(struct fs_parse *p, uint64_t index, const char *text);

/* Adds the host to the site. `closing` is a value without which the tool ends no port. */
int fs_listing_end(struct fs_parse *p, enum fs_listed closing);

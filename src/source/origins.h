/*
 * Tells whose output the parts of a text file are, and who was asked but gave none. The clues are
 * in the lines that belong to no dump: prompts, headings, and the complaints of pdsh, clush or
 * srun.
 */
#pragma once

#include "model/fabric.h"
#include "model/find.h"

/* A host, a list of hosts or a task of srun, that the file speaks of. */
struct fs_speaker {
	const char *label;     /* as it is written */
	const char *host;      /* the one that a task ran on, if the file tells */
	const char *complaint; /* the first thing that it said, apart from its output */
	const char *netdev;    /* the interface that it named before its output */
	bool has_output, has_failed;
	bool is_failure_expected; /* its output tells why the command's status is not 0 */
	uint8_t clue;		  /* the strongest one for its being a host; private to origins.c */
};

/* A zeroed struct stands at the top of a file. */
struct fs_origins {
	struct fs_arena arena;
	struct fs_speaker *speakers;
	uint32_t count;
	struct fs_map by_label;

	uint32_t current;   /* 1 more than the speaker of the lines that have no prefix; or 0 */
	bool is_filtered;   /* the latest command may not show all of a host's adapters */
	bool has_prefixes;  /* some output has one */
	bool has_groups;    /* some stands below a heading of dshbak or clush */
	bool has_headings;  /* or below any other */
	unsigned rule;	    /* the length of the rule of dashes, if that was the last line */
	const char *ruled;  /* the last line, if it came after a rule */
	const char *netdev; /* the interface that the latest command or heading names, or NULL */
	bool is_of_netdevs; /* the latest command lists an interface */
	uint32_t copies;    /* of ports, for the hosts that share one output */
};

enum fs_clue {
	FS_CLUE_NONE,
	FS_CLUE_REMARK,	  /* the line is understood, and the output around it goes on */
	FS_CLUE_BOUNDARY, /* what follows it is another output */
};

/* Takes each line without a known prefix that is no part of a dump. */
enum fs_clue fs_origins_read(struct fs_origins *origins, const char *line);
/* The same for a line with one, which can only name the interface whose output follows. */
enum fs_clue fs_origins_read_behind(struct fs_origins *origins, const char *prefix,
				    const char *line);

/* Call the first when a prefix first opens a dump, and the second for each line without one. */
void fs_origins_note_prefix(struct fs_origins *origins, const char *prefix);
void fs_origins_note_output(struct fs_origins *origins);

/* A tool that finds no adapter says so and fails, and its output is whole all the same. */
void fs_origins_expect_failure(struct fs_origins *origins, const char *prefix);

struct fs_whose {
	const char *hosts; /* a name or a host list, which lasts as long as `origins`; or NULL */
	bool is_guess;
	const char *netdev; /* or NULL. Each command or heading gives another pointer */
};

/* Of the output that starts at this line. `prefix` is NULL if it has none. */
struct fs_whose fs_origins_find(struct fs_origins *origins, const char *prefix);

/* "eth0" or "ens1f0np0". `is_expected` admits names that could also be a host's, as "rdma0". */
bool fs_is_netdev_name(struct fs_span name, bool is_expected);

/* Adds gaps to `f` for the hosts that failed or printed nothing. */
void fs_origins_name_absent(struct fs_origins *origins, const char *file, struct fs_fabric *f);

void fs_origins_free(struct fs_origins *origins);

/* What the witnesses share. Running out of memory is left in `arena.failed`. */
#pragma once

#include "expected/expected.h"

/* A port number is part of the design if this share of the similar switches use it. */
#define FS_USUAL_PORT_SHARE 0.5

/* The witnesses, in the order in which they are heard. */
void fs_expected_by_plan(struct fs_expected *e);
void fs_expected_by_memory(struct fs_expected *e);
void fs_expected_by_repairs(struct fs_expected *e);
void fs_expected_by_serials(struct fs_expected *e);
void fs_expected_of_rails(struct fs_expected *e);
void fs_expected_of_switches(struct fs_expected *e, bool above);
void fs_expected_of_uplinks(struct fs_expected *e);
void fs_expected_of_mesh(struct fs_expected *e);
void fs_expected_by_bundles(struct fs_expected *e);
void fs_expected_of_hosts(struct fs_expected *e);

/* Returns FS_NONE without memory. */
fs_id fs_expected_add_absent(struct fs_expected *e, struct fs_absent absent);
/* Claims its ports, and keeps it unless a better witness covers its switches. */
void fs_expected_add_lost(struct fs_expected *e, struct fs_lost_link link);

/* A link that similar devices show. `port` may be a switch's port 0, for "one of its ports". */
struct fs_lost_link fs_lost_at(const struct fs_expected *e, const struct fs_port *port);
struct fs_lost_end fs_lost_end_at(const struct fs_expected *e, const struct fs_port *port);

/* The host of this name, in any letter case, or FS_NONE. */
fs_id fs_expected_host(const struct fs_expected *e, const char *name, size_t length);
/* Fills in what is left of the link's host, and covers the switches that it is on. */
void fs_expected_note_host(struct fs_expected *e, struct fs_lost_link *link, fs_id index);

/* Whether the port has no link, and no lost one has been found for it. It may be NULL. */
static inline bool fs_port_is_vacant(const struct fs_expected *e, const struct fs_port *port)
{
	return port && port->num && port->peer == FS_NONE && port->state < FS_INIT &&
	       !e->claimed[fs_port_id(e->f, port)];
}

static inline bool fs_port_has_host(const struct fs_fabric *f, const struct fs_port *port)
{
	return port && port->peer != FS_NONE &&
	       fs_node_is_host(fs_port_node(f, fs_port_peer(f, port)));
}

/* Whether its link is up, but nothing answers behind it. */
static inline bool fs_port_is_silent(const struct fs_expected *e, const struct fs_port *port)
{
	return port && port->num && port->peer == FS_NONE && e->silent[fs_port_id(e->f, port)];
}

/* How many uplinks a switch lacks, beyond those that are lost already or may be silent. */
unsigned fs_uplinks_lacking(const struct fs_expected *e, fs_id node, unsigned usual);

/* The adapters of the hosts that have a name, put right where the cabling belies a name. */
struct fs_owners {
	fs_id *host;	     /* by node, or FS_NONE */
	fs_id *first, *next; /* a host's adapters: by host; by node */
	bool *is_spare;	     /* by node: an adapter that could be any host's */
};

/* Sets `e->owners`. */
void fs_expected_find_owners(struct fs_expected *e);

bool fs_adapter_names_host(const struct fs_node *node);

/* By node of the memory. */
struct fs_old_hosts {
	fs_id *host;	  /* the adapter that stands for its host, a named one if any is */
	bool *is_in_unit; /* a leaf that has its hosts in common with others */
};

struct fs_old_hosts fs_expected_old_hosts(struct fs_expected *e);

/* Devices are mostly numbered in the order of their ports, so a gap in the names is a sign. */
struct fs_numbering {
	enum {
		FS_NUMBERS_UNCLEAR,
		FS_NUMBERS_RUN_ON, /* no name is left out here */
		FS_NUMBERS_END,	   /* no device has a further number */
		FS_NUMBERS_SKIP,
	} verdict;
	unsigned skipped;
	/* For fs_numbering_name(). */
	struct fs_span name;
	int field, step;
};

/* Of the devices on both sides of some free ports. Either may be FS_NONE. */
struct fs_numbering fs_numbering_between(struct fs_expected *e, fs_id before, fs_id after);
/* Whether all names between those of two hosts are on this switch too, in other ports. */
bool fs_numbering_is_all_on(const struct fs_expected *e, const struct fs_numbering *gap,
			    fs_id leaf);
/* The skipped name with this index, counted from the neighbour that was given first. */
const char *fs_numbering_name(struct fs_expected *e, const struct fs_numbering *gap,
			      unsigned index);

/*
 * opareport's topology XML: the nodes, links and subnet managers that a fabric should have, in
 * the file's order and not yet matched to a fabric. Nearly every field is optional: a number that
 * was not given is 0, and a string NULL. Strings are foreign bytes.
 */
#pragma once

#include "util/arena.h"
#include "util/input.h"

/* A node, a subnet manager or one end of a link. */
struct fs_expected_topology {
	uint64_t node_guid, port_guid;
	const char *name;
	const char *details; /* NodeDetails, SMDetails or PortDetails; may be "" */
	uint8_t type;	     /* enum fs_node_type; a node always has one */
	uint8_t port;
	bool has_port;
	unsigned long line;
};

struct fs_expected_link {
	struct fs_expected_topology ends[2];
	uint8_t end_count; /* 1 or 2 */
	bool internal;
	uint16_t mtu;	    /* bytes */
	uint32_t rate_mbps; /* 37500 for "37.5g" */
	const char *details, *cable_label, *cable_length, *cable_details;
	unsigned long line;
};

enum fs_topology_section {
	FS_TOPOLOGY_NODES = 1,
	FS_TOPOLOGY_LINKS = 2,
	FS_TOPOLOGY_EXTERNAL_LINKS = 4, /* instead of LINKS: those inside a chassis are left out */
};

/* A zeroed struct is an empty topology. */
struct fs_topology {
	unsigned sections; /* enum fs_topology_section */
	struct fs_expected_topology *nodes, *managers;
	struct fs_expected_link *links;
	uint32_t node_count, manager_count, link_count;
	struct fs_arena arena;
};

/*
 * Both leave `topology` empty on failure. -ENOMSG means XML whose root is neither Topology nor
 * Report. `path` may be "-" or compressed.
 */
int fs_topology_read(struct fs_topology *topology, struct fs_input *in, struct fs_error *err);
int fs_topology_load(struct fs_topology *topology, const char *path, struct fs_error *err);

/* Cuts each string to the length that opareport keeps. Returns how many were longer. */
unsigned fs_topology_truncate(struct fs_topology *topology);

void fs_topology_free(struct fs_topology *topology);

/* A point, as -F, -S and -D take it: a set of ports, nodes, systems or I/O controllers. */
#pragma once

#include "model/fabric.h"

struct fs_report;

enum fs_point_kind {
	FS_POINT_NONE,
	FS_POINT_PORTS,
	FS_POINT_NODES,
	FS_POINT_SYSTEM,      /* `ids` are its nodes */
	FS_POINT_CONTROLLERS, /* `ids` index fs_fabric.io_controllers */
	FS_POINT_NODE_PAIRS,  /* `ids` are nodes: from, to, from, to... */
};

/* A zeroed struct is no point at all, which matches everything. */
struct fs_point {
	bool given;
	enum fs_point_kind kind; /* FS_POINT_NONE if only entries of the topology matched */
	fs_id *ids;		 /* in the order in which they are listed */
	uint32_t count;
	bool from_node_pattern;	    /* nodepat:, nodepatfile: or nodepairpatfile: */
	uint8_t *by_port, *by_node; /* 1 for each that matches */
	fs_id *entries; /* of the topology that match, numbered as in report/expected.h */
	uint32_t entry_count;
	uint8_t *by_entry;
};

/*
 * Returns 0; -EINVAL for bad syntax, -ENOENT if nothing matches, or another -errno, with r->err
 * set.
 */
int fs_point_parse(struct fs_report *r, const char *text, struct fs_point *point);
void fs_point_free(struct fs_point *point);

static inline bool fs_point_has_port(const struct fs_point *point, fs_id port)
{
	return !point->given || point->by_port[port];
}

/* Whether the node, or any of its ports, is in the point. */
static inline bool fs_point_has_node(const struct fs_point *point, fs_id node)
{
	return !point->given || point->by_node[node];
}

static inline bool fs_point_has_link(const struct fs_point *point, const struct fs_fabric *f,
				     fs_id port)
{
	return fs_point_has_port(point, port) ||
	       (f->ports[port].peer != FS_NONE && point->by_port[f->ports[port].peer]);
}

/* How far above the hosts each switch stands. */
#pragma once

#include "model/ports.h"

struct fs_tiers {
	/*
	 * By node: 1 for a leaf, n + 1 for the neighbours of tier n; 0 for other nodes, and for
	 * switches that no host reaches. A spine with a stray host or two is no leaf, and a leaf
	 * whose hosts are all off still is one.
	 */
	uint8_t *of_node;
	uint16_t *hosts; /* by node: the links from a switch to hosts */
	unsigned count;
	bool is_tree; /* there are two tiers or more, and nearly all links join two of them */
};

/* Returns 0 or -ENOMEM. */
int fs_tiers_find(struct fs_tiers *tiers, const struct fs_fabric *f);
void fs_tiers_free(struct fs_tiers *tiers);

/* The same as fs_port_far_switch(), but the link within a pair of leaves is no part of the shape.
 */
static inline fs_id fs_next_switch(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->flags & FS_PORT_JOINS_PAIR ? FS_NONE : fs_port_far_switch(f, port);
}

/* Whether a switch's port leads to a higher tier. */
static inline bool fs_tiers_is_uplink(const struct fs_tiers *tiers, const struct fs_fabric *f,
				      const struct fs_port *port)
{
	return port->peer != FS_NONE &&
	       tiers->of_node[f->ports[port->peer].node] > tiers->of_node[port->node];
}

/* In a tree, whether it is an uplink; elsewhere, whether it leads to another switch. */
static inline bool fs_tiers_leads_on(const struct fs_tiers *tiers, const struct fs_fabric *f,
				     const struct fs_port *port)
{
	return tiers->is_tree ? fs_tiers_is_uplink(tiers, f, port)
			      : fs_next_switch(f, port) != FS_NONE;
}

/* Small questions about ports and links, which most analyses ask. */
#pragma once

#include <string.h>

#include "model/planes.h"

#define fs_for_each_lid(dlid, port) \
	for (uint32_t dlid = (port)->lid; (dlid) < (port)->lid + (1U << (port)->lmc); (dlid)++)

#define fs_for_each_bit(bit, mask)                                                \
	for (uint64_t bit##_rest = (mask), bit;                                   \
	     bit##_rest && ((bit) = (uint64_t)__builtin_ctzll(bit##_rest), true); \
	     bit##_rest &= bit##_rest - 1)

/* A node's port, present or not; NULL beyond its last. */
static inline const struct fs_port *fs_node_port(const struct fs_fabric *f, fs_id node,
						 unsigned num)
{
	return num <= f->nodes[node].num_ports ? &f->ports[f->nodes[node].first_port + num] : NULL;
}

/* Whether routes start and end at this port. */
static inline bool fs_port_is_addressed(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_is_end(f, port) && fs_port_lid_valid(f, port);
}

/* The other switch that a port is cabled to, or FS_NONE. A management link leads to none. */
static inline fs_id fs_port_far_switch(const struct fs_fabric *f, const struct fs_port *port)
{
	fs_id node = port->peer == FS_NONE ? port->node : f->ports[port->peer].node;

	if (node == port->node || f->nodes[node].type != FS_SWITCH)
		return FS_NONE;
	return fs_link_is_management(f, port) ? FS_NONE : node;
}

/* Whether the port is cabled, and packets can pass both ends. */
static inline bool fs_link_works(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer != FS_NONE && fs_port_usable(port) &&
	       fs_port_usable(&f->ports[port->peer]);
}

/* A switch's aggregation node is a part of its chip, and has no physical link. */
static inline bool fs_port_is_physical(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(f, port);

	return !(fs_port_node(f, port)->flags & FS_NODE_AGGREGATION) &&
	       !(far && fs_port_node(f, far)->flags & FS_NODE_AGGREGATION);
}

/* The lower of the states of a link's two ends. A source that gives none lists Active links. */
static inline unsigned fs_link_state(const struct fs_fabric *f, const struct fs_port *port)
{
	return FS_MIN(port->state ?: FS_ACTIVE, fs_port_peer(f, port)->state ?: FS_ACTIVE);
}

/* What people call the port, where they do not go by its number; else NULL. */
static inline const char *fs_port_word(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_technology(f->technology)->names_ports ? port->label : NULL;
}

/* The lanes that carry the port's link; 0 if unknown. */
static inline unsigned fs_port_lanes(const struct fs_port *port)
{
	return port->ethernet ? port->ethernet->lanes : fs_width_lanes(port->width_active);
}

/* Which lanes of its cable's readings the port's link uses; 0 if that cannot be told. */
static inline unsigned fs_port_lane_mask(const struct fs_port *port)
{
	unsigned lanes = FS_MIN(fs_port_lanes(port), FS_CABLE_LANES);

	if (port->cable && port->cable->is_mapped && (!lanes || port->state == FS_DOWN))
		return port->cable->rx_known | port->cable->tx_known;
	/* A narrow link may be either half of a split port. */
	return lanes >= 4 || (port->cable && port->cable->is_mapped) ? (1U << lanes) - 1 : 0;
}

struct fs_link_rate {
	uint16_t width, speed; /* 0 if unknown */
};

/* Some sources give a link's rate at one of its ends only. */
static inline struct fs_link_rate fs_link_rate(const struct fs_fabric *f,
					       const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(f, port) ?: port;

	return (struct fs_link_rate){ port->width_active ?: far->width_active,
				      port->speed_active ?: far->speed_active };
}

struct fs_rate_name fs_link_rate_name(const struct fs_fabric *f, const struct fs_port *port);
/* The data rate; 0 if neither end gives it. */
double fs_link_gbps(const struct fs_fabric *f, const struct fs_port *port);

/* The master subnet manager's port. NULL unless exactly one is master, and its port is known. */
const struct fs_port *fs_master_port(const struct fs_fabric *f);

/* By LID, then by id. */
void fs_ports_sort_by_lid(const struct fs_fabric *f, fs_id *ports, size_t count);

/* Whether the list of links was cut short, so that a port with none may have one. */
bool fs_topology_is_partial(const struct fs_fabric *f);

/* A monitor is reading the tables again: they may be absent, or a mix of old and new. */
void fs_fabric_mark_tables_unsettled(struct fs_fabric *f);
bool fs_gap_is_unsettled_tables(const struct fs_gap *gap);
bool fs_tables_are_unsettled(const struct fs_fabric *f);

/* Whether a port without a link or a state may be one that its switch did not tell of. */
bool fs_absent_ports_are_unknown(const struct fs_fabric *f);

/* By port: what is cabled there did not answer; at port 0, the node itself. NULL without memory. */
bool *fs_silent_ports(const struct fs_fabric *f, struct fs_arena *arena);

/* The port behind which nothing answered, if that is what the gap is about; else NULL. */
static inline const struct fs_port *fs_gap_silent_port(const struct fs_fabric *f,
						       const struct fs_gap *gap)
{
	fs_id node = gap->kind == FS_GAP_UNRESPONSIVE && gap->port ? fs_fabric_node(f, gap->guid)
								   : FS_NONE;

	return node == FS_NONE ? NULL : fs_node_port(f, node, gap->port);
}

/*
 * From XDR on, a port may consist of planes: ports of one adapter that share a port GUID and a LID.
 * A switch has one chip for each plane. One cable carries all planes, and packets stay in theirs.
 * Management links join the chips of a switch, and carry no traffic of hosts.
 */
#pragma once

#include "model/fabric.h"

enum { FS_MAX_PLANES = 8 };

struct fs_plane_node {
	uint8_t plane;	  /* that a switch carries, from 1 on; 0 if no link tells */
	uint8_t per_port; /* the planes of each port of an adapter; 0 if it has none */
	/* The chips of its switch, by plane. FS_NONE unless that switch has planes. */
	fs_id first_chip, next_chip;
};

struct fs_planes {
	struct fs_plane_node *nodes;
	unsigned count;
	bool are_mixed;	 /* so many links join different planes that it must be by design */
	bool are_joined; /* some chip or link carries several, so one table cannot route them */
};

/*
 * For fs_fabric_finish(). The first gives a port to each plane that is down, where the source does
 * not tell how many ports an adapter has; the second sets `f->planes`. Running out of memory is
 * left in the arena.
 */
void fs_planes_make_room(struct fs_fabric *f);
void fs_planes_find(struct fs_fabric *f);

/* 1 for an ordinary port. */
static inline unsigned fs_planes_per_port(const struct fs_fabric *f, fs_id adapter)
{
	return f->planes && f->planes->nodes[adapter].per_port ? f->planes->nodes[adapter].per_port
							       : 1;
}

/* Which plane of its port an adapter's port is, from 1 on; else 0. */
static inline unsigned fs_port_plane(const struct fs_fabric *f, const struct fs_port *port)
{
	unsigned count = fs_planes_per_port(f, port->node);

	return count > 1 && port->num ? (port->num - 1U) % count + 1 : 0;
}

/* Plane 1 of the same port, present or not. The others follow it. An ordinary port is its own. */
static inline const struct fs_port *fs_port_first_plane(const struct fs_fabric *f,
							const struct fs_port *port)
{
	return port - (fs_port_plane(f, port) ?: 1) + 1;
}

/* Whether the two are the same port, or planes of one. */
static inline bool fs_is_one_port(const struct fs_fabric *f, const struct fs_port *a,
				  const struct fs_port *b)
{
	return fs_port_first_plane(f, a) == fs_port_first_plane(f, b);
}

/* Each plane of the port, present or not; an ordinary port once. */
#define fs_for_each_plane(plane, f, port)                                                       \
	for (const struct fs_port *(plane) = fs_port_first_plane(f, port),                      \
				  *plane##_end = (plane) + fs_planes_per_port(f, (port)->node); \
	     (plane) < plane##_end; (plane)++)

/* The plane in which a port's packets travel: its switch's, or that of the switch it is on. */
static inline unsigned fs_plane_at(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!f->planes)
		return 0;
	if (!fs_port_on_switch(f, port) && port->peer != FS_NONE)
		port = &f->ports[port->peer];
	return f->planes->nodes[port->node].plane;
}

/* FS_NONE unless the node is a chip of a switch with planes. */
static inline fs_id fs_first_chip(const struct fs_fabric *f, fs_id node)
{
	return f->planes ? f->planes->nodes[node].first_chip : FS_NONE;
}

static inline bool fs_port_has_planes(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_plane(f, port) || fs_first_chip(f, port->node) != FS_NONE;
}

#define fs_for_each_chip(chip, f, node)                               \
	for (fs_id(chip) = fs_first_chip(f, node); (chip) != FS_NONE; \
	     (chip) = (f)->planes->nodes[chip].next_chip)

/* The chip of the node's switch that carries a plane, or FS_NONE. */
fs_id fs_chip_of_plane(const struct fs_fabric *f, fs_id node, unsigned plane);

static inline bool fs_link_is_management(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->planes && port->peer != FS_NONE && fs_first_chip(f, port->node) != FS_NONE &&
	       fs_first_chip(f, port->node) == fs_first_chip(f, f->ports[port->peer].node);
}

/* How many planes the cable of this link should carry; 1 for an ordinary link. */
unsigned fs_link_planes(const struct fs_fabric *f, const struct fs_port *port);

/* The port of the same cable in a plane, present or not; NULL if its chip is not known. */
const struct fs_port *fs_port_in_plane(const struct fs_fabric *f, const struct fs_port *port,
				       unsigned plane);

/* Both ends of each plane of a cable, as far as they are known. An ordinary link has none. */
struct fs_cable_planes {
	fs_id ports[2 * FS_MAX_PLANES];
	unsigned count;
};

struct fs_cable_planes fs_planes_of_cable(const struct fs_fabric *f, const struct fs_port *port);

/* The plane that a port is meant for: an adapter's by its number, a switch's by its chip. */
static inline unsigned fs_own_plane(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->planes ? fs_port_plane(f, port) ?: f->planes->nodes[port->node].plane : 0;
}

/* Whether a miswired link joins one plane to another. */
bool fs_link_is_crossed(const struct fs_fabric *f, const struct fs_port *port);

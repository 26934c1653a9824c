/* Names nodes, ports and cables for the person at the rack. */
#pragma once

#include "shape/tiers.h"

/*
 * Set `f`, and `tiers` if they are at hand; zero the rest. Names are foreign bytes, and last as
 * long as the struct. When memory runs out they are "", and `arena.failed` is set.
 */
struct fs_naming {
	const struct fs_fabric *f;
	const struct fs_tiers *tiers;

	struct fs_arena arena;
	struct fs_map name_counts; /* of nodes, by the hash of their printed name */
	struct fs_tiers own_tiers;
};

/* Returns 0, or -ENOMEM if a name was lost. */
int fs_naming_free(struct fs_naming *names);

/* printf, for a text that lasts as long as the names. */
FS_PRINTF(2, 3) const char *fs_naming_text(struct fs_naming *names, const char *format, ...);

/*
 * The name printed on the device: "leaf07" for "MF0;leaf07:MQM9700/U1". If that does not tell which
 * it is, its GUID follows; and for a switch with a factory name, what is below it.
 */
const char *fs_name_node(struct fs_naming *names, fs_id id);
/* "27", or "swp27" where ports go by their labels. */
const char *fs_name_on_device(struct fs_naming *names, const struct fs_port *port);
/* "leaf07 port 27 (1/14/1)", or "gpu12 mlx5_3" for an adapter's only port or a switch's port 0. */
const char *fs_name_port(struct fs_naming *names, const struct fs_port *port);
/* Both ends, the lower first: "gpu12 mlx5_3 to leaf07 port 27". */
const char *fs_name_link(struct fs_naming *names, const struct fs_port *port);
/* "the cable", or "cable SN1234". */
const char *fs_name_cable(struct fs_naming *names, const struct fs_port *port);
/* A word by which the settings can name this node and no other: its name, or else its GUID. */
const char *fs_name_for_settings(struct fs_naming *names, fs_id id);
/* The same for a port of that node. */
const char *fs_name_for_silence(struct fs_naming *names, const struct fs_port *port);
/* A source's sentence, with the node's description in it replaced by fs_name_node(). */
const char *fs_name_within(struct fs_naming *names, const char *text, fs_id id);

/* Of two ports: a host's; else the one in the lower tier; else the one with the lower GUID. */
const struct fs_port *fs_naming_lower(struct fs_naming *names, const struct fs_port *one,
				      const struct fs_port *other);

/* The serial number of the cable in this port, or NULL. `port` may be NULL. */
static inline const char *fs_port_cable_serial(const struct fs_port *port)
{
	return port && port->cable ? port->cable->serial : NULL;
}

/* Who can still reach whom, since a packet stays in its plane. For a fabric that has planes. */
#pragma once

#include "model/planes.h"

/*
 * By node: FS_NONE; or for a chip that is cut off from its plane while its switch is still joined
 * in another, one chip that stands for all that are cut off with it. Both arrays are by port, and
 * may be NULL: `removed` links do not count, and `silent` ports may lead anywhere. NULL without
 * memory.
 */
fs_id *fs_chips_cut_off(const struct fs_fabric *f, const bool *removed, const bool *silent,
			struct fs_arena *arena);

/* A set of planes has bit 0 for plane 1. */
enum { FS_PLANE_SETS = 1 << FS_MAX_PLANES };

/* The planes that a host's port has links in, given its first plane; 0 for any other port. */
unsigned fs_planes_left(const struct fs_fabric *f, const struct fs_port *port);

struct fs_plane_sets {
	uint32_t ports[FS_PLANE_SETS]; /* of hosts, that have just these planes left */
	uint32_t apart[FS_PLANE_SETS]; /* that have none of these */
	uint64_t pairs_apart;	       /* ordered */
};

void fs_plane_sets_count(struct fs_plane_sets *sets, const struct fs_fabric *f);

/* A chip that should be behind a port that does not answer. */
struct fs_hidden_chip {
	fs_id first_chip; /* of its switch; FS_NONE if the other planes do not tell */
	unsigned plane;
};

struct fs_hidden_chip fs_chip_behind(const struct fs_fabric *f, const struct fs_port *port);

/* The ordered pairs of hosts' planes of which one is on a chip behind a `silent` port. */
uint64_t fs_pairs_on_hidden_chips(const struct fs_fabric *f, const bool *silent,
				  struct fs_arena *arena);

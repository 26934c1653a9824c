/*
 * The fast pass of the route engine. It pushes the hosts' traffic to a block of neighbouring LIDs
 * through the switches at once, so it reads each table a cache line at a time, and skips the
 * entries that no host's route uses. It accounts only for LIDs that every host reaches; the
 * others are left to a tree each.
 */
#pragma once

#include "route/routes.h"

enum { FS_ROUTE_BLOCK = 64, FS_ROUTE_BLOCK_MAX_HOSTS = UINT16_MAX };

/* What all threads share. */
struct fs_route_blocks {
	const struct fs_route_graph *g;
	uint32_t *sweep;	/* the switches, nearest to the hosts first */
	const fs_id *owners;	/* by LID, in whole blocks: its one end port, or FS_NONE */
	const uint8_t *of_host; /* by LID: whether the owner is one of the graph's hosts */
	unsigned turn_words;
	bool vectors;
};

/* One thread's. */
struct fs_route_flows {
	struct fs_route_flow *flows;
	const uint8_t **rows;
	uint8_t *padded_rows;
	uint64_t *used; /* by switch: the LIDs whose routes pass it */
	uint8_t *waiting;
};

/* These return 0 or -ENOMEM, and allocate from `arena`. */
int fs_route_blocks_init(struct fs_route_blocks *blocks, struct fs_arena *arena);
int fs_route_flows_init(struct fs_route_flows *flows, const struct fs_route_graph *g,
			struct fs_arena *arena);

/*
 * Returns a bit for each LID from `first` on that every host reaches, and adds the routes to those
 * of them that are hosts' to `paths` and `turns` (see struct fs_routes).
 */
uint64_t fs_route_block_pass(const struct fs_route_blocks *blocks, struct fs_route_flows *flows,
			     uint32_t first, uint64_t *paths, uint64_t *turns);

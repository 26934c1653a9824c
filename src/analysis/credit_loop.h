/* Cycles among the channels that routes use one after another. Any of them can deadlock. */
#pragma once

#include "analysis/lane_flow.h"

struct fs_credit_loop {
	struct fs_channel *channels; /* each waits on the next, and the last on the first */
	uint32_t length;	     /* 0 if there is no cycle */
};

/*
 * Finds one cycle; with all lanes merged if `flow` is NULL. No cycle then means none on any lane.
 * Allocates from `arena`, whose `failed` tells of a lack of memory.
 */
struct fs_credit_loop fs_credit_loop_find(const struct fs_route_graph *g,
					  const struct fs_routes *routes,
					  const struct fs_lane_flow *flow, struct fs_arena *arena);

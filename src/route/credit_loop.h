/* Cycles among the channels that routes use one after another. Any of them can deadlock. */
#pragma once

#include "route/lane_flow.h"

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

/* A route between hosts that holds one channel of a loop while it waits for the next. */
struct fs_loop_route {
	fs_id source, destination; /* `source` is FS_NONE if none was found */
	uint32_t lid;
	unsigned sl;
};

/* Finds one for `step`; on the step's very lanes if `by_lane`. `tree` is working memory. */
struct fs_loop_route fs_credit_loop_route(const struct fs_route_graph *g,
					  struct fs_route_tree *tree, struct fs_credit_loop loop,
					  uint32_t step, bool by_lane);

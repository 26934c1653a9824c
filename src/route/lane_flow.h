/*
 * Which lanes the routes between hosts use at each turn through a switch. This second pass over
 * the trees is needed only for a suspected credit loop, or where a lane map discards something.
 */
#pragma once

#include "route/lanes.h"
#include "route/routes.h"

/* A set of lanes: on Omni-Path of SCs, and on InfiniBand of SL * 16 + VL. */
struct fs_lane_set {
	uint64_t words[4];
};

struct fs_lane_flow {
	const struct fs_route_graph *g;
	/* By a switch's entry port, then by exit: the lanes that arrive. NULL if none does. */
	struct fs_lane_set **turns;
	bool met_unread; /* a path's SL or a switch's map */
	struct fs_arena arena;
};

/* What is unread is taken for SL or VL 0, or with `only_known` left out. Returns 0 or -ENOMEM. */
int fs_lane_flow_find(struct fs_lane_flow *flow, const struct fs_route_graph *g, bool only_known);
void fs_lane_flow_free(struct fs_lane_flow *flow);

/* The first member from `index` on, or -1. */
int fs_lane_set_next(const struct fs_lane_set *set, int index);

/* The lane that a member stands for on the link into `entry`. */
struct fs_lane fs_lane_of_member(const struct fs_fabric *f, const struct fs_port *entry,
				 unsigned member);

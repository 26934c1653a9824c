/*
 * The paths that a pair may take where no table tells: under adaptive routing, or without tables.
 * In a tree these are the shortest paths up and then down; elsewhere all shortest paths.
 */
#pragma once

#include "model/fabric.h"

/* Set the first two, and zero the rest. */
struct fs_spread {
	const struct fs_fabric *f;
	const uint8_t *tiers; /* by node, with 1 for a leaf; NULL unless the fabric is a tree */

	/* By node, towards the switch `target`. */
	uint16_t *distance;
	bool *is_above; /* its paths lead only down */
	float *share;
	fs_id *queue, target;
	bool is_up_down;
	struct fs_arena arena;
};

/* `share` is the part of the pair's traffic that leaves at `exit`, if each switch splits evenly. */
typedef void fs_spread_visitor(void *context, fs_id exit, double share);

/*
 * Visits each port at which traffic from one adapter's port to another leaves, the source first.
 * Returns 1, 0 if no path joins them, or -ENOMEM. Calls with one destination switch in a row are
 * quick.
 */
int fs_spread_walk(struct fs_spread *spread, fs_id source, fs_id destination,
		   fs_spread_visitor *visit, void *context);
void fs_spread_free(struct fs_spread *spread);

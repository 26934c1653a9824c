/*
 * The paths that a pair may take where no table tells: under adaptive routing, or without tables.
 * In a tree these are the shortest paths up and then down; elsewhere all shortest paths. A switch
 * splits its traffic among the links that lead on, in proportion to their rates.
 */
#pragma once

#include "model/fabric.h"

/* Set the first two, and zero the rest. Calls with one destination switch in a row are quick. */
struct fs_spread {
	const struct fs_fabric *f;
	const uint8_t *tiers; /* by node, with 1 for a leaf; NULL unless the fabric is a tree */

	struct fs_spread_switch *switches; /* from the highest tier down */
	struct fs_spread_link *links;
	uint32_t switch_count, *switch_of_node;
	uint32_t *queue;
	uint32_t *holding; /* by distance: the first switch that holds traffic */
	uint32_t target;   /* the switch that the distances lead to */
	bool is_up_down;
	struct fs_arena arena;
};

/* `share` is the part of the pair's traffic that leaves at `exit`. */
typedef void fs_spread_visitor(void *context, fs_id exit, double share);

/*
 * Visits each port at which traffic from one adapter's port to another leaves, the source first.
 * Returns 1, 0 if no path joins them, or -ENOMEM.
 */
int fs_spread_walk(struct fs_spread *spread, fs_id source, fs_id destination,
		   fs_spread_visitor *visit, void *context);

struct fs_spread_source {
	fs_id node;   /* a switch */
	double flows; /* above 0 */
	bool arrives; /* the answer */
};

/*
 * Sends from many switches to the switch `target` in one pass, and adds what leaves at each port
 * between them to `loads`. Returns 0 or -ENOMEM.
 */
int fs_spread_gather(struct fs_spread *spread, struct fs_spread_source *sources, uint32_t count,
		     fs_id target, double *loads);

enum { FS_SPREAD_FAR = INT32_MAX };

/* The links from one switch to another: FS_SPREAD_FAR if no such path joins them; or -ENOMEM. */
int fs_spread_distance(struct fs_spread *spread, fs_id from, fs_id target);

void fs_spread_free(struct fs_spread *spread);

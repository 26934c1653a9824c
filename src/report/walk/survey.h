/*
 * Follows every route among a set of end ports, on each of some SLs. A tree for each LID serves
 * the sources that it delivers; those that fail share one walk for each switch; only a source
 * whose packets a lane map might discard gets a walk of its own.
 */
#pragma once

#include "route/routes.h"

/* A directed route crosses no more switches, so no subnet manager builds a longer one. */
enum { FS_SURVEY_MAX_HOPS = 64 };

struct fs_survey {
	/* Set these, and zero the rest. The hooks are optional. */
	uint32_t service_levels; /* a mask */
	uint32_t watched_levels; /* more SLs, whose being dropped at a source sets it `alone` */
	bool with_switches;	 /* their ports 0 take part, besides the adapters' ports */
	const uint8_t *nodes;	 /* by node, whether it takes part; NULL for all */
	/* Once for each LID, with `tree`, `starts` and `flow` filled. It holds for every SL. */
	void (*on_tree)(struct fs_survey *s);
	/* For each route that `flow` leaves out. It stands for `weight` sources. */
	void (*on_walk)(struct fs_survey *s, const struct fs_route *route, fs_id source,
			unsigned sl, uint32_t weight);
	void (*progress)(const char *text); /* NULL for `text` at the end */
	void *context;

	const struct fs_fabric *f;
	struct fs_route_graph g;
	fs_id *ends; /* those that take part, in the fabric's order */
	uint32_t end_count;
	uint32_t channels; /* a mask of the SCs that the SLs can come to use */
	uint8_t *alone;	   /* by port: a source that `starts` never counts */

	/* During the hooks. */
	fs_id destination;
	struct fs_route_tree tree;
	uint32_t *starts; /* by switch: its sources that the tree delivers */
	uint32_t *flow;	  /* the same, with those that pass through it */

	/* A route is a source, a LID and an SL. */
	uint64_t routes, broken, unknown;

	fs_id *by_lid;
	struct fs_survey_home *homes;
	uint8_t *failures; /* a row of a bit for each LID, for each home */
	size_t row_bytes;
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release `s` either way. */
int fs_survey_init(struct fs_survey *s, const struct fs_fabric *f);
void fs_survey_run(struct fs_survey *s);
void fs_survey_free(struct fs_survey *s);

/* After the run: the LIDs that `source` may fail to reach, or NULL if it reaches all. */
const uint8_t *fs_survey_suspects(const struct fs_survey *s, fs_id source);

static inline bool fs_survey_suspect(const uint8_t *suspects, uint32_t lid)
{
	return suspects[lid / 8] >> lid % 8 & 1;
}

/* fs_route_walk(), which also fails past FS_SURVEY_MAX_HOPS and at another port than the meant. */
void fs_survey_walk(const struct fs_fabric *f, fs_id source, fs_id destination, uint32_t lid,
		    unsigned sl, struct fs_route *route);

/* The hops at which the packet found a way out. */
static inline unsigned fs_route_hops_passed(const struct fs_route *route)
{
	bool left = route->end == FS_ROUTE_DELIVERED || route->end == FS_ROUTE_WRONG_END ||
		    route->end == FS_ROUTE_LOOP;

	return route->hop_count - (!left && route->hop_count);
}

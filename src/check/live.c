#include "check/live.h"

#include <stdlib.h>

enum { MAX_SWEEPS = 3 };

struct sweeper {
	struct fs_live *live;
	struct fs_fabric *f;
	struct fs_verdict *verdict;
	const struct fs_question *question;
};

static int judge(const struct sweeper *s, struct fs_error *err)
{
	return fs_judge_subnet(s->verdict, s->f, s->question, err);
}

static void trace(struct fs_live_suspect *suspect, const struct fs_fabric *f,
		  const struct fs_route_fault *fault, struct fs_arena *arena)
{
	struct fs_route route = { .hop_count = 0 };

	if (fault->first_source != FS_NONE)
		fs_route_walk(f, fault->first_source, fault->first_lid, FS_ANY_SL, &route);
	fs_id *exits = FS_NEW(arena, fs_id, route.hop_count + 1);

	for (unsigned i = 0; exits && i < route.hop_count; i++)
		exits[i] = route.hops[i].exit != FS_NONE ? route.hops[i].exit : route.hops[i].entry;
	*suspect = (struct fs_live_suspect){ fault->node, fault->first_lid,
					     fault->first_destination, exits, route.hop_count };
}

/* Returns 1 if what a verdict on the routes rests on has changed since the sweep. */
static int has_changed(const struct sweeper *s, bool lanes_unread, struct fs_error *err)
{
	const struct fs_judged_subnet *subnet = s->verdict->subnets;
	const struct fs_routes *routes = &subnet->facts.routes;
	struct fs_live *live = s->live;
	struct fs_arena arena = { 0 };
	size_t count = 0;

	if (!subnet->facts.has_routes || !live->ops->confirm)
		return 0;
	struct fs_live_suspect *suspects =
		FS_NEW(&arena, struct fs_live_suspect, routes->fault_count + 1);

	for (uint32_t i = 0; !arena.failed && i < routes->fault_count; i++)
		if (routes->faults[i].end != FS_ROUTE_UNKNOWN)
			trace(&suspects[count++], s->f, &routes->faults[i], &arena);
	int changed = arena.failed ? fs_fail_memory(err) : 0;

	if (!changed && count)
		changed = live->ops->confirm(live, s->f, suspects, count, err);
	fs_arena_free(&arena);
	/* Old tables mixed with new ones can make a cycle that neither set has. */
	if (!changed &&
	    (subnet->routing.credit_loop || subnet->routing.needs_lanes || lanes_unread))
		changed = live->ops->confirm(live, s->f, NULL, 0, err);
	return changed;
}

/* The SLs belong to one set of tables, so they are read before those are confirmed. */
static int judge_and_confirm(const struct sweeper *s, struct fs_error *err)
{
	uint32_t gaps_before = s->f->gap_count;
	int status = judge(s, err);

	if (!status && s->verdict->subnets->routing.needs_lanes && s->live->ops->read_lanes)
		status = s->live->ops->read_lanes(s->live, s->f, err) ?: judge(s, err);
	return status ?: has_changed(s, s->f->gap_count > gaps_before, err);
}

static void distrust_routes(struct fs_fabric *f)
{
	f->content &= ~FS_HAS_ROUTES;
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].sw)
			f->nodes[id].sw->lft = NULL;
}

static int sweep_until_steady(const struct fs_source *source, const struct sweeper *s,
			      struct fs_error *err)
{
	struct fs_live *live = s->live;
	struct fs_fabric *f = s->f;

	for (unsigned sweeps = 1;; sweeps++) {
		int status = fs_source_sweep(source, live, f, err) ?: judge_and_confirm(s, err);

		if (status < 0 || (!status && sweeps == 1))
			return status;
		if (!status) {
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				"the fabric changed during the first sweep, so it was read again");
			return judge(s, err);
		}
		if (sweeps == MAX_SWEEPS) {
			distrust_routes(f);
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				"routes changed during each of %u sweeps, so they were not judged",
				sweeps);
			return judge(s, err);
		}
		fs_fabric_free(f);
		if ((status = fs_live_settle(live, err)))
			return status;
	}
}

int fs_live_check(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		  struct fs_verdict *verdict, const struct fs_question *question,
		  struct fs_error *err)
{
	const struct sweeper *s = &(struct sweeper){ live, f, verdict, question };
	int status = sweep_until_steady(source, s, err);

	if (status || source->interval <= 0)
		return status;
	return fs_live_sample(live, f, source->interval, err) ?: judge(s, err);
}

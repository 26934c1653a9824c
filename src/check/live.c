#include "check/live.h"

#include <stdlib.h>

enum { MAX_SWEEPS = 3 };

static int judge(struct fs_check *c, const struct fs_fabric *f, struct fs_error *err)
{
	const struct fs_settings *settings = c->settings;

	fs_check_free(c);
	*c = (struct fs_check){ .f = f, .settings = settings };
	return fs_check_run(c, err);
}

static bool trace(struct fs_live_suspect *suspect, const struct fs_fabric *f,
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
	return exits;
}

/* Returns 1 if what a verdict on the routes rests on has changed since the sweep. */
static int has_changed(struct fs_live *live, struct fs_check *c, bool lanes_unread,
		       struct fs_error *err)
{
	size_t count = 0;

	if (!c->has_routes || !live->ops->confirm)
		return 0;
	struct fs_live_suspect *suspects =
		FS_NEW(&c->arena, struct fs_live_suspect, c->routes.fault_count + 1);

	for (uint32_t i = 0; suspects && i < c->routes.fault_count; i++)
		if (c->routes.faults[i].end != FS_ROUTE_UNKNOWN &&
		    !trace(&suspects[count++], c->f, &c->routes.faults[i], &c->arena))
			suspects = NULL;
	if (!suspects)
		return fs_fail_memory(err);
	int changed = count ? live->ops->confirm(live, c->f, suspects, count, err) : 0;

	/* Old tables mixed with new ones can make a cycle that neither set has. */
	if (!changed && (c->credit_loop || c->needs_lanes || lanes_unread))
		changed = live->ops->confirm(live, c->f, NULL, 0, err);
	return changed;
}

/* The SLs belong to one set of tables, so they are read before those are confirmed. */
static int judge_and_confirm(struct fs_live *live, struct fs_check *c, struct fs_fabric *f,
			     struct fs_error *err)
{
	uint32_t gaps_before = f->gap_count;
	int status = judge(c, f, err);

	if (!status && c->needs_lanes && live->ops->read_lanes)
		status = live->ops->read_lanes(live, f, err) ?: judge(c, f, err);
	return status ?: has_changed(live, c, f->gap_count > gaps_before, err);
}

static void distrust_routes(struct fs_fabric *f)
{
	f->content &= ~FS_HAS_ROUTES;
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].sw)
			f->nodes[id].sw->lft = NULL;
}

static int sweep_until_steady(const struct fs_source *source, struct fs_live *live,
			      struct fs_fabric *f, struct fs_check *c, struct fs_error *err)
{
	for (unsigned sweeps = 1;; sweeps++) {
		int status =
			fs_source_sweep(source, live, f, err) ?: judge_and_confirm(live, c, f, err);

		if (status < 0 || (!status && sweeps == 1))
			return status;
		if (!status) {
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				"the fabric changed during the first sweep, so it was read again");
			return judge(c, f, err);
		}
		if (sweeps == MAX_SWEEPS) {
			distrust_routes(f);
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				"routes changed during each of %u sweeps, so they were not judged",
				sweeps);
			return judge(c, f, err);
		}
		fs_fabric_free(f);
		if ((status = fs_live_settle(live, err)))
			return status;
	}
}

int fs_live_check(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		  struct fs_check *c, struct fs_error *err)
{
	/* The congestion rule tells a full port by the data that it sent in the interval. */
	if (source->interval > 0)
		live->options.skip_counters &= ~FS_LIVE_TRAFFIC;
	int status = sweep_until_steady(source, live, f, c, err);

	if (status || source->interval <= 0)
		return status;
	return fs_live_sample(live, f, source->interval, err) ?: judge(c, f, err);
}

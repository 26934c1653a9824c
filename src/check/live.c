#include "check/live.h"

#include <stdlib.h>

#include "check/follow_up.h"

enum { MAX_SWEEPS = 3 };

struct sweeper {
	const struct fs_source *source;
	struct fs_live *live;
	struct fs_fabric *f;
	struct fs_verdict *verdict;
	const struct fs_question *question;
};

static int judge(const struct sweeper *s, struct fs_error *err)
{
	return fs_judge_subnet(s->verdict, s->f, s->question, err);
}

/* The first verdict shows which ports are worth the queries for the rest of their registers. */
static int judge_and_follow_up(const struct sweeper *s, struct fs_error *err)
{
	int status = judge(s, err);

	if (!status && fs_source_reads_phy(s->source))
		status = fs_follow_up(s->live, s->f, s->verdict, err);
	if (status <= 0)
		return status;
	struct fs_question again = *s->question;

	/* Of all the facts, modules bear only on lost links and on the cables that were expected.
	 */
	again.keeps_facts = !again.plan && !s->verdict->subnets->facts.remembered &&
			    !s->verdict->subnets->facts.expected.lost_count;
	return fs_judge_subnet(s->verdict, s->f, &again, err);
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
	int status = judge_and_follow_up(s, err);
	uint32_t gaps_before = s->f->gap_count;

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

static uint64_t place_key(const struct fs_gap *gap)
{
	return fs_mix(gap->guid) + ((uint64_t)gap->topic << 16 | gap->port);
}

/* Several looks may see one change, which must be one finding. */
static void drop_repeated_changes(struct fs_fabric *f)
{
	struct fs_map last = { 0 };
	uint32_t kept = 0;

	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CHANGING)
			f->arena.failed |= fs_map_put(&last, place_key(&f->gaps[i]), i) != 0;
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind != FS_GAP_CHANGING ||
		    fs_map_get(&last, place_key(&f->gaps[i])) == i)
			f->gaps[kept++] = f->gaps[i];
	f->gap_count = kept;
	fs_map_free(&last);
}

static bool has_changes(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CHANGING)
			return true;
	return false;
}

static int judge_changed(const struct sweeper *s, struct fs_error *err)
{
	drop_repeated_changes(s->f);
	return s->f->arena.failed ? fs_fail_memory(err) : judge(s, err);
}

/* Of a port whose second reading failed, the new sweep tells how the errors have grown. */
static void find_error_growth(struct fs_fabric *f, struct fs_port *port,
			      const struct fs_counters *before)
{
	struct fs_counter_buffer buffer;
	const struct fs_counters *growth = fs_counters_subtract(port->counters, before, &buffer);

	fs_for_each_count(count, growth)
		if (fs_counter_is_error(count.id) && fs_port_growth(f, port))
			fs_counters_put(&f->arena, port->growth, count.id, count.value,
					count.saturated);
}

static void inherit_counters(struct fs_fabric *f, const struct fs_fabric *earlier)
{
	f->growth_ms = earlier->growth_ms;
	for (fs_id id = 0; id < earlier->port_count; id++) {
		const struct fs_port *old = &earlier->ports[id];
		fs_id now = fs_port_at(f, fs_port_node(earlier, old)->guid, old->num);

		if (now == FS_NONE)
			continue;
		struct fs_port *port = &f->ports[now];

		if (port->bit_counts && old->bit_growth)
			port->bit_growth =
				fs_arena_copy(&f->arena, old->bit_growth, sizeof(*old->bit_growth));
		if (!old->counters || !port->counters)
			continue;
		if (!old->growth)
			find_error_growth(f, port, old->counters);
		else if (fs_port_growth(f, port))
			fs_counters_copy(&f->arena, port->growth, old->growth);
		/* Another tool may have reset them since. */
		fs_counters_merge(&f->arena, port->counters, old->counters);
	}
}

/* Replaces the fabric by a new sweep. What only the earlier one could see is kept. */
static int sweep_again(const struct sweeper *s, struct fs_error *err)
{
	struct fs_fabric earlier = *s->f;

	fs_verdict_free(s->verdict);
	*s->f = (struct fs_fabric){ 0 };
	int status = fs_live_settle(s->live, err) ?: fs_source_sweep(s->source, s->live, s->f, err);

	for (uint32_t i = 0; !status && i < earlier.gap_count; i++)
		if (earlier.gaps[i].kind == FS_GAP_CHANGING)
			fs_fabric_add_gap(s->f, earlier.gaps[i]);
	if (!status && earlier.growth_ms)
		inherit_counters(s->f, &earlier);
	fs_fabric_free(&earlier);
	return status;
}

/* Judges the latest sweep, and sweeps again while the fabric differs from it. */
static int judge_when_steady(const struct sweeper *s, struct fs_error *err)
{
	struct fs_live *live = s->live;
	struct fs_fabric *f = s->f;

	for (unsigned sweeps = 1;; sweeps++) {
		int rerouted = judge_and_confirm(s, err);
		int status = rerouted < 0 ? rerouted : live->ops->review_sweep(live, f, err);

		if (status)
			return status;
		if (f->arena.failed)
			return fs_fail_memory(err);
		if (!rerouted && !live->outdated)
			return has_changes(f) ? judge_changed(s, err) : 0;
		if (rerouted && sweeps == MAX_SWEEPS) {
			distrust_routes(f);
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				"routes still changed after %u sweeps, so they were not judged",
				sweeps);
		} else if (!live->outdated) {
			fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
				      "the fabric changed during the sweep, so it was read again");
		}
		if (sweeps == MAX_SWEEPS)
			return judge_changed(s, err);
		if ((status = sweep_again(s, err)))
			return status;
	}
}

int fs_live_check(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		  struct fs_verdict *verdict, const struct fs_question *question,
		  struct fs_error *err)
{
	const struct sweeper *s = &(struct sweeper){ source, live, f, verdict, question };
	int status = fs_source_sweep(source, live, f, err) ?: judge_when_steady(s, err);

	if (status || source->interval <= 0)
		return status;
	if ((status = fs_live_sample(live, f, source->interval, err)))
		return status;
	if (!live->outdated) {
		drop_repeated_changes(f);
		return f->arena.failed ? fs_fail_memory(err) : judge_and_follow_up(s, err);
	}
	return sweep_again(s, err) ?: judge_when_steady(s, err);
}

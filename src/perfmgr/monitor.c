#include "perfmgr/monitor.h"

#include <stdlib.h>

#include "perfmgr/rails.h"
#include "perfmgr/repairs.h"
#include "source/readings.h"
#include "source/state_dir.h"
#include "util/array.h"

enum { WELL_READ = 3 };

static int rebase(struct fs_baseline *baseline, const struct fs_totals *totals, int64_t clock_ms)
{
	baseline->clock_ms = clock_ms;
	return fs_totals_copy(&baseline->totals, totals);
}

static int rebase_all(struct fs_monitor *monitor, const struct fs_totals *totals, int64_t clock_ms)
{
	return rebase(&monitor->older, totals, clock_ms) ?: rebase(&monitor->newer, totals, clock_ms)
		       ?: rebase(&monitor->congestion, totals, clock_ms);
}

int fs_monitor_start(struct fs_monitor *monitor, struct fs_store *store, uint64_t window_ms)
{
	const struct fs_replay *saved = fs_store_saved(store);
	struct fs_period period = { .begin_ms = FS_MAX(
					    saved->sweep.time_ms - (int64_t)window_ms / 2, 1),
				    .begin_is_ago = true };
	struct fs_replay earlier = { 0 };
	struct fs_sweep first, last;
	struct fs_error ignored;
	int status = rebase_all(monitor, &saved->totals, saved->sweep.clock_ms)
			     ?: fs_totals_copy(&monitor->judged, &saved->totals);

	/* Without that sweep the window is only shorter. */
	if (!status && saved->sweep.id &&
	    !fs_store_period(store, period, &first, &last, &ignored) &&
	    !fs_replay_seek(store, &earlier, first.id, &ignored))
		status = rebase(&monitor->older, &earlier.totals, earlier.sweep.clock_ms);
	fs_totals_free(&earlier.totals);
	/* Without that topology, a link that has retrained since is taken to have flapped. */
	if (!status && saved->sweep.id &&
	    fs_store_fabric(store, saved->sweep.topology, &monitor->outages.earlier, &ignored))
		fs_fabric_free(&monitor->outages.earlier);
	return status;
}

static int note_readings(struct fs_monitor *monitor, const struct fs_monitored_sweep *c)
{
	uint32_t slots = c->port_list->count;

	if ((slots > monitor->slot_count &&
	     !FS_EXTEND(monitor->readings, monitor->slot_count, slots - monitor->slot_count)) ||
	    (slots > monitor->mute_count &&
	     !FS_EXTEND(monitor->is_mute, monitor->mute_count, slots - monitor->mute_count)))
		return -ENOMEM;
	for (fs_id slot = 0; slot < slots; slot++) {
		uint8_t *readings = &monitor->readings[slot];

		if (!*readings && fs_totals_known(&monitor->judged, slot))
			*readings = WELL_READ; /* by an earlier run */
		else if (*readings == WELL_READ - 1 ||
			 (*readings < WELL_READ && fs_totals_fresh(c->totals, slot)))
			++*readings;
		monitor->is_mute[slot] = c->health[slot].timeouts;
	}
	return 0;
}

static void drop_own_gaps(struct fs_fabric *subnet)
{
	free(subnet->gaps);
	fs_arena_free(&subnet->arena);
	*subnet = (struct fs_fabric){ 0 };
}

/* Other threads read the topology, so the gaps and sensors of this sweep go into a shallow copy of
 * it. */
static int prepare_subnet(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
			  const struct fs_baseline *since, bool waiting)
{
	struct fs_watched *w = c->watched;
	struct fs_fabric *subnet = &monitor->subnet;

	fs_readings_put(&w->f, w->slots, c->totals, &since->totals, waiting);
	drop_own_gaps(subnet);
	if (w->f.node_count > monitor->node_count &&
	    !FS_EXTEND(monitor->nodes, monitor->node_count, w->f.node_count - monitor->node_count))
		return -ENOMEM;
	*subnet = w->f;
	if (w->f.node_count)
		subnet->nodes =
			memcpy(monitor->nodes, w->f.nodes, w->f.node_count * sizeof(*w->f.nodes));
	fs_phy_log_put_sensors(&c->phy->log, subnet, w->slots);
	subnet->arena = (struct fs_arena){ 0 };
	subnet->gaps = NULL;
	subnet->gap_count = 0;
	subnet->time = c->sweep.time_ms / 1000;
	subnet->growth_ms = c->sweep.clock_ms - since->clock_ms;
	for (uint32_t i = 0; i < w->f.gap_count; i++)
		fs_fabric_add_gap(subnet, w->f.gaps[i]);
	fs_readings_note_gaps(subnet, w->slots, c->totals, monitor->is_mute);
	return w->f.arena.failed || subnet->arena.failed ? -ENOMEM : 0;
}

static void add_survey_error(struct fs_check *check, void *context)
{
	static const struct fs_fault fault = {
		.kind = FS_KIND_INCOMPLETE_INPUT,
		.aspect = "survey",
		.severity = FS_CRITICAL,
		.badness = 10,
		.action = "Check this host's link and the subnet manager. Until then, all but the "
			  "counters is as it was last read.",
	};
	const struct fs_monitored_sweep *c = context;

	fs_finding_summary(fs_check_find(check, &fault), "perfmgr cannot read the fabric: %s",
			   c->survey_error);
}

static int choose_plans(const struct fs_monitored_sweep *c, struct fs_error *err)
{
	struct fs_expectation *e = c->expectation;

	fs_findings_free(&e->unused);
	e->unused = (struct fs_findings){ 0 };
	return e->chosen_plan ? 0 : fs_expectation_choose_plans(e, &c->watched->f, err);
}

static int judge(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		 struct fs_error *err)
{
	bool had_facts = monitor->has_facts;
	int status = had_facts ? 0 : choose_plans(c, err);
	struct fs_question question = { .settings = c->expectation->settings,
					.plan = c->expectation->chosen_plan,
					.remembered = &c->watched->remembered,
					.remembered_count = 1,
					.repairs = c->repairs,
					.has_totals = true,
					.keeps_facts = had_facts,
					.long_watch_ms = c->options->alarm_window_ms / 2,
					.amend = c->survey_error ? add_survey_error : NULL,
					.context = (void *)c };

	if (!status && prepare_subnet(monitor, c, &monitor->older, false))
		status = fs_fail_memory(err);
	status = status ?: fs_judge_subnet(&monitor->verdict, &monitor->subnet, &question, err);
	if (!status && !had_facts && !c->options->shard.index &&
	    fs_rails_count(c->watched, &monitor->verdict.subnets->facts))
		status = fs_fail_memory(err);
	monitor->has_facts = !status;
	monitor->needs_lanes |= !status && monitor->verdict.subnets->routing.needs_lanes;
	return status;
}

/* Congestion comes and goes too fast for the window of the other rules. */
static int judge_load(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		      struct fs_error *err)
{
	struct fs_question question = { .settings = c->expectation->settings,
					.scope = FS_SCOPE_LOAD };

	if (prepare_subnet(monitor, c, &monitor->congestion, true) ||
	    rebase(&monitor->congestion, c->totals, c->sweep.clock_ms))
		return fs_fail_memory(err);
	return fs_judge_subnet(&monitor->load, &monitor->subnet, &question, err);
}

static int update_alarms(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
			 struct fs_alarms *alarms, bool has_new_load)
{
	const struct fs_findings *lists[] = { &monitor->verdict.findings, &monitor->load.findings };
	const struct fs_settings *settings = c->expectation->settings;
	struct fs_trial trial = { monitor, c, has_new_load };
	struct fs_findings all = { .items = calloc(lists[0]->count + lists[1]->count + 1,
						   sizeof(struct fs_finding *)) };
	struct fs_patience_sweep sighting = { lists[0],
					      &monitor->subnet,
					      c->port_list,
					      &monitor->outages,
					      { monitor->sweeps, c->sweep.clock_ms } };
	struct fs_alarm_update update = {
		.findings = &all,
		.remembered = &c->watched->remembered,
		.sweep = c->sweep,
		.quiet_ms = c->options->quiet_ms,
		.weigh = fs_trial_weigh,
		.is_blind = fs_trial_is_blind,
		.doubt = fs_trial_doubt,
		.context = &trial,
		.silences = settings->silences,
		.silence_count = c->has_new_settings ? settings->silence_count : 0,
	};

	if (!all.items)
		return -ENOMEM;
	for (size_t list = 0; list < FS_COUNT(lists); list++)
		for (uint32_t i = 0; i < lists[list]->count; i++)
			all.items[all.count++] = lists[list]->items[i];
	int status = fs_patience_update(&monitor->patience, &sighting)
			     ?: fs_alarms_update(alarms, &update);

	free(all.items);
	return status;
}

static int slide_window(struct fs_monitor *monitor, const struct fs_monitored_sweep *c)
{
	struct fs_baseline spare = monitor->older;

	if (c->sweep.clock_ms - monitor->newer.clock_ms < (int64_t)c->options->alarm_window_ms / 2)
		return 0;
	monitor->older = monitor->newer;
	monitor->newer = spare;
	return rebase(&monitor->newer, c->totals, c->sweep.clock_ms);
}

static int follow_links(struct fs_monitor *monitor, const struct fs_monitored_sweep *c)
{
	struct fs_outage_sweep sweep = { .watched = c->watched,
					 .port_list = c->port_list,
					 .totals = c->totals,
					 .before = &monitor->judged,
					 .now = { ++monitor->sweeps, c->sweep.clock_ms },
					 .window_ms = c->options->alarm_window_ms,
					 .is_new_topology = c->watched != monitor->watched,
					 .awaits_topology = c->awaits_topology };

	if (sweep.is_new_topology || c->has_new_settings || c->has_new_repairs)
		monitor->has_facts = false;
	if (sweep.is_new_topology) {
		fs_watched_release(monitor->watched);
		monitor->watched = fs_watched_hold(c->watched);
	}
	return fs_outages_update(&monitor->outages, &sweep);
}

int fs_monitor_run(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		   struct fs_alarms *alarms, struct fs_error *err)
{
	int64_t now = c->sweep.clock_ms;
	bool is_first_ever = !monitor->judged.size;
	bool has_new_load = !is_first_ever && now - monitor->congestion.clock_ms >=
						      (int64_t)c->options->congestion_window_ms;
	int status = 0;

	if (note_readings(monitor, c) || follow_links(monitor, c) ||
	    (is_first_ever && rebase_all(monitor, c->totals, now)))
		status = fs_fail_memory(err);
	if (!status)
		fs_repairs_excuse(c);
	if (!status && has_new_load)
		status = judge_load(monitor, c, err);
	status = status ?: judge(monitor, c, err);
	if (!status && update_alarms(monitor, c, alarms, has_new_load))
		status = fs_fail_memory(err);
	if (!status)
		fs_repairs_wind_up(c, alarms);
	if (fs_totals_copy(&monitor->judged, c->totals) || slide_window(monitor, c))
		status = status ?: fs_fail_memory(err);
	return status;
}

void fs_monitor_free(struct fs_monitor *monitor)
{
	fs_verdict_free(&monitor->verdict);
	fs_verdict_free(&monitor->load);
	drop_own_gaps(&monitor->subnet);
	fs_watched_release(monitor->watched);
	fs_totals_free(&monitor->older.totals);
	fs_totals_free(&monitor->newer.totals);
	fs_totals_free(&monitor->congestion.totals);
	fs_totals_free(&monitor->judged);
	fs_outages_free(&monitor->outages);
	fs_patience_free(&monitor->patience);
	free(monitor->nodes);
	free(monitor->readings);
	free(monitor->is_mute);
}

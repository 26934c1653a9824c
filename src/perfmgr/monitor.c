#include "perfmgr/monitor.h"

#include <stdlib.h>

#include "check/counter_limits.h"
#include "util/array.h"

enum { MARK_LINKED = 1, MARK_EXCUSED = 2 };
/* Failed tries in a row. A port that has just come up fails at once, until it has been set up. */
enum { SILENT_AFTER_TIMEOUTS = 2, SILENT_AFTER_REFUSALS = 10 };

struct trial {
	struct fs_monitor *monitor;
	const struct fs_monitored_sweep *c;
};

static int rebase(struct fs_baseline *baseline, const struct fs_totals *totals, int64_t clock_ms)
{
	baseline->clock_ms = clock_ms;
	return fs_totals_copy(&baseline->totals, totals);
}

int fs_monitor_start(struct fs_monitor *monitor, const struct fs_replay *saved)
{
	int64_t clock_ms = saved->sweep.clock_ms;

	if (rebase(&monitor->older, &saved->totals, clock_ms) ||
	    rebase(&monitor->newer, &saved->totals, clock_ms) ||
	    rebase(&monitor->congestion, &saved->totals, clock_ms))
		return -ENOMEM;
	return fs_totals_copy(&monitor->judged, &saved->totals);
}

static void forgive(struct fs_totals *baseline, const struct fs_totals *totals, fs_id slot)
{
	struct fs_counter_set known = fs_totals_mask(totals, FS_COLUMN_KNOWN, slot);

	fs_totals_set_mask(baseline, FS_COLUMN_KNOWN, slot, &known);
	fs_for_each_counter(id, &known)
		fs_totals_set(baseline, fs_column_of(FS_COLUMN_COUNTED, id), slot,
			      fs_totals_counted(totals, slot, id));
}

/*
 * When a switch dies and returns, every link of it counts errors and link-downs. Its own alarm
 * says that, so the rules do not see them, up to each port's first reading afterwards.
 */
static void excuse_lost_switches(struct fs_monitor *monitor, const struct fs_monitored_sweep *c)
{
	const struct fs_watched *w = c->watched;
	const struct fs_fabric *all = &w->remembered;

	for (fs_id slot = 0; slot < monitor->mark_count; slot++) {
		if (!(monitor->marks[slot] & MARK_EXCUSED))
			continue;
		forgive(&monitor->older.totals, c->totals, slot);
		forgive(&monitor->newer.totals, c->totals, slot);
		forgive(&monitor->judged, c->totals, slot);
		if (fs_totals_fresh(c->totals, slot))
			monitor->marks[slot] &= ~MARK_EXCUSED;
	}
	for (const struct fs_node *node = all->nodes; node < all->nodes + all->node_count; node++) {
		if (!fs_switch_is_gone(w, node))
			continue;
		fs_for_each_port(port, all, node) {
			if (port->peer == FS_NONE)
				continue;
			fs_id far = w->remembered_slots[port->peer];

			monitor->marks[w->remembered_slots[fs_port_id(all, port)]] |= MARK_EXCUSED;
			monitor->marks[far] |= MARK_EXCUSED;
			forgive(&monitor->older.totals, c->totals, far);
		}
	}
}

static int fill_growth(const struct fs_monitored_sweep *c, const struct fs_baseline *since,
		       bool with_waiting, struct fs_error *err)
{
	struct fs_fabric *f = &c->watched->f;
	struct fs_counter_set waiting = { 0 };
	struct fs_counter_buffer buffer;

	fs_counter_set_put(&waiting, FS_XMIT_WAIT, true);
	f->growth_ms = c->sweep.clock_ms - since->clock_ms;
	for (fs_id id = 0; id < f->port_count; id++) {
		fs_id slot = c->watched->slots[id];
		struct fs_counters *growth = f->ports[id].growth;

		if (slot == FS_NONE)
			continue;
		if (!fs_counters_copy(&f->arena, growth,
				      fs_totals_growth(c->totals, &since->totals, slot, &buffer)))
			return fs_fail_memory(err);
		if (!with_waiting)
			fs_counters_forget(growth, &waiting);
	}
	return 0;
}

/* Whether the counter's growth is news for a finding of this kind. */
static bool is_telling(const struct fs_monitored_sweep *c, enum fs_kind kind, enum fs_counter id)
{
	unsigned technology = c->watched->f.technology;

	if (kind == FS_KIND_LINK_FLAPPING)
		return id == FS_LINK_DOWNED;
	return kind == FS_KIND_LINK_ERRORS && fs_settings_limit(c->settings, technology, id) >= 0 &&
	       fs_counter_kind(id, technology) & FS_LINK_FAULT_KINDS;
}

static struct fs_counter_set telling_counters(const struct fs_monitored_sweep *c, enum fs_kind kind)
{
	struct fs_counter_set telling = { 0 };

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		fs_counter_set_put(&telling, id, is_telling(c, kind, id));
	return telling;
}

static fs_id slot_at(const struct fs_watched *w, uint64_t guid, unsigned num)
{
	fs_id port = fs_port_at(&w->f, guid, num);

	return port == FS_NONE ? FS_NONE : w->slots[port];
}

static bool grew(const struct fs_counters *growth, const struct fs_counter_set *counters)
{
	fs_for_each_count(count, growth)
		if (count.value && fs_counter_set_has(counters, count.id))
			return true;
	return false;
}

static bool is_stuck(const struct fs_totals *totals, fs_id slot,
		     const struct fs_counter_set *counters)
{
	return fs_counter_sets_overlap(fs_totals_mask(totals, FS_COLUMN_STUCK, slot), counters);
}

static enum fs_evidence weigh(void *context, const struct fs_finding *finding)
{
	const struct trial *t = context;
	const struct fs_totals *totals = t->c->totals;
	struct fs_counter_set counters = telling_counters(t->c, finding->kind);
	bool stuck = false, earlier = false;

	if (finding->severity == FS_INFO)
		return finding->kind == FS_KIND_LINK_MISSING ? FS_EVIDENCE_NEW : FS_EVIDENCE_OLD;
	for (uint32_t i = 0; !fs_counter_set_is_empty(&counters) && i < finding->place_count; i++) {
		fs_id slot =
			slot_at(t->c->watched, finding->places[i].guid, finding->places[i].port);
		struct fs_counter_buffer buffer;

		if (grew(fs_totals_growth(totals, &t->monitor->judged, slot, &buffer), &counters))
			return FS_EVIDENCE_NEW;
		const struct fs_counters *growth =
			fs_totals_growth(totals, &t->monitor->older.totals, slot, &buffer);

		earlier |= grew(growth, &counters) ||
			   fs_counter_sets_overlap(growth->saturated, &counters);
		stuck |= is_stuck(totals, slot, &counters);
	}
	return earlier && !stuck ? FS_EVIDENCE_OLD : FS_EVIDENCE_STATE;
}

static bool is_blind(void *context, const struct fs_alarm *alarm)
{
	const struct fs_monitored_sweep *c = ((const struct trial *)context)->c;
	struct fs_counter_set counters = telling_counters(c, alarm->kind);

	for (uint32_t i = 0; !fs_counter_set_is_empty(&counters) && i < alarm->port_count; i++) {
		const struct fs_alarm_port *at = &alarm->ports[i];
		fs_id slot = slot_at(c->watched, at->guid, at->port);
		fs_id then = fs_port_at(&c->watched->remembered, at->guid, at->port);

		if ((then != FS_NONE && c->watched->missing[then]) ||
		    fs_totals_get(c->totals, FS_COLUMN_LAST_READ, slot) ||
		    is_stuck(c->totals, slot, &counters))
			return true;
	}
	return false;
}

static bool is_silent(const struct fs_port_health *health)
{
	return health->misses >= (health->timeouts ? SILENT_AFTER_TIMEOUTS : SILENT_AFTER_REFUSALS);
}

/* What the rules need to know of earlier sweeps. It also notes which ports have a link now. */
static struct fs_memory recall(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
			       struct fs_arena *arena)
{
	const struct fs_watched *w = c->watched;
	bool *nodes = FS_NEW(arena, bool, w->remembered.node_count + 1);
	uint8_t *ports = FS_NEW(arena, uint8_t, w->f.port_count + 1);

	for (fs_id id = 0; nodes && id < w->remembered.node_count; id++)
		nodes[id] = fs_shard_holds(c->options->shard, w->remembered.nodes[id].guid);
	for (fs_id id = 0; ports && id < w->f.port_count; id++) {
		fs_id slot = w->slots[id];

		if (slot == FS_NONE)
			continue;
		ports[id] = FS_PORT_WATCHED;
		ports[id] |= monitor->marks[slot] & MARK_LINKED ? FS_PORT_WAS_LINKED : 0;
		ports[id] |= fs_totals_fresh(c->totals, slot) ? FS_PORT_ANSWERS : 0;
		ports[id] |= is_silent(&c->health[slot]) ? FS_PORT_IS_SILENT : 0;
		monitor->marks[slot] &= ~MARK_LINKED;
		monitor->marks[slot] |= w->f.ports[id].peer != FS_NONE ? MARK_LINKED : 0;
	}
	return (struct fs_memory){ .previous = &w->remembered,
				   .watched_nodes = nodes,
				   .ports = ports };
}

static int ask(const struct fs_monitored_sweep *c, enum fs_scope scope,
	       const struct fs_memory *memory, struct fs_findings *findings, struct fs_error *err)
{
	struct fs_question question = { .settings = c->settings, .scope = scope, .memory = memory };
	struct fs_verdict verdict = { 0 };
	int status = fs_judge_subnet(&verdict, &c->watched->f, &question, err);

	fs_findings_adopt(findings, &verdict.findings);
	fs_verdict_free(&verdict);
	return status;
}

static int find(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		struct fs_findings *findings, struct fs_error *err)
{
	struct fs_arena arena = { 0 };
	struct fs_memory memory = recall(monitor, c, &arena);
	int64_t load_ms = c->sweep.clock_ms - monitor->congestion.clock_ms;
	int status =
		arena.failed ? fs_fail_memory(err) : fill_growth(c, &monitor->older, false, err);

	status = status ?: ask(c, FS_SCOPE_NEW_FAULTS, &memory, findings, err);
	fs_arena_free(&arena);
	/* Congestion comes and goes too fast for the window of the other rules. */
	if (!status && load_ms >= (int64_t)c->options->congestion_window_ms) {
		status = fill_growth(c, &monitor->congestion, true, err)
				 ?: ask(c, FS_SCOPE_LOAD, NULL, findings, err);
		if (!status && rebase(&monitor->congestion, c->totals, c->sweep.clock_ms))
			status = fs_fail_memory(err);
	}
	return status ?: fs_findings_rank(findings) ? fs_fail_memory(err) : 0;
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

int fs_monitor_run(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		   struct fs_alarms *alarms, struct fs_error *err)
{
	struct fs_findings findings = { 0 };
	struct trial trial = { monitor, c };
	struct fs_alarm_update update = { .findings = &findings,
					  .remembered = &c->watched->remembered,
					  .sweep = c->sweep,
					  .quiet_ms = c->options->quiet_ms,
					  .weigh = weigh,
					  .is_blind = is_blind,
					  .context = &trial };

	if (c->totals->size > monitor->mark_count &&
	    !FS_EXTEND(monitor->marks, monitor->mark_count, c->totals->size - monitor->mark_count))
		return fs_fail_memory(err);
	excuse_lost_switches(monitor, c);
	int status = find(monitor, c, &findings, err);

	if (!status && (fs_alarms_update(alarms, &update) ||
			fs_totals_copy(&monitor->judged, c->totals) || slide_window(monitor, c)))
		status = fs_fail_memory(err);
	fs_findings_free(&findings);
	return status;
}

void fs_monitor_free(struct fs_monitor *monitor)
{
	fs_totals_free(&monitor->older.totals);
	fs_totals_free(&monitor->newer.totals);
	fs_totals_free(&monitor->congestion.totals);
	fs_totals_free(&monitor->judged);
	free(monitor->marks);
}

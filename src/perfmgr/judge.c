#include "perfmgr/judge.h"

#include <stdlib.h>

#include "util/array.h"

struct trial {
	struct fs_judge *judge;
	const struct fs_case *c;
};

static int rebase(struct fs_baseline *baseline, const struct fs_totals *totals, int64_t clock_ms)
{
	baseline->clock_ms = clock_ms;
	return fs_totals_copy(&baseline->totals, totals);
}

int fs_judge_start(struct fs_judge *judge, const struct fs_replay *saved)
{
	int64_t clock_ms = saved->sweep.clock_ms;

	if (rebase(&judge->older, &saved->totals, clock_ms) ||
	    rebase(&judge->newer, &saved->totals, clock_ms) ||
	    rebase(&judge->congestion, &saved->totals, clock_ms))
		return -ENOMEM;
	return fs_totals_copy(&judge->judged, &saved->totals);
}

static void forgive(struct fs_totals *baseline, const struct fs_totals *totals, fs_id slot)
{
	uint64_t known = fs_totals_mask(totals, FS_COLUMN_KNOWN, slot);

	fs_totals_set(baseline, FS_COLUMN_KNOWN, slot, known);
	for (uint64_t left = known; left;) {
		unsigned column = FS_COLUMN_COUNTED + fs_next_counter(&left);

		fs_totals_set(baseline, column, slot, fs_totals_get(totals, column, slot));
	}
}

/*
 * When a switch dies and returns, every link of it counts errors and link-downs. Its own alarm
 * says that, so the rules do not see them, up to each port's first reading afterwards.
 */
static void excuse_lost_switches(struct fs_judge *judge, const struct fs_case *c)
{
	const struct fs_watched *w = c->watched;
	const struct fs_fabric *all = &w->remembered;

	for (fs_id slot = 0; slot < judge->mark_count; slot++) {
		if (!(judge->marks[slot] & FS_MARK_EXCUSED))
			continue;
		forgive(&judge->older.totals, c->totals, slot);
		forgive(&judge->newer.totals, c->totals, slot);
		forgive(&judge->judged, c->totals, slot);
		if (fs_totals_fresh(c->totals, slot))
			judge->marks[slot] &= ~FS_MARK_EXCUSED;
	}
	for (const struct fs_node *node = all->nodes; node < all->nodes + all->node_count; node++) {
		if (!fs_switch_is_gone(w, node))
			continue;
		fs_for_each_port(port, all, node) {
			if (port->peer == FS_NONE)
				continue;
			fs_id far = w->remembered_slots[port->peer];

			judge->marks[w->remembered_slots[fs_port_id(all, port)]] |= FS_MARK_EXCUSED;
			judge->marks[far] |= FS_MARK_EXCUSED;
			forgive(&judge->older.totals, c->totals, far);
		}
	}
}

static void fill_growth(const struct fs_case *c, const struct fs_baseline *since, uint64_t hidden)
{
	struct fs_fabric *f = &c->watched->f;

	f->growth_ms = c->sweep.clock_ms - since->clock_ms;
	for (fs_id id = 0; id < f->port_count; id++) {
		fs_id slot = c->watched->slots[id];

		if (slot == FS_NONE)
			continue;
		fs_totals_growth(c->totals, &since->totals, slot, f->ports[id].growth);
		f->ports[id].growth->known &= ~hidden;
	}
}

static bool is_kind(const char *kind, const char *name)
{
	return !strcmp(kind, name);
}

/* The counters whose growth is news for a finding of this kind. */
static uint64_t telling_counters(const struct fs_case *c, const char *kind)
{
	const double *limits =
		c->settings->counter_limits[c->watched->f.technology == FS_OMNI_PATH];
	uint64_t mask = 0;

	if (is_kind(kind, "link-flapping"))
		return FS_BIT(FS_LINK_DOWNED);
	if (!is_kind(kind, "link-errors"))
		return 0;
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (limits[id] >= 0 && !fs_check_is_side_effect(&c->watched->f, id))
			mask |= FS_BIT(id);
	return mask;
}

static fs_id slot_at(const struct fs_watched *w, uint64_t guid, unsigned num)
{
	fs_id port = fs_port_at(&w->f, guid, num);

	return port == FS_NONE ? FS_NONE : w->slots[port];
}

static bool grew(const struct fs_counters *growth, uint64_t counters)
{
	for (uint64_t left = counters & growth->known; left;)
		if (growth->value[fs_next_counter(&left)])
			return true;
	return false;
}

static enum fs_evidence weigh(void *context, const struct fs_finding *finding)
{
	const struct trial *t = context;
	const struct fs_totals *totals = t->c->totals;
	uint64_t counters = telling_counters(t->c, finding->kind);
	bool stuck = false, earlier = false;

	if (finding->severity == FS_INFO)
		return is_kind(finding->kind, "link-missing") ? FS_EVIDENCE_NEW : FS_EVIDENCE_OLD;
	for (uint32_t i = 0; counters && i < finding->place_count; i++) {
		fs_id slot =
			slot_at(t->c->watched, finding->places[i].guid, finding->places[i].port);
		struct fs_counters growth;

		fs_totals_growth(totals, &t->judge->judged, slot, &growth);
		if (grew(&growth, counters))
			return FS_EVIDENCE_NEW;
		fs_totals_growth(totals, &t->judge->older.totals, slot, &growth);
		earlier |= grew(&growth, counters) || growth.saturated & counters;
		stuck |= (fs_totals_get(totals, FS_COLUMN_STUCK, slot) & counters) != 0;
	}
	return earlier && !stuck ? FS_EVIDENCE_OLD : FS_EVIDENCE_STATE;
}

static bool is_blind(void *context, const struct fs_alarm *alarm)
{
	const struct fs_case *c = ((const struct trial *)context)->c;
	uint64_t counters = telling_counters(c, alarm->kind);

	for (uint32_t i = 0; counters && i < alarm->port_count; i++) {
		const struct fs_alarm_port *at = &alarm->ports[i];
		fs_id slot = slot_at(c->watched, at->guid, at->port);
		fs_id then = fs_port_at(&c->watched->remembered, at->guid, at->port);

		if ((then != FS_NONE && c->watched->missing[then]) ||
		    fs_totals_get(c->totals, FS_COLUMN_LAST_READ, slot) ||
		    fs_totals_get(c->totals, FS_COLUMN_STUCK, slot) & counters)
			return true;
	}
	return false;
}

static int find(struct fs_judge *judge, const struct fs_case *c, struct fs_check *check,
		struct fs_error *err)
{
	fill_growth(c, &judge->older, FS_BIT(FS_XMIT_WAIT));
	int status = fs_check_run(check, err);

	if (status)
		return status;
	fs_judge_losses(check, c, judge->marks);
	/* Congestion comes and goes too fast for the window of the other rules. */
	if (c->sweep.clock_ms - judge->congestion.clock_ms >=
	    (int64_t)c->options->congestion_window_ms) {
		fill_growth(c, &judge->congestion, 0);
		fs_check_congestion.run(check);
		if (rebase(&judge->congestion, c->totals, c->sweep.clock_ms))
			return fs_fail_memory(err);
	}
	return fs_check_conclude(check, err);
}

static int slide_window(struct fs_judge *judge, const struct fs_case *c)
{
	struct fs_baseline spare = judge->older;

	if (c->sweep.clock_ms - judge->newer.clock_ms < (int64_t)c->options->alarm_window_ms / 2)
		return 0;
	judge->older = judge->newer;
	judge->newer = spare;
	return rebase(&judge->newer, c->totals, c->sweep.clock_ms);
}

int fs_judge_run(struct fs_judge *judge, const struct fs_case *c, struct fs_alarms *alarms,
		 struct fs_error *err)
{
	struct fs_check check = { &c->watched->f, c->settings, .growth_only = true };
	struct trial trial = { judge, c };
	struct fs_alarm_update update = { &check.findings, &c->watched->remembered,
					  c->sweep,	   c->options->quiet_ms,
					  weigh,	   is_blind,
					  &trial };

	if (c->totals->size > judge->mark_count &&
	    !FS_EXTEND(judge->marks, judge->mark_count, c->totals->size - judge->mark_count))
		return fs_fail_memory(err);
	excuse_lost_switches(judge, c);
	int status = find(judge, c, &check, err);

	if (!status && (fs_alarms_update(alarms, &update) ||
			fs_totals_copy(&judge->judged, c->totals) || slide_window(judge, c)))
		status = fs_fail_memory(err);
	fs_check_free(&check);
	return status;
}

void fs_judge_free(struct fs_judge *judge)
{
	fs_totals_free(&judge->older.totals);
	fs_totals_free(&judge->newer.totals);
	fs_totals_free(&judge->congestion.totals);
	fs_totals_free(&judge->judged);
	free(judge->marks);
}

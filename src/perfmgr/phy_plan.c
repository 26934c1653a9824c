/* Which ports' physical layer is read when: a block at a time in rounds, and some out of turn. */
#include <stdlib.h>

#include "model/ports.h"
#include "perfmgr/phy_watch.h"
#include "util/array.h"

enum {
	FIRST_GAP_MS = 250, /* between blocks that have never been read: 1,000 ports a second */
	MOST_URGENT = 512,  /* ports in one job; the next starts a sweep after it has ended */
	IN_FULL = FS_PHY_DETAILS | FS_PHY_MODULE | FS_PHY_FEC_MODE,
};

static const struct fs_port *port_at(const struct fs_phy_watch *w, fs_id slot)
{
	return w->slots[slot].port == FS_NONE ? NULL : &w->watched->f.ports[w->slots[slot].port];
}

bool fs_phy_can_ask(const struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot)
{
	const struct fs_fabric *f = &w->watched->f;
	const struct fs_port *port = port_at(w, slot);
	const struct fs_phy_record *r = fs_phy_log_find(&w->log, slot);

	if (!port || !fs_port_is_physical(f, port))
		return false;
	const struct fs_node *node = fs_port_node(f, port);

	if (node->firmware)
		return node->has_registers;
	/* The reader asks for the firmware itself where the survey does not, or has not yet. */
	return (r && r->errors) || (!s->surveys_firmware && f->technology == FS_INFINIBAND);
}

void fs_phy_suspect(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot)
{
	struct fs_phy_record *r = fs_phy_log_find(&w->log, slot);

	if (!r || !fs_phy_can_ask(w, s, slot))
		return;
	if (r->suspect_until_ms <= (uint64_t)s->sweep.clock_ms) {
		w->slots[slot].wanted |= IN_FULL;
		w->slots[slot].is_awaited = true;
	}
	r->suspect_until_ms = s->sweep.clock_ms + FS_MAX(s->options->alarm_window_ms / 2,
							 2 * s->options->phy_interval_ms);
}

/* A device that gives no counters would only make the reader wait, and doubt its whole model. */
static bool answers(const struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot)
{
	return fs_totals_fresh(s->totals, slot) &&
	       (fs_port_on_switch(&w->watched->f, port_at(w, slot)) ||
		fs_port_usable(port_at(w, slot)));
}

static bool add_item(const struct fs_phy_watch *w, const struct fs_phy_sweep *s,
		     struct fs_phy_job *job, fs_id slot, unsigned wanted)
{
	const struct fs_port *port = port_at(w, slot);
	bool can_ask = fs_phy_can_ask(w, s, slot);

	if (port->peer == FS_NONE)
		wanted &= FS_PHY_STATUS | FS_PHY_LINK_DOWN | FS_PHY_MODULE | FS_PHY_SENSORS;
	wanted &= ~w->skipped & (can_ask ? FS_PHY_ALL : FS_PHY_MODULE);
	if (!wanted || (!can_ask && !w->slots[slot].surveyed_cable))
		return true;
	struct fs_phy_item *item = FS_APPEND(job->items, job->count);

	if (item)
		*item = (struct fs_phy_item){ w->slots[slot].port, wanted,
					      can_ask && answers(w, s, slot),
					      can_ask ? wanted : 0 };
	return item;
}

static struct fs_phy_job *new_job(const struct fs_phy_watch *w, fs_id block)
{
	struct fs_phy_job *job = calloc(1, sizeof(*job));

	if (job)
		*job = (struct fs_phy_job){ .watched = fs_watched_hold(w->watched),
					    .turn = w->turn,
					    .block = block };
	return job;
}

/* A job that cannot be sent comes back in the next sweep, with nothing read. */
static int start(struct fs_phy_watch *w, struct fs_phy_job *job, struct fs_error *err)
{
	bool needs_reader = false;
	int status = 0;

	for (uint32_t i = 0; i < job->count; i++)
		needs_reader |= job->items[i].is_sent;
	if (needs_reader && !w->reader)
		status = fs_phy_reader_open(&w->reader, w->connection, w->teacher, err);
	if (needs_reader && !status) {
		fs_phy_reader_give(w->reader, job);
		return 0;
	}
	job->note = status ? fs_arena_strdup(&job->arena, err->text) : NULL;
	job->next = w->unsent;
	w->unsent = job;
	return status;
}

/* It goes on where the last job ended, so that links that keep falling cannot crowd others out. */
static int plan_urgent(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err)
{
	struct fs_phy_job *job = NULL;

	for (uint32_t i = 0; i < w->slot_count && (!job || job->count < MOST_URGENT); i++) {
		fs_id slot = w->next_urgent =
			w->next_urgent + 1 < w->slot_count ? w->next_urgent + 1 : 0;
		struct fs_phy_slot *at = &w->slots[slot];

		if (!at->wanted)
			continue;
		at->is_awaited = false;
		if (!fs_phy_can_ask(w, s, slot) || !answers(w, s, slot))
			continue;
		job = job ?: new_job(w, FS_NONE);
		uint32_t before = job ? job->count : 0;

		if (!job || !add_item(w, s, job, slot, at->wanted))
			break;
		at->wanted = 0;
		at->is_awaited = job->count > before;
	}
	w->has_urgent_job = job;
	return job ? start(w, job, err) : 0;
}

/* Each link has a moment of its own in the modules' period, which is the same for both ends. */
static bool module_is_due(const struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot,
			  int64_t from_ms, int64_t to_ms)
{
	const struct fs_port *port = port_at(w, slot);
	fs_id first = port->peer == FS_NONE ? slot : FS_MIN(slot, w->watched->slots[port->peer]);
	uint64_t period_ms = s->options->module_interval_ms, span_ms = to_ms - from_ms;

	return (to_ms + fs_mix(first) % period_ms) % period_ms < span_ms;
}

static unsigned readings_in_round(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot,
				  int64_t from_ms, int64_t to_ms)
{
	const struct fs_fabric *f = &w->watched->f;
	const struct fs_port *port = port_at(w, slot);
	bool is_switch = fs_port_on_switch(f, port);
	/* A switch's sensors are kept with its first port. */
	unsigned wanted = is_switch && port->num == 1 ? FS_PHY_SENSORS : 0;

	if (fs_phy_log_find(&w->log, slot)->suspect_until_ms > (uint64_t)s->sweep.clock_ms)
		wanted |= IN_FULL;
	else
		fs_phy_log_drop(&w->log, slot, port->peer == FS_NONE ? IN_FULL : FS_PHY_DETAILS);
	if (port->peer == FS_NONE)
		return wanted;
	if (module_is_due(w, s, slot, from_ms, to_ms))
		wanted |= FS_PHY_MODULE | (is_switch ? 0 : FS_PHY_SENSORS) |
			  (fs_link_fec_mode(f, port) == FS_FEC_UNKNOWN ? FS_PHY_FEC_MODE : 0);
	return wanted | FS_PHY_RATES;
}

static int plan_block(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id block,
		      int64_t start_ms, struct fs_error *err)
{
	struct fs_phy_job *job = new_job(w, block);
	int64_t last_ms = w->log.blocks[block]->round_ms;

	if (!job)
		return fs_fail_memory(err);
	/* After a start, the modules that were missed meanwhile wait for their turn. */
	if (last_ms < w->began_ms)
		last_ms = start_ms - (int64_t)s->options->phy_interval_ms;
	for (fs_id slot = block * FS_BLOCK_SLOTS;
	     slot < FS_MIN(w->slot_count, (block + 1) * FS_BLOCK_SLOTS); slot++) {
		if (port_at(w, slot) &&
		    !add_item(w, s, job, slot, readings_in_round(w, s, slot, last_ms, start_ms))) {
			fs_phy_jobs_free(job);
			return fs_fail_memory(err);
		}
	}
	job->round_ms = w->starts_ms[block] = start_ms;
	job->start_ns = FS_MAX(start_ms - s->clock_offset_ms, 1) * FS_MILLISECOND;
	return start(w, job, err);
}

/* The one that has waited longest; FS_NONE if all have jobs, or if the reader is `late_ms` behind.
 */
static fs_id next_block(const struct fs_phy_watch *w, int64_t now_ms, int64_t late_ms)
{
	fs_id next = FS_NONE;

	for (fs_id i = 0; i < FS_MIN(w->start_count, w->log.block_count); i++) {
		if (w->starts_ms[i] && w->starts_ms[i] < now_ms - late_ms)
			return FS_NONE;
		if (!w->starts_ms[i] &&
		    (next == FS_NONE || w->log.blocks[i]->round_ms < w->log.blocks[next]->round_ms))
			next = i;
	}
	return next;
}

int fs_phy_plan(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err)
{
	int64_t now_ms = s->sweep.clock_ms, pace_ms = (int64_t)s->options->phy_interval_ms;
	int64_t ahead_ms = FS_MIN((int64_t)s->interval_ms, pace_ms);
	/* A little closer than evenly, so that a round that was held up can catch up. */
	int64_t gap_ms = pace_ms * 9 / 10 / FS_MAX(w->start_count, 1);
	int status = w->has_urgent_job ? 0 : plan_urgent(w, s, err);

	for (fs_id block; !status && w->skipped != FS_PHY_ALL &&
			  (block = next_block(w, now_ms, 2 * ahead_ms + 1000)) != FS_NONE;) {
		int64_t last_ms = w->log.blocks[block]->round_ms;
		int64_t start_ms = FS_MAX(now_ms, FS_MIN(w->next_start_ms, now_ms + pace_ms));

		if (last_ms)
			start_ms = FS_MAX(start_ms, FS_MIN(last_ms, now_ms) + pace_ms);
		if (start_ms >= now_ms + ahead_ms)
			break;
		status = plan_block(w, s, block, start_ms, err);
		w->next_start_ms = start_ms + (last_ms ? gap_ms : FS_MIN(gap_ms, FIRST_GAP_MS));
	}
	return status;
}

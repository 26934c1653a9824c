#include "perfmgr/phy_watch.h"

#include <math.h>
#include <stdlib.h>

#include "check/follow_up.h"
#include "model/bit_rates.h"
#include "model/ports.h"
#include "util/array.h"

void fs_phy_watch_collect(struct fs_phy_watch *w)
{
	struct fs_phy_job **end = &w->done;

	while (*end)
		end = &(*end)->next;
	if (w->reader)
		*end = fs_phy_reader_collect(w->reader, &w->health.queries);
}

static fs_id peer_slot(const struct fs_phy_watch *w, fs_id slot)
{
	fs_id port = w->slots[slot].port;
	fs_id peer = port == FS_NONE ? FS_NONE : w->watched->f.ports[port].peer;

	return peer == FS_NONE ? FS_NONE : w->watched->slots[peer];
}

/* All that was read of its state is of the link as it was, and would mislead. */
static void note_change(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot)
{
	if (slot == FS_NONE || !fs_phy_log_find(&w->log, slot))
		return;
	fs_phy_log_interrupt(&w->log, slot);
	w->slots[slot].changed_turn = w->turn;
	fs_phy_log_drop(&w->log, slot, FS_PHY_DETAILS | FS_PHY_MODULE | FS_PHY_FEC_MODE);
	fs_phy_log_find(&w->log, slot)->suspect_until_ms = 0;
	fs_phy_suspect(w, s, slot);
	if (w->slots[slot].wanted)
		w->slots[slot].wanted |= FS_PHY_RATES;
}

static uint64_t link_of(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *peer = fs_port_peer(f, port);
	struct fs_link_rate rate = fs_link_rate(f, port);

	if (!peer)
		return 0;
	return fs_mix(fs_port_key(fs_port_node(f, peer)->guid, peer->num)) +
	       ((uint64_t)fs_link_works(f, port) << 32 | (uint32_t)rate.width << 16 | rate.speed);
}

static bool grow(struct fs_phy_watch *w, uint32_t slots)
{
	uint32_t blocks = (slots + FS_BLOCK_SLOTS - 1) / FS_BLOCK_SLOTS;

	return (blocks <= w->start_count ||
		FS_EXTEND(w->starts_ms, w->start_count, blocks - w->start_count)) &&
	       (slots <= w->figure_count ||
		FS_EXTEND(w->figures, w->figure_count, slots - w->figure_count)) &&
	       (slots <= w->slot_count ||
		FS_EXTEND(w->slots, w->slot_count, slots - w->slot_count));
}

static int follow_topology(struct fs_phy_watch *w, const struct fs_phy_sweep *s)
{
	const struct fs_fabric *f = &s->watched->f;
	bool is_first = !w->watched;

	if (!grow(w, s->slot_count))
		return -ENOMEM;
	fs_watched_release(w->watched);
	w->watched = fs_watched_hold(s->watched);
	w->is_new_topology = true;
	for (fs_id slot = 0; slot < w->slot_count; slot++)
		w->slots[slot].port = FS_NONE;
	for (fs_id id = 0; id < f->port_count; id++) {
		fs_id slot = s->watched->slots[id];

		if (slot == FS_NONE || !f->ports[id].num)
			continue;
		struct fs_cable *cable = w->slots[slot].surveyed_cable = f->ports[id].cable;

		w->slots[slot].port = id;
		w->has_sources |=
			fs_phy_can_ask(w, s, slot) ||
			(cable && (cable->rx_known || cable->known & FS_CABLE_TEMPERATURE));
	}
	for (fs_id slot = 0; slot < w->slot_count; slot++) {
		struct fs_phy_slot *at = &w->slots[slot];
		uint64_t link = at->port == FS_NONE ? 0 : link_of(f, &f->ports[at->port]);

		if (link != at->link && !is_first)
			note_change(w, s, slot);
		at->link = link;
	}
	return 0;
}

/* A link may fall and be back before the survey looks, and an adapter that restarts forgets it. */
static void follow_link_downs(struct fs_phy_watch *w, const struct fs_phy_sweep *s)
{
	for (fs_id slot = 0; slot < w->slot_count; slot++) {
		struct fs_phy_record *r = fs_phy_log_find(&w->log, slot);

		if (!r || !fs_totals_has(s->totals, slot, FS_LINK_DOWNED))
			continue;
		uint64_t before = r->link_downs;

		r->link_downs = fs_total(s->totals, slot, FS_LINK_DOWNED) + 1;
		if (!before || before == r->link_downs)
			continue;
		note_change(w, s, slot);
		note_change(w, s, peer_slot(w, slot));
	}
}

static void follow_options(struct fs_phy_watch *w, unsigned skipped)
{
	unsigned dropped = skipped & ~w->skipped;

	w->skipped = skipped;
	for (fs_id slot = 0; dropped && slot < w->log.block_count * FS_BLOCK_SLOTS; slot++) {
		const struct fs_phy_record *r = fs_phy_log_find(&w->log, slot);

		if ((r->held | r->lost) & dropped & (FS_PHY_RATES | FS_PHY_MODULE) ||
		    (dropped & FS_PHY_MODULE && r->trend && r->trend->hours[FS_FIGURE_RX_POWER]))
			fs_phy_log_start_anew(&w->log, slot);
		fs_phy_log_drop(&w->log, slot, dropped);
	}
}

/* Registers are asked for by LID, and a reply does not say whose it is. */
static bool may_be_of_another(const struct fs_phy_watch *w, const struct fs_phy_sweep *s,
			      const struct fs_phy_job *job, const struct fs_phy_item *item)
{
	const struct fs_fabric *then = &job->watched->f, *now = &w->watched->f;
	fs_id slot = job->watched->slots[item->port], port = w->slots[slot].port;

	return port == FS_NONE ||
	       fs_port_lid(then, &then->ports[item->port]) != fs_port_lid(now, &now->ports[port]) ||
	       (item->is_sent && s->lids_are_stale && !fs_totals_fresh(s->totals, slot));
}

static void take_item(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_phy_job *job,
		      struct fs_phy_item *item)
{
	fs_id slot = job->watched->slots[item->port];
	struct fs_phy_slot *at = &w->slots[slot];
	bool is_doubtful = may_be_of_another(w, s, job, item);

	if (job->block == FS_NONE && is_doubtful)
		at->wanted |= item->wanted;
	if (job->block == FS_NONE && !at->wanted)
		at->is_awaited = false;
	/* A link that falls in every sweep must still get to tell why. */
	bool is_outdated = at->changed_turn > job->turn;

	if (is_doubtful || (is_outdated && job->block != FS_NONE))
		return;
	/* A device that was asked only to learn whether it has registers has not failed. */
	if (!item->node.has_registers && !fs_phy_log_find(&w->log, slot)->errors &&
	    !fs_port_node(&w->watched->f, &w->watched->f.ports[at->port])->has_registers)
		item->asked = 0;
	struct fs_fabric f = w->watched->f;
	struct fs_port port = f.ports[at->port];
	struct fs_phy_news news = {
		.slot = slot,
		.f = &f,
		.port = &port,
		.node = &item->node,
		.asked = item->asked & ~w->skipped & (is_outdated ? FS_PHY_LINK_DOWN : FS_PHY_ALL),
		.surveyed_cable =
			item->wanted & ~w->skipped & FS_PHY_MODULE ? at->surveyed_cable : NULL,
		.time_ms = s->sweep.time_ms,
		.clock_ms = s->sweep.clock_ms,
		.window_ms = s->options->alarm_window_ms,
	};

	port.bit_errors = item->read.bit_errors;
	port.bit_counts = item->read.bit_counts;
	port.bit_growth = NULL;
	port.phy = item->read.phy;
	port.cable = item->read.cable;
	f.arena = job->arena; /* for the growth */
	enum fs_phy_change change = fs_phy_log_take(&w->log, &news);

	if (change == FS_PHY_NEW_LINK)
		fs_phy_log_start_anew(&w->log, peer_slot(w, slot));
	if (change == FS_PHY_RECOVERED)
		fs_phy_log_forget_resent(&w->log, peer_slot(w, slot));
	job->arena = f.arena;
	at->was_read = true;
}

static void take_jobs(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_phy_job *jobs)
{
	for (struct fs_phy_job *job = jobs; job; job = job->next) {
		for (uint32_t i = 0; i < job->count; i++)
			take_item(w, s, job, &job->items[i]);
		if (job->block == FS_NONE) {
			w->has_urgent_job = false;
			continue;
		}
		struct fs_phy_block *block = w->log.blocks[job->block];

		block->round_ms = job->round_ms;
		block->note = fs_phy_log_text(&w->log, job->note);
		w->starts_ms[job->block] = 0;
	}
	fs_phy_jobs_free(jobs);
}

int fs_phy_watch_take(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err)
{
	w->turn++;
	w->began_ms = w->began_ms ?: s->sweep.clock_ms;
	w->log.arena.failed = false;
	follow_options(w, s->options->skip_phy);
	if (s->watched != w->watched && follow_topology(w, s))
		return fs_fail_memory(err);
	if (w->has_sources && w->skipped != FS_PHY_ALL)
		fs_phy_log_block(&w->log, w->start_count - 1);
	follow_link_downs(w, s);
	take_jobs(w, s, w->done);
	take_jobs(w, s, w->unsent);
	w->done = w->unsent = NULL;
	return w->log.arena.failed ? fs_fail_memory(err) : 0;
}

static void suspect_link(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot)
{
	if (slot == FS_NONE)
		return;
	fs_phy_suspect(w, s, slot);
	fs_phy_suspect(w, s, peer_slot(w, slot));
}

static void find_suspects(struct fs_phy_watch *w, const struct fs_phy_sweep *s)
{
	const struct fs_fabric *f = &w->watched->f;

	for (fs_id slot = 0; slot < w->slot_count; slot++) {
		struct fs_phy_slot *at = &w->slots[slot];

		if (at->was_read && at->port != FS_NONE &&
		    fs_phy_is_suspect(f, &f->ports[at->port]))
			suspect_link(w, s, slot);
		at->was_read = false;
	}
	for (const struct fs_alarm *a = s->alarms->items; a < s->alarms->items + s->alarms->count;
	     a++) {
		for (uint32_t p = 0;
		     !a->ended_ms && fs_may_be_physical(a->kind) && p < a->port_count; p++) {
			fs_id port = fs_port_at(f, a->ports[p].guid, a->ports[p].port);

			suspect_link(w, s, port == FS_NONE ? FS_NONE : w->watched->slots[port]);
		}
	}
}

static void find_figures(struct fs_phy_watch *w, fs_id slot, const struct fs_phy_record *r)
{
	static const uint8_t sources[FS_PHY_FIGURES] = {
		FS_PHY_RATES,		FS_PHY_RATES,  FS_PHY_RATES,  FS_PHY_RATES,
		FS_PHY_RETRANSMISSIONS, FS_PHY_MODULE, FS_PHY_MODULE,
	};
	const struct fs_fabric *f = &w->watched->f;
	fs_id port = w->slots[slot].port;
	bool is_linked = port != FS_NONE && f->ports[port].peer != FS_NONE;
	unsigned stale = w->skipped | (r ? r->held & r->missed : 0);

	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		w->figures[slot].values[id] = is_linked && !(stale & sources[id])
						      ? (float)fs_phy_figure(f, &f->ports[port], id)
						      : NAN;
}

static void take_stock(struct fs_phy_watch *w, const struct fs_phy_sweep *s)
{
	w->health = (struct fs_phy_health){ w->health.queries };
	for (fs_id slot = 0; slot < w->slot_count; slot++) {
		const struct fs_phy_record *r = fs_phy_log_find(&w->log, slot);
		const struct fs_phy_block *block = r ? w->log.blocks[slot / FS_BLOCK_SLOTS] : NULL;

		if (!block || block->unsaved || w->is_new_topology)
			find_figures(w, slot, r);
		if (!block || !w->slots[slot].link || !((r->held | r->missed) & FS_PHY_RATES))
			continue;
		w->health.unread_ports += (r->missed & FS_PHY_RATES) != 0;
		w->health.read_ports += !(r->missed & FS_PHY_RATES);
		w->health.oldest_seconds =
			fmax(w->health.oldest_seconds,
			     (s->sweep.clock_ms - FS_MAX(block->round_ms, w->began_ms)) / 1e3);
	}
	w->is_new_topology = false;
}

int fs_phy_watch_show(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err)
{
	struct fs_fabric *f = &s->watched->f;

	if (s->watched != w->watched || !w->log.block_count)
		return 0;
	for (const struct fs_phy_slot *at = w->slots; at < w->slots + w->slot_count; at++)
		if (at->port != FS_NONE)
			f->ports[at->port].cable = at->surveyed_cable;
	fs_phy_log_put(&w->log, f, s->watched->slots);
	find_suspects(w, s);
	int status = fs_phy_plan(w, s, err);

	take_stock(w, s);
	return status;
}

void fs_phy_watch_close(struct fs_phy_watch *w)
{
	fs_phy_reader_close(w->reader);
	fs_phy_jobs_free(w->done);
	fs_phy_jobs_free(w->unsent);
	fs_watched_release(w->watched);
	fs_phy_log_free(&w->log);
	free(w->starts_ms);
	free(w->slots);
	free(w->figures);
}

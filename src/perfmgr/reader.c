#include "perfmgr/reader.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/clock.h"

enum {
	PROMPT_TRIES = 2,
	MAX_DOUBLINGS = 5,
	MAX_BACKOFF_MS = 60 * 1000,
	NO_COUNTERS_MS = 600 * 1000,
	/* Up to this interval, the question after one sweep also serves as that before the next. */
	BRISK_INTERVAL_MS = 1000,
	/* Resets go in small groups, so that each follows its device's answer closely. */
	RESET_GROUP = 32,
	READ_AGAIN =
		-EAGAIN, /* as a port's error: nothing proves who was there before its reading */
};

int fs_counter_reader_prepare(struct fs_counter_reader *r, const struct fs_watched *watched,
			      uint32_t slots)
{
	if (slots > r->health_count &&
	    !FS_EXTEND(r->health, r->health_count, slots - r->health_count))
		return -ENOMEM;
	/* LIDs may have changed, our own too. If our port has failed, the next sweep says so. */
	fs_mad_refresh(r->live.mad, &(struct fs_error){ "" });
	for (fs_id slot = 0; slot < r->health_count; slot++)
		r->health[slot].retry_ns = 0;
	if (watched->watched_count > r->batch_capacity) {
		struct fs_live_port *batch =
			reallocarray(r->batch, watched->watched_count, sizeof(*batch));

		if (!batch)
			return -ENOMEM;
		r->batch = batch;
		r->batch_capacity = watched->watched_count;
	}
	return fs_lid_owners_reset(&r->owners, &watched->f);
}

static void back_off(struct fs_port_health *health, uint64_t guid, uint64_t interval_ms,
		     uint64_t now)
{
	health->misses += health->misses < UINT8_MAX;
	if (health->misses < PROMPT_TRIES)
		return;
	uint64_t wait_ms = interval_ms << FS_MIN(health->misses, MAX_DOUBLINGS);

	wait_ms = FS_MIN(wait_ms, MAX_BACKOFF_MS);
	/* Spread by node, so that many dead ones do not all fall on one sweep. */
	health->retry_ns = now + (wait_ms - fs_mix(guid) % (wait_ms / 2)) * 1000000;
}

/* Grows when a link falls, and when packets come in at a port that had no link. */
static uint64_t link_events(const struct fs_totals *totals, const struct fs_port *port, fs_id slot)
{
	bool uncabled = port->num && port->peer == FS_NONE;

	return fs_totals_counted(totals, slot, FS_LINK_DOWNED) +
	       (uncabled ? fs_totals_counted(totals, slot, FS_RCV_PKTS) : 0);
}

static void forget_other_widths(struct fs_live_port *result,
				const struct fs_counter_set *usually_wide)
{
	struct fs_counter_set changed = { 0 };

	fs_for_each_counter(id, &result->counters.known)
		fs_counter_set_put(&changed, id,
				   fs_counter_set_has(&result->wide, id) !=
					   fs_counter_set_has(usually_wide, id));
	fs_counters_forget(&result->counters, &changed);
}

static void take(struct fs_counter_reader *r, struct fs_read_round *round,
		 struct fs_live_port *result, uint64_t now)
{
	const struct fs_fabric *f = &round->watched->f;
	const struct fs_port *port = &f->ports[result->port];
	fs_id slot = round->watched->slots[result->port];
	struct fs_port_health *health = &r->health[slot];

	/* With one of two replies lost, a counter of the other width would look like a reset. */
	if (!result->error) {
		health->wide = result->wide;
		health->was_whole = true;
	} else if (health->was_whole) {
		forget_other_widths(result, &health->wide);
	}
	health->timeouts =
		result->error == -ETIMEDOUT ? FS_MIN(health->timeouts + 1, UINT8_MAX) : 0;
	if (fs_counters_any(&result->counters)) {
		uint64_t before = link_events(round->totals, port, slot);

		fs_totals_update(round->totals, slot, &result->counters, round->time);
		round->links_changed |= link_events(round->totals, port, slot) != before;
		health->retry_ns = health->misses = 0;
	} else if (result->error == -EOPNOTSUPP) {
		health->retry_ns = now + NO_COUNTERS_MS * UINT64_C(1000000);
		health->misses = 0;
	} else {
		back_off(health, fs_port_node(f, port)->guid, round->interval_ms, now);
		round->links_changed |= health->misses == PROMPT_TRIES;
	}
}

static struct fs_lid_owner *owner_of(const struct fs_counter_reader *r,
				     const struct fs_read_round *round, fs_id port)
{
	return fs_lid_owner_of(&r->owners, &round->watched->f, port);
}

/* Drops a reading, or does without one, because the device did not prove who it is. */
static void disown(const struct fs_counter_reader *r, struct fs_read_round *round,
		   struct fs_live_port *result)
{
	bool displaced = owner_of(r, round, result->port)->answer == FS_IDENTITY_OTHER;
	bool is_news = !r->health[round->watched->slots[result->port]].misses;

	fs_counters_forget_all(&result->counters);
	result->error = displaced ? -ESTALE : -ETIMEDOUT;
	round->lids_stale |= displaced;
	round->displaced += displaced && is_news;
	round->links_changed |= displaced && is_news;
}

static bool can_be_asked(const struct fs_counter_reader *r, const struct fs_fabric *f, fs_id port)
{
	const struct fs_port *end = fs_port_end(f, &f->ports[port]);

	return fs_mad_port(r->live.mad)->state == FS_ACTIVE && fs_port_lid_valid(f, end) &&
	       (fs_port_on_switch(f, end) || fs_port_usable(end));
}

/*
 * Asks who is there, unless the device has just said so, and takes the ports of those that fail out
 * of the batch. A port that is thought dead is not asked: its brief reading is the quicker probe.
 */
static int confirm_before(struct fs_counter_reader *r, struct fs_read_round *round,
			  struct fs_live_batch *batch, uint64_t now, struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	uint64_t lifetime_ns = round->interval_ms <= BRISK_INTERVAL_MS
				       ? 2 * BRISK_INTERVAL_MS * UINT64_C(1000000)
				       : 0;
	size_t kept = 0;

	for (const struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		struct fs_lid_owner *owner = owner_of(r, round, p->port);

		if (owner->confirmed_ns + lifetime_ns <= now)
			owner->confirmed_ns = 0;
		if (!owner->confirmed_ns && !p->brief && can_be_asked(r, f, p->port))
			fs_lid_owners_queue(&r->owners, f, p->port);
	}
	int status = fs_lid_owners_ask(&r->owners, &r->live, f, err);

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (!owner_of(r, round, p->port)->confirmed_ns && !p->brief &&
		    can_be_asked(r, f, p->port)) {
			disown(r, round, p);
			take(r, round, p, now);
		} else if (kept++ != (size_t)(p - batch->ports)) {
			batch->ports[kept - 1] = *p;
		}
	}
	batch->count = kept;
	return status;
}

/* A refusal too may be another device's. */
static bool has_answered(const struct fs_live_port *result)
{
	return fs_counters_any(&result->counters) || result->error == -EREMOTEIO ||
	       result->error == READ_AGAIN;
}

/*
 * Reads the batch, asks each device that answered who it is, and takes the readings that lie
 * between two right answers. It leaves in the batch the ports with a right answer only afterwards.
 */
static int read_once(struct fs_counter_reader *r, struct fs_read_round *round,
		     struct fs_live_batch *batch, uint64_t now, struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	int status = fs_live_read_counters(&r->live, f, batch, err);
	struct fs_error later;
	size_t again = 0;

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (has_answered(p))
			fs_lid_owners_queue(&r->owners, f, p->port);
		if (owner_of(r, round, p->port)->confirmed_ns)
			continue;
		fs_live_forget_agent(&r->live, fs_port_end(f, &f->ports[p->port]));
		if (has_answered(p))
			p->error = READ_AGAIN;
	}
	int asked = fs_lid_owners_ask(&r->owners, &r->live, f, status ? &later : err);

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (has_answered(p) && !owner_of(r, round, p->port)->confirmed_ns)
			disown(r, round, p);
		if (p->error == READ_AGAIN)
			batch->ports[again++] = (struct fs_live_port){ p->port, p->brief };
		else
			take(r, round, p, now);
	}
	batch->count = again;
	fs_arena_free(&batch->arena);
	return status ?: asked;
}

static int read_proved(struct fs_counter_reader *r, struct fs_read_round *round,
		       struct fs_live_batch batch, uint64_t now, struct fs_error *err)
{
	int status = read_once(r, round, &batch, now, err);

	return status || !batch.count ? status : read_once(r, round, &batch, now, err);
}

static void count_unread(struct fs_read_round *round)
{
	const struct fs_watched *w = round->watched;

	round->unread = w->missing_count;
	for (fs_id id = 0; id < w->f.port_count; id++)
		round->unread +=
			w->slots[id] != FS_NONE && !fs_totals_fresh(round->totals, w->slots[id]);
}

int fs_counter_reader_sweep(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err)
{
	const struct fs_watched *w = round->watched;
	struct fs_live_batch batch = { r->batch, .which = FS_LIVE_ALL_COUNTERS };
	uint64_t now = fs_clock_ns();

	/* The dead go first, so that their waits overlap the others' answers. */
	for (int dead = 1; dead >= 0; dead--) {
		for (fs_id id = 0; id < w->f.port_count; id++) {
			if (w->slots[id] == FS_NONE)
				continue;
			const struct fs_port_health *health = &r->health[w->slots[id]];

			if ((health->misses || health->timeouts >= PROMPT_TRIES) == dead &&
			    health->retry_ns <= now)
				batch.ports[batch.count++] = (struct fs_live_port){ id, dead };
		}
	}
	for (fs_id slot = 0; slot < r->health_count; slot++)
		fs_totals_miss(round->totals, slot, round->previous_time);
	int status = confirm_before(r, round, &batch, now, err);

	status = status ?: read_proved(r, round, batch, now, err);
	count_unread(round);
	return status;
}

static struct fs_counter_set counters_to_reset(const struct fs_counter_reader *r,
					       const struct fs_read_round *round, fs_id port)
{
	fs_id slot = round->watched->slots[port];

	if (!fs_totals_fresh(round->totals, slot) || r->health[slot].misses)
		return (struct fs_counter_set){ 0 };
	struct fs_counter_set full =
		fs_totals_nearly_full(round->totals, slot, round->watched->f.technology);

	fs_counter_set_subtract(&full, &r->health[slot].wide);
	return full;
}

static bool needs_reset(const struct fs_counter_reader *r, const struct fs_read_round *round,
			fs_id port)
{
	struct fs_counter_set counters = counters_to_reset(r, round, port);

	return !fs_counter_set_is_empty(&counters);
}

static struct fs_live_batch batch_of(struct fs_counter_reader *r, const fs_id *ports, size_t count)
{
	for (size_t i = 0; i < count; i++)
		r->batch[i] = (struct fs_live_port){ ports[i] };
	return (struct fs_live_batch){ r->batch, count, .which = FS_LIVE_ALL_COUNTERS };
}

static int reset_group(struct fs_counter_reader *r, struct fs_read_round *round, fs_id *ports,
		       size_t count, struct fs_error *err)
{
	uint64_t now = fs_clock_ns();
	size_t kept = 0;
	/* This saves what was counted since the sweep, and ends by asking each device who it is. */
	int status = read_proved(r, round, batch_of(r, ports, count), now, err);

	for (size_t i = 0; i < count; i++)
		if (needs_reset(r, round, ports[i]))
			ports[kept++] = ports[i];
	if (status || round->displaced || !kept)
		return status;
	struct fs_live_batch batch = batch_of(r, ports, kept);

	for (size_t i = 0; i < kept; i++)
		batch.ports[i].clear = counters_to_reset(r, round, ports[i]);
	status = fs_live_clear_counters(&r->live, &round->watched->f, &batch, err);
	for (size_t i = 0; i < kept; i++)
		r->resets += !batch.ports[i].error;
	/* Only a reading tells what a device did reset; by the next sweep it may have refilled. */
	return status ?: read_proved(r, round, batch_of(r, ports, kept), now, err);
}

int fs_counter_reader_reset(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	fs_id group[RESET_GROUP];
	int status = 0;

	/* While LIDs are changing, the next to change could be one that a reset is on its way to.
	 */
	for (fs_id id = 0; id < f->port_count && !status && !round->displaced;) {
		size_t count = 0;

		for (; id < f->port_count && count < RESET_GROUP; id++)
			if (needs_reset(r, round, id))
				group[count++] = id;
		if (count)
			status = reset_group(r, round, group, count, err);
	}
	return status;
}

void fs_counter_reader_close(struct fs_counter_reader *r)
{
	fs_live_close(&r->live);
	free(r->health);
	free(r->batch);
	fs_lid_owners_free(&r->owners);
}

#include "perfmgr/reader.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/clock.h"

enum {
	PROMPT_TRIES = 2,
	MAX_DOUBLINGS = 5,
	MAX_BACKOFF_MS = 60 * 1000,
	NO_COUNTERS_MS = 600 * 1000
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
	return 0;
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

	return fs_totals_get(totals, FS_COLUMN_COUNTED + FS_LINK_DOWNED, slot) +
	       (uncabled ? fs_totals_get(totals, FS_COLUMN_COUNTED + FS_RCV_PKTS, slot) : 0);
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
		result->counters.known &= ~(health->wide ^ result->wide);
	}
	health->timeouts =
		result->error == -ETIMEDOUT ? FS_MIN(health->timeouts + 1, UINT8_MAX) : 0;
	if (result->counters.known) {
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
	int status = fs_live_read_counters(&r->live, &w->f, &batch, err);

	for (fs_id slot = 0; slot < r->health_count; slot++)
		fs_totals_miss(round->totals, slot, round->previous_time);
	for (size_t i = 0; i < batch.count; i++)
		take(r, round, &batch.ports[i], now);
	for (fs_id id = 0; id < w->f.port_count; id++)
		round->unread +=
			w->slots[id] != FS_NONE && !fs_totals_fresh(round->totals, w->slots[id]);
	return status;
}

int fs_counter_reader_reset(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err)
{
	const struct fs_watched *w = round->watched;
	struct fs_live_batch batch = { r->batch, .which = FS_LIVE_ALL_COUNTERS };

	for (fs_id id = 0; id < w->f.port_count; id++) {
		if (!fs_totals_fresh(round->totals, w->slots[id]))
			continue;
		uint64_t full =
			fs_totals_nearly_full(round->totals, w->slots[id], w->f.technology) &
			~r->health[w->slots[id]].wide;

		if (full)
			batch.ports[batch.count++] = (struct fs_live_port){ id, .clear = full };
	}
	if (!batch.count)
		return 0;
	int status = fs_live_clear_counters(&r->live, &w->f, &batch, err);

	for (size_t i = 0; i < batch.count; i++)
		r->resets += !batch.ports[i].error;
	/* Only a reading tells what a device did reset, and by the next sweep it may have refilled.
	 */
	status = status ?: fs_live_read_counters(&r->live, &w->f, &batch, err);
	for (size_t i = 0; !status && i < batch.count; i++)
		if (batch.ports[i].counters.known)
			take(r, round, &batch.ports[i], 0);
	return status;
}

void fs_counter_reader_close(struct fs_counter_reader *r)
{
	fs_live_close(&r->live);
	free(r->health);
	free(r->batch);
}

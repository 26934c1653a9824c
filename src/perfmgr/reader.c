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
		struct fs_live_question *questions =
			reallocarray(r->questions, watched->watched_count, sizeof(*questions));

		r->batch = batch ?: r->batch;
		r->questions = questions ?: r->questions;
		if (!batch || !questions)
			return -ENOMEM;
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

/*
 * Whether a reading could be another device's, and would do harm if it were: a counter fell, errors
 * grew, more was sent than the link can carry, or the port is back from a silence.
 */
static bool is_surprising(const struct fs_counter_reader *r, const struct fs_read_round *round,
			  const struct fs_live_port *result)
{
	const struct fs_fabric *f = &round->watched->f;
	const struct fs_port *port = &f->ports[result->port];
	fs_id slot = round->watched->slots[result->port];
	double gbps = fs_link_data_gbps(f->technology, port->width_active, port->speed_active);
	double most_data = gbps * 1e9 / 8 / fs_data_unit_bytes(f->technology) *
			   (round->time - round->previous_time + 1);
	uint64_t compared = result->counters.known & ~FS_BIT(FS_LINK_QUALITY) &
			    fs_totals_mask(round->totals, FS_COLUMN_KNOWN, slot);

	while (compared) {
		enum fs_counter id = fs_next_counter(&compared);
		uint64_t now = result->counters.value[id];
		uint64_t before = fs_totals_reading(round->totals, slot, id);

		if (now != before && (now < before || fs_counter_info[id].is_error ||
				      (id <= FS_RCV_DATA && gbps && now - before > most_data)))
			return true;
	}
	return result->counters.known && r->health[slot].misses;
}

/* Asks the devices with a surprising reading, or all that gave one, who they are. */
static int question(struct fs_counter_reader *r, const struct fs_read_round *round,
		    const struct fs_live_batch *batch, bool all, struct fs_map *by_end,
		    struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	uint32_t asked = by_end->count;

	for (const struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (!(all ? p->counters.known : is_surprising(r, round, p)))
			continue;
		const struct fs_port *end = fs_port_end(f, &f->ports[p->port]);

		if (fs_map_get(by_end, fs_port_id(f, end)) != FS_NONE)
			continue;
		r->questions[by_end->count] = (struct fs_live_question){ end };
		if (fs_map_put(by_end, fs_port_id(f, end), by_end->count))
			return fs_fail_memory(err);
	}
	return by_end->count == asked ? 0
				      : fs_live_identify(&r->live, r->questions + asked,
							 by_end->count - asked, err);
}

/*
 * A device that does not say who it is may be another, with another M_Key. It is believed again
 * once a later reading of the topology has found it.
 */
static bool is_believed(struct fs_port_health *health, enum fs_identity answer,
			uint64_t topology_ns)
{
	bool believed =
		answer == FS_IDENTITY_SAME || (answer == FS_IDENTITY_UNKNOWN && health->doubt_ns &&
					       health->doubt_ns < topology_ns);

	health->doubt_ns = believed ? 0 : health->doubt_ns ?: fs_clock_ns();
	return believed;
}

/* Drops the readings that came from the wrong device. One LID that moved is seldom alone. */
static int drop_impostors(struct fs_counter_reader *r, struct fs_read_round *round,
			  struct fs_live_batch *batch, struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	struct fs_map by_end = { 0 };
	int status = question(r, round, batch, false, &by_end, err);
	bool moved = false;

	for (uint32_t i = 0; i < by_end.count; i++)
		moved |= r->questions[i].answer == FS_IDENTITY_OTHER;
	if (moved && !status)
		status = question(r, round, batch, true, &by_end, err);
	for (size_t i = 0; by_end.count && i < batch->count; i++) {
		struct fs_live_port *result = &batch->ports[i];
		struct fs_port_health *health = &r->health[round->watched->slots[result->port]];
		fs_id asked =
			fs_map_get(&by_end, fs_port_id(f, fs_port_end(f, &f->ports[result->port])));

		if (asked == FS_NONE || !result->counters.known ||
		    is_believed(health, r->questions[asked].answer, round->topology_ns))
			continue;
		round->links_changed |= !health->misses;
		round->displaced +=
			!health->misses && r->questions[asked].answer == FS_IDENTITY_OTHER;
		result->counters.known = 0;
		result->error = -ESTALE;
	}
	fs_map_free(&by_end);
	return status;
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
	int identified = drop_impostors(r, round, &batch, status ? &(struct fs_error){ "" } : err);

	for (fs_id slot = 0; slot < r->health_count; slot++)
		fs_totals_miss(round->totals, slot, round->previous_time);
	for (size_t i = 0; i < batch.count; i++)
		take(r, round, &batch.ports[i], now);
	round->unread = w->missing_count;
	for (fs_id id = 0; id < w->f.port_count; id++)
		round->unread +=
			w->slots[id] != FS_NONE && !fs_totals_fresh(round->totals, w->slots[id]);
	return status ?: identified;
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
	/* Only a reading tells what a device did reset; by the next sweep it may have refilled. */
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
	free(r->questions);
}

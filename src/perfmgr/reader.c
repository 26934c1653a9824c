#include "perfmgr/reader.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/clock.h"

#define MS UINT64_C(1000000)

enum {
	NO_COUNTERS_MS = 600 * 1000,
	/* Up to this interval, the question after one sweep also serves as that before the next. */
	BRISK_INTERVAL_MS = 1000,
	/* Up to so many devices, every reading is proved, and the dead cannot crowd out the living.
	 */
	SMALL_FABRIC = 200,
	SAMPLES_PER_SECOND = 12,
	/* The engine spends two timeouts on a dead node. Intervals below so many cannot spare that.
	 */
	HURRY_BELOW_TIMEOUTS = 10,
	/* A query to a dead node holds one of the engine's slots, and the living need the rest. */
	MAX_PROBES = FS_MAD_MAX_WINDOW / 4,
	/* Resets go in small groups, so that each follows its device's answer closely. */
	RESET_GROUP = 32,
	/* As a port's error: nothing proves who was there before its reading. */
	READ_AGAIN = -EAGAIN,
};

/* One call of the reader. */
struct pass {
	struct fs_counter_reader *r;
	struct fs_read_round *round;
	const struct fs_fabric *f;
	uint64_t start_ns;
	bool is_hurried; /* there is no time to wait for a node that may be dead */
};

int fs_counter_reader_prepare(struct fs_counter_reader *r, const struct fs_watched *watched,
			      uint32_t slots)
{
	const struct fs_fabric *f = &watched->f;
	const struct fs_port *counted = NULL;

	if (slots > r->health_count &&
	    !FS_EXTEND(r->health, r->health_count, slots - r->health_count))
		return -ENOMEM;
	if (watched->watched_count > r->batch_capacity) {
		struct fs_live_port *batch =
			reallocarray(r->batch, watched->watched_count, sizeof(*batch));

		if (!batch)
			return -ENOMEM;
		r->batch = batch;
		r->batch_capacity = watched->watched_count;
	}
	if (fs_lid_owners_adopt(&r->owners, f))
		return -ENOMEM;
	/* LIDs may have changed, our own too. If our port has failed, the next sweep says so. */
	fs_mad_refresh(r->live.mad, &(struct fs_error){ "" });
	r->device_count = 0;
	for (fs_id id = 0; id < f->port_count; id++) {
		if (watched->slots[id] == FS_NONE)
			continue;
		struct fs_port_health *health = &r->health[watched->slots[id]];

		r->device_count += fs_port_end(f, &f->ports[id]) != counted;
		counted = fs_port_end(f, &f->ports[id]);
		health->is_as_before =
			health->retry_ns &&
			health->circumstances == fs_port_circumstances(f, &f->ports[id]);
		health->was_misled |=
			health->is_unproved &&
			fs_lid_owner_of(&r->owners, f, id)->answer != FS_IDENTITY_SAME;
	}
	for (struct fs_port_health *health = r->health; health < r->health + r->health_count;
	     health++) {
		if (!health->is_as_before) {
			/* The first try may come before the routes do, so the waits begin anew. */
			health->retry_ns = 0;
			health->misses = FS_MIN(health->misses, FS_PROMPT_TRIES - 1);
		}
		health->is_as_before = false;
	}
	return 0;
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

static struct fs_port_health *health_of(const struct pass *pass, fs_id port)
{
	return &pass->r->health[pass->round->watched->slots[port]];
}

static struct fs_lid_owner *owner_of(const struct pass *pass, fs_id port)
{
	return fs_lid_owner_of(&pass->r->owners, pass->f, port);
}

static bool is_thought_dead(const struct fs_port_health *health)
{
	return health->misses || health->timeouts >= FS_PROMPT_TRIES;
}

/*
 * The last reading may have been a twin's, which was a little ahead. Taking that for a reset would
 * add all that the port has ever counted.
 */
static void undo_lead_of_twin(struct fs_totals *totals, fs_id slot, const struct fs_counters *own)
{
	fs_for_each_count(now, own) {
		uint64_t last = fs_last_reading(totals, slot, now.id);

		if (fs_counter_flows(now.id) && now.value < last && now.value > last / 2)
			fs_totals_set(totals, fs_column_of(FS_COLUMN_OFFSET, now.id), slot,
				      now.value - fs_totals_counted(totals, slot, now.id));
	}
}

static void take(const struct pass *pass, const struct fs_live_port *result)
{
	struct fs_read_round *round = pass->round;
	const struct fs_port *port = &pass->f->ports[result->port];
	fs_id slot = round->watched->slots[result->port];
	struct fs_port_health *health = health_of(pass, result->port);

	if (!result->error) {
		health->wide = result->wide;
		health->was_whole = true;
	}
	health->timeouts =
		result->error == -ETIMEDOUT ? FS_MIN(health->timeouts + 1, UINT8_MAX) : 0;
	if (fs_counters_any(&result->counters)) {
		uint64_t before = link_events(round->totals, port, slot);

		if (health->was_misled)
			undo_lead_of_twin(round->totals, slot, &result->counters);
		fs_totals_update(round->totals, slot, &result->counters, round->time);
		round->links_changed |= link_events(round->totals, port, slot) != before;
		health->retry_ns = health->misses = 0;
		health->was_misled = false;
		health->is_unproved = owner_of(pass, result->port)->confirmed_ns < pass->start_ns;
	} else if (result->error == -EOPNOTSUPP) {
		health->retry_ns = pass->start_ns + NO_COUNTERS_MS * MS;
		health->misses = 0;
	} else {
		fs_port_back_off(health, fs_port_node(pass->f, port)->guid, round->interval_ms,
				 pass->start_ns);
		round->links_changed |= health->misses == FS_PROMPT_TRIES;
	}
	if (health->retry_ns)
		health->circumstances = fs_port_circumstances(pass->f, port);
}

/* Drops a reading, or does without one, because the device did not prove who it is. */
static void disown(const struct pass *pass, struct fs_live_port *result)
{
	struct fs_read_round *round = pass->round;
	struct fs_port_health *health = health_of(pass, result->port);
	bool displaced = owner_of(pass, result->port)->answer == FS_IDENTITY_OTHER;
	bool is_news = !health->misses;

	fs_counters_forget_all(&result->counters);
	result->error = displaced ? -ESTALE : -ETIMEDOUT;
	health->was_misled |= displaced && health->is_unproved;
	round->lids_stale |= displaced;
	round->displaced += displaced && is_news;
	round->links_changed |= displaced && is_news;
}

static bool can_be_asked(const struct pass *pass, fs_id port)
{
	const struct fs_fabric *f = pass->f;
	const struct fs_port *end = fs_port_end(f, &f->ports[port]);

	return fs_mad_port(pass->r->live.mad)->state == FS_ACTIVE && fs_port_lid_valid(f, end) &&
	       (fs_port_on_switch(f, end) || fs_port_usable(end));
}

static uint64_t timeout_ms(const struct fs_counter_reader *r)
{
	return r->live.options.mad.timeout_ms ?: FS_MAD_TIMEOUT_MS;
}

static int ask(const struct pass *pass, struct fs_error *err)
{
	return fs_lid_owners_ask(&pass->r->owners, &pass->r->live, pass->f, err);
}

/* A port that is thought dead is not asked first: its brief reading is the quicker probe. */
static bool is_asked_first(const struct pass *pass, const struct fs_live_port *p, bool proves_all)
{
	const struct fs_lid_owner *owner = owner_of(pass, p->port);

	return !owner->confirmed_ns && (proves_all || owner->answer != FS_IDENTITY_SAME) &&
	       !p->brief && can_be_asked(pass, p->port);
}

/*
 * Asks who is there, unless the device has just said so, and takes the ports of those that fail out
 * of the batch.
 */
static int confirm_before(const struct pass *pass, struct fs_live_batch *batch, bool proves_all,
			  struct fs_error *err)
{
	struct fs_lid_owners *owners = &pass->r->owners;
	uint64_t lifetime_ns =
		pass->round->interval_ms <= BRISK_INTERVAL_MS ? MS * 2 * BRISK_INTERVAL_MS : 0;
	size_t kept = 0;

	for (fs_id id = 0; id < owners->port_count; id++)
		if (owners->by_end[id].confirmed_ns + lifetime_ns <= pass->start_ns)
			owners->by_end[id].confirmed_ns = 0;
	for (const struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++)
		if (is_asked_first(pass, p, proves_all))
			fs_lid_owners_queue(owners, pass->f, p->port);
	int status = ask(pass, err);

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (is_asked_first(pass, p, proves_all)) {
			disown(pass, p);
			take(pass, p);
		} else if (kept++ != (size_t)(p - batch->ports)) {
			batch->ports[kept - 1] = *p;
		}
	}
	batch->count = kept;
	return status;
}

/*
 * The ports that were alive until now get a second chance: one timeout for all of them together,
 * beside the time that they would need if they all answered. They move to the front of `all`, where
 * `batch` begins too.
 */
static int read_stragglers(const struct pass *pass, struct fs_live_batch *all,
			   struct fs_live_batch *batch, uint64_t began_ns, struct fs_error *err)
{
	uint64_t now = fs_clock_ns(), timeout_ns = timeout_ms(pass->r) * MS;

	for (struct fs_live_port *p = all->ports; p < all->ports + all->count; p++) {
		fs_id port = p->port;

		if (p->error != -ETIMEDOUT || is_thought_dead(health_of(pass, port)))
			continue;
		*p = batch->ports[batch->count];
		batch->ports[batch->count++] = (struct fs_live_port){ port };
	}
	if (!batch->count)
		return 0;
	batch->deadline_ns = FS_MAX(now + timeout_ns + (now - began_ns) * batch->count / all->count,
				    began_ns + 2 * timeout_ns);
	int status = fs_live_read_counters(&pass->r->live, pass->f, batch, err);

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++)
		p->error = p->error == -ECANCELED && !status ? -ETIMEDOUT : p->error;
	return status;
}

/* In a hurry every port is first tried briefly, so that the newly dead cannot hold up the rest. */
static int read_counters(const struct pass *pass, struct fs_live_batch *batch,
			 struct fs_live_batch *stragglers, struct fs_error *err)
{
	uint64_t began_ns = fs_clock_ns();

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++)
		p->brief |= pass->is_hurried;
	int status = fs_live_read_counters(&pass->r->live, pass->f, batch, err);

	if (!status && pass->is_hurried)
		status = read_stragglers(pass, batch, stragglers, began_ns, err);
	/* With one of two replies lost, a counter of the other width would look like a reset. */
	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++)
		if (p->error && health_of(pass, p->port)->was_whole)
			forget_other_widths(p, &health_of(pass, p->port)->wide);
	return status;
}

/* A refusal too may be another device's. */
static bool has_answered(const struct fs_live_port *result)
{
	return fs_counters_any(&result->counters) || result->error == -EREMOTEIO ||
	       result->error == READ_AGAIN;
}

/* `seconds` have passed since the sweep before this one began. With 0, no reading continues. */
static void compare_with_last(const struct pass *pass, const struct fs_live_batch *batch,
			      double seconds)
{
	const struct fs_live_port *p, *end = batch->ports + batch->count;
	struct fs_step *steps = pass->r->owners.steps;

	for (p = batch->ports; p < end; p++) {
		struct fs_step *step = &steps[p->port];

		*step = (struct fs_step){ has_answered(p) ? FS_STEP_CHANGES : FS_STEP_NONE };
		if (seconds > 0 && fs_counters_any(&p->counters) &&
		    !health_of(pass, p->port)->misses &&
		    owner_of(pass, p->port)->answer == FS_IDENTITY_SAME)
			*step = fs_step_of(pass->f, p, pass->round->totals,
					   pass->round->watched->slots[p->port], seconds);
	}
	/* A port that lost its link would have counted that too: another may have its LID now. */
	for (p = batch->ports; seconds > 0 && p < end; p++) {
		fs_id peer = pass->f->ports[p->port].peer;

		if (steps[p->port].kind == FS_STEP_CONTINUES && peer != FS_NONE &&
		    steps[peer].went_down)
			steps[p->port].kind = FS_STEP_CHANGES;
	}
}

static uint32_t samples_per_sweep(const struct fs_read_round *round)
{
	return FS_MAX(FS_MIN(round->interval_ms * SAMPLES_PER_SECOND / 1000, UINT16_MAX * 2U), 1);
}

/* Asks the devices whose readings need proof, and some others; or all, once one has failed. */
static int confirm_after(const struct pass *pass, struct fs_live_batch *batch, bool samples,
			 struct fs_error *err)
{
	struct fs_counter_reader *r = pass->r;
	struct fs_live_port *p, *end = batch->ports + batch->count;
	uint32_t surprises = r->owners.surprises;

	for (p = batch->ports; p < end; p++) {
		if (r->owners.steps[p->port].kind == FS_STEP_CONTINUES)
			continue;
		if (has_answered(p))
			fs_lid_owners_queue(&r->owners, pass->f, p->port);
		if (owner_of(pass, p->port)->confirmed_ns)
			continue;
		if (has_answered(p) || !samples)
			fs_live_forget_agent(&r->live,
					     fs_port_end(pass->f, &pass->f->ports[p->port]));
		if (has_answered(p))
			p->error = READ_AGAIN;
	}
	if (!samples)
		return ask(pass, err);
	uint64_t read_ns = fs_clock_ns();

	fs_lid_owners_queue_samples(&r->owners, pass->f, samples_per_sweep(pass->round));
	int status = ask(pass, err);
	bool doubts_all = r->lids_are_moving || r->owners.surprises != surprises;

	for (p = batch->ports; p < end; p++)
		doubts_all |= r->owners.steps[p->port].kind == FS_STEP_FALLS &&
			      owner_of(pass, p->port)->answer != FS_IDENTITY_SAME;
	for (p = batch->ports; doubts_all && p < end; p++) {
		const struct fs_lid_owner *owner = owner_of(pass, p->port);

		if (has_answered(p) && owner->answer == FS_IDENTITY_SAME &&
		    owner->confirmed_ns < read_ns)
			fs_lid_owners_queue(&r->owners, pass->f, p->port);
	}
	struct fs_error later;
	int asked = ask(pass, status ? &later : err);

	return status ?: asked;
}

/*
 * Reads the batch, and takes the readings that lie between two right answers. It leaves in the
 * batch the ports with a right answer only afterwards. With `since_ns`, the start of the sweep
 * before, it also takes those that continue that sweep's.
 */
static int read_once(const struct pass *pass, struct fs_live_batch *batch, uint64_t since_ns,
		     struct fs_error *err)
{
	struct fs_live_batch stragglers = { batch->ports, .which = batch->which };
	int status = read_counters(pass, batch, &stragglers, err);
	struct fs_error later;
	size_t again = 0;

	compare_with_last(pass, batch, since_ns ? (double)(fs_clock_ns() - since_ns) / 1e9 : 0);
	int asked = confirm_after(pass, batch, since_ns, status ? &later : err);

	for (struct fs_live_port *p = batch->ports; p < batch->ports + batch->count; p++) {
		if (has_answered(p) && owner_of(pass, p->port)->answer != FS_IDENTITY_SAME)
			disown(pass, p);
		if (p->error == READ_AGAIN)
			batch->ports[again++] = (struct fs_live_port){ p->port, p->brief };
		else
			take(pass, p);
	}
	batch->count = again;
	fs_arena_free(&batch->arena);
	fs_arena_free(&stragglers.arena);
	return status ?: asked;
}

static int read_proved(const struct pass *pass, struct fs_live_batch batch, uint64_t since_ns,
		       struct fs_error *err)
{
	int status = read_once(pass, &batch, since_ns, err);

	return status || !batch.count ? status : read_once(pass, &batch, 0, err);
}

static void count_unread(struct fs_read_round *round)
{
	const struct fs_watched *w = round->watched;

	round->unread = w->missing_count;
	for (fs_id id = 0; id < w->f.port_count; id++)
		round->unread +=
			w->slots[id] != FS_NONE && !fs_totals_fresh(round->totals, w->slots[id]);
}

/* The dead go first, so that their waits overlap the others' answers. */
static void choose_ports(const struct pass *pass, struct fs_live_batch *batch)
{
	const fs_id *slots = pass->round->watched->slots;
	uint32_t count = pass->f->port_count, probes = 0;
	fs_id first = pass->r->next_probe, probed = FS_NONE;

	for (uint32_t i = 0; i < count; i++) {
		fs_id id = (first + i) % count;
		const struct fs_port_health *health =
			slots[id] == FS_NONE ? NULL : health_of(pass, id);

		if (!health || !is_thought_dead(health) || health->retry_ns > pass->start_ns)
			continue;
		if (health->retry_ns && pass->is_hurried && pass->f->ports[id].node != probed) {
			if (probes == MAX_PROBES)
				continue;
			probed = pass->f->ports[id].node;
			if (++probes == MAX_PROBES)
				pass->r->next_probe = pass->f->nodes[probed].first_port;
		}
		batch->ports[batch->count++] = (struct fs_live_port){ id, .brief = true };
	}
	for (fs_id id = 0; id < count; id++)
		if (slots[id] != FS_NONE && !is_thought_dead(health_of(pass, id)) &&
		    health_of(pass, id)->retry_ns <= pass->start_ns)
			batch->ports[batch->count++] =
				(struct fs_live_port){ id, .explained_discards = fs_last_reading(
								   pass->round->totals,
								   pass->round->watched->slots[id],
								   FS_XMIT_DISCARDS) };
}

int fs_counter_reader_sweep(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err)
{
	/* Omni-Path is swept slowly, and nothing else watches its LIDs between two discoveries. */
	bool is_large =
		round->watched->f.technology == FS_INFINIBAND && r->device_count > SMALL_FABRIC;
	bool proves_all = !is_large || 2 * r->device_count <= samples_per_sweep(round);
	bool is_hurried = is_large && round->interval_ms < HURRY_BELOW_TIMEOUTS * timeout_ms(r);
	struct pass pass = { r, round, &round->watched->f, fs_clock_ns(), is_hurried };
	struct fs_live_batch batch = { r->batch,
				       .which = FS_LIVE_ALL_COUNTERS | FS_LIVE_DISCARD_DETAILS };
	uint32_t surprises = r->owners.surprises;

	choose_ports(&pass, &batch);
	for (fs_id slot = 0; slot < r->health_count; slot++)
		fs_totals_miss(round->totals, slot, round->previous_time);
	memset(r->owners.steps, 0, r->owners.port_count * sizeof(*r->owners.steps));
	int status = confirm_before(&pass, &batch, proves_all, err);

	r->lids_are_moving |= r->owners.surprises != surprises;
	status = status ?: read_proved(&pass, batch, proves_all ? 0 : r->started_ns, err);
	r->lids_are_moving = r->owners.surprises != surprises;
	r->started_ns = pass.start_ns;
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
	struct pass pass = { r, round, &round->watched->f, .start_ns = fs_clock_ns() };
	size_t kept = 0;
	/* This saves what was counted since the sweep, and ends by asking each device who it is. */
	int status = read_proved(&pass, batch_of(r, ports, count), 0, err);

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
	return status ?: read_proved(&pass, batch_of(r, ports, kept), 0, err);
}

int fs_counter_reader_reset(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err)
{
	const struct fs_fabric *f = &round->watched->f;
	fs_id group[RESET_GROUP];
	int status = 0;

	/* While LIDs are changing, the next could be one that a reset is on its way to. */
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

/*
 * A request waits in its target's queue; targets with room take turns in their lane (SMPs, the SA,
 * or all else); and a request on the wire holds a slot, whose number is part of its transaction ID.
 */
#include "mad/engine.h"

#include <stdlib.h>
#include <string.h>

#include "mad/pace.h"
#include "mad/redirect.h"
#include "mad/unanswered.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/map.h"

#define MS UINT64_C(1000000)

enum {
	SLOTS = FS_MAD_MAX_WINDOW,
	MIN_WINDOW = 2,
	SMP_TARGET_WINDOW = 2,
	GMP_TARGET_WINDOW = 4,
	/* The defaults of Omni-Path's own manager: PmaBatchSize and MaxParallelNodes. */
	OPA_TARGET_WINDOW = 2,
	OPA_TARGETS = 10,
	/* And its RespTimeout and MaxAttempts. */
	OPA_REPEAT_MS = 250,
	OPA_ATTEMPTS = 3,
	MIN_ATTEMPTS = 5,
	MANAGER_TIMEOUTS = 4, /* that a manager is given in all; a device is given 2 */
	LIVING_ATTEMPTS = 8,  /* for a target that has answered */
	MAX_ATTEMPTS = 20,
	MAX_BUSY = 10,
	MAX_REDIRECTS = 3,
	OVERDUE_MS = 20,
	LONGEST_SLEEP_MS = 50,
	/* The kernel keeps the upper half of a transaction ID. Ours is: use, send, slot. */
	TID_SEND = 8,
	TID_USE = 13,
};
_Static_assert(MAX_ATTEMPTS + MAX_BUSY < 1 << (TID_USE - TID_SEND), "sends must fit the TID");

enum { SMP_LANE, SA_LANE, GENERAL_LANE, LANES };

struct query {
	struct query *next;
	struct target *target;
	struct fs_mad_request request;
	size_t stored;
	uint8_t body[];
};

struct target {
	struct query *first, *last;
	struct target *next_ready, *next_waiting;
	struct lane *lane;
	uint64_t answered_ns; /* 0 if it has not, in this run */
	uint64_t doubted_ns;  /* when it was last given another chance */
	struct fs_window window;
	enum { IDLE, WAITING, ADMITTED } admission;
	bool ready;
};

struct lane {
	struct target *first, *last;
	struct fs_window window;
	unsigned target_window;
	/* Only so many targets are served at once. Each keeps its place until it is done. */
	struct target *first_waiting, *last_waiting;
	unsigned admitted, most_admitted;
	struct fs_unanswered unanswered;
	uint64_t backed_off_ns, round_trip_ns;
};

enum slot_state {
	FREE,
	SENT,
	OVERDUE, /* lost, or at a slow device: either way it no longer loads the path */
	PAUSED,	 /* after a busy reply */
	DUE,	 /* to be sent once the lane has room */
};

struct slot {
	struct query *query;
	uint64_t first_sent_ns, sent_ns, expires_ns, timer_ns;
	uint32_t use;
	struct fs_send_timing timing; /* of the latest send */
	uint8_t state, sends, losses, busy, redirects;
};

struct fs_mad {
	struct fs_transport transport;
	struct fs_mad_options options;
	struct fs_mad_stats stats;
	struct lane lanes[LANES];
	struct slot slots[SLOTS];
	uint8_t free_slots[SLOTS];
	unsigned free_count, due_count;
	unsigned drained; /* replies taken since a timer ran out */
	size_t pending;
	uint64_t now_ns, timer_ns, next_send_ns;
	struct fs_loss loss;

	struct fs_arena target_arena;
	struct fs_map target_by_key;
	struct target **targets;
	uint32_t target_count;

	struct fs_redirects redirects;
	void (*chore)(void *context);
	void *chore_context;
	int status; /* why the run must end */
	struct fs_error failure;
};

static void init_lane(struct fs_mad *mad, unsigned index, unsigned default_window,
		      unsigned target_window, unsigned kernel_limit)
{
	struct lane *lane = &mad->lanes[index];
	bool omni_path = fs_mad_port(mad)->omni_path;

	if (omni_path) {
		default_window = OPA_TARGETS * OPA_TARGET_WINDOW;
		target_window = OPA_TARGET_WINDOW;
	}
	unsigned window = FS_MIN(mad->options.window ?: default_window, SLOTS);

	lane->window = fs_window(window, MIN_WINDOW);
	lane->target_window = target_window;
	lane->most_admitted = omni_path ? FS_MAX(window / target_window, 1) : UINT32_MAX;
	lane->unanswered.limit = kernel_limit;
}

int fs_mad_open(struct fs_mad **opened, const struct fs_mad_options *options, struct fs_error *err)
{
	struct fs_mad *mad = calloc(1, sizeof(*mad));

	*opened = NULL;
	if (!mad)
		return fs_fail_memory(err);
	int status = fs_transport_open(&mad->transport, options->ca, options->port, err);

	if (status) {
		fs_mad_close(mad);
		return status;
	}
	mad->options = *options;
	if (!options->timeout_ms)
		mad->options.timeout_ms = FS_MAD_TIMEOUT_MS;
	init_lane(mad, SMP_LANE, FS_MAD_SMP_WINDOW, SMP_TARGET_WINDOW, FS_KERNEL_SMP_LIMIT);
	init_lane(mad, SA_LANE, FS_MAD_GMP_WINDOW, GMP_TARGET_WINDOW, FS_KERNEL_SA_LIMIT);
	init_lane(mad, GENERAL_LANE, FS_MAD_GMP_WINDOW, GMP_TARGET_WINDOW, 0);
	for (unsigned i = 0; i < SLOTS; i++)
		mad->free_slots[mad->free_count++] = i;
	*opened = mad;
	return 0;
}

const struct fs_local_port *fs_mad_port(const struct fs_mad *mad)
{
	return &mad->transport.gsi;
}

const struct fs_local_port *fs_mad_smp_port(const struct fs_mad *mad)
{
	return &mad->transport.smi;
}

int fs_mad_refresh(struct fs_mad *mad, struct fs_error *err)
{
	struct fs_local_port smi, gsi, *port = &mad->transport.gsi;
	int status = fs_local_port_choose(port->ca, port->num, &smi, &gsi, err);

	if (!status && !strcmp(gsi.ca, port->ca))
		*port = gsi;
	if (!status && !strcmp(smi.ca, mad->transport.smi.ca) && smi.num == mad->transport.smi.num)
		mad->transport.smi = smi;
	return status;
}

const struct fs_mad_stats *fs_mad_stats(const struct fs_mad *mad)
{
	return &mad->stats;
}

void fs_mad_set_resolver(struct fs_mad *mad, fs_mad_resolver *resolve, void *context)
{
	mad->redirects.resolve = resolve;
	mad->redirects.context = context;
}

void fs_mad_set_chore(struct fs_mad *mad, void (*chore)(void *context), void *context)
{
	mad->chore = chore;
	mad->chore_context = context;
}

/* Queueing. */

static void fail_memory(struct fs_mad *mad)
{
	if (!mad->status)
		mad->status = fs_fail_memory(&mad->failure);
}

static unsigned lane_of(unsigned mgmt_class)
{
	if (fs_class_is_smp(mgmt_class))
		return SMP_LANE;
	return mgmt_class == FS_CLASS_SA ? SA_LANE : GENERAL_LANE;
}

static struct target *find_target(struct fs_mad *mad, const struct fs_mad_request *request)
{
	unsigned lane = lane_of(request->mgmt_class);
	uint64_t key = fs_mix(request->target ? request->target : request->lid) + lane;
	fs_id id = fs_map_get(&mad->target_by_key, key);

	if (id != FS_NONE)
		return mad->targets[id];
	struct target *target = FS_NEW(&mad->target_arena, struct target, 1);

	if (!target || !fs_array_extend(&mad->targets, &mad->target_count, sizeof(void *), 1))
		return NULL;
	target->lane = &mad->lanes[lane];
	target->window = fs_window(target->lane->target_window, 1);
	mad->targets[mad->target_count - 1] = target;
	return fs_map_put(&mad->target_by_key, key, mad->target_count - 1) ? NULL : target;
}

static bool can_start(const struct target *target)
{
	return target->admission == ADMITTED && target->first &&
	       fs_window_has_room(&target->window);
}

static void admit(struct target *target)
{
	struct lane *lane = target->lane;

	if (lane->admitted < lane->most_admitted) {
		lane->admitted++;
		target->admission = ADMITTED;
		return;
	}
	target->admission = WAITING;
	target->next_waiting = NULL;
	*(lane->first_waiting ? &lane->last_waiting->next_waiting : &lane->first_waiting) = target;
	lane->last_waiting = target;
}

static void offer(struct target *target)
{
	struct lane *lane = target->lane;

	if (target->first && target->admission == IDLE)
		admit(target);
	if (target->ready || !can_start(target))
		return;
	target->ready = true;
	target->next_ready = NULL;
	*(lane->first ? &lane->last->next_ready : &lane->first) = target;
	lane->last = target;
}

/* A target that has nothing left to do gives its place to the one that has waited longest. */
static void dismiss_if_done(struct target *target)
{
	struct lane *lane = target->lane;
	struct target *next = lane->first_waiting;

	if (target->first || target->window.used)
		return;
	target->admission = IDLE;
	lane->admitted--;
	if (next) {
		lane->first_waiting = next->next_waiting;
		admit(next);
		offer(next);
	}
}

static void enqueue(struct query *query)
{
	struct target *target = query->target;

	query->next = NULL;
	*(target->first ? &target->last->next : &target->first) = query;
	target->last = query;
}

static void put_first(struct query *query)
{
	struct target *target = query->target, *before;
	struct lane *lane = target->lane;

	query->next = target->first;
	target->last = target->first ? target->last : query;
	target->first = query;
	offer(target);
	if (!target->ready || lane->first == target)
		return;
	for (before = lane->first; before->next_ready != target;)
		before = before->next_ready;
	before->next_ready = target->next_ready;
	lane->last = lane->last == target ? before : lane->last;
	target->next_ready = lane->first;
	lane->first = target;
}

void fs_mad_submit(struct fs_mad *mad, const struct fs_mad_request *request)
{
	const uint8_t *body = request->body;
	size_t stored = request->body_size;

	if (!mad->status && stored > FS_MAD_MAX_SIZE - FS_MAD_HEADER)
		mad->status = fs_fail(&mad->failure, -EMSGSIZE, "a request is longer than a MAD");
	if (mad->status)
		return;
	while (stored && !body[stored - 1])
		stored--;
	struct target *target = find_target(mad, request);
	struct query *query = target ? malloc(sizeof(*query) + stored) : NULL;

	if (!query) {
		fail_memory(mad);
		return;
	}
	*query = (struct query){ .target = target, .request = *request, .stored = stored };
	if (stored)
		memcpy(query->body, body, stored);
	mad->pending++;
	if (request->urgent)
		put_first(query);
	else
		enqueue(query);
	offer(target);
}

static struct fs_mad_reply reply_to(const struct query *query, int error)
{
	return (struct fs_mad_reply){ .error = error,
				      .attribute = query->request.attribute,
				      .modifier = query->request.modifier,
				      .tag = query->request.tag };
}

static void complete(struct fs_mad *mad, struct query *query, const struct fs_mad_reply *reply)
{
	mad->pending--;
	mad->stats.failed += reply->error && reply->error != -ECANCELED && !reply->mad;
	query->request.done(query->request.context, reply);
	free(query);
}

/* Fails the target's waiting requests: those for one attribute, or with NULL all. */
static void fail_waiting(struct fs_mad *mad, struct target *target,
			 const struct fs_mad_request *like, bool spare_urgent, int error)
{
	struct query *query = target->first, *next;

	for (target->first = NULL; query; query = next) {
		struct fs_mad_reply reply = reply_to(query, error);

		next = query->next;
		if ((like && like->attribute != query->request.attribute) ||
		    (spare_urgent && query->request.urgent))
			enqueue(query);
		else
			complete(mad, query, &reply);
	}
	offer(target);
}

static void reverse_waiting(struct target *target)
{
	struct query **start = &target->first;

	while (*start && (*start)->request.urgent)
		start = &(*start)->next;
	struct query *query = *start, *next;

	target->last = query ? query : target->last;
	for (*start = NULL; query; query = next) {
		next = query->next;
		query->next = *start;
		*start = query;
	}
}

/* Slots. */

static void set_state(struct fs_mad *mad, struct slot *slot, enum slot_state state, uint64_t timer)
{
	slot->query->target->lane->window.used += (state == SENT) - (slot->state == SENT);
	mad->due_count += (state == DUE) - (slot->state == DUE);
	slot->state = state;
	slot->timer_ns = timer;
	mad->timer_ns = FS_MIN(mad->timer_ns, timer);
}

static void make_due(struct fs_mad *mad, struct slot *slot)
{
	set_state(mad, slot, DUE, UINT64_MAX);
}

static void finish(struct fs_mad *mad, struct slot *slot, const struct fs_mad_reply *reply)
{
	struct query *query = slot->query;

	set_state(mad, slot, FREE, UINT64_MAX);
	*slot = (struct slot){ .use = slot->use + 1 };
	mad->free_slots[mad->free_count++] = slot - mad->slots;
	query->target->window.used--;
	offer(query->target);
	dismiss_if_done(query->target);
	complete(mad, query, reply);
}

static void fail(struct fs_mad *mad, struct slot *slot, int error)
{
	struct fs_mad_reply reply = reply_to(slot->query, error);

	finish(mad, slot, &reply);
}

static void follow_redirect(struct fs_mad *mad, struct slot *slot, const uint8_t *reply)
{
	const struct fs_mad_request *request = &slot->query->request;
	int status = ++slot->redirects > MAX_REDIRECTS
			     ? -ELOOP
			     : fs_redirect_learn(&mad->redirects, request, reply);

	mad->stats.redirected++;
	if (status == -ENOMEM)
		fail_memory(mad);
	if (status) {
		fs_redirect_forget(&mad->redirects, request);
		fail(mad, slot, status);
		return;
	}
	slot->use++; /* whatever else the old address says is stale */
	slot->sends = slot->losses = slot->busy = 0;
	make_due(mad, slot);
}

/* Sending. */

/*
 * A slow manager must see a repeat as the same request, or it does its work twice; and Omni-Path
 * allows a device no more requests than its window. The kernel refuses a send whose ID it is still
 * waiting for, so only the kernel can repeat a request under one ID.
 */
static bool kernel_repeats(const struct fs_mad *mad, const struct query *query)
{
	return query->request.to_manager || fs_mad_port(mad)->omni_path;
}

/* The time between the kernel's repeats, unless the request gives its own. */
static unsigned repeat_ms(const struct fs_mad *mad, const struct fs_mad_request *request)
{
	unsigned whole = mad->options.timeout_ms;

	if (!request->to_manager)
		return FS_MIN(whole, FS_MAX(whole / 4, OPA_REPEAT_MS));
	return FS_MAX(whole / (request->attempts ? 4 : 2), 1);
}

static unsigned least_attempts(const struct fs_mad *mad, const struct query *query)
{
	const struct fs_mad_request *request = &query->request;

	if (!kernel_repeats(mad, query) || request->timeout_ms)
		return query->target->answered_ns && !request->optional ? LIVING_ATTEMPTS
									: MIN_ATTEMPTS;
	unsigned total_ms = mad->options.timeout_ms * (request->to_manager ? MANAGER_TIMEOUTS : 2);

	return FS_MAX(total_ms / repeat_ms(mad, request), OPA_ATTEMPTS);
}

static unsigned attempts_for(const struct fs_mad *mad, const struct query *query)
{
	unsigned attempts = FS_MAX(fs_loss_attempts(&mad->loss), least_attempts(mad, query));

	return FS_MIN(query->request.attempts ? query->request.attempts : attempts, MAX_ATTEMPTS);
}

/*
 * Most losses cost an eighth of the timeout. That is safe for a slow device, since a reply to any
 * of the sends counts, and the last is given the whole timeout.
 */
static uint64_t patience_ns(const struct fs_mad *mad, const struct slot *slot)
{
	const struct query *query = slot->query;
	uint64_t whole = mad->options.timeout_ms * MS;

	if (query->request.timeout_ms)
		return query->request.timeout_ms * MS;
	if (slot->losses && !query->request.attempts &&
	    slot->losses + 1U >= attempts_for(mad, query))
		return whole;
	uint64_t brief = whole / (slot->losses || query->request.attempts ? 4 : 8);

	return FS_MIN(whole, FS_MAX(brief, 4 * query->target->lane->round_trip_ns));
}

static struct fs_send_timing timing_for(const struct fs_mad *mad, const struct slot *slot)
{
	const struct query *query = slot->query;
	const struct fs_mad_request *request = &query->request;
	unsigned whole = mad->options.timeout_ms;

	if (kernel_repeats(mad, query)) {
		unsigned attempts = attempts_for(mad, query);
		unsigned each = request->timeout_ms ? FS_MAX(request->timeout_ms, whole / attempts)
						    : repeat_ms(mad, request);

		return (struct fs_send_timing){ each,
						attempts - FS_MIN(attempts, slot->losses + 1U) };
	}
	/* When room is short, a send ends as it is repeated, so a dead query holds only one. */
	if (fs_unanswered_half_full(&query->target->lane->unanswered))
		return (struct fs_send_timing){ patience_ns(mad, slot) / MS + 1 };
	return (struct fs_send_timing){ FS_MAX(request->timeout_ms, whole) };
}

/* By then the kernel has given up on a send. Its timers may run an eighth late. */
static uint64_t lifetime_ns(struct fs_send_timing timing)
{
	uint64_t whole = timing.timeout_ms * MS * (timing.retries + 1);

	return whole + whole / 8 + LONGEST_SLEEP_MS * MS;
}

static uint32_t next_tid(const struct fs_mad *mad, const struct slot *slot)
{
	return slot->use << TID_USE | slot->sends << TID_SEND | (slot - mad->slots);
}

static void charge_rate(struct fs_mad *mad, unsigned packets)
{
	if (mad->options.max_rate)
		mad->next_send_ns = FS_MAX(mad->next_send_ns, mad->now_ns - 2 * MS) +
				    1000 * MS * packets / mad->options.max_rate;
}

static size_t build(struct fs_mad *mad, const struct slot *slot)
{
	const struct fs_mad_request *request = &slot->query->request;
	uint8_t *out = fs_transport_buffer(&mad->transport);
	/* Omni-Path's MADs have no fixed length. */
	size_t size = FS_MAX(FS_MAD_HEADER + request->body_size,
			     request->base_version > 1 ? 0 : FS_MAD_SIZE);

	memset(out, 0, size);
	FS_IB_PUT(out, Header, BaseVersion, request->base_version ? request->base_version : 1);
	FS_IB_PUT(out, Header, MgmtClass, request->mgmt_class);
	FS_IB_PUT(out, Header, ClassVersion, request->class_version);
	FS_IB_PUT(out, Header, Method, request->method);
	FS_IB_PUT(out, Header, ClassSpecific, request->class_specific);
	FS_IB_PUT(out, Header, TransactionID, next_tid(mad, slot));
	FS_IB_PUT(out, Header, AttributeID, request->attribute);
	FS_IB_PUT(out, Header, AttributeModifier, request->modifier);
	memcpy(out + FS_MAD_HEADER, slot->query->body, slot->query->stored);
	return size;
}

static void transmit(struct fs_mad *mad, struct slot *slot)
{
	const struct fs_mad_request *request = &slot->query->request;
	struct fs_mad_address to = fs_redirect_address(&mad->redirects, request);
	struct lane *lane = slot->query->target->lane;
	uint64_t overdue = FS_MAX(OVERDUE_MS * MS, 8 * lane->round_trip_ns);
	struct fs_send_timing timing = timing_for(mad, slot);
	int status = fs_transport_send(&mad->transport, build(mad, slot), &to, request->oui, timing,
				       &mad->failure);

	if (!status)
		fs_unanswered_add(&lane->unanswered, next_tid(mad, slot),
				  mad->now_ns + lifetime_ns(timing));
	else
		timing.retries = 0; /* the kernel did not take it */
	slot->sends++;
	slot->timing = timing;
	slot->sent_ns = mad->now_ns;
	slot->expires_ns =
		mad->now_ns +
		(kernel_repeats(mad, slot->query) ? lifetime_ns(timing) : patience_ns(mad, slot));
	set_state(mad, slot, SENT, FS_MIN(slot->expires_ns, mad->now_ns + overdue));
	mad->stats.sent += !status;
	charge_rate(mad, 1);
	if (status == -EHOSTUNREACH)
		fail(mad, slot, status);
	else if (status && status != -EAGAIN) /* that one counts as lost */
		mad->status = status;
}

static bool may_send(const struct fs_mad *mad, const struct lane *lane)
{
	return !mad->status && fs_window_has_room(&lane->window) &&
	       fs_unanswered_has_room(&lane->unanswered) && mad->next_send_ns <= mad->now_ns;
}

static void start_next(struct fs_mad *mad, struct lane *lane)
{
	struct target *target = lane->first;
	struct query *query = target->first;

	lane->first = target->next_ready;
	target->ready = false;
	if (!can_start(target))
		return;
	struct slot *slot = &mad->slots[mad->free_slots[--mad->free_count]];

	target->first = query->next;
	target->window.used++;
	offer(target);
	slot->query = query;
	slot->first_sent_ns = mad->now_ns;
	if (!query->request.wanted ||
	    query->request.wanted(query->request.context, query->request.tag))
		transmit(mad, slot);
	else
		fail(mad, slot, -ECANCELED);
}

static void dispatch(struct fs_mad *mad)
{
	for (struct lane *lane = mad->lanes; lane < mad->lanes + LANES; lane++)
		if (fs_unanswered_half_full(&lane->unanswered))
			fs_unanswered_expire(&lane->unanswered, mad->now_ns);
	for (struct slot *slot = mad->slots; mad->due_count && slot < mad->slots + SLOTS; slot++)
		if (slot->state == DUE && may_send(mad, slot->query->target->lane))
			transmit(mad, slot);
	for (bool more = true; more;) {
		more = false;
		for (struct lane *lane = mad->lanes; lane < mad->lanes + LANES; lane++)
			if (lane->first && mad->free_count && may_send(mad, lane)) {
				start_next(mad, lane);
				more = true;
			}
	}
}

/* Losses and replies. */

static void back_off(struct fs_mad *mad, const struct slot *slot)
{
	struct target *target = slot->query->target;
	struct lane *lane = target->lane;

	fs_window_cut(&target->window);
	/* Once for each burst: what was sent before the last cut says nothing about it. */
	if (slot->first_sent_ns > lane->backed_off_ns) {
		fs_window_cut(&lane->window);
		lane->backed_off_ns = mad->now_ns;
	}
}

/* A few bad ports in a row look like a dead node, so a request from the far end decides. */
static void on_silence(struct fs_mad *mad, const struct slot *slot)
{
	const struct fs_mad_request *request = &slot->query->request;
	struct target *target = slot->query->target;

	if (!target->answered_ns) {
		fail_waiting(mad, target, NULL, !request->urgent, -ETIMEDOUT);
	} else if (target->doubted_ns < target->answered_ns) {
		target->doubted_ns = mad->now_ns;
		reverse_waiting(target);
	} else if (target->doubted_ns <= slot->first_sent_ns) {
		fail_waiting(mad, target, request, !request->urgent, -ETIMEDOUT);
	}
}

/* Counts the repeats that the kernel has made of the latest send, which only the time tells. */
static unsigned count_repeats(struct fs_mad *mad, const struct slot *slot)
{
	if (!slot->timing.retries)
		return 0;
	unsigned repeats = FS_MIN(slot->timing.retries,
				  (mad->now_ns - slot->sent_ns) / (slot->timing.timeout_ms * MS));

	mad->stats.sent += repeats;
	mad->stats.lost += repeats;
	charge_rate(mad, repeats);
	return repeats;
}

static void on_loss(struct fs_mad *mad, struct slot *slot)
{
	struct query *query = slot->query;
	struct target *target = query->target;
	bool telling = !query->request.optional;

	mad->stats.lost++;
	/* Silence from a node that has never answered is no sign of congestion. */
	if (!slot->losses++ && telling && target->answered_ns)
		back_off(mad, slot);
	slot->losses += count_repeats(mad, slot);
	if (slot->losses == 2 || slot->timing.retries) /* the agent may have moved again */
		fs_redirect_forget(&mad->redirects, &query->request);
	if (slot->losses < attempts_for(mad, query)) {
		make_due(mad, slot);
		return;
	}
	if (telling && query->request.unanswered)
		query->request.unanswered(query->request.context, query->request.tag);
	if (telling && target->answered_ns < slot->first_sent_ns)
		on_silence(mad, slot);
	fail(mad, slot, -ETIMEDOUT);
}

static void run_timers(struct fs_mad *mad)
{
	mad->drained = 0;
	mad->timer_ns = UINT64_MAX;
	for (struct slot *slot = mad->slots; slot < mad->slots + SLOTS; slot++) {
		if (slot->state == FREE)
			continue;
		if (slot->timer_ns > mad->now_ns)
			mad->timer_ns = FS_MIN(mad->timer_ns, slot->timer_ns);
		else if (slot->state == PAUSED)
			make_due(mad, slot);
		else if (slot->expires_ns > mad->now_ns)
			set_state(mad, slot, OVERDUE, slot->expires_ns);
		else
			on_loss(mad, slot);
	}
}

static void note_answer(struct fs_mad *mad, const struct slot *slot, unsigned send)
{
	struct target *target = slot->query->target;
	struct lane *lane = target->lane;
	unsigned repeats = count_repeats(mad, slot);

	if (repeats || (slot->losses && !target->answered_ns))
		back_off(mad, slot);
	target->answered_ns = mad->now_ns;
	if (slot->sends == 1 && !repeats && !slot->query->request.timeout_ms &&
	    !slot->query->request.to_manager)
		lane->round_trip_ns = (7 * lane->round_trip_ns + mad->now_ns - slot->sent_ns) / 8;
	fs_window_reward(&lane->window);
	fs_window_reward(&target->window);
	fs_loss_note(&mad->loss, FS_MIN(send, slot->losses) + repeats);
}

static bool is_garbled(const struct fs_mad_request *request, const struct fs_mad_reply *reply)
{
	const uint8_t *mad = reply->mad;
	/* On InfiniBand these agents echo the modifier, and fill a whole MAD. */
	bool strict = request->base_version <= 1 &&
		      (fs_class_is_smp(request->mgmt_class) || request->mgmt_class == FS_CLASS_PMA);

	if (FS_IB_GET(mad, Header, MgmtClass) != request->mgmt_class ||
	    !(FS_IB_GET(mad, Header, Method) & FS_RESPONSE))
		return true;
	if (reply->status)
		return false;
	if (strict && (reply->size < FS_MAD_SIZE ||
		       FS_IB_GET(mad, Header, AttributeID) != request->attribute ||
		       FS_IB_GET(mad, Header, AttributeModifier) != request->modifier))
		return true;
	return request->plausible && !request->plausible(request->context, reply);
}

static void on_received(struct fs_mad *mad, const struct fs_received *in)
{
	uint32_t tid = FS_IB_GET(in->mad, Header, TransactionID);
	struct slot *slot = &mad->slots[tid % SLOTS];
	unsigned send = tid % (1U << TID_USE) >> TID_SEND;

	mad->stats.received++;
	for (struct lane *lane = mad->lanes; lane < mad->lanes + LANES; lane++)
		fs_unanswered_remove(&lane->unanswered, tid);
	if (in->size < FS_MAD_HEADER || slot->state == FREE ||
	    tid >> TID_USE != slot->use % (1U << (32 - TID_USE)) || send >= slot->sends)
		return;
	const struct fs_mad_request *request = &slot->query->request;
	bool awaited = send + 1 == slot->sends && (slot->state == SENT || slot->state == OVERDUE);
	struct fs_mad_reply reply = reply_to(slot->query, 0);

	reply.mad = in->mad;
	reply.size = in->size;
	reply.status = FS_IB_GET(in->mad, Header, Status);
	if (request->mgmt_class == FS_CLASS_DIRECTED_SMP)
		reply.status &= 0x7fff;
	if (in->undelivered || is_garbled(request, &reply)) {
		mad->stats.garbled += !in->undelivered;
		if (awaited)
			on_loss(mad, slot);
		return;
	}
	note_answer(mad, slot, send);
	if (reply.status & FS_STATUS_BUSY) {
		mad->stats.busy++;
		if (awaited && ++slot->busy > MAX_BUSY)
			fail(mad, slot, -EBUSY);
		else if (awaited)
			set_state(mad, slot, PAUSED, mad->now_ns + (MS << slot->busy));
	} else if (reply.status & FS_STATUS_REDIRECT && !fs_class_is_smp(request->mgmt_class)) {
		follow_redirect(mad, slot, in->mad);
	} else {
		reply.error = reply.status ? -EREMOTEIO : 0;
		finish(mad, slot, &reply);
	}
}

/* Running. */

static int check_cancel(const struct fs_mad *mad, struct fs_error *err)
{
	if (mad->options.cancel && atomic_load(mad->options.cancel))
		return fs_fail(err, -ECANCELED, "interrupted");
	return 0;
}

static void step(struct fs_mad *mad, uint64_t deadline_ns)
{
	uint64_t wake =
		FS_MIN(FS_MIN(deadline_ns, mad->timer_ns), mad->now_ns + LONGEST_SLEEP_MS * MS);
	struct fs_received in;

	if (mad->next_send_ns > mad->now_ns)
		wake = FS_MIN(wake, mad->next_send_ns);
	int wait_ms = wake > mad->now_ns ? (int)((wake - mad->now_ns + MS - 1) / MS) : 1;
	int got = fs_transport_receive(&mad->transport, &in, wait_ms, &mad->failure);

	mad->now_ns = fs_clock_ns();
	if (got < 0)
		mad->status = got;
	else if (got)
		on_received(mad, &in);
	/* If this process was held up, replies are waiting: they must not be taken for losses. */
	if (mad->now_ns >= mad->timer_ns && (!got || ++mad->drained > SLOTS - mad->free_count))
		run_timers(mad);
}

static void end_run(struct fs_mad *mad)
{
	for (struct slot *slot = mad->slots; mad->pending && slot < mad->slots + SLOTS; slot++)
		if (slot->state != FREE)
			fail(mad, slot, -ECANCELED);
	for (uint32_t i = 0; mad->pending && i < mad->target_count; i++)
		fail_waiting(mad, mad->targets[i], NULL, false, -ECANCELED);
	for (struct lane *lane = mad->lanes; lane < mad->lanes + LANES; lane++) {
		lane->first = lane->first_waiting = NULL;
		lane->admitted = 0;
	}
	mad->target_count = 0;
	mad->status = 0;
	fs_redirects_expire(&mad->redirects);
	fs_map_free(&mad->target_by_key);
	fs_arena_free(&mad->target_arena);
}

static bool has_work(struct fs_mad *mad)
{
	if (mad->chore && !mad->status) {
		mad->chore(mad->chore_context);
		mad->now_ns = fs_clock_ns();
	}
	return mad->pending && !mad->status;
}

int fs_mad_run(struct fs_mad *mad, uint64_t deadline_ns, struct fs_error *err)
{
	if (!deadline_ns)
		deadline_ns = UINT64_MAX;
	mad->now_ns = fs_clock_ns();
	mad->timer_ns = UINT64_MAX;
	while (has_work(mad)) {
		mad->status = check_cancel(mad, &mad->failure);
		if (!mad->status && mad->now_ns >= deadline_ns)
			mad->status = fs_fail(&mad->failure, -ETIME, "time ran out");
		dispatch(mad);
		if (mad->pending && !mad->status)
			step(mad, deadline_ns);
	}
	int status = mad->status;

	if (status)
		*err = mad->failure;
	end_run(mad);
	return status;
}

void fs_mad_stop(struct fs_mad *mad, int status, const char *reason)
{
	if (!mad->status)
		mad->status = fs_fail(&mad->failure, status, "%s", reason);
}

int fs_mad_pause(struct fs_mad *mad, uint64_t until_ns, struct fs_error *err)
{
	int status = 0;

	for (uint64_t now; !status && (now = fs_clock_ns()) < until_ns;
	     status = check_cancel(mad, err))
		nanosleep(&(struct timespec){ 0, FS_MIN(until_ns - now, LONGEST_SLEEP_MS * MS) },
			  NULL);
	return status;
}

void fs_mad_close(struct fs_mad *mad)
{
	struct fs_received in;

	if (!mad)
		return;
	mad->status = -ECANCELED;
	end_run(mad);
	/* The simulator's client crashes on a reply that arrives after the port is closed. */
	while (mad->stats.received < mad->stats.sent &&
	       fs_transport_receive(&mad->transport, &in, OVERDUE_MS, &mad->failure) > 0)
		mad->stats.received++;
	fs_transport_close(&mad->transport);
	fs_redirects_free(&mad->redirects);
	free(mad->targets);
	free(mad);
}

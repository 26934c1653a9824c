/* Sweeps that take what answers they can from memory. */
#include <stdlib.h>
#include <string.h>

#include "live/ib/mirror_private.h"
#include "model/ports.h"
#include "util/array.h"
#include "util/clock.h"

enum {
	MOST_TRIES = 3,
	LONGEST_REST_MS = 250, /* after a sweep, the patrol gets as much time, up to this */
	/* Tables that differ in so many passes, and for so long, are a fault of their own. */
	RESTLESS_PASSES = 8,
	RESTLESS_MS = 30 * 1000,
};

/* A sweep's request, while it waits for the wire or for its turn to be answered from memory. */
struct fs_ib_relay {
	struct fs_ib_relay *next;
	struct fs_mirror *mirror;
	struct fs_mad_request request;
	fs_id answer;
	uint64_t asked_ns;
};

int fs_mirror_open(struct fs_mirror **mirror, struct fs_live *live, const atomic_bool *interrupt,
		   struct fs_error *err)
{
	struct fs_mirror *m = *mirror = calloc(1, sizeof(*m));

	if (!m)
		return fs_fail_memory(err);
	m->live = live;
	m->interrupt = interrupt;
	m->ib = live->state;
	m->ib->mirror = m;
	m->is_accepted = live->restarts_at_once = true;
	return 0;
}

void fs_mirror_close(struct fs_mirror *m)
{
	if (!m)
		return;
	m->ib->mirror = NULL;
	fs_mirror_forget_memos(m);
	fs_map_free(&m->answer_by_key);
	fs_map_free(&m->spot_by_key);
	free(m->answers);
	free(m->free_answers);
	free(m->spots);
	free(m);
}

void fs_mirror_set_pace(struct fs_mirror *m, struct fs_mirror_pace pace)
{
	m->pace = pace;
}

uint64_t fs_mirror_sent(const struct fs_mirror *m)
{
	return m->sent;
}

void fs_answer_take(struct fs_answer *a, const struct fs_mad_reply *reply)
{
	a->error = reply->error;
	a->status = reply->status;
	a->misses = 0;
	a->is_overdue = a->is_stale = false;
	memset(a->data, 0, sizeof(a->data));
	if (!reply->error)
		memcpy(a->data, fs_smp_data(reply), sizeof(a->data));
}

unsigned fs_answer_alike(const struct fs_mirror *m, const struct fs_answer *a)
{
	switch (a->attribute) {
	case FS_SMP_LFT:
		return FS_MIN(a->modifier, FS_ALIKE_SWITCH_INFO);
	case FS_SMP_SWITCH_INFO:
		return FS_ALIKE_SWITCH_INFO;
	case FS_SMP_MFT:
		return FS_ALIKE_MULTICAST;
	case FS_SMP_P_KEY_TABLE:
		return FS_ALIKE_P_KEYS;
	case FS_SMP_PORT_INFO:
		return m->spots[a->spot].port ? FS_ALIKE_NONE : FS_ALIKE_ADDRESSES;
	default:
		return FS_ALIKE_NONE;
	}
}

static bool is_about_a_port(uint16_t attribute)
{
	return attribute == FS_SMP_PORT_INFO || attribute == FS_SMP_PORT_INFO_EXTENDED ||
	       attribute == FS_SMP_MLNX_EXT_PORT_INFO || attribute == FS_SMP_MLNX_CABLE_INFO;
}

static fs_id add_answer(struct fs_mirror *m, const struct fs_answer *fresh)
{
	fs_id id = m->free_count ? m->free_answers[--m->free_count] : m->answer_count;

	if (fresh->spot == FS_NONE ||
	    (id == m->answer_count && !FS_APPEND(m->answers, m->answer_count)) ||
	    fs_map_put(&m->answer_by_key, fresh->key, id)) {
		m->failed = true;
		return FS_NONE;
	}
	m->answers[id] = *fresh;
	return id;
}

static fs_id find_answer(struct fs_mirror *m, struct fs_ib_directed_route route,
			 const struct fs_mad_request *request)
{
	bool is_probe = !route.port_guid && route.parent != FS_NONE;
	const struct fs_ib_directed_route *owner = is_probe ? &m->ib->routes[route.parent] : &route;
	uint8_t query[FS_ANSWER_QUERY] = { 0 };
	uint8_t exit = is_probe ? route.exit : 0;
	uint64_t what = (uint64_t)request->modifier << 32 | request->attribute << 8 | exit;
	uint64_t key = fs_mix(fs_mix(fs_route_end_key(owner)) + what);

	if (request->body) {
		memcpy(query, request->body, FS_MIN(request->body_size, sizeof(query)));
		key += fs_hash(query, sizeof(query));
	}
	fs_id id = fs_map_get(&m->answer_by_key, key);

	if (id != FS_NONE)
		return id;
	unsigned port = is_about_a_port(request->attribute) ? request->modifier : exit;
	struct fs_answer fresh = {
		.key = key,
		.modifier = request->modifier,
		.spot = fs_mirror_spot(m, fs_route_end_key(owner), owner->to_switch ? port : 0),
		.error = -ECANCELED,
		.attribute = request->attribute,
		.exit = exit,
		.round = FS_ROUND_TOPOLOGY,
	};

	memcpy(fresh.query, query, sizeof(query));
	return add_answer(m, &fresh);
}

/* A sweep never waits twice for one silence: the patrol finds out when it ends. */
static bool must_be_asked(const struct fs_mirror *m, const struct fs_answer *a)
{
	if (a->attribute == FS_SMP_MLNX_CABLE_INFO)
		return false;
	if (!a->asked_ns || a->is_stale || a->asked_ns <= m->all_doubted_ns)
		return true;
	/* Within one sweep, a query that met silence is repeated only over another route. */
	if (fs_answer_is_silence(a))
		return a->sweep == m->sweep && a->misses;
	if (fs_answer_is_table(a) || fs_answer_is_slow(a) || a->attribute == FS_SMP_SL_TO_VL)
		return false;
	if (a->exit && a->asked_ns <= m->all_links_doubted_ns)
		return true;
	return a->asked_ns <= m->spots[a->spot].doubted_ns ||
	       a->asked_ns <= m->alike_doubted_ns[fs_answer_alike(m, a)];
}

static bool relay_wanted(void *context, uint64_t tag)
{
	const struct fs_ib_relay *relay = context;

	return !relay->request.wanted || relay->request.wanted(relay->request.context, tag);
}

static bool relay_plausible(void *context, const struct fs_mad_reply *reply)
{
	const struct fs_ib_relay *relay = context;

	return !relay->request.plausible || relay->request.plausible(relay->request.context, reply);
}

static void relay_unanswered(void *context, uint64_t tag)
{
	const struct fs_ib_relay *relay = context;
	const struct fs_answer *a = &relay->mirror->answers[relay->answer];

	/*
	 * A switch that has lost its power has lost all its links. If they were remembered as up,
	 * the sweep would try one after the other, and wait for a timeout at each.
	 */
	if (!a->exit && !relay->request.optional)
		fs_mirror_doubt_node(relay->mirror, a->spot);
	if (relay->request.unanswered)
		relay->request.unanswered(relay->request.context, tag);
}

static void relay_done(void *context, const struct fs_mad_reply *reply)
{
	const struct fs_ib_relay *relay = context;
	struct fs_answer *a = &relay->mirror->answers[relay->answer];

	if (reply->error != -ECANCELED) {
		fs_answer_take(a, reply);
		a->asked_ns = relay->asked_ns;
		a->sweep = relay->mirror->sweep;
		a->misses = fs_answer_is_silence(a); /* marks it as this sweep's own silence */
	}
	relay->request.done(relay->request.context, reply);
}

void fs_mirror_get(struct fs_mirror *m, struct fs_ib_directed_route route,
		   const struct fs_mad_request *request)
{
	fs_id id = find_answer(m, route, request);
	struct fs_ib_relay *relay = FS_NEW(&m->relays, struct fs_ib_relay, 1);
	struct fs_mad_request wrapped = *request;

	if (id == FS_NONE || !relay) {
		fs_mad_stop(m->live->mad, -ENOMEM, "out of memory");
		return;
	}
	*relay = (struct fs_ib_relay){ .mirror = m, .request = *request, .answer = id };
	if (!must_be_asked(m, &m->answers[id])) {
		*(m->first_known ? &m->last_known->next : &m->first_known) = relay;
		m->last_known = relay;
		return;
	}
	relay->asked_ns = fs_clock_ns();
	wrapped.context = relay;
	wrapped.wanted = relay_wanted;
	wrapped.plausible = relay_plausible;
	wrapped.unanswered = relay_unanswered;
	wrapped.done = relay_done;
	fs_ib_send(m->ib, route, wrapped);
}

/* Called by the engine, so that a callback never runs inside the one that made its request. */
static void answer_from_memory(void *context)
{
	struct fs_mirror *m = context;
	uint8_t mad[FS_MAD_SIZE] = { 0 };

	for (struct fs_ib_relay *relay; (relay = m->first_known);) {
		struct fs_answer *a = &m->answers[relay->answer];
		const struct fs_mad_request *request = &relay->request;
		struct fs_mad_reply reply = { .error = -ECANCELED,
					      .attribute = a->attribute,
					      .modifier = a->modifier,
					      .tag = request->tag };

		m->first_known = relay->next;
		if (relay_wanted(relay, request->tag)) {
			a->sweep = m->sweep;
			reply.error = a->error;
			reply.status = a->status;
			reply.mad = fs_answer_is_silence(a) ? NULL : mad;
			reply.size = reply.mad ? sizeof(mad) : 0;
			memcpy(mad + FS_SMP_DATA, a->data, sizeof(a->data));
		}
		request->done(request->context, &reply);
	}
}

void fs_mirror_begin(struct fs_mirror *m)
{
	struct fs_live_change broken = m->ib->last_break;

	/* The silences of a sweep that met a break may have been those of its route. */
	for (struct fs_answer *a = m->answers; a < m->answers + m->answer_count; a++)
		if (!m->is_accepted && a->sweep == m->sweep && a->misses && !fs_answer_is_slow(a))
			a->is_stale = true;
	if (broken.port_guid)
		fs_mirror_doubt(m, (struct fs_doubt){ broken.port ? FS_DOUBT_LINK : FS_DOUBT_NODE,
						      broken.port_guid, broken.port });
	m->first_known = NULL;
	fs_arena_free(&m->relays);
	m->is_accepted = false;
	m->sweep++;
}

/* Doubts the places where the sweep saw a change or a contradiction. Returns whether it did. */
static bool doubt_changes(struct fs_mirror *m, const struct fs_fabric *f)
{
	bool any = false;

	for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++) {
		fs_id id = fs_port_at(f, gap->guid, gap->port);

		if (gap->kind != FS_GAP_CHANGING && gap->kind != FS_GAP_CONFLICT)
			continue;
		any = true;
		if (id == FS_NONE)
			continue;
		const struct fs_port *ends[] = { &f->ports[id], fs_port_peer(f, &f->ports[id]) };

		for (size_t i = 0; i < FS_COUNT(ends) && ends[i]; i++)
			fs_mirror_doubt(m, fs_doubt_at(f, ends[i], FS_DOUBT_LINK));
		/* A cable that was moved is remembered at a place that nothing here points to. */
		if (gap->kind == FS_GAP_CONFLICT && !m->had_conflict)
			m->all_links_doubted_ns = fs_clock_ns();
	}
	return any;
}

static bool has_conflict(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CONFLICT)
			return true;
	return false;
}

static int sweep_steadily(struct fs_mirror *m, const struct fs_live_sweep *what,
			  struct fs_fabric *f, struct fs_error *err)
{
	for (unsigned tries = 1;; tries++) {
		int status = fs_live_sweep(m->live, what, f, err);

		if (status || !doubt_changes(m, f) || tries == MOST_TRIES) {
			m->is_accepted = !status && !m->ib->last_break.port_guid;
			m->had_conflict = has_conflict(f);
			return status;
		}
		fs_fabric_free(f);
	}
}

bool fs_mirror_is_restless(const struct fs_mirror *m)
{
	return m->unsettled_since_ns && m->unsettled_passes >= RESTLESS_PASSES &&
	       fs_clock_ns() - m->unsettled_since_ns >= RESTLESS_MS * FS_MIRROR_MS;
}

static void mark_unsettled(struct fs_mirror *m, struct fs_fabric *f)
{
	m->told_restless = fs_mirror_is_restless(m);
	if (m->unsettled_since_ns || m->lacks_path_sls)
		fs_fabric_mark_tables_unsettled(f);
	if (m->told_restless)
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_ROUTES, 0, 0,
			      "the routes keep changing, so they are not judged");
}

int fs_mirror_sweep(struct fs_mirror *m, const struct fs_live_sweep *what, bool with_lanes,
		    struct fs_fabric *f, struct fs_error *err)
{
	struct fs_live_sweep by_smp = { what->content, what->extras & ~FS_LIVE_FIRMWARE };
	bool has_tables = what->content & FS_HAS_ROUTES;
	uint64_t start = fs_clock_ns();

	m->failed = false;
	fs_mad_set_chore(m->live->mad, answer_from_memory, m);
	int status = sweep_steadily(m, &by_smp, f, err);

	if (!status) {
		fs_mirror_learn(m, f, has_tables && m->had_tables);
		m->had_tables = has_tables;
	}
	if (!status && with_lanes)
		status = fs_ib_read_lane_maps(&(struct fs_ib_stage){ m->ib, f }, err);
	if (!status)
		status =
			fs_mirror_add_memos(m, f, what->extras & FS_LIVE_FIRMWARE, with_lanes, err);
	if (!status) {
		mark_unsettled(m, f);
		fs_mirror_plan_rounds(m);
	}
	fs_mad_set_chore(m->live->mad, NULL, NULL);
	m->patrol.earliest_sweep_ns =
		fs_clock_ns() + FS_MIN(fs_clock_ns() - start, LONGEST_REST_MS * FS_MIRROR_MS);
	m->first_known = NULL;
	fs_arena_free(&m->relays);
	if (!status && (m->failed || f->arena.failed))
		status = fs_fail_memory(err);
	if (status)
		fs_fabric_free(f);
	return status;
}

/* Repeats the mirror's queries within a budget: see docs/monitoring.md. */
#include <string.h>

#include "live/ib/mirror_private.h"
#include "util/array.h"
#include "util/clock.h"

enum {
	/* The default budget, in SMPs a second: the greater of these two. */
	LEAST_RATE = 470,
	PORTS_PER_SMP = 26,
	HURRY = 8, /* what a change has put in doubt is read at so many times the budget */
	MOST_IN_FLIGHT = 1024,
	NAP_MS = 20,
	SLOW_TIMEOUT_MS = 1000,
	SLOW_MISSES = 5, /* in a row, before a manager or a module counts as silent */
	CABLE_NEWS_MS =
		60 * 1000, /* readings drift all the time, so they are passed on in batches */
};

/* A round lasts `period_ms` if the budget allows. If not, the rounds share it by `weight`. */
static const struct {
	unsigned period_ms, weight;
} plans[FS_ROUND_COUNT] = {
	[FS_ROUND_MANAGERS] = { 2 * 1000, 20 }, [FS_ROUND_AWAITED] = { 1000, 15 },
	[FS_ROUND_HOSTS] = { 12 * 1000, 36 },	[FS_ROUND_TABLES] = { 50 * 1000, 50 },
	[FS_ROUND_TRUNKS] = { 12 * 1000, 8 },	[FS_ROUND_SETTINGS] = { 30 * 1000, 4 },
	[FS_ROUND_CABLES] = { UINT32_MAX, 2 },
};
/* Modules answer over a slow bus, so even a first reading gets only this share of the budget. */
#define MOST_FOR_CABLES 0.1

static double budget(const struct fs_mirror *m)
{
	return m->pace.rate ?: FS_MAX(LEAST_RATE, m->port_count / PORTS_PER_SMP);
}

static enum fs_round round_of_port(const struct fs_mirror *m, fs_id id)
{
	const struct fs_spot *spot = &m->spots[id];
	bool is_linked = spot->peer != FS_NONE;

	if (!spot->port && !spot->route) /* our own port */
		return FS_ROUND_MANAGERS;
	if (spot->on_switch && !spot->port)
		return FS_ROUND_HOSTS;
	if (spot->state == FS_INIT || spot->state == FS_ARMED || (spot->was_linked && !is_linked))
		return FS_ROUND_AWAITED;
	if (!spot->on_switch)
		return FS_ROUND_HOSTS;
	bool speaks_for_link = is_linked && spot->leads_to_switch && id < spot->peer;

	return speaks_for_link || !is_linked ? FS_ROUND_TRUNKS : FS_ROUND_TOPOLOGY;
}

static enum fs_round round_of(const struct fs_mirror *m, const struct fs_answer *a)
{
	if (a->attribute == FS_SMP_MLNX_CABLE_INFO)
		return FS_ROUND_CABLES;
	if (a->attribute == FS_SMP_SM_INFO)
		return FS_ROUND_MANAGERS;
	/* A device need not answer the vendor's attribute at all. */
	if (fs_answer_is_silence(a) && a->attribute != FS_SMP_MLNX_EXT_PORT_INFO)
		return FS_ROUND_AWAITED;
	if (fs_answer_is_table(a))
		return FS_ROUND_TABLES;
	if (a->attribute == FS_SMP_PORT_INFO)
		return round_of_port(m, a->spot);
	return a->attribute == FS_SMP_NODE_INFO || a->attribute == FS_SMP_NODE_DESCRIPTION
		       ? FS_ROUND_TOPOLOGY
		       : FS_ROUND_SETTINGS;
}

void fs_mirror_plan_rounds(struct fs_mirror *m)
{
	struct fs_patrol *p = &m->patrol;

	for (enum fs_round round = 0; round < FS_ROUND_COUNT; round++)
		p->rounds[round].size = 0;
	p->unread_cables = p->in_flight = 0;
	p->cables_changed = false;
	p->wants_sweep = !m->is_accepted;
	for (fs_id id = 0; id < m->answer_count; id++) {
		struct fs_answer *a = &m->answers[id];

		if (a->round == FS_ROUND_NONE)
			continue;
		if (a->sweep == m->sweep) {
			a->round = round_of(m, a);
			a->in_flight = false;
			a->misses = fs_answer_is_slow(a) || !m->is_accepted ? a->misses : 0;
			p->rounds[a->round].size++;
			p->unread_cables += !a->asked_ns;
		} else if (FS_APPEND(m->free_answers, m->free_count)) {
			m->free_answers[m->free_count - 1] = id;
			fs_map_remove(&m->answer_by_key, a->key);
			*a = (struct fs_answer){ .round = FS_ROUND_NONE };
		} else {
			m->failed = true;
		}
	}
}

/* Differences. */

/* Clears what changes by itself, or with the route that the query took. */
static void steady_part(uint8_t *steady, uint16_t attribute, const uint8_t *data)
{
	memcpy(steady, data, FS_SMP_DATA);
	if (attribute == FS_SMP_SM_INFO)
		FS_IB_PUT(steady, SMInfo, ActCount, 0);
	if (attribute == FS_SMP_SWITCH_INFO)
		FS_IB_PUT(steady, SwitchInfo, PortStateChange, 0);
	if (attribute != FS_SMP_PORT_INFO)
		return;
	FS_IB_PUT(steady, PortInfo, LocalPortNum, 0);
	FS_IB_PUT(steady, PortInfo, M_KeyViolations, 0);
	FS_IB_PUT(steady, PortInfo, P_KeyViolations, 0);
	FS_IB_PUT(steady, PortInfo, Q_KeyViolations, 0);
	FS_IB_PUT(steady, PortInfo, LinkRoundTripLatency, 0);
	if (FS_IB_GET(data, PortInfo, PortPhysicalState) == FS_PHYS_TRAINING)
		FS_IB_PUT(steady, PortInfo, PortPhysicalState, FS_PHYS_POLLING);
}

static bool differs(const struct fs_answer *a, const struct fs_mad_reply *reply)
{
	uint8_t before[FS_SMP_DATA], now[FS_SMP_DATA];

	if (a->error || reply->error)
		return a->error != reply->error || a->status != reply->status;
	steady_part(before, a->attribute, a->data);
	steady_part(now, a->attribute, fs_smp_data(reply));
	return memcmp(before, now, sizeof(now)) != 0;
}

/* A LID that comes or goes changes one block; a new way to a LID may come with many others. */
static bool is_rerouted(const struct fs_answer *a, const struct fs_mad_reply *reply)
{
	for (unsigned i = 0; a->attribute == FS_SMP_LFT && !reply->error && i < FS_LFT_BLOCK; i++) {
		uint8_t before = a->data[i], now = fs_smp_data(reply)[i];

		if (before != now && before != FS_NO_PORT && now != FS_NO_PORT)
			return true;
	}
	return false;
}

static void take_table(struct fs_mirror *m, struct fs_answer *a, const struct fs_mad_reply *reply)
{
	uint64_t now = fs_clock_ns();

	m->alike_doubted_ns[fs_answer_alike(m, a)] = now;
	if (is_rerouted(a, reply))
		m->spots[a->spot].tables_doubted_ns = now;
	m->was_rerouted |= a->attribute == FS_SMP_LFT;
	fs_answer_take(a, reply);
	fs_mirror_unsettle(m);
}

static bool is_readdressed(const struct fs_answer *a, const struct fs_mad_reply *reply)
{
#define DIFFERS(name) \
	(FS_IB_GET(a->data, PortInfo, name) != FS_IB_GET(fs_smp_data(reply), PortInfo, name))
	return !a->error && !reply->error &&
	       (DIFFERS(LID) || DIFFERS(MasterSMLID) || DIFFERS(GidPrefix));
}

/* A manager sets these on all ports at once, unless it is only setting up a link that came up. */
static void doubt_alike(struct fs_mirror *m, const struct fs_answer *a,
			const struct fs_mad_reply *reply)
{
	unsigned alike = fs_answer_alike(m, a);
	bool is_new_link = m->spots[a->spot].stirred_ns && m->spots[a->spot].route;

	if (!is_new_link &&
	    (alike == FS_ALIKE_P_KEYS || (alike == FS_ALIKE_ADDRESSES && is_readdressed(a, reply))))
		m->alike_doubted_ns[alike] = fs_clock_ns();
}

static void take_difference(struct fs_mirror *m, struct fs_answer *a,
			    const struct fs_mad_reply *reply)
{
	if (a->attribute == FS_SMP_MLNX_CABLE_INFO) {
		fs_answer_take(a, reply);
		m->patrol.cables_changed = true;
	} else if (fs_answer_is_table(a) && reply->mad) {
		take_table(m, a, reply);
	} else if (a->attribute == FS_SMP_SM_INFO) {
		fs_answer_take(a, reply);
		m->alike_doubted_ns[FS_ALIKE_ADDRESSES] = fs_clock_ns();
		m->patrol.wants_sweep = m->has_doubts = true;
	} else {
		/* The sweep asks again, with its own checks, and follows where the answer leads. */
		a->is_stale = m->patrol.wants_sweep = m->has_doubts = true;
		doubt_alike(m, a, reply);
		if (reply->mad)
			fs_mirror_doubt_link(m, a->spot);
		else
			fs_mirror_doubt_node(m, a->spot);
	}
}

/* Returns whether it is to be asked again before its silence is believed. */
static bool forgives_miss(struct fs_mirror *m, struct fs_answer *a)
{
	/* A manager that has ended no longer shows in its port's capabilities. */
	if (!a->misses && a->attribute == FS_SMP_SM_INFO) {
		fs_mirror_doubt_link(m, a->spot);
		m->patrol.wants_sweep = true;
	}
	return ++a->misses < SLOW_MISSES;
}

static void on_reply(void *context, const struct fs_mad_reply *reply)
{
	struct fs_mirror *m = context;
	struct fs_answer *a = &m->answers[(fs_id)reply->tag];
	bool was_read = a->asked_ns, was_silent = was_read && fs_answer_is_silence(a);

	a->in_flight = false;
	m->patrol.in_flight--;
	if (reply->error == -ECANCELED ||
	    (!reply->mad && !was_silent && fs_answer_is_slow(a) && forgives_miss(m, a))) {
		a->is_overdue = m->patrol.has_overdue = m->patrol.needs_another_pass = true;
		return;
	}
	m->patrol.unread_cables -= !was_read;
	a->asked_ns = a->sent_ns;
	a->is_overdue = false;
	if (was_silent && !reply->mad)
		return;
	if (differs(a, reply))
		take_difference(m, a, reply);
	else
		fs_answer_take(a, reply);
}

/* Asking. */

static void ask(struct fs_mirror *m, fs_id id)
{
	struct fs_answer *a = &m->answers[id];
	fs_id route = m->spots[a->spot].route;
	bool is_silent = a->asked_ns && fs_answer_is_silence(a);
	struct fs_mad_request request = { .attribute = a->attribute,
					  .modifier = a->modifier,
					  .body = a->query,
					  .body_size = sizeof(a->query),
					  .done = on_reply,
					  .context = m,
					  .tag = id };

	if (a->in_flight || route == FS_NONE || m->spots[a->spot].sweep != m->sweep)
		return;
	/* One try each, so that a sweep that cuts the patrol short loses little. */
	if (is_silent || fs_answer_is_slow(a)) {
		request.attempts = 1;
		request.timeout_ms = SLOW_TIMEOUT_MS;
		request.optional = true;
	}
	a->in_flight = true;
	a->sent_ns = fs_clock_ns();
	m->patrol.in_flight++;
	fs_ib_send(m->ib,
		   a->exit ? (struct fs_ib_directed_route){ 0, route, a->exit }
			   : m->ib->routes[route],
		   request);
}

static bool is_overdue(const struct fs_mirror *m, const struct fs_answer *a)
{
	const struct fs_spot *spot = &m->spots[a->spot];

	if (a->round == FS_ROUND_NONE || spot->sweep != m->sweep || spot->route == FS_NONE)
		return false;
	if (a->is_overdue || !a->asked_ns || fs_answer_is_silence(a))
		return a->is_overdue;
	if (fs_answer_is_table(a))
		return a->asked_ns <= spot->tables_doubted_ns ||
		       a->asked_ns <= m->alike_doubted_ns[fs_answer_alike(m, a)];
	if (a->round == FS_ROUND_CABLES)
		return false;
	return a->attribute != FS_SMP_SL_TO_VL && a->asked_ns <= spot->revisit_ns;
}

/* The tables stand once a whole pass has found none of them in doubt. */
static void end_pass(struct fs_mirror *m)
{
	struct fs_patrol *p = &m->patrol;

	p->hurried.cursor = 0;
	p->has_overdue = p->needs_another_pass;
	p->needs_another_pass = false;
	if (m->unsettled_since_ns && !p->pass_found_tables) {
		m->unsettled_since_ns = 0;
		p->wants_sweep = true;
	}
	m->unsettled_passes += p->pass_found_tables;
	p->pass_found_tables = false;
	p->has_overdue |= m->unsettled_since_ns != 0;
	p->wants_sweep |= fs_mirror_is_restless(m) && !m->told_restless;
}

static void hurry(struct fs_mirror *m)
{
	struct fs_patrol *p = &m->patrol;

	for (; p->hurried.cursor < m->answer_count; p->hurried.cursor++) {
		const struct fs_answer *a = &m->answers[p->hurried.cursor];

		if (!is_overdue(m, a))
			continue;
		p->pass_found_tables |= fs_answer_is_table(a);
		if (a->in_flight)
			continue;
		if (p->hurried.credit < 1 || p->in_flight >= MOST_IN_FLIGHT)
			return;
		p->hurried.credit--;
		ask(m, p->hurried.cursor);
	}
	end_pass(m);
}

static void advance(struct fs_mirror *m, enum fs_round round)
{
	struct fs_patrol_round *r = &m->patrol.rounds[round];
	bool only_unread = round == FS_ROUND_CABLES && m->patrol.unread_cables;

	for (uint32_t looked = 0;
	     r->credit >= 1 && looked < m->answer_count && m->patrol.in_flight < MOST_IN_FLIGHT;
	     looked++) {
		r->cursor = r->cursor + 1 < m->answer_count ? r->cursor + 1 : 0;
		const struct fs_answer *a = &m->answers[r->cursor];

		if (a->round != round || (only_unread && (a->asked_ns || a->in_flight)))
			continue;
		r->credit--;
		ask(m, r->cursor);
	}
}

static double wanted_rate(const struct fs_mirror *m, enum fs_round round)
{
	double period_ms = FS_MIN(plans[round].period_ms, m->pace.topology_ms);
	double rate = 1e3 * m->patrol.rounds[round].size;

	if (round == FS_ROUND_TOPOLOGY || (m->pace.is_leisurely && round != FS_ROUND_AWAITED))
		return rate / m->pace.topology_ms;
	if (round != FS_ROUND_CABLES)
		return rate / period_ms;
	return FS_MIN(m->patrol.unread_cables ? rate : rate / period_ms,
		      MOST_FOR_CABLES * budget(m));
}

/* The topology gets its rate, and leaves at least half the budget. What one round spares, others
 * get. */
static void share_budget(const struct fs_mirror *m, double *rates)
{
	bool is_served[FS_ROUND_COUNT] = { [FS_ROUND_NONE] = true, [FS_ROUND_TOPOLOGY] = true };

	for (enum fs_round round = FS_ROUND_MANAGERS; round < FS_ROUND_COUNT; round++)
		rates[round] = wanted_rate(m, round);
	double left = FS_MAX(budget(m) - rates[FS_ROUND_TOPOLOGY], budget(m) / 2), weights = 0;

	for (enum fs_round round = 0; round < FS_ROUND_COUNT; round++)
		weights += plans[round].weight;
	for (bool any = true; any;) {
		any = false;
		for (enum fs_round round = 0; round < FS_ROUND_COUNT; round++) {
			if (is_served[round] || rates[round] > left * plans[round].weight / weights)
				continue;
			is_served[round] = any = true;
			left -= rates[round];
			weights -= plans[round].weight;
		}
	}
	for (enum fs_round round = 0; round < FS_ROUND_COUNT; round++)
		if (!is_served[round])
			rates[round] = left * plans[round].weight / weights;
}

/* Time that a sweep took is made up for, but never by a burst of more than this. */
#define MOST_SAVED_SECONDS 0.25

static void credit(struct fs_patrol_round *r, double rate, double seconds)
{
	r->credit = FS_MIN(r->credit + rate * seconds, 1 + rate * MOST_SAVED_SECONDS);
}

static bool is_over(struct fs_mirror *m, uint64_t now)
{
	struct fs_patrol *p = &m->patrol;

	if (p->cables_changed &&
	    (now >= p->cables_due_ns || (p->cables_were_unread && !p->unread_cables)))
		p->wants_sweep = true;
	if (fs_mirror_wants_memos(m, now))
		p->wants_sweep = true;
	return (p->wants_sweep && now >= p->earliest_sweep_ns) || *m->interrupt;
}

static void do_rounds(void *context)
{
	struct fs_mirror *m = context;
	struct fs_patrol *p = &m->patrol;
	uint64_t now = fs_clock_ns();
	double rates[FS_ROUND_COUNT] = { 0 }, seconds = (now - p->credited_ns) / 1e9;

	if (is_over(m, now))
		return fs_mad_stop(m->live->mad, -EINTR, "the patrol has ended");
	if (now < p->credited_ns + NAP_MS / 2 * FS_MIRROR_MS)
		return;
	p->credited_ns = now;
	m->sent = fs_mad_stats(m->live->mad)->sent;
	share_budget(m, rates);
	fs_mirror_revisit(m, now);
	credit(&p->hurried, HURRY * budget(m), seconds);
	if (p->has_overdue)
		hurry(m);
	for (enum fs_round round = FS_ROUND_MANAGERS; round < FS_ROUND_COUNT; round++) {
		credit(&p->rounds[round], rates[round], seconds);
		if (p->rounds[round].size)
			advance(m, round);
	}
}

int fs_mirror_patrol(struct fs_mirror *m, struct fs_error *err)
{
	struct fs_patrol *p = &m->patrol;
	struct fs_mad *mad = m->live->mad;
	int status = 0;

	p->cables_were_unread = p->unread_cables;
	p->cables_due_ns =
		fs_clock_ns() + FS_MIN(CABLE_NEWS_MS, m->pace.topology_ms) * FS_MIRROR_MS;
	fs_mad_set_chore(mad, do_rounds, m);
	while (!status && !(status = fs_mad_run(mad, 0, err)))
		if (!is_over(m, fs_clock_ns()))
			status = fs_mad_pause(mad, fs_clock_ns() + NAP_MS * FS_MIRROR_MS, err);
	fs_mad_set_chore(mad, NULL, NULL);
	return status == -EINTR ? p->wants_sweep : status;
}

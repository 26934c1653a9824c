/*
 * A switch that is paused fills up, and pauses those that send to it, so pauses spread backwards
 * from one place. That root is the port that sends them while its device is not itself paused.
 */
#include <math.h>

#include "check/roce_ends.h"
#include "model/load.h"
#include "util/array.h"

/* The longest that one frame can ask for: 65,535 quanta of 512 bit times (IEEE 802.3, 31B.2). */
#define LONGEST_PAUSE_BITS (65535.0 * 512)
/*
 * Where only frames are counted, this share of the longest time that they can mean is assumed: a
 * pause is renewed before it ends, and most are ended early by another frame.
 */
#define FRAME_YIELD 0.2
/* Pauses explain others, and are worth following, from this share of their size. */
#define TELLING_SHARE 0.2
/* Two ends are read at different times, so their counts of the same pauses agree only so well. */
#define SAME_PAUSES 0.5
#define STORM_SHARE 0.9
#define FULL_SHARE 0.85

enum {
	MANY_FRAMES = 1000000,
	STANDS_OUT = 10, /* times as many as all others */
	NAMED_VICTIMS = 3,
	WORST_VICTIMS = 30, /* more ports that are held up do not raise a finding's rank */
};

static const struct fs_fault by_host = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.severity = FS_WARNING,
	.badness = 6,
	.action = "The host takes data more slowly than it arrives. Check the adapter's PCIe link, "
		  "and read the kernel's log for a hang.",
};
static const struct fs_fault by_switch = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.severity = FS_WARNING,
	.badness = 5,
	.action =
		"More arrives than the switch can pass on. Look for a full or slow port on it, and "
		"check that ECN marks packets before PFC sets in.",
	.many = "switches send pauses, and are not themselves paused",
};
static const struct fs_fault by_switch_or_beyond = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.aspect = "beyond",
	.severity = FS_WARNING,
	.badness = 3,
	.action = "Collect two readings of these switches: they show which are themselves paused.",
	.many = "switches pause their neighbours, and the cause is at them or beyond",
};
static const struct fs_fault from_beyond = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.aspect = "beyond",
	.severity = FS_WARNING,
	.badness = 3,
	.action = "The cause is at the far end or further on. Collect two readings there too.",
};
static const struct fs_fault ring = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.aspect = "ring",
	.severity = FS_WARNING,
	.badness = 8,
	.action = "This can become a deadlock. Look for a routing loop, or for routes that go down "
		  "and up again around a lost link; and turn the PFC watchdog on.",
};

static const struct fs_fault in_the_past = {
	.kind = FS_KIND_PAUSE_SOURCE,
	.aspect = "past",
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 4,
	.action = "Collect two readings, to see whether it still sends them.",
};

/* For what share of the period one direction of a link was paused. */
struct level {
	double share;
	enum { UNCOUNTED, BY_FRAMES, BY_TIME } source;
	uint64_t frames;
};

struct flow {
	struct level sent, received;
	fs_id next; /* end of the same switch */
	bool is_explained;
};

struct chassis {
	fs_id first;	       /* of its ends that are up, plus 1 */
	double sent, received; /* at its worst ports */
	bool has_unknown_port, is_reached;
};

/* A host's port, a whole switch, or whatever is behind a port whose far end is unknown. */
struct root {
	const struct fs_roce_end *end;
	enum { HOST, SWITCH, BEYOND } sort;
	double share;
	bool is_sure;
};

struct search {
	struct fs_roce *r;
	struct flow *flows;	  /* by end */
	struct chassis *switches; /* by node */
	struct root *roots;
	uint32_t root_count;
	const struct fs_roce_end **victims; /* of the root at hand, nearest first */
	uint32_t victim_count;
	double limit;
	struct fs_finding *worst; /* of a root that is sure */
};

static struct flow *flow_of(const struct search *s, const struct fs_roce_end *end)
{
	return &s->flows[end - s->r->ends];
}

static struct chassis *switch_of(const struct search *s, const struct fs_roce_end *end)
{
	return &s->switches[end->port->node];
}

#define for_each_end_of(end, s, chassis)                                              \
	for (const struct fs_roce_end *(end) = end_after(s, (chassis)->first); (end); \
	     (end) = end_after(s, flow_of(s, end)->next))

static const struct fs_roce_end *end_after(const struct search *s, fs_id link)
{
	return link ? &s->r->ends[link - 1] : NULL;
}

static double seconds_of(const struct search *s, const struct fs_roce_end *end)
{
	return (double)(end->host ? end->host->growth_ms : s->r->c->f->growth_ms) / 1e3;
}

static bool is_among(enum fs_counter id, enum fs_counter first)
{
	return id >= first && id < first + FS_PRIORITIES;
}

static struct level counted(const struct search *s, const struct fs_roce_end *end, bool sent)
{
	struct level level = { 0 };
	uint64_t microseconds = 0;
	double seconds = end ? seconds_of(s, end) : 0;

	if (!seconds)
		return level;
	double gbps = fs_lane_data_gbps(FS_ETHERNET, end->own->speed_active);

	fs_for_each_count(count, end->own->growth) {
		if (is_among(count.id, sent ? FS_XMIT_PFC_US_0 : FS_RCV_PFC_US_0)) {
			microseconds = FS_MAX(microseconds, count.value);
		} else if (is_among(count.id, sent ? FS_XMIT_PFC_0 : FS_RCV_PFC_0) ||
			   count.id == (sent ? FS_XMIT_PFC_PAUSES : FS_RCV_PFC_PAUSES) ||
			   (count.id == (sent ? FS_XMIT_PAUSES : FS_RCV_PAUSES) &&
			    (count.value || (end->knows_pfc && !end->pfc)))) {
			level.frames = FS_MAX(level.frames, count.value);
			level.source = gbps ? BY_FRAMES : UNCOUNTED;
		}
	}
	/* Chips that do not measure the time leave it at zero. */
	if (microseconds)
		return (struct level){ fmin(microseconds / 1e6 / seconds, 1), BY_TIME,
				       level.frames };
	if (level.source)
		level.share = fmin(FRAME_YIELD * level.frames * LONGEST_PAUSE_BITS / (gbps * 1e9) /
					   seconds,
				   1);
	return level;
}

/* Both ends count the same pauses. */
static struct level better(struct level one, struct level other)
{
	if (one.source != other.source)
		return one.source > other.source ? one : other;
	return one.share >= other.share ? one : other;
}

static bool may_be_paused(const struct fs_roce_end *end)
{
	if (end->knows_pfc)
		return end->pfc ||
		       (end->ethernet->pause && (!end->far || end->far->ethernet->pause));
	return !end->far || !end->far->knows_pfc || end->far->pfc;
}

static void measure(struct search *s)
{
	struct fs_roce *r = s->r;
	struct fs_roce_unknown unknown = { 0 };

	fs_for_each_roce_end(end, r)
	{
		struct flow *flow = flow_of(s, end);
		struct chassis *chassis = switch_of(s, end);

		if (fs_roce_leads_link(end)) {
			flow->sent = better(counted(s, end, true), counted(s, end->far, false));
			flow->received = better(counted(s, end, false), counted(s, end->far, true));
		} else {
			flow->sent = flow_of(s, end->far)->received;
			flow->received = flow_of(s, end->far)->sent;
		}
		bool is_unknown = !flow->received.source && may_be_paused(end);

		if (is_unknown)
			fs_roce_add_unknown(&unknown, end);
		if (!end->is_switch)
			continue;
		flow->next = chassis->first;
		chassis->first = end - r->ends + 1;
		chassis->sent = fmax(chassis->sent, flow->sent.share);
		chassis->received = fmax(chassis->received, flow->received.share);
		chassis->has_unknown_port |=
			is_unknown || fs_port_node(r->c->f, end->port)->flags & FS_NODE_STUB;
	}
	fs_roce_not_checked(r, unknown, FS_TOPIC_PAUSES,
			    "the input does not have two readings of the pause counters");
}

static int compare_roots(const void *a, const void *b)
{
	const struct root *x = a, *y = b;

	return y->is_sure - x->is_sure ?: FS_COMPARE(y->share, x->share) ?: FS_COMPARE(x->end, y->end);
}

static void add_root(struct search *s, struct root root)
{
	if (root.share >= TELLING_SHARE * s->limit)
		s->roots[s->root_count++] = root;
}

static void find_roots(struct search *s)
{
	fs_for_each_roce_end(end, s->r)
	{
		const struct flow *flow = flow_of(s, end);
		struct chassis *chassis = switch_of(s, end);

		if (!end->is_switch)
			add_root(s, (struct root){ end, HOST, flow->sent.share, true });
		/* Behind a switch's port there is mostly a host that sends no LLDP. */
		if (!end->far)
			add_root(s, (struct root){ end, BEYOND, flow->received.share,
						   end->is_switch });
		if (!end->is_switch || chassis->is_reached || flow->sent.share < chassis->sent ||
		    chassis->received >= TELLING_SHARE * fmax(chassis->sent, s->limit))
			continue;
		chassis->is_reached = true;
		add_root(s,
			 (struct root){ end, SWITCH, chassis->sent, !chassis->has_unknown_port });
	}
	FS_SORT(s->roots, s->root_count, compare_roots);
}

static void add_victim(struct search *s, const struct fs_roce_end *paused)
{
	if (paused && !flow_of(s, paused)->is_explained) {
		flow_of(s, paused)->is_explained = true;
		s->victims[s->victim_count++] = paused;
	}
}

static void pass_on(struct search *s, struct chassis *chassis)
{
	chassis->is_reached = true;
	for_each_end_of(end, s, chassis) if (flow_of(s, end)->sent.share >=
					     TELLING_SHARE * s->limit) add_victim(s, end->far);
}

/* Lists the ports that the root pauses, directly or not. Returns the worst level among them. */
static double follow(struct search *s, const struct root *root)
{
	double worst = root->share;

	s->victim_count = 0;
	if (root->sort == SWITCH)
		pass_on(s, switch_of(s, root->end));
	else
		add_victim(s, root->sort == HOST ? root->end->far : root->end);
	for (uint32_t i = 0; i < s->victim_count; i++) {
		const struct fs_roce_end *victim = s->victims[i];
		struct chassis *chassis = switch_of(s, victim);
		double share = flow_of(s, victim)->received.share;

		worst = fmax(worst, share);
		if (victim->is_switch && !chassis->is_reached &&
		    share >= TELLING_SHARE * chassis->sent)
			pass_on(s, chassis);
	}
	return worst;
}

/* Measures it, and returns it in words that follow "pauses". */
static const char *measure_level(const struct search *s, struct fs_finding *finding,
				 const struct fs_roce_end *end, struct level level)
{
	FS_MEASURE(finding, "seconds", seconds_of(s, end) ?: (double)s->r->c->f->growth_ms / 1e3);
	if (level.source == BY_TIME) {
		FS_MEASURE_LIMIT(finding, "congestion", 100 * level.share, 100 * s->limit);
		return fs_finding_text(finding, "for {congestion:.0f}%% of {seconds:.3g} s");
	}
	fs_finding_set_basis(finding, FS_INFERRED);
	FS_MEASURE(finding, "pauses", level.frames);
	return fs_finding_text(finding, "{pauses} times in {seconds:.3g} s");
}

static bool has_fired(const struct fs_roce_end *end)
{
	for (unsigned p = 0; p < FS_PRIORITIES; p++)
		if (fs_counter_value(end->own->growth, FS_WATCHDOG_FIRED_0 + p))
			return true;
	return end->ethernet->stormed;
}

/* The victims are sound, so they are not among the hosts to drain. */
static void describe_victims(struct search *s, struct fs_finding *finding,
			     const struct fs_roce_end *root)
{
	struct fs_check *c = s->r->c;
	const char *names = "";
	uint32_t hosts = 0;

	for (uint32_t i = 0; i < s->victim_count; i++)
		if (!s->victims[i]->is_switch && hosts++ < NAMED_VICTIMS)
			names = fs_finding_join(finding, names, fs_roce_name(s->r, s->victims[i]));
	FS_MEASURE(finding, "paused_ports", s->victim_count);
	FS_MEASURE(finding, "paused_adapters", hosts);
	if (s->victim_count > 1)
		fs_finding_evidence(finding, "the pauses reach {paused_ports} ports%s%s",
				    hosts ? fs_finding_text(finding,
							    ", {paused_adapters} of them on "
							    "hosts, such as ")
					  : "",
				    names);
	if (finding)
		finding->hosts_given = true;
	if (root->host && finding)
		fs_finding_host(finding,
				(struct fs_affected_host){ root->host->name, root->port->node });
	else if (!root->is_switch)
		fs_check_host_suffers(c, finding, root->port->node);
	/* As places, so that the judge folds the findings of their watchdogs into this one. */
	for (uint32_t i = 0; i < s->victim_count; i++)
		if (has_fired(s->victims[i]) && s->victims[i] != root && s->victims[i] != root->far)
			fs_check_at_port(c, finding, s->victims[i]->port);
}

static void name_full_port(struct search *s, struct fs_finding *finding,
			   const struct chassis *chassis)
{
	const struct fs_roce_end *fullest = NULL;
	double most = FULL_SHARE;

	for_each_end_of(end, s, chassis)
	{
		double busy = fs_busy_share(FS_ETHERNET, end->own, end->own->growth, FS_XMIT_DATA,
					    s->r->c->f->growth_ms);

		fullest = busy >= most ? end : fullest;
		most = fmax(most, busy);
	}
	if (!fullest)
		return;
	const char *link = fs_name_link(s->r->c->names, fullest->port);

	FS_MEASURE(finding, "utilization", 100 * most);
	fs_finding_evidence(finding, "%s was {utilization:.0f}%% full",
			    fs_roce_name(s->r, fullest));
	fs_finding_action(finding,
			  "More is sent over %s than it can carry. Check its speed, and that ECN "
			  "marks packets there before PFC sets in.",
			  link);
}

static struct fs_finding *report_host(struct search *s, const struct fs_roce_end *end)
{
	struct level level = flow_of(s, end)->sent;
	struct fs_finding *finding = fs_roce_find(s->r, &by_host, end, "pause their switches");

	fs_finding_summary(finding, "pauses start at %s, which paused its switch %s",
			   fs_roce_name(s->r, end), measure_level(s, finding, end, level));
	if (level.source == BY_TIME && level.share >= STORM_SHARE)
		fs_finding_set_severity(finding, FS_CRITICAL);
	return finding;
}

static struct fs_finding *report_switch(struct search *s, const struct root *root)
{
	const struct fs_roce_end *end = root->end;
	const char *name = fs_name_node(s->r->c->names, end->port->node);
	struct fs_finding *finding = fs_roce_find(
		s->r, root->is_sure ? &by_switch : &by_switch_or_beyond, end, "send pauses");

	fs_finding_summary(finding,
			   root->is_sure ? "pauses start at %s, which is not itself paused"
					 : "pauses start at %s or beyond it",
			   name);
	fs_finding_evidence(finding, "%s paused its far end %s", fs_roce_name(s->r, end),
			    measure_level(s, finding, end, flow_of(s, end)->sent));
	if (root->is_sure)
		name_full_port(s, finding, switch_of(s, end));
	else
		fs_finding_action(
			finding,
			"Collect two readings of %s: they show whether it is itself paused.", name);
	return finding;
}

static struct fs_finding *report_beyond(struct search *s, const struct fs_roce_end *end)
{
	struct fs_finding *finding =
		fs_roce_find(s->r, &from_beyond, end, "are paused by far ends that are not known");

	fs_finding_summary(finding, "%s was paused %s, by a far end that is not known",
			   fs_roce_name(s->r, end),
			   measure_level(s, finding, end, flow_of(s, end)->received));
	return finding;
}

static uint64_t frames_in(const struct fs_counters *counters, bool sent)
{
	uint64_t frames = fs_counter_value(counters, sent ? FS_XMIT_PFC_PAUSES : FS_RCV_PFC_PAUSES);

	for (unsigned p = 0; p < FS_PRIORITIES; p++)
		frames =
			FS_MAX(frames, fs_counter_value(counters,
							(sent ? FS_XMIT_PFC_0 : FS_RCV_PFC_0) + p));
	return frames;
}

/* Of the switches' ports that an unknown far end pauses, the one whose count fits this host's. */
static struct fs_finding *find_far_end(const struct search *s, const struct fs_roce_end *host)
{
	const struct fs_check *c = s->r->c;
	double sent = (double)flow_of(s, host)->sent.frames / seconds_of(s, host);
	double best = SAME_PAUSES;
	struct fs_finding *found = NULL;

	for (uint32_t i = 0; c->earlier_findings && i < c->earlier_findings->count; i++) {
		struct fs_finding *finding = c->earlier_findings->items[i];

		if (finding->kind != FS_KIND_PAUSE_SOURCE || !finding->fault ||
		    finding->withdrawn || finding->silenced || !finding->aspect ||
		    finding->places->host)
			continue;
		const struct fs_fabric *f = &c->facts->site->subnets[finding->subnet];
		const struct fs_port *port = &f->ports[finding->places->port_id];

		if (port->peer != FS_NONE || !f->growth_ms || !sent)
			continue;
		double received = 1e3 * frames_in(port->growth, false) / f->growth_ms;
		double likeness = fmin(sent, received) / fmax(sent, received);

		if (likeness > best) {
			best = likeness;
			found = finding;
		}
	}
	return found;
}

/* A host without LLDP is in no subnet, so that has reported the same pauses at its switch. */
static void take_far_end(struct fs_finding *finding, struct fs_finding *far)
{
	if (!far)
		return;
	fs_finding_evidence(finding, "probably the same pauses: %s", far->summary);
	for (uint32_t i = 0; i < far->evidence_count; i++)
		fs_finding_evidence(finding, "%s", far->evidence[i]);
	finding->severity = FS_MAX(finding->severity, far->severity);
	finding->harm = fmax(finding->harm, far->harm);
	far->withdrawn = true;
}

static void report(struct search *s, const struct root *root)
{
	struct fs_finding *finding = root->sort == HOST	    ? report_host(s, root->end)
				     : root->sort == SWITCH ? report_switch(s, root)
							    : report_beyond(s, root->end);

	describe_victims(s, finding, root->end);
	if (!finding)
		return;
	finding->harm = fs_check_harm(
		s->r->c,
		finding->fault->badness + root->share +
			2 * fs_share(FS_MIN(s->victim_count, WORST_VICTIMS), WORST_VICTIMS),
		root->end->port);
	if (root->sort == HOST && !root->end->far)
		take_far_end(finding, find_far_end(s, root->end));
	if (root->is_sure && !s->worst)
		s->worst = finding;
}

/* What no root explains comes from switches that pause each other. */
static void find_ring(struct search *s)
{
	uint32_t switches = fs_fabric_counts(s->r->c->f).switches;

	fs_for_each_roce_end(end, s->r)
	{
		const struct fs_roce_end *at = end;

		if (!end->is_switch || switch_of(s, end)->is_reached ||
		    flow_of(s, end)->sent.share < s->limit)
			continue;
		/* A walk of as many steps as there are switches ends on the ring. */
		for (uint32_t step = 0; step < switches; step++) {
			const struct chassis *chassis = switch_of(s, at);

			for_each_end_of(paused, s,
					chassis) if (paused->far && paused->far->is_switch &&
						     flow_of(s, paused)->received.share ==
							     chassis->received &&
						     !switch_of(s, paused->far)->is_reached) at =
				paused->far;
		}
		struct fs_finding *finding = fs_roce_find(
			s->r, &ring, at, "are on rings of switches that pause each other");

		follow(s, &(struct root){ at, SWITCH });
		switch_of(s, end)->is_reached = true;
		fs_finding_summary(finding, "%s is on a ring of switches that pause each other",
				   fs_name_node(s->r->c->names, at->port->node));
		fs_finding_evidence(finding, "%s paused its far end %s", fs_roce_name(s->r, at),
				    measure_level(s, finding, at, flow_of(s, at)->sent));
		describe_victims(s, finding, at);
	}
}

static uint64_t frames_ever(const struct fs_roce_end *end, bool sent)
{
	return frames_in(end ? end->own->counters : NULL, sent);
}

/* One reading cannot tell when pauses were sent, but it can show a host that stands far out. */
static void find_past_source(struct search *s)
{
	const struct fs_roce_end *worst = NULL;
	uint64_t most = 0;
	double all = 0;
	uint32_t ports = 0;

	fs_for_each_roce_end(end, s->r)
	{
		if (end->is_switch || flow_of(s, end)->sent.source)
			continue;
		uint64_t frames = FS_MAX(frames_ever(end, true), frames_ever(end->far, false));

		worst = frames > most ? end : worst;
		most = FS_MAX(most, frames);
		all += frames;
		ports++;
	}
	if (ports < FS_MANY || most < MANY_FRAMES || most < STANDS_OUT * (all - most))
		return;
	struct fs_finding *finding = fs_check_find_at_port(s->r->c, &in_the_past, worst->port);

	FS_MEASURE(finding, "pauses", most);
	fs_finding_summary(finding,
			   "%s has sent {pauses} pauses, far more than all other hosts together",
			   fs_roce_name(s->r, worst));
}

/* The hosts of a view are cabled to some subnet, whose root is then the likeliest for them too. */
static struct fs_finding *root_in_subnets(const struct fs_check *c)
{
	const struct fs_findings_aside *earlier = c->earlier_findings;

	for (uint32_t i = 0; earlier && c->facts->scope == FS_SCOPE_HOST && i < earlier->count; i++)
		if (earlier->items[i]->kind == FS_KIND_PAUSE_SOURCE && !earlier->items[i]->aspect &&
		    !earlier->items[i]->silenced)
			return earlier->items[i];
	return NULL;
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	uint32_t cut_off = 0;

	if (!r || c->settings->congestion <= 0)
		return;
	struct search s = { .r = r,
			    .flows = FS_NEW(c->arena, struct flow, r->judged + 1),
			    .switches = FS_NEW(c->arena, struct chassis, c->f->node_count + 1),
			    .roots = FS_NEW(c->arena, struct root, 2 * (size_t)r->judged + 1),
			    .victims = FS_NEW(c->arena, const struct fs_roce_end *, r->judged + 1),
			    .limit = c->settings->congestion / 100 };

	if (c->arena->failed)
		return;
	measure(&s);
	find_roots(&s);
	for (const struct root *root = s.roots; root < s.roots + s.root_count; root++) {
		if (follow(&s, root) < s.limit)
			continue;
		/* The way from a known root to these may lead over links that are not known. */
		if (!root->is_sure && !s.worst)
			s.worst = root_in_subnets(c);
		if (!root->is_sure && s.worst)
			cut_off += s.victim_count;
		else
			report(&s, root);
	}
	if (cut_off) {
		fs_finding_measure_at(s.worst, 0);
		FS_MEASURE(s.worst, "other_paused_ports", cut_off);
		fs_finding_evidence(s.worst,
				    "{this} more port{s} {was|were} paused, perhaps from here "
				    "too, over links that are not known");
	}
	find_ring(&s);
	find_past_source(&s);
	fs_roce_group(r);
}

const struct fs_rule fs_rule_pauses = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

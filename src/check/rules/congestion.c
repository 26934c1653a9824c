/*
 * A port waits when the switch at its far end cannot pass data on, so waiting spreads backwards
 * from one port. Follow it forwards, and report each root once.
 */
#include "check/rule.h"
#include "model/load.h"

#define FULL_SHARE 0.85 /* headers and credits take some of every link */

enum {
	NAMED_VICTIMS = 3,
	WORST_VICTIMS = 30, /* more ports that are held up do not raise a finding's rank */
};

static const struct fs_fault congested = {
	.kind = FS_KIND_CONGESTION,
	.severity = FS_WARNING,
	.badness = 2,
};

struct load {
	double wait, busy;
	fs_id root; /* FS_NONE until it is known */
	bool visited;
	uint32_t victims;
	struct fs_finding *finding;
};

struct search {
	struct fs_check *c;
	struct load *loads; /* by port */
	double limit;
};

/* The port that holds this one up: one that waits itself, or else one that is full. */
static fs_id downstream(const struct search *s, fs_id id)
{
	const struct fs_fabric *f = s->c->f;
	const struct fs_port *entry = fs_port_peer(f, &f->ports[id]);
	double worst = 0;
	fs_id next = FS_NONE;

	if (s->loads[id].wait < s->limit || !fs_port_on_switch(f, entry))
		return FS_NONE;
	fs_for_each_port(exit, f, fs_port_node(f, entry)) {
		const struct load *load = &s->loads[fs_port_id(f, exit)];
		double score = load->wait >= s->limit	  ? 1 + load->wait
			       : load->busy >= FULL_SHARE ? load->busy
							  : 0;

		if (score > worst && fs_port_peer(f, exit)->node != f->ports[id].node) {
			worst = score;
			next = fs_port_id(f, exit);
		}
	}
	return next;
}

/* In a ring of waiting ports, the root is where the walk closes it. */
static fs_id find_root(struct search *s, fs_id start)
{
	fs_id at = start;

	while (!s->loads[at].visited) {
		fs_id next = downstream(s, at);

		s->loads[at].visited = true;
		at = next == FS_NONE ? at : next;
	}
	fs_id root = s->loads[at].root == FS_NONE ? at : s->loads[at].root;

	for (at = start; at != FS_NONE && s->loads[at].root == FS_NONE; at = downstream(s, at))
		s->loads[at].root = root;
	return root;
}

/* A counter that stopped at its maximum cannot show that a port was not full. */
static bool is_load_known(const struct search *s, const struct fs_port *port)
{
	const struct load *load = &s->loads[fs_port_id(s->c->f, port)];

	return fs_counter_reading(port->growth, FS_XMIT_DATA) == FS_EXACT &&
	       fs_counter_reading(port->growth, FS_XMIT_WAIT) == FS_EXACT && load->busy >= 0 &&
	       load->wait >= 0;
}

/* Of the ports by which the next switch passes on what `root` sends. */
static unsigned count_unknown_exits(const struct search *s, const struct fs_port *root)
{
	const struct fs_fabric *f = s->c->f;
	unsigned unknown = 0;

	fs_for_each_port(exit, f, fs_port_node(f, fs_port_peer(f, root)))
		if (exit->peer != FS_NONE && fs_port_peer(f, exit)->node != root->node)
			unknown += !is_load_known(s, exit);
	return unknown;
}

static void advise(const struct search *s, struct fs_finding *finding, const struct fs_port *root)
{
	if (s->loads[fs_port_id(s->c->f, root)].wait < s->limit)
		return fs_finding_action(
			finding, "More is sent over this link than it can carry. Look at the job's "
				 "pattern, the routes through it, and its width and speed.");
	if (!fs_port_on_switch(s->c->f, fs_port_peer(s->c->f, root)))
		return fs_finding_action(finding,
					 "The host takes data more slowly than it arrives. Check "
					 "its adapter's PCIe link and its load.");
	unsigned unknown = count_unknown_exits(s, root);

	if (!unknown)
		return fs_finding_action(finding, "The next switch is slow to take data, though no "
						  "port of it is full. Check it and this link.");
	FS_MEASURE(finding, "unknown_ports", unknown);
	fs_finding_action(finding, "The cause is here or further on: the load on {this} port{s} of "
				   "the next switch is unknown.");
}

static struct fs_finding *report(struct search *s, fs_id id)
{
	struct fs_check *c = s->c;
	const struct fs_port *root = &c->f->ports[id];
	const struct load *load = &s->loads[id];
	struct fs_finding *finding = fs_check_find_at_port(c, &congested, root);

	fs_finding_summary(finding, "congestion starts at %s, towards %s",
			   fs_name_port(c->names, root),
			   fs_name_port(c->names, fs_port_peer(c->f, root)));
	if (load->wait >= 0)
		FS_MEASURE_LIMIT(finding, "congestion", 100 * load->wait, 100 * s->limit);
	if (load->busy >= 0)
		FS_MEASURE(finding, "utilization", 100 * load->busy);
	FS_MEASURE(finding, "seconds", c->f->growth_ms / 1e3);
	FS_MEASURE(finding, "waiting_ports", load->victims);
	fs_finding_evidence(finding,
			    load->wait >= s->limit
				    ? "it waited to send for {congestion:.0f}%% of {seconds:.3g} "
				      "s; {waiting_ports} port{s} before it waited"
				    : "it was {utilization:.0f}%% full for {seconds:.3g} s; "
				      "{waiting_ports} port{s} before it waited");
	advise(s, finding, root);
	fs_finding_set_harm(
		finding,
		fs_check_harm(c,
			      congested.badness + 3 * fs_share(FS_MIN(load->victims, WORST_VICTIMS),
							       WORST_VICTIMS),
			      root));
	return finding;
}

static void measure(struct search *s)
{
	const struct fs_fabric *f = s->c->f;
	uint32_t stuck = 0, known = 0, unknown = 0;

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];
		struct load *load = &s->loads[id];

		load->root = FS_NONE;
		if (port->peer == FS_NONE)
			continue;
		load->wait = fs_wait_share(f->technology, port, port->growth, f->growth_ms);
		load->busy = fs_busy_share(f->technology, port, port->growth, FS_XMIT_DATA,
					   f->growth_ms);
		if (fs_counter_reading(port->growth, FS_XMIT_WAIT) == FS_AT_LEAST)
			stuck++;
		else if (load->wait >= 0)
			known++;
		else
			unknown++;
	}
	if (stuck)
		fs_findings_not_checked(s->c->findings, FS_TOPIC_CONGESTION,
					"PortXmitWait is stuck at its maximum on %u port%s", stuck,
					fs_plural(stuck));
	if (!stuck && !known)
		fs_findings_not_checked(
			s->c->findings, FS_TOPIC_CONGESTION,
			"the input has no link's PortXmitWait together with its rate");
	else if (unknown)
		fs_findings_not_checked(s->c->findings, FS_TOPIC_CONGESTION,
					"PortXmitWait or the link's rate is unknown on %u port%s",
					unknown, fs_plural(unknown));
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct search s = { .c = c, .limit = c->settings->congestion / 100 };

	if (s.limit <= 0)
		return;
	s.loads = FS_NEW(c->arena, struct load, f->port_count + 1);
	if (!s.loads)
		return;
	measure(&s);
	for (fs_id id = 0; id < f->port_count; id++)
		if (s.loads[id].wait >= s.limit && find_root(&s, id) != id)
			s.loads[s.loads[id].root].victims++;
	for (fs_id id = 0; id < f->port_count; id++) {
		if (s.loads[id].root == FS_NONE)
			continue;
		struct load *root = &s.loads[s.loads[id].root];

		if (!root->finding)
			root->finding = report(&s, s.loads[id].root);
		if (root != &s.loads[id] && root->finding &&
		    root->finding->evidence_count <= NAMED_VICTIMS)
			fs_finding_evidence(root->finding, "%s waited",
					    fs_name_port(c->names, &f->ports[id]));
	}
}

const struct fs_rule fs_rule_congestion = {
	.run = run,
	.scopes = FS_SCOPE_SUBNET | FS_SCOPE_LOAD,
	.needs = FS_NEEDS_GROWTH | FS_NEEDS_CREDITS,
	.reads_traffic = true,
};

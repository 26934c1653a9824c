/* Switches and links that were there and are gone, and nodes that have fallen silent. */
#include "check/counter_limits.h"

/* A host that reboots and is then shut down makes fewer link-downs than this. */
enum { FLAPPING_DOWNS = 4 };

#define FORGET "If it was taken out for good, run `fabscope console clear_inactive`."
#define IF_SILENT                                                                             \
	"Check that it is not hung, that the subnet manager has a route to it, and that its " \
	"M_Key is known."

static const struct fs_fault switch_gone = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_CRITICAL,
	.badness = 10,
	.action = "Check its power and its management port. " FORGET,
};
static const struct fs_fault switch_silent = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_CRITICAL,
	.action = IF_SILENT,
};
static const struct fs_fault host_silent = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_WARNING,
	.action = IF_SILENT,
};
static const struct fs_fault switch_link_down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.action = "Reseat or replace the cable. " FORGET,
};
static const struct fs_fault host_link_down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_INFO,
	.action = "If the host is running, reseat or replace the cable.",
};
static const struct fs_fault flapping = {
	.kind = FS_KIND_LINK_FLAPPING,
	.severity = FS_WARNING,
	.action = "Reseat or replace its cable.",
};

struct losses {
	struct fs_check *c;
	const struct fs_fabric *previous;
	struct fs_naming earlier; /* names in `previous` */
	const uint8_t *marks;	  /* enum fs_port_memory, by port */
};

static bool is_gone(const struct losses *l, const struct fs_node *earlier)
{
	return earlier->type == FS_SWITCH && fs_fabric_node(l->c->f, earlier->guid) == FS_NONE;
}

/* The same port in the previous topology, or NULL. */
static const struct fs_port *earlier_port(const struct losses *l, const struct fs_port *port)
{
	fs_id id = fs_port_at(l->previous, fs_port_node(l->c->f, port)->guid, port->num);

	return id == FS_NONE ? NULL : &l->previous->ports[id];
}

/*
 * A sweep that meets a hung switch knows it only by the ports that lead to it, and takes the key
 * from the first of those. That port, which this returns, gives the alarm the same key.
 */
static const struct fs_port *at_switch(struct losses *l, struct fs_finding *finding,
				       const struct fs_fabric *f, fs_id id)
{
	const struct fs_port *first = NULL;

	fs_for_each_port(port, f, &f->nodes[id]) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (fs_port_far_switch(f, port) != FS_NONE && !is_gone(l, fs_port_node(f, far)) &&
		    (!first || far < first))
			first = far;
	}
	fs_check_at_earlier_port(l->c, finding, f, fs_node_port(f, id, 0));
	if (first)
		fs_check_at_earlier_port(l->c, finding, f, first);
	return first;
}

static void report_gone(struct losses *l, fs_id id)
{
	const struct fs_fabric *f = l->previous;
	const struct fs_node *node = &f->nodes[id];
	unsigned links = 0, hosts = 0;

	fs_for_each_port(port, f, node) {
		links += port->peer != FS_NONE;
		hosts += port->peer != FS_NONE && !fs_port_on_switch(f, fs_port_peer(f, port));
	}
	if (!links)
		return;
	struct fs_finding *finding = fs_check_find(l->c, &switch_gone);

	FS_MEASURE(finding, "links", links);
	FS_MEASURE(finding, "host_links", hosts);
	fs_finding_summary(finding, "%s has left the fabric", fs_name_node(&l->earlier, id));
	fs_finding_evidence(finding,
			    "the switch had {links} link{s}, {host_links} of them to hosts");
	const struct fs_port *first = at_switch(l, finding, f, id);

	fs_for_each_port(port, f, node)
		if (port->peer != FS_NONE && fs_port_peer(f, port) != first)
			fs_check_at_earlier_port(l->c, finding, f, fs_port_peer(f, port));
}

static void judge_silence(struct losses *l, fs_id id)
{
	struct fs_check *c = l->c;
	const struct fs_port *silent = NULL;
	bool is_switch = c->f->nodes[id].type == FS_SWITCH;

	fs_for_each_port(port, c->f, &c->f->nodes[id]) {
		unsigned marks = l->marks[fs_port_id(c->f, port)];

		if (is_switch && marks & FS_PORT_ANSWERS)
			return;
		if (marks & FS_PORT_IS_SILENT)
			silent = port;
	}
	if (!silent)
		return;
	struct fs_finding *finding = fs_check_find(c, is_switch ? &switch_silent : &host_silent);

	fs_finding_summary(finding, "%s does not answer counter queries",
			   fs_name_node(c->names, id));
	if (is_switch) {
		/* Not a fault of the neighbour, so silencing the switch is enough. */
		if (at_switch(l, finding, c->f, id))
			fs_check_join_ends(finding);
		return;
	}
	/* The switch's end comes first, since a sweep that meets the silent host knows only that.
	 */
	if (silent->peer != FS_NONE)
		fs_check_at_port(c, finding, fs_port_peer(c->f, silent));
	fs_check_at_port(c, finding, silent);
	fs_check_join_ends(finding);
}

/* `port` has no peer now; `far`, of the previous topology, is the one that it had. */
static void report_link(struct losses *l, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_check *c = l->c;
	const struct fs_node *other = fs_port_node(l->previous, far);
	const struct fs_port *near = fs_port_peer(l->previous, far);
	bool to_switch = other->type == FS_SWITCH, is_up = port->state > FS_DOWN;
	bool just_now = l->marks[fs_port_id(c->f, port)] & FS_PORT_WAS_LINKED;

	/* One end speaks for a link between switches. A host that is switched off is news once. */
	if (to_switch ? is_gone(l, other) || other->guid < fs_port_node(c->f, port)->guid
		      : !is_up && !just_now)
		return;
	const struct fs_fault *down = to_switch ? &switch_link_down : &host_link_down;
	struct fs_finding *finding = fs_check_find(c, is_up && !to_switch ? &host_silent : down);
	bool far_first = to_switch && fs_naming_lower(&l->earlier, near, far) == far;

	if (is_up && !to_switch)
		fs_finding_summary(finding, "%s does not answer, though its link to %s is up",
				   fs_name_node(&l->earlier, far->node),
				   fs_name_port(c->names, port));
	else
		fs_finding_summary(finding, "the link from %s is down",
				   fs_name_link(&l->earlier, near));
	if (far_first)
		fs_check_at_earlier_port(c, finding, l->previous, far);
	fs_check_at_port(c, finding, port);
	if (!far_first)
		fs_check_at_earlier_port(c, finding, l->previous, far);
	fs_check_join_ends(finding);
}

/* The rule on errors needs both ends, but a link that flaps fast may be down at every discovery. */
static void judge_flapping(struct fs_check *c, const struct fs_port *port)
{
	if (fs_counter_value(port->growth, FS_LINK_DOWNED) < FLAPPING_DOWNS ||
	    fs_check_limit(c, FS_LINK_DOWNED) < 0)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &flapping, port);

	fs_check_measure_counter(c, finding, port, FS_LINK_DOWNED);
	FS_MEASURE(finding, "seconds", c->f->growth_ms / 1e3);
	fs_finding_summary(finding, "%s keeps going down, and is down now",
			   fs_name_port(c->names, port));
	fs_finding_evidence(finding, "{link_downed} link-down{s} within {seconds:.0f} s");
}

/* Something is cabled there that has never answered, so no other finding speaks of it. */
static void judge_newcomer(struct losses *l, const struct fs_gap *gap)
{
	struct fs_check *c = l->c;
	const struct fs_port *port = fs_gap_silent_port(c->f, gap);
	const struct fs_port *earlier = port ? earlier_port(l, port) : NULL;

	if (!earlier || earlier->peer != FS_NONE || port->peer != FS_NONE ||
	    !(l->marks[fs_port_id(c->f, port)] & FS_PORT_WATCHED))
		return;
	fs_finding_summary(fs_check_find_at_port(c, &host_silent, port),
			   "the link of %s is up, but what is behind it does not answer",
			   fs_name_port(c->names, port));
}

static void run(struct fs_check *c)
{
	const struct fs_memory *memory = c->facts->memory;
	const struct fs_fabric *f = c->f, *previous = memory->previous;
	struct losses l = {
		.c = c, .previous = previous, .earlier = { .f = previous }, .marks = memory->ports
	};

	for (fs_id id = 0; id < previous->node_count; id++)
		if (memory->watched_nodes[id] && is_gone(&l, &previous->nodes[id]))
			report_gone(&l, id);
	for (fs_id id = 0; id < f->node_count; id++)
		judge_silence(&l, id);
	for (uint32_t i = 0; i < f->gap_count; i++)
		judge_newcomer(&l, &f->gaps[i]);
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (!(l.marks[id] & FS_PORT_WATCHED) || port->peer != FS_NONE)
			continue;
		const struct fs_port *earlier = earlier_port(&l, port);

		if (earlier && earlier->peer != FS_NONE)
			report_link(&l, port, fs_port_peer(previous, earlier));
		judge_flapping(c, port);
	}
	c->arena->failed |= fs_naming_free(&l.earlier) != 0;
}

const struct fs_rule fs_rule_losses = { .run = run,
					.scopes = FS_SCOPE_NEW_FAULTS,
					.needs = FS_NEEDS_MEMORY };

/* Broken and unknown routes, and uneven use of uplinks. */
#include <math.h>

#include "check/check.h"

const char fs_check_table_fault[] = "route-broken";

static const struct fs_port *exit_port(const struct fs_fabric *f,
				       const struct fs_route_fault *fault)
{
	return fs_node_port(f, fault->node, fault->exit) ?: fs_node_port(f, fault->node, 0);
}

static const char *destinations(struct fs_check *c, const struct fs_route_fault *fault)
{
	const char *first = fs_check_port_name(c, &c->f->ports[fault->first_destination]);

	if (fault->lid_count == 1)
		return fs_check_text(c, "LID %u (%s)", fault->first_lid, first);
	return fs_check_text(c, "%s LIDs, such as %u (%s),", fs_grouped(fault->lid_count).text,
			     fault->first_lid, first);
}

/* Lists the ports of the loop itself, which follows the way into it. */
static void add_loop(struct fs_check *c, struct fs_finding *finding,
		     const struct fs_route_fault *fault)
{
	const struct fs_fabric *f = c->f;
	fs_id node = fault->node;

	do {
		const struct fs_port *port =
			&f->ports[f->nodes[node].first_port +
				  fs_table_byte(f->nodes[node].sw->lft, fault->first_lid, 0)];

		if (finding && finding->evidence_count <= FS_CHECK_CLASS)
			fs_finding_evidence(&c->findings, finding, "%s sends it to %s",
					    fs_check_port_name(c, port),
					    fs_check_node_name(c, f->ports[port->peer].node));
		fs_check_at_port(c, finding, port);
		node = f->ports[port->peer].node;
	} while (node != fault->node);
}

static const char *summary(struct fs_check *c, const struct fs_route_fault *fault, uint32_t count)
{
	const struct fs_port *exit = exit_port(c->f, fault);
	const char *name = fs_check_node_name(c, fault->node), *lids = destinations(c, fault);

	switch (fault->end) {
	case FS_ROUTE_HOLE:
		if (count > 1)
			return fs_check_text(c, "%s %s no route in %u switches", lids,
					     fault->lid_count > 1 ? "have" : "has", count);
		return fs_check_text(c, "%s %s no route in %s", lids,
				     fault->lid_count > 1 ? "have" : "has", name);
	case FS_ROUTE_DEAD_PORT:
		if (count > 1)
			return fs_check_text(
				c, "the tables still route over %u ports that have no working link",
				count);
		return fs_check_text(c, "%s sends %s out of port %u, which has no working link",
				     name, lids, fault->exit);
	case FS_ROUTE_WRONG_END:
		return fs_check_text(c, "%s delivers %s to %s", name, lids,
				     fault->exit ? fs_check_port_name(c, fs_port_peer(c->f, exit))
						 : "itself");
	default:
		return fs_check_text(c, "packets for %s circle through %s", lids, name);
	}
}

static bool lid_is_shared(const struct fs_fabric *f, const struct fs_route_fault *fault)
{
	const struct fs_port *reached =
		fault->exit ? fs_port_peer(f, exit_port(f, fault)) : exit_port(f, fault);

	return fault->end == FS_ROUTE_WRONG_END && fault->lid_count <= 1U << reached->lmc &&
	       fault->first_lid - reached->lid < 1U << reached->lmc;
}

/* Holes for the same LIDs in several switches have one cause, and so have stale tables. */
static bool have_one_cause(const struct fs_route_fault *a, const struct fs_route_fault *b)
{
	return a->end == b->end && a->to_hosts == b->to_hosts &&
	       (a->end == FS_ROUTE_DEAD_PORT ||
		(a->end == FS_ROUTE_HOLE && a->lid_hash == b->lid_hash));
}

static void report_broken(struct fs_check *c, const struct fs_route_fault *faults, uint32_t count)
{
	struct fs_findings *list = &c->findings;
	uint64_t paths = 0;

	if (lid_is_shared(c->f, faults))
		return;
	for (uint32_t i = 0; i < count; i++)
		paths += faults[i].paths;
	struct fs_finding *finding = fs_finding_add(list, fs_check_table_fault, FS_CRITICAL, "%s",
						    summary(c, faults, count));

	fs_finding_evidence(list, finding, "this breaks %s route%s, such as that from %s",
			    fs_grouped(paths).text, fs_plural(paths),
			    fs_check_port_name(c, &c->f->ports[faults->first_source]));
	for (uint32_t i = 0; i < count; i++) {
		if (count > 1 && i < FS_CHECK_CLASS)
			fs_finding_evidence(list, finding, "%s", summary(c, &faults[i], 1));
		if (faults[i].end == FS_ROUTE_LOOP)
			add_loop(c, finding, &faults[i]);
		else
			fs_check_at_port(c, finding, exit_port(c->f, &faults[i]));
	}
	fs_finding_action(list, finding, "%s",
			  faults->end == FS_ROUTE_DEAD_PORT
				  ? "The tables are older than the cabling. See that the subnet "
				    "manager runs, and have it sweep."
				  : "Have the subnet manager reroute. If that does not mend it, "
				    "read its log and check its routing engine.");
	fs_finding_set_harm(finding,
			    8 * (1 + log1p(paths) / log1p(FS_MAX(c->routes.pairs, paths)) / 2));
}

/* The finding about a silent port tells of the routes that end there. */
static bool is_unexplained(const struct fs_check *c, const struct fs_route_fault *fault)
{
	return fault->end == FS_ROUTE_UNKNOWN && fault->to_hosts &&
	       !c->silent[fs_port_id(c->f, exit_port(c->f, fault))];
}

static void report_unknown(struct fs_check *c)
{
	struct fs_finding *finding = fs_finding_add(
		&c->findings, "incomplete-input", FS_WARNING,
		"the routes of %s of %s pairs cannot be followed",
		fs_grouped(c->routes.unknown).text, fs_grouped(c->routes.pairs).text);

	for (const struct fs_route_fault *fault = c->routes.faults;
	     fault < c->routes.faults + c->routes.fault_count; fault++) {
		if (!is_unexplained(c, fault))
			continue;
		if (finding && finding->evidence_count < FS_CHECK_CLASS)
			fs_finding_evidence(&c->findings, finding,
					    fault->exit == FS_NO_PORT
						    ? "%s: the input lacks the entries for %u LID%s"
						    : "%s: a node that is not known gets the "
						      "packets for %u LID%s",
					    fs_check_port_name(c, exit_port(c->f, fault)),
					    fault->lid_count, fs_plural(fault->lid_count));
		fs_check_at_port(c, finding, exit_port(c->f, fault));
	}
	fs_finding_action(&c->findings, finding,
			  "Collect the tables again. These routes are unknown, not broken.");
	fs_finding_set_harm(finding, 15);
}

static void check_faults(struct fs_check *c)
{
	struct fs_check_class to_switches = {
		fs_check_table_fault,
		FS_INFO,
		3,
		"switches misroute packets from hosts to switches or routers",
		"Hosts cannot read those switches' counters. Some routing engines leave it so.",
		true
	};
	const struct fs_route_fault *faults = c->routes.faults;
	bool stale = false, unexplained = false;

	for (uint32_t i = 0; i < c->routes.fault_count; i++) {
		stale |= faults[i].end == FS_ROUTE_DEAD_PORT && faults[i].to_hosts;
		unexplained |= is_unexplained(c, &faults[i]);
	}
	for (uint32_t first = 0, last; first < c->routes.fault_count; first = last) {
		const struct fs_route_fault *fault = &faults[first];

		for (last = first + 1;
		     last < c->routes.fault_count && have_one_cause(fault, &faults[last]);)
			last++;
		if (fault->end != FS_ROUTE_UNKNOWN && fault->to_hosts)
			report_broken(c, fault, last - first);
		else if (fault->end != FS_ROUTE_UNKNOWN && !lid_is_shared(c->f, fault) &&
			 !(stale && fault->end == FS_ROUTE_DEAD_PORT))
			fs_check_class_add(c, &to_switches,
					   &c->f->ports[c->f->nodes[fault->node].first_port], "%s",
					   summary(c, fault, last - first));
	}
	fs_check_class_end(c, &to_switches);
	if (c->routes.unknown && unexplained)
		report_unknown(c);
}

/* By exit, the entries for the hosts' LIDs. */
static void count_entries(const struct fs_check *c, const struct fs_switch *sw, uint32_t *entries)
{
	for (uint32_t i = 0; i < c->graph.host_count; i++)
		fs_for_each_lid(lid, &c->f->ports[c->graph.hosts[i]])
			entries[fs_table_byte(sw->lft, lid, FS_NO_PORT)]++;
}

/* Paths alone mislead where a switch serves few destinations, so its table must be lopsided too. */
static void check_balance(struct fs_check *c, const struct fs_node *node,
			  struct fs_check_class *uneven)
{
	const struct fs_fabric *f = c->f;
	const struct fs_port *busiest = NULL;
	double paths = 0, links = 0, entries = 0, limit = c->settings->uplink_imbalance;

	fs_for_each_port(port, f, node) {
		if (!fs_tiers_leads_on(&c->tiers, f, port) || !fs_port_usable(port))
			continue;
		paths += c->routes.paths[fs_port_id(f, port)];
		links++;
		if (!busiest ||
		    c->routes.paths[fs_port_id(f, port)] > c->routes.paths[fs_port_id(f, busiest)])
			busiest = port;
	}
	double most = busiest ? c->routes.paths[fs_port_id(f, busiest)] : 0;

	/* Two uplinks cannot differ by more than all and nothing. */
	if (links < 2 || !most || (most * links <= limit * paths && most < paths))
		return;
	uint32_t by_exit[FS_NO_PORT + 1] = { 0 };

	count_entries(c, node->sw, by_exit);
	fs_for_each_port(port, f, node)
		entries += fs_tiers_leads_on(&c->tiers, f, port) ? by_exit[port->num] : 0;
	double own = by_exit[busiest->num];

	if ((own * links > limit * entries || own == entries) &&
	    own >= entries / links + FS_CHECK_CLASS)
		fs_check_class_add(c, uneven, busiest,
				   "%s carries %.0f%% of the routes over its switch's %.0f %s",
				   fs_check_port_name(c, busiest), 100 * most / paths, links,
				   c->tiers.is_tree ? "uplinks" : "links to other switches");
}

static void note_coverage(struct fs_check *c)
{
	unsigned adaptive = 0, unknown = 0;

	for (uint32_t i = 0; i < c->graph.switch_count; i++) {
		adaptive += !!(c->graph.switches[i].sw->flags & FS_SWITCH_ADAPTIVE);
		unknown += !(c->graph.switches[i].sw->flags & FS_SWITCH_ADAPTIVE_KNOWN);
	}
	if (adaptive || unknown)
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_ADAPTIVE_ROUTING,
			"it %s, so the results for routes hold for the static tables only",
			adaptive ? "is on" : "may be on");
}

static void run(struct fs_check *c)
{
	struct fs_check_class uneven = { "route-imbalance",
					 c->tiers.is_tree ? FS_WARNING : FS_INFO,
					 3,
					 "switches load their links unevenly",
					 "Have the subnet manager route afresh, and check that its "
					 "routing engine suits this topology.",
					 !c->tiers.is_tree };

	if (!c->has_routes) {
		fs_findings_not_checked(&c->findings, FS_TOPIC_ROUTES, "%s",
					c->unmanaged ? "no subnet manager has set any"
					: c->f->content & FS_HAS_TOPOLOGY
						? "the input has no forwarding tables"
						: "the input has no topology");
		return;
	}
	check_faults(c);
	for (uint32_t i = 0; i < c->graph.switch_count; i++)
		if (!c->graph.switches[i].sw->lft_unread)
			check_balance(c, &c->f->nodes[c->graph.switches[i].node], &uneven);
	fs_check_class_end(c, &uneven);
	note_coverage(c);
}

const struct fs_check_rule fs_check_forwarding = { run };

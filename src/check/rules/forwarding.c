/* Routes that are broken, or that cannot be followed. */
#include <inttypes.h>
#include <math.h>

#include "check/plane_faults.h"

/* Listing the hosts behind a fault reads a whole table, so one finding reads only so many. */
enum { MOST_TABLES_SEARCHED = 64 };

#define REROUTE                                                                                 \
	"Have the subnet manager reroute. If that does not fix it, read its log and check its " \
	"routing engine."

static const struct fs_fault broken[] = {
	[FS_ROUTE_HOLE] = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "hole",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = REROUTE,
},
	[FS_ROUTE_DEAD_PORT] = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "dead-port",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = "The tables are older than the cabling. Check that the subnet manager runs, and have it sweep.",
},
	[FS_ROUTE_WRONG_END] = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "wrong-end",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = REROUTE,
},
	[FS_ROUTE_LOOP] = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "loop",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = REROUTE,
},
};
static const struct fs_fault to_switches = {
	.kind = FS_KIND_ROUTE_BROKEN,
	.aspect = "to-switches",
	.severity = FS_INFO,
	.badness = 3,
	.action = "Hosts cannot read those switches' counters. Some routing engines do this by "
		  "design.",
	.many = "switches misroute packets from hosts to switches or routers",
	.folds_from = 2,
};
/* What is unknown qualifies every other finding, so it ranks first in its severity. */
static const struct fs_fault unknown = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "routes",
	.severity = FS_WARNING,
	.badness = 10,
	.action = "Collect the tables again. These routes are unknown, not broken.",
};

static const struct fs_port *exit_port(const struct fs_fabric *f,
				       const struct fs_route_fault *fault)
{
	return fs_node_port(f, fault->node, fault->exit) ?: fs_node_port(f, fault->node, 0);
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

		if (finding && finding->evidence_count <= FS_MANY)
			fs_finding_evidence(finding, "%s sends it to %s",
					    fs_name_port(c->names, port),
					    fs_name_node(c->names, f->ports[port->peer].node));
		fs_check_at_port(c, finding, port);
		node = f->ports[port->peer].node;
	} while (node != fault->node);
}

/* Measures the fault at the finding's current place, and says what it is. */
static const char *describe(struct fs_check *c, struct fs_finding *finding,
			    const struct fs_route_fault *fault, uint32_t switches)
{
	const char *name = fs_name_node(c->names, fault->node);

	FS_MEASURE(finding, "lids", fault->lid_count);
	FS_MEASURE(finding, "lid", fault->first_lid);
	const char *lids = fs_finding_text(
		finding,
		fault->lid_count == 1 ? "LID {lid:d} (%s)" : "{lids} LIDs, such as {lid:d} (%s),",
		fs_name_port(c->names, &c->f->ports[fault->first_destination]));
	const char *has = fault->lid_count == 1 ? "has" : "have";

	switch (fault->end) {
	case FS_ROUTE_HOLE:
		if (switches > 1)
			return fs_finding_text(finding, "%s %s no route in {count} switches", lids,
					       has);
		return fs_finding_text(finding, "%s %s no route in %s", lids, has, name);
	case FS_ROUTE_DEAD_PORT:
		if (switches > 1)
			return fs_finding_text(finding, "the tables still route over {count} ports "
							"that have no working link");
		return fs_finding_text(finding,
				       "%s sends %s out of port %u, which has no working link",
				       name, lids, fault->exit);
	case FS_ROUTE_WRONG_END:
		return fs_finding_text(
			finding, "%s delivers %s to %s", name, lids,
			fault->exit
				? fs_name_port(c->names, fs_port_peer(c->f, exit_port(c->f, fault)))
				: "itself");
	default:
		return fs_finding_text(finding, "packets for %s go round in a loop through %s",
				       lids, name);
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

/* The end port of a host, if the switch's table treats this LID as it does the fault's first. */
static const struct fs_port *lost_alike(const struct fs_fabric *f,
					const struct fs_route_fault *fault, uint32_t lid)
{
	const struct fs_table *lft = f->nodes[fault->node].sw->lft;

	if (fs_table_byte(lft, lid, FS_NO_PORT) != fs_table_byte(lft, fault->first_lid, FS_NO_PORT))
		return NULL;
	fs_id end = fs_fabric_port_by_lid(f, lid);
	const struct fs_port *reached = fs_port_peer(f, exit_port(f, fault));

	if (end == FS_NONE || !fs_node_is_host(fs_port_node(f, &f->ports[end])) ||
	    (reached && fs_is_one_port(f, &f->ports[end], reached)))
		return NULL;
	return &f->ports[end];
}

/*
 * The hosts that cannot be reached suffer, not one to which their packets stray. A table may also
 * hold entries that no route uses; then only the first destination is certain.
 */
static void list_unreachable(struct fs_check *c, struct fs_finding *finding,
			     const struct fs_route_fault *fault)
{
	const struct fs_table *lft = c->f->nodes[fault->node].sw->lft;
	uint32_t end = fault->lid_count > 1 && lft ? lft->size : 0, alike = 0;

	fs_check_host_suffers(c, finding, c->f->ports[fault->first_destination].node);
	for (uint32_t lid = 1; lid < end; lid++)
		alike += lost_alike(c->f, fault, lid) != NULL;
	for (uint32_t lid = 1; alike == fault->lid_count && lid < end; lid++)
		if (lost_alike(c->f, fault, lid))
			fs_check_host_suffers(c, finding, lost_alike(c->f, fault, lid)->node);
}

static void report_broken(struct fs_check *c, const struct fs_route_fault *faults, uint32_t count)
{
	struct fs_finding *finding = fs_check_find(c, &broken[faults->end]);
	uint64_t paths = 0;

	for (uint32_t i = 0; i < count; i++)
		paths += faults[i].paths;
	for (uint32_t i = 0; i < FS_MIN(count, MOST_TABLES_SEARCHED); i++)
		list_unreachable(c, finding, &faults[i]);
	FS_MEASURE(finding, "count", count);
	FS_MEASURE(finding, "routes", paths);
	fs_finding_summary(finding, "%s", describe(c, finding, faults, count));
	fs_finding_evidence(finding, "this breaks {routes} route{s}, such as one from %s",
			    fs_name_port(c->names, &c->f->ports[faults->first_source]));
	if (faults->end == FS_ROUTE_LOOP)
		add_loop(c, finding, faults);
	for (uint32_t i = 0; i < count && faults->end != FS_ROUTE_LOOP; i++) {
		fs_check_at_port(c, finding, exit_port(c->f, &faults[i]));
		FS_MEASURE(finding, "routes", faults[i].paths);
		if (count > 1 && i < FS_MANY)
			fs_finding_evidence(finding, "%s", describe(c, finding, &faults[i], 1));
	}
	/* One switch can lack routes to several sets of hosts, and each set is a finding. */
	if (faults->end == FS_ROUTE_HOLE) {
		const struct fs_port *lost = &c->f->ports[faults->first_destination];

		fs_finding_set_subject(finding, "0x%016" PRIx64 "/0x%016" PRIx64,
				       c->f->nodes[faults->node].guid,
				       fs_port_node(c->f, lost)->guid);
	}
	double share = log1p(paths) / log1p(FS_MAX(c->facts->routes.pairs, paths));

	fs_finding_set_harm(finding, broken[faults->end].badness * (1 + share / 2));
}

static void report_to_switches(struct fs_check *c, const struct fs_route_fault *faults,
			       uint32_t count)
{
	struct fs_finding *finding =
		fs_check_find_at_port(c, &to_switches, fs_node_port(c->f, faults->node, 0));

	FS_MEASURE(finding, "count", count);
	fs_finding_summary(finding, "%s", describe(c, finding, faults, count));
}

/* The finding about a silent port tells of the routes that end there. */
static bool is_unexplained(const struct fs_check *c, const struct fs_route_fault *fault)
{
	return fault->end == FS_ROUTE_UNKNOWN && fault->to_hosts &&
	       !c->facts->silent[fs_port_id(c->f, exit_port(c->f, fault))];
}

static void report_unknown(struct fs_check *c)
{
	const struct fs_routes *routes = &c->facts->routes;
	struct fs_finding *finding = fs_check_find(c, &unknown);
	uint32_t listed = 0;

	fs_finding_set_subject(finding, "all");
	FS_MEASURE(finding, "routes", routes->unknown);
	FS_MEASURE(finding, "pairs", routes->pairs);
	fs_finding_summary(finding, "the routes of {routes} of {pairs} pairs cannot be followed");
	for (uint32_t i = 0; i < routes->fault_count; i++) {
		const struct fs_route_fault *fault = &routes->faults[i];

		if (!is_unexplained(c, fault))
			continue;
		fs_check_at_port(c, finding, exit_port(c->f, fault));
		FS_MEASURE(finding, "lids", fault->lid_count);
		if (listed++ < FS_MANY)
			fs_finding_evidence(
				finding,
				fault->exit == FS_NO_PORT
					? "%s: the input lacks the entries for {lids} LID{s}"
					: "%s: a node that is not known gets the packets for "
					  "{lids} LID{s}",
				fs_name_port(c->names, exit_port(c->f, fault)));
	}
}

/* Switches may well be reached over the management links, where the analysis does not follow. */
static bool is_for_management(const struct fs_fabric *f, const struct fs_route_fault *fault)
{
	return !fault->to_hosts && fs_link_is_management(f, exit_port(f, fault));
}

static void check_faults(struct fs_check *c)
{
	uint32_t count;
	const struct fs_route_fault *faults = fs_faults_beside_planes(c, &count);
	bool stale = false, unexplained = false;

	for (uint32_t i = 0; i < count; i++) {
		stale |= faults[i].end == FS_ROUTE_DEAD_PORT && faults[i].to_hosts;
		unexplained |= is_unexplained(c, &faults[i]);
	}
	for (uint32_t first = 0, last; first < count; first = last) {
		const struct fs_route_fault *fault = &faults[first];

		for (last = first + 1; last < count && have_one_cause(fault, &faults[last]);)
			last++;
		/* A LID that two ports have is the fault of the LID, not of the table. */
		if (fault->end == FS_ROUTE_UNKNOWN || lid_is_shared(c->f, fault) ||
		    is_for_management(c->f, fault))
			continue;
		if (fault->to_hosts)
			report_broken(c, fault, last - first);
		else if (!stale || fault->end != FS_ROUTE_DEAD_PORT)
			report_to_switches(c, fault, last - first);
	}
	if (c->facts->routes.unknown && unexplained)
		report_unknown(c);
}

static void note_coverage(struct fs_check *c)
{
	unsigned adaptive = 0, unsure = 0;

	for (uint32_t i = 0; i < c->facts->graph.switch_count; i++) {
		adaptive += !!(c->facts->graph.switches[i].sw->flags & FS_SWITCH_ADAPTIVE);
		unsure += !(c->facts->graph.switches[i].sw->flags & FS_SWITCH_ADAPTIVE_KNOWN);
	}
	if (adaptive || unsure)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_ADAPTIVE_ROUTING,
			"it %s, so the results for routes hold for the static tables only",
			adaptive ? "is on" : "may be on");
}

static void run(struct fs_check *c)
{
	check_faults(c);
	note_coverage(c);
}

const struct fs_rule fs_rule_forwarding = {
	.run = run,
	.needs = FS_NEEDS_TOPOLOGY | FS_NEEDS_ACTIVE_LINKS | FS_NEEDS_ROUTES,
	.topic = FS_TOPIC_ROUTES,
};

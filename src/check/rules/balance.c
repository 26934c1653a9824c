/* Switches whose tables send far more over one uplink than over the others. */
#include "check/rule.h"

#define REROUTE \
	"Have the subnet manager reroute, and check that its routing engine suits this topology."

/*
 * When all hosts send to all, an uplink with more routes than a host's own link is the bottleneck.
 * Whole routes never divide evenly, so a little more is no fault.
 */
#define HARMFUL_LOAD 1.5

static const struct fs_fault uneven_tree = {
	.kind = FS_KIND_ROUTE_IMBALANCE,
	.severity = FS_WARNING,
	.badness = 3,
	.action = REROUTE,
	.many = "switches load their links unevenly",
};
/* Other topologies are often uneven by design. */
static const struct fs_fault uneven_mesh = {
	.kind = FS_KIND_ROUTE_IMBALANCE,
	.severity = FS_INFO,
	.badness = 3,
	.action = REROUTE,
	.many = "switches load their links unevenly",
	.folds_from = 2,
};

/* A switch with links to spare can use them unevenly, and slow no job. */
static const struct fs_fault uneven_with_room = {
	.kind = FS_KIND_ROUTE_IMBALANCE,
	.severity = FS_INFO,
	.badness = 1,
	.action = "No action is needed while the hosts' own links are about as busy.",
	.many = "switches load their uplinks unevenly, but have bandwidth to spare",
	.group = "spare",
	.folds_from = 2,
};

/* The mean of the hosts' links. */
struct host_link {
	double paths, gbps; /* `gbps` is 0 if any rate is unknown */
};

static struct host_link mean_host_link(const struct fs_check *c)
{
	const struct fs_route_graph *graph = &c->facts->graph;
	struct host_link mean = { 0 };
	bool all_known = true;

	for (uint32_t i = 0; i < graph->host_count; i++) {
		const struct fs_port *port = &c->f->ports[graph->hosts[i]];
		double gbps = fs_link_gbps(c->f, port);

		mean.paths += (double)c->facts->routes.paths[port->peer] / graph->host_count;
		mean.gbps += gbps / graph->host_count;
		all_known &= gbps > 0;
	}
	if (!all_known)
		mean.gbps = 0;
	return mean;
}

/* How busy a port is when all hosts send to all, where a host's link is 1. */
static double load_of(const struct fs_check *c, const struct fs_port *port, struct host_link host)
{
	double load = c->facts->routes.paths[fs_port_id(c->f, port)] / host.paths;
	double gbps = fs_link_gbps(c->f, port);

	return gbps && host.gbps ? load * host.gbps / gbps : load;
}

/* By exit, the entries for the hosts' LIDs. */
static void count_entries(const struct fs_check *c, const struct fs_node *node, uint32_t *entries)
{
	unsigned plane = fs_plane_at(c->f, &c->f->ports[node->first_port]);

	for (uint32_t i = 0; i < c->facts->graph.host_count; i++) {
		const struct fs_port *host = &c->f->ports[c->facts->graph.hosts[i]];

		fs_for_each_lid(lid, host)
			entries[fs_table_byte(node->sw->lft, lid, FS_NO_PORT)] +=
				fs_plane_at(c->f, host) == plane;
	}
}

/* Paths alone mislead where a switch serves few destinations, so its table must be lopsided too. */
static void judge_switch(struct fs_check *c, const struct fs_node *node, struct host_link host)
{
	const struct fs_fabric *f = c->f;
	const struct fs_port *busiest = NULL;
	double paths = 0, links = 0, entries = 0, limit = c->settings->uplink_imbalance;

	fs_for_each_port(port, f, node) {
		if (!fs_tiers_leads_on(&c->facts->tiers, f, port) || !fs_port_usable(port))
			continue;
		paths += c->facts->routes.paths[fs_port_id(f, port)];
		links++;
		if (!busiest || c->facts->routes.paths[fs_port_id(f, port)] >
					c->facts->routes.paths[fs_port_id(f, busiest)])
			busiest = port;
	}
	double most = busiest ? c->facts->routes.paths[fs_port_id(f, busiest)] : 0;

	/* Two uplinks cannot differ by more than all and nothing. */
	if (links < 2 || !most || (most * links <= limit * paths && most < paths))
		return;
	uint32_t by_exit[FS_NO_PORT + 1] = { 0 };

	count_entries(c, node, by_exit);
	fs_for_each_port(port, f, node)
		entries += fs_tiers_leads_on(&c->facts->tiers, f, port) ? by_exit[port->num] : 0;
	double own = by_exit[busiest->num], mean = entries / links;

	if ((own <= limit * mean && own < entries) || own < mean + FS_MANY)
		return;
	bool is_tree = c->facts->tiers.is_tree;
	double load = load_of(c, busiest, host);
	const struct fs_fault *in_tree = load > HARMFUL_LOAD ? &uneven_tree : &uneven_with_room;
	struct fs_finding *finding =
		fs_check_find_at_port(c, is_tree ? in_tree : &uneven_mesh, busiest);

	FS_MEASURE_LIMIT(finding, "load", load, HARMFUL_LOAD);
	fs_finding_evidence(
		finding,
		"when all hosts send to all, it is {load:.1f} times as busy as a host's link");
	FS_MEASURE_LIMIT(finding, "uplink_imbalance", most * links / paths, limit);
	FS_MEASURE(finding, "percent_of_routes", 100 * most / paths);
	FS_MEASURE(finding, "links", (unsigned)links);
	fs_finding_summary(
		finding,
		"%s carries {percent_of_routes:.0f}%% of the routes over its switch's {links} %s",
		fs_name_port(c->names, busiest), is_tree ? "uplinks" : "links to other switches");
}

static void run(struct fs_check *c)
{
	const struct fs_route_graph *graph = &c->facts->graph;
	struct host_link host = mean_host_link(c);

	for (uint32_t i = 0; i < graph->switch_count; i++)
		if (!graph->switches[i].sw->lft_unread)
			judge_switch(c, &c->f->nodes[graph->switches[i].node], host);
}

const struct fs_rule fs_rule_balance = { .run = run, .needs = FS_NEEDS_ROUTES };

/* Switches whose tables send far more over one uplink than over the others. */
#include "check/rule.h"

#define REROUTE \
	"Have the subnet manager reroute, and check that its routing engine suits this topology."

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
	.always_folds = true,
};

/* By exit, the entries for the hosts' LIDs. */
static void count_entries(const struct fs_check *c, const struct fs_switch *sw, uint32_t *entries)
{
	for (uint32_t i = 0; i < c->facts->graph.host_count; i++)
		fs_for_each_lid(lid, &c->f->ports[c->facts->graph.hosts[i]])
			entries[fs_table_byte(sw->lft, lid, FS_NO_PORT)]++;
}

/* Paths alone mislead where a switch serves few destinations, so its table must be lopsided too. */
static void judge_switch(struct fs_check *c, const struct fs_node *node)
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

	count_entries(c, node->sw, by_exit);
	fs_for_each_port(port, f, node)
		entries += fs_tiers_leads_on(&c->facts->tiers, f, port) ? by_exit[port->num] : 0;
	double own = by_exit[busiest->num], mean = entries / links;

	if ((own <= limit * mean && own < entries) || own < mean + FS_MANY)
		return;
	bool is_tree = c->facts->tiers.is_tree;
	struct fs_finding *finding =
		fs_check_find_at_port(c, is_tree ? &uneven_tree : &uneven_mesh, busiest);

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

	for (uint32_t i = 0; i < graph->switch_count; i++)
		if (!graph->switches[i].sw->lft_unread)
			judge_switch(c, &c->f->nodes[graph->switches[i].node]);
}

const struct fs_rule fs_rule_balance = { .run = run, .needs = FS_NEEDS_ROUTES };

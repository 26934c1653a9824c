#include "check/facts.h"

#include "check/host_witness.h"
#include "model/plane_reach.h"

/* Links are up, but none is Active. */
static bool is_unmanaged(const struct fs_fabric *f)
{
	bool any_waiting = false;

	for (uint32_t i = 0; i < f->link_count; i++) {
		if (f->ports[f->links[i]].state == FS_ACTIVE)
			return false;
		any_waiting |= f->ports[f->links[i]].state == FS_INIT;
	}
	return any_waiting;
}

static bool has_table(const struct fs_switch *sw)
{
	for (uint32_t lid = 1; sw && sw->lft && lid < FS_MAX(sw->lft->size, 2); lid++)
		if (fs_lft_known(sw, lid))
			return true;
	return false;
}

/* The analysis sees only the pairs that are both in some plane. */
static void add_pairs_of_no_plane(struct fs_facts *facts)
{
	uint64_t hidden = fs_pairs_on_hidden_chips(facts->f, facts->silent, &facts->arena);
	struct fs_plane_sets sets;

	fs_plane_sets_count(&sets, facts->f);
	facts->routes.pairs += sets.pairs_apart + hidden;
	facts->routes.unknown += hidden;
	*(facts->partial ? &facts->routes.unknown : &facts->routes.broken) += sets.pairs_apart;
}

static int find_routes(struct fs_facts *facts)
{
	const struct fs_fabric *f = facts->f;
	bool any_table = false;

	for (fs_id id = 0; id < f->node_count && !any_table; id++)
		any_table = has_table(f->nodes[id].sw);
	if (!any_table || !(f->content & FS_HAS_TOPOLOGY) || facts->unmanaged ||
	    facts->has_unsettled_tables || (f->planes && f->planes->are_joined))
		return 0;
	int status = fs_route_graph_init(&facts->graph, f)
			     ?: fs_routes_analyse(&facts->routes, &facts->graph, FS_ROUTES_TUNED);

	facts->has_routes = !status;
	if (!status && f->planes)
		add_pairs_of_no_plane(facts);
	return status || facts->arena.failed ? -ENOMEM : 0;
}

/* A host's one port is a port for each plane in the fabric, or for each member of a bond. */
static void note_host_port(struct fs_facts *facts, const struct fs_host_port *local)
{
	const struct fs_fabric *f = facts->f;
	const struct fs_port *port = &f->ports[local->port];

	fs_for_each_plane(plane, f, port) facts->host_ports[fs_port_id(f, plane)] = local;
	if (!facts->technology->is_read_by_device)
		return;
	fs_for_each_port(member, f, fs_port_node(f, port))
		if (member->num && !facts->host_ports[fs_port_id(f, member)])
			facts->host_ports[fs_port_id(f, member)] = local;
}

const struct fs_site_host *fs_facts_host_of_node(const struct fs_facts *facts, fs_id node)
{
	if (!facts->host_ports || node == FS_NONE)
		return NULL;
	fs_for_each_port(port, facts->f, &facts->f->nodes[node]) {
		const struct fs_host_port *local = facts->host_ports[fs_port_id(facts->f, port)];

		if (local)
			return &facts->site->hosts[local->host];
	}
	return NULL;
}

static bool find_host_ports(struct fs_facts *facts)
{
	const struct fs_site *site = facts->site;
	fs_id subnet = facts->f - site->subnets;

	if (subnet >= fs_site_real_subnets(site))
		facts->scope = subnet + 1 == site->subnet_count ? FS_SCOPE_SITE : FS_SCOPE_HOST;
	if (!site->host_count || !facts->f->port_count)
		return true;
	facts->host_ports =
		FS_NEW(&facts->arena, const struct fs_host_port *, facts->f->port_count);
	for (uint32_t h = 0; facts->host_ports && h < site->host_count; h++) {
		const struct fs_site_host *host = &site->hosts[h];

		for (uint32_t p = 0; p < host->port_count; p++)
			if (host->ports[p].subnet == subnet)
				note_host_port(facts, &host->ports[p]);
	}
	return facts->host_ports;
}

/* A plan with a row for each plane matches more of the planes' links than of the cables. */
static int compare_plan(struct fs_facts *facts, const struct fs_fabric *cables,
			struct fs_error *err)
{
	struct fs_plan_result by_plane = { 0 };
	int status = facts->f->planes ? fs_plan_compare(&by_plane, facts->plan, facts->f, err) : 0;
	uint32_t matched = status ? 0 : by_plane.counts[FS_PLAN_MATCHED];

	fs_plan_result_free(&by_plane);
	if (status == -ENOMEM)
		return status;
	if (matched <= cables->link_count)
		return fs_plan_compare(&facts->compared, facts->plan, cables, err);
	facts->plan_lists_planes = true;
	facts->plan = NULL;
	return 0;
}

static int compare_switches_plan(struct fs_facts *facts, struct fs_error *err)
{
	if (!facts->technology->is_read_by_device)
		return 0;
	facts->switches_plan = FS_NEW(&facts->arena, struct fs_switches_plan, 1);
	if (!facts->switches_plan)
		return fs_fail_memory(err);
	int status =
		fs_switches_plan_compare(facts->switches_plan, &facts->compared, facts->f, err);

	facts->plan = facts->compared.plan;
	return status;
}

static int find_expected(struct fs_facts *facts, struct fs_error *err)
{
	const struct fs_shape *shape = fs_shape_of_cables(&facts->shape);

	facts->silent_cables =
		facts->f->planes ? fs_silent_ports(shape->f, &facts->arena) : facts->silent;
	if (!facts->silent_cables ||
	    (facts->remembered &&
	     fs_cabling_init(&facts->remembered_cables, facts->remembered, shape->f)))
		return fs_fail_memory(err);
	int status = facts->plan ? compare_plan(facts, shape->f, err)
				 : compare_switches_plan(facts, err);
	bool asks_hosts = facts->technology->is_read_by_device && facts->site->host_count;

	if (!status && asks_hosts && facts->plan)
		fs_hear_hosts_on_plan(facts);
	facts->expected =
		(struct fs_expected){ .shape = shape,
				      .silent = facts->silent_cables,
				      .plan = facts->plan ? &facts->compared : NULL,
				      .repairs = facts->repairs,
				      .remembered = facts->remembered_cables.f,
				      .accepts_moves = facts->remembers_earlier,
				      .is_down_at_host = asks_hosts ? fs_host_says_down : NULL,
				      .context = facts };
	return status ?: fs_expected_find(&facts->expected) ? fs_fail_memory(err) : 0;
}

int fs_facts_find(struct fs_facts *facts, struct fs_error *err)
{
	const struct fs_fabric *f = facts->f;

	facts->technology = fs_technology(f->technology);
	for (fs_id id = 0; id < f->node_count; id++)
		facts->host_count += fs_node_is_host(&f->nodes[id]);
	if (!find_host_ports(facts))
		return fs_fail_memory(err);
	if (facts->scope != FS_SCOPE_SUBNET)
		return 0;
	facts->unmanaged = is_unmanaged(f);
	facts->has_unsettled_tables = fs_tables_are_unsettled(f);
	facts->partial = fs_topology_is_partial(f);
	facts->silent = fs_silent_ports(f, &facts->arena);
	if (!facts->silent || fs_tiers_find(&facts->tiers, f) ||
	    fs_shape_find(&facts->shape, f, &facts->tiers) || find_routes(facts))
		return fs_fail_memory(err);
	int status = find_expected(facts, err);

	if (!status)
		fs_hear_hosts(facts);
	return status ?: facts->arena.failed ? fs_fail_memory(err) : 0;
}

struct fs_facts fs_facts_of_cables(const struct fs_facts *facts)
{
	struct fs_facts cables = *facts;

	cables.shape = facts->shape.cables->shape;
	cables.tiers = facts->shape.cables->tiers;
	cables.f = cables.shape.f;
	cables.silent = facts->silent_cables;
	cables.host_ports = NULL;
	return cables;
}

void fs_facts_free(struct fs_facts *facts)
{
	fs_expected_free(&facts->expected);
	fs_cabling_free(&facts->remembered_cables);
	fs_plan_result_free(&facts->compared);
	if (facts->switches_plan)
		fs_plan_free(&facts->switches_plan->plan);
	fs_routes_free(&facts->routes);
	fs_route_graph_free(&facts->graph);
	fs_shape_free(&facts->shape);
	fs_tiers_free(&facts->tiers);
	fs_arena_free(&facts->arena);
}

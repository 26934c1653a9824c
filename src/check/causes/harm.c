/* Whose jobs suffer from each finding, and how much. */
#include <stdlib.h>

#include "check/causes/private.h"
#include "util/array.h"
#include "util/hostlist.h"

static int compare_hosts(const void *a, const void *b)
{
	const struct fs_affected_host *x = a, *y = b;

	if (fs_is_host_name(x->name) || fs_is_host_name(y->name))
		return strverscmp(x->name, y->name);
	return FS_COMPARE(x->node, y->node) ?: strcmp(x->name, y->name);
}

void fs_causes_sort_hosts(struct fs_finding *finding)
{
	uint32_t kept = 0;

	FS_SORT(finding->hosts, finding->host_count, compare_hosts);
	for (uint32_t i = 0; i < finding->host_count; i++)
		if (!kept || compare_hosts(&finding->hosts[kept - 1], &finding->hosts[i]))
			finding->hosts[kept++] = finding->hosts[i];
	finding->host_count = kept;
}

const char *fs_causes_host_list(struct fs_check *c, struct fs_finding *finding)
{
	const char **names = FS_NEW(c->arena, const char *, finding->host_count + 1);
	uint32_t count = 0;

	fs_causes_sort_hosts(finding);
	for (uint32_t i = 0; names && i < finding->host_count; i++)
		if (fs_is_host_name(finding->hosts[i].name))
			names[count++] = finding->hosts[i].name;
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "hosts", count);
	return (count ? fs_hostlist_compress(c->arena, names, count) : NULL) ?: "";
}

void fs_causes_hosts_are_inferred(struct fs_finding *finding)
{
	fs_finding_measure_at(finding, FS_NONE);
	if (finding->basis == FS_MEASURED)
		FS_MEASURE(finding, "basis_of_hosts", fs_basis_name(FS_INFERRED));
}

static void add_hosts_below(struct fs_check *c, struct fs_finding *finding, fs_id node,
			    unsigned num)
{
	/* A switch as a whole takes its hosts along only if it has failed. */
	if (!num && !fs_kinds[finding->kind].of_dead_nodes)
		return;
	fs_for_each_port(port, c->f, &c->f->nodes[node]) {
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (far && fs_node_is_host(fs_port_node(c->f, far)) && (!num || port->num == num))
			fs_check_host_suffers(c, finding, far->node);
	}
}

static void add_hosts_at_places(struct fs_check *c, struct fs_finding *finding)
{
	for (uint32_t p = 0; p < finding->place_count; p++) {
		const struct fs_place *place = &finding->places[p];
		fs_id node = fs_fabric_node(c->f, place->guid);

		if (place->stale_by)
			continue;
		if (place->host)
			fs_finding_host(finding, (struct fs_affected_host){ place->host, node });
		else if (node != FS_NONE && c->f->nodes[node].type == FS_SWITCH)
			add_hosts_below(c, finding, node, place->port);
	}
}

bool fs_may_lead_to_hosts(const struct fs_check *c, const struct fs_port *port)
{
	const struct fs_shape *shape = &c->facts->shape;
	const struct fs_role *role = fs_role_of(&shape->roles, port->node);

	if (!role || !shape->tiers->is_tree)
		return !role || !fs_role_host_share(role, port->num);
	return shape->tiers->of_node[port->node] == 2 && !fs_role_uplink_share(role, port->num);
}

/* Pulling a twin-port module takes a second link down, which the finding is not about. */
static void warn_of_twin(struct fs_check *c, struct fs_finding *finding)
{
	uint32_t ends = finding->part == FS_PART_CABLE ? 2 : finding->part == FS_PART_MODULE;

	for (uint32_t p = 0; !finding->spans_links && p < FS_MIN(ends, finding->place_count); p++) {
		fs_id id = finding->places[p].port_id;

		if (id == FS_NONE || !c->f->ports[id].phy || !c->f->ports[id].phy->has_twin)
			continue;
		fs_finding_action(
			finding,
			"%s The plug in %s is a twin-port one: pulling it takes its other "
			"link down too.",
			finding->action, fs_name_port(c->names, &c->f->ports[id]));
		return;
	}
}

void fs_causes_weigh(struct fs_check *c)
{
	fs_explain_dark_ports(c);
	if (c->facts->host_ports)
		fs_name_planes_with_errors(c);
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		const struct fs_kind_info *kind = &fs_kinds[finding->kind];

		if (finding->subnet != c->subnet)
			continue;
		warn_of_twin(c, finding);
		if (!finding->hosts_given && !kind->spares_hosts)
			add_hosts_at_places(c, finding);
		if (kind->of_dead_nodes && c->facts->scope == FS_SCOPE_SUBNET)
			fs_causes_add_hidden(c, finding);
		fs_causes_sort_hosts(finding);
		finding->damage = FS_MAX(finding->damage, kind->damage);
		if (finding->host_count)
			finding->damage = FS_MAX(finding->damage, FS_SLOWS_HOSTS);
		/* A script that drains on critical findings must be able to rely on them. */
		if (finding->basis == FS_INFERRED)
			finding->severity = FS_MIN(finding->severity, FS_WARNING);
	}
}

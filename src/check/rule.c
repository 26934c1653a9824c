#include "check/rule.h"

#include <math.h>

#include "model/adapters.h"

/* Without tables, we guess that these carry the pairs of so many hosts' links. */
enum { HOSTS_PER_SWITCH_LINK = 2, HOSTS_PER_SWITCH = 16 };

static struct fs_finding *add(struct fs_check *c, const struct fs_fault *fault,
			      const struct fs_port *port)
{
	struct fs_finding *finding = fault ? fs_finding_add(c->findings, fault) : NULL;

	if (finding) {
		finding->subnet = c->subnet;
		finding->harm = fs_check_harm(c, fault->badness, port);
	}
	return finding;
}

struct fs_finding *fs_check_find(struct fs_check *c, const struct fs_fault *fault)
{
	return add(c, fault, NULL);
}

static void at_both_ends(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	fs_check_at_port(c, finding, port);
	if (port->peer == FS_NONE)
		return;
	fs_check_at_port(c, finding, fs_port_peer(c->f, port));
	fs_check_join_ends(finding);
}

struct fs_finding *fs_check_find_at_port(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_port *port)
{
	struct fs_finding *finding = add(c, fault, port);

	at_both_ends(c, finding, port);
	return finding;
}

struct fs_finding *fs_check_find_at_link(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_port *port)
{
	struct fs_finding *finding = add(c, fault, port);

	fs_check_at_link(c, finding, port);
	return finding;
}

struct fs_fault *fs_check_own_fault(struct fs_check *c, const struct fs_fault *fault)
{
	return fs_arena_copy(&c->findings->arena, fault, sizeof(*fault));
}

static struct fs_place place_of(struct fs_check *c, const struct fs_fabric *f,
				const struct fs_port *port)
{
	if (c->of_planes && f == c->f) {
		c = c->of_planes;
		f = c->f;
		port = fs_cabling_origin(&c->facts->shape.cables->cabling, port);
	}
	const struct fs_node *node = fs_port_node(f, port);
	struct fs_span host = fs_adapter_host(node);
	struct fs_place place = { .node = node->name,
				  .guid = node->guid,
				  .port = port->num,
				  .port_id = f == c->f ? fs_port_id(f, port) : FS_NONE,
				  .label = port->label,
				  .goes_by_label =
					  port->label && fs_technology(f->technology)->names_ports,
				  .cable_serial = fs_port_cable_serial(port) };
	const struct fs_host_port *local = fs_facts_host_port(c->facts, place.port_id);

	if (local)
		place.host = c->facts->site->hosts[local->host].name;
	else if (fs_node_is_host(node))
		place.host = fs_arena_strndup(c->arena, host.text, host.length);
	return place;
}

void fs_check_at_earlier_port(struct fs_check *c, struct fs_finding *finding,
			      const struct fs_fabric *earlier, const struct fs_port *port)
{
	struct fs_place place = place_of(c, earlier, port);

	fs_finding_place(finding, &place);
}

void fs_check_at_port(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	fs_check_at_earlier_port(c, finding, c->f, port);
}

void fs_check_join_ends(struct fs_finding *finding)
{
	if (!finding || finding->place_count < 2)
		return;
	finding->places[finding->place_count - 1].far_end = true;
	fs_finding_measure_at(finding, finding->place_count - 2);
}

void fs_check_at_link(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(c->f, port);

	at_both_ends(c, finding, far ? fs_naming_lower(c->names, port, far) : port);
}

void fs_check_at_node(struct fs_check *c, struct fs_finding *finding, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];

	if (node->type != FS_SWITCH) {
		fs_for_each_port(port, c->f, node)
			return fs_check_at_port(c, finding, port);
	}
	fs_check_at_port(c, finding, &c->f->ports[node->first_port]);
}

void fs_check_host_suffers(struct fs_check *c, struct fs_finding *finding, fs_id adapter)
{
	if (!finding)
		return;
	struct fs_span host = fs_adapter_host(&c->f->nodes[adapter]);
	const struct fs_site_host *teller = fs_facts_host_of_node(c->facts, adapter);

	if (teller && fs_is_host_name(teller->name))
		host = (struct fs_span){ teller->name, strlen(teller->name) };
	const char *name = fs_arena_strndup(&c->findings->arena, host.text, host.length);

	finding->hosts_given = true;
	fs_finding_host(finding, (struct fs_affected_host){ name ?: "", adapter });
}

void fs_check_host_of_link_suffers(struct fs_check *c, struct fs_finding *finding,
				   const struct fs_lost_link *link)
{
	if (link->adapter != FS_NONE)
		fs_check_host_suffers(c, finding, link->adapter);
	else if (link->host)
		fs_finding_host(
			finding,
			(struct fs_affected_host){
				fs_arena_strdup(&c->findings->arena, link->host) ?: "", FS_NONE });
}

void fs_check_measure_rate(const struct fs_check *c, struct fs_finding *finding,
			   struct fs_link_rate rate, struct fs_link_rate expected)
{
	unsigned technology = c->f->technology;
	struct fs_rate_name name = fs_rate_name(technology, rate.width, rate.speed),
			    expected_name =
				    fs_rate_name(technology, expected.width, expected.speed);
	double gbps = fs_link_data_gbps(technology, rate.width, rate.speed),
	       expected_gbps = fs_link_data_gbps(technology, expected.width, expected.speed);

	FS_MEASURE_EXPECTED(finding, "rate", name.text, expected_name.text);
	if (gbps && expected_gbps)
		FS_MEASURE_EXPECTED(finding, "gbps", gbps, expected_gbps);
}

void fs_check_and_more(struct fs_finding *finding, uint32_t count, uint32_t shown)
{
	if (count <= shown)
		return;
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "not_shown", count - shown);
	fs_finding_evidence(finding, "and {not_shown} more, which --json lists");
}

static double pairs_crossing(const struct fs_check *c, const struct fs_port *port, double hosts)
{
	const struct fs_port *far = fs_port_peer(c->f, port);
	double of_one_host = 2 * (hosts - 1);

	if (!far || !fs_port_on_switch(c->f, port) || !fs_port_on_switch(c->f, far))
		return port->num ? of_one_host : HOSTS_PER_SWITCH * of_one_host;
	if (!c->facts->has_routes)
		return HOSTS_PER_SWITCH_LINK * of_one_host;
	return c->facts->routes.paths[far->peer] + c->facts->routes.paths[port->peer];
}

/* The evidence decides. The share of host pairs, on a scale of its logarithm, adds up to a half. */
double fs_check_harm(const struct fs_check *c, double badness, const struct fs_port *port)
{
	double hosts = FS_MAX(c->facts->host_count, 2), all = hosts * (hosts - 1);
	double pairs = port ? fmin(pairs_crossing(c, port, hosts), all) : all;

	return badness * (1 + log1p(pairs) / log1p(all) / 2);
}

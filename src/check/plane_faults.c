#include "check/plane_faults.h"

#include "model/plane_reach.h"

static const struct fs_fault miswired = {
	.kind = FS_KIND_MISWIRED,
	.aspect = "plane",
	.severity = FS_WARNING,
	.badness = 7,
	.action =
		"Follow those cables' fibres through any patch panel or shuffle box, and put them "
		"back in order. If there is none, replace the cables.",
	.many = "switches have miswired planes",
};
static const struct fs_fault apart = {
	.kind = FS_KIND_FABRIC_SPLIT,
	.aspect = "planes",
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Restore their lost planes, first on the host that has the fewest. Until then, "
		  "keep them out of one job.",
};
static const struct fs_fault cut_off = {
	.kind = FS_KIND_PLANE_LOST,
	.aspect = "cut-off",
	.severity = FS_CRITICAL,
	.badness = 10,
	.action = "Rerouting cannot help. Read the logs of the switches at both ends before you "
		  "touch a cable, and see whether those ports are disabled.",
	.many = "chips are cut off from their planes",
};

static void describe_miswired(struct fs_check *c, struct fs_finding *finding,
			      const struct fs_port *near)
{
	const struct fs_cabling *cabling = &c->facts->shape.cables->cabling;
	const struct fs_port *far = fs_port_peer(c->f, near);
	const struct fs_port *cable = &cabling->f->ports[fs_cabling_port(cabling, near)];
	const char *link = fs_name_link(c->names, near);

	if (fs_link_is_crossed(c->f, near))
		fs_finding_evidence(finding, "%s joins plane %u to plane %u", link,
				    fs_own_plane(c->f, near), fs_own_plane(c->f, far));
	else if (cable->peer != FS_NONE)
		fs_finding_evidence(
			finding, "%s: the other planes go to %s", link,
			fs_name_port(c->of_cables->names, fs_port_peer(cabling->f, cable)));
	else
		fs_finding_evidence(finding, "%s: in other planes, that port has another cable",
				    link);
}

/* The links of one switch are one finding, since planes are mostly swapped in pairs. */
void fs_report_miswired_planes(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	const struct fs_cabling *cabling = &c->facts->shape.cables->cabling;
	struct fs_finding **by_switch = FS_NEW(c->arena, struct fs_finding *, f->node_count);

	for (uint32_t i = 0; by_switch && i < f->link_count; i++) {
		const struct fs_port *near = &f->ports[f->links[i]];

		if (!fs_link_is_crossed(f, near) &&
		    (cabling->left_out || !cabling->is_stray[f->links[i]]))
			continue;
		near = fs_naming_lower(c->names, near, fs_port_peer(f, near));
		fs_id upper = cabling->stands_for[f->ports[near->peer].node];
		struct fs_finding *finding = by_switch[upper] ?: fs_check_find(c, &miswired);

		if (!finding || fs_cabling_port(cabling, near) == FS_NONE)
			continue;
		by_switch[upper] = finding;
		fs_check_at_link(c, finding, near);
		if (finding->evidence_count < FS_MANY)
			describe_miswired(c, finding, near);
		const char *first = fs_name_link(c->names, &f->ports[finding->places->port_id]);

		if (finding->place_count == 2)
			fs_finding_summary(finding, "a plane is miswired: %s", first);
		else if (finding->place_count == 4)
			fs_finding_summary(finding, "2 planes are miswired: %s, and %s", first,
					   fs_name_link(c->names, near));
		else
			fs_finding_summary(finding, "%u planes are miswired, such as %s",
					   finding->place_count / 2, first);
	}
}

static const char *name_whole_port(struct fs_check *c, const struct fs_port *port)
{
	fs_id id = fs_cabling_port(&c->facts->shape.cables->cabling, port);

	return fs_name_port(c->of_cables->names, &c->of_cables->f->ports[id]);
}

static void describe_planes_left(struct fs_check *c, struct fs_finding *finding,
				 const struct fs_port *port, unsigned set)
{
	const char *list = "";

	for (unsigned i = 0; i < FS_MAX_PLANES; i++)
		if (set >> i & 1)
			list = fs_finding_join(finding, list,
					       fs_naming_text(c->names, "%u", i + 1));
	fs_finding_evidence(finding, "%s has only plane%s %s", name_whole_port(c, port),
			    fs_plural(__builtin_popcount(set)), list);
}

void fs_report_hosts_apart(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	const struct fs_port *first = NULL, *second = NULL;
	struct fs_plane_sets sets;
	uint32_t count = 0;

	fs_plane_sets_count(&sets, f);
	if (!sets.pairs_apart)
		return;
	struct fs_finding *finding = fs_check_find(c, &apart);

	fs_finding_set_subject(finding, "all");
	FS_MEASURE(finding, "pairs", sets.pairs_apart / 2);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		unsigned set = fs_planes_left(f, port);

		if (!sets.apart[set])
			continue;
		first = first ?: port;
		if (!second && !(set & fs_planes_left(f, first)))
			second = port;
		fs_check_at_port(c, finding,
				 port + __builtin_ctz(set) % fs_planes_per_port(f, port->node));
		if (count++ < FS_MANY)
			describe_planes_left(c, finding, port, set);
	}
	fs_check_and_more(finding, count, FS_MANY);
	if (second)
		fs_finding_summary(
			finding,
			"%s and %s have no plane in common, so they cannot reach each other%s",
			name_whole_port(c, first), name_whole_port(c, second),
			count > 2 ? fs_finding_text(finding, "; {pairs} pairs are like that") : "");
}

static void add_cut_chip(struct fs_check *c, struct fs_finding *finding, fs_id chip)
{
	bool is_first = !finding->place_count;

	fs_check_at_node(c, finding, chip);
	fs_for_each_port(port, c->f, &c->f->nodes[chip]) {
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (far && fs_node_is_host(fs_port_node(c->f, far)))
			fs_check_host_suffers(c, finding, far->node);
	}
	finding->damage = FS_CUTS_HOSTS_OFF;
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "plane", c->f->planes->nodes[chip].plane);
	FS_MEASURE(finding, "chips", finding->place_count);
	fs_finding_summary(
		finding,
		is_first ? "%s has no uplinks left, so its hosts are cut off in plane {plane}"
			 : "{chips} chips, such as %s, are cut off from the rest of plane {plane}",
		fs_name_node(c->names, chip));
}

struct fs_finding **fs_report_chips_cut_off(struct fs_check *c)
{
	const fs_id *cut = fs_chips_cut_off(c->f, NULL, c->facts->silent, c->arena);
	struct fs_finding **by_chip = FS_NEW(c->arena, struct fs_finding *, c->f->node_count);

	for (fs_id id = 0; cut && by_chip && id < c->f->node_count; id++) {
		if (cut[id] == FS_NONE)
			continue;
		by_chip[id] = by_chip[cut[id]] = by_chip[cut[id]] ?: fs_check_find(c, &cut_off);
		if (by_chip[id])
			add_cut_chip(c, by_chip[id], id);
	}
	return by_chip;
}

static bool is_out_of_plane(const struct fs_fabric *f, const fs_id *cut, const struct fs_port *end)
{
	const struct fs_port *far = fs_port_on_switch(f, end) ? end : fs_port_peer(f, end);

	return far && (cut[far->node] != FS_NONE || fs_link_is_crossed(f, end));
}

/* A fault that has more LIDs than are out of its plane has another cause too. */
const struct fs_route_fault *fs_faults_beside_planes(struct fs_check *c, uint32_t *count)
{
	const struct fs_fabric *f = c->f;
	const struct fs_routes *routes = &c->facts->routes;
	uint32_t lids[FS_MAX_PLANES + 1][2] = { 0 }; /* of switches, and of hosts */

	*count = routes->fault_count;
	if (!f->planes || c->facts->partial || !*count)
		return routes->faults;
	const fs_id *cut = fs_chips_cut_off(f, NULL, c->facts->silent, c->arena);
	struct fs_route_fault *left = FS_NEW(c->arena, struct fs_route_fault, *count);

	*count = 0;
	if (!cut || !left)
		return NULL;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port) && is_out_of_plane(f, cut, port))
			lids[fs_plane_at(f, port)][!fs_port_on_switch(f, port)] += 1U << port->lmc;
	for (uint32_t i = 0; i < routes->fault_count; i++) {
		const struct fs_route_fault *fault = &routes->faults[i];
		const struct fs_port *to = &f->ports[fault->first_destination];

		if (fault->end == FS_ROUTE_UNKNOWN ||
		    (cut[fault->node] == FS_NONE &&
		     (!is_out_of_plane(f, cut, to) ||
		      fault->lid_count > lids[fs_plane_at(f, to)][fault->to_hosts])))
			left[(*count)++] = *fault;
	}
	return left;
}

const char *fs_name_missing_chip(struct fs_check *c, fs_id first_chip, unsigned plane)
{
	const char *name = fs_name_node(c->names, first_chip), *chip = strrchr(name, '/');

	if (chip &&
	    !strcmp(chip, fs_naming_text(c->names, "/U%u", c->f->planes->nodes[first_chip].plane)))
		return fs_naming_text(c->names, "%.*s/U%u", (int)(chip - name), name, plane);
	return fs_naming_text(c->names, "plane %u of %s", plane,
			      fs_name_node(c->of_cables->names, first_chip));
}

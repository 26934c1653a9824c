/* Ports, cables and switches that have lost a plane; and what cannot be judged on planes. */
#include <inttypes.h>

#include "check/plane_faults.h"

static const struct fs_fault lost_link = {
	.kind = FS_KIND_PLANE_LOST,
	.severity = FS_WARNING,
	.badness = 5,
	.action = "One cable carries all planes. Reseat it at both ends. If the plane stays down, "
		  "replace the cable.",
	.many = "cables have lost planes",
};
static const struct fs_fault lost_chip = {
	.kind = FS_KIND_PLANE_LOST,
	.aspect = "chip",
	.severity = FS_WARNING,
	.badness = 8,
	.action = "Read that switch's log. If a chip has failed, restart the switch when no job "
		  "depends on it.",
	.many = "switches have lost a plane",
};
static const struct fs_fault unfitted = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "planes",
	.severity = FS_WARNING,
	.badness = 10,
	.action = "Check where that link's other planes go. If the input is a dump, take one that "
		  "has system GUIDs, such as ibnetdiscover's.",
};

/* A port that is up, or that did not answer, may well have its link. */
static bool is_dark(const struct fs_check *c, const struct fs_port *port)
{
	return port->peer == FS_NONE && port->state <= FS_DOWN &&
	       !c->facts->silent[fs_port_id(c->f, port)] &&
	       !c->facts->silent[fs_port_node(c->f, port)->first_port];
}

/* `far` is NULL where the cables are not known. */
static void report_plane(struct fs_check *c, struct fs_finding *finding, const struct fs_port *near,
			 const struct fs_port *far)
{
	fs_check_at_port(c, finding, near);
	if (!far)
		return fs_finding_evidence(finding, "%s has no link", fs_name_port(c->names, near));
	fs_check_at_port(c, finding, far);
	fs_check_join_ends(finding);
	fs_finding_evidence(finding, "%s has no link to %s", fs_name_port(c->names, near),
			    fs_name_port(c->names, far));
}

static const char *name_cable(struct fs_check *c, const struct fs_port *near, bool knows_cables)
{
	fs_id id = fs_cabling_port(&c->facts->shape.cables->cabling, near);
	struct fs_check *cables = c->of_cables;

	return (knows_cables ? fs_name_link : fs_name_port)(cables->names, &cables->f->ports[id]);
}

/* `near` is the lower end, in any plane that has a link. A lost or `cut` chip has its own finding.
 */
static void judge_cable(struct fs_check *c, const struct fs_port *near, bool knows_cables,
			struct fs_finding **cut)
{
	const struct fs_port *peer = fs_port_peer(c->f, near);
	unsigned planes = fs_link_planes(c->f, near), linked = 0, first = 0, lost = 0;
	struct fs_finding *finding = NULL;

	for (unsigned plane = 1; plane <= planes; plane++) {
		const struct fs_port *a = fs_port_in_plane(c->f, near, plane),
				     *b = fs_port_in_plane(c->f, peer, plane);

		linked += a && a->peer != FS_NONE;
		if (!a || !is_dark(c, a) || (!b && fs_first_chip(c->f, peer->node) != FS_NONE) ||
		    (b && knows_cables && !is_dark(c, b)))
			continue;
		if (b && fs_port_on_switch(c->f, a) && cut[a->node] != cut[b->node]) {
			report_plane(c, cut[a->node] ?: cut[b->node], a, b);
			continue;
		}
		finding = finding ?: fs_check_find(c, &lost_link);
		first = first ?: plane;
		lost++;
		report_plane(c, finding, a, knows_cables ? b : NULL);
		FS_MEASURE(finding, "plane", plane);
	}
	if (!finding)
		return;
	fs_finding_measure_at(finding, 0);
	FS_MEASURE_EXPECTED(finding, "planes", linked, planes);
	fs_finding_summary(finding, "%s has lost %s: {planes} of {planes.expected} %s left",
			   name_cable(c, near, knows_cables),
			   lost > 1 ? "planes" : fs_naming_text(c->names, "plane %u", first),
			   linked == 1 ? "is" : "are");
	fs_finding_set_harm(finding, fs_check_harm(c, lost_link.badness, near));
}

static void judge_cables(struct fs_check *c)
{
	const struct fs_cabling *cabling = &c->facts->shape.cables->cabling;
	bool *judged = FS_NEW(c->arena, bool, c->f->port_count);
	struct fs_finding **cut = fs_report_chips_cut_off(c);

	for (uint32_t i = 0; judged && cut && i < c->f->link_count; i++) {
		const struct fs_port *port = &c->f->ports[c->f->links[i]];

		if (fs_link_planes(c->f, port) == 1 || cabling->is_stray[c->f->links[i]])
			continue;
		const struct fs_port *near =
			fs_naming_lower(c->names, port, fs_port_peer(c->f, port));
		fs_id id = fs_cabling_port(cabling, near);
		fs_id far = fs_cabling_port(cabling, fs_port_peer(c->f, near));

		if (id == FS_NONE || judged[id] ||
		    (cabling->left_out && fs_port_on_switch(c->f, near)))
			continue;
		judged[id] = true;
		if (far != FS_NONE && !cabling->left_out)
			judged[far] = true;
		judge_cable(c, near, !cabling->left_out, cut);
	}
}

static bool has_silent_port(const struct fs_check *c, fs_id first_chip)
{
	fs_for_each_chip(chip, c->f,
			 first_chip) for (unsigned num = 0; num <= c->f->nodes[chip].num_ports;
					  num++) if (c->facts->silent[c->f->nodes[chip].first_port +
								      num]) return true;
	return false;
}

static void add_switch(struct fs_check *c, struct fs_finding *finding, fs_id first_chip)
{
	fs_check_at_node(c, finding, first_chip);
	fs_for_each_port(port, c->f, &c->f->nodes[first_chip]) {
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (far && fs_node_is_host(fs_port_node(c->f, far)) && fs_port_plane(c->f, far))
			fs_check_host_suffers(c, finding, far->node);
	}
}

static void report_chip(struct fs_check *c, fs_id first_chip, unsigned plane)
{
	const struct fs_node *node = &c->f->nodes[first_chip];
	struct fs_finding *finding = fs_check_find(c, &lost_chip);

	fs_finding_set_subject(finding, "0x%016" PRIx64 "/%u", node->system_guid ?: node->guid,
			       plane);
	add_switch(c, finding, first_chip);
	FS_MEASURE(finding, "plane", plane);
	fs_finding_summary(finding, "%s has lost plane {plane} on all its ports",
			   fs_name_node(c->of_cables->names, first_chip));
	fs_finding_evidence(finding, "none of its chips that were found has a link in that plane");
}

/* Returns whether the plane is gone from every switch, and there are several. */
static bool judge_whole_plane(struct fs_check *c, unsigned plane)
{
	uint32_t switches = 0;

	for (fs_id id = 0; id < c->f->node_count; id++) {
		bool is_first = fs_first_chip(c->f, id) == id;

		if (c->f->planes->nodes[id].plane == plane || (is_first && has_silent_port(c, id)))
			return false;
		switches += is_first;
	}
	if (switches < 2)
		return false;
	struct fs_finding *finding = fs_check_find(c, &lost_chip);

	fs_finding_set_subject(finding, "all/%u", plane);
	FS_MEASURE(finding, "plane", plane);
	FS_MEASURE(finding, "count", switches);
	fs_finding_summary(finding, "plane {plane} is lost on all {count} switches");
	fs_finding_action(finding,
			  "Look for one cause before you restart a switch: the switches' settings, "
			  "and the subnet manager's log.");
	for (fs_id id = 0; id < c->f->node_count; id++)
		if (fs_first_chip(c->f, id) == id)
			add_switch(c, finding, id);
	return true;
}

/* A chip that hangs is behind a silent port, and the finding for that tells more. */
static void judge_switches(struct fs_check *c)
{
	for (unsigned plane = 1; plane <= c->f->planes->count; plane++) {
		if (judge_whole_plane(c, plane))
			continue;
		for (fs_id id = 0; id < c->f->node_count; id++) {
			if (fs_first_chip(c->f, id) != id ||
			    fs_chip_of_plane(c->f, id, plane) != FS_NONE)
				continue;
			if (!has_silent_port(c, id))
				report_chip(c, id, plane);
			else
				fs_findings_not_checked(
					c->findings, FS_TOPIC_PLANES,
					"plane %u of %s was not found, and may not be answering",
					plane, fs_name_node(c->of_cables->names, id));
		}
	}
}

/*
 * Where the management links are down, a sweep finds only the plane that it starts in. And where a
 * dump does not give an adapter's ports, one plane that is left looks like an ordinary port.
 */
static void note_single_planes(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	const struct fs_port *first = NULL;
	uint32_t count = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		struct fs_link_rate rate = fs_link_rate(f, port);

		if (rate.speed != FS_XDR || rate.width != FS_1X || port->peer == FS_NONE ||
		    !fs_node_is_host(fs_port_node(f, port)) || fs_port_plane(f, port))
			continue;
		first = first ?: port;
		count++;
	}
	if (count)
		fs_findings_not_checked(c->findings, FS_TOPIC_PLANES,
					"%s port%s, such as %s, may be one plane of a port whose "
					"other planes were not found",
					fs_grouped(count).text, fs_plural(count),
					fs_name_port(c->names, first));
}

static void report_unfitted(struct fs_check *c, const struct fs_cabling *cabling)
{
	const struct fs_port *port = &c->f->ports[cabling->first_left_out];
	struct fs_finding *finding = fs_check_find_at_link(c, &unfitted, port);

	fs_finding_set_subject(finding, "all");
	fs_finding_summary(finding, FS_CABLING_UNKNOWN ", so missing cables would go unnoticed");
	fs_finding_evidence(finding, "%s fits no cable", fs_name_link(c->names, port));
	if (finding)
		finding->hosts_given = true;
}

static void note_limits(struct fs_check *c)
{
	if (c->facts->shape.cables->cabling.left_out)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_PLANES,
			FS_CABLING_UNKNOWN
			", so missing and misplaced cables, the "
			"plan and lost planes between switches were not looked for");
	if (c->facts->plan_lists_planes)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_EXPECTED,
			"the plan has a row for each plane, and was not used; give "
			"one for each cable, as `fabscope export plan` writes them");
	fs_findings_not_checked(c->findings, FS_TOPIC_PLANES,
				"whether management links between chips are missing or slow");
}

static void run(struct fs_check *c)
{
	note_single_planes(c);
	if (!c->f->planes)
		return;
	note_limits(c);
	if (c->facts->shape.cables->cabling.left_out)
		report_unfitted(c, &c->facts->shape.cables->cabling);
	fs_report_miswired_planes(c);
	if (c->facts->partial)
		return fs_findings_not_checked(c->findings, FS_TOPIC_PLANES,
					       "the topology is cut short, so lost planes were not "
					       "looked for");
	judge_switches(c);
	judge_cables(c);
	fs_report_hosts_apart(c);
}

const struct fs_rule fs_rule_planes = { .run = run, .needs = FS_NEEDS_TOPOLOGY };

/* Cables that break the pattern of a fat tree, of its rails, or of a torus. */
#include "check/rule.h"

/* More links than this within a tier are a design, or the tiers are not what they seem. */
enum { MAX_LEVEL_MISTAKES = 4 };
/* So are links that come to more than this share of the leaves' uplinks. */
#define MAX_MISTAKE_SHARE 0.05

static const struct fs_fault level_mistake = {
	.kind = FS_KIND_MISWIRED,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 3,
	.action = "Move one plug to the tier above or below, or remove the cable.",
	.yields_to_plan = true,
};
static const struct fs_fault level_design = {
	.kind = FS_KIND_MISWIRED,
	.aspect = "level",
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.action = "If the fabric is built like this, no action is needed.",
	.yields_to_plan = true,
};
static const struct fs_fault misplaced = {
	.kind = FS_KIND_MISWIRED,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 3,
	.action = "Compare these cables with their labels, and with those of the switches beside "
		  "them.",
	.many = "cables or pairs of cables seem misplaced",
	.group = "pattern",
	.folds_from = 3,
	.lists_actions = true,
	.yields_to_plan = true,
};
static const struct fs_fault short_cut = {
	.kind = FS_KIND_MISWIRED,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 3,
	.action = "Compare these cables with their labels: two may have been swapped.",
	.many = "cables join switches that are far apart, unlike similar cables",
	.folds_from = 2,
	.yields_to_plan = true,
};

static void level_links(struct fs_check *c, const struct fs_shape *shape)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < shape->stray_count; i++)
		count += shape->strays[i].kind == FS_STRAY_LEVEL;
	bool mistakes =
		count <= MAX_LEVEL_MISTAKES && count <= MAX_MISTAKE_SHARE * shape->tier[1].uplinks;
	struct fs_finding *all = count && !mistakes ? fs_check_find(c, &level_design) : NULL;

	fs_finding_set_subject(all, "all");
	FS_MEASURE(all, "count", count);
	fs_finding_summary(all, "{count} {link joins|links join} switches of the same tier");
	for (uint32_t i = 0; i < shape->stray_count; i++) {
		const struct fs_port *port = &c->f->ports[shape->strays[i].port];

		if (shape->strays[i].kind != FS_STRAY_LEVEL)
			continue;
		if (!mistakes) {
			fs_finding_evidence(all, "%s", fs_name_link(c->names, port));
			fs_check_at_link(c, all, port);
			continue;
		}
		struct fs_finding *finding = fs_check_find_at_link(c, &level_mistake, port);

		FS_MEASURE(finding, "tier", c->facts->tiers.of_node[port->node]);
		if (fs_port_peer(c->f, port)->node == port->node)
			fs_finding_summary(finding, "%s joins a switch to itself",
					   fs_name_link(c->names, port));
		else
			fs_finding_summary(finding, "%s joins two switches of tier {tier}",
					   fs_name_link(c->names, port));
		fs_finding_evidence(
			finding, "a fat tree has no such links, and its routing may refuse them");
	}
}

static void explain(struct fs_check *c, const struct fs_shape *shape, struct fs_finding *finding,
		    const struct fs_stray_link *stray)
{
	const struct fs_port *port = &c->f->ports[stray->port], *far = fs_port_peer(c->f, port);

	if (stray->kind == FS_STRAY_RAIL)
		fs_finding_evidence(finding, "%s is in %s, a leaf of rail %s",
				    fs_name_port(c->names, port), fs_name_port(c->names, far),
				    shape->rail_names[shape->rail[far->node]]);
	else
		fs_finding_evidence(finding, "%s%s goes to %s; on similar %s it goes to %s",
				    fs_name_port(c->names, port),
				    stray->or_parallel ? ", or a port parallel to it," : "",
				    fs_name_port(c->names, far),
				    fs_port_on_switch(c->f, port) ? "switches" : "hosts",
				    fs_name_node(c->names, stray->wanted));
	fs_check_at_link(c, finding, port);
}

static void wrong_cable(struct fs_check *c, const struct fs_shape *shape,
			const struct fs_stray_link *stray)
{
	const struct fs_port *port = &c->f->ports[stray->port];
	const struct fs_stray_link *other =
		stray->swap == FS_NONE ? NULL : &shape->strays[stray->swap];
	const char *plug = fs_name_port(c->names, fs_port_peer(c->f, port));
	const char *what = stray->kind == FS_STRAY_RAIL ? "on the wrong rail"
							: "cabled differently from similar ports";
	struct fs_finding *finding = fs_check_find(c, &misplaced);

	if (other) {
		const struct fs_port *second = &c->f->ports[other->port];
		fs_id host = shape->hosts.of_node[port->node];

		fs_finding_summary(finding, "%s and %s are %s: their cables seem swapped",
				   fs_name_port(c->names, port), fs_name_port(c->names, second),
				   what);
		/* In one host the cables are sure to reach. */
		if (host != FS_NONE && host == shape->hosts.of_node[second->node])
			plug = fs_name_port(c->names, port);
		else
			second = fs_port_peer(c->f, second);
		fs_finding_action(finding, "Exchange the plugs in %s and %s.", plug,
				  fs_name_port(c->names, second));
	} else {
		fs_finding_summary(finding, "%s is %s", fs_name_port(c->names, port), what);
		if (stray->wanted != FS_NONE)
			fs_finding_action(finding, "Move the plug in %s to %s.", plug,
					  fs_name_node(c->names, stray->wanted));
		else
			fs_finding_action(finding, "Move the plug in %s to a leaf of rail %s.",
					  plug, shape->rail_names[shape->rail[port->node]]);
	}
	explain(c, shape, finding, stray);
	if (other)
		explain(c, shape, finding, other);
	fs_finding_set_harm(finding, fs_check_harm(c, misplaced.badness, port));
}

static void run(struct fs_check *c)
{
	const struct fs_shape *shape = &c->facts->shape;

	level_links(c, shape);
	/* Of two that are swapped, the first stands for both. FS_NONE is greater than any index. */
	for (uint32_t i = 0; i < shape->stray_count; i++) {
		const struct fs_stray_link *stray = &shape->strays[i];
		const struct fs_port *port = &c->f->ports[stray->port];

		if (stray->kind == FS_STRAY_SHORT_CUT)
			fs_finding_summary(fs_check_find_at_link(c, &short_cut, port),
					   "%s joins switches that are far apart",
					   fs_name_link(c->names, port));
		else if (stray->kind != FS_STRAY_LEVEL && stray->swap > i)
			wrong_cable(c, shape, stray);
	}
}

const struct fs_rule fs_rule_cabling = { .run = run,
					 .needs = FS_NEEDS_TOPOLOGY,
					 .sees_cables = true };

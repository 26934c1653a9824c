/* Cables that break the pattern of a fat tree, or of its rails. */
#include "shape/shape.h"
#include "check/check.h"

/* More links than this within a tier are a design, or the tiers are not what they seem. */
enum { MAX_LEVEL_MISTAKES = 4 };

static void level_links(struct fs_check *c, const struct fs_shape *shape)
{
	struct fs_finding *finding = NULL;
	uint32_t count = 0;

	for (uint32_t i = 0; i < shape->stray_count; i++)
		count += shape->strays[i].kind == FS_STRAY_LEVEL;
	bool mistakes = count <= MAX_LEVEL_MISTAKES && count * 20 <= shape->tier[1].uplinks;

	for (uint32_t i = 0; i < shape->stray_count; i++) {
		const struct fs_port *port = &c->f->ports[shape->strays[i].port];

		if (shape->strays[i].kind != FS_STRAY_LEVEL)
			continue;
		if (mistakes) {
			finding = fs_finding_add(&c->findings, "miswired", FS_WARNING,
						 "%s joins two switches of tier %u",
						 fs_check_link_name(c, port),
						 c->tiers.of_node[port->node]);
			fs_finding_evidence(
				&c->findings, finding,
				"a fat tree has no such links, and its routing may refuse them");
			fs_finding_action(
				&c->findings, finding,
				"move one plug to the tier above or below, or pull the cable");
			fs_finding_set_harm(finding, fs_check_harm(c, 3, port));
		} else {
			finding =
				finding
					?: fs_finding_add(&c->findings, "miswired", FS_INFO,
							  "%u link%s switches of the same tier",
							  count, count == 1 ? " joins" : "s join");
			fs_finding_evidence(&c->findings, finding, "%s",
					    fs_check_link_name(c, port));
		}
		fs_check_at_link(c, finding, port);
	}
}

static void explain(struct fs_check *c, const struct fs_shape *shape, struct fs_finding *finding,
		    const struct fs_stray_link *stray)
{
	const struct fs_port *port = &c->f->ports[stray->port], *far = fs_port_peer(c->f, port);

	if (stray->kind == FS_STRAY_RAIL)
		fs_finding_evidence(&c->findings, finding, "%s is in %s, a leaf of rail %s",
				    fs_check_port_name(c, port), fs_check_port_name(c, far),
				    shape->rail_names[shape->rail[far->node]]);
	else
		fs_finding_evidence(
			&c->findings, finding, "%s%s goes to %s; by its siblings it belongs in %s",
			fs_check_port_name(c, port),
			stray->or_parallel ? ", or another port cabled alike," : "",
			fs_check_port_name(c, far), fs_check_node_name(c, stray->wanted));
	fs_check_at_link(c, finding, port);
}

static void wrong_cable(struct fs_check *c, const struct fs_shape *shape,
			const struct fs_stray_link *stray)
{
	const struct fs_port *port = &c->f->ports[stray->port];
	const struct fs_stray_link *other =
		stray->swap == FS_NONE ? NULL : &shape->strays[stray->swap];
	const char *plug = fs_check_port_name(c, fs_port_peer(c->f, port));
	const char *what = stray->kind == FS_STRAY_RAIL ? "on the wrong rail" : "out of pattern";
	struct fs_finding *finding;

	if (other) {
		const struct fs_port *second = &c->f->ports[other->port];

		finding = fs_finding_add(&c->findings, "miswired", FS_WARNING,
					 "%s and %s are %s: their cables seem swapped",
					 fs_check_port_name(c, port), fs_check_port_name(c, second),
					 what);
		fs_finding_action(&c->findings, finding, "exchange the plugs in %s and %s", plug,
				  fs_check_port_name(c, fs_port_peer(c->f, second)));
	} else {
		finding = fs_finding_add(&c->findings, "miswired", FS_WARNING, "%s is %s",
					 fs_check_port_name(c, port), what);
		if (stray->wanted != FS_NONE)
			fs_finding_action(&c->findings, finding, "move the plug in %s to %s", plug,
					  fs_check_node_name(c, stray->wanted));
		else
			fs_finding_action(&c->findings, finding,
					  "move the plug in %s to a leaf of rail %s", plug,
					  shape->rail_names[shape->rail[port->node]]);
	}
	explain(c, shape, finding, stray);
	if (other)
		explain(c, shape, finding, other);
	fs_finding_set_harm(finding, fs_check_harm(c, 3, port));
}

static void run(struct fs_check *c)
{
	struct fs_shape shape;

	if (!c->tiers.is_tree)
		return;
	if (fs_shape_find(&shape, c->f, &c->tiers)) {
		c->arena.failed = true;
	} else {
		level_links(c, &shape);
		for (uint32_t i = 0; i < shape.stray_count; i++)
			if (shape.strays[i].kind != FS_STRAY_LEVEL && shape.strays[i].swap > i)
				wrong_cable(c, &shape, &shape.strays[i]);
	}
	fs_shape_free(&shape);
}

const struct fs_check_rule fs_check_shape = { run };

/* Routes that wait for each other in a cycle, and so can deadlock. */
#include "check/rule.h"
#include "route/credit_loop.h"

enum { MAX_STEPS_SHOWN = 256 };

static const struct fs_fault certain = {
	.kind = FS_KIND_CREDIT_LOOP,
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = "Use a routing engine that is free of deadlock on this topology. Check in the "
		  "subnet manager's log that it did not fall back to another.",
};
static const struct fs_fault possible = {
	.kind = FS_KIND_CREDIT_LOOP,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 8,
	.action = "Check again once the subnet manager and all switches answer.",
};

static bool asked_sls_in_vain(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count && !(f->content & FS_HAS_PATH_SLS); i++)
		if (f->gaps[i].topic == FS_TOPIC_PATH_SLS)
			return true;
	return false;
}

/* Puts a loop that rests on no guessed lane in the place of `loop`, if there is one. */
static bool find_known_loop(struct fs_check *c, struct fs_credit_loop *loop)
{
	struct fs_lane_flow flow;
	struct fs_credit_loop known = { 0 };

	c->arena->failed |= fs_lane_flow_find(&flow, &c->facts->graph, true) != 0;
	if (flow.turns)
		known = fs_credit_loop_find(&c->facts->graph, &c->facts->routes, &flow, c->arena);
	fs_lane_flow_free(&flow);
	if (known.length)
		*loop = known;
	return known.length;
}

static void describe_steps(struct fs_check *c, struct fs_finding *finding,
			   struct fs_credit_loop loop, bool by_lane)
{
	struct fs_route_tree tree = { 0 };

	c->arena->failed |= fs_route_tree_init(&tree, &c->facts->graph) != 0;
	for (uint32_t i = 0; i < loop.length && !c->arena->failed; i++) {
		const struct fs_port *port = &c->f->ports[loop.channels[i].port];

		fs_check_at_port(c, finding, port);
		FS_MEASURE(finding, "vl", loop.channels[i].lane);
		if (i >= MAX_STEPS_SHOWN)
			continue;
		struct fs_loop_route route =
			fs_credit_loop_route(&c->facts->graph, &tree, loop, i, by_lane);
		const char *example = "";

		if (route.source != FS_NONE) {
			FS_MEASURE(finding, "lid", route.lid);
			FS_MEASURE(finding, "sl", route.sl);
			example = fs_finding_text(
				finding,
				"; the route from %s to %s (LID {lid:d}, SL {sl}) goes on to the "
				"next step",
				fs_name_port(c->names, &c->f->ports[route.source]),
				fs_name_port(c->names, &c->f->ports[route.destination]));
		}
		fs_finding_evidence(finding, "%s, VL {vl}, to %s%s", fs_name_port(c->names, port),
				    fs_name_node(c->names, fs_port_peer(c->f, port)->node),
				    example);
	}
	fs_check_and_more(finding, loop.length, MAX_STEPS_SHOWN);
	fs_route_tree_free(&tree);
}

static void report_loop(struct fs_check *c, struct fs_credit_loop loop, bool has_maps, bool has_sls,
			bool guessed)
{
	bool in_doubt = c->f->ports[loop.channels[0].port].vls_active != 1 &&
			(asked_sls_in_vain(c->f) || (guessed && !find_known_loop(c, &loop)));
	struct fs_finding *finding = fs_check_find(c, in_doubt ? &possible : &certain);

	fs_finding_set_subject(finding, "all");
	FS_MEASURE(finding, "links", loop.length);
	fs_finding_summary(finding, in_doubt ? "the routes may form a credit loop over {links} "
					       "links: that depends on lanes that could not be read"
					     : "the routes form a credit loop over {links} links, "
					       "which can deadlock under load");
	if (!has_maps || !has_sls)
		fs_finding_evidence(
			finding,
			"this assumes %s, since the input has no %s; an engine that spreads routes "
			"over lanes, such as lash or dfsssp, may be sound",
			has_maps ? "SL 0 for every path" : "one lane",
			has_maps ? "path SLs" : "SL-to-VL maps");
	describe_steps(c, finding, loop, has_maps);
	c->routing->credit_loop = true;
}

static void run(struct fs_check *c)
{
	const struct fs_facts *facts = c->facts;
	bool has_maps = c->f->content & FS_HAS_QOS;
	bool has_sls = c->f->content & FS_HAS_PATH_SLS || facts->technology->has_service_channels;
	struct fs_lane_flow flow = { 0 };
	struct fs_credit_loop loop =
		fs_credit_loop_find(&facts->graph, &facts->routes, NULL, c->arena);

	c->routing->needs_lanes = loop.length && !(has_maps && has_sls);
	/* A cycle of links is a loop only if it stays on one lane. */
	if (has_maps && loop.length) {
		c->arena->failed |= fs_lane_flow_find(&flow, &facts->graph, false) != 0;
		if (flow.turns)
			loop = fs_credit_loop_find(&facts->graph, &facts->routes, &flow, c->arena);
		fs_lane_flow_free(&flow);
	}
	if (loop.length)
		report_loop(c, loop, has_maps, has_sls, flow.met_unread);
	else if (c->facts->routes.unknown)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_CREDIT_LOOPS,
			"the known routes form none, but those of %s pair%s are unknown",
			fs_grouped(c->facts->routes.unknown).text,
			fs_plural(c->facts->routes.unknown));
}

const struct fs_rule fs_rule_credit_loops = { .run = run, .needs = FS_NEEDS_ROUTES };

/* Whether every end port reaches every LID of every other. */
#include "report/routing.h"
#include "route/lanes.h"

static void emit_step(struct fs_report *r, fs_id id, unsigned vl, bool by_lane)
{
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);

	FS_ITEM(r->e, "Port[steps]", "    {NodeGUID} {PortNum:3} {NodeType}{[{VL:4}]} {NodeDesc}\n",
		FS_PORT_ID(node->guid, port->num), FS_PORT_PLACE(node, port),
		FS_UINT("VL", vl, .absent = !by_lane), FS_NODE_DESC(node));
}

static void emit_partial_path(struct fs_report *r, const struct fs_route *route, fs_id source,
			      bool by_lane)
{
	fs_emit_group(r->e, "IncompletePath=",
		      by_lane ? "IncompletePath:\n    NodeGUID         Port Type VL Name\n"
			      : "IncompletePath:\n    NodeGUID         Port Type Name\n");
	if (r->f->ports[source].num && (route->hop_count || route->end != FS_ROUTE_DROPPED))
		emit_step(r, source, route->source_vl, by_lane);
	for (unsigned i = 0; i < fs_route_hops_passed(route); i++) {
		emit_step(r, route->hops[i].entry, route->hops[i].vl, by_lane);
		emit_step(r, route->hops[i].exit, route->hops[i].vl, by_lane);
	}
	fs_emit_close(r->e);
}

static void emit_if_broken(struct fs_report *r, fs_id source, fs_id destination, uint32_t lid,
			   unsigned sl, bool by_lane)
{
	static const char *const texts[2][2] = {
		{ "          {NodeGUID} {PortNum:3}     {NodeType}  {NodeDesc}\n",
		  "-> 0x{DLID:08x} {NodeGUID} {PortNum:3}     {NodeType}  {NodeDesc}\n" },
		{ "          {NodeGUID} {PortNum:3} {SL:3}   {NodeType}  {NodeDesc}\n",
		  "-> 0x{DLID:08x} {NodeGUID} {PortNum:3}       {NodeType}  {NodeDesc}\n" },
	};
	static const char *const causes[] = {
		[FS_ROUTE_HOLE] = "no-entry",	    [FS_ROUTE_DEAD_PORT] = "dead-port",
		[FS_ROUTE_WRONG_END] = "wrong-end", [FS_ROUTE_LOOP] = "loop",
		[FS_ROUTE_DROPPED] = "dropped",
	};
	struct fs_route route;

	fs_survey_walk(r->f, source, destination, lid, sl, &route);
	if (route.end <= FS_ROUTE_UNKNOWN)
		return;
	fs_emit_group(r->e, "Path[]", NULL);
	fs_report_path_ends(r, texts[by_lane], source, destination, lid, sl);
	FS_EMIT(r->e, NULL, FS_UINT("SL", sl, .absent = !by_lane),
		FS_STRING("Cause", causes[route.end], .omit = FS_XML));
	if (r->detail > 1)
		emit_partial_path(r, &route, source, by_lane);
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

static void emit_broken(struct fs_report *r, const struct fs_survey *s, bool by_lane)
{
	const fs_id *end = s->ends + s->end_count;

	fs_emit_group(
		r->e, "IncompletePaths=",
		by_lane ? "Incomplete Paths:\n    DLID  NodeGUID          Port  SL Type Name\n"
			: "Incomplete Paths:\n    DLID  NodeGUID             Port Type Name\n");
	for (const fs_id *from = s->ends; from < end && s->broken; from++) {
		const uint8_t *suspects = fs_survey_suspects(s, *from);

		for (const fs_id *to = s->ends; suspects && to < end && !r->e->out->error; to++)
			fs_for_each_bit(sl, s->service_levels)
				fs_for_each_lid(lid, &r->f->ports[*to])
					if (fs_survey_suspect(suspects, lid) && to != from)
						emit_if_broken(r, *from, *to, lid, sl, by_lane);
	}
	fs_emit_close(r->e);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	bool by_lane = kind->variant;
	struct fs_survey s = { by_lane && r->f->content & FS_HAS_QOS ? fs_lanes_service_levels(r->f)
								     : 1,
			       .with_switches = true, .progress = r->progress };
	struct fs_fabric_counts counts = fs_fabric_counts(r->f);
	const char *why = fs_report_lacks_routes(r, kind);

	if (why)
		return fs_report_say_skipped(r, why);
	if (fs_survey_init(&s, r->f)) {
		fs_survey_free(&s);
		return fs_fail_memory(r->err);
	}
	fs_survey_run(&s);
	FS_OPEN(r->e, "ValidateRoutes",
		"Validate Routes\n{FabricLIDCount} LID(s) in Fabric{Colon}\n"
		"{ConnectedFICount} Connected FIs in Fabric{Colon}\n"
		"{ConnectedSwitchCount} Connected Switch(es) in Fabric{Colon}\n",
		FS_UINT("FabricLIDCount", s.end_count),
		FS_UINT("ConnectedFICount", counts.adapters),
		FS_UINT("ConnectedSwitchCount", counts.switches), FS_COLON(r->detail));
	if (r->detail)
		emit_broken(r, &s, by_lane);
	FS_EMIT(r->e, "{AnalyzedRoutes} Analyzed Routes\n{IncompleteRoutes} Incomplete Route(s)\n",
		FS_UINT("AnalyzedRoutes", s.routes), FS_UINT("IncompleteRoutes", s.broken));
	fs_report_unknown_routes(r, s.unknown);
	fs_survey_free(&s);
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_validateroutes[] = {
	{ "validateroutes", run, false, FS_REPORT_NO_FOCUS, FS_HAS_ROUTES },
	{ "validatevlroutes", run, true, FS_REPORT_NO_FOCUS, FS_HAS_ROUTES | FS_HAS_QOS },
	{ 0 },
};

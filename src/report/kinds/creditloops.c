/* Whether the routes between adapters can deadlock. */
#include "report/routing.h"
#include "report/walk/channels.h"

static bool is_broken(const struct fs_fabric *f, const uint8_t *suspects, fs_id from, fs_id to,
		      uint32_t lid)
{
	struct fs_route route;

	if (from == to || !fs_survey_suspect(suspects, lid))
		return false;
	fs_survey_walk(f, from, to, lid, 0, &route);
	return route.end > FS_ROUTE_UNKNOWN;
}

static void emit_broken(struct fs_report *r, const struct fs_survey *s)
{
	fs_id *end = s->ends + s->end_count;

	for (fs_id *from = s->ends; from < end && s->broken; from++) {
		const uint8_t *suspects = fs_survey_suspects(s, *from);

		for (fs_id *to = s->ends; suspects && to < end && !r->e->out->error; to++)
			fs_for_each_lid(lid, &r->f->ports[*to])
				if (is_broken(r->f, suspects, *from, *to, lid))
					fs_report_routes(
						r, "RoutesSummary[broken_routes]",
						&(struct fs_point){ true, FS_POINT_PORTS, from, 1 },
						&(struct fs_point){ true, FS_POINT_PORTS, to, 1 },
						0);
	}
}

static void emit_counts(struct fs_report *r, const struct fs_survey *s, const struct fs_channels *c)
{
	FS_ITEM(r->e, "CreditLoopFabricSummary=summary",
		"Fabric summary: {Devices} devices, {HFIs} HFIs, {Switches} switches,\n"
		"\t{Connections} connections, {RoutingDecisions} routing decisions,\n"
		"\t{AnalyzedRoutes} analyzed routes, {IncompleteRoutes} incomplete routes\n",
		FS_UINT("Devices", c->adapters + c->switches), FS_UINT("HFIs", c->adapters),
		FS_UINT("Switches", c->switches),
		FS_UINT("Connections", (uint64_t)c->links * 2 * __builtin_popcount(c->lanes)),
		FS_UINT("RoutingDecisions", c->decisions),
		FS_UINT("AnalyzedRoutes", s->routes - s->broken - s->unknown),
		FS_UINT("IncompleteRoutes", s->broken));
}

static void emit_graph(struct fs_report *r, const char *group, const char *text, uint64_t vertices,
		       uint64_t arcs)
{
	fs_report_xml_quirk(r, "\n");
	FS_ITEM(r->e, group, text, FS_UINT("Vertices", vertices), FS_UINT("Arcs", arcs));
}

static void emit_graph_counts(struct fs_report *r, const struct fs_survey *s,
			      const struct fs_channels *c)
{
	uint64_t levels = __builtin_popcount(c->service_levels), vertices = 0, arcs = 0;
	uint64_t present = 0;

	for (unsigned hops = 0; hops < FS_COUNT(c->by_hops); hops++)
		present += c->by_hops[hops];
	FS_EMIT(r->e, "Routing summary: {Present} routes present, {Missing} routes missing\n",
		FS_UINT("Present", present, .omit = FS_MARKUP),
		FS_UINT("Missing", (s->routes - s->unknown) * levels - present, .omit = FS_MARKUP));
	for (unsigned hops = 0; hops < FS_COUNT(c->by_hops); hops++)
		if (c->by_hops[hops])
			FS_ITEM(r->e, "[lengths]",
				"Hops summary: {Routes} routes have {Hops} hops\n",
				FS_UINT("Hops", hops, .omit = FS_XML),
				FS_UINT("Routes", c->by_hops[hops], .omit = FS_XML));
	emit_graph(r, "CreditLoopFullGraphSummary=full_graph",
		   "Full graph summary: {Vertices} vertices and {Arcs} arcs\n", c->vertices,
		   c->arcs);
	for (uint32_t i = 0; i < c->component_count; i++) {
		vertices += c->components[i].vertices;
		arcs += c->components[i].arcs;
	}
	emit_graph(r, "CreditLoopPrunedGraphSummary=pruned_graph",
		   "Pruned graph summary: {Vertices} vertices and {Arcs} arcs\n", vertices, arcs);
}

/* Emits the values of a cycle's link into the open group. */
static void emit_link(struct fs_report *r, const char *text,
		      const struct fs_channel_component *component, uint32_t step,
		      struct fs_out *name)
{
	const struct fs_port *ends[2] = { &r->f->ports[component->cycle[step].port] };

	ends[1] = fs_port_peer(r->f, ends[0]);
	name->used = 0;
	for (unsigned i = 0; i < 2; i++)
		fs_out_printf(name, "%s:%u %s",
			      fs_emit_hides(r->e, FS_NAMED) ? "xxxxxxxxxx"
							    : fs_port_node(r->f, ends[i])->name,
			      ends[i]->num, i ? "" : "to ");
	fs_out_printf(name, "VL:%u", component->cycle[step].lane);
	FS_EMIT(r->e, text, FS_UINT("LinkId", component->numbers[step]),
		FS_STRING("LinkName", fs_out_string(name)),
		FS_GUID("NodeGUID", fs_port_node(r->f, ends[0])->guid, .omit = FS_XML),
		FS_UINT("PortNum", ends[0]->num, .omit = FS_XML),
		FS_UINT("Lane", component->cycle[step].lane, .omit = FS_XML),
		FS_UINT("Length", component->length, .omit = FS_MARKUP));
}

static void emit_cycle(struct fs_report *r, const struct fs_channel_component *component,
		       uint32_t index, struct fs_out *name)
{
	if (r->detail > 2) {
		FS_EMIT(r->e, "Split graph {Index} summary: {Vertices} vertices and {Arcs} arcs\n",
			FS_UINT("Index", index, .omit = FS_MARKUP),
			FS_UINT("Vertices", component->vertices, .omit = FS_MARKUP),
			FS_UINT("Arcs", component->arcs, .omit = FS_MARKUP));
		fs_report_xml_quirk(r,
				    "\n    <CreditLoopSplitGraph%uSummary>\n"
				    "        <Vertices>%u</Vertices>\n        <Arcs>%u</Arcs>\n"
				    "    </CreditLoopSplitGraph%uSummary>\n",
				    index, component->vertices, component->arcs, index);
	}
	fs_report_xml_quirk(r, "\n");
	FS_OPEN(r->e, "LinkSummary[cycles]", NULL,
		FS_UINT("LinkCycle", component->length, .key = "length"));
	emit_link(r, "LINK {LinkId} ({LinkName}) is in a CYCLE of {Length}:\n", component, 0, name);
	for (uint32_t step = 0; step < component->length; step++) {
		fs_report_xml_quirk(r, "\n");
		FS_OPEN(r->e, "LinkStepSummary[steps]",
			"    {LinkStep}: ", FS_UINT("LinkStep", step));
		emit_link(r, "LINK {LinkId} ({LinkName})\n", component, step, name);
		fs_emit_close(r->e);
	}
	fs_emit_close(r->e);
}

static int emit_verdict(struct fs_report *r, const struct fs_survey *s, const struct fs_channels *c)
{
	struct fs_out name = fs_out_open(FS_OUT_MEMORY);

	fs_report_unknown_routes(r, s->unknown);
	FS_EMIT(r->e,
		c->component_count ? "Deadlock detected in routes (Credit loops detected)\n"
		: s->unknown	   ? "No credit loop among the routes that are known\n"
				   : "Routes are deadlock free (No credit loops detected)\n",
		FS_BOOL("CreditLoop", c->component_count, .omit = FS_XML,
			.absent = s->unknown && !c->component_count));
	for (uint32_t i = 0; i < c->component_count; i++)
		emit_cycle(r, &c->components[i], i, &name);
	if (c->component_count && r->detail > 2)
		FS_EMIT(r->e, "Dependencies split into {Count} disconnected graphs\n",
			FS_UINT("Count", c->component_count, .omit = FS_MARKUP));
	return fs_out_close(&name);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	struct fs_survey s = { .progress = r->progress };
	struct fs_channels c = { 0 };
	const char *why = fs_report_lacks_routes(r, kind);

	if (why)
		return fs_report_say_skipped(r, why);
	int status = fs_channels_find(&c, &s, r->f, kind->variant && r->f->content & FS_HAS_QOS);

	if (!status) {
		fs_report_xml_quirk(r, "\n");
		fs_emit_group(r->e, "ValidateCreditLoopRoutes", "Validate Credit Loop Routes\n");
		emit_broken(r, &s);
		if (r->detail)
			emit_counts(r, &s, &c);
		if (r->detail > 2)
			emit_graph_counts(r, &s, &c);
		status = emit_verdict(r, &s, &c);
		fs_report_end(r);
	}
	fs_channels_free(&c);
	fs_survey_free(&s);
	return status ? fs_fail_memory(r->err) : 0;
}

const struct fs_report_kind fs_reports_creditloops[] = {
	{ "validatecreditloops", run, false, FS_REPORT_NO_FOCUS, FS_HAS_ROUTES },
	{ "validatevlcreditloops", run, true, FS_REPORT_NO_FOCUS, FS_HAS_ROUTES | FS_HAS_QOS },
	{ 0 },
};

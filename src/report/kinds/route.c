/* The routes from one point (-S) to another (-D), link by link. */
#include <inttypes.h>
#include <stdio.h>

#include "live/opa/opa.h"
#include "report/routing.h"

/* With -v, the TraceRecord that an SA would give for a node on the way. */
static void emit_trace(struct fs_report *r, fs_id entry, const struct fs_route_hop *hop)
{
	const struct fs_port *port = &r->f->ports[entry];
	const struct fs_node *node = fs_port_node(r->f, port);

	if (!r->verbose || fs_emit_in(r->e, FS_DATA))
		return;
	FS_ITEM(r->e, "TraceRecord",
		"IDGeneration: {IDGeneration}\nNodeType: 0x{NodeType:02x}\n"
		"NodeID: {NodeID} ChassisID: {ChassisID:016x}\n"
		"EntryPortID: {EntryPortID} ExitPortID: {ExitPortID:016x}\n"
		"EntryPort: {EntryPort} ExitPort: {ExitPort}\n",
		FS_HEX("IDGeneration", 4, 0xff), FS_NODE_TYPE(node), FS_GUID("NodeID", node->guid),
		FS_GUID("ChassisID", node->system_guid),
		FS_GUID("EntryPortID", hop ? 0 : port->guid), FS_GUID("ExitPortID", 0),
		FS_HEX("EntryPort", 2, hop ? port->num : 0),
		FS_HEX("ExitPort", 2, hop ? hop->exit_num : 0));
}

/* As `-o links` has it, but for the arrow and the trace between its ends. */
static void emit_link(struct fs_report *r, fs_id from, const struct fs_route_hop *next, int detail)
{
	const struct fs_port *port = &r->f->ports[from];
	const struct fs_rate *rate = fs_port_rate(r->f, port);

	FS_OPEN(r->e, "Link[]", NULL, FS_PORT_ID(fs_port_node(r->f, port)->guid, port->num),
		FS_ENUM("Rate", rate->word, rate->code),
		FS_BOOL("Internal", fs_link_internal(r->f, port)));
	if (detail >= 2)
		fs_report_labels_markup(r, fs_report_labels(r, from));
	fs_report_open_port(r, "Port[2]", from, rate->word, detail - 1);
	fs_emit_close(r->e);
	r->e->xml_indent -= 4;
	emit_trace(r, port->peer, next);
	r->e->xml_indent += 4;
	fs_report_open_port(r, "Port[2]", port->peer, "->  ", detail - 1);
	fs_emit_close(r->e);
	if (fs_emit_in(r->e, FS_XML))
		fs_report_cable(r, fs_port_peer(r->f, port), detail);
	if (detail >= 2)
		fs_report_labels_text(r, fs_report_labels(r, from));
	fs_emit_close(r->e);
}

static void emit_links(struct fs_report *r, fs_id source, const struct fs_route *route)
{
	uint32_t links = 0;

	fs_emit_group(r->e, "=", NULL);
	r->e->indent += 4;
	r->e->xml_indent += 4;
	if (r->detail > 1)
		fs_report_link_heading(r, r->detail - 1);
	emit_trace(r, source, r->f->ports[source].num ? NULL : route->hops);
	for (unsigned i = 0; i <= route->hop_count; i++) {
		fs_id exit = i ? route->hops[i - 1].exit : source;
		const struct fs_route_hop *next = i < route->hop_count ? &route->hops[i] : NULL;

		if (!r->f->ports[exit].num)
			continue;
		links++;
		if (r->detail > 1)
			emit_link(r, exit, next, r->detail - 1);
		else
			emit_trace(r, r->f->ports[exit].peer, next);
	}
	fs_emit_close(r->e);
	FS_EMIT(r->e, "{LinksTraversed} Links Traversed\n", FS_UINT("LinksTraversed", links));
}

static struct fs_gid_text gid_of(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_gid_text(port->detail ? port->detail->subnet_prefix : f->subnet_prefix,
			   port->guid, false);
}

/* The rest of a PathRecord, which only an SA knows. */
static void emit_path_terms(struct fs_report *r, const struct fs_opa_path *path)
{
	FS_EMIT(r->e,
		" PKey: {PKey}\nRaw: {Raw} FlowLabel: 0x{FlowLabel:05x} HopLimit: {HopLimit} "
		"TClass: {TClass}\n"
		"SL: {SL:2} Mtu: {Mtu:5} Rate: {Rate:4} PktLifeTime: {PktLifeTime} Pref: "
		"{Preference}",
		FS_HEX("PKey", 4, path->p_key), FS_ENUM("Raw", path->raw ? "Y" : "N", path->raw),
		FS_HEX("FlowLabel", 1, path->flow_label), FS_HEX("HopLimit", 2, path->hop_limit),
		FS_HEX("TClass", 2, path->traffic_class), FS_UINT("SL", path->sl),
		FS_UINT("Mtu", fs_mtu_bytes(path->mtu)),
		FS_ENUM("Rate", fs_rate_of_code(r->f, path->rate)->word, path->rate),
		FS_ENUM("PktLifeTime", fs_timeout_word(path->packet_life), path->packet_life),
		FS_UINT("Preference", path->preference));
}

/* `path` is the SA's, or NULL for the one that `offset` gives. */
static void emit_path(struct fs_report *r, fs_id source, fs_id destination, unsigned offset,
		      const struct fs_opa_path *path)
{
	const struct fs_port *from = &r->f->ports[source], *to = &r->f->ports[destination];
	uint32_t lid = path ? path->destination_lid : to->lid + offset % (1U << to->lmc);
	uint32_t source_lid = path ? path->source_lid : from->lid + offset % (1U << from->lmc);
	bool reversible = !path || path->reversible;
	struct fs_gid_text gids[] = { gid_of(r->f, from), gid_of(r->f, to) };
	struct fs_route route;

	fs_emit_group(r->e, "Route[]", NULL);
	r->e->indent += 4;
	FS_OPEN(r->e, "PathRecord=",
		"SGID: {SGID}\nDGID: {DGID}\nSLID: {SLID} DLID: {DLID} Reversible: {Reversible}",
		FS_STRING("SGID", gids[0].text), FS_STRING("DGID", gids[1].text),
		FS_LID("SLID", source_lid), FS_LID("DLID", lid),
		FS_ENUM("Reversible", reversible ? "Y" : "N", reversible, .omit = FS_DATA));
	if (path)
		emit_path_terms(r, path);
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
	fs_survey_walk(r->f, source, destination, lid, path ? path->sl : 0, &route);
	FS_EMIT(r->e, NULL,
		FS_BOOL("Complete", source == destination || route.end == FS_ROUTE_DELIVERED,
			.omit = FS_XML, .absent = route.end == FS_ROUTE_UNKNOWN));
	if (source == destination)
		FS_EMIT(r->e, "0 Links Traversed\n", FS_UINT("LinksTraversed", 0));
	else if (route.end == FS_ROUTE_DELIVERED)
		emit_links(r, source, &route);
	else if (route.end == FS_ROUTE_UNKNOWN)
		FS_EMIT(r->e, "Route Unknown: the input lacks tables or links\n",
			FS_UINT("LinksTraversed", 0, .comment = "Route Unknown"));
	else
		FS_EMIT(r->e, "Route Incomplete\n",
			FS_UINT("LinksTraversed", 0, .comment = "Route Incomplete"));
	fs_emit_close(r->e);
}

/* A switch's outer ports have no GUID, so the SA has no path for them. */
static void emit_managers_paths(struct fs_report *r, fs_id source, fs_id destination)
{
	uint64_t from = r->f->ports[source].guid, to = r->f->ports[destination].guid;
	struct fs_opa_path paths[FS_OPA_MAX_PATHS];
	struct fs_error err;

	if (!from || !to)
		return;
	int count = fs_opa_paths(r->connection, from, to, paths, &err);

	if (count < 0) {
		r->warn("%s", err.text);
		r->exit_status = 1;
		r->connection = NULL; /* the tables still tell the way, and need no waiting for */
		return;
	}
	FS_EMIT(r->e, "{Paths} Paths\n", FS_UINT("Paths", count));
	for (int i = 0; i < count && r->detail; i++)
		emit_path(r, source, destination, 0, &paths[i]);
}

static bool has_manager(const struct fs_report *r)
{
	return r->connection && r->f->technology == FS_OMNI_PATH;
}

static void emit_pair(struct fs_report *r, fs_id source, fs_id destination)
{
	const struct fs_port *from = &r->f->ports[source], *to = &r->f->ports[destination];
	unsigned paths = fs_port_is_addressed(r->f, from) && fs_port_is_addressed(r->f, to)
				 ? 1U << (from->num && to->num ? to->lmc : 0)
				 : 0;

	fs_emit_group(r->e, "PortRoutes[pairs]", "Routes between ports:\n");
	fs_report_open_port(r, "Port=source", source, "", 0);
	fs_emit_close(r->e);
	fs_report_open_port(r, "Port=destination", destination, "and ", 0);
	fs_emit_close(r->e);
	if (has_manager(r))
		emit_managers_paths(r, source, destination);
	if (!has_manager(r)) {
		FS_EMIT(r->e, "{Paths} Paths\n", FS_UINT("Paths", paths));
		for (unsigned i = 0; i < paths && r->detail; i++)
			emit_path(r, source, destination, i, NULL);
	}
	fs_emit_close(r->e);
}

/* The slots of the ports that one member of a point stands for. */
struct span {
	fs_id first, end;
};

static struct span ports_of(const struct fs_fabric *f, const struct fs_point *point,
			    uint32_t member)
{
	fs_id id = point->ids[member];

	if (point->kind == FS_POINT_PORTS)
		return (struct span){ id, id + 1 };
	if (point->kind == FS_POINT_CONTROLLERS)
		id = fs_fabric_node(f, f->io_controllers[id].node_guid);
	return (struct span){ f->nodes[id].first_port,
			      f->nodes[id].first_port + f->nodes[id].num_ports + 1 };
}

static void emit_pairs_from(struct fs_report *r, fs_id source, const struct fs_point *to)
{
	for (uint32_t i = 0; i < to->count && !r->e->out->error; i++)
		for (struct span span = ports_of(r->f, to, i); span.first < span.end; span.first++)
			if (r->f->ports[span.first].flags & FS_PORT_PRESENT)
				emit_pair(r, source, span.first);
}

void fs_report_routes(struct fs_report *r, const char *group, const struct fs_point *from,
		      const struct fs_point *to, int indent)
{
	const char *why = fs_report_lacks(r, FS_HAS_ROUTES);

	fs_emit_group(r->e, group, "Routes Summary Between:\n");
	fs_emit_group(r->e, "=from", NULL);
	r->e->indent += indent;
	fs_report_point(r, from);
	fs_emit_close(r->e);
	fs_emit_group(r->e, "=to", "and ");
	fs_report_point(r, to);
	fs_emit_close(r->e);
	fs_emit_text(r->e, "\n");
	if (fs_emit_hides(r->e, FS_TRANSIENT))
		why = "-H or -P option specified";
	if (why)
		fs_report_say_skipped(r, why);
	for (uint32_t i = 0; i < from->count && !why; i++)
		for (struct span span = ports_of(r->f, from, i); span.first < span.end;
		     span.first++)
			if (r->f->ports[span.first].flags & FS_PORT_PRESENT)
				emit_pairs_from(r, span.first, to);
	fs_report_end(r);
}

/* On Omni-Path, opareport starts from all adapters of the system that it runs on. */
static int parse_local_point(struct fs_report *r, const struct fs_port *port,
			     struct fs_point *point)
{
	uint64_t system = fs_port_node(r->f, port)->system_guid;
	char text[40];

	if (r->f->technology == FS_OMNI_PATH && system)
		snprintf(text, sizeof(text), "systemguid:0x%" PRIx64, system);
	else
		snprintf(text, sizeof(text), "portguid:0x%" PRIx64, port->guid);
	return fs_point_parse(r, text, point);
}

static int run(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	fs_id local = fs_fabric_port_by_guid(r->f, r->f->origin_guid);
	struct fs_point from = { 0 }, to = { 0 };
	int status;

	if (r->source_text)
		status = fs_point_parse(r, r->source_text, &from);
	else if (!r->live || local == FS_NONE)
		status = fs_fail(r->err, -EINVAL, "a saved fabric has no local port: give -S");
	else
		status = parse_local_point(r, &r->f->ports[local], &from);
	status = status ?: fs_point_parse(r, r->destination_text, &to);
	if (!status)
		fs_report_routes(r, "RoutesSummary", &from, &to, 4);
	fs_point_free(&from);
	fs_point_free(&to);
	return status;
}

const struct fs_report_kind fs_reports_route[] = {
	{ "route", run, .flags = FS_REPORT_NO_FOCUS, .needs = FS_HAS_ROUTES },
	{ 0 },
};

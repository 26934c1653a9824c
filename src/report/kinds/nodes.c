/* The nodes by type: nodes, brnodes, ious and otherports. */
#include "report/parts.h"

static const struct section {
	enum fs_node_type type;
	const char *group, *count, *plural, *singular;
	const char *matching, *connected_ports, *other_ports;
} sections[] = {
	{ FS_ADAPTER, "FIs=adapters", "ConnectedFICount", "FIs", "FI", "MatchingFIs",
	  "ConnectedFIPorts", "OtherCAPorts" },
	{ FS_SWITCH, "Switches", "ConnectedSwitchCount", "Switches", "Switch", "MatchingSwitches",
	  "ConnectedSwitchPorts", "OtherSwitchPorts" },
	{ FS_ROUTER, "Routers", "ConnectedRouterCount", "Routers", "Router", "MatchingRouters",
	  "ConnectedRouterPorts", "OtherRouterPorts" },
};

/* Routers have a section only where there are any. */
static const struct section *sections_end(const struct fs_fabric *f)
{
	return sections + (fs_count_nodes(f, FS_ROUTER) ? 3 : 2);
}

static void count_line(struct fs_report *r, const char *text, const char *name, uint32_t count,
		       const char *noun)
{
	FS_EMIT(r->e, text, FS_UINT(name, count), FS_UINT("Count", count, .omit = FS_MARKUP),
		FS_LAYOUT("Noun", noun), FS_COLON(r->detail));
}

static void open_section(struct fs_report *r, const struct section *s)
{
	fs_emit_group(r->e, s->group, NULL);
	count_line(r, "{Count} Connected {Noun} in Fabric{Colon}\n", s->count,
		   fs_count_nodes(r->f, s->type), s->plural);
}

static void close_section(struct fs_report *r)
{
	fs_emit_close(r->e);
	if (r->detail)
		fs_emit_text(r->e, "\n");
}

static void open_report(struct fs_report *r, const char *group, const char *title)
{
	fs_emit_group(r->e, group, title);
	fs_report_focus(r);
}

static bool selected(const struct fs_report *r, fs_id node, const struct section *s)
{
	return r->f->nodes[node].type == s->type && fs_point_has_node(&r->focus, node);
}

static void nested_node(struct fs_report *r, fs_id id)
{
	r->e->indent += 4;
	if (r->detail)
		fs_report_node(r, id, r->detail);
	r->e->indent -= 4;
}

static void matching_line(struct fs_report *r, const char *name, uint32_t count, const char *noun)
{
	if (r->focus.given)
		count_line(r, "{Count} Matching {Noun} Found\n", name, count, noun);
}

static int run_nodes(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	open_report(r, "NodeTypeSummary", "Node Type Summary\n");
	for (const struct section *s = sections, *end = sections_end(r->f); s < end; s++) {
		uint32_t matching = 0;

		open_section(r, s);
		r->e->xml_indent += 4;
		for (fs_id id = 0; id < r->f->node_count; id++) {
			if (selected(r, id, s)) {
				nested_node(r, id);
				matching++;
			}
		}
		matching_line(r, s->matching, matching, s->plural);
		close_section(r);
	}
	fs_report_managers(r, r->detail, false);
	return fs_report_end(r);
}

void fs_report_brief_nodes(struct fs_report *r, int port_detail)
{
	open_report(r, "Nodes", "Node Type Brief Summary\n");
	for (const struct section *s = sections, *end = sections_end(r->f); s < end; s++) {
		uint32_t matching = 0;

		open_section(r, s);
		for (fs_id id = 0; id < r->f->node_count; id++) {
			if (!selected(r, id, s))
				continue;
			if (!matching++ && r->detail) {
				fs_emit_text(r->e, "NodeGUID         Type Name\n");
				if (r->detail >= port_detail)
					fs_emit_text(
						r->e,
						"    Port LID   PortGUID           Width Speed\n");
			}
			if (r->detail)
				fs_report_brief_node(r, id, r->detail >= port_detail ? 2 : 1);
		}
		matching_line(r, s->matching, matching,
			      s->type == FS_ADAPTER ? s->singular : s->plural);
		close_section(r);
	}
	fs_report_managers(r, r->detail, true);
	fs_emit_close(r->e);
}

static int run_brnodes(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	fs_report_brief_nodes(r, 2);
	fs_report_rule(r);
	return 0;
}

static int run_ious(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	uint32_t matching = 0;

	open_report(r, "IOUSummary", "IOU Summary\n");
	fs_emit_group(r->e, "IOUs=", NULL);
	count_line(r, "{Count} IOUs in Fabric{Colon}\n", "ConnectedIOUCount", f->io_unit_count, "");
	r->e->xml_indent += 4;
	for (fs_id id = 0; id < f->node_count; id++) {
		if (fs_point_has_node(&r->focus, id) && fs_node_io_unit(f, &f->nodes[id])) {
			nested_node(r, id);
			matching++;
		}
	}
	r->e->xml_indent -= 4;
	matching_line(r, "MatchingIOUs", matching, "IOUs");
	fs_emit_close(r->e);
	return fs_report_end(r);
}

struct port_counts {
	uint32_t connected, other;
};

static void other_ports(struct fs_report *r, fs_id id, struct port_counts *counts)
{
	const struct fs_node *node = &r->f->nodes[id];

	for (unsigned num = 1; num <= node->num_ports; num++) {
		const struct fs_port *port = &r->f->ports[node->first_port + num];

		if (port->flags & FS_PORT_PRESENT && fs_port_connected(r->f, port)) {
			counts->connected++;
			continue;
		}
		if (!counts->other++ && r->detail)
			fs_emit_text(r->e, "    NodeGUID          Port Type Name\n");
		if (r->detail)
			FS_ITEM(r->e, "OtherPort[ports]",
				"    {NodeGUID} {PortNum:3} {NodeType} {NodeDesc}\n"
				"{[        NodeDetails: {NodeDetails}\n]}",
				FS_PORT_ID(node->guid, num), FS_GUID("NodeGUID", node->guid),
				FS_UINT("PortNum", num), FS_NODE_TYPE(node), FS_NODE_DESC(node),
				FS_STRING("NodeDetails", fs_report_node_details(r, id)));
	}
}

static int run_otherports(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	open_report(r, "OtherPortsSummary", "Other Ports Summary\n");
	for (const struct section *s = sections, *end = sections_end(r->f); s < end; s++) {
		struct port_counts counts = { 0 };
		uint32_t matching = 0;

		open_section(r, s);
		r->e->xml_indent += 4;
		for (fs_id id = 0; id < r->f->node_count; id++) {
			if (selected(r, id, s)) {
				uint32_t before = counts.other;

				other_ports(r, id, &counts);
				matching += counts.other > before;
			}
		}
		matching_line(r, s->matching, matching, s->plural);
		count_line(r, "{Count} Connected {Noun} Ports\n", s->connected_ports,
			   counts.connected, s->singular);
		count_line(r, "{Count} Other {Noun} Ports\n", s->other_ports, counts.other,
			   s->singular);
		close_section(r);
	}
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_nodes[] = {
	{ "nodes", run_nodes },
	{ "brnodes", run_brnodes },
	{ "ious", run_ious },
	{ "otherports", run_otherports },
	{ 0 },
};

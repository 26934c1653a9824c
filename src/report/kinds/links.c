/* The lists of links: links and its subsets, linkinfo, and topology. */
#include "report/parts.h"

static const struct {
	const char *group, *count, *adjective;
} lists[] = {
	[0] = { "LinkSummary", "LinkCount", "" },
	[FS_EXTERNAL_LINKS] = { "ExtLinkSummary", "ExternalLinkCount", "External " },
	[FS_ADAPTER_LINKS] = { "FILinkSummary", "FILinkCount", "FI " },
	[FS_SWITCH_LINKS] = { "ISLinkSummary", "ISLinkCount", "Inter-Switch " },
	[FS_EXTERNAL_LINKS | FS_SWITCH_LINKS] = { "ExtISLinkSummary", "ExternalISLinkCount",
						  "External Inter-Switch " },
};

void fs_report_links(struct fs_report *r, unsigned classes)
{
	const struct fs_fabric *f = r->f;
	struct fs_value adjective = FS_LAYOUT("Adjective", lists[classes].adjective);
	uint32_t total = 0, matching = 0;

	for (uint32_t i = 0; i < f->link_count; i++)
		total += fs_link_in_classes(f, &f->ports[f->links[i]], classes);
	FS_OPEN(r->e, lists[classes].group, "{Adjective}Link Summary\n", adjective);
	fs_report_focus(r);
	FS_EMIT(r->e, "{Count} {Adjective}Links in Fabric{Colon}\n", adjective,
		FS_UINT(lists[classes].count, total, .key = "link_count"),
		FS_UINT("Count", total, .omit = FS_MARKUP), FS_COLON(r->detail));
	if (r->detail)
		fs_report_link_heading(r, r->detail);
	for (uint32_t i = 0; i < f->link_count; i++) {
		fs_id from = f->links[i];

		if (!fs_link_in_classes(f, &f->ports[from], classes) ||
		    !fs_point_has_link(&r->focus, f, from))
			continue;
		matching++;
		if (r->detail) {
			fs_report_open_link(r, from, r->detail, NULL, NULL);
			fs_emit_close(r->e);
		}
	}
	if (r->focus.given)
		FS_EMIT(r->e, "{MatchingLinks} Matching Links Found\n",
			FS_UINT("MatchingLinks", matching));
	fs_emit_close(r->e);
}

static int run_links(struct fs_report *r, const struct fs_report_kind *kind)
{
	fs_report_links(r, kind->variant);
	fs_report_rule(r);
	return 0;
}

static int run_topology(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	fs_emit_group(r->e, "=topology", NULL);
	fs_report_brief_nodes(r, 3);
	fs_report_links(r, 0);
	fs_emit_close(r->e);
	return 0;
}

static void egress(struct fs_report *r, const struct fs_port *port, const char *end)
{
	const struct fs_port *peer = fs_port_peer(r->f, port);
	const struct fs_node *node = fs_port_node(r->f, peer);

	FS_ITEM(r->e, "Link[]",
		"{Egress:3}      {Rate}      {NodeType}  {NodeGUID} {PortNum:3} {LID:8}  "
		"{NodeDesc}{End}\n",
		FS_UINT("Egress", port->num), FS_STRING("Rate", fs_port_rate(r->f, port)->word),
		FS_NODE_TYPE(node), FS_GUID("NodeGUID", node->guid), FS_UINT("PortNum", peer->num),
		FS_UINT("LID", fs_port_lid(r->f, peer)), FS_NODE_DESC(node), FS_LAYOUT("End", end));
}

/* An end port and the links behind it: its own, or all of its switch's. */
static void end_port_links(struct fs_report *r, const struct fs_port *end)
{
	const struct fs_fabric *f = r->f;
	const struct fs_node *node = fs_port_node(f, end);
	const char *blank = node->type == FS_SWITCH ? " " : "";

	FS_OPEN(r->e, "Node[]", "{NodeGUID} {NodeType} {LID:6} {LMC:3}  {NodeDesc}{End}\n",
		FS_GUID("NodeGUID", node->guid), FS_NODE_TYPE(node), FS_UINT("LID", end->lid),
		FS_UINT("LMC", end->lmc), FS_NODE_DESC(node), FS_LAYOUT("End", blank));
	fs_for_each_port(port, f, node)
		if (port->peer != FS_NONE && fs_port_end(f, port) == end)
			egress(r, port, blank);
	fs_emit_close(r->e);
}

static int run_linkinfo(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	static const uint8_t types[] = { FS_SWITCH, FS_ADAPTER, FS_ROUTER };
	const struct fs_fabric *f = r->f;

	fs_emit_group(r->e, "LinkInfo", "LinkInfo Summary\n");
	fs_report_focus(r);
	FS_EMIT(r->e, "{LinkCount} Links in Fabric{Colon}\n", FS_UINT("LinkCount", f->link_count),
		FS_COLON(r->detail));
	if (r->detail)
		fs_emit_text(r->e, "   NodeGUID       Type   LID  LMC     Name          \n"
				   "Egress LinkSpeed  Type      NodeGUID       Port    LID       "
				   "Name       \n");
	for (size_t i = 0; i < FS_COUNT(types); i++)
		for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
			if (fs_port_is_end(f, port) && fs_port_node(f, port)->type == types[i] &&
			    fs_point_has_port(&r->focus, fs_port_id(f, port)))
				end_port_links(r, port);
	fs_emit_close(r->e);
	return 0;
}

const struct fs_report_kind fs_reports_links[] = {
	{ "links", run_links },
	{ "extlinks", run_links, FS_EXTERNAL_LINKS },
	{ "filinks", run_links, FS_ADAPTER_LINKS },
	{ "islinks", run_links, FS_SWITCH_LINKS },
	{ "extislinks", run_links, FS_EXTERNAL_LINKS | FS_SWITCH_LINKS },
	{ "linkinfo", run_linkinfo, .flags = FS_REPORT_NO_XML },
	{ "topology", run_topology, .flags = FS_REPORT_ALONE | FS_REPORT_IMPLIES_XML },
	{ 0 },
};

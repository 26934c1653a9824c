#include "report/records.h"

#include "report/module.h"

void fs_report_rule(struct fs_report *r)
{
	fs_emit_text(r->e, "{^}---------------------------------------"
			   "----------------------------------------\n");
}

int fs_report_end(struct fs_report *r)
{
	fs_emit_close(r->e);
	fs_report_rule(r);
	return 0;
}

int fs_report_say_skipped(struct fs_report *r, const char *why)
{
	char *line = fs_arena_printf(&r->e->arena, "Report skipped: %s", why);

	FS_EMIT(r->e, "{Comment}\n", FS_COMMENT(line), FS_STRING("Skipped", why, .omit = FS_XML));
	return 0;
}

int fs_report_skip(struct fs_report *r, const char *why)
{
	fs_report_say_skipped(r, why);
	return fs_report_end(r);
}

void fs_report_remark(struct fs_report *r, const char *words)
{
	r->e->xml_indent -= 4;
	FS_EMIT(r->e, "{Comment}\n", FS_COMMENT(words));
	r->e->xml_indent += 4;
}

void fs_report_open_node(struct fs_report *r, const char *group, fs_id id)
{
	const struct fs_node *node = &r->f->nodes[id];

	FS_OPEN(r->e, group,
		"{NodeGUID} {NodeType} {NodeDesc}\n{[    NodeDetails: {NodeDetails}\n]}",
		FS_ID(node->guid), FS_GUID("NodeGUID", node->guid), FS_NODE_TYPE(node),
		FS_NODE_DESC(node), FS_STRING("NodeDetails", fs_report_node_details(r, id)));
}

void fs_report_open_port(struct fs_report *r, const char *group, fs_id id, const char *lead,
			 int detail)
{
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);

	FS_OPEN(r->e, group,
		"{Lead:4} {NodeGUID} {PortNum:3} {NodeType}   {NodeDesc}\n"
		"{[    NodeDetails: {NodeDetails}\n]}{[    PortDetails: {PortDetails}\n]}",
		FS_PORT_ID(node->guid, port->num), FS_LAYOUT("Lead", lead),
		FS_GUID("NodeGUID", node->guid),
		FS_GUID("PortGUID", port->guid, .absent = !port->guid),
		FS_UINT("PortNum", port->num), FS_NODE_TYPE(node), FS_NODE_DESC(node),
		FS_STRING("NodeDetails", fs_report_node_details(r, port->node)),
		FS_STRING("PortDetails", fs_report_labels(r, id)->port_details,
			  .absent = detail < 1));
	r->e->indent += 4;
	if (fs_emit_in(r->e, FS_TEXT | FS_DATA) && fs_port_has_module(r->f, port))
		fs_report_cable(r, port, detail + 1);
	fs_report_counters(r, port, detail + 1);
	r->e->indent -= 4;
}

void fs_report_label_heading(struct fs_report *r, int detail)
{
	if (detail >= 2 && r->cable_labels)
		fs_emit_text(r->e, "    Cable: CableLabel                                   "
				   "             CableLen  \n    CableDetails\n");
}

void fs_report_link_heading(struct fs_report *r, int detail)
{
	fs_emit_text(r->e, "Rate NodeGUID          Port Type Name\n");
	fs_report_label_heading(r, detail);
}

static bool has_cable_labels(const struct fs_port_labels *labels)
{
	return labels->cable_label || labels->cable_length || labels->cable_details;
}

void fs_report_labels_markup(struct fs_report *r, const struct fs_port_labels *labels)
{
	FS_EMIT(r->e, NULL, FS_STRING("LinkDetails", labels->link_details));
	if (has_cable_labels(labels))
		FS_ITEM(r->e, "Cable=", NULL, FS_STRING("CableLabel", labels->cable_label),
			FS_STRING("CableLength", labels->cable_length),
			FS_STRING("CableDetails", labels->cable_details));
}

void fs_report_labels_text(struct fs_report *r, const struct fs_port_labels *labels)
{
	FS_EMIT(r->e, "{[    LinkDetails: {Details}\n]}",
		FS_LAYOUT("Details", labels->link_details));
	if (has_cable_labels(labels))
		FS_EMIT(r->e, "    Cable: {Label:-57} {Length:-10}\n{[    {Details}\n]}",
			FS_LAYOUT("Label", labels->cable_label),
			FS_LAYOUT("Length", labels->cable_length),
			FS_LAYOUT("Details", labels->cable_details));
}

void fs_report_open_link(struct fs_report *r, fs_id from, int detail, fs_link_end_hook *hook,
			 const void *context)
{
	const struct fs_port *port = &r->f->ports[from];
	const struct fs_rate *rate = fs_port_rate(r->f, port);

	FS_OPEN(r->e, "Link[]", NULL, FS_PORT_ID(fs_port_node(r->f, port)->guid, port->num),
		fs_rate_value(r->f, rate, false),
		FS_BOOL("Internal", fs_link_internal(r->f, port)));
	if (detail >= 2)
		fs_report_labels_markup(r, fs_report_labels(r, from));
	for (unsigned end = 0; end < 2; end++) {
		fs_id id = end ? port->peer : from;

		fs_report_open_port(r, "Port[2]", id, end ? "<-> " : rate->word, detail - 1);
		if (hook && detail >= 2)
			hook(r, id, context);
		fs_emit_close(r->e);
	}
	if (fs_emit_in(r->e, FS_XML) && fs_port_has_module(r->f, fs_port_peer(r->f, port)))
		fs_report_cable(r, fs_port_peer(r->f, port), detail);
	if (detail >= 2)
		fs_report_labels_text(r, fs_report_labels(r, from));
}

bool fs_link_in_classes(const struct fs_fabric *f, const struct fs_port *port, unsigned classes)
{
	unsigned near = fs_port_node(f, port)->type;
	unsigned far = fs_port_node(f, fs_port_peer(f, port))->type;

	return !(classes & FS_EXTERNAL_LINKS && fs_link_internal(f, port)) &&
	       !(classes & FS_ADAPTER_LINKS && near != FS_ADAPTER && far != FS_ADAPTER) &&
	       !(classes & FS_SWITCH_LINKS && (near != FS_SWITCH || far != FS_SWITCH));
}

const struct fs_port_detail *fs_detail_or_zeros(const struct fs_port *port)
{
	static const struct fs_port_detail zeros;

	return port->detail ? port->detail : &zeros;
}

uint32_t fs_count_nodes(const struct fs_fabric *f, unsigned type)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < f->node_count; id++)
		count += f->nodes[id].type == type;
	return count;
}

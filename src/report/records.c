#include "report/records.h"

const char *fs_node_type_word(unsigned type)
{
	static const char *const words[] = { "??", "FI", "SW", "RT" };

	return words[type < FS_COUNT(words) ? type : 0];
}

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

int fs_report_skip(struct fs_report *r, const char *why)
{
	char *line = fs_arena_printf(&r->e->arena, "Report skipped: %s", why);

	FS_EMIT(r->e, "{Comment}\n", FS_COMMENT(line), FS_STRING("Skipped", why, .omit = FS_XML));
	return fs_report_end(r);
}

static void open_node(struct fs_report *r, const char *group, const char *text, fs_id id)
{
	const struct fs_node *node = &r->f->nodes[id];

	FS_OPEN(r->e, group, text, FS_ID(node->guid), FS_GUID("NodeGUID", node->guid),
		FS_NODE_TYPE(node), FS_NODE_DESC(node),
		FS_STRING("NodeDetails", fs_report_node_details(r, id)));
}

void fs_report_open_node(struct fs_report *r, const char *group, fs_id node)
{
	open_node(r, group,
		  "{NodeGUID} {NodeType} {NodeDesc}\n{[    NodeDetails: {NodeDetails}\n]}", node);
}

void fs_report_open_port(struct fs_report *r, const char *group, fs_id id, const char *lead,
			 int detail)
{
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);

	FS_OPEN(r->e, group,
		"{Lead:-4} {NodeGUID} {PortNum:3} {NodeType}   {NodeDesc}\n"
		"{[    NodeDetails: {NodeDetails}\n]}{[    PortDetails: {PortDetails}\n]}",
		FS_PORT_ID(node->guid, port->num), FS_LAYOUT("Lead", lead),
		FS_GUID("NodeGUID", node->guid),
		FS_GUID("PortGUID", port->guid, .absent = !port->guid),
		FS_UINT("PortNum", port->num), FS_NODE_TYPE(node), FS_NODE_DESC(node),
		FS_STRING("NodeDetails", fs_report_node_details(r, port->node), .absent = !detail),
		FS_STRING("PortDetails", fs_report_labels(r, id)->port_details, .absent = !detail));
}

void fs_report_point(struct fs_report *r, const struct fs_point *point)
{
	for (uint32_t i = 0; point->kind == FS_POINT_NODES && i < point->count; i++) {
		fs_emit_text(r->e, "Node: ");
		fs_report_open_node(r, "Node[]", point->ids[i]);
		fs_emit_close(r->e);
	}
}

void fs_report_focus(struct fs_report *r)
{
	if (!r->focus.given || r->quiet_focus)
		return;
	fs_emit_group(r->e, "Focus", "Focused on:\n");
	r->e->indent += 4;
	fs_report_point(r, &r->focus);
	fs_emit_close(r->e);
	fs_emit_text(r->e, "\n");
}

/* The entries of a topology file, as given. In XML, an entry's id is its line in the file. */
#include "report/expected.h"

#define NODE_GUID(e) FS_GUID("NodeGUID", (e)->node_guid, .absent = !(e)->node_guid)
#define PORT_GUID(e) FS_GUID("PortGUID", (e)->port_guid, .absent = !(e)->port_guid)
#define PORT_NUM(e) FS_UINT("PortNum", (e)->port, .absent = !(e)->has_port)
#define NODE_TYPE(e) \
	FS_ENUM("NodeType", fs_node_type_word((e)->type), (e)->type, .absent = !(e)->type)
#define LINE(e) FS_ID((e)->line), FS_UINT("Line", (e)->line, .omit = FS_XML)
#define TYPE_AND_NAME "{NodeType:2}{[ {NodeDesc|xxxxxxxxxx}]}\n"

void fs_report_open_expected_node(struct fs_report *r, const char *group, fs_id entry)
{
	const struct fs_expected_topology *e = &r->topology->file.nodes[entry];

	FS_OPEN(r->e, group, "{NodeGUID:18} " TYPE_AND_NAME "{[    NodeDetails: {NodeDetails}\n]}",
		LINE(e), NODE_GUID(e), NODE_TYPE(e), FS_NODE_DESC(e),
		FS_STRING("NodeDetails", e->details));
}

void fs_report_open_expected_manager(struct fs_report *r, const char *group, fs_id entry)
{
	const struct fs_expected_topology *e = &r->topology->file.managers[entry];
	fs_id port = r->topology->managers[entry];

	FS_OPEN(r->e, group,
		"{NodeGUID:18} {PortNum:3} {PortGUID:17} " TYPE_AND_NAME
		"{[    NodeDetails: {NodeDetails}\n]}"
		"{[    SMDetails: {SMDetails}\n]}",
		LINE(e), NODE_GUID(e), PORT_NUM(e), NODE_TYPE(e), FS_NODE_DESC(e),
		FS_STRING("NodeDetails",
			  port == FS_NONE ? NULL
					  : fs_report_node_details(r, r->f->ports[port].node)),
		FS_STRING("SMDetails", e->details), PORT_GUID(e));
}

static void open_end(struct fs_report *r, const struct fs_expected_topology *e, unsigned end,
		     int detail)
{
	FS_OPEN(r->e, "Port[2]",
		e->has_port ? "{NodeGUID:18} {PortNum:3}                " TYPE_AND_NAME
			    : "{NodeGUID:18} {PortGUID:18} " TYPE_AND_NAME,
		FS_UINT("id", end + 1, FS_XML_ID), NODE_GUID(e), PORT_NUM(e), PORT_GUID(e),
		NODE_TYPE(e), FS_NODE_DESC(e));
	if (detail >= 2)
		FS_EMIT(r->e, "{[    PortDetails: {PortDetails}\n]}",
			FS_STRING("PortDetails", e->details));
}

void fs_report_open_expected_link(struct fs_report *r, const char *group, fs_id entry, int detail,
				  int hang,
				  void (*hook)(struct fs_report *r, fs_id entry, unsigned end))
{
	const struct fs_expected_link *link = &r->topology->file.links[entry];
	const struct fs_rate *rate = fs_rate_of_mbps(r->f, link->rate_mbps);
	const struct fs_port_labels labels = { NULL, link->details, link->cable_label,
					       link->cable_length, link->cable_details };
	int indent = r->e->indent;

	FS_OPEN(r->e, group, "{Rate:4} {MTU:5} ", LINE(link),
		fs_rate_value(r->f, rate, !link->rate_mbps),
		FS_UINT("MTU", link->mtu, .absent = !link->mtu),
		FS_BOOL("Internal", link->internal));
	r->e->indent += hang;
	if (detail >= 2)
		fs_report_labels_markup(r, &labels);
	for (unsigned end = 0; end < link->end_count; end++) {
		open_end(r, &link->ends[end], end, detail);
		if (hook && detail >= 2)
			hook(r, entry, end);
		fs_emit_close(r->e);
		fs_emit_text(r->e, end ? NULL : "<->        ");
	}
	/* opareport does not end the line of a missing second end, yet indents what follows. */
	r->e->in_line = false;
	if (link->end_count == 1 && hook && detail >= 2 && fs_emit_in(r->e, FS_TEXT))
		hook(r, entry, 1);
	r->e->indent = indent;
	if (detail >= 2)
		fs_report_labels_text(r, &labels);
}

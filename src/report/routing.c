#include "report/routing.h"

#include <inttypes.h>
#include <stdio.h>

const char *fs_report_lacks(const struct fs_report *r, uint32_t content)
{
	static const struct {
		uint32_t content;
		const char *omni_path, *other;
	} reasons[] = {
		{ FS_HAS_ROUTES, "provided snapshot was created without -r option",
		  "the input has no forwarding tables" },
		{ FS_HAS_MULTICAST_TABLES, "provided snapshot was created without -r option",
		  "the input has no multicast forwarding tables" },
		{ FS_HAS_QOS, "provided snapshot was created without -V option",
		  "the input has no SL-to-VL maps" },
		{ FS_HAS_BUFFER_CONTROL, "provided snapshot was created without -V option",
		  "only Omni-Path has buffer control tables" },
		{ FS_HAS_MULTICAST_GROUPS, "the input has no multicast groups",
		  "the input has no multicast groups" },
	};

	for (size_t i = 0; i < FS_COUNT(reasons); i++)
		if (reasons[i].content & content & ~r->f->content)
			return r->f->technology == FS_OMNI_PATH ? reasons[i].omni_path
								: reasons[i].other;
	return NULL;
}

void fs_report_warn_of_tables(struct fs_report *r, const struct fs_report_kind *kind)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < r->f->node_count; id++) {
		const struct fs_switch *sw = r->f->nodes[id].sw;

		if (r->f->nodes[id].type == FS_SWITCH && fs_point_has_node(&r->focus, id))
			count += kind->needs & FS_HAS_ROUTES ? !sw->lft || sw->lft_unread
							     : !(sw->flags & FS_SWITCH_HAS_MFT);
	}
	if (count)
		r->warn("%s: the input lacks all or part of the table of %u switch%s", kind->name,
			count, count == 1 ? "" : "es");
}

void fs_report_unknown_routes(struct fs_report *r, uint64_t count)
{
	if (count)
		FS_EMIT(r->e, "{UnknownRoutes} Unknown Route(s): the input lacks tables or links\n",
			FS_UINT("UnknownRoutes", count));
}

void fs_report_xml_quirk(struct fs_report *r, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (r->e->format == FS_XML)
		fs_out_vprintf(r->e->out, format, args);
	va_end(args);
}

void fs_report_path_ends(struct fs_report *r, const char *const text[2], fs_id source,
			 fs_id destination, uint32_t lid, unsigned sl)
{
	for (unsigned i = 0; i < 2; i++) {
		const struct fs_port *port = &r->f->ports[i ? destination : source];
		const struct fs_node *node = fs_port_node(r->f, port);

		FS_ITEM(r->e, i ? "Port=destination" : "Port=source", text[i],
			FS_PORT_ID(node->guid, port->num), FS_LID("DLID", lid, .absent = !i),
			FS_PORT_PLACE(node, port), FS_NODE_DESC(node),
			FS_UINT("SL", sl, .omit = FS_MARKUP));
	}
}

void fs_report_neighbour(struct fs_report *r, const char *text, const struct fs_port *far)
{
	const struct fs_node *node = fs_port_node(r->f, far);

	FS_ITEM(r->e, "=neighbor", text, FS_GUID("NodeGUID", node->guid, .omit = FS_XML),
		FS_UINT("PortNum", far->num, .omit = FS_XML),
		FS_STRING("NodeType", fs_node_type_word(node->type), .omit = FS_XML),
		FS_NAME("NodeDesc", node->name, .omit = FS_XML),
		FS_UINT("LID", fs_port_lid(r->f, far), .omit = FS_XML));
}

struct fs_gid_text fs_gid_text(uint64_t high, uint64_t low, bool twice)
{
	struct fs_gid_text gid;

	snprintf(gid.text, sizeof(gid.text), "0x%016" PRIx64 ":%s%016" PRIx64, high,
		 twice ? "0x" : "", low);
	return gid;
}

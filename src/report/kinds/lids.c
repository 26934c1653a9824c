/* The LIDs in use, in order. */
#include <stdlib.h>

#include "report/records.h"
#include "util/array.h"

static int compare_keys(const void *a, const void *b)
{
	return FS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void one_lid(struct fs_report *r, fs_id id)
{
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);
	const char *node_details = fs_report_node_details(r, port->node);
	const char *port_details = fs_report_labels(r, id)->port_details;

	FS_ITEM(r->e, "Value[lids]",
		"{LID}{[-{EndLID}]}{[{NoRange:7}]} {NodeGUID} {PortNum:3} {NodeType} {NodeDesc}\n"
		"{[              {NodeDetails}\n]}{[                                   "
		"{PortDetails}\n]}",
		FS_LID("LID", port->lid, .place = FS_ATTRIBUTE),
		FS_LID("EndLID", port->lid + (1U << port->lmc) - 1, .absent = !port->lmc),
		FS_LAYOUT("NoRange", "", .absent = port->lmc), FS_GUID("NodeGUID", node->guid),
		FS_UINT("PortNum", port->num), FS_STRING("PortDetails", port_details),
		FS_STRING("NodeType", fs_node_type_word(node->type)), FS_NODE_DESC(node),
		FS_STRING("NodeDetails", node_details));
}

static int run(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	uint64_t *keys = calloc(f->port_count + 1, sizeof(*keys));
	uint32_t count = 0, lids = 0, reported = 0;

	if (!keys)
		return fs_fail_memory(r->err);
	for (fs_id id = 0; id < f->port_count; id++)
		if (fs_port_is_end(f, &f->ports[id]) && f->ports[id].lid) {
			keys[count++] = (uint64_t)f->ports[id].lid << 32 | id;
			lids += 1U << f->ports[id].lmc;
		}
	FS_SORT(keys, count, compare_keys);
	fs_emit_group(r->e, "LIDSummary", "LID Summary\n");
	fs_report_focus(r);
	FS_EMIT(r->e, "{FabricLIDCount} LID(s) in Fabric{Colon}\n", FS_UINT("FabricLIDCount", lids),
		FS_COLON(r->detail));
	for (uint32_t i = 0; i < count; i++) {
		fs_id id = (fs_id)keys[i];

		if (!fs_point_has_port(&r->focus, id))
			continue;
		if (r->detail && !reported) {
			fs_emit_group(r->e,
				      "LIDs=", "   LID(Range) NodeGUID          Port Type Name\n");
			if (r->topology)
				fs_emit_text(r->e,
					     "              NodeDetails          PortDetails\n");
		}
		reported += 1U << f->ports[id].lmc;
		if (r->detail)
			one_lid(r, id);
	}
	free(keys);
	if (r->detail && reported)
		fs_emit_close(r->e);
	FS_EMIT(r->e, "{ReportedLIDCount} Reported LID(s)\n",
		FS_UINT("ReportedLIDCount", reported));
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_lids[] = { { "lids", run }, { 0 } };

/* How each Omni-Path port divides its neighbour's buffers among the VLs. */
#include <inttypes.h>

#include "report/routing.h"

enum { LTP_BYTES = 128 };

/* The bytes in one of a port's allocation units; 0 if not known. */
static uint64_t unit_bytes(const struct fs_port *port)
{
	return port && port->detail ? UINT64_C(8) << (port->detail->buffer_units & 7) : 0;
}

static void emit_limits(struct fs_report *r, const struct fs_port *port, unsigned vl, uint64_t unit)
{
	const struct fs_table *table = port->tables[FS_BUFFER_CONTROL];
	uint64_t dedicated = fs_table_get(table, 2 + 4 * vl, 2);
	uint64_t shared = fs_table_get(table, 4 + 4 * vl, 2);

	if (!dedicated && !shared)
		return;
	FS_ITEM(r->e, "VLLimit[vls]",
		"{vl:18} | {TxDedicatedLimit:9}  ({TxDedicatedLimitBytes:8}) | "
		"{TxSharedLimit:7}  ({TxSharedLimitBytes:8}) | {MTU:6}\n",
		FS_UINT("vl", vl, .place = FS_ATTRIBUTE), FS_UINT("TxDedicatedLimit", dedicated),
		FS_UINT("TxDedicatedLimitBytes", dedicated * unit, .omit = unit ? 0 : FS_MARKUP),
		FS_UINT("TxSharedLimit", shared),
		FS_UINT("TxSharedLimitBytes", shared * unit, .omit = unit ? 0 : FS_MARKUP),
		FS_UINT("MTU", fs_mtu_bytes(port->detail->vl_mtu[vl]), .omit = FS_XML));
}

static void emit_port(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(r->f, port);
	const struct fs_port *far = fs_port_peer(r->f, port);
	const struct fs_port_detail *d = port->detail;
	uint64_t shared = fs_table_get(port->tables[FS_BUFFER_CONTROL], 0, 2),
		 unit = unit_bytes(far);
	uint64_t space = unit ? far->detail->overall_buffer_space : 0;

	FS_OPEN(r->e, "Port[]", "    Port {NodeGUID} {PortNum} {NodeType} {NodeDesc} (LID {LID})\n",
		FS_PORT_ID(node->guid, port->num), FS_PORT_PLACE(node, port), FS_NODE_DESC(node),
		FS_UINT("LID", fs_port_lid(r->f, port), .omit = FS_XML));
	if (far) {
		fs_report_neighbour(r,
				    "        Remote Port {NodeGUID} {PortNum} {NodeType} "
				    "{NodeDesc} (LID {LID})\n",
				    far);
		fs_report_xml_quirk(r, "%*s<RemotePort id=\"0x%016" PRIx64 ":%u\"/>\n",
				    r->e->xml_indent, "", fs_port_node(r->f, far)->guid, far->num);
	}
	FS_OPEN(r->e, "BufferControlTable=",
		"        BufferControlTable\n"
		"{[            OverallBufferSpace   (AU/B): {OverallBufferSpace:7}/"
		"{OverallBufferSpaceBytes:8}\n]}"
		"            Tx Buffer Depth     (LTP/B): {ReplayDepthBufferDepth:7}/"
		"{ReplayDepthBufferDepthBytes:8}\n"
		"            Wire Depth          (LTP/B): {ReplayDepthWireDepth:7|xxxxxx}/"
		"{ReplayDepthWireDepthBytes:8|xxxxxxxx}\n"
		"            TxOverallSharedLimit (AU/B): {TxOverallSharedLimit:7}/"
		"{[{TxOverallSharedLimitBytes:8}]}{None}\n"
		"                VL | Dedicated  (   Bytes) |  Shared  (   Bytes) |  MTU\n",
		FS_UINT("ReplayDepthBufferDepth", d->replay_depth_buffer),
		FS_UINT("ReplayDepthBufferDepthBytes",
			(uint64_t)d->replay_depth_buffer * LTP_BYTES),
		FS_UINT("ReplayDepthWireDepth", d->replay_depth_wire, .class = FS_TRANSIENT),
		FS_UINT("ReplayDepthWireDepthBytes", (uint64_t)d->replay_depth_wire * LTP_BYTES,
			.class = FS_TRANSIENT),
		FS_UINT("OverallBufferSpace", space, .absent = !unit),
		FS_UINT("OverallBufferSpaceBytes", space * unit, .absent = !unit),
		FS_UINT("TxOverallSharedLimit", shared),
		FS_UINT("TxOverallSharedLimitBytes", shared * unit, .absent = !unit),
		FS_LAYOUT("None", unit ? "" : " N/A"));
	for (unsigned vl = 0; vl < FS_LANES; vl++)
		emit_limits(r, port, vl, unit);
	fs_emit_close(r->e);
	fs_emit_close(r->e);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	const char *why = fs_report_lacks(r, kind->needs);
	uint32_t reported = 0;

	fs_emit_group(r->e, "=", NULL);
	fs_report_focus(r);
	r->e->xml_indent += 4;
	fs_emit_group(r->e, "BufferControlTableReport=", "BufferControlTable Report\n");
	if (why) {
		fs_emit_text(r->e, "    ");
		fs_report_say_skipped(r, why);
	}
	for (fs_id id = 0; id < f->port_count && !why; id++) {
		const struct fs_port *port = &f->ports[id];

		if (!port->tables[FS_BUFFER_CONTROL] || !port->detail ||
		    !fs_point_has_port(&r->focus, id))
			continue;
		emit_port(r, port);
		reported++;
	}
	FS_EMIT(r->e, "{ReportedPortCount} Reported Port(s)\n",
		FS_UINT("ReportedPortCount", reported));
	fs_emit_close(r->e);
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_bfrctrl[] = {
	{ "bfrctrl", run, .needs = FS_HAS_BUFFER_CONTROL },
	{ 0 },
};

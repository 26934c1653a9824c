/* Omni-Path's virtual fabrics: vfinfo lists them, and vfmember what each port gives them. */
#include <stdio.h>

#include "report/routing.h"

enum { SELECT_P_KEY = 1, SELECT_SL = 2 };
enum { OPTION_SECURITY = 1, OPTION_QOS = 2, OPTION_NO_FLOW_CONTROL = 4 };

static const char not_omni_path[] = "only Omni-Path has virtual fabrics";

static unsigned channel_of(const struct fs_port *end, unsigned sl)
{
	return fs_table_byte(end->tables[FS_SL_TO_SC], sl, FS_LANE_DROP);
}

static bool is_member(const struct fs_fabric *f, const struct fs_port *port,
		      const struct fs_virtual_fabric *vf)
{
	const struct fs_table *keys = port->tables[FS_P_KEYS];

	if (!keys || !fs_port_is_end(f, port) || !fs_port_usable(port))
		return false;
	if (channel_of(port, vf->sl) == FS_LANE_DROP &&
	    (!vf->response_sl_specified || channel_of(port, vf->response_sl) == FS_LANE_DROP) &&
	    (!vf->multicast_sl_specified || channel_of(port, vf->multicast_sl) == FS_LANE_DROP))
		return false;
	for (uint32_t i = 0; i < keys->size; i += 2)
		if (!((fs_table_get(keys, i, 2) ^ vf->p_key) & 0x7fff))
			return true;
	return false;
}

static void emit_limits(struct fs_report *r, const struct fs_virtual_fabric *vf)
{
	static const char *const selects[] = { "", "PKEY ", "SL ", "PKEY SL " };
	unsigned select = vf->select_flags % FS_COUNT(selects), flags = vf->option_flags;
	char options[40], options_text[48], mtu[12], life[12];

	snprintf(options, sizeof(options), "%s%s%s", flags & OPTION_SECURITY ? "Security " : "",
		 flags & OPTION_QOS ? "QoS " : "",
		 flags & OPTION_NO_FLOW_CONTROL ? "FlowCtrlDisable " : "");
	snprintf(options_text, sizeof(options_text), "%s %.*s", flags ? ":" : "",
		 (int)strlen(options) - !!(flags & OPTION_NO_FLOW_CONTROL), options);
	snprintf(mtu, sizeof(mtu), "%u", fs_mtu_bytes(vf->mtu));
	snprintf(life, sizeof(life), "%u", 1U << vf->packet_life % 8);
	FS_EMIT(r->e,
		"  Select: 0x{Select_Hex:x}{Colon} {Select}  PktLifeTimeMult: {PktLifeTimeMult} \n"
		"MaxMtu: {MaxMtu:5}  MaxRate: {MaxRate:4}   Options: {Options_Hex}{Words}\n",
		FS_STRING("Select", selects[select]), FS_HEX("Select_Hex", 2, vf->select_flags),
		FS_STRING("PktLifeTimeMult", vf->packet_life_specified ? life : "unspecified"),
		FS_STRING("MaxMtu", vf->mtu_specified ? mtu : "unlimited"),
		FS_STRING("MaxRate",
			  vf->rate_specified ? fs_rate_of_code(r->f, vf->rate)->word : "unlimited"),
		FS_STRING("Options", options), FS_HEX("Options_Hex", 2, flags),
		FS_LAYOUT("Colon", vf->select_flags ? ":" : ""), FS_LAYOUT("Words", options_text));
}

static void emit_qos(struct fs_report *r, const struct fs_virtual_fabric *vf)
{
	bool qos = vf->option_flags & OPTION_QOS;

	FS_ITEM(r->e, "QOS",
		!qos			? "QOS: Disabled"
		: !vf->priority		? "QOS: Bandwidth: {Bandwidth_Percent:3}%"
		: vf->bandwidth_percent ? "QOS: Bandwidth: {Bandwidth_Percent:3}%  Priority: high"
					: "QOS: HighPriority",
		FS_UINT("Bandwidth_Percent", vf->bandwidth_percent, .absent = !qos),
		FS_STRING("Priority", vf->priority ? "True" : "False", .absent = !qos,
			  .omit = FS_DATA),
		FS_BOOL("HighPriority", vf->priority, .absent = !qos, .omit = FS_XML));
	FS_EMIT(r->e, "  PreemptionRank: {PreemptionRank}  HoQLife: {HoQLife}\n",
		FS_UINT("PreemptionRank", vf->preemption_rank),
		FS_ENUM("HoQLife", fs_timeout_word(vf->hoq_life), vf->hoq_life, .key = "hoq_life"));
}

static void emit_virtual_fabric(struct fs_report *r, const struct fs_virtual_fabric *vf)
{
	const struct fs_fabric *f = r->f;

	FS_OPEN(r->e, "vFabric[virtual_fabrics]",
		"vFabric Index: {Index}   Name: {Name} \n"
		"PKey: 0x{PKey:x}   SL: {SL}{[ McastSL: {MulticastSL}]}",
		FS_UINT("Index", vf->index), FS_STRING("Name", vf->name ?: ""),
		FS_HEX("PKey", 4, vf->p_key), FS_UINT("SL", vf->sl),
		FS_UINT("MulticastSL", vf->multicast_sl, .absent = !vf->multicast_sl_specified));
	if (r->detail > 1) {
		emit_limits(r, vf);
		emit_qos(r, vf);
	} else {
		fs_emit_text(r->e, "\n");
	}
	if (r->detail > 2 && f->content & FS_HAS_QOS) {
		fs_emit_text(r->e, "     NodeGUID          Port Type Name\n");
		for (fs_id id = 0; id < f->port_count; id++) {
			if (!is_member(f, &f->ports[id], vf) || !fs_point_has_port(&r->focus, id))
				continue;
			fs_report_open_port(r, "Port[members]", id, "", 0);
			fs_emit_close(r->e);
		}
	}
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

static int run_info(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	fs_emit_group(r->e, "=", NULL);
	fs_report_focus(r);
	fs_emit_close(r->e);
	fs_emit_group(r->e, "vFabrics=", "vFabrics:\n");
	if (r->f->technology != FS_OMNI_PATH)
		return fs_report_skip(r, not_omni_path);
	for (uint32_t i = 0; i < r->f->virtual_fabric_count && r->detail; i++)
		emit_virtual_fabric(r, &r->f->virtual_fabrics[i]);
	FS_EMIT(r->e, "{Count} VFs\n", FS_UINT("Count", r->f->virtual_fabric_count));
	return fs_report_end(r);
}

/* A switch's port to an adapter is shown with that adapter's tables. */
struct membership {
	const struct fs_port *port, *end;
	uint32_t used_vls;
	uint32_t qos_sls[FS_LANES], qos_fabrics[FS_LANES]; /* by VL: a mask, and a count */
};

static unsigned lane_of(const struct membership *m, unsigned sl)
{
	return fs_table_byte(m->end->tables[FS_SC_TO_VLT], channel_of(m->end, sl), 0) % FS_LANES;
}

static unsigned buffers_of(const struct fs_port *port, unsigned vl, bool shared)
{
	return fs_table_get(port->tables[FS_BUFFER_CONTROL], 2 + 4 * vl + 2 * shared, 2);
}

static bool has_buffers(const struct fs_port *port, unsigned vl)
{
	return buffers_of(port, vl, false) || buffers_of(port, vl, true);
}

static void emit_membership(struct fs_report *r, const struct membership *m,
			    const struct fs_virtual_fabric *vf, bool buffers)
{
	unsigned vl = lane_of(m, vf->sl);
	bool multicast = vf->multicast_sl_specified;

	FS_ITEM(r->e, "VirtualFabric[]",
		"    {Name}\t{Index}\t\t{BaseSL}\t{BaseSC}\t{VL}\t\t"
		"{[{MulticastSL}\t{MulticastSC}\t{MulticastVL}]}{[N/A\tN/A\tN/A{None}]}"
		"{[\t{DedicatedBuffer}\t\t{SharedBuffer}]}\n",
		FS_UINT("id", vf->index, FS_XML_ID), FS_STRING("Name", vf->name ?: ""),
		FS_UINT("Index", vf->index), FS_UINT("BaseSL", vf->sl),
		FS_UINT("BaseSC", channel_of(m->end, vf->sl)), FS_UINT("VL", vl),
		FS_UINT("MulticastSL", vf->multicast_sl, .absent = !multicast),
		FS_UINT("MulticastSC", channel_of(m->end, vf->multicast_sl), .absent = !multicast),
		FS_UINT("MulticastVL", lane_of(m, vf->multicast_sl), .absent = !multicast),
		FS_LAYOUT("None", multicast ? NULL : ""),
		FS_UINT("DedicatedBuffer", buffers_of(m->end, vl, false), .absent = !buffers),
		FS_UINT("SharedBuffer", buffers_of(m->end, vl, true), .absent = !buffers));
}

/* opareport ends no line after these elements. */
static void emit_shortage(struct fs_report *r, const char *element, const char *text,
			  const struct fs_virtual_fabric *vf)
{
	FS_ITEM(r->e, "[faults]", text, FS_STRING(element, vf->name ?: ""));
	if (r->e->format == FS_XML && !r->e->out->error)
		r->e->out->used--;
}

static void check_fabric(struct fs_report *r, struct membership *m,
			 const struct fs_virtual_fabric *vf)
{
	unsigned sls[] = { vf->sl, vf->multicast_sl_specified ? vf->multicast_sl : vf->sl };
	unsigned vl = lane_of(m, vf->sl);
	uint32_t counted = 0;
	bool member = is_member(r->f, m->end, vf);

	if (member && vl == FS_LANE_DROP)
		emit_shortage(r, "VFNoVLAllocated",
			      "    No VL allocated for VF: {VFNoVLAllocated}\n", vf);
	else if (member && m->end->tables[FS_BUFFER_CONTROL] && !has_buffers(m->end, vl))
		emit_shortage(r, "VFNoBufferAllocated",
			      "    No buffers allocated for VF: {VFNoBufferAllocated}\n", vf);
	for (size_t i = 0; i < FS_COUNT(sls); i++) {
		vl = lane_of(m, sls[i]);
		m->used_vls |= 1U << vl;
		if (!(vf->option_flags & OPTION_QOS) || m->qos_sls[vl] >> sls[i] % FS_LANES & 1)
			continue;
		m->qos_sls[vl] |= 1U << sls[i] % FS_LANES;
		m->qos_fabrics[vl] += !(counted >> vl & 1);
		counted |= 1U << vl;
	}
}

static void check_neighbour(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(r->f, port);

	for (unsigned sc = 0; far && far->tables[FS_SC_TO_VLNT] && sc < FS_LANES; sc++) {
		unsigned here = fs_table_byte(port->tables[FS_SC_TO_VLT], sc, 0);
		unsigned there = fs_table_byte(far->tables[FS_SC_TO_VLNT], sc, 0);

		if (here == there)
			continue;
		FS_OPEN(r->e, "SCVLMismatch[faults]",
			"    SCVLt/SCVLnt mapping mismatch:\n"
			"        {Name} Port {Port}: SC {SC} -> VL {LocalVL}\n"
			"        Neighbor {FarName} Port {FarPort}: SC {SC} -> VL {NeighborVL}\n",
			FS_NAME("Name", fs_port_node(r->f, port)->name, .omit = FS_MARKUP),
			FS_NAME("FarName", fs_port_node(r->f, far)->name, .omit = FS_MARKUP),
			FS_UINT("Port", port->num, .omit = FS_MARKUP),
			FS_UINT("FarPort", far->num, .omit = FS_MARKUP),
			FS_UINT("SC", sc, .omit = FS_XML), FS_UINT("LocalVL", here, .omit = FS_XML),
			FS_UINT("NeighborVL", there, .omit = FS_XML));
		for (unsigned i = 0; i < 2; i++)
			FS_ITEM(r->e, i ? "Neighbor=" : "Local=", NULL,
				FS_UINT("SC", sc, FS_XML_ID),
				FS_UINT("VL", i ? there : here, .place = FS_CONTENT,
					.omit = FS_DATA));
		fs_emit_close(r->e);
	}
}

static void check_allocation(struct fs_report *r, struct membership *m)
{
	for (uint32_t i = 0; i < r->f->virtual_fabric_count; i++)
		check_fabric(r, m, &r->f->virtual_fabrics[i]);
	for (unsigned vl = 0; vl < FS_LANES; vl++) {
		unsigned sls = __builtin_popcount(m->qos_sls[vl]);

		if (vl == FS_LANE_DROP)
			continue;
		if (sls > 1) {
			FS_ITEM(r->e, "ContractedLink=", NULL, FS_UINT("VL", vl, FS_XML_ID),
				FS_UINT("SLs", sls, .place = FS_CONTENT, .omit = FS_DATA));
			FS_ITEM(r->e, "[faults]",
				"    Contracted link: {SLs} unique SLs in {VFs} unique VFs (not "
				"counting "
				"shared SLs) mapped to VL {SharedVL}\n",
				FS_UINT("SharedVL", vl, .omit = FS_XML),
				FS_UINT("SLs", sls, .omit = FS_XML),
				FS_UINT("VFs", m->qos_fabrics[vl], .omit = FS_XML));
		}
		if (!(m->used_vls >> vl & 1) && has_buffers(m->end, vl))
			FS_ITEM(r->e, "[faults]",
				"    Buffers allocated to VL: {VLExtraBuffersAllocated}, but it is "
				"not "
				"mapped to any VirtualFabric\n",
				FS_UINT("VLExtraBuffersAllocated", vl));
	}
	check_neighbour(r, m->end);
	fs_emit_text(r->e, "    VF Allocation Validated\n");
}

static void emit_member_port(struct fs_report *r, struct membership *m)
{
	const struct fs_fabric *f = r->f;
	const struct fs_node *node = fs_port_node(f, m->port);
	const struct fs_port *far = fs_port_peer(f, m->port);
	bool buffers = r->detail > 2 && m->end->tables[FS_BUFFER_CONTROL];

	FS_OPEN(r->e, "Port[]",
		"{NodeDesc}\nLID {LID}\t{NodeType}\tNodeGUID {NodeGUID}\nPort {PortNum}\n",
		FS_PORT_ID(node->guid, m->port->num), FS_GUID("NodeGUID", node->guid),
		FS_UINT("PortNum", m->port->num), FS_NODE_TYPE(node), FS_NODE_DESC(node),
		FS_UINT("LID", fs_port_lid(f, m->port), .omit = FS_XML));
	if (far)
		fs_report_neighbour(
			r,
			"    Neighbor Node: {NodeDesc}\n    LID {LID}\t{NodeType}\tNodeGUID "
			"{NodeGUID}\n    Port {PortNum}\n",
			far);
	FS_OPEN(r->e, "VFMembership=",
		"VF Membership:\n    VF Name\tVF "
		"Index\tBaseSL\tBaseSC\tBaseVL\t\tMcastSL\tMcastSC\t"
		"McastVL{[\tDedicated\tShared{Buffers}]}\n",
		FS_LAYOUT("Buffers", buffers ? "" : NULL));
	for (uint32_t i = 0; i < f->virtual_fabric_count; i++)
		if (is_member(f, m->end, &f->virtual_fabrics[i]))
			emit_membership(r, m, &f->virtual_fabrics[i], buffers);
	fs_emit_close(r->e);
	fs_emit_text(r->e, "\n");
	if (r->detail > 3)
		check_allocation(r, m);
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

static int run_member(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	const char *why =
		f->technology == FS_OMNI_PATH ? fs_report_lacks(r, kind->needs) : not_omni_path;
	uint32_t reported = 0;

	r->e->xml_indent += 4;
	fs_emit_group(r->e, "VFMembershipReport", "VF Membership Report\n");
	r->e->xml_indent -= 4;
	fs_report_focus(r);
	if (why)
		return fs_report_skip(r, why);
	r->e->xml_indent += 4;
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];
		struct membership m = { port,
					fs_port_is_end(f, port) ? port : fs_port_peer(f, port) };

		if (!m.end || !fs_port_is_end(f, m.end) || !fs_point_has_port(&r->focus, id))
			continue;
		emit_member_port(r, &m);
		reported++;
	}
	FS_EMIT(r->e, "    {ReportedPortCount} Reported Port(s)\n",
		FS_UINT("ReportedPortCount", reported));
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_vfabrics[] = {
	{ "vfinfo", run_info, .needs = FS_HAS_QOS },
	{ "vfmember", run_member, .needs = FS_HAS_QOS },
	{ 0 },
};

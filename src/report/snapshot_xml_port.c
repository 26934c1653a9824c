/* A port, as Omni-Path's snapshot XML holds it. */
#include <stdio.h>

#include "report/parts.h"
#include "report/snapshot_xml.h"

enum { PACKET_FORMAT_9B = 2, PREEMPT_ELEMENTS = 32, VLR_SUPPORTED = 1 };

static void emit_entries(struct fs_snapshot_writer *w, const struct fs_table *table,
			 const char *group, const char *cell, const char *key)
{
	fs_snapshot_group(w, group);
	for (unsigned i = 0; i < FS_LANES; i++)
		FS_SNAPSHOT_CELL(w, cell, FS_UINT(key, i),
				 FS_UINT("Value", fs_table_byte(table, i, 0)));
	fs_emit_close(w->e);
}

static void emit_map(struct fs_snapshot_writer *w, const struct fs_table *table, const char *group,
		     const char *cell, const char *key)
{
	if (table)
		emit_entries(w, table, group, cell, key);
}

static void emit_by_vl(struct fs_snapshot_writer *w, const char *group, const char *cell,
		       const uint8_t values[FS_LANES], bool are_mtus)
{
	fs_snapshot_group(w, group);
	for (unsigned vl = 0; vl < FS_LANES; vl++) {
		unsigned value = are_mtus ? fs_mtu_bytes(values[vl]) : values[vl];
		char key[] = { (char)('0' + vl / 10), (char)('0' + vl % 10), 0 },
		     padded[12] = "0000";

		if (are_mtus && value && value < 1000)
			snprintf(padded, sizeof(padded), "%04u", value);
		if (w->e->format != FS_XML)
			FS_SNAPSHOT_CELL(w, cell, FS_UINT("VL", vl), FS_UINT("Value", value));
		else
			FS_SNAPSHOT_CELL(w, cell, FS_STRING("VL", key),
					 are_mtus && value < 1000 ? FS_STRING("Value", padded)
								  : FS_UINT("Value", value));
	}
	fs_emit_close(w->e);
}

static void emit_lane_map(struct fs_snapshot_writer *w, const struct fs_port *port)
{
	struct fs_lane_map_walk walk = { 0 };

	if (!port->tables[FS_LANE_MAP])
		return;
	fs_snapshot_group(w, "SCtoSCMap=sc_to_sc");
	for (const uint8_t *row; (row = fs_lane_map_next(port, &walk));) {
		FS_SNAPSHOT_OPEN(w, "OutputPort[]",
				 FS_STRING("ports", walk.exits, .place = FS_ATTRIBUTE));
		for (unsigned sc = 0; sc < FS_LANES; sc++)
			if (row[sc] != FS_LANE_DROP || !sc)
				FS_SNAPSHOT_CELL(w, "SC[entries]", FS_UINT("SC", sc),
						 FS_UINT("Value", row[sc]));
		fs_emit_close(w->e);
	}
	fs_emit_close(w->e);
}

static void emit_buffers(struct fs_snapshot_writer *w, const struct fs_table *table)
{
	if (!table)
		return;
	fs_snapshot_group(w, "BufferControlTable");
	FS_EMIT(w->e, NULL, FS_UINT("TxOverallSharedLimit", fs_table_get(table, 0, 2)));
	for (unsigned vl = 0; vl < FS_LANES; vl++) {
		FS_SNAPSHOT_OPEN(w, "VLLimit[]", FS_UINT("VL", vl, .place = FS_ATTRIBUTE));
		FS_EMIT(w->e, NULL, FS_UINT("TxDedicatedLimit", fs_table_get(table, 2 + 4 * vl, 2)),
			FS_UINT("TxSharedLimit", fs_table_get(table, 4 + 4 * vl, 2)));
		fs_emit_close(w->e);
	}
	fs_emit_close(w->e);
}

static void emit_weights(struct fs_snapshot_writer *w, const char *group,
			 const struct fs_table *table, unsigned count)
{
	fs_snapshot_group(w, group);
	for (size_t i = 0; i < count; i++)
		FS_SNAPSHOT_CELL(w, "Weight[]", FS_UINT("VL", fs_table_byte(table, 2 * i, 0)),
				 FS_UINT("Weight", fs_table_byte(table, 2 * i + 1, 0)));
	fs_emit_close(w->e);
}

static void emit_keys(struct fs_snapshot_writer *w, const struct fs_table *keys)
{
	uint32_t end = keys ? keys->size : 0;

	while (end >= 2 && !(fs_table_get(keys, end - 2, 2) & 0x7fff))
		end -= 2;
	if (!keys)
		return;
	fs_snapshot_group(w, "PKeyTable");
	for (uint32_t i = 0; i < end; i += 2)
		FS_ITEM(w->e, "PKey[]", NULL,
			FS_HEX("PKey", 4, fs_table_get(keys, i, 2), .place = FS_CONTENT));
	fs_emit_close(w->e);
}

static void emit_qos(struct fs_snapshot_writer *w, const struct fs_port *port,
		     const struct fs_port_detail *d)
{
	const struct fs_table *const *tables = port->tables;

	emit_map(w, tables[FS_SL_TO_SC], "SLtoSCMap=sl_to_sc", "SC[entries]", "SL");
	emit_map(w, tables[FS_SC_TO_SL], "SCtoSLMap=sc_to_sl", "SL[entries]", "SC");
	emit_lane_map(w, port);
	if (tables[FS_SC_TO_VLR] || (tables[FS_SL_TO_SC] && d->capability_mask3 & VLR_SUPPORTED))
		emit_entries(w, tables[FS_SC_TO_VLR], "SCtoVLrMap=sc_to_vlr", "VLr[entries]", "SC");
	emit_map(w, tables[FS_SC_TO_VLT], "SCtoVLtMap=sc_to_vlt", "VLt[entries]", "SC");
	emit_map(w, tables[FS_SC_TO_VLNT], "SCtoVLntMap=sc_to_vlnt", "VLnt[entries]", "SC");
	emit_buffers(w, tables[FS_BUFFER_CONTROL]);
	if (tables[FS_SC_TO_VLT] || tables[FS_VL_ARB_LOW]) {
		emit_weights(w, "VLArbitrationLow", tables[FS_VL_ARB_LOW], d->vl_low_cap);
		emit_weights(w, "VLArbitrationHigh", tables[FS_VL_ARB_HIGH], d->vl_high_cap);
		emit_weights(w, "VLArbitrationPreemptElements", tables[FS_VL_ARB_PREEMPT],
			     PREEMPT_ELEMENTS);
		fs_snapshot_group(w, "VLArbitrationPreemptMatrix");
		for (size_t vl = 0; vl < FS_LANES; vl++)
			FS_SNAPSHOT_CELL(w, "MatrixEntry[entries]", FS_UINT("VL", vl),
					 FS_UINT("Value", fs_table_get(tables[FS_PREEMPT_MATRIX],
								       4 * vl, 4)));
		fs_emit_close(w->e);
	}
	emit_keys(w, tables[FS_P_KEYS]);
}

static void emit_counters(struct fs_snapshot_writer *w, const struct fs_counters *counters)
{
	static const enum fs_counter order[] = {
		FS_XMIT_DATA,
		FS_RCV_DATA,
		FS_XMIT_PKTS,
		FS_RCV_PKTS,
		FS_MULTICAST_XMIT_PKTS,
		FS_MULTICAST_RCV_PKTS,
		FS_XMIT_WAIT,
		FS_CONG_DISCARDS,
		FS_RCV_FECN,
		FS_RCV_BECN,
		FS_XMIT_TIME_CONG,
		FS_XMIT_WASTED_BW,
		FS_XMIT_WAIT_DATA,
		FS_RCV_BUBBLE,
		FS_MARK_FECN,
		FS_RCV_CONSTRAINT_ERRORS,
		FS_RCV_SWITCH_RELAY_ERRORS,
		FS_XMIT_DISCARDS,
		FS_XMIT_CONSTRAINT_ERRORS,
		FS_RCV_REMOTE_PHYSICAL_ERRORS,
		FS_LOCAL_LINK_INTEGRITY_ERRORS,
		FS_RCV_ERRORS,
		FS_EXCESSIVE_BUFFER_OVERRUNS,
		FS_FM_CONFIG_ERRORS,
		FS_LINK_ERROR_RECOVERY,
		FS_LINK_DOWNED,
		FS_UNCORRECTABLE_ERRORS,
		FS_LINK_QUALITY,
	};

	if (!fs_counters_any(counters))
		return;
	fs_snapshot_group(w, "PortStatus");
	for (size_t i = 0; i < FS_COUNT(order); i++)
		FS_EMIT(w->e, NULL,
			FS_UINT(fs_counter_name(order[i], FS_OMNI_PATH),
				fs_counter_raw(counters, order[i]),
				.key = fs_counter_info[order[i]].key,
				.absent = !fs_counter_is_known(counters, order[i])));
	fs_emit_close(w->e);
}

static void emit_cable(struct fs_snapshot_writer *w, const struct fs_table *page)
{
	if (!page)
		return;
	fs_snapshot_group(w, "CableInfo");
	for (size_t i = 0; i < page->size / 8; i++)
		FS_SNAPSHOT_CELL(w, "Value[words]", FS_HEX("Seg", 1, i),
				 FS_GUID("Value", __builtin_bswap64(fs_table_get(page, i * 8, 8))));
	fs_emit_close(w->e);
}

static void emit_down_log(struct fs_snapshot_writer *w, const struct fs_table *log)
{
	for (uint32_t at = 0; log && at + FS_LINK_DOWN_ENTRY <= log->size;
	     at += FS_LINK_DOWN_ENTRY) {
		if (!fs_table_get(log, at + 2, 8))
			continue;
		FS_SNAPSHOT_OPEN(w, "LinkDownReasonLog[]",
				 FS_UINT("idx", at / FS_LINK_DOWN_ENTRY, .place = FS_ATTRIBUTE));
		FS_EMIT(w->e, NULL, FS_UINT("LinkDownReason_Int", log->data[at]),
			FS_UINT("NeighborLinkDownReason_Int", log->data[at + 1]),
			FS_UINT("Timestamp", fs_table_get(log, at + 2, 8)));
		fs_emit_close(w->e);
	}
}

static void emit_state(struct fs_snapshot_writer *w, const struct fs_port *port,
		       const struct fs_port_detail *d)
{
	FS_EMIT(w->e, NULL, FS_UINT("PortNum", port->num), FS_GUID("GUID", port->guid),
		FS_HEX("EndPortLID", 8, fs_port_lid(w->r->f, port)));
	FS_SNAPSHOT_ROWS(w, detail, d, { "M_Key", 16 }, { "SubnetPrefix", 16 });
	FS_SNAPSHOT_ROWS(w, port, port, { "LID", 8 });
	FS_SNAPSHOT_ROWS(w, detail, d, { "SMLID", 8 }, { "IPAddrIPV6" }, { "IPAddrIPV4" },
			 { "CapabilityMask", 8 }, { "CapabilityMask3", 4 }, { "DiagCode", 4 },
			 { "Lease" });
	FS_EMIT(w->e, NULL, FS_UINT("PortState_Int", port->state),
		FS_UINT("InitReason_Int", d->init_reason),
		FS_UINT("PhysState_Int", port->phys_state),
		FS_ENUM("PortType", fs_port_type_word(d->port_type), d->port_type, .digits = 2),
		FS_UINT("LMC", port->lmc), FS_UINT("Protect_Int", d->m_key_protect));
	FS_SNAPSHOT_ROWS(w, port, port, { "LinkWidthEnabled_Int" }, { "LinkWidthSupported_Int" },
			 { "LinkWidthActive_Int" });
	FS_SNAPSHOT_ROWS(w, detail, d, { "LinkWidthDowngradeEnabled_Int" },
			 { "LinkWidthDowngradeSupported_Int" },
			 { "LinkWidthDowngradeTxActive_Int" },
			 { "LinkWidthDowngradeRxActive_Int" });
	/* Old snapshots name no packet format, since there was only one. */
	FS_EMIT(w->e, NULL,
		FS_UINT("PortPacketFormatsSupported", d->formats_supported ?: PACKET_FORMAT_9B),
		FS_UINT("PortPacketFormatsEnabled",
			d->formats_supported ? d->formats_enabled : PACKET_FORMAT_9B,
			.absent = d->formats_supported && !d->formats_enabled),
		FS_UINT("PortLinkMode_Int", d->link_mode));
	FS_SNAPSHOT_ROWS(w, port, port, { "LinkSpeedEnabled_Int" }, { "LinkSpeedSupported_Int" },
			 { "LinkSpeedActive_Int" });
}

static void emit_lanes(struct fs_snapshot_writer *w, const struct fs_port *port,
		       const struct fs_port_detail *d)
{
	emit_by_vl(w, "MTUs", "MTUActive[entries]", d->vl_mtu, true);
	FS_EMIT(w->e, NULL, FS_UINT("MTUSupported", port->mtu_supported), FS_UINT("SMSL", d->sm_sl),
		FS_UINT("VLsActive_Int", port->vls_active),
		FS_UINT("VLsSupported_Int", port->vls_supported));
	FS_SNAPSHOT_ROWS(w, detail, d, { "VLArbHighLimit" }, { "VLArbHighCap" }, { "VLArbLowCap" },
			 { "VLPreemptingLimit", 0, true }, { "VLPreemptCap", 0, true });
	emit_by_vl(w, "VLStalls", "VLStall[entries]", d->vl_stall, false);
	FS_SNAPSHOT_ROWS(w, detail, d, { "VLFlowControlDisabledMask", 8 }, { "MulticastMask", 1 },
			 { "CollectiveMask", 1 });
	emit_by_vl(w, "HoQLifes=hoq_lives", "HoQLife_Int[entries]", d->hoq_life, false);
	FS_SNAPSHOT_ROWS(w, detail, d, { "P_KeyEnforcementInbound_Int" },
			 { "P_KeyEnforcementOutbound_Int" }, { "ViolationsM_Key" },
			 { "ViolationsP_Key" }, { "ViolationsQ_Key" }, { "BufferUnits", 4, true },
			 { "OverallBufferSpace" });
	FS_EMIT(w->e, NULL,
		FS_UINT("ReplayDepthBufferH", d->replay_depth_buffer >> 8,
			.absent = d->replay_depth_buffer < 256),
		FS_UINT("ReplayDepthWireH", d->replay_depth_wire >> 8,
			.absent = d->replay_depth_wire < 256),
		FS_UINT("ReplayDepthBuffer", d->replay_depth_buffer & 0xff),
		FS_UINT("ReplayDepthWire", d->replay_depth_wire & 0xff));
	FS_SNAPSHOT_ROWS(w, detail, d, { "SubnetTimeout_Int" }, { "RespTimeout_Int" });
}

static void emit_link_layer(struct fs_snapshot_writer *w, const struct fs_port_detail *d)
{
	FS_EMIT(w->e, NULL,
		FS_UINT("LocalPortNum", d->local_port_num, .absent = !d->local_port_num),
		FS_HEX("PortStates", 8, d->port_states, .absent = !d->port_states));
	FS_SNAPSHOT_ROWS(w, detail, d, { "SMTrapQP", 8, true }, { "SAQP", 8, true },
			 { "PortNeighborMode", 2, true }, { "PortMode", 4, true });
	FS_EMIT(w->e, NULL,
		FS_HEX("PortErrorAction", 8, d->error_action, .absent = !d->error_action));
	fs_snapshot_group(w, "FlitControl");
	FS_SNAPSHOT_ROWS(w, detail, d, { "Interleave", 4 });
	fs_snapshot_group(w, "Preemption");
	FS_SNAPSHOT_ROWS(w, detail, d, { "MinInitial" }, { "MinTail" }, { "LargePktLimit" },
			 { "SmallPktLimit" }, { "MaxSmallPktLimit" }, { "PreemptionLimit" });
	fs_emit_close(w->e);
	fs_emit_close(w->e);
	FS_SNAPSHOT_ROWS(w, detail, d, { "NeighborNodeGUID", 16, true });
	for (size_t i = 0; i < FS_LANES / 2; i++)
		FS_SNAPSHOT_CELL(w, "NeighborMTU[]", FS_UINT("VL", i),
				 FS_HEX("Value", 2, d->vl_mtu[2 * i] << 4 | d->vl_mtu[2 * i + 1]));
	FS_SNAPSHOT_ROWS(w, detail, d, { "PKey_8B", 4, true }, { "PKey_10B", 4, true },
			 { "PortLTPCRCMode_Int", 0, true });
	FS_EMIT(w->e, NULL, FS_UINT("VLArbCap_Int", d->vl_high_cap, .absent = !d->vl_high_cap));
	FS_SNAPSHOT_ROWS(
		w, detail, d, { "NeighborPortNum", 0, true }, { "LinkDownReason_Int", 0, true },
		{ "NeighborLinkDownReason_Int", 0, true },
		{ "PassThroughControlEgressPort", 0, true }, { "SubnetClientReregister_Int" },
		{ "SubnetMulticastPKeyTrapSuppressionEnabled_Int" },
		{ "PassThroughControlDRControl_Int" }, { "BundleNextPort", 0, true },
		{ "BundleLane", 0, true });
}

void fs_snapshot_port(struct fs_snapshot_writer *w, const struct fs_port *port)
{
	const struct fs_port_detail *d = fs_detail_or_zeros(port);

	FS_SNAPSHOT_OPEN(w, "PortInfo[ports]",
			 FS_PORT_ID(fs_port_node(w->r->f, port)->guid, port->num));
	emit_state(w, port, d);
	emit_lanes(w, port, d);
	emit_qos(w, port, d);
	emit_counters(w, port->counters);
	emit_cable(w, port->tables[FS_CABLE_UPPER]);
	emit_link_layer(w, d);
	emit_down_log(w, port->tables[FS_LINK_DOWN_LOG]);
	fs_emit_close(w->e);
}

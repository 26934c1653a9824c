/* The rows of a subnet's fields. */
#include "model/field_rows.h"

#define RECORD struct fs_fabric
static const struct fs_field fabric_fields[] = {
	FIELD(technology, STRUCTURE, OWN),
	FIELD(content, STRUCTURE, BITS),
	FIELD(time, READING, FIRST),
	FIELD(growth_ms, READING, FIRST),
	FIELD(subnet_prefix, PREFIX, FIRST),
	FIELD(origin_guid, IDENTITY, FIRST),
	FIELD(disputed_links, STRUCTURE, FIRST),
	FIELD(subnet, NAME, FIRST),
	FIELD(name, NAME, FIRST),
};
SCHEMA(fabric);
#undef RECORD

#define RECORD struct fs_node
static const struct fs_field node_fields[] = {
	FIELD(guid, IDENTITY, OWN, .xml = "NodeGUID"),
	FIELD(system_guid, IDENTITY, AGREE, .xml = "SystemImageGUID"),
	FIELD(name, NODE_NAME, OWN, .xml = "NodeDesc"),
	FIELD(description, NODE_NAME, OWN),
	FIELD(key, NAME, FIRST),
	FIELD(num_ports, STRUCTURE, OWN, .xml = "NumPorts"),
	FIELD(type, MODEL, AGREE, .xml = "NodeType_Int"),
	FIELD(flags, STRUCTURE, OWN),
	FIELD(base_version, MODEL, FIRST, .xml = "BaseVersion"),
	FIELD(class_version, MODEL, FIRST, .xml = "ClassVersion"),
	FIELD(partition_cap, MODEL, FIRST, .xml = "PartitionCap"),
	FIELD(device_id, MODEL, AGREE, .xml = "DeviceID", .notation = FS_AS_HEX),
	FIELD(vendor_id, MODEL, FIRST, .xml = "VendorID"),
	FIELD(revision, MODEL, FIRST, .xml = "Revision"),
	FIELD(firmware, FIRMWARE, AGREE),
	FIELD(psid, MODEL, AGREE),
	FIELD(uptime, READING, FIRST),
	FIELD(temperature, READING, OWN),
	FIELD(has_registers, MODEL, FIRST),
	FIELD(has_fans, READING, FIRST),
	FIELD(slow_fans, READING, BITS),
	FIELD(fast_fans, READING, BITS),
	FIELD(congestion_info, MODEL, FIRST, .xml = "IBACongestionInfo"),
	FIELD(congestion_table_cap, MODEL, FIRST, .xml = "ControlTableCap"),
	FIELD(congestion_log_length, MODEL, FIRST, .xml = "CongestionLogLength"),
};
SCHEMA(node);
#undef RECORD

#define RECORD struct fs_switch
static const struct fs_field switch_fields[] = {
	FIELD(flags, STRUCTURE, OWN),
	FIELD(lft_cap, MODEL, FIRST, .xml = "LinearFDBCap"),
	FIELD(lft_top, ROUTING, FIRST, .xml = "LinearFDBTop"),
	FIELD(mft_cap, MODEL, FIRST, .xml = "MulticastFDBCap"),
	FIELD(mft_top, ROUTING, FIRST, .xml = "MulticastFDBTop"),
	FIELD(pgft_cap, MODEL, FIRST, .xml = "PortGroupFDBCap"),
	FIELD(partition_enforcement_cap, MODEL, FIRST, .xml = "PartitionEnforcementCap"),
	FIELD(capability_mask, MODEL, FIRST, .xml = "CapabilityMask"),
	FIELD(adaptive_routing, SETTING, FIRST, .xml = "AdaptiveRouting", .notation = FS_AS_HEX),
	FIELD(life_time, SETTING, FIRST, .xml = "LifeTimeValue_Int"),
	FIELD(port_state_change, STATE, FIRST, .xml = "PortStateChange"),
	FIELD(u2, MODEL, FIRST, .xml = "U2"),
	FIELD(multicast_mask, ROUTING, FIRST, .xml = "MulticastMask"),
	FIELD(collective_mask, ROUTING, FIRST, .xml = "CollectiveMask"),
	FIELD(routing_supported, MODEL, FIRST, .xml = "RoutingModeSupported"),
	FIELD(routing_enabled, SETTING, FIRST, .xml = "RoutingModeEnabled", .notation = FS_AS_HEX),
	FIELD(group_cap, MODEL, FIRST, .xml = "PortGroupCap"),
	FIELD(group_top, ROUTING, FIRST, .xml = "PortGroupTop"),
	FIELD(ipv6, ADDRESS, FIRST, .xml = "IPAddrIPV6"),
	FIELD(ipv4, ADDRESS, FIRST, .xml = "IPAddrIPV4"),
	FIELD(lft, ROUTING, OWN),
	FIELD(lft_unread, ROUTING, OWN),
	FIELD(pgft, ROUTING, AGREE),
	FIELD(groups, ROUTING, AGREE),
	FIELD(mft_size, ROUTING, GREATER),
};
SCHEMA(switch);
#undef RECORD

#define RECORD struct fs_mft_row
static const struct fs_field mft_fields[] = {
	FIELD(index, ROUTING, WHOLE),
	NAMED("ports_0", ports[0], ROUTING, WHOLE),
	NAMED("ports_64", ports[1], ROUTING, WHOLE),
	NAMED("ports_128", ports[2], ROUTING, WHOLE),
	NAMED("ports_192", ports[3], ROUTING, WHOLE),
};
SCHEMA(mft);
#undef RECORD

#define RECORD struct fs_port
static const struct fs_field port_fields[] = {
	FIELD(peer, STRUCTURE, OWN),
	FIELD(lid, ROUTING, AGREE, .xml = "LID"),
	FIELD(lmc, SETTING, AGREE, .xml = "LMC"),
	FIELD(flags, STRUCTURE, OWN),
	FIELD(state, STATE, AGREE, .xml = "PortState_Int", .notation = FS_AS_PORT_STATE),
	FIELD(phys_state, STATE, FIRST, .xml = "PhysState_Int"),
	FIELD(vls_supported, MODEL, FIRST, .xml = "VLsSupported_Int"),
	FIELD(vls_active, SETTING, FIRST, .xml = "VLsActive_Int"),
	FIELD(mtu_supported, MODEL, FIRST, .xml = "MTUSupported"),
	FIELD(mtu_active, MTU, FIRST),
	FIELD(width_active, STATE, AGREE, .xml = "LinkWidthActive_Int", .notation = FS_AS_WIDTHS),
	FIELD(width_enabled, SETTING, FIRST, .xml = "LinkWidthEnabled_Int",
	      .notation = FS_AS_WIDTHS),
	FIELD(width_supported, MODEL, FIRST, .xml = "LinkWidthSupported_Int",
	      .notation = FS_AS_WIDTHS),
	FIELD(speed_active, STATE, AGREE, .xml = "LinkSpeedActive_Int", .notation = FS_AS_SPEEDS),
	FIELD(speed_enabled, SETTING, FIRST, .xml = "LinkSpeedEnabled_Int",
	      .notation = FS_AS_SPEEDS),
	FIELD(speed_supported, MODEL, FIRST, .xml = "LinkSpeedSupported_Int",
	      .notation = FS_AS_SPEEDS),
	FIELD(sequence, STRUCTURE, OWN),
	FIELD(guid, IDENTITY, AGREE, .xml = "GUID"),
	FIELD(label, MODEL, FIRST),
	NAMED("sl_to_sc", tables[FS_SL_TO_SC], ROUTING, FIRST),
	NAMED("sc_to_sl", tables[FS_SC_TO_SL], ROUTING, FIRST),
	NAMED("sc_to_vlt", tables[FS_SC_TO_VLT], ROUTING, FIRST),
	NAMED("sc_to_vlnt", tables[FS_SC_TO_VLNT], ROUTING, FIRST),
	NAMED("sc_to_vlr", tables[FS_SC_TO_VLR], ROUTING, FIRST),
	NAMED("lane_map", tables[FS_LANE_MAP], ROUTING, AGREE),
	NAMED("lane_map_2", tables[FS_LANE_MAP_2], ROUTING, FIRST),
	NAMED("vl_arb_low", tables[FS_VL_ARB_LOW], ROUTING, FIRST),
	NAMED("vl_arb_high", tables[FS_VL_ARB_HIGH], ROUTING, FIRST),
	NAMED("vl_arb_preempt", tables[FS_VL_ARB_PREEMPT], ROUTING, FIRST),
	NAMED("preempt_matrix", tables[FS_PREEMPT_MATRIX], ROUTING, FIRST),
	NAMED("buffer_control", tables[FS_BUFFER_CONTROL], ROUTING, FIRST),
	NAMED("p_keys", tables[FS_P_KEYS], ROUTING, FIRST),
	NAMED("cable_lower", tables[FS_CABLE_LOWER], READING, FIRST),
	NAMED("cable_upper", tables[FS_CABLE_UPPER], MODULE_PAGE, FIRST),
	NAMED("link_down_log", tables[FS_LINK_DOWN_LOG], STATE, FIRST),
	NAMED("path_sls", tables[FS_PATH_SLS], ROUTING, FIRST),
	NAMED("congestion_table", tables[FS_CONGESTION_TABLE], ROUTING, FIRST),
};
SCHEMA(port);
#undef RECORD

/*
 * The first release knows 48 counters, and takes any further bit of a mask for one of them. So a
 * set is saved in two columns: a number for those 48, and bytes for the rest.
 */
enum { FIRST_SET_BYTES = 48 / 8 };

#define RECORD struct fs_counters
/* clang-format off */
#define COUNTED(saved_name, at, bytes, stored_as, element_bytes) \
	.name = (saved_name), .offset = (at), .size = (bytes), .type = (stored_as), \
	.element_size = (element_bytes), .meaning = FS_MEANS_READING, .merge = FS_MERGE_OWN
#define SET(member) \
	{ COUNTED(#member, offsetof(RECORD, member), FIRST_SET_BYTES, FS_FIELD_NUMBER, \
		  FIRST_SET_BYTES) }, \
	{ COUNTED(#member "_from_48", offsetof(RECORD, member) + FIRST_SET_BYTES, \
		  sizeof(struct fs_counter_set) - FIRST_SET_BYTES, FS_FIELD_BYTES, 1) }
/* clang-format on */
static const struct fs_field counters_fields[] = {
	SET(known),
	SET(saturated),
#define FS_COUNTER(number, id, key, ...) \
	{ COUNTED(key, FS_##id, 8, FS_FIELD_NUMBER, 8), .flags = FS_FIELD_COUNTER },
#include "model/counter_rows.h"
#undef FS_COUNTER
};
SCHEMA(counters);
#undef RECORD

#define RECORD struct fs_port_detail
static const struct fs_field detail_fields[] = {
	FIELD(m_key, SECRET, FIRST, .xml = "M_Key"),
	FIELD(subnet_prefix, PREFIX, FIRST, .xml = "SubnetPrefix"),
	FIELD(neighbor_guid, IDENTITY, FIRST, .xml = "NeighborNodeGUID"),
	FIELD(sm_lid, ROUTING, FIRST, .xml = "SMLID"),
	FIELD(capability_mask, MODEL, FIRST, .xml = "CapabilityMask"),
	FIELD(capability_mask2, MODEL, FIRST),
	FIELD(capability_mask3, MODEL, FIRST, .xml = "CapabilityMask3"),
	FIELD(diag_code, STATE, FIRST, .xml = "DiagCode"),
	FIELD(m_key_lease, SETTING, FIRST, .xml = "Lease"),
	FIELD(m_key_violations, READING, FIRST, .xml = "ViolationsM_Key"),
	FIELD(p_key_violations, READING, FIRST, .xml = "ViolationsP_Key"),
	FIELD(q_key_violations, READING, FIRST, .xml = "ViolationsQ_Key"),
	FIELD(m_key_protect, SETTING, FIRST, .xml = "Protect_Int"),
	FIELD(sm_sl, SETTING, FIRST, .xml = "SMSL"),
	FIELD(local_port_num, STATE, FIRST, .xml = "LocalPortNum"),
	FIELD(subnet_timeout, SETTING, FIRST, .xml = "SubnetTimeout_Int"),
	FIELD(resp_timeout, MODEL, FIRST, .xml = "RespTimeout_Int"),
	FIELD(vl_high_limit, SETTING, FIRST, .xml = "VLArbHighLimit"),
	FIELD(vl_high_cap, MODEL, FIRST, .xml = "VLArbHighCap"),
	FIELD(vl_low_cap, MODEL, FIRST, .xml = "VLArbLowCap"),
	FIELD(enforce_inbound, SETTING, FIRST, .xml = "P_KeyEnforcementInbound_Int"),
	FIELD(enforce_outbound, SETTING, FIRST, .xml = "P_KeyEnforcementOutbound_Int"),
	FIELD(client_reregister, STATE, FIRST, .xml = "SubnetClientReregister_Int"),
	FIELD(trap_suppression, SETTING, FIRST,
	      .xml = "SubnetMulticastPKeyTrapSuppressionEnabled_Int"),
	FIELD(vl_mtu, MTU, FIRST, .notation = FS_AS_MTU_CODE),
	FIELD(vl_stall, SETTING, FIRST),
	FIELD(hoq_life, SETTING, FIRST),
	FIELD(fec_mode, SETTING, FIRST),
	FIELD(port_states, STATE, FIRST),
	FIELD(sm_trap_qp, ROUTING, FIRST, .xml = "SMTrapQP"),
	FIELD(sa_qp, ROUTING, FIRST, .xml = "SAQP"),
	FIELD(max_lid, ROUTING, FIRST),
	FIELD(lane_map_entries, STRUCTURE, FIRST),
	FIELD(flow_control_disabled, SETTING, FIRST, .xml = "VLFlowControlDisabledMask",
	      .notation = FS_AS_HEX),
	FIELD(buffer_units, MODEL, FIRST, .xml = "BufferUnits"),
	FIELD(error_action, SETTING, FIRST, .xml = "PortErrorAction", .notation = FS_AS_HEX),
	FIELD(downgrade_enabled, SETTING, FIRST, .xml = "LinkWidthDowngradeEnabled_Int",
	      .notation = FS_AS_WIDTHS),
	FIELD(downgrade_supported, MODEL, FIRST, .xml = "LinkWidthDowngradeSupported_Int"),
	FIELD(downgrade_tx, STATE, FIRST, .xml = "LinkWidthDowngradeTxActive_Int"),
	FIELD(downgrade_rx, STATE, FIRST, .xml = "LinkWidthDowngradeRxActive_Int"),
	FIELD(formats_supported, MODEL, FIRST, .xml = "PortPacketFormatsSupported"),
	FIELD(formats_enabled, SETTING, FIRST, .xml = "PortPacketFormatsEnabled",
	      .notation = FS_AS_HEX),
	FIELD(link_mode, STATE, FIRST, .xml = "PortLinkMode_Int"),
	FIELD(ltp_crc_mode, SETTING, FIRST, .xml = "PortLTPCRCMode_Int", .notation = FS_AS_HEX),
	FIELD(port_mode, STATE, FIRST, .xml = "PortMode"),
	FIELD(overall_buffer_space, MODEL, FIRST, .xml = "OverallBufferSpace"),
	FIELD(replay_depth_buffer, MODEL, FIRST, .xml = "ReplayDepthBuffer"),
	FIELD(replay_depth_wire, READING, FIRST, .xml = "ReplayDepthWire"),
	FIELD(p_key_8b, ROUTING, FIRST, .xml = "PKey_8B"),
	FIELD(p_key_10b, ROUTING, FIRST, .xml = "PKey_10B"),
	FIELD(flit_interleave, SETTING, FIRST, .xml = "Interleave", .notation = FS_AS_HEX),
	FIELD(min_initial, SETTING, FIRST, .xml = "MinInitial"),
	FIELD(min_tail, SETTING, FIRST, .xml = "MinTail"),
	FIELD(large_packet_limit, SETTING, FIRST, .xml = "LargePktLimit"),
	FIELD(small_packet_limit, SETTING, FIRST, .xml = "SmallPktLimit"),
	FIELD(max_small_packet_limit, MODEL, FIRST, .xml = "MaxSmallPktLimit"),
	FIELD(preemption_limit, SETTING, FIRST, .xml = "PreemptionLimit"),
	FIELD(port_type, MODEL, FIRST, .xml = "PortType_Int"),
	FIELD(init_reason, STATE, FIRST, .xml = "InitReason_Int"),
	FIELD(link_down_reason, STATE, FIRST, .xml = "LinkDownReason_Int"),
	FIELD(neighbor_link_down_reason, STATE, FIRST, .xml = "NeighborLinkDownReason_Int"),
	FIELD(neighbor_port, STATE, FIRST, .xml = "NeighborPortNum"),
	FIELD(neighbor_mode, STATE, FIRST, .xml = "PortNeighborMode"),
	FIELD(multicast_mask, ROUTING, FIRST, .xml = "MulticastMask"),
	FIELD(collective_mask, ROUTING, FIRST, .xml = "CollectiveMask"),
	FIELD(vl_preempt_limit, SETTING, FIRST, .xml = "VLPreemptingLimit"),
	FIELD(vl_preempt_cap, MODEL, FIRST, .xml = "VLPreemptCap"),
	FIELD(bundle_next_port, STATE, FIRST, .xml = "BundleNextPort"),
	FIELD(bundle_lane, STATE, FIRST, .xml = "BundleLane"),
	FIELD(pass_through_egress, SETTING, FIRST, .xml = "PassThroughControlEgressPort"),
	FIELD(pass_through_dr, SETTING, FIRST, .xml = "PassThroughControlDRControl_Int"),
	FIELD(ipv6, ADDRESS, FIRST, .xml = "IPAddrIPV6"),
	FIELD(ipv4, ADDRESS, FIRST, .xml = "IPAddrIPV4"),
};
SCHEMA(detail);
#undef RECORD

#define RECORD struct fs_cable
static const struct fs_field cable_fields[] = {
	FIELD(vendor, MODEL, FIRST),	     FIELD(part, MODEL, FIRST),
	FIELD(serial, SERIAL, AGREE),	     FIELD(revision, MODEL, FIRST),
	FIELD(length_cm, MODEL, FIRST),	     FIELD(known, STRUCTURE, OWN),
	FIELD(rx_known, STRUCTURE, OWN),     FIELD(tx_known, STRUCTURE, OWN),
	FIELD(temperature, READING, OWN),    FIELD(voltage, READING, OWN),
	FIELD(temperature_high, MODEL, OWN), FIELD(rx_low, MODEL, OWN),
	FIELD(rx_high, MODEL, OWN),	     FIELD(tx_low, MODEL, OWN),
	FIELD(tx_high, MODEL, OWN),	     FIELD(rx_power, READING, OWN),
	FIELD(tx_power, READING, OWN),	     FIELD(voltage_low, MODEL, OWN),
	FIELD(voltage_high, MODEL, OWN),     FIELD(temperature_low, MODEL, OWN),
	FIELD(medium, MODEL, FIRST),	     FIELD(is_mapped, STRUCTURE, OWN),
	FIELD(bias, READING, GREATER),
};
SCHEMA(cable);
#undef RECORD

#define RECORD struct fs_bit_errors
static const struct fs_field bit_errors_fields[] = {
	FIELD(raw, READING, GREATER),
	FIELD(effective, READING, GREATER),
	FIELD(symbol, READING, GREATER),
};
SCHEMA(bit_errors);
#undef RECORD

#define RECORD struct fs_bit_counts
static const struct fs_field bit_counts_fields[] = {
	FIELD(ms, READING, GREATER),	      FIELD(bits, READING, GREATER),
	FIELD(raw, READING, GREATER),	      FIELD(effective, READING, GREATER),
	FIELD(symbol, READING, GREATER),      FIELD(lanes, READING, GREATER),
	FIELD(bins_in_use, READING, GREATER),
};
SCHEMA(bit_counts);
#undef RECORD

#define RECORD struct fs_phy
static const struct fs_field phy_fields[] = {
	FIELD(known, STRUCTURE, BITS),	     FIELD(grown, STRUCTURE, BITS),
	FIELD(fec_mode, STATE, FIRST),	     FIELD(bin_count, MODEL, GREATER),
	FIELD(correctable, MODEL, FIRST),    FIELD(bin_top, MODEL, FIRST),
	FIELD(bins, READING, GREATER),	     FIELD(new_bins, READING, GREATER),
	FIELD(sent, READING, GREATER),	     FIELD(resent, READING, GREATER),
	FIELD(new_sent, READING, GREATER),   FIELD(new_resent, READING, GREATER),
	FIELD(status_code, STATE, FIRST),    FIELD(status_text, MESSAGE, FIRST),
	FIELD(dropper, STATE, FIRST),	     FIELD(local_reason, STATE, FIRST),
	FIELD(remote_reason, STATE, FIRST),  FIELD(link_downs, READING, GREATER),
	FIELD(recoveries, READING, GREATER), FIELD(is_cage_empty, STATE, FIRST),
	FIELD(cage, MODEL, FIRST),	     FIELD(has_twin, MODEL, FIRST),
};
SCHEMA(phy);
#undef RECORD

#define RECORD struct fs_phy_trend
static const struct fs_field phy_trend_fields[] = {
	FIELD(from, READING, FIRST),
	FIELD(to, READING, FIRST),
	FIELD(hours, READING, FIRST),
};
SCHEMA(phy_trend);
#undef RECORD

#define RECORD struct fs_ethernet
static const struct fs_field ethernet_fields[] = {
	FIELD(mac, ADDRESS, FIRST, .notation = FS_AS_HEX),
	FIELD(alias, NAME, FIRST),
	FIELD(description, NAME, FIRST),
	FIELD(lag, NAME, FIRST),
	FIELD(known, STRUCTURE, BITS),
	FIELD(lanes, STATE, FIRST),
	FIELD(is_management, MODEL, FIRST),
	FIELD(is_fec_off, STATE, FIRST),
	FIELD(pfc, SETTING, FIRST, .notation = FS_AS_HEX),
	FIELD(ecn, SETTING, FIRST, .notation = FS_AS_HEX),
	FIELD(watchdog, SETTING, FIRST, .notation = FS_AS_HEX),
	FIELD(stormed, STATE, FIRST, .notation = FS_AS_HEX),
	FIELD(trust, SETTING, FIRST),
	FIELD(pause, SETTING, FIRST),
	FIELD(bgp, STATE, FIRST),
	FIELD(dscp_priority, SETTING, FIRST),
	FIELD(neighbour_count, STATE, FIRST),
	FIELD(peer_chassis, NAME, FIRST),
	FIELD(peer_name, NAME, FIRST),
	FIELD(peer_model, NAME, FIRST),
	FIELD(peer_port, NAME, FIRST),
	FIELD(peer_port_description, NAME, FIRST),
	FIELD(peer_port_type, STATE, FIRST),
	FIELD(peer_capabilities, STATE, FIRST),
	FIELD(peer_frame, STATE, FIRST),
	FIELD(peer_pfc, STATE, FIRST, .notation = FS_AS_HEX),
	FIELD(peer_roce_priority, STATE, FIRST),
	FIELD(peer_dscp_priority, STATE, FIRST),
	FIELD(planned_name, NAME, FIRST),
	FIELD(planned_port, NAME, FIRST),
};
SCHEMA(ethernet);
#undef RECORD

#define RECORD struct fs_manager
static const struct fs_field manager_fields[] = {
	FIELD(port_guid, IDENTITY, WHOLE, .xml = "PortGUID"),
	FIELD(sm_key, SECRET, WHOLE, .xml = "SM_Key"),
	FIELD(lid, ROUTING, WHOLE, .xml = "LID"),
	FIELD(activity, READING, WHOLE, .xml = "ActCount"),
	FIELD(state, STATE, WHOLE, .xml = "State_Int"),
	FIELD(priority, SETTING, WHOLE, .xml = "Priority"),
};
SCHEMA(manager);
#undef RECORD

#define RECORD struct fs_multicast_group
static const struct fs_field multicast_group_fields[] = {
	FIELD(mgid_high, ROUTING, WHOLE),
	FIELD(mgid_low, GROUP, WHOLE),
	FIELD(mlid, ROUTING, WHOLE, .xml = "MLID"),
	FIELD(q_key, SETTING, WHOLE, .xml = "Q_Key"),
	FIELD(flow_label, SETTING, WHOLE, .xml = "FlowLabel"),
	FIELD(p_key, SETTING, WHOLE, .xml = "P_Key"),
	FIELD(mtu, MTU, WHOLE, .xml = "Mtu"),
	FIELD(rate, SETTING, WHOLE, .xml = "Rate_Int"),
	FIELD(packet_life, SETTING, WHOLE, .xml = "PktLifeTime_Int"),
	FIELD(sl, SETTING, WHOLE, .xml = "SL"),
	FIELD(hop_limit, SETTING, WHOLE, .xml = "HopLimit"),
	FIELD(traffic_class, SETTING, WHOLE, .xml = "TClass"),
};
SCHEMA(multicast_group);
#undef RECORD

#define RECORD struct fs_multicast_member
static const struct fs_field multicast_member_fields[] = {
	FIELD(group, STRUCTURE, WHOLE),
	FIELD(membership, STATE, WHOLE, .xml = "Membership_Int"),
	FIELD(prefix, PREFIX, WHOLE),
	FIELD(port_guid, IDENTITY, WHOLE),
};
SCHEMA(multicast_member);
#undef RECORD

#define RECORD struct fs_virtual_fabric
static const struct fs_field virtual_fabric_fields[] = {
	FIELD(name, NAME, WHOLE, .xml = "Name"),
	FIELD(service_id, SETTING, WHOLE, .xml = "ServiceID"),
	FIELD(mgid_high, ROUTING, WHOLE, .xml = "MGIDHigh"),
	FIELD(mgid_low, GROUP, WHOLE, .xml = "MGIDLow"),
	FIELD(index, STRUCTURE, WHOLE, .xml = "Index"),
	FIELD(p_key, SETTING, WHOLE, .xml = "PKey"),
	FIELD(select_flags, SETTING, WHOLE, .xml = "SelectFlags"),
	FIELD(option_flags, SETTING, WHOLE, .xml = "OptionFlags"),
	FIELD(sl, SETTING, WHOLE, .xml = "SL"),
	FIELD(response_sl, SETTING, WHOLE),
	FIELD(response_sl_specified, SETTING, WHOLE),
	FIELD(multicast_sl, SETTING, WHOLE),
	FIELD(multicast_sl_specified, SETTING, WHOLE),
	FIELD(mtu, MTU, WHOLE, .xml = "MTU"),
	FIELD(mtu_specified, SETTING, WHOLE, .xml = "MTUSpecified"),
	FIELD(rate, SETTING, WHOLE, .xml = "Rate"),
	FIELD(rate_specified, SETTING, WHOLE, .xml = "RateSpecified"),
	FIELD(packet_life, SETTING, WHOLE, .xml = "PacketLifeTimeInc"),
	FIELD(packet_life_specified, SETTING, WHOLE, .xml = "PacketLifeSpecified"),
	FIELD(bandwidth_percent, SETTING, WHOLE, .xml = "BandwidthPercent"),
	FIELD(priority, SETTING, WHOLE, .xml = "Priority"),
	FIELD(routing_sls, SETTING, WHOLE),
	FIELD(preemption_rank, SETTING, WHOLE, .xml = "PreemptionRank"),
	FIELD(hoq_life, SETTING, WHOLE, .xml = "HOQLife"),
};
SCHEMA(virtual_fabric);
#undef RECORD

#define RECORD struct fs_io_unit
static const struct fs_field io_unit_fields[] = {
	FIELD(node_guid, IDENTITY, WHOLE),
	FIELD(change_id, STATE, WHOLE, .xml = "ChangeID"),
	FIELD(max_controllers, MODEL, WHOLE, .xml = "MaxControllers"),
	FIELD(diag_device_id, MODEL, WHOLE, .xml = "DiagDeviceId"),
	FIELD(option_rom, MODEL, WHOLE, .xml = "OptionRom"),
};
SCHEMA(io_unit);
#undef RECORD

#define RECORD struct fs_io_controller
static const struct fs_field io_controller_fields[] = {
	FIELD(node_guid, IDENTITY, WHOLE),
	FIELD(guid, IDENTITY, WHOLE, .xml = "IocGUID"),
	FIELD(id_string, NAME, WHOLE, .xml = "IDString"),
	FIELD(vendor_id, MODEL, WHOLE, .xml = "VendorId"),
	FIELD(device_id, MODEL, WHOLE, .xml = "DeviceId"),
	FIELD(subsystem_vendor_id, MODEL, WHOLE, .xml = "SubSystemVendorID"),
	FIELD(subsystem_id, MODEL, WHOLE, .xml = "SubSystemID"),
	FIELD(send_size, MODEL, WHOLE, .xml = "SendMsgSize"),
	FIELD(rdma_size, MODEL, WHOLE, .xml = "RDMASize"),
	FIELD(device_version, MODEL, WHOLE, .xml = "DeviceVersion"),
	FIELD(io_class, MODEL, WHOLE, .xml = "IOClass"),
	FIELD(io_subclass, MODEL, WHOLE, .xml = "IOSubClass"),
	FIELD(protocol, MODEL, WHOLE, .xml = "Protocol"),
	FIELD(protocol_version, MODEL, WHOLE, .xml = "ProtocolVer"),
	FIELD(send_depth, MODEL, WHOLE, .xml = "SendMsgDepth"),
	FIELD(slot, MODEL, WHOLE, .xml = "IocSlot"),
	FIELD(rdma_read_depth, MODEL, WHOLE, .xml = "RDMAReadDepth"),
	FIELD(capability_mask, MODEL, WHOLE, .xml = "CapabilityMask"),
	FIELD(service_count, MODEL, WHOLE, .xml = "ServicesCount"),
};
SCHEMA(io_controller);
#undef RECORD

#define RECORD struct fs_io_service
static const struct fs_field io_service_fields[] = {
	FIELD(controller_guid, IDENTITY, WHOLE),
	FIELD(id, ADDRESS, WHOLE, .xml = "Id"),
	FIELD(name, NAME, WHOLE, .xml = "Name"),
};
SCHEMA(io_service);
#undef RECORD

#define RECORD struct fs_quarantined
static const struct fs_field quarantined_fields[] = {
	FIELD(trusted_guid, IDENTITY, WHOLE),
	FIELD(trusted_neighbor_guid, IDENTITY, WHOLE),
	FIELD(trusted_lid, ROUTING, WHOLE),
	FIELD(reasons, STATE, WHOLE),
	FIELD(trusted_port, STRUCTURE, WHOLE),
	FIELD(name, NAME, WHOLE),
	FIELD(guid, IDENTITY, WHOLE),
	FIELD(port_guid, IDENTITY, WHOLE),
	FIELD(system_guid, IDENTITY, WHOLE),
	FIELD(vendor_id, MODEL, WHOLE),
	FIELD(revision, MODEL, WHOLE),
	FIELD(device_id, MODEL, WHOLE),
	FIELD(partition_cap, MODEL, WHOLE),
	FIELD(type, MODEL, WHOLE),
	FIELD(num_ports, MODEL, WHOLE),
	FIELD(local_port, STRUCTURE, WHOLE),
	FIELD(base_version, MODEL, WHOLE),
	FIELD(class_version, MODEL, WHOLE),
	FIELD(expected_name, NAME, WHOLE),
	FIELD(expected_guid, IDENTITY, WHOLE),
	FIELD(expected_port_guid, IDENTITY, WHOLE),
};
SCHEMA(quarantined);
#undef RECORD

#define RECORD struct fs_device_group_member
static const struct fs_field device_group_member_fields[] = {
	FIELD(group, NAME, WHOLE),  FIELD(name, NAME, WHOLE),	   FIELD(guid, IDENTITY, WHOLE),
	FIELD(lid, ROUTING, WHOLE), FIELD(port, STRUCTURE, WHOLE),
};
SCHEMA(device_group_member);
#undef RECORD

#define RECORD struct fs_gap
static const struct fs_field gap_fields[] = {
	FIELD(kind, STRUCTURE, WHOLE), FIELD(port, STRUCTURE, WHOLE),
	FIELD(guid, IDENTITY, WHOLE),  FIELD(subject, STRUCTURE, WHOLE),
	FIELD(text, MESSAGE, WHOLE),
};
SCHEMA(gap);
#undef RECORD

#define PART(member, schema) #member, &fs_##schema##_schema, offsetof(struct fs_port, member)
const struct fs_port_part fs_port_parts[] = {
	{ PART(detail, detail) },	  { PART(counters, counters) },
	{ PART(growth, counters) },	  { PART(bit_errors, bit_errors) },
	{ PART(cable, cable) },		  { PART(bit_counts, bit_counts) },
	{ PART(bit_growth, bit_counts) }, { PART(phy, phy) },
	{ PART(phy_trend, phy_trend) },	  { PART(ethernet, ethernet) },
};
const size_t fs_port_part_count = FS_COUNT(fs_port_parts);

#define LIST(items, item)                                       \
	&fs_##item##_schema, offsetof(struct fs_fabric, items), \
		offsetof(struct fs_fabric, item##_count)
const struct fs_list fs_lists[] = {
	{ LIST(managers, manager) },
	{ LIST(multicast_groups, multicast_group) },
	{ LIST(multicast_members, multicast_member) },
	{ LIST(virtual_fabrics, virtual_fabric) },
	{ LIST(io_units, io_unit) },
	{ LIST(io_controllers, io_controller) },
	{ LIST(io_services, io_service) },
	{ LIST(quarantined, quarantined) },
	{ LIST(device_group_members, device_group_member) },
	{ LIST(gaps, gap) },
};
const size_t fs_list_count = FS_COUNT(fs_lists);

#include "model/fields.h"

#define FIELD(name, member, type) \
	name, offsetof(RECORD, member), sizeof(((RECORD *)0)->member), type
#define NUMBER(member) FIELD(#member, member, FS_FIELD_NUMBER)
#define BYTES(member) FIELD(#member, member, FS_FIELD_BYTES)
#define STRING(member) FIELD(#member, member, FS_FIELD_STRING)
#define TABLE(member) FIELD(#member, member, FS_FIELD_TABLE)
#define PORT_TABLE(name, index) FIELD(name, tables[index], FS_FIELD_TABLE)
#define SCHEMA(name)                                                                        \
	const struct fs_schema fs_##name##_schema = { #name, sizeof(RECORD), name##_fields, \
						      FS_COUNT(name##_fields) }

#define RECORD struct fs_fabric
static const struct fs_field fabric_fields[] = {
	{ NUMBER(technology), .flags = FS_FIELD_OWN },
	{ NUMBER(content), .flags = FS_FIELD_OWN },
	{ NUMBER(time) },
	{ NUMBER(growth_ms) },
	{ NUMBER(subnet_prefix) },
	{ NUMBER(origin_guid) },
	{ NUMBER(disputed_links) },
	{ STRING(subnet) },
};
SCHEMA(fabric);
#undef RECORD

#define RECORD struct fs_node
static const struct fs_field node_fields[] = {
	{ NUMBER(guid), "NodeGUID", FS_FIELD_OWN | FS_FIELD_HEX },
	{ NUMBER(system_guid), "SystemImageGUID", FS_FIELD_AGREES | FS_FIELD_HEX },
	{ STRING(name), "NodeDesc", FS_FIELD_OWN },
	{ STRING(description), .flags = FS_FIELD_OWN },
	{ NUMBER(num_ports), "NumPorts", FS_FIELD_OWN },
	{ NUMBER(type), "NodeType_Int", FS_FIELD_AGREES },
	{ NUMBER(flags), .flags = FS_FIELD_OWN },
	{ NUMBER(base_version), "BaseVersion" },
	{ NUMBER(class_version), "ClassVersion" },
	{ NUMBER(partition_cap), "PartitionCap" },
	{ NUMBER(device_id), "DeviceID", FS_FIELD_AGREES | FS_FIELD_HEX },
	{ NUMBER(vendor_id), "VendorID" },
	{ NUMBER(revision), "Revision" },
	{ STRING(firmware), .flags = FS_FIELD_AGREES },
	{ STRING(psid), .flags = FS_FIELD_AGREES },
	{ NUMBER(uptime) },
	{ NUMBER(temperature) },
	{ NUMBER(congestion_info), "IBACongestionInfo" },
	{ NUMBER(congestion_table_cap), "ControlTableCap" },
	{ NUMBER(congestion_log_length), "CongestionLogLength" },
};
SCHEMA(node);
#undef RECORD

#define RECORD struct fs_switch
static const struct fs_field switch_fields[] = {
	{ NUMBER(flags), .flags = FS_FIELD_OWN },
	{ NUMBER(lft_cap), "LinearFDBCap" },
	{ NUMBER(lft_top), "LinearFDBTop" },
	{ NUMBER(mft_cap), "MulticastFDBCap" },
	{ NUMBER(mft_top), "MulticastFDBTop" },
	{ NUMBER(pgft_cap), "PortGroupFDBCap" },
	{ NUMBER(partition_enforcement_cap), "PartitionEnforcementCap" },
	{ NUMBER(capability_mask), "CapabilityMask" },
	{ NUMBER(adaptive_routing), "AdaptiveRouting" },
	{ NUMBER(life_time), "LifeTimeValue_Int" },
	{ NUMBER(port_state_change), "PortStateChange" },
	{ NUMBER(u2), "U2" },
	{ NUMBER(multicast_mask), "MulticastMask" },
	{ NUMBER(collective_mask), "CollectiveMask" },
	{ NUMBER(routing_supported), "RoutingModeSupported" },
	{ NUMBER(routing_enabled), "RoutingModeEnabled" },
	{ NUMBER(group_cap), "PortGroupCap" },
	{ NUMBER(group_top), "PortGroupTop" },
	{ BYTES(ipv6), "IPAddrIPV6" },
	{ BYTES(ipv4), "IPAddrIPV4" },
	{ TABLE(lft), .flags = FS_FIELD_OWN },
	{ TABLE(lft_unread), .flags = FS_FIELD_OWN },
	{ TABLE(pgft), .flags = FS_FIELD_AGREES },
	{ TABLE(groups), .flags = FS_FIELD_AGREES },
	{ NUMBER(mft_size) },
};
SCHEMA(switch);
#undef RECORD

#define RECORD struct fs_mft_row
static const struct fs_field mft_fields[] = {
	{ NUMBER(index) },
	{ FIELD("ports_0", ports[0], FS_FIELD_NUMBER) },
	{ FIELD("ports_64", ports[1], FS_FIELD_NUMBER) },
	{ FIELD("ports_128", ports[2], FS_FIELD_NUMBER) },
	{ FIELD("ports_192", ports[3], FS_FIELD_NUMBER) },
};
SCHEMA(mft);
#undef RECORD

#define RECORD struct fs_port
static const struct fs_field port_fields[] = {
	{ NUMBER(peer), .flags = FS_FIELD_OWN },
	{ NUMBER(lid), "LID", FS_FIELD_AGREES },
	{ NUMBER(lmc), "LMC", FS_FIELD_AGREES },
	{ NUMBER(flags), .flags = FS_FIELD_OWN },
	{ NUMBER(state), "PortState_Int", FS_FIELD_AGREES },
	{ NUMBER(phys_state), "PhysState_Int" },
	{ NUMBER(vls_supported), "VLsSupported_Int" },
	{ NUMBER(vls_active), "VLsActive_Int" },
	{ NUMBER(mtu_supported), "MTUSupported" },
	{ NUMBER(mtu_active) },
	{ NUMBER(width_active), "LinkWidthActive_Int", FS_FIELD_AGREES },
	{ NUMBER(width_enabled), "LinkWidthEnabled_Int" },
	{ NUMBER(width_supported), "LinkWidthSupported_Int" },
	{ NUMBER(speed_active), "LinkSpeedActive_Int", FS_FIELD_AGREES },
	{ NUMBER(speed_enabled), "LinkSpeedEnabled_Int" },
	{ NUMBER(speed_supported), "LinkSpeedSupported_Int" },
	{ NUMBER(sequence), .flags = FS_FIELD_OWN },
	{ NUMBER(guid), "GUID", FS_FIELD_AGREES | FS_FIELD_HEX },
	{ STRING(label) },
	{ PORT_TABLE("sl_to_sc", FS_SL_TO_SC) },
	{ PORT_TABLE("sc_to_sl", FS_SC_TO_SL) },
	{ PORT_TABLE("sc_to_vlt", FS_SC_TO_VLT) },
	{ PORT_TABLE("sc_to_vlnt", FS_SC_TO_VLNT) },
	{ PORT_TABLE("sc_to_vlr", FS_SC_TO_VLR) },
	{ PORT_TABLE("lane_map", FS_LANE_MAP), .flags = FS_FIELD_AGREES },
	{ PORT_TABLE("lane_map_2", FS_LANE_MAP_2) },
	{ PORT_TABLE("vl_arb_low", FS_VL_ARB_LOW) },
	{ PORT_TABLE("vl_arb_high", FS_VL_ARB_HIGH) },
	{ PORT_TABLE("vl_arb_preempt", FS_VL_ARB_PREEMPT) },
	{ PORT_TABLE("preempt_matrix", FS_PREEMPT_MATRIX) },
	{ PORT_TABLE("buffer_control", FS_BUFFER_CONTROL) },
	{ PORT_TABLE("p_keys", FS_P_KEYS) },
	{ PORT_TABLE("cable_lower", FS_CABLE_LOWER) },
	{ PORT_TABLE("cable_upper", FS_CABLE_UPPER) },
	{ PORT_TABLE("link_down_log", FS_LINK_DOWN_LOG) },
	{ PORT_TABLE("path_sls", FS_PATH_SLS) },
	{ PORT_TABLE("congestion_table", FS_CONGESTION_TABLE) },
};
SCHEMA(port);
#undef RECORD

/*
 * The first release knows 48 counters, and takes any further bit of a mask for one of them. So a
 * set is saved in two columns: a number for those 48, and bytes for the rest.
 */
enum { FIRST_SET_BYTES = 48 / 8 };

#define RECORD struct fs_counters
#define SET(member)                                                                     \
	{ #member, offsetof(RECORD, member), FIRST_SET_BYTES, FS_FIELD_NUMBER },        \
	{                                                                               \
#member "_from_48", offsetof(RECORD, member) + FIRST_SET_BYTES,         \
			sizeof(struct fs_counter_set) - FIRST_SET_BYTES, FS_FIELD_BYTES \
	}
static const struct fs_field counters_fields[] = {
	SET(known),
	SET(saturated),
#define FS_COUNTER(number, id, key, ...) \
	{ key, FS_##id, sizeof(uint64_t), FS_FIELD_NUMBER, .flags = FS_FIELD_COUNTER },
#include "model/counter_rows.h"
#undef FS_COUNTER
};
SCHEMA(counters);
#undef RECORD

#define RECORD struct fs_port_detail
static const struct fs_field detail_fields[] = {
	{ NUMBER(m_key), "M_Key", FS_FIELD_SECRET },
	{ NUMBER(subnet_prefix), "SubnetPrefix" },
	{ NUMBER(neighbor_guid), "NeighborNodeGUID" },
	{ NUMBER(sm_lid), "SMLID" },
	{ NUMBER(capability_mask), "CapabilityMask" },
	{ NUMBER(capability_mask2) },
	{ NUMBER(capability_mask3), "CapabilityMask3" },
	{ NUMBER(diag_code), "DiagCode" },
	{ NUMBER(m_key_lease), "Lease" },
	{ NUMBER(m_key_violations), "ViolationsM_Key" },
	{ NUMBER(p_key_violations), "ViolationsP_Key" },
	{ NUMBER(q_key_violations), "ViolationsQ_Key" },
	{ NUMBER(m_key_protect), "Protect_Int" },
	{ NUMBER(sm_sl), "SMSL" },
	{ NUMBER(local_port_num), "LocalPortNum" },
	{ NUMBER(subnet_timeout), "SubnetTimeout_Int" },
	{ NUMBER(resp_timeout), "RespTimeout_Int" },
	{ NUMBER(vl_high_limit), "VLArbHighLimit" },
	{ NUMBER(vl_high_cap), "VLArbHighCap" },
	{ NUMBER(vl_low_cap), "VLArbLowCap" },
	{ NUMBER(enforce_inbound), "P_KeyEnforcementInbound_Int" },
	{ NUMBER(enforce_outbound), "P_KeyEnforcementOutbound_Int" },
	{ NUMBER(client_reregister), "SubnetClientReregister_Int" },
	{ NUMBER(trap_suppression), "SubnetMulticastPKeyTrapSuppressionEnabled_Int" },
	{ BYTES(vl_mtu) },
	{ BYTES(vl_stall) },
	{ BYTES(hoq_life) },
	{ NUMBER(fec_mode) },
	{ NUMBER(port_states) },
	{ NUMBER(sm_trap_qp), "SMTrapQP" },
	{ NUMBER(sa_qp), "SAQP" },
	{ NUMBER(max_lid) },
	{ TABLE(lane_map_entries) },
	{ NUMBER(flow_control_disabled), "VLFlowControlDisabledMask" },
	{ NUMBER(buffer_units), "BufferUnits" },
	{ NUMBER(error_action), "PortErrorAction" },
	{ NUMBER(downgrade_enabled), "LinkWidthDowngradeEnabled_Int" },
	{ NUMBER(downgrade_supported), "LinkWidthDowngradeSupported_Int" },
	{ NUMBER(downgrade_tx), "LinkWidthDowngradeTxActive_Int" },
	{ NUMBER(downgrade_rx), "LinkWidthDowngradeRxActive_Int" },
	{ NUMBER(formats_supported), "PortPacketFormatsSupported" },
	{ NUMBER(formats_enabled), "PortPacketFormatsEnabled" },
	{ NUMBER(link_mode), "PortLinkMode_Int" },
	{ NUMBER(ltp_crc_mode), "PortLTPCRCMode_Int" },
	{ NUMBER(port_mode), "PortMode" },
	{ NUMBER(overall_buffer_space), "OverallBufferSpace" },
	{ NUMBER(replay_depth_buffer), "ReplayDepthBuffer" },
	{ NUMBER(replay_depth_wire), "ReplayDepthWire" },
	{ NUMBER(p_key_8b), "PKey_8B" },
	{ NUMBER(p_key_10b), "PKey_10B" },
	{ NUMBER(flit_interleave), "Interleave" },
	{ NUMBER(min_initial), "MinInitial" },
	{ NUMBER(min_tail), "MinTail" },
	{ NUMBER(large_packet_limit), "LargePktLimit" },
	{ NUMBER(small_packet_limit), "SmallPktLimit" },
	{ NUMBER(max_small_packet_limit), "MaxSmallPktLimit" },
	{ NUMBER(preemption_limit), "PreemptionLimit" },
	{ NUMBER(port_type), "PortType_Int" },
	{ NUMBER(init_reason), "InitReason_Int" },
	{ NUMBER(link_down_reason), "LinkDownReason_Int" },
	{ NUMBER(neighbor_link_down_reason), "NeighborLinkDownReason_Int" },
	{ NUMBER(neighbor_port), "NeighborPortNum" },
	{ NUMBER(neighbor_mode), "PortNeighborMode" },
	{ NUMBER(multicast_mask), "MulticastMask" },
	{ NUMBER(collective_mask), "CollectiveMask" },
	{ NUMBER(vl_preempt_limit), "VLPreemptingLimit" },
	{ NUMBER(vl_preempt_cap), "VLPreemptCap" },
	{ NUMBER(bundle_next_port), "BundleNextPort" },
	{ NUMBER(bundle_lane), "BundleLane" },
	{ NUMBER(pass_through_egress), "PassThroughControlEgressPort" },
	{ NUMBER(pass_through_dr), "PassThroughControlDRControl_Int" },
	{ BYTES(ipv6), "IPAddrIPV6" },
	{ BYTES(ipv4), "IPAddrIPV4" },
};
SCHEMA(detail);
#undef RECORD

#define RECORD struct fs_cable
static const struct fs_field cable_fields[] = {
	{ STRING(vendor) },	      { STRING(part) },
	{ STRING(serial) },	      { STRING(revision) },
	{ NUMBER(length_cm) },	      { NUMBER(known) },
	{ NUMBER(rx_known) },	      { NUMBER(tx_known) },
	{ NUMBER(temperature) },      { NUMBER(voltage) },
	{ NUMBER(temperature_high) }, { NUMBER(rx_low) },
	{ NUMBER(rx_high) },	      { NUMBER(tx_low) },
	{ NUMBER(tx_high) },	      { BYTES(rx_power) },
	{ BYTES(tx_power) },	      { NUMBER(voltage_low) },
	{ NUMBER(voltage_high) },     { NUMBER(temperature_low) },
};
SCHEMA(cable);
#undef RECORD

#define RECORD struct fs_bit_errors
static const struct fs_field bit_errors_fields[] = {
	{ NUMBER(raw) },
	{ NUMBER(effective) },
	{ NUMBER(symbol) },
};
SCHEMA(bit_errors);
#undef RECORD

#define RECORD struct fs_manager
static const struct fs_field manager_fields[] = {
	{ NUMBER(port_guid), "PortGUID" },
	{ NUMBER(sm_key), "SM_Key", FS_FIELD_SECRET },
	{ NUMBER(lid), "LID" },
	{ NUMBER(activity), "ActCount" },
	{ NUMBER(state), "State_Int" },
	{ NUMBER(priority), "Priority" },
};
SCHEMA(manager);
#undef RECORD

#define RECORD struct fs_multicast_group
static const struct fs_field multicast_group_fields[] = {
	{ NUMBER(mgid_high) },
	{ NUMBER(mgid_low) },
	{ NUMBER(mlid), "MLID" },
	{ NUMBER(q_key), "Q_Key" },
	{ NUMBER(flow_label), "FlowLabel" },
	{ NUMBER(p_key), "P_Key" },
	{ NUMBER(mtu), "Mtu" },
	{ NUMBER(rate), "Rate_Int" },
	{ NUMBER(packet_life), "PktLifeTime_Int" },
	{ NUMBER(sl), "SL" },
	{ NUMBER(hop_limit), "HopLimit" },
	{ NUMBER(traffic_class), "TClass" },
};
SCHEMA(multicast_group);
#undef RECORD

#define RECORD struct fs_multicast_member
static const struct fs_field multicast_member_fields[] = {
	{ NUMBER(group) },
	{ NUMBER(membership), "Membership_Int" },
	{ NUMBER(prefix) },
	{ NUMBER(port_guid) },
};
SCHEMA(multicast_member);
#undef RECORD

#define RECORD struct fs_virtual_fabric
static const struct fs_field virtual_fabric_fields[] = {
	{ STRING(name), "Name" },
	{ NUMBER(service_id), "ServiceID" },
	{ NUMBER(mgid_high), "MGIDHigh" },
	{ NUMBER(mgid_low), "MGIDLow" },
	{ NUMBER(index), "Index" },
	{ NUMBER(p_key), "PKey" },
	{ NUMBER(select_flags), "SelectFlags" },
	{ NUMBER(option_flags), "OptionFlags" },
	{ NUMBER(sl), "SL" },
	{ NUMBER(response_sl) },
	{ NUMBER(response_sl_specified) },
	{ NUMBER(multicast_sl) },
	{ NUMBER(multicast_sl_specified) },
	{ NUMBER(mtu), "MTU" },
	{ NUMBER(mtu_specified), "MTUSpecified" },
	{ NUMBER(rate), "Rate" },
	{ NUMBER(rate_specified), "RateSpecified" },
	{ NUMBER(packet_life), "PacketLifeTimeInc" },
	{ NUMBER(packet_life_specified), "PacketLifeSpecified" },
	{ NUMBER(bandwidth_percent), "BandwidthPercent" },
	{ NUMBER(priority), "Priority" },
	{ NUMBER(routing_sls) },
	{ NUMBER(preemption_rank), "PreemptionRank" },
	{ NUMBER(hoq_life), "HOQLife" },
};
SCHEMA(virtual_fabric);
#undef RECORD

#define RECORD struct fs_io_unit
static const struct fs_field io_unit_fields[] = {
	{ NUMBER(node_guid) },
	{ NUMBER(change_id), "ChangeID" },
	{ NUMBER(max_controllers), "MaxControllers" },
	{ NUMBER(diag_device_id), "DiagDeviceId" },
	{ NUMBER(option_rom), "OptionRom" },
};
SCHEMA(io_unit);
#undef RECORD

#define RECORD struct fs_io_controller
static const struct fs_field io_controller_fields[] = {
	{ NUMBER(node_guid) },
	{ NUMBER(guid), "IocGUID" },
	{ STRING(id_string), "IDString" },
	{ NUMBER(vendor_id), "VendorId" },
	{ NUMBER(device_id), "DeviceId" },
	{ NUMBER(subsystem_vendor_id), "SubSystemVendorID" },
	{ NUMBER(subsystem_id), "SubSystemID" },
	{ NUMBER(send_size), "SendMsgSize" },
	{ NUMBER(rdma_size), "RDMASize" },
	{ NUMBER(device_version), "DeviceVersion" },
	{ NUMBER(io_class), "IOClass" },
	{ NUMBER(io_subclass), "IOSubClass" },
	{ NUMBER(protocol), "Protocol" },
	{ NUMBER(protocol_version), "ProtocolVer" },
	{ NUMBER(send_depth), "SendMsgDepth" },
	{ NUMBER(slot), "IocSlot" },
	{ NUMBER(rdma_read_depth), "RDMAReadDepth" },
	{ NUMBER(capability_mask), "CapabilityMask" },
	{ NUMBER(service_count), "ServicesCount" },
};
SCHEMA(io_controller);
#undef RECORD

#define RECORD struct fs_io_service
static const struct fs_field io_service_fields[] = {
	{ NUMBER(controller_guid) },
	{ NUMBER(id), "Id" },
	{ STRING(name), "Name" },
};
SCHEMA(io_service);
#undef RECORD

#define RECORD struct fs_quarantined
static const struct fs_field quarantined_fields[] = {
	{ NUMBER(trusted_guid) },
	{ NUMBER(trusted_neighbor_guid) },
	{ NUMBER(trusted_lid) },
	{ NUMBER(reasons) },
	{ NUMBER(trusted_port) },
	{ STRING(name) },
	{ NUMBER(guid) },
	{ NUMBER(port_guid) },
	{ NUMBER(system_guid) },
	{ NUMBER(vendor_id) },
	{ NUMBER(revision) },
	{ NUMBER(device_id) },
	{ NUMBER(partition_cap) },
	{ NUMBER(type) },
	{ NUMBER(num_ports) },
	{ NUMBER(local_port) },
	{ NUMBER(base_version) },
	{ NUMBER(class_version) },
	{ STRING(expected_name) },
	{ NUMBER(expected_guid) },
	{ NUMBER(expected_port_guid) },
};
static SCHEMA(quarantined);
#undef RECORD

#define RECORD struct fs_device_group_member
static const struct fs_field device_group_member_fields[] = {
	{ STRING(group) }, { STRING(name) }, { NUMBER(guid) }, { NUMBER(lid) }, { NUMBER(port) },
};
static SCHEMA(device_group_member);
#undef RECORD

#define RECORD struct fs_gap
static const struct fs_field gap_fields[] = {
	{ NUMBER(kind) }, { NUMBER(port) }, { NUMBER(guid) }, { STRING(subject) }, { STRING(text) },
};
static SCHEMA(gap);
#undef RECORD

#define PART(member, schema) #member, &fs_##schema##_schema, offsetof(struct fs_port, member)
const struct fs_port_part fs_port_parts[] = {
	{ PART(detail, detail) },	  { PART(counters, counters) }, { PART(growth, counters) },
	{ PART(bit_errors, bit_errors) }, { PART(cable, cable) },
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

bool fs_field_is_set(const struct fs_field *field, const void *record)
{
	const uint8_t *bytes = fs_field_at(field, record);

	if (field->type == FS_FIELD_STRING) {
		const char *text = fs_field_pointer(field, record);

		return text && *text;
	}
	for (size_t i = 0; i < field->size; i++)
		if (bytes[i])
			return true;
	return false;
}

bool fs_field_equal(const struct fs_field *field, const void *a, const void *b)
{
	if (field->type == FS_FIELD_BYTES)
		return !memcmp(fs_field_at(field, a), fs_field_at(field, b), field->size);
	if (fs_field_get(field, a) == fs_field_get(field, b))
		return true;
	if (field->type == FS_FIELD_STRING)
		return !strcmp(fs_field_pointer(field, a) ?: "", fs_field_pointer(field, b) ?: "");
	if (field->type != FS_FIELD_TABLE)
		return false;
	const struct fs_table *x = fs_field_pointer(field, a), *y = fs_field_pointer(field, b);

	return x && y && x->size == y->size && !memcmp(x->data, y->data, x->size);
}

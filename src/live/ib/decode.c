/* Puts what subnet management agents answer into the model. */
#include "live/ib/ib.h"

#define INFO(name) FS_IB_GET(data, PortInfo, name)

enum { STATE_ACTIVE_DEFER = 5, EXTENDED_DISABLED = 30, EXTENDED_ALL = 31 };

bool fs_ib_node_info_plausible(FS_UNUSED void *stage, const struct fs_mad_reply *reply)
{
	const uint8_t *data = fs_smp_data(reply);
	unsigned type = FS_IB_GET(data, NodeInfo, NodeType);
	unsigned ports = FS_IB_GET(data, NodeInfo, NumPorts);
	unsigned entry = FS_IB_GET(data, NodeInfo, LocalPortNum);
	bool local = !FS_IB_GET(reply->mad, DirectedSmp, HopCount);

	return type >= FS_ADAPTER && type <= FS_ROUTER && ports && ports <= FS_MAX_MAD_PORTS &&
	       entry <= ports && (entry || (local && type == FS_SWITCH)) &&
	       FS_IB_GET(data, NodeInfo, NodeGUID);
}

bool fs_ib_port_info_plausible(FS_UNUSED void *stage, const struct fs_mad_reply *reply)
{
	const uint8_t *data = fs_smp_data(reply);

	/* A switch's basic port 0 has no state. */
	return INFO(PortState) <= STATE_ACTIVE_DEFER && (INFO(PortState) || !reply->modifier);
}

void fs_ib_take_node_info(struct fs_node *node, const uint8_t *data)
{
	node->system_guid = FS_IB_GET(data, NodeInfo, SystemImageGUID);
	node->base_version = FS_IB_GET(data, NodeInfo, BaseVersion);
	node->class_version = FS_IB_GET(data, NodeInfo, ClassVersion);
	node->partition_cap = FS_IB_GET(data, NodeInfo, PartitionCap);
	node->device_id = FS_IB_GET(data, NodeInfo, DeviceID);
	node->vendor_id = FS_IB_GET(data, NodeInfo, VendorID);
	node->revision = FS_IB_GET(data, NodeInfo, Revision);
}

void fs_ib_take_switch_info(struct fs_switch *sw, const uint8_t *data)
{
	sw->flags |= FS_SWITCH_HAS_INFO;
	if (FS_IB_GET(data, SwitchInfo, EnhancedPort0))
		sw->flags |= FS_SWITCH_ENHANCED_PORT0;
	sw->lft_cap = FS_IB_GET(data, SwitchInfo, LinearFDBCap);
	sw->lft_top = FS_IB_GET(data, SwitchInfo, LinearFDBTop);
	sw->mft_cap = FS_IB_GET(data, SwitchInfo, MulticastFDBCap);
	sw->mft_top = FS_IB_GET(data, SwitchInfo, MulticastFDBTop);
	sw->life_time = FS_IB_GET(data, SwitchInfo, LifeTimeValue);
	sw->port_state_change = FS_IB_GET(data, SwitchInfo, PortStateChange);
	sw->partition_enforcement_cap = FS_IB_GET(data, SwitchInfo, PartitionEnforcementCap);
}

uint32_t fs_ib_capabilities(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port_detail *detail = fs_port_end(f, port)->detail;

	return detail ? detail->capability_mask : 0;
}

uint32_t fs_ib_capabilities2(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!(fs_ib_capabilities(f, port) & FS_PORT_CAP_MASK2))
		return 0;
	return fs_port_end(f, port)->detail->capability_mask2;
}

unsigned fs_ib_port_state(const uint8_t *data)
{
	return FS_MIN(INFO(PortState), FS_ACTIVE);
}

static void take_detail(struct fs_port_detail *detail, const uint8_t *data, bool is_end)
{
	detail->local_port_num = INFO(LocalPortNum);
	detail->vl_high_limit = INFO(VLHighLimit);
	detail->vl_high_cap = INFO(VLArbitrationHighCap);
	detail->vl_low_cap = INFO(VLArbitrationLowCap);
	detail->enforce_inbound = INFO(PartitionEnforcementInbound);
	detail->enforce_outbound = INFO(PartitionEnforcementOutbound);
	detail->vl_stall[0] = INFO(VLStallCount);
	detail->hoq_life[0] = INFO(HOQLife);
	if (!is_end)
		return;
	detail->subnet_prefix = INFO(GidPrefix);
	detail->sm_lid = INFO(MasterSMLID);
	detail->sm_sl = INFO(MasterSMSL);
	detail->capability_mask = INFO(CapabilityMask);
	detail->capability_mask2 = INFO(CapabilityMask2);
	detail->diag_code = INFO(DiagCode);
	detail->m_key_lease = INFO(M_KeyLeasePeriod);
	detail->m_key_protect = INFO(M_KeyProtectBits);
	detail->m_key_violations = INFO(M_KeyViolations);
	detail->p_key_violations = INFO(P_KeyViolations);
	detail->q_key_violations = INFO(Q_KeyViolations);
	detail->subnet_timeout = INFO(SubnetTimeOut);
	detail->resp_timeout = INFO(RespTimeValue);
	detail->client_reregister = INFO(ClientReregister);
	detail->trap_suppression = INFO(MulticastPKeyTrapSuppressionEnabled);
}

/* Each newer field overrides the older, but holds a value only if a capability says so. */
static void take_speeds(const struct fs_fabric *f, struct fs_port *port, const uint8_t *data)
{
	unsigned active = fs_speed_from_ib(INFO(LinkSpeedActive), 0);
	unsigned supported = fs_speed_from_ib(INFO(LinkSpeedSupported), 0);
	unsigned enabled = fs_speed_from_ib(INFO(LinkSpeedEnabled), 0);

	if (fs_ib_capabilities(f, port) & FS_PORT_CAP_EXTENDED_SPEEDS) {
		unsigned mask = INFO(LinkSpeedExtEnabled);

		active |= fs_speed_from_ib(0, INFO(LinkSpeedExtActive));
		supported |= fs_speed_from_ib(0, INFO(LinkSpeedExtSupported));
		if (mask == EXTENDED_ALL)
			mask = INFO(LinkSpeedExtSupported);
		enabled |= mask == EXTENDED_DISABLED ? 0 : fs_speed_from_ib(0, mask & 15);
	}
	if (fs_ib_capabilities2(f, port) & FS_PORT_CAP2_EXTENDED_SPEEDS2) {
		active |= fs_speed_from_ib_extended2(INFO(LinkSpeedExtActive2));
		supported |= fs_speed_from_ib_extended2(INFO(LinkSpeedExtSupported2));
		enabled |= fs_speed_from_ib_extended2(INFO(LinkSpeedExtEnabled2));
	}
	port->speed_active = fs_top_bit(active);
	port->speed_supported = supported;
	port->speed_enabled = enabled;
}

void fs_ib_take_port_info(struct fs_fabric *f, struct fs_port *port, const uint8_t *data)
{
	bool is_end = fs_port_is_end(f, port);

	if (!fs_port_detail(f, port))
		return;
	take_detail(port->detail, data, is_end);
	if (is_end) {
		port->lid = INFO(LID);
		port->lmc = INFO(LMC);
		port->flags |= FS_PORT_HAS_LID;
	}
	port->state = fs_ib_port_state(data);
	port->phys_state = INFO(PortPhysicalState);
	port->vls_supported = fs_vls_from_ib(INFO(VLCap));
	port->vls_active = fs_vls_from_ib(INFO(OperationalVLs));
	port->mtu_supported = fs_mtu_bytes(INFO(MTUCap));
	port->mtu_active = fs_mtu_bytes(INFO(NeighborMTU));
	port->width_active = fs_width_from_ib(INFO(LinkWidthActive));
	port->width_supported = fs_width_from_ib(INFO(LinkWidthSupported));
	port->width_enabled = fs_width_from_ib(INFO(LinkWidthEnabled));
	take_speeds(f, port, data);
	if (port->state == FS_DOWN) /* these are left over from its last link */
		port->width_active = port->speed_active = 0;
}

void fs_ib_take_fdr10(struct fs_port *port, const uint8_t *data)
{
	if (FS_IB_GET(data, MlnxExtPortInfo, LinkSpeedSupported) & 1)
		port->speed_supported |= FS_FDR10;
	if (FS_IB_GET(data, MlnxExtPortInfo, LinkSpeedEnabled) & 1)
		port->speed_enabled |= FS_FDR10;
	if (FS_IB_GET(data, MlnxExtPortInfo, LinkSpeedActive) & 1)
		port->speed_active = FS_FDR10;
}

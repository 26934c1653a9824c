#include "source/opaxml/elements.h"

#include "source/opaxml/parser.h"

static const struct fs_xml_rule rules[] = {
	{ DOCUMENT, "Snapshot", SNAPSHOT },
	{ SNAPSHOT, "Nodes", NODES },
	{ SNAPSHOT, "SMs", MANAGERS },
	{ SNAPSHOT, "Links", LINKS },
	{ SNAPSHOT, "McMembers", GROUPS },
	{ SNAPSHOT, "VirtualFabrics", VIRTUAL_FABRICS },
	{ NODES, "Node", NODE },
	{ NODE, "PortInfo", PORT },
	{ NODE, "CongestionInfo", IN_NODE },
	{ NODE, "SwitchInfo", SWITCH_INFO },
	{ NODE, "SwitchData", SWITCH_DATA },
	{ NODE, "Iou", IO_UNIT },
	{ PORT, "PortNum", PORT_NUM },
	{ PORT, "PortStates", PORT_STATES },
	{ PORT, "NeighborMTU", MTU_PAIR },
	{ PORT, "ReplayDepthBufferH", HIGH_BYTE, 0 },
	{ PORT, "ReplayDepthWireH", HIGH_BYTE, 1 },
	{ PORT, "FlitControl", IN_PORT },
	{ PORT, "PortStatus", PORT_STATUS },
	{ PORT, "SCtoSCMap", LANE_MAP },
	{ PORT, "BufferControlTable", BUFFERS },
	{ PORT, "LinkDownReasonLog", DOWN_LOG },
	{ IN_PORT, "Preemption", IN_PORT },
	{ BUFFERS, "TxOverallSharedLimit", SHARED_LIMIT },
	{ BUFFERS, "VLLimit", VL_LIMIT },
	{ VL_LIMIT, "TxDedicatedLimit", LIMIT, 2 },
	{ VL_LIMIT, "TxSharedLimit", LIMIT, 4 },
	{ DOWN_LOG, "LinkDownReason_Int", LOG_VALUE, 0 },
	{ DOWN_LOG, "NeighborLinkDownReason_Int", LOG_VALUE, 1 },
	{ DOWN_LOG, "Timestamp", LOG_VALUE, 2 },
	{ SWITCH_DATA, "LinearFDBSize", LFT_SIZE },
	{ SWITCH_DATA, "PortGroupFDBSize", PGFT_SIZE },
	{ SWITCH_DATA, "MulticastFDBSize", MFT_SIZE },
	{ SWITCH_DATA, "PortGroupSize", GROUPS_SIZE },
	{ IO_UNIT, "Ioc", CONTROLLER },
	{ CONTROLLER, "Services", SERVICES },
	{ SERVICES, "Service", SERVICE },
	{ MANAGERS, "SM", MANAGER },
	{ LINKS, "Link", LINK },
	{ LINK, "From", LINK_END, 0 },
	{ LINK, "To", LINK_END, 1 },
	{ LINK_END, "NodeGUID", END_GUID },
	{ LINK_END, "PortNum", END_PORT },
	{ GROUPS, "MulticastGroup", GROUP },
	{ GROUP, "MGID", GID, GROUP },
	{ GROUP, "PortGID", MEMBER },
	{ MEMBER, "GID", GID, MEMBER },
	{ VIRTUAL_FABRICS, "VF", VIRTUAL_FABRIC },
	{ VIRTUAL_FABRIC, "RespSL", OPTIONAL_SL, 0 },
	{ VIRTUAL_FABRIC, "MulticastSL", OPTIONAL_SL, 1 },
};

/* The structs whose plain fields each kind of element holds. */
static const struct fs_schema *const schemas[KIND_COUNT][2] = {
	[NODE] = { &fs_node_schema },
	[IN_NODE] = { &fs_node_schema },
	[PORT] = { &fs_port_schema, &fs_detail_schema },
	[IN_PORT] = { NULL, &fs_detail_schema },
	[SWITCH_INFO] = { &fs_switch_schema },
	[IO_UNIT] = { &fs_io_unit_schema },
	[CONTROLLER] = { &fs_io_controller_schema },
	[SERVICE] = { &fs_io_service_schema },
	[MANAGER] = { &fs_manager_schema },
	[GROUP] = { &fs_multicast_group_schema },
	[MEMBER] = { &fs_multicast_member_schema },
	[VIRTUAL_FABRIC] = { &fs_virtual_fabric_schema },
};

struct meaning fs_opa_xml_look_up(enum kind parent, const char *name)
{
	for (size_t i = 0; i < FS_COUNT(rules); i++)
		if (rules[i].parent == parent && !strcmp(rules[i].name, name))
			return (struct meaning){ rules[i].kind, rules[i].argument };
	for (unsigned which = 0; which < 2; which++) {
		const struct fs_schema *schema = schemas[parent][which];

		for (size_t i = 0; schema && i < schema->count; i++)
			if (schema->fields[i].xml && !strcmp(schema->fields[i].xml, name))
				return (struct meaning){ FIELD, which, &schema->fields[i] };
	}
	for (unsigned id = 0; parent == PORT_STATUS && id < FS_COUNTER_COUNT; id++)
		if (!strcmp(fs_counter_name(id, FS_OMNI_PATH) ?: "", name))
			return (struct meaning){ COUNTER, id };
	const struct fs_opa_xml_table *table = fs_opa_xml_find_table(name, parent != SWITCH_DATA);

	if (table &&
	    (parent == SWITCH_DATA || parent == (strcmp(name, "OutputPort") ? PORT : LANE_MAP)))
		return (struct meaning){ TABLE, .table = table };
	return (struct meaning){ IGNORED };
}

uint64_t fs_opa_xml_greatest(const struct meaning *is)
{
	switch (is->kind) {
	case PORT_NUM:
	case END_PORT:
		return FS_MAX_MAD_PORTS;
	case MTU_PAIR:
	case HIGH_BYTE:
	case OPTIONAL_SL:
		return UINT8_MAX;
	case SHARED_LIMIT:
	case LIMIT:
		return UINT16_MAX;
	case PORT_STATES:
	case MFT_SIZE:
		return UINT32_MAX;
	case LFT_SIZE:
	case PGFT_SIZE:
		return FS_MAX_TABLE_LID + 1;
	case GROUPS_SIZE:
		return 256;
	case LOG_VALUE:
		return is->argument < 2 ? UINT8_MAX : UINT64_MAX;
	default:
		return UINT64_MAX;
	}
}

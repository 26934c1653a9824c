#include "wire/ib_mad.h"

#define FIELD(layout, name, offset, width, format) { #name, { offset, width }, FS_IB_##format },
#define DEFINE(layout)                                                                         \
	static const struct fs_ib_field layout##_fields[] = { FS_IB_FIELDS_##layout(FIELD,     \
										    layout) }; \
	const struct fs_ib_layout fs_ib_##layout = { layout##_fields, FS_COUNT(layout##_fields) };
FS_IB_LAYOUTS(DEFINE)

enum { ANY_CLASS };
#define OWN(name) #name, &fs_ib_##name

static const struct fs_ib_attribute attributes[] = {
	{ ANY_CLASS, FS_ATTR_CLASS_PORT_INFO, OWN(ClassPortInfo) },
	{ ANY_CLASS, 0x02, OWN(Notice) },
	{ ANY_CLASS, 0x03, "InformInfo" },

	{ FS_CLASS_SMP, FS_SMP_NODE_DESCRIPTION, OWN(NodeDescription) },
	{ FS_CLASS_SMP, FS_SMP_NODE_INFO, OWN(NodeInfo) },
	{ FS_CLASS_SMP, FS_SMP_SWITCH_INFO, OWN(SwitchInfo) },
	{ FS_CLASS_SMP, 0x14, "GUIDInfo", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_PORT_INFO, OWN(PortInfo) },
	{ FS_CLASS_SMP, FS_SMP_P_KEY_TABLE, "P_KeyTable", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_SL_TO_VL, "SLtoVLMappingTable", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_VL_ARBITRATION, "VLArbitrationTable", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_LFT, "LinearForwardingTable", &fs_ib_Table },
	{ FS_CLASS_SMP, 0x1a, "RandomForwardingTable", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_MFT, "MulticastForwardingTable", &fs_ib_Table },
	{ FS_CLASS_SMP, FS_SMP_SM_INFO, OWN(SMInfo) },
	{ FS_CLASS_SMP, 0x30, "VendorDiag" },
	{ FS_CLASS_SMP, 0x31, "LedInfo" },
	{ FS_CLASS_SMP, FS_SMP_PORT_INFO_EXTENDED, OWN(PortInfoExtended) },
	{ FS_CLASS_SMP, FS_SMP_MLNX_CABLE_INFO, OWN(MlnxCableInfo) },
	{ FS_CLASS_SMP, FS_SMP_MLNX_EXT_PORT_INFO, OWN(MlnxExtPortInfo) },

	{ FS_CLASS_SA, FS_SA_NODE_RECORD, OWN(NodeRecord) },
	{ FS_CLASS_SA, 0x12, "PortInfoRecord" },
	{ FS_CLASS_SA, 0x13, "SLtoVLMappingTableRecord" },
	{ FS_CLASS_SA, 0x14, "SwitchInfoRecord" },
	{ FS_CLASS_SA, 0x15, "LinearForwardingTableRecord" },
	{ FS_CLASS_SA, 0x17, "MulticastForwardingTableRecord" },
	{ FS_CLASS_SA, 0x18, "SMInfoRecord" },
	{ FS_CLASS_SA, 0x20, "LinkRecord" },
	{ FS_CLASS_SA, 0x30, "GUIDInfoRecord" },
	{ FS_CLASS_SA, 0x31, "ServiceRecord" },
	{ FS_CLASS_SA, 0x33, "P_KeyTableRecord" },
	{ FS_CLASS_SA, FS_SA_PATH_RECORD, OWN(PathRecord) },
	{ FS_CLASS_SA, 0x36, "VLArbitrationTableRecord" },
	{ FS_CLASS_SA, FS_SA_MC_MEMBER_RECORD, OWN(MCMemberRecord) },
	{ FS_CLASS_SA, 0x3a, "MultiPathRecord" },
	{ FS_CLASS_SA, 0xf3, "InformInfoRecord" },

	{ FS_CLASS_PMA, 0x10, "PortSamplesControl" },
	{ FS_CLASS_PMA, 0x11, "PortSamplesResult" },
	{ FS_CLASS_PMA, FS_PMA_PORT_COUNTERS, OWN(PortCounters) },
	{ FS_CLASS_PMA, FS_PMA_RCV_ERROR_DETAILS, OWN(PortRcvErrorDetails) },
	{ FS_CLASS_PMA, FS_PMA_XMIT_DISCARD_DETAILS, OWN(PortXmitDiscardDetails) },
	{ FS_CLASS_PMA, 0x17, "PortOpRcvCounters", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x18, "PortFlowCtlCounters", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x19, "PortVLOpPackets", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x1a, "PortVLOpData", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x1b, "PortVLXmitFlowCtlUpdateErrors", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x1c, "PortVLXmitWaitCounters", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, FS_PMA_PORT_COUNTERS_EXTENDED, OWN(PortCountersExtended) },
	{ FS_CLASS_PMA, FS_PMA_EXTENDED_SPEEDS, OWN(PortExtendedSpeedsCounters) },
	{ FS_CLASS_PMA, 0x36, "PortXmitDataSL", &fs_ib_PortSelection },
	{ FS_CLASS_PMA, 0x37, "PortRcvDataSL", &fs_ib_PortSelection },

	{ FS_CLASS_MELLANOX, FS_MLNX_GENERAL_INFO, OWN(MlnxGeneralInfo) },
};

const struct fs_ib_attribute *fs_ib_attribute(unsigned mgmt_class, unsigned id)
{
	if (mgmt_class == FS_CLASS_DIRECTED_SMP)
		mgmt_class = FS_CLASS_SMP;
	for (size_t i = 0; i < FS_COUNT(attributes); i++)
		if (attributes[i].id == id && (attributes[i].mgmt_class == mgmt_class ||
					       attributes[i].mgmt_class == ANY_CLASS))
			return &attributes[i];
	return NULL;
}

const char *fs_ib_class_name(unsigned mgmt_class)
{
	static const char *const names[] = {
		[FS_CLASS_SMP] = "Subn",  [FS_CLASS_SA] = "SubnAdm",
		[FS_CLASS_PMA] = "Perf",  [0x05] = "BM",
		[0x06] = "DevMgt",	  [FS_CLASS_CM] = "ComMgt",
		[0x08] = "SNMP",	  [FS_CLASS_MELLANOX] = "Mellanox",
		[0x21] = "CongestionMgt", [FS_CLASS_DIRECTED_SMP] = "SubnDirected",
	};

	return mgmt_class < FS_COUNT(names) ? names[mgmt_class] : NULL;
}

const char *fs_ib_method_name(unsigned method)
{
	static const char *const names[] = {
		[FS_GET] = "Get",
		[FS_SET] = "Set",
		[0x03] = "Send",
		[0x05] = "Trap",
		[0x06] = "Report",
		[0x07] = "TrapRepress",
		[FS_GET_TABLE] = "GetTable",
		[0x13] = "GetTraceTable",
		[0x14] = "GetMulti",
		[0x15] = "Delete",
		[0x81] = "GetResp",
		[0x86] = "ReportResp",
		[0x92] = "GetTableResp",
		[0x94] = "GetMultiResp",
		[0x95] = "DeleteResp",
	};

	return method < FS_COUNT(names) ? names[method] : NULL;
}

const char *fs_ib_status_name(unsigned status)
{
	static const char *const invalid[8] = {
		"",
		"unsupported class version",
		"unsupported method",
		"unsupported attribute",
		[7] = "invalid attribute value",
	};

	if (status & FS_STATUS_BUSY)
		return "busy";
	return status & FS_STATUS_REDIRECT ? "redirect" : invalid[status >> 2 & 7];
}

unsigned fs_ib_data_offset(unsigned mgmt_class)
{
	if (mgmt_class == FS_CLASS_SA)
		return FS_SA_DATA;
	if (mgmt_class >= 0x30 && mgmt_class <= 0x4f) /* vendor classes with RMPP and an OUI */
		return 40;
	if (mgmt_class == FS_CLASS_CM || (mgmt_class >= 0x09 && mgmt_class <= 0x0f))
		return FS_MAD_HEADER;
	return FS_SMP_DATA;
}

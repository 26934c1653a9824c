#include "model/technology.h"

#include "model/fabric.h"

static const struct fs_lane_speed ib_speeds[] = {
	{ "SDR", 2, 2.5 },
	{ "DDR", 4, 5 },
	{ "QDR", 8, 10 },
	{ "FDR10", 10, 10.3125 },
	{ "FDR", 14.0625 * 64 / 66, 14.0625 },
	{ "EDR", 25, 25.78125 },
	{ "HDR", 50, 53.125 },
	{ "NDR", 100, 106.25 },
	{ "XDR", 200, 212.5 },
};

static const struct fs_lane_speed opa_speeds[] = {
	{ "12.5Gb", 12.5, 12.890625 },
	{ "25Gb", 25, 25.78125 },
	{ "50Gb", 50, 53.125 },
	{ "100Gb", 100, 106.25 },
};

#define WHOLE_LINK(name, gbps)   \
	{                        \
		name, gbps, gbps \
	}
static const struct fs_lane_speed ethernet_speeds[] = {
	WHOLE_LINK("10M", 0.01),  WHOLE_LINK("100M", 0.1), WHOLE_LINK("1G", 1),
	WHOLE_LINK("2.5G", 2.5),  WHOLE_LINK("5G", 5),	   WHOLE_LINK("10G", 10),
	WHOLE_LINK("20G", 20),	  WHOLE_LINK("25G", 25),   WHOLE_LINK("40G", 40),
	WHOLE_LINK("50G", 50),	  WHOLE_LINK("56G", 56),   WHOLE_LINK("100G", 100),
	WHOLE_LINK("200G", 200),  WHOLE_LINK("400G", 400), WHOLE_LINK("800G", 800),
	WHOLE_LINK("1.6T", 1600),
};

const struct fs_technology_info fs_technologies[FS_TECHNOLOGY_END] = {
	[0] = { .key = "unknown", .name = "unknown technology" },
	[FS_INFINIBAND] = {
		.key = "infiniband",
		.name = "InfiniBand",
		.speeds = ib_speeds,
		.speed_count = FS_COUNT(ib_speeds),
		.names_generations = true,
		.data_unit_bytes = 4,
		.max_ports = FS_MAX_MAD_PORTS,
		.has_credits = true,
		.max_unicast_lid = FS_MAX_UNICAST_LID,
		.first_mlid = FS_MLID_IB,
		.has_manager = true,
		.mixes_rates = true,
	},
	[FS_OMNI_PATH] = {
		.key = "omni-path",
		.name = "Omni-Path",
		.speeds = opa_speeds,
		.speed_count = FS_COUNT(opa_speeds),
		.data_unit_bytes = 8,
		.max_ports = FS_MAX_MAD_PORTS,
		.has_credits = true,
		.max_unicast_lid = FS_MAX_TABLE_LID,
		.first_mlid = FS_MLID_OPA,
		.management_p_key = 0x7fff,
		.has_manager = true,
		.manager_keeps_inventory = true,
		.has_quarantine = true,
		.has_service_channels = true,
		.limits_downs_at_one_end = true,
	},
	[FS_ETHERNET] = {
		.key = "ethernet",
		.name = "Ethernet",
		.speeds = ethernet_speeds,
		.speed_count = FS_COUNT(ethernet_speeds),
		.rates_whole_links = true,
		.data_unit_bytes = 4, /* RoCE drivers count data in InfiniBand's unit */
		.max_ports = FS_MAX_PORTS,
		.names_ports = true,
		.is_read_by_device = true,
		.mixes_rates = true,
	},
};

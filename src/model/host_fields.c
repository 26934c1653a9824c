#include "model/host_fields.h"

#include "model/field_rows.h"

/* A host comes whole from one file. */
#define ROW(member, means, ...) FIELD(member, means, WHOLE, __VA_ARGS__)
#define ROW_AS(name, member, means, ...) NAMED(name, member, means, WHOLE, __VA_ARGS__)
#define HEX .notation = FS_AS_HEX

#define RECORD struct fs_site_host
static const struct fs_field host_fields[] = {
	ROW(time, READING),	    ROW(growth_ms, READING),
	ROW(known, STRUCTURE, HEX), ROW(ports_chosen, STRUCTURE),
	ROW(model, MODEL),	    ROW(kernel, FIRMWARE),
	ROW(memlock, SETTING),	    ROW(cm_node, STATE),
	ROW(has_dma_buf, STATE),    ROW(is_name_guessed, STRUCTURE),
};
SCHEMA(host);
#undef RECORD

#define RECORD struct fs_pci_function
static const struct fs_field function_fields[] = {
	ROW(address, MODEL),
	ROW(physical, MODEL),
	ROW(driver, STATE),
	ROW_AS("class", class_code, MODEL, HEX),
	ROW(vendor_id, MODEL, HEX),
	ROW(device_id, MODEL, HEX),
	ROW(flags, STRUCTURE, HEX),
	ROW(numa_node, MODEL),
	ROW_AS("speed", link.speed, STATE),
	ROW_AS("width", link.width, STATE),
	ROW_AS("best_speed", best_link.speed, MODEL),
	ROW_AS("best_width", best_link.width, MODEL),
	ROW(bridge, MODEL),
	ROW_AS("bridge_speed", bridge_link.speed, STATE),
	ROW_AS("bridge_width", bridge_link.width, STATE),
	ROW_AS("bridge_best_speed", bridge_best_link.speed, MODEL),
	ROW_AS("bridge_best_width", bridge_best_link.width, MODEL),
	ROW(correctable_errors, READING),
	ROW(nonfatal_errors, READING),
	ROW(fatal_errors, READING),
	ROW(gpu, MODEL),
	ROW(gpu_path, MODEL),
	ROW(acs, SETTING),
	ROW(acs_bridge, MODEL),
};
static SCHEMA(function);
#undef RECORD

#define RECORD struct fs_host_adapter
static const struct fs_field adapter_fields[] = {
	ROW(name, NAME),
	ROW(description, NODE_NAME),
	ROW(function, MODEL),
	ROW(guid, IDENTITY, HEX),
	ROW(system_guid, IDENTITY, HEX),
	ROW(model, MODEL),
	ROW(psid, MODEL),
	ROW(firmware, FIRMWARE),
	ROW(driver, MODEL),
	ROW(driver_version, FIRMWARE),
	ROW(verbs_node, STATE),
	ROW(is_hung, STATE),
	ROW(is_in_verbs, READING),
};
static SCHEMA(adapter);
#undef RECORD

#define RECORD struct fs_host_port
static const struct fs_field host_port_fields[] = {
	ROW(adapter, STRUCTURE),
	ROW(technology, STRUCTURE),
	ROW_AS("num", own.num, STRUCTURE),
	ROW_AS("guid", own.guid, IDENTITY, HEX),
	ROW_AS("lid", own.lid, ROUTING),
	ROW_AS("lmc", own.lmc, SETTING),
	ROW_AS("state", own.state, STATE),
	ROW_AS("phys_state", own.phys_state, STATE),
	ROW_AS("mtu", own.mtu_active, MTU),
	ROW_AS("p_keys", own.tables[FS_P_KEYS], ROUTING),
	ROW(rate, STATE),
	ROW(gbps, STATE),
	ROW(lanes, STATE),
	ROW(sm_lid, ROUTING),
	ROW(netdev, NAME),
	ROW(lower_netdev, NAME),
	ROW(netdev_mtu, MTU),
	ROW(ipoib_mode, SETTING),
	ROW(ipoib_state, STATE),
	ROW(has_forced_tos, SETTING),
	ROW(forced_tos, SETTING),
};
const struct fs_schema fs_host_port_schema = { "port", sizeof(RECORD), host_port_fields,
					       FS_COUNT(host_port_fields) };
#undef RECORD

#define RECORD struct fs_host_plane
static const struct fs_field plane_fields[] = {
	ROW(is_absent, STATE), ROW(state, STATE), ROW(rate, STATE),
	ROW(errors, READING),  ROW(gbps, STATE),
};
SCHEMA(plane);
#undef RECORD

#define RECORD struct fs_host_gid
static const struct fs_field gid_fields[] = {
	ROW(port, STRUCTURE), ROW(index, STATE), ROW(roce_version, STATE),
	ROW(gid, ADDRESS),    ROW(netdev, NAME),
};
static SCHEMA(gid);
#undef RECORD

#define RECORD struct fs_port
static const struct fs_field interface_fields[] = {
	ROW_AS("name", label, NAME),	  ROW(state, STATE),
	ROW(phys_state, STATE),		  ROW_AS("mtu", mtu_active, MTU),
	ROW(speed_active, STATE, HEX),	  ROW(speed_enabled, SETTING, HEX),
	ROW(speed_supported, MODEL, HEX),
};
SCHEMA(interface);
#undef RECORD

#define RECORD struct fs_host_address
static const struct fs_field address_fields[] = {
	ROW(netdev, NAME),
	ROW(address, ADDRESS),
	ROW(prefix_length, SETTING),
};
static SCHEMA(address);
#undef RECORD

#define RECORD struct fs_host_routing_rule
static const struct fs_field routing_rule_fields[] = {
	ROW(source, ADDRESS),
	ROW(prefix_length, SETTING),
	ROW(netdev, NAME),
	ROW(table, SETTING),
};
static SCHEMA(routing_rule);
#undef RECORD

#define RECORD struct fs_host_setting
static const struct fs_field setting_fields[] = {
	ROW(origin, STRUCTURE),
	ROW(name, NAME),
	ROW(value, NAME),
};
static SCHEMA(setting);
#undef RECORD

#define LIST(items, item, schema)                                    \
	&fs_##schema##_schema, offsetof(struct fs_site_host, items), \
		offsetof(struct fs_site_host, item##_count)
const struct fs_list fs_host_lists[] = {
	{ LIST(functions, function, function) },
	{ LIST(adapters, adapter, adapter) },
	{ LIST(ports, port, host_port) },
	{ LIST(gids, gid, gid) },
	{ LIST(interfaces, interface, interface) },
	{ LIST(addresses, address, address) },
	{ LIST(routing_rules, routing_rule, routing_rule) },
	{ LIST(settings, setting, setting) },
	{ LIST(gaps, gap, gap) },
};
const size_t fs_host_list_count = FS_COUNT(fs_host_lists);

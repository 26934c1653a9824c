/* A node, its switch and I/O unit parts, and the subnet managers. */
#include <stdlib.h>
#include <sys/socket.h>

#include "report/parts.h"
#include "util/array.h"

#define TRANSIENT .class = FS_TRANSIENT

static void opa_switch_info(struct fs_report *r, const struct fs_node *node)
{
	static const struct fs_bit_word capabilities[] = { { 4, "ARC " }, { 1, "AR " }, { 0 } };
	static const char *const algorithms[] = { "Random", "Greedy", "RGreedy" };
	const struct fs_switch *sw = node->sw;
	unsigned ar = sw->adaptive_routing, algorithm = ar >> 11 & 7, mask = sw->capability_mask;

	FS_EMIT(r->e,
		"LID: {LID} LinearFDBCap: {LinearFDBCap:5} LinearFDBTop: {Top} "
		"MCFDBCap: {MulticastFDBCap:5}\n"
		"PartEnfCap: {PartitionEnforcementCap:5} U1: {U1} PortStateChange: "
		"{PortStateChange|x}  SwitchLifeTime {SwitchLifeTime|x}\n"
		"U2: {U2}: {Capability}\n"
		"AR: {Routing|xxxxxx}: {On|x}{[{Paused}{Method}{Lost} F{Frequency} T{Threshold}]}\n"
		"CapabilityMask: {StlCapabilityMask}: {Capabilities}\n"
		"Routing Mode: Supported: 0x{RoutingModeSupported:x} Enabled {Enabled|x}\n"
		"IPAddrIPV6:  {IPAddrIPV6} IPAddrIPV4: {IPAddrIPV4}\n",
		FS_LID("LID", r->f->ports[node->first_port].lid, TRANSIENT),
		FS_UINT("LinearFDBCap", sw->lft_cap), FS_UINT("MulticastFDBCap", sw->mft_cap),
		FS_UINT("LinearFDBTop", sw->lft_top, TRANSIENT),
		FS_HEX("Top", 8, sw->lft_top, TRANSIENT, .omit = FS_MARKUP),
		FS_STRING("IPAddrIPV6", fs_address_words(AF_INET6, sw->ipv6).text, .key = "ipv6"),
		FS_STRING("IPAddrIPV4", fs_address_words(AF_INET, sw->ipv4).text, .key = "ipv4"),
		FS_HEX("U1", 2, sw->life_time << 3 | sw->port_state_change << 2),
		FS_UINT("PortStateChange", sw->port_state_change, TRANSIENT),
		FS_UINT("SwitchLifeTime", sw->life_time, TRANSIENT),
		FS_UINT("PartitionEnforcementCap", sw->partition_enforcement_cap),
		FS_HEX("RoutingModeSupported", 2, sw->routing_supported),
		FS_HEX("RoutingModeEnabled", 2, sw->routing_enabled, TRANSIENT),
		FS_HEX("Enabled", 1, sw->routing_enabled, TRANSIENT, .omit = FS_MARKUP),
		FS_HEX("U2", 2, sw->u2), FS_STRING("Capability", sw->u2 & 8 ? "E0 " : ""),
		FS_HEX("AdaptiveRouting", 2, ar & 0xff, TRANSIENT, .omit = FS_DATA),
		FS_HEX("Routing", 4, ar, TRANSIENT, .omit = FS_XML, .key = "adaptive_routing"),
		FS_BOOL("LostRoutesOnly", ar & 0x80, TRANSIENT),
		FS_BOOL("Pause", ar & 0x4000, TRANSIENT), FS_BOOL("Enable", ar & 0x8000, TRANSIENT),
		FS_UINT("Algorithm", algorithm, TRANSIENT),
		FS_UINT("Frequency", ar >> 8 & 7, TRANSIENT),
		FS_UINT("Threshold", ar >> 4 & 7, TRANSIENT),
		FS_LAYOUT("On", ar & 0x8000 ? "On " : "", TRANSIENT),
		FS_LAYOUT("Paused", ar & 0x4000 ? "Pause " : ""),
		FS_LAYOUT("Method", FS_WORD(algorithms, algorithm, "Greedy")),
		FS_LAYOUT("Lost", ar & 0x80 ? " LostOnly" : ""),
		FS_HEX("StlCapabilityMask", 4, mask, .omit = mask ? 0 : FS_XML),
		FS_STRING("StlCapability", mask & 1 ? "AR " : "", .omit = mask ? 0 : FS_XML),
		FS_LAYOUT("Capabilities", fs_bit_words(capabilities, mask, "").text));
}

static void ib_switch_info(struct fs_report *r, const struct fs_node *node)
{
	const struct fs_switch *sw = node->sw;

	FS_EMIT(r->e,
		"LID: {LID} LinearFDBCap: {LinearFDBCap:5} LinearFDBTop: {LinearFDBTop} "
		"MCFDBCap: {MulticastFDBCap:5}\n"
		"PartEnfCap: {PartitionEnforcementCap:5} PortStateChange: {PortStateChange|x}  "
		"SwitchLifeTime {SwitchLifeTime|x} EnhancedPort0: {EnhancedPort0}\n",
		FS_LID("LID", r->f->ports[node->first_port].lid, TRANSIENT),
		FS_UINT("LinearFDBCap", sw->lft_cap), FS_UINT("MulticastFDBCap", sw->mft_cap),
		FS_UINT("LinearFDBTop", sw->lft_top, TRANSIENT),
		FS_UINT("PortStateChange", sw->port_state_change, TRANSIENT),
		FS_UINT("SwitchLifeTime", sw->life_time, TRANSIENT),
		FS_UINT("PartitionEnforcementCap", sw->partition_enforcement_cap),
		FS_BOOL("EnhancedPort0", sw->flags & FS_SWITCH_ENHANCED_PORT0));
}

static void services(struct fs_report *r, uint64_t controller)
{
	fs_emit_group(r->e, "Services=", NULL);
	for (uint32_t i = 0; i < r->f->io_service_count; i++) {
		const struct fs_io_service *service = &r->f->io_services[i];
		const char *name = service->name ? service->name : "";

		if (service->controller_guid == controller)
			FS_ITEM(r->e, "IocService[services]",
				"        Name: {Name}\n        Id: {Id}\n",
				FS_STRING("id", name, FS_XML_ID), FS_STRING("Name", name),
				FS_GUID("Id", service->id));
	}
	fs_emit_close(r->e);
}

static void controller(struct fs_report *r, const struct fs_io_controller *c, int detail)
{
	static const struct fs_bit_word operations[] = {
		{ 1, "ST " },  { 2, "SF " },  { 4, "RT " },   { 8, "RF " }, { 16, "WT " },
		{ 32, "WF " }, { 64, "AT " }, { 128, "AF " }, { 0 },
	};

	r->e->indent += 4;
	FS_OPEN(r->e, "Ioc[]",
		"IocSlot: {IocSlot:3} GUID: {IocGUID}\n    ID String: {IDString}\n"
		"    IO Class: {IOClass} SubClass: {IOSubClass} Protocol: {Protocol} "
		"Protocol Ver: {ProtocolVer}\n"
		"    VendorID: {VendorID} DeviceID: {DeviceId} Rev: {DeviceVersion}\n",
		FS_ID(c->guid), FS_UINT("IocSlot", c->slot), FS_GUID("IocGUID", c->guid),
		FS_NAME("IDString", c->id_string ? c->id_string : ""),
		FS_HEX("IOClass", 1, c->io_class), FS_HEX("IOSubClass", 1, c->io_subclass),
		FS_HEX("Protocol", 1, c->protocol), FS_HEX("ProtocolVer", 1, c->protocol_version),
		FS_HEX("VendorID", 1, c->vendor_id), FS_HEX("DeviceId", 1, c->device_id),
		FS_HEX("DeviceVersion", 1, c->device_version));
	if (detail >= 3)
		FS_EMIT(r->e,
			"    Subsystem: VendorID: {SubSystemVendorID} DeviceID: {SubSystemID}\n"
			"    Capability: {CapabilityMask}: {Capability}\n"
			"    Send Depth: {SendMsgDepth} Size: {SendMsgSize}; "
			"RDMA Read Depth: {RDMAReadDepth} RDMA Size: {RDMASize}\n",
			FS_HEX("SubSystemVendorID", 1, c->subsystem_vendor_id),
			FS_HEX("SubSystemID", 1, c->subsystem_id),
			FS_HEX("CapabilityMask", 2, c->capability_mask),
			FS_STRING("Capability",
				  fs_bit_words(operations, c->capability_mask, "").text),
			FS_UINT("SendMsgDepth", c->send_depth),
			FS_UINT("SendMsgSize", c->send_size),
			FS_UINT("RDMAReadDepth", c->rdma_read_depth),
			FS_UINT("RDMASize", c->rdma_size));
	FS_EMIT(r->e, "    {ServicesCount} Services{Colon}\n",
		FS_UINT("ServicesCount", c->service_count), FS_COLON(detail >= 3));
	if (detail >= 3)
		services(r, c->guid);
	fs_emit_close(r->e);
	r->e->indent -= 4;
}

const struct fs_io_unit *fs_node_io_unit(const struct fs_fabric *f, const struct fs_node *node)
{
	for (uint32_t i = 0; i < f->io_unit_count; i++)
		if (f->io_units[i].node_guid == node->guid)
			return &f->io_units[i];
	return NULL;
}

static bool controller_in_focus(const struct fs_point *focus, fs_id controller)
{
	for (uint32_t i = 0; focus->kind == FS_POINT_CONTROLLERS && i < focus->count; i++)
		if (focus->ids[i] == controller)
			return true;
	return focus->kind != FS_POINT_CONTROLLERS;
}

static void io_unit(struct fs_report *r, const struct fs_io_unit *unit, int detail)
{
	FS_OPEN(r->e, "Iou",
		"Max IOCs: {MaxIOCs:3} Change ID: {ChangeID:5|xxxxx} DiagDeviceId: {DiagDeviceId} "
		"Rom: {OptionRom}\n",
		FS_ID(unit->node_guid), FS_UINT("MaxIOCs", unit->max_controllers),
		FS_UINT("ChangeID", unit->change_id, TRANSIENT),
		FS_UINT("DiagDeviceId", unit->diag_device_id),
		FS_UINT("OptionRom", unit->option_rom));
	for (uint32_t i = 0; detail >= 2 && i < r->f->io_controller_count; i++)
		if (r->f->io_controllers[i].node_guid == unit->node_guid &&
		    controller_in_focus(&r->focus, i))
			controller(r, &r->f->io_controllers[i], detail);
	fs_emit_close(r->e);
}

void fs_report_node(struct fs_report *r, fs_id id, int detail)
{
	const struct fs_fabric *f = r->f;
	const struct fs_node *node = &f->nodes[id];
	const struct fs_io_unit *unit = fs_node_io_unit(f, node);
	/* InfiniBand's files each give a part of NodeInfo, and its version only with the whole. */
	bool partial = f->technology != FS_OMNI_PATH && !node->base_version;
	bool no_model = partial && !node->vendor_id && !node->device_id;
	unsigned connected = 0;

	FS_OPEN(r->e, "Node[]",
		"Name: {NodeDesc}\n    NodeGUID: {NodeGUID} Type: {NodeType}\n"
		"{[    NodeDetails: {NodeDetails}\n]}"
		"    Ports: {NumPorts}{[ PartitionCap: {PartitionCap}]}"
		"{[ SystemImageGuid: {SystemImageGUID}]}\n"
		"{[   {[ BaseVer: {BaseVer} SmaVer: {SmaVer}]} VendorID: {VendorID} "
		"DeviceID: {DeviceID}{[ Rev: {Revision}]}\n]}"
		"{[    Firmware: {Firmware}{[ PSID: {PSID}]}\n]}",
		FS_ID(node->guid), FS_NODE_DESC(node), FS_NODE_TYPE(node),
		FS_STRING("NodeDetails", fs_report_node_details(r, id)),
		FS_UINT("BaseVer", node->base_version, .absent = partial),
		FS_UINT("SmaVer", node->class_version, .absent = partial),
		FS_UINT("NumPorts", node->num_ports),
		FS_GUID("SystemImageGUID", node->system_guid,
			.absent = partial && !node->system_guid),
		FS_GUID("NodeGUID", node->guid),
		FS_UINT("PartitionCap", node->partition_cap,
			.absent = partial && !node->partition_cap),
		FS_HEX("DeviceID", 1, node->device_id, .absent = no_model),
		FS_HEX("Revision", 1, node->revision, .absent = partial && !node->revision),
		FS_HEX("VendorID", 1, node->vendor_id, .absent = no_model),
		FS_STRING("Firmware", node->firmware), FS_STRING("PSID", node->psid));
	r->e->indent += 4;
	if (node->sw && node->sw->flags & FS_SWITCH_HAS_INFO)
		(f->technology == FS_OMNI_PATH ? opa_switch_info : ib_switch_info)(r, node);
	r->e->indent -= 4;
	fs_for_each_port(port, f, node)
		connected += fs_port_connected(f, port);
	FS_EMIT(r->e, "{ConnectedPorts} Connected Ports{Colon}\n",
		FS_UINT("ConnectedPorts", connected), FS_COLON(detail >= 2));
	r->e->indent += 4;
	fs_for_each_port(port, f, node)
		if (detail >= 2 && fs_point_has_port(&r->focus, fs_port_id(f, port)))
			fs_report_port_info(r, port, detail);
	if (unit)
		io_unit(r, unit, detail);
	fs_emit_close(r->e);
}

void fs_report_brief_node(struct fs_report *r, fs_id id, int detail)
{
	const struct fs_fabric *f = r->f;
	const struct fs_node *node = &f->nodes[id];

	fs_report_open_node(r, "Node[]", id);
	fs_for_each_port(port, f, node) {
		if (detail < 2 || !fs_point_has_port(&r->focus, fs_port_id(f, port)))
			continue;
		FS_ITEM(r->e, "Port[]",
			"    {PortNum:3} {LID:6|xxxxxx} {PortGUID:18} {LinkWidthActive:4|xxxx} "
			"{LinkSpeedActive:7|xxxxxxx}\n",
			FS_PORT_ID(node->guid, port->num), FS_UINT("PortNum", port->num),
			FS_LID("LID", port->lid, TRANSIENT, .absent = !port->guid),
			FS_UINT("LMC", port->lmc, TRANSIENT, .absent = !port->guid || !port->lmc),
			FS_GUID("PortGUID", port->guid, .absent = !port->guid),
			FS_WIDTHS("LinkWidthActive", f, port->width_active, .class = FS_CONFIGURED),
			FS_SPEEDS("LinkSpeedActive", f, port->speed_active,
				  .class = FS_CONFIGURED));
	}
	fs_emit_close(r->e);
}

static void manager(struct fs_report *r, const struct fs_manager *sm, fs_id id, int detail,
		    bool brief)
{
	static const char *const states[] = { "Inactive", "Discovering", "Standby", "Master" };
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);
	const char *state = FS_WORD(states, sm->state, "???");
	struct fs_value node_details =
		FS_STRING("NodeDetails", fs_report_node_details(r, port->node));
	struct fs_value details = FS_STRING("SMDetails", fs_report_labels(r, id)->sm_details);

#define DETAILS "{[    NodeDetails: {NodeDetails}\n]}{[    SMDetails: {SMDetails}\n]}"
	if (brief) {
		FS_ITEM(r->e, "SM[]", "{SMState:-11|xxxxxxxxxxx} {NodeGUID} {NodeDesc}\n" DETAILS,
			FS_PORT_ID(node->guid, port->num),
			FS_ENUM("SMState", state, sm->state, TRANSIENT, .key = "state"),
			FS_GUID("NodeGUID", node->guid), FS_NODE_DESC(node), node_details, details,
			FS_UINT("PortNum", port->num), FS_GUID("PortGUID", sm->port_guid),
			FS_NODE_TYPE(node));
		return;
	}
	FS_OPEN(r->e, "SM[]",
		"State: {State:-11|xxxxxxxxxxx} Name: {NodeDesc}\n"
		"    NodeGUID: {NodeGUID} Type: {NodeType}\n" DETAILS,
		FS_PORT_ID(node->guid, port->num), FS_ENUM("State", state, sm->state, TRANSIENT),
		FS_NODE_DESC(node), FS_GUID("NodeGUID", node->guid), FS_NODE_TYPE(node),
		node_details, details);
#undef DETAILS
	if (detail >= 2)
		FS_EMIT(r->e,
			"    PortNum: {PortNum:3} LID: {LID} PortGUID: {PortGUID}\n"
			"    SM_Key: {SM_Key|xxxxxxxxxxxxxxxxxx} Priority: {Priority:3|xxx} "
			"ActCount: {ActCount}\n",
			FS_UINT("PortNum", port->num),
			FS_LID("LID", sm->lid ? sm->lid : port->lid, TRANSIENT),
			FS_GUID("PortGUID", sm->port_guid),
			FS_GUID("SM_Key", sm->sm_key, TRANSIENT),
			FS_UINT("Priority", sm->priority, .class = FS_CONFIGURED),
			FS_HEX("ActCount", 8, sm->activity, TRANSIENT));
	fs_emit_close(r->e);
}

static int compare_managers(const void *a, const void *b)
{
	return FS_COMPARE(((const struct fs_manager *)a)->port_guid,
			  ((const struct fs_manager *)b)->port_guid);
}

const struct fs_manager *fs_report_sorted_managers(struct fs_report *r)
{
	uint32_t count = r->f->manager_count;
	struct fs_manager *sorted = FS_NEW(&r->e->arena, struct fs_manager, count + 1);

	if (!sorted) {
		r->e->out->error = -ENOMEM;
	} else if (count) {
		memcpy(sorted, r->f->managers, count * sizeof(*sorted));
		FS_SORT(sorted, count, compare_managers);
	}
	return sorted;
}

void fs_report_managers(struct fs_report *r, int detail, bool brief)
{
	const struct fs_fabric *f = r->f;
	const struct fs_manager *sorted = fs_report_sorted_managers(r);
	uint32_t matching = 0;

	if (!fs_managers_known(f)) {
		FS_ITEM(r->e, "SMs=managers", "SMs in Fabric: {Skipped}\n",
			FS_STRING("Skipped", FS_NO_MANAGER_LIST, .omit = FS_XML));
		return;
	}
	FS_OPEN(r->e, "SMs=managers", "{ConnectedSMCount} Connected SMs in Fabric{Colon}\n",
		FS_UINT("ConnectedSMCount", f->manager_count), FS_COLON(detail));
	r->e->indent += brief ? 0 : 4;
	for (uint32_t i = 0; sorted && i < f->manager_count; i++) {
		fs_id port = fs_fabric_port_by_guid(f, sorted[i].port_guid);

		if (port == FS_NONE || !fs_point_has_port(&r->focus, port))
			continue;
		if (!matching++ && detail && brief)
			fs_emit_text(r->e, "State       GUID               Name\n");
		if (detail)
			manager(r, &sorted[i], port, detail, brief);
	}
	r->e->xml_indent += brief ? 4 : 0;
	if (r->focus.given)
		FS_EMIT(r->e, "{^}{MatchingSMs} Matching SMs Found\n",
			FS_UINT("MatchingSMs", matching));
	fs_emit_close(r->e);
}

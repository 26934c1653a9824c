/* The whole fabric as opareport's snapshot XML, which both programs read with -X. */
#include <assert.h>

#include "report/snapshot_xml.h"

/* 64 bits, which JSON can hold only as a string. */
#define FS_MASK(name, ...) FS_VALUE(name, GUID, .digits = 1, .u = __VA_ARGS__)

static const struct fs_field *field_of(struct fs_snapshot_writer *w, const struct fs_schema *schema,
				       const struct fs_snapshot_row *row)
{
	fs_id index = fs_map_get(&w->fields, (uintptr_t)row);

	if (index != FS_NONE)
		return &schema->fields[index];
	for (index = 0; strcmp(schema->fields[index].xml ?: "", row->name) != 0; index++)
		assert(index + 1 < schema->count);
	w->status = fs_map_put(&w->fields, (uintptr_t)row, index) ?: w->status;
	return &schema->fields[index];
}

void fs_snapshot_rows(struct fs_snapshot_writer *w, const struct fs_schema *schema,
		      const void *record, const struct fs_snapshot_row *rows, size_t count)
{
	for (const struct fs_snapshot_row *row = rows; row < rows + count; row++) {
		const struct fs_field *field = field_of(w, schema, row);
		struct fs_value value = FS_STRING(row->name, NULL, .key = field->name);
		const uint8_t *bytes = fs_field_at(field, record);
		char hex[2 * 16 + 1] = "";

		if (field->type == FS_FIELD_STRING) {
			value.s = fs_field_pointer(field, record) ?: "";
		} else if (field->type == FS_FIELD_BYTES) {
			for (size_t i = 0; i < 2U * FS_MIN(field->size, 16); i++)
				hex[i] = "0123456789abcdef"[bytes[i / 2] >> (i & 1 ? 0 : 4) & 15];
			value.s = hex;
		} else {
			value.u = fs_field_get(field, record);
			value.digits = row->digits;
			value.type = row->digits == 16 ? FS_VALUE_GUID : FS_VALUE_HEX;
			value.absent = row->optional && !value.u;
		}
		fs_emit_values(w->e, NULL, &value, 1);
	}
}

static void emit_by_lid(struct fs_snapshot_writer *w, const char *group,
			const struct fs_table *table)
{
	if (!table)
		return;
	fs_snapshot_group(w, group);
	for (uint32_t lid = 0; lid < table->size; lid++)
		if (table->data[lid] != FS_NO_PORT)
			FS_SNAPSHOT_CELL(w, "Value[entries]", FS_HEX("LID", 1, lid),
					 FS_UINT("Value", table->data[lid]));
	fs_emit_close(w->e);
}

static void emit_switch_tables(struct fs_snapshot_writer *w, const struct fs_switch *sw)
{
	uint32_t groups = sw->groups ? sw->groups->size / 8 : 0;

	fs_snapshot_group(w, "SwitchData");
	FS_EMIT(w->e, NULL, FS_UINT("LinearFDBSize", sw->lft ? sw->lft->size : 0),
		FS_UINT("MulticastFDBSize", sw->mft_size ? FS_MLID_OPA + sw->mft_size : 0),
		FS_UINT("PortGroupFDBSize", sw->pgft ? sw->pgft->size : 0),
		FS_UINT("PortGroupSize", groups));
	emit_by_lid(w, "LinearFDB", sw->lft);
	fs_snapshot_group(w, "MulticastFDB");
	for (uint32_t i = 0; i < sw->mft_count; i++)
		for (unsigned word = 0; word < FS_COUNT(sw->mft[i].ports); word++)
			if (sw->mft[i].ports[word])
				FS_ITEM(w->e, "Value[entries]", NULL,
					FS_UINT("pos", word, .place = FS_ATTRIBUTE),
					FS_HEX("LID", 1, FS_MLID_OPA + sw->mft[i].index,
					       .place = FS_ATTRIBUTE),
					FS_MASK("Value", sw->mft[i].ports[word],
						.place = FS_CONTENT));
	fs_emit_close(w->e);
	fs_snapshot_group(w, "PortGroupElements");
	for (size_t i = 0; i < groups; i++)
		if (fs_table_get(sw->groups, i * 8, 8))
			FS_SNAPSHOT_CELL(w, "Value[entries]", FS_UINT("PortGroupNumber", i),
					 FS_MASK("Value", fs_table_get(sw->groups, i * 8, 8)));
	fs_emit_close(w->e);
	emit_by_lid(w, "PortGroupFDB", sw->pgft);
	fs_emit_close(w->e);
}

static void emit_switch(struct fs_snapshot_writer *w, const struct fs_node *node)
{
	const struct fs_switch *sw = node->sw;

	if (sw->flags & FS_SWITCH_HAS_INFO) {
		fs_snapshot_group(w, "SwitchInfo");
		FS_EMIT(w->e, NULL, FS_HEX("LID", 8, w->r->f->ports[node->first_port].lid));
		FS_SNAPSHOT_ROWS(w, switch, sw, { "LinearFDBCap" }, { "MulticastFDBCap" },
				 { "LinearFDBTop" }, { "MulticastFDBTop" }, { "IPAddrIPV6" },
				 { "IPAddrIPV4" }, { "LifeTimeValue_Int" }, { "PortStateChange" },
				 { "PartitionEnforcementCap" }, { "U2", 1 },
				 { "CapabilityMask", 1 }, { "MulticastMask", 1 },
				 { "CollectiveMask", 1 }, { "RoutingModeSupported", 1 },
				 { "RoutingModeEnabled", 1 }, { "PortGroupFDBCap", 0, true },
				 { "PortGroupCap" }, { "PortGroupTop" },
				 { "AdaptiveRouting", 1, true });
		fs_emit_close(w->e);
	}
	if (sw->lft)
		emit_switch_tables(w, sw);
}

static void emit_controller(struct fs_snapshot_writer *w, const struct fs_io_controller *controller)
{
	const struct fs_fabric *f = w->r->f;

	FS_SNAPSHOT_OPEN(w, "Ioc[]", FS_ID(controller->guid));
	FS_SNAPSHOT_ROWS(w, io_controller, controller, { "IocSlot" }, { "IocGUID", 16 },
			 { "VendorId", 1 }, { "DeviceId", 1 }, { "DeviceVersion", 1 },
			 { "SubSystemVendorID", 1 }, { "SubSystemID", 1 }, { "IOClass", 1 },
			 { "IOSubClass", 1 }, { "Protocol", 1 }, { "ProtocolVer", 1 },
			 { "SendMsgDepth" }, { "SendMsgSize" }, { "RDMAReadDepth" }, { "RDMASize" },
			 { "CapabilityMask", 2 }, { "ServicesCount" }, { "IDString" });
	fs_snapshot_group(w, "Services=");
	for (uint32_t i = 0; i < f->io_service_count; i++) {
		if (f->io_services[i].controller_guid != controller->guid)
			continue;
		FS_SNAPSHOT_OPEN(w, "Service[]",
				 FS_STRING("id", f->io_services[i].name, FS_XML_ID));
		FS_SNAPSHOT_ROWS(w, io_service, &f->io_services[i], { "Name" }, { "Id", 16 });
		fs_emit_close(w->e);
	}
	fs_emit_close(w->e);
	fs_emit_close(w->e);
}

static void emit_node(struct fs_snapshot_writer *w, const struct fs_node *node)
{
	const struct fs_fabric *f = w->r->f;

	FS_SNAPSHOT_OPEN(w, "Node[]", FS_ID(node->guid));
	FS_SNAPSHOT_ROWS(w, node, node, { "NodeDesc" }, { "NodeGUID", 16 }, { "NodeType_Int" },
			 { "BaseVersion" }, { "ClassVersion" }, { "NumPorts" },
			 { "SystemImageGUID", 16 }, { "PartitionCap" }, { "DeviceID", 1 },
			 { "Revision", 8 }, { "VendorID" });
	fs_for_each_port(port, f, node)
		fs_snapshot_port(w, port);
	for (uint32_t i = 0; i < f->io_unit_count; i++) {
		if (f->io_units[i].node_guid != node->guid)
			continue;
		FS_SNAPSHOT_OPEN(w, "Iou", FS_ID(node->guid));
		FS_SNAPSHOT_ROWS(w, io_unit, &f->io_units[i], { "ChangeID" }, { "MaxControllers" },
				 { "DiagDeviceId" }, { "OptionRom" });
		for (uint32_t j = 0; j < f->io_controller_count; j++)
			if (f->io_controllers[j].node_guid == node->guid)
				emit_controller(w, &f->io_controllers[j]);
		fs_emit_close(w->e);
	}
	if (node->sw)
		emit_switch(w, node);
	fs_snapshot_group(w, "CongestionInfo");
	FS_SNAPSHOT_ROWS(w, node, node, { "IBACongestionInfo", 1 }, { "ControlTableCap" },
			 { "CongestionLogLength" });
	fs_emit_close(w->e);
	fs_emit_close(w->e);
}

static void emit_managers(struct fs_snapshot_writer *w)
{
	const struct fs_fabric *f = w->r->f;
	const struct fs_manager *managers = fs_report_sorted_managers(w->r);

	for (uint32_t i = 0; managers && i < f->manager_count; i++) {
		fs_id port = fs_fabric_port_by_guid(f, managers[i].port_guid);

		if (port == FS_NONE)
			continue;
		FS_SNAPSHOT_OPEN(
			w, "SM[]",
			FS_PORT_ID(f->nodes[f->ports[port].node].guid, f->ports[port].num));
		FS_SNAPSHOT_ROWS(w, manager, &managers[i], { "LID", 8 }, { "PortGUID", 16 },
				 { "State_Int" }, { "Priority" }, { "SM_Key", 16 },
				 { "ActCount", 1 });
		fs_emit_close(w->e);
	}
}

static void emit_link(struct fs_snapshot_writer *w, const struct fs_port *port)
{
	const struct fs_fabric *f = w->r->f;

	FS_SNAPSHOT_OPEN(w, "Link[]", FS_PORT_ID(fs_port_node(f, port)->guid, port->num));
	for (unsigned i = 0; i < 2; i++, port = fs_port_peer(f, port)) {
		fs_snapshot_group(w, i ? "To" : "From");
		FS_EMIT(w->e, NULL, FS_GUID("NodeGUID", fs_port_node(f, port)->guid),
			FS_UINT("PortNum", port->num));
		fs_emit_close(w->e);
	}
	fs_emit_close(w->e);
}

static void emit_multicast(struct fs_snapshot_writer *w)
{
	const struct fs_fabric *f = w->r->f;

	for (uint32_t i = 0, at = 0; i < f->multicast_group_count; i++) {
		const struct fs_multicast_group *group = &f->multicast_groups[i];
		struct fs_gid_text gid = fs_gid_text(group->mgid_high, group->mgid_low, true);

		FS_SNAPSHOT_OPEN(w, "MulticastGroup[]", FS_STRING("id", gid.text, FS_XML_ID));
		FS_EMIT(w->e, NULL, FS_STRING("MGID", gid.text));
		FS_SNAPSHOT_ROWS(w, multicast_group, group, { "MLID", 8 }, { "P_Key", 4 },
				 { "Mtu" }, { "Rate_Int" }, { "PktLifeTime_Int" }, { "Q_Key", 8 },
				 { "SL", 1 }, { "HopLimit", 1 }, { "FlowLabel", 1 },
				 { "TClass", 2 });
		for (uint32_t end = at + fs_multicast_members(f, i, at); at < end; at++) {
			const struct fs_multicast_member *member = &f->multicast_members[at];

			gid = fs_gid_text(member->prefix, member->port_guid, true);
			FS_SNAPSHOT_OPEN(w, "PortGID[members]",
					 FS_STRING("id", gid.text, FS_XML_ID));
			FS_EMIT(w->e, NULL, FS_STRING("GID", gid.text),
				FS_UINT("Membership_Int", member->membership, .key = "membership"));
			fs_emit_close(w->e);
		}
		fs_emit_close(w->e);
	}
}

static void emit_virtual_fabric(struct fs_snapshot_writer *w, const struct fs_virtual_fabric *vf)
{
	fs_snapshot_group(w, "VF[virtual_fabrics]");
	FS_SNAPSHOT_ROWS(w, virtual_fabric, vf, { "Index" }, { "PKey" }, { "Name" },
			 { "ServiceID", 16, true }, { "MGIDHigh", 16, true },
			 { "MGIDLow", 16, true }, { "SelectFlags" }, { "SL" });
	FS_EMIT(w->e, NULL,
		FS_UINT("RespSL", vf->response_sl, .absent = !vf->response_sl_specified),
		FS_UINT("MulticastSL", vf->multicast_sl, .absent = !vf->multicast_sl_specified));
	FS_SNAPSHOT_ROWS(w, virtual_fabric, vf, { "MTUSpecified" }, { "MTU" }, { "RateSpecified" },
			 { "Rate" }, { "PacketLifeSpecified" }, { "PacketLifeTimeInc" },
			 { "OptionFlags", 2, true }, { "BandwidthPercent", 0, true });
	FS_EMIT(w->e, NULL, FS_UINT("SLResponse", vf->response_sl, .omit = FS_DATA));
	FS_SNAPSHOT_ROWS(w, virtual_fabric, vf, { "Priority" }, { "PreemptionRank" },
			 { "HOQLife" });
	fs_emit_close(w->e);
}

static void open_root(struct fs_snapshot_writer *w)
{
	const struct fs_report *r = w->r;

	fs_report_xml_quirk(w->r, "<?xml version=\"1.0\" encoding=\"utf-8\" ?>\n");
#define HAS(name, what) FS_BOOL(name, r->f->content &(what), .place = FS_ATTRIBUTE)
	FS_SNAPSHOT_OPEN(w, "Snapshot", FS_STRING("date", fs_date_words(r->time).text, FS_XML_ID),
			 FS_UINT("unixtime", r->time, FS_XML_ID), HAS("stats", FS_HAS_COUNTERS),
			 HAS("routes", FS_HAS_ROUTES), HAS("qosdata", FS_HAS_QOS),
			 HAS("bfrctrl", FS_HAS_BUFFER_CONTROL), HAS("downports", FS_HAS_DOWN_PORTS),
			 FS_STRING("options", r->options, FS_XML_ID));
}

static int run(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	struct fs_snapshot_writer w = { r, r->e };

	if (f->technology != FS_OMNI_PATH)
		return fs_fail(r->err, -ENOTSUP,
			       "-o snapshot writes Omni-Path's format, which cannot hold an "
			       "InfiniBand fabric; use 'fabscope snapshot'");
	open_root(&w);
	fs_snapshot_group(&w, "Nodes=");
	for (fs_id id = 0; id < f->node_count && !r->e->out->error; id++)
		emit_node(&w, &f->nodes[id]);
	fs_emit_close(r->e);
	fs_snapshot_group(&w, "SMs=");
	emit_managers(&w);
	fs_emit_close(r->e);
	fs_snapshot_group(&w, "Links=");
	for (uint32_t i = 0; i < f->link_count; i++)
		emit_link(&w, &f->ports[f->links[i]]);
	fs_emit_close(r->e);
	fs_snapshot_group(&w, "McMembers=");
	emit_multicast(&w);
	fs_emit_close(r->e);
	fs_snapshot_group(&w, "VirtualFabrics=");
	for (uint32_t i = 0; i < f->virtual_fabric_count; i++)
		emit_virtual_fabric(&w, &f->virtual_fabrics[i]);
	fs_emit_close(r->e);
	fs_emit_close(r->e);
	fs_map_free(&w.fields);
	return w.status ? fs_fail_memory(r->err) : 0;
}

const struct fs_report_kind fs_reports_snapshot[] = {
	{ "snapshot", run,
	  .flags =
		  FS_REPORT_NO_FOCUS | FS_REPORT_ALONE | FS_REPORT_IMPLIES_XML | FS_REPORT_OWN_ROOT,
	  .needs = FS_HAS_MULTICAST_GROUPS },
	{ 0 },
};

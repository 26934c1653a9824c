/* What Omni-Path's fabric manager alone knows: its device groups, and the nodes it keeps out. */
#include <string.h>

#include "report/live_needs.h"
#include "report/records.h"
#include "wire/opa_mad.h"

enum { XML_STEP = 4 };

/* In the order of output. opareport has no words for the last two. */
static const struct {
	uint32_t bit;
	const char *words;
} reasons[] = {
	{ FS_QUARANTINE_SPOOFING, "NodeGUID/NodeType Spoofing" },
	{ FS_QUARANTINE_NODE_DESC, "NodeDesc Mismatch" },
	{ FS_QUARANTINE_NODE_GUID, "NodeGUID Mismatch" },
	{ FS_QUARANTINE_PORT_GUID, "PortGUID Mismatch" },
	{ FS_QUARANTINE_UNDEFINED_LINK, "Undefined Link" },
	{ FS_QUARANTINE_SMALL_MTU, "Small MTU Size" },
	{ FS_QUARANTINE_VL_COUNT, "Incorrect VL Count" },
};

/* Both reports put the focus before their own element, and are indented beside it. */
static bool open_list(struct fs_report *r, uint32_t count, const char *group, const char *title,
		      const char *none)
{
	fs_report_focus(r);
	if (!count) {
		r->warn("%s", none);
		return false;
	}
	r->e->xml_indent += XML_STEP;
	fs_emit_group(r->e, group, title);
	return true;
}

static void close_list(struct fs_report *r)
{
	fs_emit_close(r->e);
	r->e->xml_indent -= XML_STEP;
}

static int fail_unread(struct fs_report *r, const char *what)
{
	return fs_fail(r->err, -EIO, "the fabric manager did not give its %s", what);
}

static void emit_reasons(struct fs_emit *e, const struct fs_quarantined *node)
{
	bool name = node->reasons & FS_QUARANTINE_NODE_DESC;
	bool guid = node->reasons & FS_QUARANTINE_NODE_GUID;
	bool port_guid = node->reasons & FS_QUARANTINE_PORT_GUID;
	const char *comma = "";

	fs_emit_text(e, "    Violation(s): ");
	if (node->reasons)
		fs_emit_group(e, "QuarantineReasons=", NULL);
	for (size_t i = 0; i < FS_COUNT(reasons); i++)
		if (node->reasons & reasons[i].bit) {
			FS_ITEM(e, "Reason[]", "{Comma}{Reason}", FS_LAYOUT("Comma", comma),
				FS_STRING("Reason", reasons[i].words, .place = FS_CONTENT));
			comma = ", ";
		}
	if (node->reasons)
		fs_emit_close(e);
	fs_emit_text(e, "\n");
	if (name || guid || port_guid)
		FS_ITEM(e, "ExpectedInfo",
			"{[    Expected Node Description: {ExpectedNodeDesc:|xxxxxxxxxx}\n]}"
			"{[    Expected NodeGUID: {ExpectedNodeGUID}\n]}"
			"{[    Expected PortGUID: {ExpectedPortGUID}\n]}",
			FS_NAME("ExpectedNodeDesc", node->expected_name ?: "", .absent = !name),
			FS_GUID("ExpectedNodeGUID", node->expected_guid, .absent = !guid),
			FS_GUID("ExpectedPortGUID", node->expected_port_guid,
				.absent = !port_guid));
}

#define CLAIMS(node)                                                                               \
	FS_GUID("NodeGUID", (node)->guid), FS_GUID("PortGUID", (node)->port_guid),                 \
		FS_NODE_TYPE(node), FS_NAME("NodeDesc", (node)->name ?: ""),                       \
		FS_UINT("BaseVer", (node)->base_version),                                          \
		FS_UINT("SmaVer", (node)->class_version), FS_UINT("NumPorts", (node)->num_ports),  \
		FS_GUID("SystemImageGUID", (node)->system_guid),                                   \
		FS_UINT("PartitionCap", (node)->partition_cap),                                    \
		FS_HEX("DeviceID", 1, (node)->device_id), FS_HEX("Revision", 1, (node)->revision), \
		FS_HEX("VendorID", 1, (node)->vendor_id),                                          \
		FS_UINT("PortNum", (node)->local_port, .omit = FS_XML)

/* The text has what the node says of itself after the reasons, and the other formats before. */
static void emit_quarantined(struct fs_report *r, const struct fs_quarantined *node)
{
	struct fs_emit *e = r->e;

	FS_OPEN(e, "QNode[nodes]",
		"Connected to Port {TrustedPortNum} of (LID: 0x{TrustedLID:x}, NodeGUID: "
		"{TrustedNodeGUID})\n    Offending Node Actual NodeGUID: {ActualNodeGUID}\n",
		FS_GUID("TrustedNodeGUID", node->trusted_guid),
		FS_UINT("TrustedPortNum", node->trusted_port),
		FS_LID("TrustedLID", node->trusted_lid),
		FS_GUID("ActualNodeGUID", node->trusted_neighbor_guid, .omit = FS_XML),
		FS_UINT("ReasonMask", node->reasons, .omit = FS_XML), CLAIMS(node));
	emit_reasons(e, node);
	fs_emit_text(e, node->reasons & FS_QUARANTINE_SPOOFING
				? "    <SPOOFED NODE REPORTED INFORMATION (May be falsified)>\n"
				: "    Received node Information:\n");
	if (e->format == FS_TEXT)
		FS_EMIT(e,
			"        Node Description: {NodeDesc}\n"
			"        Type: {NodeType} Ports: {NumPorts} PortNum: {PortNum} "
			"PartitionCap: "
			"{PartitionCap}\n"
			"        NodeGUID: {NodeGUID} PortGUID: {PortGUID}\n"
			"        SystemImageGuid: {SystemImageGUID} BaseVersion: {BaseVer} "
			"SmaVersion: "
			"{SmaVer}\n"
			"        VendorID: {VendorID} DeviceId: {DeviceID} Revision: {Revision}\n",
			CLAIMS(node));
	fs_emit_close(e);
	fs_report_rule(r);
}

static int list_quarantined(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	static const char unknown[] = "this input does not tell which nodes are quarantined";
	const struct fs_fabric *f = r->f;
	bool known = f->content & FS_HAS_QUARANTINE;

	if (r->live && f->technology == FS_OMNI_PATH && !known)
		return fail_unread(r, "quarantined nodes");
	if (!known)
		FS_EMIT(r->e, NULL, FS_STRING("Skipped", unknown, .omit = FS_XML));
	if (!open_list(r, f->quarantined_count, "QuarantinedNodes", "QuarantinedNodes:\n",
		       known ? "No Quarantine Node Records Returned" : unknown))
		return 0;
	for (uint32_t i = 0; i < f->quarantined_count; i++)
		emit_quarantined(r, &f->quarantined[i]);
	close_list(r);
	return 0;
}

/* Returns the index that follows the group's last member. */
static uint32_t emit_device_group(struct fs_report *r, uint32_t first, uint32_t id)
{
	const struct fs_device_group_member *members = r->f->device_group_members;
	const char *name = members[first].group ?: "";
	struct fs_emit *e = r->e;
	uint32_t i = first;

	FS_OPEN(e, "DGGroup[groups]", NULL, FS_UINT("id", id, FS_XML_ID));
	e->xml_indent -= XML_STEP;
	FS_EMIT(e, "Device Group: {Name}\n", FS_STRING("Name", name));
	e->xml_indent += XML_STEP;
	for (; i < r->f->device_group_member_count && !strcmp(members[i].group ?: "", name); i++)
		FS_ITEM(e, "DGMember[members]",
			"    LID: {LID}\n    PortNum: {PortNum}\n    PortGUID: {PortGUID}\n"
			"    NodeDesc: {NodeDesc}\n\n",
			FS_UINT("id", i - first, FS_XML_ID), FS_LID("LID", members[i].lid),
			FS_UINT("PortNum", members[i].port), FS_GUID("PortGUID", members[i].guid),
			FS_NAME("NodeDesc", members[i].name ?: ""));
	fs_emit_close(e);
	return i;
}

static int list_device_groups(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	uint32_t groups = 0;

	if (!(f->content & FS_HAS_DEVICE_GROUPS) && !r->live)
		return fs_report_not_saved(r, kind, "device groups");
	if (!(f->content & FS_HAS_DEVICE_GROUPS) && f->technology == FS_OMNI_PATH)
		return fail_unread(r, "device groups");
	if (!open_list(r, f->device_group_member_count, "DGMembershipReport",
		       "DG Membership Report\n", "No DeviceGroupMember Records Returned"))
		return 0;
	for (uint32_t next = 0; next < f->device_group_member_count; groups++) {
		if (groups)
			fs_report_rule(r);
		next = emit_device_group(r, next, groups);
	}
	FS_EMIT(r->e, "    {ReportedDeviceGroupCount} Reported Device Group(s)\n",
		FS_UINT("ReportedDeviceGroupCount", groups));
	close_list(r);
	fs_report_rule(r);
	return 0;
}

const struct fs_report_kind fs_reports_manager_lists[] = {
	{ "dgmember", list_device_groups, .needs = FS_HAS_DEVICE_GROUPS },
	{ "quarantinednodes", list_quarantined, .needs = FS_HAS_QUARANTINE },
	{ 0 },
};

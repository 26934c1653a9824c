/* The multicast groups and their members. */
#include "report/routing.h"

static void emit_member(struct fs_report *r, const struct fs_multicast_member *member)
{
	fs_id port = fs_fabric_port_by_guid(r->f, member->port_guid);
	struct fs_gid_text id = fs_gid_text(member->prefix, member->port_guid, true);
	struct fs_gid_text gid = fs_gid_text(member->prefix, member->port_guid, false);
	bool full = member->membership & FS_JOIN_FULL,
	     non = member->membership & FS_JOIN_NON_MEMBER;
	bool sends = member->membership & (FS_JOIN_SEND_ONLY | FS_JOIN_SEND_ONLY_FULL);

	FS_OPEN(r->e, "McMembers[members]", "PortGid: {id} Membership: {Full}{Non}{Sendonly}\n",
		FS_STRING("id", id.text, FS_XML_ID), FS_STRING("GID", gid.text),
		FS_LAYOUT("Full", full ? "Full " : ""), FS_LAYOUT("Non", non ? "Non " : ""),
		FS_LAYOUT("Sendonly", sends ? "Sendonly " : ""));
	FS_ITEM(r->e, "Membership=", NULL, FS_BOOL("Full", full), FS_BOOL("NonMember", non),
		FS_BOOL("SendOnly", sends));
	FS_EMIT(r->e, port == FS_NONE ? "Name: Not available\n" : "Name: {NodeDesc} \n",
		FS_UINT("Membership_Int", member->membership, .key = "membership"),
		FS_NAME("NodeDesc",
			port == FS_NONE ? NULL : r->f->nodes[r->f->ports[port].node].name));
	fs_emit_close(r->e);
}

static void emit_group(struct fs_report *r, const struct fs_multicast_group *g,
		       const struct fs_multicast_member *members, uint32_t count)
{
	struct fs_gid_text id = fs_gid_text(g->mgid_high, g->mgid_low, true);
	struct fs_gid_text gid = fs_gid_text(g->mgid_high, g->mgid_low, false);

	FS_OPEN(r->e, "MulticastGroup[groups]",
		"MGID: {id}\nMLID: {MLID} PKey: {P_Key} Mtu: {Mtu:5} Rate: {Rate:4} "
		"PktLifeTime: {PktLifeTime}\n"
		"QKey: {Q_Key} SL: {SL:2} FlowLabel: 0x{FlowLabel:05x}  HopLimit: 0x{HopLimit:02x} "
		" "
		"TClass:  {TClass}\nNumber of Group Members: {NumMcGMembers}\n",
		FS_STRING("id", id.text, FS_XML_ID),
		FS_UINT("NumMcGMembers", count, .key = "member_count"), FS_STRING("MGID", gid.text),
		FS_LID("MLID", g->mlid), FS_HEX("P_Key", 4, g->p_key), FS_UINT("Mtu", g->mtu),
		FS_ENUM("Rate", fs_rate_of_code(r->f, g->rate)->word, g->rate),
		FS_ENUM("PktLifeTime", fs_timeout_word(g->packet_life), g->packet_life),
		FS_HEX("Q_Key", 8, g->q_key), FS_UINT("SL", g->sl),
		FS_HEX("HopLimit", 1, g->hop_limit), FS_HEX("FlowLabel", 1, g->flow_label),
		FS_HEX("TClass", 2, g->traffic_class));
	for (uint32_t i = 0; i < count && r->detail > 1; i++)
		emit_member(r, &members[i]);
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	const char *why = fs_report_lacks(r, kind->needs);

	fs_emit_group(r->e, "MCGroupSummary", "Multicast Group Summary\n");
	if (why)
		return fs_report_skip(r, why);
	if (fs_emit_hides(r->e, FS_CONFIGURED)) {
		r->warn("-o mcgroups has no permanent hardware data, so -H hides nothing");
		r->exit_status = 1;
	}
	r->e->xml_indent += 4;
	FS_EMIT(r->e, "Number of MC Group{Plural}: {NumMcGroups}\n",
		FS_UINT("NumMcGroups", f->multicast_group_count, .key = "group_count"),
		FS_LAYOUT("Plural", fs_plural(f->multicast_group_count)));
	if (r->detail)
		fs_emit_text(r->e, "\n");
	for (uint32_t i = 0, first = 0; i < f->multicast_group_count && r->detail; i++) {
		uint32_t count = fs_multicast_members(f, i, first);

		emit_group(r, &f->multicast_groups[i], count ? &f->multicast_members[first] : NULL,
			   count);
		first += count;
	}
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_mcgroups[] = {
	{ "mcgroups", run, .flags = FS_REPORT_NO_FOCUS, .needs = FS_HAS_MULTICAST_GROUPS },
	{ 0 },
};

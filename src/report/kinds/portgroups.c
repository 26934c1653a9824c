/* The port groups of Omni-Path's adaptive routing, and the LIDs that use them. */
#include "report/routing.h"

struct spread {
	uint32_t min, max;
	uint64_t sum;
};

struct tally {
	uint32_t groups;
	struct spread ports, lids;
};

static void add_value(struct spread *spread, uint32_t value, bool first)
{
	spread->min = first ? value : FS_MIN(spread->min, value);
	spread->max = FS_MAX(spread->max, value);
	spread->sum += value;
}

static void add_group(struct tally *tally, uint64_t ports, uint32_t lids)
{
	add_value(&tally->ports, __builtin_popcountll(ports), !tally->groups);
	add_value(&tally->lids, lids, !tally->groups);
	tally->groups++;
}

static void emit_tally(struct fs_report *r, const struct tally *t, unsigned omit)
{
	FS_EMIT(r->e,
		"         Num Groups : {NumGroups}\n"
		"    Max Ports/Group : {MaxGroupSize}\n    Min Ports/Group : {MinGroupSize}\n"
		"    Avg Ports/Group : {AvgGroupSize}\n"
		"     Max Lids/Group : {MaxLidsGroup}\n     Min Lids/Group : {MinLidsGroup}\n"
		"     Avg Lids/Group : {AvgLidsGroup}\n",
		FS_UINT("NumGroups", t->groups, .omit = omit),
		FS_UINT("MaxGroupSize", t->ports.max, .omit = omit),
		FS_UINT("MinGroupSize", t->ports.min, .omit = omit),
		FS_REAL("AvgGroupSize", 1, (double)t->ports.sum / t->groups, .omit = FS_XML),
		FS_UINT("MaxLidsGroup", t->lids.max, .omit = omit),
		FS_UINT("MinLidsGroup", t->lids.min, .omit = omit),
		FS_REAL("AvgLidsGroup", 1, (double)t->lids.sum / t->groups, .omit = FS_XML));
}

static void emit_group(struct fs_report *r, unsigned number, uint64_t ports)
{
	FS_OPEN(r->e, "Value[groups]", "{ID:19} : ", FS_UINT("ID", number, .place = FS_ATTRIBUTE),
		FS_GUID("PortGroup", ports, .key = "mask"));
	fs_for_each_bit(bit, ports)
		FS_ITEM(r->e, "[ports]", "{Port}, ",
			FS_UINT("Port", bit + 1, .place = FS_CONTENT, .omit = FS_XML));
	fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

/* Text has a line for each run of LIDs, and the other formats a record for each LID in a group. */
static void emit_table(struct fs_report *r, const struct fs_table *pgft)
{
	fs_emit_group(r->e, "PortGroupForwardingTable=", "    ----  Lid Range  ---- Group #\n");
	for (uint32_t lid = 1, first = 1; pgft && lid < pgft->size; lid++) {
		unsigned group = pgft->data[lid];

		if (group != FS_NO_PORT)
			FS_ITEM(r->e, "Value[lids]", NULL,
				FS_LID("LID", lid, .place = FS_ATTRIBUTE),
				FS_HEX("PortGroup", 1, group));
		if (lid + 1 < pgft->size && pgft->data[lid + 1] == group)
			continue;
		FS_EMIT(r->e,
			group == FS_NO_PORT ? "    0x{First:08x} - {Last:08x} (none)\n"
					    : "    0x{First:08x} - {Last:08x} {Group:3}\n",
			FS_UINT("First", first, .omit = FS_MARKUP),
			FS_UINT("Last", lid, .omit = FS_MARKUP),
			FS_UINT("Group", group, .omit = FS_MARKUP));
		first = lid + 1;
	}
	fs_emit_close(r->e);
}

static void emit_switch(struct fs_report *r, const struct fs_switch *sw, struct tally *total)
{
	uint32_t lids[256] = { 0 };
	struct tally tally = { 0 };
	bool listed = r->detail > 2;

	if (listed)
		fs_emit_text(r->e, "              Group : Ports\n");
	for (uint32_t lid = 0; sw->pgft && lid < sw->pgft->size; lid++)
		lids[sw->pgft->data[lid]] += fs_table_byte(sw->lft, lid, FS_NO_PORT) != FS_NO_PORT;
	for (unsigned group = 0; sw->flags & FS_SWITCH_ADAPTIVE && group < sw->group_top; group++) {
		uint64_t ports = fs_table_get(sw->groups, (size_t)group * 8, 8);

		if (!ports)
			continue;
		add_group(&tally, ports, lids[group]);
		add_group(total, ports, lids[group]);
		if (listed)
			emit_group(r, group, ports);
	}
	if (!tally.groups) {
		fs_emit_text(r->e, "    (no groups)\n");
		return;
	}
	if (listed)
		fs_emit_text(r->e, "\n");
	emit_tally(r, &tally, 0);
	if (listed)
		emit_table(r, sw->pgft);
}

static uint32_t emit_switches(struct fs_report *r)
{
	struct tally total = { 0 };
	uint32_t reported = 0;

	fs_report_focus(r);
	FS_EMIT(r->e, "{ConnectedSwitchCount} Connected Switches in Fabric{Colon}\n",
		FS_UINT("ConnectedSwitchCount", fs_fabric_counts(r->f).switches),
		FS_COLON(r->detail));
	for (fs_id id = 0; id < r->f->node_count; id++) {
		if (r->f->nodes[id].type != FS_SWITCH || !fs_point_has_node(&r->focus, id))
			continue;
		if (!reported++)
			fs_emit_text(r->e, "NodeGUID         Type Name\n\n");
		fs_emit_group(r->e, "PortGroupSummary=", NULL);
		r->e->xml_indent -= 4;
		fs_report_open_node(r, "Node[switches]", id);
		emit_switch(r, r->f->nodes[id].sw, &total);
		fs_emit_text(r->e, "\n");
		fs_emit_close(r->e);
		fs_emit_close(r->e);
	}
	fs_emit_text(r->e, total.groups ? "Summary:\n" : "No port groups found.\n");
	if (total.groups)
		emit_tally(r, &total, FS_XML);
	return reported;
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const char *why = r->f->technology == FS_OMNI_PATH ? fs_report_lacks(r, kind->needs)
							   : "only Omni-Path has port groups";
	uint32_t reported = 0;

	fs_emit_group(r->e, "PortGroups", "Port Groups\n");
	if (why) {
		fs_report_say_skipped(r, why);
	} else {
		reported = emit_switches(r);
		fs_report_warn_of_tables(r, kind);
	}
	FS_EMIT(r->e, "{ReportedSwitchCount} Reported Switch(es)\n",
		FS_UINT("ReportedSwitchCount", reported));
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_portgroups[] = {
	{ "portgroups", run, .needs = FS_HAS_ROUTES },
	{ 0 },
};

/* Floods each multicast group's tables from every switch that has a member. */
#include "report/routing.h"

enum fault { NO_TRACE, NO_TABLE, LOOP, STRANGER, UNREACHED, FAULT_COUNT };

/* A step of the flood. `exit` is the port being tried, and NO_EXIT where a path ends in a node. */
struct step {
	fs_id entry;
	uint16_t exit;
	bool inside; /* it is the switch itself that receives */
};
enum { NO_EXIT = UINT16_MAX };

struct group {
	uint32_t mlid, first, count; /* its members */
};

struct flood {
	struct fs_report *r;
	const struct fs_fabric *f;
	struct group *groups;
	/* By port: the usable link's far end, ORed with FS_NEXT_END if that is no switch. */
	fs_id *across;
	/* Each holds the number of the flood or group that last marked it. */
	uint32_t *flooded, *started; /* by node */
	uint32_t *member, *missed;   /* by port */
	uint32_t *reached;
	fs_id *ports; /* of the members of the group at hand */
	bool blind;   /* the flood met a switch whose table was not collected */
	uint32_t flood_number, group_number;
	const struct group *group;
	struct step *path;
	uint32_t length;

	enum fault printing; /* FAULT_COUNT while it only counts */
	uint64_t paths, faults[FAULT_COUNT];
	uint8_t *group_faults; /* a bit for each kind */
	uint64_t unknown;
};

static void emit_step(struct fs_report *r, const struct step *step, bool first)
{
	const struct fs_port *entry = &r->f->ports[step->entry],
			     *end = first ? fs_port_end(r->f, entry) : entry;
	const struct fs_node *node = fs_port_node(r->f, entry);

	FS_ITEM(r->e, "Port[steps]",
		step->exit == NO_EXIT
			? "{NodeGUID}\t{NodeType}\t{NodeDesc}\t{EntryPort:3}\t-\n"
			: "{NodeGUID}\t{NodeType}\t{NodeDesc}\t{EntryPort:3}\t{ExitPort:3}\n",
		FS_PORT_ID(node->guid, end->num), FS_GUID("NodeGUID", node->guid),
		FS_GUID("PortGUID", end->guid, .absent = !end->guid), FS_NODE_TYPE(node),
		FS_NODE_DESC(node), FS_UINT("EntryPort", step->inside ? 0 : entry->num),
		FS_UINT("ExitPort", step->exit, .absent = step->exit == NO_EXIT));
}

static void note_fault(struct flood *l, enum fault fault)
{
	static const char *const causes[] = { "dead-port", "no-table", "loop", "non-member",
					      "member-not-reached" };
	struct fs_report *r = l->r;

	if (l->printing == FAULT_COUNT) {
		l->faults[fault]++;
		l->group_faults[l->group - l->groups] |= 1 << fault;
	}
	if (l->printing != fault)
		return;
	FS_OPEN(r->e, r->detail > 1 ? "McPath[bad_paths]" : "[bad_paths]", NULL,
		FS_STRING("Cause", causes[fault], .omit = FS_XML));
	r->e->xml_indent += r->detail > 1 ? 0 : 4;
	FS_EMIT(r->e, "MC Group {MLID}\nNumber of Members:{MCGroupMembers} \n",
		FS_LID("MLID", l->group->mlid),
		FS_UINT("MCGroupMembers", l->group->count, .key = "member_count"));
	for (uint32_t i = 0; i < l->length; i++)
		emit_step(r, &l->path[i], !i || (i == 1 && l->path[i].inside));
	if (r->detail > 1)
		fs_emit_text(r->e, "\n");
	fs_emit_close(r->e);
}

static void end_path(struct flood *l, enum fault fault)
{
	l->paths += l->printing == FAULT_COUNT;
	if (fault != FAULT_COUNT)
		note_fault(l, fault);
}

static void deliver(struct flood *l, fs_id port)
{
	l->reached[port] = l->flood_number;
	end_path(l, l->member[port] == l->group_number ? FAULT_COUNT : STRANGER);
}

static void deliver_inside(struct flood *l, fs_id port)
{
	struct step *step = &l->path[l->length++ - 1];

	step[0].exit = NO_EXIT;
	step[1] = (struct step){ step->entry, NO_EXIT, true };
	deliver(l, port);
	step[0].exit = 0;
	l->length--;
}

/* Adds a step to the path, and takes it off again unless the flood goes on from there. */
static void enter(struct flood *l, fs_id entry)
{
	fs_id node = l->f->ports[entry].node;
	const struct fs_switch *sw = l->f->nodes[node].sw;

	l->path[l->length++] = (struct step){ entry, NO_EXIT };
	if (l->flooded[node] == l->flood_number) {
		end_path(l, LOOP);
	} else if (!(sw->flags & FS_SWITCH_HAS_MFT)) {
		l->unknown += l->printing == FAULT_COUNT;
		l->blind = true;
	} else if (l->group->mlid - fs_first_mlid(l->f) >= sw->mft_size) {
		end_path(l, NO_TABLE);
	} else {
		l->flooded[node] = l->flood_number;
		return;
	}
	l->length--;
}

/* The first port from `from` on that is in the row, or NO_EXIT. */
static unsigned next_exit(const struct fs_mft_row *row, unsigned from)
{
	for (unsigned word = from / 64; row && word < FS_COUNT(row->ports); from = ++word * 64)
		if (row->ports[word] >> from % 64)
			return from + __builtin_ctzll(row->ports[word] >> from % 64);
	return NO_EXIT;
}

static void leave(struct flood *l, const struct fs_node *node, unsigned num)
{
	fs_id next = num <= node->num_ports ? l->across[node->first_port + num] : FS_NONE;

	if (!num) {
		deliver_inside(l, node->first_port);
	} else if (next == FS_NONE) {
		end_path(l, NO_TRACE);
	} else if (next & FS_NEXT_END) {
		l->path[l->length++] = (struct step){ next & ~FS_NEXT_END, NO_EXIT };
		deliver(l, next & ~FS_NEXT_END);
		l->length--;
	} else {
		enter(l, next);
	}
}

static void flood_from(struct flood *l, fs_id entry)
{
	const struct fs_fabric *f = l->f;

	l->flood_number++;
	l->blind = false;
	for (enter(l, entry); l->length;) {
		struct step *step = &l->path[l->length - 1];
		const struct fs_port *in = &f->ports[step->entry];
		const struct fs_node *node = &f->nodes[in->node];
		const struct fs_mft_row *row =
			fs_switch_mft(node->sw, l->group->mlid - fs_first_mlid(f));

		step->exit = next_exit(row, step->exit == NO_EXIT ? 0 : step->exit + 1U);
		if (step->exit == NO_EXIT) {
			l->length--;
			continue;
		}
		if (step->exit != in->num)
			leave(l, node, step->exit);
	}
}

static fs_id member_port(const struct flood *l, uint32_t i)
{
	return fs_fabric_port_by_guid(l->f, l->f->multicast_members[l->group->first + i].port_guid);
}

/* Each member that receives, and that some flood missed, is one fault. */
static void find_unreached(struct flood *l, fs_id sender)
{
	for (uint32_t i = 0; i < l->group->count && !l->blind; i++) {
		fs_id port = l->ports[i];

		if (port == FS_NONE || port == sender || l->reached[port] == l->flood_number ||
		    l->missed[port] == l->group_number ||
		    !(l->f->multicast_members[l->group->first + i].membership &
		      (FS_JOIN_FULL | FS_JOIN_NON_MEMBER)))
			continue;
		l->missed[port] = l->group_number;
		l->path[0] = (struct step){ port, NO_EXIT };
		l->length = 1;
		note_fault(l, UNREACHED);
		l->length = 0;
	}
}

static void flood_group(struct flood *l, const struct group *group)
{
	const struct fs_fabric *f = l->f;

	l->group = group;
	l->group_number++;
	for (uint32_t i = 0; i < group->count; i++) {
		l->ports[i] = member_port(l, i);
		if (l->ports[i] != FS_NONE)
			l->member[l->ports[i]] = l->group_number;
	}
	for (uint32_t i = 0; i < group->count && group->count > 1; i++) {
		fs_id port = l->ports[i];
		fs_id entry = port != FS_NONE && f->ports[port].num ? f->ports[port].peer : port;

		if (entry == FS_NONE || !fs_port_on_switch(f, &f->ports[entry]) ||
		    l->started[f->ports[entry].node] == l->group_number)
			continue;
		l->started[f->ports[entry].node] = l->group_number;
		flood_from(l, entry);
		find_unreached(l, port);
	}
}

static void emit_faults(struct flood *l)
{
	static const struct {
		const char *name, *text;
	} headings[] = {
#define HEADING(name, words) \
	{ name,              \
	  words ". Num. of paths: {" name "}\n NodeGUID\t\tType\tName\tEntry Port\tExitPort\n" }
		[NO_TRACE] = HEADING("UnableToTraceRoute", "Unable to trace route"),
		[NO_TABLE] = HEADING("NoMFTRouteTable", "No MFT Route Table"),
		[STRANGER] = HEADING("EndNodeNoGroup", "End-node does not belong to McGroup"),
		[LOOP] = HEADING("FoundLoop", "Found Loop"),
		[UNREACHED] = HEADING("MemberNotReached", "Member not reached"),
	};

	for (l->printing = 0; l->printing < FAULT_COUNT; l->printing++) {
		uint64_t count = l->faults[l->printing];

		if (count && (l->r->detail > 1 || l->printing == UNREACHED))
			FS_EMIT(l->r->e, headings[l->printing].text,
				FS_UINT(headings[l->printing].name, count, .omit = FS_DATA));
		for (uint32_t i = 0; i < l->f->multicast_group_count && l->r->detail; i++)
			if (l->group_faults[i] >> l->printing & 1)
				flood_group(l, &l->groups[i]);
	}
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	const char *why = fs_report_lacks(r, kind->needs);
	struct fs_arena arena = { 0 };

	if (why)
		return fs_report_say_skipped(r, why);
	struct flood l = {
		r,
		f,
		.groups = FS_NEW(&arena, struct group, f->multicast_group_count),
		.group_faults = FS_NEW(&arena, uint8_t, f->multicast_group_count),
		.across = FS_NEW(&arena, fs_id, f->port_count),
		.flooded = FS_NEW(&arena, uint32_t, f->node_count),
		.started = FS_NEW(&arena, uint32_t, f->node_count),
		.member = FS_NEW(&arena, uint32_t, f->port_count),
		.missed = FS_NEW(&arena, uint32_t, f->port_count),
		.reached = FS_NEW(&arena, uint32_t, f->port_count),
		.ports = FS_NEW(&arena, fs_id, f->multicast_member_count),
		.path = FS_NEW(&arena, struct step, f->node_count + 1),
		.printing = FAULT_COUNT,
	};
	uint64_t bad = 0;

	if (arena.failed) {
		fs_arena_free(&arena);
		return fs_fail_memory(r->err);
	}
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *far = fs_port_peer(f, &f->ports[id]);

		l.across[id] =
			far && fs_port_usable(&f->ports[id])
				? f->ports[id].peer | (fs_port_on_switch(f, far) ? 0 : FS_NEXT_END)
				: FS_NONE;
	}
	for (uint32_t i = 0, first = 0; i < f->multicast_group_count; i++) {
		l.groups[i] = (struct group){ f->multicast_groups[i].mlid, first,
					      fs_multicast_members(f, i, first) };
		first += l.groups[i].count;
		flood_group(&l, &l.groups[i]);
	}
	for (unsigned fault = 0; fault < FAULT_COUNT; fault++)
		bad += l.faults[fault];
	FS_OPEN(r->e, "ValidateMCRoutes",
		"Validate Multicast Routes\n {MCGroup} Multicast groups\n",
		FS_UINT("MCGroup", f->multicast_group_count, .key = "group_count"));
	emit_faults(&l);
	fs_report_unknown_routes(r, l.unknown);
	FS_EMIT(r->e,
		" Total Analyzed MC Routes from Entry Switch to HFI: {AnalyzedMCRoutes}\n"
		" MC Bad Paths {BadMCRoutes}\n\n",
		FS_UINT("AnalyzedMCRoutes", l.paths), FS_UINT("BadMCRoutes", bad));
	fs_arena_free(&arena);
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_validatemcroutes[] = {
	{ "validatemcroutes", run, .flags = FS_REPORT_NO_FOCUS,
	  .needs = FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS },
	{ 0 },
};

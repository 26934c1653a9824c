/* How many paths between adapters cross each port between switches: pathusage, treepathusage. */
#include <math.h>

#include "report/path_counts.h"

enum { UP = FS_RECV, DOWN = FS_XMIT };
enum lids { ALL, BASE, NON_BASE };

struct usage {
	struct fs_report *r;
	const struct fs_fabric *f;
	bool tree;
	struct fs_path_counts counts;
	/* As in opareport, a focus narrows the counts but not the lists. */
	struct fs_path_counts *listed;
};

struct spread {
	uint64_t total, min, max;
	unsigned __int128 squares;
};

struct tally {
	uint32_t ports, used[2];
	struct spread spreads[2][3]; /* by side and enum lids */
};

static void add_port(struct tally *t, uint64_t counts[2][3])
{
	for (unsigned side = 0; side < 2; side++) {
		t->used[side] += counts[side][ALL] != 0;
		for (unsigned lids = ALL; lids <= NON_BASE; lids++) {
			struct spread *spread = &t->spreads[side][lids];
			uint64_t count = counts[side][lids];

			spread->total += count;
			spread->squares += (unsigned __int128)count * count;
			spread->min = t->ports ? FS_MIN(spread->min, count) : count;
			spread->max = FS_MAX(spread->max, count);
		}
	}
	t->ports++;
}

struct spread_words {
	const char *text, *names[5];
};

#define WORDS(label, pad, name)                                                                  \
	{                                                                                        \
		label " Total: {" name "PathsTotal}  Avg: {" name "PathsAvg}  StdDev: {" name    \
		      "PathsStdDev}\n" pad "Min: {" name "PathsMin}  Max: {" name "PathsMax}\n", \
		{                                                                                \
			name "PathsTotal", name "PathsAvg", name "PathsStdDev", name "PathsMin", \
				name "PathsMax"                                                  \
		}                                                                                \
	}
#define SIDE_WORDS(label, pad, name)                                         \
	{                                                                    \
		WORDS(label " All Paths:     ", pad, name "All"),            \
			WORDS(label " Base Paths:    ", pad, name "Base"),   \
			WORDS(label " Non-Base Paths:", pad, name "NonBase") \
	}

static void emit_spread(struct fs_report *r, const struct spread_words *words,
			const struct spread *spread, uint32_t ports)
{
	long double mean = ports ? (long double)spread->total / ports : 0;
	long double variance = ports ? (long double)spread->squares / ports - mean * mean : 0;

	FS_EMIT(r->e, words->text, FS_UINT(words->names[0], spread->total),
		FS_UINT(words->names[1], ports ? spread->total / ports : 0),
		FS_UINT(words->names[2], variance > 0 ? (uint64_t)sqrtl(variance) : 0),
		FS_UINT(words->names[3], spread->min), FS_UINT(words->names[4], spread->max));
}

static void emit_tally(struct usage *u, const struct tally *t, bool of_fabric)
{
	static const struct spread_words words[2][2][3] = {
		{ SIDE_WORDS("Recv", "                    ", "Recv"),
		  SIDE_WORDS("Xmit", "                    ", "Xmit") },
		{ SIDE_WORDS("Up", "                  ", "Uplink"),
		  SIDE_WORDS("Down", "                    ", "Downlink") },
	};
	struct fs_report *r = u->r;

	/* opareport gives the fabric's count of broken routes under each switch of a tree. */
	FS_EMIT(r->e,
		"{ReportedPortCount} Reported Port(s)\n{[{IncompleteRoutes} Incomplete "
		"Route(s)\n]}",
		FS_UINT("ReportedPortCount", t->ports),
		FS_UINT("IncompleteRoutes", u->counts.survey.broken,
			.absent = of_fabric == u->tree));
	if (of_fabric)
		fs_report_unknown_routes(r, u->counts.survey.unknown);
	if (u->tree)
		FS_EMIT(r->e,
			"{UplinkPortCount} Uplink Port(s)  {DownlinkPortCount} Downlink Port(s)\n",
			FS_UINT("UplinkPortCount", t->used[UP]),
			FS_UINT("DownlinkPortCount", t->used[DOWN]));
	for (unsigned side = 0; side < 2; side++) {
		for (unsigned lids = ALL; lids <= NON_BASE; lids++) {
			struct spread_words shown = words[u->tree][side][lids];

			if (u->tree && !t->used[side])
				shown.text = NULL;
			emit_spread(r, &shown, &t->spreads[side][lids],
				    u->tree ? t->used[side] : t->ports);
		}
	}
}

#define PORT_TEXT(a, b)                                                                           \
	"{Port:7}{Ca" a "AllPath:12}{Ca" a "BaseLid:12}{Ca" a "NonBaseLid:12}{Ca" b "AllPath:12}" \
	"{Ca" b "BaseLid:12}{Ca" b "NonBaseLid:12}\n"
#define PORT_VALUES(name, counts)                                                                  \
	FS_UINT("Ca" name "AllPath", (counts)[ALL]), FS_UINT("Ca" name "BaseLid", (counts)[BASE]), \
		FS_UINT("Ca" name "NonBaseLid", (counts)[NON_BASE])

static int emit_port(struct usage *u, fs_id id, uint64_t counts[2][3])
{
	static const char *const texts[] = {
		"                  {NodeGUID} {PortNum:3} {NodeType} {NodeDesc}\n",
		"        -> 0x{DLID:08x} {NodeGUID} {PortNum:3} {NodeType} {NodeDesc}\n",
	};
	struct fs_report *r = u->r;
	struct fs_value number = FS_UINT("Port", u->f->ports[id].num, .place = FS_ATTRIBUTE);
	static const struct fs_path_list none;
	const struct fs_path_list *list =
		r->detail > 2 ? fs_path_counts_list(u->listed, id) : &none;

	if (!list)
		return -ENOMEM;
	if (u->tree)
		FS_OPEN(r->e, "Value[ports]", PORT_TEXT("Uplink", "Downlink"), number,
			PORT_VALUES("Uplink", counts[UP]), PORT_VALUES("Downlink", counts[DOWN]));
	else
		FS_OPEN(r->e, "Value[ports]", PORT_TEXT("Recv", "Xmit"), number,
			PORT_VALUES("Recv", counts[FS_RECV]), PORT_VALUES("Xmit", counts[FS_XMIT]));
	for (uint64_t i = 0; i < list->count; i++) {
		const struct fs_listed_path *path = &list->paths[i];

		fs_emit_group(r->e, "Path[]", NULL);
		fs_report_path_ends(r, texts, path->source, path->destination, path->lid, 0);
		fs_emit_close(r->e);
	}
	fs_emit_close(r->e);
	return 0;
}

static void open_switch(struct usage *u, const struct fs_node *node)
{
	struct fs_report *r = u->r;

	fs_emit_text(r->e, u->tree ? "NodeGUID         Type Tier Name\n"
				   : "NodeGUID         Type Name\n");
	if (r->detail > 1)
		fs_emit_text(r->e, u->tree ? "    Port Up: FI-All     FI-Base  FI-NonBase "
					     "Down: FI-All    FI-Base  FI-NonBase\n"
					   : "    Port Rcv: FI-All    FI-Base  FI-NonBase  "
					     "Xmt: FI-All    FI-Base  FI-NonBase\n");
	if (r->detail > 2)
		fs_emit_text(r->e, "            DLID  NodeGUID         Port Type Name\n");
	FS_OPEN(r->e, "Node[switches]", "{NodeGUID} {NodeType}{[{Tier:5}]} {NodeDesc}\n",
		FS_ID(node->guid), FS_GUID("NodeGUID", node->guid),
		FS_STRING("NodeType", fs_node_type_word(node->type)),
		FS_UINT("Tier", u->counts.tiers[node - u->f->nodes], .absent = !u->tree),
		FS_NODE_DESC(node));
}

static int emit_switch(struct usage *u, const struct fs_node *node, struct tally *total)
{
	struct fs_report *r = u->r;
	struct tally tally = { 0 };

	if (r->detail)
		open_switch(u, node);
	if (r->detail > 1)
		fs_emit_group(r->e, "Ports=", NULL);
	fs_for_each_port(port, u->f, node) {
		fs_id id = fs_port_id(u->f, port);
		uint64_t counts[2][3] = { 0 };

		if (!fs_path_counts_show(&u->counts, port) || r->e->out->error)
			continue;
		bool up =
			u->counts.tiers[u->f->ports[port->peer].node] > u->counts.tiers[port->node];

		for (unsigned side = u->tree ? FS_XMIT : FS_RECV; side < 2; side++) {
			const struct fs_crossing *crossing = &u->counts.ports[id][side];
			uint64_t *count = counts[u->tree && up ? UP : side];

			count[ALL] = crossing->all;
			count[BASE] = crossing->base;
			count[NON_BASE] = crossing->all - crossing->base;
		}
		add_port(&tally, counts);
		add_port(total, counts);
		int status = r->detail > 1 ? emit_port(u, id, counts) : 0;

		if (status)
			return status;
	}
	if (r->detail > 1)
		fs_emit_close(r->e);
	if (r->detail) {
		r->e->indent += 4;
		emit_tally(u, &tally, false);
		fs_emit_close(r->e);
	}
	return 0;
}

/* Only a pattern of node names has an effect: its adapters choose paths, its switches rows. */
static void apply_focus(struct usage *u)
{
	const struct fs_point *focus = &u->r->focus;
	uint32_t adapters = 0;

	for (fs_id id = 0; focus->from_node_pattern && id < u->f->node_count; id++) {
		if (!fs_point_has_node(focus, id))
			continue;
		if (u->f->nodes[id].type == FS_SWITCH)
			u->counts.rows = focus->by_node;
		else
			adapters++;
	}
	u->counts.by_pairs = adapters && focus->kind == FS_POINT_NODE_PAIRS;
	u->counts.survey.nodes = adapters ? focus->by_node : NULL;
	if (adapters == 1) {
		u->r->warn("a path needs two adapters, but the focus has only one");
		u->r->exit_status = 1;
	}
}

static int emit_usage(struct usage *u)
{
	struct fs_report *r = u->r;
	const struct fs_fabric *f = u->f;
	struct tally total = { 0 };
	uint32_t reported = 0;

	fs_emit_group(r->e, u->tree ? "TreePathUsage" : "PathUsage",
		      u->tree ? "Tree Path Usage\n" : "Path Usage\n");
	fs_report_focus(r);
	FS_EMIT(r->e, "{ConnectedSwitchCount} Connected Switch(es) in Fabric{Colon}\n",
		FS_UINT("ConnectedSwitchCount", u->counts.survey.g.switch_count),
		FS_COLON(r->detail));
	for (fs_id id = 0; id < f->node_count; id++) {
		if (f->nodes[id].type != FS_SWITCH || (u->counts.rows && !u->counts.rows[id]))
			continue;
		int status = emit_switch(u, &f->nodes[id], &total);

		if (status)
			return status;
		reported++;
	}
	FS_EMIT(r->e, "{ReportedSwitchCount} Reported Switch(es)\n",
		FS_UINT("ReportedSwitchCount", reported));
	emit_tally(u, &total, true);
	return fs_report_end(r);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	struct fs_path_counts unfocused = { r, r->f, kind->variant };
	struct usage u = { r, r->f, kind->variant, unfocused };
	const char *why = fs_report_lacks(r, kind->needs);

	if (why)
		return fs_report_say_skipped(r, why);
	apply_focus(&u);
	unfocused.rows = u.counts.rows;
	u.listed = u.counts.survey.nodes && r->detail > 2 ? &unfocused : &u.counts;
	int status = fs_path_counts_find(&u.counts);

	if (!status && u.listed == &unfocused)
		status = fs_path_counts_find(&unfocused);
	status = status ?: emit_usage(&u);
	fs_path_counts_free(&u.counts);
	fs_path_counts_free(&unfocused);
	return status;
}

const struct fs_report_kind fs_reports_pathusage[] = {
	{ "pathusage", run, false, .needs = FS_HAS_ROUTES },
	{ "treepathusage", run, true, .needs = FS_HAS_ROUTES },
	{ 0 },
};

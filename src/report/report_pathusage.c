/* How many paths between adapters cross each port between switches: pathusage, treepathusage. */
#include <math.h>
#include <stdlib.h>

#include "report/routing.h"

enum side { RECV, XMIT };
enum { UP = RECV, DOWN = XMIT };
enum lids { ALL, BASE, NON_BASE };
/* Paths are listed for this many crossings at a time, each time from a new walk of all. */
enum { LISTED_AT_ONCE = 1 << 24 };

struct path {
	fs_id source, destination;
	uint32_t lid;
};

struct crossing {
	uint64_t all, base;
};

struct path_list {
	struct path *paths;
	uint64_t count, capacity;
};

struct usage {
	struct fs_report *r;
	const struct fs_fabric *f;
	bool tree;
	struct fs_survey survey;
	struct crossing (*ports)[2]; /* by port and side */
	uint64_t (*delivered)[2];    /* by exit port, what the trees carry to base and other LIDs */
	uint8_t *tiers;		     /* by node */
	const uint8_t *rows;	     /* by node, the switches to show; NULL for all */
	bool by_pairs;		     /* the focus lists the adapters' pairs */
	struct usage *listed;	 /* as in opareport, a focus narrows the counts but not the lists */
	struct path_list *lists; /* by port; their paths are in `paths` */
	struct path *paths;
	struct fs_arena arena;
};

struct spread {
	uint64_t total, min, max;
	unsigned __int128 squares;
};

struct tally {
	uint32_t ports, used[2];
	struct spread spreads[2][3]; /* by side and enum lids */
};

static void add_crossing(struct usage *u, fs_id port, enum side side, uint64_t count, bool base)
{
	u->ports[port][side].all += count;
	u->ports[port][side].base += base ? count : 0;
}

static void add_route(struct usage *u, const struct fs_route *route, uint32_t weight, bool base)
{
	for (unsigned i = 0; i < fs_route_hops_passed(route); i++) {
		add_crossing(u, route->hops[i].entry, RECV, weight, base);
		add_crossing(u, route->hops[i].exit, XMIT, weight, base);
	}
}

static void on_walk(struct fs_survey *s, const struct fs_route *route, FS_UNUSED fs_id source,
		    FS_UNUSED unsigned sl, uint32_t weight)
{
	add_route(s->context, route, weight, s->tree.lid == s->f->ports[s->destination].lid);
}

static void on_tree(struct fs_survey *s)
{
	struct usage *u = s->context;
	bool base = s->tree.lid == s->f->ports[s->destination].lid;

	for (uint32_t at = 0; at < s->g.switch_count; at++) {
		if (!s->flow[at])
			continue;
		u->delivered[s->g.switches[at].first_port + s->tree.steps[at].exit][!base] +=
			s->flow[at];
	}
}

/* What left a port and was delivered also entered the port across its link. */
static void add_delivered(struct usage *u)
{
	for (fs_id id = 0; id < u->f->port_count; id++) {
		for (unsigned i = 0; i < 2 && u->f->ports[id].peer != FS_NONE; i++) {
			add_crossing(u, id, XMIT, u->delivered[id][i], !i);
			add_crossing(u, u->f->ports[id].peer, RECV, u->delivered[id][i], !i);
		}
	}
}

typedef void path_visitor(struct usage *u, const struct path *path, const struct fs_route *route);

static void visit_pair(struct usage *u, fs_id source, fs_id destination, path_visitor *visit)
{
	struct fs_route route;

	if (source == destination)
		return;
	fs_for_each_lid(lid, &u->f->ports[destination]) {
		fs_survey_walk(u->f, source, destination, lid, 0, &route);
		visit(u, &(struct path){ source, destination, lid }, &route);
	}
}

static void each_path(struct usage *u, path_visitor *visit)
{
	const struct fs_fabric *f = u->f;
	const struct fs_survey *s = &u->survey;
	const struct fs_point *focus = &u->r->focus;

	for (uint32_t i = 0; !u->by_pairs && i < s->end_count; i++)
		for (uint32_t j = 0; j < s->end_count; j++)
			visit_pair(u, s->ends[i], s->ends[j], visit);
	for (uint32_t i = 0; u->by_pairs && i + 1 < focus->count; i += 2) {
		const struct fs_node *from = &f->nodes[focus->ids[i]];
		const struct fs_node *to = &f->nodes[focus->ids[i + 1]];

		if (from->type != FS_ADAPTER || to->type != FS_ADAPTER)
			continue;
		fs_for_each_port(a, f, from)
			fs_for_each_port(b, f, to)
				if (fs_port_is_addressed(f, a) && fs_port_is_addressed(f, b))
					visit_pair(u, fs_port_id(f, a), fs_port_id(f, b), visit);
	}
}

static void count_path(struct usage *u, const struct path *path, const struct fs_route *route)
{
	u->survey.broken += route->end > FS_ROUTE_UNKNOWN;
	u->survey.unknown += route->end == FS_ROUTE_UNKNOWN;
	add_route(u, route, 1, path->lid == u->f->ports[path->destination].lid);
}

static void add_to_list(struct path_list *list, const struct path *path)
{
	if (list->count < list->capacity)
		list->paths[list->count++] = *path;
}

static void list_path(struct usage *u, const struct path *path, const struct fs_route *route)
{
	for (unsigned i = 0; i < fs_route_hops_passed(route); i++) {
		if (!u->tree)
			add_to_list(&u->lists[route->hops[i].entry], path);
		add_to_list(&u->lists[route->hops[i].exit], path);
	}
}

static bool is_shown(const struct usage *u, const struct fs_port *port)
{
	return fs_port_on_switch(u->f, port) && port->peer != FS_NONE &&
	       fs_port_on_switch(u->f, &u->f->ports[port->peer]) &&
	       (!u->rows || u->rows[port->node]);
}

/* Lists the paths of this port, and of as many after it as fit. */
static int list_paths_from(struct usage *u, fs_id first)
{
	uint64_t count = 0;
	fs_id end = first;

	memset(u->lists, 0, u->f->port_count * sizeof(*u->lists));
	for (; end < u->f->port_count && count < LISTED_AT_ONCE; end++) {
		if (is_shown(u, &u->f->ports[end]))
			u->lists[end].capacity =
				u->ports[end][XMIT].all + (u->tree ? 0 : u->ports[end][RECV].all);
		count += u->lists[end].capacity;
	}
	free(u->paths);
	u->paths = calloc(count + 1, sizeof(*u->paths));
	if (!u->paths)
		return fs_fail_memory(u->r->err);
	count = 0;
	for (fs_id id = first; id < end; count += u->lists[id++].capacity)
		u->lists[id].paths = &u->paths[count];
	each_path(u, list_path);
	return 0;
}

/* Tier 1 is every switch with an adapter, and tier n + 1 their neighbours that have none yet. */
static void rank_switches(struct usage *u, fs_id *queue)
{
	const struct fs_fabric *f = u->f;
	uint32_t queued = 0;

	for (fs_id id = 0; id < f->node_count; id++)
		if (fs_node_is_host(&f->nodes[id]))
			queue[queued++] = id;
	for (uint32_t i = 0; i < queued; i++) {
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!far || !fs_port_on_switch(f, far) || u->tiers[far->node])
				continue;
			u->tiers[far->node] = FS_MIN(u->tiers[queue[i]] + 1, UINT8_MAX);
			queue[queued++] = far->node;
		}
	}
}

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
		FS_UINT("IncompleteRoutes", u->survey.broken, .absent = of_fabric == u->tree));
	if (of_fabric)
		fs_report_unknown_routes(r, u->survey.unknown);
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

	if (r->detail > 2 && !u->listed->lists[id].paths && list_paths_from(u->listed, id))
		return -ENOMEM;
	if (u->tree)
		FS_OPEN(r->e, "Value[ports]", PORT_TEXT("Uplink", "Downlink"), number,
			PORT_VALUES("Uplink", counts[UP]), PORT_VALUES("Downlink", counts[DOWN]));
	else
		FS_OPEN(r->e, "Value[ports]", PORT_TEXT("Recv", "Xmit"), number,
			PORT_VALUES("Recv", counts[RECV]), PORT_VALUES("Xmit", counts[XMIT]));
	for (uint64_t i = 0; i < u->listed->lists[id].count; i++) {
		const struct path *path = &u->listed->lists[id].paths[i];

		fs_emit_group(r->e, "Path[]", NULL);
		fs_report_path_ends(r, texts, path->source, path->destination, path->lid, 0);
		fs_emit_close(r->e);
	}
	fs_emit_close(r->e);
	return r->e->out->error ? fs_fail(r->err, r->e->out->error, "cannot write the report") : 0;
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
		FS_UINT("Tier", u->tiers[node - u->f->nodes], .absent = !u->tree),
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

		if (!is_shown(u, port))
			continue;
		bool up = u->tiers[u->f->ports[port->peer].node] > u->tiers[port->node];

		for (unsigned side = u->tree ? XMIT : RECV; side < 2; side++) {
			const struct crossing *crossing = &u->ports[id][side];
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
			u->rows = focus->by_node;
		else
			adapters++;
	}
	u->by_pairs = adapters && focus->kind == FS_POINT_NODE_PAIRS;
	u->survey.nodes = adapters ? focus->by_node : NULL;
	if (adapters == 1) {
		u->r->warn("a path needs two adapters, but the focus has only one");
		u->r->exit_status = 1;
	}
}

static int count_paths(struct usage *u)
{
	const struct fs_fabric *f = u->f;
	fs_id *queue = FS_NEW(&u->arena, fs_id, f->node_count);

	u->ports = fs_arena_array(&u->arena, f->port_count, sizeof(*u->ports));
	u->delivered = fs_arena_array(&u->arena, f->port_count, sizeof(*u->delivered));
	u->lists = FS_NEW(&u->arena, struct path_list, f->port_count);
	u->tiers = FS_NEW(&u->arena, uint8_t, f->node_count);
	u->survey.service_levels = 1;
	u->survey.on_tree = on_tree;
	u->survey.on_walk = on_walk;
	u->survey.progress = u->r->progress;
	u->survey.context = u;
	if (u->arena.failed || fs_survey_init(&u->survey, f))
		return fs_fail_memory(u->r->err);
	rank_switches(u, queue);
	if (u->by_pairs)
		each_path(u, count_path);
	else
		fs_survey_run(&u->survey);
	add_delivered(u);
	return 0;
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
		FS_UINT("ConnectedSwitchCount", u->survey.g.switch_count), FS_COLON(r->detail));
	for (fs_id id = 0; id < f->node_count; id++) {
		if (f->nodes[id].type != FS_SWITCH || (u->rows && !u->rows[id]))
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

static void release(struct usage *u)
{
	fs_survey_free(&u->survey);
	fs_arena_free(&u->arena);
	free(u->paths);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	struct usage u = { r, r->f, kind->variant }, unfocused = u;
	const char *why = fs_report_lacks(r, kind->needs);

	if (why)
		return fs_report_say_skipped(r, why);
	apply_focus(&u);
	unfocused.rows = u.rows;
	u.listed = u.survey.nodes && r->detail > 2 ? &unfocused : &u;
	int status = count_paths(&u);

	if (!status && u.listed != &u)
		status = count_paths(u.listed);
	status = status ?: emit_usage(&u);
	release(&u);
	release(&unfocused);
	return status;
}

const struct fs_report_kind fs_reports_pathusage[] = {
	{ "pathusage", run, false, .needs = FS_HAS_ROUTES },
	{ "treepathusage", run, true, .needs = FS_HAS_ROUTES },
	{ 0 },
};

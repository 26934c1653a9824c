/* Turns the comparison with a plan into findings: one for each cause. */
#include <ctype.h>
#include <inttypes.h>

#include "check/rule.h"
#include "model/adapters.h"
#include "util/array.h"

/* A plan may round a rate up by this factor. */
#define ROUNDING 1.01

enum { MAX_MOVES_IN_ACTION = 4, MAX_CHAIN_ENDS = 256 };

static const struct fs_fault miswired = {
	.kind = FS_KIND_MISWIRED,
	.severity = FS_WARNING,
	.badness = 6,
};
static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Reseat the cable. If that does not help, replace it.",
	.folds_from = 2,
	.yields_to_kind = true,
};
static const struct fs_fault unplanned = {
	.kind = FS_KIND_LINK_UNPLANNED,
	.severity = FS_WARNING,
	.action = "Add each cable to the plan, or remove it.",
};
static const struct fs_fault renamed = {
	.kind = FS_KIND_PLAN_NAME,
	.severity = FS_INFO,
	.action = "Correct the names, or the plan.",
};
static const struct fs_fault misnamed = {
	.kind = FS_KIND_PLAN_NAME,
	.aspect = "alias",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 10,
	.action =
		"The cables were compared as if these were the same devices. If they are, put the "
		"lines above in the settings; `fabscope export aliases` prints them.",
};
static const struct fs_fault contradiction = {
	.kind = FS_KIND_PLAN_CONTRADICTION,
	.severity = FS_WARNING,
	.badness = 10,
	.action = "Correct the plan.",
};
static const struct fs_fault unnamed = {
	.kind = FS_KIND_PLAN_UNVERIFIED,
	.aspect = "unnamed",
	.severity = FS_INFO,
	.action = "Start rdma-ndd on those hosts, and check again.",
};
static const struct fs_fault unclear_port = {
	.kind = FS_KIND_PLAN_UNVERIFIED,
	.aspect = "port",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Write the adapter's name in those cells, such as mlx5_3, or give its GUID.",
};
static const struct fs_fault behind_silent = {
	.kind = FS_KIND_PLAN_UNVERIFIED,
	.aspect = "silent",
	.severity = FS_INFO, /* the device that does not answer has a finding of its own */
};
static const struct fs_fault past_cut = {
	.kind = FS_KIND_PLAN_UNVERIFIED,
	.aspect = "cut",
	.severity = FS_INFO,
	.action = "Collect the topology again.",
};

struct writer {
	const struct fs_plan_result *result;
	const struct fs_fabric *f;
	struct fs_check *c;
	uint8_t *called_slow; /* by port: an earlier row has said so */
};

/* A row, under what it has in common with those that share its finding. */
struct keyed {
	uint64_t key;
	uint32_t row;
	uint8_t side;
};

typedef void group_writer(struct writer *w, const struct keyed *rows, uint32_t count);

static const struct fs_port *actual_peer(const struct writer *w, uint32_t row, int side)
{
	fs_id port = w->result->links[row].ends[side].port;

	if (port == FS_NONE || !(w->f->ports[port].flags & FS_PORT_PRESENT))
		return NULL;
	return fs_port_peer(w->f, &w->f->ports[port]);
}

static const char *end_words(struct writer *w, uint32_t row, int side)
{
	fs_id port = w->result->links[row].ends[side].port;

	return port != FS_NONE
		       ? fs_name_port(w->c->names, &w->f->ports[port])
		       : fs_plan_end_words(&w->result->plan->rows[row].ends[side], w->c->arena);
}

static const char *origin(struct writer *w, uint32_t row)
{
	return fs_plan_row_origin(w->result->plan, row, w->c->arena);
}

static const char *row_words(struct writer *w, uint32_t row)
{
	return fs_naming_text(w->c->names, "%s to %s", end_words(w, row, 0), end_words(w, row, 1));
}

/* A device that only the plan knows is a host if the plan speaks of its adapter. */
static const char *absent_host(struct writer *w, const struct fs_plan_end *end, const char *name)
{
	if (!end->port_numbers_adapters && *end->port && !name[fs_plan_owner_length(name)])
		return NULL;
	return fs_arena_strndup(w->c->arena, name, strcspn(name, " ."));
}

static void place_end(struct writer *w, struct fs_finding *finding, uint32_t row, int side)
{
	const struct fs_planned_end *at = &w->result->links[row].ends[side];
	const struct fs_plan_end *end = &w->result->plan->rows[row].ends[side];
	struct fs_place place = { .guid = end->guid, .port = at->number, .port_id = FS_NONE };

	if (at->port != FS_NONE)
		return fs_check_at_port(w->c, finding, &w->f->ports[at->port]);
	if (at->node != FS_NONE) {
		const struct fs_node *node = &w->f->nodes[at->node];
		struct fs_span host = fs_adapter_host(node);

		place.node = node->name;
		place.guid = node->guid;
		if (fs_node_is_host(node))
			place.host = fs_arena_strndup(w->c->arena, host.text, host.length);
	} else {
		place.node = fs_plan_end_name(end, w->c->arena);
		place.host = at->absent ? absent_host(w, end, place.node) : NULL;
	}
	fs_finding_place(finding, &place);
}

/* The end that gives the key. It is the one that the other rules and the daemon would name. */
static int first_side(struct writer *w, uint32_t row)
{
	const struct fs_planned_link *link = &w->result->links[row];

	if (link->ends[0].port == FS_NONE || link->ends[1].port == FS_NONE)
		return link->ends[1].port != FS_NONE;
	const struct fs_port *one = &w->f->ports[link->ends[0].port],
			     *other = &w->f->ports[link->ends[1].port];

	return fs_naming_lower(w->c->names, one, other) == other;
}

/* As one link, so that either end can silence it. */
static void place_row(struct writer *w, struct fs_finding *finding, uint32_t row)
{
	int side = first_side(w, row);

	place_end(w, finding, row, side);
	place_end(w, finding, row, !side);
	fs_check_join_ends(finding);
}

/* A finding about `count` links or rows of the plan. */
static struct fs_finding *find(struct writer *w, const struct fs_fault *fault, uint32_t count)
{
	struct fs_finding *finding = fs_check_find(w->c, fault);

	FS_MEASURE(finding, "count", count);
	return finding;
}

/* One link is of middling badness, and about two dozen are nearly the worst. */
static double badness_of_links(uint32_t count)
{
	return FS_MIN(3 + count / 4.0, 9);
}

/* Lists each row as evidence, and both its ends as places. */
static void list_rows(struct writer *w, struct fs_finding *finding, const struct keyed *rows,
		      uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		fs_finding_evidence(finding, "planned: %s (%s)", row_words(w, rows[i].row),
				    origin(w, rows[i].row));
		place_row(w, finding, rows[i].row);
	}
}

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return FS_COMPARE(a->key, b->key) ?: FS_COMPARE(a->row, b->row);
}

static void each_group(struct writer *w, struct keyed *rows, uint32_t count, group_writer *write)
{
	FS_SORT(rows, count, compare_keyed);
	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && rows[end].key == rows[first].key;)
			end++;
		write(w, rows + first, end - first);
	}
}

/* The plug that a row's cable must have moved, and the port where it belongs. Either may be NULL.
 */
struct move {
	uint32_t row;
	const struct fs_port *from, *to;
	bool is_done;
};

static struct move move_of(const struct writer *w, uint32_t row)
{
	const struct fs_planned_link *link = &w->result->links[row];
	fs_id to = link->ends[!link->stays].port;

	return (struct move){ row, actual_peer(w, row, link->stays),
			      to == FS_NONE ? NULL : &w->f->ports[to] };
}

static const char *move_words(struct writer *w, const struct move *move, bool frees_port)
{
	const struct fs_planned_link *link = &w->result->links[move->row];
	struct fs_naming *names = w->c->names;
	const char *from = move->from ? fs_name_port(names, move->from) : NULL;
	const char *to = end_words(w, move->row, !link->stays);

	if (link->ends[0].absent || link->ends[1].absent)
		return fs_naming_text(
			names, "%sfind %s, which is not in the fabric, or correct the plan",
			from && frees_port
				? fs_naming_text(names, "take the plug out of %s; ", from)
				: "",
			end_words(w, move->row, link->ends[1].absent));
	return from ? fs_naming_text(names, "move the plug in %s to %s", from, to)
		    : fs_naming_text(names, "cable %s", row_words(w, move->row));
}

/* The first move whose port no other plug has yet to leave; NULL in a ring. */
static struct move *next_move(struct move *moves, uint32_t count)
{
	for (struct move *move = moves; move < moves + count; move++) {
		bool waits = move->is_done;

		for (uint32_t i = 0; i < count; i++)
			waits |= !moves[i].is_done && move->to && moves[i].from == move->to;
		if (!waits)
			return move;
	}
	return NULL;
}

/* In an order that needs no occupied port: a chain from its free end, a ring with a plug in hand.
 */
static const char *moves_words(struct writer *w, const struct keyed *rows, uint32_t count)
{
	struct fs_naming *names = w->c->names;
	struct move moves[MAX_MOVES_IN_ACTION] = { 0 };
	const char *text = "", *last = "";

	if (count > MAX_MOVES_IN_ACTION)
		return "move the plugs in the order that `fabscope export repairs` gives";
	for (uint32_t i = 0; i < count; i++)
		moves[i] = move_of(w, rows[i].row);
	struct move *move = next_move(moves, count);
	const struct fs_port *stranger =
		move ? actual_peer(w, move->row, !w->result->links[move->row].stays) : NULL;

	if (!move && count == 2)
		return fs_naming_text(names, "exchange the plugs in %s and %s",
				      fs_name_port(names, moves[0].from),
				      fs_name_port(names, moves[0].to));
	if (!move) {
		text = fs_naming_text(names, "take the plug out of %s",
				      fs_name_port(names, moves->from));
		last = fs_naming_text(names, "; put the first plug into %s",
				      fs_name_port(names, moves->to));
		moves->is_done = true;
	} else if (stranger && move->from) {
		text = fs_naming_text(names, "free %s, where %s is plugged in now",
				      fs_name_port(names, move->to), fs_name_port(names, stranger));
	}
	while ((move = next_move(moves, count))) {
		text = fs_naming_text(names, "%s%s%s", text, *text ? "; " : "",
				      move_words(w, move, count > 1));
		move->is_done = true;
	}
	return fs_naming_text(names, "%s%s", text, last);
}

static void place_once(struct writer *w, struct fs_finding *finding, const struct fs_port *port)
{
	for (uint32_t i = 0; finding && i < finding->place_count; i++)
		if (finding->places[i].port_id == fs_port_id(w->f, port))
			return;
	fs_check_at_port(w->c, finding, port);
}

/* The end that stays, unless only the other one has a cable in it. */
static int cabled_side(const struct writer *w, uint32_t row)
{
	int side = w->result->links[row].stays;

	return actual_peer(w, row, side) ? side : !side;
}

static void write_miswired(struct writer *w, const struct keyed *rows, uint32_t count)
{
	uint32_t first = rows[0].row;
	int side = cabled_side(w, first);
	struct fs_finding *finding = find(w, &miswired, count);
	const char *action = moves_words(w, rows, count);
	bool ring = true;

	for (uint32_t i = 0; i < 2 * count && count == 2; i++) {
		const struct fs_port *peer = actual_peer(w, rows[i / 2].row, i % 2);
		const struct fs_planned_end *other = w->result->links[rows[!(i / 2)].row].ends;

		ring &= peer && (fs_port_id(w->f, peer) == other[0].port ||
				 fs_port_id(w->f, peer) == other[1].port);
	}
	if (count == 1)
		fs_finding_summary(finding, "%s is cabled to %s, not to %s",
				   end_words(w, first, side),
				   fs_name_port(w->c->names, actual_peer(w, first, side)),
				   end_words(w, first, !side));
	else if (count == 2 && ring)
		fs_finding_summary(finding, "the cables in %s and %s are swapped",
				   end_words(w, first, !side),
				   end_words(w, rows[1].row, !cabled_side(w, rows[1].row)));
	else
		fs_finding_summary(finding, "{count} cables are mixed up, starting at %s",
				   end_words(w, first, side));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t row = rows[i].row;

		side = cabled_side(w, row);
		fs_finding_evidence(finding, "%s goes to %s; planned: %s (%s)",
				    end_words(w, row, side),
				    fs_name_port(w->c->names, actual_peer(w, row, side)),
				    end_words(w, row, !side), origin(w, row));
		place_row(w, finding, row);
		if (w->result->links[row].naming != FS_NAME_GIVEN)
			fs_finding_set_basis(finding, FS_INFERRED);
	}
	/* The end of a chain lies outside the rows. */
	for (uint32_t i = 0; i < FS_MIN(count, MAX_CHAIN_ENDS); i++)
		place_once(w, finding, actual_peer(w, rows[i].row, cabled_side(w, rows[i].row)));
	fs_finding_action(finding, "%c%s.", toupper((uint8_t)*action), action + !!*action);
	fs_finding_set_harm(finding, fs_check_harm(w->c, miswired.badness,
						   actual_peer(w, first, cabled_side(w, first))));
}

/* The host or switch that an absent end belongs to. */
static const char *owner_of(struct writer *w, uint32_t row, int side)
{
	const char *name = fs_plan_end_name(&w->result->plan->rows[row].ends[side], w->c->arena);

	return fs_naming_text(w->c->names, "%.*s", (int)fs_plan_owner_length(name), name);
}

static void write_unnamed(struct writer *w, const struct keyed *rows, uint32_t count)
{
	struct fs_finding *finding = find(w, &unnamed, count);

	fs_finding_set_subject(finding, "all");
	fs_finding_summary(finding, "{count} planned {link leads|links lead} to an adapter with a "
				    "factory name, which may be any host's");
	list_rows(w, finding, rows, count);
}

static void write_unread(struct writer *w, const struct keyed *rows, uint32_t count)
{
	bool unclear = w->result->links[rows[0].row].state == FS_PLAN_UNCLEAR;
	/* Only the plan is at fault, so the finding has no places, and drains no host. */
	struct fs_finding *finding = find(w, &unclear_port, count);

	fs_finding_set_severity(finding, unclear ? FS_WARNING : FS_INFO);
	fs_finding_set_subject(finding, unclear ? "unclear" : "settled");
	fs_finding_summary(finding,
			   "the host's port is not understood in {count} row{s} of the plan; %s",
			   unclear ? "cables may be swapped within a host"
				   : "the other cells leave only one port");
	for (uint32_t i = 0; i < count; i++)
		for (int side = 0; side < 2; side++) {
			uint32_t row = rows[i].row;
			const char *cell = w->result->links[row].unread[side];

			if (cell)
				fs_finding_evidence(finding, "%s: '%s'; the cable is in %s",
						    origin(w, row), cell, end_words(w, row, side));
		}
}

static void write_unknown(struct writer *w, const struct keyed *rows, uint32_t count)
{
	fs_id end = w->result->links[rows[0].row].group;
	const char *silent = end == FS_NONE ? NULL : owner_of(w, end / 2, end % 2);
	struct fs_finding *finding = find(w, silent ? &behind_silent : &past_cut, count);

	fs_finding_set_subject(finding, "%016" PRIx64, fs_hash_string(silent ?: ""));
	if (silent) {
		silent = fs_printed_text(w->c->arena, silent) ?: "";
		fs_finding_summary(
			finding,
			"{count} planned {link is|links are} unknown, since %s does not answer",
			silent);
		fs_finding_action(
			finding,
			"Its link is up. Check whether %s is hung, or protected by an M_Key.",
			silent);
	} else if (w->c->facts->technology->is_read_by_device) {
		fs_finding_summary(finding, "{count} planned {link is|links are} unknown, since no "
					    "file tells of a neighbour there");
		fs_finding_action(finding,
				  "Add the files of these devices, and check that they run LLDP.");
	} else {
		fs_finding_summary(finding, "{count} planned {link is|links are} unknown, since "
					    "the topology is cut short");
	}
	list_rows(w, finding, rows, count);
	fs_finding_set_harm(finding, fs_check_harm(w->c, badness_of_links(count), NULL));
}

static void write_contradictions(struct writer *w, const struct keyed *rows, uint32_t count)
{
	struct fs_finding *finding = find(w, &contradiction, count);

	fs_finding_summary(finding,
			   "{count} row{s} of the plan {puts|put} a second cable into a port");
	for (uint32_t i = 0; i < count; i++) {
		uint32_t row = rows[i].row, earlier = w->result->links[row].contradicts;

		fs_finding_evidence(finding, "%s has %s, but %s has %s", origin(w, earlier),
				    row_words(w, earlier), origin(w, row), row_words(w, row));
	}
}

static const struct fs_port *matched_port(const struct writer *w, uint32_t row)
{
	const struct fs_planned_link *link = &w->result->links[row];

	return link->state == FS_PLAN_MATCHED || link->state == FS_PLAN_UNCLEAR
		       ? &w->f->ports[link->ends[0].port]
		       : NULL;
}

/* The same for a row that repeats another, too: it may be the one that gives the rate. */
static const struct fs_port *rated_port(const struct writer *w, uint32_t row)
{
	const struct fs_port *peer = actual_peer(w, row, 0);

	if (!peer || fs_port_id(w->f, peer) != w->result->links[row].ends[1].port)
		return NULL;
	return fs_port_peer(w->f, peer);
}

static double planned_gbps(const struct fs_plan_row *row)
{
	return row->gbps > 0 ? row->gbps : row->lane_gbps * (row->lanes ?: 4);
}

/* Plans give nominal rates, which the signalling rate never falls below. */
static bool is_slow(const struct writer *w, uint32_t row)
{
	const struct fs_plan_row *plan = &w->result->plan->rows[row];
	const struct fs_port *port = rated_port(w, row);

	if (!port || w->called_slow[fs_port_id(w->f, port)])
		return false;
	struct fs_link_rate rate = fs_link_rate(w->f, port);
	unsigned lanes = fs_width_lanes(rate.width);
	double lane = fs_lane_signal_gbps(w->f->technology, rate.speed) * ROUNDING;

	if (w->c->facts->technology->rates_whole_links)
		return lane > 0 && lane < planned_gbps(plan);
	if (lanes && lanes < plan->lanes)
		return true;
	return lanes && lane > 0 && (lane < plan->lane_gbps || lane * lanes < plan->gbps);
}

static void note_unknown_rates(struct writer *w)
{
	uint32_t count = 0;

	for (uint32_t row = 0; row < w->result->plan->row_count; row++) {
		const struct fs_plan_row *plan = &w->result->plan->rows[row];
		const struct fs_port *port = matched_port(w, row);

		if (port && (plan->lanes || plan->lane_gbps > 0 || plan->gbps > 0))
			count += fs_link_gbps(w->f, port) <= 0;
	}
	if (count)
		fs_findings_not_checked(w->c->findings, FS_TOPIC_PLANNED_RATES,
					"the input does not tell the rate of %s planned link%s",
					fs_grouped(count).text, fs_plural(count));
}

/* The rows have one rate and one planned rate. */
static void write_slow(struct writer *w, const struct keyed *rows, uint32_t count)
{
	const struct fs_plan_row *plan = &w->result->plan->rows[rows[0].row];
	struct fs_fault *fault = fs_check_own_fault(w->c, &slow);
	struct fs_rate_name rate = fs_link_rate_name(w->f, rated_port(w, rows[0].row));
	double gbps = planned_gbps(plan);
	const char *planned = gbps > 0 ? fs_naming_text(w->c->names, "%.4g Gb/s", gbps)
				       : fs_naming_text(w->c->names, "%ux", plan->lanes);

	if (!fault)
		return;
	fault->group = fs_naming_text(w->c->names, "plan-%" PRIx64, rows->key);
	fault->many = fs_naming_text(w->c->names, "links run at %s; the plan says %s", rate.text,
				     planned);
	for (uint32_t i = 0; i < count; i++) {
		const struct fs_port *port = rated_port(w, rows[i].row);
		struct fs_finding *finding = fs_check_find_at_link(w->c, fault, port);

		FS_MEASURE_EXPECTED(finding, "rate", rate.text, planned);
		if (gbps > 0)
			FS_MEASURE_EXPECTED(finding, "gbps", fs_link_gbps(w->f, port), gbps);
		fs_finding_summary(finding, "%s runs at {rate}; the plan says {rate.expected} (%s)",
				   row_words(w, rows[i].row), origin(w, rows[i].row));
	}
}

/* Of a link that the plan's GUIDs found: the side whose node has another name now, or -1. */
static int renamed_side(const struct writer *w, uint32_t row)
{
	for (int side = 0; side < 2 && matched_port(w, row); side++) {
		const struct fs_plan_end *end = &w->result->plan->rows[row].ends[side];
		const struct fs_node *node = &w->f->nodes[w->result->links[row].ends[side].node];

		/* There, the name of its interface may have found it. */
		if (fs_technology(w->f->technology)->names_ports && node->guid != end->guid)
			continue;
		if (end->guid && *end->name && strcmp(node->name, end->name) != 0 &&
		    !strcasestr(node->name, end->name) && !fs_name_is_factory(end->name) &&
		    !(node->description && strcasestr(node->description, end->name)))
			return side;
	}
	return -1;
}

static void write_renamed(struct writer *w, const struct keyed *rows, uint32_t count)
{
	uint8_t *seen = FS_NEW(w->c->arena, uint8_t, w->f->node_count);
	struct fs_finding *finding = fs_check_find(w->c, &renamed);

	fs_finding_set_subject(finding, "all");
	fs_finding_summary(finding, "some devices have the planned GUID but another name");
	for (uint32_t i = 0; seen && i < count; i++) {
		fs_id node = w->result->links[rows[i].row].ends[rows[i].side].node;

		if (seen[node])
			continue;
		seen[node] = true;
		fs_finding_evidence(finding, "%s is planned as %s (%s)",
				    fs_name_node(w->c->names, node),
				    w->result->plan->rows[rows[i].row].ends[rows[i].side].name,
				    origin(w, rows[i].row));
		fs_check_at_node(w->c, finding, node);
	}
}

/* Only the plan is at fault, so the finding has no places, and drains no host. */
static void write_misnamed(struct writer *w)
{
	const struct fs_guessed_names *guessed = &w->result->guessed;
	struct fs_finding *finding = guessed->count ? find(w, &misnamed, guessed->count) : NULL;

	if (!finding)
		return;
	/* The other findings of the plan rest on it, so it comes before them. */
	finding->damage = FS_CUTS_HOSTS_OFF;
	fs_finding_set_subject(finding, "all");
	fs_finding_summary(
		finding, "the plan and the fabric differ in {count} name{s}, such as %s for %s%s",
		guessed->example.planned, guessed->example.actual,
		guessed->reorders_adapters
			? "; the adapters are in another order, unless every host is miswired"
			: "");
	for (uint32_t i = 0; i < guessed->lines.count; i++)
		fs_finding_evidence(finding, "%s", guessed->lines.items[i]);
}

enum link_class { BETWEEN_SWITCHES, TO_HOST, TO_UNNAMED, LINK_CLASSES };

static enum link_class class_of(const struct fs_fabric *f, const struct fs_port *port)
{
	if (fs_port_on_switch(f, port))
		port = fs_port_peer(f, port);
	if (fs_port_on_switch(f, port))
		return BETWEEN_SWITCHES;
	return fs_name_is_factory(fs_port_node(f, port)->name) ? TO_UNNAMED : TO_HOST;
}

static void write_unplanned(struct writer *w, enum link_class class)
{
	static const char *const words[][2] = {
		{ "between switches", "between switches" },
		{ "to a host", "to hosts" },
		{ "to an adapter with a factory name", "to adapters with a factory name" },
	};
	const struct fs_plan_result *result = w->result;
	uint32_t count = 0;
	bool in_scope = false;

	for (uint32_t i = 0; i < result->unplanned_count; i++)
		count += class_of(w->f, &w->f->ports[result->unplanned[i]]) == class;
	/* A plan of the trunks alone says nothing against the hosts, nor the other way round. */
	for (uint32_t row = 0; count && row < result->plan->row_count && !in_scope; row++)
		in_scope = matched_port(w, row) && !class_of(w->f, matched_port(w, row)) == !class;
	if (!count)
		return;
	struct fs_finding *finding = find(w, &unplanned, count);

	fs_finding_set_severity(finding, in_scope ? FS_WARNING : FS_INFO);
	if (count > 1)
		fs_finding_set_subject(finding, "many/%u", class);
	fs_finding_summary(finding, "{count} link{s} %s {is|are} not in the plan",
			   words[class][count > 1]);
	for (uint32_t i = 0; i < result->unplanned_count; i++) {
		const struct fs_port *port = &w->f->ports[result->unplanned[i]];

		if (class_of(w->f, port) != class)
			continue;
		fs_finding_evidence(finding, "%s", fs_name_link(w->c->names, port));
		fs_check_at_link(w->c, finding, port);
	}
}

/* These say whether a row belongs in a kind of finding, and with which others. */

static bool pick_miswired(const struct writer *w, struct keyed *at)
{
	at->key = w->result->links[at->row].group;
	return w->result->links[at->row].state == FS_PLAN_MISWIRED;
}

static bool pick_unnamed(const struct writer *w, struct keyed *at)
{
	return w->result->links[at->row].state == FS_PLAN_UNNAMED;
}

static bool pick_unread(const struct writer *w, struct keyed *at)
{
	const struct fs_planned_link *link = &w->result->links[at->row];

	at->key = link->state;
	return link->unread[0] || link->unread[1];
}

static bool pick_unknown(const struct writer *w, struct keyed *at)
{
	at->key = w->result->links[at->row].group;
	return w->result->links[at->row].state == FS_PLAN_UNKNOWN;
}

static bool pick_contradiction(const struct writer *w, struct keyed *at)
{
	return w->result->links[at->row].contradicts != FS_NONE;
}

static bool pick_slow(const struct writer *w, struct keyed *at)
{
	if (!is_slow(w, at->row))
		return false;
	const struct fs_port *port = rated_port(w, at->row);
	struct fs_link_rate rate = fs_link_rate(w->f, port);

	w->called_slow[fs_port_id(w->f, port)] = w->called_slow[port->peer] = true;
	at->key = (uint64_t)FS_MIN(planned_gbps(&w->result->plan->rows[at->row]), 1e6) << 32 |
		  (uint64_t)rate.speed << 16 | rate.width;
	return true;
}

static bool pick_renamed(const struct writer *w, struct keyed *at)
{
	int side = renamed_side(w, at->row);

	at->side = side > 0;
	return side >= 0;
}

static void run(struct fs_check *c)
{
	static const struct {
		bool (*pick)(const struct writer *w, struct keyed *at);
		group_writer *write;
	} kinds[] = {
		{ pick_miswired, write_miswired }, { pick_unnamed, write_unnamed },
		{ pick_unknown, write_unknown },   { pick_contradiction, write_contradictions },
		{ pick_slow, write_slow },	   { pick_renamed, write_renamed },
		{ pick_unread, write_unread },
	};
	const struct fs_plan_result *result = &c->facts->compared;
	struct writer w = { .result = result,
			    .f = c->f,
			    .c = c,
			    .called_slow = FS_NEW(c->arena, uint8_t, c->f->port_count + 1) };
	struct keyed *rows = FS_NEW(c->arena, struct keyed, result->plan->row_count + 1);

	if (!rows || !w.called_slow)
		return;
	for (size_t i = 0; i < FS_COUNT(kinds); i++) {
		uint32_t count = 0;

		for (uint32_t row = 0; row < result->plan->row_count; row++) {
			rows[count] = (struct keyed){ .row = row };
			count += kinds[i].pick(&w, &rows[count]);
		}
		each_group(&w, rows, count, kinds[i].write);
	}
	write_misnamed(&w);
	note_unknown_rates(&w);
	for (enum link_class class = 0; class < LINK_CLASSES; class ++)
		write_unplanned(&w, class);
}

const struct fs_rule fs_rule_plan = { .run = run, .needs = FS_NEEDS_PLAN, .sees_cables = true };

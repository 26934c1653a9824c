#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "plan/locate.h"
#include "util/array.h"

/* Ends are numbered 2 * row + side. */
struct comparison {
	struct fs_plan_result *result;
	const struct fs_fabric *f;
	const struct fs_plan *plan;
	struct fs_error *err;
	const struct fs_plan_locator *locator;
	struct fs_plan_location *ends;
	fs_id *planned;	    /* for each port, the end that means it, or FS_NONE */
	uint8_t *accounted; /* for each port: its link belongs to a row */
	fs_id *queue;
	const char **racks; /* by node; NULL where no row gives one */
	const bool *silent;
	struct fs_map absent_ends, absent_cables;
	struct fs_map hidden; /* by absent device: an end at the silent one that hides it */
};

static int fail_at_row(const struct comparison *c, uint32_t row, int code)
{
	const struct fs_plan_row *at = &c->plan->rows[row];

	return at->line ? fs_fail_context(c->err, code, "%s:%u", at->file, at->line)
			: fs_fail_context(c->err, code, "%s", at->file);
}

static fs_id peer_of(const struct comparison *c, fs_id end)
{
	fs_id port = c->ends[end].end.port;

	return port != FS_NONE && c->f->ports[port].flags & FS_PORT_PRESENT ? c->f->ports[port].peer
									    : FS_NONE;
}

static void settle(struct comparison *c, fs_id end, fs_id port)
{
	c->ends[end].end =
		(struct fs_planned_end){ c->f->ports[port].node, port, c->f->ports[port].num };
}

/* Calls for each cabled port that an unsettled end could mean. Stops when `visit` returns true. */
static void each_candidate(struct comparison *c, fs_id end, void *context,
			   bool (*visit)(struct comparison *, fs_id end, fs_id port, void *context))
{
	enum { MOST = 64 };
	const struct fs_plan_location *at = &c->ends[end];
	const struct fs_name_entry one = { at->end.node, FS_NONE, 1 };
	const struct fs_name_entry *e = at->candidates ?: at->end.node != FS_NONE ? &one : NULL;

	for (; e && e->count <= MOST; e = fs_name_index_next(&c->locator->names, e))
		fs_for_each_port(port, c->f, &c->f->nodes[e->node])
			if (port->peer != FS_NONE && fs_plan_location_fits(c->locator, at, port) &&
			    visit(c, end, fs_port_id(c->f, port), context))
				return;
}

static bool take_if_both_fit(struct comparison *c, fs_id end, fs_id port, FS_UNUSED void *context)
{
	fs_id peer = c->f->ports[port].peer;

	if (c->planned[port] != FS_NONE || c->planned[peer] != FS_NONE ||
	    !fs_plan_location_fits(c->locator, &c->ends[end ^ 1], &c->f->ports[peer]))
		return false;
	settle(c, end, port);
	settle(c, end ^ 1, peer);
	return true;
}

/* An end that the plan leaves open is what the other is cabled to, if that fits. */
static int settle_by_cable(struct comparison *c, uint32_t row)
{
	for (fs_id end = 2 * row; end < 2 * row + 2; end++) {
		fs_id peer = peer_of(c, end ^ 1);

		if (c->ends[end].end.port == FS_NONE && peer != FS_NONE &&
		    fs_plan_location_fits(c->locator, &c->ends[end], &c->f->ports[peer]))
			settle(c, end, peer);
	}
	struct fs_plan_location *a = &c->ends[2 * row], *b = a + 1;

	if (a->end.port != FS_NONE || b->end.port != FS_NONE)
		return 0;
	if (a->candidates && b->candidates && a->candidates->count > 1 &&
	    c->f->nodes[a->candidates->node].type == FS_SWITCH)
		return fs_fail(c->err, -EINVAL,
			       "%u switches answer to '%s'; give the plan GUIDs, or the fabric "
			       "names with --node-name-map",
			       a->candidates->count, c->plan->rows[row].ends[0].name);
	each_candidate(c, 2 * row + (a->any || a->candidates), NULL, take_if_both_fit);
	return 0;
}

static uint64_t end_key(const struct comparison *c, fs_id end)
{
	const struct fs_plan_location *at = &c->ends[end];

	return at->end.port != FS_NONE ? fs_mix(at->end.port + 1) : at->key;
}

static int contradiction(struct comparison *c, fs_id end, fs_id earlier)
{
	const struct fs_plan_row *row = &c->plan->rows[end / 2], *old = &c->plan->rows[earlier / 2];
	const struct fs_plan_end *here = &row->ends[end % 2], *now = &row->ends[!(end % 2)];
	const struct fs_plan_end *then = &old->ends[!(earlier % 2)];

	return fs_fail(c->err, -EINVAL,
		       "the plan cables '%s' '%s' to '%s' '%s', but at %s:%u to '%s' '%s'",
		       here->name, here->port, now->name, now->port, old->file, old->line,
		       then->name, then->port);
}

/* Gives the row its two ports, unless it repeats or contradicts an earlier one. */
static int claim(struct comparison *c, uint32_t row)
{
	uint64_t keys[2] = { end_key(c, 2 * row), end_key(c, 2 * row + 1) };
	bool any_port = false;

	if (keys[0] == keys[1] && c->ends[2 * row].end.port != FS_NONE)
		return fs_fail(c->err, -EINVAL, "both ends of the cable are the same port");
	for (fs_id end = 2 * row; end < 2 * row + 2; end++) {
		const struct fs_plan_location *at = &c->ends[end];
		fs_id earlier = at->end.port != FS_NONE ? c->planned[at->end.port]
				: at->one_plug		? fs_map_get(&c->absent_ends, at->key)
							: FS_NONE;

		any_port |= at->end.port != FS_NONE;
		if (earlier == FS_NONE)
			continue;
		/* Two files may well spell a device that is absent in two ways. */
		bool unsure = c->ends[end ^ 1].end.port == FS_NONE &&
			      c->ends[earlier ^ 1].end.port == FS_NONE &&
			      c->plan->rows[row].file != c->plan->rows[earlier / 2].file;

		if (end_key(c, earlier ^ 1) == keys[!(end % 2)] || unsure) {
			c->result->links[row].state = FS_PLAN_REPEAT;
			return 0;
		}
		if (at->end.port != FS_NONE)
			return contradiction(c, end, earlier);
		/* The fabric lacks the device, so both cables are absent whichever row is right. */
		c->result->links[row].contradicts = earlier / 2;
	}
	if (!any_port && fs_map_get(&c->absent_cables, keys[0] + keys[1]) != FS_NONE) {
		c->result->links[row].state = FS_PLAN_REPEAT;
		return 0;
	}
	if (!any_port && fs_map_put(&c->absent_cables, keys[0] + keys[1], row))
		return fs_fail_memory(c->err);
	for (fs_id end = 2 * row; end < 2 * row + 2; end++) {
		const struct fs_plan_location *at = &c->ends[end];

		if (at->end.port != FS_NONE)
			c->planned[at->end.port] = end;
		else if (at->one_plug && fs_map_put(&c->absent_ends, at->key, end))
			return fs_fail_memory(c->err);
	}
	return 0;
}

static bool count_free(struct comparison *c, FS_UNUSED fs_id end, fs_id port, void *context)
{
	fs_id *free_ports = context; /* their count, and the last */

	if (c->planned[port] == FS_NONE) {
		free_ports[0]++;
		free_ports[1] = port;
	}
	return false;
}

/* An open end whose node has one cabled port that no row means: the cable went there. */
static void settle_by_elimination(struct comparison *c, fs_id end)
{
	fs_id free_ports[2] = { 0 };

	if (c->ends[end].end.port != FS_NONE || c->result->links[end / 2].state == FS_PLAN_REPEAT)
		return;
	each_candidate(c, end, free_ports, count_free);
	if (free_ports[0] == 1) {
		settle(c, end, free_ports[1]);
		c->planned[free_ports[1]] = end;
	}
}

/* A second cable, in the port that a row's own should move to, is none of that row's. */
static void account(struct comparison *c, uint32_t row)
{
	fs_id end = 2 * row + c->result->links[row].stays;

	end ^= peer_of(c, end) == FS_NONE;
	fs_id peer = peer_of(c, end);

	if (peer != FS_NONE)
		c->accounted[peer] = c->accounted[c->ends[end].end.port] = true;
}

static enum fs_plan_state judge(const struct comparison *c, uint32_t row)
{
	fs_id peers[2] = { peer_of(c, 2 * row), peer_of(c, 2 * row + 1) };

	if (peers[0] == FS_NONE && peers[1] == FS_NONE)
		return FS_PLAN_MISSING;
	if (peers[0] != FS_NONE && peers[0] == c->ends[2 * row + 1].end.port)
		return FS_PLAN_MATCHED;
	for (int side = 0; side < 2; side++) {
		if (peers[side] == FS_NONE || c->planned[peers[side]] != FS_NONE ||
		    !c->ends[2 * row + !side].end.absent)
			continue;
		const struct fs_node *node = fs_port_node(c->f, &c->f->ports[peers[side]]);

		if (node->type == FS_ADAPTER && fs_name_is_factory(node->name))
			return FS_PLAN_UNNAMED;
	}
	return FS_PLAN_MISWIRED;
}

static void doubt_match(struct comparison *c, uint32_t row)
{
	struct fs_planned_link *link = &c->result->links[row];

	for (int side = 0; side < 2; side++) {
		const struct fs_plan_location *at = &c->ends[2 * row + side];

		link->unread[side] = at->unread;
		if (at->unread && at->in_doubt)
			link->state = FS_PLAN_UNCLEAR;
	}
}

static void note_racks(struct comparison *c)
{
	for (fs_id end = 0; end < 2 * c->plan->row_count; end++) {
		const char *rack = c->plan->rows[end / 2].ends[end % 2].rack;

		if (c->ends[end].end.node != FS_NONE && rack && *rack)
			c->racks[c->ends[end].end.node] = rack;
	}
}

static bool is_one_host(const struct fs_node *a, const struct fs_node *b)
{
	struct fs_span one = fs_adapter_host(a), other = fs_adapter_host(b);

	return fs_node_is_host(a) && fs_node_is_host(b) && one.length &&
	       one.length == other.length && !strncasecmp(one.text, other.text, one.length);
}

enum nearness { NOT_FOUND, APART, IN_ONE_RACK, IN_ONE_DEVICE };

/* A cable may not reach further than it does now. `to` may be FS_NONE. */
static enum nearness nearness_of(const struct comparison *c, fs_id from, fs_id to)
{
	if (to == FS_NONE)
		return NOT_FOUND;
	if (from == to || is_one_host(&c->f->nodes[from], &c->f->nodes[to]))
		return IN_ONE_DEVICE;
	return c->racks[from] && c->racks[to] && !strcasecmp(c->racks[from], c->racks[to])
		       ? IN_ONE_RACK
		       : APART;
}

/* How natural it is to leave this end alone and move the far plug of its cable. */
static uint64_t ease(const struct comparison *c, fs_id end)
{
	fs_id peer = peer_of(c, end);

	if (peer == FS_NONE)
		return 0;
	/* Above all, no cable should be left over while another must be laid. */
	return (UINT64_C(1) << 32) +
	       2 * (uint64_t)nearness_of(c, c->f->ports[peer].node, c->ends[end ^ 1].end.node) +
	       !fs_port_on_switch(c->f, &c->f->ports[c->ends[end].end.port]);
}

/*
 * Planned and actual cables alternate along a chain or a ring of ports; a swap is a ring of two
 * rows. Every other port of it keeps its plug, so there are two ways to mend it: take the easier.
 */
static void group_miswired(struct comparison *c, uint32_t first)
{
	struct fs_planned_link *links = c->result->links;
	uint32_t count = 1;
	uint64_t score[2] = { 0 };

	c->queue[0] = links[first].group = first;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t row = c->queue[i];

		for (unsigned side = 0; side < 2; side++) {
			fs_id peer = peer_of(c, 2 * row + side);
			fs_id next = peer == FS_NONE ? FS_NONE : c->planned[peer];
			bool stays = side == links[row].stays;

			score[!stays] += ease(c, 2 * row + side);
			if (next == FS_NONE || links[next / 2].group != FS_NONE)
				continue;
			links[next / 2].group = first;
			links[next / 2].stays = stays ? !(next % 2) : next % 2;
			c->queue[count++] = next / 2;
		}
	}
	for (uint32_t i = 0; score[1] > score[0] && i < count; i++)
		links[c->queue[i]].stays ^= 1;
}

/* An end at the silent device that keeps this end's cable from being seen, or FS_NONE. */
static fs_id hidden_by(const struct comparison *c, fs_id end)
{
	const struct fs_plan_location *near = &c->ends[end], *far = &c->ends[end ^ 1];
	const struct fs_port *port =
		near->end.port == FS_NONE ? NULL : &c->f->ports[near->end.port];

	if (!port)
		return near->end.absent && far->end.port == FS_NONE
			       ? fs_map_get(&c->hidden, near->device)
			       : FS_NONE;
	if (c->silent[near->end.port])
		return end ^ 1;
	return c->silent[near->end.port - port->num] && !port->state && far->end.port == FS_NONE
		       ? end
		       : FS_NONE;
}

/* Returns 1 if a missing row turns out to be unknown, 0 if not, or -ENOMEM. */
static int hide(struct comparison *c, fs_id end)
{
	struct fs_planned_link *link = &c->result->links[end / 2];
	const struct fs_plan_location *far = &c->ends[end ^ 1];
	fs_id cause = link->state == FS_PLAN_MISSING ? hidden_by(c, end) : FS_NONE;

	if (cause == FS_NONE)
		return 0;
	fs_id known = far->end.absent ? fs_map_get(&c->hidden, far->device) : cause;

	link->state = FS_PLAN_UNKNOWN;
	link->group = cause == (end ^ 1) && known != FS_NONE ? known : cause;
	return known == FS_NONE && fs_map_put(&c->hidden, far->device, cause) ? -ENOMEM : 1;
}

static bool is_known_down(const struct comparison *c, fs_id end)
{
	return c->ends[end].end.port != FS_NONE &&
	       c->f->ports[c->ends[end].end.port].state == FS_DOWN;
}

/* What could not be read is not missing. Each round goes at least one device further. */
static int find_unknown(struct comparison *c)
{
	enum { MAX_ROUNDS = 64 }; /* no sweep sees further */
	struct fs_planned_link *links = c->result->links;
	bool by_device = fs_technology(c->f->technology)->is_read_by_device;
	bool partial = by_device || fs_topology_is_partial(c->f);
	bool more = c->f->gap_count && !by_device;

	for (unsigned round = 0; more && round < MAX_ROUNDS; round++) {
		more = false;
		for (fs_id end = 0; end < 2 * c->plan->row_count; end++) {
			/* The silent devices come first, so that each stands for itself. */
			int hidden = round || c->ends[end].end.port != FS_NONE ? hide(c, end) : 0;

			if (hidden < 0)
				return fs_fail_memory(c->err);
			more |= hidden;
		}
	}
	for (uint32_t row = 0; partial && row < c->plan->row_count; row++)
		if (links[row].state == FS_PLAN_MISSING && !is_known_down(c, 2 * row) &&
		    !is_known_down(c, 2 * row + 1))
			links[row].state = FS_PLAN_UNKNOWN;
	return 0;
}

static bool built_in(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *a = fs_port_node(f, port),
			     *b = fs_port_node(f, fs_port_peer(f, port));

	if ((a->flags | b->flags) & FS_NODE_AGGREGATION)
		return true;
	return a != b && a->type == FS_SWITCH && b->type == FS_SWITCH && fs_link_internal(f, port);
}

static int compare(struct comparison *c)
{
	struct fs_plan_result *result = c->result;
	uint32_t rows = c->plan->row_count;

	memset(c->planned, 0xff, c->f->port_count * sizeof(*c->planned));
	for (uint32_t row = 0; row < rows; row++) {
		const struct fs_plan_end *ends = c->plan->rows[row].ends;

		result->links[row].contradicts = FS_NONE;
		int status = fs_plan_locate(c->locator, &ends[0], &c->ends[2 * row], c->err) ?:
			     fs_plan_locate(c->locator, &ends[1], &c->ends[2 * row + 1], c->err) ?:
			     settle_by_cable(c, row) ?: claim(c, row);

		if (status)
			return fail_at_row(c, row, status);
	}
	for (fs_id end = 0; end < 2 * rows; end++)
		settle_by_elimination(c, end);
	for (uint32_t row = 0; row < rows; row++) {
		struct fs_planned_link *link = &result->links[row];

		link->group = FS_NONE;
		if (link->state != FS_PLAN_REPEAT)
			link->state = judge(c, row);
		if (link->state == FS_PLAN_MATCHED)
			doubt_match(c, row);
		link->ends[0] = c->ends[2 * row].end;
		link->ends[1] = c->ends[2 * row + 1].end;
	}
	if (find_unknown(c))
		return -ENOMEM;
	note_racks(c);
	for (uint32_t row = 0; row < rows; row++)
		result->counts[result->links[row].state]++;
	for (uint32_t row = 0; row < rows; row++)
		if (result->links[row].state == FS_PLAN_MISWIRED &&
		    result->links[row].group == FS_NONE)
			group_miswired(c, row);
	for (uint32_t row = 0; row < rows; row++)
		if (result->links[row].state != FS_PLAN_REPEAT)
			account(c, row);
	for (uint32_t i = 0; i < c->f->link_count; i++) {
		fs_id port = c->f->links[i];

		if (c->accounted[port] || built_in(c->f, &c->f->ports[port]))
			continue;
		if (!FS_APPEND(result->unplanned, result->unplanned_count))
			return fs_fail_memory(c->err);
		result->unplanned[result->unplanned_count - 1] = port;
	}
	return 0;
}

int fs_plan_compare_rows(struct fs_plan_result *result, const struct fs_plan *plan,
			 const struct fs_plan_locator *l, struct fs_error *err)
{
	const struct fs_fabric *f = l->f;
	struct fs_arena arena = { 0 };
	struct comparison c = {
		result,
		f,
		plan,
		err,
		l,
		.ends = FS_NEW(&arena, struct fs_plan_location, 2 * plan->row_count + 1),
		.planned = FS_NEW(&arena, fs_id, f->port_count + 1),
		.accounted = FS_NEW(&arena, uint8_t, f->port_count + 1),
		.queue = FS_NEW(&arena, fs_id, plan->row_count + 1),
		.racks = FS_NEW(&arena, const char *, f->node_count + 1),
		.silent = fs_silent_ports(f, &arena),
	};
	int status;

	*result = (struct fs_plan_result){ f, plan,
					   calloc(plan->row_count + 1, sizeof(*result->links)) };
	if (arena.failed || !result->links)
		status = fs_fail_memory(err);
	else if (!(f->content & FS_HAS_TOPOLOGY))
		status =
			fs_fail(err, -EINVAL, "the input has no topology to compare with the plan");
	else
		status = compare(&c);
	fs_map_free(&c.absent_ends);
	fs_map_free(&c.absent_cables);
	fs_map_free(&c.hidden);
	fs_arena_free(&arena);
	return status;
}

void fs_plan_result_free(struct fs_plan_result *result)
{
	free(result->links);
	free(result->unplanned);
	free((void *)result->guessed.lines.items);
	fs_arena_free(&result->arena);
	*result = (struct fs_plan_result){ 0 };
}

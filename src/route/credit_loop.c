#include "route/credit_loop.h"

#include <stdlib.h>

#include "util/array.h"

enum colour { UNSEEN, ON_PATH, DONE };

struct frame {
	struct fs_channel channel;
	unsigned exit; /* where to go on: the next switch's port, and a member of that turn's set */
	int member;
};

struct search {
	const struct fs_route_graph *g;
	const struct fs_routes *routes;
	const struct fs_lane_flow *flow;
	unsigned lanes;
	uint8_t *colours; /* by port id, then lane */
	struct frame *path;
	uint32_t depth;
	bool failed;
};

static bool is_channel(const struct search *s, fs_id port)
{
	return fs_port_on_switch(s->g->f, &s->g->f->ports[port]) &&
	       !(s->g->next[port] & FS_NEXT_END);
}

/* Moves on to the next channel that this one waits on. */
static bool next_arc(const struct search *s, struct frame *frame, struct fs_channel *next)
{
	const struct fs_fabric *f = s->g->f;
	const struct fs_port *entry = fs_port_peer(f, &f->ports[frame->channel.port]);
	const uint64_t *turns =
		&s->routes->turns[(size_t)frame->channel.port * s->routes->turn_words];
	const struct fs_lane_set *sets = s->flow ? s->flow->turns[fs_port_id(f, entry)] : NULL;

	for (unsigned last = fs_port_node(f, entry)->num_ports; frame->exit <= last;
	     frame->exit++, frame->member = 0) {
		uint64_t ahead = turns[frame->exit / 64] >> frame->exit % 64;

		frame->exit = ahead ? frame->exit + __builtin_ctzll(ahead) : frame->exit | 63;
		*next = (struct fs_channel){ fs_port_id(f, entry) - entry->num + frame->exit };
		if (!ahead || s->g->next[next->port] & FS_NEXT_END ||
		    (!s->flow && s->colours[next->port] == DONE))
			continue;
		if (!s->flow && !frame->member++)
			return true;
		for (int member;
		     sets && (member = fs_lane_set_next(&sets[frame->exit], frame->member)) >= 0;) {
			struct fs_lane in = fs_lane_of_member(f, entry, member);
			struct fs_lane out =
				fs_lane_through(f, entry, &f->ports[next->port], in.sc);

			frame->member = member + 1;
			next->lane = out.vl;
			if (in.vl == frame->channel.lane && !fs_lane_drops(f, out))
				return true;
		}
	}
	return false;
}

static uint8_t *colour(const struct search *s, struct fs_channel channel)
{
	return &s->colours[(size_t)channel.port * s->lanes + channel.lane];
}

static void descend(struct search *s, struct fs_channel channel)
{
	struct frame *frame = FS_APPEND(s->path, s->depth);

	if (frame)
		frame->channel = channel;
	s->failed |= !frame;
	*colour(s, channel) = ON_PATH;
}

/* Returns the position on the path where a cycle begins, or FS_NONE. */
static uint32_t search_from(struct search *s, struct fs_channel start)
{
	struct fs_channel next;

	for (descend(s, start); s->depth && !s->failed;) {
		if (!next_arc(s, &s->path[s->depth - 1], &next)) {
			*colour(s, s->path[--s->depth].channel) = DONE;
		} else if (*colour(s, next) == UNSEEN) {
			descend(s, next);
		} else if (*colour(s, next) == ON_PATH) {
			uint32_t first = 0;

			while (colour(s, s->path[first].channel) != colour(s, next))
				first++;
			return first;
		}
	}
	return FS_NONE;
}

struct fs_credit_loop fs_credit_loop_find(const struct fs_route_graph *g,
					  const struct fs_routes *routes,
					  const struct fs_lane_flow *flow, struct fs_arena *arena)
{
	struct search s = { g, routes, flow, flow ? FS_LANES : 1 };
	struct fs_credit_loop loop = { 0 };
	uint32_t first = FS_NONE;

	s.colours = calloc(g->f->port_count + 1, s.lanes);
	s.failed = !s.colours;
	for (fs_id port = 0; port < g->f->port_count && first == FS_NONE && !s.failed; port++)
		for (unsigned vl = 0; vl < s.lanes && first == FS_NONE && is_channel(&s, port);
		     vl++)
			if (*colour(&s, (struct fs_channel){ port, vl }) == UNSEEN)
				first = search_from(&s, (struct fs_channel){ port, vl });
	if (first != FS_NONE)
		loop.channels = FS_NEW(arena, struct fs_channel, s.depth - first);
	for (; loop.channels && first < s.depth; first++)
		loop.channels[loop.length++] = s.path[first].channel;
	arena->failed |= s.failed;
	free(s.colours);
	free(s.path);
	return loop;
}

/* Only an SL that few paths use takes many walks; this bounds a step to a fraction of a second. */
enum { MAX_WALKS = 1 << 20 };

struct step_search {
	const struct fs_route_graph *g;
	struct fs_channel from, to;
	bool by_lane;
	uint32_t walks;
};

static bool takes_step(struct step_search *s, const struct fs_loop_route *candidate)
{
	struct fs_route route;

	s->walks++;
	fs_route_walk(s->g->f, candidate->source, candidate->lid,
		      s->by_lane ? (int)candidate->sl : FS_ANY_SL, &route);
	for (const struct fs_route_hop *hop = route.hops; hop + 1 < route.hops + route.hop_count;
	     hop++)
		if (hop->exit == s->from.port && hop[1].exit == s->to.port)
			return !s->by_lane || (hop->vl == s->from.lane && hop[1].vl == s->to.lane);
	return false;
}

/* Fills in the source and the SL of `route`, if any host's route to its LID takes the step. */
static bool find_source(struct step_search *s, struct fs_loop_route *route)
{
	const struct fs_fabric *f = s->g->f;
	uint32_t service_levels = fs_lanes_service_levels(f);

	for (uint32_t i = 0; i < s->g->host_count; i++) {
		route->source = s->g->hosts[i];
		if (route->source == route->destination)
			continue;
		if (f->content & FS_HAS_PATH_SLS) {
			unsigned sl = fs_table_byte(f->ports[route->source].tables[FS_PATH_SLS],
						    route->lid, 0);

			service_levels = 1U << (sl < FS_LANES ? sl : 0);
		}
		fs_for_each_bit(sl, service_levels) {
			route->sl = sl;
			if (takes_step(s, route))
				return true;
		}
	}
	return false;
}

static bool leaves_at(const struct fs_route_graph *g, struct fs_channel channel, uint32_t lid)
{
	const struct fs_port *port = &g->f->ports[channel.port];

	return fs_route_exit(&g->switches[g->switch_of_node[port->node]], lid) == port->num;
}

struct fs_loop_route fs_credit_loop_route(const struct fs_route_graph *g,
					  struct fs_route_tree *tree, struct fs_credit_loop loop,
					  uint32_t step, bool by_lane)
{
	struct step_search s = { .g = g,
				 .from = loop.channels[step],
				 .to = loop.channels[(step + 1) % loop.length],
				 .by_lane = by_lane };
	const struct fs_route_step *at =
		&tree->steps[g->switch_of_node[g->f->ports[s.from.port].node]];

	for (uint32_t i = 0; i < g->host_count && s.walks < MAX_WALKS; i++) {
		fs_for_each_lid(lid, &g->f->ports[g->hosts[i]]) {
			struct fs_loop_route route = { .destination = g->hosts[i], .lid = lid };

			if (!leaves_at(g, s.from, lid) || !leaves_at(g, s.to, lid))
				continue;
			fs_route_tree_build(tree, g, route.destination, lid);
			fs_route_tree_count(tree, g, route.destination);
			if (at->end == FS_ROUTE_DELIVERED && at->hosts && find_source(&s, &route))
				return route;
		}
	}
	return (struct fs_loop_route){ .source = FS_NONE };
}

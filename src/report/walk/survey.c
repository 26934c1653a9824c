#include "report/walk/survey.h"

#include <stdio.h>
#include <stdlib.h>

#include "route/lanes.h"

/* A switch and the sources that send into it. The last home is for those that have no switch. */
struct fs_survey_home {
	fs_id *sources; /* those that share the tree come first */
	uint32_t shared, count;
	bool discards;	    /* a lane map may discard what comes from another switch */
	bool path_discards; /* here or further on, for the LID at hand */
	bool any_failure;
};

enum { PROGRESS_STEP = 512 };

void fs_survey_walk(const struct fs_fabric *f, fs_id source, fs_id destination, uint32_t lid,
		    unsigned sl, struct fs_route *route)
{
	fs_route_walk(f, source, lid, (int)sl, route);
	if (route->hop_count > FS_SURVEY_MAX_HOPS) {
		route->hop_count = FS_SURVEY_MAX_HOPS;
		route->end = FS_ROUTE_LOOP;
	} else if (route->end == FS_ROUTE_DELIVERED && route->arrival != destination) {
		route->end = FS_ROUTE_WRONG_END;
	}
}

/* The switch that a source sends into, by its number in the graph, or FS_NONE. */
static uint32_t switch_of(const struct fs_survey *s, fs_id source)
{
	const struct fs_port *port = &s->f->ports[source];

	if (!port->num)
		return s->g.switch_of_node[port->node];
	if (port->peer == FS_NONE || s->g.next[port->peer] != (FS_NEXT_END | source))
		return FS_NONE;
	return fs_route_first_switch(&s->g, source);
}

static uint32_t home_row(const struct fs_survey *s, fs_id source)
{
	uint32_t home = switch_of(s, source);

	return home == FS_NONE ? s->g.switch_count : home;
}

/* The SCs on which a switch sends on what enters at `entry`. Sets `*discards` if it drops any. */
static uint32_t onward(const struct fs_survey *s, const struct fs_port *entry, bool *discards)
{
	uint32_t channels = 0;

	fs_for_each_port(exit, s->f, fs_port_node(s->f, entry)) {
		if (exit->peer == FS_NONE)
			continue;
		fs_for_each_bit(sc, s->channels) {
			struct fs_lane lane = fs_lane_through(s->f, entry, exit, sc);

			if (fs_lane_drops(s->f, lane))
				*discards = true;
			else
				channels |= 1U << lane.sc;
		}
	}
	return channels;
}

/* Finds the SCs in use, and with them the sources and switches where a packet may be dropped. */
static void trace_lanes(struct fs_survey *s)
{
	const struct fs_fabric *f = s->f;

	for (uint32_t i = 0; i < s->end_count; i++) {
		fs_for_each_bit(sl, s->service_levels | s->watched_levels) {
			struct fs_lane lane = fs_lane_at_source(f, &f->ports[s->ends[i]], sl);

			if (fs_lane_drops(f, lane))
				s->alone[s->ends[i]] = true;
			else if (s->service_levels >> sl & 1)
				s->channels |= 1U << lane.sc;
		}
	}
	for (uint32_t before = 0; before != s->channels;) {
		before = s->channels;
		for (uint32_t i = 0; i < s->g.switch_count; i++) {
			fs_for_each_port(entry, f, &f->nodes[s->g.switches[i].node]) {
				const struct fs_port *sender =
					entry->num ? fs_port_peer(f, entry) : entry;
				bool discards = false;

				if (!sender)
					continue;
				s->channels |= onward(s, entry, &discards);
				if (fs_port_is_end(f, sender))
					s->alone[fs_port_id(f, sender)] |= discards;
				else
					s->homes[i].discards |= discards;
			}
		}
	}
}

static void list_sources(struct fs_survey *s, fs_id *sources)
{
	for (uint32_t i = 0; i < s->end_count; i++) {
		struct fs_survey_home *home = &s->homes[home_row(s, s->ends[i])];

		s->alone[s->ends[i]] |= home == &s->homes[s->g.switch_count];
		home->count++;
	}
	for (uint32_t i = 0; i <= s->g.switch_count; i++) {
		s->homes[i].sources = sources;
		sources += s->homes[i].count;
		s->homes[i].count = 0;
	}
	for (unsigned alone = 0; alone < 2; alone++) {
		for (uint32_t i = 0; i < s->end_count; i++) {
			struct fs_survey_home *home = &s->homes[home_row(s, s->ends[i])];

			if (s->alone[s->ends[i]] != alone)
				continue;
			home->sources[home->count++] = s->ends[i];
			home->shared += !alone;
		}
	}
}

int fs_survey_init(struct fs_survey *s, const struct fs_fabric *f)
{
	s->f = f;
	s->ends = FS_NEW(&s->arena, fs_id, f->port_count);
	if (!s->ends || fs_route_graph_init(&s->g, f) || fs_route_tree_init(&s->tree, &s->g))
		return -ENOMEM;
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (!fs_port_is_addressed(f, port) || (s->nodes && !s->nodes[port->node]) ||
		    !(s->with_switches || fs_port_node(f, port)->type == FS_ADAPTER))
			continue;
		s->ends[s->end_count++] = id;
		s->row_bytes = FS_MAX(s->row_bytes, (port->lid + (1U << port->lmc)) / 8 + 1);
	}
	fs_id *sources = FS_NEW(&s->arena, fs_id, s->end_count);

	s->by_lid = fs_arena_copy(&s->arena, s->ends, s->end_count * sizeof(fs_id));
	s->alone = FS_NEW(&s->arena, uint8_t, f->port_count);
	s->homes = FS_NEW(&s->arena, struct fs_survey_home, s->g.switch_count + 1);
	s->starts = FS_NEW(&s->arena, uint32_t, s->g.switch_count);
	s->flow = FS_NEW(&s->arena, uint32_t, s->g.switch_count);
	s->failures = calloc(s->g.switch_count + 1, s->row_bytes + 1);
	if (s->arena.failed || !s->failures)
		return -ENOMEM;
	fs_ports_sort_by_lid(f, s->by_lid, s->end_count);
	trace_lanes(s);
	list_sources(s, sources);
	return 0;
}

static void walk(struct fs_survey *s, uint32_t row, fs_id source, uint32_t weight)
{
	struct fs_route route;
	uint32_t lid = s->tree.lid;

	fs_for_each_bit(sl, s->service_levels) {
		fs_survey_walk(s->f, source, s->destination, lid, sl, &route);
		if (route.end != FS_ROUTE_DELIVERED) {
			*(route.end == FS_ROUTE_UNKNOWN ? &s->unknown : &s->broken) += weight;
			s->failures[row * s->row_bytes + lid / 8] |= 1 << lid % 8;
			s->homes[row].any_failure = true;
		}
		if (s->on_walk)
			s->on_walk(s, &route, source, sl, weight);
	}
}

static void walk_each(struct fs_survey *s, uint32_t row, uint32_t first)
{
	const struct fs_survey_home *home = &s->homes[row];

	for (uint32_t i = first; i < home->count; i++)
		if (home->sources[i] != s->destination)
			walk(s, row, home->sources[i], 1);
}

/* A switch's own port 0 and its hosts enter at different ports, but fail alike. */
static void walk_shared(struct fs_survey *s, uint32_t row, uint32_t weight)
{
	const fs_id *sources = s->homes[row].sources;

	walk(s, row, sources[sources[0] == s->destination], weight);
}

static void mark_discarding_paths(struct fs_survey *s)
{
	for (uint32_t i = s->g.switch_count; i--;) {
		uint32_t at = s->tree.order[i];
		const struct fs_route_step *step = &s->tree.steps[at];

		/* A loop has no order to go by. */
		s->homes[at].path_discards =
			!(step->next & FS_NEXT_END) &&
			(step->end == FS_ROUTE_LOOP || s->homes[step->next].discards ||
			 s->homes[step->next].path_discards);
	}
}

static void survey_lid(struct fs_survey *s, uint32_t lid, bool any_discards)
{
	uint32_t count = s->g.switch_count;
	uint32_t own = s->alone[s->destination] ? FS_NONE : switch_of(s, s->destination);
	const struct fs_route_step *steps = s->tree.steps;

	fs_route_tree_build(&s->tree, &s->g, s->destination, lid);
	if (any_discards)
		mark_discarding_paths(s);
	for (uint32_t at = 0; at < count; at++) {
		const struct fs_survey_home *home = &s->homes[at];
		uint32_t sources = home->shared - (at == own);
		bool delivered =
			steps[at].end == FS_ROUTE_DELIVERED && steps[at].hops <= FS_SURVEY_MAX_HOPS;

		s->flow[at] = s->starts[at] = delivered && !home->path_discards ? sources : 0;
		if (!delivered && sources && !home->path_discards)
			walk_shared(s, at, sources);
		if (home->path_discards || home->count > home->shared)
			walk_each(s, at, home->path_discards ? 0 : home->shared);
	}
	walk_each(s, count, 0);
	s->routes += (uint64_t)(s->end_count - 1) * __builtin_popcount(s->service_levels);
	if (!s->on_tree)
		return;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = s->tree.order[i];

		if (s->flow[at] && !(steps[at].next & FS_NEXT_END))
			s->flow[steps[at].next] += s->flow[at];
	}
	s->on_tree(s);
}

void fs_survey_run(struct fs_survey *s)
{
	bool any_discards = false;

	for (uint32_t i = 0; i < s->g.switch_count; i++)
		any_discards |= s->homes[i].discards;
	for (uint32_t i = 0; i < s->end_count; i++) {
		s->destination = s->by_lid[i];
		fs_for_each_lid(lid, &s->f->ports[s->destination])
			survey_lid(s, lid, any_discards);
		if (s->progress && (i + 1) % PROGRESS_STEP == 0) {
			char text[64];

			snprintf(text, sizeof(text), "following routes: %u of %u destinations",
				 i + 1, s->end_count);
			s->progress(text);
		}
	}
	if (s->progress)
		s->progress(NULL);
}

const uint8_t *fs_survey_suspects(const struct fs_survey *s, fs_id source)
{
	uint32_t row = home_row(s, source);

	return s->homes[row].any_failure ? &s->failures[row * s->row_bytes] : NULL;
}

void fs_survey_free(struct fs_survey *s)
{
	fs_route_tree_free(&s->tree);
	fs_route_graph_free(&s->g);
	fs_arena_free(&s->arena);
	free(s->failures);
}

/* Hosts on one switch share their route to a destination, so each such group is walked once. */
#include "analysis/paths.h"

#include <stdlib.h>

#include "util/array.h"

struct source {
	uint32_t at; /* a switch of the graph */
	uint32_t count;
	fs_id ports[2]; /* two of them, so that one is not the destination */
};

struct walker {
	struct fs_paths *paths;
	const struct fs_fabric *f;
	struct fs_route_graph graph;
	struct fs_map faults;
};

const char *fs_route_end_name(enum fs_route_end end)
{
	static const char *const names[] = { "delivered", "unknown", "hole",   "dead-port",
					     "wrong-end", "loop",    "dropped" };

	return names[end];
}

const char *fs_route_end_words(enum fs_route_end end)
{
	static const char *const words[] = {
		"delivers it",
		"has a table or a port that was not read",
		"has no entry for the destination",
		"sends it to a port that is down",
		"delivers it to the wrong port",
		"sends it round a loop",
		"drops its service level",
	};

	return words[end];
}

static void note_fault(struct walker *w, struct fs_job_fault fault)
{
	struct fs_paths *paths = w->paths;
	uint64_t key = (uint64_t)fault.node << 8 | fault.end;
	fs_id known = fs_map_get(&w->faults, key);

	*(fault.end == FS_ROUTE_UNKNOWN ? &paths->unknown : &paths->broken) += fault.pairs;
	if (known != FS_NONE)
		paths->faults[known].pairs += fault.pairs;
	else if (!fs_map_put(&w->faults, key, paths->fault_count) &&
		 FS_APPEND(paths->faults, paths->fault_count))
		paths->faults[paths->fault_count - 1] = fault;
	else
		paths->arena.failed = true;
}

/* The slow way, for the few routes that fail. */
static void trace_fault(struct walker *w, fs_id source, fs_id destination, uint32_t pairs)
{
	const struct fs_port *ports = w->f->ports;
	struct fs_route route;
	fs_id node = ports[source].node;

	fs_route_walk(w->f, source, ports[destination].lid, FS_ANY_SL, &route);
	for (unsigned i = 0; i < route.hop_count; i++) {
		node = ports[route.hops[i].entry].node;
		if (route.hops[i].exit != FS_NONE)
			w->paths->crossed[route.hops[i].exit] = true;
	}
	if (route.end == FS_ROUTE_DELIVERED && route.arrival == destination)
		w->paths->routed += pairs;
	else
		note_fault(w, (struct fs_job_fault){ route.end ?: FS_ROUTE_WRONG_END, node, source,
						     destination, pairs });
}

/* Adds `count` flows from a switch to a port, if the tables lead there. */
static inline bool push(const struct fs_route_graph *g, uint32_t at, fs_id destination,
			uint32_t lid, uint32_t count, uint32_t *flows)
{
	fs_id exits[FS_ROUTE_MAX_HOPS];
	unsigned hops = 0;

	while (at < FS_NEXT_END && hops < FS_ROUTE_MAX_HOPS) {
		const struct fs_route_switch *s = &g->switches[at];
		unsigned exit = fs_table_byte(s->sw->lft, lid, FS_NO_PORT);

		exits[hops++] = s->first_port + exit;
		at = fs_route_next(g, s, exit);
	}
	if (at != (FS_NEXT_END | destination))
		return false;
	while (hops)
		flows[exits[--hops]] += count;
	return true;
}

/* A switch of the graph, or FS_NONE for a host that is cabled to another. */
static uint32_t first_switch(const struct walker *w, fs_id port)
{
	return w->graph.switch_of_node[w->f->ports[w->f->ports[port].peer].node];
}

static void walk_rail(struct walker *w, const fs_id *ends, uint32_t count, struct source *sources,
		      uint32_t *source_of)
{
	struct fs_paths *paths = w->paths;
	uint32_t source_count = 0;

	memset(source_of, 0xff, w->graph.switch_count * sizeof(*source_of));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = first_switch(w, ends[i]);
		fs_id next = ends[(i + 1) % count];

		paths->crossed[ends[i]] = true;
		push(&w->graph, at, next, w->f->ports[next].lid, 1, paths->ring.flows);
		if (at != FS_NONE && source_of[at] != FS_NONE) {
			sources[source_of[at]].count++;
			sources[source_of[at]].ports[1] = ends[i];
			continue;
		}
		if (at != FS_NONE)
			source_of[at] = source_count;
		sources[source_count++] = (struct source){ at, 1, { ends[i] } };
	}
	/* Sources outermost: neighbouring LIDs then come from the same cache lines. */
	for (const struct source *s = sources; s < sources + source_count; s++)
		for (uint32_t i = 0; i < count; i++) {
			const struct fs_port *to = &w->f->ports[ends[i]];
			bool among = s->at == FS_NONE
					     ? s->ports[0] == ends[i]
					     : to->peer - w->graph.switches[s->at].first_port <=
						       w->graph.switches[s->at].num_ports;
			uint32_t pairs = s->count - among;

			if (push(&w->graph, s->at, ends[i], to->lid, pairs,
				 paths->all_to_all.flows))
				paths->routed += pairs;
			else if (pairs)
				trace_fault(w, s->ports[s->ports[0] == ends[i]], ends[i], pairs);
		}
	paths->pairs += (uint64_t)count * (count - 1);
}

static void sum_up(struct fs_traffic *traffic, const struct fs_fabric *f, uint32_t fair)
{
	traffic->fair = fair;
	for (fs_id id = 0; id < f->port_count; id++) {
		if (!traffic->flows[id] || !fs_port_on_switch(f, fs_port_peer(f, &f->ports[id])))
			continue;
		traffic->links++;
		traffic->collisions += traffic->flows[id] > fair;
		traffic->most = FS_MAX(traffic->most, traffic->flows[id]);
	}
}

static void mark_crossed(struct fs_paths *paths, const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id], *far = fs_port_peer(f, port);

		if (!far || (!paths->all_to_all.flows[id] && !paths->crossed[id]))
			continue;
		paths->crossed[id] = paths->crossed[port->peer] = true;
		paths->crossed[id - port->num] = paths->crossed[port->peer - far->num] = true;
	}
}

int fs_paths_find(struct fs_paths *paths, const struct fs_job *job)
{
	const struct fs_fabric *f = job->f;
	struct walker w = { paths, f };

	*paths = (struct fs_paths){ 0 };
	if (fs_route_graph_init(&w.graph, f))
		return -ENOMEM;
	struct source *sources = FS_NEW(&paths->arena, struct source, job->host_count);
	uint32_t *source_of = FS_NEW(&paths->arena, uint32_t, w.graph.switch_count + 1);

	paths->ring.flows = FS_NEW(&paths->arena, uint32_t, f->port_count);
	paths->all_to_all.flows = FS_NEW(&paths->arena, uint32_t, f->port_count);
	paths->crossed = FS_NEW(&paths->arena, bool, f->port_count);
	for (uint32_t rail = 0; rail < job->rail_count && !paths->arena.failed; rail++)
		walk_rail(&w, job->ends + rail * job->host_count, job->host_count, sources,
			  source_of);
	if (!paths->arena.failed) {
		sum_up(&paths->ring, f, 1);
		sum_up(&paths->all_to_all, f, job->host_count - 1);
		mark_crossed(paths, f);
	}
	fs_map_free(&w.faults);
	fs_route_graph_free(&w.graph);
	return paths->arena.failed ? -ENOMEM : 0;
}

void fs_paths_free(struct fs_paths *paths)
{
	free(paths->faults);
	fs_arena_free(&paths->arena);
	*paths = (struct fs_paths){ 0 };
}

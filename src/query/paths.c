/*
 * The flows to one destination advance together, a hop at a time, and merge where they meet. Only
 * if some do not arrive is each switch's route followed on its own.
 */
#include <stdlib.h>

#include "query/describe.h"
#include "query/paths_private.h"
#include "util/array.h"

struct source {
	uint32_t at; /* a switch of the graph */
	uint32_t count;
	fs_id ports[2]; /* two of them, so that one is not the destination */
};

struct flow {
	uint32_t at, count; /* a switch of the graph, or a port */
};

struct walker {
	struct fs_paths *paths;
	const struct fs_fabric *f;
	struct fs_route_graph graph;
	struct fs_map faults;
	struct source *sources;
	uint32_t source_count;
	uint32_t *source_of; /* by switch: its source, or FS_NONE */
	uint32_t *arriving;  /* by switch: the flows of the next hop */
	struct flow *front;
	struct flow *exits; /* that the flows to one destination take */
	uint32_t exit_room;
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
	else if (FS_APPEND(paths->faults, paths->fault_count) &&
		 !fs_map_put(&w->faults, key, paths->fault_count - 1))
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
			uint32_t count, double *loads)
{
	fs_id exits[FS_ROUTE_MAX_HOPS];
	unsigned hops = fs_follow_tables(g, at, destination, exits);

	for (unsigned i = 0; i < hops; i++)
		loads[exits[i]] += count;
	return hops;
}

/* Adds the flows from all sources to a port. Adds none, and returns false, unless all arrive. */
static bool push_all(struct walker *w, fs_id destination)
{
	const struct fs_route_graph *g = &w->graph;
	uint32_t lid = w->f->ports[destination].lid,
		 home = fs_route_first_switch(&w->graph, destination);
	uint32_t count = 0, exit_count = 0;
	bool sound = true;

	for (const struct source *s = w->sources; s < w->sources + w->source_count; s++) {
		sound &= s->at != FS_NONE;
		if (s->count > (s->at == home))
			w->front[count++] = (struct flow){ s->at, s->count - (s->at == home) };
	}
	for (unsigned hops = 0; count && sound; hops++) {
		uint32_t next_count = 0;

		if (hops == FS_ROUTE_MAX_HOPS || count > w->exit_room - exit_count)
			return false;
		for (uint32_t i = 0; i < count; i++) {
			struct flow flow = w->front[i];
			const struct fs_route_switch *s = &g->switches[flow.at];
			unsigned exit = fs_route_exit(s, lid);
			uint32_t next = fs_route_next(g, s, exit);

			w->exits[exit_count++] = (struct flow){ s->first_port + exit, flow.count };
			if (next >= FS_NEXT_END) {
				sound &= next == (FS_NEXT_END | destination);
				continue;
			}
			if (!w->arriving[next])
				w->front[next_count++].at = next;
			w->arriving[next] += flow.count;
		}
		count = next_count;
		for (struct flow *flow = w->front; flow < w->front + count; flow++) {
			flow->count = w->arriving[flow->at];
			w->arriving[flow->at] = 0;
		}
	}
	for (uint32_t i = 0; sound && i < exit_count; i++)
		w->paths->all_to_all.loads[w->exits[i].at] += w->exits[i].count;
	return sound;
}

static void push_each(struct walker *w, fs_id destination)
{
	uint32_t home = fs_route_first_switch(&w->graph, destination);

	for (const struct source *s = w->sources; s < w->sources + w->source_count; s++) {
		uint32_t pairs =
			s->count - (s->at == FS_NONE ? s->ports[0] == destination : s->at == home);

		if (push(&w->graph, s->at, destination, pairs, w->paths->all_to_all.loads))
			w->paths->routed += pairs;
		else if (pairs)
			trace_fault(w, s->ports[s->ports[0] == destination], destination, pairs);
	}
}

static void add_source(struct walker *w, fs_id port)
{
	uint32_t at = fs_route_first_switch(&w->graph, port);

	if (at != FS_NONE && w->source_of[at] != FS_NONE) {
		w->sources[w->source_of[at]].count++;
		w->sources[w->source_of[at]].ports[1] = port;
		return;
	}
	if (at != FS_NONE)
		w->source_of[at] = w->source_count;
	w->sources[w->source_count++] = (struct source){ at, 1, { port } };
}

static void walk_ring(struct walker *w, const fs_id *ends, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		push(&w->graph, fs_route_first_switch(&w->graph, ends[i]), ends[(i + 1) % count], 1,
		     w->paths->ring.loads);
}

static void walk_all(struct walker *w, const fs_id *ends, uint32_t count)
{
	memset(w->source_of, 0xff, w->graph.switch_count * sizeof(*w->source_of));
	w->source_count = 0;
	for (uint32_t i = 0; i < count; i++)
		add_source(w, ends[i]);
	for (uint32_t i = 0; i < count; i++) {
		if (push_all(w, ends[i]))
			w->paths->routed += count - 1;
		else
			push_each(w, ends[i]);
	}
}

static int walk_tables(struct fs_paths *paths, const struct fs_job *job, bool only_ring)
{
	struct walker w = { .paths = paths, .f = job->f };

	if (fs_route_graph_init(&w.graph, job->f))
		return -ENOMEM;
	w.sources = FS_NEW(&paths->arena, struct source, job->host_count);
	w.source_of = FS_NEW(&paths->arena, uint32_t, w.graph.switch_count + 1);
	w.arriving = FS_NEW(&paths->arena, uint32_t, w.graph.switch_count + 1);
	w.front = FS_NEW(&paths->arena, struct flow, job->host_count);
	w.exit_room = 16 * job->host_count;
	w.exits = FS_NEW(&paths->arena, struct flow, w.exit_room);
	for (uint32_t rail = 0; rail < job->rail_count && !paths->arena.failed; rail++) {
		const fs_id *ends = job->ends + (size_t)rail * job->host_count;

		walk_ring(&w, ends, job->host_count);
		if (!only_ring)
			walk_all(&w, ends, job->host_count);
	}
	fs_map_free(&w.faults);
	fs_route_graph_free(&w.graph);
	return paths->arena.failed ? -ENOMEM : 0;
}

/* Under adaptive routing the tables' own paths stay crossed, but their flows move. */
static void forget_loads(struct fs_paths *paths, const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++) {
		paths->crossed[id] |= paths->all_to_all.loads[id] > 0;
		paths->all_to_all.loads[id] = paths->ring.loads[id] = 0;
	}
}

/* A host's link carries the same each way. A port that stands in on a second rail has twice that.
 */
static void load_host_links(struct fs_traffic *traffic, const struct fs_job *job)
{
	const fs_id *last = job->ends + (size_t)job->rail_count * job->host_count;

	for (const fs_id *end = job->ends; end < last; end++) {
		fs_id peer = job->f->ports[*end].peer;

		traffic->loads[*end] += traffic->fair;
		if (fs_port_on_switch(job->f, &job->f->ports[peer]))
			traffic->loads[peer] = traffic->loads[*end];
	}
}

/* Cables that were not read may join what seems apart. */
static void count_without_tables(struct fs_paths *paths, const struct fs_fabric *f)
{
	if (!fs_topology_is_partial(f) && !fs_count_unread_switches(f))
		paths->broken = paths->severed.count;
	paths->unknown = paths->pairs - paths->broken;
}

static void mark_crossed(struct fs_paths *paths, const struct fs_job *job)
{
	const struct fs_fabric *f = job->f;

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id], *far = fs_port_peer(f, port);

		if (!far || (!paths->all_to_all.loads[id] && !paths->crossed[id]))
			continue;
		paths->crossed[id] = paths->crossed[port->peer] = true;
		paths->crossed[id - port->num] = paths->crossed[port->peer - far->num] = true;
	}
	for (fs_id id = 0; id < f->port_count; id++) {
		paths->crossed[id] |= job->idle[id];
		if (job->idle[id] && f->ports[id].peer != FS_NONE)
			paths->crossed[f->ports[id].peer] = true;
	}
}

static void start_traffic(struct fs_traffic *traffic, struct fs_paths *paths,
			  const struct fs_fabric *f, uint32_t fair)
{
	traffic->loads = FS_NEW(&paths->arena, double, f->port_count);
	traffic->flows = FS_NEW(&paths->arena, uint32_t, f->port_count);
	traffic->fair = fair;
}

static int start(struct fs_paths *paths, const struct fs_job *job)
{
	const struct fs_fabric *f = job->f;

	*paths = (struct fs_paths){
		/* Two adapters on one cable need none. */
		.has_tables = f->content & FS_HAS_ROUTES || !fs_fabric_counts(f).switches,
		.pairs = (uint64_t)job->rail_count * job->host_count * (job->host_count - 1),
	};
	paths->is_spread = !paths->has_tables || fs_fabric_adaptive(f) == FS_ADAPTIVE_ON;
	for (uint32_t i = 0; i < job->rail_count * job->host_count; i++)
		paths->best_gbps =
			FS_MAX(paths->best_gbps, fs_link_gbps(f, &f->ports[job->ends[i]]));
	start_traffic(&paths->ring, paths, f, 1);
	start_traffic(&paths->all_to_all, paths, f, job->host_count - 1);
	paths->crossed = FS_NEW(&paths->arena, bool, f->port_count);
	return paths->arena.failed ? -ENOMEM : 0;
}

int fs_paths_find_ring(struct fs_paths *paths, const struct fs_job *job)
{
	if (start(paths, job) ||
	    (paths->is_spread ? fs_paths_spread(paths, job, true) : walk_tables(paths, job, true)))
		return -ENOMEM;
	load_host_links(&paths->ring, job);
	fs_traffic_weigh(&paths->ring, paths, job->f);
	return 0;
}

int fs_paths_find(struct fs_paths *paths, const struct fs_job *job)
{
	if (start(paths, job) || (paths->has_tables && walk_tables(paths, job, false)))
		return -ENOMEM;
	if (paths->is_spread) {
		forget_loads(paths, job->f);
		if (fs_paths_spread(paths, job, false))
			return -ENOMEM;
	}
	if (!paths->has_tables)
		count_without_tables(paths, job->f);
	load_host_links(&paths->ring, job);
	load_host_links(&paths->all_to_all, job);
	fs_traffic_weigh(&paths->ring, paths, job->f);
	fs_traffic_weigh(&paths->all_to_all, paths, job->f);
	mark_crossed(paths, job);
	return 0;
}

void fs_paths_free(struct fs_paths *paths)
{
	free(paths->faults);
	fs_arena_free(&paths->arena);
	*paths = (struct fs_paths){ 0 };
}

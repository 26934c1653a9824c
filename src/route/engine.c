/* All routes between hosts: the block pass first, then a tree for each LID that it left. */
#include <stdlib.h>

#include "route/blocks.h"
#include "util/array.h"
#include "util/parallel.h"

/* Below this many table entries a thread costs more than it saves. */
enum { ENTRIES_PER_THREAD = 1 << 18, MAX_THREADS = 16 };

/* One thread's share of the result. */
struct worker {
	struct fs_routes sum;
	struct fs_map fault_by_place;
	struct fs_route_flows flows;
	struct fs_route_tree tree;
	uint8_t *worst; /* by switch, over one destination's LIDs: DELIVERED, UNKNOWN or HOLE */
	bool failed;
};

struct engine {
	struct fs_route_blocks blocks;
	const struct fs_route_graph *g;
	fs_id *destinations; /* the graph's hosts, then the other end ports */
	uint32_t destination_count;
	uint64_t *sound; /* by block */
	struct worker workers[MAX_THREADS];
};

/* A fault with no `first_destination` adds paths to a LID that is counted already. */
static void add_fault(struct worker *w, const struct fs_route_fault *new)
{
	uint64_t key = (uint64_t) new->node << 32 | new->exit << 16 | new->end << 8 | new->to_hosts;
	fs_id id = fs_map_get(&w->fault_by_place, key);

	if (id == FS_NONE) {
		struct fs_route_fault *fault = FS_APPEND(w->sum.faults, w->sum.fault_count);

		if (fault)
			*fault = *new;
		w->failed |= !fault || fs_map_put(&w->fault_by_place, key, w->sum.fault_count - 1);
		return;
	}
	struct fs_route_fault *fault = &w->sum.faults[id];
	bool same_lid = new->first_destination == FS_NONE;

	fault->paths += new->paths;
	if (same_lid)
		return;
	fault->lid_count += new->lid_count;
	fault->lid_hash += new->lid_hash;
	if ((FS_COMPARE(new->first_lid, fault->first_lid)
		     ?: FS_COMPARE(new->first_destination, fault->first_destination)) < 0) {
		fault->first_lid = new->first_lid;
		fault->first_destination = new->first_destination;
		fault->first_source = new->first_source;
	}
}

static fs_id a_host_on(const struct fs_route_graph *g, const struct fs_route_switch *s,
		       fs_id except)
{
	for (unsigned exit = 1;; exit++) {
		fs_id peer = g->f->ports[s->first_port + exit].peer;

		if (peer != except && fs_route_is_host(g, peer))
			return peer;
	}
}

static void account_tree(struct worker *w, const struct fs_route_graph *g, fs_id destination,
			 uint32_t home)
{
	enum { REPORTED = 0x80 };
	const struct fs_route_step *steps = w->tree.steps;
	bool to_host = home != FS_NONE, any_fault = false;

	for (uint32_t i = 0; i < g->switch_count; i++) {
		const struct fs_route_step *step = &steps[i];
		uint32_t sources = g->switches[i].hosts - (i == home);
		fs_id port = g->switches[i].first_port + step->exit;

		if (step->end == FS_ROUTE_DELIVERED && step->hosts && to_host) {
			w->sum.paths[port] += step->hosts;
			if (step->hops > 1)
				w->sum.turns[port * w->sum.turn_words +
					     steps[step->next].exit / 64] |=
					FS_BIT(steps[step->next].exit % 64);
		}
		if (step->end == FS_ROUTE_DELIVERED || !sources)
			continue;
		bool first = !(w->worst[step->last] & REPORTED);

		add_fault(w,
			  &(struct fs_route_fault){
				  step->end, steps[step->last].exit, to_host,
				  g->switches[step->last].node, sources, 1, w->tree.lid,
				  fs_mix(w->tree.lid), first ? destination : FS_NONE,
				  first ? a_host_on(g, &g->switches[i], destination) : FS_NONE });
		w->worst[step->last] |= REPORTED;
		w->worst[i] = (w->worst[i] & REPORTED) |
			      FS_MAX(w->worst[i] & ~REPORTED, FS_MIN(step->end, FS_ROUTE_HOLE));
		any_fault = true;
	}
	for (uint32_t i = 0; any_fault && i < g->switch_count; i++)
		w->worst[i] &= ~REPORTED;
}

static void resolve_destination(void *context, size_t item, unsigned thread)
{
	struct engine *e = context;
	const struct fs_route_graph *g = e->g;
	struct worker *w = &e->workers[thread];
	fs_id destination = e->destinations[item];
	const struct fs_port *port = &g->f->ports[destination];
	uint32_t home = item < g->host_count ? fs_route_first_switch(g, destination) : FS_NONE;
	bool any_tree = false;

	fs_for_each_lid(lid, port) {
		if (e->sound[lid / FS_ROUTE_BLOCK] >> lid % FS_ROUTE_BLOCK & 1)
			continue;
		fs_route_tree_build(&w->tree, g, destination, lid);
		fs_route_tree_count(&w->tree, g, destination);
		account_tree(w, g, destination, home);
		any_tree = true;
	}
	if (!any_tree || !w->sum.fault_count)
		return;
	for (uint32_t i = 0; i < g->switch_count; i++) {
		if (w->worst[i] && home != FS_NONE)
			*(w->worst[i] == FS_ROUTE_UNKNOWN ? &w->sum.unknown : &w->sum.broken) +=
				g->switches[i].hosts - (i == home);
		w->worst[i] = FS_ROUTE_DELIVERED;
	}
}

static void pass_block(void *context, size_t item, unsigned thread)
{
	struct engine *e = context;
	struct worker *w = &e->workers[thread];

	for (size_t lid = item * FS_ROUTE_BLOCK; lid < (item + 1) * FS_ROUTE_BLOCK; lid++) {
		if (e->blocks.owners[lid] == FS_NONE)
			continue;
		e->sound[item] = fs_route_block_pass(&e->blocks, &w->flows, item * FS_ROUTE_BLOCK,
						     w->sum.paths, w->sum.turns);
		return;
	}
}

/* Returns the number of blocks that the destinations' LIDs span. */
static uint32_t list_destinations(struct engine *e, struct fs_arena *arena)
{
	const struct fs_fabric *f = e->g->f;
	uint32_t end = 0;

	e->destinations = FS_NEW(arena, fs_id, f->port_count);
	if (!e->destinations)
		return 0;
	for (uint32_t i = 0; i < e->g->host_count; i++)
		e->destinations[e->destination_count++] = e->g->hosts[i];
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];

		for (unsigned num = 0;
		     node->type != FS_ADAPTER && num <= (node->sw ? 0U : node->num_ports); num++) {
			const struct fs_port *port = &f->ports[node->first_port + num];

			if (fs_port_is_addressed(f, port) && fs_port_usable(port) &&
			    fs_plane_at(f, port) == e->g->plane)
				e->destinations[e->destination_count++] = fs_port_id(f, port);
		}
	}
	for (uint32_t i = 0; i < e->destination_count; i++)
		end = FS_MAX(end, f->ports[e->destinations[i]].lid +
					  (1U << f->ports[e->destinations[i]].lmc));
	return end / FS_ROUTE_BLOCK + 1;
}

/* A LID that two ports claim gets no owner, so each of them gets a tree. */
static void list_owners(struct engine *e, uint32_t block_count, struct fs_arena *arena)
{
	size_t lid_count = (size_t)block_count * FS_ROUTE_BLOCK;
	fs_id *owners = FS_NEW(arena, fs_id, lid_count);
	uint8_t *of_host = FS_NEW(arena, uint8_t, lid_count),
		*claimed = FS_NEW(arena, uint8_t, lid_count);

	if (arena->failed)
		return;
	for (size_t lid = 0; lid < lid_count; lid++)
		owners[lid] = FS_NONE;
	for (uint32_t i = 0; i < e->destination_count; i++) {
		const struct fs_port *port = &e->g->f->ports[e->destinations[i]];

		fs_for_each_lid(lid, port) {
			owners[lid] = claimed[lid] ? FS_NONE : e->destinations[i];
			of_host[lid] = !claimed[lid] && i < e->g->host_count;
			claimed[lid] = true;
		}
	}
	e->blocks.owners = owners;
	e->blocks.of_host = of_host;
}

static int start_worker(struct worker *w, const struct engine *e, struct fs_arena *arena)
{
	size_t ports = e->g->f->port_count + 1;

	w->sum.turn_words = e->blocks.turn_words;
	w->sum.paths = calloc(ports, sizeof(uint64_t));
	w->sum.turns = calloc(ports, w->sum.turn_words * sizeof(uint64_t));
	w->worst = FS_NEW(arena, uint8_t, e->g->switch_count);
	if (!w->sum.paths || !w->sum.turns)
		return -ENOMEM;
	return fs_route_flows_init(&w->flows, e->g, arena) ?: fs_route_tree_init(&w->tree, e->g);
}

static void add_worker(struct worker *total, const struct worker *w, size_t port_count)
{
	total->sum.broken += w->sum.broken;
	total->sum.unknown += w->sum.unknown;
	total->failed |= w->failed;
	for (size_t i = 0; i < port_count; i++)
		total->sum.paths[i] += w->sum.paths[i];
	for (size_t i = 0; i < port_count * w->sum.turn_words; i++)
		total->sum.turns[i] |= w->sum.turns[i];
	for (uint32_t i = 0; i < w->sum.fault_count; i++)
		add_fault(total, &w->sum.faults[i]);
}

static int compare_faults(const void *a, const void *b)
{
	const struct fs_route_fault *x = a, *y = b;

	return y->to_hosts - x->to_hosts ?: x->end - y->end ?: FS_COMPARE(x->lid_hash, y->lid_hash)
	       ?: FS_COMPARE(x->node, y->node) ?: x->exit - y->exit;
}

static int analyse(struct fs_routes *routes, const struct fs_route_graph *g,
		   enum fs_route_method method)
{
	struct engine e = { { .g = g, .turn_words = 1, .vectors = method == FS_ROUTES_TUNED }, g };
	struct fs_arena arena = { 0 };
	uint32_t block_count = list_destinations(&e, &arena);
	size_t worth =
		(size_t)g->switch_count * block_count * FS_ROUTE_BLOCK / ENTRIES_PER_THREAD + 1;
	unsigned threads = method == FS_ROUTES_SCALAR
				   ? 1
				   : FS_MIN(FS_MIN(worth, MAX_THREADS), fs_thread_count());

	for (uint32_t i = 0; i < g->switch_count; i++)
		e.blocks.turn_words =
			FS_MAX(e.blocks.turn_words, g->switches[i].num_ports / 64 + 1);
	list_owners(&e, block_count, &arena);
	e.sound = FS_NEW(&arena, uint64_t, block_count);
	int status = fs_route_blocks_init(&e.blocks, &arena);

	for (unsigned i = 0; i < threads && !status; i++)
		status = start_worker(&e.workers[i], &e, &arena);
	if (!status && method != FS_ROUTES_SCALAR && g->host_count <= FS_ROUTE_BLOCK_MAX_HOSTS)
		fs_parallel_for(block_count, threads, pass_block, &e);
	if (!status)
		fs_parallel_for(e.destination_count, threads, resolve_destination, &e);
	for (unsigned i = 1; i < threads && !status; i++)
		add_worker(&e.workers[0], &e.workers[i], g->f->port_count);
	*routes = e.workers[0].sum;
	routes->pairs = (uint64_t)g->host_count * (g->host_count - !!g->host_count);
	routes->routed = routes->pairs - routes->broken - routes->unknown;
	FS_SORT(routes->faults, routes->fault_count, compare_faults);
	status = status ?: e.workers[0].failed ? -ENOMEM : 0;
	for (unsigned i = 0; i < threads; i++) {
		if (i || status)
			fs_routes_free(i ? &e.workers[i].sum : routes);
		fs_map_free(&e.workers[i].fault_by_place);
		fs_route_tree_free(&e.workers[i].tree);
	}
	fs_arena_free(&arena);
	return status;
}

/* Makes `own`, which has arrays of its own for both, the graph with only one plane's hosts. */
static void keep_plane(struct fs_route_graph *own, const struct fs_route_graph *g, unsigned plane)
{
	own->plane = plane;
	own->host_count = 0;
	for (uint32_t i = 0; i < g->host_count; i++)
		if (fs_plane_at(g->f, &g->f->ports[g->hosts[i]]) == plane)
			own->hosts[own->host_count++] = g->hosts[i];
	for (uint32_t i = 0; i < g->switch_count; i++) {
		own->switches[i] = g->switches[i];
		if (g->f->planes->nodes[g->switches[i].node].plane != plane)
			own->switches[i].hosts = 0;
	}
}

/* No two planes share a switch, so no two of their faults are at one place. */
static int add_plane(struct fs_routes *sum, const struct fs_routes *part, size_t port_count)
{
	uint32_t first = sum->fault_count;

	sum->pairs += part->pairs;
	sum->routed += part->routed;
	sum->broken += part->broken;
	sum->unknown += part->unknown;
	for (size_t i = 0; i < port_count; i++)
		sum->paths[i] += part->paths[i];
	for (size_t i = 0; i < port_count * sum->turn_words; i++)
		sum->turns[i] |= part->turns[i];
	if (part->fault_count && !FS_EXTEND(sum->faults, sum->fault_count, part->fault_count))
		return -ENOMEM;
	for (uint32_t i = 0; i < part->fault_count; i++)
		sum->faults[first + i] = part->faults[i];
	return 0;
}

/* Plane 0 holds the switches that no port with planes leads to. */
static int analyse_planes(struct fs_routes *routes, const struct fs_route_graph *g,
			  enum fs_route_method method)
{
	struct fs_route_graph own = *g;
	struct fs_arena arena = { 0 };

	*routes = (struct fs_routes){ 0 };
	own.hosts = FS_NEW(&arena, fs_id, g->host_count + 1);
	own.switches = FS_NEW(&arena, struct fs_route_switch, g->switch_count + 1);
	int status = arena.failed ? -ENOMEM : 0;

	for (unsigned plane = 0; !status && plane <= g->f->planes->count; plane++) {
		struct fs_routes part = { 0 };

		keep_plane(&own, g, plane);
		status = analyse(plane ? &part : routes, &own, method);
		if (!status && plane)
			status = add_plane(routes, &part, g->f->port_count);
		fs_routes_free(&part);
	}
	FS_SORT(routes->faults, routes->fault_count, compare_faults);
	if (status)
		fs_routes_free(routes);
	fs_arena_free(&arena);
	return status;
}

int fs_routes_analyse(struct fs_routes *routes, const struct fs_route_graph *g,
		      enum fs_route_method method)
{
	return g->f->planes ? analyse_planes(routes, g, method) : analyse(routes, g, method);
}

void fs_routes_free(struct fs_routes *routes)
{
	free(routes->faults);
	free(routes->paths);
	free(routes->turns);
	*routes = (struct fs_routes){ 0 };
}

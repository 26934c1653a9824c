/* Finds the cycles of a channel dependency graph. */
#include <stdlib.h>

#include "report/walk/channels.h"
#include "util/array.h"

enum { OUT, IN };

struct vertex {
	uint32_t name;	    /* as in an arc */
	uint32_t first[2];  /* in `neighbours`; they end where the next vertex's begin */
	uint32_t degree[2]; /* counting only the vertices that are left */
	uint32_t number, parent;
	bool gone, placed, passed;
};

struct graph {
	struct vertex *vertices;
	uint32_t count;
	uint32_t *neighbours[2], *queue;
};

#define EACH_NEIGHBOUR(far, g, v, direction)                                             \
	for (const uint32_t *(far) = &(g)->neighbours[direction][(v)->first[direction]]; \
	     (far) < &(g)->neighbours[direction][(v)[1].first[direction]]; (far)++)

static int build(struct graph *g, const struct fs_channel_arc *arcs, uint32_t count,
		 uint32_t port_count, struct fs_arena *arena)
{
	uint32_t *lanes = FS_NEW(arena, uint32_t, port_count);
	uint32_t *base = FS_NEW(arena, uint32_t, port_count);

	if (arena->failed)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		lanes[arcs[i].from / FS_LANES] |= 1U << arcs[i].from % FS_LANES;
		lanes[arcs[i].to / FS_LANES] |= 1U << arcs[i].to % FS_LANES;
	}
	for (uint32_t port = 0; port < port_count; port++) {
		base[port] = g->count;
		g->count += __builtin_popcount(lanes[port]);
	}
	g->vertices = FS_NEW(arena, struct vertex, g->count + 1);
	g->queue = FS_NEW(arena, uint32_t, g->count);
	g->neighbours[OUT] = FS_NEW(arena, uint32_t, count);
	g->neighbours[IN] = FS_NEW(arena, uint32_t, count);
	if (arena->failed)
		return -ENOMEM;
	/* The first pass counts each vertex's arcs, and the second places them. */
	for (unsigned pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < count; i++) {
			uint32_t names[2] = { arcs[i].from, arcs[i].to }, ids[2];

			for (unsigned direction = OUT; direction <= IN; direction++)
				ids[direction] = base[names[direction] / FS_LANES] +
						 __builtin_popcount(
							 lanes[names[direction] / FS_LANES] &
							 ((1U << names[direction] % FS_LANES) - 1));
			for (unsigned direction = OUT; direction <= IN; direction++) {
				struct vertex *v = &g->vertices[ids[direction]];

				v->name = names[direction];
				if (pass)
					g->neighbours[direction]
						     [v->first[direction] + v->degree[direction]] =
						ids[!direction];
				v->degree[direction]++;
			}
		}
		for (struct vertex *v = g->vertices; !pass && v < g->vertices + g->count; v++) {
			for (unsigned direction = OUT; direction <= IN; direction++) {
				v[1].first[direction] = v->first[direction] + v->degree[direction];
				v->degree[direction] = 0;
			}
		}
	}
	return 0;
}

static void prune(struct graph *g)
{
	uint32_t queued = 0;

	for (uint32_t i = 0; i < g->count; i++) {
		g->vertices[i].gone = !g->vertices[i].degree[OUT] || !g->vertices[i].degree[IN];
		if (g->vertices[i].gone)
			g->queue[queued++] = i;
	}
	for (uint32_t i = 0; i < queued; i++) {
		for (unsigned direction = OUT; direction <= IN; direction++) {
			EACH_NEIGHBOUR(far, g, &g->vertices[g->queue[i]], direction) {
				struct vertex *v = &g->vertices[*far];

				if (!--v->degree[!direction] && !v->gone) {
					v->gone = true;
					g->queue[queued++] = *far;
				}
			}
		}
	}
}

static void gather(struct graph *g, uint32_t start, struct fs_channel_component *component)
{
	g->vertices[start].placed = true;
	g->queue[component->vertices++] = start;
	for (uint32_t i = 0; i < component->vertices; i++) {
		struct vertex *v = &g->vertices[g->queue[i]];

		v->number = i;
		v->parent = FS_NONE;
		component->arcs += v->degree[OUT];
		for (unsigned direction = OUT; direction <= IN; direction++) {
			EACH_NEIGHBOUR(far, g, v, direction) {
				if (g->vertices[*far].gone || g->vertices[*far].placed)
					continue;
				g->vertices[*far].placed = true;
				g->queue[component->vertices++] = *far;
			}
		}
	}
}

/* Every vertex that is left has an arc out, so following arcs from any of them reaches a cycle. */
static uint32_t vertex_on_cycle(struct graph *g, uint32_t at)
{
	while (!g->vertices[at].passed) {
		const uint32_t *next = &g->neighbours[OUT][g->vertices[at].first[OUT]];

		g->vertices[at].passed = true;
		while (g->vertices[*next].gone)
			next++;
		at = *next;
	}
	return at;
}

/* The shortest cycle through `start`. */
static int trace_cycle(struct graph *g, uint32_t start, struct fs_channel_component *component,
		       struct fs_arena *arena)
{
	struct vertex *vertices = g->vertices;
	uint32_t queued = 0, at = start;

	for (uint32_t i = 0; vertices[start].parent == FS_NONE; at = g->queue[i++]) {
		EACH_NEIGHBOUR(far, g, &vertices[at], OUT) {
			if (vertices[*far].gone || vertices[*far].parent != FS_NONE)
				continue;
			vertices[*far].parent = at;
			g->queue[queued++] = *far;
		}
	}
	at = start;
	do
		component->length++;
	while ((at = vertices[at].parent) != start);
	component->cycle = FS_NEW(arena, struct fs_channel, component->length);
	component->numbers = FS_NEW(arena, uint32_t, component->length);
	if (arena->failed)
		return -ENOMEM;
	for (uint32_t i = component->length; i--;) {
		at = vertices[at].parent;
		component->cycle[i] = (struct fs_channel){ vertices[at].name / FS_LANES,
							   vertices[at].name % FS_LANES };
		component->numbers[i] = vertices[at].number;
	}
	return 0;
}

int fs_channels_find_cycles(struct fs_channels *c, const struct fs_channel_arc *arcs,
			    uint32_t count, uint32_t port_count)
{
	struct fs_arena scratch = { 0 };
	struct graph g = { 0 };
	int status = build(&g, arcs, count, port_count, &scratch);

	c->component_count = 0;
	if (!status)
		prune(&g);
	for (uint32_t i = 0; i < g.count && !status; i++) {
		if (g.vertices[i].gone || g.vertices[i].placed)
			continue;
		struct fs_channel_component *component =
			FS_APPEND(c->components, c->component_count);

		if (component)
			gather(&g, i, component);
		status = component ? trace_cycle(&g, vertex_on_cycle(&g, i), component, &c->arena)
				   : -ENOMEM;
	}
	fs_arena_free(&scratch);
	return status;
}

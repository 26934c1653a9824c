/* The forwarding tree of one LID. */
#include <stdlib.h>

#include "route/routes.h"

enum { UNSEEN = 0xff, ON_STACK = 0xfe };

int fs_route_tree_init(struct fs_route_tree *tree, const struct fs_route_graph *g)
{
	*tree = (struct fs_route_tree){ .steps = calloc(g->switch_count + 1, sizeof(*tree->steps)),
					.order =
						calloc(g->switch_count + 1, 2 * sizeof(uint32_t)) };
	if (!tree->steps || !tree->order) {
		fs_route_tree_free(tree);
		return -ENOMEM;
	}
	tree->stack = tree->order + g->switch_count;
	return 0;
}

void fs_route_tree_free(struct fs_route_tree *tree)
{
	free(tree->steps);
	free(tree->order);
	*tree = (struct fs_route_tree){ 0 };
}

static enum fs_route_end ending(const struct fs_route_switch *s, uint32_t next, fs_id destination,
				uint32_t lid)
{
	if (next == FS_NEXT_HOLE)
		return fs_lft_known(s->sw, lid) ? FS_ROUTE_HOLE : FS_ROUTE_UNKNOWN;
	if (next == FS_NEXT_DEAD || next == FS_NEXT_UNKNOWN)
		return next == FS_NEXT_DEAD ? FS_ROUTE_DEAD_PORT : FS_ROUTE_UNKNOWN;
	return next == (FS_NEXT_END | destination) ? FS_ROUTE_DELIVERED : FS_ROUTE_WRONG_END;
}

static uint32_t lowest_on_loop(const struct fs_route_step *steps, uint32_t start)
{
	uint32_t lowest = start;

	for (uint32_t at = steps[start].next; at != start; at = steps[at].next)
		lowest = FS_MIN(lowest, at);
	return lowest;
}

void fs_route_tree_build(struct fs_route_tree *tree, const struct fs_route_graph *g,
			 fs_id destination, uint32_t lid)
{
	struct fs_route_step *steps = tree->steps;
	uint32_t *placed = tree->order + g->switch_count;

	tree->lid = lid;
	for (uint32_t i = 0; i < g->switch_count; i++) {
		const struct fs_route_switch *s = &g->switches[i];
		unsigned exit = fs_route_exit(s, lid);
		uint32_t next = fs_route_next(g, s, exit);

		steps[i] = (struct fs_route_step){ next, i, s->hosts, 1, exit, UNSEEN };
		if (next & FS_NEXT_END) {
			steps[i].end = ending(s, next, destination, lid);
			*--placed = i;
		}
	}
	for (uint32_t i = 0; i < g->switch_count; i++) {
		uint32_t depth = 0, at = i;

		for (; steps[at].end == UNSEEN; at = steps[at].next) {
			steps[at].end = ON_STACK;
			tree->stack[depth++] = at;
		}
		struct fs_route_step known = steps[at];

		if (known.end == ON_STACK)
			known = (struct fs_route_step){ .last = lowest_on_loop(steps, at),
							.end = FS_ROUTE_LOOP };
		while (depth) {
			at = *--placed = tree->stack[--depth];
			known.hops += known.hops && known.hops < UINT16_MAX;
			steps[at].hops = known.hops;
			steps[at].last = known.last;
			steps[at].end = known.end;
		}
	}
}

void fs_route_tree_count(struct fs_route_tree *tree, const struct fs_route_graph *g,
			 fs_id destination)
{
	struct fs_route_step *steps = tree->steps;

	if (fs_route_is_host(g, destination))
		steps[fs_route_first_switch(g, destination)].hosts--;
	for (uint32_t i = 0; i < g->switch_count; i++) {
		const struct fs_route_step *step = &steps[tree->order[i]];

		if (step->hops > 1)
			steps[step->next].hosts += step->hosts;
	}
}

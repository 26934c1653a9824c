#include "report/walk/group_hops.h"

#include <string.h>

#include "report/walk/survey.h"

/* What one LID looks like from each switch. The hosts of a leaf mostly look alike. */
struct view {
	uint8_t links, group;
};

static void look(const struct fs_route_graph *g, const struct fs_route_tree *tree, fs_id owner,
		 struct view *views)
{
	bool to_switch = !g->f->ports[owner].num;

	for (uint32_t at = 0; at < g->switch_count; at++) {
		const struct fs_route_step *step = &tree->steps[at];
		bool arrives = step->end == FS_ROUTE_DELIVERED && step->hops <= FS_SURVEY_MAX_HOPS;

		views[at] = (struct view){ arrives ? step->hops - to_switch : 0,
					   fs_switch_group(g->switches[at].sw, tree->lid) };
	}
}

/* `home` is the switch that has the LID, if one does. */
static bool is_sound(const struct fs_route_graph *g, const struct view *views, uint32_t at,
		     uint32_t home)
{
	const struct fs_route_switch *s = &g->switches[at];
	const struct view *view = &views[at];

	if (at == home || !view->links)
		return at == home;
	if (view->links == 1 && home == FS_NONE)
		return view->group == FS_NO_PORT;
	fs_for_each_bit(bit, fs_group_ports(s->sw, view->group)) {
		uint32_t next = fs_route_next(g, s, bit + 1);

		if (next & FS_NEXT_END || views[next].links != view->links - 1)
			return false;
	}
	return true;
}

static bool judge(const struct fs_route_graph *g, const struct view *views, uint32_t home,
		  uint8_t *links)
{
	for (uint32_t at = 0; at < g->switch_count; at++) {
		if (!is_sound(g, views, at, home))
			return false;
		links[at] = views[at].links;
	}
	return true;
}

static int judge_lids(struct fs_group_hops *h, struct fs_route_tree *tree)
{
	const struct fs_route_graph *g = &h->g;
	struct view *views = FS_NEW(&h->arena, struct view, g->switch_count);
	struct view *last_views = FS_NEW(&h->arena, struct view, g->switch_count);
	uint8_t *links = NULL;
	bool sound = false;

	for (uint32_t lid = 0; lid < h->lid_count && !h->arena.failed; lid++) {
		fs_id owner = h->owners[lid];

		if (owner == FS_NONE)
			continue;
		uint32_t home = g->switch_of_node[g->f->ports[owner].node];

		fs_route_tree_build(tree, g, owner, lid);
		look(g, tree, owner, views);
		if (!links || home != FS_NONE ||
		    memcmp(views, last_views, g->switch_count * sizeof(*views)) != 0) {
			links = FS_NEW(&h->arena, uint8_t, g->switch_count);
			sound = links && judge(g, views, home, links);
			memcpy(last_views, views, g->switch_count * sizeof(*views));
		}
		h->by_lid[lid] = sound ? links : NULL;
		links = home == FS_NONE ? links : NULL;
	}
	return h->arena.failed ? -ENOMEM : 0;
}

int fs_group_hops_find(struct fs_group_hops *h, const struct fs_fabric *f)
{
	struct fs_route_tree tree = { 0 };

	*h = (struct fs_group_hops){ 0 };
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_addressed(f, port))
			h->lid_count = FS_MAX(h->lid_count, port->lid + (1U << port->lmc));
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->sw && node->sw->lft)
			h->lid_count = FS_MAX(h->lid_count, node->sw->lft->size);
	h->owners = FS_NEW(&h->arena, fs_id, h->lid_count);
	h->by_lid = FS_NEW(&h->arena, const uint8_t *, h->lid_count);
	if (h->arena.failed || fs_route_graph_init(&h->g, f))
		return -ENOMEM;
	for (uint32_t lid = 0; lid < h->lid_count; lid++)
		h->owners[lid] = FS_NONE;
	for (fs_id id = 0; id < f->port_count; id++)
		if (fs_port_is_addressed(f, &f->ports[id]))
			fs_for_each_lid(lid, &f->ports[id])
				h->owners[lid] = id;
	int status = fs_route_tree_init(&tree, &h->g) ?: judge_lids(h, &tree);

	fs_route_tree_free(&tree);
	return status;
}

void fs_group_hops_free(struct fs_group_hops *h)
{
	fs_route_graph_free(&h->g);
	fs_arena_free(&h->arena);
}

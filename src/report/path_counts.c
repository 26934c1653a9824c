#include "report/path_counts.h"

#include <stdlib.h>

/* Paths are listed for this many crossings at a time, each time from a new walk of all. */
enum { LISTED_AT_ONCE = 1 << 24 };

static void add_crossing(struct fs_path_counts *c, fs_id port, enum fs_side side, uint64_t count,
			 bool base)
{
	c->ports[port][side].all += count;
	c->ports[port][side].base += base ? count : 0;
}

static void add_route(struct fs_path_counts *c, const struct fs_route *route, uint32_t weight,
		      bool base)
{
	for (unsigned i = 0; i < fs_route_hops_passed(route); i++) {
		add_crossing(c, route->hops[i].entry, FS_RECV, weight, base);
		add_crossing(c, route->hops[i].exit, FS_XMIT, weight, base);
	}
}

static void on_walk(struct fs_survey *s, const struct fs_route *route, FS_UNUSED fs_id source,
		    FS_UNUSED unsigned sl, uint32_t weight)
{
	add_route(s->context, route, weight, s->tree.lid == s->f->ports[s->destination].lid);
}

static void on_tree(struct fs_survey *s)
{
	struct fs_path_counts *c = s->context;
	bool base = s->tree.lid == s->f->ports[s->destination].lid;

	for (uint32_t at = 0; at < s->g.switch_count; at++) {
		if (!s->flow[at])
			continue;
		c->delivered[s->g.switches[at].first_port + s->tree.steps[at].exit][!base] +=
			s->flow[at];
	}
}

/* What left a port and was delivered also entered the port across its link. */
static void add_delivered(struct fs_path_counts *c)
{
	for (fs_id id = 0; id < c->f->port_count; id++) {
		for (unsigned i = 0; i < 2 && c->f->ports[id].peer != FS_NONE; i++) {
			add_crossing(c, id, FS_XMIT, c->delivered[id][i], !i);
			add_crossing(c, c->f->ports[id].peer, FS_RECV, c->delivered[id][i], !i);
		}
	}
}

typedef void path_visitor(struct fs_path_counts *c, const struct fs_listed_path *path,
			  const struct fs_route *route);

static void visit_pair(struct fs_path_counts *c, fs_id source, fs_id destination,
		       path_visitor *visit)
{
	struct fs_route route;

	if (source == destination)
		return;
	fs_for_each_lid(lid, &c->f->ports[destination]) {
		fs_survey_walk(c->f, source, destination, lid, 0, &route);
		visit(c, &(struct fs_listed_path){ source, destination, lid }, &route);
	}
}

static void each_path(struct fs_path_counts *c, path_visitor *visit)
{
	const struct fs_fabric *f = c->f;
	const struct fs_survey *s = &c->survey;
	const struct fs_point *focus = &c->r->focus;

	for (uint32_t i = 0; !c->by_pairs && i < s->end_count; i++)
		for (uint32_t j = 0; j < s->end_count; j++)
			visit_pair(c, s->ends[i], s->ends[j], visit);
	for (uint32_t i = 0; c->by_pairs && i + 1 < focus->count; i += 2) {
		const struct fs_node *from = &f->nodes[focus->ids[i]];
		const struct fs_node *to = &f->nodes[focus->ids[i + 1]];

		if (from->type != FS_ADAPTER || to->type != FS_ADAPTER)
			continue;
		fs_for_each_port(a, f, from)
			fs_for_each_port(b, f, to)
				if (fs_port_is_addressed(f, a) && fs_port_is_addressed(f, b))
					visit_pair(c, fs_port_id(f, a), fs_port_id(f, b), visit);
	}
}

static void count_path(struct fs_path_counts *c, const struct fs_listed_path *path,
		       const struct fs_route *route)
{
	c->survey.broken += route->end > FS_ROUTE_UNKNOWN;
	c->survey.unknown += route->end == FS_ROUTE_UNKNOWN;
	add_route(c, route, 1, path->lid == c->f->ports[path->destination].lid);
}

static void add_to_list(struct fs_path_list *list, const struct fs_listed_path *path)
{
	if (list->count < list->capacity)
		list->paths[list->count++] = *path;
}

static void list_path(struct fs_path_counts *c, const struct fs_listed_path *path,
		      const struct fs_route *route)
{
	for (unsigned i = 0; i < fs_route_hops_passed(route); i++) {
		if (!c->only_exits)
			add_to_list(&c->lists[route->hops[i].entry], path);
		add_to_list(&c->lists[route->hops[i].exit], path);
	}
}

bool fs_path_counts_show(const struct fs_path_counts *c, const struct fs_port *port)
{
	return fs_port_on_switch(c->f, port) && port->peer != FS_NONE &&
	       fs_port_on_switch(c->f, &c->f->ports[port->peer]) &&
	       (!c->rows || c->rows[port->node]);
}

/* Lists the paths of this port, and of as many after it as fit. */
static int list_paths_from(struct fs_path_counts *c, fs_id first)
{
	uint64_t count = 0;
	fs_id end = first;

	memset(c->lists, 0, c->f->port_count * sizeof(*c->lists));
	for (; end < c->f->port_count && count < LISTED_AT_ONCE; end++) {
		if (fs_path_counts_show(c, &c->f->ports[end]))
			c->lists[end].capacity = c->ports[end][FS_XMIT].all +
						 (c->only_exits ? 0 : c->ports[end][FS_RECV].all);
		count += c->lists[end].capacity;
	}
	free(c->paths);
	c->paths = calloc(count + 1, sizeof(*c->paths));
	if (!c->paths)
		return fs_fail_memory(c->r->err);
	count = 0;
	for (fs_id id = first; id < end; count += c->lists[id++].capacity)
		c->lists[id].paths = &c->paths[count];
	each_path(c, list_path);
	return 0;
}

/* Tier 1 is every switch with an adapter, and tier n + 1 their neighbours that have none yet. */
static void rank_switches(struct fs_path_counts *c, fs_id *queue)
{
	const struct fs_fabric *f = c->f;
	uint32_t queued = 0;

	for (fs_id id = 0; id < f->node_count; id++)
		if (fs_node_is_host(&f->nodes[id]))
			queue[queued++] = id;
	for (uint32_t i = 0; i < queued; i++) {
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!far || !fs_port_on_switch(f, far) || c->tiers[far->node])
				continue;
			c->tiers[far->node] = FS_MIN(c->tiers[queue[i]] + 1, UINT8_MAX);
			queue[queued++] = far->node;
		}
	}
}

int fs_path_counts_find(struct fs_path_counts *c)
{
	const struct fs_fabric *f = c->f;
	fs_id *queue = FS_NEW(&c->arena, fs_id, f->node_count);

	c->ports = fs_arena_array(&c->arena, f->port_count, sizeof(*c->ports));
	c->delivered = fs_arena_array(&c->arena, f->port_count, sizeof(*c->delivered));
	c->lists = FS_NEW(&c->arena, struct fs_path_list, f->port_count);
	c->tiers = FS_NEW(&c->arena, uint8_t, f->node_count);
	c->survey.service_levels = 1;
	c->survey.on_tree = on_tree;
	c->survey.on_walk = on_walk;
	c->survey.progress = c->r->progress;
	c->survey.context = c;
	if (c->arena.failed || fs_survey_init(&c->survey, f))
		return fs_fail_memory(c->r->err);
	rank_switches(c, queue);
	if (c->by_pairs)
		each_path(c, count_path);
	else
		fs_survey_run(&c->survey);
	add_delivered(c);
	return 0;
}

const struct fs_path_list *fs_path_counts_list(struct fs_path_counts *c, fs_id port)
{
	return c->lists[port].paths || !list_paths_from(c, port) ? &c->lists[port] : NULL;
}

void fs_path_counts_free(struct fs_path_counts *c)
{
	fs_survey_free(&c->survey);
	fs_arena_free(&c->arena);
	free(c->paths);
}

/* The fabric as routes see it, and the walk along one path. */
#include "route/lanes.h"
#include "route/routes.h"

/* FS_ROUTE_DELIVERED if a packet can leave here. `exit` is NULL if there is no such port. */
static enum fs_route_end crossing(const struct fs_fabric *f, const struct fs_port *exit,
				  bool partial)
{
	if (!exit || !(exit->flags & FS_PORT_PRESENT))
		return partial ? FS_ROUTE_UNKNOWN : FS_ROUTE_DEAD_PORT;
	if (!fs_port_usable(exit))
		return FS_ROUTE_DEAD_PORT;
	if (exit->peer != FS_NONE)
		return fs_port_usable(&f->ports[exit->peer]) ? FS_ROUTE_DELIVERED
							     : FS_ROUTE_DEAD_PORT;
	return partial || exit->state ? FS_ROUTE_UNKNOWN : FS_ROUTE_DEAD_PORT;
}

static uint32_t next_from(const struct fs_route_graph *g, const struct fs_port *exit)
{
	const struct fs_fabric *f = g->f;

	if (!exit->num)
		return FS_NEXT_END | fs_port_id(f, exit);
	enum fs_route_end end = crossing(f, exit, g->missing_ports_unknown);

	if (end != FS_ROUTE_DELIVERED)
		return end == FS_ROUTE_UNKNOWN ? FS_NEXT_UNKNOWN : FS_NEXT_DEAD;
	uint32_t far = g->switch_of_node[f->ports[exit->peer].node];

	/* A management link carries no traffic of hosts, so their routes end there. */
	return far == FS_NONE || fs_link_is_management(f, exit) ? FS_NEXT_END | exit->peer : far;
}

static void link_switch(struct fs_route_graph *g, struct fs_route_switch *s)
{
	const struct fs_fabric *f = g->f;

	s->lft = s->sw->lft ? s->sw->lft->data : NULL;
	s->lft_size = s->sw->lft ? s->sw->lft->size : 0;
	for (fs_id id = s->first_port; id <= s->first_port + s->num_ports; id++) {
		g->next[id] = next_from(g, &f->ports[id]);
		if (fs_route_is_host(g, f->ports[id].peer)) {
			g->hosts[g->host_count++] = f->ports[id].peer;
			s->hosts++;
		}
	}
}

int fs_route_graph_init(struct fs_route_graph *g, const struct fs_fabric *f)
{
	*g = (struct fs_route_graph){ .f = f,
				      .missing_ports_unknown = fs_absent_ports_are_unknown(f) };
	g->switches = FS_NEW(&g->arena, struct fs_route_switch, fs_fabric_counts(f).switches);
	g->switch_of_node = FS_NEW(&g->arena, uint32_t, f->node_count);
	g->next = FS_NEW(&g->arena, uint32_t, f->port_count);
	g->hosts = FS_NEW(&g->arena, fs_id, f->port_count);
	if (g->arena.failed) {
		fs_route_graph_free(g);
		return -ENOMEM;
	}
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];

		g->switch_of_node[id] = node->type == FS_SWITCH ? g->switch_count : FS_NONE;
		if (node->type == FS_SWITCH)
			g->switches[g->switch_count++] =
				(struct fs_route_switch){ id, node->first_port, node->num_ports,
							  .sw = node->sw };
	}
	for (uint32_t i = 0; i < g->switch_count; i++)
		link_switch(g, &g->switches[i]);
	fs_ports_sort_by_lid(f, g->hosts, g->host_count);
	return 0;
}

void fs_route_graph_free(struct fs_route_graph *g)
{
	fs_arena_free(&g->arena);
	*g = (struct fs_route_graph){ 0 };
}

static enum fs_route_end arrive(struct fs_route *route, const struct fs_fabric *f,
				const struct fs_port *port, uint32_t lid)
{
	route->arrival = fs_port_id(f, port);
	return lid - port->lid < 1U << port->lmc ? FS_ROUTE_DELIVERED : FS_ROUTE_WRONG_END;
}

/* A route that is too long to record counts as a loop. */
static bool entered_before(const struct fs_route *route, fs_id entry)
{
	for (unsigned i = 0; i < route->hop_count; i++)
		if (route->hops[i].entry == entry)
			return true;
	return route->hop_count == FS_ROUTE_MAX_HOPS;
}

static bool is_of_adapter(const struct fs_fabric *f, uint32_t lid)
{
	fs_id port = fs_fabric_port_by_lid(f, lid);

	return port != FS_NONE && !fs_port_on_switch(f, &f->ports[port]);
}

static enum fs_route_end walk(const struct fs_fabric *f, const struct fs_port *at, uint32_t lid,
			      int sl, struct fs_route *route)
{
	struct fs_lane lane =
		sl == FS_ANY_SL ? (struct fs_lane){ 0 } : fs_lane_at_source(f, at, sl);
	enum fs_route_end end;

	route->source_vl = lane.vl;
	if (fs_lane_drops(f, lane))
		return FS_ROUTE_DROPPED;
	if (!fs_port_on_switch(f, at)) {
		end = crossing(f, at, false);
		if (end != FS_ROUTE_DELIVERED)
			return end;
		at = fs_port_peer(f, at);
	}
	while (fs_port_on_switch(f, at)) {
		const struct fs_node *node = fs_port_node(f, at);

		if (entered_before(route, fs_port_id(f, at)))
			return FS_ROUTE_LOOP;
		unsigned num = fs_table_byte(node->sw->lft, lid, FS_NO_PORT);
		const struct fs_port *exit = num <= node->num_ports ? at - at->num + num : NULL;
		struct fs_route_hop *hop = &route->hops[route->hop_count++];

		*hop = (struct fs_route_hop){ fs_port_id(f, at), fs_fabric_port(f, at->node, num),
					      num, lane.sc, lane.vl };
		if (num == FS_NO_PORT)
			return fs_lft_known(node->sw, lid) ? FS_ROUTE_HOLE : FS_ROUTE_UNKNOWN;
		if (!num)
			return arrive(route, f, at - at->num, lid);
		end = crossing(f, exit, true);
		/* That question searches every gap, so it is put only where the answer matters. */
		if (end == FS_ROUTE_UNKNOWN)
			end = crossing(f, exit, fs_absent_ports_are_unknown(f));
		if (end != FS_ROUTE_DELIVERED)
			return end;
		if (fs_link_is_management(f, exit) && is_of_adapter(f, lid))
			return arrive(route, f, fs_port_peer(f, exit), lid);
		if (sl != FS_ANY_SL)
			lane = fs_lane_through(f, at, exit, lane.sc);
		hop->sc = lane.sc;
		hop->vl = lane.vl;
		if (fs_lane_drops(f, lane))
			return FS_ROUTE_DROPPED;
		at = fs_port_peer(f, exit);
	}
	return arrive(route, f, at, lid);
}

void fs_route_walk(const struct fs_fabric *f, fs_id source, uint32_t lid, int sl,
		   struct fs_route *route)
{
	route->arrival = FS_NONE;
	route->hop_count = 0;
	route->end = walk(f, &f->ports[source], lid, sl, route);
}

#include "report/walk/channels.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* What leaves at one port. Lanes are masks. */
struct outlet {
	uint32_t sent;	     /* the lanes that routes use */
	uint32_t from_hosts; /* those that the switch's own hosts would */
	bool hosts_leave;    /* some do */
	/*
	 * The next switch's exits at which `last_lanes` have turned, unchanged. Nearly every turn
	 * is a repeat, and this spares it the cache misses of the ports and their maps.
	 */
	uint32_t last_lanes;
	uint64_t turned;
};

struct finder {
	struct fs_channels *c;
	struct fs_survey *s;
	const struct fs_fabric *f;
	bool by_sc;

	struct outlet *outlets; /* by port */
	uint32_t **turns;	/* of an entry port, by exit: the lanes that come in */

	/* By switch, for the LID at hand. */
	uint32_t *leaving;
	uint64_t *decided; /* when it was last counted */

	struct fs_channel_arc *arcs; /* only those between switches: no other can be on a cycle */
	uint32_t arc_count;
	struct fs_arena arena;
};

static uint32_t lanes_from(const struct finder *n, const struct fs_port *source)
{
	uint32_t lanes = 0;

	if (!n->by_sc)
		return 1;
	fs_for_each_bit(sl, n->c->service_levels)
		lanes |= 1U << fs_lane_at_source(n->f, source, sl).sc;
	return lanes & ~(1U << FS_LANE_DROP);
}

static uint32_t lanes_through(const struct finder *n, fs_id entry, fs_id exit, uint32_t incoming)
{
	uint32_t lanes = 0;

	if (!n->by_sc)
		return incoming;
	fs_for_each_bit(sc, incoming)
		lanes |=
			1U << fs_lane_through(n->f, &n->f->ports[entry], &n->f->ports[exit], sc).sc;
	return lanes & ~(1U << FS_LANE_DROP);
}

/* Returns the lanes on which the packets leave. */
static uint32_t turn(struct finder *n, fs_id entry, fs_id exit, unsigned exit_num, uint32_t lanes)
{
	n->turns[entry][exit_num] |= lanes;
	return lanes_through(n, entry, exit, lanes);
}

static uint32_t turn_after(struct finder *n, fs_id sender, const struct fs_route_switch *next,
			   unsigned exit_num, uint32_t lanes)
{
	struct outlet *outlet = &n->outlets[sender];
	uint64_t bit = exit_num < 64 ? FS_BIT(exit_num) : 0;

	if (outlet->last_lanes != lanes)
		outlet->turned = 0;
	outlet->last_lanes = lanes;
	if (outlet->turned & bit)
		return lanes;
	uint32_t onward =
		turn(n, n->f->ports[sender].peer, next->first_port + exit_num, exit_num, lanes);

	outlet->turned |= onward == lanes ? bit : 0;
	return onward;
}

static void count_decision(struct finder *n, uint32_t at)
{
	uint64_t stamp = (uint64_t)n->s->destination << 32 | n->s->tree.lid;

	n->c->decisions += n->decided[at] != stamp;
	n->decided[at] = stamp;
}

static void on_tree(struct fs_survey *s)
{
	struct finder *n = s->context;

	for (uint32_t i = 0; i < s->g.switch_count; i++) {
		uint32_t at = s->tree.order[i];

		if (!s->flow[at])
			continue;
		const struct fs_route_step *step = &s->tree.steps[at];
		fs_id exit = s->g.switches[at].first_port + step->exit;
		uint32_t lanes = n->leaving[at];

		n->leaving[at] = 0;
		count_decision(n, at);
		if (s->starts[at]) {
			n->outlets[exit].hosts_leave = true;
			lanes |= n->outlets[exit].from_hosts;
			n->c->by_hops[step->hops] +=
				(uint64_t)s->starts[at] * __builtin_popcount(n->c->service_levels);
		}
		n->outlets[exit].sent |= lanes;
		if (step->next & FS_NEXT_END)
			continue;
		unsigned onward = s->tree.steps[step->next].exit;

		n->leaving[step->next] |=
			turn_after(n, exit, &s->g.switches[step->next], onward, lanes);
	}
}

static void on_walk(struct fs_survey *s, const struct fs_route *route, fs_id source,
		    FS_UNUSED unsigned sl, uint32_t weight)
{
	struct finder *n = s->context;
	uint32_t lanes = lanes_from(n, &n->f->ports[source]);

	if (route->end != FS_ROUTE_DELIVERED)
		return;
	fs_for_each_bit(level, n->c->service_levels)
		if (!n->by_sc ||
		    fs_lane_at_source(n->f, &n->f->ports[source], level).sc != FS_LANE_DROP)
			n->c->by_hops[route->hop_count] += weight;
	n->outlets[source].sent |= lanes;
	for (const struct fs_route_hop *hop = route->hops; hop < route->hops + route->hop_count;
	     hop++) {
		count_decision(n, s->g.switch_of_node[n->f->ports[hop->entry].node]);
		lanes = turn(n, hop->entry, hop->exit, hop->exit_num, lanes);
		n->outlets[hop->exit].sent |= lanes;
	}
}

/* Before the survey, works out `from_hosts`; after it, adds the turns that hosts did take. */
static void pass_hosts(struct finder *n, bool after)
{
	const struct fs_fabric *f = n->f;

	for (uint32_t i = 0; i < n->s->end_count; i++) {
		fs_id source = n->s->ends[i], entry = f->ports[source].peer;
		uint32_t lanes = lanes_from(n, &f->ports[source]);

		if (n->s->alone[source])
			continue;
		fs_for_each_port(port, f, fs_port_node(f, &f->ports[entry])) {
			fs_id exit = fs_port_id(f, port);

			if (exit == entry || port->peer == FS_NONE)
				continue;
			if (!after) {
				n->outlets[exit].from_hosts |= lanes_through(n, entry, exit, lanes);
			} else if (n->outlets[exit].hosts_leave) {
				n->turns[entry][port->num] |= lanes;
				n->outlets[source].sent |= lanes;
			}
		}
	}
}

static void add_arc(struct finder *n, uint32_t from, uint32_t to)
{
	const struct fs_port *sender = &n->f->ports[from / FS_LANES];
	const struct fs_port *receiver = fs_port_peer(n->f, &n->f->ports[to / FS_LANES]);

	n->c->arcs++;
	if (!fs_port_on_switch(n->f, sender) || !fs_port_on_switch(n->f, receiver))
		return;
	struct fs_channel_arc *arc = FS_APPEND(n->arcs, n->arc_count);

	if (arc)
		*arc = (struct fs_channel_arc){ from, to };
	n->arena.failed |= !arc;
}

static void list_arcs(struct finder *n)
{
	const struct fs_fabric *f = n->f;

	for (fs_id entry = 0; entry < f->port_count; entry++) {
		const struct fs_node *node = fs_port_node(f, &f->ports[entry]);

		for (unsigned num = 1; n->turns[entry] && num <= node->num_ports; num++) {
			fs_id exit = node->first_port + num;

			fs_for_each_bit(lane, n->turns[entry][num]) {
				uint32_t onward = lanes_through(n, entry, exit, 1U << lane);

				if (onward)
					add_arc(n, f->ports[entry].peer * FS_LANES + lane,
						exit * FS_LANES + __builtin_ctz(onward));
			}
		}
	}
}

static void count_use(struct finder *n)
{
	const struct fs_fabric *f = n->f;
	struct fs_channels *c = n->c;

	c->adapters = c->switches = c->links = c->lanes = 0;
	c->vertices = 0;
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		bool used = false;

		fs_for_each_port(port, f, node) {
			fs_id id = fs_port_id(f, port);

			if (port->peer == FS_NONE ||
			    !(n->outlets[id].sent | n->outlets[port->peer].sent))
				continue;
			used = true;
			c->links += id < port->peer;
			c->lanes |= n->outlets[id].sent;
			c->vertices += __builtin_popcount(n->outlets[id].sent);
		}
		*(node->type == FS_SWITCH ? &c->switches : &c->adapters) += used;
	}
}

static void add_path_by_vl(struct finder *n, struct fs_map *known, fs_id source, fs_id destination,
			   uint32_t lid)
{
	const struct fs_table *path_sls = n->f->ports[source].tables[FS_PATH_SLS];
	unsigned sl = fs_table_byte(path_sls, lid, 0);
	struct fs_route route;

	fs_survey_walk(n->f, source, destination, lid, sl == FS_LANE_UNREAD ? 0 : sl, &route);
	if (route.end != FS_ROUTE_DELIVERED)
		return;
	uint32_t from = source * FS_LANES + route.source_vl;

	n->outlets[source].sent |= 1U << route.source_vl;
	for (unsigned i = 0; i < route.hop_count; i++) {
		uint32_t to = route.hops[i].exit * FS_LANES + route.hops[i].vl;
		uint64_t key = (uint64_t)from << 32 | to;

		n->outlets[route.hops[i].exit].sent |= 1U << route.hops[i].vl;
		if (fs_map_get(known, key) == FS_NONE) {
			n->arena.failed |= fs_map_put(known, key, 0) != 0;
			add_arc(n, from, to);
		}
		from = to;
	}
}

/*
 * On InfiniBand each path has its own SL, so no tree can tell the VLs. Only a cycle with all of
 * them merged is worth this walk of every pair.
 */
static int split_by_vl(struct finder *n)
{
	const struct fs_survey *s = n->s;
	struct fs_map known = { 0 };

	memset(n->outlets, 0, n->f->port_count * sizeof(*n->outlets));
	n->c->arcs = n->arc_count = 0;
	for (const fs_id *to = s->ends; to < s->ends + s->end_count; to++)
		fs_for_each_lid(lid, &n->f->ports[*to])
			for (const fs_id *from = s->ends; from < s->ends + s->end_count; from++)
				if (from != to)
					add_path_by_vl(n, &known, *from, *to, lid);
	fs_map_free(&known);
	count_use(n);
	return n->arena.failed
		       ? -ENOMEM
		       : fs_channels_find_cycles(n->c, n->arcs, n->arc_count, n->f->port_count);
}

static int allocate(struct finder *n)
{
	const struct fs_fabric *f = n->f;

	n->outlets = FS_NEW(&n->arena, struct outlet, f->port_count);
	n->turns = FS_NEW(&n->arena, uint32_t *, f->port_count);
	n->leaving = FS_NEW(&n->arena, uint32_t, n->s->g.switch_count);
	n->decided = FS_NEW(&n->arena, uint64_t, n->s->g.switch_count);
	for (fs_id id = 0; id < f->port_count && !n->arena.failed; id++)
		if (f->ports[id].peer != FS_NONE && fs_port_on_switch(f, &f->ports[id]))
			n->turns[id] = FS_NEW(&n->arena, uint32_t,
					      fs_port_node(f, &f->ports[id])->num_ports + 1);
	return n->arena.failed ? -ENOMEM : 0;
}

int fs_channels_find(struct fs_channels *c, struct fs_survey *survey, const struct fs_fabric *f,
		     bool by_lane)
{
	struct finder n = { c, survey, f, by_lane && fs_lanes_by_channel(f) };

	*c = (struct fs_channels){ .service_levels = n.by_sc ? fs_lanes_service_levels(f) : 1 };
	survey->service_levels = 1;
	survey->watched_levels = c->service_levels;
	int status = fs_survey_init(survey, f) ?: allocate(&n);

	if (!status) {
		survey->on_tree = on_tree;
		survey->on_walk = on_walk;
		survey->context = &n;
		pass_hosts(&n, false);
		fs_survey_run(survey);
		survey->context = NULL;
		pass_hosts(&n, true);
		c->decisions += survey->routes - survey->broken - survey->unknown;
		count_use(&n);
		list_arcs(&n);
		status = n.arena.failed
				 ? -ENOMEM
				 : fs_channels_find_cycles(c, n.arcs, n.arc_count, f->port_count);
	}
	if (!status && by_lane && !n.by_sc && c->component_count)
		status = split_by_vl(&n);
	free(n.arcs);
	fs_arena_free(&n.arena);
	return status;
}

void fs_channels_free(struct fs_channels *c)
{
	free(c->components);
	fs_arena_free(&c->arena);
}

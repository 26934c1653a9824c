#include "route/lane_flow.h"

#include <string.h>

struct pass {
	struct fs_lane_flow *flow;
	const struct fs_fabric *f;
	uint32_t service_levels;
	bool by_path; /* each source has its own SL for each LID */
	bool only_known;
	struct fs_route_tree tree;
	struct fs_lane_set *leaving; /* by switch, for the current LID */
	/* By port id: what a switch's own hosts send out there, whatever the LID. */
	struct fs_lane_set *from_hosts;
	bool *from_hosts_known;
};

int fs_lane_set_next(const struct fs_lane_set *set, int index)
{
	for (; index < 256; index = (index | 63) + 1)
		if (set->words[index / 64] >> index % 64)
			return index + __builtin_ctzll(set->words[index / 64] >> index % 64);
	return -1;
}

struct fs_lane fs_lane_of_member(const struct fs_fabric *f, const struct fs_port *entry,
				 unsigned member)
{
	if (!fs_lanes_by_channel(f))
		return (struct fs_lane){ member / FS_IB_LANES, member % FS_IB_LANES };
	return (struct fs_lane){ member, fs_table_byte(fs_port_peer(f, entry)->tables[FS_SC_TO_VLT],
						       member, 0) %
						 FS_LANES };
}

static void add_lane(const struct fs_fabric *f, struct fs_lane_set *set, struct fs_lane lane)
{
	unsigned member = fs_lanes_by_channel(f) ? lane.sc : lane.sc * FS_IB_LANES + lane.vl;

	if (!fs_lane_drops(f, lane))
		set->words[member / 64] |= FS_BIT(member % 64);
}

static bool is_left_out(struct pass *p, bool unread)
{
	p->flow->met_unread |= unread;
	return unread && p->only_known;
}

/* Records a turn, and adds the lanes that leave to `leaving`. */
static void turn(struct pass *p, fs_id entry_id, unsigned exit, const struct fs_lane_set *arriving,
		 struct fs_lane_set *leaving)
{
	const struct fs_port *entry = &p->f->ports[entry_id];
	struct fs_lane_set **row = &p->flow->turns[entry_id];
	bool by_channel = fs_lanes_by_channel(p->f);

	if (is_left_out(p, !by_channel && entry->vls_active > 1 && !entry->tables[FS_LANE_MAP]))
		return;
	if (!*row)
		*row = FS_NEW(&p->flow->arena, struct fs_lane_set,
			      fs_port_node(p->f, entry)->num_ports + 1);
	for (unsigned i = 0; *row && i < FS_COUNT(arriving->words); i++)
		(*row)[exit].words[i] |= arriving->words[i];
	for (int member = 0; (member = fs_lane_set_next(arriving, member)) >= 0; member++)
		add_lane(p->f, leaving,
			 fs_lane_through(p->f, entry, entry - entry->num + exit,
					 by_channel ? member : member / FS_IB_LANES));
}

static void send_from_hosts(struct pass *p, const struct fs_route_switch *s, unsigned exit,
			    struct fs_lane_set *leaving)
{
	const struct fs_fabric *f = p->f;

	for (fs_id entry = s->first_port + 1; entry <= s->first_port + s->num_ports; entry++) {
		const struct fs_port *host = fs_port_peer(f, &f->ports[entry]);
		struct fs_lane_set sent = { 0 };

		if (entry == s->first_port + exit ||
		    !fs_route_is_host(p->flow->g, f->ports[entry].peer))
			continue;
		unsigned sl =
			p->by_path ? fs_table_byte(host->tables[FS_PATH_SLS], p->tree.lid, 0) : 0;

		if (is_left_out(p, sl == FS_LANE_UNREAD))
			continue;
		fs_for_each_bit(level,
				p->by_path ? 1U << (sl < FS_LANES ? sl : 0) : p->service_levels)
			add_lane(f, &sent, fs_lane_at_source(f, host, level));
		turn(p, entry, exit, &sent, leaving);
	}
}

static void follow_tree(struct pass *p)
{
	const struct fs_route_graph *g = p->flow->g;

	memset(p->leaving, 0, g->switch_count * sizeof(*p->leaving));
	for (uint32_t i = 0; i < g->switch_count; i++) {
		uint32_t at = p->tree.order[i];
		const struct fs_route_step *step = &p->tree.steps[at];
		const struct fs_route_switch *s = &g->switches[at];
		fs_id exit = s->first_port + step->exit;

		if (step->end != FS_ROUTE_DELIVERED || !step->hosts)
			continue;
		if (p->by_path) {
			send_from_hosts(p, s, step->exit, &p->leaving[at]);
		} else {
			if (!p->from_hosts_known[exit])
				send_from_hosts(p, s, step->exit, &p->from_hosts[exit]);
			p->from_hosts_known[exit] = true;
			for (unsigned word = 0; word < FS_COUNT(p->leaving->words); word++)
				p->leaving[at].words[word] |= p->from_hosts[exit].words[word];
		}
		if (step->hops > 1)
			turn(p, p->f->ports[exit].peer, p->tree.steps[step->next].exit,
			     &p->leaving[at], &p->leaving[step->next]);
	}
}

int fs_lane_flow_find(struct fs_lane_flow *flow, const struct fs_route_graph *g, bool only_known)
{
	const struct fs_fabric *f = g->f;
	struct pass p = { flow, f, fs_lanes_service_levels(f), f->content & FS_HAS_PATH_SLS,
			  only_known };

	*flow = (struct fs_lane_flow){ g };
	flow->turns = FS_NEW(&flow->arena, struct fs_lane_set *, f->port_count);
	p.leaving = FS_NEW(&flow->arena, struct fs_lane_set, g->switch_count);
	p.from_hosts = FS_NEW(&flow->arena, struct fs_lane_set, f->port_count);
	p.from_hosts_known = FS_NEW(&flow->arena, bool, f->port_count);
	flow->arena.failed |= fs_route_tree_init(&p.tree, g) != 0;
	for (uint32_t i = 0; i < g->host_count && !flow->arena.failed; i++) {
		const struct fs_port *host = &f->ports[g->hosts[i]];

		fs_for_each_lid(lid, host) {
			fs_route_tree_build(&p.tree, g, g->hosts[i], lid);
			fs_route_tree_count(&p.tree, g, g->hosts[i]);
			follow_tree(&p);
		}
	}
	fs_route_tree_free(&p.tree);
	if (!flow->arena.failed)
		return 0;
	fs_lane_flow_free(flow);
	return -ENOMEM;
}

void fs_lane_flow_free(struct fs_lane_flow *flow)
{
	fs_arena_free(&flow->arena);
	flow->turns = NULL;
}

/*
 * The routes that cross what is taken out. Rather than follow all routes, it starts at each exit
 * that is lost and searches backwards, through the switches whose entries lead there.
 */
#include "query/whatif.h"
#include "route/routes.h"

/* A link into a switch. */
struct inlet {
	uint32_t from; /* the switch at its far end */
	uint8_t exit;
};

struct searcher {
	struct fs_whatif *w;
	struct fs_route_graph g;
	struct inlet *inlets, *lost; /* those that stay, by switch; those that go */
	uint32_t *first_inlet, lost_count;
	uint32_t *sources; /* by switch: its hosts' ports that stay attached */
	fs_id *counted;	   /* by switch: 1 + the last destination that it was counted for */
	uint32_t *stack;
};

static bool delivers(const struct fs_route_graph *g, uint32_t at, fs_id destination, uint32_t lid)
{
	for (unsigned hops = 0; at < FS_NEXT_END && hops < g->switch_count; hops++)
		at = fs_route_next(g, &g->switches[at], fs_route_exit(&g->switches[at], lid));
	return at == (FS_NEXT_END | destination);
}

static bool carries(const struct searcher *s, const struct inlet *inlet, uint32_t lid)
{
	return fs_route_exit(&s->g.switches[inlet->from], lid) == inlet->exit;
}

static void break_routes(struct searcher *s, uint32_t start, fs_id destination, uint32_t lid)
{
	uint32_t depth = 1;

	/* The route from `start` is delivered, so those that join it hold no loop. */
	s->stack[0] = start;
	while (depth) {
		uint32_t at = s->stack[--depth];

		if (s->sources[at] && s->counted[at] != destination + 1) {
			s->counted[at] = destination + 1;
			s->w->broken_to[destination] +=
				s->sources[at] - (at == fs_route_first_switch(&s->g, destination));
		}
		for (uint32_t i = s->first_inlet[at]; i < s->first_inlet[at + 1]; i++)
			if (carries(s, &s->inlets[i], lid))
				s->stack[depth++] = s->inlets[i].from;
	}
}

static void list_inlets(struct searcher *s)
{
	const struct fs_fabric *f = s->w->f;
	uint32_t count = 0;

	for (uint32_t at = 0; at < s->g.switch_count; at++) {
		const struct fs_switch *sw = s->g.switches[at].sw;

		s->w->has_routes |= sw->lft != NULL;
		s->w->routes_partial |= !sw->lft || sw->lft_unread;
		fs_for_each_port(port, f, &f->nodes[s->g.switches[at].node]) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!far || !fs_port_on_switch(f, far) || s->g.next[port->peer] != at)
				continue;
			struct inlet inlet = { s->g.switch_of_node[far->node], far->num };

			/* Routes through a switch that is taken out break on their way into it. */
			if (!s->w->removed[port->peer])
				s->inlets[count++] = inlet;
			else if (!s->w->removed[port->peer - far->num])
				s->lost[s->lost_count++] = inlet;
		}
		s->first_inlet[at + 1] = count;
	}
}

static void mark_host(const struct fs_whatif *w, uint8_t *marks, fs_id port)
{
	fs_id host = w->hosts.of_node[w->f->ports[port].node];

	if (host != FS_NONE)
		marks[host] = true;
}

static void search(struct searcher *s)
{
	struct fs_whatif *w = s->w;
	const fs_id *hosts = s->g.hosts, *end = hosts + s->g.host_count;
	uint64_t attached = 0;

	for (const fs_id *host = hosts; host < end; host++) {
		s->sources[fs_route_first_switch(&s->g, *host)] += w->attached[*host];
		attached += w->attached[*host];
	}
	w->pairs = attached * (attached - !!attached);
	for (const fs_id *host = hosts; host < end; host++) {
		if (!w->attached[*host])
			continue;
		fs_for_each_lid(lid, &w->f->ports[*host])
			for (const struct inlet *lost = s->lost; lost < s->lost + s->lost_count;
			     lost++)
				if (carries(s, lost, lid) &&
				    delivers(&s->g, lost->from, *host, lid))
					break_routes(s, lost->from, *host, lid);
		w->broken += w->broken_to[*host];
		if (w->broken_to[*host])
			mark_host(w, w->receives, *host);
	}
	for (const fs_id *host = hosts; host < end; host++)
		if (w->attached[*host] && s->counted[fs_route_first_switch(&s->g, *host)])
			mark_host(w, w->sends, *host);
}

void fs_whatif_routes(struct fs_whatif *w)
{
	struct fs_arena *arena = &w->arena;
	struct searcher s = { w };

	if (fs_route_graph_init(&s.g, w->f)) {
		arena->failed = true;
		return;
	}
	s.inlets = FS_NEW(arena, struct inlet, 2 * w->f->link_count);
	s.lost = FS_NEW(arena, struct inlet, 2 * w->f->link_count);
	s.first_inlet = FS_NEW(arena, uint32_t, s.g.switch_count + 1);
	s.sources = FS_NEW(arena, uint32_t, s.g.switch_count + 1);
	s.counted = FS_NEW(arena, fs_id, s.g.switch_count + 1);
	s.stack = FS_NEW(arena, uint32_t, s.g.switch_count + 1);
	w->broken_to = FS_NEW(arena, uint32_t, w->f->port_count);
	w->sends = FS_NEW(arena, uint8_t, w->hosts.count + 1);
	w->receives = FS_NEW(arena, uint8_t, w->hosts.count + 1);
	if (!arena->failed) {
		list_inlets(&s);
		search(&s);
	}
	fs_route_graph_free(&s.g);
}

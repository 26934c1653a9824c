#include "route/spread.h"

#include "model/ports.h"

enum { FAR = UINT16_MAX };

static fs_id next_switch(const struct fs_spread *s, const struct fs_port *port)
{
	return fs_port_usable(port) ? fs_port_far_switch(s->f, port) : FS_NONE;
}

/* Breadth first from the target; in a tree only upwards. */
static void search(struct fs_spread *s)
{
	uint32_t count = 1;

	s->queue[0] = s->target;
	s->distance[s->target] = 0;
	for (uint32_t i = 0; i < count; i++) {
		fs_id node = s->queue[i];

		s->is_above[node] = true;
		fs_for_each_port(port, s->f, &s->f->nodes[node]) {
			fs_id far = next_switch(s, port);

			if (far == FS_NONE || s->distance[far] != FAR ||
			    (s->is_up_down && s->tiers[far] <= s->tiers[node]))
				continue;
			s->distance[far] = s->distance[node] + 1;
			s->queue[count++] = far;
		}
	}
}

/* Every other switch of a tree goes up first. */
static void descend(struct fs_spread *s)
{
	unsigned top = 0;

	for (fs_id node = 0; node < s->f->node_count; node++)
		top = FS_MAX(top, s->tiers[node]);
	for (unsigned tier = top; tier; tier--) {
		for (fs_id node = 0; node < s->f->node_count; node++) {
			if (s->tiers[node] != tier || s->is_above[node])
				continue;
			fs_for_each_port(port, s->f, &s->f->nodes[node]) {
				fs_id far = next_switch(s, port);

				if (far != FS_NONE && s->tiers[far] > tier &&
				    s->distance[far] + 1 < s->distance[node])
					s->distance[node] = s->distance[far] + 1;
			}
		}
	}
}

static void aim(struct fs_spread *s, fs_id target, bool is_up_down)
{
	if (s->target == target && s->is_up_down == is_up_down)
		return;
	s->target = target;
	s->is_up_down = is_up_down;
	memset(s->distance, 0xff, s->f->node_count * sizeof(*s->distance));
	memset(s->is_above, 0, s->f->node_count * sizeof(*s->is_above));
	search(s);
	if (is_up_down)
		descend(s);
}

static bool leads_on(const struct fs_spread *s, const struct fs_port *port)
{
	fs_id node = port->node, far = next_switch(s, port);

	if (far == FS_NONE || s->distance[far] + 1 != s->distance[node])
		return false;
	if (!s->is_up_down)
		return true;
	return s->is_above[node] ? s->is_above[far] && s->tiers[far] < s->tiers[node]
				 : s->tiers[far] > s->tiers[node];
}

static void flow(struct fs_spread *s, fs_id first, fs_spread_visitor *visit, void *context)
{
	uint32_t count = 1;

	s->queue[0] = first;
	s->share[first] = 1;
	for (uint32_t i = 0; i < count; i++) {
		const struct fs_node *node = &s->f->nodes[s->queue[i]];
		float share = s->share[s->queue[i]];
		unsigned exits = 0;

		s->share[s->queue[i]] = 0;
		fs_for_each_port(port, s->f, node)
			exits += leads_on(s, port);
		fs_for_each_port(port, s->f, node) {
			if (!leads_on(s, port))
				continue;
			fs_id far = next_switch(s, port);

			if (!s->share[far])
				s->queue[count++] = far;
			s->share[far] += FS_MAX(share / exits, 1e-30F);
			visit(context, fs_port_id(s->f, port), share / exits);
		}
	}
}

static bool prepare(struct fs_spread *s)
{
	uint32_t count = s->f->node_count + 1;

	if (!s->distance) {
		s->distance = FS_NEW(&s->arena, uint16_t, count);
		s->is_above = FS_NEW(&s->arena, bool, count);
		s->share = FS_NEW(&s->arena, float, count);
		s->queue = FS_NEW(&s->arena, fs_id, count);
		s->target = FS_NONE;
	}
	return !s->arena.failed;
}

int fs_spread_walk(struct fs_spread *s, fs_id source, fs_id destination, fs_spread_visitor *visit,
		   void *context)
{
	const struct fs_port *from = &s->f->ports[source], *to = &s->f->ports[destination];
	fs_id first = fs_port_far_switch(s->f, from), last = fs_port_far_switch(s->f, to);

	if (from->peer == destination)
		visit(context, source, 1);
	if (first == FS_NONE || last == FS_NONE)
		return from->peer == destination;
	if (!prepare(s))
		return -ENOMEM;
	aim(s, last, s->tiers);
	/* A damaged tree may join two leaves only by way of a third. */
	if (s->distance[first] == FAR)
		aim(s, last, false);
	if (s->distance[first] == FAR)
		return 0;
	visit(context, source, 1);
	flow(s, first, visit, context);
	visit(context, to->peer, 1);
	return 1;
}

void fs_spread_free(struct fs_spread *s)
{
	fs_arena_free(&s->arena);
	s->distance = NULL;
}

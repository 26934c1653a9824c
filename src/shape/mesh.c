/*
 * In a torus or dragonfly, a cable closes a triangle or a square with others. One that was plugged
 * in at the wrong switch is a short cut across the fabric, and closes none.
 */
#include "shape/shape.h"

/* It counts only where this share of the cables in ports of that number close one. */
#define PATTERN_SHARE 0.75
/* A pattern needs so many cables, and with more strays than the other count there is none. */
enum { MIN_PATTERN = 8, MOST_STRAYS = 8 };

struct cycles {
	const struct fs_fabric *f;
	fs_id *reached_from; /* by node: the switch from which it is two hops away, plus 1 */
	fs_id *over;	     /* by node: the neighbour between them; FS_NONE if there are several */
	bool *closes;	     /* by port */
};

static void reach(struct cycles *c, fs_id node)
{
	fs_for_each_port(port, c->f, &c->f->nodes[node]) {
		fs_id between = fs_port_far_switch(c->f, port);

		if (between == FS_NONE)
			continue;
		fs_for_each_port(next, c->f, &c->f->nodes[between]) {
			fs_id far = fs_port_far_switch(c->f, next);

			if (far == FS_NONE || far == node)
				continue;
			bool is_first = c->reached_from[far] != node + 1;

			c->over[far] = is_first || c->over[far] == between ? between : FS_NONE;
			c->reached_from[far] = node + 1;
		}
	}
}

static bool closes_cycle(const struct cycles *c, fs_id node, fs_id neighbour)
{
	if (c->reached_from[neighbour] == node + 1)
		return true;
	fs_for_each_port(port, c->f, &c->f->nodes[neighbour]) {
		fs_id far = fs_port_far_switch(c->f, port);

		if (far != FS_NONE && far != node && c->over[far] == FS_NONE)
			return true;
	}
	return false;
}

void fs_shape_find_short_cuts(struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	struct cycles c = { f, FS_NEW(&shape->arena, fs_id, f->node_count + 1),
			    FS_NEW(&shape->arena, fs_id, f->node_count + 1),
			    FS_NEW(&shape->arena, bool, f->port_count + 1) };
	uint32_t *cables = FS_NEW(&shape->arena, uint32_t, FS_MAX_PORTS + 1);
	uint32_t *closing = FS_NEW(&shape->arena, uint32_t, FS_MAX_PORTS + 1);

	for (fs_id id = 0; !shape->arena.failed && id < f->node_count; id++) {
		if (f->nodes[id].type != FS_SWITCH)
			continue;
		reach(&c, id);
		fs_for_each_port(port, f, &f->nodes[id]) {
			fs_id far = fs_port_far_switch(f, port);

			if (far == FS_NONE)
				continue;
			c.closes[fs_port_id(f, port)] = closes_cycle(&c, id, far);
			cables[port->num]++;
			closing[port->num] += c.closes[fs_port_id(f, port)];
		}
	}
	for (fs_id id = 0; !shape->arena.failed && id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (!fs_port_on_switch(f, port) || fs_port_far_switch(f, port) == FS_NONE ||
		    port->peer < id || c.closes[id])
			continue;
		unsigned near = port->num, far = f->ports[port->peer].num;

		if (FS_MIN(cables[near], cables[far]) >= MIN_PATTERN &&
		    fs_share(closing[near], cables[near]) >= PATTERN_SHARE &&
		    fs_share(closing[far], cables[far]) >= PATTERN_SHARE)
			fs_shape_note(shape, (struct fs_stray_link){ FS_STRAY_SHORT_CUT, id,
								     FS_NONE, FS_NONE });
	}
	/* A swap makes two. One alone is more likely beside a lost cable. */
	if (shape->stray_count < 2 || shape->stray_count > MOST_STRAYS)
		shape->stray_count = 0;
}

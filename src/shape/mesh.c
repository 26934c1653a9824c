/*
 * In a torus, each port number stands for one direction, and two steps lead to the same switch in
 * either order. A cable for which that never holds was plugged in at the wrong switch.
 */
#include "shape/shape.h"

/* It is a torus if it holds for this share of the cables. With more strays there is no pattern. */
#define PATTERN_SHARE 0.75
enum { MOST_STRAYS = 8 };

static fs_id step(const struct fs_fabric *f, fs_id node, unsigned num)
{
	const struct fs_port *port = node == FS_NONE ? NULL : fs_node_port(f, node, num);

	return port ? fs_port_far_switch(f, port) : FS_NONE;
}

struct squares {
	unsigned closed, open;
};

/* Tries the steps to the side of a cable, before and after it. */
static struct squares try_squares(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(f, port);
	struct squares squares = { 0 };

	fs_for_each_port(side, f, fs_port_node(f, port)) {
		fs_id one_way = step(f, fs_port_far_switch(f, side), port->num);
		fs_id other_way = step(f, far->node, side->num);

		if (side == port || side->num == far->num || one_way == FS_NONE ||
		    other_way == FS_NONE || one_way == port->node)
			continue;
		if (one_way == other_way)
			squares.closed++;
		else
			squares.open++;
	}
	return squares;
}

void fs_shape_find_short_cuts(struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	uint32_t cables = 0, fitting = 0;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];

		if (!fs_port_on_switch(f, port) || fs_port_far_switch(f, port) == FS_NONE)
			continue;
		struct squares there = try_squares(f, port),
			       back = try_squares(f, fs_port_peer(f, port));

		cables++;
		fitting += there.closed > 0;
		/* Two cables side by side that are swapped still close the square between them. */
		if (there.open > there.closed && back.open > back.closed && there.closed < 2 &&
		    there.open > 1 && shape->stray_count <= MOST_STRAYS)
			fs_shape_note(shape,
				      (struct fs_stray_link){ FS_STRAY_SHORT_CUT, f->links[i],
							      FS_NONE, FS_NONE });
	}
	if (fs_share(fitting, cables) < PATTERN_SHARE || shape->stray_count > MOST_STRAYS)
		shape->stray_count = 0;
}

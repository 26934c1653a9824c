/*
 * In a torus, each port number stands for one direction. So a step to the side, one ahead and one
 * back again end where the cable ahead does. A cable for which that never holds is misplaced.
 */
#include "shape/shape.h"

/* It is a torus if it holds for this share of the cables. With more strays there is no pattern. */
#define PATTERN_SHARE 0.75
enum { MOST_STRAYS = 8 };
/* With no other sign, a cable strays if so many detours from its two ends lead elsewhere. */
enum { MIN_DETOURS = 3 };

struct torus {
	struct fs_shape *shape;
	const struct fs_fabric *f;
	uint16_t opposite[FS_MAX_PORTS + 1]; /* by port number: that of most far ends */
	bool *is_stray;			     /* by port */
};

static bool is_trunk(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_on_switch(f, port) && fs_next_switch(f, port) != FS_NONE;
}

/* Boyer and Moore's vote, for all port numbers at once. */
static void find_opposites(struct torus *t)
{
	uint32_t lead[FS_MAX_PORTS + 1] = { 0 };

	for (const struct fs_port *port = t->f->ports; port < t->f->ports + t->f->port_count;
	     port++) {
		if (!is_trunk(t->f, port))
			continue;
		uint16_t far = fs_port_peer(t->f, port)->num;

		if (!lead[port->num])
			t->opposite[port->num] = far;
		lead[port->num] += t->opposite[port->num] == far ? 1 : -1;
	}
}

static bool fits_direction(const struct torus *t, const struct fs_port *port)
{
	return fs_port_peer(t->f, port)->num == t->opposite[port->num];
}

/* Only over cables that are above suspicion. */
static fs_id step(const struct torus *t, fs_id node, unsigned num)
{
	const struct fs_port *port = node == FS_NONE ? NULL : fs_node_port(t->f, node, num);

	if (!port || !is_trunk(t->f, port) || t->is_stray[fs_port_id(t->f, port)] ||
	    !fits_direction(t, port))
		return FS_NONE;
	return fs_next_switch(t->f, port);
}

struct detours {
	unsigned same, other; /* by where they end */
	bool others_agree;    /* two from one end lead to the same other switch */
};

static void try_detours(const struct torus *t, const struct fs_port *port, struct detours *detours)
{
	fs_id last = FS_NONE;

	fs_for_each_port(side, t->f, fs_port_node(t->f, port)) {
		if (side == port || side->num == t->opposite[port->num])
			continue;
		fs_id ahead = step(t, step(t, port->node, side->num), port->num);
		fs_id end = step(t, ahead, t->opposite[side->num]);

		if (end == fs_next_switch(t->f, port)) {
			detours->same++;
		} else if (end != FS_NONE) {
			detours->other++;
			detours->others_agree |= end == last;
			last = end;
		}
	}
}

/* Returns whether the detours bear the cable out. */
static bool judge_cable(struct torus *t, fs_id id, bool only_clear)
{
	const struct fs_port *port = &t->f->ports[id];
	struct detours detours = { 0 };

	try_detours(t, port, &detours);
	try_detours(t, fs_port_peer(t->f, port), &detours);
	if (detours.same)
		return true;
	bool is_clear = detours.others_agree || (detours.other && !fits_direction(t, port));

	if ((is_clear || (!only_clear && detours.other >= MIN_DETOURS)) && !t->is_stray[id] &&
	    t->shape->stray_count <= MOST_STRAYS) {
		t->is_stray[id] = t->is_stray[port->peer] = true;
		fs_shape_note(t->shape,
			      (struct fs_stray_link){ FS_STRAY_SHORT_CUT, id, FS_NONE, FS_NONE });
	}
	return false;
}

void fs_shape_find_short_cuts(struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	struct torus t = { shape, f, .is_stray = FS_NEW(&shape->arena, bool, f->port_count + 1) };

	if (!t.is_stray)
		return;
	find_opposites(&t);
	/* The clear cases go first, since a misplaced cable spoils the detours of those beside it.
	 */
	for (int only_clear = 1; only_clear >= 0; only_clear--) {
		uint32_t cables = 0, fitting = 0;

		for (uint32_t i = 0; i < f->link_count; i++) {
			if (!is_trunk(f, &f->ports[f->links[i]]))
				continue;
			cables++;
			fitting += judge_cable(&t, f->links[i], only_clear);
		}
		if (fs_share(fitting, cables) < PATTERN_SHARE || shape->stray_count > MOST_STRAYS) {
			shape->stray_count = 0;
			return;
		}
	}
}

/* In a torus, ring or dragonfly: the switches that have fewer links than others of their role. */
#include <stdlib.h>

#include "expected/private.h"
#include "util/array.h"

/* Fewer switches than this with one link fewer are no design. */
enum { MIN_PATTERN = 3 };
/* Swapped cables may take this share of the switches out of such a design. */
#define MISWIRED_SHARE 0.1
/* Among more loose ends than this, none are paired. */
enum { MOST_ENDS_PAIRED = 32 };

struct mesh {
	struct fs_expected *e;
	const struct fs_fabric *f;
	const struct fs_roles *roles;
	const struct fs_port **ends; /* of the lost links; port 0 where the port is not known */
	uint32_t end_count;
};

static bool is_trunk(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_next_switch(f, port) != FS_NONE;
}

static bool may_be_lost(const struct mesh *m, const struct fs_port *port)
{
	return fs_port_is_vacant(m->e, port) &&
	       fs_role_uplink_share(fs_role_of(m->roles, port->node), port->num) >
		       fs_role_host_share(fs_role_of(m->roles, port->node), port->num);
}

/* The vacant ports that similar switches use, below the last that the switch itself does. */
static unsigned holes(const struct mesh *m, fs_id node)
{
	unsigned found = 0, passed = 0;

	for (unsigned num = 1; num <= m->f->nodes[node].num_ports; num++) {
		const struct fs_port *port = fs_node_port(m->f, node, num);

		passed += may_be_lost(m, port);
		found = is_trunk(m->f, port) ? passed : found;
	}
	return found;
}

static bool lacks_only_last(const struct mesh *m, fs_id node)
{
	const struct fs_role *role = fs_role_of(m->roles, node);

	return role && fs_uplinks_lacking(m->e, node, role->uplinks) == 1 && !holes(m, node);
}

/*
 * A dragonfly's global links need not divide evenly among a group's switches. Then many switches
 * lack only their last port, and every other switch is a neighbour of one of those.
 */
static bool is_uneven_by_design(const struct mesh *m, const struct fs_role *role)
{
	uint32_t lacking = 0, far = 0;

	for (const fs_id *node = role->members; node < role->members + role->count; node++) {
		bool near = lacks_only_last(m, *node);

		lacking += near;
		fs_for_each_port(port, m->f, &m->f->nodes[*node])
			near = near || (is_trunk(m->f, port) &&
					lacks_only_last(m, fs_next_switch(m->f, port)));
		far += !near && !fs_uplinks_lacking(m->e, *node, role->uplinks);
	}
	return lacking >= MIN_PATTERN && fs_share(far, role->count) <= MISWIRED_SHARE;
}

static void add_end(struct mesh *m, const struct fs_port *port)
{
	if (FS_APPEND(m->ends, m->end_count))
		m->ends[m->end_count - 1] = port;
	else
		m->e->arena.failed = true;
}

static bool is_end(const struct mesh *m, uint32_t first, const struct fs_port *port)
{
	for (uint32_t i = first; i < m->end_count; i++)
		if (m->ends[i] == port)
			return true;
	return false;
}

/* Switches end at different ports here, so of ports that are used as often, the lowest is taken. */
static void add_ends(struct mesh *m, fs_id node, unsigned lacking)
{
	const struct fs_role *role = fs_role_of(m->roles, node);

	for (uint32_t first = m->end_count; lacking; lacking--) {
		const struct fs_port *best = fs_node_port(m->f, node, 0);

		for (unsigned num = 1; num <= m->f->nodes[node].num_ports; num++) {
			const struct fs_port *port = fs_node_port(m->f, node, num);

			if (may_be_lost(m, port) && !is_end(m, first, port) &&
			    fs_role_uplink_share(role, num) > fs_role_uplink_share(role, best->num))
				best = port;
		}
		add_end(m, best);
	}
}

static void compare_role(struct mesh *m, const struct fs_role *role)
{
	const uint16_t *links = m->roles->uplinks;
	const fs_id *last = &role->members[role->count - 1];
	/* The members are in the order of their links. */
	unsigned most = links[*last];
	bool two_have_most = links[last[-1]] == most, is_uneven = is_uneven_by_design(m, role);

	m->e->is_uneven |= is_uneven;
	for (const fs_id *node = role->members; node <= last; node++) {
		unsigned usual = role->uplinks, vacant = holes(m, *node);

		if (is_uneven && lacks_only_last(m, *node))
			continue;
		/* A lost cable leaves two switches short: in a small fabric, soon the majority. */
		if (vacant && links[*node] >= usual && links[*node] + vacant <= most &&
		    two_have_most)
			usual = links[*node] + vacant;
		add_ends(m, *node, fs_uplinks_lacking(m->e, *node, usual));
	}
}

static bool are_neighbours(const struct fs_fabric *f, fs_id a, fs_id b)
{
	fs_for_each_port(port, f, &f->nodes[a])
		if (fs_next_switch(f, port) == b)
			return true;
	return false;
}

/* Whether a neighbour of one has a cable between the same two port numbers, to one of the other. */
static bool has_parallel_cable(const struct fs_fabric *f, const struct fs_port *a,
			       const struct fs_port *b)
{
	fs_for_each_port(port, f, fs_port_node(f, a)) {
		fs_id beside = fs_next_switch(f, port);
		const struct fs_port *same =
			beside == FS_NONE ? NULL : fs_node_port(f, beside, a->num);
		const struct fs_port *far = same ? fs_port_peer(f, same) : NULL;

		if (far && far->num == b->num && far->node != a->node &&
		    are_neighbours(f, far->node, b->node))
			return true;
	}
	return false;
}

/* The one other end that may be of the same cable, or FS_NONE. */
static fs_id only_partner(const struct mesh *m, uint32_t index)
{
	const struct fs_port *end = m->ends[index];
	fs_id found = FS_NONE;

	for (uint32_t i = 0; m->end_count <= MOST_ENDS_PAIRED && i < m->end_count; i++) {
		const struct fs_port *other = m->ends[i];

		if (other->node == end->node ||
		    (m->end_count > 2 && (are_neighbours(m->f, end->node, other->node) ||
					  !has_parallel_cable(m->f, end, other))))
			continue;
		if (found != FS_NONE)
			return FS_NONE;
		found = i;
	}
	return found;
}

static int compare_ends(const void *a, const void *b)
{
	return FS_COMPARE(*(const struct fs_port *const *)a, *(const struct fs_port *const *)b);
}

void fs_expected_of_mesh(struct fs_expected *e)
{
	struct mesh m = { .e = e, .f = e->f, .roles = &e->shape->roles };

	for (uint32_t i = 0; i < m.roles->count; i++)
		if (m.roles->items[i].count > 1)
			compare_role(&m, &m.roles->items[i]);
	FS_SORT(m.ends, m.end_count, compare_ends);
	for (uint32_t i = 0; i < m.end_count; i++) {
		struct fs_lost_link link = fs_lost_at(e, m.ends[i]);
		fs_id other = only_partner(&m, i);
		bool is_pair = other != FS_NONE && only_partner(&m, other) == i;

		if (is_pair)
			link.ends[1] = fs_lost_end_at(e, m.ends[other]);
		if (!is_pair || other > i)
			fs_expected_add_lost(e, link);
	}
	free(m.ends);
}

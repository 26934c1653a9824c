/* In a tree: the switches that have fewer uplinks than others of their role, and where those led.
 */
#include "expected/private.h"

/* A guess at a far end asks no more switches than this. */
enum { MOST_WITNESSES = 64 };

struct shortage {
	struct fs_expected *e;
	const struct fs_fabric *f;
	fs_id node;
	const struct fs_role *role;
	/* Switches of its tier, and of the tier above, that share a neighbour with it. */
	fs_id beside[MOST_WITNESSES], above[MOST_WITNESSES];
	unsigned beside_count, above_count;
};

static unsigned links_between(const struct fs_fabric *f, fs_id node, fs_id far)
{
	unsigned count = 0;

	fs_for_each_port(port, f, &f->nodes[node])
		count += fs_next_switch(f, port) == far;
	return count;
}

static void add_once(fs_id *list, unsigned *count, fs_id node)
{
	for (unsigned i = 0; i < *count; i++)
		if (list[i] == node)
			return;
	if (*count < MOST_WITNESSES)
		list[(*count)++] = node;
}

static void find_witnesses(struct shortage *s)
{
	const struct fs_shape *shape = s->e->shape;
	unsigned tier = shape->tiers->of_node[s->node];
	const fs_id *group = tier < FS_MOST_TIERS ? shape->groups[tier] : NULL;

	fs_for_each_port(port, s->f, &s->f->nodes[s->node])
		if (fs_tiers_is_uplink(shape->tiers, s->f, port))
			add_once(s->above, &s->above_count, s->f->ports[port->peer].node);
	/* Two neighbours are enough to meet them all, even if one has lost a cable too. */
	for (unsigned i = 0; group && i < FS_MIN(s->above_count, 2); i++) {
		fs_for_each_port(port, s->f, &s->f->nodes[s->above[i]]) {
			fs_id far = fs_next_switch(s->f, port);

			if (far != FS_NONE && far != s->node && group[far] == group[s->node] &&
			    fs_role_of(&shape->roles, far) == s->role)
				add_once(s->beside, &s->beside_count, far);
		}
	}
}

/* The switch to which most similar ones lead from this port, if it has fewer links to that. */
static fs_id likely_neighbour(const struct shortage *s, unsigned num)
{
	fs_id best = FS_NONE, witness = FS_NONE;
	unsigned lead = 0;

	for (unsigned i = 0; i < s->beside_count; i++) {
		const struct fs_port *port = fs_node_port(s->f, s->beside[i], num);

		if (!port || !fs_tiers_is_uplink(s->e->shape->tiers, s->f, port))
			continue;
		fs_id far = s->f->ports[port->peer].node;

		best = lead ? best : far;
		lead += far == best ? 1 : -1;
		if (far == best && (lead == 1 || links_between(s->f, s->beside[i], far) >
							 links_between(s->f, witness, far)))
			witness = s->beside[i];
	}
	if (!lead)
		return FS_NONE;
	unsigned has = links_between(s->f, s->node, best);

	/* A thin bundle of the witness's own proves nothing against the guess. */
	return !has || has <= links_between(s->f, witness, best) ? best : FS_NONE;
}

/* How likely it is that the cable from the short switch ended in this port. */
static unsigned likelihood(const struct shortage *s, const struct fs_port *port)
{
	const struct fs_port *next = fs_node_port(s->f, port->node, port->num + 1);
	unsigned votes = 0;

	/* The upper switches of a group mostly have each lower one in the same ports. */
	for (unsigned i = 0; i < s->above_count; i++) {
		const struct fs_port *same = fs_node_port(s->f, s->above[i], port->num);

		votes += same && fs_next_switch(s->f, same) == s->node;
	}
	bool in_bundle = fs_next_switch(s->f, port - 1) == s->node ||
			 (next && fs_next_switch(s->f, next) == s->node);

	return 2 * votes + in_bundle;
}

/* Each port is given to one cable only. With no sign at all, it is the switch's only hole. */
static const struct fs_port *likely_port(const struct shortage *s, fs_id far)
{
	const struct fs_port *best = NULL, *hole = NULL;
	unsigned most = 0, holes = 0, last = s->f->nodes[far].num_ports;

	for (unsigned num = 1; num <= last; num++) {
		const struct fs_port *port = fs_node_port(s->f, far, num);

		if (!fs_port_is_vacant(s->e, port))
			continue;
		unsigned score = likelihood(s, port);

		best = score > most ? port : best;
		most = FS_MAX(most, score);
		if (num > 1 && num < last && port[-1].peer != FS_NONE && port[1].peer != FS_NONE) {
			hole = port;
			holes++;
		}
	}
	return best ?: holes == 1 && s->above_count < 2 ? hole : fs_node_port(s->f, far, 0);
}

/* The vacant port that most similar switches use for an uplink; failing that, a hole. */
static const struct fs_port *lost_port(const struct shortage *s)
{
	const struct fs_tiers *tiers = s->e->shape->tiers;
	const struct fs_port *best = NULL;
	unsigned last = s->f->nodes[s->node].num_ports;
	double most = 0;

	for (unsigned num = 1; num <= last; num++) {
		const struct fs_port *port = fs_node_port(s->f, s->node, num);
		bool before = fs_tiers_is_uplink(tiers, s->f, port - 1);
		bool after = num < last && fs_tiers_is_uplink(tiers, s->f, port + 1);
		double share = fs_role_uplink_share(s->role, num);
		double score = share + (before && after);

		if (fs_port_is_vacant(s->e, port) && score >= FS_USUAL_PORT_SHARE && score > most) {
			best = port;
			most = score;
		}
	}
	return best;
}

static void find_lost_uplinks(struct shortage *s, unsigned lacking)
{
	find_witnesses(s);
	for (; lacking; lacking--) {
		const struct fs_port *port = lost_port(s);
		struct fs_lost_link link = fs_lost_at(s->e, port ?: fs_node_port(s->f, s->node, 0));
		fs_id far = port ? likely_neighbour(s, port->num) : FS_NONE;

		if (far != FS_NONE)
			link.ends[1] = fs_lost_end_at(s->e, likely_port(s, far));
		fs_expected_add_lost(s->e, link);
	}
}

void fs_expected_of_uplinks(struct fs_expected *e)
{
	const struct fs_shape *shape = e->shape;

	for (fs_id id = 0; id < e->f->node_count; id++) {
		const struct fs_role *role = fs_role_of(&shape->roles, id);
		unsigned tier = shape->tiers->of_node[id];

		/* With no uplink, a switch above the leaves is the top of its own part of the tree.
		 */
		if (!role || role->count < 2 || !tier || e->covered[id] & FS_COVERS_UPLINKS ||
		    (tier > 1 && !shape->roles.uplinks[id]))
			continue;
		unsigned lacking = fs_uplinks_lacking(e, id, role->uplinks);

		if (lacking)
			find_lost_uplinks(&(struct shortage){ e, e->f, id, role }, lacking);
	}
}

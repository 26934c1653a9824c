/*
 * In a tree, every link between switches joins an odd tier to an even one, and nearly all hosts are
 * on the odd side. So the switches are first sorted into two sides, which a few odd hosts or cables
 * cannot change. The leaves are then found on one side, and the rest ranked outwards from them.
 */
#include "shape/tiers.h"

#include <stdlib.h>
#include <string.h>

#include "model/cabling.h"

/* With more links than this within one side or tier, it is no tree. */
#define MAX_LEVEL_SHARE 0.1
/* In a torus or ring, the lesser side has such a share of the hosts, on switches as full. */
#define MESH_HOST_SHARE 0.25
/* Two switches stand side by side if one has this share of the other's neighbours. */
#define SAME_NEIGHBOURS_SHARE 0.75
/* Finding such a twin tries no more than this many switches. */
enum { MOST_TWINS_TRIED = 9, TWINS_AT_ONE_NEIGHBOUR = 3 };

/* Fewer ports than this may have the same numbers on a leaf and a core by chance. */
enum { MIN_TELLING_PORTS = 3 };
/* A leaf that has lost uplinks, or was given fewer, still uses this share of the usual ports. */
#define SAME_PORTS_SHARE 0.75

struct ranking {
	struct fs_tiers *t;
	const struct fs_fabric *f;
	fs_id *queue, *marks; /* the latter by node */
	int8_t *side;	      /* by node: 1 for the leaves' side, -1 for the other */
	uint16_t *links;      /* by node: to other switches */
	fs_id stamp;
};

/* The side opposite to most of the neighbours that have one. */
static int8_t side_by_neighbours(const struct ranking *r, fs_id id)
{
	int sum = 0;

	fs_for_each_port(port, r->f, &r->f->nodes[id]) {
		fs_id far = fs_next_switch(r->f, port);

		sum += far == FS_NONE ? 0 : r->side[far];
	}
	if (!sum)
		return r->side[id] ?: 1;
	return sum > 0 ? -1 : 1;
}

/* Gives sides to all switches that are joined to `first`. Returns their count; they are queued. */
static uint32_t take_sides(struct ranking *r, fs_id first)
{
	uint32_t count = 1;

	r->queue[0] = first;
	r->marks[first] = ++r->stamp;
	for (uint32_t i = 0; i < count; i++) {
		r->side[r->queue[i]] = side_by_neighbours(r, r->queue[i]);
		fs_for_each_port(port, r->f, &r->f->nodes[r->queue[i]]) {
			fs_id far = fs_next_switch(r->f, port);

			if (far == FS_NONE || r->marks[far] == r->stamp)
				continue;
			r->marks[far] = r->stamp;
			r->queue[count++] = far;
		}
	}
	/* A switch that was first reached over a stray cable is outvoted now. */
	for (uint32_t i = 0; i < count; i++)
		r->side[r->queue[i]] = side_by_neighbours(r, r->queue[i]);
	return count;
}

/* Turns the queued switches' sides so that the leaves' is 1. Returns whether they form a tree. */
static bool orient(struct ranking *r, uint32_t count)
{
	uint32_t hosts[2] = { 0 }, switches[2] = { 0 }, with_hosts[2] = { 0 }, links = 0, level = 0;

	for (const fs_id *id = r->queue; id < r->queue + count; id++) {
		bool odd = r->side[*id] > 0;

		hosts[odd] += r->t->hosts[*id];
		switches[odd]++;
		with_hosts[odd] += r->t->hosts[*id] > 0;
		links += r->links[*id];
		fs_for_each_port(port, r->f, &r->f->nodes[*id]) {
			fs_id far = fs_next_switch(r->f, port);

			level += far != FS_NONE && r->side[far] == r->side[*id];
		}
	}
	bool most = hosts[1] >= hosts[0];

	for (uint32_t i = 0; !most && i < count; i++)
		r->side[r->queue[i]] = (int8_t)-r->side[r->queue[i]];
	bool as_full = 2 * fs_share(hosts[!most], switches[!most]) >=
		       fs_share(hosts[most], with_hosts[most]);

	return fs_share(level, links) <= MAX_LEVEL_SHARE &&
	       !(as_full && fs_share(hosts[!most], hosts[0] + hosts[1]) >= MESH_HOST_SHARE);
}

/* The count of hosts on the switch that a typical host is on. */
static unsigned typical_hosts(const struct ranking *r, uint32_t count)
{
	uint64_t hosts = 0, weighted = 0;

	for (const fs_id *id = r->queue; id < r->queue + count; id++) {
		hosts += r->t->hosts[*id];
		weighted += (uint64_t)r->t->hosts[*id] * r->t->hosts[*id];
	}
	return hosts ? weighted / hosts : 0;
}

/* Marks the switches that are leaves beyond doubt; outside a tree, all that have hosts. Returns
 * whether it is one tree. */
static bool find_clear_leaves(struct ranking *r)
{
	unsigned parts = 0, trees = 0;

	for (fs_id first = 0; first < r->f->node_count; first++) {
		if (r->f->nodes[first].type != FS_SWITCH || r->side[first])
			continue;
		uint32_t count = take_sides(r, first);
		bool is_tree = orient(r, count);
		unsigned typical = typical_hosts(r, count);

		parts++;
		trees += is_tree;
		for (const fs_id *id = r->queue; id < r->queue + count; id++) {
			unsigned hosts = r->t->hosts[*id];
			bool is_full = 2 * hosts > typical || hosts >= r->links[*id];

			r->t->of_node[*id] = hosts && (!is_tree || (r->side[*id] > 0 && is_full));
			r->side[*id] = is_tree ? r->side[*id] : 1;
		}
	}
	return parts == 1 && trees == 1;
}

/* Ranks the rest outwards from tier 1. A link within one side decides only if no other does. */
static void spread(struct ranking *r)
{
	uint8_t *tier = r->t->of_node;
	uint32_t count = 0;

	for (fs_id id = 0; id < r->f->node_count; id++) {
		tier[id] = tier[id] == 1;
		if (tier[id])
			r->queue[count++] = id;
	}
	for (int strict = 1; strict >= 0; strict--) {
		for (uint32_t i = 0; i < count; i++) {
			fs_id id = r->queue[i];

			fs_for_each_port(port, r->f, &r->f->nodes[id]) {
				fs_id far = fs_next_switch(r->f, port);

				if (far == FS_NONE || tier[far] ||
				    (strict && r->side[far] == r->side[id]))
					continue;
				tier[far] = FS_MIN(tier[id] + 1, UINT8_MAX);
				r->queue[count++] = far;
			}
		}
	}
}

/* The share of a switch's neighbours, up to a tier, that are the other's neighbours too. */
static double shared_neighbours(struct ranking *r, fs_id id, fs_id other, unsigned top_tier)
{
	fs_id of_other = ++r->stamp, counted = ++r->stamp;
	unsigned count = 0, shared = 0;

	fs_for_each_port(port, r->f, &r->f->nodes[other])
		if (fs_next_switch(r->f, port) != FS_NONE)
			r->marks[fs_next_switch(r->f, port)] = of_other;
	fs_for_each_port(port, r->f, &r->f->nodes[id]) {
		fs_id far = fs_next_switch(r->f, port);

		if (far == FS_NONE || r->marks[far] == counted || r->t->of_node[far] > top_tier)
			continue;
		count++;
		shared += r->marks[far] == of_other;
		r->marks[far] = counted;
	}
	return fs_share(shared, count);
}

static unsigned count_neighbours(struct ranking *r, fs_id id, unsigned top_tier)
{
	unsigned count = 0;

	r->stamp++;
	fs_for_each_port(port, r->f, &r->f->nodes[id]) {
		fs_id far = fs_next_switch(r->f, port);

		if (far == FS_NONE || r->t->of_node[far] > top_tier)
			continue;
		count += r->marks[far] != r->stamp;
		r->marks[far] = r->stamp;
	}
	return count;
}

enum likeness { UNLIKE, WITHIN, SIDE_BY_SIDE };

/* WITHIN: its neighbours are the other's too, but they are less than half of those. */
static enum likeness likeness(struct ranking *r, fs_id id, fs_id other, unsigned top_tier)
{
	if (shared_neighbours(r, id, other, top_tier) < SAME_NEIGHBOURS_SHARE)
		return UNLIKE;
	return 2 * count_neighbours(r, id, top_tier) >= count_neighbours(r, other, top_tier)
		       ? SIDE_BY_SIDE
		       : WITHIN;
}

/*
 * How like it is to the best of some switches of `tier` that are near. Two leaves of a pod stand
 * side by side, and so do two cores of a plane; a leaf and a core do not.
 */
static enum likeness best_twin(struct ranking *r, fs_id id, unsigned tier)
{
	enum likeness best = UNLIKE;
	const uint8_t *tiers = r->t->of_node;
	/* A spine's own leaves, if it is reached from above, rank higher still. No twin has them.
	 */
	unsigned top_tier = tier == 2 ? tiers[id] : UINT8_MAX, tried = 0;

	fs_for_each_port(port, r->f, &r->f->nodes[id]) {
		fs_id between = fs_next_switch(r->f, port), last = FS_NONE;
		/* Only a few are tried at each neighbour, since a stray cable may lead there. */
		unsigned enough = FS_MIN(tried + TWINS_AT_ONE_NEIGHBOUR, MOST_TWINS_TRIED);

		if (between == FS_NONE || tiers[between] > top_tier)
			continue;
		fs_for_each_port(down, r->f, &r->f->nodes[between]) {
			fs_id twin = fs_next_switch(r->f, down);

			if (tried == enough)
				break;
			if (twin == FS_NONE || twin == last || twin == id || tiers[twin] != tier)
				continue;
			best = FS_MAX(best, tier == 3 && r->t->hosts[twin]
						    ? UNLIKE
						    : likeness(r, id, twin, top_tier));
			if (best == SIDE_BY_SIDE)
				return best;
			last = twin;
			tried++;
		}
	}
	return best;
}

/* A core with a few hosts looks as full as a small leaf, but has no twin where most leaves have. */
static void doubt_lone_leaves(struct ranking *r)
{
	uint32_t leaves = 0, lone = 0;

	for (fs_id id = 0; id < r->f->node_count; id++) {
		leaves += r->t->of_node[id] == 1;
		if (r->t->of_node[id] == 1 && best_twin(r, id, 1) == UNLIKE)
			r->queue[lone++] = id;
	}
	for (uint32_t i = 0; 2 * lone < leaves && i < lone; i++)
		r->t->of_node[r->queue[i]] = 0;
}

/* A hash of the numbers of the ports that lead to switches. */
static uint64_t trunk_ports(const struct ranking *r, fs_id id)
{
	uint64_t ports = 0;

	fs_for_each_port(port, r->f, &r->f->nodes[id])
		ports += fs_next_switch(r->f, port) == FS_NONE ? 0 : fs_mix(port->num);
	return ports;
}

/* A leaf whose trunk ports are those of most leaves, by Boyer and Moore's vote; or FS_NONE. */
static fs_id usual_leaf(const struct ranking *r)
{
	fs_id leaf = FS_NONE;
	uint64_t usual = 0;
	uint32_t lead = 0;

	for (fs_id id = 0; id < r->f->node_count; id++) {
		if (r->t->of_node[id] != 1)
			continue;
		uint64_t ports = trunk_ports(r, id);

		if (!lead) {
			leaf = id;
			usual = ports;
		}
		lead += ports == usual ? 1 : -1;
	}
	return leaf;
}

/* Whether its trunks are in most of the ports that the leaf has them in, up to the last of those.
 */
static bool has_ports_of(const struct ranking *r, fs_id id, fs_id leaf)
{
	unsigned last = 0, last_of_leaf = 0;

	if (leaf == FS_NONE || r->links[id] < MIN_TELLING_PORTS ||
	    fs_share(r->links[id], r->links[leaf]) < SAME_PORTS_SHARE)
		return false;
	fs_for_each_port(port, r->f, &r->f->nodes[id]) {
		const struct fs_port *same = fs_node_port(r->f, leaf, port->num);

		if (fs_next_switch(r->f, port) == FS_NONE)
			continue;
		if (!same || fs_next_switch(r->f, same) == FS_NONE)
			return false;
		last = port->num;
	}
	fs_for_each_port(port, r->f, &r->f->nodes[leaf])
		if (fs_next_switch(r->f, port) != FS_NONE)
			last_of_leaf = port->num;
	return last == last_of_leaf;
}

/* A leaf that is empty, or was in doubt, is reached from above and ranks two or four too high. */
static bool is_leaf_after_all(struct ranking *r, fs_id id, fs_id usual)
{
	unsigned tier = r->t->of_node[id], hosts = r->t->hosts[id];

	if (tier % 2 == 0 || tier == 1 || (tier > 3 && hosts))
		return tier % 2;
	if (has_ports_of(r, id, usual))
		return true;
	enum likeness to_leaves = tier == 3 ? best_twin(r, id, 1) : UNLIKE;

	if (to_leaves == SIDE_BY_SIDE || !hosts)
		return to_leaves == SIDE_BY_SIDE;
	if (best_twin(r, id, 3) == SIDE_BY_SIDE && r->links[id] > 1)
		return false;
	return to_leaves == WITHIN || 2 * hosts >= r->links[id];
}

static void find_other_leaves(struct ranking *r)
{
	bool *is_leaf = (bool *)r->queue;
	fs_id usual = usual_leaf(r);

	for (fs_id id = 0; id < r->f->node_count; id++)
		is_leaf[id] = is_leaf_after_all(r, id, usual);
	for (fs_id id = 0; id < r->f->node_count; id++)
		r->t->of_node[id] = is_leaf[id] ? 1 : r->t->of_node[id];
}

/* What hangs from the top of a tree of three tiers: a leaf for storage, or a pod without hosts. */
static void lower_the_hanging(struct ranking *r)
{
	uint8_t *tier = r->t->of_node;

	for (fs_id id = 0; id < r->f->node_count; id++) {
		if (tier[id] != 4)
			continue;
		if (2 * r->t->hosts[id] >= r->links[id])
			tier[id] = 1;
		else if (best_twin(r, id, 2) != UNLIKE)
			tier[id] = 2;
	}
	for (fs_id id = 0; id < r->f->node_count; id++) {
		fs_for_each_port(port, r->f, &r->f->nodes[id]) {
			fs_id far = tier[id] == 5 ? fs_next_switch(r->f, port) : FS_NONE;

			if (far != FS_NONE && tier[far] == 2)
				tier[id] = 1;
		}
	}
}

static bool joins_tiers(const struct fs_tiers *t, const struct fs_fabric *f)
{
	uint32_t links = 0, level = 0;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		fs_id far = fs_next_switch(f, port);

		if (far == FS_NONE || !fs_port_on_switch(f, port))
			continue;
		links++;
		level += t->of_node[far] == t->of_node[port->node];
	}
	return t->count > 1 && fs_share(level, links) <= MAX_LEVEL_SHARE;
}

/* Switches announce themselves to their neighbours, but many hosts do not. */
static bool has_unheard_host(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer == FS_NONE && port->state == FS_ACTIVE && port->num &&
	       fs_port_on_switch(f, port) && fs_technology(f->technology)->is_read_by_device;
}

static void rank(struct ranking *r)
{
	const struct fs_fabric *f = r->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		r->t->hosts[port->node] += has_unheard_host(f, port);
		if (port->peer == FS_NONE || !fs_port_on_switch(f, port))
			continue;
		r->t->hosts[port->node] += fs_node_is_host(fs_port_node(f, fs_port_peer(f, port)));
		r->links[port->node] += fs_next_switch(f, port) != FS_NONE;
	}
	if (find_clear_leaves(r))
		doubt_lone_leaves(r);
	spread(r);
	/* A leaf that is found may be the twin of another. */
	for (int round = 0; round < 2; round++) {
		find_other_leaves(r);
		spread(r);
	}
	lower_the_hanging(r);
	for (fs_id id = 0; id < f->node_count; id++)
		r->t->count = FS_MAX(r->t->count, r->t->of_node[id]);
	r->t->is_tree = joins_tiers(r->t, f);
}

static int find_for_switches(struct fs_tiers *t, const struct fs_fabric *f)
{
	struct fs_arena arena = { 0 };
	size_t count = f->node_count + 1;
	struct ranking r = { .t = t,
			     .f = f,
			     .queue = FS_NEW(&arena, fs_id, count),
			     .marks = FS_NEW(&arena, fs_id, count),
			     .side = FS_NEW(&arena, int8_t, count),
			     .links = FS_NEW(&arena, uint16_t, count) };

	*t = (struct fs_tiers){ .of_node = calloc(count, 1),
				.hosts = calloc(count, sizeof(*t->hosts)) };
	bool failed = arena.failed || !t->of_node || !t->hosts;

	if (failed)
		fs_tiers_free(t);
	else
		rank(&r);
	fs_arena_free(&arena);
	return failed ? -ENOMEM : 0;
}

/* Each chip stands where its switch does. */
static int find_for_chips(struct fs_tiers *t, const struct fs_fabric *f)
{
	struct fs_cabling cabling;

	*t = (struct fs_tiers){ 0 };
	int status = fs_cabling_init(&cabling, f, NULL) ?: find_for_switches(t, cabling.f);

	for (fs_id id = 0; !status && id < f->node_count; id++) {
		t->of_node[id] = t->of_node[cabling.stands_for[id]];
		t->hosts[id] = t->hosts[cabling.stands_for[id]];
	}
	fs_cabling_free(&cabling);
	return status;
}

int fs_tiers_find(struct fs_tiers *t, const struct fs_fabric *f)
{
	return f->planes ? find_for_chips(t, f) : find_for_switches(t, f);
}

void fs_tiers_free(struct fs_tiers *tiers)
{
	free(tiers->of_node);
	free(tiers->hosts);
	*tiers = (struct fs_tiers){ 0 };
}

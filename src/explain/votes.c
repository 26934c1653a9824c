/*
 * Lays the failed pairs on the fabric. A part gains from each pair that crossed it, and the more so
 * the fewer of the job's pairs do: a spine lies under many pairs by chance, one cable under few.
 */
#include "explain/inquiry.h"
#include "query/describe.h"
#include "route/spread.h"

/* The chance that a pair failed only in the wake of the others. */
#define STRAY 0.05
/* The chance that a connection joins adapters of different names. */
#define CROSS_RAIL 0.2
/* Pairs that share a host are not independent, so all together count as at most this many. */
enum { INDEPENDENT_PAIRS = 4, MOST_RAILS = 64 };

struct ballot {
	struct fs_inquiry *q;
	struct fs_moment *m;
	const struct fs_fabric *f;
	struct fs_spread spread;

	/* Of the pair in hand, by part: the chance that it crossed there. */
	float (*covers)[FS_LAYINGS];
	fs_id *touched;
	uint32_t touched_count;

	/* Of one way in which its two hosts may be joined. */
	double chance;
	fs_id leaves[2];
	bool has_tables;
	uint32_t leg, *leg_of_part;
};

static fs_id part_of(const struct fs_fabric *f, fs_id port)
{
	return FS_MIN(port, f->ports[port].peer);
}

static fs_id switch_part(const struct fs_fabric *f, fs_id port)
{
	return f->nodes[f->ports[port].node].first_port;
}

/* A port of the first moment, in another. */
static fs_id same_port(const struct fs_inquiry *q, const struct fs_fabric *f, fs_id port)
{
	const struct fs_fabric *first = q->moments->f;

	return f == first ? port
			  : fs_port_at(f, fs_port_node(first, &first->ports[port])->guid,
				       first->ports[port].num);
}

static void cover(struct ballot *b, fs_id part, enum fs_laying laying, double chance)
{
	if (!b->covers[part][FS_BY_TABLES] && !b->covers[part][FS_BY_TREE])
		b->touched[b->touched_count++] = part;
	b->covers[part][laying] += fmax(chance, 1e-20);
}

/* An adapter's own link and its switch lie under all its traffic. */
static void cover_own_link(struct ballot *b, fs_id port, double chance, bool with_switch)
{
	fs_id far = b->f->ports[port].peer;

	for (enum fs_laying laying = 0; far != FS_NONE && laying < FS_LAYINGS; laying++) {
		cover(b, part_of(b->f, port), laying, chance);
		if (with_switch && fs_port_on_switch(b->f, &b->f->ports[far]))
			cover(b, switch_part(b->f, far), laying, chance);
	}
}

static bool is_end_switch(const struct ballot *b, fs_id node)
{
	return node == b->leaves[0] || node == b->leaves[1];
}

/* The acknowledgements come back on a path of their own, which doubles the chance. */
static void cover_by_tree(void *ballot, fs_id exit, double share)
{
	struct ballot *b = ballot;
	const struct fs_port *port = &b->f->ports[exit];

	if (!fs_port_on_switch(b->f, port) || fs_port_far_switch(b->f, port) == FS_NONE)
		return;
	for (enum fs_laying laying = b->has_tables ? FS_BY_TREE : 0; laying < FS_LAYINGS;
	     laying++) {
		cover(b, part_of(b->f, exit), laying, b->chance * fmin(2 * share, 1));
		if (!is_end_switch(b, port->node))
			cover(b, switch_part(b->f, exit), laying, b->chance * 2 * share);
	}
}

static void cover_once(struct ballot *b, fs_id part)
{
	if (b->leg_of_part[part] != b->leg)
		cover(b, part, FS_BY_TABLES, b->chance);
	b->leg_of_part[part] = b->leg;
}

static void cover_by_tables(struct ballot *b, const struct fs_route *route)
{
	for (unsigned i = 0; i + 1 < route->hop_count; i++) {
		fs_id exit = route->hops[i].exit;

		cover_once(b, part_of(b->f, exit));
		if (!is_end_switch(b, b->f->ports[exit].node))
			cover_once(b, switch_part(b->f, exit));
	}
}

static void lay_leg(struct ballot *b, fs_id from, fs_id to, double chance)
{
	const struct fs_port *ports = b->f->ports;
	struct fs_route there, back;

	b->chance = chance;
	b->leg++;
	b->leaves[0] = fs_port_far_switch(b->f, &ports[from]);
	b->leaves[1] = fs_port_far_switch(b->f, &ports[to]);
	cover_own_link(b, from, chance, true);
	cover_own_link(b, to, chance, b->leaves[0] != b->leaves[1]);
	if (b->leaves[0] == b->leaves[1])
		return;
	fs_route_walk(b->f, from, ports[to].lid, FS_ANY_SL, &there);
	fs_route_walk(b->f, to, ports[from].lid, FS_ANY_SL, &back);
	b->has_tables = there.end == FS_ROUTE_DELIVERED && back.end == FS_ROUTE_DELIVERED;
	if (b->has_tables) {
		cover_by_tables(b, &there);
		cover_by_tables(b, &back);
	} else {
		b->m->has_guessed = true;
	}
	b->q->arena->failed |= fs_spread_walk(&b->spread, from, to, cover_by_tree, b) < 0;
}

struct choice {
	fs_id ports[MOST_RAILS];
	uint32_t count;
};

static void offer(struct ballot *b, struct choice *choice, fs_id port)
{
	port = same_port(b->q, b->f, port);
	if (port != FS_NONE && b->f->ports[port].peer != FS_NONE && choice->count < MOST_RAILS)
		choice->ports[choice->count++] = port;
}

/* The ports that an end may have used. */
static struct choice ports_of(struct ballot *b, struct fs_pair_end end)
{
	const struct fs_inquiry *q = b->q;
	const struct fs_fabric *first = q->moments->f;
	fs_id host = end.party == FS_NONE ? FS_NONE : q->parties[end.party].host;
	struct choice choice = { .count = 0 };

	if (end.port != FS_NONE) {
		fs_for_each_plane(plane, first, &first->ports[end.port])
			offer(b, &choice, fs_port_id(first, plane));
		return choice;
	}
	for (uint32_t i = 0;
	     host != FS_NONE && !end.is_missing && i < q->hosts.items[host].adapter_count; i++)
		fs_for_each_port(port, first, &first->nodes[q->hosts.items[host].adapters[i]])
			if (!end.bond || end.bond == port->node + 1)
				offer(b, &choice, fs_port_id(first, port));
	return choice;
}

/* Libraries keep traffic on its rail, where they can: mlx5_3 talks to mlx5_3. Else FS_NONE. */
static fs_id rail_mate(const struct fs_fabric *f, fs_id port, const struct choice *others)
{
	struct fs_span device = fs_node_device(fs_port_node(f, &f->ports[port]));

	for (uint32_t i = 0; i < others->count; i++) {
		const struct fs_port *other = &f->ports[others->ports[i]];
		struct fs_span name = fs_node_device(fs_port_node(f, other));

		if (other->num == f->ports[port].num && name.length == device.length &&
		    !memcmp(name.text, device.text, name.length))
			return others->ports[i];
	}
	return FS_NONE;
}

/* Wherever the other end is, the way there probably begins with one of this leaf's uplinks. */
static void lay_lone_end(struct ballot *b, fs_id port, double chance)
{
	fs_id leaf = fs_port_far_switch(b->f, &b->f->ports[port]);
	unsigned uplinks = 0;

	cover_own_link(b, port, chance, true);
	if (leaf == FS_NONE)
		return;
	b->chance = chance;
	b->leaves[0] = b->leaves[1] = leaf;
	b->has_tables = false;
	b->m->has_guessed = true;
	fs_for_each_port(exit, b->f, &b->f->nodes[leaf])
		uplinks += fs_tiers_leads_on(&b->m->tiers, b->f, exit);
	fs_for_each_port(exit, b->f, &b->f->nodes[leaf])
		if (fs_tiers_leads_on(&b->m->tiers, b->f, exit))
			cover_by_tree(b, fs_port_id(b->f, exit), fs_share(1, uplinks));
}

/* Returns whether both ends are in the fabric. */
static bool lay_pair(struct ballot *b, const struct fs_failed_pair *pair)
{
	struct choice ends[2] = { ports_of(b, pair->ends[0]), ports_of(b, pair->ends[1]) };
	const struct choice *few = &ends[ends[1].count < ends[0].count];
	const struct choice *many = &ends[few == &ends[0]];

	for (uint32_t i = 0; i < few->count; i++) {
		fs_id mate = rail_mate(b->f, few->ports[i], many);
		/* With neither adapter known, the rails alone reach every leaf of both hosts. */
		double crossing = mate == FS_NONE ? 1 : few->count == 1 ? CROSS_RAIL : 0;
		const struct fs_port *port = &b->f->ports[few->ports[i]];
		/* Traffic uses all planes of a port at once, and stays in each. */
		double planes = fs_planes_per_port(b->f, port->node);

		for (uint32_t j = 0; j < many->count; j++) {
			double chance = fmin(crossing * planes / many->count, crossing) +
					(mate == many->ports[j]) * (1 - crossing);

			if (chance && fs_plane_at(b->f, port) ==
					      fs_plane_at(b->f, &b->f->ports[many->ports[j]]))
				lay_leg(b, few->ports[i], many->ports[j],
					chance * fmin(planes / few->count, 1));
		}
	}
	for (uint32_t i = 0; !few->count && i < many->count; i++)
		lay_lone_end(b, many->ports[i], 1.0 / many->count);
	return few->count;
}

static double likelihood(double cover, double share)
{
	return (1 - STRAY) * fmin(cover, 1) / share + STRAY;
}

static void count_pair(struct ballot *b, bool is_whole)
{
	/* A pair with one end unknown may have crossed anything, so it speaks against nothing. */
	double otherwise = is_whole ? STRAY : 1;
	double least_share = 1.0 / FS_MAX(b->m->job_ports, 1);

	for (uint32_t i = 0; i < b->touched_count; i++) {
		fs_id part = b->touched[i];
		struct fs_tally *tally = &b->m->tallies[part];

		for (enum fs_laying laying = 0; laying < FS_LAYINGS; laying++) {
			double chance = b->covers[part][laying];
			double ratio = likelihood(chance, b->m->shares[part] ?: least_share);

			tally->gain[laying] += chance ? fmax(log(ratio / otherwise), 0) : 0;
			tally->pairs[laying] += chance > 0;
			b->covers[part][laying] = 0;
		}
	}
	b->touched_count = 0;
	b->m->whole_pairs += is_whole;
}

static unsigned tier_of(const struct ballot *b, fs_id node)
{
	return b->m->names.tiers->of_node[node];
}

/* Passes a switch's share on to its uplinks. Each carries a pair's traffic or its answers. */
static void share_upwards(struct ballot *b, fs_id node, float *loads)
{
	const struct fs_tiers *tiers = b->m->names.tiers;
	unsigned uplinks = 0;

	fs_for_each_port(port, b->f, &b->f->nodes[node])
		uplinks += fs_tiers_is_uplink(tiers, b->f, port);
	b->m->shares[b->f->nodes[node].first_port] =
		fmin(loads[node] * (uplinks && tier_of(b, node) > 1 ? 4 : 2), 1);
	fs_for_each_port(port, b->f, &b->f->nodes[node]) {
		if (!fs_tiers_is_uplink(tiers, b->f, port) || loads[node] > 1 - 1e-4)
			continue;
		b->m->shares[part_of(b->f, fs_port_id(b->f, port))] =
			fmin(4 * loads[node] / uplinks, 1);
		loads[b->f->ports[port->peer].node] += loads[node] / uplinks;
	}
}

/* Outside a tree, a pair is taken to cross this many links between switches, there and back. */
enum { USUAL_HOPS = 6 };

static void share_evenly(struct ballot *b, const float *loads)
{
	struct fs_fabric_counts counts = fs_fabric_counts(b->f);
	double trunks = fmax((double)counts.links - counts.adapters, 1);

	for (fs_id id = 0; id < b->f->port_count; id++) {
		const struct fs_port *port = &b->f->ports[id];

		if (!fs_port_on_switch(b->f, port))
			continue;
		if (!port->num)
			b->m->shares[id] = fmin(2 * loads[port->node] + 2.0 / counts.switches, 1);
		else if (fs_port_far_switch(b->f, port) != FS_NONE)
			b->m->shares[part_of(b->f, id)] = fmin(USUAL_HOPS / trunks, 1);
	}
}

/* Estimates them as if each of the job's ports talked to any other. `ports` is room for all. */
static void find_shares(struct ballot *b, fs_id *ports, float *loads)
{
	const struct fs_inquiry *q = b->q;
	const struct fs_fabric *first = q->moments->f;
	const struct fs_tiers *tiers = b->m->names.tiers;
	uint32_t count = 0;

	for (fs_id id = 0; id < first->port_count; id++) {
		fs_id host = q->hosts.of_node[first->ports[id].node];
		fs_id port = host != FS_NONE && q->in_job[host] ? same_port(q, b->f, id) : FS_NONE;

		if (port != FS_NONE && b->f->ports[port].peer != FS_NONE)
			ports[count++] = port;
	}
	b->m->job_ports = count;
	for (uint32_t i = 0; i < count; i++) {
		b->m->shares[part_of(b->f, ports[i])] = fmin(2.0 / count, 1);
		loads[fs_port_peer(b->f, &b->f->ports[ports[i]])->node] += 1.0F / count;
	}
	for (unsigned tier = 1; tiers->is_tree && tier <= tiers->count; tier++)
		for (fs_id node = 0; node < b->f->node_count; node++)
			if (tier_of(b, node) == tier && loads[node])
				share_upwards(b, node, loads);
	if (!tiers->is_tree)
		share_evenly(b, loads);
}

void fs_moment_vote(struct fs_inquiry *q, struct fs_moment *m)
{
	const struct fs_fabric *f = m->f;
	struct fs_arena scratch = { 0 };
	uint32_t size = f->port_count + 1;

	m->tallies = FS_NEW(q->arena, struct fs_tally, size);
	m->shares = FS_NEW(q->arena, float, size);
	q->arena->failed |= fs_tiers_find(&m->tiers, f) != 0;
	m->names = (struct fs_naming){ .f = f, .tiers = &m->tiers };
	m->adaptive = fs_fabric_adaptive(f);
	struct ballot b = {
		.q = q,
		.m = m,
		.f = f,
		.spread = { .f = f, .tiers = m->tiers.is_tree ? m->tiers.of_node : NULL },
		.covers = fs_arena_array(&scratch, size, sizeof(*b.covers)),
		.touched = FS_NEW(&scratch, fs_id, size),
		.leg_of_part = FS_NEW(&scratch, uint32_t, size),
	};
	float *loads = FS_NEW(&scratch, float, f->node_count + 1);

	q->arena->failed |= scratch.failed;
	if (!q->arena->failed)
		find_shares(&b, b.touched, loads);
	for (uint32_t i = 0; !q->arena->failed && i < q->x->pair_count; i++)
		count_pair(&b, lay_pair(&b, &q->pairs[i]));
	fs_spread_free(&b.spread);
	fs_arena_free(&scratch);
}

static double damped(const struct fs_inquiry *q, double vote)
{
	return vote * fmin(fs_share(INDEPENDENT_PAIRS, q->x->pair_count), 1);
}

struct fs_fit fs_fit_laid(const struct fs_inquiry *q, const struct fs_moment *m, fs_id port,
			  enum fs_laying laying)
{
	fs_id part = part_of(m->f, port);
	const struct fs_tally *tally = &m->tallies[part];

	if (!tally->pairs[laying] && (m->whole_pairs || !m->shares[part]))
		return FS_NO_FIT;
	return (struct fs_fit){ .vote = damped(q,
					       m->whole_pairs * log(STRAY) + tally->gain[laying]),
				.pairs = tally->pairs[laying],
				.is_by_tree = laying == FS_BY_TREE || m->has_guessed };
}

struct fs_fit fs_fit_port(const struct fs_inquiry *q, const struct fs_moment *m, fs_id port)
{
	/* The odds that packets left the tables' path: they may have been rerouted since. */
	double odds = q->store && m->adaptive != FS_ADAPTIVE_ON ? -2 : -0.5;

	if (port == FS_NONE)
		return FS_NO_FIT;
	struct fs_fit by_tables = fs_fit_laid(q, m, port, FS_BY_TABLES);
	struct fs_fit by_tree = fs_fit_laid(q, m, port, FS_BY_TREE);

	if (m->adaptive == FS_ADAPTIVE_ON || m->is_rerouted)
		return by_tree;
	if (m->adaptive == FS_ADAPTIVE_OFF && q->store)
		return by_tables;
	by_tree.vote += odds;
	return by_tree.vote > by_tables.vote ? by_tree : by_tables;
}

struct fs_fit fs_fit_count(const struct fs_inquiry *q, uint32_t pairs, double share)
{
	uint32_t named = 0;

	for (uint32_t i = 0; i < q->x->pair_count; i++)
		named += q->pairs[i].ends[0].party != FS_NONE &&
			 q->pairs[i].ends[1].party != FS_NONE;
	uint32_t others = FS_MIN(q->x->pair_count - pairs, named);

	if (!pairs && others)
		return FS_NO_FIT;
	return (struct fs_fit){ .vote = damped(q, pairs * log(likelihood(1, fmin(share, 1))) +
							  others * log(STRAY)),
				.pairs = pairs };
}

double fs_host_share(const struct fs_inquiry *q)
{
	return 2.0 / FS_MAX(FS_MAX(q->job_host_count, q->x->log->host_count), q->party_count + 1);
}

struct fs_fit fs_fit_party(const struct fs_inquiry *q, fs_id party)
{
	return fs_fit_count(q, q->parties[party].pairs, fs_host_share(q));
}

bool fs_job_touches(const struct fs_inquiry *q, uint64_t guid, unsigned port)
{
	const struct fs_moment *m = q->moments;
	fs_id node = fs_fabric_node(m->f, guid);

	if (node == FS_NONE)
		return false;
	if (q->hosts.of_node[node] != FS_NONE)
		return q->in_job[q->hosts.of_node[node]];
	const struct fs_port *at = fs_node_port(m->f, node, port);

	/* A link that was gone already took its part of the switch's bandwidth with it. */
	if (!at || at->peer == FS_NONE)
		return m->shares[m->f->nodes[node].first_port] &&
		       (!port || m->tiers.of_node[node] == 1);
	return m->shares[part_of(m->f, fs_port_id(m->f, at))];
}

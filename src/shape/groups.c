/*
 * In a fat tree, a layer falls into groups in which each lower switch has equally many links to
 * each upper one. Majorities find the groups in spite of a few wrong cables, and then those cables.
 */
#include "shape/shape.h"

/* A group has a pattern if it has so many lower switches, and this share of its pairs follow it. */
enum { MIN_LOWERS = 3 };
#define REGULAR_SHARE (2.0 / 3)
/* One swap changes the count of links of four pairs, which may be most of a small group's. */
enum { PAIRS_OF_A_SWAP = 4 };
/* A group that lacks no more links than this, and than this share of its pairs, is nearly whole. */
enum { FEW_LOST = 2 };
#define FEW_LOST_SHARE (1.0 / 3)
/* More strays than this share of a switch's links, or of a layer's, are a design of their own. */
#define MOST_STRAYS_OF_A_SWITCH 0.25
#define MOST_STRAYS_OF_A_LAYER 0.1
enum { FEW_STRAYS = 4 };

struct layer {
	struct fs_shape *shape;
	const struct fs_layer_link *links;
	uint32_t count, group_count;
	fs_id *group;
	uint32_t *tally; /* by node or by group; all zero between uses */
	uint32_t *sizes; /* by group: its lower switches */
	struct group *groups;
	bool *noted;	   /* by link */
	fs_id *next_upper; /* by node: the next of its group */
};

struct group {
	uint32_t lowers, uppers, links;
	fs_id first_upper;
	uint32_t usual, votes, usual_pairs; /* links between a lower and an upper switch */
	uint32_t models[5];		    /* some lower switches' first links */
};

static uint32_t run_end(const struct layer *l, uint32_t first)
{
	uint32_t end = first;

	while (end < l->count && l->links[end].lower == l->links[first].lower)
		end++;
	return end;
}

/* The group that more than half of these links lead to, or FS_NONE. */
static fs_id majority_above(const struct layer *l, uint32_t first, uint32_t end)
{
	fs_id best = FS_NONE;
	uint32_t lead = 0, votes = 0;

	for (uint32_t i = first; i < end; i++) {
		fs_id group = l->group[l->links[i].upper];

		best = lead ? best : group;
		lead += group == best ? 1 : -1;
	}
	for (uint32_t i = first; i < end; i++)
		votes += l->group[l->links[i].upper] == best;
	return votes * 2 > end - first ? best : FS_NONE;
}

/*
 * Boyer and Moore's vote, for all upper switches at once. A tie goes to the smaller group, since
 * a greater share of that one leads there. A switch that is a group by itself votes only once:
 * it may be alone because it is miswired.
 */
static void vote_from_below(struct layer *l, uint32_t made, bool is_first_round)
{
	memset(l->sizes, 0, made * sizeof(*l->sizes));
	for (uint32_t first = 0; first < l->count; first = run_end(l, first))
		l->sizes[l->group[l->links[first].lower]]++;
	for (const struct fs_layer_link *link = l->links; link < l->links + l->count; link++) {
		fs_id *above = &l->group[link->upper], below = l->group[link->lower];

		if (l->sizes[below] == 1 && !is_first_round)
			continue;
		if (!l->tally[link->upper])
			*above = below;
		l->tally[link->upper] += *above == below ? 1 : -1;
		if (!l->tally[link->upper] && l->sizes[below] < l->sizes[*above])
			*above = below;
	}
	for (uint32_t i = 0; i < l->count; i++)
		l->tally[l->links[i].upper] = 0;
}

/* The group that half of these links lead to, if the other half lead to switches not yet met. */
static fs_id only_group_met(const struct layer *l, uint32_t first, uint32_t end)
{
	fs_id only = FS_NONE;
	uint32_t met = 0;

	for (uint32_t i = first; i < end; i++) {
		fs_id group = l->group[l->links[i].upper];

		if (group == FS_NONE)
			continue;
		if (met++ && group != only)
			return FS_NONE;
		only = group;
	}
	return 2 * met >= end - first ? only : FS_NONE;
}

/* With two links, a switch has no majority if one is a stray. */
static fs_id break_tie(const struct layer *l, uint32_t first, uint32_t end, bool is_first_round)
{
	if (is_first_round)
		return only_group_met(l, first, end);
	return end - first == 2 ? l->group[l->links[first].upper] : FS_NONE;
}

static void form_groups(struct layer *l)
{
	uint32_t made = 0;

	for (int round = 0; round < 3; round++) {
		for (uint32_t first = 0, end; first < l->count; first = end) {
			fs_id group = majority_above(l, first, end = run_end(l, first));

			if (group == FS_NONE)
				group = break_tie(l, first, end, !round);
			if (group == FS_NONE)
				group = round ? l->group[l->links[first].lower] : made++;
			l->group[l->links[first].lower] = group;
			for (uint32_t i = first; !round && i < end; i++)
				if (l->group[l->links[i].upper] == FS_NONE)
					l->group[l->links[i].upper] = group;
		}
		vote_from_below(l, made, !round);
	}
	/* Renumbers them without gaps. */
	for (uint32_t i = 0; i < l->count; i++)
		if (!l->tally[l->group[l->links[i].lower]])
			l->tally[l->group[l->links[i].lower]] = ++l->group_count;
	for (fs_id id = 0; id < l->shape->f->node_count; id++)
		if (l->group[id] != FS_NONE)
			l->group[id] = l->tally[l->group[id]] - 1;
	memset(l->tally, 0, made * sizeof(*l->tally));
}

static void tally_run(struct layer *l, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++)
		l->tally[l->links[i].upper]++;
}

/* The first pass votes on each group's usual count of links; the second counts who has it. */
static void survey_pairs(struct layer *l, bool voting)
{
	for (uint32_t first = 0, end; first < l->count; first = end) {
		fs_id own = l->group[l->links[first].lower];
		struct group *g = &l->groups[own];

		tally_run(l, first, end = run_end(l, first));
		if (voting)
			g->models[g->lowers++ % FS_COUNT(g->models)] = first;
		for (uint32_t i = first; i < end; i++) {
			fs_id upper = l->links[i].upper;
			uint32_t links = l->tally[upper];

			l->tally[upper] = 0;
			if (!links || l->group[upper] != own)
				continue;
			if (!voting) {
				g->usual_pairs += links == g->usual;
				continue;
			}
			g->links += links;
			g->usual = g->votes ? g->usual : links;
			g->votes += links == g->usual ? 1 : -1;
			if (l->next_upper[upper] == FS_NONE) {
				l->next_upper[upper] = g->uppers++ ? g->first_upper : upper;
				g->first_upper = upper;
			}
		}
	}
}

/* A swap keeps the sum of the links. So that tells the usual count, if few are lost; else 0. */
static uint32_t usual_by_sum(const struct group *g)
{
	uint64_t pairs = (uint64_t)g->lowers * g->uppers;
	uint64_t usual = pairs ? (g->links + pairs - 1) / pairs : 0,
		 lost = usual * pairs - g->links;

	return lost <= FEW_LOST && fs_share(lost, pairs) <= FEW_LOST_SHARE ? usual : 0;
}

static bool is_regular(const struct group *g)
{
	uint64_t pairs = (uint64_t)g->lowers * g->uppers, lost = g->usual * pairs - g->links;

	return g->lowers >= MIN_LOWERS && g->uppers >= 2 &&
	       (fs_share(g->usual_pairs, pairs) >= REGULAR_SHARE ||
		(usual_by_sum(g) && pairs - g->usual_pairs <= PAIRS_OF_A_SWAP + lost));
}

/* An upper switch of the group that the tallied lower one has too few links to, or FS_NONE. */
static fs_id find_lacking(const struct layer *l, const struct group *g)
{
	fs_id upper = g->first_upper;

	for (uint32_t i = 0; i < g->uppers; i++, upper = l->next_upper[upper])
		if (l->tally[upper] < g->usual)
			return upper;
	return FS_NONE;
}

/* Where two siblings' ports of the same number lead, if that switch is short of a link here. */
static fs_id lacking_by_port(const struct layer *l, const struct group *g, uint32_t link)
{
	const struct fs_fabric *f = l->shape->f;

	if (!fs_port_on_switch(f, &f->ports[l->links[link].port]))
		return FS_NONE;
	fs_id seen = FS_NONE;

	for (size_t i = 0; i < FS_MIN(g->lowers, FS_COUNT(g->models)); i++) {
		fs_id twin = fs_fabric_port(f, l->links[g->models[i]].lower,
					    f->ports[l->links[link].port].num);
		fs_id upper = twin == FS_NONE ? FS_NONE : fs_next_switch(f, &f->ports[twin]);

		if (upper == FS_NONE || l->next_upper[upper] == FS_NONE ||
		    l->group[upper] != l->group[l->links[link].lower] ||
		    l->tally[upper] >= g->usual)
			continue;
		if (upper == seen)
			return upper;
		seen = upper;
	}
	return FS_NONE;
}

/* A link strays if it is one too many here while another switch of the group has one too few. */
static void find_strays(struct layer *l, uint32_t first, uint32_t end)
{
	fs_id own = l->group[l->links[first].lower];
	const struct group *g = &l->groups[own];
	uint32_t before = l->shape->stray_count;

	tally_run(l, first, end);
	for (int guessing = 0; guessing < 2 && is_regular(g); guessing++)
		for (uint32_t i = end; i-- > first;) {
			fs_id upper = l->links[i].upper;
			bool foreign = l->group[upper] != own;

			if (l->tally[upper] <= (foreign ? 0 : g->usual) || l->noted[i])
				continue;
			fs_id wanted = guessing ? find_lacking(l, g) : lacking_by_port(l, g, i);

			if (wanted == FS_NONE)
				continue;
			fs_shape_note(l->shape, (struct fs_stray_link){
							FS_STRAY_UPLINK, l->links[i].port, wanted,
							FS_NONE, guessing && !foreign });
			l->noted[i] = true;
			l->tally[upper]--;
			l->tally[wanted]++;
		}
	for (uint32_t i = first; i < end; i++)
		l->tally[l->links[i].upper] = 0;
	for (uint32_t i = before; i < l->shape->stray_count; i++)
		l->tally[l->shape->strays[i].wanted] = 0;
	if (l->shape->stray_count - before > FS_MAX(1, MOST_STRAYS_OF_A_SWITCH * (end - first)))
		l->shape->stray_count = before;
}

uint32_t fs_shape_group_layer(struct fs_shape *shape, const struct fs_layer_link *links,
			      uint32_t count, fs_id *group)
{
	struct layer l = { shape, links, count, .group = group };
	uint32_t before = shape->stray_count;

	l.tally = FS_NEW(&shape->arena, uint32_t, shape->f->node_count + 1);
	l.sizes = FS_NEW(&shape->arena, uint32_t, shape->f->node_count + 1);
	l.noted = FS_NEW(&shape->arena, bool, count + 1);
	l.next_upper = fs_shape_node_array(shape);
	if (shape->arena.failed)
		return 0;
	form_groups(&l);
	l.groups = FS_NEW(&shape->arena, struct group, l.group_count + 1);
	if (!l.groups)
		return 0;
	survey_pairs(&l, true);
	for (struct group *g = l.groups; g < l.groups + l.group_count; g++)
		g->usual = usual_by_sum(g) ?: g->usual;
	survey_pairs(&l, false);
	for (uint32_t first = 0, end; first < count; first = end)
		find_strays(&l, first, end = run_end(&l, first));
	if (shape->stray_count - before > FS_MAX(FEW_STRAYS, MOST_STRAYS_OF_A_LAYER * count))
		shape->stray_count = before;
	return l.group_count;
}

#include "route/spread.h"

#include <float.h>

#include "model/ports.h"

/* Outside a tree every link is LEVEL. */
enum slope { UP, DOWN, LEVEL, SLOPE_COUNT };

struct fs_spread_link {
	uint32_t far;
	fs_id port;
	float weight;
};

struct fs_spread_switch {
	uint32_t first[SLOPE_COUNT + 1]; /* its working links, sorted by slope */
	uint32_t distance;
	bool is_above; /* the target, so its paths lead only down */
	uint32_t next; /* in the list of `holding` */
	double held;
};

#define for_each_link(link, s, sw, from, to)                                       \
	for (const struct fs_spread_link *(link) = (s)->links + (sw)->first[from]; \
	     (link) < (s)->links + (sw)->first[(to) + 1]; (link)++)

static unsigned tier_of(const struct fs_spread *s, fs_id node)
{
	return s->tiers ? s->tiers[node] : 0;
}

static uint32_t add_links(struct fs_spread *s, fs_id node, enum slope slope, uint32_t count)
{
	fs_for_each_port(port, s->f, &s->f->nodes[node]) {
		fs_id far = fs_port_far_switch(s->f, port);

		if (far == FS_NONE || !fs_link_works(s->f, port))
			continue;
		int rise = FS_COMPARE(tier_of(s, far), tier_of(s, node));

		if (slope == (rise > 0 ? UP : rise < 0 ? DOWN : LEVEL))
			s->links[count++] =
				(struct fs_spread_link){ s->switch_of_node[far],
							 fs_port_id(s->f, port),
							 (float)fs_link_gbps(s->f, port) };
	}
	return count;
}

/* A link of unknown rate counts as much as its switch's fastest. */
static void weigh_unrated(struct fs_spread_link *links, uint32_t count)
{
	float fastest = 1;

	for (uint32_t i = 0; i < count; i++)
		fastest = FS_MAX(fastest, links[i].weight);
	for (uint32_t i = 0; i < count; i++)
		links[i].weight = links[i].weight ?: fastest;
}

/* The ports are large and scattered, so the searches run on a compact copy of the links. */
static bool prepare(struct fs_spread *s)
{
	const struct fs_fabric *f = s->f;
	uint32_t switches = 1, ports = 1, count = 0;
	unsigned top = 0;

	if (s->switches || s->arena.failed)
		return !s->arena.failed;
	for (fs_id node = 0; node < f->node_count; node++) {
		if (f->nodes[node].type != FS_SWITCH)
			continue;
		switches++;
		ports += f->nodes[node].num_ports;
		top = FS_MAX(top, tier_of(s, node));
	}
	s->switches = FS_NEW(&s->arena, struct fs_spread_switch, switches);
	s->links = FS_NEW(&s->arena, struct fs_spread_link, ports);
	s->switch_of_node = FS_NEW(&s->arena, uint32_t, f->node_count + 1);
	s->queue = FS_NEW(&s->arena, uint32_t, switches);
	s->holding = FS_NEW(&s->arena, uint32_t, 2 * switches);
	if (s->arena.failed)
		return false;
	memset(s->holding, 0xff, 2 * sizeof(*s->holding) * switches);
	s->target = FS_NONE;
	for (unsigned tier = top + 1; tier--;) {
		for (fs_id node = 0; node < f->node_count; node++) {
			if (tier_of(s, node) != tier || f->nodes[node].type != FS_SWITCH)
				continue;
			s->queue[s->switch_count] = node;
			s->switch_of_node[node] = s->switch_count++;
		}
	}
	for (uint32_t i = 0; i < s->switch_count; i++) {
		uint32_t *first = s->switches[i].first;

		first[0] = count;
		for (enum slope slope = UP; slope < SLOPE_COUNT; slope++)
			first[slope + 1] = count = add_links(s, s->queue[i], slope, count);
		weigh_unrated(s->links + first[0], count - first[0]);
	}
	return true;
}

/* Breadth first from the target; in a tree only upwards. */
static void search(struct fs_spread *s)
{
	uint32_t count = 1;

	s->queue[0] = s->target;
	s->switches[s->target].distance = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct fs_spread_switch *sw = &s->switches[s->queue[i]];

		sw->is_above = true;
		for_each_link(link, s, sw, UP, s->is_up_down ? UP : LEVEL) {
			if (s->switches[link->far].distance != FS_SPREAD_FAR)
				continue;
			s->switches[link->far].distance = sw->distance + 1;
			s->queue[count++] = link->far;
		}
	}
}

/* Every other switch of a tree goes up first. Those above it come earlier in the array. */
static void descend(struct fs_spread *s)
{
	for (struct fs_spread_switch *sw = s->switches; sw < s->switches + s->switch_count; sw++) {
		uint32_t least = FS_SPREAD_FAR;

		if (sw->is_above)
			continue;
		for_each_link(link, s, sw, UP, UP)
			least = FS_MIN(least, s->switches[link->far].distance + 1);
		sw->distance = least;
	}
}

static void aim(struct fs_spread *s, fs_id node, bool is_up_down)
{
	if (s->target == s->switch_of_node[node] && s->is_up_down == is_up_down)
		return;
	s->target = s->switch_of_node[node];
	s->is_up_down = is_up_down;
	for (uint32_t i = 0; i < s->switch_count; i++) {
		s->switches[i].distance = FS_SPREAD_FAR;
		s->switches[i].is_above = false;
	}
	search(s);
	if (is_up_down)
		descend(s);
}

static uint32_t distance_of(const struct fs_spread *s, fs_id node)
{
	return s->switches[s->switch_of_node[node]].distance;
}

/* A damaged tree may join two leaves only by way of a third. */
static uint32_t aim_from(struct fs_spread *s, fs_id from, fs_id target)
{
	aim(s, target, s->tiers);
	if (distance_of(s, from) == FS_SPREAD_FAR)
		aim(s, target, false);
	return distance_of(s, from);
}

static inline void hold(struct fs_spread *s, uint32_t at, double flows)
{
	struct fs_spread_switch *sw = &s->switches[at];

	if (!sw->held) {
		sw->next = s->holding[sw->distance];
		s->holding[sw->distance] = at;
	}
	sw->held += flows;
}

static inline bool leads_on(const struct fs_spread *s, const struct fs_spread_switch *sw,
			    const struct fs_spread_link *link)
{
	const struct fs_spread_switch *far = &s->switches[link->far];

	return far->distance + 1 == sw->distance && far->is_above >= sw->is_above;
}

static inline void pass_on(struct fs_spread *s, const struct fs_spread_switch *sw,
			   fs_spread_visitor *visit, void *context)
{
	enum slope from = s->is_up_down && sw->is_above ? DOWN : UP;
	enum slope to = s->is_up_down ? from : LEVEL;
	double weight = 0;

	for_each_link(link, s, sw, from, to)
		if (leads_on(s, sw, link))
			weight += link->weight;
	double each = fs_share(sw->held, weight);

	for_each_link(link, s, sw, from, to) {
		if (!leads_on(s, sw, link))
			continue;
		/* Split often enough, a share would round to 0, which means that none is held. */
		double flows = FS_MAX(each * link->weight, DBL_MIN);

		hold(s, link->far, flows);
		visit(context, link->port, flows);
	}
}

/* Moves all that is held to the target, the farthest first, so each switch passes on only once. */
static inline void drain(struct fs_spread *s, uint32_t farthest, fs_spread_visitor *visit,
			 void *context)
{
	for (uint32_t distance = farthest + 1; distance--;) {
		for (uint32_t at = s->holding[distance]; at != FS_NONE; at = s->switches[at].next) {
			if (distance)
				pass_on(s, &s->switches[at], visit, context);
			s->switches[at].held = 0;
		}
		s->holding[distance] = FS_NONE;
	}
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
	uint32_t distance = aim_from(s, first, last);

	if (distance == FS_SPREAD_FAR)
		return 0;
	visit(context, source, 1);
	hold(s, s->switch_of_node[first], 1);
	drain(s, distance, visit, context);
	visit(context, to->peer, 1);
	return 1;
}

static void add_load(void *loads, fs_id exit, double flows)
{
	((double *)loads)[exit] += flows;
}

/* Of the sources that have not arrived yet. Returns whether that is now none. */
static bool gather_once(struct fs_spread *s, struct fs_spread_source *sources, uint32_t count,
			double *loads)
{
	uint32_t farthest = 0;
	bool all_arrive = true;

	for (struct fs_spread_source *source = sources; source < sources + count; source++) {
		if (source->arrives)
			continue;
		source->arrives = distance_of(s, source->node) != FS_SPREAD_FAR;
		all_arrive &= source->arrives;
		if (!source->arrives)
			continue;
		hold(s, s->switch_of_node[source->node], source->flows);
		farthest = FS_MAX(farthest, distance_of(s, source->node));
	}
	drain(s, farthest, add_load, loads);
	return all_arrive;
}

int fs_spread_gather(struct fs_spread *s, struct fs_spread_source *sources, uint32_t count,
		     fs_id target, double *loads)
{
	if (!prepare(s))
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		sources[i].arrives = false;
	aim(s, target, s->tiers);
	if (!gather_once(s, sources, count, loads) && s->tiers) {
		aim(s, target, false);
		gather_once(s, sources, count, loads);
	}
	return 0;
}

int fs_spread_distance(struct fs_spread *s, fs_id from, fs_id target)
{
	if (!prepare(s))
		return -ENOMEM;
	aim(s, target, s->tiers);
	return (int)distance_of(s, from);
}

void fs_spread_free(struct fs_spread *s)
{
	fs_arena_free(&s->arena);
	*s = (struct fs_spread){ .f = s->f, .tiers = s->tiers };
}

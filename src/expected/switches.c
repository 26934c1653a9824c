/*
 * A switch that has gone from a tree. All its neighbours lose a link, so none of them stands out.
 * But they are a group, in which each has the same ports vacant, in the midst of those in use.
 */
#include <stdlib.h>

#include "expected/private.h"
#include "util/array.h"

/* A port is vacant in a group, or has counted a link-down there, if it is so on this share. */
#define GROUP_SHARE 0.75
/* More gaps than the first in one group are room that was left; more than the second, a design. */
enum { MOST_SURE_GAPS = 3, MOST_GAPS = 4 };
enum { SWITCHES_SAMPLED = 4 };
/* Fewer leaves may all be partly filled, so their hosts do not tell how many uplinks they need. */
enum { MIN_LEAVES_FOR_BALANCE = 4 };

/* The lower switches of a group, which look up; or its upper ones, which look down. */
struct side {
	struct fs_expected *e;
	const struct fs_fabric *f;
	const uint64_t *members; /* the low half of each is a node */
	uint32_t count;
	bool looks_up;
	unsigned tier, bundle, last_port;
	struct column {
		uint32_t vacant, used, went_down;
	} columns[FS_MAX_PORTS + 2];
};

static fs_id member(const struct side *s, uint32_t index)
{
	return (fs_id)s->members[index];
}

/* The switch across the layer that the port leads to, if that is one of the group's pattern. */
static fs_id across(const struct side *s, const struct fs_port *port)
{
	const struct fs_shape *shape = s->e->shape;
	fs_id far = port ? fs_next_switch(s->f, port) : FS_NONE;

	if (far == FS_NONE || shape->tiers->of_node[far] != s->tier + (s->looks_up ? 1 : -1))
		return FS_NONE;
	return !s->looks_up && fs_role_is_small(&shape->roles, far) ? FS_NONE : far;
}

/* The mean count of links to one neighbour, on the first few switches. A swap leaves it as it is.
 */
static unsigned usual_bundle(const struct side *s)
{
	unsigned links = 0, neighbours = 0;

	for (uint32_t i = 0; i < FS_MIN(s->count, SWITCHES_SAMPLED); i++) {
		fs_for_each_port(port, s->f, &s->f->nodes[member(s, i)]) {
			const struct fs_port *first = port - port->num;
			fs_id far = across(s, port);

			if (far == FS_NONE)
				continue;
			while (fs_next_switch(s->f, first) != far)
				first++;
			links++;
			neighbours += first == port;
		}
	}
	return neighbours ? (links + neighbours / 2) / neighbours : 1;
}

/* It has counted a link-down, or it is set up for a BGP session. */
static bool was_in_use(const struct fs_port *port)
{
	return fs_counter_value(port->counters, FS_LINK_DOWNED) ||
	       (port->ethernet && port->ethernet->bgp);
}

static void survey(struct side *s)
{
	s->last_port = 0;
	for (uint32_t i = 0; i < s->count; i++)
		s->last_port = FS_MAX(s->last_port, s->f->nodes[member(s, i)].num_ports);
	memset(s->columns, 0, (s->last_port + 2) * sizeof(*s->columns));
	for (uint32_t i = 0; i < s->count; i++) {
		for (unsigned num = 1; num <= s->f->nodes[member(s, i)].num_ports; num++) {
			const struct fs_port *port = fs_node_port(s->f, member(s, i), num);
			fs_id far = across(s, port);
			bool is_vacant = fs_port_is_vacant(s->e, port);

			s->columns[num].vacant += is_vacant;
			s->columns[num].went_down += is_vacant && was_in_use(port);
			s->columns[num].used += far != FS_NONE;
		}
	}
	s->bundle = usual_bundle(s);
}

static bool is_vacant(const struct side *s, unsigned num)
{
	return num && !s->columns[num].used &&
	       fs_share(s->columns[num].vacant, s->count) >= GROUP_SHARE;
}

static bool is_used(const struct side *s, unsigned num)
{
	return fs_share(s->columns[num].used, s->count) >= FS_USUAL_PORT_SHARE;
}

/* Vacant ports in a row, with a port in use on at least one side. */
struct gap {
	unsigned first, last;
	bool after_used, before_used;
};

static fs_id neighbour_at(const struct side *s, unsigned num)
{
	fs_id best = FS_NONE;
	unsigned lead = 0;

	for (uint32_t i = 0; i < s->count; i++) {
		fs_id far = across(s, fs_node_port(s->f, member(s, i), num));

		best = lead || far == FS_NONE ? best : far;
		if (far != FS_NONE)
			lead += far == best ? 1 : -1;
	}
	return best;
}

/* A switch that other signs have shown to be absent, and whose cables here are not yet found. */
static fs_id known_absent(const struct side *s, unsigned tier)
{
	for (fs_id id = 0; !s->looks_up && id < s->e->absent_count; id++)
		if (s->e->absent[id].is_switch && s->e->absent[id].tier == tier &&
		    !s->e->absent[id].has_uplinks)
			return id;
	return FS_NONE;
}

/* Whether even the group's best switch has so many uplinks fewer than its role should have. */
static bool all_lack(const struct side *s, unsigned count)
{
	for (uint32_t i = 0; i < s->count; i++) {
		const struct fs_role *role = fs_role_of(&s->e->shape->roles, member(s, i));

		if (fs_uplinks_lacking(s->e, member(s, i), role->uplinks) < count)
			return false;
	}
	return true;
}

static void add_switch(struct side *s, unsigned first, unsigned last, struct fs_absent absent)
{
	struct fs_expected *e = s->e;

	absent.is_switch = true;
	absent.tier = s->tier + (s->looks_up ? 1 : -1);
	fs_id id = known_absent(s, absent.tier);

	if (id == FS_NONE && (id = fs_expected_add_absent(e, absent)) == FS_NONE)
		return;
	e->absent[id].name = e->absent[id].name ?: absent.name;
	e->absent[id].has_uplinks = !s->looks_up;
	/* Where all of a role have lost these links, they are no part of its usual count. */
	bool is_beyond_role = s->looks_up && !all_lack(s, last - first + 1);

	for (uint32_t i = 0; i < s->count; i++) {
		for (unsigned num = first; num <= last; num++) {
			const struct fs_port *port = fs_node_port(s->f, member(s, i), num);

			if (!fs_port_is_vacant(e, port))
				continue;
			struct fs_lost_link link = fs_lost_at(e, port);

			link.ends[1].absent = id;
			e->more_uplinks[port->node] += is_beyond_role;
			fs_expected_add_lost(e, link);
		}
	}
}

static unsigned most_hosts(const struct side *s)
{
	unsigned most = 0;

	for (uint32_t i = 0; i < s->count; i++)
		most = FS_MAX(most, s->e->shape->tiers->hosts[member(s, i)]);
	return most;
}

/* Whether the ports that are in use and vacant give a leaf as many uplinks as it has hosts. */
static bool would_balance(const struct side *s, const struct gap *gap)
{
	unsigned used = 0, vacant = 0, last = s->last_port;

	for (unsigned num = 1; num <= last; num++) {
		used += is_used(s, num);
		vacant += is_vacant(s, num);
	}
	return s->looks_up && s->tier == 1 && s->count >= MIN_LEAVES_FOR_BALANCE &&
	       vacant == s->bundle && gap->last - gap->first + 1 == s->bundle && used > s->bundle &&
	       most_hosts(s) == used + s->bundle;
}

/* A host that is off leaves the same port vacant on all leaves of its rails, next to the uplinks.
 */
static bool may_be_for_hosts(const struct side *s, unsigned num)
{
	unsigned used = 0;

	for (unsigned at = 1; at <= s->last_port; at++)
		used += is_used(s, at);
	return s->tier == 1 &&
	       (fs_role_host_share(fs_role_of(&s->e->shape->roles, member(s, 0)), num) > 0 ||
		most_hosts(s) < used);
}

static bool went_down(const struct side *s, unsigned num)
{
	return fs_share(s->columns[num].went_down, s->count) >= GROUP_SHARE;
}

/* Whether other groups have uplinks in this port, and the switches of this one are short of them.
 */
static bool is_usual_elsewhere(const struct side *s, unsigned num)
{
	const struct fs_role *role = fs_role_of(&s->e->shape->roles, member(s, 0));

	return s->looks_up && fs_role_uplink_share(role, num) > 0 && all_lack(s, s->bundle);
}

static bool is_inside_chassis(const struct side *s, const struct gap *gap)
{
	const struct fs_port *port =
		fs_node_port(s->f, member(s, 0), gap->after_used ? gap->first - 1 : gap->last + 1);

	return port && port->peer != FS_NONE && fs_link_internal(s->f, port);
}

static void judge_enclosed(struct side *s, const struct gap *gap, unsigned gaps, unsigned longest)
{
	struct fs_numbering names = fs_numbering_between(s->e, neighbour_at(s, gap->first - 1),
							 neighbour_at(s, gap->last + 1));
	unsigned length = gap->last - gap->first + 1, count = length / s->bundle;
	bool is_certain = went_down(s, gap->first) || is_usual_elsewhere(s, gap->first);
	bool names_agree = names.verdict == FS_NUMBERS_SKIP && names.skipped == count;
	/* A director's empty slots are numbered too, and long gaps are room that was left. */
	bool is_sure = !is_inside_chassis(s, gap) && names.verdict != FS_NUMBERS_RUN_ON &&
		       (names_agree || (s->count > 1 && gaps <= MOST_SURE_GAPS &&
					longest <= (gaps > 1 ? 1 : 2) * s->bundle));

	if (!is_certain && (length % s->bundle || (gaps > MOST_GAPS && !is_sure)))
		return;
	for (unsigned i = 0, first = gap->first; first <= gap->last; i++, first += s->bundle)
		add_switch(s, first, FS_MIN(first + s->bundle - 1, gap->last),
			   (struct fs_absent){
				   .name = names_agree ? fs_numbering_name(s->e, &names, i) : NULL,
				   .is_doubtful = !is_certain && !is_sure });
}

/* Whether the switches next to an open gap are numbered one by one, in the order of their ports. */
static bool numbers_follow_ports(const struct side *s, const struct gap *gap, fs_id neighbour)
{
	int step = gap->after_used ? -1 : 1;
	unsigned num = gap->after_used ? gap->first - 1 : gap->last + 1;

	while (num && num <= s->last_port &&
	       (neighbour_at(s, num) == neighbour || is_vacant(s, num)))
		num += step;
	if (!num || !is_used(s, num))
		return true;
	struct fs_numbering inner = fs_numbering_between(s->e, neighbour, neighbour_at(s, num));
	bool is_adjacent = !is_vacant(s, num - step);

	return inner.step == step &&
	       inner.verdict == (is_adjacent ? FS_NUMBERS_RUN_ON : FS_NUMBERS_SKIP);
}

/* At the end of the ports in use, vacant ones are normal, so another sign is needed. */
static void judge_open(struct side *s, const struct gap *gap)
{
	fs_id neighbour = neighbour_at(s, gap->after_used ? gap->first - 1 : gap->last + 1);
	struct fs_numbering names = fs_numbering_between(
		s->e, gap->after_used ? neighbour : FS_NONE, gap->after_used ? FS_NONE : neighbour);
	unsigned count = (gap->last - gap->first + 1) / s->bundle;
	bool names_agree = names.verdict == FS_NUMBERS_SKIP &&
			   names.skipped <= FS_MIN(count, MOST_SURE_GAPS) &&
			   !is_inside_chassis(s, gap) && numbers_follow_ports(s, gap, neighbour);

	for (unsigned i = 0; i < count; i++) {
		unsigned first = gap->after_used ? gap->first + i * s->bundle
						 : gap->last + 1 - (i + 1) * s->bundle;
		bool is_named = names_agree && i < names.skipped;
		bool has_sign = is_named || is_usual_elsewhere(s, first) ||
				(went_down(s, first) && !may_be_for_hosts(s, first));
		/* Only fabrics with credits are mostly built without oversubscription. */
		bool is_doubtful = !has_sign && !fs_technology(s->f->technology)->has_credits;

		if (!has_sign && !would_balance(s, gap))
			break;
		add_switch(s, first, first + s->bundle - 1,
			   (struct fs_absent){ .name = is_named ? fs_numbering_name(s->e, &names, i)
								: NULL,
					       .is_doubtful = is_doubtful });
	}
}

static bool next_gap(const struct side *s, struct gap *gap)
{
	gap->first = gap->last + 1;
	while (gap->first <= s->last_port && !is_vacant(s, gap->first))
		gap->first++;
	if (gap->first > s->last_port)
		return false;
	for (gap->last = gap->first; is_vacant(s, gap->last + 1);)
		gap->last++;
	gap->after_used = is_used(s, gap->first - 1);
	gap->before_used = is_used(s, gap->last + 1);
	return true;
}

static void judge_side(struct side *s)
{
	unsigned gaps = 0, longest = 0;

	/* One switch alone that lacks an uplink has lost a cable, as far as anything tells. */
	if (s->looks_up && s->count < 2)
		return;
	survey(s);
	for (struct gap gap = { 0 }; next_gap(s, &gap);) {
		if (!gap.after_used || !gap.before_used)
			continue;
		gaps++;
		longest = FS_MAX(longest, gap.last - gap.first + 1);
	}
	for (struct gap gap = { 0 }; next_gap(s, &gap);) {
		if (gap.after_used && gap.before_used)
			judge_enclosed(s, &gap, gaps, longest);
		else if (gap.after_used || gap.before_used)
			judge_open(s, &gap);
	}
}

/* Spines that have lost all their leaves are in no group, but their ports have counted the loss. */
static void judge_orphans(struct side *s, uint64_t *members)
{
	const struct fs_shape *shape = s->e->shape;

	s->members = members;
	s->count = 0;
	s->looks_up = false;
	s->tier = 2;
	for (fs_id id = 0; id < s->f->node_count; id++)
		if (shape->tiers->of_node[id] == 2 && shape->pod[id] == FS_NONE)
			members[s->count++] = id;
	survey(s);
	for (unsigned num = 1; num <= s->last_port; num++)
		if (went_down(s, num))
			add_switch(s, num, num, (struct fs_absent){ 0 });
}

static int compare_members(const void *a, const void *b)
{
	return FS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void fs_expected_of_switches(struct fs_expected *e, bool above)
{
	const struct fs_shape *shape = e->shape;
	uint64_t *members = FS_NEW(&e->arena, uint64_t, e->f->node_count + 1);
	struct side *s = FS_NEW(&e->arena, struct side, 1);

	if (!members || !s)
		return;
	s->e = e;
	s->f = e->f;
	if (!above)
		judge_orphans(s, members);
	for (unsigned layer = 1; layer < FS_MOST_TIERS && shape->groups[layer]; layer++) {
		const fs_id *group = shape->groups[layer];
		unsigned tier = above ? layer : layer + 1;
		uint32_t count = 0;

		for (fs_id id = 0; id < e->f->node_count; id++)
			if (shape->tiers->of_node[id] == tier && group[id] != FS_NONE &&
			    fs_role_of(&shape->roles, id) &&
			    !(above && fs_role_is_small(&shape->roles, id)))
				members[count++] = (uint64_t)group[id] << 32 | id;
		FS_SORT(members, count, compare_members);
		for (uint32_t first = 0, end; first < count; first = end) {
			for (end = first;
			     end < count && members[end] >> 32 == members[first] >> 32;)
				end++;
			s->members = members + first;
			s->count = end - first;
			s->looks_up = above;
			s->tier = tier;
			judge_side(s);
		}
	}
}

/*
 * Ports whose link is up, but behind which nothing answers. A hung switch shows at every port that
 * leads to it, and the tables tell which those are: they send the same missing LIDs there.
 */
#include "check/plane_faults.h"
#include "model/plane_reach.h"
#include "util/array.h"

#define IF_HUNG                                                                                   \
	"Check whether the device is hung, or protected by an M_Key. If it is hung, power-cycle " \
	"it. If it is running, replace the cable."

static const struct fs_fault alone = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = IF_HUNG,
	.many = "nodes do not answer, though their links are up",
};
static const struct fs_fault together = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_CRITICAL,
	.badness = 10,
	.action = IF_HUNG,
};

struct silent {
	const struct fs_gap *gap;
	const struct fs_port *port;
	uint32_t missing_lids, known_lids; /* that the table sends out of it */
	uint64_t paths;			   /* between hosts that answered */
	fs_id leader;			   /* towards the one that stands for its device */
	uint32_t members;		   /* of a leader */
};

struct search {
	struct fs_check *c;
	struct silent *all;
	uint32_t count;
	fs_id *by_port;
};

static fs_id leader_of(struct search *s, fs_id id)
{
	while (s->all[id].leader != id)
		id = s->all[id].leader = s->all[s->all[id].leader].leader;
	return id;
}

static void unite(struct search *s, fs_id one, fs_id other)
{
	one = leader_of(s, one);
	other = leader_of(s, other);
	if (one == other)
		return;
	s->all[other].leader = one;
	s->all[one].members += s->all[other].members;
}

static bool collect(struct search *s)
{
	const struct fs_fabric *f = s->c->f;

	s->all = FS_NEW(s->c->arena, struct silent, f->gap_count);
	for (uint32_t i = 0; s->all && i < f->gap_count; i++) {
		const struct fs_port *port = fs_gap_silent_port(f, &f->gaps[i]);

		if (!port)
			continue;
		s->all[s->count] =
			(struct silent){ &f->gaps[i], port, .leader = s->count, .members = 1 };
		s->count++;
	}
	if (!s->count || !(s->by_port = FS_NEW(s->c->arena, fs_id, f->port_count)))
		return false;
	memset(s->by_port, 0xff, f->port_count * sizeof(*s->by_port));
	for (fs_id id = 0; id < s->count; id++)
		s->by_port[fs_port_id(f, s->all[id].port)] = id;
	return true;
}

static fs_id silent_at(const struct search *s, fs_id node, unsigned num)
{
	const struct fs_port *port = fs_node_port(s->c->f, node, num);

	return port ? s->by_port[fs_port_id(s->c->f, port)] : FS_NONE;
}

/* `first` is by LID. In a tree, a switch's neighbours are all in even tiers or all in odd ones. */
static void follow_table(struct search *s, fs_id node, fs_id (*first)[2])
{
	const struct fs_check *c = s->c;
	const struct fs_table *lft = c->f->nodes[node].sw->lft;
	bool odd = c->facts->tiers.is_tree && c->facts->tiers.of_node[node] % 2;

	for (uint32_t lid = 1; lft && lid < lft->size && lid <= FS_MAX_UNICAST_LID; lid++) {
		fs_id id = silent_at(s, node, lft->data[lid]);

		if (id == FS_NONE)
			continue;
		if (fs_fabric_port_by_lid(c->f, lid) != FS_NONE) {
			s->all[id].known_lids++;
			continue;
		}
		s->all[id].missing_lids++;
		if (first[lid][odd])
			unite(s, first[lid][odd] - 1, id);
		else
			first[lid][odd] = id + 1;
	}
}

/* How many cables join this switch to its first neighbour that is a switch. */
static unsigned bundle_size(const struct fs_fabric *f, fs_id node)
{
	fs_id neighbour = FS_NONE;
	unsigned size = 0;

	fs_for_each_port(port, f, &f->nodes[node]) {
		neighbour = neighbour == FS_NONE ? fs_port_far_switch(f, port) : neighbour;
		size += neighbour != FS_NONE && fs_port_far_switch(f, port) == neighbour;
	}
	return size;
}

/* Parallel cables carry different LIDs, but usually sit side by side. */
static void join_bundles(struct search *s, fs_id node)
{
	unsigned size = bundle_size(s->c->f, node), run = 0;

	for (unsigned num = 1; size > 1 && num <= s->c->f->nodes[node].num_ports; num++) {
		fs_id id = silent_at(s, node, num);
		bool to_switch = id != FS_NONE &&
				 (s->all[id].known_lids || s->all[leader_of(s, id)].members > 1);

		if (to_switch && run % size)
			unite(s, silent_at(s, node, num - 1), id);
		run = to_switch ? run + 1 : 0;
	}
}

/* With planes, the same ports of the other chips tell which chip is behind a port. */
static void join_by_chip(struct search *s)
{
	struct fs_map first = { 0 };

	for (fs_id id = 0; id < s->count; id++) {
		struct fs_hidden_chip chip = fs_chip_behind(s->c->f, s->all[id].port);
		uint64_t key = (uint64_t)chip.plane << 32 | chip.first_chip;

		if (!chip.plane)
			continue;
		if (fs_map_get(&first, key) == FS_NONE)
			s->c->arena->failed |= fs_map_put(&first, key, id) != 0;
		else
			unite(s, fs_map_get(&first, key), id);
	}
	fs_map_free(&first);
}

static void group(struct search *s)
{
	const struct fs_fabric *f = s->c->f;
	fs_id(*first)[2] = (fs_id(*)[2])FS_NEW(s->c->arena, fs_id, 2 * (FS_MAX_UNICAST_LID + 1));
	bool *concerned = FS_NEW(s->c->arena, bool, f->node_count);
	fs_id unrouted = FS_NONE, transit = FS_NONE;

	if (!first || !concerned)
		return;
	for (fs_id id = 0; id < s->count; id++)
		concerned[s->all[id].port->node] = fs_port_on_switch(f, s->all[id].port);
	for (fs_id node = 0; node < f->node_count; node++)
		if (concerned[node])
			follow_table(s, node, first);
	for (fs_id node = 0; node < f->node_count; node++)
		if (concerned[node])
			join_bundles(s, node);
	join_by_chip(s);
	/* Nothing tells apart those that no missing LID leads to. */
	for (fs_id id = 0; id < s->count; id++) {
		fs_id *rest = s->all[id].known_lids ? &transit : &unrouted;

		if (s->all[id].missing_lids || s->all[leader_of(s, id)].members > 1)
			continue;
		*rest = *rest == FS_NONE ? id : *rest;
		unite(s, *rest, id);
	}
}

static void count_paths(struct search *s)
{
	const struct fs_routes *routes = &s->c->facts->routes;

	for (uint32_t i = 0; i < routes->fault_count; i++) {
		fs_id id = silent_at(s, routes->faults[i].node, routes->faults[i].exit);

		if (id != FS_NONE && routes->faults[i].to_hosts)
			s->all[leader_of(s, id)].paths += routes->faults[i].paths;
	}
}

static const char *gap_text(struct fs_check *c, const struct silent *one)
{
	return fs_name_within(c->names, one->gap->text, one->port->node);
}

static void summarize(struct fs_check *c, struct fs_finding *finding, const struct silent **members,
		      uint32_t count)
{
	const char *first = fs_name_port(c->names, members[0]->port);
	struct fs_hidden_chip chip = fs_chip_behind(c->f, members[0]->port);
	bool leads_to_missing = false, is_one_chip = chip.plane;

	for (uint32_t i = 0; i < count; i++) {
		struct fs_hidden_chip own = fs_chip_behind(c->f, members[i]->port);

		leads_to_missing |= members[i]->missing_lids != 0;
		is_one_chip &= own.plane == chip.plane && own.first_chip == chip.first_chip;
	}
	FS_MEASURE(finding, "ports", count);
	if (is_one_chip) {
		fs_finding_summary(finding, "%s does not answer behind {ports} port{s}, such as %s",
				   fs_name_missing_chip(c, chip.first_chip, chip.plane), first);
	} else if (count == 1) {
		fs_finding_summary(finding, "%s", gap_text(c, members[0]));
	} else if (leads_to_missing) {
		fs_finding_summary(finding,
				   "the switch behind {ports} ports, such as %s, does not answer, "
				   "so all behind it is unknown",
				   first);
	} else if (count == 2 && members[0]->known_lids &&
		   members[0]->port->node != members[1]->port->node) {
		fs_finding_summary(finding,
				   "%s and %s are up but pass nothing; they are probably the ends "
				   "of one cable",
				   first, fs_name_port(c->names, members[1]->port));
		fs_finding_action(finding, "Disable one of the two ports, so that the subnet "
					   "manager routes around it, and replace the cable.");
	} else {
		fs_finding_summary(finding, "nothing answers behind {ports} ports whose links are "
					    "up, so all behind them is unknown");
	}
}

static int compare_ports(const void *a, const void *b)
{
	return FS_COMPARE((*(const struct silent *const *)a)->port,
			  (*(const struct silent *const *)b)->port);
}

static void report(struct search *s, fs_id leader, const struct silent **members)
{
	struct fs_check *c = s->c;
	uint64_t paths = s->all[leader].paths;
	uint32_t count = 0;

	for (fs_id id = 0; id < s->count; id++)
		if (leader_of(s, id) == leader)
			members[count++] = &s->all[id];
	/* The first place gives the key, so it must not depend on which query timed out first. */
	FS_SORT(members, count, compare_ports);
	struct fs_finding *finding = fs_check_find(c, &together);

	summarize(c, finding, members, count);
	if (paths) {
		FS_MEASURE(finding, "routes", paths);
		fs_finding_evidence(
			finding, "{routes} route{s} between working hosts {leads|lead} through it");
		fs_finding_set_harm(finding, fs_check_harm(c, together.badness, NULL) + 1);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (count > 1 && i < FS_MANY)
			fs_finding_evidence(finding, "%s", gap_text(c, members[i]));
		fs_check_at_port(c, finding, members[i]->port);
	}
	fs_check_and_more(finding, count, FS_MANY);
}

static void run(struct fs_check *c)
{
	struct search s = { c };

	if (!collect(&s))
		return;
	const struct silent **members = FS_NEW(c->arena, const struct silent *, s.count);

	group(&s);
	count_paths(&s);
	for (fs_id id = 0; members && id < s.count; id++) {
		const struct silent *one = &s.all[id];

		if (one->leader == id && one->members == 1 && !one->paths)
			fs_finding_summary(fs_check_find_at_port(c, &alone, one->port), "%s",
					   gap_text(c, one));
		else if (one->leader == id)
			report(&s, id, members);
	}
}

const struct fs_rule fs_rule_silent = { .run = run };

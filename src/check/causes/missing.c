/*
 * Folds the lost cables: under an absent switch, an absent host, a switch or host that has lost
 * several, and what is left in one table.
 */
#include <math.h>

#include "check/causes/private.h"
#include "util/array.h"
#include "util/hostlist.h"

/* From so many switches or hosts on, they are one finding with a table. */
enum { MIN_TABLE = 3 };
/* So many hosts on one switch have that in common: always; if they are most of its hosts. */
enum { MANY_HOSTS = 8, SEVERAL_HOSTS = 4 };
/* A spine stands out if it has lost links to so many switches, and so many times its share. */
enum { MIN_SPINE_LOSSES = 3, SPINE_FACTOR = 3, MOST_BAD_SPINES = 3 };
/* An action names at most this many ports of a switch. */
enum { MOST_PORTS_NAMED = 16 };

#define RESEAT "Reseat the cable at both ends. If the link stays down, replace it."

struct symptom {
	struct fs_finding *finding;
	const struct fs_lost_link *link;
	uint64_t key; /* equal for those that one step puts together */
	uint32_t order;
};

struct folder {
	struct fs_check *c;
	const struct fs_expected *e;
	struct symptom *all; /* those that no step has taken yet */
	uint32_t count;
	uint32_t *tally; /* by node */
	fs_id *root; /* by absent device: a switch that stands for it, or that its first link had */
};

/* Symptoms with one key. */
struct run {
	const struct symptom *at;
	uint32_t count;
};

typedef uint64_t key_function(const struct folder *d, const struct fs_lost_link *link);
#define NOT_THIS UINT64_MAX

static int compare_symptoms(const void *a, const void *b)
{
	const struct symptom *x = a, *y = b;

	return FS_COMPARE(x->key, y->key) ?: FS_COMPARE(x->order, y->order);
}

/* Takes out the symptoms that have a key, in its order. */
static struct run take(struct folder *d, key_function *key_of)
{
	struct run taken = { .at = d->all };

	for (uint32_t i = 0; i < d->count; i++) {
		d->all[i].key = key_of(d, d->all[i].link);
		taken.count += d->all[i].key != NOT_THIS;
	}
	FS_SORT(d->all, d->count, compare_symptoms);
	d->all += taken.count;
	d->count -= taken.count;
	return taken;
}

static struct run next_run(struct run all, struct run last)
{
	struct run run = { .at = last.at ? last.at + last.count : all.at };

	while (run.at + run.count < all.at + all.count && run.at[run.count].key == run.at->key)
		run.count++;
	return run;
}

#define for_each_run(one, all)                                               \
	for (struct run one = next_run(all, (struct run){ 0 }); (one).count; \
	     (one) = next_run(all, one))

static uint32_t count_runs(struct run all)
{
	uint32_t count = 0;

	for_each_run(run, all)
		count++;
	return count;
}

/* One finding for the run; with `listed`, each symptom is a line of its evidence. */
static struct fs_finding *fold(struct folder *d, struct run run, bool listed, double badness)
{
	struct fs_finding *finding = fs_cause_begin(d->c, run.at->finding);

	if (!finding)
		return NULL;
	for (const struct symptom *s = run.at; s < run.at + run.count; s++) {
		if (listed)
			fs_finding_evidence(finding, "%s", s->finding->summary);
		fs_cause_take(finding, s->finding);
	}
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "count", run.count);
	finding->harm = badness + log10(run.count);
	return finding;
}

/* The names of the finding's hosts, as a host list; "" if none has one. */
static const char *host_list(struct folder *d, struct fs_finding *finding)
{
	const char **names = FS_NEW(d->c->arena, const char *, finding->host_count + 1);
	uint32_t count = 0;

	fs_causes_sort_hosts(finding);
	for (uint32_t i = 0; names && i < finding->host_count; i++)
		if (fs_is_host_name(finding->hosts[i].name))
			names[count++] = finding->hosts[i].name;
	FS_MEASURE(finding, "hosts", count);
	return (count ? fs_hostlist_compress(d->c->arena, names, count) : NULL) ?: "";
}

/* Such as "ports 33, 34 and 39 of leaf07". The run's links have that switch at `side`. */
static const char *ports_words(struct folder *d, struct run run, int side)
{
	struct fs_naming *names = d->c->names;
	const char *list = "", *name = fs_name_node(names, run.at->link->ends[side].node);
	unsigned numbers[MOST_PORTS_NAMED], count = 0;

	for (const struct symptom *s = run.at; s < run.at + run.count; s++) {
		fs_id port = s->link->ends[side].port;

		if (port == FS_NONE || count == MOST_PORTS_NAMED)
			return fs_naming_text(names, "the ports of %s that have no link", name);
		unsigned at = count++;

		for (; at && numbers[at - 1] > d->c->f->ports[port].num; at--)
			numbers[at] = numbers[at - 1];
		numbers[at] = d->c->f->ports[port].num;
	}
	for (unsigned i = 0; i < count; i++)
		list = fs_naming_text(names, "%s%s%u", list,
				      !i	      ? ""
				      : i + 1 < count ? ", "
						      : " and ",
				      numbers[i]);
	return fs_naming_text(names, "port%s %s of %s", fs_plural(count), list, name);
}

static void offer_silence(struct fs_finding *finding, const char *word)
{
	if (finding->basis == FS_INFERRED)
		fs_finding_action(finding,
				  "%s If this is by design, put `silence link-missing %s` in the "
				  "settings.",
				  finding->action, word);
}

/* Absent switches. */

static const struct fs_absent *absent_at(const struct folder *d, const struct fs_lost_link *link,
					 int side)
{
	return link->ends[side].absent == FS_NONE ? NULL : &d->e->absent[link->ends[side].absent];
}

static fs_id absent_switch(const struct folder *d, const struct fs_lost_link *link)
{
	for (int side = 0; side < 2; side++)
		if (absent_at(d, link, side) && absent_at(d, link, side)->is_switch)
			return link->ends[side].absent;
	return FS_NONE;
}

static fs_id root_of(const struct folder *d, fs_id id)
{
	while (d->root[id] != id)
		id = d->root[id] = d->root[d->root[id]];
	return id;
}

/* Absent switches that were cabled to each other went together. So did many of one tier. */
static void join_absent_switches(struct folder *d)
{
	fs_id first[FS_MOST_TIERS + 1][2] = { 0 };
	uint32_t guessed[FS_MOST_TIERS + 1][2] = { 0 };

	for (fs_id id = 0; id < d->e->absent_count; id++) {
		const struct fs_absent *absent = &d->e->absent[id];

		d->root[id] = id;
		if (absent->is_switch && absent->tier &&
		    !guessed[absent->tier][absent->is_doubtful]++)
			first[absent->tier][absent->is_doubtful] = id;
	}
	for (fs_id id = 0; id < d->e->absent_count; id++) {
		const struct fs_absent *absent = &d->e->absent[id];

		if (absent->is_switch && absent->tier &&
		    (absent->is_doubtful || guessed[absent->tier][0] >= MIN_TABLE))
			d->root[id] = first[absent->tier][absent->is_doubtful];
	}
	for (const struct symptom *s = d->all; s < d->all + d->count; s++)
		if (!s->link->to_host && absent_at(d, s->link, 0) && absent_at(d, s->link, 1))
			d->root[root_of(d, s->link->ends[1].absent)] =
				root_of(d, s->link->ends[0].absent);
}

static uint64_t by_absent_switch(const struct folder *d, const struct fs_lost_link *link)
{
	return absent_switch(d, link) == FS_NONE ? NOT_THIS : root_of(d, absent_switch(d, link));
}

static const char *absent_words(struct folder *d, const struct fs_absent *absent)
{
	const char *what = absent->tier == 1 ? "leaf" : absent->tier == 2 ? "spine" : "core switch";

	if (!absent->tier)
		return absent->name;
	return fs_naming_text(d->c->names, "a %s%s%s%s%s%s", what, absent->rail ? " of rail " : "",
			      absent->rail ?: "", absent->name ? " (probably " : "",
			      absent->name ?: "", absent->name ? ")" : "");
}

/* Where one set of leaves carries all rails, each host has lost one with an absent leaf. */
static bool all_hosts_lose_a_rail(const struct fs_shape *shape)
{
	uint32_t leaves = 0;

	for (fs_id id = 0; id < shape->f->node_count; id++)
		leaves += shape->tiers->of_node[id] == 1 && shape->rail[id] != FS_NONE;
	return shape->rail_count && leaves == shape->rail_count;
}

static void list_hosts_of_leaf(struct folder *d, struct fs_finding *finding, struct run run)
{
	const struct fs_shape *shape = &d->c->facts->shape;
	bool may_have_hosts = false;

	for (const struct symptom *s = run.at; s < run.at + run.count; s++) {
		const struct fs_absent *absent = &d->e->absent[absent_switch(d, s->link)];
		fs_id port = s->link->ends[0].port;

		may_have_hosts |=
			!absent->has_host_links && port != FS_NONE &&
			!fs_expected_knows_hosts(d->e, s->link) &&
			(absent->tier ? absent->tier == 1
				      : fs_may_lead_to_hosts(d->c, &d->c->f->ports[port]));
	}
	if (!may_have_hosts || finding->severity == FS_INFO)
		return;
	finding->damage = FS_CUTS_HOSTS_OFF;
	finding->hosts_unknown = !all_hosts_lose_a_rail(shape);
	for (fs_id id = 0; !finding->hosts_unknown && id < d->c->f->node_count; id++)
		if (fs_node_is_host(&d->c->f->nodes[id]) && shape->rail[id] != FS_NONE)
			fs_check_host_suffers(d->c, finding, id);
}

static void fold_absent_switch(struct folder *d, struct run run)
{
	const struct fs_absent *absent = &d->e->absent[run.at->key];
	struct fs_finding *finding = fold(d, run, false, 9);
	struct fs_map devices = { 0 };
	bool has_neighbours = false, cuts_off = false;

	if (!finding)
		return;
	for (const struct symptom *s = run.at; s < run.at + run.count; s++) {
		for (int side = 0; side < 2; side++)
			if (absent_at(d, s->link, side) && absent_at(d, s->link, side)->is_switch)
				d->c->arena->failed |=
					fs_map_put(&devices, s->link->ends[side].absent, 0) != 0;
		has_neighbours |= s->link->ends[0].port != FS_NONE;
		cuts_off |= s->link->to_host && s->link->adapter == FS_NONE;
	}
	if (absent->is_doubtful)
		finding->severity = FS_INFO;
	/* A plan whose names fit nothing here has many absent switches, but no neighbours of
	 * theirs. */
	else if (finding->basis == FS_MEASURED && has_neighbours)
		finding->severity = FS_CRITICAL;
	finding->damage = cuts_off ? FS_CUTS_HOSTS_OFF : finding->damage;
	list_hosts_of_leaf(d, finding, run);
	const char *hosts = host_list(d, finding), *name = absent_words(d, absent);
	const char *effect = "";

	if (*hosts)
		effect = fs_finding_text(finding,
					 cuts_off ? ", which cuts off {hosts} host{s}"
						  : ", so {hosts} {host lacks|hosts lack} a rail");
	FS_MEASURE(finding, "switches", devices.count);
	if (absent->is_doubtful)
		fs_finding_summary(finding,
				   "the cabling has room for {switches} more {switch|switches}, "
				   "such as %s",
				   name);
	else if (devices.count > 1)
		fs_finding_summary(finding, "{switches} switches, such as %s, %s absent%s", name,
				   absent->tier ? "seem to be" : "are", effect);
	else
		fs_finding_summary(finding, "%s %s absent%s", name,
				   absent->tier ? "seems to be" : "is", effect);
	fs_map_free(&devices);
	if (*hosts && absent->usual_hosts) {
		FS_MEASURE(finding, "hosts_of_similar_leaves", absent->usual_hosts);
		fs_finding_evidence(
			finding, "hosts with a name: %s; the leaves beside it have {this}", hosts);
	} else if (*hosts) {
		fs_finding_evidence(finding, "its hosts: %s", hosts);
	} else if (finding->hosts_unknown) {
		fs_finding_evidence(finding, "nothing tells which hosts it had");
	}
	/* The ports that can be looked at come first. */
	for (int seen = 1; seen >= 0; seen--)
		for (const struct symptom *s = run.at; s < run.at + run.count; s++)
			if ((s->link->ends[0].port != FS_NONE) == seen)
				fs_finding_evidence(finding, "%s", s->finding->summary);
	if (absent->is_doubtful)
		fs_finding_action(finding,
				  "If the fabric is built this way, no action is needed. "
				  "Otherwise follow one of these cables, and check that the "
				  "switch has power.");
	else if (run.at->link->witness == FS_BY_PLAN)
		fs_finding_action(finding,
				  "Check that %s has power, and that the plan gives its name "
				  "correctly.",
				  name);
	else if (run.at->link->witness == FS_BY_MEMORY)
		fs_finding_action(finding,
				  "Check that %s has power. If it was taken out for good, run "
				  "`fabscope console clear_inactive`.",
				  name);
	else
		fs_finding_action(finding,
				  "Follow one of these cables, and check that the switch has "
				  "power.");
}

/* Hosts that are absent, or lack a link. */

static uint64_t by_host(FS_UNUSED const struct folder *d, const struct fs_lost_link *link)
{
	if (!link->to_host)
		return NOT_THIS;
	if (link->adapter != FS_NONE)
		return d->c->facts->shape.hosts.of_node[link->adapter];
	return link->ends[1].absent != FS_NONE ? FS_BIT(32) | link->ends[1].absent
					       : FS_BIT(33) | (link - d->e->lost);
}

static bool is_off(const struct fs_lost_link *link)
{
	return link->to_host && !link->has && link->adapter == FS_NONE;
}

/* The switch under which a host's loss is counted: for a host that is off, that of its first link.
 */
static fs_id switch_of(const struct folder *d, const struct fs_lost_link *link)
{
	const struct fs_absent *absent = absent_at(d, link, 1);

	if (!link->to_host || (absent && absent->is_doubtful))
		return FS_NONE;
	return absent && is_off(link) ? d->root[link->ends[1].absent] : link->ends[0].node;
}

static void count_hosts_by_switch(struct folder *d, bool off)
{
	struct fs_map seen = { 0 };

	memset(d->tally, 0, d->c->f->node_count * sizeof(*d->tally));
	for (const struct symptom *s = d->all + d->count; off && s-- > d->all;)
		if (is_off(s->link) && absent_at(d, s->link, 1))
			d->root[s->link->ends[1].absent] = s->link->ends[0].node;
	for (const struct symptom *s = d->all; s < d->all + d->count; s++) {
		fs_id node = is_off(s->link) == off ? switch_of(d, s->link) : FS_NONE;
		uint64_t key = fs_mix(by_host(d, s->link)) + node;

		if (node == FS_NONE || fs_map_get(&seen, key) != FS_NONE)
			continue;
		d->c->arena->failed |= fs_map_put(&seen, key, 0) != 0;
		d->tally[node]++;
	}
	fs_map_free(&seen);
}

static uint64_t by_switch_of_many(const struct folder *d, const struct fs_lost_link *link, bool off)
{
	fs_id node = is_off(link) == off ? switch_of(d, link) : FS_NONE;
	uint32_t hosts = node == FS_NONE ? 0 : d->tally[node];

	return hosts >= MANY_HOSTS ||
			       (hosts >= SEVERAL_HOSTS && hosts >= d->c->facts->tiers.hosts[node])
		       ? node
		       : NOT_THIS;
}

static uint64_t by_switch_of_many_off(const struct folder *d, const struct fs_lost_link *link)
{
	return by_switch_of_many(d, link, true);
}

static uint64_t by_switch_of_many_short(const struct folder *d, const struct fs_lost_link *link)
{
	return by_switch_of_many(d, link, false);
}

static void fold_hosts_of_switch(struct folder *d, struct run run)
{
	struct fs_finding *finding = fold(d, run, true, 7);
	const char *name = fs_name_node(d->c->names, run.at->key);

	if (!finding)
		return;
	FS_MEASURE(finding, "hosts", d->tally[run.at->key]);
	if (is_off(run.at->link)) {
		finding->damage = FS_CUTS_HOSTS_OFF;
		fs_finding_summary(finding, "{hosts} hosts of %s %s absent", name,
				   finding->basis == FS_INFERRED ? "seem to be" : "are");
		fs_finding_action(finding,
				  "Check the power of their rack. If they are running, check "
				  "those ports of %s.",
				  name);
	} else {
		fs_finding_summary(finding, "{hosts} hosts lack their link to %s", name);
		fs_finding_action(finding, "Check %s, and their cables.", ports_words(d, run, 0));
	}
}

static uint64_t by_planned_host_off(const struct folder *d, const struct fs_lost_link *link)
{
	return is_off(link) && link->witness == FS_BY_PLAN ? by_host(d, link) : NOT_THIS;
}

static uint64_t by_host_off(const struct folder *d, const struct fs_lost_link *link)
{
	return is_off(link) ? by_host(d, link) : NOT_THIS;
}

static void fold_hosts_off(struct folder *d, struct run all, enum fs_severity severity)
{
	struct fs_finding *finding = all.count ? fold(d, all, true, 5) : NULL;

	if (!finding)
		return;
	const struct fs_absent *first = absent_at(d, all.at->link, 1);
	const char *name = first ? first->name : all.at->link->ends[1].name;
	bool is_guess = finding->basis == FS_INFERRED;

	finding->severity = severity;
	finding->damage = FS_CUTS_HOSTS_OFF;
	FS_MEASURE(finding, "hosts", count_runs(all));
	if (count_runs(all) > 1)
		fs_finding_summary(finding, "{hosts} hosts %s absent%s%s",
				   is_guess ? "seem to be" : "are", name ? ", such as " : "",
				   name ?: "");
	else
		fs_finding_summary(finding, "%s %s absent", name ?: "a host",
				   is_guess ? "seems to be" : "is");
	if (severity == FS_INFO)
		fs_finding_action(finding,
				  "If a host is off on purpose, no action is needed. If it is "
				  "running, check its cable.");
	else
		fs_finding_action(finding,
				  "Check that %s is up, and that the plan gives its name "
				  "correctly. Then check its cable.",
				  count_runs(all) > 1 || !name ? "each host" : name);
}

static void fold_short_host(struct folder *d, struct run run)
{
	const struct fs_lost_link *link = run.at->link;
	struct fs_finding *finding = fold(d, run, true, 6);
	const char *host = link->host
				   ?: fs_naming_text(
					      d->c->names, "the host of %s",
					      link->adapter == FS_NONE
						      ? fs_name_port(
								d->c->names,
								&d->c->f->ports[link->ends[0].port])
						      : fs_name_node(d->c->names, link->adapter)),
		   *rails = "";

	if (!finding)
		return;
	for (const struct symptom *s = run.at; s < run.at + run.count; s++)
		if (s->link->rail)
			rails = fs_naming_text(d->c->names, "%s%s%s", rails, *rails ? ", " : "",
					       s->link->rail);
	FS_MEASURE_EXPECTED(finding, "adapters", link->has, link->has + run.count);
	fs_finding_summary(finding, "%s has {adapters} of {adapters.expected} links%s%s", host,
			   *rails ? ": it lacks " : "", rails);
	if (run.count == 1 && link->ends[0].node != FS_NONE)
		fs_finding_action(finding,
				  "Check that the host sees this adapter. Then check the cable "
				  "in %s.",
				  ports_words(d, run, 0));
	else
		fs_finding_action(finding,
				  "Check that the host sees these adapters. Then check their "
				  "cables.");
	if (link->host)
		offer_silence(finding, link->host);
}

static void fold_short_hosts(struct folder *d, struct run all)
{
	struct fs_finding *finding = fold(d, all, true, 6);

	FS_MEASURE(finding, "hosts", count_runs(all));
	fs_finding_summary(finding, "{hosts} hosts lack {count} of their links");
	fs_finding_action(finding, "Check that each host sees the adapter. Then check its cable.");
}

/* Cables between switches that are there. */

static uint64_t pair_key(const struct fs_lost_link *link)
{
	return (uint64_t)link->ends[1].node << 32 | link->ends[0].node;
}

/* Leaves in `tally` the lower switches that each upper one has lost links to, if it stands out. */
static void find_bad_spines(struct folder *d)
{
	const struct fs_shape *shape = &d->c->facts->shape;
	uint32_t of_tier[UINT8_MAX + 1] = { 0 };
	struct fs_map pairs = { 0 };

	memset(d->tally, 0, d->c->f->node_count * sizeof(*d->tally));
	for (const struct symptom *s = d->all; shape->tiers->is_tree && s < d->all + d->count;
	     s++) {
		fs_id upper = s->link->ends[1].node;

		if (upper == FS_NONE || fs_map_get(&pairs, pair_key(s->link)) != FS_NONE)
			continue;
		d->c->arena->failed |= fs_map_put(&pairs, pair_key(s->link), 0) != 0;
		d->tally[upper]++;
		of_tier[shape->tiers->of_node[upper]]++;
	}
	fs_map_free(&pairs);
	struct spine {
		fs_id node;
		uint32_t switches;
	} bad[MOST_BAD_SPINES + 1];
	uint32_t standing_out = 0;

	/* From the worst down, each against those that are left, so that two do not hide each
	 * other. */
	for (uint32_t left_out[UINT8_MAX + 1] = { 0 }; standing_out <= MOST_BAD_SPINES;
	     standing_out++) {
		fs_id worst = 0;

		for (fs_id id = 0; id < d->c->f->node_count; id++)
			worst = d->tally[id] > d->tally[worst] ? id : worst;
		unsigned tier = shape->tiers->of_node[worst];
		double others = fs_share(of_tier[tier] - d->tally[worst],
					 shape->tier[tier].switches - ++left_out[tier]);

		if (d->tally[worst] < MIN_SPINE_LOSSES || d->tally[worst] < SPINE_FACTOR * others)
			break;
		of_tier[tier] -= d->tally[worst];
		bad[standing_out] = (struct spine){ worst, d->tally[worst] };
		d->tally[worst] = 0;
	}
	memset(d->tally, 0, d->c->f->node_count * sizeof(*d->tally));
	/* Where many do, the trouble is general, and the table says it better. */
	for (uint32_t i = 0; standing_out <= MOST_BAD_SPINES && i < standing_out; i++)
		d->tally[bad[i].node] = bad[i].switches;
}

static uint64_t by_bad_spine(const struct folder *d, const struct fs_lost_link *link)
{
	fs_id upper = link->ends[1].node;

	return upper != FS_NONE && d->tally[upper] ? upper : NOT_THIS;
}

static void fold_spine(struct folder *d, struct run run)
{
	struct fs_finding *finding = fold(d, run, true, 6);
	const char *name = fs_name_node(d->c->names, run.at->key);

	FS_MEASURE(finding, "switches", d->tally[run.at->key]);
	fs_finding_summary(finding, "%s lacks {count} links, to {switches} switches below it",
			   name);
	fs_finding_action(finding,
			  "Check %s, and their modules: the switch may be at fault, rather "
			  "than the cables.",
			  ports_words(d, run, 1));
}

/* A plan may leave open which node an end is. */
static uint64_t by_lower_switch(const struct folder *d, const struct fs_lost_link *link)
{
	return link->ends[0].node != FS_NONE ? link->ends[0].node
					     : FS_BIT(32) | (link - d->e->lost);
}

/* Measures a switch's uplinks where the finding now measures, and says how many it has. */
static const char *uplinks_words(struct folder *d, struct fs_finding *finding, struct run run)
{
	fs_id node = run.at->link->ends[0].node;
	bool is_tree = d->c->facts->tiers.is_tree;

	if (node == FS_NONE || !d->e->lost_uplinks[node])
		return run.at->finding->summary;
	const struct fs_role *role = fs_role_of(&d->c->facts->shape.roles, node);
	unsigned has = d->c->facts->shape.roles.uplinks[node];

	/* A silent port has its link, and a finding of its own. */
	fs_for_each_port(port, d->c->f, &d->c->f->nodes[node])
		has += role && port->num && d->e->silent[fs_port_id(d->c->f, port)] &&
		       !fs_role_host_share(role, port->num) &&
		       d->c->facts->tiers.of_node[node] == 1;

	FS_MEASURE_EXPECTED(finding, is_tree ? "uplinks" : "links", has,
			    has + d->e->lost_uplinks[node]);
	return fs_finding_text(
		finding,
		run.at->finding->basis == FS_INFERRED
			? "%s has {this} %s{s}%s; similar switches have {this.expected}"
			: "%s has {this} %s{s}%s; it should have {this.expected}",
		fs_name_node(d->c->names, node), is_tree ? "uplink" : "link",
		is_tree ? "" : " to other switches");
}

static double share_lost(const struct folder *d, struct run run)
{
	fs_id node = run.at->link->ends[0].node;

	return node == FS_NONE
		       ? 0
		       : fs_share(run.count, d->c->facts->shape.roles.uplinks[node] + run.count);
}

static void fold_lower_switch(struct folder *d, struct run run)
{
	struct fs_finding *finding = fold(d, run, true, 2 + 5 * share_lost(d, run));
	fs_id node = run.at->link->ends[0].node;

	if (!finding)
		return;
	fs_finding_summary(finding, "%s", uplinks_words(d, finding, run));
	if (node == FS_NONE)
		return fs_finding_action(finding, RESEAT);
	fs_finding_action(finding, "Check the cable%s in %s.",
			  fs_plural(run.count + (run.at->link->ends[0].port == FS_NONE)),
			  ports_words(d, run, 0));
	offer_silence(finding, fs_name_for_settings(d->c->names, node));
}

struct row {
	struct run run;
	double lost;
};

static int compare_rows(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return FS_COMPARE(y->lost, x->lost) ?: FS_COMPARE(x->run.at->key, y->run.at->key);
}

/* The table has the worst switch first. */
static void fold_lower_switches(struct folder *d, struct run all)
{
	struct row *rows = FS_NEW(d->c->arena, struct row, all.count);
	struct fs_finding *finding = rows ? fs_cause_begin(d->c, all.at->finding) : NULL;
	const struct fs_tiers *tiers = &d->c->facts->tiers;
	bool only_leaves = tiers->is_tree;
	uint32_t count = 0;

	if (!finding)
		return;
	for_each_run(run, all)
		rows[count++] = (struct row){ run, share_lost(d, run) };
	FS_SORT(rows, count, compare_rows);
	for (const struct row *row = rows; row < rows + count; row++) {
		fs_id node = row->run.at->link->ends[0].node, first_place = finding->place_count;
		const char *detail = row->run.at->finding->summary;

		for (uint32_t i = 0; i < row->run.count; i++)
			fs_cause_take(finding, row->run.at[i].finding);
		fs_finding_measure_at(finding, first_place);
		if (row->run.count > 1)
			detail = fs_naming_text(d->c->names, "see %s", ports_words(d, row->run, 0));
		fs_finding_evidence(finding, "%s: %s", uplinks_words(d, finding, row->run), detail);
		only_leaves &= node != FS_NONE && tiers->of_node[node] == 1;
	}
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "count", all.count);
	FS_MEASURE(finding, "switches", count);
	fs_finding_summary(finding, "{switches} %s lack {count} %s",
			   only_leaves ? "leaves" : "switches",
			   tiers->is_tree ? "uplinks" : "links to other switches");
	fs_finding_action(finding, tiers->is_tree ? "Check those cables; -v lists them all."
						  : "Check those cables. If they all lead to one "
						    "switch, check that it has power.");
	finding->harm = 2 + 5 * rows->lost + log10(all.count);
}

static void fold_hosts(struct folder *d)
{
	count_hosts_by_switch(d, true);
	struct run all = take(d, by_switch_of_many_off);

	for_each_run(run, all)
		fold_hosts_of_switch(d, run);
	all = take(d, by_planned_host_off);
	if (count_runs(all) >= MIN_TABLE) {
		fold_hosts_off(d, all, FS_WARNING);
	} else {
		for_each_run(run, all)
			fold_hosts_off(d, run, FS_WARNING);
	}
	fold_hosts_off(d, take(d, by_host_off), FS_INFO);
	count_hosts_by_switch(d, false);
	all = take(d, by_switch_of_many_short);
	for_each_run(run, all)
		fold_hosts_of_switch(d, run);
	all = take(d, by_host);
	if (count_runs(all) >= MIN_TABLE)
		return fold_short_hosts(d, all);
	for_each_run(run, all)
		fold_short_host(d, run);
}

static void fold_all(struct folder *d)
{
	join_absent_switches(d);
	struct run all = take(d, by_absent_switch);

	for_each_run(run, all)
		fold_absent_switch(d, run);
	fold_hosts(d);
	find_bad_spines(d);
	all = take(d, by_bad_spine);
	for_each_run(run, all)
		fold_spine(d, run);
	all = take(d, by_lower_switch);
	/* Outside a tree, two lost cables may well be the ends of one switch's. */
	bool is_unsure =
		all.count && !d->c->facts->tiers.is_tree && all.at->finding->basis == FS_INFERRED;

	if (count_runs(all) >= (is_unsure ? 2 : MIN_TABLE))
		return fold_lower_switches(d, all);
	for_each_run(run, all)
		fold_lower_switch(d, run);
}

void fs_fold_missing(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;
	uint32_t count = c->findings->count;

	/* A guess is never folded with a fact, nor what is silenced with what is not. */
	for (unsigned sort = 0; sort < 4 && e->lost_count; sort++) {
		struct folder d = { .c = c, .e = e };

		for (uint32_t i = 0; i < count; i++) {
			struct fs_finding *finding = c->findings->items[i];

			if (!fs_is_symptom(c, finding) || !finding->lost ||
			    sort != 2U * finding->silenced + finding->basis)
				continue;
			if (!d.all && !(d.all = FS_NEW(c->arena, struct symptom, e->lost_count)))
				return;
			d.all[d.count++] = (struct symptom){ finding, finding->lost, .order = i };
		}
		if (!d.count)
			continue;
		d.tally = FS_NEW(c->arena, uint32_t, c->f->node_count + 1);
		d.root = FS_NEW(c->arena, fs_id, e->absent_count + 1);
		if (!c->arena->failed)
			fold_all(&d);
	}
}

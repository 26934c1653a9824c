/* Folds the lost cables between switches that are there: by spine, by leaf, or as one table. */
#include <math.h>

#include "check/causes/missing.h"
#include "util/array.h"

/* A spine stands out if it has lost links to so many switches, and so many times its share. */
enum { MIN_SPINE_LOSSES = 3, SPINE_FACTOR = 3, MOST_BAD_SPINES = 3 };

#define RESEAT "Reseat the cable at both ends. If the link stays down, replace it."

static uint64_t pair_key(const struct fs_lost_link *link)
{
	return (uint64_t)link->ends[1].node << 32 | link->ends[0].node;
}

/* Leaves in `tally` the lower switches that each upper one has lost links to, if it stands out. */
static void find_bad_spines(struct fs_losses *d)
{
	const struct fs_shape *shape = &d->c->facts->shape;
	uint32_t of_tier[UINT8_MAX + 1] = { 0 };
	struct fs_map pairs = { 0 };

	memset(d->tally, 0, d->c->f->node_count * sizeof(*d->tally));
	for (const struct fs_loss *s = d->all; shape->tiers->is_tree && s < d->all + d->count;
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

static uint64_t by_bad_spine(const struct fs_losses *d, const struct fs_lost_link *link)
{
	fs_id upper = link->ends[1].node;

	return upper != FS_NONE && d->tally[upper] ? upper : FS_NO_KEY;
}

static void fold_spine(struct fs_losses *d, struct fs_loss_run run)
{
	struct fs_finding *finding = fs_losses_fold(d, run, true, 6);
	const char *name = fs_name_node(d->c->names, run.at->key);

	FS_MEASURE(finding, "switches", d->tally[run.at->key]);
	fs_finding_summary(finding, "%s lacks {count} links, to {switches} switches below it",
			   name);
	fs_finding_action(finding,
			  "Check %s, and their modules: the switch may be at fault, rather "
			  "than the cables.",
			  fs_losses_ports_words(d, run, 1));
}

/* A plan may leave open which node an end is. */
static uint64_t by_lower_switch(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return link->ends[0].node != FS_NONE ? link->ends[0].node
					     : FS_BIT(32) | (link - d->e->lost);
}

/* Measures a switch's uplinks where the finding now measures, and says how many it has. */
static const char *uplinks_words(struct fs_losses *d, struct fs_finding *finding,
				 struct fs_loss_run run)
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

static double share_lost(const struct fs_losses *d, struct fs_loss_run run)
{
	fs_id node = run.at->link->ends[0].node;

	return node == FS_NONE
		       ? 0
		       : fs_share(run.count, d->c->facts->shape.roles.uplinks[node] + run.count);
}

static void fold_lower_switch(struct fs_losses *d, struct fs_loss_run run)
{
	struct fs_finding *finding = fs_losses_fold(d, run, true, 2 + 5 * share_lost(d, run));
	fs_id node = run.at->link->ends[0].node;

	if (!finding)
		return;
	fs_finding_summary(finding, "%s", uplinks_words(d, finding, run));
	if (node == FS_NONE)
		return fs_finding_action(finding, RESEAT);
	fs_finding_action(finding, "Check the cable%s in %s.",
			  fs_plural(run.count + (run.at->link->ends[0].port == FS_NONE)),
			  fs_losses_ports_words(d, run, 0));
	fs_loss_offer_silence(d, finding, run);
}

struct row {
	struct fs_loss_run run;
	double lost;
};

static int compare_rows(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return FS_COMPARE(y->lost, x->lost) ?: FS_COMPARE(x->run.at->key, y->run.at->key);
}

/* The table has the worst switch first. */
static void fold_lower_switches(struct fs_losses *d, struct fs_loss_run all)
{
	struct row *rows = FS_NEW(d->c->arena, struct row, all.count);
	struct fs_finding *finding = rows ? fs_cause_begin(d->c, all.at->finding) : NULL;
	const struct fs_tiers *tiers = &d->c->facts->tiers;
	bool only_leaves = tiers->is_tree, has_more = false;
	uint32_t count = 0;

	if (!finding)
		return;
	fs_for_each_run(run, all)
		rows[count++] = (struct row){ run, share_lost(d, run) };
	FS_SORT(rows, count, compare_rows);
	for (const struct row *row = rows; row < rows + count; row++) {
		fs_id node = row->run.at->link->ends[0].node, first_place = finding->place_count;
		const char *detail = row->run.at->finding->summary;

		for (uint32_t i = 0; i < row->run.count; i++)
			fs_cause_take(finding, row->run.at[i].finding);
		fs_finding_measure_at(finding, first_place);
		if (row->run.count > 1)
			detail = fs_naming_text(d->c->names, "see %s",
						fs_losses_ports_words(d, row->run, 0));
		if (node != FS_NONE && d->e->lost_uplinks[node] > row->run.count) {
			detail = fs_naming_text(d->c->names, "%s, and %u in other findings", detail,
						d->e->lost_uplinks[node] - row->run.count);
			has_more = true;
		}
		fs_finding_evidence(finding, "%s: %s", uplinks_words(d, finding, row->run), detail);
		only_leaves &= node != FS_NONE && tiers->of_node[node] == 1;
	}
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "count", all.count);
	FS_MEASURE(finding, "switches", count);
	fs_finding_summary(finding, "{switches} %s lack {count} %s%s",
			   only_leaves ? "leaves" : "switches", has_more ? "more " : "",
			   tiers->is_tree ? "uplinks" : "links to other switches");
	fs_finding_action(finding, tiers->is_tree ? "Check those cables; -v lists them all."
						  : "Check those cables. If they all lead to one "
						    "switch, check that it has power.");
	finding->harm = 2 + 5 * rows->lost + log10(all.count);
}

void fs_fold_lost_trunks(struct fs_losses *d)
{
	find_bad_spines(d);
	struct fs_loss_run all = fs_losses_take(d, by_bad_spine);

	fs_for_each_run(run, all)
		fold_spine(d, run);
	all = fs_losses_take(d, by_lower_switch);
	/* Outside a tree, two lost cables may well be the ends of one switch's. */
	bool is_unsure =
		all.count && !d->c->facts->tiers.is_tree && all.at->finding->basis == FS_INFERRED;

	if (fs_loss_count_runs(all) >= (is_unsure ? 2 : FS_MIN_TABLE))
		return fold_lower_switches(d, all);
	fs_for_each_run(run, all)
		fold_lower_switch(d, run);
}

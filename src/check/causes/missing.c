/*
 * Folds the lost cables: under an absent switch, an absent host, a switch or host that has lost
 * several, and what is left in one table.
 */
#include <math.h>

#include "check/causes/missing.h"
#include "util/array.h"

/* An action names at most this many ports of a switch. */
enum { MOST_PORTS_NAMED = 16 };
/* More pulled plugs than this are work on the cabling, which one table shows better. */
enum { MOST_OWN_REPAIRS = 16 };

static int compare_losses(const void *a, const void *b)
{
	const struct fs_loss *x = a, *y = b;

	return FS_COMPARE(x->key, y->key) ?: FS_COMPARE(x->order, y->order);
}

struct fs_loss_run fs_losses_take(struct fs_losses *d, fs_loss_key_fn *key_of)
{
	struct fs_loss_run taken = { .at = d->all };

	for (uint32_t i = 0; i < d->count; i++) {
		d->all[i].key = key_of(d, d->all[i].link);
		taken.count += d->all[i].key != FS_NO_KEY;
	}
	FS_SORT(d->all, d->count, compare_losses);
	d->all += taken.count;
	d->count -= taken.count;
	return taken;
}

struct fs_loss_run fs_loss_next_run(struct fs_loss_run all, struct fs_loss_run last)
{
	struct fs_loss_run run = { .at = last.at ? last.at + last.count : all.at };

	while (run.at + run.count < all.at + all.count && run.at[run.count].key == run.at->key)
		run.count++;
	return run;
}

uint32_t fs_loss_count_runs(struct fs_loss_run all)
{
	uint32_t count = 0;

	fs_for_each_run(run, all)
		count++;
	return count;
}

struct fs_finding *fs_losses_fold(struct fs_losses *d, struct fs_loss_run run, bool listed,
				  double badness)
{
	struct fs_finding *finding = fs_cause_begin(d->c, run.at->finding);

	if (!finding)
		return NULL;
	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		if (listed)
			fs_finding_evidence(finding, "%s", s->finding->summary);
		fs_cause_take(finding, s->finding);
	}
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "count", run.count);
	finding->harm = badness + log10(run.count);
	return finding;
}

const char *fs_losses_ports_words(struct fs_losses *d, struct fs_loss_run run, int side)
{
	struct fs_naming *names = d->c->names;
	const char *list = "", *name = fs_name_node(names, run.at->link->ends[side].node);
	fs_id ports[MOST_PORTS_NAMED];
	unsigned count = 0;

	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		fs_id port = s->link->ends[side].port;

		if (port == FS_NONE || count == MOST_PORTS_NAMED)
			return fs_naming_text(names, "the ports of %s that have no link", name);
		unsigned at = count++;

		for (; at && d->c->f->ports[ports[at - 1]].num > d->c->f->ports[port].num; at--)
			ports[at] = ports[at - 1];
		ports[at] = port;
	}
	for (unsigned i = 0; i < count; i++)
		list = fs_naming_text(names, "%s%s%s", list,
				      !i	      ? ""
				      : i + 1 < count ? ", "
						      : " and ",
				      fs_name_on_device(names, &d->c->f->ports[ports[i]]));
	return fs_naming_text(names, "port%s %s of %s", fs_plural(count), list, name);
}

/* A silence of a whole switch or host would hide its death too, so the line names a port. */
void fs_loss_offer_silence(struct fs_losses *d, struct fs_finding *finding, struct fs_loss_run run)
{
	const struct fs_lost_end *end = &run.at->link->ends[0];

	if (finding->basis != FS_INFERRED || end->node == FS_NONE)
		return;
	bool has_others = false;

	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++)
		has_others |=
			s->link->ends[0].port != end->port || s->link->ends[0].node != end->node;
	fs_finding_action(finding,
			  "%s If this is by design, put `silence link-missing %s %s` in the "
			  "settings%s.",
			  finding->action, fs_name_for_settings(d->c->names, end->node),
			  end->port == FS_NONE
				  ? "0"
				  : fs_name_for_silence(d->c->names, &d->c->f->ports[end->port]),
			  has_others ? ", and such a line for each other port" : "");
}

static void fold(struct fs_losses d)
{
	struct fs_check *c = d.c;

	d.tally = FS_NEW(c->arena, uint32_t, c->f->node_count + 1);
	d.root = FS_NEW(c->arena, fs_id, d.e->absent_count + 1);
	if (!d.count || c->arena->failed)
		return;
	fs_fold_absent_switches(&d);
	fs_fold_lost_hosts(&d);
	fs_fold_lost_trunks(&d);
}

static uint64_t by_known_cause(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return fs_lost_link_cause(d->c, link) ?: FS_NO_KEY;
}

/* A link whose ports tell why it is down needs its own repair, whatever else is missing. */
static void fold_known_causes(struct fs_losses *d)
{
	struct fs_losses before = *d;
	struct fs_loss_run all = fs_losses_take(d, by_known_cause);

	if (fs_loss_count_runs(all) > MOST_OWN_REPAIRS) {
		*d = before;
		return;
	}
	/* Folding gives the symptoms other keys, so each run's end is found first. */
	for (struct fs_loss_run run = fs_loss_next_run(all, (struct fs_loss_run){ 0 }), next;
	     run.count; run = next) {
		next = fs_loss_next_run(all, run);
		fold((struct fs_losses){ d->c, d->e, before.all + (run.at - all.at), run.count });
	}
}

void fs_fold_missing(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;
	uint32_t count = c->findings->count;

	/* A guess is never folded with a fact, nor what is silenced with what is not. */
	for (unsigned sort = 0; sort < 4 && e->lost_count; sort++) {
		struct fs_losses d = { .c = c, .e = e };

		for (uint32_t i = 0; i < count; i++) {
			struct fs_finding *finding = c->findings->items[i];

			if (!fs_is_symptom(c, finding) || !finding->lost ||
			    finding->lost->is_hosts_fault ||
			    sort != 2U * finding->silenced + finding->basis)
				continue;
			if (!d.all && !(d.all = FS_NEW(c->arena, struct fs_loss, e->lost_count)))
				return;
			d.all[d.count++] = (struct fs_loss){ finding, finding->lost, .order = i };
		}
		if (!d.count)
			continue;
		fold_known_causes(&d);
		fold(d);
	}
}

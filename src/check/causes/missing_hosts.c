/* Folds the cables of hosts that are absent, or that lack some of their links. */
#include "check/causes/missing.h"

/* So many hosts on one switch have that in common: always; if they are most of its hosts. */
enum { MANY_HOSTS = 8, SEVERAL_HOSTS = 4 };

static uint64_t by_host(FS_UNUSED const struct fs_losses *d, const struct fs_lost_link *link)
{
	if (!link->to_host)
		return FS_NO_KEY;
	if (link->adapter != FS_NONE)
		return d->c->facts->shape.hosts.of_node[link->adapter];
	return link->ends[1].absent != FS_NONE ? FS_BIT(32) | link->ends[1].absent
					       : FS_BIT(33) | (link - d->e->lost);
}

static bool is_told_down(const struct fs_lost_link *link)
{
	return link->told && link->told->own.state == FS_DOWN;
}

/* One that tells of a port that is down is running. */
static bool is_off(const struct fs_lost_link *link)
{
	return link->to_host && !link->has && link->adapter == FS_NONE && !is_told_down(link);
}

/* A guess is a fact if each host confirms it. Returns whether they do. */
static bool confirm(struct fs_finding *finding, struct fs_loss_run run)
{
	bool are_cut_off = true;

	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		if (!finding || !is_told_down(s->link))
			return false;
		are_cut_off &= !s->link->has && !fs_host_has_active_port(s->link->teller);
	}
	finding->basis = FS_MEASURED;
	if (are_cut_off) {
		finding->severity = FS_CRITICAL;
		finding->damage = FS_CUTS_HOSTS_OFF;
		finding->hosts_are_off = true;
	}
	return true;
}

/* The switch under which a host's loss is counted: for a host that is off, that of its first link.
 */
static fs_id switch_of(const struct fs_losses *d, const struct fs_lost_link *link)
{
	const struct fs_absent *absent = fs_loss_absent(d, link, 1);

	if (!link->to_host || (absent && absent->is_doubtful))
		return FS_NONE;
	return absent && is_off(link) ? d->root[link->ends[1].absent] : link->ends[0].node;
}

static void count_hosts_by_switch(struct fs_losses *d, bool off)
{
	struct fs_map seen = { 0 };

	memset(d->tally, 0, d->c->f->node_count * sizeof(*d->tally));
	for (const struct fs_loss *s = d->all + d->count; off && s-- > d->all;)
		if (is_off(s->link) && fs_loss_absent(d, s->link, 1))
			d->root[s->link->ends[1].absent] = s->link->ends[0].node;
	for (const struct fs_loss *s = d->all; s < d->all + d->count; s++) {
		fs_id node = is_off(s->link) == off ? switch_of(d, s->link) : FS_NONE;
		uint64_t key = fs_mix(by_host(d, s->link)) + node;

		if (node == FS_NONE || fs_map_get(&seen, key) != FS_NONE)
			continue;
		d->c->arena->failed |= fs_map_put(&seen, key, 0) != 0;
		d->tally[node]++;
	}
	fs_map_free(&seen);
}

static uint64_t by_switch_of_many(const struct fs_losses *d, const struct fs_lost_link *link,
				  bool off)
{
	fs_id node = is_off(link) == off ? switch_of(d, link) : FS_NONE;
	uint32_t hosts = node == FS_NONE ? 0 : d->tally[node];

	return hosts >= MANY_HOSTS ||
			       (hosts >= SEVERAL_HOSTS && hosts >= d->c->facts->tiers.hosts[node])
		       ? node
		       : FS_NO_KEY;
}

static uint64_t by_switch_of_many_off(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return by_switch_of_many(d, link, true);
}

static uint64_t by_switch_of_many_short(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return by_switch_of_many(d, link, false);
}

/* The run's switch, and the others that its hosts were on: "leaf1 and leaf2". */
static const char *switches_words(struct fs_losses *d, struct fs_loss_run run)
{
	const char *name = fs_name_node(d->c->names, run.at->key);
	struct fs_map others = { 0 };
	fs_id other = FS_NONE;

	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		fs_id node = s->link->ends[0].node;

		if (node == FS_NONE || node == run.at->key)
			continue;
		other = node;
		d->c->arena->failed |= fs_map_put(&others, node, 0) != 0;
	}
	if (others.count == 1)
		name = fs_naming_text(d->c->names, "%s and %s", name,
				      fs_name_node(d->c->names, other));
	else if (others.count)
		name = fs_naming_text(d->c->names, "%s and %u more switches", name,
				      (unsigned)others.count);
	fs_map_free(&others);
	return name;
}

static void fold_hosts_of_switch(struct fs_losses *d, struct fs_loss_run run)
{
	struct fs_finding *finding = fs_losses_fold(d, run, true, 7);
	const char *name = fs_name_node(d->c->names, run.at->key);

	if (!finding)
		return;
	FS_MEASURE(finding, "hosts", d->tally[run.at->key]);
	if (is_off(run.at->link)) {
		name = switches_words(d, run);
		finding->damage = FS_CUTS_HOSTS_OFF;
		finding->hosts_are_off = true;
		fs_finding_summary(finding, "{hosts} hosts of %s %s absent", name,
				   finding->basis == FS_INFERRED ? "seem to be" : "are");
		fs_finding_action(finding,
				  "Check the power of their rack. If they are running, check "
				  "those ports of %s.",
				  name);
	} else {
		confirm(finding, run);
		fs_finding_summary(finding, "{hosts} hosts lack their link to %s", name);
		fs_finding_action(finding, "Check %s, and their cables.",
				  fs_losses_ports_words(d, run, 0));
	}
}

static uint64_t by_planned_host_off(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return is_off(link) && link->witness == FS_BY_PLAN ? by_host(d, link) : FS_NO_KEY;
}

static uint64_t by_host_off(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return is_off(link) ? by_host(d, link) : FS_NO_KEY;
}

static void fold_hosts_off(struct fs_losses *d, struct fs_loss_run all, enum fs_severity severity)
{
	struct fs_finding *finding = all.count ? fs_losses_fold(d, all, true, 5) : NULL;

	if (!finding)
		return;
	const struct fs_absent *first = fs_loss_absent(d, all.at->link, 1);
	const char *name = first ? first->name : all.at->link->ends[1].name;
	bool is_guess = finding->basis == FS_INFERRED;

	finding->severity = severity;
	finding->hosts_are_off = true;
	finding->damage = FS_CUTS_HOSTS_OFF;
	FS_MEASURE(finding, "hosts", fs_loss_count_runs(all));
	if (fs_loss_count_runs(all) > 1)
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
				  fs_loss_count_runs(all) > 1 || !name ? "each host" : name);
}

/* Its other ports may be of other subnets. Many cables do not come loose at one time. */
static void describe_host_without_link(struct fs_finding *finding, const struct fs_site_host *host)
{
	bool is_cut_off = !fs_host_has_active_port(host);

	fs_finding_summary(finding, "%s is running, but has no link%s", host->name,
			   is_cut_off ? "" : " to this subnet");
	if (is_cut_off && host->adapter_count > 1)
		fs_finding_action(finding,
				  "See whether its cables are plugged in. If they are, look in "
				  "its kernel's log for a fault of the adapters or their driver.");
}

static void fold_short_host(struct fs_losses *d, struct fs_loss_run run)
{
	const struct fs_lost_link *link = run.at->link;
	struct fs_finding *finding = fs_losses_fold(d, run, true, 6);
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
	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++)
		if (s->link->rail)
			rails = fs_naming_text(d->c->names, "%s%s%s", rails, *rails ? ", " : "",
					       s->link->rail);
	FS_MEASURE_EXPECTED(finding, "adapters", link->has,
			    link->has + FS_MAX(link->lacks, run.count));
	fs_finding_summary(finding, "%s has {adapters} of {adapters.expected} links%s%s%s", host,
			   *rails ? ": it lacks " : "", rails,
			   link->lacks > run.count ? "; another finding has the rest" : "");
	if (confirm(finding, run) && run.count == 1 && link->ends[0].node != FS_NONE)
		fs_finding_action(finding, "Reseat the cable at the adapter, and in %s.",
				  fs_losses_ports_words(d, run, 0));
	else if (finding->basis == FS_MEASURED && is_told_down(link))
		fs_finding_action(finding, "Reseat the cables at both ends.");
	else if (run.count == 1 && link->ends[0].node != FS_NONE)
		fs_finding_action(finding,
				  "Check that the host sees this adapter. Then check the cable "
				  "in %s.",
				  fs_losses_ports_words(d, run, 0));
	else
		fs_finding_action(finding,
				  "Check that the host sees these adapters. Then check their "
				  "cables.");
	if (!link->has && link->teller && finding->basis == FS_MEASURED && is_told_down(link))
		describe_host_without_link(finding, link->teller);
	fs_loss_offer_silence(d, finding, run);
}

static void fold_short_hosts(struct fs_losses *d, struct fs_loss_run all)
{
	struct fs_finding *finding = fs_losses_fold(d, all, true, 6);

	FS_MEASURE(finding, "hosts", fs_loss_count_runs(all));
	fs_finding_summary(finding, fs_loss_count_runs(all) == all.count
					    ? "{hosts} hosts lack one link each"
					    : "{hosts} hosts lack {count} links in all");
	fs_finding_action(finding,
			  confirm(finding, all)
				  ? "Reseat the cables at both ends."
				  : "Check that each host sees the adapter. Then check its cable.");
}

static uint64_t by_running_host(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return link->seen_on ? by_host(d, link) : FS_NO_KEY;
}

/* Another subnet shows that these hosts are not off, so their links are at fault. */
static void fold_running_hosts(struct fs_losses *d, struct fs_loss_run run)
{
	const struct fs_lost_link *link = run.at->link;
	const char *subnet = d->c->of_planes ? d->c->of_planes->f->name : d->c->f->name;
	struct fs_finding *finding = fs_losses_fold(d, run, true, 6);
	uint32_t hosts = fs_loss_count_runs(run);
	bool is_one_switch = link->ends[0].node != FS_NONE;

	if (!finding)
		return;
	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++)
		is_one_switch &= s->link->ends[0].node == link->ends[0].node;
	finding->damage = FS_CUTS_HOSTS_OFF;
	FS_MEASURE(finding, "hosts", hosts);
	if (hosts > 1)
		fs_finding_summary(
			finding,
			"{hosts} hosts, such as %s, are running on %s, but have no link to %s",
			link->host, link->seen_on, subnet);
	else
		fs_finding_summary(finding, "%s is running on %s, but has no link to %s",
				   link->host, link->seen_on, subnet);
	fs_finding_action(
		finding, "Check that %s sees its adapter for %s. Then check the cable%s%s%s.",
		hosts > 1 ? "each host" : link->host, subnet, fs_plural(run.count),
		is_one_switch ? " in " : "", is_one_switch ? fs_losses_ports_words(d, run, 0) : "");
	if (confirm(finding, run))
		fs_finding_action(finding, "Reseat the cable%s at both ends.",
				  fs_plural(run.count));
	fs_loss_offer_silence(d, finding, run);
}

void fs_fold_lost_hosts(struct fs_losses *d)
{
	struct fs_loss_run all = fs_losses_take(d, by_running_host);

	if (fs_loss_count_runs(all) >= FS_MIN_TABLE) {
		fold_running_hosts(d, all);
	} else {
		fs_for_each_run(run, all)
			fold_running_hosts(d, run);
	}
	count_hosts_by_switch(d, true);
	all = fs_losses_take(d, by_switch_of_many_off);
	fs_for_each_run(run, all)
		fold_hosts_of_switch(d, run);
	all = fs_losses_take(d, by_planned_host_off);
	if (fs_loss_count_runs(all) >= FS_MIN_TABLE) {
		fold_hosts_off(d, all, FS_WARNING);
	} else {
		fs_for_each_run(run, all)
			fold_hosts_off(d, run, FS_WARNING);
	}
	fold_hosts_off(d, fs_losses_take(d, by_host_off), FS_INFO);
	count_hosts_by_switch(d, false);
	all = fs_losses_take(d, by_switch_of_many_short);
	fs_for_each_run(run, all)
		fold_hosts_of_switch(d, run);
	all = fs_losses_take(d, by_host);
	if (fs_loss_count_runs(all) >= FS_MIN_TABLE)
		return fold_short_hosts(d, all);
	fs_for_each_run(run, all)
		fold_short_host(d, run);
}

#include "check/judge.h"

#include <stdlib.h>

#include "check/across.h"
#include "check/causes.h"
#include "check/host_witness.h"
#include "check/stale.h"

static const struct fs_rule *const rules[] = {
#define FS_ROW(name) &fs_rule_##name,
#include "rules.inc"
#undef FS_ROW
};

static void run_at_host_ports(struct fs_check *c, const struct fs_rule *rule)
{
	const struct fs_site *site = c->facts->site;

	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++) {
		uint32_t first = c->findings->count;

		for (uint32_t i = 0; i < host->port_count; i++)
			if (host->ports[i].subnet == c->subnet)
				rule->run_at_host_port(c, host, &host->ports[i]);
		fs_stale_mark_of_host(c, first, host);
	}
}

static void run_rule(struct fs_check *c, const struct fs_rule *rule)
{
	if (!((rule->scopes ?: FS_SCOPE_SUBNET) & c->facts->scope) ||
	    !fs_needs_apply(rule->needs, c->facts->technology))
		return;
	const char *lacking = fs_needs_unmet(rule->needs, c->facts);

	if (!lacking && rule->sees_cables && c->of_cables) {
		/* The rule for planes says so if the cables cannot be told. */
		if (!c->facts->shape.cables->cabling.left_out)
			rule->run(c->of_cables);
		return;
	}
	if (!lacking)
		return rule->run ? rule->run(c) : run_at_host_ports(c, rule);
	/* A host, or a source that does not offer something, gives a better reason itself. */
	if (rule->topic && c->facts->scope != FS_SCOPE_HOST &&
	    !fs_fabric_has_gap(c->f, FS_GAP_NOT_OFFERED, rule->topic))
		fs_findings_not_checked(c->findings, rule->topic, "%s", lacking);
}

static void silence(struct fs_findings *list, const struct fs_settings *settings)
{
	fs_findings_silence(list, settings->silences, settings->silence_count);
}

static struct fs_subnet_question question_for(const struct fs_question *question,
					      const struct fs_site *site, fs_id index)
{
	if (!question->subnets)
		return (struct fs_subnet_question){ question->plan, question->has_totals };
	return index < fs_site_real_subnets(site) ? question->subnets[index]
						  : (struct fs_subnet_question){ 0 };
}

static const struct fs_fabric *find_same(const struct fs_fabric *f, const struct fs_fabric *others,
					 uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (fs_is_same_subnet(f, &others[i]))
			return &others[i];
	return NULL;
}

static int find_facts(struct fs_verdict *verdict, const struct fs_site *site, fs_id index,
		      const struct fs_question *question, struct fs_error *err)
{
	struct fs_facts *facts = &verdict->subnets[index].facts;

	*facts = (struct fs_facts){ .site = site,
				    .similar = &verdict->similar,
				    .earlier = question->earlier,
				    .f = &site->subnets[index],
				    .scope = question->scope ?: FS_SCOPE_SUBNET,
				    .plan = question_for(question, site, index).plan,
				    .repairs = question->repairs && question->repairs->count
						       ? question->repairs
						       : NULL };
	facts->remembered = find_same(facts->f, question->remembered, question->remembered_count);
	if (!facts->remembered && question->earlier) {
		const struct fs_fabric *earlier =
			find_same(facts->f, question->earlier->subnets,
				  fs_site_real_subnets(question->earlier));

		facts->remembers_earlier = earlier && earlier->content & FS_HAS_TOPOLOGY;
		facts->remembered = facts->remembers_earlier ? earlier : NULL;
	}
	return fs_facts_find(facts, err);
}

struct cable_check {
	struct fs_check c;
	struct fs_facts facts;
};

static void add_cables(struct fs_check *c, struct cable_check *cables, struct fs_naming *names)
{
	cables->facts = fs_facts_of_cables(c->facts);
	names->f = cables->facts.f;
	names->tiers = cables->facts.shape.tiers;
	cables->c = *c;
	cables->c.f = cables->facts.f;
	cables->c.facts = &cables->facts;
	cables->c.names = names;
	cables->c.of_planes = c;
	c->of_cables = &cables->c;
}

static int judge_one(struct fs_verdict *verdict, const struct fs_site *site, fs_id index,
		     const struct fs_question *question, const struct fs_findings_aside *aside,
		     struct fs_error *err)
{
	struct fs_judged_subnet *subnet = &verdict->subnets[index];
	struct fs_arena arena = { 0 };
	struct fs_hidden_counts hidden;
	struct cable_check cables;
	struct fs_check c = { .f = &site->subnets[index],
			      .facts = &subnet->facts,
			      .settings = question->settings,
			      .names = &subnet->names,
			      .findings = &verdict->findings,
			      .earlier_findings = aside,
			      .routing = &subnet->routing,
			      .arena = &arena,
			      .subnet = index };

	subnet->facts.site = site;
	c.is_long_watch = c.f->growth_ms >= (question->long_watch_ms ?: FS_LONG_WATCH_MS);
	subnet->names.f = c.f;
	subnet->names.tiers = subnet->facts.tiers.of_node ? &subnet->facts.tiers : NULL;
	fs_hide_old_counts(&c, &hidden, !question_for(question, site, index).has_totals);
	if (subnet->facts.shape.cables)
		add_cables(&c, &cables, &subnet->cable_names);
	for (size_t i = 0; i < FS_COUNT(rules); i++)
		run_rule(&c, rules[i]);
	fs_stale_mark(&c);
	fs_causes_find(&c);
	if (question->amend) {
		question->amend(&c, question->context);
		fs_causes_find(&c);
	}
	fs_note_repeats(&c);
	fs_stale_tell(&c);
	fs_causes_weigh(&c);
	fs_show_old_counts(&c, &hidden);
	arena.failed |= subnet->cable_names.arena.failed;
	int status = arena.failed || subnet->names.arena.failed ? fs_fail_memory(err) : 0;

	fs_arena_free(&arena);
	return status;
}

/* The rules and the causes see only their subnet's findings, so the work grows as their sum. */
static int judge_apart(struct fs_verdict *verdict, const struct fs_site *site, fs_id index,
		       const struct fs_question *question, struct fs_error *err)
{
	struct fs_findings_aside aside = fs_findings_set_aside(&verdict->findings);
	int status = judge_one(verdict, site, index, question, &aside, err);

	fs_findings_put_back(&verdict->findings, aside, index,
			     index < fs_site_real_subnets(site) ? site->subnets[index].name : NULL);
	return status;
}

static int find_all_facts(struct fs_verdict *verdict, const struct fs_site *site,
			  const struct fs_question *question, struct fs_error *err)
{
	int status = 0;

	for (fs_id i = 0; i < site->subnet_count && !status; i++)
		status = find_facts(verdict, site, i, question, err);
	if (!status && site->host_count && fs_hear_of_absent_leaves(verdict, site))
		return fs_fail_memory(err);
	if (!status && fs_site_real_subnets(site) > 1 && fs_across_find_hosts(verdict, site))
		return fs_fail_memory(err);
	return status;
}

static bool has_anything_to_judge(const struct fs_site *site)
{
	for (uint32_t i = 0; i < site->subnet_count; i++)
		if (fs_can_be_judged(&site->subnets[i]))
			return true;
	return site->host_count;
}

/* Leaves the verdict with no findings, and with its facts if they are to be kept. */
static int begin(struct fs_verdict *verdict, const struct fs_site *site,
		 const struct fs_question *question, struct fs_error *err)
{
	if (question->keeps_facts) {
		fs_findings_free(&verdict->findings);
		verdict->findings = (struct fs_findings){ 0 };
		for (uint32_t i = 0; i < verdict->subnet_count; i++) {
			fs_naming_free(&verdict->subnets[i].names);
			fs_naming_free(&verdict->subnets[i].cable_names);
		}
		return 0;
	}
	fs_verdict_free(verdict);
	if (!has_anything_to_judge(site))
		return fs_fail(err, -ENODATA,
			       "%s: there is nothing to check without a topology; add one, such as "
			       "ibnetdiscover's",
			       question->input ?: "the input");
	verdict->subnets = calloc(site->subnet_count + 1, sizeof(*verdict->subnets));
	verdict->subnet_count = verdict->subnets ? site->subnet_count : 0;
	if (!verdict->subnets ||
	    fs_similar_hosts_find(&verdict->similar, site, question->host_plan))
		return fs_fail_memory(err);
	return 0;
}

int fs_judge(struct fs_verdict *verdict, const struct fs_site *site,
	     const struct fs_question *question, struct fs_error *err)
{
	const struct fs_settings *settings = question->settings;
	struct fs_findings *list = &verdict->findings;
	int status = begin(verdict, site, question, err);

	if (!status && !question->keeps_facts)
		status = find_all_facts(verdict, site, question, err);
	for (fs_id i = 0; i < site->subnet_count && !status; i++)
		status = judge_apart(verdict, site, i, question, err);
	if (status)
		return status;
	fs_findings_prune(list);
	list->has_several_subnets = fs_site_real_subnets(site) > 1;
	if (list->has_several_subnets)
		fs_causes_across(list);
	silence(list, settings);
	if (question->scope != FS_SCOPE_LOAD) {
		fs_findings_report_unused(list, settings->silences, settings->silence_count);
		silence(list, settings);
	}
	return fs_findings_rank(list) ? fs_fail_memory(err) : 0;
}

int fs_judge_subnet(struct fs_verdict *verdict, const struct fs_fabric *f,
		    const struct fs_question *question, struct fs_error *err)
{
	struct fs_site site = fs_site_of(f);
	int status = fs_judge(verdict, &site, question, err);

	if (verdict->subnets)
		verdict->subnets->facts.site = NULL;
	return status;
}

void fs_verdict_free(struct fs_verdict *verdict)
{
	for (uint32_t i = 0; i < verdict->subnet_count; i++) {
		fs_naming_free(&verdict->subnets[i].names);
		fs_naming_free(&verdict->subnets[i].cable_names);
		fs_facts_free(&verdict->subnets[i].facts);
	}
	free(verdict->subnets);
	fs_similar_hosts_free(&verdict->similar);
	fs_findings_free(&verdict->findings);
	*verdict = (struct fs_verdict){ 0 };
}

bool fs_judge_reads_traffic(bool twice)
{
	for (size_t i = 0; i < FS_COUNT(rules); i++)
		if (rules[i]->reads_traffic && (twice || !(rules[i]->needs & FS_NEEDS_GROWTH)))
			return true;
	return false;
}

#include "check/host_traits.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "util/array.h"

/* Equal for equal values. */
static uint64_t identity(const struct fs_trait *trait, const struct fs_trait_value *value)
{
	if (trait->form == FS_TRAIT_DIGEST)
		return value->digest;
	if (trait->form == FS_TRAIT_TEXT || trait->form == FS_TRAIT_VERSION)
		return fs_hash_string(value->text);
	return fs_hash(&value->number, sizeof(value->number));
}

/* Below 0 if the first is worse; 0 if the trait has no order. Any version is better than none. */
static int compare_values(const struct fs_trait *trait, const struct fs_trait_value *a,
			  const struct fs_trait_value *b)
{
	if (trait->form == FS_TRAIT_AMOUNT)
		return FS_COMPARE(a->number, b->number);
	if (trait->form != FS_TRAIT_VERSION)
		return 0;
	return !isdigit((uint8_t)*b->text) - !isdigit((uint8_t)*a->text)
		       ?: strverscmp(a->text, b->text);
}

struct vote {
	struct fs_host_part part;
	struct fs_trait_value value;
	uint64_t identity;
};

struct poll {
	struct fs_check *c;
	const struct fs_trait *trait;
	fs_comparison_fn *visit;
	void *context;
	bool wants_agreement; /* else `visit` need not be called where all agree */
	struct vote *votes;   /* room for each host */
};

static bool read_vote(const struct fs_trait *trait, struct fs_host_part part, struct vote *vote)
{
	*vote = (struct vote){ .part = part };
	if (!part.host || !trait->read(&vote->part, &vote->value))
		return false;
	vote->identity = identity(trait, &vote->value);
	return true;
}

static int compare_ballots(const struct vote *a, const struct vote *b)
{
	return FS_COMPARE(a->value.group, b->value.group) ?: FS_COMPARE(a->identity, b->identity);
}

static int compare_votes(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;

	return compare_ballots(a, b) ?: FS_COMPARE(a->part.host, b->part.host);
}

static void announce(const struct poll *poll, const struct vote *votes, const struct vote *winner,
		     struct fs_norm result)
{
	result.value = winner->value;
	result.example = winner->part;
	const struct fs_norm *norm = fs_arena_copy(poll->c->arena, &result, sizeof(result));

	for (const struct vote *vote = votes; norm && vote < votes + norm->voters; vote++) {
		struct fs_comparison comparison = { vote->part, vote->value, norm };

		if (vote->value.group != winner->value.group)
			continue;
		comparison.differs = vote->identity != winner->identity;
		comparison.is_worse =
			comparison.differs &&
			compare_values(poll->trait, &vote->value, &winner->value) <= 0;
		poll->visit(poll->c, &comparison, poll->context);
	}
}

/* The votes are sorted, and of one group. A tie goes to the better value, or the first host's. */
static void count_group(const struct poll *poll, const struct vote *votes, uint32_t count)
{
	const struct vote *winner = votes;
	uint32_t most = 0;

	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && votes[end].identity == votes[first].identity)
			end++;
		int order = FS_COMPARE(end - first, most)
			    ?: compare_values(poll->trait, &votes[first].value, &winner->value)
			    ?: FS_COMPARE(winner->part.host, votes[first].part.host);

		if (order > 0) {
			winner = &votes[first];
			most = end - first;
		}
	}
	if (count > 1)
		announce(poll, votes, winner,
			 (struct fs_norm){ .agreeing = most,
					   .voters = count,
					   .is_firm = fs_is_usual(most, count) });
}

/* `slot` is NULL for a trait of whole hosts. */
static void poll_class(const struct poll *poll, const struct fs_host_class *class,
		       const struct fs_slot *slot)
{
	struct fs_host_part pattern =
		slot ? slot->pattern : (struct fs_host_part){ class->pattern };
	struct vote *votes = poll->votes, planned;
	uint32_t count = 0;
	bool all_agree = true;

	for (uint32_t i = 0; i < class->count; i++) {
		if (!read_vote(poll->trait,
			       slot ? slot->ports[i] : (struct fs_host_part){ class->members[i] },
			       &votes[count]))
			continue;
		all_agree &= !compare_ballots(votes, &votes[count]);
		count++;
	}
	if (class->is_planned && read_vote(poll->trait, pattern, &planned))
		return announce(
			poll, votes, &planned,
			(struct fs_norm){ .voters = count, .is_planned = true, .is_firm = true });
	if (!all_agree)
		FS_SORT(votes, count, compare_votes);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && votes[end].value.group == votes[first].value.group)
			end++;
		count_group(poll, votes + first, end - first);
	}
}

/*
 * A bit for each slot whose hosts disagree. Most have none, and a pass host by host is several
 * times faster than the votes, which go slot by slot.
 */
static uint64_t disputed_slots(const struct fs_trait *trait, const struct fs_host_class *class)
{
	struct vote first[FS_MAX_SLOTS], vote;
	uint64_t seen = 0, disputed = 0;

	for (uint32_t member = 0; member < class->count; member++)
		for (uint32_t slot = 0; slot < class->slot_count; slot++) {
			if (!read_vote(trait, class->slots[slot].ports[member], &vote))
				continue;
			if (!(seen & FS_BIT(slot)))
				first[slot] = vote;
			else if (compare_ballots(&first[slot], &vote))
				disputed |= FS_BIT(slot);
			seen |= FS_BIT(slot);
		}
	return disputed;
}

static void poll_classes(struct poll poll)
{
	const struct fs_similar_hosts *similar = poll.c->facts->similar;

	poll.votes = malloc((similar->site->host_count + 1) * sizeof(*poll.votes));
	poll.c->arena->failed |= !poll.votes;
	for (uint32_t i = 0; poll.votes && i < similar->class_count; i++) {
		const struct fs_host_class *class = &similar->classes[i];

		if (!poll.trait->of_ports) {
			poll_class(&poll, class, NULL);
			continue;
		}
		uint64_t slots = poll.wants_agreement || class->is_planned
					 ? UINT64_MAX
					 : disputed_slots(poll.trait, class);

		for (uint32_t slot = 0; slot < class->slot_count; slot++)
			if (slots & FS_BIT(slot))
				poll_class(&poll, class, &class->slots[slot]);
	}
	free(poll.votes);
}

void fs_check_find_norms(struct fs_check *c, const struct fs_trait *trait, fs_comparison_fn *visit,
			 void *context)
{
	poll_classes((struct poll){ c, trait, visit, context, .wants_agreement = true });
}

/* Findings. */

struct differences {
	const struct fs_trait *trait;
	struct fs_comparison *items;
	uint32_t count;
	/* The hosts that differ in the same way share a fault, and so become one finding. */
	struct fs_map fault_by_way;
	const struct fs_fault **faults;
	bool has_many_ways;
};

/* The parts of one host that differ. */
struct run {
	const struct fs_comparison *at;
	uint32_t count;
	bool is_uniform; /* all have one value, where one other is usual */
};

static bool is_blamed(const struct fs_comparison *comparison)
{
	return comparison->norm->is_firm && comparison->is_worse;
}

static void note_difference(struct fs_check *c, const struct fs_comparison *comparison,
			    void *context)
{
	struct differences *all = context;

	if (!comparison->differs || (comparison->norm->is_planned && !comparison->is_worse))
		return;
	if (FS_APPEND(all->items, all->count))
		all->items[all->count - 1] = *comparison;
	else
		c->arena->failed = true;
}

static int compare_hosts(const struct fs_comparison *a, const struct fs_comparison *b)
{
	return FS_COMPARE(a->part.host, b->part.host) ?: is_blamed(b) - is_blamed(a);
}

static int compare_differences(const void *left, const void *right)
{
	const struct fs_comparison *a = left, *b = right;

	return compare_hosts(a, b) ?: FS_COMPARE(a->part.local, b->part.local);
}

static uint64_t values_key(const struct fs_trait *trait, const struct fs_comparison *comparison)
{
	return fs_mix(identity(trait, &comparison->value)) +
	       identity(trait, &comparison->norm->value);
}

static struct run run_at(const struct differences *all, uint32_t first)
{
	struct run run = { &all->items[first], 1, true };

	for (; first + run.count < all->count && !compare_hosts(run.at, run.at + run.count);
	     run.count++)
		run.is_uniform &= values_key(all->trait, run.at) ==
				  values_key(all->trait, run.at + run.count);
	return run;
}

static bool tells_values(const struct differences *all, struct run run)
{
	return run.is_uniform && (all->trait->form != FS_TRAIT_DIGEST || run.at->value.text);
}

static uint64_t way_of(const struct differences *all, struct run run)
{
	uint64_t values =
		tells_values(all, run) && !all->has_many_ways ? values_key(all->trait, run.at) : 0;

	return fs_mix(values + 1) + (uint64_t)2 * is_blamed(run.at) + run.at->norm->is_planned;
}

static const char *value_words(struct fs_check *c, const struct fs_trait_value *value)
{
	if (value->text)
		return *value->text ? value->text : "none";
	return fs_naming_text(c->names, "%.15g", value->number);
}

/* "kernel 5.14". */
static const char *having(struct fs_check *c, const struct fs_trait *trait,
			  const struct fs_trait_value *value)
{
	if (value->text && !*value->text)
		return fs_naming_text(c->names, "no %s", trait->name);
	return fs_naming_text(c->names, "%s %s", trait->name, value_words(c, value));
}

static const char *holders(const struct fs_comparison *comparison)
{
	return comparison->norm->is_firm ? fs_norm_holders(comparison->norm->is_planned)
					 : "other hosts of that model have";
}

/* What follows "has" or "have". */
static const char *difference_words(struct fs_check *c, const struct fs_trait *trait,
				    const struct fs_comparison *comparison, bool with_values)
{
	if (with_values)
		return fs_naming_text(c->names, "%s, where %s %s",
				      having(c, trait, &comparison->value), holders(comparison),
				      value_words(c, &comparison->norm->value));
	return fs_naming_text(c->names, "%s%s than %s", trait->other ?: "another ",
			      trait->other ? "" : trait->name, holders(comparison));
}

static const struct fs_fault *make_fault(struct fs_check *c, const struct differences *all,
					 struct run run)
{
	struct fs_fault *fault = fs_check_own_fault(c, &all->trait->fault);

	if (!fault)
		return NULL;
	fault->basis = run.at->norm->is_planned ? FS_MEASURED : FS_INFERRED;
	fault->many =
		fs_naming_text(c->names, "hosts have %s",
			       difference_words(c, all->trait, run.at,
						tells_values(all, run) && !all->has_many_ways));
	fault->group = fs_naming_text(c->names, "%016" PRIx64, way_of(all, run));
	fault->folds_from = 2;
	if (is_blamed(run.at))
		return fault;
	fault->severity = FS_INFO;
	fault->aspect = fs_arena_printf(&c->findings->arena, "%s%smixed", fault->aspect ?: "",
					fault->aspect ? "-" : "");
	fault->action = "If these hosts should be alike, make them so. With a good host's snapshot "
			"as --plan, those that are wrong are named.";
	return fault;
}

static void measure(struct fs_finding *finding, const struct fs_trait *trait,
		    const struct fs_comparison *comparison)
{
	const struct fs_trait_value *value = &comparison->value, *usual = &comparison->norm->value;

	if (value->text && usual->text)
		FS_MEASURE_EXPECTED(finding, trait->key, value->text, usual->text);
	else if (trait->form != FS_TRAIT_DIGEST)
		FS_MEASURE_EXPECTED(finding, trait->key, value->number, usual->number);
}

static void describe_part(struct fs_check *c, struct fs_finding *finding,
			  const struct fs_trait *trait, struct run run, uint32_t index)
{
	const struct fs_comparison *comparison = &run.at[index];

	if (index)
		fs_check_at_part(c, finding, &comparison->part);
	measure(finding, trait, comparison);
	if (trait->explain)
		trait->explain(c, finding, &comparison->part, comparison->norm);
	else if (!run.is_uniform)
		fs_finding_evidence(finding, "%s has %s", fs_name_part(c, &comparison->part),
				    difference_words(c, trait, comparison, true));
}

static void report(struct fs_check *c, const struct differences *all, struct run run,
		   const struct fs_fault *fault)
{
	struct fs_finding *finding = fs_check_find_at_part(c, fault, &run.at->part);
	const char *words = difference_words(c, all->trait, run.at, tells_values(all, run));
	const struct fs_norm *norm = run.at->norm;

	for (uint32_t i = 0; i < run.count; i++)
		describe_part(c, finding, all->trait, run, i);
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "ports",
		   run.at->part.local ? run.count : run.at->part.host->port_count);
	if (run.count > 1 && tells_values(all, run))
		fs_finding_summary(finding, "{ports} ports of %s have %s",
				   fs_name_host(c, run.at->part.host), words);
	else
		fs_finding_summary(finding, "%s has %s",
				   run.count > 1 ? fs_name_host(c, run.at->part.host)
						 : fs_name_part(c, &run.at->part),
				   words);
	if (norm->is_planned) {
		fs_finding_evidence(finding, "the plan is the snapshot of %s",
				    norm->example.host->name);
	} else {
		FS_MEASURE_EXPECTED(finding, "agreeing_hosts", norm->agreeing, norm->voters);
		fs_finding_evidence(finding, "{this} of {this.expected} hosts agree, such as %s",
				    norm->example.host->name);
	}
	if (!is_blamed(run.at))
		fs_finding_spare_hosts(finding);
}

/* Gives each way of differing its index. */
static uint32_t count_ways(struct fs_check *c, struct differences *all)
{
	struct fs_map *map = &all->fault_by_way;

	fs_map_free(map);
	for (uint32_t i = 0; i < all->count; i += run_at(all, i).count) {
		uint64_t way = way_of(all, run_at(all, i));

		if (fs_map_get(map, way) == FS_NONE)
			c->arena->failed |= fs_map_put(map, way, map->count) != 0;
	}
	return map->count;
}

void fs_check_compare_hosts(struct fs_check *c, const struct fs_trait *trait)
{
	struct differences all = { .trait = trait };

	poll_classes((struct poll){ c, trait, note_difference, &all });
	FS_SORT(all.items, all.count, compare_differences);
	all.has_many_ways = count_ways(c, &all) >= FS_MANY;
	all.faults = FS_NEW(c->arena, const struct fs_fault *, count_ways(c, &all) + 1);
	for (uint32_t i = 0; i < all.count && !c->arena->failed; i += run_at(&all, i).count) {
		struct run run = run_at(&all, i);
		fs_id way = fs_map_get(&all.fault_by_way, way_of(&all, run));

		all.faults[way] = all.faults[way] ?: make_fault(c, &all, run);
		report(c, &all, run, all.faults[way]);
	}
	fs_map_free(&all.fault_by_way);
	free(all.items);
}

/* Counts that sound hosts have too, retries and PCIe errors, but that are far higher on a few. */
#include <stdlib.h>

#include "check/host_findings.h"
#include "util/array.h"

/*
 * Load and uptime spread these counts widely. So the few, at most a quarter, must stand far above
 * the highest of the rest, and further above three quarters of those that count any.
 */
enum { MIN_HOSTS = 3, GAP_FACTOR = 10, USUAL_FACTOR = 50 };
/* Fewer hosts than this say little of what is routine, so the count must be that much higher. */
enum { FEW_HOSTS = 8, FEW_HOSTS_FACTOR = 10 };
/* Smaller counts cost no job anything. */
enum { LEAST_RETRIES = 1000, LEAST_NEW_RETRIES = 100, LEAST_PCIE_ERRORS = 100 };

static const struct fs_fault retries = {
	.kind = FS_KIND_TRANSPORT,
	.aspect = "retries",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 4,
	.action =
		"Read the hosts again under load, with --interval. If the count grows, check this "
		"port's cable and its switch.",
	.many = "ports have far more retries than those of similar hosts",
	.folds_from = 2,
};
static const struct fs_fault pcie_errors = {
	.kind = FS_KIND_PCIE,
	.aspect = "errors",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 4,
	.action = "Reseat the adapter and its riser.",
	.many = "adapters have far more PCIe errors than those of similar hosts",
	.folds_from = 2,
};

/* One port of each host of a class. */
struct column {
	struct fs_check *c;
	const struct fs_host_class *class;
	const struct fs_slot *slot;
	struct sample {
		double count;
		uint32_t member;
	} * samples;
	uint32_t sample_count;
	uint64_t period_ms;	      /* the longest, if all were read twice; else 0 */
	struct fs_finding **findings; /* by member */
};

static int compare_samples(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	return FS_COMPARE(b->count, a->count) ?: FS_COMPARE(a->member, b->member);
}

/* Puts the outliers first, then the highest of the rest, and returns their number. */
static uint32_t find_outliers(struct column *column, double least)
{
	struct sample *samples = column->samples;
	uint32_t count = column->sample_count, most = FS_MAX(count / 4, 1), high = 0, found = 0;
	double highest = 0;

	for (uint32_t i = 0; i < count; i++)
		highest = FS_MAX(highest, samples[i].count);
	for (uint32_t i = 0; i < count; i++)
		high += samples[i].count * GAP_FACTOR > highest;
	if (count < FEW_HOSTS)
		least *= FEW_HOSTS_FACTOR;
	if (count < MIN_HOSTS || highest < least || high > most)
		return 0;
	FS_SORT(samples, count, compare_samples);
	uint32_t last = count - 1; /* that counts any */

	while (!samples[last].count)
		last--;
	for (uint32_t i = 0; i < most && samples[i].count >= least; i++) {
		double usual = i < last ? samples[i + 1 + (last - i - 1) / 4].count : 0;

		if (samples[i].count >=
		    FS_MAX(GAP_FACTOR * samples[i + 1].count, USUAL_FACTOR * usual))
			found = i + 1;
	}
	return found;
}

/* A port with several such counts has one finding, whose summary gives the first. */
static void report(struct column *column, const struct fs_fault *fault, uint32_t index,
		   uint32_t outliers, const char *key, const char *words)
{
	const struct sample *sample = &column->samples[index];
	const struct fs_host_part *part = &column->slot->ports[sample->member];
	struct fs_finding **finding = &column->findings[sample->member];
	bool is_first = !*finding;

	if (is_first)
		*finding = fs_check_find_at_part(column->c, fault, part);
	FS_MEASURE_EXPECTED(
		*finding, key, (uint64_t)FS_MIN(sample->count, FS_IMPLAUSIBLE_COUNT),
		(uint64_t)FS_MIN(column->samples[outliers].count, FS_IMPLAUSIBLE_COUNT));
	const char *text = fs_finding_text(
		*finding, "{this} %s%s, where similar hosts have at most {this.expected}", words,
		column->period_ms ? " during the interval" : "");

	if (is_first)
		fs_finding_summary(*finding, "%s has %s", fs_name_part(column->c, part), text);
	else
		fs_finding_evidence(*finding, "%s", text);
}

static const struct fs_counters *counters_of(const struct column *column, uint32_t member)
{
	const struct fs_host_port *local = column->slot->ports[member].local;

	if (!local || local->own.state <= FS_DOWN)
		return NULL;
	return column->period_ms ? local->own.growth : local->own.counters;
}

static uint64_t common_period(const struct column *column)
{
	uint64_t longest = 0;

	for (uint32_t i = 0; i < column->class->count; i++) {
		const struct fs_host_part *part = &column->slot->ports[i];

		if (!part->local || !part->local->own.counters)
			continue;
		if (!part->local->own.growth || !part->host->growth_ms)
			return 0;
		longest = FS_MAX(longest, part->host->growth_ms);
	}
	return longest;
}

/* Congestion control at work is no retry, and falls on whichever host is busiest. */
static bool is_retry(enum fs_counter id, unsigned technology)
{
	return fs_counter_kind(id, technology) & FS_TRANSPORT &&
	       id != FS_NP_ECN_MARKED_ROCE_PACKETS && id != FS_RP_CNP_HANDLED &&
	       id != FS_RP_CNP_IGNORED;
}

static void judge_counter(struct column *column, enum fs_counter id, double least)
{
	column->sample_count = 0;
	for (uint32_t i = 0; i < column->class->count; i++) {
		const struct fs_counters *counters = counters_of(column, i);
		double scale = 1;

		if (!fs_counter_is_known(counters, id))
			continue;
		if (column->period_ms)
			scale = (double)column->period_ms / column->class->members[i]->growth_ms;
		column->samples[column->sample_count++] =
			(struct sample){ scale * fs_counter_raw(counters, id), i };
	}
	uint32_t outliers = find_outliers(column, least);

	for (uint32_t i = 0; i < outliers; i++)
		report(column, &retries, i, outliers, fs_counter_info[id].key,
		       fs_counter_words(id, 0).text);
}

/* A total of unknown age spreads the most, and a small class may lack its busiest hosts. */
static double least_total(uint32_t hosts)
{
	enum { LARGE_CLASS = 256 };

	return LEAST_RETRIES * FS_MAX(fs_share(LARGE_CLASS, FS_MAX(hosts, FEW_HOSTS)), 1);
}

static void judge_retries(struct column *column)
{
	unsigned technology = column->slot->pattern.local->technology;
	struct fs_counter_set high = { 0 };

	column->period_ms = common_period(column);
	double least = column->period_ms ? LEAST_NEW_RETRIES : least_total(column->class->count);

	for (uint32_t i = 0; i < column->class->count; i++)
		fs_for_each_count(count, counters_of(column, i))
			if (count.value >= least)
				fs_counter_set_put(&high, count.id, true);
	fs_for_each_counter(id, &high) {
		double limit = fs_settings_limit(column->c->settings, technology, id);

		if (limit >= 0 && is_retry(id, technology))
			judge_counter(column, id, FS_MAX(least, limit + 1));
	}
}

static void judge_pcie_errors(struct column *column, bool are_corrected)
{
	column->period_ms = column->sample_count = 0;
	for (uint32_t i = 0; i < column->class->count; i++) {
		const struct fs_pci_function *function = column->slot->ports[i].function;

		if (function && function->flags & FS_FUNCTION_HAS_ERRORS)
			column->samples[column->sample_count++] =
				(struct sample){ are_corrected ? function->correctable_errors
							       : function->nonfatal_errors,
						 i };
	}
	uint32_t outliers = find_outliers(column, LEAST_PCIE_ERRORS);

	for (uint32_t i = 0; i < outliers; i++)
		report(column, &pcie_errors, i, outliers,
		       are_corrected ? "pcie_correctable_errors" : "pcie_nonfatal_errors",
		       are_corrected ? "corrected PCIe errors" : "uncorrected PCIe errors");
}

static void judge_column(struct column *column)
{
	size_t size = column->class->count * sizeof(struct fs_finding *);

	memset(column->findings, 0, size);
	judge_retries(column);
	if (column->slot->pattern.local->own.num > 1)
		return;
	memset(column->findings, 0, size);
	judge_pcie_errors(column, false);
	judge_pcie_errors(column, true);
}

static void run(struct fs_check *c)
{
	const struct fs_similar_hosts *similar = c->facts->similar;
	uint32_t hosts = c->facts->site->host_count + 1;
	struct column column = { .c = c,
				 .samples = FS_NEW(c->arena, struct sample, hosts),
				 .findings = FS_NEW(c->arena, struct fs_finding *, hosts) };

	for (uint32_t i = 0; i < similar->class_count && !c->arena->failed; i++) {
		column.class = &similar->classes[i];
		for (uint32_t slot = 0;
		     column.class->count >= MIN_HOSTS && slot < column.class->slot_count; slot++) {
			column.slot = &column.class->slots[slot];
			judge_column(&column);
		}
	}
}

const struct fs_rule fs_rule_outliers = { .run = run, .scopes = FS_SCOPE_SITE };

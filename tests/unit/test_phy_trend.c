/*
 * The warning of a link that is getting worse, on seeded months of made-up links. FS_LINKS sets how
 * many there are of each sort, and has the figures printed.
 */
#include <stdio.h>
#include <stdlib.h>

#include "check/judge.h"
#include "phy_world.h"
#include "util/array.h"

enum { HOURS = 45 * 24, HOURS_OF_A_WEEK = 7 * 24 };
#define RAW_LIMIT 1e-5
#define LIGHT_LIMIT (-8.0)

enum fate { SOUND, RAW_RISES, EFFECTIVE_RISES, LIGHT_FALLS, BIN_RISES, FATES };

static const enum fs_phy_figure figure_of[FATES] = {
	[RAW_RISES] = FS_FIGURE_RAW_BER,
	[EFFECTIVE_RISES] = FS_FIGURE_EFFECTIVE_BER,
	[LIGHT_FALLS] = FS_FIGURE_RX_POWER,
	[BIN_RISES] = FS_FIGURE_HIGHEST_BIN,
};

static double between(uint64_t *seed, double low, double high)
{
	return low + (high - low) * (test_random(seed) >> 11) * 0x1p-53;
}

static double normal(uint64_t *seed)
{
	return sqrt(-2 * log(between(seed, 1e-12, 1))) * cos(between(seed, 0, 2 * M_PI));
}

static uint64_t poisson(uint64_t *seed, double mean)
{
	uint64_t count = 0;

	if (mean > 30)
		return (uint64_t)fmax(mean + sqrt(mean) * normal(seed), 0);
	double product = between(seed, 0, 1);

	for (; product > exp(-mean); count++)
		product *= between(seed, 0, 1);
	return count;
}

static bool once_in(uint64_t *seed, unsigned hours)
{
	return test_random(seed) % hours == 0;
}

/* Rates are in decades. Those of sound links are about those of a real fabric of 30,458 ports. */
struct link {
	uint64_t seed;
	double raw, effective, light;
	double tuning;		     /* of this training */
	double per_degree, dimming;  /* how warmth changes the raw rate, and the light */
	double daily, phase, of_job; /* degrees */
	double wander;
	bool is_busy;
	unsigned cable;
	char serial[16];
	struct device d;
};

static void fit_cable(struct link *l)
{
	l->raw = fmin(-8.3 + 0.9 * normal(&l->seed), -6.5);
	l->effective = fmin(-16 + 1.2 * normal(&l->seed), -13.5);
	l->light = between(&l->seed, -2, 2);
	l->per_degree = between(&l->seed, 0, 0.03);
	l->dimming = between(&l->seed, 0, 0.04);
	snprintf(l->serial, sizeof(l->serial), "MT%u", ++l->cable);
	l->d.serial = l->serial;
}

/* Rare bursts reach high bins on any link: each is a quarter as frequent as the one below. */
static void lift_bins(struct link *l, double reach)
{
	for (unsigned bin = 15; bin >= l->d.counts.bins_in_use && bin > 0; bin--)
		if (between(&l->seed, 0, 1) < pow(4, reach - bin))
			l->d.counts.bins_in_use = bin + 1;
}

/* `progress` runs from 0 to 1, where the figure meets its limit. */
static void run_hour(struct link *l, unsigned hour, enum fate fate, double progress)
{
	double towards[FATES] = { 0 };

	towards[fate] = progress;
	l->is_busy ^= once_in(&l->seed, 72);
	l->wander = 0.98 * l->wander + 0.02 * normal(&l->seed);
	double degrees = l->daily * sin(2 * M_PI * hour / 24 + l->phase) + l->is_busy * l->of_job;
	double shift = l->tuning + l->per_degree * degrees + l->wander + 0.15 * normal(&l->seed);
	double raw = l->raw + shift + towards[RAW_RISES] * (log10(RAW_LIMIT) - l->raw);
	double effective =
		l->effective + 2 * shift + towards[EFFECTIVE_RISES] * (-11 - l->effective);
	double burst = once_in(&l->seed, 100) ? pow(10, between(&l->seed, 1, 3)) : 1;

	device_run(&l->d, HOUR_MS, burst * pow(10, raw), 0, 0);
	l->d.counts.effective +=
		16 * poisson(&l->seed, burst * pow(10, effective) * HOUR_MS * BITS_PER_MS / 16);
	l->d.light_dbm = l->light - l->dimming * degrees + 0.1 * normal(&l->seed) +
			 towards[LIGHT_FALLS] * (LIGHT_LIMIT - l->light);
	lift_bins(l, 5 + 11 * towards[BIN_RISES]);
}

/* What happens to sound links, too. Returns whether the link went down. */
static bool disturb(struct link *l, bool may_fall)
{
	if (once_in(&l->seed, 4 * HOURS_OF_A_WEEK))
		l->d.counts = (struct fs_bit_counts){ 0 };
	if (!may_fall || !once_in(&l->seed, 2 * HOURS_OF_A_WEEK))
		return false;
	l->tuning = 0.5 * normal(&l->seed);
	device_run(&l->d, 1000, 1e-3, 1e-6, 0);
	if (once_in(&l->seed, 4))
		fit_cable(l);
	return true;
}

/* Gives how far the decay had got at the first warning, or -1 if none came in time. */
static double follow(uint64_t seed, enum fate fate)
{
	struct link l = { seed };
	struct fs_phy_log log = { 0 };
	struct world w;
	double warned_at = -1;

	world_open(&w, &log, 0);
	fit_cable(&l);
	l.daily = between(&l.seed, 0, 8);
	l.phase = between(&l.seed, 0, 2 * M_PI);
	l.of_job = between(&l.seed, 0, 15);
	double onset = 24 * between(&l.seed, 3, 14), span = 24 * between(&l.seed, 5, 30);

	for (unsigned hour = 1; hour <= HOURS && warned_at < 0; hour++) {
		double progress = fate == SOUND ? 0 : fmax(hour - onset, 0) / span;

		if (progress > 1)
			break;
		if (disturb(&l, fate == SOUND))
			fs_phy_log_interrupt(&log, 0);
		run_hour(&l, hour, fate, progress);
		world_read(&w, 0, &l.d, (int64_t)hour * HOUR_MS);
		const struct fs_phy_trend *trend = fs_phy_log_find(&log, 0)->trend;

		if (fate == SOUND ? fs_phy_is_worsening(trend)
				  : trend->hours[figure_of[fate]] && progress)
			warned_at = progress;
	}
	fs_fabric_free(&w.f);
	fs_phy_log_free(&log);
	return warned_at;
}

static int compare(const void *a, const void *b)
{
	return FS_COMPARE(*(const double *)a, *(const double *)b);
}

static void decay_is_told_from_noise(FS_UNUSED void **state)
{
	static const double least[FATES] = { 0, 0.9, 0.8, 0.9, 0.3 };
	const char *asked = getenv("FS_LINKS");
	unsigned links = asked ? strtoul(asked, NULL, 10) : 60;
	double *warned_at = calloc(links + 1, sizeof(*warned_at));

	assert_non_null(warned_at);
	for (enum fate fate = SOUND; fate < FATES; fate++) {
		unsigned warned = 0, count = fate == SOUND || !asked ? links : links / 10;

		for (unsigned i = 0; i < count; i++) {
			warned_at[warned] =
				follow(fs_mix(links) + FATES * (uint64_t)i + fate, fate);
			warned += warned_at[warned] >= 0;
		}
		FS_SORT(warned_at, warned, compare);
		if (asked)
			printf("%s: %u of %u warned of, the median at %.0f%% of the way\n",
			       fate == SOUND ? "sound" : fs_phy_figures[figure_of[fate]].key,
			       warned, count, warned ? 100 * warned_at[warned / 2] : 0);
		assert_in_range(warned, (unsigned)(least[fate] * count),
				fate == SOUND ? count / 100 : count);
	}
	free(warned_at);
}

struct bench {
	struct fs_phy_log log;
	struct world w;
	struct device d;
	int64_t hour;
};

static int set_up(void **state)
{
	struct bench *b = *state = calloc(1, sizeof(*b));

	assert_non_null(b);
	world_open(&b->w, &b->log, 0);
	b->d.serial = "MT1";
	return 0;
}

static int tear_down(void **state)
{
	struct bench *b = *state;

	fs_fabric_free(&b->w.f);
	fs_phy_log_free(&b->log);
	free(b);
	return 0;
}

/* Returns in how many of the hours it was warned of. */
static unsigned run(struct bench *b, unsigned hours, double raw)
{
	unsigned warned = 0;

	while (hours--) {
		device_run(&b->d, HOUR_MS, raw, 0, 0);
		world_read(&b->w, 0, &b->d, ++b->hour * HOUR_MS);
		warned += world_show(&b->w, 0)->phy_trend != NULL;
	}
	return warned;
}

static void the_finding_says_what_from_where_and_since_when(void **state)
{
	struct bench *b = *state;
	struct fs_verdict verdict = { 0 };
	struct fs_settings settings;
	struct fs_error err;

	run(b, 10 * 24, 2e-8);
	b->d.light_dbm = -3;
	run(b, 4 * 24, 6e-7);
	fs_settings_init(&settings);
	assert_int_equal(
		fs_judge_subnet(&verdict, &b->w.f, &(struct fs_question){ &settings }, &err), 0);
	const struct fs_finding *found = verdict.findings.items[0];

	assert_int_equal(found->kind, FS_KIND_LINK_WORSENING);
	assert_int_equal(found->severity, FS_WARNING);
	assert_non_null(strstr(found->summary, "is getting worse: the raw bit error rate rose from "
					       "2.0e-08 to 6.0e-07 in 4 days"));
	assert_string_equal(found->evidence[1],
			    "leaf port 1: the lowest received light fell from 0.0 "
			    "dBm to -3.0 dBm in 4 days");
	fs_verdict_free(&verdict);
	fs_settings_free(&settings);
}

static void a_warning_holds_until_the_rate_is_well_back(void **state)
{
	assert_int_equal(run(*state, 5 * 24, 2e-8) + run(*state, 11, 3e-7), 0);
	run(*state, 13, 3e-7);
	assert_int_equal(run(*state, 48, 1.2e-7), 48);
	assert_in_range(run(*state, 48, 3e-8), 11, 14);
}

static void a_rise_far_below_the_limit_is_no_warning(void **state)
{
	assert_int_equal(run(*state, 5 * 24, 1e-12) + run(*state, 5 * 24, 5e-8), 0);
}

static void another_cable_rate_or_training_starts_anew(void **state)
{
	struct bench *b = *state;

	run(b, 3 * 24, 1e-10);
	b->d.serial = "MT2";
	b->d.light_dbm = -4;
	assert_int_equal(run(b, 3 * 24, 1.5e-7), 0);
	fs_phy_log_interrupt(&b->log, 0);
	assert_int_equal(run(b, 3 * 24, 2e-6), 0);
	b->d.speed = FS_HDR;
	assert_int_equal(run(b, 3 * 24, 3e-5), 0);
}

static void neither_a_clear_nor_a_pause_hides_a_rise(void **state)
{
	struct bench *b = *state;

	run(b, 3 * 24, 2e-8);
	b->hour += HOURS_OF_A_WEEK;
	b->d.counts = (struct fs_bit_counts){ 0 };
	assert_in_range(run(b, 24, 6e-7), 12, 16);
	assert_in_range(b->w.port->phy_trend->hours[FS_FIGURE_RAW_BER], 7 * 24, 9 * 24);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decay_is_told_from_noise),
		TEST(the_finding_says_what_from_where_and_since_when),
		TEST(a_warning_holds_until_the_rate_is_well_back),
		TEST(a_rise_far_below_the_limit_is_no_warning),
		TEST(another_cable_rate_or_training_starts_anew),
		TEST(neither_a_clear_nor_a_pause_hides_a_rise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The series of the physical layer, and what the judge sees of its readings. */
#include "phy_world.h"
#include "sample_store.h"

enum { PACE_MS = 5 * MINUTE_MS, SLOT = 257 };

struct bench {
	struct sample s;
	struct world w;
	struct device d;
	uint64_t bins[2];
	struct fs_phy_series series;
};

static int set_up(void **state)
{
	struct bench *b = *state = calloc(1, sizeof(*b));

	assert_non_null(b);
	assert_int_equal(sample_open(&b->s), 0);
	world_open(&b->w, &b->s.phy, SAMPLE_START_MS);
	b->d.light_dbm = NAN;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *b = *state;

	sample_close(&b->s);
	fs_fabric_free(&b->w.f);
	free(b->series.points);
	free(b);
	return 0;
}

static void save(struct bench *b)
{
	fs_store_begin(b->s.store);
	fs_store_put_phy(b->s.store, &b->s.phy);
	if (sample_commit(&b->s))
		fail_msg("%s", b->s.err.text);
}

static void pass_time(struct bench *b)
{
	b->s.sweep.time_ms += PACE_MS;
	b->s.sweep.clock_ms += PACE_MS;
}

static void run(struct bench *b, unsigned readings, double raw, double effective, double symbol)
{
	while (readings--) {
		pass_time(b);
		device_run(&b->d, PACE_MS, raw, effective, symbol);
		world_read(&b->w, SLOT, &b->d, b->s.sweep.clock_ms);
		save(b);
	}
}

static void restart(struct bench *b)
{
	sample_stop(&b->s);
	fs_phy_log_free(&b->s.phy);
	assert_int_equal(fs_store_create(&b->s.store, b->s.directory, &b->s.err), 0);
	assert_int_equal(fs_store_load_phy(b->s.store, &b->s.phy, &b->s.err), 0);
}

static const struct fs_phy_point *fetch(struct bench *b, fs_id slot, struct fs_period period)
{
	if (fs_store_phy_series(b->s.store, &slot, 1, period, &b->series, &b->s.err))
		fail_msg("%s", b->s.err.text);
	return b->series.points;
}

static double seen(struct bench *b, enum fs_ber kind)
{
	const struct fs_port *port = world_show(&b->w, SLOT);

	return fs_bit_rate(&b->w.f, port, kind, fs_ber_limits(&b->w.f, port).mildest[kind]).value;
}

#define assert_near(value, wanted) assert_true(fabs((value) - (wanted)) <= 0.03 * (wanted))

static void codes_keep_two_digits_and_their_order(FS_UNUSED void **state)
{
	static const struct {
		enum fs_phy_figure id;
		double value, kept;
	} cases[] = {
		{ FS_FIGURE_RAW_BER, 0, 0 },	       { FS_FIGURE_RAW_BER, 1.5e-254, 0 },
		{ FS_FIGURE_RAW_BER, 1e-15, 1e-15 },   { FS_FIGURE_RAW_BER, 3.14e-7, 3.1e-7 },
		{ FS_FIGURE_RAW_BER, 9.96e-7, 1e-6 },  { FS_FIGURE_RESENT, 100, 100 },
		{ FS_FIGURE_RX_POWER, -40, -40 },      { FS_FIGURE_RX_POWER, -3.01, -3 },
		{ FS_FIGURE_RX_POWER, 1e300, 3276.7 }, { FS_FIGURE_HIGHEST_BIN, 0, 0 },
	};
	fs_phy_code last = FS_PHY_NO_CODE;

	for (size_t i = 0; i < FS_COUNT(cases); i++)
		if (fs_phy_decode(cases[i].id, fs_phy_encode(cases[i].id, cases[i].value)) !=
		    cases[i].kept)
			fail_msg("%g", cases[i].value);
	for (int step = -2000; step <= 0; step++) {
		fs_phy_code code = fs_phy_encode(FS_FIGURE_RAW_BER, pow(10, step / 100.0));

		assert_true(code >= last);
		last = code;
	}
	assert_true(
		isnan(fs_phy_decode(FS_FIGURE_RX_POWER, fs_phy_encode(FS_FIGURE_RX_POWER, NAN))));
}

static void a_stored_rate_is_that_of_its_period(void **state)
{
	struct bench *b = *state;

	device_run(&b->d, DAY_MS, 1e-4, 1e-9, 0);
	run(b, 2, 2e-8, 0, 0);
	restart(b);
	run(b, 1, 5e-8, 3e-11, 0);
	b->d.counts = (struct fs_bit_counts){ 0 }; /* someone clears them */
	run(b, 1, 7e-8, 0, 0);
	const struct fs_phy_point *p = fetch(b, SLOT, (struct fs_period){ 0 });

	assert_int_equal(b->series.count, 3);
	assert_true(p[0].figures[FS_FIGURE_RAW_BER] == 2e-8 &&
		    !p[0].figures[FS_FIGURE_EFFECTIVE_BER]);
	assert_true(p[1].figures[FS_FIGURE_RAW_BER] == 5e-8);
	assert_true(p[1].figures[FS_FIGURE_EFFECTIVE_BER] == 3e-11);
	assert_true(p[2].figures[FS_FIGURE_RAW_BER] == 7e-8);
	assert_true(isnan(p[2].figures[FS_FIGURE_RX_POWER]));
	assert_int_equal(p[1].time_ms, SAMPLE_START_MS + 3 * PACE_MS);
	fetch(b, SLOT, (struct fs_period){ p[1].time_ms, p[1].time_ms });
	assert_int_equal(b->series.count, 1);
	for (const fs_id *slot = (const fs_id[]){ 1, SLOT + 1, 9999, FS_NONE, 0 }; *slot; slot++) {
		fetch(b, *slot, (struct fs_period){ 0 });
		assert_int_equal(b->series.count, 0);
	}
}

static void a_low_rate_waits_for_its_bits(void **state)
{
	struct bench *b = *state;

	run(b, 2, 1e-8, 0, 0);
	b->d.counts.symbol += 16; /* in five minutes, that would be 13 times the limit */
	run(b, 11, 1e-8, 0, 0);
	const struct fs_phy_point *p = fetch(b, SLOT, (struct fs_period){ 0 });

	assert_int_equal(b->series.count, 12);
	for (unsigned i = 0; i < 11; i++)
		assert_true(isnan(p[i].figures[FS_FIGURE_SYMBOL_BER]));
	assert_true(p[11].figures[FS_FIGURE_SYMBOL_BER] == 1e-14);
}

static void the_judge_sees_a_window(void **state)
{
	struct bench *b = *state;

	run(b, 24, 1e-9, 0, 0);
	run(b, 1, 1e-6, 0, 0);
	/* A harmless burst stays in sight for half a window at least, across a restart too. */
	for (unsigned i = 0; i < 6; i++) {
		assert_true(seen(b, FS_RAW_BER) > 1e-8);
		restart(b);
		run(b, 1, 1e-9, 0, 0);
	}
	run(b, 6, 1e-9, 0, 0);
	assert_near(seen(b, FS_RAW_BER), 1e-9);
}

static void the_window_starts_anew_once_the_errors_have_stopped(void **state)
{
	struct bench *b = *state;

	run(b, 3, 2e-4, 1e-9, 1e-13);
	run(b, 1, 1e-4, 0, 0);
	assert_true(seen(b, FS_RAW_BER) > 1.5e-4);
	run(b, 1, 2e-6, 0, 0);
	restart(b);
	assert_near(seen(b, FS_RAW_BER), 2e-6);
	assert_false(seen(b, FS_EFFECTIVE_BER) > 0 || seen(b, FS_SYMBOL_BER) > 0);
}

static void a_short_lull_in_rare_errors_shows_nothing(void **state)
{
	struct bench *b = *state;

	run(b, 6, 1e-8, 0, 7e-13); /* 89 in each period */
	run(b, 1, 1e-8, 0, 0);
	assert_true(seen(b, FS_SYMBOL_BER) > 3e-13);
	run(b, 1, 1e-8, 0, 7e-13);
	run(b, 1, 1e-8, 0, 0);
	assert_true(seen(b, FS_SYMBOL_BER) > 3e-13);
	run(b, 2, 1e-8, 0, 0);
	assert_false(seen(b, FS_SYMBOL_BER) > 0);
}

static void a_high_lifetime_rate_is_overruled_for_good(void **state)
{
	struct bench *b = *state;

	device_run(&b->d, 30ULL * DAY_MS, 1e-8, 0, 1.5e-14);
	run(b, 1, 1e-8, 0, 0);
	assert_near(seen(b, FS_SYMBOL_BER), 1.5e-14);
	run(b, 18, 1e-8, 0, 0);
	for (unsigned i = 0; i < 100; i++) {
		run(b, 1, 1e-8, 0, 0);
		assert_true(seen(b, FS_SYMBOL_BER) == 0);
	}
}

static void what_a_falling_link_counts_is_no_evidence(void **state)
{
	struct bench *b = *state;

	run(b, 12, 1e-4, 0, 0);
	fs_phy_log_interrupt(&b->s.phy, SLOT);
	run(b, 1, 1e-3, 1e-9, 3e-13);
	assert_true(isnan(seen(b, FS_RAW_BER)));
	run(b, 1, 1e-8, 0, 0);
	for (unsigned i = 0; i < 40; i++) {
		assert_near(seen(b, FS_RAW_BER), 1e-8);
		assert_false(seen(b, FS_SYMBOL_BER) > 5e-15);
		run(b, 1, 1e-8, 0, 0);
	}
	const struct fs_phy_point *p = fetch(b, SLOT, (struct fs_period){ 0 });

	for (uint32_t i = 0; i < b->series.count; i++)
		assert_int_equal(p[i].is_after_change, i == 11);
}

static void a_new_cable_is_not_judged_by_the_old_one(void **state)
{
	struct bench *b = *state;

	b->d = (struct device){ .light_dbm = -1, .serial = "OLD" };
	run(b, 12, 1e-4, 0, 0);
	b->d.serial = "NEW";
	run(b, 1, 1e-4, 0, 0);
	assert_true(isnan(seen(b, FS_RAW_BER)));
	run(b, 1, 1e-8, 0, 0);
	restart(b);
	assert_near(seen(b, FS_RAW_BER), 1e-8);
	assert_string_equal(b->w.port->cable->serial, "NEW");
}

/* Reads a histogram that has gained these. Returns it as the judge sees it. */
static const struct fs_phy *count_codewords(struct bench *b, uint64_t clean, uint64_t high)
{
	struct fs_phy now = { FS_PHY_HISTOGRAM, .bin_count = 2, .correctable = 15,
			      .bin_top = { 0, 14 },
			      .bins = { b->bins[0] += clean, b->bins[1] += high } };
	struct fs_port port = { .peer = FS_NONE, .phy = &now };

	run(b, 1, 1e-8, 0, 0);
	fs_phy_log_take(&b->s.phy,
			&(struct fs_phy_news){ SLOT, &b->w.f, &port, b->w.f.nodes, FS_PHY_HISTOGRAM,
					       NULL, b->s.sweep.time_ms, b->s.sweep.clock_ms });
	return world_show(&b->w, SLOT)->phy;
}

static void high_bins_are_outweighed_in_time_and_at_once_by_a_repair(void **state)
{
	struct bench *b = *state;
	const struct fs_phy *phy = count_codewords(b, 1000, 7);

	assert_true(phy->bins[1] == 7 && !phy->grown);
	assert_int_equal(count_codewords(b, 10, 2)->new_bins[1], 2);
	for (unsigned i = 0; i < 100; i++)
		phy = count_codewords(b, 10, 0);
	assert_true(phy->bins[1] == 9 && !phy->new_bins[1] && phy->new_bins[0] > 800);
	fs_phy_log_interrupt(&b->s.phy, SLOT);
	count_codewords(b, 10, 500);
	phy = count_codewords(b, 10, 1);
	assert_true(phy->bins[0] == 10 && phy->bins[1] == 1 && phy->new_bins[1] == 1);
}

static void a_reading_outlives_one_lost_reply_but_not_two(void **state)
{
	struct bench *b = *state;

	run(b, 2, 1e-4, 0, 0);
	world_read(&b->w, SLOT, NULL, b->s.sweep.clock_ms);
	assert_near(seen(b, FS_RAW_BER), 1e-4);
	world_read(&b->w, SLOT, NULL, b->s.sweep.clock_ms);
	assert_true(isnan(seen(b, FS_RAW_BER)));
	run(b, 1, 1e-4, 0, 0);
	assert_near(seen(b, FS_RAW_BER), 1e-4);
}

static void old_readings_are_thinned_to_the_mean_of_each_hour(void **state)
{
	enum { READINGS = 12 * 30 };
	struct bench *b = *state;
	struct device *devices = calloc(FS_BLOCK_SLOTS, sizeof(*devices));
	uint64_t seed = 1;
	unsigned hourly = 0;

	b->s.max_size = FS_STORE_MIN_SIZE;
	for (unsigned n = 0; n < READINGS; n++) {
		pass_time(b);
		for (fs_id slot = 0; slot < FS_BLOCK_SLOTS; slot++) {
			double noise = 1e-9 * (1 + test_random(&seed) % 90);

			devices[slot].light_dbm = NAN;
			device_run(&devices[slot], PACE_MS,
				   slot	   ? noise
				   : n % 2 ? 1e-8
					   : 3e-8,
				   0, 0);
			world_read(&b->w, slot, &devices[slot], b->s.sweep.clock_ms);
			for (enum fs_counter id = FS_XMIT_DATA; id < FS_XMIT_DATA + 4; id++)
				fs_totals_set(&b->s.totals, id, slot, test_random(&seed));
		}
		save(b);
	}
	free(devices);
	assert_true(fs_store_size(b->s.store) < FS_STORE_MIN_SIZE);
	const struct fs_phy_point *p = fetch(b, 0, (struct fs_period){ 0 });

	for (uint32_t i = 1; i < b->series.count; i++) {
		assert_in_range(p[i].clock_ms - p[i - 1].clock_ms, PACE_MS,
				p[i - 1].is_hourly ? HOUR_MS : PACE_MS);
		assert_true(!p[i].is_hourly || p[i].figures[FS_FIGURE_RAW_BER] == 2e-8);
		hourly += p[i].is_hourly;
	}
	assert_true(p[0].clock_ms < HOUR_MS);
	assert_in_range(hourly, 10, 28);
	assert_int_equal(p[b->series.count - 1].clock_ms, READINGS * PACE_MS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(codes_keep_two_digits_and_their_order),
		TEST(a_stored_rate_is_that_of_its_period),
		TEST(a_low_rate_waits_for_its_bits),
		TEST(the_judge_sees_a_window),
		TEST(the_window_starts_anew_once_the_errors_have_stopped),
		TEST(a_short_lull_in_rare_errors_shows_nothing),
		TEST(a_high_lifetime_rate_is_overruled_for_good),
		TEST(what_a_falling_link_counts_is_no_evidence),
		TEST(a_new_cable_is_not_judged_by_the_old_one),
		TEST(high_bins_are_outweighed_in_time_and_at_once_by_a_repair),
		TEST(a_reading_outlives_one_lost_reply_but_not_two),
		TEST(old_readings_are_thinned_to_the_mean_of_each_hour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

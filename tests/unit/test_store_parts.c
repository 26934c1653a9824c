/* Named columns, topologies as changes, shares of the size, and steps of the clock. */
#include <sys/stat.h>

#include "history/store_private.h"
#include "sample_store.h"
#include "unit.h"

#define OK(call)                                     \
	do {                                         \
		if (call)                            \
			fail_msg("%s", s->err.text); \
	} while (0)

static int set_up(void **state)
{
	return sample_open(*state = test_malloc(sizeof(struct sample)));
}

static int tear_down(void **state)
{
	sample_close(*state);
	test_free(*state);
	return 0;
}

static void add_sweeps(struct sample *s, unsigned count)
{
	for (; count; count--) {
		sample_begin(s);
		sample_put_event(s);
		OK(sample_commit(s));
	}
}

static void restart(struct sample *s)
{
	sample_stop(s);
	OK(fs_store_create(&s->store, s->directory, &s->err));
	fs_totals_free(&s->totals);
	assert_int_equal(fs_totals_copy(&s->totals, &fs_store_saved(s->store)->totals), 0);
}

/* As if another release, which numbers its counters otherwise, had written the store. */
#define SWAP_NAMES(s, a, b)                                                                     \
	fs_sql_script((s)->store, "UPDATE columns SET name = replace(replace(replace(name, '" a \
				  "', '#'), '" b "', '" a "'), '#', '" b "');"                  \
				  "UPDATE columns SET crc = crc(number, name, role)")

static void read_counter(struct sample *s, enum fs_counter id, uint64_t value)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *reading = fs_counter_buffer_start(&buffer);

	fs_counters_set(NULL, reading, id, value, 16);
	fs_totals_update(&s->totals, 5, reading, 1);
}

static void series_go_by_their_names(void **state)
{
	struct sample *s = *state;
	struct fs_counter_buffer buffer;

	read_counter(s, FS_SYMBOL_ERRORS, 7);
	read_counter(s, FS_VL15_DROPPED, 3);
	add_sweeps(s, 1);
	read_counter(s, FS_SYMBOL_ERRORS, UINT16_MAX);
	fs_totals_set(&s->totals, fs_column_of(FS_COLUMN_EXCUSED, FS_SYMBOL_ERRORS), 5, 2);
	add_sweeps(s, 1);
	SWAP_NAMES(s, "symbol_errors", "lane_fec_uncorrectable_blocks_9");
	restart(s);
	const struct fs_counters *counters = fs_totals_counters(&s->totals, 5, &buffer);

	assert_int_equal(counters->count, 2);
	assert_int_equal(fs_counter_raw(counters, FS_VL15_DROPPED), 3);
	assert_int_equal(fs_counter_raw(counters, FS_LANE_FEC_UNCORRECTABLE_BLOCKS_9), UINT16_MAX);
	assert_int_equal(fs_counter_reading(counters, FS_LANE_FEC_UNCORRECTABLE_BLOCKS_9),
			 FS_AT_LEAST);
	assert_int_equal(
		fs_totals_get(&s->totals,
			      fs_column_of(FS_COLUMN_EXCUSED, FS_LANE_FEC_UNCORRECTABLE_BLOCKS_9),
			      5),
		2);
}

static void a_series_of_a_later_release_is_carried_along(void **state)
{
	struct sample *s = *state;

	read_counter(s, FS_SYMBOL_ERRORS, 7);
	read_counter(s, FS_VL15_DROPPED, 3);
	add_sweeps(s, 1);
	SWAP_NAMES(s, "symbol_errors", "of_the_future");
	restart(s);
	assert_false(fs_totals_has(&s->totals, 5, FS_SYMBOL_ERRORS));
	read_counter(s, FS_RCV_ERRORS, 4);
	add_sweeps(s, FS_KEY_SPACING + 1);
	SWAP_NAMES(s, "symbol_errors", "of_the_future");
	restart(s);
	assert_true(fs_totals_has(&s->totals, 5, FS_SYMBOL_ERRORS));
	assert_int_equal(fs_total(&s->totals, 5, FS_SYMBOL_ERRORS), 7);
	assert_int_equal(fs_total(&s->totals, 5, FS_RCV_ERRORS), 4);
}

static void check_topology(struct sample *s, struct fs_store *store, int64_t id, size_t size)
{
	struct fs_out file = fs_out_open(FS_OUT_MEMORY), got = file,
		      want = sample_payload(id, size);
	size_t pool_size;

	OK(fs_store_topology(store, id, &file, &s->err));
	OK(fs_snapshot_unpack(&got, &pool_size, file.data, file.used, &s->err));
	assert_int_equal(got.used, size);
	assert_int_equal(pool_size, 1);
	assert_memory_equal(got.data, want.data, size);
	fs_out_close(&file);
	fs_out_close(&got);
	fs_out_close(&want);
}

static void a_small_change_of_topology_costs_little(void **state)
{
	enum { SIZE = 100000, COUNT = 270 };
	struct sample *s = *state;
	struct fs_store *reader;
	uint64_t seed = 1;

	for (int64_t id = 1; id <= COUNT; id++) {
		sample_begin(s);
		sample_put_topology(s, id, SIZE);
		OK(sample_commit(s));
	}
	assert_in_range(s->store->ledger.parts[FS_PART_TOPOLOGIES].bytes, 2 * SIZE,
			2 * SIZE + COUNT * 200);
	OK(fs_store_open(&reader, s->directory, &s->err));
	check_topology(s, reader, 256, SIZE); /* the longest chain */
	for (unsigned i = 0; i < 40; i++)
		check_topology(s, reader, 1 + test_random(&seed) % COUNT, SIZE);
	fs_store_close(reader);
}

struct tally {
	int64_t first, last, count;
};

static int count_event(void *context, const struct fs_event *event)
{
	struct tally *t = context;

	*t = (struct tally){ t->first ?: event->id, event->id, t->count + 1 };
	return 0;
}

static struct tally events_in(struct sample *s, struct fs_period period)
{
	struct tally t = { 0 };

	OK(fs_store_events(s->store, period, 0, count_event, &t, &s->err));
	return t;
}

static void make_busy(struct sample *s)
{
	for (fs_id slot = 0; slot < SAMPLE_PORTS; slot++)
		fs_totals_set(&s->totals, FS_XMIT_DATA, slot,
			      fs_mix(s->sweep.id * SAMPLE_PORTS + slot));
}

static void check_size(const struct sample *s)
{
	struct stat file;

	assert_int_equal(stat(s->path, &file), 0);
	assert_in_range(file.st_size, 0, s->max_size);
}

static void events_and_topologies_outlast_sweeps(void **state)
{
	struct sample *s = *state;
	struct fs_replay replay = { 0 };
	int64_t id;

	s->max_size = FS_STORE_MIN_SIZE;
	for (int64_t n = 0; n < 1000; n++) {
		make_busy(s);
		sample_begin(s);
		if (n % 5 == 0) {
			sample_put_event(s);
			sample_put_topology(s, n / 5 + 1, SAMPLE_PAYLOAD);
		}
		OK(sample_commit(s));
	}
	check_size(s);
	OK(fs_replay_seek(s->store, &replay, 53, &s->err));
	assert_int_equal(replay.sweep.id, 1);
	assert_int_equal(events_in(s, (struct fs_period){ 0 }).count, 200);
	OK(fs_store_topology_at(s->store, (struct fs_period){ .end_ms = SAMPLE_START_MS + 53000 },
				&id, &s->err));
	assert_int_equal(id, 11);
	check_topology(s, s->store, id, SAMPLE_PAYLOAD);
	fs_totals_free(&replay.totals);
}

static void floods_keep_to_their_shares(void **state)
{
	enum { SIZE = 30000, SWEEPS = 1500 };
	struct sample *s = *state;
	const struct fs_extent *parts = s->store->ledger.parts;
	struct fs_replay replay = { 0 };
	struct tally records = { 0 };
	char json[400] = { 0 };

	memset(json, ' ', sizeof(json) - 1);
	s->max_size = FS_STORE_MIN_SIZE;
	for (int64_t n = 1; n <= SWEEPS; n++) {
		make_busy(s);
		sample_begin(s);
		if (n == 1)
			fs_store_put_record(s->store, &(struct fs_event){ .kind = "isolated" });
		for (unsigned i = 0; i < 4; i++)
			sample_put_event(s);
		fs_store_put_hook_event(s->store, n, json);
		sample_put_topology(s, n, SIZE);
		OK(sample_commit(s));
	}
	check_size(s);
	struct tally events = events_in(s, (struct fs_period){ 0 });

	assert_int_equal(events.last, 4 * SWEEPS);
	assert_int_equal(events.count, events.last - events.first + 1);
	assert_in_range(parts[FS_PART_EVENTS].bytes, s->max_size / 100 * 9, s->max_size / 100 * 12);
	assert_in_range(parts[FS_PART_HOOK_QUEUE].bytes, s->max_size / 100 * 4,
			s->max_size / 100 * 7);
	assert_non_null(strstr(fs_store_take_notice(s->store), "hook"));
	OK(fs_store_records(s->store, (struct fs_period){ 0 }, 0, count_event, &records, &s->err));
	assert_int_equal(records.count, 1);
	/* The oldest topologies are gone, but none that a sweep or another topology needs. */
	assert_true(parts[FS_PART_TOPOLOGIES].first > 1);
	check_topology(s, s->store, parts[FS_PART_TOPOLOGIES].first, SIZE);
	while (fs_replay_advance(s->store, &replay, 0, SWEEPS, &s->err) == 1)
		check_topology(s, s->store, replay.sweep.topology, SIZE);
	assert_int_equal(replay.sweep.id, SWEEPS);
	fs_totals_free(&replay.totals);
}

/* Sweep and event n are at second n. The clock steps after the 20th and after the 30th. */
static void periods_survive_steps_of_the_clock(FS_UNUSED void **state)
{
	enum { H = 7200, AGO = true, SHOWN = false };
	static const struct {
		const char *why;
		int steps[2], begin, end; /* in seconds; a time ago is counted from the 40th */
		bool is_ago;
		int first, last;
	} cases[] = {
		{ "behind for a while; ago", { -H, H }, 30, 5, AGO, 10, 35 },
		{ "ahead for a while; ago", { H, -H }, 30, 15, AGO, 10, 25 },
		{ "set back; ago", { -H, 0 }, 30, 1, AGO, 10, 39 },
		{ "set forward; ago", { H, 0 }, 30, 25, AGO, 10, 15 },
		{ "behind for a while; the true times", { -H, H }, 10, 25, SHOWN, 10, 25 },
		{ "ahead for a while; the true times", { H, -H }, 23, 35, SHOWN, 23, 35 },
		{ "ahead for a while; the times shown", { H, -H }, H + 22, H + 27, SHOWN, 22, 27 },
		{ "set forward; the times shown", { H, 0 }, 5, H + 25, SHOWN, 5, 25 },
		{ "set forward; times never shown", { H, 0 }, H + 5, H + 25, SHOWN, 5, 25 },
		{ "set back; the times shown before", { 0, -15 }, 5, 12, SHOWN, 5, 12 },
		{ "set back; times shown twice", { 0, -15 }, 17, 20, SHOWN, 32, 35 },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct sample sample, *s = &sample;
		struct fs_sweep first, last;

		OK(sample_open(s));
		add_sweeps(s, 20);
		s->sweep.time_ms += cases[i].steps[0] * 1000;
		add_sweeps(s, 10);
		restart(s);
		s->sweep.time_ms += cases[i].steps[1] * 1000;
		add_sweeps(s, 10);
		struct fs_period period = { SAMPLE_START_MS + cases[i].begin * 1000,
					    SAMPLE_START_MS + cases[i].end * 1000 };

		if (cases[i].is_ago)
			period = (struct fs_period){ s->sweep.time_ms - cases[i].begin * 1000,
						     s->sweep.time_ms - cases[i].end * 1000, true,
						     true };
		OK(fs_store_period(s->store, period, &first, &last, &s->err));
		struct tally events = events_in(s, period);

		sample_close(s);
		if (first.id != cases[i].first || last.id != cases[i].last ||
		    events.first != first.id || events.count != last.id - first.id + 1)
			fail_msg("%s: sweeps %d to %d, and %d events", cases[i].why, (int)first.id,
				 (int)last.id, (int)events.count);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(series_go_by_their_names),
		TEST(a_series_of_a_later_release_is_carried_along),
		TEST(a_small_change_of_topology_costs_little),
		TEST(events_and_topologies_outlast_sweeps),
		TEST(floods_keep_to_their_shares),
		cmocka_unit_test(periods_survive_steps_of_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

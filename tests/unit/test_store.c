#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/store.h"
#include "unit.h"

enum { PORTS = 300, START_MS = 1000000000 };

static const char *const files[] = { "history.db", "history.db-wal", "history.db-shm" };

struct writer {
	char directory[32];
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_totals totals;
	struct fs_sweep sweep;
	struct fs_error err;
};

static const char *path_of(const struct writer *w, const char *file)
{
	static char path[64];

	snprintf(path, sizeof(path), "%s/%s", w->directory, file);
	return path;
}

static int set_up(void **state)
{
	struct writer *w = *state = test_calloc(1, sizeof(*w));

	snprintf(w->directory, sizeof(w->directory), "/tmp/fabscope-store.XXXXXX");
	assert_non_null(mkdtemp(w->directory));
	for (unsigned port = 0; port < PORTS; port++)
		fs_port_list_add(&w->port_list, 1 + port / 30, 1 + port % 30, FS_SWITCH, "switch");
	w->sweep.time_ms = START_MS;
	return fs_store_create(&w->store, w->directory, &w->err);
}

static int tear_down(void **state)
{
	struct writer *w = *state;

	fs_store_close(w->store);
	for (size_t i = 0; i < FS_COUNT(files); i++)
		unlink(path_of(w, files[i]));
	unlink(path_of(w, FS_STORE_LOCK));
	rmdir(w->directory);
	fs_port_list_free(&w->port_list);
	fs_totals_free(&w->totals);
	test_free(w);
	return 0;
}

/* Any sweep's totals can be worked out from its number. */
static uint64_t expected(int64_t sweep, fs_id slot)
{
	return sweep * FS_BIT(40) + (fs_mix(sweep * PORTS + slot) >> 24);
}

static void add_sweeps(struct writer *w, unsigned count, uint64_t max_size)
{
	for (; count; count--) {
		for (fs_id slot = 0; slot < PORTS; slot++)
			fs_totals_set(&w->totals, FS_XMIT_DATA, slot,
				      expected(w->sweep.id + 1, slot));
		w->sweep.time_ms += 1000;
		w->sweep.clock_ms += 1000;
		fs_store_begin(w->store);
		if (w->sweep.id % 100 == 0)
			fs_store_put_topology(w->store, "topology", 8);
		if (fs_store_commit(w->store, &w->sweep, &w->port_list, &w->totals, max_size,
				    &w->err))
			fail_msg("%s", w->err.text);
	}
}

static uint64_t bytes_on_disk(const struct writer *w)
{
	uint64_t bytes = 0;
	struct stat file;

	for (size_t i = 0; i < FS_COUNT(files); i++)
		bytes += stat(path_of(w, files[i]), &file) ? 0 : file.st_size;
	return bytes;
}

static void check_totals(const struct fs_replay *replay)
{
	for (fs_id slot = 0; slot < PORTS; slot++)
		assert_int_equal(fs_total(&replay->totals, slot, FS_XMIT_DATA),
				 expected(replay->sweep.id, slot));
}

static void any_sweep_comes_back(void **state)
{
	struct writer *w = *state;
	struct fs_replay replay = { 0 };
	uint64_t seed = 3;

	for (unsigned run = 0; run < 3; run++) {
		add_sweeps(w, 70, UINT32_MAX);
		fs_store_close(w->store);
		assert_int_equal(fs_store_create(&w->store, w->directory, &w->err), 0);
		assert_int_equal(fs_store_saved(w->store)->sweep.id, w->sweep.id);
		check_totals(fs_store_saved(w->store));
	}
	for (unsigned i = 0; i < 100; i++) {
		int64_t id = 1 + test_random(&seed) % 210;

		assert_int_equal(fs_replay_seek(w->store, &replay, id, &w->err), 0);
		assert_int_equal(replay.sweep.id, id);
		check_totals(&replay);
	}
	fs_totals_free(&replay.totals);
}

static void thinning_keeps_the_size_and_the_truth(void **state)
{
	struct writer *w = *state;
	struct fs_replay replay = { 0 };
	struct fs_sweep first, last;
	struct fs_out topology = fs_out_open(FS_OUT_MEMORY);
	unsigned kept = 0, unbroken = 0;

	add_sweeps(w, 1500, UINT32_MAX);
	assert_true(bytes_on_disk(w) > 2 * FS_STORE_MIN_SIZE);
	add_sweeps(w, 100, FS_STORE_MIN_SIZE);
	for (unsigned i = 0; i < 3000; i++) {
		add_sweeps(w, 1, FS_STORE_MIN_SIZE);
		assert_in_range(bytes_on_disk(w), 0, FS_STORE_MIN_SIZE);
	}
	assert_int_equal(fs_store_period(w->store, (struct fs_period){ 1 }, &first, &last, &w->err),
			 0);
	assert_int_equal(first.id, 1);
	for (int64_t before = 0; fs_replay_advance(w->store, &replay, 0, last.id, &w->err) == 1;
	     before = replay.sweep.id, kept++) {
		check_totals(&replay);
		assert_int_equal(
			fs_store_topology(w->store, replay.sweep.topology, &topology, &w->err), 0);
		unbroken = replay.sweep.id == before + 1 ? unbroken + 1 : 0;
	}
	assert_int_equal(replay.sweep.id, 4600);
	/* The 40 sweeps since the last key, and at least the whole run before them. */
	assert_in_range(unbroken + 1, 40 + FS_KEY_SPACING, kept - 50);
	fs_totals_free(&replay.totals);
	fs_out_close(&topology);
}

static void periods_are_bounded_by_sweeps(void **state)
{
	static const struct {
		const char *why;
		int begin, end, first, last; /* tenths of a second from START_MS; sweeps */
	} cases[] = {
		{ "on sweeps", 20, 50, 2, 5 },
		{ "between them", 25, 55, 2, 5 },
		{ "from before the first", 1, 30, 1, 3 },
		{ "past the last", 80, 999, 8, 10 },
		{ "inside one interval", 42, 47, 4, 5 },
		{ "all before", 1, 5 },
		{ "all after", 110, 120 },
	};
	struct writer *w = *state;
	struct fs_sweep first, last;

	assert_int_equal(fs_store_period(w->store, (struct fs_period){ 0 }, &first, &last, &w->err),
			 -ENODATA);
	add_sweeps(w, 10, UINT32_MAX);
	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_period period = { START_MS + cases[i].begin * 100,
					    START_MS + cases[i].end * 100 };
		int status = fs_store_period(w->store, period, &first, &last, &w->err);

		if (cases[i].last ? status || first.id != cases[i].first || last.id != cases[i].last
				  : status != -ENODATA)
			fail_msg("%s", cases[i].why);
	}
	/* The wall clock steps back by a day: the latest is still the latest. */
	w->sweep.time_ms -= 86400 * 1000;
	add_sweeps(w, 3, UINT32_MAX);
	assert_int_equal(fs_store_period(w->store, (struct fs_period){ 0 }, &first, &last, &w->err),
			 0);
	assert_int_equal(last.id, 13);
	assert_true(first.clock_ms < last.clock_ms);
}

static void other_writers_and_newer_formats_are_refused(void **state)
{
	struct writer *w = *state;
	struct fs_store *other;
	sqlite3 *db;

	add_sweeps(w, 1, UINT32_MAX);
	assert_int_equal(fs_store_create(&other, w->directory, &w->err), -EBUSY);
	assert_int_equal(sqlite3_open(path_of(w, "history.db"), &db), SQLITE_OK);
	assert_int_equal(sqlite3_exec(db, "PRAGMA user_version = 3", NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);
	assert_int_equal(fs_store_open(&other, w->directory, &w->err), -ENOTSUP);
	assert_non_null(strstr(w->err.text, "newer history format"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(any_sweep_comes_back, set_up, tear_down),
		cmocka_unit_test_setup_teardown(thinning_keeps_the_size_and_the_truth, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(periods_are_bounded_by_sweeps, set_up, tear_down),
		cmocka_unit_test_setup_teardown(other_writers_and_newer_formats_are_refused, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The hook's queue: its limits, and what a restart finds of it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/events.h"
#include "history/hook_queue.h"
#include "perfmgr/alarms/outbox.h"
#include "unit.h"

struct rig {
	char directory[32];
	struct fs_store *store;
	struct fs_outbox box;
	struct fs_sweep sweep;
	struct fs_error err;
};

static void start(struct rig *r)
{
	r->box = FS_OUTBOX_EMPTY;
	assert_int_equal(fs_store_create(&r->store, r->directory, &r->err), 0);
	assert_int_equal(fs_outbox_load(&r->box, r->store, &r->err), 0);
}

static void stop(struct rig *r, bool killed)
{
	fs_outbox_close(&r->box, killed ? NULL : r->store);
	fs_store_close(r->store);
}

static int set_up(void **state)
{
	struct rig *r = *state = test_calloc(1, sizeof(*r));

	*r = (struct rig){ "/tmp/fabscope-outbox.XXXXXX" };
	assert_non_null(mkdtemp(r->directory));
	start(r);
	return 0;
}

static int tear_down(void **state)
{
	static const char *const files[] = { FS_STORE_FILE, FS_STORE_FILE "-wal",
					     FS_STORE_FILE "-shm", FS_STORE_LOCK };
	struct rig *r = *state;
	char path[64];

	stop(r, false);
	for (size_t i = 0; i < FS_COUNT(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", r->directory, files[i]);
		unlink(path);
	}
	rmdir(r->directory);
	test_free(r);
	return 0;
}

static void put(struct rig *r, char *summary, const char *event)
{
	struct fs_alarm alarm = { .kind_name = "link-errors",
				  .summary = summary,
				  .action = "",
				  .evidence = "",
				  .key = "",
				  .note = "",
				  .hosts = "",
				  .measurements = "" };

	fs_outbox_put(&r->box, &alarm, NULL, event);
}

static void save(struct rig *r)
{
	r->sweep.time_ms = ++r->sweep.clock_ms;
	fs_store_begin(r->store);
	fs_store_put_topology(r->store, "-", 1);
	fs_outbox_save(&r->box, r->store);
	assert_int_equal(fs_store_commit(r->store, &r->sweep, &(struct fs_port_list){ 0 },
					 &(struct fs_totals){ 0 }, UINT32_MAX, &r->err),
			 0);
	fs_outbox_release(&r->box, true);
}

static int64_t take(struct rig *r, const char *summary)
{
	const struct fs_hook_event *event = fs_outbox_next(&r->box);

	assert_non_null(event);
	assert_non_null(strstr(event->json, summary));
	int64_t sequence = event->sequence;

	fs_outbox_done(&r->box, event);
	return sequence;
}

static void events_leave_only_after_the_commit_and_repeat_only_after_a_kill(void **state)
{
	struct rig *r = *state;

	put(r, "alpha", "raised");
	put(r, "for the log alone", "ended");
	put(r, "beta", "changed");
	put(r, "gamma", "cleared");
	assert_null(fs_outbox_next(&r->box));
	save(r);
	take(r, "alpha");
	save(r);
	int64_t beta = take(r, "beta");

	stop(r, true);
	start(r);
	assert_int_equal(take(r, "beta"), beta);
	stop(r, false);
	start(r);
	assert_int_equal(fs_outbox_waiting(&r->box), 1);
	assert_true(take(r, "gamma") > beta);
	assert_null(fs_outbox_next(&r->box));
}

static void the_sequence_rises_though_the_clock_is_behind_and_the_queue_empty(void **state)
{
	const int64_t far_ahead = INT64_C(1) << 52;
	struct rig *r = *state;

	fs_store_begin(r->store);
	fs_store_put_hook_event(r->store, far_ahead, "alpha");
	assert_int_equal(fs_store_commit_events(r->store, &r->err), 0);
	stop(r, false);
	start(r);
	take(r, "alpha");
	save(r);
	stop(r, true);
	start(r);
	put(r, "beta", "raised");
	save(r);
	assert_int_equal(take(r, "beta"), far_ahead + 1);
}

static void ten_thousand_events_wait(void **state)
{
	struct rig *r = *state;

	for (unsigned count = 1; count <= 10001; count++) {
		put(r, "alpha", "raised");
		assert_int_equal(r->box.dropped, count > 10000);
	}
	save(r);
	take(r, "alpha");
	put(r, "beta", "raised");
	assert_int_equal(r->box.dropped, 1);
	save(r);
	stop(r, true);
	start(r);
	assert_int_equal(fs_outbox_waiting(&r->box), 10000);
}

static void sixty_four_mebibytes_wait(void **state)
{
	enum { NEARLY_16_MIB = (16 << 20) - 1000 };
	char *summary = test_calloc(1, NEARLY_16_MIB + 1);
	struct rig *r = *state;

	memset(summary, 'x', NEARLY_16_MIB);
	for (unsigned count = 1; count <= 5; count++) {
		put(r, summary, "raised");
		assert_int_equal(r->box.dropped, count > 4);
	}
	test_free(summary);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(events_leave_only_after_the_commit_and_repeat_only_after_a_kill),
		TEST(the_sequence_rises_though_the_clock_is_behind_and_the_queue_empty),
		TEST(ten_thousand_events_wait),
		TEST(sixty_four_mebibytes_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "unit.h"
#include "util/when.h"

#define NOW INT64_C(1783168800000) /* 2026-07-04 14:40:00 in Central European Summer Time */

static int set_zone(FS_UNUSED void **state)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return 0;
}

static void every_form_gives_its_time(FS_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "14:10", "2026-07-04 14:10:00" },
		{ "2:05:09", "2026-07-04 02:05:09" },
		{ "23:50", "2026-07-03 23:50:00" },
		{ "07/01/2026", "2026-07-01 00:00:00" },
		{ "1.7.2026", "2026-07-01 00:00:00" },
		{ "2026-01-31", "2026-01-31 00:00:00" },
		{ " 2016-07-04  14:40 ", "2016-07-04 14:40:00" },
		{ "07/01/2026 01:02:03", "2026-07-01 01:02:03" },
		{ "01.07.2026 01:02", "2026-07-01 01:02:00" },
		{ "2026-07-04T12:00:00.250Z", "2026-07-04 14:00:00" },
		{ "2026-07-04 12:00 -0100", "2026-07-04 15:00:00" },
		{ "1 second ago", "2026-07-04 14:39:59" },
		{ "10 minutes ago", "2026-07-04 14:30:00" },
		{ "2 Hours ago", "2026-07-04 12:40:00" },
		{ "3 days ago", "2026-07-01 14:40:00" },
		{ "1.5h ago", "2026-07-04 13:10:00" },
		{ "90\u00a0min ago", "2026-07-04 13:10:00" },
		{ "now", "2026-07-04 14:40:00" },
		{ "@1783168800", "2026-07-04 14:40:00" },
	};
	struct fs_period period;
	struct fs_error err;

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		if (fs_period_parse(&period, cases[i][0], NULL, NOW, &err))
			fail_msg("%s", err.text);
		assert_string_equal(fs_time_local(period.begin_ms).text, cases[i][1]);
		assert_int_equal(period.end_ms, 0);
	}
}

static void an_end_without_a_date_follows_its_begin(FS_UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "23:50", "00:10", "2026-07-04 00:10:00" },
		{ "14:00", "15:00", "2026-07-04 15:00:00" },
		{ "2026-03-01 02:00", "02:30", "2026-03-01 02:30:00" },
		{ NULL, "15:00", "2026-07-03 15:00:00" },
	};
	struct fs_period period;
	struct fs_error err;

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		assert_int_equal(fs_period_parse(&period, cases[i][0], cases[i][1], NOW, &err), 0);
		assert_string_equal(fs_time_local(period.end_ms).text, cases[i][2]);
	}
}

static void nonsense_is_refused(FS_UNUSED void **state)
{
	static const char *const cases[] = { "",	   "25:00",	  "14",
					     "31.02.2026", "13/01/2026",  "07/04/26",
					     "5 minutes",  "5 weeks ago", "14:00 pm",
					     "-1 day ago", "@x",	  "now and then",
					     "5 ago" };
	struct fs_period period;
	struct fs_error err;

	for (size_t i = 0; i < FS_COUNT(cases); i++)
		if (!fs_period_parse(&period, cases[i], NULL, NOW, &err))
			fail_msg("'%s' was taken", cases[i]);
	assert_int_equal(fs_period_parse(&period, "1 hour ago", "2 hours ago", NOW, &err), -EINVAL);
	assert_non_null(strstr(err.text, "before the begin"));
}

static void durations_have_one_spelling(FS_UNUSED void **state)
{
	static const struct {
		const char *text;
		uint64_t bare, ns;
		const char *name;
	} cases[] = {
		{ "90", FS_SECOND, 90 * FS_SECOND, "90s" },
		{ "90", FS_MILLISECOND, 90 * FS_MILLISECOND, "90ms" },
		{ "1.5s", FS_MILLISECOND, 1500 * FS_MILLISECOND, "1500ms" },
		{ "0.1", FS_SECOND, 100 * FS_MILLISECOND, "100ms" },
		{ "250MS", FS_SECOND, 250 * FS_MILLISECOND, "250ms" },
		{ " 120 Minutes ", FS_SECOND, 2 * FS_HOUR, "2h" },
		{ "1d", FS_SECOND, FS_DAY, "1d" },
		{ "0", FS_SECOND, 0, "0ms" },
	};
	static const char *const bad[] = { "",	  "s",	   "-1",   "nan", "inf",
					   "1,5", "1h30m", "5 mi", "1e30" };
	uint64_t ns;

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		if (!fs_duration_parse(cases[i].text, cases[i].bare, &ns) || ns != cases[i].ns)
			fail_msg("'%s'", cases[i].text);
		assert_string_equal(fs_duration_name(ns).text, cases[i].name);
	}
	for (size_t i = 0; i < FS_COUNT(bad); i++)
		if (fs_duration_parse(bad[i], FS_SECOND, &ns))
			fail_msg("'%s' was taken", bad[i]);
}

static void without_a_present_a_moment_needs_its_date(FS_UNUSED void **state)
{
	static const char *const exact[] = { "2026-07-04 14:40:00.000000123",
					     "@1783168800.000000123" };
	static const char *const relative[] = { "14:40", "now", "5m ago" };
	struct timespec moment;

	for (size_t i = 0; i < FS_COUNT(exact); i++) {
		assert_true(fs_moment_parse(exact[i], 0, 0, &moment));
		assert_int_equal(moment.tv_sec, NOW / 1000);
		assert_int_equal(moment.tv_nsec, 123);
	}
	for (size_t i = 0; i < FS_COUNT(relative); i++)
		assert_false(fs_moment_parse(relative[i], 0, 0, &moment));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_its_time),
		cmocka_unit_test(an_end_without_a_date_follows_its_begin),
		cmocka_unit_test(nonsense_is_refused),
		cmocka_unit_test(durations_have_one_spelling),
		cmocka_unit_test(without_a_present_a_moment_needs_its_date),
	};

	return cmocka_run_group_tests(tests, set_zone, NULL);
}

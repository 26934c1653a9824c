/* Durations and moments, as people give them to any option. */
#pragma once

#include <time.h>

#include "util/error.h"

/* In nanoseconds. */
#define FS_MILLISECOND UINT64_C(1000000)
#define FS_SECOND (1000 * FS_MILLISECOND)
#define FS_MINUTE (60 * FS_SECOND)
#define FS_HOUR (60 * FS_MINUTE)
#define FS_DAY (24 * FS_HOUR)
#define FS_YEAR (366 * FS_DAY)

/* "1.5s", "250ms", "10m", "2 hours" or "1d". A number without a unit counts `bare_ns`. */
bool fs_duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns);

/*
 * A local time in one of opareport's forms: mm/dd/YYYY, dd.mm.YYYY or YYYY-mm-dd, with or without
 * HH:MM[:SS]. Also ISO 8601, and "@SECONDS" since 1970.
 *
 * These need `now_ms`, and fail if it is 0: "now"; a duration and "ago"; and a time without a date,
 * which is the last such before now or, if `after_ms` is not 0, the first such after that.
 */
bool fs_moment_parse(const char *text, int64_t now_ms, int64_t after_ms, struct timespec *moment);

/* Milliseconds since 1970; 0 where none was given. */
struct fs_period {
	int64_t begin_ms, end_ms;
	/* It was given as a time ago, which means the same though the clock has stepped since. */
	bool begin_is_ago, end_is_ago;
};

/* Either moment may be NULL. An end without a date is the first such after its begin. */
int fs_period_parse(struct fs_period *period, const char *begin, const char *end, int64_t now_ms,
		    struct fs_error *err);

int64_t fs_wall_ms(void);

struct fs_time_name {
	char text[40];
};
struct fs_time_name fs_time_local(int64_t ms);		 /* "2026-07-04 14:40:00" */
struct fs_time_name fs_time_utc(int64_t ms);		 /* "2026-07-04T12:40:00.250Z" */
struct fs_time_name fs_duration_name(uint64_t ns);	 /* "90s" or "2h", which parse again */
struct fs_time_name fs_rough_duration(uint64_t seconds); /* rounded down to one unit */

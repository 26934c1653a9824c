/* Times as people give them to -b and -e. */
#pragma once

#include "util/error.h"

/* Milliseconds since 1970; 0 where none was given. */
struct fs_period {
	int64_t begin_ms, end_ms;
};

/*
 * Either text may be NULL. They are local times in opareport's forms: HH:MM[:SS]; mm/dd/YYYY,
 * dd.mm.YYYY or YYYY-mm-dd, with or without a time; "N seconds|minutes|hours|days ago". Also "now",
 * "@SECONDS" and ISO 8601. A time without a date is the last such before `now_ms`, except that an
 * end is the first such after its begin.
 */
int fs_period_parse(struct fs_period *period, const char *begin, const char *end, int64_t now_ms,
		    struct fs_error *err);

int64_t fs_wall_ms(void);

struct fs_time_name {
	char text[40];
};
struct fs_time_name fs_time_local(int64_t ms); /* "2026-07-04 14:40:00" */
struct fs_time_name fs_time_utc(int64_t ms);   /* "2026-07-04T12:40:00.250Z" */

/* The time stamps of logs. */
#pragma once

#include "util/base.h"

struct fs_log_time {
	int64_t ms; /* 0 if unknown */
	bool has_zone;
};

/* What dates a file's stamps that have no year or no day. Only `written_ms` needs a value. */
struct fs_log_calendar {
	int64_t written_ms; /* when the file was last changed */
	int64_t dated_ms;   /* its latest stamp with a year */
	int64_t local_hour; /* `local_offset` is known for this hour since 1970 */
	int64_t local_offset;
};

/* Returns the end of the stamp that starts at `at`, or NULL and leaves `time` alone. */
const char *fs_log_scan_stamp(struct fs_log_calendar *calendar, const char *at,
			      struct fs_log_time *time);

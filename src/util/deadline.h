/* A moment that is written into a file, and so must mean the same whenever that is read. */
#pragma once

#include "util/when.h"

/*
 * A local date, such as "2027-01-15", "15.1.2027" or "Jan 15th, 2027", with or without a time. A
 * date alone lasts to the end of its day. Fails for one that could mean two days, such as
 * "01/02/2027". `ms` counts from 1970.
 */
int fs_deadline_parse(const char *text, int64_t *ms, struct fs_error *err);

/* "2027-01-15" for the end of that day; else as fs_time_local(). */
struct fs_time_name fs_deadline_name(int64_t ms);

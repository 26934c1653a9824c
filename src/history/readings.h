/*
 * Series that are read at a pace of their own, such as a cable's light by lane or the bins of a
 * histogram. They cost nothing between readings. Of old ones, a port's first in each hour is kept.
 */
#pragma once

#include "history/store.h"

enum { FS_MAX_READING_WIDTH = 256 };

union fs_reading_value {
	int64_t integer;
	double real;
};

/* What some ports gave at one time. */
struct fs_readings {
	const char *series;	   /* any name, such as "rx_power_mw" */
	int64_t time_ms, clock_ms; /* as in struct fs_sweep */
	bool is_real;
	uint32_t width; /* values for each port: 1 for a gauge, more for a vector */
	uint32_t count; /* of ports */
	const fs_id *slots;
	const union fs_reading_value *values; /* the first port's, then the second's */
};

/* Between fs_store_begin() and fs_store_commit(). */
void fs_store_put_readings(struct fs_store *store, const struct fs_readings *readings);

/*
 * Visits those of the period, oldest first; an open end is unbounded. `series` is NULL for all.
 * What was put at once may come in parts, each of which lasts only for its visit. `visit` returns 0
 * to go on; anything else ends the walk and is returned, with `err` untouched.
 */
int fs_store_readings(struct fs_store *store, const char *series, struct fs_period period,
		      int (*visit)(void *context, const struct fs_readings *readings),
		      void *context, struct fs_error *err);

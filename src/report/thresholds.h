/* The limits of `-o errors`, in the format of opamon.conf. */
#pragma once

#include "model/counters.h"
#include "util/input.h"

/* A zeroed struct checks nothing. */
struct fs_thresholds {
	uint64_t limit[FS_COUNTER_COUNT]; /* 0 turns a check off; the data counters are in MB */
	bool equal;			  /* a counter at its limit fails too */
};

void fs_thresholds_default(struct fs_thresholds *thresholds, unsigned technology);

/* Bad lines are passed to `warn` and skipped. */
int fs_thresholds_read(struct fs_thresholds *thresholds, struct fs_input *in,
		       FS_PRINTF(1, 2) int (*warn)(const char *format, ...), struct fs_error *err);

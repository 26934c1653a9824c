/* The limits of `-o errors`, in the format of opamon.conf. */
#pragma once

#include "model/counters.h"
#include "util/input.h"

/* Omni-Path's NumLanesDown is no counter of the model, but has a limit like one. */
enum { FS_LANES_DOWN = FS_COUNTER_COUNT, FS_THRESHOLD_COUNT };

/* Omni-Path's counters and FS_LANES_DOWN, in the order in which opareport lists them. */
enum { FS_LISTING_COUNT = 29 };
extern const uint16_t fs_listing_order[FS_LISTING_COUNT];

/* A zeroed struct checks nothing. */
struct fs_thresholds {
	uint64_t limit[FS_THRESHOLD_COUNT]; /* 0 turns a check off; the data counters are in MB */
	bool equal;			    /* a counter at its limit fails too */
};

/* The name on that fabric, or NULL if the fabric has no such counter. */
const char *fs_threshold_name(unsigned id, unsigned technology);

/* The limits of the counters' rows, which `check` has too. */
void fs_thresholds_default(struct fs_thresholds *thresholds, unsigned technology);

/* Takes the names of both fabrics. Bad lines are passed to `warn` and skipped. */
int fs_thresholds_read(struct fs_thresholds *thresholds, struct fs_input *in,
		       FS_PRINTF(1, 2) int (*warn)(const char *format, ...), struct fs_error *err);

/*
 * What a collector knows of every port at one moment: 64-bit totals, and what it takes to carry
 * them on. A port is a slot (see history/port_list.h); a column is allocated once it is not all
 * zero.
 */
#pragma once

#include "model/counters.h"

enum { FS_BLOCK_SLOTS = 256 };

/* The history format holds these numbers. Add an enum fs_counter to each of the first four. */
enum fs_column {
	FS_COLUMN_COUNTED = 0,	 /* since the port was first read; never falls */
	FS_COLUMN_OFFSET = 64,	 /* the device's last reading, less COUNTED */
	FS_COLUMN_INITIAL = 128, /* the device's first reading */
	FS_COLUMN_CLEARED = 192, /* the total when the console last cleared it */
	FS_COLUMN_KNOWN = 256,	 /* masks of counters: ever read; */
	FS_COLUMN_STUCK,	 /* at their maximum when last read; */
	FS_COLUMN_INEXACT,	 /* ever at their maximum */
	FS_COLUMN_TIMES_STUCK,
	FS_COLUMN_CLEARED_AT, /* seconds since 1970: the first reading, or the console's clear */
	FS_COLUMN_LAST_READ,  /* the same, but 0 if the port was read in this very sweep */
	FS_COLUMN_PEER,	      /* 1 + the slot to which it was last cabled */
	FS_COLUMN_INEXACT_SINCE_CLEARED,
	FS_COLUMN_COUNT,
};

/* A zeroed struct is empty. */
struct fs_totals {
	uint32_t size; /* slots; a multiple of FS_BLOCK_SLOTS */
	bool failed;   /* memory ran out; sticky */
	uint64_t *column[FS_COLUMN_COUNT];
};

static inline uint64_t fs_totals_get(const struct fs_totals *t, unsigned column, fs_id slot)
{
	return t->column[column] && slot < t->size ? t->column[column][slot] : 0;
}

/* A column that is a mask of counters. A damaged store could hold other bits. */
static inline uint64_t fs_totals_mask(const struct fs_totals *t, unsigned column, fs_id slot)
{
	return fs_totals_get(t, column, slot) & (FS_BIT(FS_COUNTER_COUNT) - 1);
}

/* What the device last gave. */
static inline uint64_t fs_totals_reading(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_get(t, FS_COLUMN_COUNTED + id, slot) +
	       fs_totals_get(t, FS_COLUMN_OFFSET + id, slot);
}

/* The total as it is shown: all that the device has counted, across its resets. */
static inline uint64_t fs_total(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_get(t, FS_COLUMN_COUNTED + id, slot) +
	       fs_totals_get(t, FS_COLUMN_INITIAL + id, slot);
}

/* Whether the port answered in the sweep that these totals are of. */
static inline bool fs_totals_fresh(const struct fs_totals *t, fs_id slot)
{
	return fs_totals_get(t, FS_COLUMN_KNOWN, slot) &&
	       !fs_totals_get(t, FS_COLUMN_LAST_READ, slot);
}

/* Without memory, these three give -ENOMEM or NULL, and all four set `failed`. */
int fs_totals_reserve(struct fs_totals *t, uint32_t slots);
uint64_t *fs_totals_column(struct fs_totals *t, unsigned column);
int fs_totals_copy(struct fs_totals *to, const struct fs_totals *from);
void fs_totals_set(struct fs_totals *t, unsigned column, fs_id slot, uint64_t value);
void fs_totals_free(struct fs_totals *t);

/*
 * Takes a reading, at `time` in seconds since 1970. A counter that fell was reset, by a reboot or
 * by any tool, and all that it now holds is new.
 */
void fs_totals_update(struct fs_totals *t, fs_id slot, const struct fs_counters *reading,
		      int64_t time);
/* Notes that a port did not answer; `previous_time` is that of the sweep before. */
void fs_totals_miss(struct fs_totals *t, fs_id slot, int64_t previous_time);
/* Starts the console's figures from zero. The totals stay. */
void fs_totals_clear(struct fs_totals *t, fs_id slot, int64_t time);

/* The counters whose last reading was three quarters of the way up the narrow counter. */
uint64_t fs_totals_nearly_full(const struct fs_totals *t, fs_id slot, unsigned technology);

void fs_totals_counters(const struct fs_totals *t, fs_id slot, struct fs_counters *counters);
/* What was counted since `before`. A counter that stuck meanwhile is marked as saturated. */
void fs_totals_growth(const struct fs_totals *t, const struct fs_totals *before, fs_id slot,
		      struct fs_counters *growth);
/* The same in two steps, for a caller that keeps `before` for a few ports only. */
struct fs_mark {
	struct fs_counters counted;
	uint64_t times_stuck;
};
void fs_totals_mark(const struct fs_totals *t, fs_id slot, struct fs_mark *mark);
void fs_totals_since(const struct fs_totals *t, fs_id slot, const struct fs_mark *mark,
		     struct fs_counters *growth);

/* Takes the lowest counter from a mask that is not 0. */
static inline enum fs_counter fs_next_counter(uint64_t *mask)
{
	enum fs_counter id = __builtin_ctzll(*mask);

	*mask &= *mask - 1;
	return id;
}

/*
 * What a collector knows of every port at one moment: 64-bit totals, and what it takes to carry
 * them on. A port is a slot (see history/port_list.h); a column is allocated once it is not all
 * zero.
 */
#pragma once

#include "model/counters.h"

enum { FS_BLOCK_SLOTS = 256 };

/*
 * A store has numbers of its own: see history/column_map.h. Each 64 counters have a group of
 * columns of their own: see fs_column_of() and fs_totals_mask(). What holds for the whole port is
 * in the first group.
 */
enum fs_column {
	/* One column for each counter. */
	FS_COLUMN_COUNTED = 0,	 /* since the port was first read; never falls. A gauge's level */
	FS_COLUMN_OFFSET = 64,	 /* the device's last reading, less COUNTED */
	FS_COLUMN_INITIAL = 128, /* the device's first reading */
	FS_COLUMN_CLEARED = 192, /* the total when the console last cleared it */
	FS_COLUMN_EXCUSED =
		320, /* the part of COUNTED + INITIAL that a restart explains; may fall */
	/* Masks of counters. */
	FS_COLUMN_KNOWN = 256,	 /* ever read */
	FS_COLUMN_STUCK = 257,	 /* at their maximum when last read */
	FS_COLUMN_INEXACT = 258, /* ever at their maximum */
	FS_COLUMN_INEXACT_SINCE_CLEARED = 263,
	/* The whole port's. */
	FS_COLUMN_TIMES_STUCK = 259,
	FS_COLUMN_CLEARED_AT = 260, /* seconds since 1970: the first reading, or the last clear */
	FS_COLUMN_LAST_READ = 261,  /* the same, but 0 if the port was read in this very sweep */
	FS_COLUMN_PEER = 262,	    /* 1 + the slot to which it was last cabled */

	FS_GROUP_COLUMNS = 384,
	/* For what a store holds in a form of its own, or for a later release. */
	FS_COLUMN_SPARE = FS_GROUP_COLUMNS * FS_COUNTER_WORDS,
	FS_SPARE_COLUMNS = 256,
	FS_COLUMN_COUNT = FS_COLUMN_SPARE + FS_SPARE_COLUMNS,
};

/* `first` is one of the five that have a column for each counter. */
static inline unsigned fs_column_of(enum fs_column first, enum fs_counter id)
{
	return id / 64 * FS_GROUP_COLUMNS + first + id % 64;
}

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

static inline uint64_t fs_totals_counted(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_get(t, fs_column_of(FS_COLUMN_COUNTED, id), slot);
}

/* `column` is one of the masks. */
static inline struct fs_counter_set fs_totals_mask(const struct fs_totals *t, enum fs_column column,
						   fs_id slot)
{
	struct fs_counter_set set;

	for (unsigned group = 0; group < FS_COUNTER_WORDS; group++)
		set.words[group] = fs_totals_get(t, group * FS_GROUP_COLUMNS + column, slot);
	fs_counter_set_trim(&set);
	return set;
}

/* The total as it is shown: all that the device has counted, across its resets. */
static inline uint64_t fs_total(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_counted(t, slot, id) +
	       fs_totals_get(t, fs_column_of(FS_COLUMN_INITIAL, id), slot);
}

/* Whether this counter of the port was ever read. */
static inline bool fs_totals_has(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_get(t, id / 64 * FS_GROUP_COLUMNS + FS_COLUMN_KNOWN, slot) >> id % 64 & 1;
}

/* Whether any counter of the port was ever read. */
static inline bool fs_totals_known(const struct fs_totals *t, fs_id slot)
{
	for (unsigned group = 0; group < FS_COUNTER_WORDS; group++)
		if (fs_totals_get(t, group * FS_GROUP_COLUMNS + FS_COLUMN_KNOWN, slot))
			return true;
	return false;
}

/* Whether the port answered in the sweep that these totals are of. */
static inline bool fs_totals_fresh(const struct fs_totals *t, fs_id slot)
{
	return fs_totals_known(t, slot) && !fs_totals_get(t, FS_COLUMN_LAST_READ, slot);
}

/* Without memory, these three give -ENOMEM or NULL, and all five set `failed`. */
int fs_totals_reserve(struct fs_totals *t, uint32_t slots);
uint64_t *fs_totals_column(struct fs_totals *t, unsigned column);
int fs_totals_copy(struct fs_totals *to, const struct fs_totals *from);
void fs_totals_set(struct fs_totals *t, unsigned column, fs_id slot, uint64_t value);
void fs_totals_set_mask(struct fs_totals *t, enum fs_column column, fs_id slot,
			const struct fs_counter_set *set);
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
struct fs_counter_set fs_totals_nearly_full(const struct fs_totals *t, fs_id slot,
					    unsigned technology);

/* These give the counters of `result`. */

const struct fs_counters *fs_totals_counters(const struct fs_totals *t, fs_id slot,
					     struct fs_counter_buffer *result);
/* The same, as they have counted since the console last cleared them. */
const struct fs_counters *fs_totals_since_cleared(const struct fs_totals *t, fs_id slot,
						  struct fs_counter_buffer *result);
/* What was counted since `before`. A counter that stuck meanwhile is marked as saturated. */
const struct fs_counters *fs_totals_growth(const struct fs_totals *t,
					   const struct fs_totals *before, fs_id slot,
					   struct fs_counter_buffer *result);

/* The same in two steps, for a caller that keeps `before` for a few ports only. */
struct fs_mark {
	struct fs_counters counted;
	uint64_t times_stuck;
};
/* A mark starts zeroed, and grows in `arena`. False if memory ran out. */
bool fs_totals_mark(const struct fs_totals *t, fs_id slot, struct fs_arena *arena,
		    struct fs_mark *mark);
const struct fs_counters *fs_totals_since(const struct fs_totals *t, fs_id slot,
					  const struct fs_mark *mark,
					  struct fs_counter_buffer *result);

/* The readings of one port's counters. */
#pragma once

#include <string.h>

#include "model/counter_info.h"
#include "util/arena.h"

/*
 * A port has only a few of all the counters, so it holds a value just for those that are known.
 * A zeroed struct is empty. A copy made by assignment shares the values: see fs_counters_copy().
 */
struct fs_counters {
	struct fs_counter_set known;
	struct fs_counter_set saturated; /* those of the known that are stuck at their maximum */
	uint64_t *values;		 /* by rising number */
	uint32_t count, room;
};

/* Counters with room for all, for a result that is not kept. */
struct fs_counter_buffer {
	struct fs_counters counters;
	uint64_t values[FS_COUNTER_COUNT];
};

/* Empties the buffer, which need not be zeroed, and gives its counters. */
static inline struct fs_counters *fs_counter_buffer_start(struct fs_counter_buffer *buffer)
{
	buffer->counters =
		(struct fs_counters){ .values = buffer->values, .room = FS_COUNTER_COUNT };
	return &buffer->counters;
}

/* Reading. All of these take NULL for counters of which none is known. */

enum fs_reading {
	FS_UNKNOWN,
	FS_EXACT,
	FS_AT_LEAST,	/* stuck at its maximum */
	FS_IMPLAUSIBLE, /* more errors than a link could make in centuries */
};

/* One counter that is known. */
struct fs_count {
	enum fs_counter id;
	uint64_t value; /* as it was read, plausible or not */
	bool saturated;

	/* Where fs_for_each_count() stands. */
	const struct fs_counters *of;
	uint32_t place, word;
	uint64_t rest; /* of that word of `known` */
};

/* Moves to the next counter. False after the last. */
static inline bool fs_count_next(struct fs_count *at)
{
	if (!at->of || at->place == at->of->count)
		return false;
	while (!at->rest)
		at->rest = at->of->known.words[++at->word];
	unsigned bit = __builtin_ctzll(at->rest);

	at->rest &= at->rest - 1;
	at->id = at->word * 64 + bit;
	at->value = at->of->values[at->place++];
	at->saturated = at->of->saturated.words[at->word] >> bit & 1;
	return true;
}

#define fs_for_each_count(count, c) \
	for (struct fs_count count = { .of = (c), .word = UINT32_MAX }; fs_count_next(&(count));)

static inline bool fs_counters_any(const struct fs_counters *c)
{
	return c && c->count;
}

static inline bool fs_counter_is_known(const struct fs_counters *c, enum fs_counter id)
{
	return c && fs_counter_set_has(&c->known, id);
}

static inline bool fs_counter_is_saturated(const struct fs_counters *c, enum fs_counter id)
{
	return c && fs_counter_set_has(&c->saturated, id);
}

/* Where in `values` the counter is, or would be. */
static inline uint32_t fs_counters_place(const struct fs_counters *c, enum fs_counter id)
{
	uint32_t place = __builtin_popcountll(c->known.words[id / 64] & (FS_BIT(id % 64) - 1));

	for (unsigned word = 0; word < id / 64; word++)
		place += __builtin_popcountll(c->known.words[word]);
	return place;
}

/* As it was read, plausible or not; 0 if it is not known. */
static inline uint64_t fs_counter_raw(const struct fs_counters *c, enum fs_counter id)
{
	return fs_counter_is_known(c, id) ? c->values[fs_counters_place(c, id)] : 0;
}

/* Whether fs_counter_raw() is the same for both. Neither may be NULL. */
static inline bool fs_counters_agree(const struct fs_counters *a, const struct fs_counters *b,
				     enum fs_counter id)
{
	if (!fs_counter_set_has(&a->known, id) && !fs_counter_set_has(&b->known, id))
		return true;
	if (memcmp(&a->known, &b->known, sizeof(a->known)) != 0)
		return fs_counter_raw(a, id) == fs_counter_raw(b, id);
	uint32_t place = fs_counters_place(a, id);

	return a->values[place] == b->values[place];
}

/* 0 unless it is known and plausible. */
uint64_t fs_counter_value(const struct fs_counters *c, enum fs_counter id);

enum fs_reading fs_counter_reading(const struct fs_counters *c, enum fs_counter id);

/* At 800 Gb/s, an error in every byte would take more than a year to count this far. */
#define FS_IMPLAUSIBLE_COUNT FS_BIT(62)

static inline bool fs_count_is_plausible(enum fs_counter id, uint64_t value)
{
	return value < FS_IMPLAUSIBLE_COUNT || !fs_counter_is_error(id);
}

/* Whether both know the same counters, with the same values. Neither may be NULL. */
bool fs_counters_equal(const struct fs_counters *a, const struct fs_counters *b);

/* Whether a counter of one of these kinds is known. */
bool fs_counters_have_kind(const struct fs_counters *c, unsigned technology, unsigned kinds);

/*
 * Writing. More room comes from `arena`, which may be NULL if there is enough, as in a buffer.
 * Without memory nothing is stored, and the arena notes the failure.
 */

bool fs_counters_reserve(struct fs_arena *arena, struct fs_counters *c, uint32_t count);
void fs_counters_put(struct fs_arena *arena, struct fs_counters *c, enum fs_counter id,
		     uint64_t value, bool saturated);

/* Stores a reading from a counter of `bits` bits; at its maximum it is saturated. */
static inline void fs_counters_set(struct fs_arena *arena, struct fs_counters *c,
				   enum fs_counter id, uint64_t value, unsigned bits)
{
	fs_counters_put(arena, c, id, value, value == UINT64_MAX >> (64 - bits));
}

/*
 * Stores a second reading, from a counter of another width, if it tells more. Devices are known
 * to leave the wide counter at 0 while the narrow one counts, so the greater wins.
 */
void fs_counters_improve(struct fs_arena *arena, struct fs_counters *c, enum fs_counter id,
			 uint64_t value, unsigned bits);

/* Makes exactly these counters known, and leaves their values for the caller to fill. */
bool fs_counters_shape(struct fs_arena *arena, struct fs_counters *c,
		       const struct fs_counter_set *known);
bool fs_counters_copy(struct fs_arena *arena, struct fs_counters *to,
		      const struct fs_counters *from);

/* Adds another source's readings. Of two values the worse is kept, since it hides no fault. */
void fs_counters_merge(struct fs_arena *arena, struct fs_counters *into,
		       const struct fs_counters *from);

/* Adds up ports or periods. A sum stops at its maximum, and has the worst level of a gauge. */
void fs_counters_add(struct fs_arena *arena, struct fs_counters *sum,
		     const struct fs_counters *more);

/* These two keep the room. */
void fs_counters_forget(struct fs_counters *c, const struct fs_counter_set *set);
void fs_counters_forget_all(struct fs_counters *c);

/* What was counted between two readings. After a reset, all of `now`; at least, if saturated. */
const struct fs_counters *fs_counters_subtract(const struct fs_counters *now,
					       const struct fs_counters *before,
					       struct fs_counter_buffer *result);

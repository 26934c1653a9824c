/* Which counters there are, and what each means. The rows are in model/counter_rows.h. */
#pragma once

#include "model/technology.h"

/*
 * The row of a vector stands for one counter for each lane, priority or histogram bin. They take
 * numbers from the row's on, and are named FS_NAME_0 and "key_0", FS_NAME_1 and "key_1", and so on.
 */
/* clang-format off */
#define FS_COUNTER_BY_PRIORITY(...) FS_8_ELEMENTS(__VA_ARGS__, .axis = "priority")
#define FS_COUNTER_BY_LANE(...) FS_12_ELEMENTS(__VA_ARGS__, .axis = "lane")
#define FS_COUNTER_BY_BIN(...) FS_16_ELEMENTS(__VA_ARGS__, .axis = "bin")

#define FS_ELEMENT(n, number, id, key, ...) \
	FS_COUNTER((number) + (n), id##_##n, key "_" #n, .vector = (key), .index = (n), __VA_ARGS__)
#define FS_4_ELEMENTS(a, b, c, d, ...) \
	FS_ELEMENT(a, __VA_ARGS__) FS_ELEMENT(b, __VA_ARGS__) \
	FS_ELEMENT(c, __VA_ARGS__) FS_ELEMENT(d, __VA_ARGS__)
#define FS_8_ELEMENTS(...) \
	FS_4_ELEMENTS(0, 1, 2, 3, __VA_ARGS__) FS_4_ELEMENTS(4, 5, 6, 7, __VA_ARGS__)
#define FS_12_ELEMENTS(...) FS_8_ELEMENTS(__VA_ARGS__) FS_4_ELEMENTS(8, 9, 10, 11, __VA_ARGS__)
#define FS_16_ELEMENTS(...) FS_12_ELEMENTS(__VA_ARGS__) FS_4_ELEMENTS(12, 13, 14, 15, __VA_ARGS__)

enum fs_counter {
#define FS_COUNTER(number, id, ...) FS_##id = (number),
#include "model/counter_rows.h"
#undef FS_COUNTER
	FS_COUNTER_COUNT = 0
#define FS_COUNTER(...) + 1 /* NOLINT(bugprone-macro-parentheses) */
#include "model/counter_rows.h"
#undef FS_COUNTER
	, FS_NO_COUNTER = FS_COUNTER_COUNT,
};
/* clang-format on */

/* What a count tells. The kinds are bits, so that one test can ask for several. */
enum fs_counter_kind {
	FS_TRAFFIC = 1,
	FS_CONGESTION = 2,
	FS_CORRECTION = 4, /* errors that the link repaired, as a sound one does all the time */
	FS_LINK_ERROR = 8, /* the cable or a port at its ends is faulty */
	FS_LINK_DOWN = 16,
	FS_VIOLATION = 32,   /* the link is sound, but the vendor counts this against it */
	FS_SIDE_EFFECT = 64, /* of trouble elsewhere, or of a host going away */
	FS_GAUGE = 128,	     /* a level, not a count: a port's `growth` holds the latest */
	FS_TRANSPORT = 256,  /* killed or congested jobs cause these on a sound fabric too */
	FS_CORRUPTION = 512, /* the transport found a packet that was altered on its way */

	FS_LINK_FAULT_KINDS = FS_LINK_ERROR | FS_LINK_DOWN | FS_VIOLATION,
	FS_ERROR_KINDS = FS_LINK_FAULT_KINDS | FS_SIDE_EFFECT,
	FS_TRANSPORT_KINDS = FS_TRANSPORT | FS_CORRUPTION,
};

enum fs_counter_unit {
	FS_EVENTS,     /* whatever the counter's words name: packets, errors, ticks */
	FS_BYTES,      /* of data */
	FS_DATA_UNITS, /* of data, each of the technology's `data_unit_bytes` */
};

/* A counter on one technology. */
struct fs_counter_use {
	const char *name; /* the specification's */
	uint8_t bits;	  /* of the narrowest counter that devices have; 0 for 64 */
	uint16_t kind;	  /* only if it differs from the row's */
	uint32_t limit;	  /* the default; 0 for none */
};

enum { FS_COUNTER_SPELLINGS = 3, FS_COUNTER_FILES = 6 };

/* In the names, files and dumps of a vector, '#' stands for the element's index. */
struct fs_counter_info {
	const char *key;	  /* for JSON, settings and snapshots: "symbol_errors" */
	const char *key_in_bytes; /* where FS_DATA_UNITS are shown as bytes */
	const char *one, *many;	  /* for sentences; `one` may be left out if it is the same */
	/* As treydock/infiniband_exporter calls it, if that is not the key. */
	const char *metric;
	/* Its files, below a port's folder. The first that exists is read. */
	const char *sysfs[FS_COUNTER_FILES];
	/* Names in InfiniBand's dumps, besides `ib.name`: see fs_dump_counter_name(). */
	const char *dumps[FS_COUNTER_SPELLINGS];

	uint16_t kind;			       /* enum fs_counter_kind */
	uint8_t unit;			       /* enum fs_counter_unit */
	const struct fs_counter_info *part_of; /* the counter that includes this one's count */
	bool lower_is_worse;		       /* of a gauge: it is at fault below its limit */
	uint32_t top_of_scale;		       /* of a gauge, if it has a scale */

	/* The FS_COUNTER_BY macros set these for the elements of a vector. */
	const char *vector; /* the key of the whole */
	const char *axis;   /* "lane", "priority" or "bin" */
	uint8_t index;

	union {
		struct fs_counter_use on[FS_TECHNOLOGY_END];
		struct {
			struct fs_counter_use unknown, ib, opa, ethernet;
		};
	};
};
extern const struct fs_counter_info fs_counter_info[FS_COUNTER_COUNT];

#define FS_ROW_OF(id) (&fs_counter_info[FS_##id])

static inline const struct fs_counter_use *fs_counter_on(enum fs_counter id, unsigned technology)
{
	return &fs_counter_info[id].on[technology < FS_TECHNOLOGY_END ? technology : 0];
}

static inline unsigned fs_counter_kind(enum fs_counter id, unsigned technology)
{
	return fs_counter_on(id, technology)->kind ?: fs_counter_info[id].kind;
}

/* These two hold on every technology. */
static inline bool fs_counter_is_error(enum fs_counter id)
{
	return fs_counter_info[id].kind & FS_ERROR_KINDS;
}

static inline bool fs_counter_is_gauge(enum fs_counter id)
{
	return fs_counter_info[id].kind & FS_GAUGE;
}

static inline unsigned fs_counter_bits(enum fs_counter id, unsigned technology)
{
	return fs_counter_on(id, technology)->bits ?: 64;
}

/* The counter that includes this one's count, or FS_NO_COUNTER. */
static inline enum fs_counter fs_counter_whole(enum fs_counter id)
{
	const struct fs_counter_info *whole = fs_counter_info[id].part_of;

	return whole ? (enum fs_counter)(whole - fs_counter_info) : FS_NO_COUNTER;
}

/* Negative if it has none. */
double fs_counter_default_limit(enum fs_counter id, unsigned technology);

/* The bytes in one of its units; 0 if it does not count data. */
unsigned fs_counter_unit_bytes(enum fs_counter id, unsigned technology);

/* The technology's name for it, or NULL. The element of a vector goes by its key. */
const char *fs_counter_name(enum fs_counter id, unsigned technology);

/* By its key or its name on any technology, in any letter case; or FS_NO_COUNTER. */
enum fs_counter fs_counter_find(const char *name, size_t length);

struct fs_counter_text {
	char text[128];
};

/* Its words for this count: "link-down" for 1, else "link-downs"; "pauses (priority 3)". */
struct fs_counter_text fs_counter_words(enum fs_counter id, uint64_t count);

/* One of the row's names or files, with the element's index in place of '#'. */
struct fs_counter_text fs_counter_spell(enum fs_counter id, const char *pattern);

/* Sets of counters. A zeroed struct is empty. */

enum { FS_COUNTER_WORDS = (FS_COUNTER_COUNT + 63) / 64 };

struct fs_counter_set {
	uint64_t words[FS_COUNTER_WORDS]; /* counter n is bit n % 64 of word n / 64 */
};

#define fs_for_each_counter(id, set)                                                  \
	for (enum fs_counter id = fs_counter_set_next(set, 0); (id) != FS_NO_COUNTER; \
	     (id) = fs_counter_set_next(set, (id) + 1))

/* The first member whose number is at least `from`, or FS_NO_COUNTER. */
static inline enum fs_counter fs_counter_set_next(const struct fs_counter_set *set, unsigned from)
{
	for (; from < FS_COUNTER_COUNT; from = (from | 63) + 1) {
		uint64_t rest = set->words[from / 64] >> from % 64;

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return FS_NO_COUNTER;
}

static inline bool fs_counter_set_is_empty(const struct fs_counter_set *set)
{
	return fs_counter_set_next(set, 0) == FS_NO_COUNTER;
}

static inline bool fs_counter_set_has(const struct fs_counter_set *set, enum fs_counter id)
{
	return set->words[id / 64] >> id % 64 & 1;
}

static inline void fs_counter_set_put(struct fs_counter_set *set, enum fs_counter id, bool member)
{
	uint64_t *word = &set->words[id / 64];

	*word = (*word & ~FS_BIT(id % 64)) | (uint64_t)member << id % 64;
}

static inline void fs_counter_set_unite(struct fs_counter_set *set,
					const struct fs_counter_set *other)
{
	for (unsigned i = 0; i < FS_COUNTER_WORDS; i++)
		set->words[i] |= other->words[i];
}

static inline void fs_counter_set_intersect(struct fs_counter_set *set,
					    const struct fs_counter_set *other)
{
	for (unsigned i = 0; i < FS_COUNTER_WORDS; i++)
		set->words[i] &= other->words[i];
}

static inline void fs_counter_set_subtract(struct fs_counter_set *set,
					   const struct fs_counter_set *other)
{
	for (unsigned i = 0; i < FS_COUNTER_WORDS; i++)
		set->words[i] &= ~other->words[i];
}

static inline bool fs_counter_sets_overlap(struct fs_counter_set set,
					   const struct fs_counter_set *other)
{
	fs_counter_set_intersect(&set, other);
	return !fs_counter_set_is_empty(&set);
}

/* Call it on a set that comes from a file, which may name the counters of a later release. */
static inline void fs_counter_set_trim(struct fs_counter_set *set)
{
	set->words[FS_COUNTER_WORDS - 1] &=
		UINT64_MAX >> (64 * FS_COUNTER_WORDS - FS_COUNTER_COUNT);
}

/* The numbers behind a finding. Its sentences are made from them: see fs_finding_text(). */
#pragma once

#include "emit/json.h"

/* A zeroed struct is absent. */
struct fs_amount {
	enum { FS_ABSENT, FS_WHOLE, FS_REAL, FS_WORDS } type;
	union {
		uint64_t whole;
		double real;
		const char *words; /* such as a firmware version */
	};
};

static inline struct fs_amount fs_amount_whole(uint64_t value)
{
	return (struct fs_amount){ .type = FS_WHOLE, .whole = value };
}

static inline struct fs_amount fs_amount_real(double value)
{
	return (struct fs_amount){ .type = FS_REAL, .real = value };
}

static inline struct fs_amount fs_amount_words(const char *value)
{
	return (struct fs_amount){ .type = FS_WORDS, .words = value };
}

/* From a count, a double or a string. Give a number that can be negative as a double. */
/* clang-format off */
#define FS_AMOUNT(x) _Generic((x), \
	double: fs_amount_real, \
	char *: fs_amount_words, \
	const char *: fs_amount_words, \
	default: fs_amount_whole)(x)
/* clang-format on */

struct fs_measurement {
	const char *name; /* a constant; for a counter or a setting, the key that it has there */
	struct fs_amount value;
	struct fs_amount growth;   /* during the period that was sampled */
	struct fs_amount limit;	   /* that the settings or the device give */
	struct fs_amount expected; /* by the plan, the link's other end or similar devices */
	bool at_least;		   /* the counter is stuck at its maximum */
	bool implausible;
	struct fs_measurement *next;
};

/* `length` is that of `name`. NULL if the list has none. */
const struct fs_measurement *fs_measurement_find(const struct fs_measurement *list,
						 const char *name, size_t length);
/* One object, with a member for each. */
void fs_measurements_json(struct fs_json *json, const char *key, const struct fs_measurement *list);

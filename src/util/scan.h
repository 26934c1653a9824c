/*
 * Reads words and numbers from a line of text. Each fs_scan function skips blanks first; it moves
 * `*at` past what it read, or returns false and leaves `*at` alone.
 */
#pragma once

#include <string.h>

#include "util/base.h"

static inline bool fs_is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline const char *fs_skip_blanks(const char *at)
{
	while (fs_is_blank(*at))
		at++;
	return at;
}

static inline bool fs_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Fixed words, in any letter case. A blank in `words` stands for any number of blanks, or none. */
bool fs_scan_words(const char **at, const char *words);

/* These fail on a value beyond 64 bits. */
bool fs_scan_decimal(const char **at, uint64_t *value);
bool fs_scan_hex(const char **at, uint64_t *value);    /* with or without 0x */
bool fs_scan_number(const char **at, uint64_t *value); /* decimal, or hexadecimal after 0x */

struct fs_unit {
	const char *names; /* with a blank between two; NULL ends a list of units */
	uint64_t scale;
};

/*
 * A number that may have a fraction, times the scale of the unit after it, in any letter case.
 * Without a unit it has the scale `bare`, or fails if that is 0. The product is below 2^62.
 */
bool fs_scan_quantity(const char **at, const struct fs_unit *units, uint64_t bare, uint64_t *value);

/* The whole of `text`, blanks aside, as fs_scan_number() reads it and no greater than `max`. */
bool fs_parse_number(const char *text, uint64_t max, uint64_t *value);

#define FS_NO_BREAK_SPACE_STARTS "\xc2\xe2" /* the bytes that one can start with */

/* Turns each no-break space, which comes with pasted text, into a space, in place. */
char *fs_plain_spaces(char *text);

/* Cuts the blanks from both ends, in place. */
char *fs_trim(char *text);

/* Of `count` candidates, `stride` bytes apart, the one spelt most like `word`: for messages. */
const char *fs_nearest_word(const char *word, const char *const *first, size_t count,
			    size_t stride);

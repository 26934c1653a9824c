#include "util/scan.h"

#include <stdlib.h>
#include <strings.h>

static char lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

bool fs_scan_words(const char **at, const char *words)
{
	const char *p = fs_skip_blanks(*at);

	for (; *words; words++) {
		if (*words == ' ')
			p = fs_skip_blanks(p);
		else if (lower(*p++) != lower(*words))
			return false;
	}
	*at = p;
	return true;
}

bool fs_scan_decimal(const char **at, uint64_t *value)
{
	const char *start = fs_skip_blanks(*at), *p = start;
	uint64_t v = 0;

	for (; *p >= '0' && *p <= '9'; p++)
		if (__builtin_mul_overflow(v, 10, &v) || __builtin_add_overflow(v, *p - '0', &v))
			return false;
	if (p == start)
		return false;
	*at = p;
	*value = v;
	return true;
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool has_hex_prefix(const char *p)
{
	return p[0] == '0' && (p[1] | 0x20) == 'x';
}

bool fs_scan_hex(const char **at, uint64_t *value)
{
	const char *start = fs_skip_blanks(*at), *p;
	uint64_t v = 0;

	if (has_hex_prefix(start))
		start += 2;
	p = start;
	for (int digit; (digit = hex_digit(*p)) >= 0; p++) {
		if (v >> 60)
			return false;
		v = v << 4 | digit;
	}
	if (p == start)
		return false;
	*at = p;
	*value = v;
	return true;
}

bool fs_scan_number(const char **at, uint64_t *value)
{
	return has_hex_prefix(fs_skip_blanks(*at)) ? fs_scan_hex(at, value)
						   : fs_scan_decimal(at, value);
}

/* The scale of the unit that has this name, or 0. */
static uint64_t scale_of(const struct fs_unit *units, const char *name, size_t length)
{
	for (; units->names; units++)
		for (const char *at = units->names; *at; at = fs_skip_blanks(strchrnul(at, ' ')))
			if (strcspn(at, " ") == length && !strncasecmp(at, name, length))
				return units->scale;
	return 0;
}

bool fs_scan_quantity(const char **at, const struct fs_unit *units, uint64_t bare, uint64_t *value)
{
	char *end;
	/* A double would lose the nanoseconds of a time since 1970. */
	long double number = strtold(*at, &end);
	const char *name = fs_skip_blanks(end);
	size_t length = 0;

	while (lower(name[length]) >= 'a' && lower(name[length]) <= 'z')
		length++;
	uint64_t scale = length ? scale_of(units, name, length) : bare;

	if (end == *at || !scale || !(number >= 0 && number * scale < 0x1p62))
		return false;
	*value = (uint64_t)(number * scale + 0.5L);
	*at = name + length;
	return true;
}

bool fs_parse_number(const char *text, uint64_t max, uint64_t *value)
{
	return fs_scan_number(&text, value) && !*fs_skip_blanks(text) && *value <= max;
}

/* U+00A0, U+2007 and U+202F in UTF-8. Returns the length of the one at `at`, or 0. */
static size_t no_break_space(const char *at)
{
	if (fs_starts_with(at, "\xc2\xa0"))
		return 2;
	return fs_starts_with(at, "\xe2\x80\x87") || fs_starts_with(at, "\xe2\x80\xaf") ? 3 : 0;
}

char *fs_plain_spaces(char *text)
{
	char *to = text;

	for (const char *at = text; *at; to++) {
		size_t length = *at & 0x80 ? no_break_space(at) : 0;

		*to = length ? ' ' : *at;
		at += length ?: 1;
	}
	*to = '\0';
	return text;
}

char *fs_trim(char *text)
{
	size_t length = strlen(text);

	while (length && fs_is_blank(text[length - 1]))
		text[--length] = '\0';
	while (fs_is_blank(*text))
		text++;
	return text;
}

/* Levenshtein distance over the first LONGEST letters, ignoring case. */
static unsigned edit_distance(const char *a, const char *b)
{
	enum { LONGEST = 64 };
	size_t columns = strnlen(b, LONGEST);
	unsigned row[LONGEST + 1];

	for (size_t j = 0; j <= columns; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < LONGEST; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 0; j < columns; j++) {
			unsigned replace = diagonal + (lower(a[i]) != lower(b[j]));
			unsigned insert = FS_MIN(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = FS_MIN(replace, insert);
		}
	}
	return row[columns];
}

const char *fs_nearest_word(const char *word, const char *const *first, size_t count, size_t stride)
{
	const char *best = "";
	unsigned best_distance = UINT32_MAX;

	for (size_t i = 0; i < count; i++) {
		const char *candidate = *(const char *const *)((const char *)first + i * stride);
		unsigned distance = candidate ? edit_distance(word, candidate) : UINT32_MAX;

		if (distance < best_distance) {
			best = candidate;
			best_distance = distance;
		}
	}
	return best;
}

/*
 * Writes the fixed part of a line with one check for room. A capture has millions of lines, and
 * checking for each word took a third of the time. Each function returns the new end.
 */
#pragma once

#include "emit/out.h"

enum { FS_LINE_ROOM = 512 };

/* Room for FS_LINE_ROOM bytes; NULL after a failure. */
static inline char *fs_line_begin(struct fs_out *out)
{
	if (FS_LINE_ROOM < out->capacity - out->used || fs_out_make_room(out, FS_LINE_ROOM))
		return out->data + out->used;
	return NULL;
}

static inline void fs_line_end(struct fs_out *out, const char *end)
{
	out->used = end - out->data;
}

static inline char *fs_line_text(char *at, const char *text)
{
	return stpcpy(at, text);
}

/* Exactly the last `count` digits. */
static inline char *fs_line_digits(char *at, uint64_t value, int count)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	int left = count;

	for (; left >= 2; left -= 2, value /= 100)
		memcpy(at + left - 2, pairs + value % 100 * 2, 2);
	if (left)
		*at = '0' + value % 10;
	return at + count;
}

/* Padded on the left to `width`, which is at most 8. */
static inline char *fs_line_decimal(char *at, uint64_t value, int width)
{
	int count = 1;

	for (uint64_t limit = 10; count < 20 && value >= limit; limit *= 10)
		count++;
	if (width > count)
		at = (char *)memset(at, ' ', 8) + width - count;
	return fs_line_digits(at, value, count);
}

static inline char *fs_line_hex(char *at, uint64_t value, int digits)
{
	int count = FS_MAX((67 - __builtin_clzll(value | 1)) / 4, digits);

	for (int i = count; i--; value >>= 4)
		at[i] = "0123456789abcdef"[value & 15];
	return at + count;
}

/* Seconds with 6 or 9 decimals, the whole ones padded to `width`. */
static inline char *fs_line_seconds(char *at, int64_t nanoseconds, int decimals, int width)
{
	uint64_t size = nanoseconds < 0 ? -(uint64_t)nanoseconds : (uint64_t)nanoseconds;

	if (nanoseconds < 0)
		at = fs_line_text(at, width ? " -" : "-");
	at = fs_line_decimal(at, size / 1000000000, nanoseconds < 0 ? 0 : width);
	*at++ = '.';
	return fs_line_digits(at, decimals == 6 ? size / 1000 : size, decimals);
}

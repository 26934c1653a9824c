/*
 * Buffered output to a descriptor or to memory. Needs only libc. A failure is sticky: write
 * straight through, and ask fs_out_flush() or fs_out_close() once.
 */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "util/base.h"

enum { FS_OUT_MEMORY = -1 };

struct fs_out {
	char *data; /* in memory, all that was written; not NUL-terminated */
	size_t used, capacity;
	int fd;
	int error; /* 0 or the first negative errno */
};

static inline struct fs_out fs_out_open(int fd)
{
	return (struct fs_out){ .fd = fd };
}

int fs_out_flush(struct fs_out *out);

/* Flushes and releases the buffer. The descriptor stays open. */
int fs_out_close(struct fs_out *out);

/* What was written to memory, as a string that lasts until the next write; "" after a failure. */
const char *fs_out_string(struct fs_out *out);

/* Flushes or grows so that `size` more bytes fit. False after a failure. */
bool fs_out_make_room(struct fs_out *out, size_t size);

static inline void fs_out_bytes(struct fs_out *out, const void *data, size_t size)
{
	if (size < out->capacity - out->used || fs_out_make_room(out, size)) {
		memcpy(out->data + out->used, data, size);
		out->used += size;
	}
}

static inline void fs_out_char(struct fs_out *out, char c)
{
	fs_out_bytes(out, &c, 1);
}

/* Unescaped: for our own words only. Foreign strings go through emit/escape.h. */
static inline void fs_out_str(struct fs_out *out, const char *text)
{
	fs_out_bytes(out, text, strlen(text));
}

/* Nothing if `count` is not positive. */
void fs_out_repeat(struct fs_out *out, char c, long count);

/* Padded with blanks to `width`: on the left, or on the right if `width` is negative. */
void fs_out_decimal(struct fs_out *out, uint64_t value, int width);

/* At least `digits` lower-case digits, without 0x. */
void fs_out_hex(struct fs_out *out, uint64_t value, int digits);

/* 0x and 16 digits. */
void fs_out_guid(struct fs_out *out, uint64_t guid);

FS_PRINTF(2, 3) void fs_out_printf(struct fs_out *out, const char *format, ...);
FS_PRINTF(2, 0) void fs_out_vprintf(struct fs_out *out, const char *format, va_list args);

/* A count with thousands separators, for sentences: fs_grouped(1436771).text is "1,436,771". */
struct fs_grouped {
	char text[28];
};
struct fs_grouped fs_grouped(uint64_t value);

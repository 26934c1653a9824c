#include "emit/out.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_MEMORY_CAPACITY = 256, FILE_CAPACITY = 1 << 16 };

int fs_out_flush(struct fs_out *out)
{
	if (out->fd == FS_OUT_MEMORY)
		return out->error;
	for (size_t done = 0; done < out->used && !out->error;) {
		ssize_t wrote = write(out->fd, out->data + done, out->used - done);

		if (wrote >= 0)
			done += wrote;
		else if (errno != EINTR)
			out->error = -errno;
	}
	out->used = 0;
	return out->error;
}

int fs_out_close(struct fs_out *out)
{
	int rc = fs_out_flush(out);

	free(out->data);
	*out = fs_out_open(out->fd);
	return rc;
}

bool fs_out_make_room(struct fs_out *out, size_t size)
{
	size_t capacity = out->fd == FS_OUT_MEMORY ? FIRST_MEMORY_CAPACITY : FILE_CAPACITY;
	char *data;

	if (fs_out_flush(out))
		return false;
	if (size < out->capacity - out->used)
		return true;
	capacity = FS_MAX(capacity, out->capacity * 2);
	capacity = FS_MAX(capacity, out->used + size + 1);
	data = realloc(out->data, capacity);
	if (!data) {
		out->error = -ENOMEM;
		return false;
	}
	out->data = data;
	out->capacity = capacity;
	return true;
}

const char *fs_out_string(struct fs_out *out)
{
	if (!fs_out_make_room(out, 0))
		return "";
	out->data[out->used] = '\0';
	return out->data;
}

void fs_out_repeat(struct fs_out *out, char c, long count)
{
	if (count <= 0)
		return;
	if ((size_t)count < out->capacity - out->used || fs_out_make_room(out, count)) {
		memset(out->data + out->used, c, count);
		out->used += count;
	}
}

void fs_out_decimal(struct fs_out *out, uint64_t value, int width)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;

	do
		*--at = '0' + value % 10;
	while (value /= 10);
	fs_out_repeat(out, ' ', width - (end - at));
	fs_out_bytes(out, at, end - at);
	fs_out_repeat(out, ' ', -width - (end - at));
}

void fs_out_hex(struct fs_out *out, uint64_t value, int digits)
{
	char text[16], *end = text + sizeof(text), *at = end;

	do
		*--at = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	fs_out_repeat(out, '0', digits - (end - at));
	fs_out_bytes(out, at, end - at);
}

void fs_out_guid(struct fs_out *out, uint64_t guid)
{
	fs_out_str(out, "0x");
	fs_out_hex(out, guid, 16);
}

void fs_out_vprintf(struct fs_out *out, const char *format, va_list args)
{
	size_t room = out->capacity - out->used;
	va_list again;
	int size;

	va_copy(again, args);
	size = vsnprintf(room ? out->data + out->used : NULL, room, format, args);
	if (size >= 0 && (size_t)size < room)
		out->used += size;
	else if (size >= 0 && fs_out_make_room(out, size))
		out->used += vsnprintf(out->data + out->used, size + 1, format, again);
	va_end(again);
}

void fs_out_printf(struct fs_out *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fs_out_vprintf(out, format, args);
	va_end(args);
}

struct fs_grouped fs_grouped(uint64_t value)
{
	struct fs_grouped grouped = { "" };
	char digits[24], *at = grouped.text;
	int count = snprintf(digits, sizeof(digits), "%llu", (unsigned long long)value);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return grouped;
}

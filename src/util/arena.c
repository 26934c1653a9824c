#include "util/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Blocks double, since a folder of dumps makes thousands of small arenas. */
enum { FIRST_BLOCK_SIZE = 1024, BLOCK_SIZE = 256 * 1024 };

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* Under ASan, as gcc and clang tell of it, each allocation gets a block, so that overruns show. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { MOST_SHARED = 0 };
#else
enum { MOST_SHARED = BLOCK_SIZE / 4 };
#endif

struct fs_arena_block {
	struct fs_arena_block *next;
	uint64_t data[];
};

static void *add_block(struct fs_arena *arena, size_t size)
{
	struct fs_arena_block *block =
		size < SIZE_MAX / 4 ? calloc(1, sizeof(*block) + size) : NULL;

	if (!block) {
		arena->failed = true;
		return NULL;
	}
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

void *fs_arena_alloc(struct fs_arena *arena, size_t size)
{
	if (size > MOST_SHARED || !size)
		return add_block(arena, size);
	size = (size + 7) & ~(size_t)7;
	if (size > arena->left) {
		size_t wanted = 2 * FS_MAX(arena->block_size, size);

		arena->block_size = FS_MIN(FS_MAX(wanted, FIRST_BLOCK_SIZE), BLOCK_SIZE);
		arena->at = add_block(arena, arena->block_size);
		arena->left = arena->at ? arena->block_size : 0;
		if (!arena->at)
			return NULL;
	}
	arena->at += size;
	arena->left -= size;
	return arena->at - size;
}

void *fs_arena_array(struct fs_arena *arena, size_t count, size_t size)
{
	size_t total;

	return fs_arena_alloc(arena,
			      __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

void *fs_arena_copy(struct fs_arena *arena, const void *data, size_t size)
{
	void *copy = fs_arena_alloc(arena, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

char *fs_arena_strndup(struct fs_arena *arena, const char *text, size_t length)
{
	char *copy;

	length = strnlen(text, length);
	copy = fs_arena_alloc(arena, length + 1);
	return copy ? memcpy(copy, text, length) : NULL;
}

char *fs_arena_strdup(struct fs_arena *arena, const char *text)
{
	return fs_arena_copy(arena, text, strlen(text) + 1);
}

char *fs_arena_vprintf(struct fs_arena *arena, const char *format, va_list args)
{
	char *text, *copy;

	if (vasprintf(&text, format, args) < 0) {
		arena->failed = true;
		return NULL;
	}
	copy = fs_arena_strdup(arena, text);
	free(text);
	return copy;
}

char *fs_arena_printf(struct fs_arena *arena, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = fs_arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void fs_arena_adopt(struct fs_arena *arena, struct fs_arena *from)
{
	struct fs_arena_block **end = &from->blocks;

	while (*end)
		end = &(*end)->next;
	*end = arena->blocks;
	arena->blocks = from->blocks;
	arena->failed |= from->failed;
	*from = (struct fs_arena){ 0 };
}

void fs_arena_free(struct fs_arena *arena)
{
	while (arena->blocks) {
		struct fs_arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct fs_arena){ 0 };
}

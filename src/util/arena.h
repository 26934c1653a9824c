/* Many small allocations that are released together. A zeroed struct is an empty arena. */
#pragma once

#include <stdarg.h>

#include "util/base.h"

struct fs_arena {
	struct fs_arena_block *blocks;
	char *at;
	size_t left, block_size;
	bool failed; /* an allocation has returned NULL */
};

/* Zeroed and aligned to 8 bytes. All of these return NULL when memory runs out. */
void *fs_arena_alloc(struct fs_arena *arena, size_t size);
void *fs_arena_array(struct fs_arena *arena, size_t count, size_t size);
void *fs_arena_copy(struct fs_arena *arena, const void *data, size_t size);
char *fs_arena_strndup(struct fs_arena *arena, const char *text, size_t length);
char *fs_arena_strdup(struct fs_arena *arena, const char *text);
FS_PRINTF(2, 3) char *fs_arena_printf(struct fs_arena *arena, const char *format, ...);
FS_PRINTF(2, 0) char *fs_arena_vprintf(struct fs_arena *arena, const char *format, va_list args);

#define FS_NEW(arena, type, count) ((type *)fs_arena_array(arena, count, sizeof(type)))

/* Moves all that `from` holds into `arena`, and leaves `from` empty. Pointers stay valid. */
void fs_arena_adopt(struct fs_arena *arena, struct fs_arena *from);
void fs_arena_free(struct fs_arena *arena);

/* Slurm's host lists, such as "gpu[001-064,070],login1" and "r[1-2]n[01-16]". */
#pragma once

#include "util/arena.h"
#include "util/error.h"

enum {
	FS_HOSTLIST_MAX_NAMES = 1 << 18,
	FS_HOSTLIST_MAX_NAME = 255, /* bytes */
};

/* A zeroed struct is an empty list. */
struct fs_hostlist {
	struct fs_arena arena;
	const char **names; /* in the order written, repeats included */
	uint32_t count;
};

/* Appends the names in `typed`. Commas and blanks outside brackets separate its items. */
int fs_hostlist_expand(struct fs_hostlist *list, const char *typed, struct fs_error *err);
void fs_hostlist_free(struct fs_hostlist *list);

/*
 * The names as a list, sorted, without repeats, each one's last number in ranges. It lives in
 * `arena`; NULL, and marked there, without memory. Names with a comma, bracket or blank will not
 * expand again.
 */
char *fs_hostlist_compress(struct fs_arena *arena, const char *const *names, size_t count);

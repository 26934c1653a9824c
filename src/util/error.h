/* Functions return 0 or a negative errno, and describe a failure in a struct fs_error. */
#pragma once

#include <stdarg.h>

#include "util/base.h"

struct fs_error {
	char text[1024]; /* one line; may quote foreign bytes, so print it as text */
};

/* Describes a failure and returns `code`. */
FS_PRINTF(3, 4) int fs_fail(struct fs_error *err, int code, const char *format, ...);
FS_PRINTF(3, 0) int fs_vfail(struct fs_error *err, int code, const char *format, va_list args);

/* Fails with the current errno, as "<what>: <its meaning>". */
FS_PRINTF(2, 3) int fs_fail_errno(struct fs_error *err, const char *format, ...);

/* Puts "<context>: " before the description and returns `code`. */
FS_PRINTF(3, 4) int fs_fail_context(struct fs_error *err, int code, const char *format, ...);

/* For a mistyped word. `what` is such as "option"; fs_nearest_word() gives `nearest`. */
int fs_fail_unknown(struct fs_error *err, const char *what, const char *word, const char *nearest);

int fs_fail_memory(struct fs_error *err);

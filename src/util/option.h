/*
 * An option is one row, which gives its name on the command line and in a file, its range, its
 * line of help, and the member of a struct that takes its value.
 */
#pragma once

#include "util/when.h"

struct fs_option;

/* Stores the value, or fails with "NAME takes ..." and leaves the member as it was. */
typedef int fs_option_type(const struct fs_option *option, void *member, const char *text,
			   struct fs_error *err);

struct fs_option {
	const char *name;
	const char *value; /* its word in the help, such as "FILE"; NULL for a switch */
	const char *help;  /* NULL leaves it to the manual */
	char letter;
	unsigned group; /* one bit; a command takes the groups that it needs */

	fs_option_type *type;
	size_t offset, size;
	uint64_t min, max; /* of a time, in nanoseconds */
	uint64_t bare_ns;  /* what a time without a unit counts */
	bool secret;	   /* never shown, in a message or by ps(1) */
	bool negatable;	   /* a switch that takes "=no", to override a file */
};

#define FS_OPTION_AT(container, member) \
	.offset = offsetof(container, member), .size = sizeof(((container *)0)->member)

/* An array of char gets a copy, padded with zeros. A `const char *` borrows the text. */
fs_option_type fs_option_text;
/* For an unsigned member of 32 or 64 bits. A size may have a unit from kB to TiB. */
fs_option_type fs_option_number, fs_option_size, fs_option_milliseconds;
fs_option_type fs_option_seconds; /* a double */
fs_option_type fs_option_switch;  /* a bool */

struct fs_option_table {
	const struct fs_option *rows;
	size_t count;
};

/* Among those of `groups`, in any letter case and with '_' for '-'. Else NULL, and a hint. */
const struct fs_option *fs_option_find(const struct fs_option_table *table, unsigned groups,
				       const char *name, struct fs_error *err);

static inline int fs_option_set(const struct fs_option *option, void *container, const char *text,
				struct fs_error *err)
{
	return option->type(option, (char *)container + option->offset, text, err);
}

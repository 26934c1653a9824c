/*
 * Cuts a stream of JSON objects into their members, without decoding them.
 *
 * Most of a dump is routes and watermarks, and some of it is secret. So only the members that are
 * wanted go to Jansson, one at a time. A file that is cut short then loses only its last one.
 */
#pragma once

#include "emit/out.h"
#include "util/input.h"

enum { FS_MEMBER_MAX_DEPTH = 32, FS_MEMBER_MAX_BYTES = 16 << 20, FS_MEMBER_KEY_SHOWN = 64 };

/* The functions return one of these, or -errno. */
enum fs_member_result { FS_MEMBER_FOUND, FS_MEMBER_END, FS_MEMBER_CUT, FS_MEMBER_DAMAGED };

/* Fill in the first two members. The input's `line` is kept up to date. */
struct fs_members {
	struct fs_input *in;
	struct fs_error *err;
	const char *window, *at, *end; /* what the last peek showed */
	unsigned long text_lines;      /* outside the objects, such as a shell's prompts */
	bool needs_comma;
	struct fs_out *copy;
	const char *copied; /* up to here */
};

/* Goes into the next object. */
int fs_members_open(struct fs_members *m);
/* Goes to the next member. `at` then shows its key's quote and FS_MEMBER_KEY_SHOWN bytes, if any.
 */
int fs_members_next(struct fs_members *m);
/* Goes past that member. If `copy` is not NULL, it gets an object with this member alone. */
int fs_members_pass(struct fs_members *m, struct fs_out *copy);

/*
 * The syntax of our own configuration files. A line is a key, then an optional '=' or ':', then
 * one value or several words. Either may stand in quotes. '#' starts a comment, except in quotes
 * or in the middle of a value, which may be a path.
 */
#pragma once

#include "util/input.h"

struct fs_config_line {
	const struct fs_input *in; /* for the file's name and the line's number */
	char *key;  /* without the "--" of an option that was copied from a command */
	char *rest; /* what the two functions below have not taken yet */
};

/* What it says of a failure gets the file and the line in front. The texts last only this call. */
typedef int fs_config_visit(void *context, struct fs_config_line *line, struct fs_error *err);

/* Visits each line that has a key. Stops at the first failure. */
int fs_config_read(struct fs_input *in, fs_config_visit *visit, void *context,
		   struct fs_error *err);

/* Takes the rest of the line as one value, which may hold blanks or be empty. */
char *fs_config_value(struct fs_config_line *line);

/* Takes the next word; NULL after the last. Blanks, '=', ':' and ';' divide words. */
char *fs_config_word(struct fs_config_line *line);

/* Runs a program, with a deadline, and reads what it prints. */
#pragma once

#include "util/input.h"

struct fs_run {
	const char *const *argv;
	const char *setting; /* "NAME=value", for its environment */
	unsigned seconds;
};

typedef int fs_run_reader(void *context, struct fs_input *in, struct fs_error *err);

/* -EIO if the program ran and failed; else, if it ran, what `reader` returns. */
int fs_run(const struct fs_run *request, fs_run_reader *reader, void *context,
	   struct fs_error *err);

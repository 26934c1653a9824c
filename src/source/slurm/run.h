/* Runs one of Slurm's programs, with a deadline, and reads what it prints. */
#pragma once

#include "util/input.h"

typedef int fs_slurm_reader(void *context, struct fs_input *in, struct fs_error *err);

/* -EIO if the program ran and failed; else, if it ran, what `reader` returns. */
int fs_slurm_run(const char *const *argv, fs_slurm_reader *reader, void *context,
		 struct fs_error *err);

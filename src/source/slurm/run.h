/* Runs one of Slurm's programs. */
#pragma once

#include "util/run.h"

static inline int fs_slurm_run(const char *const *argv, fs_run_reader *reader, void *context,
			       struct fs_error *err)
{
	/* Slurm gives up on a message after 10 s by default. */
	enum { DEADLINE_S = 15 };
	/* No time zone or user's setting changes seconds since 1970. */
	struct fs_run request = { argv, "SLURM_TIME_FORMAT=%s", DEADLINE_S };

	return fs_run(&request, reader, context, err);
}

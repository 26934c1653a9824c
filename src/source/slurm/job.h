/* A Slurm job's hosts, times and output files, from what sacct and scontrol print. */
#pragma once

#include "util/arena.h"
#include "util/input.h"

/* What is not known is NULL or 0. All text is foreign bytes. Free it after a failure too. */
struct fs_slurm_job {
	const char *id, *name;
	const char *hosts; /* a Slurm host list; never NULL after success */
	const char *state; /* "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT", ... */
	const char *failed_node;
	/*
	 * stdout and stderr, with %j and the like expanded; the second is NULL if it is the same.
	 * The job's owner chose them: they may be missing here, or be no regular files. Before
	 * 24.05, Slurm forgets them a few minutes after the job's end.
	 */
	const char *outputs[2];
	int64_t begin_ms, end_ms; /* end_ms is 0 while it runs */
	struct fs_arena arena;
};

/*
 * `id` is a job ("123"), a task of an array ("123_4"), a component of a heterogeneous job ("123+1")
 * or a step of any of these ("123.0"). A heterogeneous job has the hosts of all its components. Of
 * a job that was requeued, the last run that has ended counts.
 */
int fs_slurm_job_ask(struct fs_slurm_job *job, const char *id, struct fs_error *err);

/* A regular file with output of sacct or `scontrol show job`, and no log around it. */
bool fs_slurm_is_saved_output(const char *path);

/* `id` may be NULL if the file has one job. */
int fs_slurm_job_read(struct fs_slurm_job *job, const char *path, const char *id,
		      struct fs_error *err);
int fs_slurm_job_read_input(struct fs_slurm_job *job, struct fs_input *in, const char *id,
			    struct fs_error *err);

void fs_slurm_job_free(struct fs_slurm_job *job);

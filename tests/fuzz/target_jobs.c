#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "source/slurm/job.h"
#include "util/hostlist.h"

/* A job's ID, which may be empty; a NUL; and the output of sacct or scontrol. */
void fuzz_jobs(const uint8_t *data, size_t size)
{
	const uint8_t *nul = size ? memchr(data, 0, size) : NULL;
	struct fs_hostlist hosts = { 0 };
	struct fs_slurm_job job;
	struct fs_error err;
	struct fs_input in;

	if (!nul || fs_input_open_memory(&in, "input", nul + 1, data + size - nul - 1, &err))
		return;
	if (!fs_slurm_job_read_input(&job, &in, *data ? (const char *)data : NULL, &err) &&
	    (!job.id || fs_hostlist_expand(&hosts, job.hosts, &err)))
		abort();
	fs_hostlist_free(&hosts);
	fs_slurm_job_free(&job);
	fs_input_close(&in);
}

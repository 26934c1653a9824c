/*
 * Asks Slurm about a job. scontrol knows the output files, but only until a few minutes after the
 * job's end. sacct remembers the rest, from the accounting database or the log of completed jobs.
 */
#include <string.h>

#include "source/slurm/records.h"
#include "source/slurm/run.h"

static int read_records(void *records, struct fs_input *in, struct fs_error *err)
{
	return fs_slurm_records_read(records, in, err);
}

/* -EIO if the program ran and failed. */
static int ask(struct fs_slurm_job *job, const struct fs_slurm_id *id, const char *const *argv,
	       struct fs_error *err)
{
	struct fs_slurm_records records = { 0 };
	int status = fs_slurm_run(argv, read_records, &records, err);

	status = status ?: fs_slurm_job_fill(job, &records, id, argv[0], true, err);
	fs_slurm_records_free(&records);
	return status;
}

/* sacct refuses a field that it does not know, so the lists go from the newest Slurm down. */
static int ask_sacct(struct fs_slurm_job *job, const struct fs_slurm_id *id, const char *jobs,
		     struct fs_error *err)
{
#define COMMON "--format=JobID,JobIDRaw,State,Start,End,NodeList,User,WorkDir,JobName"
	static const char *const formats[] = {
		COMMON ",FailedNode,StdOut,StdErr", /* since 24.05 */
		COMMON ",FailedNode",		    /* since 23.02 */
		COMMON,
	};
#undef COMMON
	int status = 0;

	for (size_t i = 0; i < FS_COUNT(formats); i++) {
		status = ask(job, id,
			     (const char *[]){ "sacct", "-P", "--duplicates", "-j", jobs,
					       formats[i], NULL },
			     err);
		if (status != -EIO || !strstr(err->text, "Invalid field"))
			break;
	}
	return status;
}

/*
 * A site without a database may still log the jobs that have ended. That log knows a job only by
 * its plain number, and nothing of arrays or components, so it is the last resort.
 */
static int ask_completion_log(struct fs_slurm_job *job, const struct fs_slurm_id *id,
			      const char *jobs)
{
	const char *format = "--format=JobID,State,Start,End,NodeList,JobName";
	struct fs_error ignored;

	return ask(job, id,
		   (const char *[]){ "sacct", "--completion", "-P", "-j", jobs, format, NULL },
		   &ignored);
}

/* Slurm knows the job, but it is several, or has not run. No other source would do better. */
static bool is_unusable(int status)
{
	return status == -EINVAL || status == -ENODATA || status == -E2BIG;
}

int fs_slurm_job_ask(struct fs_slurm_job *job, const char *id, struct fs_error *err)
{
	struct fs_error of_sacct, of_scontrol;
	struct fs_slurm_id wanted;

	*job = (struct fs_slurm_job){ 0 };
	if (fs_slurm_id_take(&wanted, id, err))
		return -EINVAL;
	struct fs_slurm_id whole = wanted;

	*whole.step = '\0';
	struct fs_slurm_id_name name = fs_slurm_id_name(&whole);
	int accounted = ask_sacct(job, &wanted, name.text, &of_sacct);

	/* Only sacct knows steps that have ended. */
	if (accounted == -ENOMEM || (accounted && *wanted.step))
		return fs_fail(err, accounted, "job %s: %s", id, of_sacct.text);
	if (accounted)
		fs_slurm_job_free(job);
	int shown = ask(job, &whole, (const char *[]){ "scontrol", "show", "job", name.text, NULL },
			&of_scontrol);

	if (shown == -ENOMEM)
		return fs_fail_memory(err);
	if (!shown || !accounted)
		return 0;
	if (is_unusable(shown))
		return fs_fail(err, shown, "%s", of_scontrol.text);
	if (is_unusable(accounted))
		return fs_fail(err, accounted, "%s", of_sacct.text);
	int logged = accounted == -EIO ? ask_completion_log(job, &wanted, name.text) : accounted;

	if (logged == -ENOMEM)
		return fs_fail_memory(err);
	if (logged)
		return fs_fail(err, shown,
			       "cannot find job %s: %s; %s. Give its log, or its hosts and times",
			       name.text, of_sacct.text, of_scontrol.text);
	return 0;
}

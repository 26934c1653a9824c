#include "source/slurm/drained.h"

#include "source/slurm/run.h"
#include "util/scan.h"

struct question {
	struct fs_hostlist *hosts;
	const char *reason;
};

static int read_hosts(void *context, struct fs_input *in, struct fs_error *err)
{
	const struct question *q = context;
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		const char *host = strsep(&line, "|");

		/* A line without a bar is the rest of a reason that has a line end in it. */
		status = line && fs_starts_with(line, q->reason)
				 ? fs_hostlist_expand(q->hosts, host, err)
				 : 0;
		if (status)
			return fs_fail_context(err, status, "%s:%lu", in->name, in->line);
	}
	return status;
}

int fs_slurm_drained_ask(struct fs_hostlist *hosts, const char *reason, struct fs_error *err)
{
	const char *argv[] = { "sinfo",		 "--all",	   "--noheader", "--Node",
			       "--states=drain", "--format=%N|%E", NULL };

	return fs_slurm_run(argv, read_hosts, &(struct question){ hosts, reason }, err);
}

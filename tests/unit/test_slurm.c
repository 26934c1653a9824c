/* Saved output of sacct and scontrol. tests/cmd/test_slurm.py asks a real Slurm. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "source/slurm/job.h"
#include "unit.h"

#define HEADER "JobID|JobName|State|Start|End|NodeList\n"
#define TIMES "1970-01-01T01:01:40|1970-01-01T01:03:20" /* 100 and 200 s, in the zone of main() */
#define WIDE "JobID|JobIDRaw|State|NodeList|User|WorkDir|StdOut|StdErr|FailedNode|JobName\n"
#define PLAIN "7 train FAILED n[1-2,5] 100-200"

static const struct {
	const char *why, *id, *text;
	const char *want; /* as describe() gives it; or after '!', a part of the error */
} cases[] = {
	{ "with steps", NULL, HEADER "7|train|FAILED|" TIMES "|n[1-2,5]\n7.0|x|FAILED|1|2|n1\n",
	  PLAIN },
	{ "a step", " 7.0 ",
	  HEADER "7|train|FAILED|" TIMES "|n[1-2]\n7.0|x|CANCELLED by 0|1|2|n1\n",
	  "7.0 train CANCELLED n1 1-2" },
	{ "sacct -p, a prompt and CRLF", NULL,
	  "ann@login:~$ sacct -p\r\njobid|state|nodelist|\r\n\r\n7|failed|n1|\r\nann@login:~$ ",
	  "7 - FAILED n1 0-0" },
	{ "a spreadsheet", NULL,
	  "Last night,,\n,,\n\"JobID\",JobName,State,Start,End,NodeList\n"
	  "7,train,FAILED,1970-01-01 01:01:40,01.01.1970 01:03:20,\"n[1-2,5]\"\n,,,,,\n",
	  PLAIN },
	{ "commas without quotes", NULL, "JobID,NodeList,State\n7,n[1-2,5],FAILED\n",
	  "!in:2: 4 fields" },
	{ "a bar in the name", NULL, HEADER "7|a|\"b\"|c|FAILED|1|2|n1\n",
	  "7 a|\"b\"|c FAILED n1 1-2" },
	{ "without -P", NULL,
	  "JobID           JobName      State   NodeList \n"
	  "------------ ---------- ---------- ---------- \n"
	  "7                   a b OUT_OF_ME+     n[1-2] \n",
	  "7 a b OUT_OF_MEMORY n[1-2] 0-0" },
	{ "cut short", NULL, "JobID NodeList\n----- --------\n7     n[1-2,5+\n",
	  "!in:3: the list of hosts" },
	{ "the default columns", NULL, "JobID|JobName|State\n7|a|FAILED\n", "!no column NodeList" },
	{ "day or month", NULL, HEADER "7|a|FAILED|01/02/2026 10:00|Unknown|n1\n",
	  "!in:2: '01/02" },
	{ "not started", NULL, HEADER "7|a|PENDING|Unknown|Unknown|None assigned\n",
	  "!not started" },
	{ "a step's memory", NULL, HEADER "7|a|FAILED|1|2|n1\n7.0|x|OUT_OF_MEMORY|1|2|n1\n",
	  "7 a OUT_OF_MEMORY n1 1-2" },
	{ "requeued and running", NULL, HEADER "7|a|NODE_FAIL|1|2|n1\n7|a|RUNNING|3|Unknown|n2\n",
	  "7 a NODE_FAIL n1 1-2" },
	{ "requeued and ended", NULL, HEADER "7|a|REQUEUED|1|2|n1\n7|a|FAILED|3|4|n2\n",
	  "7 a FAILED n2 3-4" },
	{ "components", "7",
	  HEADER "7+0|a|COMPLETED|2|3|n1\n7+1|b|FAILED|1|4|m[1-2]\n8|c|FAILED|1|9|x\n",
	  "7 a FAILED n1,m[1-2] 1-4" },
	{ "one component", "7+1", HEADER "7+0|a|FAILED|2|3|n1\n7+1|b|FAILED|1|4|m1\n",
	  "7+1 b FAILED m1 1-4" },
	{ "a whole array", "7", HEADER "7_1|a|FAILED|1|2|n1\n7_2|a|FAILED|1|2|n2\n",
	  "!7_1 and 7_2" },
	{ "another job", "8", HEADER "7|a|FAILED|1|2|n1\n", "!has no job 8" },
	{ "patterns", "9", WIDE "7_2|9|NODE_FAIL|n[3-4]|ann|/w|%x-%3j-%A_%a-%N%%|/e/%u|n4|a\n",
	  "7_2 a NODE_FAIL n[3-4] 0-0 /w/a-009-7_2-n3% /e/ann n4" },
	{ "no patterns", NULL, WIDE "7|7|FAILED|n1|ann|/w|/dev/null|\\%j||a\n",
	  "7 a FAILED n1 0-0 /w/%j" },
	{ "an unknown pattern", NULL, WIDE "7|7|FAILED|n1|ann|/w|%q|%||a\n",
	  "7 a FAILED n1 0-0 /w/%" },
	{ "scontrol, running", NULL,
	  "JobId=9 ArrayJobId=7 ArrayTaskId=2 JobName=a NodeList=x\n   UserId=ann(1) "
	  "GroupId=ann(1)\n"
	  "   JobState=RUNNING Reason=None\n   StartTime=100 EndTime=200 Deadline=N/A\n"
	  "   ReqNodeList=(null) ExcNodeList=y\n   NodeList=n1\n   Comment=see StdOut=/etc/x\n"
	  "   StdErr=/a B=c/%u\n   StdOut=/a B=c/%u\n",
	  "7_2 a NodeList=x RUNNING n1 100-0 /a B=c/ann" },
	{ "scontrol -o", "7",
	  "```\nJobId=6 JobName=b UserId=ann(1) JobState=FAILED NodeList=x\n"
	  "JobId=7 JobName=train UserId=ann(1) JobState=FAILED StartTime=100 EndTime=200 "
	  "NodeList=n[1-2,5] BatchHost=n1 StdOut=/a b/%j Power=\n```\n",
	  PLAIN " /a b/7" },
	{ "in a log", NULL, "JobId=7 JobName=a\n   NodeList=n1\nn1:1:2 [0] NCCL WARN x\n",
	  "!in:3: this is not" },
	{ "empty", NULL, "", "!this is not" },
};

static int read_text(struct fs_slurm_job *job, const char *text, const char *id,
		     struct fs_error *err)
{
	struct fs_input in;

	assert_int_equal(fs_input_open_memory(&in, "in", text, strlen(text), err), 0);
	int status = fs_slurm_job_read_input(job, &in, id, err);

	fs_input_close(&in);
	return status;
}

static const char *describe(struct fs_slurm_job *job)
{
	const char *more[] = { job->outputs[0], job->outputs[1], job->failed_node };
	const char *text = fs_arena_printf(&job->arena, "%s %s %s %s %d-%d", job->id,
					   job->name ?: "-", job->state ?: "-", job->hosts,
					   (int)(job->begin_ms / 1000), (int)(job->end_ms / 1000));

	for (size_t i = 0; i < FS_COUNT(more); i++)
		if (more[i])
			text = fs_arena_printf(&job->arena, "%s %s", text, more[i]);
	return text;
}

static void saved_output_gives_the_job_or_the_cause(FS_UNUSED void **state)
{
	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		const char *want = cases[i].want;
		struct fs_slurm_job job;
		struct fs_error err;
		int status = read_text(&job, cases[i].text, cases[i].id, &err);
		const char *got = status ? err.text : describe(&job);

		if (*want == '!' ? !status || !strstr(got, want + 1) : strcmp(got, want) != 0)
			fail_msg("%s: %s", cases[i].why, got);
		fs_slurm_job_free(&job);
	}
}

static void what_is_no_id_is_refused(FS_UNUSED void **state)
{
	static const char *const ids[] = { "",	  "0",	  "-1",		"--all", "7,8",
					   "7 8", "7;id", "7_[1]",	"7_",	 "7_1_2",
					   "7.",  "0x7",  "4294967296", "7.a/b" };

	for (size_t i = 0; i < FS_COUNT(ids); i++) {
		struct fs_slurm_job job;
		struct fs_error err;

		if (read_text(&job, HEADER "7|a|FAILED|1|2|n1\n", ids[i], &err) != -EINVAL ||
		    !strstr(err.text, "no job ID"))
			fail_msg("'%s' was taken", ids[i]);
		fs_slurm_job_free(&job);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saved_output_gives_the_job_or_the_cause),
		cmocka_unit_test(what_is_no_id_is_refused),
	};

	setenv("TZ", "CET-1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

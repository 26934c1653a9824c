/* What srun, slurmstepd and a batch script's shell write into a job's output. */
#include "source/log/private.h"
#include "util/hostlist.h"

/* A short line can stand for very many names, so a file may expand only so many in all. */
enum { MAX_LISTED_HOSTS = 1 << 16 };

/* An entry for each host of a list such as "gpu[01-02]". */
static enum fs_log_result add_for_hosts(struct fs_log_line *line, struct fs_log_entry *entry,
					const char *at)
{
	char typed[FS_HOSTLIST_MAX_NAME + 1] = "";
	struct fs_hostlist hosts = { 0 };
	size_t length = strcspn(at, ": ");
	struct fs_error err;

	if (fs_log_name_length(at) == length) {
		entry->self.host = fs_log_host(line->reader, at);
		fs_log_tie_number(line->reader, FS_LOG_TIE_TASK, entry->task, entry->self.host);
		return FS_LOG_ENTRY;
	}
	entry->self.host = NULL;
	entry->task = -1;
	if (length >= sizeof(typed) || line->reader->file.listed_hosts > MAX_LISTED_HOSTS)
		return FS_LOG_ENTRY;
	memcpy(typed, at, length);
	int status = fs_hostlist_expand(&hosts, typed, &err);

	line->reader->file.listed_hosts += hosts.count;
	bool usable = !status && hosts.count && hosts.count <= MAX_LISTED_HOSTS;

	line->reader->out_of_memory |= status == -ENOMEM;
	for (uint32_t i = 0; usable && i < hosts.count; i++) {
		entry->self.host = fs_log_host(line->reader, hosts.names[i]);
		fs_log_add(line->reader, entry);
	}
	fs_hostlist_free(&hosts);
	return usable ? FS_LOG_KNOWN : FS_LOG_ENTRY;
}

/* "srun: error: gpu12: tasks 8-15: Killed". */
static enum fs_log_result tasks_ended(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *tasks = fs_log_after(line->rest, ": task"), *how = fs_log_after(tasks, ": ");

	if (!how)
		return FS_LOG_UNKNOWN;
	entry->task = fs_log_number(tasks + (*tasks == 's'));
	if (fs_starts_with(how, "Out Of Memory"))
		entry->meaning = FS_LOG_OUT_OF_MEMORY;
	else if (fs_starts_with(how, "Exited with exit code"))
		entry->ending = FS_LOG_EXITED;
	else
		fs_log_take_signal(entry, fs_log_signal_named(how));
	return add_for_hosts(line, entry, line->rest);
}

static enum fs_log_result node_failed(struct fs_log_line *line, struct fs_log_entry *entry)
{
	line->reader->file.launcher_kills = true;
	entry->task = -1;
	return add_for_hosts(line, entry, line->rest);
}

/* It is "slurmstepd-gpu12:" where one machine runs several nodes. */
static enum fs_log_result oom_kill(struct fs_log_line *line, struct fs_log_entry *entry)
{
	entry->self.host =
		fs_log_host(line->reader, fs_log_after(line->text, "slurmstepd-")) ?: line->host;
	return FS_LOG_ENTRY;
}

static enum fs_log_result kills(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	line->reader->file.launcher_kills = true;
	return FS_LOG_ENTRY;
}

/*
 * "*** JOB 7 ON gpu01 CANCELLED AT 2026-07-04T12:40:00 DUE TO TIME LIMIT ***". The host is the
 * job's first, not one that failed. When srun ends a step itself, the line gives no reason.
 */
static enum fs_log_result cancelled(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_file *file = &line->reader->file;
	struct fs_log_time time;

	if (fs_log_scan_stamp(&file->calendar, line->rest, &time) && !entry->time_ms)
		entry->time_ms = time.ms;
	if (strstr(line->rest, "DUE TO NODE FAILURE"))
		entry->meaning = FS_LOG_NODE_FAILED;
	else if (strstr(line->rest, "DUE TO TASK FAILURE") ||
		 (file->step_failed && !strstr(line->rest, "DUE TO") &&
		  strstr(line->text, "* STEP ")))
		entry->meaning = FS_LOG_NOTE;
	file->launcher_kills = true;
	entry->self.host = NULL;
	entry->task = -1;
	return FS_LOG_ENTRY;
}

static enum fs_log_result ends_step(struct fs_log_line *line, struct fs_log_entry *entry)
{
	line->reader->file.step_failed = true;
	return kills(line, entry);
}

const struct fs_log_phrase fs_log_slurm[] = {
	{ "srun: error: ", FS_LOG_CRASH, tasks_ended },
	{ "Node failure on ", FS_LOG_NODE_FAILED, node_failed },
	{ " on failed node ", FS_LOG_NODE_FAILED, node_failed },
	{ "oom-kill event", FS_LOG_OUT_OF_MEMORY, oom_kill },
	{ "oom_kill event", FS_LOG_OUT_OF_MEMORY, oom_kill },
	{ "Exceeded job memory limit", FS_LOG_OUT_OF_MEMORY, oom_kill },
	{ "CANCELLED AT ", FS_LOG_CANCELLED, cancelled },
	{ "Terminating StepId", FS_LOG_NOTE, ends_step },
	{ "Terminating job step", FS_LOG_NOTE, ends_step },
	{ "Job step aborted", FS_LOG_NOTE, kills },
	{ "Force Terminated", FS_LOG_NOTE, kills },
	{ NULL },
};

const struct fs_log_phrase fs_log_shell[] = {
	{ "Segmentation fault", FS_LOG_CRASH, .ending = FS_LOG_FAULT },
	{ "Bus error  ", FS_LOG_CRASH, .ending = FS_LOG_FAULT },
	{ "Killed     ", FS_LOG_CRASH, .ending = FS_LOG_STOPPED },
	{ "Aborted    ", FS_LOG_CRASH, .ending = FS_LOG_STOPPED },
	{ "std::bad_alloc", FS_LOG_OUT_OF_MEMORY, .ending = FS_LOG_EXCEPTION },
	{ NULL },
};

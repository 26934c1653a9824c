#include "source/host/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "snapshot/host_lines.h"
#include "source/reader.h"

/* The parent counts ticks and not time, so that a job that was suspended is not taken as hung. */
enum { TICK_MS = 100, HUNG = 1 };

struct fs_progress {
	atomic_uint step_number, seconds;
	struct fs_step step; /* the parent reads it only when the child stands still */
	struct fs_step first_untried;
	unsigned untried; /* steps that were skipped, since too many others hung */
	bool has_ended;
	int status;
	struct fs_error err;
};

void fs_watchdog_note(struct fs_watchdog *watchdog, const char *file)
{
	char *noted = watchdog->progress->step.file;
	size_t length = strnlen(file, sizeof(watchdog->progress->step.file) - 1);

	*(char *)mempcpy(noted, file, length) = '\0';
}

static void begin_step(struct fs_progress *progress, const char *name, unsigned seconds)
{
	progress->step = (struct fs_step){ progress->step_number + 1, seconds };
	snprintf(progress->step.name, sizeof(progress->step.name), "%s", name);
	progress->seconds = seconds;
	progress->step_number++;
}

bool fs_watchdog_step(struct fs_watchdog *watchdog, const char *name, unsigned seconds)
{
	const struct fs_step *step = &watchdog->progress->step;

	begin_step(watchdog->progress, name, seconds);
	for (unsigned i = 0; i < watchdog->hang_count; i++)
		if (!strcmp(watchdog->hangs[i].name, step->name))
			return false;
	if (watchdog->hang_count < FS_MAX_HANGS ||
	    step->number < watchdog->hangs[FS_MAX_HANGS - 1].number)
		return true;
	if (!watchdog->progress->untried++)
		watchdog->progress->first_untried = *step;
	return false;
}

static void name_hangs(const struct fs_watchdog *watchdog, struct fs_site *site)
{
	for (unsigned i = 0; i < watchdog->hang_count; i++) {
		const struct fs_step *hang = &watchdog->hangs[i];

		fs_site_host_gap(site, site->hosts, FS_GAP_UNRESPONSIVE, FS_TOPIC_HOSTS,
				 "%s did not answer within %u seconds%s%s", hang->name,
				 hang->seconds, *hang->file ? ", when asked for " : "", hang->file);
	}
	if (watchdog->progress->untried)
		fs_site_host_gap(site, site->hosts, FS_GAP_UNREAD, FS_TOPIC_HOSTS,
				 "after %d hangs the rest was not read, from %s on", FS_MAX_HANGS,
				 watchdog->progress->first_untried.name);
}

/* A child that hangs must not hold the output open, since ssh and srun wait for its end. */
static _Noreturn void run_child(struct fs_watchdog *watchdog, int pipe, fs_host_filler *fill,
				const void *context)
{
	struct fs_progress *progress = watchdog->progress;
	struct fs_out out = fs_out_open(pipe);
	struct fs_site site = { 0 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != pipe)
			close(fd);
	int status = fill(&site, watchdog, context, &progress->err);

	begin_step(progress, "the reader", FS_STEP_SECONDS);
	if (!status)
		name_hangs(watchdog, &site);
	if (!status && !site.arena.failed)
		fs_host_lines_write(&out, site.hosts);
	if (!status && (site.arena.failed || fs_out_close(&out)))
		status = fs_fail_memory(&progress->err);
	progress->status = status;
	progress->has_ended = true;
	_exit(0);
}

/* Returns 0 when the child has closed the pipe, HUNG, or -errno. */
static int collect(const struct fs_progress *progress, int pipe, struct fs_out *text,
		   struct fs_error *err)
{
	enum { CHUNK = 1 << 16 };

	for (unsigned step = 0, ticks = 0;;) {
		int ready = poll(&(struct pollfd){ pipe, POLLIN }, 1, TICK_MS);
		ssize_t got = ready;

		if (ready > 0 && !fs_out_make_room(text, CHUNK))
			return fs_fail_memory(err);
		if (ready > 0 && !(got = read(pipe, text->data + text->used, CHUNK)))
			return 0;
		if (got < 0 && errno != EINTR)
			return fs_fail_errno(err, "cannot read this host");
		text->used += FS_MAX(got, 0);
		if (got || step != progress->step_number) {
			step = progress->step_number;
			ticks = 0;
		} else if (++ticks * TICK_MS >= progress->seconds * 1000) {
			return HUNG;
		}
	}
}

/* Returns 0 with the host's lines in `text`, HUNG, or -errno. */
static int attempt(struct fs_watchdog *watchdog, fs_host_filler *fill, const void *context,
		   struct fs_out *text, struct fs_error *err)
{
	struct fs_progress *progress = watchdog->progress;
	int ends[2];

	begin_step(progress, "the reader", FS_STEP_SECONDS);
	if (pipe2(ends, O_CLOEXEC))
		return fs_fail_errno(err, "cannot read this host");
	pid_t child = fork();

	if (!child)
		run_child(watchdog, ends[1], fill, context);
	int status = child < 0 ? fs_fail_errno(err, "cannot start a process to read this host") : 0;

	close(ends[1]);
	status = status ?: collect(progress, ends[0], text, err);
	close(ends[0]);
	if (child > 0 && status)
		kill(child, SIGKILL);
	if (child > 0)
		waitpid(child, NULL, status ? WNOHANG : 0);
	if (status)
		return status;
	if (!progress->has_ended)
		return fs_fail(err, -EIO, "the process that read this host died at %s",
			       progress->step.name);
	if (progress->status)
		*err = progress->err;
	return progress->status;
}

/* Each child has memory of its own to report in, since an abandoned one may still wake up. */
static int watch_attempt(struct fs_watchdog *watchdog, fs_host_filler *fill, const void *context,
			 struct fs_out *text, struct fs_error *err)
{
	struct fs_progress *progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (progress == MAP_FAILED)
		return fs_fail_memory(err);
	watchdog->progress = progress;
	text->used = 0;
	int status = attempt(watchdog, fill, context, text, err);

	if (status == HUNG && watchdog->hang_count == FS_MAX_HANGS)
		status = fs_fail(err, -ETIMEDOUT, "cannot read this host: %s does not answer",
				 progress->step.name);
	else if (status == HUNG)
		watchdog->hangs[watchdog->hang_count++] = progress->step;
	watchdog->progress = NULL;
	munmap(progress, sizeof(*progress));
	return status;
}

static int take_lines(struct fs_site *site, struct fs_out *text, struct fs_error *err)
{
	const struct fs_reader *reader = &fs_reader_host_lines;
	struct fs_fabric gaps = { 0 };
	struct fs_input in = { .name = "this host" };
	struct fs_parse parse = { &gaps, site, &in, err, calloc(1, reader->state_size) };
	uint32_t count = site->host_count;
	int status = 0;

	if (!parse.state)
		return fs_fail_memory(err);
	for (char *line = text->data, *end;
	     status >= 0 && (end = memchr(line, '\n', text->data + text->used - line));
	     line = end + 1) {
		*end = '\0';
		status = reader->line(&parse, line);
	}
	status = reader->end(&parse) ?: FS_MIN(status, 0);
	if (!status && (site->arena.failed || gaps.arena.failed))
		status = fs_fail_memory(err);
	if (!status && site->host_count == count)
		status = fs_fail(err, -EIO, "%s", gaps.gap_count ? gaps.gaps->text : "no facts");
	if (!status)
		site->hosts[count].file = NULL;
	fs_fabric_free(&gaps);
	free(parse.state);
	return status;
}

int fs_watchdog_read(struct fs_watchdog *watchdog, struct fs_site *site, fs_host_filler *fill,
		     const void *context, struct fs_error *err)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	int status;

	do
		status = watch_attempt(watchdog, fill, context, &text, err);
	while (status == HUNG);
	status = status ?: take_lines(site, &text, err);
	fs_out_close(&text);
	return status;
}

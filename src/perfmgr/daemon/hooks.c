/* Runs the site's hook for each event of the outbox: one at a time and in order, with no shell. */
#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfmgr/alarms/outbox.h"
#include "perfmgr/daemon/hook_output.h"
#include "util/clock.h"
#include "util/program.h"

enum {
	/* Files that other threads may open while a hook starts. They get the lowest free numbers.
	 */
	RACING_FILES = 64,
	/* After each failure of one event the pause doubles. */
	FIRST_PAUSE_MS = 1000,
	LONGEST_PAUSE_MS = 60 * 1000,
	/* Also for an event that has spent all its time behind another. */
	LEAST_TRIES = 3,
};

struct fs_hooks {
	struct fs_outbox *outbox;
	uint64_t overflowed; /* the outbox's dropped events that have been logged */

	const struct fs_hook_event *event; /* of the latest run */
	unsigned failures;		   /* of that event */
	uint64_t pause_ms;

	pid_t child;	  /* 0 if none runs */
	double allowance; /* runs that may start now */
	uint64_t allowance_ns;
	struct event *exited, *overdue, *allowed, *rested;
	struct fs_hook_output output;
};

static void start_timer(struct event *timer, uint64_t ms)
{
	evtimer_add(timer, (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
}

/*
 * Has the hook close all descriptors but the first three: libibumad opens its files without
 * O_CLOEXEC, and we may have inherited some. Returns an errno.
 */
static int close_the_rest(posix_spawn_file_actions_t *files)
{
	DIR *open_now = opendir("/proc/self/fd");
	long highest = 0, limit = sysconf(_SC_OPEN_MAX);
	int error = 0;

	if (!open_now)
		return errno;
	for (const struct dirent *entry; (entry = readdir(open_now));) {
		long fd = strtol(entry->d_name, NULL, 10);

		highest = FS_MAX(highest, fd);
	}
	closedir(open_now);
	for (int fd = STDERR_FILENO + 1; !error && fd <= highest + RACING_FILES && fd < limit; fd++)
		error = posix_spawn_file_actions_addclose(files, fd);
	return error;
}

/* In a process group of its own, so that a timeout ends its children too. Returns an errno. */
static int spawn(pid_t *child, char *program, char **variables, int input, int output)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);
	int error = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);

	error = error ?: posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	error = error ?: posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
	error = error ?: close_the_rest(&files);
	error = error
			?: posix_spawn(child, program, &files, &attributes,
				       (char *[]){ program, NULL }, variables);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static void finish_event(struct fs_hooks *h, const struct fs_hook_event *event)
{
	fs_outbox_done(h->outbox, event);
	h->failures = 0;
	h->pause_ms = 0;
	evtimer_del(h->rested);
}

/*
 * The time for retries runs from when an event was queued, not from its first run. So however many
 * events always fail, they hold a later one up for about that time, and not for that time each.
 */
static void after_failure(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;
	uint64_t age_ms = (fs_clock_ns() - h->event->queued_ns) / FS_MILLISECOND;
	uint64_t retry_ms = d->options.hook_retry_ms;

	d->hook_stats.failures++;
	h->failures++;
	if (retry_ms && (age_ms < retry_ms || h->failures < LEAST_TRIES)) {
		h->pause_ms =
			h->pause_ms ? FS_MIN(2 * h->pause_ms, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
		start_timer(h->rested, h->pause_ms);
		return;
	}
	d->hook_stats.dropped++;
	fs_daemon_log(d, "giving up event %" PRId64 " after %u failed run%s of the hook: %.*s",
		      h->event->sequence, h->failures, fs_plural(h->failures),
		      (int)h->event->size - 1, h->event->json);
	finish_event(h, h->event);
}

/* Its stdin is a file in memory: a pipe would block on a hook that does not read. */
static void run_hook(struct fs_daemon *d, const struct fs_hook_event *event)
{
	struct fs_hooks *h = d->hooks;
	int output = fs_hook_output_open(&h->output, d->base);
	int input = memfd_create("alarm", MFD_CLOEXEC), error;
	char state_dir[sizeof("FABSCOPE_STATE_DIR=") + sizeof(d->options.state_dir)];

	snprintf(state_dir, sizeof(state_dir), "FABSCOPE_STATE_DIR=%s", d->options.state_dir);
	char **variables = fs_program_environment(state_dir);

	if (!variables)
		error = ENOMEM;
	else if (output < 0)
		error = -output;
	else if (input < 0 || pwrite(input, event->json, event->size, 0) != (ssize_t)event->size)
		error = errno ?: EIO;
	else
		error = spawn(&h->child, d->options.hook, variables, input, output);
	free((void *)variables);
	if (input >= 0)
		close(input);
	if (output >= 0)
		close(output);
	h->event = event;
	h->allowance--;
	d->hook_stats.runs++;
	if (!error) {
		start_timer(h->overdue, d->options.hook_timeout_ms);
		return;
	}
	h->child = 0;
	fs_hook_output_finish(&h->output, d);
	fs_daemon_log(d, "cannot run the hook %s: %s", d->options.hook, strerror(error));
	after_failure(d);
}

static void log_overflow(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;
	uint64_t count = h->outbox->dropped - h->overflowed;

	if (!count)
		return;
	h->overflowed += count;
	d->hook_stats.dropped += count;
	fs_daemon_log(d, "dropping %" PRIu64 " alarm event%s: the hook's queue has no room", count,
		      fs_plural(count));
}

/* A hook that is set next year must not page anyone for today's alarms. */
static void discard_all(struct fs_daemon *d)
{
	unsigned count = 0;

	for (const struct fs_hook_event *event; (event = fs_outbox_next(d->hooks->outbox)); count++)
		finish_event(d->hooks, event);
	d->hook_stats.dropped += count;
	if (count)
		fs_daemon_log(d, "dropping %u alarm event%s: no hook is set any more", count,
			      fs_plural(count));
}

void fs_hooks_pump(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;
	double rate = d->options.hook_rate; /* a minute */
	uint64_t now = fs_clock_ns();
	const struct fs_hook_event *event;

	log_overflow(d);
	if (!*d->options.hook && !h->child)
		discard_all(d);
	h->allowance = FS_MIN(h->allowance + (now - h->allowance_ns) / 60e9 * rate, rate);
	h->allowance_ns = now;
	while (*d->options.hook && !h->child && !evtimer_pending(h->rested, NULL) &&
	       h->allowance >= 1 && (event = fs_outbox_next(h->outbox)))
		run_hook(d, event);
	if (h->allowance < 1)
		start_timer(h->allowed, (1 - h->allowance) * 60e3 / rate + 1);
	d->hook_stats.waiting = fs_outbox_waiting(h->outbox);
}

static void on_allowed(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	fs_hooks_pump(context);
}

static void on_overdue(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	struct fs_daemon *d = context;

	d->hook_stats.timeouts++;
	fs_daemon_log(d, "the hook has run for %g s; killing it", d->options.hook_timeout_ms / 1e3);
	kill(-d->hooks->child, SIGKILL);
}

static void on_exited(FS_UNUSED int number, FS_UNUSED short what, void *context)
{
	struct fs_daemon *d = context;
	struct fs_hooks *h = d->hooks;
	int status;

	if (!h->child || waitpid(h->child, &status, WNOHANG) != h->child)
		return;
	h->child = 0;
	evtimer_del(h->overdue);
	fs_hook_output_finish(&h->output, d);
	if (WIFSIGNALED(status))
		fs_daemon_log(d, "the hook was ended by signal %d", WTERMSIG(status));
	else if (status)
		fs_daemon_log(d, "the hook exited with status %d", WEXITSTATUS(status));
	if (status)
		after_failure(d);
	else
		finish_event(h, h->event);
	fs_hooks_pump(d);
}

int fs_hooks_open(struct fs_daemon *d, struct fs_error *err)
{
	struct fs_hooks *h = d->hooks = calloc(1, sizeof(*h));

	if (!h)
		return fs_fail_memory(err);
	h->outbox = fs_collector_outbox(d->collector);
	h->allowance = d->options.hook_rate;
	h->allowance_ns = fs_clock_ns();
	h->exited = evsignal_new(d->base, SIGCHLD, on_exited, d);
	h->overdue = evtimer_new(d->base, on_overdue, d);
	h->allowed = evtimer_new(d->base, on_allowed, d);
	h->rested = evtimer_new(d->base, on_allowed, d);
	return h->exited && h->overdue && h->allowed && h->rested && !event_add(h->exited, NULL)
		       ? 0
		       : fs_fail_memory(err);
}

void fs_hooks_close(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;

	if (!h)
		return;
	struct event *events[] = { h->exited, h->overdue, h->allowed, h->rested };
	unsigned waiting = fs_outbox_waiting(h->outbox);

	if (h->child)
		kill(-h->child, SIGTERM);
	fs_hook_output_finish(&h->output, d);
	if (waiting)
		fs_daemon_log(d, "stopping with %u alarm event%s in the hook's queue", waiting,
			      fs_plural(waiting));
	for (size_t i = 0; i < FS_COUNT(events); i++)
		if (events[i])
			event_free(events[i]);
	free(h);
	d->hooks = NULL;
}

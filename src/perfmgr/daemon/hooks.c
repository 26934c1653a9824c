/* Runs the site's hook for each alarm event: one at a time and in order, with no shell. */
#include <dirent.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfmgr/daemon/hook_output.h"
#include "util/clock.h"

enum {
	MAX_QUEUED = 1000,
	/* Other threads may open a few files while a hook starts; they get the lowest free numbers.
	 */
	RACING_FILES = 64,
};

struct fs_hooks {
	pthread_mutex_t lock; /* guards the queue */
	struct fs_out queue[MAX_QUEUED];
	unsigned first, count;
	atomic_ullong dropped; /* since they were last counted */

	pid_t child;	  /* 0 if none runs */
	double allowance; /* runs that may start now */
	uint64_t allowance_ns;
	struct event *exited, *overdue, *allowed;
	struct fs_hook_output output;
};

void fs_hooks_queue(struct fs_daemon *d, const struct fs_alarm *alarm, const char *event)
{
	struct fs_hooks *h = d->hooks;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_alarm_json(&(struct fs_json){ &text }, alarm, d->name, event);
	pthread_mutex_lock(&h->lock);
	bool fits = h->count < MAX_QUEUED && !text.error;

	if (fits)
		h->queue[(h->first + h->count++) % MAX_QUEUED] = text;
	h->dropped += !fits;
	pthread_mutex_unlock(&h->lock);
	if (!fits)
		fs_out_close(&text);
}

static bool dequeue(struct fs_daemon *d, struct fs_out *text)
{
	struct fs_hooks *h = d->hooks;

	pthread_mutex_lock(&h->lock);
	bool any = h->count;

	if (any) {
		*text = h->queue[h->first];
		h->first = (h->first + 1) % MAX_QUEUED;
		h->count--;
	}
	pthread_mutex_unlock(&h->lock);
	return any;
}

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
static int spawn(pid_t *child, char *program, int input, int output)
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
				       (char *[]){ program, NULL }, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return error;
}

/* Its stdin is a file in memory: a pipe would block on a hook that does not read. */
static void run_hook(struct fs_daemon *d, const struct fs_out *text)
{
	struct fs_hooks *h = d->hooks;
	int output = fs_hook_output_open(&h->output, d->base);
	int input = memfd_create("alarm", MFD_CLOEXEC), error;

	if (output < 0)
		error = -output;
	else if (input < 0 || pwrite(input, text->data, text->used, 0) != (ssize_t)text->used)
		error = errno ?: EIO;
	else
		error = spawn(&h->child, d->options.hook, input, output);
	if (input >= 0)
		close(input);
	if (output >= 0)
		close(output);
	h->allowance--;
	d->hook_stats.runs++;
	if (!error) {
		start_timer(h->overdue, d->options.hook_timeout_ms);
		return;
	}
	h->child = 0;
	fs_hook_output_finish(&h->output, d);
	d->hook_stats.failures++;
	fs_daemon_log(d, "cannot run the hook %s: %s", d->options.hook, strerror(error));
}

void fs_hooks_pump(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;
	double rate = d->options.hook_rate; /* a minute */
	uint64_t now = fs_clock_ns();
	uint64_t dropped = atomic_exchange(&h->dropped, 0);
	struct fs_out text;

	/* Without a hook, nobody misses them. */
	d->hook_stats.dropped += *d->options.hook ? dropped : 0;
	h->allowance = FS_MIN(h->allowance + (now - h->allowance_ns) / 60e9 * rate, rate);
	h->allowance_ns = now;
	while (!h->child && h->allowance >= 1 && dequeue(d, &text)) {
		if (*d->options.hook)
			run_hook(d, &text);
		fs_out_close(&text);
	}
	if (h->allowance < 1)
		start_timer(h->allowed, (1 - h->allowance) * 60e3 / rate + 1);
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
	d->hook_stats.failures += status != 0;
	if (WIFSIGNALED(status))
		fs_daemon_log(d, "the hook was ended by signal %d", WTERMSIG(status));
	else if (status)
		fs_daemon_log(d, "the hook exited with status %d", WEXITSTATUS(status));
	fs_hooks_pump(d);
}

int fs_hooks_open(struct fs_daemon *d, struct fs_error *err)
{
	struct fs_hooks *h = d->hooks = calloc(1, sizeof(*h));

	if (!h)
		return fs_fail_memory(err);
	pthread_mutex_init(&h->lock, NULL);
	h->allowance = d->options.hook_rate;
	h->allowance_ns = fs_clock_ns();
	h->exited = evsignal_new(d->base, SIGCHLD, on_exited, d);
	h->overdue = evtimer_new(d->base, on_overdue, d);
	h->allowed = evtimer_new(d->base, on_allowed, d);
	return h->exited && h->overdue && h->allowed && !event_add(h->exited, NULL)
		       ? 0
		       : fs_fail_memory(err);
}

void fs_hooks_close(struct fs_daemon *d)
{
	struct fs_hooks *h = d->hooks;

	if (!h)
		return;
	struct event *events[] = { h->exited, h->overdue, h->allowed };

	if (h->child)
		kill(-h->child, SIGTERM);
	fs_hook_output_finish(&h->output, d);
	if (h->count && *d->options.hook)
		fs_daemon_log(d, "the hook was not run for %u alarm event%s", h->count,
			      fs_plural(h->count));
	for (struct fs_out text; dequeue(d, &text);)
		fs_out_close(&text);
	for (size_t i = 0; i < FS_COUNT(events); i++)
		if (events[i])
			event_free(events[i]);
	pthread_mutex_destroy(&h->lock);
	free(h);
	d->hooks = NULL;
}

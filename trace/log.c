#include "log.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "emit/escape.h"

enum { FIRST_OWN_FD = 300 };

uint32_t fs_trace_mask = FS_MASK_DEFAULT;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool configured, wants_json;
static pid_t root_pid;
static char host[HOST_NAME_MAX + 1];
static char output[PATH_MAX]; /* a pattern; "" for stderr */
static struct fs_own_fd file = { -1 }, spare_stderr = { -1 };

/* Static, so that a note allocates nothing: the last may be written from a signal handler. */
static char buffer[1 << 16];
static struct fs_out out;
static struct fs_json json;
static struct fs_note current;
static sigset_t program_signals, pending_signals;

struct fs_own_fd fs_own_fd(int fd)
{
	int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FIRST_OWN_FD);
	struct stat status;

	if (high >= 0) {
		close(fd);
		fd = high;
	}
	if (fd < 0 || fstat(fd, &status))
		return (struct fs_own_fd){ -1 };
	return (struct fs_own_fd){ fd, status.st_dev, status.st_ino };
}

bool fs_own_fd_valid(const struct fs_own_fd *own)
{
	struct stat status;

	return own->fd >= 0 && !fstat(own->fd, &status) && status.st_dev == own->device &&
	       status.st_ino == own->inode;
}

void fs_own_fd_close(struct fs_own_fd *own)
{
	if (fs_own_fd_valid(own))
		close(own->fd);
	own->fd = -1;
}

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static void configure(void)
{
	const char *mask = setting(FS_ENV_MASK), *root = setting(FS_ENV_ROOT);
	const char *pattern = setting(FS_ENV_OUTPUT), *format = setting(FS_ENV_JSON);
	struct fs_note *note;

	configured = true;
	wants_json = format && strcmp(format, "0") != 0;
	root_pid = root ? strtol(root, NULL, 10) : getpid();
	gethostname(host, sizeof(host) - 1);
	snprintf(output, sizeof(output), "%s", pattern ? pattern : "");
	/* Many programs close stderr as they exit, which is before the summary. */
	if (root && fs_log_is_root())
		spare_stderr = fs_own_fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3));
	if (mask && fs_mask_parse(mask, &fs_trace_mask)) {
		note = fs_log_begin_labelled("bad-setting", NULL);
		fs_note_sentence(note, "problem",
				 FS_ENV_MASK "=%s is not a mask; using the default", mask);
		fs_log_end(note);
	}
}

bool fs_log_is_root(void)
{
	return root_pid == getpid();
}

struct fs_lock fs_lock(void)
{
	struct fs_lock lock = { errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock.cancel_state);
	pthread_mutex_lock(&mutex);
	if (!configured)
		configure();
	return lock;
}

void fs_unlock(const struct fs_lock *lock)
{
	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(lock->cancel_state, NULL);
	errno = lock->saved_errno;
}

void fs_lock_after_fork(void)
{
	mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_lock(&mutex);
	fs_own_fd_close(&file);
	fs_own_fd_close(&spare_stderr);
}

/* A closed pipe or a limit on file size must not kill the program. */
static void hold_signals(void)
{
	sigset_t held;

	sigemptyset(&held);
	sigaddset(&held, SIGPIPE);
	sigaddset(&held, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &held, &program_signals);
	sigpending(&pending_signals);
}

/* Writes what is buffered, and takes back the signal that a failure has raised. */
static int flush(struct fs_out *to)
{
	int error = fs_out_flush(to);
	int raised = error == -EPIPE ? SIGPIPE : error == -EFBIG ? SIGXFSZ : 0;

	if (raised && !sigismember(&pending_signals, raised)) {
		sigset_t ours;

		sigemptyset(&ours);
		sigaddset(&ours, raised);
		sigtimedwait(&ours, NULL, &(struct timespec){ 0 });
	}
	return error;
}

static int standard_error(void)
{
	return fs_own_fd_valid(&spare_stderr) ? spare_stderr.fd : STDERR_FILENO;
}

/* Says why the file is given up. */
static void fall_back(int error, const char *loss)
{
	static char line[PATH_MAX + 256];
	struct fs_out message = { line, .capacity = sizeof(line), .fd = standard_error() };
	char words[80];

	fs_out_str(&message, "fabscope: ");
	fs_out_text(&message, output);
	fs_out_printf(&message, ": %s; %stracing to stderr\n",
		      strerror_r(error, words, sizeof(words)), loss);
	flush(&message);
	fs_own_fd_close(&file);
	output[0] = '\0';
}

/* Opened at the first note, so that processes with nothing to say leave no files. */
static int destination(void)
{
	char path[PATH_MAX];

	if (output[0] && !fs_own_fd_valid(&file)) {
		errno = EINVAL;
		file.fd = -1;
		if (fs_output_path(path, sizeof(path), output))
			file = fs_own_fd(
				open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
		if (file.fd < 0)
			fall_back(errno, "");
	}
	return output[0] ? file.fd : standard_error();
}

struct fs_note *fs_log_begin_labelled(const char *event, const char *label)
{
	long thread = syscall(SYS_gettid);
	char short_label[256];
	struct timespec now;

	/* Nothing longer than the static buffer may be written in one piece. */
	if (label) {
		snprintf(short_label, sizeof(short_label), "%s", label);
		label = short_label;
	}
	hold_signals();
	clock_gettime(CLOCK_REALTIME, &now);
	out = (struct fs_out){ .data = buffer, .capacity = sizeof(buffer), .fd = destination() };
	json = (struct fs_json){ &out };
	current = (struct fs_note){ &out, wants_json ? &json : NULL };
	if (wants_json) {
		fs_json_object(&json, NULL);
		fs_json_uint(&json, "schema", 1);
		fs_json_string(&json, "event", event);
		fs_json_uint(&json, "time_us", (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
		fs_json_string(&json, "host", host);
		fs_json_int(&json, "pid", getpid());
		fs_json_int(&json, "tid", thread);
		if (label)
			fs_json_string(&json, "label", label);
	} else {
		int second = now.tv_sec % 86400;

		fs_out_printf(&out, "fabscope[%s:%d:%ld] %02d:%02d:%02d.%06ldZ ", host, getpid(),
			      thread, second / 3600, second / 60 % 60, second % 60,
			      now.tv_nsec / 1000);
		fs_out_text(&out, label ? label : event);
		fs_out_char(&out, ':');
	}
	return &current;
}

struct fs_note *fs_log_begin(uint32_t bits, const char *event)
{
	return fs_trace_mask & bits ? fs_log_begin_labelled(event, NULL) : NULL;
}

void fs_log_end(struct fs_note *note)
{
	struct fs_out again;

	if (note->json)
		fs_json_end(note->json);
	fs_note_end_line(note);
	again = out; /* with an error if the note outgrew the buffer, and that part failed */
	if (flush(&out) && output[0]) {
		fall_back(-out.error, again.error ? "a long note is lost; " : "");
		again.fd = standard_error();
		if (!again.error)
			flush(&again);
	}
	pthread_sigmask(SIG_SETMASK, &program_signals, NULL);
}

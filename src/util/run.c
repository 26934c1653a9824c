#include "util/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/program.h"
#include "util/scan.h"
#include "util/when.h"

enum {
	MAX_OUTPUT = 64 << 20,
	EXIT_POLL_MS = 2,
};

struct stream {
	char *data;
	uint32_t size;
};

struct run {
	const struct fs_run *request;
	struct stream streams[2]; /* stdout and stderr */
	int wait_status;
};

/* Returns an errno. */
static int spawn(pid_t *child, const struct fs_run *request, int out, int errors)
{
	const char *const *argv = request->argv;
	posix_spawn_file_actions_t files;
	char **variables = fs_program_environment(request->setting);

	if (!variables)
		return ENOMEM;
	posix_spawn_file_actions_init(&files);
	int error = posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);

	error = error ?: posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
	error = error
			?: posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null",
							    O_RDONLY, 0);
	error = error ?: posix_spawnp(child, argv[0], &files, NULL, (char *const *)argv, variables);
	posix_spawn_file_actions_destroy(&files);
	free((void *)variables);
	return error;
}

/* Returns an errno. At the end of the stream, poll() is told to leave it alone. */
static int read_some(struct stream *stream, struct pollfd *from)
{
	char bytes[1 << 14];
	ssize_t count = read(from->fd, bytes, sizeof(bytes));

	if (count < 0)
		return errno == EINTR ? 0 : errno;
	if (!count) {
		from->fd = -1;
		return 0;
	}
	if (stream->size + count > MAX_OUTPUT)
		return EFBIG;
	char *room = FS_EXTEND(stream->data, stream->size, count);

	if (!room)
		return ENOMEM;
	memcpy(room, bytes, count);
	return 0;
}

/* Reads until the child has ended, or ends it. Returns an errno. */
static int collect(struct run *run, pid_t child, int out, int errors)
{
	struct pollfd from[] = { { .fd = out, .events = POLLIN },
				 { .fd = errors, .events = POLLIN } };
	uint64_t deadline = fs_clock_ns() + run->request->seconds * FS_SECOND;
	int error = 0;

	while (!error) {
		bool is_read = from[0].fd < 0 && from[1].fd < 0;
		uint64_t now = fs_clock_ns();

		if (is_read && waitpid(child, &run->wait_status, WNOHANG))
			return 0;
		if (now >= deadline)
			error = ETIMEDOUT;
		else if (poll(from, FS_COUNT(from),
			      is_read ? EXIT_POLL_MS
				      : (int)((deadline - now) / FS_MILLISECOND) + 1) > 0)
			for (size_t i = 0; !error && i < FS_COUNT(from); i++)
				error = from[i].revents ? read_some(&run->streams[i], &from[i]) : 0;
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return error;
}

/* Returns an errno. */
static int run_program(struct run *run)
{
	int out[2], errors[2];
	pid_t child;

	if (pipe2(out, O_CLOEXEC))
		return errno;
	int error = pipe2(errors, O_CLOEXEC) ? errno : 0;

	if (error) {
		close(out[1]);
	} else {
		error = spawn(&child, run->request, out[1], errors[1]);
		close(out[1]);
		close(errors[1]);
		error = error ?: collect(run, child, out[0], errors[0]);
		close(errors[0]);
	}
	close(out[0]);
	return error;
}

/* Fails with the last line that the program printed about it. */
static int fail_with_complaint(const struct run *run, const char *program, struct fs_error *err)
{
	const struct stream *said = &run->streams[run->streams[1].size ? 1 : 0];
	uint32_t end = said->size;

	while (end && fs_is_blank(said->data[end - 1]))
		end--;
	uint32_t start = end;

	while (start && said->data[start - 1] != '\n')
		start--;
	if (start == end)
		return fs_fail(err, -EIO, "%s failed without a message", program);
	return fs_fail(err, -EIO, "%s says '%.*s'", program, (int)FS_MIN(end - start, 200),
		       said->data + start);
}

int fs_run(const struct fs_run *request, fs_run_reader *reader, void *context, struct fs_error *err)
{
	const char *const *argv = request->argv;
	struct run run = { request };
	struct fs_input in;
	int status = -run_program(&run);

	if (status == -ETIMEDOUT)
		fs_fail(err, status, "%s did not answer in %u s", argv[0], request->seconds);
	else if (status == -ENOMEM)
		fs_fail_memory(err);
	else if (status)
		fs_fail(err, status, "cannot run %s: %s", argv[0], strerror(-status));
	else if (run.wait_status)
		status = fail_with_complaint(&run, argv[0], err);
	else
		status = fs_input_open_memory(&in, argv[0], run.streams[0].data ?: "",
					      run.streams[0].size, err);
	if (!status) {
		status = reader(context, &in, err);
		fs_input_close(&in);
	}
	free(run.streams[0].data);
	free(run.streams[1].data);
	return status;
}

#include "perfmgr/daemon/hook_output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
	LOGGED_LINES = 40,
	PIPE_BYTES = 64 << 10,
	/* The surplus is read slowly, so that a hook that prints without end cannot keep us busy.
	 */
	REST_US = 10 * 1000,
};

/* False once every writer has closed the pipe. */
static bool take(struct fs_hook_output *o)
{
	char chunk[PIPE_BYTES];
	ssize_t size = read(event_get_fd(o->readable), chunk, sizeof(chunk));

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	for (ssize_t i = 0; i < size && o->size + i < FS_HOOK_LOGGED_BYTES; i++)
		o->kept[o->size + i] = chunk[i] ?: '?';
	o->size += size;
	return true;
}

static void on_readable(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	struct fs_hook_output *o = context;

	if (take(o))
		evtimer_add(o->rested,
			    (&(struct timeval){ 0, o->size > FS_HOOK_LOGGED_BYTES ? REST_US : 0 }));
}

static void on_rested(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	event_add(((struct fs_hook_output *)context)->readable, NULL);
}

static void release(struct fs_hook_output *o, int fd)
{
	if (o->readable)
		event_free(o->readable);
	if (o->rested)
		event_free(o->rested);
	close(fd);
	*o = (struct fs_hook_output){ 0 };
}

int fs_hook_output_open(struct fs_hook_output *o, struct event_base *base)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	evutil_make_socket_nonblocking(ends[0]);
	o->readable = event_new(base, ends[0], EV_READ, on_readable, o);
	o->rested = evtimer_new(base, on_rested, o);
	if (o->readable && o->rested && !event_add(o->readable, NULL))
		return ends[1];
	release(o, ends[0]);
	close(ends[1]);
	return -ENOMEM;
}

void fs_hook_output_finish(struct fs_hook_output *o, const struct fs_daemon *d)
{
	if (!o->readable)
		return;
	take(o);
	const char *at = o->kept;

	for (unsigned lines = 0; *at && lines < LOGGED_LINES; lines++) {
		/* A line of the log is no longer than an error's, so a long one is split. */
		int length = FS_MIN(strcspn(at, "\n"), sizeof(struct fs_error) / 2);

		if (length)
			fs_daemon_log(d, "the hook says: %.*s", length, at);
		at += length + (at[length] == '\n');
	}
	uint64_t left_out = o->size - (at - o->kept);

	if (left_out)
		fs_daemon_log(d, "the hook printed %" PRIu64 " more byte%s", left_out,
			      fs_plural(left_out));
	release(o, event_get_fd(o->readable));
}

/* The console's socket: see perfmgr/console.h for what passes over it. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "perfmgr/console.h"
#include "perfmgr/daemon/daemon.h"

enum { MAX_CLIENTS = 32 };

struct client {
	struct fs_daemon *daemon;
	struct bufferevent *stream; /* NULL if this entry is free */
	uint64_t ticket;	    /* what the reply waits for, or 0 */
};

struct fs_console_server {
	struct evconnlistener *listener;
	struct sockaddr_un address;
	int directory_fd;
	struct client clients[MAX_CLIENTS];
};

static void hang_up(struct bufferevent *stream, void *context)
{
	bufferevent_free(stream);
	*(struct client *)context = (struct client){ 0 };
}

static void on_trouble(struct bufferevent *stream, FS_UNUSED short what, void *context)
{
	hang_up(stream, context);
}

static void on_input(struct bufferevent *stream, void *context)
{
	struct client *client = context;
	struct evbuffer *input = bufferevent_get_input(stream);
	char *line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF);

	if (!line && evbuffer_get_length(input) <= FS_CONSOLE_MAX_LINE)
		return;
	struct fs_sweep_view *view = fs_collector_view(client->daemon->collector);
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_console console = { client->daemon->collector, view, &out };
	char status = '0' + (line ? fs_console_run(&console, line) : FS_CONSOLE_FAILED);

	if (!line)
		fs_out_str(&out, "The line is too long\n");
	fs_out_char(&out, '\0');
	client->ticket = console.ticket;
	bufferevent_disable(stream, EV_READ | (client->ticket ? EV_WRITE : 0));
	bufferevent_setcb(stream, NULL, hang_up, on_trouble, client);
	if (out.error || bufferevent_write(stream, &status, 1) ||
	    bufferevent_write(stream, out.data, out.used))
		hang_up(stream, client);
	fs_out_close(&out);
	fs_sweep_view_release(view);
	free(line);
}

static void on_client(FS_UNUSED struct evconnlistener *listener, int fd,
		      FS_UNUSED struct sockaddr *address, FS_UNUSED int length, void *context)
{
	static const struct timeval timeout = { FS_CLIENT_TIMEOUT_S, 0 };
	static const char crowded[] = "3Too many clients; try again\n";
	struct fs_daemon *d = context;
	struct client *client = d->console->clients, *end = client + MAX_CLIENTS;

	while (client < end && client->stream)
		client++;
	if (client < end)
		*client = (struct client){ d, bufferevent_socket_new(d->base, fd,
								     BEV_OPT_CLOSE_ON_FREE) };
	if (client == end || !client->stream) {
		send(fd, crowded, sizeof(crowded), MSG_DONTWAIT);
		close(fd);
		return;
	}
	bufferevent_setcb(client->stream, on_input, NULL, on_trouble, client);
	bufferevent_set_timeouts(client->stream, &timeout, &timeout);
	bufferevent_enable(client->stream, EV_READ);
}

void fs_console_server_published(struct fs_daemon *d)
{
	struct fs_sweep_view *view = fs_collector_view(d->collector);

	for (struct client *c = d->console->clients; c < d->console->clients + MAX_CLIENTS; c++) {
		if (c->ticket && c->ticket <= view->ticket) {
			c->ticket = 0;
			bufferevent_enable(c->stream, EV_WRITE);
		}
	}
	fs_sweep_view_release(view);
}

int fs_console_server_open(struct fs_daemon *d, struct fs_error *err)
{
	struct fs_console_server *s = d->console = calloc(1, sizeof(*s));

	if (!s)
		return fs_fail_memory(err);
	s->directory_fd = fs_console_address(&s->address, d->options.state_dir, err);
	if (s->directory_fd < 0)
		return s->directory_fd;
	/* We hold the directory's lock, so a socket that is there is a dead daemon's. */
	unlink(s->address.sun_path);
	/* No other thread makes files yet. */
	mode_t mask = umask(0177);

	s->listener = evconnlistener_new_bind(d->base, on_client, d,
					      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
					      (struct sockaddr *)&s->address, sizeof(s->address));
	umask(mask);
	if (!s->listener)
		return fs_fail_errno(err, "cannot make %s/console.sock", d->options.state_dir);
	evconnlistener_set_error_cb(s->listener, fs_daemon_rest_listener);
	return 0;
}

void fs_console_server_close(struct fs_daemon *d)
{
	struct fs_console_server *s = d->console;

	if (!s)
		return;
	for (struct client *c = s->clients; c < s->clients + MAX_CLIENTS; c++)
		if (c->stream)
			hang_up(c->stream, c);
	if (s->listener) {
		evconnlistener_free(s->listener);
		unlink(s->address.sun_path);
	}
	if (s->directory_fd >= 0)
		close(s->directory_fd);
	free(s);
	d->console = NULL;
}

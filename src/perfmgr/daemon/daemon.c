#include "perfmgr/daemon/daemon.h"

#include <event2/listener.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

void fs_daemon_log(const struct fs_daemon *d, const char *format, ...)
{
	struct fs_error line;
	va_list args;

	va_start(args, format);
	fs_vfail(&line, 0, format, args);
	va_end(args);
	if (*d->name)
		fs_fail_context(&line, -1, "%s", d->name);
	d->owner.log(d->owner.context, line.text);
}

static void resume_listener(FS_UNUSED int fd, FS_UNUSED short what, void *listener)
{
	evconnlistener_enable(listener);
}

void fs_daemon_rest_listener(struct evconnlistener *listener, FS_UNUSED void *unused)
{
	if (!event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_listener,
			     listener, &(struct timeval){ 1, 0 }))
		evconnlistener_disable(listener);
}

/* These three run on the sweeping thread. */

static void on_log(void *context, const char *text)
{
	fs_daemon_log(context, "%s", text);
}

static void on_alarm(void *context, const struct fs_alarm *alarm, const char *event)
{
	fs_daemon_log(context, "alarm %s: %s: %s", event, fs_severity_name(alarm->severity),
		      alarm->summary);
}

static void on_published(void *context)
{
	eventfd_write(((struct fs_daemon *)context)->published_fd, 1);
}

static void after_sweep(int fd, FS_UNUSED short what, void *context)
{
	eventfd_t count;

	eventfd_read(fd, &count);
	fs_console_server_published(context);
	fs_hooks_pump(context);
}

static void stop(FS_UNUSED int number, FS_UNUSED short what, void *context)
{
	event_base_loopbreak(((struct fs_daemon *)context)->base);
}

static int configure(const struct fs_daemon *d, struct fs_perfmgr_options *options,
		     struct fs_error *err)
{
	int status = d->owner.configure(d->owner.context, options, err);

	if (!status && *options->hook && access(options->hook, X_OK))
		return fs_fail_errno(
			err, "the hook must be the path of a program, with no arguments: %s",
			options->hook);
	return status;
}

static void reload(FS_UNUSED int number, FS_UNUSED short what, void *context)
{
	struct fs_daemon *d = context;
	struct fs_perfmgr_options next;
	struct fs_error err;
	int status = configure(d, &next, &err);
	const char *pinned = status ? NULL : fs_perfmgr_options_pin(&next, &d->options);

	if (status || fs_collector_reload(d->collector, &next, &err)) {
		fs_daemon_log(d, "keeping the old configuration: %s", err.text);
		return;
	}
	d->options = next;
	d->reloads++;
	if (pinned)
		fs_daemon_log(d, "a change of %s needs a restart", pinned);
	fs_daemon_log(d, "configuration reloaded");
	fs_hooks_pump(d);
}

static int serve(struct fs_daemon *d, struct fs_error *err)
{
	struct event *events[] = {
		evsignal_new(d->base, SIGTERM, stop, d),
		evsignal_new(d->base, SIGINT, stop, d),
		evsignal_new(d->base, SIGHUP, reload, d),
		event_new(d->base, d->published_fd, EV_READ | EV_PERSIST, after_sweep, d),
	};
	int status = 0;

	for (size_t i = 0; i < FS_COUNT(events); i++)
		if (!events[i] || event_add(events[i], NULL))
			status = fs_fail_memory(err);
	status = status ?: fs_http_open(d, err);
	status = status ?: fs_console_server_open(d, err);
	status = status ?: fs_collector_start(d->collector, err);
	if (!status && event_base_dispatch(d->base) < 0)
		status = fs_fail_errno(err, "the event loop failed");
	fs_console_server_close(d);
	fs_http_close(d);
	for (size_t i = 0; i < FS_COUNT(events); i++)
		if (events[i])
			event_free(events[i]);
	return status;
}

int fs_daemon_run(const struct fs_daemon_owner *owner, struct fs_error *err)
{
	struct fs_daemon d = { .owner = *owner };
	struct fs_collector_listener listener = { on_log, on_alarm, on_published, &d };
	int status = configure(&d, &d.options, err);

	if (status)
		return status;
	memcpy(d.name, d.options.name, sizeof(d.name));
	/* A client that hangs up, and a limit on file size, are errors like any other. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	d.published_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (d.published_fd < 0)
		return fs_fail_errno(err, "cannot make an eventfd");
	d.base = event_base_new();
	status = d.base ? 0 : fs_fail_errno(err, "cannot make an event loop");
	status = status ?: fs_collector_open(&d.collector, &d.options, &listener, err);
	status = status ?: fs_hooks_open(&d, err);
	status = status ?: serve(&d, err);
	fs_hooks_close(&d);
	fs_collector_close(d.collector);
	if (d.base)
		event_base_free(d.base);
	fs_http_free(&d);
	close(d.published_fd);
	return status;
}

/* The perfmgr process: a collector, and an event loop that serves it to clients and hooks. */
#pragma once

#include <event2/event.h>
#include <pthread.h>

#include "perfmgr/metrics.h"

struct fs_daemon_owner {
	/* Gives the options, at the start and on each SIGHUP. */
	int (*configure)(void *context, struct fs_perfmgr_options *options, struct fs_error *err);
	void (*log)(void *context, const char *text); /* from any thread; may quote foreign bytes */
	void *context;
};

/* Runs until SIGTERM or SIGINT. It takes over the handling of signals. */
int fs_daemon_run(const struct fs_daemon_owner *owner, struct fs_error *err);

/* The rest is for the daemon's own files, and for the loop's thread unless it says otherwise. */

enum { FS_CLIENT_TIMEOUT_S = 20 };

struct fs_daemon {
	struct fs_daemon_owner owner;
	struct fs_perfmgr_options options;
	char name[FS_DAEMON_NAME_MAX + 1]; /* for any thread, since a reload rewrites `options` */
	uint64_t reloads;
	struct event_base *base;
	struct fs_collector *collector;
	int published_fd; /* an eventfd */
	struct fs_http *http;
	struct fs_console_server *console;
	struct fs_hooks *hooks;
	struct fs_hook_stats hook_stats;
};

FS_PRINTF(2, 3) void fs_daemon_log(const struct fs_daemon *d, const char *format, ...);

/* For a listener that cannot accept, as when descriptors run out: rests instead of spinning. */
struct evconnlistener;
void fs_daemon_rest_listener(struct evconnlistener *listener, void *unused);

/* Each `close` accepts a part that was never opened. */
int fs_http_open(struct fs_daemon *d, struct fs_error *err);
void fs_http_close(struct fs_daemon *d);
/* Call it after event_base_free(), which releases the pages that clients had not read. */
void fs_http_free(struct fs_daemon *d);

int fs_console_server_open(struct fs_daemon *d, struct fs_error *err);
/* Answers the clients that waited for a sweep. */
void fs_console_server_published(struct fs_daemon *d);
void fs_console_server_close(struct fs_daemon *d);

/* Open them after the collector, and close them before it. */
int fs_hooks_open(struct fs_daemon *d, struct fs_error *err);
/* Starts the next hook, if none runs and the rate allows. */
void fs_hooks_pump(struct fs_daemon *d);
void fs_hooks_close(struct fs_daemon *d);

/*
 * Sweeps the counters on a thread of its own, judges and saves each sweep, and publishes a view of
 * it. Any thread may call these functions.
 */
#pragma once

#include "perfmgr/view.h"

struct fs_collector;

/* These are called on the sweeping thread, and must not block. Each may be NULL. */
struct fs_collector_listener {
	void (*log)(void *context, const char *text); /* may quote foreign bytes */
	void (*alarm)(void *context, const struct fs_alarm *alarm, const char *event);
	void (*published)(void *context); /* there is a new view */
	void *context;
	bool wants_only_counters; /* so nothing else is read but the topology */
};

/* Locks and opens the store, opens the fabric and reads its topology. It does not yet sweep. */
int fs_collector_open(struct fs_collector **collector, const struct fs_perfmgr_options *options,
		      const struct fs_collector_listener *listener, struct fs_error *err);
int fs_collector_start(struct fs_collector *collector, struct fs_error *err);
/* Stops within about 0.1 s. NULL is fine. */
void fs_collector_close(struct fs_collector *collector);

/* The latest view, for the caller to release. There is one from the start. */
struct fs_sweep_view *fs_collector_view(struct fs_collector *collector);

/* The events that wait for the hook. */
struct fs_outbox *fs_collector_outbox(struct fs_collector *collector);

enum fs_request {
	FS_REQUEST_SWEEP = 1,
	FS_REQUEST_REDISCOVER = 2, /* done when a sweep has used the new topology */
	FS_REQUEST_CLEAR = 4,	   /* the console's figures */
	FS_REQUEST_FORGET = 8,	   /* links and nodes that are gone */
	FS_REQUEST_ORDERS = 16,	   /* see fs_collector_answer_alarm() */
};
/* Returns a ticket: see fs_sweep_view.ticket. */
uint64_t fs_collector_request(struct fs_collector *collector, unsigned requests);

enum { FS_MAX_ALARM_NOTE = 256 };
/* Acknowledges or closes an alarm. Returns a ticket, or 0 without memory. */
uint64_t fs_collector_answer_alarm(struct fs_collector *collector, int64_t id, bool closes,
				   const char *note);

struct fs_collector_pace {
	bool enabled, sweeping;
	uint64_t interval_ms;
};
struct fs_collector_pace fs_collector_pace(struct fs_collector *collector);
void fs_collector_enable(struct fs_collector *collector, bool enabled);
void fs_collector_set_interval(struct fs_collector *collector, uint64_t interval_ms);

/* Takes new options, and reads their settings file. On failure nothing changes. */
int fs_collector_reload(struct fs_collector *collector, const struct fs_perfmgr_options *options,
			struct fs_error *err);

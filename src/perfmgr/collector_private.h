/* What the two halves of the collector share: collector.c, and collector_sweep.c on its thread. */
#pragma once

#include "perfmgr/collector.h"
#include "perfmgr/discovery.h"
#include "perfmgr/monitor.h"
#include "perfmgr/outbox.h"
#include "perfmgr/timeline.h"

struct fs_collector_config {
	struct fs_perfmgr_options options;
	struct fs_settings settings;
};

struct fs_collector {
	struct fs_collector_listener listener;
	struct fs_perfmgr_options first_options; /* the connections point into these */
	uint64_t default_interval_ms;
	pthread_t thread;
	bool started;
	atomic_bool stopping;
	struct fs_outbox outbox;

	pthread_mutex_t lock; /* guards the group below */
	pthread_cond_t wake;
	struct fs_collector_pace pace;
	unsigned requests;
	uint64_t tickets;
	struct fs_collector_config *next_config;
	struct fs_sweep_view *view;

	/* The sweeping thread's own. */
	struct fs_collector_config *config;
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_totals totals;
	struct fs_watched *watched;
	struct fs_counter_reader reader;
	struct fs_monitor monitor;
	struct fs_alarms alarms;
	struct fs_timeline *timeline;
	struct fs_sweep sweep;
	int64_t clock_offset_ms; /* from fs_clock_ns() to fs_sweep.clock_ms */
	struct fs_collector_health health;
	uint64_t taken_ticket, done_ticket;
	struct fs_error sweep_error, discovery_error; /* the last, so that each is logged once */

	struct fs_discovery discovery;
	struct fs_out snapshot; /* of the topology, until it is saved */
	uint64_t fingerprint;
	struct fs_rediscovery {
		uint64_t wanted_ns; /* when a change was first suspected; 0 if none is */
		uint64_t asked_ns;  /* the same for the console's request */
		uint64_t hold_until_ns, pause_ms, ended_ns;
		bool forget;
	} rediscovery;
};

/* Makes the fabric in `discovery` the one that is swept, unless nothing in it has changed. */
int fs_collector_adopt(struct fs_collector *c, struct fs_error *err);
/* Carries out the requests, which may be none; `interval_ms` is the present one. */
void fs_collector_work(struct fs_collector *c, unsigned requests, uint64_t interval_ms);
int fs_collector_publish(struct fs_collector *c);

/* What the two halves of the collector share: collector.c, and collector_sweep.c on its thread. */
#pragma once

#include "perfmgr/alarms/outbox.h"
#include "perfmgr/collector.h"
#include "perfmgr/monitor.h"
#include "perfmgr/repairs.h"
#include "perfmgr/surveyor.h"
#include "perfmgr/timeline.h"

struct fs_collector_config {
	struct fs_perfmgr_options options;
	struct fs_settings settings;
	struct fs_expectation expectation; /* the plans that the settings name */
	bool is_judged;
};

/* A person's word on an alarm. */
struct fs_alarm_order {
	int64_t id;
	bool closes; /* else it acknowledges */
	char note[FS_MAX_ALARM_NOTE + 1];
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
	struct fs_alarm_order *orders;
	uint32_t order_count;
	struct fs_sweep_view *view;

	/* The sweeping thread's own. */
	struct fs_collector_config *config;
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_totals totals;
	struct fs_watched *watched;
	struct fs_counter_reader reader;
	struct fs_phy_watch phy;
	struct fs_monitor monitor;
	struct fs_alarms alarms;
	struct fs_repairs repairs;
	bool has_new_repairs; /* since the last judgement */
	struct fs_timeline *timeline;
	struct fs_sweep sweep;
	int64_t clock_offset_ms; /* from fs_clock_ns() to fs_sweep.clock_ms */
	struct fs_collector_health health;
	uint64_t taken_ticket, done_ticket;
	struct fs_error sweep_error, survey_error, names_error, repairs_error,
		phy_error; /* the last, to log each once */

	struct fs_surveyor surveyor;
	struct fs_out snapshot; /* of the topology, until it is saved */
	/* Tickets of the survey; 0 once a sweep has used their answers. */
	uint64_t doubted, asked, repairs_doubted;
	bool forgets, reads_lanes;
};

/* Takes the survey's news. A fabric among them becomes the one that is swept. */
int fs_collector_adopt(struct fs_collector *c, struct fs_error *err);
/* Tells the survey what the options want of it. */
void fs_collector_brief_survey(struct fs_collector *c);
/* Carries out the requests, which may be none; `interval_ms` is the present one. */
void fs_collector_work(struct fs_collector *c, unsigned requests, uint64_t interval_ms);
int fs_collector_publish(struct fs_collector *c);

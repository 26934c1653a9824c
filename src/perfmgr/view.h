/* A finished sweep, as the console and /metrics see it. It never changes, so it needs no lock. */
#pragma once

#include "mad/engine.h"
#include "perfmgr/alarms/alarms.h"
#include "perfmgr/phy_watch.h"

/* Counts are since the process started. */
struct fs_collector_health {
	uint64_t sweeps, overruns, failed_sweeps, unsaved_sweeps, discoveries, resets;
	double sweep_seconds, read_seconds, discovery_seconds;
	uint32_t unread_ports;
	uint64_t store_bytes;
	int64_t saved_sweep;
	struct fs_mad_stats mads;
	uint64_t survey_queries;
	struct fs_error store_error; /* empty if the last sweep was saved */
};

struct fs_sweep_view {
	atomic_uint references;
	struct fs_watched *watched;
	struct fs_totals totals;
	struct fs_sweep sweep;
	struct fs_collector_health health;
	struct fs_phy_health phy_health;
	const struct fs_port_figures *figures; /* by slot */
	uint32_t figure_count;
	const char *name; /* the daemon's; NULL or empty if it has none */
	struct fs_shard shard;
	uint64_t ticket;	 /* every request up to this one has been carried out */
	struct fs_alarm *alarms; /* worst first, and those that have ended last */
	uint32_t alarm_count;
	struct fs_arena arena;
};

/* Copies the totals and the alarms. NULL if memory ran out. */
struct fs_sweep_view *fs_sweep_view_new(struct fs_watched *watched, const struct fs_totals *totals,
					const struct fs_alarms *alarms);
struct fs_sweep_view *fs_sweep_view_hold(struct fs_sweep_view *view);
void fs_sweep_view_release(struct fs_sweep_view *view); /* NULL is fine */

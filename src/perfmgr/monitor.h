/* Puts each sweep before the judge, with what is remembered of earlier ones, and keeps the alarms.
 */
#pragma once

#include "check/judge.h"
#include "perfmgr/alarms.h"
#include "perfmgr/reader.h"

struct fs_baseline {
	struct fs_totals totals;
	int64_t clock_ms;
};

/* What is kept between sweeps. Zero it, then call fs_monitor_start(). */
struct fs_monitor {
	/* The rules see growth since `older`, which `newer` replaces every half window. */
	struct fs_baseline older, newer, congestion;
	struct fs_totals judged; /* at the last judgement */
	uint8_t *marks;		 /* by slot */
	uint32_t mark_count;
};

/* One sweep to be judged. */
struct fs_monitored_sweep {
	struct fs_watched *watched;
	const struct fs_totals *totals;
	const struct fs_port_health *health;
	const struct fs_perfmgr_options *options;
	const struct fs_settings *settings;
	struct fs_sweep sweep;
};

/* `saved` is where an earlier run stopped, so that what happened since is judged too. */
int fs_monitor_start(struct fs_monitor *monitor, const struct fs_replay *saved);
int fs_monitor_run(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		   struct fs_alarms *alarms, struct fs_error *err);
void fs_monitor_free(struct fs_monitor *monitor);

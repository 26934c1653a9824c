/* Puts each sweep before the judge, with what is remembered of earlier ones, and keeps the alarms.
 */
#pragma once

#include "check/expectation.h"
#include "perfmgr/alarms/alarms.h"
#include "perfmgr/patience.h"
#include "perfmgr/phy_watch.h"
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
	uint8_t *readings;	 /* by slot: how often it has been read, up to 3 */
	bool *is_mute;		 /* by slot: its queries time out */
	uint32_t slot_count, mute_count;
	struct fs_outages outages;
	struct fs_patience patience;
	int64_t sweeps;

	/* The verdict's facts hold for as long as the topology and the settings do. */
	struct fs_watched *watched;
	struct fs_fabric
		subnet; /* that of `watched`, but with nodes, gaps and an arena of its own */
	struct fs_node *nodes;
	uint32_t node_count;
	struct fs_verdict verdict, load;
	bool has_facts, needs_lanes;
};

/* One sweep to be judged. */
struct fs_monitored_sweep {
	struct fs_watched *watched;
	const struct fs_port_list *port_list;
	struct fs_totals *totals;
	const struct fs_port_health *health;
	const struct fs_phy_watch *phy;
	const struct fs_perfmgr_options *options;
	struct fs_expectation *expectation; /* with the settings */
	struct fs_repairs *repairs;
	struct fs_sweep sweep;
	bool has_new_settings, has_new_repairs;
	bool awaits_topology;	  /* the survey has yet to look into what the counters showed */
	const char *survey_error; /* NULL if it works */
};

/* Takes up the window where an earlier run left it. Returns 0 or -ENOMEM. */
int fs_monitor_start(struct fs_monitor *monitor, struct fs_store *store, uint64_t window_ms);
int fs_monitor_run(struct fs_monitor *monitor, const struct fs_monitored_sweep *c,
		   struct fs_alarms *alarms, struct fs_error *err);
void fs_monitor_free(struct fs_monitor *monitor);

/* What the findings of a sweep mean for the alarms: evidence.c. */
struct fs_trial {
	const struct fs_monitor *monitor;
	const struct fs_monitored_sweep *c;
	bool has_new_load;
};
enum fs_evidence fs_trial_weigh(void *trial, const struct fs_finding *finding);
bool fs_trial_is_blind(void *trial, const struct fs_alarm *alarm);
const char *fs_trial_doubt(void *trial, const struct fs_alarm *alarm,
			   const struct fs_finding *finding);

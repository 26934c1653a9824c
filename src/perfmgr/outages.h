/*
 * Follows each link from going down to being back. A device that restarts makes errors and
 * link-downs that say nothing of its cables, so these are excused, up to a bound: see
 * FS_COLUMN_EXCUSED. A link that was only out of sight has no excuse.
 */
#pragma once

#include "perfmgr/watched.h"

/* A sweep, by its number in this run and by its time. */
struct fs_beat {
	int64_t sweep, clock_ms;
};

/* Whether so many sweeps have passed, or as many seconds. */
static inline bool fs_beat_is_past(struct fs_beat then, struct fs_beat now, unsigned count)
{
	return now.sweep - then.sweep >= count || now.clock_ms - then.clock_ms >= count * 1000LL;
}

struct fs_link_past {
	struct fs_beat came_up; /* or last counted a link-down; zero if neither has happened */
	int64_t last_outage_ms; /* when its last outage ended that no restart explains; else 0 */
	uint32_t peer;		/* 1 + the slot to which it was last cabled */
	float gbps;		/* when it was last up */
	uint32_t rate;		/* 0 while it is down or out of sight */
	uint32_t last_rate;	/* when it was last up */
	uint8_t excused_downs;	/* of that outage */
	bool is_out;
	bool was_mended;    /* in this outage: it came back faster, or was plugged elsewhere */
	bool has_retrained; /* in this outage: it was seen at another rate */
	bool was_seen;	    /* in this outage: down, or at another rate */
};

/* A zeroed struct is empty. */
struct fs_outages {
	struct fs_link_past *links; /* by slot */
	struct fs_outage *items;
	uint32_t link_count, count;
	struct fs_map hosts;	  /* the names of those that are in the fabric */
	struct fs_map lost_links; /* by a switch's GUID: how many of its links are seen down */
	struct fs_fabric earlier; /* an earlier run's last topology, until the first update */
	bool has_begun;
};

struct fs_outage_sweep {
	const struct fs_watched *watched;
	const struct fs_port_list *port_list;
	struct fs_totals *totals;
	const struct fs_totals *before; /* at the sweep before */
	struct fs_beat now;
	int64_t window_ms;
	bool is_new_topology;
	bool awaits_topology; /* the counters have shown a change that the topology does not yet */
};

/* Returns 0 or -ENOMEM. */
int fs_outages_update(struct fs_outages *outages, const struct fs_outage_sweep *sweep);
void fs_outages_free(struct fs_outages *outages);

/* Takes all that the port has counted against its link for explained. */
void fs_excuse_port(struct fs_totals *totals, fs_id slot, unsigned technology);

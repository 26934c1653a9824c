/*
 * Turns what the sweeps see into the events of the time line: see docs/monitoring.md. It belongs to
 * the sweeping thread. When memory runs out it goes on, and later says that events were lost.
 */
#pragma once

#include "history/repairs.h"
#include "perfmgr/alarms/alarms.h"
#include "perfmgr/phy_watch.h"

struct fs_timeline;

/* Takes up where the store ends. Close the time line after a failure too. */
int fs_timeline_open(struct fs_timeline **timeline, struct fs_store *store,
		     const struct fs_port_list *port_list, struct fs_shard shard,
		     struct fs_error *err);

struct fs_timeline_sweep {
	struct fs_watched *watched; /* compared only if it is another than the last */
	const struct fs_totals *totals;
	const struct fs_repairs *repairs; /* may be NULL; it must outlast the time line */
	const struct fs_phy_watch *phy;	  /* may be NULL */
	struct fs_sweep sweep;
	uint64_t interval_ms, quiet_ms;
	/* The counters have shown a link go down, and the topology has not been read since. */
	bool is_looking;
};
/* Call it in each sweep, once the counters are read. */
void fs_timeline_sweep(struct fs_timeline *t, const struct fs_timeline_sweep *sweep);

/* `event` is as the listener gets it. It takes the time of the next fs_timeline_save(). */
void fs_timeline_alarm(struct fs_timeline *t, const struct fs_alarm *alarm, const char *event);

/* Puts the events into the open transaction. Once it has committed, call fs_timeline_saved(). */
void fs_timeline_save(struct fs_timeline *t, const struct fs_sweep *sweep);
void fs_timeline_saved(struct fs_timeline *t);

/* Saves that the daemon stopped, so the store must still be open. NULL is fine. */
void fs_timeline_close(struct fs_timeline *t);

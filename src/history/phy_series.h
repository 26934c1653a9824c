/* The figures of the physical layer over time, as perfmgr has stored them for each port. */
#pragma once

#include "history/store.h"

struct fs_phy_point {
	fs_id slot;
	int64_t time_ms, clock_ms; /* as in struct fs_sweep */
	bool is_hourly;		   /* the mean of an hour, whose single readings are gone */
	/* Since the point before, the link went down or changed, so its figures may have jumped. */
	bool is_after_change;
	/*
	 * NAN where the reading gave none. A rate is that of the time since the last point that has
	 * one, and never the device's lifetime figure. Modules are read more rarely than rates.
	 */
	double figures[FS_PHY_FIGURES];
};

/* A zeroed struct is empty. Release `points` with free(). */
struct fs_phy_series {
	struct fs_phy_point *points; /* by slot, and then oldest first */
	uint32_t count;
};

/*
 * Replaces `series` by the points of these ports in the period, of which an open end is unbounded.
 * It costs as much for one slot as for all 256 of its block. fs_port_list_find() gives a port's
 * slot. `slots` are rising; FS_NONE, like a port that was never read, has no points.
 */
int fs_store_phy_series(struct fs_store *store, const fs_id *slots, size_t count,
			struct fs_period period, struct fs_phy_series *series,
			struct fs_error *err);

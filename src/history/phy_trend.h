/*
 * Whether a link is getting worse, from a month of its figures: see docs/monitoring.md. A figure's
 * level is the median of its last 24 hourly values, so neither a burst nor the time of day moves
 * it.
 */
#pragma once

#include "history/phy_code.h"

enum { FS_TREND_FIGURES = 4, FS_TREND_HOURS = 24, FS_TREND_DAYS = 32 };

/* A zeroed struct knows nothing. The newest values come first. */
struct fs_trend_memory {
	fs_phy_code hours[FS_TREND_FIGURES][FS_TREND_HOURS];
	fs_phy_code days[FS_TREND_FIGURES][FS_TREND_DAYS]; /* the level at the end of each */
	/* Below these, a rise is far from doing harm. */
	fs_phy_code floors[FS_TREND_FIGURES];
};

/* Takes the floors from the limits of the port's link. */
void fs_trend_set_floors(struct fs_trend_memory *memory, const struct fs_fabric *f,
			 const struct fs_port *port);

/* Starts a figure anew, since its next values cannot be compared with those so far. */
void fs_trend_forget(struct fs_trend_memory *memory, struct fs_phy_trend *trend,
		     enum fs_phy_figure id);

/*
 * Adds the values of an hour, and brings `trend` up to date. `hour` counts from any fixed moment.
 * `values` is by enum fs_phy_figure, or NULL for an hour without readings.
 */
void fs_trend_add_hour(struct fs_trend_memory *memory, struct fs_phy_trend *trend, uint64_t hour,
		       const fs_phy_code *values);

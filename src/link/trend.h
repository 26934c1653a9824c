/* How both ends of a link have done over time, by perfmgr's history. */
#pragma once

#include "config.h"
#include "model/fabric.h"
#include "util/when.h"

enum { FS_LINK_STEPS = 12 };

/* The series are those of enum fs_phy_figure, and then these. */
enum { FS_SERIES_LINK_ERRORS = FS_PHY_FIGURES, FS_SERIES_LINK_DOWNS, FS_LINK_SERIES };

/* A zeroed struct is no trend. */
struct fs_link_trend {
	int64_t begin_ms, end_ms; /* since 1970; the steps are equal parts of this time */
	/* By end. A step has the worst of its figures, or the sum of its counts; NAN for none. */
	double values[2][FS_LINK_SERIES][FS_LINK_STEPS];
};

static inline const struct fs_phy_figure_info *fs_link_series(unsigned series)
{
	static const struct fs_phy_figure_info counts[] = { { "link_errors", "link errors", "" },
							    { "link_downs", "link-downs", "" } };

	return series < FS_PHY_FIGURES ? &fs_phy_figures[series] : &counts[series - FS_PHY_FIGURES];
}

#if FS_WITH_HISTORY
/* With no begin it lasts a week, or as long as the history does. `ends[1]` may be NULL. */
int fs_link_trend_read(struct fs_link_trend *trend, const char *directory,
		       const struct fs_fabric *f, const struct fs_port *const ends[2],
		       struct fs_period period, struct fs_error *err);
#else
#define fs_link_trend_read(trend, directory, f, ends, period, err) fs_state_missing(err)
#endif

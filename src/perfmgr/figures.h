/* A port's growth in words, as `history` and `top` show it. */
#pragma once

#include "emit/out.h"
#include "model/counters.h"
#include "model/phy.h"

struct fs_figure {
	char text[24];
};

/* These give "-" for a negative value, which is unknown. */
struct fs_figure fs_figure_rate(double bytes_per_second); /* "12.5 GB/s" */
struct fs_figure fs_figure_share(double share);		  /* "37%" */
struct fs_figure fs_figure_span(uint64_t ms);		  /* "1.0 s", "30 min" */

/* Of a column of that figure, in at most nine letters. */
const char *fs_figure_heading(enum fs_phy_figure id);

/* Whether an error counter grew, or its growth is unknown because it is stuck. */
bool fs_is_troubled(const struct fs_counters *growth);

/* "symbol_errors=12 link_downed>=3", or nothing. */
void fs_out_errors(struct fs_out *out, const struct fs_counters *growth);

/* A foreign name for a terminal, cut or padded to so many characters. */
void fs_out_name(struct fs_out *out, const char *name, size_t width);

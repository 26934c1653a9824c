/* Reads and clears the counters in a live report's focus, and says what was cleared. */
#pragma once

#include "live/live.h"
#include "report/report.h"

/* Fills the counters of the ports in focus, and of their neighbours unless there is -L. */
int fs_report_read_counters(struct fs_report *r, struct fs_live *live, struct fs_fabric *f);

/* The same with what they count in `seconds`. Nothing is cleared. */
int fs_report_read_growth(struct fs_report *r, struct fs_live *live, struct fs_fabric *f,
			  uint64_t seconds);

/*
 * Clears those ports' counters: all, or those that have a threshold. It fails, and clears none,
 * unless the output so far can be written, and it spares the ports that could not be read. Nothing
 * may be emitted after it. `quiet` emits nothing, and tells of the clear on stderr alone.
 */
int fs_report_clear(struct fs_report *r, struct fs_live *live, bool all, bool quiet);

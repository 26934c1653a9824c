/* Reads and clears the counters in a live report's focus, and says what was cleared. */
#pragma once

#include "report/report.h"
#include "source/live.h"

/* Fills the counters of the ports in focus, and of their neighbours unless there is -L. */
int fs_report_read_counters(struct fs_report *r, struct fs_live *live, struct fs_fabric *f);

/*
 * Clears those ports' counters: all, or those that have a threshold. It fails, and clears none,
 * unless the output so far can be written. Nothing may be emitted after it; `quiet` emits nothing.
 */
int fs_report_clear(struct fs_report *r, struct fs_live *live, bool all, bool quiet);

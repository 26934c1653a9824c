/* perfmgr's totals as the judge is to see them, the same in the daemon and from its store. */
#pragma once

#include "history/totals.h"
#include "model/fabric.h"

/*
 * What a port has counted, and what it has since `before`, without what a restart or a person has
 * explained. A counter is saturated only while it is stuck.
 */
const struct fs_counters *fs_totals_unexcused(const struct fs_totals *t, fs_id slot,
					      struct fs_counter_buffer *result);
const struct fs_counters *fs_totals_unexcused_growth(const struct fs_totals *t,
						     const struct fs_totals *before, fs_id slot,
						     struct fs_counter_buffer *result);

/*
 * Sets the ports' `counters` and `growth`. `slots` is by port, and FS_NONE where this collector
 * does not read. Without `waiting`, the growth says nothing of congestion.
 */
void fs_readings_put(struct fs_fabric *f, const fs_id *slots, const struct fs_totals *now,
		     const struct fs_totals *before, bool waiting);

/*
 * Adds the gaps that a live reading would have. `is_mute` is by slot, and may be NULL: it marks
 * ports that have never answered, though they were asked.
 */
void fs_readings_note_gaps(struct fs_fabric *f, const fs_id *slots, const struct fs_totals *now,
			   const bool *is_mute);

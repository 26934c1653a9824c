/* The counters of a traced process. The tracer links this too. */
#pragma once

#include "conns/state.h"
#include "emit/json.h"

/* Adds to `sums` what a queue has counted since the last reset; `reset` starts it again. */
void fs_tally_queue(struct fs_queue *queue, uint64_t sums[FS_QUEUE_TALLIES], bool reset);

enum fs_tally_options { FS_TALLY_DETAIL = 1, FS_TALLY_RESET = 2 };

/*
 * Writes the process's totals, after those of each QP and device if FS_TALLY_DETAIL is set: as
 * members of an open object if `json` is given, else as indented lines. Only FS_TALLY_RESET
 * writes to `state`.
 */
void fs_tally_print(struct fs_out *out, struct fs_json *json, struct fs_state *state,
		    unsigned options);

/* Where the counters stood at their last reset. Large; zeroed at first. */
struct fs_tally_bases {
	uint64_t process[FS_TALLIES], devices[FS_MAX_DEVICES][FS_TALLIES];
	uint64_t queues[FS_MAX_QUEUES][FS_QUEUE_TALLIES];
};

void fs_tally_save_bases(struct fs_tally_bases *saved, const struct fs_state *state);
/* Brings back what has been reset since the bases were saved. */
void fs_tally_undo_reset(struct fs_state *state, const struct fs_tally_bases *saved);

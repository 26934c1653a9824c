/* Reads the counters of a collector's ports into its totals, and backs off from dead nodes. */
#pragma once

#include "perfmgr/owners.h"
#include "perfmgr/watched.h"

struct fs_port_health {
	uint64_t retry_ns;	    /* of fs_clock_ns() */
	struct fs_counter_set wide; /* the counters that had 64 bits in the last whole reading */
	bool was_whole;		    /* there has been one */
	uint8_t misses;		    /* tries in a row that gave nothing */
	uint8_t timeouts;	    /* tries in a row that waited in vain, for all or for a part */
};

/* Zero it, and open `live`. */
struct fs_counter_reader {
	struct fs_live live;
	struct fs_port_health *health; /* by slot */
	uint32_t health_count;
	struct fs_live_port *batch;
	uint32_t batch_capacity;
	struct fs_lid_owners owners;
	uint64_t resets; /* of ports, so far */
};

struct fs_read_round {
	const struct fs_watched *watched;
	struct fs_totals *totals;
	int64_t time, previous_time; /* seconds since 1970 */
	uint64_t interval_ms;

	uint32_t unread;
	uint32_t displaced; /* ports at whose LID another device has just begun to answer */
	bool lids_stale;    /* another device answers at some LID, whether or not that is news */
	bool links_changed; /* the counters show a link or node that came or went */
};

/* Call it for each new topology. Returns 0 or -ENOMEM. */
int fs_counter_reader_prepare(struct fs_counter_reader *r, const struct fs_watched *watched,
			      uint32_t slots);

/*
 * The totals are brought up to date even if it fails, which only the local port makes it do. A port
 * counts as unread unless its reading is proved to be its own: see perfmgr/owners.h.
 */
int fs_counter_reader_sweep(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err);

/* Resets, in the devices, the counters that are about to stick, and reads them again. */
int fs_counter_reader_reset(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err);

void fs_counter_reader_close(struct fs_counter_reader *r);

/* Reads the counters of a collector's ports into its totals, and backs off from dead nodes. */
#pragma once

#include "perfmgr/owners.h"
#include "perfmgr/watched.h"

struct fs_port_health {
	uint64_t retry_ns;	    /* of fs_clock_ns() */
	uint64_t circumstances;	    /* a hash of what the topology said when that was set */
	struct fs_counter_set wide; /* the counters that had 64 bits in the last whole reading */
	bool was_whole;		    /* there has been one */
	bool is_unproved;	    /* the last reading was taken without proof */
	bool was_misled;	    /* and the LID has since proved to have moved */
	bool is_as_before;	    /* only within fs_counter_reader_prepare() */
	uint8_t misses;		    /* tries in a row that gave nothing */
	uint8_t timeouts;	    /* tries in a row that waited in vain, for all or for a part */
};

enum { FS_PROMPT_TRIES = 2 }; /* misses in a row before the waits begin */

/* Notes a miss at `now` of fs_clock_ns(). `guid` is the node's. */
void fs_port_back_off(struct fs_port_health *health, uint64_t guid, uint64_t interval_ms,
		      uint64_t now);
/* Differs between two topologies if a port that did not answer in one may do so in the other. */
uint64_t fs_port_circumstances(const struct fs_fabric *f, const struct fs_port *port);

/* Zero it, and open `live`. */
struct fs_counter_reader {
	struct fs_live live;
	struct fs_port_health *health; /* by slot */
	uint32_t health_count;
	struct fs_live_port *batch;
	uint32_t batch_capacity;
	struct fs_lid_owners owners;
	uint32_t device_count;
	fs_id next_probe;     /* where the search for dead ports to try goes on */
	uint64_t started_ns;  /* of the latest sweep */
	bool lids_are_moving; /* that sweep found a LID that had just moved */
	uint64_t resets;      /* of ports, so far */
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

/*
 * Call it for each new topology. A dead port is tried again at once if its address, link or route
 * has changed. Returns 0, or -ENOMEM and still serves the old topology.
 */
int fs_counter_reader_prepare(struct fs_counter_reader *r, const struct fs_watched *watched,
			      uint32_t slots);

/*
 * The totals are brought up to date even if it fails, which only the local port makes it do. A port
 * counts as unread unless its reading is known to be its own: see perfmgr/owners.h.
 */
int fs_counter_reader_sweep(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err);

/* Resets, in the devices, the counters that are about to stick, and reads them again. */
int fs_counter_reader_reset(struct fs_counter_reader *r, struct fs_read_round *round,
			    struct fs_error *err);

void fs_counter_reader_close(struct fs_counter_reader *r);

/* The counters that `ethtool -S` lists, which each driver names in its own way. */
#pragma once

#include "model/fabric.h"

/* Holds no pointer. A zeroed struct is empty. */
struct fs_driver_counts {
	struct fs_counter_set known;
	uint64_t values[FS_COUNTER_COUNT];
	struct fs_bit_counts bits;
	bool has_raw_errors; /* among `bits` */
	bool has_own_names;  /* the driver is one of those in the table */
};

/* Takes a counter by the driver's name for it. Most are of no use here, and are passed over. */
void fs_driver_count(struct fs_driver_counts *counts, const char *name, size_t length,
		     uint64_t value);

/* Whether the table has this name, and only a driver in the table would use it. */
bool fs_driver_counter_is_telling(const char *name, size_t length);

/* Where a driver counts one thing under two names, the greater stands. */
void fs_driver_counts_put(struct fs_driver_counts *counts, enum fs_counter id, uint64_t value);

static inline bool fs_driver_counts_have(const struct fs_driver_counts *counts, enum fs_counter id)
{
	return fs_counter_set_has(&counts->known, id);
}

/* Fills the port's counters and bit errors. */
void fs_driver_counts_give(const struct fs_driver_counts *counts, struct fs_arena *arena,
			   struct fs_port *port);

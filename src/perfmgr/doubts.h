/* What the counters of one sweep say about the topology. */
#pragma once

#include "live/mirror.h"
#include "perfmgr/reader.h"

/* A zeroed struct is empty. Release `items` with free(). */
struct fs_doubts {
	struct fs_doubt *items;
	uint32_t count;
};

/* `before` holds the totals of the sweep before. Without memory some doubts are left out. */
void fs_doubts_find(struct fs_doubts *doubts, const struct fs_read_round *round,
		    const struct fs_totals *before, const struct fs_port_health *health);

/*
 * Which ports of two readings are the same, where each device is read by itself. A device with a
 * file and one that only its neighbours tell of differ in their GUIDs, in the names and numbers of
 * their ports, and in how a host's interfaces make up nodes.
 */
#pragma once

#include "model/fabric.h"

/* By port; FS_NONE if the other reading has none. Both are NULL for a fabric that a sweep finds. */
struct fs_counterparts {
	fs_id *after, *before;
};

/* A port of a replaced adapter has none. Running out of memory is left in `arena`. */
struct fs_counterparts fs_counterparts_find(const struct fs_fabric *before,
					    const struct fs_fabric *after, struct fs_arena *arena);

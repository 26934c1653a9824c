/* The snapshots of good hosts that --plan gives, beside cabling plans. */
#pragma once

#include "model/site.h"

/*
 * Loads those of the paths that are hosts' snapshots, and takes them out of the list. With
 * `has_no_fabric`, all must be. `plan` stays empty if there is none; release it either way.
 */
int fs_host_plan_take(struct fs_site *plan, const char **paths, uint32_t *count, bool has_no_fabric,
		      struct fs_error *err);

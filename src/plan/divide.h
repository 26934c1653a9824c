/* Tells which subnet each cable of a plan is in, where one run has several. */
#pragma once

#include "model/site.h"
#include "plan/plan.h"

/*
 * Sets `homes`, by row. A file goes to one subnet as a whole, unless it clearly covers several. If
 * nothing tells which, its rows get FS_NONE. Returns 0 or -ENOMEM.
 */
int fs_plan_divide(const struct fs_plan *plan, const struct fs_site *site, fs_id *homes);

/* Leaves the rows that are the subnet's, or that have no home. */
void fs_plan_drop_others(struct fs_plan *plan, const fs_id *homes, fs_id subnet);

/*
 * Adds a subnet's rows to `share`, which then borrows from `plan`; without `homes`, all rows.
 * Returns 0 or -ENOMEM.
 */
int fs_plan_add_share(struct fs_plan *share, const struct fs_plan *plan, const fs_id *homes,
		      fs_id subnet);

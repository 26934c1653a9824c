/* The cabling plan that switches hold in their own settings, such as SONiC's DEVICE_NEIGHBOR. */
#pragma once

#include "plan/compare.h"

struct fs_switches_plan {
	struct fs_plan plan;
	/* Ports that are up, and whose planned neighbour is not in the input under that name. */
	uint32_t unmatched;
	const char *example; /* the name of one such neighbour */
	const char *failure; /* why the plan was not used; else NULL */
};

/*
 * Compares the fabric with that plan, and leaves `result` empty if there is none or it contradicts
 * itself. Nobody asked for this plan, so it may be partial: no link counts as unplanned. Fails only
 * for want of memory. Release `own->plan` and the result either way.
 */
int fs_switches_plan_compare(struct fs_switches_plan *own, struct fs_plan_result *result,
			     const struct fs_fabric *f, struct fs_error *err);

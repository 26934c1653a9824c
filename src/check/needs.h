/* What a rule cannot do without. The judge runs it only if it is there, and else says why not. */
#pragma once

#include "check/facts.h"

/* Of several that are lacking, the first is given as the reason. */
enum fs_need {
	FS_NEEDS_TOPOLOGY = 1 << 0,
	FS_NEEDS_WHOLE_TOPOLOGY = 1 << 1,
	FS_NEEDS_ACTIVE_LINKS = 1 << 2,
	FS_NEEDS_ROUTES = 1 << 3,
	FS_NEEDS_MULTICAST_TABLES = 1 << 4,
	FS_NEEDS_CABLE_READINGS = 1 << 5,
	FS_NEEDS_FIRMWARE = 1 << 6,
	FS_NEEDS_QUARANTINE_LIST = 1 << 7,
	FS_NEEDS_GROWTH = 1 << 8,
	FS_NEEDS_PLAN = 1 << 9,
	FS_NEEDS_LIDS = 1 << 10,
	FS_NEEDS_MANAGER = 1 << 11,
	FS_NEEDS_CREDITS = 1 << 12,
};

/* Whether the technology has such things at all. If it has not, nothing is lacking. */
bool fs_needs_apply(unsigned needs, const struct fs_technology_info *technology);
/* Why one of the needs is not met, or NULL if all are. */
const char *fs_needs_unmet(unsigned needs, const struct fs_facts *facts);

/* Whether there is a topology, or else counters or cable readings, which can be judged alone. */
bool fs_can_be_judged(const struct fs_fabric *f);

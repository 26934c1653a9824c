/* Where Omni-Path's port groups are sound: every choice arrives, and in equally many hops. */
#pragma once

#include "route/routes.h"

struct fs_group_hops {
	struct fs_route_graph g;
	/*
	 * By LID, then by switch: the links that any way from there crosses. NULL for a LID that no
	 * port has, or to which some way is at fault.
	 */
	const uint8_t **by_lid;
	fs_id *owners; /* by LID; FS_NONE for one that is only in tables */
	uint32_t lid_count;
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release `h` either way. */
int fs_group_hops_find(struct fs_group_hops *h, const struct fs_fabric *f);
void fs_group_hops_free(struct fs_group_hops *h);

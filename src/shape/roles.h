/*
 * Which switches are similar, and so may be compared. Those of one role have the same tier and
 * model, and about as many uplinks. Leaves for storage or management, which are built with few
 * uplinks, have roles of their own.
 */
#pragma once

#include "shape/tiers.h"

/* Here an uplink is any link for which fs_tiers_leads_on() holds. */
struct fs_role {
	const fs_id *members;
	uint32_t count;
	unsigned uplinks; /* that a member should have; 0 if they follow no pattern */
	unsigned last_port;
	/* By port number: the members that have an uplink there, and those that have a host. */
	uint32_t *uplinks_at, *hosts_at;
	bool is_small; /* other switches of its tier and model have far more uplinks */
};

struct fs_roles {
	struct fs_role *items;
	uint32_t count;
	fs_id *of_node;	   /* FS_NONE for all but switches that were described */
	uint16_t *uplinks; /* by node */
};

/* All that it makes is in `arena`. Returns 0 or -ENOMEM. */
int fs_roles_find(struct fs_roles *roles, const struct fs_fabric *f, const struct fs_tiers *tiers,
		  struct fs_arena *arena);

static inline const struct fs_role *fs_role_of(const struct fs_roles *roles, fs_id node)
{
	return roles->of_node[node] == FS_NONE ? NULL : &roles->items[roles->of_node[node]];
}

static inline bool fs_role_is_small(const struct fs_roles *roles, fs_id node)
{
	return fs_role_of(roles, node) && fs_role_of(roles, node)->is_small;
}

/* The share of the role's members that have an uplink, or a host, in the port of this number. */
static inline double fs_role_uplink_share(const struct fs_role *role, unsigned num)
{
	return num <= role->last_port ? fs_share(role->uplinks_at[num], role->count) : 0;
}

static inline double fs_role_host_share(const struct fs_role *role, unsigned num)
{
	return num <= role->last_port ? fs_share(role->hosts_at[num], role->count) : 0;
}

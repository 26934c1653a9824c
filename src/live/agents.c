#include "live/agents.h"

#include "live/ib/ib.h"

void fs_live_forget_agent(struct fs_live *live, const struct fs_port *end)
{
	/* Omni-Path's agents all have the same counters, and are not asked. */
	if (live->ops->technology == FS_INFINIBAND)
		fs_map_remove(&((struct fs_ib *)live->state)->agent_by_guid, end->guid);
}

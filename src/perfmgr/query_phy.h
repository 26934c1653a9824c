/* `history --phy`: the series of the physical layer, for the ports that a query has chosen. */
#pragma once

#include "history/store.h"
#include "perfmgr/query.h"

struct fs_phy_query {
	const struct fs_history_query *query;
	struct fs_store *store;
	int64_t latest_ms;	   /* of the store's sweeps */
	const struct fs_fabric *f; /* has the names and the peers */
	const fs_id *port_by_slot;
	const fs_id *slots; /* rising */
	uint32_t slot_count;
};

int fs_phy_query_run(const struct fs_phy_query *q, struct fs_out *out, struct fs_error *err);

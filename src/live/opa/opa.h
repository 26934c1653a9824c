/* What a live Omni-Path fabric offers beyond live/live.h. `live` must be open on one. */
#pragma once

#include "live/live.h"

/*
 * From now on, counters are read and cleared at the fabric manager's performance administrator
 * (PA), as opareport does, and not at the devices. With `begin` or `end` (seconds since 1970, or
 * 0) a reading is that of the PA's image of that time; with both, the difference of the two.
 */
int fs_opa_use_pa(struct fs_live *live, int64_t begin, int64_t end, struct fs_error *err);

/* A PathRecord, in wire values. */
struct fs_opa_path {
	uint64_t source_guid, destination_guid;
	uint32_t flow_label;
	uint16_t source_lid, destination_lid, p_key;
	uint8_t reversible, raw, hop_limit, traffic_class, sl, mtu, rate, packet_life, preference;
};

enum { FS_OPA_MAX_PATHS = 32 };

/* Asks the SA for the paths between two port GUIDs. Returns their number, or -errno. */
int fs_opa_paths(struct fs_live *live, uint64_t source, uint64_t destination,
		 struct fs_opa_path paths[FS_OPA_MAX_PATHS], struct fs_error *err);

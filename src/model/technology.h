/* What differs between technologies. Ask the descriptor, never "is it Omni-Path?". */
#pragma once

#include "util/base.h"

/* Stored formats hold these numbers: add at the end only. */
enum fs_technology { FS_INFINIBAND = 1, FS_OMNI_PATH, FS_ETHERNET, FS_TECHNOLOGY_END };

struct fs_lane_speed {
	const char *name;
	double data_gbps, signal_gbps;
};

struct fs_technology_info {
	const char *key;  /* for JSON: "omni-path" */
	const char *name; /* for people: "Omni-Path" */

	const struct fs_lane_speed *speeds; /* by the bit's number in a port's speed masks */
	unsigned speed_count;
	bool rates_whole_links;	  /* a speed is that of all lanes together, and the width is 1x */
	bool names_generations;	  /* people say "HDR" rather than a link's Gb/s */
	unsigned data_unit_bytes; /* in one unit of the data counters */

	unsigned max_ports; /* of one node */
	bool names_ports;   /* people know a port by its label alone, and its number is ours */

	bool has_credits; /* a sender waits for them, and counts that; else receivers send pauses */
	/*
	 * No sweep finds the fabric: each device is read by itself, and names its neighbours. So
	 * the input may hold any part of it, and a port may be up without a known neighbour.
	 */
	bool is_read_by_device;

	uint32_t max_unicast_lid; /* 0 if it has no LIDs */
	uint32_t first_mlid;
	uint16_t management_p_key; /* which jobs cannot use; 0 if there is none */

	bool has_manager; /* a subnet manager brings its links up, and sets their routes */
	/* It answers for the cables and the QoS tables, so reading them costs few queries. */
	bool manager_keeps_inventory;
	bool has_quarantine; /* the manager can keep a node out */
	/* SLs are mapped to service channels (SCs), and the manager lists the SLs in use. */
	bool has_service_channels;
	/* One fabric commonly mixes generations of devices, and has cables that split a port. */
	bool mixes_rates;
	/* The vendor's limit for link-downs holds even if only one end of a link counts them. */
	bool limits_downs_at_one_end;
};

extern const struct fs_technology_info fs_technologies[FS_TECHNOLOGY_END];

/* Never NULL: a number that we do not know has a descriptor in which everything is absent. */
static inline const struct fs_technology_info *fs_technology(unsigned technology)
{
	return &fs_technologies[technology < FS_TECHNOLOGY_END ? technology : 0];
}

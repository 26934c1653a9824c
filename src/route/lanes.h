/* Service levels, service channels and virtual lanes along a path. */
#pragma once

#include "model/fabric.h"

enum { FS_IB_LANES = 16 }; /* SLs, and VLs too, where there are no service channels */

/* Whether each switch maps a packet's service channel (SC) to another, as on Omni-Path. */
static inline bool fs_lanes_by_channel(const struct fs_fabric *f)
{
	return fs_technology(f->technology)->has_service_channels;
}

/* How a packet crosses one link. Without service channels `sc` is its SL, which never changes. */
struct fs_lane {
	uint8_t sc, vl;
};

/* One direction and lane of a link: the unit that credits are given for. */
struct fs_channel {
	fs_id port; /* that sends */
	uint8_t lane;
};

/* A map that was not collected leaves the SC as it is, and gives VL 0. */
struct fs_lane fs_lane_at_source(const struct fs_fabric *f, const struct fs_port *port,
				 unsigned sl);
struct fs_lane fs_lane_through(const struct fs_fabric *f, const struct fs_port *entry,
			       const struct fs_port *exit, unsigned sc);

static inline bool fs_lane_drops(const struct fs_fabric *f, struct fs_lane lane)
{
	return lane.vl == FS_LANE_DROP || (lane.sc == FS_LANE_DROP && fs_lanes_by_channel(f));
}

/* A mask of the SLs of the virtual fabrics; SL 0 alone where there are none. */
uint32_t fs_lanes_service_levels(const struct fs_fabric *f);

/* Service levels, service channels and virtual lanes along a path. */
#pragma once

#include "model/fabric.h"

/* How a packet crosses one link. On InfiniBand `sc` is its SL, which never changes. */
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
	return lane.vl == FS_LANE_DROP ||
	       (f->technology == FS_OMNI_PATH && lane.sc == FS_LANE_DROP);
}

/* A mask of the SLs of the virtual fabrics; SL 0 alone where there are none. */
uint32_t fs_lanes_service_levels(const struct fs_fabric *f);

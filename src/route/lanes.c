#include "route/lanes.h"

static unsigned mapped(const struct fs_port *entry, unsigned exit, unsigned lane, unsigned unread)
{
	unsigned value =
		fs_table_byte(entry->tables[FS_LANE_MAP], exit * FS_LANES + lane, FS_LANE_UNREAD);

	return value == FS_LANE_UNREAD ? unread : value;
}

static struct fs_lane lane_of_channel(const struct fs_port *exit, unsigned sc)
{
	sc %= FS_LANES;
	return (struct fs_lane){ sc, fs_table_byte(exit->tables[FS_SC_TO_VLT], sc, 0) % FS_LANES };
}

struct fs_lane fs_lane_at_source(const struct fs_fabric *f, const struct fs_port *port, unsigned sl)
{
	if (fs_lanes_by_channel(f))
		return lane_of_channel(port, fs_table_byte(port->tables[FS_SL_TO_SC], sl, sl));
	sl %= FS_IB_LANES;
	if (fs_port_on_switch(f, port))
		return (struct fs_lane){ .sc = sl, .vl = 0 };
	return (struct fs_lane){ .sc = sl, .vl = mapped(port, 0, sl, 0) % FS_IB_LANES };
}

struct fs_lane fs_lane_through(const struct fs_fabric *f, const struct fs_port *entry,
			       const struct fs_port *exit, unsigned sc)
{
	if (fs_lanes_by_channel(f))
		return lane_of_channel(exit, mapped(entry, exit->num, sc, sc));
	return (struct fs_lane){ sc, mapped(entry, exit->num, sc, 0) % FS_IB_LANES };
}

uint32_t fs_lanes_service_levels(const struct fs_fabric *f)
{
	uint32_t mask = 0;

	for (uint32_t i = 0; i < f->virtual_fabric_count; i++) {
		const struct fs_virtual_fabric *vf = &f->virtual_fabrics[i];

		mask |= 1U << vf->sl % FS_LANES;
		mask |= vf->response_sl_specified ? 1U << vf->response_sl % FS_LANES : 0;
	}
	return mask ?: 1;
}

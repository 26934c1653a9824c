#include "model/load.h"

/*
 * The tick in which a port counts its waiting, as the bytes that it could have sent in that time.
 * A tick is the device's to choose. InfiniBand's are from NVIDIA's ibdiagnet manual ("Congestion
 * Assessment on InfiniBand Links"). Omni-Path's is a flit.
 */
static const struct tick {
	unsigned bytes;	      /* 0 if it is not known */
	unsigned since_speed; /* slower links have `old_bytes_per_lane` instead */
	unsigned old_bytes_per_lane;
} ticks[FS_TECHNOLOGY_END] = {
	[FS_INFINIBAND] = { .bytes = 8, .since_speed = FS_HDR, .old_bytes_per_lane = 32 },
	[FS_OMNI_PATH] = { .bytes = 8 },
};

static double per_second(const struct fs_counters *growth, enum fs_counter id, double unit,
			 uint64_t span_ms)
{
	enum fs_reading reading = fs_counter_reading(growth, id);
	uint64_t count = fs_counter_raw(growth, id);

	/* A counter that was full all along says nothing. */
	if (!span_ms || reading == FS_UNKNOWN || (reading == FS_AT_LEAST && !count))
		return -1;
	return count * unit * 1000 / span_ms;
}

static double share_of_link(unsigned technology, const struct fs_port *port,
			    double bytes_per_second)
{
	double capacity =
		fs_link_data_gbps(technology, port->width_active, port->speed_active) * 1e9 / 8;

	return bytes_per_second < 0 || !capacity ? -1 : FS_MIN(bytes_per_second / capacity, 1);
}

double fs_bytes_per_second(unsigned technology, const struct fs_counters *growth,
			   enum fs_counter id, uint64_t span_ms)
{
	return per_second(growth, id, fs_counter_unit_bytes(id, technology), span_ms);
}

double fs_busy_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, enum fs_counter id, uint64_t span_ms)
{
	return share_of_link(technology, port,
			     fs_bytes_per_second(technology, growth, id, span_ms));
}

double fs_wait_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, uint64_t span_ms)
{
	const struct tick *tick = &ticks[technology < FS_TECHNOLOGY_END ? technology : 0];
	unsigned bytes = port->speed_active < tick->since_speed
				 ? tick->old_bytes_per_lane * fs_width_lanes(port->width_active)
				 : tick->bytes;

	if (!bytes)
		return -1;
	return share_of_link(technology, port, per_second(growth, FS_XMIT_WAIT, bytes, span_ms));
}

#include "model/load.h"

static double per_second(const struct fs_counters *growth, enum fs_counter id, double unit,
			 uint64_t span_ms)
{
	enum fs_reading reading = fs_counter_reading(growth, id);

	/* A counter that was full all along says nothing. */
	if (!span_ms || reading == FS_UNKNOWN || (reading == FS_AT_LEAST && !growth->value[id]))
		return -1;
	return growth->value[id] * unit * 1000 / span_ms;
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
	return per_second(growth, id, fs_data_unit_bytes(technology), span_ms);
}

double fs_busy_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, enum fs_counter id, uint64_t span_ms)
{
	return share_of_link(technology, port,
			     fs_bytes_per_second(technology, growth, id, span_ms));
}

/*
 * A tick is the device's to choose. By NVIDIA's ibdiagnet manual ("Congestion Assessment on
 * InfiniBand Links") it is the time of 8 bytes from Quantum on, and of 32 bytes a lane before.
 * On Omni-Path it is a flit.
 */
double fs_wait_share(unsigned technology, const struct fs_port *port,
		     const struct fs_counters *growth, uint64_t span_ms)
{
	bool by_lane = technology == FS_INFINIBAND && port->speed_active < FS_HDR;
	double tick_bytes = by_lane ? 32 * fs_width_lanes(port->width_active) : 8;

	return share_of_link(technology, port,
			     per_second(growth, FS_XMIT_WAIT, tick_bytes, span_ms));
}

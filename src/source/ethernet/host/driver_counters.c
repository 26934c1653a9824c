#include "source/ethernet/host/driver_counters.h"

/* What is no row of model/counter_rows.h. */
enum { BITS = FS_COUNTER_COUNT, RAW_ERRORS, LANE_ERRORS };

struct name {
	const char *text; /* '#' stands for a priority or a lane, which is added to `id` */
	uint8_t length;
	uint16_t id;
	bool is_common; /* many drivers have it */
};

#define NAME(text, id, ...)                             \
	{                                               \
		text, sizeof(text) - 1, id, __VA_ARGS__ \
	}

static const struct name names[] = {
	NAME("rx_bytes", FS_RCV_DATA, .is_common = true),
	NAME("tx_bytes", FS_XMIT_DATA, .is_common = true),

	/* mlx5: the kernel's mlx5/counters.rst. Its *_pause_ctrl_phy mix both kinds of pause. */
	NAME("rx_bytes_phy", FS_RCV_DATA),
	NAME("tx_bytes_phy", FS_XMIT_DATA),
	NAME("rx_packets_phy", FS_RCV_PKTS),
	NAME("tx_packets_phy", FS_XMIT_PKTS),
	NAME("rx_prio#_bytes", FS_RCV_PRIORITY_BYTES_0),
	NAME("tx_prio#_bytes", FS_XMIT_PRIORITY_BYTES_0),
	NAME("tx_vport_rdma_unicast_bytes", FS_XMIT_RDMA_BYTES, .is_common = true),
	NAME("rx_prio#_pause", FS_RCV_PFC_0),
	NAME("tx_prio#_pause", FS_XMIT_PFC_0),
	NAME("rx_prio#_pause_duration", FS_RCV_PFC_US_0),
	NAME("tx_prio#_pause_duration", FS_XMIT_PFC_US_0),
	NAME("rx_global_pause", FS_RCV_PAUSES),
	NAME("tx_global_pause", FS_XMIT_PAUSES),
	NAME("tx_pause_storm_error_events", FS_PAUSE_STORMS),
	NAME("rx_discards_phy", FS_RCV_DISCARDS),
	NAME("tx_discards_phy", FS_XMIT_DISCARDS),
	NAME("rx_prio#_discards", FS_RCV_DROPS_0),
	NAME("rx_prio#_buf_discard", FS_RCV_DROPS_0),
	NAME("rx_crc_errors_phy", FS_CRC_ERRORS),
	NAME("rx_symbol_err_phy", FS_SYMBOL_ERRORS),
	NAME("rx_pcs_symbol_err_phy", FS_SYMBOL_ERRORS),
	NAME("rx_oversize_pkts_phy", FS_RCV_TOO_LONG),
	NAME("link_down_events_phy", FS_LINK_DOWNED),
	NAME("rx_bits_phy", BITS),
	NAME("rx_corrected_bits_phy", RAW_ERRORS),
	NAME("rx_err_lane_#_phy", LANE_ERRORS),

	/*
	 * bnxt_en. Its rx_bits are those of frames and not of the line, so they give no error rate.
	 * Its bytes and discards are counted by queue, and priorities may share a queue.
	 */
	NAME("rx_total_frames", FS_RCV_PKTS),
	NAME("tx_total_frames", FS_XMIT_PKTS),
	NAME("rx_pfc_frames", FS_RCV_PFC_PAUSES, .is_common = true),
	NAME("tx_pfc_frames", FS_XMIT_PFC_PAUSES, .is_common = true),
	NAME("rx_pfc_ena_frames_pri#", FS_RCV_PFC_0),
	NAME("tx_pfc_ena_frames_pri#", FS_XMIT_PFC_0),
	NAME("pfc_pri#_rx_duration_us", FS_RCV_PFC_US_0),
	NAME("pfc_pri#_tx_duration_us", FS_XMIT_PFC_US_0),
	NAME("rx_pause_frames", FS_RCV_PAUSES, .is_common = true),
	NAME("tx_pause_frames", FS_XMIT_PAUSES, .is_common = true),
	NAME("rx_stat_discard", FS_RCV_DISCARDS),
	NAME("tx_stat_discard", FS_XMIT_DISCARDS),
	NAME("rx_fcs_err_frames", FS_CRC_ERRORS),
	NAME("rx_pcs_symbol_err", FS_SYMBOL_ERRORS),
	NAME("rx_fec_corrected_blocks", FS_FEC_CORRECTED_BLOCKS),
	NAME("rx_fec_uncorrectable_blocks", FS_FEC_UNCORRECTABLE_BLOCKS),
	NAME("rx_ovrsz_frames", FS_RCV_TOO_LONG),
	NAME("rx_mtu_err_frames", FS_RCV_TOO_LONG),
	NAME("link_down_events", FS_LINK_DOWNED, .is_common = true),

	/* ice. An XOFF is a pause, and an XON ends one. */
	NAME("rx_bytes.nic", FS_RCV_DATA),
	NAME("tx_bytes.nic", FS_XMIT_DATA),
	NAME("rx_priority_#_xoff.nic", FS_RCV_PFC_0),
	NAME("tx_priority_#_xoff.nic", FS_XMIT_PFC_0),
	NAME("link_xoff_rx.nic", FS_RCV_PAUSES),
	NAME("link_xoff_tx.nic", FS_XMIT_PAUSES),
	NAME("rx_dropped.nic", FS_RCV_DISCARDS),
	NAME("rx_crc_errors.nic", FS_CRC_ERRORS),
	NAME("rx_oversize.nic", FS_RCV_TOO_LONG),

	/* ionic */
	NAME("octets_rx_ok", FS_RCV_DATA),
	NAME("octets_tx_ok", FS_XMIT_DATA),
	NAME("frames_rx_ok", FS_RCV_PKTS),
	NAME("frames_tx_ok", FS_XMIT_PKTS),
	NAME("frames_rx_pripause", FS_RCV_PFC_PAUSES),
	NAME("frames_tx_pripause", FS_XMIT_PFC_PAUSES),
	NAME("rx_pripause_#_1us_count", FS_RCV_PFC_US_0),
	NAME("tx_pripause_#_1us_count", FS_XMIT_PFC_US_0),
	NAME("frames_rx_pause", FS_RCV_PAUSES),
	NAME("frames_tx_pause", FS_XMIT_PAUSES),
	NAME("frames_rx_dropped", FS_RCV_DISCARDS),
	NAME("frames_rx_bad_fcs", FS_CRC_ERRORS),
	NAME("frames_rx_too_long", FS_RCV_TOO_LONG),
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Thousands of a big host's counters are those of single queues: "[7]: ..." or "rx7_...". */
static bool is_of_queue(const char *name, size_t length)
{
	return length > 3 && (*name == '[' || is_digit(name[2]) || is_digit(name[3]));
}

static bool matches(const struct name *row, const char *name, unsigned *index)
{
	*index = 0;
	for (size_t i = 0; i < row->length; i++) {
		if (row->text[i] == '#' && name[i] >= '0' && name[i] < '0' + FS_PRIORITIES)
			*index = name[i] - '0';
		else if (row->text[i] != name[i] || name[i] == '#')
			return false;
	}
	return true;
}

static const struct name *find(const char *name, size_t length, unsigned *index)
{
	if (is_of_queue(name, length))
		return NULL;
	for (const struct name *row = names; row < names + FS_COUNT(names); row++)
		if (row->length == length && matches(row, name, index))
			return row;
	return NULL;
}

bool fs_driver_counter_is_telling(const char *name, size_t length)
{
	unsigned index;
	const struct name *row = find(name, length, &index);

	return row && !row->is_common;
}

void fs_driver_counts_put(struct fs_driver_counts *counts, enum fs_counter id, uint64_t value)
{
	counts->values[id] = FS_MAX(counts->values[id], value);
	fs_counter_set_put(&counts->known, id, true);
}

void fs_driver_count(struct fs_driver_counts *counts, const char *name, size_t length,
		     uint64_t value)
{
	unsigned index;
	const struct name *row = find(name, length, &index);

	if (!row)
		return;
	counts->has_own_names |= !row->is_common;
	counts->has_raw_errors |= row->id == RAW_ERRORS;
	if (row->id == BITS)
		counts->bits.bits = value;
	else if (row->id == RAW_ERRORS)
		counts->bits.raw = value;
	else if (row->id == LANE_ERRORS)
		counts->bits.lanes[index] = value;
	else if (fs_counter_info[row->id].unit == FS_DATA_UNITS)
		fs_driver_counts_put(counts, row->id,
				     value / fs_technology(FS_ETHERNET)->data_unit_bytes);
	else
		fs_driver_counts_put(counts, row->id + index, value);
}

void fs_driver_counts_give(const struct fs_driver_counts *counts, struct fs_arena *arena,
			   struct fs_port *port)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *counters = fs_counter_buffer_start(&buffer);

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (fs_driver_counts_have(counts, id))
			fs_counters_put(NULL, counters, id, counts->values[id], false);
	port->counters = counters->count ? FS_NEW(arena, struct fs_counters, 1) : NULL;
	if (port->counters)
		fs_counters_copy(arena, port->counters, counters);
	if (!counts->has_raw_errors || !counts->bits.bits)
		return;
	struct fs_bit_errors rates = { .raw = fs_share(counts->bits.raw, counts->bits.bits),
				       .effective = -1,
				       .symbol = -1 };

	port->bit_counts = fs_arena_copy(arena, &counts->bits, sizeof(counts->bits));
	port->bit_errors = fs_arena_copy(arena, &rates, sizeof(rates));
}

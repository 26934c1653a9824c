#include "model/cable_cmis.h"

#include "model/cable_steps.h"
#include "model/fabric.h"

#define STEPS_PER_MILLIAMPERE 500.0

const struct fs_cmis_range fs_cmis_ranges[FS_CMIS_PIECES] = {
	[FS_CMIS_LANES] = { 0x11, 154, 48 },
	[FS_CMIS_MONITORS] = { 0x01, 160, 1 },
	[FS_CMIS_MODULE_LIMITS] = { 0x02, 128, 16 },
	[FS_CMIS_LANE_LIMITS] = { 0x02, 176, 24 },
};

/* Where each begins, in words from the start of its range. Limits are high alarm, then low. */
enum { TX_POWER = 0, BIAS = 8, RX_POWER = 16 };
enum { TEMPERATURE_LIMITS = 0, VOLTAGE_LIMITS = 4 };
enum { TX_LIMITS = 0, RX_LIMITS = 8 };

enum { MEASURES_BIAS = 1, MEASURES_TX = 2, MEASURES_RX = 4, BIAS_SCALE_SHIFT = 3 };

bool fs_cmis_has_light(const struct fs_port *port)
{
	static const struct fs_cable_bits is_flat = { 2, 0x80 };
	const struct fs_cable_layout *layout = fs_cable_layout(port);

	return layout == &fs_cable_layouts[FS_CMIS] && port->tables[FS_CABLE_LOWER] &&
	       !fs_cable_bits(port, is_flat) &&
	       fs_cable_bits(port, layout->technology) < FS_CABLE_FIRST_COPPER;
}

static unsigned word(const uint8_t *data, size_t index)
{
	return data[2 * index] << 8 | data[2 * index + 1];
}

static void decode_lanes(struct fs_cable *cable, const uint8_t *data)
{
	unsigned in_use = 0;

	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++) {
		cable->tx_power[lane] = word(data, TX_POWER + lane) / FS_STEPS_PER_MILLIWATT;
		cable->rx_power[lane] = word(data, RX_POWER + lane) / FS_STEPS_PER_MILLIWATT;
		cable->bias[lane] = word(data, BIAS + lane) / STEPS_PER_MILLIAMPERE;
		if (cable->tx_power[lane] > 0 || cable->rx_power[lane] > 0 || cable->bias[lane] > 0)
			in_use |= 1U << lane;
	}
	/* A module with four lanes leaves the other four at 0. */
	cable->rx_known = cable->tx_known = in_use > 0xf ? 0xff : in_use ? 0xf : 0;
}

static void decode_monitors(struct fs_cable *cable, unsigned monitors)
{
	if (!monitors)
		return;
	if (!(monitors & MEASURES_TX))
		cable->tx_known = 0;
	if (!(monitors & MEASURES_RX))
		cable->rx_known = 0;
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		cable->bias[lane] *=
			monitors & MEASURES_BIAS ? 1 << (monitors >> BIAS_SCALE_SHIFT & 3) : 0;
}

/* Whether the module has such limits. */
static bool decode_limits(const uint8_t *data, size_t index, double steps, double *low,
			  double *high)
{
	if (word(data, index + 1) >= word(data, index))
		return false;
	*high = word(data, index) / steps;
	*low = word(data, index + 1) / steps;
	return true;
}

static void decode_module_limits(struct fs_cable *cable, const uint8_t *data)
{
	int16_t high = (int16_t)word(data, TEMPERATURE_LIMITS);
	int16_t low = (int16_t)word(data, TEMPERATURE_LIMITS + 1);

	if (low < high) {
		cable->temperature_high = high / FS_STEPS_PER_DEGREE;
		cable->temperature_low = low / FS_STEPS_PER_DEGREE;
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS | FS_CABLE_TEMPERATURE_LOW_LIMIT;
	}
	if (decode_limits(data, VOLTAGE_LIMITS, FS_STEPS_PER_VOLT, &cable->voltage_low,
			  &cable->voltage_high))
		cable->known |= FS_CABLE_VOLTAGE_LIMITS;
}

static void decode_lane_limits(struct fs_cable *cable, const uint8_t *data)
{
	if (decode_limits(data, TX_LIMITS, FS_STEPS_PER_MILLIWATT, &cable->tx_low, &cable->tx_high))
		cable->known |= FS_CABLE_TX_LIMITS;
	if (decode_limits(data, RX_LIMITS, FS_STEPS_PER_MILLIWATT, &cable->rx_low, &cable->rx_high))
		cable->known |= FS_CABLE_RX_LIMITS;
}

void fs_cmis_decode(struct fs_cable *cable, enum fs_cmis_piece piece, const uint8_t *data)
{
	if (piece == FS_CMIS_LANES)
		decode_lanes(cable, data);
	else if (piece == FS_CMIS_MONITORS)
		decode_monitors(cable, *data);
	else if (piece == FS_CMIS_MODULE_LIMITS)
		decode_module_limits(cable, data);
	else
		decode_lane_limits(cable, data);
}

#include "live/ib/register_decode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/bit_rates.h"
#include "model/cable_memory.h"
#include "wire/registers.h"

/* The magnitude that goes with no errors at all. */
enum { NO_ERRORS = 255 };

/* Negative if it is not given. Older firmware leaves the rates at zero, and only counts. */
static double rate_of(const uint8_t *data, enum fs_ber kind, uint64_t errors, uint64_t bits)
{
	unsigned coefficient = fs_bits_get(data, FS_STATISTICS_COEFFICIENT(kind));
	unsigned magnitude = fs_bits_get(data, FS_STATISTICS_MAGNITUDE(kind));

	if (magnitude && magnitude != NO_ERRORS && coefficient)
		return coefficient / pow(10, magnitude);
	if (errors && bits)
		return (double)errors / bits;
	return !errors && (magnitude || (bits && kind == FS_SYMBOL_BER)) ? 0 : -1;
}

bool fs_register_take_rates(struct fs_fabric *f, struct fs_port *port, const uint8_t *data)
{
	struct fs_bit_counts counts = {
		.ms = fs_bits_get(data, FS_STATISTICS_MS),
		.bits = fs_bits_get(data, FS_STATISTICS_BITS),
		.effective = fs_bits_get(data, FS_STATISTICS_EFFECTIVE_ERRORS),
		.symbol = fs_bits_get(data, FS_STATISTICS_SYMBOL_ERRORS),
		.bins_in_use = FS_MIN(fs_bits_get(data, FS_STATISTICS_FIRST_EMPTY_BIN), UINT8_MAX),
	};

	for (unsigned lane = 0; lane < FS_PHY_LANES; lane++) {
		counts.lanes[lane] = fs_bits_get(data, FS_STATISTICS_RAW_ERRORS(lane));
		counts.raw += counts.lanes[lane];
	}
	counts.raw = counts.raw ?: fs_bits_get(data, FS_STATISTICS_CORRECTED_BITS);
	struct fs_bit_errors rates = {
		rate_of(data, FS_RAW_BER, counts.raw, counts.bits),
		rate_of(data, FS_EFFECTIVE_BER, counts.effective, counts.bits),
		rate_of(data, FS_SYMBOL_BER, counts.symbol, counts.bits),
	};

	if ((rates.raw < 0 && rates.effective < 0 && rates.symbol < 0) ||
	    !fs_port_bit_errors(f, port) || !fs_port_bit_counts(f, port))
		return false;
	*port->bit_errors = rates;
	*port->bit_counts = counts;
	return true;
}

void fs_register_take_fec_mode(struct fs_phy *phy, const uint8_t *data)
{
	static const struct {
		uint8_t code, mode;
	} modes[] = {
		{ 0, FS_FEC_NONE },
		{ 1, FS_FEC_FIRE_CODE },
		{ 2, FS_FEC_RS_528 },
		{ 3, FS_FEC_LOW_LATENCY },
		{ 7, FS_FEC_RS_544 },
		{ 12, FS_FEC_RS_544_PLR },
		{ 13, FS_FEC_LOW_LATENCY_PLR },
		{ 14, FS_FEC_LOW_LATENCY_PLR },
	};

	phy->known |= FS_PHY_FEC_MODE;
	phy->fec_mode = FS_FEC_UNKNOWN;
	for (size_t i = 0; i < FS_COUNT(modes); i++)
		if (modes[i].code == fs_bits_get(data, FS_OPERATION_FEC))
			phy->fec_mode = modes[i].mode;
}

/* Without its padding, which may be at either end; NULL if nothing is left. */
static const char *text_of(struct fs_fabric *f, const char *earlier, const uint8_t *start,
			   size_t size)
{
	const char *text = (const char *)start;

	for (; size && (!*text || *text == ' '); size--)
		text++;
	for (size = strnlen(text, size); size && text[size - 1] == ' ';)
		size--;
	/* A monitor reads the same text again and again, and an arena only grows. */
	if (earlier && strlen(earlier) == size && !memcmp(earlier, text, size))
		return earlier;
	return size ? fs_arena_strndup(&f->arena, text, size) : NULL;
}

void fs_register_take_status(struct fs_fabric *f, struct fs_phy *phy, const uint8_t *data)
{
	phy->known |= FS_PHY_STATUS;
	phy->status_code = fs_bits_get(data, FS_STATUS_CODE);
	phy->status_text = text_of(f, phy->status_text, data + FS_STATUS_TEXT,
				   FS_REGISTER_BLOCK_SIZE - FS_STATUS_TEXT);
}

void fs_register_take_link_down(struct fs_phy *phy, const uint8_t *data)
{
	unsigned blame = fs_bits_get(data, FS_LINK_DOWN_BLAME);

	phy->known |= FS_PHY_LINK_DOWN;
	phy->dropper = blame <= FS_DROPPED_THERE ? blame : FS_DROPPER_UNKNOWN;
	phy->local_reason = fs_bits_get(data, FS_LINK_DOWN_LOCAL_REASON);
	phy->remote_reason = fs_bits_get(data, FS_LINK_DOWN_REMOTE_REASON);
}

void fs_register_take_link_counts(struct fs_phy *phy, const uint8_t *data)
{
	phy->link_downs = fs_bits_get(data, FS_PHYSICAL_LINK_DOWNS);
	phy->recoveries = fs_bits_get(data, FS_PHYSICAL_RECOVERIES);
}

void fs_register_take_bin_ranges(struct fs_phy *phy, const uint8_t *data)
{
	/* By kind of histogram: none, RS(544,514), the low-latency codes, RS(528,514). */
	static const uint8_t correctable[] = { 0, 15, 7, 7 };
	unsigned kind = fs_bits_get(data, FS_PPHCR_KIND);

	phy->correctable = kind < FS_COUNT(correctable) ? correctable[kind] : 0;
	phy->bin_count = FS_MIN(fs_bits_get(data, FS_PPHCR_BIN_COUNT), FS_PHY_BINS);
	/* Each bin stands for at least one error more than the one before it. */
	for (unsigned bin = 0; bin < phy->bin_count; bin++)
		phy->bin_top[bin] = FS_MAX(fs_bits_get(data, FS_PPHCR_BIN_TOP(bin)),
					   bin ? phy->bin_top[bin - 1] + 1U : 0);
}

void fs_register_take_histogram(struct fs_phy *phy, const uint8_t *data)
{
	phy->known |= FS_PHY_HISTOGRAM;
	for (unsigned bin = 0; bin < phy->bin_count; bin++)
		phy->bins[bin] = fs_bits_get(data, FS_HISTOGRAM_BIN(bin));
}

void fs_register_take_retransmissions(struct fs_phy *phy, const uint8_t *data)
{
	phy->known |= FS_PHY_RETRANSMISSIONS;
	phy->sent = fs_bits_get(data, FS_PLR_SENT);
	phy->resent = fs_bits_get(data, FS_PLR_SENT_AGAIN);
}

struct fs_lane_map fs_register_take_lanes(struct fs_phy *phy, const uint8_t *data)
{
	struct fs_lane_map map = { fs_bits_get(data, FS_PMLP_WIDTH) };
	unsigned rx_used = 0, tx_used = 0;

	if (!map.width || map.width > FS_CABLE_LANES)
		return (struct fs_lane_map){ 0 };
	phy->cage = fs_bits_get(data, FS_PMLP_MODULE(0)) + 1;
	for (unsigned lane = 0; lane < map.width; lane++) {
		map.tx[lane] = fs_bits_get(data, FS_PMLP_TX_LANE(lane));
		map.rx[lane] = fs_bits_get(data, FS_PMLP_HAS_RX_LANES)
				       ? fs_bits_get(data, FS_PMLP_RX_LANE(lane))
				       : map.tx[lane];
		rx_used |= 1U << map.rx[lane];
		tx_used |= 1U << map.tx[lane];
	}
	bool is_sound = (rx_used | tx_used) >> FS_CABLE_LANES == 0 &&
			__builtin_popcount(rx_used) == map.width &&
			__builtin_popcount(tx_used) == map.width;

	return is_sound && !fs_bits_get(data, FS_PMLP_HAS_NO_LANES) ? map
								    : (struct fs_lane_map){ 0 };
}

enum module_type { ACTIVE_CABLE = 1, SEPARABLE = 2, PASSIVE = 3, UNPLUGGED = 4, CO_PACKAGED = 6 };
enum module_form { QSFP28, QSFP_PLUS, SFP_DD = 5, QSFP_DD, QSFP_CMIS, OSFP, DSFP = 10 };

static bool is_cmis(unsigned form)
{
	return (form >= SFP_DD && form <= OSFP) || form == DSFP;
}

static enum fs_medium medium_of(const uint8_t *data)
{
	/* SFF-8636 keeps the kind of transmitter in the upper half of the byte. */
	unsigned transmitter = fs_bits_get(data, FS_MODULE_TRANSMITTER) >>
			       (is_cmis(fs_bits_get(data, FS_MODULE_FORM)) ? 0 : 4);
	enum { LAST_COPPER = 15 };

	switch (fs_bits_get(data, FS_MODULE_TYPE)) {
	case ACTIVE_CABLE:
		return transmitter >= FS_CABLE_FIRST_COPPER && transmitter <= LAST_COPPER
			       ? FS_COPPER
			       : FS_OPTICAL_CABLE;
	case SEPARABLE:
	case CO_PACKAGED:
		return FS_TRANSCEIVER;
	case PASSIVE:
		return FS_COPPER;
	default:
		return FS_MEDIUM_UNKNOWN;
	}
}

static uint32_t length_cm(const uint8_t *data)
{
	static const uint32_t units[] = { 10, 100, 1000, 10000 };
	unsigned length = fs_bits_get(data, FS_MODULE_LENGTH);

	if (is_cmis(fs_bits_get(data, FS_MODULE_FORM)))
		return (length & 0x3f) * units[length >> 6];
	return length * 100;
}

static int signed_at(const uint8_t *data, struct fs_bits field)
{
	return (int16_t)fs_bits_get(data, field);
}

static void take_temperature_and_voltage(struct fs_cable *cable, const uint8_t *data)
{
	const double per_degree = 256, per_volt = 1e4;

	cable->temperature = signed_at(data, FS_MODULE_TEMPERATURE) / per_degree;
	cable->temperature_high =
		signed_at(data, FS_MODULE_HIGH(FS_LIMITS_TEMPERATURE)) / per_degree;
	cable->temperature_low = signed_at(data, FS_MODULE_LOW(FS_LIMITS_TEMPERATURE)) / per_degree;
	cable->voltage = fs_bits_get(data, FS_MODULE_VOLTAGE) / per_volt;
	cable->voltage_high = fs_bits_get(data, FS_MODULE_HIGH(FS_LIMITS_VOLTAGE)) / per_volt;
	cable->voltage_low = fs_bits_get(data, FS_MODULE_LOW(FS_LIMITS_VOLTAGE)) / per_volt;
	/* A module without such a sensor gives zero. */
	cable->known |= (cable->temperature ? FS_CABLE_TEMPERATURE : 0) |
			(cable->temperature_high > 0
				 ? FS_CABLE_TEMPERATURE_LIMITS | FS_CABLE_TEMPERATURE_LOW_LIMIT
				 : 0) |
			(cable->voltage ? FS_CABLE_VOLTAGE : 0) |
			(cable->voltage_high ? FS_CABLE_VOLTAGE_LIMITS : 0);
}

enum power_unit { NO_UNIT, WHOLE_DBM, MICROWATTS };

/*
 * Older firmware ignores our wish for microwatts, and does not say so. No module sends or allows
 * 40 dBm, and none has an upper limit below 40 microwatts, so the numbers themselves tell.
 */
static enum power_unit unit_of(const uint8_t *data)
{
	enum { BORDER = 40 };
	unsigned high = fs_bits_get(data, FS_MODULE_HIGH(FS_LIMITS_RX));

	if (high || fs_bits_get(data, FS_MODULE_LOW(FS_LIMITS_RX)))
		return abs((int16_t)high) < BORDER ? WHOLE_DBM : MICROWATTS;
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		if (signed_at(data, FS_MODULE_LANE(FS_MODULE_TX, lane)) > BORDER ||
		    signed_at(data, FS_MODULE_LANE(FS_MODULE_RX, lane)) > BORDER)
			return MICROWATTS;
	return NO_UNIT;
}

static double milliwatts(const uint8_t *data, struct fs_bits field, enum power_unit unit)
{
	return unit == MICROWATTS ? fs_bits_get(data, field) / 1e3
				  : pow(10, fmin(signed_at(data, field), 40) / 10);
}

static void take_light(struct fs_cable *cable, const struct fs_lane_map *lanes, const uint8_t *data)
{
	enum power_unit unit = unit_of(data);
	double bias_unit = 0.002 * (1U << fs_bits_get(data, FS_MODULE_BIAS_FACTOR));
	bool tells_tx = fs_bits_get(data, FS_MODULE_HIGH(FS_LIMITS_TX)) ||
			fs_bits_get(data, FS_MODULE_LOW(FS_LIMITS_TX));

	if (!unit)
		return;
	if (fs_bits_get(data, FS_MODULE_HIGH(FS_LIMITS_RX)) ||
	    fs_bits_get(data, FS_MODULE_LOW(FS_LIMITS_RX))) {
		cable->known |= FS_CABLE_RX_LIMITS;
		cable->rx_high = milliwatts(data, FS_MODULE_HIGH(FS_LIMITS_RX), unit);
		cable->rx_low = milliwatts(data, FS_MODULE_LOW(FS_LIMITS_RX), unit);
	}
	if (tells_tx) {
		cable->known |= FS_CABLE_TX_LIMITS;
		cable->tx_high = milliwatts(data, FS_MODULE_HIGH(FS_LIMITS_TX), unit);
		cable->tx_low = milliwatts(data, FS_MODULE_LOW(FS_LIMITS_TX), unit);
	}
	for (unsigned lane = 0; lane < lanes->width; lane++) {
		struct fs_bits tx = FS_MODULE_LANE(FS_MODULE_TX, lanes->tx[lane]);

		cable->rx_power[lane] =
			milliwatts(data, FS_MODULE_LANE(FS_MODULE_RX, lanes->rx[lane]), unit);
		cable->tx_power[lane] = milliwatts(data, tx, unit);
		cable->bias[lane] = bias_unit * fs_bits_get(data, FS_MODULE_LANE(FS_MODULE_BIAS,
										 lanes->tx[lane]));
		/* Many modules do not measure what they send, and give zeros. */
		tells_tx |= fs_bits_get(data, tx) != 0;
	}
	cable->rx_known = (1U << lanes->width) - 1;
	cable->tx_known = tells_tx ? cable->rx_known : 0;
}

bool fs_register_take_module(struct fs_fabric *f, struct fs_port *port,
			     const struct fs_lane_map *lanes, const uint8_t *data)
{
	const struct fs_cable old = port->cable ? *port->cable : (struct fs_cable){ 0 };
	unsigned type = fs_bits_get(data, FS_MODULE_TYPE), form = fs_bits_get(data, FS_MODULE_FORM);
	struct fs_cable cable = {
		.vendor = text_of(f, old.vendor, data + FS_MODULE_VENDOR, FS_CABLE_TEXT_SIZE),
		.part = text_of(f, old.part, data + FS_MODULE_PART, FS_CABLE_TEXT_SIZE),
		.serial = text_of(f, old.serial, data + FS_MODULE_SERIAL, FS_CABLE_TEXT_SIZE),
		.revision = text_of(f, old.revision, data + FS_MODULE_REVISION, sizeof(uint32_t)),
		.length_cm = length_cm(data),
		.medium = medium_of(data),
	};

	if ((type == UNPLUGGED || port->phy) && fs_port_phy(f, port)) {
		port->phy->is_cage_empty = type == UNPLUGGED;
		port->phy->known |= FS_PHY_MODULE;
	}
	if (type == UNPLUGGED) {
		port->cable = NULL;
		return true;
	}
	if ((!cable.medium && !cable.vendor && !cable.serial) || !fs_port_cable(f, port))
		return false;
	take_temperature_and_voltage(&cable, data);
	bool has_eight = form == QSFP_DD || form == OSFP;
	struct fs_lane_map all = { has_eight ? 8 : 4,
				   { 0, 1, 2, 3, 4, 5, 6, 7 },
				   { 0, 1, 2, 3, 4, 5, 6, 7 } };

	cable.is_mapped = lanes && lanes->width;
	if (cable.medium != FS_COPPER && lanes)
		take_light(&cable, cable.is_mapped ? lanes : &all, data);
	if (port->phy && cable.is_mapped)
		port->phy->has_twin =
			has_eight && lanes->width < all.width && fs_port_on_switch(f, port);
	*port->cable = cable;
	return true;
}

void fs_register_take_temperature(struct fs_node *node, const uint8_t *data)
{
	const double per_degree = 8;
	int reading = signed_at(data, FS_MTMP_TEMPERATURE);

	if (!reading)
		return;
	node->temperature = (int16_t)lround(reading / per_degree);
	node->flags |= FS_NODE_HAS_TEMPERATURE;
}

void fs_register_take_fan_alarms(struct fs_node *node, const uint8_t *data)
{
	node->has_fans = true;
	node->slow_fans = fs_bits_get(data, FS_FORE_TOO_SLOW);
	node->fast_fans = fs_bits_get(data, FS_FORE_TOO_FAST);
}

void fs_register_take_fans_present(struct fs_node *node, const uint8_t *data)
{
	node->slow_fans &= fs_bits_get(data, FS_MFCR_FANS_PRESENT);
	node->fast_fans &= fs_bits_get(data, FS_MFCR_FANS_PRESENT);
}

#include "model/bit_rates.h"

#include <math.h>

#include "model/ports.h"

double fs_bit_counts_bits(const struct fs_fabric *f, const struct fs_port *port,
			  const struct fs_bit_counts *counts)
{
	struct fs_link_rate rate = fs_link_rate(f, port);

	if (!counts || counts->bits)
		return counts ? counts->bits : 0;
	return counts->ms * 1e6 * fs_width_lanes(rate.width) *
	       fs_lane_signal_gbps(f->technology, rate.speed);
}

double fs_bit_counts_errors(const struct fs_bit_counts *counts, enum fs_ber kind)
{
	return kind == FS_RAW_BER	  ? counts->raw
	       : kind == FS_EFFECTIVE_BER ? counts->effective
					  : counts->symbol;
}

static double given_rate(const struct fs_bit_errors *rates, enum fs_ber kind)
{
	if (!rates)
		return NAN;
	double rate = kind == FS_RAW_BER	 ? rates->raw
		      : kind == FS_EFFECTIVE_BER ? rates->effective
						 : rates->symbol;

	return rate < 0 ? NAN : rate;
}

struct fs_bit_rate fs_bit_rate(const struct fs_fabric *f, const struct fs_port *port,
			       enum fs_ber kind, double limit)
{
	double lifetime = given_rate(port->bit_errors, kind);
	double recent_bits = fs_bit_counts_bits(f, port, port->bit_growth);
	double errors = recent_bits ? fs_bit_counts_errors(port->bit_growth, kind) : 0;
	/* A count that stays at zero beside a rate is one that this firmware does not keep. */
	bool is_counted = port->bit_counts &&
			  (fs_bit_counts_errors(port->bit_counts, kind) || !(lifetime > 0));

	if (recent_bits && is_counted && !isnan(lifetime) &&
	    fmax(errors, recent_bits * fmax(limit, lifetime)) >= FS_FEWEST_BIT_ERRORS)
		return (struct fs_bit_rate){ errors / recent_bits, recent_bits, lifetime, true };
	return (struct fs_bit_rate){ lifetime, fs_bit_counts_bits(f, port, port->bit_counts),
				     lifetime };
}

bool fs_bit_rate_exceeds(struct fs_bit_rate rate, double limit)
{
	/* Limits and the device's rates are decimal, and may differ in the last place as doubles.
	 */
	if (!(rate.value > limit * (1 + 1e-9)))
		return false;
	double errors = rate.value * rate.bits, allowed = limit * rate.bits;

	return !rate.bits ||
	       (errors >= FS_FEWEST_BIT_ERRORS && errors > allowed + 3 * sqrt(allowed));
}

struct fs_lane_rate fs_worst_lane(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_bit_rate whole = fs_bit_rate(f, port, FS_RAW_BER, NAN);
	const struct fs_bit_counts *counts = whole.is_recent ? port->bit_growth : port->bit_counts;
	unsigned lanes = FS_MIN(fs_port_lanes(port) ?: fs_width_lanes(fs_link_rate(f, port).width),
				FS_PHY_LANES);
	struct fs_lane_rate worst = { .rate = { NAN, 0, NAN }, .others = NAN };
	uint64_t sorted[FS_PHY_LANES];

	if (!counts || lanes < 2 || !whole.bits)
		return worst;
	for (unsigned lane = 0; lane < lanes; lane++) {
		unsigned at = lane;

		for (; at && sorted[at - 1] > counts->lanes[lane]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = counts->lanes[lane];
		if (counts->lanes[lane] > counts->lanes[worst.lane])
			worst.lane = lane;
	}
	uint64_t median = sorted[(lanes - 1) / 2];

	worst.rate.bits = whole.bits / lanes;
	worst.rate.value = worst.rate.lifetime = counts->lanes[worst.lane] / worst.rate.bits;
	worst.rate.is_recent = whole.is_recent;
	worst.others = median / worst.rate.bits;
	return worst;
}

static enum fs_medium medium_at(const struct fs_port *port)
{
	return port && port->cable ? port->cable->medium : FS_MEDIUM_UNKNOWN;
}

enum fs_medium fs_link_medium(const struct fs_fabric *f, const struct fs_port *port)
{
	return medium_at(port) ?: medium_at(fs_port_peer(f, port));
}

enum { HDR_CHIP = 1, NDR_CHIP = 2, ANY_CHIP = 3 };

#define CODE(name) (1 << FS_FEC_##name)
#define WITH_PLR (CODE(RS_544_PLR) | CODE(LOW_LATENCY_PLR))

/*
 * NVIDIA's error levels, version V06 of May 2023 (Field_BER_Thresholds.csv of ufm_sdk_3.0). We take
 * its 16 nm chips to be those that cannot do NDR, and its 7 nm chips those that can.
 */
static const struct row {
	uint8_t chips;
	uint16_t speed, codes;
	double raw_copper, raw_optical, effective, symbol;
} rows[] = {
	{ NDR_CHIP, FS_NDR, WITH_PLR, 1e-6, 1e-5, 1e-11, 1e-14 },
	{ NDR_CHIP, FS_NDR, CODE(RS_544), 1e-7, 1e-5, 1e-13, 1e-13 },
	{ NDR_CHIP, FS_HDR, WITH_PLR, 1e-7, 1e-7, 1e-13, 1e-14 },
	{ NDR_CHIP, FS_HDR, CODE(RS_544), 1e-7, 1e-7, 1e-13, 1e-13 },
	{ NDR_CHIP, FS_EDR, CODE(RS_528) | CODE(LOW_LATENCY), 1e-12, 1e-12, 1e-13, 1e-13 },
	{ HDR_CHIP, FS_HDR, WITH_PLR | CODE(RS_544) | CODE(LOW_LATENCY), 1e-5, 1e-5, 1e-13, 1e-13 },
	{ HDR_CHIP, FS_EDR, CODE(RS_528), 1e-9, 1e-9, 1e-13, 1e-13 },
	{ HDR_CHIP, FS_EDR, CODE(LOW_LATENCY), 1e-12, 1e-12, 1e-13, 1e-13 },
	{ ANY_CHIP, FS_EDR, CODE(NONE), 1e-13, 1e-13, 1e-13, 1e-13 },
};

/*
 * Ethernet promises 1e-12 after correction (IEEE 802.3), and RS(544,514) keeps that up to a raw
 * rate of 2.4e-4. The raw limit is NDR's, whose lanes are the same. Acceptance tests often ask for
 * 1e-7.
 */
static const struct fs_ber_limits limits_of_whole_links = {
	.strictest = { 1e-5, 1e-12, 1e-12 },
	.mildest = { 1e-5, 1e-12, 1e-12 },
	.weak_raw = 1e-7,
};

static unsigned chip_at(const struct fs_port *port)
{
	if (port && port->speed_active >= FS_NDR)
		return NDR_CHIP;
	if (!port || !port->speed_supported)
		return ANY_CHIP;
	return port->speed_supported >= FS_NDR ? NDR_CHIP : HDR_CHIP;
}

static void admit(struct fs_ber_limits *limits, enum fs_ber kind, double limit)
{
	limits->strictest[kind] = fmin(limits->strictest[kind], limit);
	limits->mildest[kind] = fmax(limits->mildest[kind], limit);
}

struct fs_ber_limits fs_ber_limits(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_ber_limits limits = { { NAN, NAN, NAN }, { NAN, NAN, NAN } };

	if (fs_technology(f->technology)->rates_whole_links)
		return limits_of_whole_links;
	unsigned speed = f->technology == FS_INFINIBAND ? fs_link_rate(f, port).speed : 0;
	unsigned chips = chip_at(port) | chip_at(fs_port_peer(f, port));
	enum fs_fec_mode code = fs_link_fec_mode(f, port);
	enum fs_medium medium = fs_link_medium(f, port);

	for (const struct row *row = rows; row < rows + FS_COUNT(rows); row++) {
		if (row->speed != speed || !(row->chips & chips) ||
		    (code != FS_FEC_UNKNOWN && !(row->codes >> code & 1)))
			continue;
		if (medium != FS_OPTICAL_CABLE && medium != FS_TRANSCEIVER)
			admit(&limits, FS_RAW_BER, row->raw_copper);
		if (medium != FS_COPPER)
			admit(&limits, FS_RAW_BER, row->raw_optical);
		admit(&limits, FS_EFFECTIVE_BER, row->effective);
		admit(&limits, FS_SYMBOL_BER, row->symbol);
	}
	return limits;
}

double fs_ber_limit_or_guess(const struct fs_ber_limits *limits, enum fs_ber kind)
{
	static const double of_ndr[] = { 1e-5, 1e-11, 1e-14 };

	return isnan(limits->mildest[kind]) ? of_ndr[kind] : limits->mildest[kind];
}

bool fs_phy_is_suspect(const struct fs_fabric *f, const struct fs_port *port)
{
	enum { HIGH_BIN = 12 }; /* of 15 */

	if (!port->bit_errors)
		return false;
	struct fs_ber_limits limits = fs_ber_limits(f, port);

	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++) {
		double limit = FS_BER_WARNING_SHARE * fs_ber_limit_or_guess(&limits, kind);

		if (fs_bit_rate_exceeds(fs_bit_rate(f, port, kind, limit), limit))
			return true;
	}
	struct fs_lane_rate worst = fs_worst_lane(f, port);

	if (worst.rate.value > FS_BAD_LANE_FACTOR * worst.others &&
	    fs_bit_rate_exceeds(worst.rate, fmin(limits.strictest[FS_RAW_BER],
						 fs_ber_limit_or_guess(&limits, FS_RAW_BER))))
		return true;
	return port->bit_counts && port->bit_counts->bins_in_use > HIGH_BIN &&
	       !fs_fec_retransmits(fs_link_fec_mode(f, port));
}

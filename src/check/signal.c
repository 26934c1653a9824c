#include "check/signal.h"

#include <math.h>

#include "model/phy_codes.h"
#include "model/ports.h"

enum {
	CRITICAL_FACTOR = 100, /* for a rate after correction, over its limit */
	/* In a production fabric of 30,458 ports, about 1 in 400 is this far above the median. */
	UNUSUAL_FACTOR = 250,
	FEWEST_CODEWORDS = 1000000,
	FEWEST_IN_HIGH_BINS = 3, /* a link's training can leave one or two */
};
/* NDR's limit. A raw rate below a tenth of copper's is normal on any link from HDR on. */
#define NO_LIMIT_RAW 1e-5
#define UNUSUAL_FROM 1e-7
/* Percent of the bandwidth. */
#define RESENT_LIMIT 0.1
#define RESENT_CRITICAL 5.0
/* Of the symbols that the code can mend: 12 of 15. A sound link was seen to reach 8. */
#define HIGH_BIN_SHARE 0.8

static double badness_of(double start, double value, double limit)
{
	return fmin(start + log10(value / limit), 10);
}

static struct fs_sign judge_rate(const struct fs_fabric *f, const struct fs_port *port,
				 enum fs_ber kind, double limit)
{
	struct fs_bit_rate rate = fs_bit_rate(f, port, kind, limit);
	struct fs_sign sign = { .value = rate.value,
				.limit = limit,
				.other = rate.lifetime,
				.is_recent = rate.is_recent };

	if (fs_bit_rate_exceeds(rate, limit)) {
		sign.level =
			kind != FS_RAW_BER && fs_bit_rate_exceeds(rate, CRITICAL_FACTOR * limit)
				? FS_SIGN_CRITICAL
				: FS_SIGN_BEYOND;
		sign.badness = badness_of(3 + kind, rate.value, limit);
	} else if (fs_bit_rate_exceeds(rate, FS_BER_WARNING_SHARE * limit)) {
		sign.level = FS_SIGN_NEAR;
		sign.badness = 1 + rate.value / limit;
	} else if (rate.is_recent && rate.lifetime > limit) {
		sign.level = FS_SIGN_OLD;
		sign.badness = 0.5;
	}
	return sign;
}

static void compare_raw(const struct fs_fabric *f, const struct fs_port *port, struct fs_sign *sign,
			double usual)
{
	struct fs_bit_rate rate = fs_bit_rate(f, port, FS_RAW_BER, sign->limit);

	if (sign->level > FS_SIGN_OLD || isnan(usual) ||
	    !fs_bit_rate_exceeds(rate, fmax(UNUSUAL_FACTOR * usual, UNUSUAL_FROM)))
		return;
	bool is_beyond = isnan(sign->limit) && fs_bit_rate_exceeds(rate, NO_LIMIT_RAW);

	sign->level = is_beyond ? FS_SIGN_BEYOND : FS_SIGN_UNUSUAL;
	sign->badness = is_beyond ? badness_of(3, rate.value, NO_LIMIT_RAW)
				  : 1 + fmin(rate.value / NO_LIMIT_RAW, 0.5);
	sign->other = usual;
}

/* The port's rate is the mean of its lanes', which hides one bad lane by up to their number. */
static struct fs_sign judge_lanes(const struct fs_fabric *f, const struct fs_port *port,
				  double limit)
{
	struct fs_lane_rate worst = fs_worst_lane(f, port);
	struct fs_sign sign = { .value = worst.rate.value,
				.limit = limit,
				.other = worst.others,
				.lane = worst.lane,
				.is_recent = worst.rate.is_recent };

	if (!(worst.rate.value > FS_BAD_LANE_FACTOR * worst.others))
		return sign;
	if (fs_bit_rate_exceeds(worst.rate, limit)) {
		sign.level = FS_SIGN_BEYOND;
		sign.badness = badness_of(2, worst.rate.value, limit);
	} else if (fs_bit_rate_exceeds(worst.rate, FS_BER_NORMAL_SHARE * limit)) {
		sign.level = FS_SIGN_UNUSUAL;
		sign.badness = 1;
	}
	return sign;
}

static struct fs_sign judge_histogram(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_phy *phy = port->phy;
	struct fs_sign sign = { .value = fs_phy_highest_bin(phy, false) };
	double all = 0, high = 0, new_all = 0, new_high = 0;

	if (sign.value < 0 || !phy->correctable)
		return sign;
	sign.limit = phy->correctable;
	for (unsigned bin = 0; bin < FS_MIN(phy->bin_count, FS_PHY_BINS); bin++) {
		/* A bin that covers a range may hold only codewords of its lowest count. */
		bool is_high = bin && phy->bin_top[bin - 1] + 1 >= HIGH_BIN_SHARE * sign.limit;

		all += phy->bins[bin];
		high += is_high ? phy->bins[bin] : 0;
		new_all += phy->grown & FS_PHY_HISTOGRAM ? phy->new_bins[bin] : 0;
		new_high += is_high && phy->grown & FS_PHY_HISTOGRAM ? phy->new_bins[bin] : 0;
	}
	if (high < FEWEST_IN_HIGH_BINS)
		return sign;
	enum fs_fec_mode code = fs_link_fec_mode(f, port);

	sign.is_recent = new_high > 0;
	sign.other = new_high;
	if (!new_high && high / all * new_all >= 2 * FEWEST_IN_HIGH_BINS)
		sign.level = FS_SIGN_OLD;
	else /* with retransmission, a codeword that cannot be mended costs no packet */
		sign.level = code == FS_FEC_UNKNOWN || fs_fec_retransmits(code) ? FS_SIGN_NEAR
										: FS_SIGN_BEYOND;
	sign.badness = sign.level == FS_SIGN_BEYOND ? 3 + sign.is_recent : 0.5;
	return sign;
}

/* The far end sends again what this one could not mend. */
static struct fs_sign judge_retransmissions(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *sender = fs_port_peer(f, port) ?: port;
	const struct fs_phy *phy = sender->phy;
	struct fs_sign sign = { .limit = RESENT_LIMIT };

	if (!phy || !(phy->known & FS_PHY_RETRANSMISSIONS) || phy->sent < FEWEST_CODEWORDS)
		return sign;
	sign.is_recent = phy->grown & FS_PHY_RETRANSMISSIONS && phy->new_sent >= FEWEST_CODEWORDS;
	sign.other = 100.0 * phy->resent / phy->sent;
	sign.value = sign.is_recent ? 100.0 * phy->new_resent / phy->new_sent : sign.other;
	if (sign.value > RESENT_LIMIT) {
		sign.level = sign.value >= RESENT_CRITICAL ? FS_SIGN_CRITICAL : FS_SIGN_BEYOND;
		sign.badness = badness_of(4, sign.value, RESENT_LIMIT);
	} else if (sign.other > RESENT_LIMIT) {
		sign.level = FS_SIGN_OLD;
		sign.badness = 0.5;
	}
	return sign;
}

static struct fs_sign judge_status(const struct fs_port *port)
{
	const struct fs_phy *phy = port->phy;

	if (!phy || !(phy->known & FS_PHY_STATUS) ||
	    fs_port_status(phy->status_code).kind != FS_STATUS_POOR_SIGNAL)
		return (struct fs_sign){ FS_SIGN_NONE };
	return (struct fs_sign){ FS_SIGN_BEYOND, .badness = 2, .value = phy->status_code };
}

/* Where the vendor gives no limit for a link, a rate can still be too high for any. */
static double outer_limit(const struct fs_fabric *f, const struct fs_port *port, enum fs_ber kind)
{
	/* The raw rate that RS(544,514) is designed for; and the vendor's mildest effective one. */
	const double most_raw = 2.4e-4, most_effective = 1e-11;
	unsigned speed = fs_link_rate(f, port).speed;

	if (kind == FS_SYMBOL_BER || (speed && speed < FS_HDR))
		return NAN;
	if (kind == FS_EFFECTIVE_BER)
		return most_effective;
	return speed > FS_NDR ? most_raw : NO_LIMIT_RAW;
}

static void judge_rates(const struct fs_check *c, const struct fs_port *port, double usual_raw,
			struct fs_signal *signal)
{
	const double own[] = { c->settings->raw_ber, c->settings->effective_ber,
			       c->settings->symbol_ber };
	struct fs_ber_limits limits = fs_ber_limits(c->f, port);

	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++) {
		double limit = own[kind] > 0 ? own[kind] : limits.mildest[kind];
		struct fs_sign *sign = &signal->signs[kind];

		*sign = judge_rate(c->f, port, kind, limit);
		if (isnan(limit)) {
			struct fs_sign outer =
				judge_rate(c->f, port, kind, outer_limit(c->f, port, kind));

			*sign = outer.level >= FS_SIGN_BEYOND ? outer : *sign;
		}
		signal->has_no_limits |= isnan(limit) && !isnan(sign->value);
		signal->has_unknown_limits |= !(own[kind] > 0) && sign->level < FS_SIGN_BEYOND &&
					      sign->value > limits.strictest[kind] &&
					      sign->value <= limit;
		if (kind != FS_RAW_BER && port->bit_counts && !sign->is_recent &&
		    fs_bit_rate(c->f, port, kind, limit).bits * limit < FS_BITS_TO_PASS)
			*(kind == FS_EFFECTIVE_BER ? &signal->has_too_few_bits
						   : &signal->has_too_few_for_symbols) = true;
	}
	struct fs_sign *raw = &signal->signs[FS_SIGN_RAW];

	compare_raw(c->f, port, raw, usual_raw);
	if (!raw->level && !(own[FS_RAW_BER] > 0) && limits.weak_raw &&
	    raw->value > limits.weak_raw) {
		raw->level = FS_SIGN_NEAR;
		raw->badness = 1 + raw->value / raw->limit;
	}
	double limit = signal->signs[FS_SIGN_RAW].limit;

	signal->signs[FS_SIGN_LANE] = judge_lanes(c->f, port, isnan(limit) ? NO_LIMIT_RAW : limit);
}

struct fs_signal fs_check_signal(const struct fs_check *c, const struct fs_port *receiver,
				 double usual_raw)
{
	struct fs_signal signal = { 0 };

	if (receiver->bit_errors)
		judge_rates(c, receiver, usual_raw, &signal);
	signal.signs[FS_SIGN_HISTOGRAM] = judge_histogram(c->f, receiver);
	signal.signs[FS_SIGN_RETRANSMISSION] = judge_retransmissions(c->f, receiver);
	signal.signs[FS_SIGN_STATUS] = judge_status(receiver);
	/* The firmware's word goes by the lifetime too, so a sound period outweighs it. */
	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++)
		if (signal.signs[kind].level == FS_SIGN_OLD)
			signal.signs[FS_SIGN_STATUS].level = FS_SIGN_NONE;
	for (enum fs_sign_kind kind = 0; kind < FS_SIGN_KINDS; kind++) {
		const struct fs_sign *sign = &signal.signs[kind],
				     *worst = &signal.signs[signal.worst];

		if (sign->level > worst->level ||
		    (sign->level == worst->level && sign->badness > worst->badness))
			signal.worst = kind;
	}
	return signal;
}

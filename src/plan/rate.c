/* Widths and speeds as people write them: "x4", "NDR 400G", "IB HDR100", "200000". */
#include <ctype.h>
#include <strings.h>

#include "plan/reader.h"
#include "util/scan.h"

enum {
	USUAL_LANES = 4,
	MIN_MBPS = 2000,    /* a bare number from here on is Mb/s: no link is that fast in Gb/s */
	MAX_GBPS = 4000,    /* well above 12 lanes of XDR */
	MIN_LINK_GBPS = 40, /* after a width, a lower rate can only be that of one lane */
};

/* What one cell says. Each is 0 if it does not. */
struct rate {
	unsigned lanes, speed;
	double gbps;
};

/* Takes one of `words`, unless more letters follow it. */
static bool scan_word(const char **at, const char *words)
{
	const char *text = fs_skip_blanks(*at);

	for (size_t size; (size = strcspn(words, " ")); words = fs_skip_blanks(words + size))
		if (!strncasecmp(text, words, size) && !isalpha((uint8_t)text[size])) {
			*at = text + size;
			return true;
		}
	return false;
}

/* Digits with a decimal point, and none of the signs, exponents and words of strtod(). */
static bool scan_amount(const char **at, double *amount)
{
	uint64_t whole;

	if (!fs_scan_decimal(at, &whole))
		return false;
	*amount = whole;
	if (**at == '.') {
		double place = 1;

		for (++*at; isdigit((uint8_t) * *at); ++*at) {
			place /= 10;
			*amount += (**at - '0') * place;
		}
	}
	return true;
}

static bool set_lanes(struct rate *rate, double lanes)
{
	if (rate->lanes || lanes > 12 || lanes > (unsigned)lanes || !fs_width_of_lanes(lanes))
		return false;
	rate->lanes = lanes;
	return true;
}

static bool read_amount(struct rate *rate, const char **at, double amount, bool bare_is_width)
{
	/* Bytes or bits? A plan that means bits could be passed by a link eight times too slow. */
	if (fs_starts_with(fs_skip_blanks(*at), "GB/s"))
		return false;
	if (scan_word(at, "lanes lane") || fs_scan_words(at, "\xc3\x97") ||
	    (strncasecmp(fs_skip_blanks(*at), "xdr", 3) != 0 && fs_scan_words(at, "x")))
		return set_lanes(rate, amount);
	if (scan_word(at, "mbit/s mb/s mbps mbit mb m"))
		amount /= 1000;
	else if (scan_word(at, "tbit/s tb/s tbps tbit tb t"))
		amount *= 1000;
	else if (!scan_word(at, "gbit/s gb/sec gb/s gbps gbit gbs gig gb g")) {
		if (bare_is_width)
			return set_lanes(rate, amount);
		amount /= amount >= MIN_MBPS ? 1000 : 1;
	}
	if (rate->gbps > 0 || amount < 1 || amount > MAX_GBPS)
		return false;
	rate->gbps = amount;
	return true;
}

/* "FDR10" is a speed of its own, but "HDR100" is HDR at 100 Gb/s. */
static unsigned scan_speed(const char **at)
{
	static const size_t lengths[] = { sizeof("FDR10") - 1, sizeof("HDR") - 1 };

	for (size_t i = 0; i < FS_COUNT(lengths); i++) {
		unsigned speed = fs_speed_of_name(*at, strnlen(*at, lengths[i]));

		if (speed && strnlen(*at, lengths[i]) == lengths[i]) {
			*at += lengths[i];
			return speed;
		}
	}
	return 0;
}

static bool read_term(struct rate *rate, const char **at, bool bare_is_width)
{
	unsigned speed = scan_speed(at);
	double amount;

	if (speed) {
		bool is_first = !rate->speed;

		rate->speed = speed;
		return is_first;
	}
	if (scan_word(at, "x"))
		return scan_amount(at, &amount) && set_lanes(rate, amount);
	if (scan_amount(at, &amount))
		return read_amount(rate, at, amount, bare_is_width);
	return scan_word(at, "infiniband ib omni-path omnipath opa cable link");
}

/* Decides whether a rate is the link's or a lane's. Returns why it cannot, or NULL. */
static const char *settle(struct fs_plan_row *row, const struct rate *rate)
{
	double signal = fs_lane_signal_gbps(FS_INFINIBAND, rate->speed);
	double data = fs_lane_data_gbps(FS_INFINIBAND, rate->speed);
	double lane_gbps = data, gbps = rate->gbps;

	if (rate->lanes > 1 && gbps > 0 && (rate->speed ? gbps <= signal : gbps < MIN_LINK_GBPS)) {
		lane_gbps = gbps;
		gbps = 0;
	} else if (rate->lanes > 1 && gbps > 0 && !rate->speed) {
		return "may give the rate of one lane or of the link";
	} else if (rate->speed && gbps > signal * (rate->lanes ?: row->lanes ?: USUAL_LANES)) {
		return "gives a rate that one port of that speed does not reach";
	} else if (gbps > 0) {
		lane_gbps = 0;
	}
	if (rate->lanes && row->lanes && rate->lanes != row->lanes)
		return "contradicts the width";
	row->lanes = rate->lanes ?: row->lanes;
	row->lane_gbps = FS_MAX(row->lane_gbps, (float)lane_gbps);
	row->gbps = FS_MAX(row->gbps, (float)gbps);
	return NULL;
}

const char *fs_plan_rate(struct fs_plan_row *row, const char *text, bool is_width)
{
	struct rate rate = { 0 };

	while (*(text += strspn(text, " \t\r\n-_/()[]@")))
		if (!read_term(&rate, &text, is_width))
			return "is not understood";
	return settle(row, &rate);
}

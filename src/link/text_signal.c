/* The rows of `link`'s screen that tell how good the signal is. Each column is one receiver's. */
#include <math.h>

#include "link/screen.h"
#include "model/bit_rates.h"
#include "model/light.h"

enum { BAR = 16, SCREEN_BINS = 6, SCREEN_SERIES = 4 };

static const char *span_of(struct fs_link_screen *s, uint64_t ms)
{
	double seconds = ms / 1e3;

	if (seconds < 120)
		return FS_CELL(s, "%.*f s", seconds < 10, seconds);
	if (seconds < 2 * 3600)
		return FS_CELL(s, "%.0f min", seconds / 60);
	return seconds < 48 * 3600 ? FS_CELL(s, "%.0f h", seconds / 3600)
				   : FS_CELL(s, "%.0f days", seconds / (24 * 3600));
}

static const char *counted_for(struct fs_link_screen *s, const struct fs_port *port,
			       FS_UNUSED unsigned which)
{
	if (!port->bit_errors)
		return NULL;
	if (!port->bit_counts || !port->bit_counts->ms)
		return "since the last clear";
	const char *text = FS_CELL(s, "over %s", span_of(s, port->bit_counts->ms));

	return port->bit_growth
		       ? FS_CELL(s, "%s; * the last %s", text, span_of(s, port->bit_growth->ms))
		       : text;
}

static const char *bit_rate(struct fs_link_screen *s, const struct fs_port *port, unsigned kind)
{
	struct fs_ber_limits limits = fs_ber_limits(s->f, port);
	double mildest = limits.mildest[kind], strictest = limits.strictest[kind];
	struct fs_bit_rate rate = fs_bit_rate(s->f, port, kind, mildest);

	if (isnan(rate.value))
		return NULL;
	const char *value =
		FS_CELL(s, "%s%s", fs_link_short_number(s, rate.value), rate.is_recent ? "*" : "");

	if (isnan(mildest))
		return value;
	return FS_CELL(s, "%-8s %s %s%s%s", value,
		       fs_bit_rate_exceeds(rate, mildest) ? "ABOVE" : "limit",
		       strictest < mildest ? fs_link_short_number(s, strictest) : "",
		       strictest < mildest ? " to " : "", fs_link_short_number(s, mildest));
}

/* One digit, so that four lanes fit a cell. */
static const char *lane_rates(struct fs_link_screen *s, const struct fs_port *port,
			      FS_UNUSED unsigned which)
{
	const char *text = NULL;
	double rate;

	for (unsigned lane = 0; !isnan(rate = fs_link_lane_rate(s->f, port, lane)); lane++) {
		double unit = rate > 0 ? pow(10, floor(log10(rate))) : 1;

		text = FS_CELL(s, "%s%s%s", text ?: "", text ? "  " : "",
			       fs_link_short_number(s, round(rate / unit) * unit));
	}
	return text;
}

static const char *resent(struct fs_link_screen *s, const struct fs_port *port,
			  FS_UNUSED unsigned which)
{
	double percent = fs_phy_figure(s->f, port, FS_FIGURE_RESENT);

	if (isnan(percent))
		return NULL;
	if (percent > 0 && percent < 0.001)
		return "under 0.001% of the codewords";
	return FS_CELL(s, "%.2g%% of the codewords", percent);
}

void fs_link_show_bit_errors(struct fs_link_screen *s)
{
	fs_link_row(s, "Bit error rates", counted_for, 0);
	fs_link_row(s, "  raw", bit_rate, FS_RAW_BER);
	fs_link_row(s, "  raw, by lane", lane_rates, 0);
	fs_link_row(s, "  effective", bit_rate, FS_EFFECTIVE_BER);
	fs_link_row(s, "  symbol", bit_rate, FS_SYMBOL_BER);
	fs_link_row(s, "Sent again", resent, 0);
}

static const struct fs_phy *histogram_of(const struct fs_port *port)
{
	return port && port->phy && port->phy->known & FS_PHY_HISTOGRAM ? port->phy : NULL;
}

static double codewords(const struct fs_phy *phy, const uint64_t *bins, unsigned low, unsigned high)
{
	double sum = 0;

	for (unsigned bin = 0; bin < FS_MIN(phy->bin_count, FS_PHY_BINS); bin++)
		if (phy->bin_top[bin] >= low && phy->bin_top[bin] <= high)
			sum += bins[bin];
	return sum;
}

static const char *short_count(struct fs_link_screen *s, double count)
{
	return count < 1e5 ? FS_CELL(s, "%.0f", count) : fs_link_short_number(s, count);
}

/* `range` holds the fewest wrong symbols in its low byte, and the most in its high one. */
static const char *bar(struct fs_link_screen *s, const struct fs_port *port, unsigned range)
{
	const struct fs_phy *phy = histogram_of(port);

	if (!phy)
		return NULL;
	double count = codewords(phy, phy->bins, range & 0xff, range >> 8);
	double growth = codewords(phy, phy->new_bins, range & 0xff, range >> 8);
	/* A mark for each digit of the count. */
	int length = count > 0 ? FS_MIN((int)log10(count) + 1, BAR) : 0;
	const char *text = FS_CELL(s, "%.*s%s%s", length, "################", length ? " " : "",
				   short_count(s, count));

	if (phy->grown & FS_PHY_HISTOGRAM && growth > 0)
		return FS_CELL(s, "%s +%s", text, short_count(s, growth));
	return text;
}

static void show_bins(struct fs_link_screen *s, unsigned low, unsigned high)
{
	fs_link_row(s, low == high ? FS_CELL(s, "  %u", low) : FS_CELL(s, "  %u to %u", low, high),
		    bar, high << 8 | low);
}

static const char *correctable(struct fs_link_screen *s, const struct fs_port *port,
			       FS_UNUSED unsigned which)
{
	const struct fs_phy *phy = histogram_of(port);

	if (!phy)
		return NULL;
	return phy->correctable ? FS_CELL(s, "codewords; FEC mends up to %u", phy->correctable)
				: "codewords";
}

/* The highest bins in use tell most, so it is the lowest that share a row. */
void fs_link_show_histogram(struct fs_link_screen *s)
{
	bool is_top[UINT8_MAX + 1] = { false };
	unsigned highest = 0, last = 0, rows = 0, low = 0;

	for (unsigned end = 0; end < 2; end++) {
		const struct fs_phy *phy = histogram_of(s->view->ends[end]);

		for (unsigned bin = 0; phy && bin < FS_MIN(phy->bin_count, FS_PHY_BINS); bin++) {
			is_top[phy->bin_top[bin]] = true;
			last = FS_MAX(last, phy->bin_top[bin]);
			highest = phy->bins[bin] ? FS_MAX(highest, phy->bin_top[bin]) : highest;
		}
	}
	if (!fs_link_row(s, "Wrong symbols", correctable, 0))
		return;
	for (unsigned top = 0; top <= highest; top++)
		rows += is_top[top];
	unsigned room = SCREEN_BINS - (highest < last);

	for (unsigned top = 0; top <= highest; top++) {
		if (!is_top[top] || (low && rows-- > room && !s->all))
			continue;
		show_bins(s, low, top);
		low = top + 1;
	}
	if (low <= last)
		show_bins(s, low, last);
}

static const char *dbm_if(struct fs_link_screen *s, bool is_known, double milliwatts)
{
	if (!is_known)
		return "-";
	return milliwatts < FS_LANE_DARK ? "dark" : FS_CELL(s, "%.1f", fs_dbm(milliwatts));
}

/* Without a peer, the port's own laser stands in the place of the other end's. */
static const struct fs_cable *sender_of(const struct fs_link_screen *s, const struct fs_port *port)
{
	return (fs_port_peer(s->f, port) ?: port)->cable;
}

static unsigned lit_lanes(const struct fs_link_screen *s, const struct fs_port *port)
{
	return (port->cable ? port->cable->rx_known : 0) |
	       (sender_of(s, port) ? sender_of(s, port)->tx_known : 0);
}

static const char *light_heading(struct fs_link_screen *s, const struct fs_port *port,
				 FS_UNUSED unsigned which)
{
	if (!lit_lanes(s, port))
		return NULL;
	return port->peer == FS_NONE ? "      sent    received" : "sent there    received  loss";
}

static const char *light(struct fs_link_screen *s, const struct fs_port *port, unsigned lane)
{
	const struct fs_cable *sender = sender_of(s, port), *own = port->cable;
	const struct fs_port *far = fs_port_peer(s->f, port);
	bool has_tx = sender && sender->tx_known >> lane & 1;
	bool has_rx = own && own->rx_known >> lane & 1;
	double tx = has_tx ? sender->tx_power[lane] : 0, rx = has_rx ? own->rx_power[lane] : 0;

	if (!has_tx && !has_rx)
		return NULL;
	const char *text = FS_CELL(s, "%10s  %10s", dbm_if(s, has_tx, tx), dbm_if(s, has_rx, rx));
	double loss = far ? fs_light_loss(far, port, lane) : NAN;

	return isnan(loss) || rx < FS_LANE_DARK ? text : FS_CELL(s, "%s %5.1f", text, loss);
}

static const char *limits_if(struct fs_link_screen *s, bool is_known, double low, double high)
{
	return is_known ? FS_CELL(s, "%.1f..%.1f", fs_dbm(low), fs_dbm(high)) : "-";
}

static const char *light_limits(struct fs_link_screen *s, const struct fs_port *port,
				FS_UNUSED unsigned which)
{
	static const struct fs_cable none;
	const struct fs_cable *sender = sender_of(s, port) ?: &none, *own = port->cable ?: &none;
	bool has_tx = sender->known & FS_CABLE_TX_LIMITS, has_rx = own->known & FS_CABLE_RX_LIMITS;

	if (!has_tx && !has_rx)
		return NULL;
	return FS_CELL(s, "%10s  %10s", limits_if(s, has_tx, sender->tx_low, sender->tx_high),
		       limits_if(s, has_rx, own->rx_low, own->rx_high));
}

static const char *bias(struct fs_link_screen *s, const struct fs_port *port,
			FS_UNUSED unsigned which)
{
	const struct fs_cable *cable = port->cable;
	const char *text = "";
	bool any = false;

	fs_for_each_bit(lane, cable ? cable->rx_known | cable->tx_known : 0) {
		text = FS_CELL(s, "%s%s%.1f", text, *text ? "  " : "", cable->bias[lane]);
		any |= cable->bias[lane] > 0;
	}
	return any ? text : NULL;
}

static const char *doubt_of_light(FS_UNUSED struct fs_link_screen *s, const struct fs_port *port,
				  FS_UNUSED unsigned which)
{
	const struct fs_cable *cable = port->cable;

	if (!cable || !cable->rx_known ||
	    (port->peer == FS_NONE && port->phys_state != FS_PHYS_LINK_UP))
		return NULL;
	fs_for_each_bit(lane, cable->rx_known)
		if (cable->rx_power[lane] >= FS_LANE_DARK)
			return NULL;
	return "dark, yet the link is up";
}

void fs_link_show_light(struct fs_link_screen *s)
{
	if (!fs_link_row(s, "Light, dBm", light_heading, 0))
		return;
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		fs_link_row(s, FS_CELL(s, "  lane %u", lane + 1), light, lane);
	fs_link_row(s, "  not trusted", doubt_of_light, 0);
	fs_link_row(s, "  alarm limits", light_limits, 0);
	if (s->all)
		fs_link_row(s, "  own bias, mA", bias, 0);
}

static const double *series_at(const struct fs_link_screen *s, const struct fs_port *port,
			       unsigned series)
{
	return s->view->trend.values[port != s->view->ends[0]][series];
}

static double height_of(unsigned series, double value)
{
	if (series >= FS_PHY_FIGURES)
		return log10(1 + value);
	if (!fs_link_series(series)->is_logarithmic)
		return value;
	return value > 0 ? log10(value) : NAN;
}

/* From the lowest to the highest step. A small change does not fill that range, or noise would. */
static const char *sparkline(struct fs_link_screen *s, unsigned series, const double *values)
{
	static const char marks[] = "_.-=*#";
	double low = series >= FS_PHY_FIGURES ? 0 : NAN, high = NAN;
	double least_range = series == FS_FIGURE_MODULE_TEMPERATURE   ? 10
			     : series >= FS_PHY_FIGURES		      ? 0.3
			     : fs_link_series(series)->is_logarithmic ? 2
								      : 5;
	char line[FS_LINK_STEPS + 1] = "";

	for (unsigned step = 0; step < FS_LINK_STEPS; step++) {
		low = fmin(low, height_of(series, values[step]));
		high = fmax(high, height_of(series, values[step]));
	}
	for (unsigned step = 0; step < FS_LINK_STEPS; step++) {
		double share =
			(height_of(series, values[step]) - low) / fmax(high - low, least_range);
		long level = share > 0 ? lround(share * (sizeof(marks) - 2)) : 0;

		/* Any error is more than none. */
		if (!level && values[step] > 0 &&
		    (series >= FS_PHY_FIGURES || fs_link_series(series)->is_logarithmic))
			level = 1;
		line[step] = (char)(isnan(values[step]) ? ' ' : marks[level]);
	}
	return FS_CELL(s, "%s", line);
}

static const char *figure(struct fs_link_screen *s, unsigned series, double value)
{
	return fs_link_series(series)->is_logarithmic ? fs_link_short_number(s, value)
						      : FS_CELL(s, "%.3g", value);
}

static const char *trend(struct fs_link_screen *s, const struct fs_port *port, unsigned series)
{
	const double *values = series_at(s, port, series);
	double first = NAN, last = NAN, sum = 0;

	for (unsigned step = 0; step < FS_LINK_STEPS; step++) {
		if (isnan(values[step]))
			continue;
		first = isnan(first) ? values[step] : first;
		last = values[step];
		sum += last;
	}
	if (isnan(first))
		return NULL;
	if (series >= FS_PHY_FIGURES)
		return FS_CELL(s, "%s %s in all", sparkline(s, series, values),
			       short_count(s, sum));
	return FS_CELL(s, "%s %s > %s", sparkline(s, series, values), figure(s, series, first),
		       figure(s, series, last));
}

/* Whether any step at either end is other than 0. */
static bool has_figures(const struct fs_link_screen *s, unsigned series)
{
	for (unsigned end = 0; end < 2; end++)
		for (unsigned step = 0; step < FS_LINK_STEPS; step++)
			if (fabs(s->view->trend.values[end][series][step]) > 0)
				return true;
	return false;
}

void fs_link_show_trend(struct fs_link_screen *s)
{
	static const struct {
		unsigned series;
		const char *label;
	} rows[] = {
		{ FS_SERIES_LINK_DOWNS, "  link-downs" },
		{ FS_SERIES_LINK_ERRORS, "  link errors" },
		{ FS_FIGURE_RAW_BER, "  raw rate" },
		{ FS_FIGURE_SYMBOL_BER, "  symbol rate" },
		{ FS_FIGURE_EFFECTIVE_BER, "  effective rate" },
		{ FS_FIGURE_RX_POWER, "  least light" },
		{ FS_FIGURE_HIGHEST_BIN, "  wrong symbols" },
		{ FS_FIGURE_RESENT, "  sent again, %" },
		{ FS_FIGURE_MODULE_TEMPERATURE, "  module's heat" },
	};
	const struct fs_link_trend *t = &s->view->trend;
	unsigned shown = 0;

	if (!t->end_ms)
		return;
	fs_sheet_row(&s->sheet, "Trend",
		     FS_CELL(s, "over the %s to %s", span_of(s, FS_MAX(t->end_ms - t->begin_ms, 0)),
			     fs_time_local(t->end_ms).text),
		     NULL);
	for (size_t i = 0; i < FS_COUNT(rows); i++)
		if (s->all || (shown < SCREEN_SERIES && has_figures(s, rows[i].series)))
			shown += fs_link_row(s, rows[i].label, trend, rows[i].series);
	if (!shown && !fs_link_row(s, "  link errors", trend, FS_SERIES_LINK_ERRORS))
		fs_sheet_row(&s->sheet, "", "perfmgr has no readings of this link", NULL);
}

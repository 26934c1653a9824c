#include "model/phy.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/bit_rates.h"
#include "model/ports.h"

void fs_bit_errors_merge(struct fs_bit_errors *into, const struct fs_bit_errors *from)
{
	into->raw = fmax(into->raw, from->raw);
	into->effective = fmax(into->effective, from->effective);
	into->symbol = fmax(into->symbol, from->symbol);
}

struct fs_phy *fs_port_phy(struct fs_fabric *f, struct fs_port *port)
{
	if (!port->phy)
		port->phy = FS_NEW(&f->arena, struct fs_phy, 1);
	return port->phy;
}

struct fs_bit_counts *fs_port_bit_counts(struct fs_fabric *f, struct fs_port *port)
{
	if (!port->bit_counts)
		port->bit_counts = FS_NEW(&f->arena, struct fs_bit_counts, 1);
	return port->bit_counts;
}

struct fs_bit_errors *fs_port_bit_errors(struct fs_fabric *f, struct fs_port *port)
{
	static const struct fs_bit_errors unknown = { -1, -1, -1 };

	if (!port->bit_errors)
		port->bit_errors = fs_arena_copy(&f->arena, &unknown, sizeof(unknown));
	return port->bit_errors;
}

unsigned fs_phy_known(const struct fs_fabric *f, const struct fs_port *port)
{
	return (port->phy ? port->phy->known : 0) | (port->bit_errors ? FS_PHY_RATES : 0) |
	       (port->cable ? FS_PHY_MODULE : 0) |
	       (fs_port_node(f, port)->flags & FS_NODE_HAS_TEMPERATURE ? FS_PHY_SENSORS : 0);
}

static bool has_fallen(const uint64_t *now, const uint64_t *before, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (now[i] < before[i])
			return true;
	return false;
}

static struct fs_bit_counts subtract(struct fs_bit_counts now, const struct fs_bit_counts *before)
{
	if (now.ms < before->ms || now.bits < before->bits || now.raw < before->raw ||
	    now.effective < before->effective || now.symbol < before->symbol ||
	    has_fallen(now.lanes, before->lanes, FS_PHY_LANES))
		return now;
	now.ms -= before->ms;
	now.bits -= before->bits;
	now.raw -= before->raw;
	now.effective -= before->effective;
	now.symbol -= before->symbol;
	for (unsigned lane = 0; lane < FS_PHY_LANES; lane++)
		now.lanes[lane] -= before->lanes[lane];
	return now;
}

void fs_phy_find_growth(struct fs_fabric *f, struct fs_port *port,
			const struct fs_bit_counts *counts_before, const struct fs_phy *before)
{
	struct fs_phy *phy = port->phy;

	if (port->bit_counts && counts_before) {
		struct fs_bit_counts growth = subtract(*port->bit_counts, counts_before);

		if (port->bit_growth)
			*port->bit_growth = growth;
		else
			port->bit_growth = fs_arena_copy(&f->arena, &growth, sizeof(growth));
	}
	if (!phy || !before)
		return;
	bool bins_cleared = has_fallen(phy->bins, before->bins, FS_PHY_BINS);
	bool sent_cleared = phy->sent < before->sent || phy->resent < before->resent;

	phy->grown = phy->known & before->known & (FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS);
	for (unsigned bin = 0; phy->grown & FS_PHY_HISTOGRAM && bin < FS_PHY_BINS; bin++)
		phy->new_bins[bin] = phy->bins[bin] - (bins_cleared ? 0 : before->bins[bin]);
	if (phy->grown & FS_PHY_RETRANSMISSIONS) {
		phy->new_sent = phy->sent - (sent_cleared ? 0 : before->sent);
		phy->new_resent = phy->resent - (sent_cleared ? 0 : before->resent);
	}
}

bool fs_ports_share_module(const struct fs_port *one, const struct fs_port *other)
{
	if (one == other || one->node != other->node)
		return false;
	if (one->phy && one->phy->cage && other->phy && other->phy->cage)
		return one->phy->cage == other->phy->cage;
	/* A cable from one port of a switch to another has one serial number too. */
	return one->cable && one->cable->serial && other->cable && other->cable->serial &&
	       !strcmp(one->cable->serial, other->cable->serial) && abs(one->num - other->num) == 1;
}

/* PortInfoExtended's 0 cannot be told from a mode that was not read. */
static enum fs_fec_mode fec_mode_at(const struct fs_port *port)
{
	if (port && port->phy && port->phy->known & FS_PHY_FEC_MODE &&
	    fs_fec_mode_name(port->phy->fec_mode))
		return port->phy->fec_mode;
	if (port && port->detail && port->detail->fec_mode &&
	    fs_fec_mode_name(port->detail->fec_mode))
		return port->detail->fec_mode;
	return FS_FEC_UNKNOWN;
}

enum fs_fec_mode fs_link_fec_mode(const struct fs_fabric *f, const struct fs_port *port)
{
	enum fs_fec_mode own = fec_mode_at(port);

	return own == FS_FEC_UNKNOWN ? fec_mode_at(fs_port_peer(f, port)) : own;
}

const char *fs_fec_mode_name(enum fs_fec_mode mode)
{
	static const char *const names[] = {
		[FS_FEC_NONE] = "no FEC",
		[FS_FEC_FIRE_CODE] = "Fire code",
		[FS_FEC_RS_528] = "RS(528,514)",
		[FS_FEC_LOW_LATENCY] = "low-latency RS",
		[FS_FEC_RS_544] = "RS(544,514)",
		[FS_FEC_RS_544_PLR] = "RS(544,514) with retransmission",
		[FS_FEC_LOW_LATENCY_PLR] = "low-latency RS with retransmission",
	};

	return mode < FS_COUNT(names) ? names[mode] : NULL;
}

int fs_phy_highest_bin(const struct fs_phy *phy, bool newly)
{
	if (!phy || !((newly ? phy->grown : phy->known) & FS_PHY_HISTOGRAM))
		return -1;
	for (unsigned bin = FS_MIN(phy->bin_count, FS_PHY_BINS); bin--;)
		if ((newly ? phy->new_bins : phy->bins)[bin])
			return phy->bin_top[bin];
	return -1;
}

const struct fs_phy_figure_info fs_phy_figures[FS_PHY_FIGURES] = {
	[FS_FIGURE_RAW_BER] = { "raw_ber", "raw bit error rate", "", .is_logarithmic = true },
	[FS_FIGURE_EFFECTIVE_BER] = { "effective_ber", "effective bit error rate", "",
				      .is_logarithmic = true },
	[FS_FIGURE_SYMBOL_BER] = { "symbol_ber", "symbol bit error rate", "",
				   .is_logarithmic = true },
	[FS_FIGURE_HIGHEST_BIN] = { "highest_bin", "highest FEC histogram bin", "" },
	[FS_FIGURE_RESENT] = { "resent_percent", "bandwidth lost to retransmission", "%",
			       .is_logarithmic = true },
	[FS_FIGURE_RX_POWER] = { "rx_power_dbm", "lowest received light", "dBm",
				 .lower_is_worse = true },
	[FS_FIGURE_MODULE_TEMPERATURE] = { "cable_temperature", "module temperature", "C" },
};

static double highest_bin(const struct fs_port *port)
{
	int bin = fs_phy_highest_bin(port->phy, false);

	if (bin >= 0)
		return bin;
	if (port->bit_counts && port->bit_counts->bins_in_use)
		return port->bit_counts->bins_in_use - 1;
	return NAN;
}

static double resent_percent(const struct fs_phy *phy)
{
	if (phy && phy->grown & FS_PHY_RETRANSMISSIONS && phy->new_sent)
		return 100.0 * phy->new_resent / phy->new_sent;
	if (phy && phy->known & FS_PHY_RETRANSMISSIONS && phy->sent)
		return 100.0 * phy->resent / phy->sent;
	return NAN;
}

static double lowest_light(const struct fs_port *port)
{
	double lowest = NAN;

	fs_for_each_bit(lane, port->cable ? port->cable->rx_known & fs_port_lane_mask(port) : 0)
		lowest = fmin(lowest, fs_dbm(port->cable->rx_power[lane]));
	return lowest;
}

double fs_phy_figure(const struct fs_fabric *f, const struct fs_port *port, enum fs_phy_figure id)
{
	switch (id) {
	case FS_FIGURE_HIGHEST_BIN:
		return highest_bin(port);
	case FS_FIGURE_RESENT:
		return resent_percent(port->phy);
	case FS_FIGURE_RX_POWER:
		return lowest_light(port);
	case FS_FIGURE_MODULE_TEMPERATURE:
		return port->cable && port->cable->known & FS_CABLE_TEMPERATURE
			       ? port->cable->temperature
			       : NAN;
	default:
		return fs_bit_rate(f, port, (enum fs_ber)id, NAN).value;
	}
}

bool fs_phy_is_worsening(const struct fs_phy_trend *trend)
{
	for (unsigned id = 0; trend && id < FS_PHY_FIGURES; id++)
		if (trend->hours[id])
			return true;
	return false;
}

struct fs_phy_figure_text fs_phy_figure_text(enum fs_phy_figure id, double value)
{
	const char *unit = fs_phy_figures[id].unit;
	struct fs_phy_figure_text result = { "-" };

	if (isnan(value))
		return result;
	if (id == FS_FIGURE_RESENT)
		snprintf(result.text, sizeof(result.text), "%.*g%%", value < 10 ? 2 : 3, value);
	else if (fs_phy_figures[id].is_logarithmic && value)
		snprintf(result.text, sizeof(result.text), "%.1e", value);
	else
		snprintf(result.text, sizeof(result.text), "%.*f%s%s", id == FS_FIGURE_RX_POWER,
			 value, *unit ? " " : "", unit);
	return result;
}

enum fs_phy_figure fs_phy_figure_find(const char *key)
{
	enum fs_phy_figure id = 0;

	while (id < FS_PHY_FIGURES && strcmp(fs_phy_figures[id].key, key) != 0)
		id++;
	return id;
}

/*
 * The physical layer of a port: what its receiver counts before and after forward error correction
 * (FEC), and what its firmware says of the link. The module's readings are in model/cable.h.
 */
#pragma once

#include "util/base.h"

struct fs_fabric;
struct fs_port;

enum { FS_PHY_LANES = 8, FS_PHY_BINS = 21 };

/* What can be read of a port. Each costs a query or two, so most ports have only their rates. */
enum fs_phy_reading {
	FS_PHY_RATES = 1,
	FS_PHY_HISTOGRAM = 2,
	FS_PHY_RETRANSMISSIONS = 4,
	FS_PHY_STATUS = 8,
	FS_PHY_LINK_DOWN = 16,
	FS_PHY_MODULE = 32,
	FS_PHY_FEC_MODE = 64,
	FS_PHY_SENSORS = 128, /* of the port's node: its chip's temperature, and a switch's fans */
	FS_PHY_ALL = 255,
};

/* The device's own rates, since its counts were cleared. Negative if not given. */
struct fs_bit_errors {
	double raw;	  /* before FEC */
	double effective; /* after FEC */
	double symbol;	  /* after FEC and retransmission: these errors reach the packets */
};

/* Of two readings the greater rates are kept, which hide no fault. */
void fs_bit_errors_merge(struct fs_bit_errors *into, const struct fs_bit_errors *from);

/* What a receiver counted in `ms`. */
struct fs_bit_counts {
	uint64_t ms, bits;
	uint64_t raw, effective, symbol; /* bits in error */
	uint64_t lanes[FS_PHY_LANES];	 /* raw, by lane of the port */
	uint8_t bins_in_use;		 /* the histogram is empty from this bin on; 0 if unknown */
};

/* The values of PortInfoExtended's FECModeActive. With PLR, a lost codeword is sent again. */
enum fs_fec_mode {
	FS_FEC_NONE = 0,
	FS_FEC_FIRE_CODE = 1,
	FS_FEC_RS_528 = 2,
	FS_FEC_LOW_LATENCY = 3,
	FS_FEC_RS_544 = 4,
	FS_FEC_RS_544_PLR = 13,
	FS_FEC_LOW_LATENCY_PLR = 14,
	FS_FEC_UNKNOWN = 255,
};

enum fs_link_dropper { FS_DROPPER_UNKNOWN, FS_DROPPED_HERE, FS_DROPPED_THERE };

/* What is read only where a fault is suspected. */
struct fs_phy {
	uint8_t known; /* enum fs_phy_reading */
	uint8_t grown; /* the same, for the members that begin with `new_` */
	uint8_t fec_mode;

	/* How many codewords had how many wrong symbols. */
	uint8_t bin_count;
	uint8_t correctable;	      /* the most that the code mends in one; 0 if unknown */
	uint8_t bin_top[FS_PHY_BINS]; /* the most that each bin stands for */
	uint64_t bins[FS_PHY_BINS], new_bins[FS_PHY_BINS];

	/* Codewords. This end sends again what the other end could not mend. */
	uint64_t sent, resent, new_sent, new_resent;

	uint16_t status_code;	 /* see model/phy_codes.h */
	const char *status_text; /* the firmware's own; foreign bytes, or NULL */

	/* The last link-down. */
	uint8_t dropper; /* enum fs_link_dropper: whose receiver gave up */
	uint8_t local_reason, remote_reason;
	uint32_t link_downs, recoveries;

	uint8_t is_cage_empty;
	uint8_t has_twin; /* its module has lanes for another port too */
	uint16_t cage; /* its number within the node plus 1, which twin ports share; 0 if unknown */
};

/* These allocate the part, zeroed, on first use. NULL without memory. */
struct fs_phy *fs_port_phy(struct fs_fabric *f, struct fs_port *port);
struct fs_bit_counts *fs_port_bit_counts(struct fs_fabric *f, struct fs_port *port);
/* Its rates are unknown at first. */
struct fs_bit_errors *fs_port_bit_errors(struct fs_fabric *f, struct fs_port *port);

/* The enum fs_phy_reading that the port has, from any source. */
unsigned fs_phy_known(const struct fs_fabric *f, const struct fs_port *port);

/*
 * Sets the port's growth from an earlier reading of it, of which either part may be NULL. If the
 * counts were cleared in between, all that they hold is new.
 */
void fs_phy_find_growth(struct fs_fabric *f, struct fs_port *port,
			const struct fs_bit_counts *counts_before, const struct fs_phy *before);

/* Whether the two ports are different ones, and sit in one twin-port module. */
bool fs_ports_share_module(const struct fs_port *one, const struct fs_port *other);

/* Of the link, from whichever end tells. */
enum fs_fec_mode fs_link_fec_mode(const struct fs_fabric *f, const struct fs_port *port);
/* "RS(544,514) with retransmission"; NULL if unknown. */
const char *fs_fec_mode_name(enum fs_fec_mode mode);

static inline bool fs_fec_retransmits(enum fs_fec_mode mode)
{
	return mode == FS_FEC_RS_544_PLR || mode == FS_FEC_LOW_LATENCY_PLR;
}

/* The most wrong symbols that the histogram shows in one codeword, ever or newly; -1 if none. */
int fs_phy_highest_bin(const struct fs_phy *phy, bool newly);

/* The figures by which ports are ranked, coloured and followed over time. */
enum fs_phy_figure {
	FS_FIGURE_RAW_BER,
	FS_FIGURE_EFFECTIVE_BER,
	FS_FIGURE_SYMBOL_BER,
	FS_FIGURE_HIGHEST_BIN,
	FS_FIGURE_RESENT,
	FS_FIGURE_RX_POWER,
	FS_FIGURE_MODULE_TEMPERATURE,
	FS_PHY_FIGURES,
};

struct fs_phy_figure_info {
	const char *key;   /* for JSON, series and options: "raw_ber" */
	const char *words; /* "raw bit error rate" */
	const char *unit;  /* "" for none */
	bool is_logarithmic, lower_is_worse;
};
extern const struct fs_phy_figure_info fs_phy_figures[FS_PHY_FIGURES];

/* The recent figure if enough stands behind it, else that of the lifetime. NAN if unknown. */
double fs_phy_figure(const struct fs_fabric *f, const struct fs_port *port, enum fs_phy_figure id);

/* The figures that have been getting worse. Only perfmgr knows: see history/phy_trend.h. */
struct fs_phy_trend {
	double from[FS_PHY_FIGURES], to[FS_PHY_FIGURES];
	uint16_t hours[FS_PHY_FIGURES]; /* between the two; 0 if the figure is not getting worse */
};

/* `trend` may be NULL. */
bool fs_phy_is_worsening(const struct fs_phy_trend *trend);

/* "3.1e-07", "12", "-2.5 dBm"; "-" for NAN. */
struct fs_phy_figure_text {
	char text[32];
};
struct fs_phy_figure_text fs_phy_figure_text(enum fs_phy_figure id, double value);
/* FS_PHY_FIGURES if no figure has that key. */
enum fs_phy_figure fs_phy_figure_find(const char *key);

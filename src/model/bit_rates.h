/* Bit error rates: which figure of a port counts, and the vendor's limits for it. */
#pragma once

#include "model/fabric.h"

/* In the order of enum fs_phy_figure. */
enum fs_ber { FS_RAW_BER, FS_EFFECTIVE_BER, FS_SYMBOL_BER, FS_BER_KINDS };

/* One lost codeword counts as up to 16 errors, so fewer than two such bursts make no rate. */
enum { FS_FEWEST_BIT_ERRORS = 32 };

/* The bits that the port received while it counted; 0 if `counts` is NULL, or does not tell. */
double fs_bit_counts_bits(const struct fs_fabric *f, const struct fs_port *port,
			  const struct fs_bit_counts *counts);
double fs_bit_counts_errors(const struct fs_bit_counts *counts, enum fs_ber kind);

struct fs_bit_rate {
	double value;	 /* NAN if unknown */
	double bits;	 /* behind it; 0 if the source does not say */
	double lifetime; /* the same as `value`, unless that is recent */
	bool is_recent;
};

/*
 * The rate of the sampled period if that had enough bits to tell, else that of the lifetime.
 * `limit` is what it will be held against, or NAN.
 */
struct fs_bit_rate fs_bit_rate(const struct fs_fabric *f, const struct fs_port *port,
			       enum fs_ber kind, double limit);

/* Whether it is above the limit by more than chance or one burst of errors can explain. */
bool fs_bit_rate_exceeds(struct fs_bit_rate rate, double limit);

struct fs_lane_rate {
	unsigned lane;		 /* from 0 */
	struct fs_bit_rate rate; /* of that lane alone; unknown if the port has no lane counts */
	double others;		 /* the median of the other lanes */
};

/* The lane with the most raw errors. */
struct fs_lane_rate fs_worst_lane(const struct fs_fabric *f, const struct fs_port *port);

/* The vendor warns from half of a limit on, and calls a tenth of it normal. */
#define FS_BER_WARNING_SHARE 0.5
#define FS_BER_NORMAL_SHARE 0.1

/* Where the code, the medium or the chips of a link are unknown, several limits may be its own. */
struct fs_ber_limits {
	double strictest[FS_BER_KINDS], mildest[FS_BER_KINDS]; /* NAN if the vendor gives none */
	double weak_raw; /* a raw rate above it is worth watching; 0 if only the limit tells */
};

struct fs_ber_limits fs_ber_limits(const struct fs_fabric *f, const struct fs_port *port);
/* The mildest; where the vendor gives none, that of NDR with retransmission. */
double fs_ber_limit_or_guess(const struct fs_ber_limits *limits, enum fs_ber kind);

/* A lane with so many times the errors of the others has a fault of its own. */
enum { FS_BAD_LANE_FACTOR = 100 };

/* Whether the rates give a reason to read the rest of the port's physical layer. */
bool fs_phy_is_suspect(const struct fs_fabric *f, const struct fs_port *port);

/* Of the link, from whichever end tells. */
enum fs_medium fs_link_medium(const struct fs_fabric *f, const struct fs_port *port);

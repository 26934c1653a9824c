/* The signs of a poor signal at one receiver, which error correction hides from the counters. */
#pragma once

#include "check/rule.h"
#include "model/bit_rates.h"

/* With no error in so many times the bits that the limit allows for one, 95% sure. */
enum { FS_BITS_TO_PASS = 3 };

enum fs_sign_kind {
	/* The first three are in the order of enum fs_ber. */
	FS_SIGN_RAW,
	FS_SIGN_EFFECTIVE,
	FS_SIGN_SYMBOL,
	FS_SIGN_LANE,
	FS_SIGN_HISTOGRAM,
	FS_SIGN_RETRANSMISSION,
	FS_SIGN_STATUS,
	FS_SIGN_KINDS,
};

enum fs_sign_level {
	FS_SIGN_NONE,
	FS_SIGN_OLD,	  /* beyond its limit once, but not in the period that was sampled */
	FS_SIGN_UNUSUAL,  /* far worse than on similar links */
	FS_SIGN_NEAR,	  /* its limit */
	FS_SIGN_BEYOND,	  /* its limit */
	FS_SIGN_CRITICAL, /* jobs lose packets or much bandwidth */
};

struct fs_sign {
	enum fs_sign_level level;
	double badness;
	double value, limit; /* the limit is NAN if there is none */
	double other;	     /* the lifetime's rate, similar links' or the other lanes' */
	unsigned lane;
	bool is_recent;
};

struct fs_signal {
	struct fs_sign signs[FS_SIGN_KINDS];
	enum fs_sign_kind worst;
	bool has_no_limits, has_unknown_limits;
	bool has_too_few_bits, has_too_few_for_symbols; /* to show a rate as low as its limit */
};

/* `usual_raw` is the median raw rate of similar links, or NAN. */
struct fs_signal fs_check_signal(const struct fs_check *c, const struct fs_port *receiver,
				 double usual_raw);

#include "history/phy_lull.h"

#include <math.h>

#include "model/bit_rates.h"

enum {
	FALL = 10, /* a rate has stopped once it is so many times lower */
	/* Eight lost codewords. If so many are due, a fault that goes on shows none once in 3,000.
	 */
	TELLING_ERRORS = 4 * FS_FEWEST_BIT_ERRORS,
};

enum fs_lull fs_judge_lull(const struct fs_fabric *f, const struct fs_port *port,
			   const struct fs_bit_counts *window, const struct fs_bit_counts *lately)
{
	struct fs_ber_limits limits = fs_ber_limits(f, port);
	double window_bits = fs_bit_counts_bits(f, port, window);
	double bits = fs_bit_counts_bits(f, port, lately);
	unsigned raised = 0, high = 0, fallen = 0, telling = 0; /* a bit for each kind */

	for (enum fs_ber kind = 0; window_bits && bits && kind < FS_BER_KINDS; kind++) {
		struct fs_bit_rate was = { fs_bit_counts_errors(window, kind) / window_bits,
					   window_bits };
		double limit = fs_ber_limit_or_guess(&limits, kind), calm = was.value / FALL;

		/* A sound link's raw rate may be only a few times below its limit. */
		if (kind == FS_RAW_BER && was.value > limit)
			calm = fmax(calm, FS_BER_WARNING_SHARE * limit);
		raised |= fs_bit_rate_exceeds(was, FS_BER_NORMAL_SHARE * limit) << kind;
		high |= fs_bit_rate_exceeds(was, FS_BER_WARNING_SHARE * limit) << kind;
		fallen |= (fs_bit_counts_errors(lately, kind) <= calm * bits) << kind;
		telling |= (was.value * bits >= TELLING_ERRORS) << kind;
	}
	if (!raised || (high ?: raised) & ~fallen)
		return FS_LULL_NONE;
	/* The rarer errors come from the raw ones, so one rate with enough bits speaks for all. */
	return raised & fallen & telling ? FS_LULL_CERTAIN : FS_LULL_TOO_SHORT;
}

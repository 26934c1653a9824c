#include "model/link_errors.h"

/* JSON readers hold whole numbers exactly up to here, and the sum cannot overflow. */
#define MAX_TERM FS_BIT(53)

uint64_t fs_link_error_counters(uint64_t known)
{
	uint64_t physical = FS_BIT(FS_SYMBOL_ERRORS) | FS_BIT(FS_LINK_ERROR_RECOVERY) |
			    FS_BIT(FS_RCV_ERRORS) | FS_BIT(FS_LOCAL_LINK_INTEGRITY_ERRORS) |
			    FS_BIT(FS_EXCESSIVE_BUFFER_OVERRUNS) | FS_BIT(FS_SYNC_HEADER_ERRORS) |
			    FS_BIT(FS_UNKNOWN_BLOCKS) | FS_BIT(FS_FEC_UNCORRECTABLE_BLOCKS) |
			    FS_BIT(FS_FM_CONFIG_ERRORS) | FS_BIT(FS_UNCORRECTABLE_ERRORS);

	/* PortRcvErrors includes these three, so they only stand in for it. */
	if (!(known & FS_BIT(FS_RCV_ERRORS)))
		physical |= FS_BIT(FS_LOCAL_PHYSICAL_ERRORS) | FS_BIT(FS_MALFORMED_PACKET_ERRORS) |
			    FS_BIT(FS_BUFFER_OVERRUN_ERRORS);
	return known & physical;
}

int64_t fs_link_errors(const struct fs_counters *counters)
{
	uint64_t terms = counters ? fs_link_error_counters(counters->known) : 0;
	int64_t sum = 0;

	if (!terms)
		return -1;
	for (; terms; terms &= terms - 1)
		sum += FS_MIN(fs_counter_value(counters, __builtin_ctzll(terms)), MAX_TERM);
	return sum;
}

bool fs_link_errors_stuck(const struct fs_counters *counters)
{
	return counters && counters->saturated & fs_link_error_counters(counters->known);
}

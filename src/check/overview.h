/* What a verdict covers, in sum: for the heading and for JSON. */
#pragma once

#include "check/output.h"

struct fs_overview {
	uint32_t subnet_count; /* of real ones, which come first in the verdict */
	struct fs_fabric_counts counts;
	bool has_topology;
	const char *technology; /* its key, or "mixed" */

	const struct fs_site_host *this_host; /* that `check --host` has read; else NULL */
	uint32_t host_count, port_count, ports_outside; /* the last are in no subnet */
	/* Of the hosts' readings, in seconds since 1970; 0 if none has a time. */
	int64_t oldest, newest;
	uint32_t undated_hosts;
};

struct fs_overview fs_verdict_overview(const struct fs_verdict *verdict);

/* In seconds. */
uint64_t fs_age_of(int64_t time);

/* NULL if the port has no link, or does not tell. */
static inline const char *fs_host_port_rate(const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN ? local->rate : NULL;
}

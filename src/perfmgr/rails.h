/* How many links each host has, and should have, for the metrics. */
#pragma once

#include "check/facts.h"
#include "perfmgr/watched.h"

struct fs_host_rails {
	const char *host; /* NULL after the last */
	uint16_t working, expected;
};

/* Sets `watched->rails`, for the hosts that have a name. Returns 0 or -ENOMEM. */
int fs_rails_count(struct fs_watched *watched, const struct fs_facts *facts);

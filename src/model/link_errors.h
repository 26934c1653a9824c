/* The one sum that is shown as "link errors": faults of the link itself, each counted once. */
#pragma once

#include "model/counters.h"

/*
 * Which of the `known` counters make up the sum. Link-downs do not, nor do packets that were
 * dropped for their address, their key, congestion, or damage on another link.
 */
uint64_t fs_link_error_counters(uint64_t known);

/* The sum, or -1 if none of its counters is known. `counters` may be NULL. */
int64_t fs_link_errors(const struct fs_counters *counters);

/* Whether one of its counters is stuck at its maximum, so that the true sum may be higher. */
bool fs_link_errors_stuck(const struct fs_counters *counters);

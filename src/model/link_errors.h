/*
 * The one sum that is shown as "link errors": the counters of kind FS_LINK_ERROR, each fault
 * counted once. `counters` may be NULL.
 */
#pragma once

#include "model/counters.h"

/* The sum, or -1 if none of its counters is known. */
int64_t fs_link_errors(const struct fs_counters *counters, unsigned technology);

/* Whether one of its counters is stuck at its maximum, so that the true sum may be higher. */
bool fs_link_errors_stuck(const struct fs_counters *counters, unsigned technology);

#pragma once

#include <time.h>

#include "util/base.h"

/* Nanoseconds on a clock that never steps. */
static inline uint64_t fs_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/base.h"

/* splitmix64: the same sequence from the same seed on every machine. */
static inline uint64_t test_random(uint64_t *state)
{
	*state += 0x9e3779b97f4a7c15;
	return fs_mix(*state);
}

/* The few definitions that every file uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define FS_BIT(n) (UINT64_C(1) << (n))
#define FS_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define FS_UNUSED __attribute__((unused))

/* An index into one of the model's arrays. */
typedef uint32_t fs_id;
#define FS_NONE UINT32_MAX

/* The finaliser of splitmix64: a bijection that spreads every bit over all. */
static inline uint64_t fs_mix(uint64_t x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

/* The highest set bit of a mask, or 0. */
static inline uint32_t fs_top_bit(uint32_t mask)
{
	return mask ? UINT32_C(1) << (31 - __builtin_clz(mask)) : 0;
}

/* `part` over `whole`; 0 if that is 0. */
static inline double fs_share(double part, double whole)
{
	return whole ? part / whole : 0;
}

static inline const char *fs_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

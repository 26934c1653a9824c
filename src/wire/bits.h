/* Bit fields of management packets, counted from the first bit as the specifications do. */
#pragma once

#include "util/base.h"

struct fs_bits {
	uint16_t offset, width; /* the field lies within eight bytes */
};

/* The caller has checked that the field lies within `data`. */
static inline uint64_t fs_bits_get(const uint8_t *data, struct fs_bits field)
{
	unsigned end = field.offset + field.width;
	uint64_t v = 0;

	for (unsigned i = field.offset / 8; i < (end + 7) / 8; i++)
		v = v << 8 | data[i];
	v >>= -end & 7;
	return field.width < 64 ? v & (FS_BIT(field.width) - 1) : v;
}

static inline void fs_bits_put(uint8_t *data, struct fs_bits field, uint64_t value)
{
	for (unsigned end = field.offset + field.width, left = field.width; left;) {
		unsigned shift = -end & 7, count = FS_MIN(left, 8 - shift);
		uint8_t mask = ((1U << count) - 1) << shift, *byte = &data[(end - 1) / 8];

		*byte = (*byte & ~mask) | (value << shift & mask);
		value >>= count;
		end -= count;
		left -= count;
	}
}

/* The GUID of a node that is known by a text. */
#pragma once

#include "util/map.h"

/* No device has a GUID whose first byte is 0xfd: its low bit marks a group address. */
static inline uint64_t fs_guid_of_key(const char *key)
{
	return UINT64_C(0xfd) << 56 | fs_hash_string(key) >> 8;
}

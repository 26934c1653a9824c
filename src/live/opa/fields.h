/* Tables that say where in an attribute each member of a model's struct lies. */
#pragma once

#include "model/fields.h"
#include "wire/bits.h"

struct fs_opa_field {
	struct fs_field member;
	struct fs_bits bits;
};

/* For the struct that RECORD names: a member, its byte, and its first bit and width in that. */
#define FS_OPA_BITS(name, byte, bit, width)                                                \
	{                                                                                  \
		{ .offset = offsetof(RECORD, name), .size = sizeof(((RECORD *)0)->name) }, \
		{                                                                          \
			(byte) * 8 + (bit), (width)                                        \
		}                                                                          \
	}
/* A member that is as wide as its field. */
#define FS_OPA_WHOLE(name, byte) FS_OPA_BITS(name, byte, 0, 8 * sizeof(((RECORD *)0)->name))

static inline void fs_opa_decode(const struct fs_opa_field *fields, size_t count, void *record,
				 const uint8_t *data)
{
	for (size_t i = 0; i < count; i++)
		fs_field_set(&fields[i].member, record, fs_bits_get(data, fields[i].bits));
}
#define FS_OPA_DECODE(fields, record, data) fs_opa_decode(fields, FS_COUNT(fields), record, data)

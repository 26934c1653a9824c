/* Describes each field of the model once, for snapshots, merging and Omni-Path's XML. */
#pragma once

#include <string.h>

#include "model/fabric.h"

/* Stored formats hold these numbers. */
enum fs_field_type {
	FS_FIELD_NUMBER, /* 1, 2, 4 or 8 bytes; signed and floating values as their bits */
	FS_FIELD_BYTES,
	FS_FIELD_STRING,
	FS_FIELD_TABLE,
};

enum fs_field_flag {
	FS_FIELD_SECRET = 1,   /* never saved */
	FS_FIELD_AGREES = 2,   /* two sources that both give it must agree */
	FS_FIELD_OWN = 4,      /* merging has a rule of its own for it */
	FS_FIELD_HEX = 8,      /* people know it in hexadecimal */
	FS_FIELD_COUNTER = 16, /* of struct fs_counters; `offset` is its enum fs_counter */
};

struct fs_field {
	const char *name; /* in snapshots, so it never changes */
	uint16_t offset, size;
	uint8_t type;
	const char *xml; /* its element in Omni-Path's snapshots, if that holds it plainly */
	uint8_t flags;
};

struct fs_schema {
	const char *name;
	size_t size; /* of the struct */
	const struct fs_field *fields;
	size_t count;
};

extern const struct fs_schema fs_fabric_schema, fs_node_schema, fs_switch_schema, fs_mft_schema,
	fs_port_schema, fs_counters_schema, fs_detail_schema, fs_cable_schema, fs_bit_errors_schema,
	fs_manager_schema, fs_multicast_group_schema, fs_multicast_member_schema,
	fs_virtual_fabric_schema, fs_io_unit_schema, fs_io_controller_schema, fs_io_service_schema;

/* A struct that a port may point to. */
struct fs_port_part {
	const char *name;
	const struct fs_schema *schema;
	size_t offset; /* of the pointer in struct fs_port */
};
extern const struct fs_port_part fs_port_parts[];
extern const size_t fs_port_part_count;

static inline void **fs_port_part(const struct fs_port *port, const struct fs_port_part *part)
{
	return (void **)((char *)port + part->offset);
}

/* One of the fabric's lists. */
struct fs_list {
	const struct fs_schema *schema;
	size_t items, count; /* offsets in struct fs_fabric */
};
extern const struct fs_list fs_lists[];
extern const size_t fs_list_count;

static inline char **fs_list_items(const struct fs_fabric *f, const struct fs_list *list)
{
	return (char **)((char *)f + list->items);
}

static inline uint32_t *fs_list_length(const struct fs_fabric *f, const struct fs_list *list)
{
	return (uint32_t *)((char *)f + list->count);
}

static inline void *fs_field_at(const struct fs_field *field, const void *record)
{
	return (char *)record + field->offset;
}

/* The pointer of a string or table field. */
static inline const void *fs_field_pointer(const struct fs_field *field, const void *record)
{
	const void *pointer;

	memcpy(&pointer, fs_field_at(field, record), sizeof(pointer));
	return pointer;
}

static inline void fs_field_set_pointer(const struct fs_field *field, void *record,
					const void *pointer)
{
	memcpy(fs_field_at(field, record), &pointer, sizeof(pointer));
}

static inline uint64_t fs_field_get(const struct fs_field *field, const void *record)
{
	const void *at = fs_field_at(field, record);
	uint64_t value = 0;

	if (field->flags & FS_FIELD_COUNTER)
		return fs_counter_raw(record, field->offset);
	switch (field->size) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return *(const uint16_t *)at;
	case 4:
		return *(const uint32_t *)at;
	case 8:
		memcpy(&value, at, sizeof(value));
		return value;
	default:
		memcpy(&value, at, field->size);
		return value;
	}
}

static inline void fs_field_set(const struct fs_field *field, void *record, uint64_t value)
{
	void *at = fs_field_at(field, record);

	switch (field->size) {
	case 1:
		*(uint8_t *)at = value;
		break;
	case 2:
		*(uint16_t *)at = value;
		break;
	case 4:
		*(uint32_t *)at = value;
		break;
	case 8:
		memcpy(at, &value, sizeof(value));
		break;
	default:
		memcpy(at, &value, field->size);
	}
}

static inline uint64_t fs_field_max(const struct fs_field *field)
{
	return UINT64_MAX >> (64 - 8 * field->size);
}

/* Whether it holds anything but zeros, NULL or "". */
bool fs_field_is_set(const struct fs_field *field, const void *record);
/* Strings and tables are compared by content. */
bool fs_field_equal(const struct fs_field *field, const void *a, const void *b);

/*
 * Each field of the model is described once, by a row in model/fields.c. Snapshots, merging,
 * `diff`, `snapshot --anonymize` and Omni-Path's XML go by the rows.
 */
#pragma once

#include <string.h>

#include "model/fabric.h"

/* How a field is stored. Snapshots hold these numbers. */
enum fs_field_type {
	FS_FIELD_NUMBER, /* up to 8 bytes; signed and real values as their bits */
	FS_FIELD_BYTES,	 /* an array of numbers */
	FS_FIELD_STRING,
	FS_FIELD_TABLE,
};

/* What sort of number it holds, or each element of its array. */
enum fs_number_type { FS_UNSIGNED, FS_SIGNED, FS_DOUBLE };

enum fs_meaning {
	/* These tell which site it is, so --anonymize replaces or erases them. */
	FS_MEANS_IDENTITY,    /* a GUID */
	FS_MEANS_NODE_NAME,   /* what a node is called: its host and device, or its chassis */
	FS_MEANS_NAME,	      /* any other that someone chose */
	FS_MEANS_MESSAGE,     /* our own text, which may quote names and paths */
	FS_MEANS_SERIAL,      /* a serial number */
	FS_MEANS_MODULE_PAGE, /* the page of a module's memory that holds its serial number */
	FS_MEANS_ADDRESS,     /* such as an IP or MAC address */
	FS_MEANS_PREFIX,      /* of a subnet */
	FS_MEANS_GROUP,	      /* the low half of an MGID, which may hold part of a GUID */
	FS_MEANS_SECRET,      /* a management key: never saved either */

	/* `diff` tells when one of these has changed. */
	FS_MEANS_FIRMWARE,
	FS_MEANS_MTU,
	FS_MEANS_SETTING, /* someone or the subnet manager chose it */

	FS_MEANS_MODEL,	    /* what a device is and can do */
	FS_MEANS_ROUTING,   /* LIDs, and the tables and groups that steer packets */
	FS_MEANS_STATE,	    /* follows from what the fabric is doing */
	FS_MEANS_READING,   /* measured or counted */
	FS_MEANS_STRUCTURE, /* our own indexes, flags and counts */
};

/* What becomes of a field if two sources describe the same thing. */
enum fs_merge_rule {
	FS_MERGE_FIRST,	  /* the first source that gives it wins */
	FS_MERGE_AGREE,	  /* the same, but another value in a later source is a conflict */
	FS_MERGE_GREATER, /* of each element, if it is an array */
	FS_MERGE_BITS,	  /* the bits of both */
	FS_MERGE_OWN,	  /* merging has code for it, which tests/unit/test_fields.c tries */
	FS_MERGE_WHOLE,	  /* its record comes whole from one source */
};

/* How people know a number. */
enum fs_notation {
	FS_AS_DECIMAL,
	FS_AS_HEX,
	FS_AS_PORT_STATE,
	FS_AS_WIDTHS,
	FS_AS_SPEEDS,
	FS_AS_MTU_CODE,
};

enum fs_field_flag {
	FS_FIELD_SECRET = 1,  /* never saved */
	FS_FIELD_COUNTER = 2, /* of struct fs_counters; `offset` is its enum fs_counter */
};

struct fs_field {
	const char *name; /* in snapshots, so it never changes */
	const char *xml;  /* its element in Omni-Path's snapshots, if that holds it plainly */
	uint16_t offset, size;
	uint8_t type;	      /* enum fs_field_type */
	uint8_t number_type;  /* enum fs_number_type */
	uint8_t element_size; /* `size`, unless it is an array */
	uint8_t meaning;      /* enum fs_meaning */
	uint8_t merge;	      /* enum fs_merge_rule */
	uint8_t notation;     /* enum fs_notation */
	uint8_t flags;	      /* enum fs_field_flag */
};

struct fs_schema {
	const char *name;
	size_t size; /* of the struct */
	const struct fs_field *fields;
	size_t count;
};

extern const struct fs_schema fs_fabric_schema, fs_node_schema, fs_switch_schema, fs_mft_schema,
	fs_port_schema, fs_counters_schema, fs_detail_schema, fs_cable_schema, fs_bit_errors_schema,
	fs_bit_counts_schema, fs_phy_schema, fs_phy_trend_schema, fs_ethernet_schema,
	fs_manager_schema, fs_multicast_group_schema, fs_multicast_member_schema,
	fs_virtual_fabric_schema, fs_io_unit_schema, fs_io_controller_schema, fs_io_service_schema,
	fs_quarantined_schema, fs_device_group_member_schema, fs_gap_schema;

/* The row of a member, which must have one: FS_FIELD_OF(fs_node_schema, struct fs_node, name). */
#define FS_FIELD_OF(schema, type, member) fs_field_find(&(schema), offsetof(type, member))
const struct fs_field *fs_field_find(const struct fs_schema *schema, size_t offset);

#define fs_for_each_field(field, schema)                        \
	for (const struct fs_field *(field) = (schema)->fields; \
	     (field) < (schema)->fields + (schema)->count; (field)++)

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
/* The part of fs_field_equal() for all but numbers. */
bool fs_field_same_content(const struct fs_field *field, const void *a, const void *b);

/* Strings and tables are compared by content. */
static inline bool fs_field_equal(const struct fs_field *field, const void *a, const void *b)
{
	if (field->flags & FS_FIELD_COUNTER)
		return fs_counters_agree(a, b, field->offset);
	if (field->type == FS_FIELD_NUMBER)
		return fs_field_get(field, a) == fs_field_get(field, b);
	return fs_field_same_content(field, a, b);
}

/* 1 unless it is an array. */
static inline unsigned fs_field_length(const struct fs_field *field)
{
	return field->size / field->element_size;
}

/* One element of an array, as a field of its own. Any other field is its own element 0. */
struct fs_field fs_field_element(const struct fs_field *field, unsigned index);

/*
 * Merges a field whose rule is FIRST, AGREE, GREATER or BITS, and leaves any other alone. Returns
 * false if the two should agree, but do not.
 */
bool fs_field_merge(const struct fs_field *field, void *into, const void *from);

/* For people: "4096", "0x1b", "1x/4x", "HDR". A string comes as it is, but may be cut. */
struct fs_field_text {
	char text[112];
};
struct fs_field_text fs_field_text(const struct fs_field *field, const void *record,
				   unsigned technology);

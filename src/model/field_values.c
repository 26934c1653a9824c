/* Compares, merges and shows the value of any field, by its row. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "model/fields.h"

const struct fs_field *fs_field_find(const struct fs_schema *schema, size_t offset)
{
	const struct fs_field *field = schema->fields;

	for (; field->offset != offset; field++)
		assert(field + 1 < schema->fields + schema->count);
	return field;
}

bool fs_field_is_set(const struct fs_field *field, const void *record)
{
	const uint8_t *bytes = fs_field_at(field, record);

	if (field->type == FS_FIELD_NUMBER)
		return fs_field_get(field, record);
	if (field->type == FS_FIELD_STRING) {
		const char *text = fs_field_pointer(field, record);

		return text && *text;
	}
	for (size_t i = 0; i < field->size; i++)
		if (bytes[i])
			return true;
	return false;
}

bool fs_field_same_content(const struct fs_field *field, const void *a, const void *b)
{
	if (field->type == FS_FIELD_BYTES)
		return !memcmp(fs_field_at(field, a), fs_field_at(field, b), field->size);
	const void *one = fs_field_pointer(field, a), *other = fs_field_pointer(field, b);

	if (one == other)
		return true;
	if (field->type == FS_FIELD_STRING)
		return !strcmp(one ?: "", other ?: "");
	const struct fs_table *x = one, *y = other;

	return x && y && x->size == y->size && !memcmp(x->data, y->data, x->size);
}

struct fs_field fs_field_element(const struct fs_field *field, unsigned index)
{
	struct fs_field element = *field;

	if (field->type == FS_FIELD_BYTES) {
		element.type = FS_FIELD_NUMBER;
		element.size = field->element_size;
		element.offset += index * field->element_size;
	}
	return element;
}

static int64_t get_signed(const struct fs_field *field, const void *record)
{
	unsigned unused_bits = 64 - 8 * field->size;

	return (int64_t)(fs_field_get(field, record) << unused_bits) >> unused_bits;
}

static double get_double(const struct fs_field *field, const void *record)
{
	double value;

	memcpy(&value, fs_field_at(field, record), sizeof(value));
	return value;
}

static bool is_greater(const struct fs_field *number, const void *a, const void *b)
{
	if (number->number_type == FS_DOUBLE)
		return get_double(number, a) > get_double(number, b);
	if (number->number_type == FS_SIGNED)
		return get_signed(number, a) > get_signed(number, b);
	return fs_field_get(number, a) > fs_field_get(number, b);
}

static void merge_number(const struct fs_field *number, void *into, const void *from)
{
	if (number->merge == FS_MERGE_BITS)
		fs_field_set(number, into, fs_field_get(number, into) | fs_field_get(number, from));
	else if (is_greater(number, from, into))
		fs_field_set(number, into, fs_field_get(number, from));
}

bool fs_field_merge(const struct fs_field *field, void *into, const void *from)
{
	switch ((enum fs_merge_rule)field->merge) {
	case FS_MERGE_FIRST:
	case FS_MERGE_AGREE:
		if (!fs_field_is_set(field, from))
			break;
		if (fs_field_is_set(field, into))
			return field->merge == FS_MERGE_FIRST || fs_field_equal(field, into, from);
		memcpy(fs_field_at(field, into), fs_field_at(field, from), field->size);
		break;
	case FS_MERGE_GREATER:
	case FS_MERGE_BITS:
		for (unsigned i = 0; i < fs_field_length(field); i++) {
			struct fs_field element = fs_field_element(field, i);

			merge_number(&element, into, from);
		}
		break;
	case FS_MERGE_OWN:
	case FS_MERGE_WHOLE:
		break;
	}
	return true;
}

/* Adds to the text what fits. */
FS_PRINTF(2, 3) static void append(struct fs_field_text *value, const char *format, ...)
{
	size_t used = strlen(value->text);
	va_list args;

	va_start(args, format);
	vsnprintf(value->text + used, sizeof(value->text) - used, format, args);
	va_end(args);
}

/* A mask of widths or speeds. */
static void append_rates(struct fs_field_text *value, const struct fs_field *field, uint64_t mask,
			 unsigned technology)
{
	for (; mask; mask &= mask - 1) {
		unsigned bit = mask & -mask;

		if (field->notation == FS_AS_WIDTHS && fs_width_lanes(bit))
			append(value, "%ux", fs_width_lanes(bit));
		else if (field->notation == FS_AS_SPEEDS && fs_speed_name(technology, bit))
			append(value, "%s", fs_speed_name(technology, bit));
		else
			append(value, "0x%x", bit);
		if (mask != bit)
			append(value, "/");
	}
}

static void append_number(struct fs_field_text *value, const struct fs_field *field,
			  const void *record, unsigned technology)
{
	uint64_t number = fs_field_get(field, record);

	if (field->number_type == FS_DOUBLE)
		append(value, "%g", get_double(field, record));
	else if (field->number_type == FS_SIGNED)
		append(value, "%" PRId64, get_signed(field, record));
	else if (field->notation == FS_AS_HEX || field->meaning == FS_MEANS_IDENTITY)
		append(value, "0x%" PRIx64, number);
	else if (field->notation == FS_AS_PORT_STATE)
		append(value, "%s", fs_port_state_name(number));
	else if (field->notation == FS_AS_MTU_CODE)
		append(value, "%u", fs_mtu_bytes(number));
	else if (number && (field->notation == FS_AS_WIDTHS || field->notation == FS_AS_SPEEDS))
		append_rates(value, field, number, technology);
	else
		append(value, "%" PRIu64, number);
}

struct fs_field_text fs_field_text(const struct fs_field *field, const void *record,
				   unsigned technology)
{
	struct fs_field_text value = { "" };

	if (field->type == FS_FIELD_TABLE)
		return (struct fs_field_text){ "a table" };
	if (field->type == FS_FIELD_STRING) {
		append(&value, "%s", (const char *)fs_field_pointer(field, record) ?: "");
		return value;
	}
	for (unsigned i = 0; i < fs_field_length(field); i++) {
		struct fs_field element = fs_field_element(field, i);

		if (i)
			append(&value, ",");
		append_number(&value, &element, record, technology);
	}
	return value;
}

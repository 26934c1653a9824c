/*
 * A row is FIELD(member, meaning, merge rule), with `.xml` and `.notation` if it has them: see
 * struct fs_field. Its type comes from the member. tests/unit/test_fields.c fails for a member that
 * has no row.
 */
#pragma once

#include "model/fields.h"

/* clang-format off */
#define MEMBER(member) (((RECORD *)0)->member)

/* Picks `number` or `array` for a member of the C type `type`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define EITHER(type, number, array) type *: (number), type (*)[]: (array)
/* Expands to a constant that depends on the member's type. Any other type does not compile. */
#define BY_TYPE(member, NUMBERS, string, table) _Generic(&MEMBER(member), \
	NUMBERS(uint8_t, FS_UNSIGNED), NUMBERS(uint16_t, FS_UNSIGNED), \
	NUMBERS(uint32_t, FS_UNSIGNED), NUMBERS(uint64_t, FS_UNSIGNED), \
	NUMBERS(int8_t, FS_SIGNED), NUMBERS(int16_t, FS_SIGNED), \
	NUMBERS(int32_t, FS_SIGNED), NUMBERS(int64_t, FS_SIGNED), NUMBERS(double, FS_DOUBLE), \
	const char **: (string), struct fs_table **: (table), const struct fs_table **: (table))
#define TYPE(type, number_type) EITHER(type, FS_FIELD_NUMBER, FS_FIELD_BYTES)
#define NUMBER_TYPE(type, number_type) EITHER(type, number_type, number_type)
#define ELEMENT_SIZE(type, number_type) EITHER(type, sizeof(type), sizeof(type))

#define NAMED(saved_name, member, means, rule, ...) { \
	.name = (saved_name), \
	.offset = offsetof(RECORD, member), \
	.size = sizeof(MEMBER(member)), \
	.type = BY_TYPE(member, TYPE, FS_FIELD_STRING, FS_FIELD_TABLE), \
	.number_type = BY_TYPE(member, NUMBER_TYPE, 0, 0), \
	.element_size = BY_TYPE(member, ELEMENT_SIZE, sizeof(void *), sizeof(void *)), \
	.meaning = FS_MEANS_##means, \
	.merge = FS_MERGE_##rule, \
	.flags = FS_MEANS_##means == FS_MEANS_SECRET ? FS_FIELD_SECRET : 0, \
	__VA_ARGS__ }
#define FIELD(member, ...) NAMED(#member, member, __VA_ARGS__)
/* clang-format on */

#define SCHEMA(name)                                                                        \
	const struct fs_schema fs_##name##_schema = { #name, sizeof(RECORD), name##_fields, \
						      FS_COUNT(name##_fields) }

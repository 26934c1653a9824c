/* Named values in groups, as JSON or as text, so that -v and --json show the same fields. */
#pragma once

#include "decode/address.h"
#include "decode/dump.h"

struct fs_fields {
	struct fs_json json; /* its `out` takes the text too */
	bool as_json;
	size_t column;
};

/* A group is an object, or a labelled paragraph. Inside a JSON array, `name` is not shown. */
void fs_fields_begin(struct fs_fields *f, const char *name);
void fs_fields_end(struct fs_fields *f);

void fs_fields_number(struct fs_fields *f, const char *key, uint64_t value);
/* A string in JSON, whose numbers cannot hold 64 bits. */
void fs_fields_hex(struct fs_fields *f, const char *key, uint64_t value, int digits);
/* Hexadecimal in text and a number in JSON: for QPs, opcodes and other small codes. */
void fs_fields_code(struct fs_fields *f, const char *key, uint32_t value);
void fs_fields_flag(struct fs_fields *f, const char *key, bool value);
void fs_fields_string(struct fs_fields *f, const char *key, const char *value);
void fs_fields_address(struct fs_fields *f, const char *key, const struct fs_address *address);
/* In hexadecimal; text leaves out trailing zeros. */
void fs_fields_bytes(struct fs_fields *f, const char *key, const uint8_t *data, size_t size);

void fs_json_seconds(struct fs_json *json, const char *key, int64_t nanoseconds);

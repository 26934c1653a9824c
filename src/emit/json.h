/*
 * Streams JSON. `key` is one of our own names inside an object, and NULL inside an array or at the
 * top. Closing the outermost value ends the line, so several in a row are JSON Lines.
 */
#pragma once

#include "emit/out.h"

struct fs_json {
	struct fs_out *out;
	unsigned indented_depth; /* members down to this depth get a line each; 0 for one line */

	unsigned depth; /* at most 63 */
	uint64_t is_array;
	bool needs_comma;
};

void fs_json_object(struct fs_json *json, const char *key);
void fs_json_array(struct fs_json *json, const char *key);
void fs_json_end(struct fs_json *json);

void fs_json_string(struct fs_json *json, const char *key, const char *value); /* NULL is null */
void fs_json_uint(struct fs_json *json, const char *key, uint64_t value);
void fs_json_int(struct fs_json *json, const char *key, int64_t value);
void fs_json_double(struct fs_json *json, const char *key, double value); /* null unless finite */
void fs_json_bool(struct fs_json *json, const char *key, bool value);
void fs_json_null(struct fs_json *json, const char *key);
void fs_json_guid(struct fs_json *json, const char *key, uint64_t guid);

/* Starts a member whose value the caller writes to json->out. */
void fs_json_key(struct fs_json *json, const char *key);

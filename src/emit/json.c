#include "emit/json.h"

#include <assert.h>
#include <math.h>

#include "emit/escape.h"

static void new_line(struct fs_json *json)
{
	fs_out_char(json->out, '\n');
	fs_out_repeat(json->out, ' ', json->depth);
}

void fs_json_key(struct fs_json *json, const char *key)
{
	if (json->needs_comma)
		fs_out_char(json->out, ',');
	if (json->depth && json->depth <= json->indented_depth)
		new_line(json);
	json->needs_comma = true;
	if (key) {
		fs_out_char(json->out, '"');
		fs_out_str(json->out, key);
		fs_out_str(json->out, json->indented_depth ? "\": " : "\":");
	}
}

static void begin(struct fs_json *json, const char *key, bool is_array)
{
	assert(json->depth < 63);
	fs_json_key(json, key);
	fs_out_char(json->out, is_array ? '[' : '{');
	json->is_array = json->is_array << 1 | is_array;
	json->depth++;
	json->needs_comma = false;
}

void fs_json_object(struct fs_json *json, const char *key)
{
	begin(json, key, false);
}

void fs_json_array(struct fs_json *json, const char *key)
{
	begin(json, key, true);
}

void fs_json_end(struct fs_json *json)
{
	assert(json->depth);
	json->depth--;
	if (json->needs_comma && json->depth < json->indented_depth)
		new_line(json);
	fs_out_char(json->out, json->is_array & 1 ? ']' : '}');
	json->is_array >>= 1;
	json->needs_comma = json->depth > 0;
	if (!json->depth)
		fs_out_char(json->out, '\n');
}

void fs_json_null(struct fs_json *json, const char *key)
{
	fs_json_key(json, key);
	fs_out_str(json->out, "null");
}

void fs_json_string(struct fs_json *json, const char *key, const char *value)
{
	if (!value) {
		fs_json_null(json, key);
		return;
	}
	fs_json_key(json, key);
	fs_out_json_string(json->out, value);
}

void fs_json_uint(struct fs_json *json, const char *key, uint64_t value)
{
	fs_json_key(json, key);
	fs_out_decimal(json->out, value, 0);
}

void fs_json_int(struct fs_json *json, const char *key, int64_t value)
{
	fs_json_key(json, key);
	if (value < 0)
		fs_out_char(json->out, '-');
	fs_out_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void fs_json_double(struct fs_json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		fs_json_null(json, key);
		return;
	}
	fs_json_key(json, key);
	fs_out_printf(json->out, "%.15g", value);
}

void fs_json_bool(struct fs_json *json, const char *key, bool value)
{
	fs_json_key(json, key);
	fs_out_str(json->out, value ? "true" : "false");
}

void fs_json_guid(struct fs_json *json, const char *key, uint64_t guid)
{
	fs_json_key(json, key);
	fs_out_char(json->out, '"');
	fs_out_guid(json->out, guid);
	fs_out_char(json->out, '"');
}

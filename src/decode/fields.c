#include "decode/fields.h"

#include "decode/line.h"
#include "emit/escape.h"

enum { LABEL_WIDTH = 14, LINE_WIDTH = 100 };

void fs_fields_begin(struct fs_fields *f, const char *name)
{
	if (f->as_json) {
		bool in_array = !f->json.depth || f->json.is_array & 1;

		fs_json_object(&f->json, in_array ? NULL : name);
		return;
	}
	fs_out_printf(f->json.out, "    %-*s", LABEL_WIDTH - 4, name);
	f->column = LABEL_WIDTH;
}

void fs_fields_end(struct fs_fields *f)
{
	if (f->as_json)
		fs_json_end(&f->json);
	else
		fs_out_char(f->json.out, '\n');
}

/* Starts a value of about `width` characters. */
static struct fs_out *start(struct fs_fields *f, const char *key, size_t width)
{
	struct fs_out *out = f->json.out;

	if (f->as_json) {
		fs_json_key(&f->json, key);
		return out;
	}
	width += strlen(key) + 3;
	if (f->column > LABEL_WIDTH && f->column + width > LINE_WIDTH) {
		fs_out_char(out, '\n');
		fs_out_repeat(out, ' ', LABEL_WIDTH);
		f->column = LABEL_WIDTH;
	}
	f->column += width;
	fs_out_str(out, "  ");
	fs_out_str(out, key);
	fs_out_char(out, ' ');
	return out;
}

void fs_fields_number(struct fs_fields *f, const char *key, uint64_t value)
{
	size_t width = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		width++;
	fs_out_decimal(start(f, key, width), value, 0);
}

void fs_fields_hex(struct fs_fields *f, const char *key, uint64_t value, int digits)
{
	struct fs_out *out = start(f, key, digits + 2);

	fs_out_str(out, f->as_json ? "\"0x" : "0x");
	fs_out_hex(out, value, digits);
	fs_out_str(out, f->as_json ? "\"" : "");
}

void fs_fields_code(struct fs_fields *f, const char *key, uint32_t value)
{
	if (f->as_json)
		fs_fields_number(f, key, value);
	else
		fs_fields_hex(f, key, value, 2);
}

void fs_fields_flag(struct fs_fields *f, const char *key, bool value)
{
	if (f->as_json)
		fs_json_bool(&f->json, key, value);
	else
		fs_out_str(start(f, key, 3), value ? "yes" : "no");
}

void fs_fields_string(struct fs_fields *f, const char *key, const char *value)
{
	if (f->as_json)
		fs_json_string(&f->json, key, value);
	else if (value)
		fs_out_text(start(f, key, strlen(value)), value);
}

void fs_fields_address(struct fs_fields *f, const char *key, const struct fs_address *address)
{
	fs_fields_string(f, key, fs_address_text(address).text);
}

void fs_fields_bytes(struct fs_fields *f, const char *key, const uint8_t *data, size_t size)
{
	size_t shown = size;
	struct fs_out *out;

	if (f->as_json) {
		fs_dump_hex_json(&f->json, key, (struct fs_bytes){ data, size }, size);
		return;
	}
	while (shown > 1 && !data[shown - 1])
		shown--;
	out = start(f, key, shown * 2 + 3);
	for (size_t i = 0; i < shown; i++)
		fs_out_hex(out, data[i], 2);
	fs_out_str(out, shown < size ? "..." : "");
}

void fs_json_seconds(struct fs_json *json, const char *key, int64_t nanoseconds)
{
	char text[32];

	fs_json_key(json, key);
	fs_out_bytes(json->out, text, fs_line_seconds(text, nanoseconds, 9, 0) - text);
}

#include "snapshot/host_lines.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/host_fields.h"

enum {
	ESCAPE_BYTES = 3,
	NUMBER_BYTES = 32,
	MOST_NAME_BYTES = 64, /* the kernel's limit */
};

struct writer {
	struct fs_out *out;
	const char *host;
	unsigned lines;
	size_t column;
};

static void put_text(struct writer *w, const char *text)
{
	fs_out_str(w->out, text);
	w->column += strlen(text);
}

static void put_hex(struct writer *w, uint8_t byte)
{
	fs_out_hex(w->out, byte, 2);
	w->column += 2;
}

/* A word is printable ASCII: any other byte, and '%', is written as in a URL. */
static void put_letter(struct writer *w, uint8_t byte)
{
	bool is_plain = byte > ' ' && byte < 0x7f && byte != '%';

	fs_out_char(w->out, is_plain ? (char)byte : '%');
	w->column++;
	if (!is_plain)
		put_hex(w, byte);
}

static void begin_line(struct writer *w, const char *record)
{
	char mark[NUMBER_BYTES];

	snprintf(mark, sizeof(mark), FS_HOST_LINE_MARK "%d ", FS_HOST_LINES_VERSION);
	put_text(w, w->lines++ ? "\n" : "");
	w->column = 0;
	put_text(w, mark);
	for (size_t i = 0; w->host[i] && i < MOST_NAME_BYTES; i++)
		put_letter(w, w->host[i]);
	put_text(w, " ");
	put_text(w, record);
}

/* Goes on in a new line unless `room` bytes of the value fit in this one. */
static void put_key(struct writer *w, const char *key, const char *sign, size_t room)
{
	if (w->column + 1 + strlen(key) + strlen(sign) + room > FS_HOST_LINE_BYTES)
		begin_line(w, "more");
	put_text(w, " ");
	put_text(w, key);
	put_text(w, sign);
}

/* A string or table of any length: "key+=" adds to what "key=" began. */
static void put_long(struct writer *w, const char *key, const uint8_t *bytes, size_t size,
		     void (*put)(struct writer *w, uint8_t byte))
{
	put_key(w, key, "=", FS_MIN(size * ESCAPE_BYTES, FS_HOST_LINE_BYTES / 2));
	for (size_t i = 0; i < size; i++) {
		if (w->column + ESCAPE_BYTES > FS_HOST_LINE_BYTES)
			put_key(w, key, "+=", ESCAPE_BYTES);
		put(w, bytes[i]);
	}
}

static void put_number(struct writer *w, const struct fs_field *field, const void *record)
{
	uint64_t value = fs_field_get(field, record);
	char text[NUMBER_BYTES];
	double real;

	memcpy(&real, &value, sizeof(real));
	if (field->number_type == FS_DOUBLE && !isfinite(real))
		return;
	if (field->number_type == FS_DOUBLE)
		snprintf(text, sizeof(text), "%.10g", real);
	else
		snprintf(text, sizeof(text),
			 field->notation == FS_AS_HEX ? "0x%" PRIx64 : "%" PRIu64, value);
	put_key(w, field->name, "=", strlen(text));
	put_text(w, text);
}

static void put_field(struct writer *w, const struct fs_field *field, const void *record)
{
	const uint8_t *bytes = fs_field_at(field, record);
	const struct fs_table *table;
	const char *text;

	switch (field->type) {
	case FS_FIELD_NUMBER:
		return put_number(w, field, record);
	case FS_FIELD_BYTES:
		put_key(w, field->name, "=", 2 * field->size);
		for (size_t i = 0; i < field->size; i++)
			put_hex(w, bytes[i]);
		return;
	case FS_FIELD_STRING:
		text = fs_field_pointer(field, record);
		return put_long(w, field->name, (const uint8_t *)text, strlen(text), put_letter);
	default:
		table = fs_field_pointer(field, record);
		put_long(w, field->name, table->data, table->size, put_hex);
	}
}

/* A count that is stuck at its maximum ends in '+'. */
static void put_counts(struct writer *w, const struct fs_counters *counters)
{
	char text[NUMBER_BYTES];

	fs_for_each_count(count, counters) {
		snprintf(text, sizeof(text), "%" PRIu64 "%s", count.value,
			 count.saturated ? "+" : "");
		put_key(w, fs_counter_info[count.id].key, "=", strlen(text));
		put_text(w, text);
	}
}

static void put_record(struct writer *w, const char *name, const struct fs_schema *schema,
		       const void *record)
{
	begin_line(w, name);
	if (schema == &fs_counters_schema)
		return put_counts(w, record);
	fs_for_each_field(field, schema)
		if (!(field->flags & FS_FIELD_SECRET) && fs_field_is_set(field, record))
			put_field(w, field, record);
}

/* A port's parts and planes follow it. */
static void put_item(struct writer *w, const struct fs_schema *schema, const void *item)
{
	const struct fs_port *port = fs_host_item_port(schema, item);
	const struct fs_host_port *local = schema == &fs_host_port_schema ? item : NULL;

	put_record(w, schema->name, schema, item);
	for (size_t i = 0; port && i < fs_port_part_count; i++) {
		const struct fs_port_part *part = &fs_port_parts[i];

		if (*fs_port_part(port, part))
			put_record(w, part->name, part->schema, *fs_port_part(port, part));
	}
	for (unsigned i = 0; local && i < local->plane_count; i++)
		put_record(w, fs_plane_schema.name, &fs_plane_schema, &local->planes[i]);
}

void fs_host_lines_write(struct fs_out *out, const struct fs_site_host *host)
{
	struct writer w = { out, host->name };

	put_record(&w, fs_host_schema.name, &fs_host_schema, host);
	for (size_t i = 0; i < fs_host_list_count; i++) {
		const struct fs_list *list = &fs_host_lists[i];

		for (uint32_t n = 0; n < *fs_host_list_length(host, list); n++)
			put_item(&w, list->schema,
				 *fs_host_list_items(host, list) + n * list->schema->size);
	}
	begin_line(&w, "end");
	fs_out_printf(out, " lines=%u\n", w.lines);
}

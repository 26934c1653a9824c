#include "snapshot/host_lines.h"

#include "model/host_fields.h"

struct writer {
	struct fs_out *out;
	const char *host;
	unsigned lines;
};

/* One word of printable ASCII: any other byte, and '%', is written as in a URL. */
static void put_word(struct fs_out *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at > ' ' && *at < 0x7f && *at != '%') {
			fs_out_char(out, (char)*at);
		} else {
			fs_out_char(out, '%');
			fs_out_hex(out, *at, 2);
		}
	}
}

static void put_bytes(struct fs_out *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fs_out_hex(out, bytes[i], 2);
}

static void put_number(struct fs_out *out, const struct fs_field *field, const void *record)
{
	if (field->number_type == FS_DOUBLE)
		fs_out_printf(out, "%.10g", *(const double *)fs_field_at(field, record));
	else if (field->notation == FS_AS_HEX)
		fs_out_printf(out, "0x%llx", (unsigned long long)fs_field_get(field, record));
	else
		fs_out_decimal(out, fs_field_get(field, record), 0);
}

static void put_value(struct fs_out *out, const struct fs_field *field, const void *record)
{
	const struct fs_table *table;

	switch (field->type) {
	case FS_FIELD_NUMBER:
		return put_number(out, field, record);
	case FS_FIELD_BYTES:
		return put_bytes(out, fs_field_at(field, record), field->size);
	case FS_FIELD_STRING:
		return put_word(out, fs_field_pointer(field, record));
	default:
		table = fs_field_pointer(field, record);
		put_bytes(out, table->data, table->size);
	}
}

static void begin_line(struct writer *w, const char *record)
{
	fs_out_printf(w->out, FS_HOST_LINE_MARK "%d ", FS_HOST_LINES_VERSION);
	put_word(w->out, w->host);
	fs_out_printf(w->out, " %s", record);
	w->lines++;
}

/* A count that is stuck at its maximum ends in '+'. */
static void put_counts(struct fs_out *out, const struct fs_counters *counters)
{
	fs_for_each_count(count, counters) {
		fs_out_printf(out, " %s=", fs_counter_info[count.id].key);
		fs_out_decimal(out, count.value, 0);
		fs_out_str(out, count.saturated ? "+" : "");
	}
}

static void put_fields(struct fs_out *out, const struct fs_schema *schema, const void *record)
{
	fs_for_each_field(field, schema) {
		if (field->flags & FS_FIELD_SECRET || !fs_field_is_set(field, record))
			continue;
		fs_out_printf(out, " %s=", field->name);
		put_value(out, field, record);
	}
}

static void put_record(struct writer *w, const char *name, const struct fs_schema *schema,
		       const void *record)
{
	begin_line(w, name);
	if (schema == &fs_counters_schema)
		put_counts(w->out, record);
	else
		put_fields(w->out, schema, record);
	fs_out_char(w->out, '\n');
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

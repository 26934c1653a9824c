/* What `snapshot --host` writes: see snapshot/host_lines.h. */
#include <stdlib.h>

#include "model/host_fields.h"
#include "snapshot/host_lines.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_ITEMS = 1 << 16 }; /* in one list of a host */

/* A host whose last line has not come yet. */
struct open_host {
	struct fs_site_host host;
	const struct fs_list *latest; /* the list of the latest item, to which parts belong */
	unsigned lines;
};

struct state {
	struct open_host *hosts;
	uint32_t count;
	struct fs_map by_name;
};

static bool claims(const char *line)
{
	return fs_starts_with(line, FS_HOST_LINE_MARK);
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool read_bytes(uint8_t *to, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		int high = hex_digit(text[2 * i]), low = high < 0 ? -1 : hex_digit(text[2 * i + 1]);

		if (low < 0)
			return false;
		to[i] = high << 4 | low;
	}
	return true;
}

static char *unescape(char *word)
{
	char *to = word;

	for (const char *from = word; *from; to++) {
		if (*from == '%' && read_bytes((uint8_t *)to, from + 1, 1))
			from += 3;
		else
			*to = *from++;
	}
	*to = '\0';
	return word;
}

static bool read_number(const struct fs_field *field, void *record, const char *text)
{
	uint64_t value;
	char *end;

	if (field->number_type == FS_DOUBLE) {
		*(double *)fs_field_at(field, record) = strtod(text, &end);
		return end != text && !*end;
	}
	if (!fs_parse_number(text, fs_field_max(field), &value))
		return false;
	fs_field_set(field, record, value);
	return true;
}

static bool read_value(struct fs_arena *arena, const struct fs_field *field, void *record,
		       char *text)
{
	size_t size = strlen(text) / 2;
	struct fs_table *table;

	switch (field->type) {
	case FS_FIELD_NUMBER:
		return read_number(field, record, text);
	case FS_FIELD_BYTES:
		return read_bytes(fs_field_at(field, record), text, FS_MIN(size, field->size));
	case FS_FIELD_STRING:
		fs_field_set_pointer(field, record, fs_arena_strdup(arena, unescape(text)));
		return true;
	default:
		table = fs_arena_alloc(arena, sizeof(*table) + size);
		fs_field_set_pointer(field, record, table);
		if (table)
			table->size = size;
		return !table || read_bytes(table->data, text, size);
	}
}

static bool read_count(struct fs_arena *arena, struct fs_counters *counters, enum fs_counter id,
		       const char *text)
{
	uint64_t value;

	if (!fs_scan_decimal(&text, &value))
		return false;
	fs_counters_put(arena, counters, id, value, *text == '+');
	return !text[*text == '+'];
}

/* A key of a later release is passed over. */
static int read_fields(struct fs_parse *p, const struct fs_schema *schema, void *record, char *rest)
{
	struct fs_arena *arena = &p->site->arena;

	if (!record)
		return fs_fail_memory(p->err);
	for (char *value; (value = strsep(&rest, " "));) {
		const char *key = strsep(&value, "=");
		bool is_read = value;

		fs_for_each_field(field, schema) {
			if (!value || strcmp(field->name, key) != 0)
				continue;
			if (field->flags & FS_FIELD_COUNTER)
				is_read = read_count(arena, record, field->offset, value);
			else if (schema != &fs_counters_schema)
				is_read = read_value(arena, field, record, value);
			break;
		}
		if (!is_read)
			return fs_parse_fail(p, "the value of %.40s cannot be read", key);
	}
	return 0;
}

static void *latest_item(const struct open_host *open)
{
	const struct fs_list *list = open->latest;

	return *fs_host_list_items(&open->host, list) +
	       (*fs_host_list_length(&open->host, list) - 1) * list->schema->size;
}

static int read_item(struct fs_parse *p, struct open_host *open, const struct fs_list *list,
		     char *rest)
{
	uint32_t *count = fs_host_list_length(&open->host, list);

	if (*count == MAX_ITEMS)
		return fs_parse_fail(p, "a host has over %d records of one kind", MAX_ITEMS);
	open->latest = list;
	return read_fields(p, list->schema,
			   fs_array_extend(fs_host_list_items(&open->host, list), count,
					   list->schema->size, 1),
			   rest);
}

static int read_part(struct fs_parse *p, struct open_host *open, const struct fs_port_part *part,
		     char *rest)
{
	struct fs_port *port =
		open->latest ? fs_host_item_port(open->latest->schema, latest_item(open)) : NULL;

	if (!port)
		return fs_parse_fail(p, "this record follows no port");
	void **record = fs_port_part(port, part);

	*record = *record ?: fs_arena_alloc(&p->site->arena, part->schema->size);
	return read_fields(p, part->schema, *record, rest);
}

static int read_plane(struct fs_parse *p, struct open_host *open, char *rest)
{
	struct fs_host_port *local = open->latest && open->latest->schema == &fs_host_port_schema
					     ? latest_item(open)
					     : NULL;

	if (!local || local->plane_count == FS_MAX_PLANES)
		return fs_parse_fail(p, "this plane follows no port, or is one too many");
	local->planes =
		local->planes ?: FS_NEW(&p->site->arena, struct fs_host_plane, FS_MAX_PLANES);
	return read_fields(p, &fs_plane_schema,
			   local->planes ? &local->planes[local->plane_count++] : NULL, rest);
}

static int read_record(struct fs_parse *p, struct open_host *open, const char *name, char *rest)
{
	for (size_t i = 0; i < fs_host_list_count; i++)
		if (!strcmp(name, fs_host_lists[i].schema->name))
			return read_item(p, open, &fs_host_lists[i], rest);
	for (size_t i = 0; i < fs_port_part_count; i++)
		if (!strcmp(name, fs_port_parts[i].name))
			return read_part(p, open, &fs_port_parts[i], rest);
	return strcmp(name, fs_plane_schema.name) ? 0 : read_plane(p, open, rest);
}

/* Whether the rules can rely on what model/host.h promises. */
static bool is_consistent(const struct fs_site_host *host)
{
	bool is_sound = true;

	for (uint32_t i = 0; i < host->function_count; i++)
		is_sound &= host->functions[i].address != NULL;
	for (uint32_t i = 0; i < host->adapter_count; i++)
		is_sound &= host->adapters[i].name != NULL;
	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_host_port *local = &host->ports[i];

		is_sound &= local->adapter < host->adapter_count && local->own.num &&
			    local->own.num <= fs_technology(local->technology)->max_ports;
	}
	for (uint32_t i = 0; i < host->gid_count; i++)
		is_sound &= host->gids[i].port < host->port_count;
	for (uint32_t i = 0; i < host->interface_count; i++)
		is_sound &= host->interfaces[i].label && host->interfaces[i].ethernet;
	for (uint32_t i = 0; i < host->setting_count; i++)
		is_sound &= host->settings[i].name != NULL;
	for (uint32_t i = 0; i < host->gap_count; i++)
		is_sound &= host->gaps[i].subject && host->gaps[i].text;
	return is_sound;
}

static void drop_host(struct fs_parse *p, struct open_host *open, const char *why)
{
	fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
		      "%s: the snapshot of %s was not used: %s", p->in->name, open->host.name, why);
	fs_site_host_free(&open->host);
	*open = (struct open_host){ 0 };
}

static int close_host(struct fs_parse *p, struct open_host *open, const char *rest)
{
	struct fs_site *site = p->site;
	uint64_t lines = 0;

	if (!rest || !fs_scan_words(&rest, "lines=") || !fs_scan_decimal(&rest, &lines) ||
	    lines != open->lines || !is_consistent(&open->host)) {
		drop_host(p, open, "some of its lines are lost or damaged");
		return 0;
	}
	if (!FS_APPEND(site->hosts, site->host_count))
		return fs_fail_memory(p->err);
	for (uint32_t i = 0; i < open->host.gap_count; i++)
		open->host.gaps[i].topic = fs_topic_find(open->host.gaps[i].subject);
	site->hosts[site->host_count - 1] = open->host;
	*open = (struct open_host){ 0 };
	return 0;
}

/* NULL without memory. */
static struct open_host *find_host(struct fs_parse *p, const char *name)
{
	struct state *s = p->state;
	fs_id id = fs_map_get(&s->by_name, fs_hash_string(name));

	if (id != FS_NONE)
		return &s->hosts[id];
	if (fs_map_put(&s->by_name, fs_hash_string(name), s->count))
		return NULL;
	return FS_APPEND(s->hosts, s->count);
}

static int read_words(struct fs_parse *p, const char *name, const char *record, char *rest)
{
	struct open_host *open = find_host(p, name);
	bool begins = !strcmp(record, fs_host_schema.name);

	if (!open)
		return fs_fail_memory(p->err);
	if (begins && open->host.name)
		drop_host(p, open, "it is cut short");
	if (!open->host.name) {
		open->host.name = fs_arena_strdup(&p->site->arena, name);
		open->host.file = fs_arena_strdup(&p->site->arena, p->in->name);
	}
	if (p->site->arena.failed)
		return fs_fail_memory(p->err);
	open->lines++;
	if (begins)
		return read_fields(p, &fs_host_schema, &open->host, rest);
	return strcmp(record, "end") ? read_record(p, open, record, rest)
				     : close_host(p, open, rest);
}

static int read_line(struct fs_parse *p, char *line)
{
	if (!claims(line))
		return FS_LINE_FOREIGN;
	const char *version = strsep(&line, " ") + strlen(FS_HOST_LINE_MARK);
	char *name = strsep(&line, " "), *record = strsep(&line, " ");
	uint64_t number;

	if (!record || !fs_parse_number(version, UINT32_MAX, &number))
		return fs_parse_fail(p, "a line of a host's snapshot is damaged");
	if (number != FS_HOST_LINES_VERSION)
		return fs_parse_fail(p,
				     "the host's snapshot has format version %s, and this fabscope "
				     "reads %d; use a newer one",
				     version, FS_HOST_LINES_VERSION);
	return read_words(p, unescape(name), record, line) ?: FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;

	for (uint32_t i = 0; i < s->count; i++)
		if (s->hosts[i].host.name)
			drop_host(p, &s->hosts[i], "it is cut short");
	free(s->hosts);
	fs_map_free(&s->by_name);
	return 0;
}

const struct fs_reader fs_reader_host_lines = {
	.name = "snapshot --host",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};

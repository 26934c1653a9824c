/*
 * What `snapshot --host` writes: see snapshot/host_lines.h. A snapshot that lacks a line would show
 * faults that its host does not have, so it is used whole or not at all. Other hosts' still are.
 */
#include <stdio.h>
#include <stdlib.h>

#include "model/adapters.h"
#include "snapshot/host_lines.h"
#include "source/host/host_values.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

enum stage {
	IDLE,
	OPEN,
	/* Its last line has come. One more of its name would show that two hosts' were mixed. */
	ENDED,
	DROPPED, /* its remaining lines are passed over */
};

/* The lines of one name. */
struct stream {
	const char *name; /* as it is written */
	enum stage stage;
	bool overlaps; /* it began before the one before it had ended */
	unsigned lines;
	struct fs_site_host host;
	const struct fs_list *list; /* of the latest item, to which parts belong */
	/* What "more" adds to; the schema is NULL after a record of a later release. */
	const struct fs_schema *schema;
	void *record; /* NULL for the host itself, which moves */
};

struct state {
	struct stream *streams;
	uint32_t count, latest;
	struct fs_map by_name;
	const char *file;
	bool has_stump;
};

static bool claims(const char *line)
{
	size_t length = strlen(FS_HOST_LINE_MARK);

	return !strncmp(line, FS_HOST_LINE_MARK, length) && line[length] >= '0' &&
	       line[length] <= '9';
}

FS_PRINTF(3, 4) static void drop(struct fs_parse *p, struct stream *s, const char *format, ...)
{
	char why[256];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
		      "%s: the snapshot of %.64s was not used: %s", p->in->name, s->host.name, why);
	fs_site_host_free(&s->host);
	*s = (struct stream){ s->name, DROPPED };
}

static void read_values(struct fs_parse *p, struct stream *s, char *words)
{
	const char *wrong = s->schema ? fs_host_read_values(&p->site->arena, s->schema,
							    s->record ?: &s->host, words)
				      : NULL;

	if (wrong && p->in->unterminated)
		drop(p, s, "it is cut short");
	else if (wrong)
		drop(p, s, "line %lu is damaged at \"%.*s\"", p->in->line,
		     (int)FS_MIN(strcspn(wrong, " "), 40), wrong);
}

static void *latest_item(const struct stream *s)
{
	return *fs_host_list_items(&s->host, s->list) +
	       (*fs_host_list_length(&s->host, s->list) - 1) * s->list->schema->size;
}

/* These three return false if the record cannot stand here. `record` is NULL without memory. */
static bool begin_item(struct stream *s, const struct fs_list *list)
{
	uint32_t *count = fs_host_list_length(&s->host, list);

	if (*count == FS_HOST_MAX_ITEMS)
		return false;
	s->list = list;
	s->schema = list->schema;
	s->record =
		fs_array_extend(fs_host_list_items(&s->host, list), count, list->schema->size, 1);
	return true;
}

static bool begin_part(struct fs_arena *arena, struct stream *s, const struct fs_port_part *part)
{
	struct fs_port *port = s->list ? fs_host_item_port(s->list->schema, latest_item(s)) : NULL;

	if (!port)
		return false;
	void **record = fs_port_part(port, part);

	s->schema = part->schema;
	s->record = *record = *record ?: fs_arena_alloc(arena, part->schema->size);
	return true;
}

static bool begin_plane(struct fs_arena *arena, struct stream *s)
{
	struct fs_host_port *local =
		s->list && s->list->schema == &fs_host_port_schema ? latest_item(s) : NULL;

	if (!local || local->plane_count == FS_MAX_PLANES)
		return false;
	local->planes = local->planes ?: FS_NEW(arena, struct fs_host_plane, FS_MAX_PLANES);
	s->schema = &fs_plane_schema;
	s->record = local->planes ? &local->planes[local->plane_count++] : NULL;
	return true;
}

static bool is_word(const char *text, const char *word)
{
	return *text == *word && !strcmp(text, word);
}

static bool begin_record(struct fs_arena *arena, struct stream *s, const char *name)
{
	for (size_t i = 0; i < fs_host_list_count; i++)
		if (is_word(name, fs_host_lists[i].schema->name))
			return begin_item(s, &fs_host_lists[i]);
	for (size_t i = 0; i < fs_port_part_count; i++)
		if (is_word(name, fs_port_parts[i].name))
			return begin_part(arena, s, &fs_port_parts[i]);
	s->schema = NULL;
	return is_word(name, fs_plane_schema.name)
		       ? begin_plane(arena, s)
		       : !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")];
}

static int read_record(struct fs_parse *p, struct stream *s, const char *name, char *words)
{
	bool begins = !is_word(name, "more");

	if (begins && !begin_record(&p->site->arena, s, name))
		drop(p, s, "line %lu is damaged, out of place, or one too many of its kind",
		     p->in->line);
	else if (begins && s->schema && !s->record)
		return fs_fail_memory(p->err);
	else
		read_values(p, s, words);
	return 0;
}

static void read_end(struct fs_parse *p, struct stream *s, const char *words)
{
	const char *fault = fs_host_find_fault(&s->host);
	uint64_t lines;

	if (!fs_scan_words(&words, "lines=") || !fs_scan_decimal(&words, &lines) ||
	    (lines != s->lines && p->in->unterminated))
		drop(p, s, "it is cut short");
	else if (strchr(words, *FS_HOST_LINE_MARK))
		drop(p, s, "line %lu is damaged", p->in->line);
	else if (lines != s->lines)
		drop(p, s, "it has %u lines, but should have %llu", s->lines,
		     (unsigned long long)lines);
	else if (fault)
		drop(p, s, "a record \"%s\" lacks a value, or has an impossible one", fault);
	else
		s->stage = ENDED;
}

/* Hands an ended host to the site, or names one that has not ended. */
static int close_stream(struct fs_parse *p, struct stream *s)
{
	struct fs_site *site = p->site;

	if (s->stage == OPEN)
		drop(p, s, "it is cut short");
	if (s->stage != ENDED)
		return 0;
	for (uint32_t i = 0; i < s->host.gap_count; i++)
		s->host.gaps[i].topic = fs_topic_find(s->host.gaps[i].subject);
	bool has_room = FS_APPEND(site->hosts, site->host_count);

	if (has_room)
		site->hosts[site->host_count - 1] = s->host;
	else
		fs_site_host_free(&s->host);
	*s = (struct stream){ s->name, IDLE };
	return has_room ? 0 : fs_fail_memory(p->err);
}

/* A host that calls itself localhost goes by the name that pdsh gives it. srun gives numbers. */
static const char *name_host(struct fs_parse *p, const char *written)
{
	struct fs_arena *arena = &p->site->arena;
	char *name = fs_arena_strdup(arena, written);
	const char *prefix = p->host ?: "";

	if (!name || !prefix[strspn(prefix, "0123456789")] || fs_is_host_name(name))
		return name ? fs_host_unescape(name) : NULL;
	return fs_arena_strndup(arena, prefix,
				fs_host_short_length((struct fs_span){ prefix, strlen(prefix) }));
}

static int open_stream(struct fs_parse *p, struct stream *s)
{
	struct state *state = p->state;
	bool overlaps = s->stage == OPEN;
	int status = close_stream(p, s);

	state->file = state->file ?: fs_arena_strdup(&p->site->arena, p->in->name);
	*s = (struct stream){ .name = s->name,
			      .overlaps = overlaps,
			      .host = { .name = name_host(p, s->name), .file = state->file },
			      .schema = &fs_host_schema };
	if (status || p->site->arena.failed)
		return fs_fail_memory(p->err);
	s->stage = OPEN;
	return 0;
}

/* NULL without memory. */
static struct stream *find_stream(struct fs_parse *p, const char *name)
{
	struct state *state = p->state;

	if (state->count && !strcmp(state->streams[state->latest].name, name))
		return &state->streams[state->latest];
	uint64_t key = fs_hash_string(name);
	fs_id id;

	while ((id = fs_map_get(&state->by_name, key)) != FS_NONE &&
	       strcmp(state->streams[id].name, name) != 0)
		key++;
	if (id == FS_NONE) {
		const char *copy = fs_arena_strdup(&p->site->arena, name);

		id = state->count;
		if (!copy || !FS_APPEND(state->streams, state->count))
			return NULL;
		state->streams[id].name = copy;
		if (fs_map_put(&state->by_name, key, id))
			return NULL;
	}
	state->latest = id;
	return &state->streams[id];
}

static int take_line(struct fs_parse *p, struct stream *s, const char *version, const char *record,
		     char *words)
{
	bool begins = is_word(record, fs_host_schema.name);
	uint64_t number;

	if (!begins && s->stage == ENDED && s->overlaps)
		drop(p, s, "its lines are mixed with those of another host of that name");
	if (!begins && s->stage == DROPPED)
		return 0;
	bool lacks_start = !begins && s->stage != OPEN;
	int status = begins || lacks_start ? open_stream(p, s) : 0;

	if (status)
		return status;
	s->lines++;
	if (version[0] == '0' + FS_HOST_LINES_VERSION && !version[1])
		number = FS_HOST_LINES_VERSION;
	else if (!fs_parse_number(version, UINT32_MAX, &number))
		number = 0;
	if (number > FS_HOST_LINES_VERSION)
		drop(p, s, "it has format version %s, and this fabscope reads %d; use a newer one",
		     version, FS_HOST_LINES_VERSION);
	else if (number != FS_HOST_LINES_VERSION)
		drop(p, s, "line %lu is damaged", p->in->line);
	else if (lacks_start)
		drop(p, s, "its start is missing above line %lu", p->in->line);
	else if (begins)
		read_values(p, s, words);
	else if (is_word(record, "end"))
		read_end(p, s, words);
	else
		return read_record(p, s, record, words);
	return 0;
}

/* Cuts off the next word, which is "" at the end of the line. */
static char *take_word(char **at)
{
	char *word = *at, *end = strchrnul(word, ' ');

	*at = end + strspn(end, " ");
	*end = '\0';
	return word;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *state = p->state;

	if (!claims(line))
		return FS_LINE_FOREIGN;
	const char *version = take_word(&line) + strlen(FS_HOST_LINE_MARK);
	const char *name = take_word(&line), *record = take_word(&line);

	/* The name may be cut too, so it tells nothing. */
	if (!*record) {
		if (!state->has_stump)
			fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
				      "%s:%lu: this line of a host's snapshot is cut short",
				      p->in->name, p->in->line);
		state->has_stump = true;
		return FS_LINE_TAKEN;
	}
	struct stream *s = find_stream(p, name);

	if (!s)
		return fs_fail_memory(p->err);
	return take_line(p, s, version, record, line) ?: FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	struct state *state = p->state;
	int status = 0;

	for (uint32_t i = 0; i < state->count; i++)
		status = close_stream(p, &state->streams[i]) ?: status;
	free(state->streams);
	fs_map_free(&state->by_name);
	return status;
}

const struct fs_reader fs_reader_host_lines = {
	.name = "snapshot --host",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};

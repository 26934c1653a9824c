/*
 * Dumps of SONiC's databases, and FRR's BGP summary. One file may hold several, one after another.
 * A dump has one of three shapes:
 *
 *   {"PORT|Ethernet0": {"expireat": 1.6e9, "ttl": -0.001, "type": "hash", "value": {FIELDS}}}
 *   {"PORT|Ethernet0": {FIELDS}}
 *   {"PORT": {"Ethernet0": {FIELDS}}}
 *
 * Any part of a dump can be a secret, even a key. So no message here quotes the file or Jansson.
 */
#include <stdlib.h>

#include "source/ethernet/sonic/members.h"
#include "source/ethernet/sonic/tables.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

enum {
	MAX_DECODED_BYTES = 128 << 20, /* of one dump; a switch of 512 ports has a tenth of it */
	MOST_TEXT_LINES = 40,	       /* around a dump: a login banner, prompts or a traceback */
	UNWANTED = -1,
};
#define LATEST_TIME 1e11

static const struct {
	const char *text;
	size_t length;
} table_names[] = {
#define FS_TABLE(name) { #name, sizeof(#name) - 1 },
	FS_SONIC_TABLES(FS_TABLE)
#undef FS_TABLE
};

/* `key` is behind its opening quote. */
static size_t table_name_length(const char *key, const char *end)
{
	const char *at = key;

	while (at < end &&
	       ((*at >= 'A' && *at <= 'Z') || *at == '_' || (at > key && *at >= '0' && *at <= '9')))
		at++;
	return at < end && *at && strchr("|:\"\\", *at) ? at - key : 0;
}

static bool holds(const char *data, const char *end, const char *word)
{
	return memmem(data, end - data, word, strlen(word));
}

static const char *after_blanks(const char *at, const char *end)
{
	while (at < end && fs_is_blank(*at))
		at++;
	return at;
}

/* The first tables may all be unknown to us, so a dump is told by the form of its keys. */
static bool claims_head(const char *data, size_t size)
{
	struct fs_head head = { data, size };
	const char *line, *end = data + size;
	unsigned text_lines = 0;

	while ((line = fs_head_line(&head)) && *line != '{')
		if (*line && (++text_lines > MOST_TEXT_LINES || fs_reader_claiming(line)))
			return false;
	if (!line)
		return false;
	const char *start = data + head.offset, *key = after_blanks(start + 1, end);

	if (key < end && *key == '"' && table_name_length(key + 1, end) >= strlen("AAA"))
		return true;
	return holds(start, end, "\"expireat\"") || holds(start, end, "\"DEVICE_METADATA") ||
	       (holds(start, end, "\"routerId\"") && holds(start, end, "\"peers\""));
}

static int table_of(const char *key, const char *end)
{
	/* FRR's summary starts with address families, with VRFs, or with the peers themselves. */
	static const char *const frr_keys[] = { "ipv4Unicast\"", "ipv6Unicast\"", "peers\"",
						"default\"", "Vrf" };
	size_t length = table_name_length(key, end);

	for (size_t i = 0; length && i < FS_COUNT(table_names); i++)
		if (table_names[i].length == length && !memcmp(key, table_names[i].text, length))
			return i;
	for (size_t i = 0; !length && i < FS_COUNT(frr_keys); i++)
		if ((size_t)(end - key) >= strlen(frr_keys[i]) && fs_starts_with(key, frr_keys[i]))
			return FS_SONIC_FRR_ROWS;
	return UNWANTED;
}

/* sonic-db-dump gives each key's time of expiry, which is the present if it has none. */
static json_t *unwrap(struct fs_sonic_dump *dump, json_t *entry)
{
	json_t *fields = json_object_get(entry, "value");
	double time = json_number_value(json_object_get(entry, "expireat")) -
		      json_number_value(json_object_get(entry, "ttl"));

	if (!json_is_object(fields))
		return entry;
	if (!dump->time && json_object_get(entry, "expireat") && time > 0 && time < LATEST_TIME)
		dump->time = time;
	return fields;
}

/* Returns false if the entry is not what its table holds. */
static bool add_entry(struct fs_sonic_tables *t, int table, const char *key, json_t *entry)
{
	const char *rest = table == FS_SONIC_FRR_ROWS ? key : key + table_names[table].length;
	json_t *value = unwrap(t->dump, entry);

	if (!json_is_object(value))
		return table == FS_SONIC_FRR_ROWS;
	if (table == FS_SONIC_PORT_TABLE_ROWS && *rest == '|')
		table = FS_SONIC_STATE_PORT_TABLE_ROWS;
	if (!t->tables[table])
		t->tables[table] = json_object();
	if (*rest)
		t->arena->failed |=
			json_object_set_nocheck(t->tables[table], rest + (rest != key), value) != 0;
	else
		t->arena->failed |= json_object_update(t->tables[table], value) != 0;
	return true;
}

struct reading {
	struct fs_parse *p;
	struct fs_members members;
	struct fs_out text;
	size_t decoded_bytes;
	unsigned long bad_entries, first_bad_line;
	uint32_t dump_count;
	double time; /* of the dump before */
};

/* Whether the line is only `"ttl": -0.001,`, `"expireat": 1602451533.2,` or `"type": "hash",`. */
static bool is_wrapping(const char *line, const char *end)
{
	static const char *const starts[] = { "\"ttl\":", "\"expireat\":", "\"type\": \"hash\"" };

	for (size_t i = 0; i < FS_COUNT(starts); i++) {
		size_t length = strlen(starts[i]);

		if ((size_t)(end - line) <= length || memcmp(line, starts[i], length) != 0)
			continue;
		line += length + strspn(line + length, " -.0123456789");
		return *line == ',' && line + 1 + strspn(line + 1, " \r") == end;
	}
	return false;
}

/*
 * Jansson takes most of the time, and a blank costs it as much as any byte. So indents go, and so
 * does an entry's wrapping once it has told the time. No string holds a line end, and the lines
 * remain. Returns false without memory.
 */
static bool shorten(struct fs_out *text, bool keeps_wrapping)
{
	const char *from = fs_out_string(text), *end = from + text->used, *line_end;
	char *to = text->data;

	if (text->error)
		return false;
	while ((line_end = memchr(from, '\n', end - from))) {
		if (!keeps_wrapping && is_wrapping(from, line_end))
			from = line_end;
		to = (char *)memmove(to, from, line_end + 1 - from) + (line_end + 1 - from);
		from = line_end + 1 + strspn(line_end + 1, " ");
	}
	memmove(to, from, end - from);
	text->used = to - text->data + (end - from);
	return true;
}

static int decode_member(struct reading *r, struct fs_sonic_tables *t, int table,
			 unsigned long line)
{
	json_error_t error = { .line = 1 };

	r->decoded_bytes += r->text.used;
	if (r->decoded_bytes > MAX_DECODED_BYTES)
		return fs_fail_at(r->p->err, r->p->in, -EFBIG,
				  "the tables of ports and counters are larger than %d MiB",
				  MAX_DECODED_BYTES >> 20);
	if (!shorten(&r->text, !t->dump->time))
		return fs_fail_memory(r->p->err);
	errno = 0;
	json_t *member = json_loadb(r->text.data, r->text.used, JSON_ALLOW_NUL, &error);
	/* Jansson reports some failed allocations as bad syntax, and others not at all. */
	bool lacks_memory = errno == ENOMEM;
	void *only = json_object_iter(member);

	if (!only ||
	    !add_entry(t, table, json_object_iter_key(only), json_object_iter_value(only))) {
		t->is_whole = false;
		if (!r->bad_entries++)
			r->first_bad_line = line + FS_MAX(error.line, 1) - 1;
	}
	json_decref(member);
	return lacks_memory || t->arena->failed ? fs_fail_memory(r->p->err) : 0;
}

static int read_members(struct reading *r, struct fs_sonic_tables *t)
{
	struct fs_members *m = &r->members;
	int status;

	r->decoded_bytes = 0;
	while (!(status = fs_members_next(m))) {
		int table = table_of(m->at + 1, m->end);
		unsigned long line = m->in->line;

		status = fs_members_pass(m, table == UNWANTED ? NULL : &r->text);
		if (!status && table != UNWANTED)
			status = decode_member(r, t, table, line);
		if (status)
			break;
	}
	t->is_whole &= status == FS_MEMBER_END;
	return status;
}

static int digest(struct reading *r, struct fs_sonic_tables *t)
{
	struct fs_parse *p = r->p;
	struct fs_sonic_dump *dump = t->dump;

	fs_sonic_read_links(t);
	fs_sonic_read_settings(t);
	fs_sonic_read_modules(t);
	fs_sonic_read_sessions(t);
	fs_sonic_read_counts(t);
	if (t->arena->failed || t->strings->failed)
		return fs_fail_memory(p->err);
	if (t->excess)
		return fs_fail(p->err, -EFBIG, "%s:%lu: the dump has more than %s", dump->file,
			       dump->line, t->excess);
	if (!t->is_whole)
		dump->flawed = dump->parts;
	/* FRR does not tell the time, but it was asked just after the dump before it. */
	if (dump->parts == FS_BIT(FS_SONIC_FRR))
		dump->time = r->time;
	r->time = dump->time ?: r->time;
	if (t->odd_count)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s: %lu value%s not understood, first one of \"%s\"", dump->file,
			      t->odd_count, t->odd_count == 1 ? " was" : "s were", t->first_odd);
	return 0;
}

static void release(struct fs_sonic_dump *dump)
{
	free(dump->ports);
	free(dump->subnets);
	free(dump->sessions);
	fs_map_free(&dump->port_by_name);
}

static void conclude(void *state, struct fs_site *site)
{
	struct fs_sonic_dumps *dumps = state;

	if (site)
		fs_sonic_conclude(dumps, site);
	for (uint32_t i = 0; i < dumps->count; i++)
		release(&dumps->items[i]);
	free(dumps->items);
	fs_arena_free(&dumps->arena);
}

static int keep(struct reading *r, struct fs_sonic_dump *dump)
{
	struct fs_sonic_dumps *dumps = r->p->state;

	if (!dump->parts && !dump->name)
		return 0;
	if (dumps->count == FS_SONIC_MAX_DUMPS)
		return fs_fail_at(r->p->err, r->p->in, -EFBIG, "the input holds more than %d dumps",
				  FS_SONIC_MAX_DUMPS);
	struct fs_sonic_dump *kept = FS_APPEND(dumps->items, dumps->count);

	if (!kept)
		return fs_fail_memory(r->p->err);
	*kept = *dump;
	*dump = (struct fs_sonic_dump){ 0 };
	r->dump_count++;
	return 0;
}

/* Returns how the object ended. */
static int read_dump(struct reading *r, const char *file)
{
	struct fs_parse *p = r->p;
	struct fs_sonic_dumps *dumps = p->state;
	struct fs_sonic_dump dump = { .file = file, .line = p->in->line };
	struct fs_sonic_tables t = {
		.is_whole = true, .dump = &dump, .arena = &dumps->arena, .strings = &p->site->arena
	};
	int ending = read_members(r, &t);
	int status = ending < 0 ? ending : digest(r, &t) ?: keep(r, &dump);

	for (size_t i = 0; i < FS_COUNT(t.tables); i++)
		json_decref(t.tables[i]);
	release(&dump);
	return status ?: ending;
}

static int fail_without_dump(struct reading *r, int ending)
{
	struct fs_parse *p = r->p;

	if (ending == FS_MEMBER_END && !r->bad_entries)
		return fs_fail(p->err, -ENOMSG,
			       "%s: it has no port of a SONiC switch; give CONFIG_DB, APPL_DB, "
			       "STATE_DB and COUNTERS_DB",
			       p->in->name);
	/* One switch's bad file must not stop the check of the others. */
	fs_fabric_gap(p->f, ending == FS_MEMBER_CUT ? FS_GAP_CUT_SHORT : FS_GAP_UNREAD,
		      FS_TOPIC_INPUT, 0, 0, "%s:%lu: the dump is %s, and none of it could be used",
		      p->in->name, r->first_bad_line ?: p->in->line,
		      ending == FS_MEMBER_CUT ? "cut short" : "not valid JSON");
	return 0;
}

static void name_losses(struct reading *r, int ending)
{
	struct fs_fabric *f = r->p->f;
	const struct fs_input *in = r->p->in;

	if (ending == FS_MEMBER_CUT || in->cut_short)
		fs_fabric_gap(f, FS_GAP_CUT_SHORT, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the dump is cut short", in->name, in->line);
	if (ending == FS_MEMBER_DAMAGED)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: this is not valid JSON, so the rest was not used", in->name,
			      in->line);
	if (r->bad_entries)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: this entry is not valid, and was not used (%lu in all)",
			      in->name, r->first_bad_line, r->bad_entries);
	if (r->members.text_lines > MOST_TEXT_LINES * (r->dump_count + 1UL))
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s: %lu lines beside the dumps were not used; save other output in "
			      "a file of its own",
			      in->name, r->members.text_lines);
}

static int read_file(struct fs_parse *p)
{
	struct reading r = { p, { p->in, p->err }, fs_out_open(FS_OUT_MEMORY) };
	const char *file = fs_arena_strdup(&p->site->arena, p->in->name);
	int ending = file ? 0 : fs_fail_memory(p->err);

	while (!ending && !(ending = fs_members_open(&r.members))) {
		ending = read_dump(&r, file);
		ending = ending == FS_MEMBER_END ? 0 : ending;
	}
	fs_out_close(&r.text);
	if (ending < 0)
		return ending;
	if (!r.dump_count)
		return fail_without_dump(&r, ending);
	name_losses(&r, ending);
	return 0;
}

const struct fs_reader fs_reader_sonic = {
	.name = "SONiC dump",
	.rank = FS_RANK_SITE,
	.claims_head = claims_head,
	.state_size = sizeof(struct fs_sonic_dumps),
	.read = read_file,
	.conclude = conclude,
};

/* The output of mlxlink or mstlink, as text or JSON. One file may hold that of many runs. */
#include "config.h"
#include "emit/out.h"
#include "source/loader.h"
#include "source/mlxlink/output.h"
#include "util/scan.h"

enum { MAX_JSON_BYTES = 1 << 20 };

struct state {
	struct fs_mlxlink_output output;
	enum fs_mlxlink_section section;
	bool after_other_title;
	const char *file;
	unsigned long used_command; /* its line: a command stands for one output of each host */
	uint32_t outputs;

	struct fs_out json; /* the lines of the document that is open */
	unsigned depth;	    /* of its braces; 0 if none is open */
};

/* The opening brace has a line of its own, unless the JSON is all on one. */
static bool opens_json(const char *line)
{
	fs_scan_words(&line, "{");
	if (fs_scan_words(&line, "\"status\" : { \"code\" :"))
		return strstr(line, "\"message\"");
	if (!fs_scan_words(&line, "\"result\" :"))
		return false;
	if (fs_scan_words(&line, "null"))
		return true;
	fs_scan_words(&line, "{");
	return !*line || fs_scan_words(&line, "\"output\"");
}

static bool claims(const char *line)
{
	return *line == '"' || *line == '{' ? opens_json(line) : fs_mlxlink_section(line);
}

static const char *keep(struct fs_parse *p, const char *text)
{
	return text && *text ? fs_arena_strdup(&p->f->arena, text) : NULL;
}

static int end_output(struct fs_parse *p)
{
	struct state *s = p->state;
	uint32_t before = p->loose->count;
	int status = fs_mlxlink_end(p, &s->output);

	s->outputs += p->loose->count - before;
	s->section = FS_MLXLINK_OTHER;
	return status;
}

static bool has_new_command(const struct fs_parse *p)
{
	const struct state *s = p->state;

	return p->command->line && p->command->line != s->used_command;
}

static int begin_output(struct fs_parse *p)
{
	struct state *s = p->state;
	struct fs_loose_port *loose = &s->output.loose;
	int status = end_output(p);

	s->file = s->file ?: keep(p, p->in->name);
	*loose = (struct fs_loose_port){ s->file ?: "", p->in->line, keep(p, p->host) };
	loose->is_unclear = p->command->line && p->command->is_unclear;
	if (has_new_command(p)) {
		loose->host = loose->host ?: keep(p, p->command->host);
		loose->device = keep(p, p->command->device);
		loose->label = keep(p, p->command->port);
		s->used_command = p->command->line;
	}
	return status;
}

/* Counts the braces outside strings. Returns where the document ends, or NULL if it goes on. */
static const char *follow_braces(unsigned *depth, const char *line)
{
	bool in_string = false;

	for (; *line; line++) {
		if (in_string && *line == '\\' && line[1])
			line++;
		else if (*line == '"')
			in_string = !in_string;
		else if (!in_string && *line == '{')
			++*depth;
		else if (!in_string && *line == '}' && !--*depth)
			return line + 1;
	}
	return NULL;
}

static int read_document(struct fs_parse *p)
{
	struct state *s = p->state;

	if (s->json.error)
		return fs_fail_memory(p->err);
#if FS_WITH_JSON
	return fs_mlxlink_read_json(p, &s->output, s->json.data, s->json.used) ?: end_output(p);
#else
	return fs_fail_at(p->err, p->in, -ENOTSUP,
			  "this build cannot read JSON; run mlxlink without --json");
#endif
}

static void drop_open_json(struct fs_parse *p)
{
	struct state *s = p->state;

	if (s->depth)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the JSON that begins here is cut short, and was not used",
			      p->in->name, s->output.loose.line);
	s->depth = 0;
}

static int begin_json(struct fs_parse *p, const char *line)
{
	struct state *s = p->state;

	drop_open_json(p);
	s->json.fd = FS_OUT_MEMORY;
	s->json.used = 0;
	if (*line != '{') {
		fs_out_char(&s->json, '{');
		s->depth = 1;
	}
	return begin_output(p);
}

/* Several documents may share a line. */
static int read_json_line(struct fs_parse *p, const char *line)
{
	struct state *s = p->state;
	int status = 0;

	do {
		if (opens_json(line) && !(s->depth && strstr(line, "\"status\"")))
			status = begin_json(p, line);
		const char *end = follow_braces(&s->depth, line);

		fs_out_bytes(&s->json, line, end ? (size_t)(end - line) : strlen(line));
		fs_out_char(&s->json, '\n');
		if (s->json.used > MAX_JSON_BYTES)
			return fs_fail_at(p->err, p->in, -ENOMSG,
					  "over %d bytes of JSON are no output of mlxlink",
					  MAX_JSON_BYTES);
		if (end && !status)
			status = read_document(p);
		line = end ? fs_skip_blanks(end) : "";
	} while (!status && opens_json(line));
	return status ?: FS_LINE_TAKEN;
}

/* Whether no longer value begins like this one. */
static bool is_surely_whole(const char *value)
{
	size_t length = strlen(value);

	return !strcmp(value, "0") || !strcmp(value, "N/A") || !strcmp(value, "15E-255") ||
	       (length && strchr("].", value[length - 1]) && strpbrk(value, "[ ")) ||
	       fs_starts_with(value, "No issue");
}

static int read_title(struct fs_parse *p, enum fs_mlxlink_section section)
{
	struct state *s = p->state;
	bool is_first = section == FS_MLXLINK_OPERATION || !s->output.sections ||
			s->output.sections & 1U << section || has_new_command(p);
	int status = is_first ? begin_output(p) : 0;

	s->section = section;
	s->output.sections |= 1U << section;
	return status ?: FS_LINE_TAKEN;
}

static int read_text_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	bool after_other_title = s->after_other_title;
	char *colon = strchr(line, ':');
	char name[128];

	if (!*line)
		return FS_LINE_TAKEN;
	s->after_other_title = false;
	if (fs_mlxlink_section(line))
		return read_title(p, fs_mlxlink_section(line));
	if (!line[strspn(line, "-")]) {
		s->section = after_other_title ? FS_MLXLINK_OTHER : s->section;
		return FS_LINE_TAKEN;
	}
	size_t length = colon ? (size_t)(colon - line) : strlen(line);
	const char *value = colon ? fs_skip_blanks(colon + 1) : NULL;

	if (value && p->in->unterminated && !is_surely_whole(value))
		value = NULL;
	*(char *)mempcpy(name, line, FS_MIN(length, sizeof(name) - 1)) = '\0';
	if (s->output.sections && fs_mlxlink_add(p, &s->output, s->section, fs_trim(name), value))
		return FS_LINE_TAKEN;
	/* The rest are values that we do not keep, other sections, and headings from a script. */
	if (fs_reader_claiming(line) || fs_text_is_failure(line) || fs_text_is_typed(line))
		return FS_LINE_FOREIGN;
	s->after_other_title = !colon;
	return FS_LINE_TAKEN;
}

static bool looks_like_json(const char *line)
{
	return !*line || strchr("\"{}[],-0123456789", *line) || fs_starts_with(line, "null") ||
	       fs_starts_with(line, "true") || fs_starts_with(line, "false");
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;

	if (s->depth && fs_text_is_failure(line) && *line != '"' && *line != '{')
		return FS_LINE_FOREIGN;
	if (opens_json(line) || (s->depth && looks_like_json(line)))
		return read_json_line(p, line);
	drop_open_json(p);
	return read_text_line(p, line);
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;

	drop_open_json(p);
	int status = end_output(p);

	s->json.used = 0;
	fs_out_close(&s->json);
	if (!status && !s->outputs && !p->f->gap_count)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_INPUT, 0, 0,
			      "%s holds no reading of a network port by mlxlink", p->in->name);
	return status;
}

const struct fs_reader fs_reader_mlxlink = {
	.name = "mlxlink",
	.rank = FS_RANK_LOOSE,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};

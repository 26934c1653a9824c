/* Hands the lines of a text file to their readers: dumps may be joined, or mixed by pdsh. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "source/loader.h"
#include "source/margin.h"
#include "source/origins.h"
#include "util/array.h"
#include "util/scan.h"

enum {
	MAX_IDLE_LINES = 1 << 18, /* that carry nothing, beyond one for each that does */
	MAX_HOST_NAME = 255,
};

struct lines {
	unsigned long first, count;
};

/* The output of one host, or the lines that name no host. */
struct text {
	char *host;
	const struct fs_reader *reader; /* of the dump that is open, or NULL */
	uint32_t part;
	struct fs_parse parse;
	struct lines stray;   /* foreign, since the last line that was understood */
	struct lines skipped; /* foreign, in the middle of the dump */
	unsigned long rule_line;
	bool awaits_closing;
};

/* Failures outside any dump; 2>&1 puts most of them above it. */
struct failures {
	unsigned long count;
	char first[256];
};

struct text_file {
	struct fs_loader *loader;
	struct fs_input *in;
	struct fs_error *err;
	struct text *texts; /* the first is for the lines that name no host */
	uint32_t text_count;
	struct fs_map text_by_host;
	uint64_t table_bytes;
	struct fs_link_command command;
	unsigned long taken_count;
	bool has_margin;  /* see source/margin.h */
	bool has_stream;  /* a format that cannot be joined to text has been met */
	bool is_of_hosts; /* it holds what hosts or switches say of themselves */
	struct fs_origins origins;
	struct failures early, early_of_no_host;
};

const char *fs_text_after_host(const char *line)
{
	const char *end = line;

	while ((unsigned)((*end | ' ') - 'a') < 26 || (unsigned)(*end - '0') < 10 || *end == '-' ||
	       *end == '.' || *end == '_')
		end++;
	if (end == line || end - line > MAX_HOST_NAME || *end != ':' ||
	    (end[1] && !fs_is_blank(end[1])))
		return NULL;
	return fs_skip_blanks(end + 1);
}

bool fs_text_is_debug(const char *line)
{
	static const char *const openings[] = {
		"from ",   "Query ",	"Found ",
		"portid ", "linking: ", "fill_mellanox_chassis_record: node_desc:"
	};
	const char *at = strstr(line, ".c:");

	if (!at)
		return false;
	at += strlen(".c:");
	at += strspn(at, "0123456789");
	for (size_t i = 0; i < FS_COUNT(openings); i++)
		if (fs_starts_with(at, "; ") && fs_starts_with(at + 2, openings[i]))
			return true;
	return false;
}

/* "srun: error: ...", with any number of names of hosts and programs before the word. */
static bool is_error_message(const char *line)
{
	for (; line; line = fs_text_after_host(line))
		if (!strncasecmp(line, "error: ", 7) || !strncasecmp(line, "fatal: ", 7))
			return true;
	return false;
}

/* How a shell tells of a signal: "Killed", or "run.sh: line 3: 4711 Killed      COMMAND". */
static bool is_signal_message(const char *line)
{
	static const char *const signals[] = { "Killed",
					       "Terminated",
					       "Aborted",
					       "Hangup",
					       "Quit",
					       "Bus error",
					       "Illegal instruction",
					       "Floating point exception",
					       "Broken pipe",
					       "Alarm clock",
					       "Bad system call",
					       "CPU time limit exceeded",
					       "File size limit exceeded" };

	for (size_t i = 0; i < FS_COUNT(signals); i++) {
		const char *at = strstr(line, signals[i]);

		if (!at || (at != line &&
			    (at - line < 2 || at[-1] != ' ' || !strchr(":0123456789", at[-2]))))
			continue;
		at += strlen(signals[i]);
		if (!*at || fs_starts_with(at, "  ") || fs_starts_with(at, " (core dumped)"))
			return true;
	}
	return false;
}

bool fs_text_is_failure(const char *line)
{
	static const char *const anywhere[] = {
		"ibwarn: ",
		"iberror: ",
		"ibpanic: ",
		"command not found",
		": not found",
		"Permission denied",
		"No such file",
		"Segmentation fault",
		"Connection timed out",
		"ssh: ",
		"sudo: ",
		"exited with exit code",
		"Fatal error: ",
		"No IB devices found",
		"Failed to get IB devices list",
	};

	for (size_t i = 0; i < FS_COUNT(anywhere); i++)
		if (strstr(line, anywhere[i]))
			return true;
	/* The last is how libibnetdisc reports a query without an answer. */
	return fs_starts_with(line, "-E- ") || fs_starts_with(line, "Usage: ") ||
	       is_error_message(line) || is_signal_message(line) ||
	       (strstr(line, ".c:") && strstr(line, "DR path") && !fs_text_is_debug(line));
}

/* The parts move as they grow in number, and the limit on tables is one for the file. */
static struct fs_parse *resume(struct text_file *file, struct text *t)
{
	t->parse.f =
		t->part == FS_NONE ? &file->loader->unused : &file->loader->parts[t->part].fabric;
	t->parse.table_bytes = file->table_bytes;
	return &t->parse;
}

static int give_line(struct text_file *file, struct text *t, char *line)
{
	int status = t->reader->line(resume(file, t), line);

	file->table_bytes = t->parse.table_bytes;
	/* After a failed allocation the model lacks something, and the file is not to blame. */
	if (t->parse.site->arena.failed)
		return fs_fail_memory(file->err);
	if (t->parse.f->arena.failed)
		return fs_parse_out_of_room(&t->parse);
	if (status == -EINVAL && t->reader->skips_records && !file->in->unterminated)
		return fs_parse_skip(&t->parse, status) ?: FS_LINE_TAKEN;
	return status;
}

static void name_skipped_records(struct text_file *file, struct text *t)
{
	const struct fs_skipped *skipped = &t->parse.skipped;
	/* A skipped link must not be taken for a missing cable. */
	bool loses_links = t->reader->rank <= FS_RANK_PORT_LIST;
	/* Merging takes nothing but the names from a name map. */
	struct fs_fabric *f = t->reader->rank == FS_RANK_NAMES ? &file->loader->unused : t->parse.f;
	char others[256] = "";
	size_t used = 0;

	if (!skipped->count)
		return;
	for (size_t i = 1; i < FS_MIN(skipped->count, FS_COUNT(skipped->lines)); i++)
		used += snprintf(others + used, sizeof(others) - used, "%s %lu",
				 i > 1		      ? ","
				 : skipped->count > 2 ? ", as were lines"
						      : ", as was line",
				 skipped->lines[i]);
	if (skipped->count > FS_COUNT(skipped->lines))
		snprintf(others + used, sizeof(others) - used, " and %lu more",
			 skipped->count - FS_COUNT(skipped->lines));
	fs_fabric_gap(f, loses_links ? FS_GAP_CUT_SHORT : FS_GAP_UNREAD,
		      loses_links ? FS_TOPIC_TOPOLOGY : FS_TOPIC_INPUT, 0, 0,
		      "%s; this line was skipped%s", skipped->first.text, others);
}

static void name_foreign_lines(struct text *t, enum fs_gap_kind kind, struct lines *lines)
{
	if (lines->count)
		fs_fabric_gap(t->parse.f, kind, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: this line is no part of %s output; %lu such line%s skipped",
			      t->parse.in->name, lines->first, t->reader->name, lines->count,
			      lines->count == 1 ? " was" : "s were");
	lines->count = 0;
}

static int end_dump(struct text_file *file, struct text *t, int status)
{
	struct fs_error later;

	if (!t->reader)
		return status;
	struct fs_parse *parse = resume(file, t);

	parse->err = status ? &later : file->err;
	int end_status = t->reader->end ? t->reader->end(parse) : 0;

	file->table_bytes = parse->table_bytes;
	fs_map_free(&parse->seen);
	free(parse->state);
	name_skipped_records(file, t);
	name_foreign_lines(t, FS_GAP_UNREAD, &t->skipped);
	/* Below a dump they are more likely a remark than a damaged record. */
	name_foreign_lines(t, FS_GAP_NOT_OFFERED, &t->stray);
	t->reader = NULL;
	return status ?: end_status ?: fs_fabric_finish(parse->f, file->err);
}

static int begin_dump(struct text_file *file, struct text *t, const struct fs_reader *reader,
		      char *line)
{
	bool has_part = reader->rank != FS_RANK_SITE;
	int status = end_dump(file, t, 0);

	if (!status && has_part)
		status = fs_loader_add_part(file->loader, reader, file->in, t->host, file->err);
	if (status)
		return status;
	t->part = has_part ? file->loader->count - 1 : FS_NONE;
	t->parse = (struct fs_parse){ .site = &file->loader->site,
				      .in = file->in,
				      .err = file->err,
				      .state = calloc(1, reader->state_size + 1),
				      .loose = &file->loader->loose,
				      .host = t->host,
				      .command = &file->command,
				      .origins = &file->origins };
	file->is_of_hosts |= !has_part;
	if (reader->rank != FS_RANK_LOOSE)
		file->command.line = 0;
	if (!t->parse.state)
		return fs_fail_memory(file->err);
	t->reader = reader;
	return give_line(file, t, line);
}

static bool is_comment_or_prompt(const char *line)
{
	const char *prompt_end = line + strcspn(line, "$#>%");

	return !*line || *line == '#' ||
	       (*prompt_end && (prompt_end[1] == ' ' || !prompt_end[1]) &&
		(prompt_end == line || !prompt_end[1] || memchr(line, '@', prompt_end - line)));
}

bool fs_text_is_typed(const char *line)
{
	struct fs_link_command command;

	return *line && (is_comment_or_prompt(line) || fs_link_command_parse(&command, line));
}

/* Returns whether the line is mlxlink's command. That holds until it fails or another is typed. */
static bool follow_commands(struct text_file *file, const char *line)
{
	if (!fs_text_is_failure(line) && fs_link_command_parse(&file->command, line)) {
		file->command.line = file->in->line;
		return true;
	}
	if (*line &&
	    (is_comment_or_prompt(line) || (fs_text_is_failure(line) && !fs_text_after_host(line))))
		file->command.line = 0;
	return false;
}

/* Such a dump tells by itself if a line is lost, so a corrupt line need not stop the reading. */
static bool counts_its_lines(const struct text *t)
{
	return t->reader == &fs_reader_host_lines;
}

static bool has_control_bytes(const char *line)
{
	for (; *line; line++)
		if ((unsigned char)*line < ' ' && !strchr("\t\r\f\a\b\033", *line))
			return true;
	return false;
}

static void note_failure(struct failures *failures, const struct fs_input *in, const char *line)
{
	if (!failures->count++)
		snprintf(failures->first, sizeof(failures->first), "%lu: %.200s", in->line, line);
}

static int note_foreign_line(struct text_file *file, struct text *t, const char *line)
{
	const struct fs_input *in = file->in;
	enum fs_clue clue = t->host ? fs_origins_read_behind(&file->origins, t->host, line)
				    : fs_origins_read(&file->origins, line);
	bool is_of_hosts = t->reader && t->reader->rank == FS_RANK_SITE;

	if (clue == FS_CLUE_BOUNDARY && t->reader && t->reader->is_of_one_host) {
		follow_commands(file, line);
		return end_dump(file, t, 0);
	}
	if ((!t->host && follow_commands(file, line)) || is_comment_or_prompt(line) ||
	    fs_text_is_debug(line))
		return 0;
	if (!t->reader) {
		if (fs_text_is_failure(line))
			note_failure(&file->early, in, line);
		if (!clue && fs_text_is_failure(line))
			note_failure(&file->early_of_no_host, in, line);
		return 0;
	}
	if (is_of_hosts && clue == FS_CLUE_REMARK)
		return 0;
	if (has_control_bytes(line) && !in->unterminated && !counts_its_lines(t))
		return fs_fail_not_text(file->err, in->name, in->line);
	/* ibroute often ends a table so. Its reader knows which entries are missing, if any. */
	if (t->reader == &fs_reader_forwarding && strstr(line, "iberror: failed: dump tables"))
		return 0;
	if (fs_text_is_failure(line)) {
		fs_fabric_gap(resume(file, t)->f, FS_GAP_UNREAD, FS_TOPIC_QUERIES, 0, 0,
			      "%s:%lu: %s%s%.200s", in->name, in->line,
			      is_of_hosts && t->host ? t->host : "",
			      is_of_hosts && t->host ? ": " : "", line);
	} else if (fs_starts_with(line, "---") && !line[strspn(line, "-")]) {
		/* dshbak and `clush -b` put each host's name between two such rules. */
		if (t->stray.count && t->rule_line + 2 == in->line)
			t->stray.count--;
		t->rule_line = in->line;
	} else if (!t->stray.count++) {
		t->stray.first = in->line;
	}
	return 0;
}

static int take_line(struct text_file *file, struct text *t, char *line)
{
	/* ibdiagnet frames its files in these two. */
	if (*line == '#' &&
	    (fs_starts_with(line, "# File created at") || fs_starts_with(line, "# File closed at")))
		t->awaits_closing = fs_starts_with(line, "# File created at");
	int status = t->reader ? give_line(file, t, line) : FS_LINE_FOREIGN;

	if (status == FS_LINE_NEXT_DUMP) {
		status = begin_dump(file, t, t->reader, line);
	} else if (status == FS_LINE_FOREIGN && *line) {
		const struct fs_reader *next = fs_reader_claiming(line);

		if (next && next->line && next != t->reader) {
			status = begin_dump(file, t, next, line);
		} else if (next && !next->line && t->reader && !file->has_stream) {
			file->has_stream = true;
			fs_fabric_gap(resume(file, t)->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
				      "%s:%lu: %s output starts here, and was not read; give it as "
				      "a file of its own",
				      file->in->name, file->in->line, next->name);
		}
	}
	if (status == FS_LINE_TAKEN && *line && !t->host)
		fs_origins_note_output(&file->origins);
	file->taken_count += status == FS_LINE_TAKEN && *line;
	if (file->in->line > MAX_IDLE_LINES + 2 * file->taken_count)
		return fs_fail_at(file->err, file->in, -EFBIG,
				  "over %d lines are blank or foreign, as in no real dump",
				  MAX_IDLE_LINES);
	if (status == FS_LINE_TAKEN && t->stray.count) {
		if (!t->skipped.count)
			t->skipped.first = t->stray.first;
		t->skipped.count += t->stray.count;
		t->stray.count = 0;
	}
	return status == FS_LINE_FOREIGN ? note_foreign_line(file, t, line) : FS_MIN(status, 0);
}

/*
 * Finds whose output a line is, and strips the host's name. Many dumps have "key: value" lines of
 * their own, so a word counts as a host only from the line in which a dump opens after it.
 * Returns NULL if memory runs out.
 */
static struct text *text_of(struct text_file *file, char **line)
{
	const char *rest = fs_text_after_host(*line);

	if (!rest)
		return file->texts;
	size_t length = strcspn(*line, ":");
	uint64_t key = fs_hash(*line, length);
	fs_id id = fs_map_get(&file->text_by_host, key);

	if (id == FS_NONE) {
		if (!*rest || fs_reader_claiming(*line))
			return file->texts;
		const struct fs_reader *reader = fs_reader_claiming(rest);

		if (!reader || !reader->line || reader->rank == FS_RANK_NAMES)
			return file->texts;
		id = file->text_count;
		if (!FS_APPEND(file->texts, file->text_count) ||
		    fs_map_put(&file->text_by_host, key, id))
			return NULL;
		file->texts[id].host = strndup(*line, length);
		if (!file->texts[id].host)
			return NULL;
		fs_origins_note_prefix(&file->origins, file->texts[id].host);
	}
	*line += rest - *line;
	return &file->texts[id];
}

static void note_cut(struct text_file *file, struct text *t)
{
	struct fs_fabric *f = resume(file, t)->f;
	bool loses_nodes = f->content & FS_HAS_TOPOLOGY && t->reader->rank != FS_RANK_DATABASE;

	fs_fabric_gap(f, FS_GAP_CUT_SHORT, loses_nodes ? FS_TOPIC_TOPOLOGY : FS_TOPIC_INPUT, 0, 0,
		      "%s is cut short at line %lu", file->in->name, file->in->line);
}

/* Returns 0 at the end; sets `cut` to the text in the middle of whose line the file ends. */
static int take_lines(struct text_file *file, const struct text **cut)
{
	struct fs_input *in = file->in;
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, file->err)) > 0) {
		line = fs_reader_plain_line(line);
		file->has_margin = file->has_margin || fs_reader_behind_margin(line);
		if (file->has_margin)
			line += fs_margin_length(line);
		struct text *t = text_of(file, &line);

		if (!t)
			return fs_fail_memory(file->err);
		/* Above a dump, the log of a serial console may hold anything. */
		if (in->has_nul && counts_its_lines(t)) {
			t->skipped.first = t->skipped.count++ ? t->skipped.first : in->line;
			continue;
		}
		if (in->has_nul && t->reader)
			return fs_fail_not_text(file->err, in->name, in->line);
		status = take_line(file, t, line);
		/* A last line that nothing understands is a prompt, or else a piece of a line. */
		if (in->unterminated && t->reader &&
		    (status ? status == -EINVAL && resume(file, t)->f->node_count
			    : t->stray.count)) {
			*cut = t;
			return 0;
		}
		if (status)
			return status;
	}
	return status;
}

/* Where each host speaks for itself, the ones that are missing matter more than the queries. */
static int name_failures(struct text_file *file)
{
	const struct failures *early = file->is_of_hosts ? &file->early_of_no_host : &file->early;
	struct fs_fabric *f = &file->loader->unused;

	if (file->is_of_hosts)
		fs_origins_name_absent(&file->origins, file->in->name, f);
	if (early->count)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_QUERIES, 0, 0, "%s:%s%s", file->in->name,
			      early->first,
			      early->count > 1 ? "; more queries failed after it" : "");
	return file->origins.arena.failed ? fs_fail_memory(file->err) : 0;
}

int fs_load_text(struct fs_loader *loader, struct fs_input *in, bool has_margin,
		 struct fs_error *err)
{
	struct text_file file = {
		.loader = loader, .in = in, .err = err, .has_margin = has_margin
	};
	const struct text *cut = NULL;
	int status = FS_APPEND(file.texts, file.text_count) ? take_lines(&file, &cut)
							    : fs_fail_memory(err);

	for (uint32_t i = 0; i < file.text_count; i++) {
		struct text *t = &file.texts[i];

		if (!status && t->reader && (t == cut || in->cut_short || t->awaits_closing)) {
			t->stray.count = 0;
			note_cut(&file, t);
		}
		status = end_dump(&file, t, status);
		free(t->host);
	}
	int naming = name_failures(&file);

	fs_origins_free(&file.origins);
	free(file.texts);
	fs_map_free(&file.text_by_host);
	return status ?: naming;
}

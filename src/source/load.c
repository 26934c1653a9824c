#include "source/load.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/merge.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

enum {
	MAX_IDLE_LINES = 1 << 18, /* that carry nothing, beyond one for each that does */
	MAX_DUMPS = 1 << 16,
};

struct loader {
	struct fs_part *parts;
	uint32_t count, empty_dumps;
	struct fs_error cut; /* names a file that is cut short before its format shows */
};

/* A file of text, which may be several dumps joined. */
struct text {
	struct loader *loader;
	const struct fs_reader *reader;
	struct fs_parse reading;
	unsigned long stray_line, stray_count; /* since the last line that was understood */
	unsigned long skipped_line, skipped_count, taken_count;
	unsigned long stream_lines; /* that open a format which cannot be joined to text */
	/* Failed queries above the dump, where 2>&1 puts most of them. */
	unsigned long early_count;
	char first_early[256];
};

/* Points `r->f` at a new, empty fabric. */
static int add_part(struct loader *loader, const struct fs_reader *reader, struct fs_parse *r)
{
	if (loader->count == MAX_DUMPS)
		return fs_fail_at(r->err, r->in, -EFBIG, "the input holds more than %d dumps",
				  MAX_DUMPS);
	char *source = strdup(r->in->name);
	struct fs_part *part = source ? FS_APPEND(loader->parts, loader->count) : NULL;

	if (!part) {
		free(source);
		return fs_fail_memory(r->err);
	}
	*part = (struct fs_part){
		{ .technology = FS_INFINIBAND }, source, reader->rank, reader->rank == FS_RANK_NAMES
	};
	r->f = &part->fabric;
	return 0;
}

static void drop_part(struct loader *loader)
{
	loader->count--;
	fs_fabric_free(&loader->parts[loader->count].fabric);
	free(loader->parts[loader->count].source);
}

static int end_text(struct text *t, int status)
{
	struct fs_parse *r = &t->reading;
	struct fs_error later;

	if (!t->reader)
		return status;
	struct fs_error *err = r->err;

	r->err = status ? &later : err;
	int end_status = t->reader->end ? t->reader->end(r) : 0;

	r->err = err;
	fs_map_free(&r->seen);

	if (t->skipped_count)
		fs_fabric_gap(r->f, FS_GAP_UNREAD, "input", 0, 0,
			      "%s:%lu: this line is no part of %s output; %lu such line%s skipped",
			      r->in->name, t->skipped_line, t->reader->name, t->skipped_count,
			      t->skipped_count == 1 ? " was" : "s were");
	free(r->state);
	t->reader = NULL;
	t->skipped_count = t->stray_count = 0;
	return status ?: end_status ?: fs_fabric_finish(r->f, r->err);
}

static int begin_text(struct text *t, const struct fs_reader *reader)
{
	struct fs_parse *r = &t->reading;
	int status = end_text(t, 0) ?: add_part(t->loader, reader, r);

	if (status)
		return status;
	r->state = calloc(1, reader->state_size + 1);
	if (!r->state)
		return fs_fail_memory(r->err);
	t->reader = reader;
	if (t->early_count)
		fs_fabric_gap(r->f, FS_GAP_UNREAD, "queries", 0, 0, "%s:%s%s", r->in->name,
			      t->first_early,
			      t->early_count > 1 ? "; more queries failed after it" : "");
	t->early_count = 0;
	return 0;
}

/* Comments, prompts, and what the tools print beside their output. */
static bool is_chatter(const char *line)
{
	const char *prompt_end = line + strcspn(line, "$#>%");

	return !*line || *line == '#' || fs_starts_with(line, "iberror:") ||
	       strstr(line, ": iberror: ") ||
	       (*prompt_end && (prompt_end[1] == ' ' || !prompt_end[1]) &&
		(prompt_end == line || !prompt_end[1] || memchr(line, '@', prompt_end - line)));
}

/* A query that failed while the dump was made, as libibmad and libibnetdisc report it. */
static bool is_failed_query(const char *line)
{
	return fs_starts_with(line, "ibwarn:") || (strstr(line, ".c:") && strstr(line, "DR path"));
}

static bool has_control_bytes(const char *line)
{
	for (; *line; line++)
		if ((unsigned char)*line < ' ' && !strchr("\t\r\f\a\b\033", *line))
			return true;
	return false;
}

static int take_line(struct text *t, char *line)
{
	struct fs_parse *r = &t->reading;
	int status = t->reader ? t->reader->line(r, line) : FS_LINE_FOREIGN;

	if (status == FS_LINE_NEXT_DUMP) {
		const struct fs_reader *same = t->reader;

		status = begin_text(t, same) ?: same->line(r, line);
	} else if (status == FS_LINE_FOREIGN && *line) {
		const struct fs_reader *next = fs_reader_claiming(line);

		if (next && next->line && next != t->reader)
			status = begin_text(t, next) ?: next->line(r, line);
		else if (next && !next->line && t->reader && !t->stream_lines++)
			fs_fabric_gap(r->f, FS_GAP_UNREAD, "input", 0, 0,
				      "%s:%lu: %s output starts here, and was not read; give it as "
				      "a file of its own",
				      r->in->name, r->in->line, next->name);
	}
	t->taken_count += status == FS_LINE_TAKEN && *line;
	if (r->in->line > MAX_IDLE_LINES + 2 * t->taken_count)
		return fs_fail_at(r->err, r->in, -EFBIG,
				  "over %d lines are blank or foreign, as in no real dump",
				  MAX_IDLE_LINES);
	if (status == FS_LINE_TAKEN && t->stray_count) {
		t->skipped_line = t->skipped_count ? t->skipped_line : t->stray_line;
		t->skipped_count += t->stray_count;
		t->stray_count = 0;
	}
	if (!t->reader && !is_chatter(line) && is_failed_query(line) && !t->early_count++)
		snprintf(t->first_early, sizeof(t->first_early), "%lu: %.200s", r->in->line, line);
	if (status != FS_LINE_FOREIGN || !t->reader || is_chatter(line))
		return FS_MIN(status, 0);
	if (has_control_bytes(line))
		return fs_parse_fail(r, "corrupt: binary data among %s output", t->reader->name);
	if (is_failed_query(line))
		fs_fabric_gap(r->f, FS_GAP_UNREAD, "queries", 0, 0, "%s:%lu: %.200s", r->in->name,
			      r->in->line, line);
	else if (!t->stray_count++)
		t->stray_line = r->in->line;
	return 0;
}

static int read_text(struct loader *loader, struct fs_input *in, struct fs_error *err)
{
	struct text t = { loader, .reading = { .in = in, .err = err } };
	bool cut = false, awaits_closing = false;
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		if (in->has_nul && t.reader) {
			status = fs_fail_at(err, in, -EILSEQ, "corrupt: NUL bytes among %s output",
					    t.reader->name);
			break;
		}
		/* ibdiagnet frames its files in these two. */
		if (*line == '#' && (fs_starts_with(line, "# File created at") ||
				     fs_starts_with(line, "# File closed at")))
			awaits_closing = fs_starts_with(line, "# File created at");
		status = take_line(&t, fs_reader_plain_line(line));
		cut = status == -EINVAL && in->unterminated && t.reading.f->node_count;
		if (status)
			break;
	}
	/* A last line that nothing understands is a prompt, or else a piece of a line. */
	cut |= !status && (in->cut_short || awaits_closing || (in->unterminated && t.stray_count));
	if (t.reader && cut) {
		fs_fabric_gap(t.reading.f, FS_GAP_CUT_SHORT,
			      t.reading.f->content & FS_HAS_TOPOLOGY &&
					      t.reader->rank != FS_RANK_DATABASE
				      ? "topology"
				      : "input",
			      0, 0, "%s is cut short at line %lu", in->name, in->line);
		status = 0;
	}
	return end_text(&t, status);
}

/* With 2>&1, a fabric in trouble can put more of them above a dump than a peek shows. */
static bool is_all_failed_queries(const char *data, size_t size)
{
	struct fs_head head = { data, size };
	unsigned long failed = 0;

	for (const char *line; size == FS_INPUT_PEEK && (line = fs_head_line(&head));)
		failed += is_failed_query(line);
	return failed > head.number / 2;
}

static bool is_utf16(const char *head, size_t size)
{
	return size > 1 && (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2));
}

/* A folder may hold any other file, but a dump must not be passed over in silence. */
static bool is_dump_in_utf16(const char *head, size_t size)
{
	char narrow[2048];
	size_t length = 0;

	if (!is_utf16(head, size))
		return false;
	for (size_t i = 2; i < size && length < sizeof(narrow); i++)
		if (head[i])
			narrow[length++] = head[i];
	return fs_head_reader(&(struct fs_head){ narrow, length }, FS_RANK_NAMES);
}

static int refuse(const struct fs_input *in, const char *head, size_t size, struct fs_error *err)
{
	size_t blanks = 0;

	while (blanks < size && fs_is_blank(head[blanks]))
		blanks++;
	if (in->cut_short)
		return fs_fail_at(err, in, -EILSEQ, "the compressed file ends before any data");
	if (blanks == size)
		return fs_fail_at(err, in, -ENODATA, "the file is empty");
	if (is_utf16(head, size))
		return fs_fail_at(err, in, -EILSEQ, "the text is UTF-16; save it as UTF-8");
	return fs_fail_at(err, in, -ENOMSG,
			  "not a fabric dump in any known format (see fabscope check --help)");
}

static int read_stream(struct loader *loader, const struct fs_reader *reader, struct fs_input *in,
		       const struct fs_head *head, struct fs_error *err)
{
	struct fs_parse reading = { .in = in, .err = err };
	int status = add_part(loader, reader, &reading);

	if (status)
		return status;
	in->line = head->number - 1;
	fs_input_skip(in, head->offset);
	status = reader->read(&reading) ?: fs_fabric_finish(reading.f, err);

	if (status != -ENOMSG || !in->member)
		return status;
	drop_part(loader);
	return 0;
}

static int read_by_content(struct loader *loader, struct fs_input *in, struct fs_error *err)
{
	const char *head;
	ssize_t size = fs_input_peek(in, &head, err);

	if (size < 0)
		return size;
	struct fs_head lines = { head, size };
	const struct fs_reader *reader = fs_head_reader(&lines, FS_RANK_NAMES);

	if (!reader && is_all_failed_queries(head, size))
		return read_text(loader, in, err);
	/* OpenSM leaves this one empty until a host joins a group. */
	if (!size && !fnmatch("*mcfdbs", in->name, 0)) {
		loader->empty_dumps++;
		return 0;
	}
	if (!reader)
		return in->member && !is_dump_in_utf16(head, size) ? 0
								   : refuse(in, head, size, err);
	if (reader->line)
		return read_text(loader, in, err);
	return read_stream(loader, reader, in, &lines, err);
}

static int read_input(struct fs_input *in, void *context, struct fs_error *err)
{
	struct loader *loader = context;
	uint32_t before = loader->count;
	int status = read_by_content(loader, in, err);

	if (in->cut_short && loader->count == before)
		fs_fail(&loader->cut, 0, "%s is cut short", in->name);
	return status;
}

static int conclude(struct loader *loader, struct fs_fabric *f, int status, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	while (status && loader->count)
		drop_part(loader);
	if (!status) {
		struct fs_error empty;

		fs_fail(&empty, 0, "%s describes no node", loader->parts[0].source);
		status = fs_fabric_merge(f, loader->parts, loader->count, err);
		if (!status && *loader->cut.text)
			fs_fabric_gap(f, FS_GAP_CUT_SHORT, "input", 0, 0, "%s", loader->cut.text);
		if (!status && !f->node_count) {
			status = fs_fail(err, -ENODATA, "%s",
					 f->gap_count ? f->gaps[0].text : empty.text);
			fs_fabric_free(f);
		}
	}
	free(loader->parts);
	return status;
}

static int read_path(struct loader *loader, const char *path, struct fs_error *err)
{
	uint32_t before = loader->count + loader->empty_dumps;
	int status = fs_input_each(path, read_input, loader, err);

	if (!status && loader->count + loader->empty_dumps == before)
		return fs_fail(err, -ENOMSG, "%s: holds no fabric dump in any known format", path);
	return status;
}

int fs_load_files(struct fs_fabric *f, const char *const *paths, size_t count, struct fs_error *err)
{
	struct loader loader = { 0 };
	int status = count ? 0 : fs_fail(err, -EINVAL, "no file was given");

	for (size_t i = 0; i < count && !status; i++)
		status = read_path(&loader, paths[i], err);
	if (!status && !loader.count)
		status = fs_fail(err, -ENODATA, "%s: the file is empty", paths[0]);
	return conclude(&loader, f, status, err);
}

int fs_load_memory(struct fs_fabric *f, const char *name, const void *data, size_t size,
		   struct fs_error *err)
{
	struct loader loader = { 0 };
	struct fs_input in;
	int status = fs_input_open_memory(&in, name, data, size, err);

	if (!status) {
		status = read_input(&in, &loader, err);
		fs_input_close(&in);
	}
	if (!status && !loader.count)
		status =
			fs_fail(err, -ENOMSG, "%s: holds no fabric dump in any known format", name);
	return conclude(&loader, f, status, err);
}

int fs_load_names(struct fs_fabric *f, const char *path, struct fs_error *err)
{
	struct loader loader = { 0 };
	int status = read_path(&loader, path, err);

	for (uint32_t i = 0; i < loader.count && !status; i++) {
		if (loader.parts[i].only_names)
			fs_fabric_rename(f, &loader.parts[i].fabric);
		else
			status = fs_fail(err, -EINVAL, "%s is not a node name map", path);
	}
	while (loader.count)
		drop_part(&loader);
	free(loader.parts);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}

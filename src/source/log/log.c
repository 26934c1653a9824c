#include <stdlib.h>
#include <sys/stat.h>

#include "source/log/private.h"
#include "util/when.h"

enum {
	BUFFER_SIZE = 1 << 18, /* a longer line is read in pieces */
	BEFORE_PHRASE = 1024,  /* how far a line's labels may lie before its message */
	MAX_PHRASES_IN_LINE = 8,
	STAMP_LINES = 8,  /* at each end of a buffer, which are looked at for the log's period */
	STAMP_WIDTH = 128 /* of a line, to hold its labels */
};

const char *fs_log_meaning_name(enum fs_log_meaning meaning)
{
	static const char *const names[FS_LOG_MEANING_COUNT] = {
		[FS_LOG_RETRY_EXCEEDED] = "retry-exceeded",
		[FS_LOG_RECEIVER_NOT_READY] = "receiver-not-ready",
		[FS_LOG_REMOTE_ERROR] = "remote-error",
		[FS_LOG_LOCAL_ERROR] = "local-error",
		[FS_LOG_FLUSH] = "flush",
		[FS_LOG_TIMEOUT] = "timeout",
		[FS_LOG_PEER_CLOSED] = "peer-closed",
		[FS_LOG_BAD_GID] = "bad-gid",
		[FS_LOG_BAD_P_KEY] = "bad-p-key",
		[FS_LOG_SETUP_FAILED] = "setup-failed",
		[FS_LOG_PORT_DOWN] = "port-down",
		[FS_LOG_PORT_UP] = "port-up",
		[FS_LOG_LINK_ERRORS] = "link-errors",
		[FS_LOG_CABLE_FAULT] = "cable-fault",
		[FS_LOG_ADAPTER_FAULT] = "adapter-fault",
		[FS_LOG_OUT_OF_MEMORY] = "out-of-memory",
		[FS_LOG_CRASH] = "crash",
		[FS_LOG_NODE_FAILED] = "node-failed",
		[FS_LOG_CANCELLED] = "cancelled",
		[FS_LOG_NOTE] = "note",
	};

	return names[meaning];
}

static bool ends_line(char c)
{
	return c == '\n' || c == '\r'; /* progress bars end in CR */
}

static uint64_t count_newlines(const char *at, const char *end)
{
	typedef unsigned char bytes __attribute__((vector_size(16)));
	uint64_t count = 0;

	while ((size_t)(end - at) >= sizeof(bytes)) {
		size_t rounds = FS_MIN((end - at) / sizeof(bytes), UINT8_MAX);
		bytes sums = { 0 }, next;

		for (; rounds; rounds--, at += sizeof(bytes)) {
			memcpy(&next, at, sizeof(next));
			sums -= (bytes)(next == '\n');
		}
		for (size_t i = 0; i < sizeof(bytes); i++)
			count += sums[i];
	}
	while (at < end)
		count += *at++ == '\n';
	return count;
}

/* Takes the terminal's control sequences (ECMA-48, 5.4) out, and returns the new end. */
static char *remove_colours(char *at, char *end)
{
	char *to = at = memchr(at, '\033', end - at);

	if (!at)
		return end;
	while (at < end) {
		if (++at < end && *at == '[') {
			for (at++; at < end && *at >= ' ' && *at < '@';)
				at++;
			at += at < end && *at >= '@' && *at <= '~';
		}
		char *next = memchr(at, '\033', end - at) ?: end;

		memmove(to, at, next - at);
		to += next - at;
		at = next;
	}
	return to;
}

/* Text that was pasted from a page or a chat has no-break spaces. Returns the new end. */
static char *plain_spaces(char *at, char *end)
{
	char *to = at = memchr(at, '\xc2', end - at);

	if (!at)
		return end;
	for (; at < end; at++, to++) {
		*to = *at;
		if (*at == '\xc2' && at + 1 < end && at[1] == '\xa0') {
			*to = ' ';
			at++;
		}
	}
	return to;
}

static const char *line_start(const char *begin, const char *at, size_t most)
{
	const char *limit = at - FS_MIN((size_t)(at - begin), most);
	const char *newline = memrchr(limit, '\n', at - limit);
	const char *start = newline ? newline + 1 : limit;
	const char *cr = memrchr(start, '\r', at - start);

	return cr ? cr + 1 : start;
}

static const char *line_end(const char *at, const char *end)
{
	end = at + FS_MIN(end - at, FS_LOG_MAX_LINE - 1);
	end = memchr(at, '\n', end - at) ?: end;
	return memchr(at, '\r', end - at) ?: end;
}

/* A file that was being written when its host died has runs of NUL bytes. */
static void copy_line(char *to, const char *from, size_t size)
{
	memcpy(to, from, size);
	to[size] = '\0';
	for (char *at = to; (at += strlen(at)) < to + size;)
		*at = ' ';
}

static void note_time(struct fs_log *log, int64_t ms)
{
	if (!ms)
		return;
	log->first_ms = log->first_ms ? FS_MIN(log->first_ms, ms) : ms;
	log->last_ms = FS_MAX(log->last_ms, ms);
}

static bool take_time_of(struct fs_log_reader *reader, const char *at, const char *end)
{
	struct fs_log_line line = { .reader = reader };
	char text[STAMP_WIDTH + 1];

	copy_line(text, at, FS_MIN(end - at, STAMP_WIDTH));
	fs_log_take_labels(&line, text);
	note_time(reader->log, line.time.ms);
	return line.time.ms;
}

/* To read the stamp of every line would take longer than all else. */
static void sample_times(struct fs_log_reader *reader, const char *begin, const char *end)
{
	const char *at = end;

	for (int i = 0; i < STAMP_LINES && at > begin; i++) {
		const char *start = line_start(begin, at - 1, FS_LOG_MAX_LINE);

		if (take_time_of(reader, start, at))
			break;
		at = start;
	}
}

static void find_first_time(struct fs_log_reader *reader, const char *at, const char *end)
{
	while (at < end && !take_time_of(reader, at, line_end(at, end)))
		at = line_end(at, end) + 1;
}

static enum fs_log_result read_message(struct fs_log_line *line, const struct fs_log_match *match)
{
	const struct fs_log_phrase *phrase = match->phrase;
	struct fs_log_entry entry;

	line->phrase = match->at;
	line->rest = match->at + match->length;
	fs_log_find_writer(line);
	fs_log_start_entry(&entry, line, match->program, phrase->meaning);
	entry.ending = phrase->ending;
	enum fs_log_result result = phrase->read ? phrase->read(line, &entry) : FS_LOG_ENTRY;

	if (result == FS_LOG_ENTRY)
		fs_log_add(line->reader, &entry);
	return result;
}

static void read_line(struct fs_log_reader *reader, const char *start, const char *end)
{
	struct fs_log_line line = { .reader = reader };
	enum fs_log_result result = FS_LOG_UNKNOWN;
	struct fs_log_match match;
	char *text = reader->text;

	copy_line(text, start, end - start);
	fs_log_take_labels(&line, text);
	const char *at = text, *text_end = text + (end - start);

	for (int i = 0; !result && i < MAX_PHRASES_IN_LINE; i++, at = match.at + 1) {
		if (!fs_log_find_phrase(&reader->phrases, at, text_end, &match))
			break;
		result = read_message(&line, &match);
	}
	if (!result && reader->file.lines_to_follow) {
		line.phrase = line.rest = text_end;
		fs_log_find_writer(&line);
		result = fs_log_ucx_follow(&line) ?: fs_log_python_follow(&line);
	}
	if (reader->file.lines_to_follow)
		reader->file.lines_to_follow--;
	reader->log->known_lines += result != FS_LOG_UNKNOWN;
	note_time(reader->log, line.time.ms);
}

/* Looks only at lines with a known phrase, and at those that may continue their messages. */
static void read_lines(struct fs_log_reader *reader, char *begin, char *end, bool first)
{
	const char *at = begin, *counted = begin;
	struct fs_log_match match;

	end = plain_spaces(begin, remove_colours(begin, end));
	if (first)
		find_first_time(reader, begin, end);
	while (at < end) {
		if (!reader->file.lines_to_follow) {
			if (!fs_log_find_phrase(&reader->phrases, at, end, &match))
				break;
			at = line_start(at, match.at, BEFORE_PHRASE);
		}
		const char *stop = line_end(at, end);

		reader->file.line += count_newlines(counted, at);
		counted = stop;
		if (stop > at)
			read_line(reader, at, stop);
		at = stop + (stop < end && ends_line(*stop));
	}
	reader->file.line += count_newlines(counted, end);
	sample_times(reader, begin, end);
}

static int read_stream(struct fs_log_reader *reader, struct fs_input *in, struct fs_error *err)
{
	char *buffer = reader->buffer, last = '\n';
	size_t held = 0;
	ssize_t got = 1;

	for (bool first = true; got > 0 && !reader->out_of_memory;) {
		got = fs_input_read(in, buffer + held, BUFFER_SIZE - held, err);
		if (got < 0)
			return got;
		held += got;
		if (got)
			last = buffer[held - 1];
		const char *cut = got ? line_start(buffer, buffer + held, held) : buffer + held;
		size_t whole = cut - buffer;

		if (!whole && held == BUFFER_SIZE)
			whole = held;
		if (!whole)
			continue;
		read_lines(reader, buffer, buffer + whole, first);
		first = false;
		held -= whole;
		memmove(buffer, buffer + whole, held);
	}
	fs_log_release_all(reader);
	reader->log->lines += reader->file.line - (last == '\n');
	return 0;
}

static struct fs_log_reader *reader_of(struct fs_log *log)
{
	if (log->reader)
		return log->reader;
	struct fs_log_reader *reader = calloc(1, sizeof(*reader) + BUFFER_SIZE);

	if (reader) {
		reader->log = log;
		fs_log_index_phrases(&reader->phrases);
	}
	log->reader = reader;
	return reader;
}

/* When the file was last written; now, for a pipe. */
static int64_t written_ms(const struct fs_input *in)
{
	struct stat file;

	while (in->below)
		in = in->below;
	if (fstat(in->fd, &file) || !S_ISREG(file.st_mode))
		return fs_wall_ms();
	return (int64_t)file.st_mtim.tv_sec * 1000;
}

int fs_log_read_input(struct fs_log *log, struct fs_input *in, struct fs_error *err)
{
	struct fs_log_reader *reader = reader_of(log);
	const char *name = fs_arena_strdup(&log->arena, in->name);

	if (!reader || !name)
		return fs_fail_memory(err);
	reader->file = (struct fs_log_file){
		.name = name,
		.index = reader->file.index + 1,
		.line = 1,
		.calendar.written_ms = written_ms(in),
	};
	int status = read_stream(reader, in, err);

	if (!status && reader->out_of_memory)
		return fs_fail_memory(err);
	if (!status && in->cut_short)
		return fs_fail_at(err, in, -EILSEQ, "the file is cut short");
	return status;
}

static int visit(struct fs_input *in, void *log, struct fs_error *err)
{
	return fs_log_read_input(log, in, err);
}

static int miss(const char *name, const char *why, void *log FS_UNUSED, struct fs_error *err)
{
	return fs_fail(err, -EIO, "%s: %s", name, why);
}

int fs_log_read(struct fs_log *log, const char *path, struct fs_error *err)
{
	const struct fs_input_visitor visitor = { .visit = visit, .miss = miss, .context = log };

	return fs_input_each(path, &visitor, err);
}

void fs_log_free(struct fs_log *log)
{
	struct fs_log_reader *reader = log->reader;

	if (reader) {
		free(reader->names);
		free(reader->writers);
		free(reader->ties);
		fs_map_free(&reader->name_by_hash);
		fs_map_free(&reader->writer_by_hash);
		fs_map_free(&reader->tie_by_key);
		fs_map_free(&reader->entry_by_hash);
	}
	free(reader);
	free(log->entries);
	fs_arena_free(&log->arena);
	*log = (struct fs_log){ 0 };
}

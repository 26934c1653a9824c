#include "util/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK = 1 << 16, CAPACITY = FS_INPUT_MAX_LINE + CHUNK, MAX_FOLDER_DEPTH = 3 };

int fs_fail_at(struct fs_error *err, const struct fs_input *in, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fs_vfail(err, code, format, args);
	va_end(args);
	if (!in->line)
		return fs_fail_context(err, code, "%s", in->name);
	return fs_fail_context(err, code, "%s:%lu", in->name, in->line);
}

static int fail_archive(struct fs_input *in, struct fs_error *err)
{
	const char *cause = archive_error_string(in->archive);
	int code = archive_errno(in->archive);

	if (code > 0 && code != EILSEQ && code != EINVAL)
		return fs_fail_at(err, in, -code, "%s", strerror(code));
	return fs_fail_at(err, in, -EILSEQ, "corrupt compressed file or archive (%s)",
			  cause ? cause : "it ends early");
}

static int prepare(struct fs_input *in, const char *name, bool archives, struct fs_error *err)
{
	*in = (struct fs_input){ .name = strdup(name), .archive = archive_read_new() };
	in->buffer = malloc(CAPACITY + 1);
	if (!in->name || !in->archive || !in->buffer)
		return fs_fail_memory(err);
	/* Named one by one: the full set includes filters that run other programs. */
	archive_read_support_filter_gzip(in->archive);
	archive_read_support_filter_bzip2(in->archive);
	archive_read_support_filter_xz(in->archive);
	archive_read_support_filter_zstd(in->archive);
	archive_read_support_format_raw(in->archive);
	archive_read_support_format_empty(in->archive);
	if (archives) {
		archive_read_support_format_tar(in->archive);
		archive_read_support_format_zip(in->archive);
	}
	return 0;
}

/* Returns 1 at an entry, 0 past the last, or -errno. */
static int next_entry(struct fs_input *in, struct archive_entry **entry, struct fs_error *err)
{
	int status = archive_read_next_header(in->archive, entry);

	in->start = in->end = in->pending_size = in->line = 0;
	in->ended = status == ARCHIVE_EOF;
	if (in->ended)
		return 0;
	return status >= ARCHIVE_WARN ? 1 : fail_archive(in, err);
}

static int open_path(struct fs_input *in, const char *path, bool archives,
		     struct archive_entry **entry, struct fs_error *err)
{
	bool is_stdin = !strcmp(path, "-");
	int rc = prepare(in, is_stdin ? "standard input" : path, archives, err);

	if (rc)
		return rc;
	if (!*path)
		return fs_fail(err, -ENOENT, "a file name is empty");
	if (archive_read_open_filename(in->archive, is_stdin ? NULL : path, CHUNK))
		return fail_archive(in, err);
	return next_entry(in, entry, err);
}

int fs_input_open(struct fs_input *in, const char *path, struct fs_error *err)
{
	struct archive_entry *entry;
	int rc = open_path(in, path, false, &entry, err);

	if (rc < 0)
		fs_input_close(in);
	return FS_MIN(rc, 0);
}

int fs_input_open_memory(struct fs_input *in, const char *name, const void *data, size_t size,
			 struct fs_error *err)
{
	struct archive_entry *entry;
	int rc = prepare(in, name, false, err);

	/* In blocks: bytes count as packed only once they are used up, so one would seem a bomb. */
	if (!rc && archive_read_open_memory2(in->archive, data, size, CHUNK))
		rc = fail_archive(in, err);
	if (!rc)
		rc = next_entry(in, &entry, err);
	if (rc < 0)
		fs_input_close(in);
	return FS_MIN(rc, 0);
}

void fs_input_close(struct fs_input *in)
{
	archive_read_free(in->archive);
	free(in->name);
	free(in->buffer);
	*in = (struct fs_input){ 0 };
}

/* An archive whose members are streams of their own, so that each may be compressed. */
struct members {
	struct fs_input *container;
	int64_t unpacked;
	int status; /* of reading the container, which libarchive cannot pass on */
	struct fs_error err;
};

static la_ssize_t read_container(struct archive *archive FS_UNUSED, void *context,
				 const void **block)
{
	struct members *m = context;
	const char *data;
	ssize_t size = fs_input_peek(m->container, &data, &m->err);

	if (size < 0) {
		m->status = size;
		return ARCHIVE_FATAL;
	}
	fs_input_skip(m->container, size);
	*block = data;
	return size;
}

static int visit_member(struct members *m, fs_input_visitor *visit, void *context,
			struct fs_error *err)
{
	struct archive_entry *entry;
	struct fs_input in;
	int rc = prepare(&in, m->container->name, false, err);

	in.member = true;
	in.container = m->container;
	in.unpacked = m->unpacked;
	if (!rc && archive_read_open(in.archive, m, NULL, read_container, NULL))
		rc = fail_archive(&in, err);
	if (!rc)
		rc = next_entry(&in, &entry, err);
	in.cut_short = in.ended && m->container->cut_short;
	if (rc >= 0)
		rc = visit(&in, context, err);
	/* The members that are lost with it may have mattered, and the visitor has not been told.
	 */
	if (!rc && m->container->cut_short && !in.cut_short)
		rc = fail_archive(m->container, err);
	m->unpacked = in.unpacked;
	fs_input_close(&in);
	if (m->status)
		*err = m->err;
	return m->status ?: rc;
}

/* libarchive would skip it too, but with no limit on how far it expands. */
static int skip_member(struct fs_input *in, struct fs_error *err)
{
	const char *data;
	ssize_t size;

	if (archive_filter_count(in->archive) == 1 || in->cut_short)
		return 0;
	while ((size = fs_input_peek(in, &data, err)) > 0)
		fs_input_skip(in, size);
	return in->cut_short ? fail_archive(in, err) : size;
}

static int visit_members(struct fs_input *in, struct archive_entry *entry, fs_input_visitor *visit,
			 void *context, struct fs_error *err)
{
	struct members members = { in };
	char *archive_name = in->name;
	int rc;

	do {
		const char *member = archive_entry_pathname(entry);

		if (archive_entry_filetype(entry) != AE_IFREG)
			continue;
		if (asprintf(&in->name, "%s: %s", archive_name, member ? member : "?") < 0) {
			in->name = archive_name;
			return fs_fail_memory(err);
		}
		rc = visit_member(&members, visit, context, err) ?: skip_member(in, err);
		free(in->name);
		in->name = archive_name;
		if (rc || in->cut_short)
			return rc;
	} while ((rc = next_entry(in, &entry, err)) > 0);
	return rc;
}

static int visit_file(const char *path, bool member, fs_input_visitor *visit, void *context,
		      struct fs_error *err)
{
	struct archive_entry *entry = NULL;
	struct fs_input in;
	int rc = open_path(&in, path, true, &entry, err);

	in.member = member;
	if (rc > 0 && archive_format(in.archive) != ARCHIVE_FORMAT_RAW)
		rc = visit_members(&in, entry, visit, context, err);
	else if (rc >= 0)
		rc = visit(&in, context, err);
	fs_input_close(&in);
	return rc;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int visit_folder(const char *path, fs_input_visitor *visit, void *context,
			struct fs_error *err)
{
	char *roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	int rc = tree ? 0 : fs_fail_errno(err, "%s", path);

	for (FTSENT *entry; !rc && (entry = fts_read(tree));) {
		if (entry->fts_level &&
		    (entry->fts_name[0] == '.' || entry->fts_level > MAX_FOLDER_DEPTH))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			rc = visit_file(entry->fts_path, true, visit, context, err);
		else if (entry->fts_errno && entry->fts_info != FTS_SLNONE)
			rc = fs_fail(err, -entry->fts_errno, "%s: %s", entry->fts_path,
				     strerror(entry->fts_errno));
	}
	if (tree)
		fts_close(tree);
	return rc;
}

int fs_input_each(const char *path, fs_input_visitor *visit, void *context, struct fs_error *err)
{
	struct stat status;

	if (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode))
		return visit_folder(path, visit, context, err);
	return visit_file(path, false, visit, context, err);
}

/* libarchive has no code for an early end; its decoders all say so in one of these ways. */
static bool ended_early(struct archive *archive)
{
	const char *cause = archive_error_string(archive);

	return !cause || strcasestr(cause, "truncated") || strstr(cause, "No progress is possible");
}

/* Appends one block to the buffer. Returns its size, 0 at the end, or -errno. */
static ssize_t fill(struct fs_input *in, struct fs_error *err)
{
	int64_t packed, unpacked;
	const void *block;
	la_int64_t offset;
	size_t size = 0;
	int status;

	if (in->ended)
		return 0;
	memmove(in->buffer, in->buffer + in->start, in->end - in->start);
	in->end -= in->start;
	in->start = 0;
	if (!in->pending_size) {
		do
			status = archive_read_data_block(in->archive, &block, &size, &offset);
		while (status == ARCHIVE_OK && !size);
		if (status != ARCHIVE_OK) {
			if (status != ARCHIVE_EOF && !ended_early(in->archive))
				return fail_archive(in, err);
			in->cut_short = status != ARCHIVE_EOF ||
					(in->container && in->container->cut_short);
			in->ended = true;
			return 0;
		}
		in->pending = block;
		in->pending_size = size;
		in->unpacked += size;
	}
	packed = archive_filter_bytes((in->container ?: in)->archive, -1);
	unpacked = in->unpacked - FS_INPUT_FREE_BYTES;
	if (unpacked / FS_INPUT_MAX_RATIO > packed)
		return fs_fail_at(err, in, -EFBIG,
				  "expands more than %d-fold, as no real dump does; unpack it "
				  "yourself if you trust it",
				  FS_INPUT_MAX_RATIO);
	size = FS_MIN(in->pending_size, CHUNK);
	memcpy(in->buffer + in->end, in->pending, size);
	in->pending += size;
	in->pending_size -= size;
	in->end += size;
	return size;
}

ssize_t fs_input_peek(struct fs_input *in, const char **data, struct fs_error *err)
{
	ssize_t got = 1;

	while (got > 0 && in->end - in->start < FS_INPUT_PEEK)
		got = fill(in, err);
	*data = in->buffer + in->start;
	return got < 0 ? got : (ssize_t)FS_MIN(in->end - in->start, FS_INPUT_PEEK);
}

ssize_t fs_input_read(struct fs_input *in, void *data, size_t size, struct fs_error *err)
{
	if (in->start == in->end) {
		ssize_t got = fill(in, err);

		if (got <= 0)
			return got;
	}
	size = FS_MIN(size, in->end - in->start);
	memcpy(data, in->buffer + in->start, size);
	in->start += size;
	return size;
}

ssize_t fs_input_read_all(struct fs_input *in, size_t most, char **data, struct fs_error *err)
{
	size_t size = 0, capacity = 0;
	ssize_t got = 1;

	for (*data = NULL; got > 0 && size <= most; size += FS_MAX(got, 0)) {
		if (size == capacity) {
			capacity = FS_MIN(FS_MAX(2 * capacity, CHUNK), most + 1);
			char *grown = realloc(*data, capacity);

			if (!grown)
				return fs_fail_memory(err);
			*data = grown;
		}
		got = fs_input_read(in, *data + size, capacity - size, err);
	}
	return got < 0 ? got : (ssize_t)size;
}

int fs_input_line(struct fs_input *in, char **line, struct fs_error *err)
{
	size_t searched = 0;
	char *end;

	while (!(end = memchr(in->buffer + in->start + searched, in->lone_cr ? '\r' : '\n',
			      in->end - in->start - searched))) {
		ssize_t got;

		searched = in->end - in->start;
		if (searched > FS_INPUT_MAX_LINE)
			break;
		got = fill(in, err);
		if (got < 0 || (!got && !searched))
			return got;
		if (!got)
			break;
	}
	*line = in->buffer + in->start;
	if (!end && !in->line) {
		end = memchr(*line, '\r', searched);
		in->lone_cr = end;
	}
	in->unterminated = !end;
	if (!end)
		end = in->buffer + in->end;
	if (end - *line > FS_INPUT_MAX_LINE) {
		in->line++;
		return fs_fail_at(err, in, -EFBIG, "the line is longer than %d bytes",
				  FS_INPUT_MAX_LINE);
	}
	in->start = end - in->buffer + !in->unterminated;
	while (end > *line && end[-1] == '\r')
		end--;
	*end = '\0';
	in->has_nul = *line + strlen(*line) != end;
	if (!in->line++ && !strncmp(*line, "\xef\xbb\xbf", 3))
		*line += 3;
	return 1;
}

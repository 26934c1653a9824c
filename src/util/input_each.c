/* The files of a folder, or of a tar or zip archive. */
#include <archive_entry.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/archive_reader.h"
#include "util/input_private.h"

enum { MAX_ARCHIVE_DEPTH = 2, TAR_MAGIC_AT = 257 };

struct walk {
	const struct fs_input_visitor *visitor;
	struct fs_error *err;
	int64_t unpacked; /* by the members of this file so far, which share one limit */
	unsigned depth;	  /* of archives */
};

static int visit_stream(struct walk *walk, struct fs_input *in, bool member);

static int miss(const struct walk *walk, const char *name, const char *why)
{
	const struct fs_input_visitor *visitor = walk->visitor;

	return visitor->miss ? visitor->miss(name, why, visitor->context, walk->err) : 0;
}

static bool is_left_out(const struct walk *walk, const char *name)
{
	const struct fs_input_visitor *visitor = walk->visitor;

	return visitor->leaves_out && visitor->leaves_out(name, visitor->context);
}

static ssize_t read_member(struct fs_input *in, char *to, size_t size, struct fs_error *err)
{
	return fs_feed_read(in->state, in, to, size, err);
}

/* `cut` tells whether the archive ended inside the member, and the visitor has seen that. */
static int visit_member(struct walk *walk, struct fs_feed *feed, const char *name, bool *cut)
{
	static const struct fs_input_source source = { .read = read_member };
	struct fs_input in;
	int status = fs_input_init(&in, name, &source, walk->err);

	in.state = feed;
	in.below = feed->from;
	in.unpacked = walk->unpacked;
	status = status ?: visit_stream(walk, &in, true);
	*cut = in.cut_short && feed->starved;
	walk->unpacked = in.unpacked;
	fs_input_close(&in);
	return status;
}

static int visit_entry(struct walk *walk, struct fs_feed *feed, struct archive_entry *entry,
		       bool *cut)
{
	const char *path = archive_entry_pathname(entry) ?: "?";
	char *name;

	/* A hard link repeats a member that came before it. */
	if (archive_entry_filetype(entry) == AE_IFDIR || archive_entry_hardlink(entry) ||
	    *basename(path) == '.')
		return 0;
	if (errno == ENOMEM || asprintf(&name, "%s: %s", feed->from->name, path) < 0)
		return fs_fail_memory(walk->err);
	bool is_wanted = !is_left_out(walk, name);
	int status = 0;

	if (is_wanted && archive_entry_filetype(entry) == AE_IFREG)
		status = visit_member(walk, feed, name, cut);
	else if (is_wanted && archive_entry_filetype(entry) == AE_IFLNK)
		status = miss(walk, name, "the archive holds only a link to it");
	errno = 0;
	if (!status && !*cut && archive_read_data_skip(feed->archive) < ARCHIVE_WARN)
		status = fs_fail_context(walk->err, fs_feed_fail(feed, feed->from->name, walk->err),
					 "passing over %s", path);
	free(name);
	return status;
}

/* A zip file lists its members at its end. */
static la_int64_t seek_file(struct archive *archive FS_UNUSED, void *context, la_int64_t offset,
			    int whence)
{
	struct fs_feed *feed = context;
	struct fs_input *in = feed->from;

	if (whence == SEEK_CUR)
		offset -= in->end - in->start;
	in->start = in->end = 0;
	in->ended = feed->starved = false;
	off_t position = lseek(in->fd, offset, whence);

	return position < 0 ? ARCHIVE_FATAL : position;
}

static int open_archive(struct fs_feed *feed, int format)
{
	struct fs_input *in = feed->from;
	struct stat file;

	if (format == ARCHIVE_FORMAT_ZIP && in->fd >= 0 && !fstat(in->fd, &file) &&
	    S_ISREG(file.st_mode)) {
		in->whole_size = file.st_size;
		archive_read_set_seek_callback(feed->archive, seek_file);
	}
	int status = format == ARCHIVE_FORMAT_ZIP ? archive_read_support_format_zip(feed->archive)
						  : archive_read_support_format_tar(feed->archive);

	return status ?: fs_feed_open(feed);
}

static int visit_entries(struct walk *walk, struct fs_feed *feed, int format)
{
	struct fs_input *in = feed->from;

	errno = 0;
	if (open_archive(feed, format))
		return fs_feed_fail(feed, in->name, walk->err);
	for (;;) {
		struct archive_entry *entry;
		bool cut = false;

		errno = 0;
		int next = archive_read_next_header(feed->archive, &entry);

		if (next == ARCHIVE_EOF)
			break;
		if (next < ARCHIVE_WARN || next == ARCHIVE_RETRY || errno == ENOMEM)
			return fs_feed_fail(feed, in->name, walk->err);
		int status = visit_entry(walk, feed, entry, &cut);

		if (status || cut)
			return status;
	}
	/* A whole tar file ends in a mark, and the checksum of its compression comes after that. */
	bool lacks_mark = format == ARCHIVE_FORMAT_TAR && feed->starved;
	int status = in->below ? fs_input_drain(in, walk->err) : 0;

	if (!status && (in->cut_short || lacks_mark))
		return fs_fail_at(walk->err, in, -EILSEQ,
				  "corrupt compressed file or archive (it ends early)");
	return status;
}

static int visit_archive(struct walk *walk, struct fs_input *in, int format)
{
	if (walk->depth == MAX_ARCHIVE_DEPTH)
		return miss(walk, in->name, "it lies too deep in archives");
	struct fs_feed feed = { .archive = fs_archive_reader_new(), .from = in };

	walk->depth++;
	int status = feed.archive ? visit_entries(walk, &feed, format) : fs_fail_memory(walk->err);

	walk->depth--;
	archive_read_free(feed.archive);
	return status;
}

bool fs_is_zip(const char *data, size_t size)
{
	return size >= 4 && !memcmp(data, "PK\3\4", 4);
}

static int visit_stream(struct walk *walk, struct fs_input *in, bool member)
{
	const char *head;
	ssize_t size = fs_input_unpack(in, walk->err) ?: fs_input_peek(in, &head, walk->err);

	if (size < 0)
		return size;
	if (fs_is_zip(head, size))
		return visit_archive(walk, in, ARCHIVE_FORMAT_ZIP);
	if (size >= TAR_MAGIC_AT + 5 && !memcmp(head + TAR_MAGIC_AT, "ustar", 5))
		return visit_archive(walk, in, ARCHIVE_FORMAT_TAR);
	in->member = member;
	in->may_be_damaged = true;
	int status = walk->visitor->visit(in, walk->visitor->context, walk->err);

	if (status || in->cut_short || !in->below || !(in->used || in->start))
		return status;
	status = fs_input_drain(in, walk->err);
	return status || !in->cut_short ? status : miss(walk, in->name, "it is cut short");
}

static int visit_file(struct walk *walk, const char *path, bool member)
{
	struct fs_input in;
	int status = fs_input_open_packed(&in, path, walk->err);

	walk->unpacked = 0;
	if (!status)
		status = visit_stream(walk, &in, member);
	else if (member && status != -ENOMEM)
		status = miss(walk, path, strerror(-status));
	fs_input_close(&in);
	return status;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int visit_folder(struct walk *walk, const char *path, unsigned depth);

static int visit_folder_entry(struct walk *walk, const char *path, unsigned depth)
{
	struct stat file;

	if (is_left_out(walk, path))
		return 0;
	if (stat(path, &file))
		return miss(walk, path,
			    errno == ENOENT ? "it is a link to nothing" : strerror(errno));
	if (S_ISREG(file.st_mode))
		return visit_file(walk, path, true);
	if (!S_ISDIR(file.st_mode)) /* such as a socket */
		return 0;
	if (depth == FS_INPUT_FOLDER_DEPTH)
		return miss(walk, path, "it lies too deep in folders");
	return visit_folder(walk, path, depth + 1);
}

static int visit_folder(struct walk *walk, const char *path, unsigned depth)
{
	const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(path, &entries, is_visible, compare_names), status = 0;

	if (count < 0)
		return depth == 1 || errno == ENOMEM ? fs_fail_errno(walk->err, "%s", path)
						     : miss(walk, path, strerror(errno));
	for (int i = 0; i < count; i++) {
		char *inner;

		if (!status &&
		    asprintf(&inner, "%s%s%s", path, separator, entries[i]->d_name) < 0) {
			status = fs_fail_memory(walk->err);
		} else if (!status) {
			status = visit_folder_entry(walk, inner, depth);
			free(inner);
		}
		free(entries[i]);
	}
	free(entries);
	return status;
}

int fs_input_each(const char *path, const struct fs_input_visitor *visitor, struct fs_error *err)
{
	struct walk walk = { .visitor = visitor, .err = err };
	struct stat file;

	if (strcmp(path, "-") != 0 && !stat(path, &file) && S_ISDIR(file.st_mode))
		return visit_folder(&walk, path, 1);
	return visit_file(&walk, path, false);
}

int fs_input_each_in_memory(const char *name, const void *data, size_t size,
			    const struct fs_input_visitor *visitor, struct fs_error *err)
{
	struct walk walk = { .visitor = visitor, .err = err };
	struct fs_input in;
	int status = fs_input_open_memory(&in, name, data, size, err);

	if (status)
		return status;
	status = visit_stream(&walk, &in, false);
	fs_input_close(&in);
	return status;
}

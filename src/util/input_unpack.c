/* Compressed streams. zlib expands gzip, because libarchive does not verify its checksums. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "util/archive_reader.h"
#include "util/input_private.h"

enum {
	MAX_LAYERS = 3, /* browsers and ticket systems compress a compressed file again */
	MAGIC_SIZE = 4,
	GZIP_WINDOW = 16 + MAX_WBITS, /* the 16 asks zlib for gzip's header and checksum */
};

static int fail_corrupt(const char *name, const char *cause, struct fs_error *err)
{
	return fs_fail(err, -EILSEQ, "%s: corrupt compressed file or archive (%s)", name, cause);
}

static la_ssize_t feed_block(struct archive *archive FS_UNUSED, void *context, const void **block)
{
	struct fs_feed *feed = context;
	const char *data;
	ssize_t size = fs_input_peek_some(feed->from, 1, &data, &feed->err);

	feed->starved = !size;
	if (size < 0) {
		feed->status = size;
		return ARCHIVE_FATAL;
	}
	fs_input_skip(feed->from, size);
	feed->position += size;
	*block = data;
	return size;
}

int fs_feed_open(struct fs_feed *feed)
{
	return archive_read_open(feed->archive, feed, NULL, feed_block, NULL);
}

int fs_feed_fail(const struct fs_feed *feed, const char *name, struct fs_error *err)
{
	if (feed->status) {
		*err = feed->err;
		return feed->status;
	}
	if (errno == ENOMEM)
		return fs_fail_memory(err);
	const char *cause = feed->starved ? NULL : archive_error_string(feed->archive);

	return fail_corrupt(name, cause ?: "it ends early", err);
}

static bool ended_early(const struct fs_feed *feed)
{
	return feed->starved && !feed->status && errno != ENOMEM;
}

ssize_t fs_feed_read(struct fs_feed *feed, struct fs_input *in, char *to, size_t size,
		     struct fs_error *err)
{
	errno = 0;
	la_ssize_t got = archive_read_data(feed->archive, to, size);

	if (got >= 0)
		return got;
	if (!ended_early(feed))
		return fs_feed_fail(feed, in->name, err);
	in->cut_short = true;
	return 0;
}

struct gzip {
	z_stream z;
	bool between_members; /* `cat a.gz b.gz` is a gzip file too */
};

static ssize_t read_gzip(struct fs_input *in, char *to, size_t size, struct fs_error *err)
{
	struct gzip *gzip = in->state;
	z_stream *z = &gzip->z;

	z->next_out = (Bytef *)to;
	z->avail_out = size;
	while (z->avail_out == size) {
		const char *data;
		ssize_t packed = fs_input_peek_some(in->below, 1, &data, err);

		if (packed < 0)
			return packed;
		if (gzip->between_members && !packed) {
			in->cut_short = in->below->cut_short;
			return 0;
		}
		/* Tapes and `tar -z` into a pipe pad the end with zeros. */
		if (gzip->between_members && !*data) {
			fs_input_skip(in->below, 1);
			continue;
		}
		z->next_in = (Bytef *)data;
		z->avail_in = packed;
		int status = inflate(z, Z_NO_FLUSH);

		fs_input_skip(in->below, packed - z->avail_in);
		gzip->between_members = status == Z_STREAM_END;
		if (status == Z_STREAM_END) {
			inflateReset(z);
		} else if (status == Z_BUF_ERROR) {
			in->cut_short = true;
			return 0;
		} else if (status == Z_MEM_ERROR) {
			return fs_fail_memory(err);
		} else if (status != Z_OK) {
			return fail_corrupt(in->name, z->msg ?: "not gzip's data", err);
		}
	}
	return size - z->avail_out;
}

static void close_gzip(struct fs_input *in)
{
	if (in->state)
		inflateEnd(&((struct gzip *)in->state)->z);
	fs_input_close_layer(in);
}

static int open_gzip(struct fs_input *in, struct fs_error *err)
{
	struct gzip *gzip = in->state = calloc(1, sizeof(*gzip));

	return gzip && inflateInit2(&gzip->z, GZIP_WINDOW) == Z_OK ? 0 : fs_fail_memory(err);
}

static ssize_t read_filtered(struct fs_input *in, char *to, size_t size, struct fs_error *err)
{
	struct fs_feed *feed = in->state;
	ssize_t got = fs_feed_read(feed, in, to, size, err);

	if (got || in->cut_short)
		return got;
	/* libarchive ends bzip2 in silence where a later stream's header is damaged. */
	if (archive_filter_bytes(feed->archive, -1) < feed->position)
		return fail_corrupt(in->name, "other bytes follow its end", err);
	in->cut_short = in->below->cut_short;
	return 0;
}

static void close_filtered(struct fs_input *in)
{
	if (in->state)
		archive_read_free(((struct fs_feed *)in->state)->archive);
	fs_input_close_layer(in);
}

/* Named one by one: the full set includes filters that run other programs. */
static int support_filter(struct archive *archive, int filter)
{
	if (filter == ARCHIVE_FILTER_BZIP2)
		return archive_read_support_filter_bzip2(archive);
	if (filter == ARCHIVE_FILTER_XZ)
		return archive_read_support_filter_xz(archive);
	return archive_read_support_filter_zstd(archive);
}

static int open_filtered(struct fs_input *in, int filter, struct fs_error *err)
{
	struct fs_feed *feed = in->state = calloc(1, sizeof(*feed));
	struct archive_entry *entry;

	if (!feed)
		return fs_fail_memory(err);
	feed->from = in->below;
	feed->archive = fs_archive_reader_new();
	if (!feed->archive || archive_read_support_format_raw(feed->archive) ||
	    archive_read_support_format_empty(feed->archive))
		return fs_fail_memory(err);
	errno = 0;
	int status = support_filter(feed->archive, filter)
			     ?: fs_feed_open(feed) ?: archive_read_next_header(feed->archive, &entry);

	in->cut_short = status < ARCHIVE_OK && ended_early(feed);
	in->ended = in->cut_short || status == ARCHIVE_EOF;
	return in->ended || !status ? 0 : fs_feed_fail(feed, in->name, err);
}

/* One of libarchive's ARCHIVE_FILTER_*. */
static int filter_of(const char *head, size_t size)
{
	static const struct {
		const char *magic;
		int filter;
	} formats[] = {
		{ "\x1f\x8b", ARCHIVE_FILTER_GZIP },
		{ "BZh", ARCHIVE_FILTER_BZIP2 },
		{ "\3757zX", ARCHIVE_FILTER_XZ },
		{ "\x28\xb5\x2f\xfd", ARCHIVE_FILTER_ZSTD },
		{ "\x50\x2a\x4d\x18", ARCHIVE_FILTER_ZSTD }, /* as pzstd starts */
	};

	for (size_t i = 0; i < FS_COUNT(formats); i++)
		if (size >= strlen(formats[i].magic) &&
		    !memcmp(head, formats[i].magic, strlen(formats[i].magic)))
			return formats[i].filter;
	return ARCHIVE_FILTER_NONE;
}

static int expand(struct fs_input *in, int filter, struct fs_error *err)
{
	static const struct fs_input_source gzip = { .read = read_gzip, .close = close_gzip };
	static const struct fs_input_source filtered = { .read = read_filtered,
							 .close = close_filtered };

	if (filter == ARCHIVE_FILTER_GZIP)
		return fs_input_add_layer(in, &gzip, err) ?: open_gzip(in, err);
	return fs_input_add_layer(in, &filtered, err) ?: open_filtered(in, filter, err);
}

int fs_input_unpack(struct fs_input *in, struct fs_error *err)
{
	for (unsigned layers = 0;; layers++) {
		const char *head;
		ssize_t size = fs_input_peek_some(in, MAGIC_SIZE, &head, err);

		if (size < 0)
			return size;
		int filter = filter_of(head, size);

		if (filter == ARCHIVE_FILTER_NONE)
			return fs_input_decode(in, err);
		if (layers == MAX_LAYERS)
			return fs_fail_at(err, in, -EFBIG, "compressed more than %d times over",
					  MAX_LAYERS);
		int status = expand(in, filter, err);

		if (status)
			return status;
	}
}

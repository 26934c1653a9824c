/*
 * What util/input*.c share. Streams are stacked: a member of a .tar.gz reads from the tar stream
 * below it, which reads from the file below that.
 */
#pragma once

#include <archive.h>

#include "util/input.h"

struct fs_input_source {
	/* Returns the count of bytes, 0 at the end, or -errno. Sets `cut_short` at an early end. */
	ssize_t (*read)(struct fs_input *in, char *to, size_t size, struct fs_error *err);
	void (*close)(struct fs_input *in); /* may be NULL */
};

/* Whatever these return, release `in` with fs_input_close(). */
int fs_input_init(struct fs_input *in, const char *name, const struct fs_input_source *source,
		  struct fs_error *err);
/* The file's own bytes, compressed or not. */
int fs_input_open_packed(struct fs_input *in, const char *path, struct fs_error *err);
/* If `in` is compressed, it becomes the stream of what it expands to. Then it is decoded. */
int fs_input_unpack(struct fs_input *in, struct fs_error *err);
/* If `in` is UTF-16, it becomes a stream of UTF-8. A byte order mark is consumed. */
int fs_input_decode(struct fs_input *in, struct fs_error *err);
/* Moves `in` down to in->below, and puts in its place a stream that `source` makes from it. */
int fs_input_add_layer(struct fs_input *in, const struct fs_input_source *source,
		       struct fs_error *err);

/* What the close() of such a source ends with. It frees in->state too. */
void fs_input_close_layer(struct fs_input *in);

/* As fs_input_peek(), but waits only for `least` bytes. */
ssize_t fs_input_peek_some(struct fs_input *in, size_t least, const char **data,
			   struct fs_error *err);
/* Consumes the rest. */
int fs_input_drain(struct fs_input *in, struct fs_error *err);

/* A reader of libarchive's, fed from one of our streams. */
struct fs_feed {
	struct archive *archive;
	struct fs_input *from;
	int64_t position;
	bool starved; /* it last asked for more than `from` has, so a failure is an early end */
	int status;   /* of reading `from`, which libarchive cannot pass on */
	struct fs_error err;
};

/* Opens `archive`, whose filters and formats are chosen. Returns libarchive's status. */
int fs_feed_open(struct fs_feed *feed);
/* Describes why the last call of libarchive failed; clear errno before that call. */
int fs_feed_fail(const struct fs_feed *feed, const char *name, struct fs_error *err);
/* A source's read(), for the data of the current entry. */
ssize_t fs_feed_read(struct fs_feed *feed, struct fs_input *in, char *to, size_t size,
		     struct fs_error *err);

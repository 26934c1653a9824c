/* A file or stdin ("-") as a stream of bytes or lines, decompressed if it is gz, bz2, xz or zst. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

enum {
	FS_INPUT_MAX_LINE = 1 << 20,
	FS_INPUT_PEEK = 1 << 16,
	/* Past its first FS_INPUT_FREE_BYTES, a file may expand at most FS_INPUT_MAX_RATIO-fold. */
	FS_INPUT_FREE_BYTES = 8 << 20,
	FS_INPUT_MAX_RATIO = 1000,
};

struct fs_input {
	char *name;	    /* for messages */
	unsigned long line; /* the number of the line last returned; other parsers may set it */
	bool member;	    /* one of the files of a folder or archive */
	bool cut_short;	    /* the compressed stream or the archive ended early */
	bool unterminated;  /* the line last returned ended the input without a newline */
	bool has_nul;	    /* it held a NUL byte, which hides the rest of it */

	struct archive *archive;
	const struct fs_input *container; /* the tar or zip file that holds it, or NULL */
	const char *pending;		  /* the rest of the block that libarchive last gave */
	size_t pending_size;
	int64_t unpacked; /* so far; in an archive, with the members before it */
	char *buffer;
	size_t start, end;
	bool ended, lone_cr;
};

/* Opens one stream. Reads no further ahead than it must, so a pipe is served as it fills. */
int fs_input_open(struct fs_input *in, const char *path, struct fs_error *err);
/* The same for bytes that the caller keeps alive. */
int fs_input_open_memory(struct fs_input *in, const char *name, const void *data, size_t size,
			 struct fs_error *err);
void fs_input_close(struct fs_input *in);

/*
 * Visits `path` if it is a plain file, or each file in it if it is a folder, a tar or a zip
 * archive; each may be compressed. Stops at, and returns, the first result that is not 0.
 */
typedef int fs_input_visitor(struct fs_input *in, void *context, struct fs_error *err);
int fs_input_each(const char *path, fs_input_visitor *visit, void *context, struct fs_error *err);

/* The next bytes, up to FS_INPUT_PEEK, without consuming them. Returns their count or -errno. */
ssize_t fs_input_peek(struct fs_input *in, const char **data, struct fs_error *err);

/* Consumes bytes that fs_input_peek() has just shown. */
static inline void fs_input_skip(struct fs_input *in, size_t size)
{
	in->start += size;
}

/* Returns the count of bytes, which may be below `size`; 0 at the end; or -errno. */
ssize_t fs_input_read(struct fs_input *in, void *data, size_t size, struct fs_error *err);

/*
 * Reads the rest into `*data`, which the caller frees, after a failure too. Returns the count of
 * bytes, or -errno. It stops early, with a count above `most`, if there are more than that.
 */
ssize_t fs_input_read_all(struct fs_input *in, size_t most, char **data, struct fs_error *err);

/*
 * Returns 1 and the next line, 0 at the end, or -errno. The line has no line end and no
 * byte-order mark; it may be changed, and lasts until the next call. In a file without LF, CR ends
 * the lines.
 */
int fs_input_line(struct fs_input *in, char **line, struct fs_error *err);

/* Fails with "<name>:<line>: <cause>". */
FS_PRINTF(4, 5)
int fs_fail_at(struct fs_error *err, const struct fs_input *in, int code, const char *format, ...);

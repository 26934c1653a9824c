/*
 * A file or stdin ("-") as a stream of bytes or lines. It is decompressed if it is gz, bz2, xz or
 * zst. Text arrives as UTF-8 without a byte order mark, even if it was saved as UTF-16.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

enum {
	FS_INPUT_MAX_LINE = 1 << 20,
	FS_INPUT_PEEK = 1 << 16,
	FS_INPUT_FOLDER_DEPTH = 6,
	/* Past its first FS_INPUT_FREE_BYTES, a file may expand at most FS_INPUT_MAX_RATIO-fold. */
	FS_INPUT_FREE_BYTES = 8 << 20,
	FS_INPUT_MAX_RATIO = 1000,
};

struct fs_input {
	char *name;	    /* for messages */
	unsigned long line; /* the number of the line last returned; other parsers may set it */
	bool member;	    /* one of the files of a folder or archive */
	bool cut_short;	    /* the compressed stream, the archive or a character ended early */
	bool unterminated;  /* the line last returned ended the input without a newline */
	bool has_nul;	    /* it held a NUL byte, which hides the rest of it */
	bool recoded;	    /* it was UTF-16, so an encoding that it declares no longer holds */

	/* The caller sees to `cut_short` and `has_nul`, so fs_input_line() does not fail on them.
	 */
	bool may_be_damaged;
	int64_t unpacked; /* so far; in an archive, with the members before it */

	/* The rest belongs to util/input*.c. */
	const struct fs_input_source *source;
	void *state;		/* the source's */
	struct fs_input *below; /* the compressed stream or archive that the bytes come from */
	int fd;
	int64_t whole_size; /* 0 if unknown */
	char *buffer;
	size_t start, end;
	bool ended, used, lone_cr;
};

/* Opens one stream. Reads no further ahead than it must, so a pipe is served as it fills. */
int fs_input_open(struct fs_input *in, const char *path, struct fs_error *err);
/* The same for bytes that the caller keeps alive. */
int fs_input_open_memory(struct fs_input *in, const char *name, const void *data, size_t size,
			 struct fs_error *err);
void fs_input_close(struct fs_input *in);

struct fs_input_visitor {
	/* What it starts to consume is read to the end afterwards, where the checksums are. */
	int (*visit)(struct fs_input *in, void *context, struct fs_error *err);
	/* An entry of a folder or archive that might be a file, but cannot be visited. Optional. */
	int (*miss)(const char *name, const char *why, void *context, struct fs_error *err);
	/* Whether an entry of a folder or archive is not even to be opened. Optional. */
	bool (*leaves_out)(const char *name, void *context);
	void *context;
};

/*
 * Visits `path` if it is a plain file, or each file in it if it is a folder, a tar or a zip
 * archive; each may be compressed. Hidden files are left out. Stops at, and returns, the first
 * result that is not 0.
 */
int fs_input_each(const char *path, const struct fs_input_visitor *visitor, struct fs_error *err);
/* The same for one file's bytes. */
int fs_input_each_in_memory(const char *name, const void *data, size_t size,
			    const struct fs_input_visitor *visitor, struct fs_error *err);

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
 * Returns 1 and the next line, 0 at the end, or -errno. The line has no line end; it may be
 * changed, and lasts until the next call. In a file without LF, CR ends the lines. A line that
 * holds a NUL byte fails as not text.
 */
int fs_input_line(struct fs_input *in, char **line, struct fs_error *err);

bool fs_is_zip(const char *data, size_t size);
bool fs_is_utf8(const char *text);

/* The one message for bytes that are not text. `line` may be 0. Returns -EILSEQ. */
int fs_fail_not_text(struct fs_error *err, const char *name, unsigned long line);

/* Fails with "<name>:<line>: <cause>". */
FS_PRINTF(4, 5)
int fs_fail_at(struct fs_error *err, const struct fs_input *in, int code, const char *format, ...);

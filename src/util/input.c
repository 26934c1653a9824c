#include "util/input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/input_private.h"

enum { CHUNK = 1 << 16, CAPACITY = FS_INPUT_MAX_LINE + CHUNK };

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

int fs_input_init(struct fs_input *in, const char *name, const struct fs_input_source *source,
		  struct fs_error *err)
{
	*in = (struct fs_input){ .name = strdup(name), .source = source, .fd = -1 };
	in->buffer = malloc(CAPACITY + 1);
	return in->name && in->buffer ? 0 : fs_fail_memory(err);
}

void fs_input_close(struct fs_input *in)
{
	if (in->source && in->source->close)
		in->source->close(in);
	free(in->name);
	free(in->buffer);
	*in = (struct fs_input){ 0 };
}

int fs_input_add_layer(struct fs_input *in, const struct fs_input_source *source,
		       struct fs_error *err)
{
	struct fs_input *below = malloc(sizeof(*below));

	if (!below)
		return fs_fail_memory(err);
	*below = *in;
	int status = fs_input_init(in, below->name, source, err);

	in->below = below;
	in->unpacked = below->unpacked - below->end; /* the archive's members before this one */
	return status;
}

void fs_input_close_layer(struct fs_input *in)
{
	if (in->below)
		fs_input_close(in->below);
	free(in->below);
	free(in->state);
}

static ssize_t read_file(struct fs_input *in, char *to, size_t size, struct fs_error *err)
{
	ssize_t got;

	do
		got = read(in->fd, to, size);
	while (got < 0 && errno == EINTR);
	return got < 0 ? fs_fail_errno(err, "%s", in->name) : got;
}

static void close_file(struct fs_input *in)
{
	if (in->fd >= 0)
		close(in->fd);
}

int fs_input_open_packed(struct fs_input *in, const char *path, struct fs_error *err)
{
	static const struct fs_input_source file = { .read = read_file, .close = close_file };
	bool is_stdin = !strcmp(path, "-");
	int status = fs_input_init(in, is_stdin ? "standard input" : path, &file, err);

	if (status)
		return status;
	if (!*path)
		return fs_fail(err, -ENOENT, "a file name is empty");
	in->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return in->fd < 0 ? fs_fail_errno(err, "%s", in->name) : 0;
}

int fs_input_open(struct fs_input *in, const char *path, struct fs_error *err)
{
	int status = fs_input_open_packed(in, path, err) ?: fs_input_unpack(in, err);

	if (status)
		fs_input_close(in);
	return status;
}

static ssize_t read_memory(struct fs_input *in, char *to, size_t size,
			   struct fs_error *err FS_UNUSED)
{
	size = FS_MIN(size, (size_t)(in->whole_size - in->unpacked));
	if (size)
		memcpy(to, (const char *)in->state + in->unpacked, size);
	return size;
}

int fs_input_open_memory(struct fs_input *in, const char *name, const void *data, size_t size,
			 struct fs_error *err)
{
	static const struct fs_input_source memory = { .read = read_memory };
	int status = fs_input_init(in, name, &memory, err);

	in->state = (void *)data;
	in->whole_size = size;
	status = status ?: fs_input_unpack(in, err);
	if (status)
		fs_input_close(in);
	return status;
}

/* The bytes of the file itself that `in` has been made from so far. */
static int64_t packed_bytes(const struct fs_input *in)
{
	while (in->below)
		in = in->below;
	int64_t used = in->unpacked - (in->end - in->start);

	/* A zip file can have the same bytes read many times over. */
	return in->whole_size ? FS_MIN(used, in->whole_size) : used;
}

/* Appends one block to the buffer. Returns its size, 0 at the end, or -errno. */
static ssize_t fill(struct fs_input *in, struct fs_error *err)
{
	if (in->ended)
		return 0;
	memmove(in->buffer, in->buffer + in->start, in->end - in->start);
	in->end -= in->start;
	in->used |= in->start;
	in->start = 0;
	ssize_t got = in->source->read(in, in->buffer + in->end, CHUNK, err);

	in->ended = !got;
	if (got <= 0)
		return got;
	in->end += got;
	in->unpacked += got;
	if (in->below &&
	    (in->unpacked - FS_INPUT_FREE_BYTES) / FS_INPUT_MAX_RATIO > packed_bytes(in))
		return fs_fail_at(err, in, -EFBIG,
				  "expands more than %d-fold, as no real dump does; unpack it "
				  "yourself if you trust it",
				  FS_INPUT_MAX_RATIO);
	return got;
}

ssize_t fs_input_peek_some(struct fs_input *in, size_t least, const char **data,
			   struct fs_error *err)
{
	ssize_t got = 1;

	while (got > 0 && in->end - in->start < least)
		got = fill(in, err);
	*data = in->buffer + in->start;
	return got < 0 ? got : (ssize_t)FS_MIN(in->end - in->start, FS_INPUT_PEEK);
}

ssize_t fs_input_peek(struct fs_input *in, const char **data, struct fs_error *err)
{
	return fs_input_peek_some(in, FS_INPUT_PEEK, data, err);
}

int fs_input_drain(struct fs_input *in, struct fs_error *err)
{
	ssize_t got = 1;

	while (got > 0) {
		in->start = in->end;
		got = fill(in, err);
	}
	return got;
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
		if (!got && in->cut_short && !in->may_be_damaged)
			return fs_fail_at(err, in, -EILSEQ, "the file is cut short");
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
	in->line++;
	if (in->has_nul && !in->may_be_damaged)
		return fs_fail_not_text(err, in->name, in->line);
	return 1;
}

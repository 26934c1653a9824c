/* Tells which format a line, or the top of a file, belongs to. */
#include "source/reader.h"

#include "source/margin.h"
#include "util/scan.h"

static const struct fs_reader *const readers[] = {
#define FS_ROW(name) &fs_reader_##name,
#include "readers.inc"
#undef FS_ROW
};

const struct fs_reader *fs_reader_claiming(const char *line)
{
	for (size_t i = 0; i < FS_COUNT(readers); i++)
		if (readers[i]->claims && readers[i]->claims(line))
			return readers[i];
	return NULL;
}

const struct fs_reader *fs_reader_claiming_head(const char *data, size_t size)
{
	for (size_t i = 0; i < FS_COUNT(readers); i++)
		if (readers[i]->claims_head && readers[i]->claims_head(data, size))
			return readers[i];
	return NULL;
}

/* The length of the terminal's colour code at `at`, such as "ESC[1;32m"; or 0. */
static size_t colour_code(const char *at)
{
	if (!fs_starts_with(at, "\033["))
		return 0;
	size_t length = 2 + strspn(at + 2, "0123456789;");

	return at[length] == 'm' || at[length] == 'K' ? length + 1 : 0;
}

char *fs_reader_plain_line(char *line)
{
	/* Most lines have neither, and a big dump has millions of lines. */
	char *first = strpbrk(line, "\033" FS_NO_BREAK_SPACE_STARTS), *to = first;

	if (!first)
		return fs_trim(line);
	for (const char *from = first; *from;) {
		size_t length = colour_code(from);

		if (length)
			from += length;
		else
			*to++ = *from++;
	}
	*to = '\0';
	fs_plain_spaces(first);
	return fs_trim(line);
}

const char *fs_head_line(struct fs_head *head)
{
	const char *data = head->data;

	if (head->next >= head->size)
		return NULL;
	const char *at = data + head->next;
	size_t left = head->size - head->next;
	const char *end = memchr(at, '\n', left) ?: memchr(at, '\r', left) ?: at + left;

	while (at < end && fs_is_blank(*at))
		at++;
	*(char *)mempcpy(head->line, at, FS_MIN((size_t)(end - at), sizeof(head->line) - 1)) = '\0';
	head->offset = at - data;
	head->next = end - data + 1;
	head->number++;
	return fs_reader_plain_line(head->line);
}

const struct fs_reader *fs_head_reader(struct fs_head *head, enum fs_reader_rank worst)
{
	for (const char *line; (line = fs_head_line(head));) {
		const struct fs_reader *reader =
			fs_reader_claiming(line) ?: fs_reader_behind_margin(line);

		if (reader && reader->rank <= worst)
			return reader;
	}
	return NULL;
}

int fs_parse_skip(struct fs_parse *p, int status)
{
	struct fs_skipped *skipped = &p->skipped;

	if (status != -EINVAL)
		return status;
	if (!skipped->count)
		skipped->first = *p->err;
	if (skipped->count < FS_COUNT(skipped->lines))
		skipped->lines[skipped->count] = p->in->line;
	skipped->count++;
	return 0;
}

int fs_parse_out_of_room(struct fs_parse *p)
{
	return fs_fail_context(p->err, fs_fabric_finish(p->f, p->err) ?: -ENOMEM, "%s",
			       p->in->name);
}

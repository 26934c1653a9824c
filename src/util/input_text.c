/*
 * Turns a file's bytes into text: the one place that knows about encodings.
 *
 * Text is UTF-8, or UTF-16 with a byte order mark, as PowerShell's `>` and Excel's "Unicode text"
 * save it. UTF-8 passes through without a copy and without a check, because a node description may
 * hold any bytes; the emitters escape those. libxml2 decodes UTF-16. iconv() cannot: glibc loads
 * that converter from a module, which a statically linked program does not have.
 */
#include <stdlib.h>
#include <string.h>

#include "util/input_private.h"
#include "util/libxml.h"

enum {
	UNIT = 2,	  /* bytes in a code unit of UTF-16 */
	PAIR = 2 * UNIT,  /* the longest character, which is two surrogates */
	BLOCK = 16 << 10, /* decoded at a time; it grows by half at most, and so fits any read */
	SIGNATURE_SIZE = 4,
};

struct utf16 {
	xmlCharEncodingHandler *decoder; /* one of the built-in ones, which need no release */
	xmlBuffer *raw, *text;
};

/* Decodes into utf16->text as much as is whole and valid. Returns how many bytes that was. */
static size_t decode(struct utf16 *utf16, const char *data, size_t size)
{
	xmlBufferEmpty(utf16->raw);
	xmlBufferEmpty(utf16->text);
	if (xmlBufferAdd(utf16->raw, (const xmlChar *)data, size))
		return 0;
	struct fs_libxml_printer printer = fs_libxml_mute();

	xmlCharEncInFunc(utf16->decoder, utf16->text, utf16->raw);
	fs_libxml_unmute(printer);
	return size - xmlBufferLength(utf16->raw);
}

static ssize_t read_utf16(struct fs_input *in, char *to, size_t size, struct fs_error *err)
{
	struct utf16 *utf16 = in->state;
	const char *data;
	ssize_t available = fs_input_peek_some(in->below, PAIR, &data, err);

	if (available < 0)
		return available;
	size_t used = decode(utf16, data, FS_MIN((size_t)available, FS_MIN(size / 2, BLOCK)));

	if (used) {
		fs_input_skip(in->below, used);
		memcpy(to, xmlBufferContent(utf16->text), xmlBufferLength(utf16->text));
		return xmlBufferLength(utf16->text);
	}
	if (available < PAIR) {
		in->cut_short = available || in->below->cut_short;
		return 0;
	}
	/* A unit that is no character becomes a NUL, which is refused with its line's number. */
	fs_input_skip(in->below, UNIT);
	*to = '\0';
	return 1;
}

static void close_utf16(struct fs_input *in)
{
	struct utf16 *utf16 = in->state;

	if (utf16) {
		xmlBufferFree(utf16->raw);
		xmlBufferFree(utf16->text);
	}
	fs_input_close_layer(in);
}

static int add_utf16_layer(struct fs_input *in, xmlCharEncoding encoding, struct fs_error *err)
{
	static const struct fs_input_source source = { .read = read_utf16, .close = close_utf16 };
	int status = fs_input_add_layer(in, &source, err);

	if (status)
		return status;
	struct utf16 *utf16 = in->state = calloc(1, sizeof(*utf16));

	if (!utf16)
		return fs_fail_memory(err);
	struct fs_libxml_printer printer = fs_libxml_mute();

	utf16->decoder = xmlGetCharEncodingHandler(encoding);
	/* With this much room, decoding allocates nothing. */
	utf16->raw = xmlBufferCreateSize(2 * BLOCK);
	utf16->text = xmlBufferCreateSize(4 * BLOCK);
	fs_libxml_unmute(printer);
	in->recoded = true;
	return utf16->decoder && utf16->raw && utf16->text ? 0 : fs_fail_memory(err);
}

int fs_input_decode(struct fs_input *in, struct fs_error *err)
{
	static const char mark[] = "\uFEFF";
	const char *head;
	ssize_t size = fs_input_peek_some(in, SIGNATURE_SIZE, &head, err);

	if (size < 0)
		return size;
	xmlCharEncoding encoding = xmlDetectCharEncoding((const xmlChar *)head, size);

	if (encoding == XML_CHAR_ENCODING_UTF16LE || encoding == XML_CHAR_ENCODING_UTF16BE)
		size = add_utf16_layer(in, encoding, err)
			       ?: fs_input_peek_some(in, strlen(mark), &head, err);
	if (size >= (ssize_t)strlen(mark) && !memcmp(head, mark, strlen(mark)))
		fs_input_skip(in, strlen(mark));
	return FS_MIN(size, 0);
}

bool fs_is_utf8(const char *text)
{
	return xmlCheckUTF8((const xmlChar *)text);
}

int fs_fail_not_text(struct fs_error *err, const char *name, unsigned long line)
{
	fs_fail(err, -EILSEQ,
		"this is not UTF-8 text: it is corrupt, or must be saved again as UTF-8");
	if (!line)
		return fs_fail_context(err, -EILSEQ, "%s", name);
	return fs_fail_context(err, -EILSEQ, "%s:%lu", name, line);
}

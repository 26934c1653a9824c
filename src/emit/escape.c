#include "emit/escape.h"

/* Decodes one character (RFC 3629). Returns its length, or 0 if it is not valid. */
static size_t decode_utf8(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return length;
}

size_t fs_printable_length(const char *text)
{
	uint32_t code;
	size_t length = decode_utf8(text, &code);

	if (code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	    (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff)
		return 0;
	return length;
}

/* Copies what prints, up to one of `special`, and returns where it stopped. */
static inline const char *copy_plain(struct fs_out *out, const char *text, uint64_t special,
				     char also)
{
	const char *at = text;

	for (size_t length;; at += length) {
		uint8_t c = *at;

		if (c >= 0x20 && c < 0x7f)
			length = !(c < 64 ? special >> c & 1 : c == (uint8_t)also);
		else
			length = fs_printable_length(at);
		if (!length)
			break;
	}
	fs_out_bytes(out, text, at - text);
	return at;
}

static void escape_byte(struct fs_out *out, char c)
{
	fs_out_str(out, "\\x");
	fs_out_hex(out, (uint8_t)c, 2);
}

void fs_out_text(struct fs_out *out, const char *text)
{
	while (*(text = copy_plain(out, text, 0, 0)))
		escape_byte(out, *text++);
}

void fs_out_textf(struct fs_out *out, const char *format, ...)
{
	struct fs_out raw = fs_out_open(FS_OUT_MEMORY);
	va_list args;

	va_start(args, format);
	fs_out_vprintf(&raw, format, args);
	va_end(args);
	fs_out_text(out, fs_out_string(&raw));
	if (fs_out_close(&raw) && !out->error)
		out->error = -ENOMEM;
}

void fs_out_xml(struct fs_out *out, const char *text)
{
	static const char *const entities[64] = {
		['&'] = "&amp;",  ['<'] = "&lt;",    ['>'] = "&gt;",
		['"'] = "&quot;", ['\''] = "&apos;",
	};
	const uint64_t special =
		FS_BIT('&') | FS_BIT('<') | FS_BIT('>') | FS_BIT('"') | FS_BIT('\'');

	for (; *(text = copy_plain(out, text, special, 0)); text++) {
		if ((uint8_t)*text < 64 && entities[(uint8_t)*text])
			fs_out_str(out, entities[(uint8_t)*text]);
		else
			escape_byte(out, *text);
	}
}

void fs_out_json_string(struct fs_out *out, const char *text)
{
	fs_out_char(out, '"');
	while (*(text = copy_plain(out, text, FS_BIT('"') | FS_BIT('<'), '\\'))) {
		uint32_t code;
		size_t length = decode_utf8(text, &code);

		if (*text == '"' || *text == '\\') {
			fs_out_char(out, '\\');
			fs_out_char(out, *text);
		} else {
			fs_out_str(out, "\\u");
			fs_out_hex(out, length ? code : 0xfffd, 4);
		}
		text += length ? length : 1;
	}
	fs_out_char(out, '"');
}

void fs_out_csv_cell(struct fs_out *out, const char *text)
{
	char first = text[strspn(text, " ")];
	bool quoted = strpbrk(text, ",;\"");

	if (quoted)
		fs_out_char(out, '"');
	if (first && strchr("=+-@", first))
		fs_out_char(out, '\'');
	for (; *(text = copy_plain(out, text, FS_BIT('"'), 0)); text++) {
		if (*text == '"')
			fs_out_str(out, "\"\"");
		else
			escape_byte(out, *text);
	}
	if (quoted)
		fs_out_char(out, '"');
}

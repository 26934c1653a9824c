#include "link/sheet.h"

#include "emit/escape.h"

const char *fs_sheet_text(struct fs_sheet *sheet, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = fs_arena_vprintf(&sheet->arena, format, args);

	va_end(args);
	return text ?: "";
}

/* Widths can be counted only after the bytes that do not print are spelt out. */
static const char *escaped(struct fs_sheet *sheet, const char *text)
{
	struct fs_out memory = fs_out_open(FS_OUT_MEMORY);

	fs_out_text(&memory, text ?: "");
	text = fs_sheet_text(sheet, "%s", fs_out_string(&memory));
	sheet->arena.failed |= fs_out_close(&memory) != 0;
	return text;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Writes what fits, up to a blank if there is one, and moves `text` on. Returns the width used. */
static unsigned write_line(struct fs_out *out, const char **text, unsigned width)
{
	const char *at = *text, *blank = NULL;
	unsigned used = 0, used_at_blank = 0;

	for (; *at && (used < width || continues_character(*at)); at++) {
		if (*at == ' ' && used && at[-1] != ' ') {
			blank = at;
			used_at_blank = used;
		}
		used += !continues_character(*at);
	}
	if (*at && *at != ' ' && blank) {
		at = blank;
		used = used_at_blank;
	}
	fs_out_bytes(out, *text, at - *text);
	*text = at + strspn(at, " ");
	return used;
}

void fs_sheet_row(struct fs_sheet *sheet, const char *label, const char *left, const char *right)
{
	enum { RIGHT_AT = FS_SHEET_COLUMNS - FS_SHEET_CELL };
	unsigned left_width = right ? FS_SHEET_CELL : FS_SHEET_COLUMNS - FS_SHEET_LABEL;

	left = escaped(sheet, left);
	right = escaped(sheet, right);
	do {
		unsigned column = write_line(sheet->out, &label, FS_SHEET_LABEL - 1);

		if (*left) {
			fs_out_repeat(sheet->out, ' ', FS_SHEET_LABEL - column);
			column = FS_SHEET_LABEL + write_line(sheet->out, &left, left_width);
		}
		if (*right) {
			fs_out_repeat(sheet->out, ' ', RIGHT_AT - column);
			write_line(sheet->out, &right, FS_SHEET_CELL);
		}
		fs_out_char(sheet->out, '\n');
		if (*label)
			label = fs_sheet_text(sheet, "    %s", label);
	} while (*label || *left || *right);
}

void fs_sheet_paragraph(struct fs_sheet *sheet, unsigned hang, const char *text)
{
	text = escaped(sheet, text);
	for (unsigned indent = 0; *text; indent = hang) {
		fs_out_repeat(sheet->out, ' ', indent);
		write_line(sheet->out, &text, FS_SHEET_COLUMNS - indent);
		fs_out_char(sheet->out, '\n');
	}
}

void fs_sheet_close(struct fs_sheet *sheet)
{
	if (sheet->arena.failed && !sheet->out->error)
		sheet->out->error = -ENOMEM;
	fs_arena_free(&sheet->arena);
}

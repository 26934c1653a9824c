/* Text on 80 columns: rows of a label and a cell for each end, and paragraphs. */
#pragma once

#include "emit/out.h"
#include "util/arena.h"

enum { FS_SHEET_COLUMNS = 80, FS_SHEET_LABEL = 18, FS_SHEET_CELL = 30 };

/* Set `out`, and zero the rest. All texts may be foreign bytes. */
struct fs_sheet {
	struct fs_out *out;
	struct fs_arena arena;
};

/* A text that lasts as long as the sheet; "" without memory. */
FS_PRINTF(2, 3) const char *fs_sheet_text(struct fs_sheet *sheet, const char *format, ...);

/* A cell that is too long goes on in the next line. With no right cell, the left has its room. */
void fs_sheet_row(struct fs_sheet *sheet, const char *label, const char *left, const char *right);
/* The lines after the first are indented by `hang` blanks. */
void fs_sheet_paragraph(struct fs_sheet *sheet, unsigned hang, const char *text);

/* Makes `out` fail if memory ran out. */
void fs_sheet_close(struct fs_sheet *sheet);

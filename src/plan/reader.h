/* What the readers of plans share. */
#pragma once

#include "plan/plan.h"

struct fs_plan_reader {
	struct fs_plan *plan;
	const char *name; /* of the file or sheet; lives in the plan's arena */
	const char *columns;
	struct fs_error *err;
	bool recoded; /* as in struct fs_input */
};

/* Copies the row and its strings, of which any may be NULL. */
int fs_plan_add(struct fs_plan_reader *r, const struct fs_plan_row *row);

/*
 * Adds what a cell says of width and speed. With `is_width`, a bare number counts lanes. Returns
 * NULL, or what is wrong with the cell, such as "is not understood".
 */
const char *fs_plan_rate(struct fs_plan_row *row, const char *text, bool is_width);

/* Each returns -ENOMSG, having added nothing, if the bytes hold no plan of its kind. */
int fs_plan_read_csv(struct fs_plan_reader *r, const char *data, size_t size);
int fs_plan_read_xlsx(struct fs_plan_reader *r, const char *data, size_t size);
int fs_plan_read_topo(struct fs_plan_reader *r, const char *data, size_t size);
int fs_plan_read_xml(struct fs_plan_reader *r, const char *data, size_t size);

enum { FS_SHEET_COLUMNS = 256, FS_SHEET_TITLE_ROWS = 100 };

enum fs_column_role {
	FS_COLUMN_NAME,
	FS_COLUMN_PORT,
	FS_COLUMN_PART,
	FS_COLUMN_GUID,
	FS_COLUMN_END_ROLES, /* those above belong to one end */
	FS_COLUMN_LABEL = FS_COLUMN_END_ROLES,
	FS_COLUMN_WIDTH,
	FS_COLUMN_SPEED,
	FS_COLUMN_PROTOCOL,
	FS_COLUMN_ROLES,
};

/* Which column holds what. Columns count from 1; 0 is none. */
struct fs_sheet_layout {
	uint16_t column[2][FS_COLUMN_ROLES]; /* by end; the cable's own are under the first */
	bool port_numbers_adapters[2];
	bool omni_path; /* its sheet, in which other tables follow the cables */
};

struct fs_sheet_row {
	const char *cells[FS_SHEET_COLUMNS]; /* trimmed, never NULL below `count` */
	unsigned count;
	uint32_t line;
};

/* Trims a cell in place, and makes its spaces plain. */
char *fs_sheet_trim(char *text);

enum fs_heading { FS_NO_HEADING, FS_HEADING, FS_HEADING_IMPLIED /* the row is data already */ };

/*
 * Judges whether a row heads a table of cables, and fills `layout` if so. `sides` carries what the
 * row above said ("Source", "Destination") from call to call. Returns enum fs_heading or -errno.
 */
int fs_sheet_heading(struct fs_plan_reader *r, const struct fs_sheet_row *row,
		     uint8_t sides[FS_SHEET_COLUMNS], struct fs_sheet_layout *layout);

/* Adds to `layout` the label, width, speed and protocol that a row of headings names, if any. */
void fs_sheet_cable_columns(const struct fs_sheet_row *row, struct fs_sheet_layout *layout);

/* What a column can tell the person at the rack. */
enum fs_site_role {
	FS_SITE_RACK,
	FS_SITE_HEIGHT,
	FS_SITE_LABEL,
	FS_SITE_END_ROLES, /* those above belong to one end */
	FS_SITE_LENGTH = FS_SITE_END_ROLES,
	FS_SITE_TYPE,
	FS_SITE_ROLES,
};

/* Turns the rows of a CSV file or a worksheet into cables. Zero all but `reader` at first. */
struct fs_sheet {
	struct fs_plan_reader *reader;
	struct fs_sheet_layout layout;
	uint8_t sides[FS_SHEET_COLUMNS];
	const char *above[2];			/* the last names, which an empty cell repeats */
	const char *headings[FS_SHEET_COLUMNS]; /* in the plan's arena; NULL for an empty one */
	struct fs_sheet_layout listed;		/* that of the last table in the plan's list */
	uint16_t site[2][FS_SITE_ROLES];	/* columns, as in the layout */
	const char *rack_above[2];
	uint16_t others[FS_SHEET_COLUMNS]; /* the columns that have a heading, but no role */
	unsigned titles, other_count;
	bool headed, ended, has_new_headings;
};

enum { FS_END_NOT_NAMED = -1, FS_END_NOT_UNDERSTOOD = -2 };

/* The end that the words of a heading name, such as "source" or "leaf"; else one of the above. */
int fs_sheet_end_named(const struct fs_sheet *sheet, const char *words);
/* As in struct fs_plan_column. */
const char *fs_sheet_role_at(const struct fs_sheet *sheet, unsigned column);
/* Fills `site` from the headings that the layout leaves unused. */
void fs_sheet_find_site_columns(struct fs_sheet *sheet);

/* Returns -ENOMSG once too many rows have passed without a heading. */
int fs_sheet_add(struct fs_sheet *sheet, const struct fs_sheet_row *row);

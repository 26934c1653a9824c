/* The rows of a table of cables, and CSV files, which hold one such table. */
#include <csv.h>
#include <stdio.h>
#include <strings.h>

#include "plan/reader.h"
#include "util/array.h"
#include "util/input.h"
#include "util/scan.h"

enum { MAX_NOTES = 512, MAX_LENGTH = 32 }; /* bytes, for one cable */

char *fs_sheet_trim(char *text)
{
	return fs_trim(fs_plain_spaces(text));
}

static const char *cell_at(const struct fs_sheet_row *row, unsigned column)
{
	const char *text = column && column <= row->count ? row->cells[column - 1] : "";

	if (!strcmp(text, "-") || !strcasecmp(text, "n/a"))
		return "";
	return text + (*text == '\''); /* which keeps a spreadsheet from computing it */
}

static const char *cell(const struct fs_sheet *sheet, const struct fs_sheet_row *row, int end,
			enum fs_column_role role)
{
	return cell_at(row, sheet->layout.column[end][role]);
}

static int read_end(struct fs_sheet *sheet, const struct fs_sheet_row *row, int side,
		    struct fs_plan_end *end)
{
	const char *guid = cell(sheet, row, side, FS_COLUMN_GUID), *at = guid;

	*end = (struct fs_plan_end){
		.name = cell(sheet, row, side, FS_COLUMN_NAME),
		.part = cell(sheet, row, side, FS_COLUMN_PART),
		.port = cell(sheet, row, side, FS_COLUMN_PORT),
		.port_numbers_adapters = sheet->layout.port_numbers_adapters[side],
		.rack = cell_at(row, sheet->site[side][FS_SITE_RACK]),
		.height = cell_at(row, sheet->site[side][FS_SITE_HEIGHT]),
		.label = cell_at(row, sheet->site[side][FS_SITE_LABEL]),
	};
	/* Only Omni-Path's sheet is known to mean the rack above by an empty cell. */
	if (sheet->layout.omni_path && !*end->rack)
		end->rack = sheet->rack_above[side] ?: "";
	/* In another encoding a name would match no node, and its cables would seem missing. */
	if (!fs_is_utf8(end->name) || !fs_is_utf8(end->part) || !fs_is_utf8(end->port))
		return fs_fail_not_text(sheet->reader->err, sheet->reader->name, row->line);
	if (*guid && (!fs_scan_hex(&at, &end->guid) || *at))
		return fs_fail(sheet->reader->err, -EINVAL, "%s:%u: '%s' is no GUID",
			       sheet->reader->name, row->line, guid);
	/* In Omni-Path's sheet, a host's Name-2 may be a mere remark. */
	if (sheet->layout.omni_path && !strpbrk(end->part, "0123456789"))
		end->part = "";
	return 0;
}

static bool is_empty(const struct fs_plan_end *end)
{
	return !*end->name && !*end->part && !*end->port && !end->guid;
}

static bool starts_other_table(const char *text)
{
	return fs_scan_words(&text, "Core Name:") || fs_scan_words(&text, "Present Leafs") ||
	       fs_scan_words(&text, "Omitted Spines") || !strcasecmp(text, "SM");
}

static int read_rate(struct fs_sheet *sheet, const struct fs_sheet_row *row,
		     enum fs_column_role role, struct fs_plan_row *cable)
{
	bool is_width = role == FS_COLUMN_WIDTH;
	const char *text = cell(sheet, row, 0, role), *fault = fs_plan_rate(cable, text, is_width);

	if (!fault)
		return 0;
	return fs_fail(sheet->reader->err, -EINVAL,
		       "%s:%u: the %s '%.60s' in column %u %s; write it as %s, or leave it empty",
		       sheet->reader->name, row->line, is_width ? "width" : "speed", text,
		       sheet->layout.column[0][role], fault, is_width ? "4x" : "NDR or 400G");
}

const char *fs_sheet_role_at(const struct fs_sheet *sheet, unsigned column)
{
	static const char *const names[2][FS_COLUMN_ROLES] = {
		{ "a_name", "a_port", "a_adapter", "a_guid", "label", "width", "speed",
		  "protocol" },
		{ "b_name", "b_port", "b_adapter", "b_guid" },
	};
	static const char *const site_names[2][FS_SITE_ROLES] = {
		{ "a_rack", "a_height", "a_label", "length", "type" },
		{ "b_rack", "b_height", "b_label" },
	};

	for (int end = 0; end < 2; end++) {
		for (int role = 0; role < FS_COLUMN_ROLES; role++)
			if (sheet->layout.column[end][role] == column)
				return names[end][role];
		for (int role = 0; role < FS_SITE_ROLES; role++)
			if (sheet->site[end][role] == column)
				return site_names[end][role];
	}
	return NULL;
}

static void read_new_headings(struct fs_sheet *sheet)
{
	fs_sheet_find_site_columns(sheet);
	sheet->other_count = 0;
	for (unsigned c = 1; c <= FS_SHEET_COLUMNS; c++)
		if (sheet->headings[c - 1] && !fs_sheet_role_at(sheet, c))
			sheet->others[sheet->other_count++] = c;
	sheet->has_new_headings = false;
}

/* What does not fit is left off, so that long headings cannot multiply by the count of rows. */
static void join_notes(const struct fs_sheet *sheet, const struct fs_sheet_row *row,
		       char notes[MAX_NOTES])
{
	size_t used = 0;

	*notes = '\0';
	for (unsigned i = 0; i < sheet->other_count; i++) {
		const char *heading = sheet->headings[sheet->others[i] - 1];
		const char *text = cell_at(row, sheet->others[i]);

		if (*text && used + strlen(heading) + strlen(text) + sizeof("; : ") <= MAX_NOTES)
			used += snprintf(notes + used, MAX_NOTES - used, "%s%s: %s",
					 used ? "; " : "", heading, text);
	}
}

/* A bare number gets the unit that its heading names, as in "Length (m)". */
static const char *length_with_unit(const struct fs_sheet *sheet, const struct fs_sheet_row *row,
				    char text[MAX_LENGTH])
{
	unsigned column = sheet->site[0][FS_SITE_LENGTH];
	const char *length = cell_at(row, column);

	if (!*length || length[strspn(length, "0123456789.,")])
		return length;
	const char *unit = strcasestr(sheet->headings[column - 1], "length");

	unit = unit ? unit + strlen("length") : "";
	unit += strspn(unit, " ([_-/");
	int size = strcspn(unit, ")] ");

	return size && snprintf(text, MAX_LENGTH, "%s %.*s", length, size, unit) < MAX_LENGTH
		       ? text
		       : length;
}

/* Tells the plan which columns are in use, at the first cable and whenever they change. */
static int list_table(struct fs_sheet *sheet, uint32_t line)
{
	struct fs_plan *plan = sheet->reader->plan;
	struct fs_plan_column columns[FS_SHEET_COLUMNS];
	struct fs_plan_table table = { sheet->reader->name, line };

	if (!memcmp(sheet->listed.column, sheet->layout.column, sizeof(sheet->layout.column)))
		return 0;
	sheet->listed = sheet->layout;
	for (unsigned c = 1; c <= FS_SHEET_COLUMNS; c++) {
		const char *heading = sheet->headings[c - 1], *role = fs_sheet_role_at(sheet, c);

		if (heading || role)
			columns[table.column_count++] =
				(struct fs_plan_column){ c, heading ?: "", role };
	}
	table.columns = FS_NEW(&plan->arena, struct fs_plan_column, table.column_count);
	if (!table.columns || !FS_APPEND(plan->tables, plan->table_count))
		return fs_fail_memory(sheet->reader->err);
	memcpy(table.columns, columns, table.column_count * sizeof(*columns));
	plan->tables[plan->table_count - 1] = table;
	return 0;
}

static int keep_headings(struct fs_sheet *sheet, const struct fs_sheet_row *row)
{
	struct fs_arena *arena = &sheet->reader->plan->arena;

	for (unsigned i = 0; i < FS_SHEET_COLUMNS; i++)
		sheet->headings[i] = i < row->count && *row->cells[i]
					     ? fs_arena_strdup(arena, row->cells[i])
					     : NULL;
	sheet->has_new_headings = true;
	return arena->failed ? fs_fail_memory(sheet->reader->err) : 0;
}

/* A title, or the headings of columns that --plan-columns gives by number. */
static int pass_title(struct fs_sheet *sheet, const struct fs_sheet_row *row)
{
	if (++sheet->titles >= FS_SHEET_TITLE_ROWS)
		return -ENOMSG;
	if (!sheet->reader->columns)
		return 0;
	sheet->layout = (struct fs_sheet_layout){ 0 };
	fs_sheet_cable_columns(row, &sheet->layout);
	return keep_headings(sheet, row);
}

static int add_cable(struct fs_sheet *sheet, const struct fs_sheet_row *row)
{
	struct fs_plan_reader *r = sheet->reader;
	char notes[MAX_NOTES], length[MAX_LENGTH];

	if (sheet->has_new_headings)
		read_new_headings(sheet);
	join_notes(sheet, row, notes);
	struct fs_plan_row cable = { .line = row->line,
				     .label = cell(sheet, row, 0, FS_COLUMN_LABEL),
				     .length = length_with_unit(sheet, row, length),
				     .type = cell_at(row, sheet->site[0][FS_SITE_TYPE]),
				     .notes = notes };
	const char *protocol = cell(sheet, row, 0, FS_COLUMN_PROTOCOL);
	int status = read_end(sheet, row, 0, &cable.ends[0]);

	if (status || (status = read_end(sheet, row, 1, &cable.ends[1])))
		return status;
	/* A spare port, a subtitle, a total, or a cable of another network. */
	if (is_empty(&cable.ends[0]) || is_empty(&cable.ends[1]) ||
	    !strcasecmp(protocol, "ethernet") || !strcasecmp(protocol, "nvlink"))
		return 0;
	for (int side = 0; side < 2; side++) {
		if (*cable.ends[side].name || cable.ends[side].guid)
			continue;
		if (!sheet->above[side])
			return fs_fail(r->err, -EINVAL, "%s:%u: one end of the cable has no name",
				       r->name, row->line);
		cable.ends[side].name = sheet->above[side];
	}
	status = read_rate(sheet, row, FS_COLUMN_WIDTH, &cable);
	status = status ?: read_rate(sheet, row, FS_COLUMN_SPEED, &cable);
	status = status ?: list_table(sheet, row->line) ?: fs_plan_add(r, &cable);
	if (status)
		return status;
	for (int side = 0; side < 2; side++) {
		const struct fs_plan_end *kept = &r->plan->rows[r->plan->row_count - 1].ends[side];

		sheet->above[side] = kept->name;
		sheet->rack_above[side] = kept->rack;
	}
	return 0;
}

/* Most rows have a port that starts with a digit or "Port 1", and need no closer look. */
static bool is_plainly_data(const struct fs_sheet *sheet, const struct fs_sheet_row *row)
{
	for (int side = 0; side < 2; side++) {
		const char *port = cell(sheet, row, side, FS_COLUMN_PORT);
		uint64_t number;

		if (fs_scan_decimal(&port, &number) ||
		    (fs_scan_words(&port, "port") && fs_scan_decimal(&port, &number) && number > 2))
			return true;
	}
	return false;
}

int fs_sheet_add(struct fs_sheet *sheet, const struct fs_sheet_row *row)
{
	unsigned first = 0;

	while (first < row->count && !*row->cells[first])
		first++;
	if (first == row->count || sheet->ended)
		return 0;
	if (!sheet->headed || !is_plainly_data(sheet, row)) {
		int heading = fs_sheet_heading(sheet->reader, row, sheet->sides, &sheet->layout);

		if (heading < 0)
			return heading;
		sheet->headed |= heading != FS_NO_HEADING;
		if (!sheet->headed)
			return pass_title(sheet, row);
		if (heading == FS_HEADING)
			return keep_headings(sheet, row);
	}
	sheet->ended = sheet->layout.omni_path && starts_other_table(row->cells[first]);
	if (sheet->ended ||
	    (!first && row->cells[0][0] == '#' && !strchr("0123456789", row->cells[0][1])))
		return 0;
	return add_cable(sheet, row);
}

struct csv_reader {
	struct fs_sheet sheet;
	struct fs_sheet_row row;
	size_t used;
	char text[1 << 16];
	uint32_t line;
	int status;
};

static void take_cell(void *data, size_t size, void *context)
{
	struct csv_reader *c = context;

	if (c->status || c->row.count == FS_SHEET_COLUMNS)
		return;
	if (size >= sizeof(c->text) - c->used) {
		c->status = fs_fail(c->sheet.reader->err, -EINVAL,
				    "%s:%u: the row is longer than 64 KiB; is a quote left open?",
				    c->sheet.reader->name, c->row.line);
		return;
	}
	char *text = c->text + c->used;

	if (size)
		memcpy(text, data, size);
	text[size] = '\0';
	c->used += size + 1;
	c->row.cells[c->row.count++] = fs_sheet_trim(text);
}

static void take_row(FS_UNUSED int terminator, void *context)
{
	struct csv_reader *c = context;

	if (!c->status)
		c->status = fs_sheet_add(&c->sheet, &c->row);
	c->row.count = 0;
	c->used = 0;
	c->row.line = c->line + 1;
}

static int is_space(unsigned char c)
{
	return c == ' ';
}

static int read_separated(struct fs_plan_reader *r, const char *data, size_t size, char separator)
{
	struct csv_reader c = { .sheet.reader = r, .row.line = 1 };
	struct csv_parser parser;

	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, separator);
	csv_set_space_func(&parser, is_space);
	csv_set_blk_size(&parser, 1 << 20);
	for (const char *end = data + size; data < end && !c.status;) {
		const char *newline = memchr(data, '\n', end - data);
		size_t length = newline ? newline + 1 - data : end - data;

		c.line++;
		if (csv_parse(&parser, data, length, take_cell, take_row, &c) != length)
			c.status = fs_fail_memory(r->err);
		data += length;
	}
	csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
	if (!c.status && csv_fini(&parser, take_cell, take_row, &c))
		c.status = fs_fail(r->err, -EINVAL, "%s:%u: a quote is never closed", r->name,
				   c.row.line);
	csv_free(&parser);
	return c.status || c.sheet.headed ? c.status : -ENOMSG;
}

int fs_plan_read_csv(struct fs_plan_reader *r, const char *data, size_t size)
{
	char separators[] = ",;\t|";
	size_t counts[256] = { 0 };
	int status = -ENOMSG;

	for (size_t i = 0; i < FS_MIN(size, 1 << 16); i++)
		counts[(uint8_t)data[i]]++;
	/* The commonest first, but it is the separator only if it yields a heading. */
	while (status == -ENOMSG) {
		uint8_t best = separators[0];

		for (const char *s = separators; *s; s++)
			best = counts[(uint8_t)*s] > counts[best] ? *s : best;
		if (!counts[best])
			break;
		counts[best] = 0;
		status = read_separated(r, data, size, best);
	}
	return status;
}

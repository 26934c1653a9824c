/*
 * One table for a whole run. A row is an innermost repeated group, with the values of the groups
 * inside it and of the repeated ones around it. The heading needs every column, so the rows wait:
 * in memory, or in a temporary file if they are many. Columns are only ever appended, and an early
 * row just lacks commas at its end.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "emit/escape.h"
#include "emit/record_formats.h"
#include "util/array.h"

enum { MOST_IN_MEMORY = 32 << 20 };

struct cell {
	uint32_t column;
	bool is_number;
	size_t start, end; /* in `cell_text` */
};

struct level {
	uint32_t first_cell; /* a row's own cells start here */
	size_t prefix_start, prefix_end;
	unsigned row; /* the level of the row that this one belongs to */
	bool unwritten;
};

struct column {
	const char *name;
	uint64_t first_row;	 /* those before it have no cell here */
	const struct cell *cell; /* while a row is written */
};

struct fs_csv {
	const char *report;
	struct level levels[FS_EMIT_MAX_DEPTH];
	unsigned depth;
	struct fs_out prefix, cell_text, rows_text;
	struct fs_map column_by_name;
	struct column *columns;
	struct cell *cells;
	uint32_t column_count, cell_count;
	uint64_t row_count, rows_sent;
	uint32_t columns_sent; /* the cells that the next row to be sent has */
	bool heading_sent;
};

static struct fs_csv *usable(struct fs_emit *e)
{
	struct fs_csv *csv = e->csv;

	if (csv && !e->out->error) {
		e->out->error = csv->prefix.error ?: csv->cell_text.error ?: csv->rows_text.error;
		e->temporary_failed = csv->rows_text.error && csv->rows_text.error != -ENOMEM;
	}
	return e->out->error ? NULL : csv;
}

void fs_csv_open(struct fs_emit *e, const char *report)
{
	if (!e->csv) {
		e->csv = calloc(1, sizeof(*e->csv));
		if (!e->csv) {
			e->out->error = -ENOMEM;
			return;
		}
		e->csv->prefix = e->csv->cell_text = e->csv->rows_text = fs_out_open(FS_OUT_MEMORY);
	}
	struct fs_csv *csv = usable(e);

	if (!csv)
		return;
	const struct fs_emit_frame *frame = &e->frames[e->depth - 1], *parent = frame - 1;
	struct level *level = &csv->levels[csv->depth];

	if (report) {
		csv->report = report;
		*level = (struct level){ 0 };
	} else {
		*level = level[-1];
		csv->prefix.used = level->prefix_end;
		if (frame->group->repeated && !frame->group->numbered)
			*level = (struct level){ .first_cell = csv->cell_count,
						 .prefix_start = csv->prefix.used,
						 .row = csv->depth };
		while (parent->merged)
			parent--;
		fs_out_str(&csv->prefix, frame->group->singular);
		if (frame->group->numbered)
			fs_out_decimal(&csv->prefix, parent->run_length, 0);
		fs_out_char(&csv->prefix, '.');
		level->prefix_end = csv->prefix.used;
	}
	csv->depth++;
}

static fs_id find_column(struct fs_emit *e, const char *key)
{
	struct fs_csv *csv = e->csv;
	const struct level *level = &csv->levels[csv->depth - 1];

	csv->prefix.used = level->prefix_end;
	fs_out_str(&csv->prefix, key);
	fs_out_char(&csv->prefix, 0);
	if (!usable(e))
		return FS_NONE;
	const char *name = csv->prefix.data + level->prefix_start;
	uint64_t hash = fs_hash_string(name);
	fs_id id;

	while ((id = fs_map_get(&csv->column_by_name, hash)) != FS_NONE &&
	       strcmp(csv->columns[id].name, name) != 0)
		hash++;
	if (id != FS_NONE)
		return id;
	assert(!csv->heading_sent);
	struct column *column = FS_APPEND(csv->columns, csv->column_count);

	if (column)
		*column = (struct column){ fs_arena_strdup(&e->arena, name), csv->row_count };
	if (column && column->name &&
	    !fs_map_put(&csv->column_by_name, hash, csv->column_count - 1))
		return csv->column_count - 1;
	e->out->error = -ENOMEM;
	return FS_NONE;
}

static struct cell *add_cell(struct fs_emit *e, fs_id column)
{
	struct fs_csv *csv = e->csv;
	struct cell *cell = column == FS_NONE ? NULL : FS_APPEND(csv->cells, csv->cell_count);

	if (!cell) {
		e->out->error = -ENOMEM;
		return NULL;
	}
	*cell = (struct cell){ column, true, csv->cell_text.used, csv->cell_text.used };
	csv->levels[csv->levels[csv->depth - 1].row].unwritten = true;
	return cell;
}

/* Cells are kept raw, each with its NUL, and escaped when their row is written. */
static void extend_cell(struct fs_csv *csv, struct cell *cell, const struct fs_value *value,
			char after)
{
	cell->is_number &= !value->s;
	if (value->s)
		fs_out_str(&csv->cell_text, value->s);
	else
		fs_value_write_number(&csv->cell_text, value);
	fs_out_char(&csv->cell_text, after);
	cell->end = csv->cell_text.used;
}

void fs_csv_values(struct fs_emit *e, const struct fs_value *values, size_t count)
{
	for (size_t i = 0; i < count && usable(e); i++) {
		if (!fs_value_shown(e, &values[i]))
			continue;
		struct cell *cell = add_cell(e, find_column(e, fs_emit_key(e, &values[i])));

		if (cell)
			extend_cell(e->csv, cell, &values[i], 0);
	}
}

void fs_csv_list(struct fs_emit *e, const struct fs_group *group, const struct fs_value *values,
		 size_t count)
{
	struct fs_csv *csv = usable(e);

	if (!csv || !*group->key)
		return;
	fs_id column = find_column(e, group->key);
	struct cell *cell = csv->cell_count ? &csv->cells[csv->cell_count - 1] : NULL;

	if (cell && cell->column == column && usable(e) && cell->end > cell->start) {
		csv->cell_text.data[cell->end - 1] = values->s ? ';' : ' ';
	} else {
		cell = add_cell(e, column);
	}
	for (size_t i = 0; cell && i < count; i++)
		if (fs_value_shown(e, &values[i]))
			extend_cell(csv, cell, &values[i], ':');
	if (cell && usable(e) && cell->end > cell->start)
		csv->cell_text.data[cell->end - 1] = 0;
}

/* From now on, a full buffer goes to a file that has no name. */
static void overflow_to_file(struct fs_emit *e, struct fs_out *rows)
{
	char *path =
		fs_arena_printf(&e->arena, "%s/fabscope-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	int fd = path ? mkostemp(path, O_CLOEXEC) : -1;

	if (fd < 0) {
		rows->error = -errno;
		return;
	}
	unlink(path);
	rows->fd = fd;
}

static void write_row(struct fs_emit *e, const struct level *level)
{
	struct fs_csv *csv = e->csv;
	uint32_t first = 0;

	/* The report's own values, such as totals, get a row to themselves. */
	for (unsigned i = csv->depth; i-- > 1;) {
		if (csv->levels[i].row == i) {
			first = csv->levels[i].first_cell;
			csv->levels[i].unwritten = false;
		}
	}
	for (uint32_t i = first; i < csv->cell_count; i++)
		if (csv->cells[i].end > csv->cells[i].start)
			csv->columns[csv->cells[i].column].cell = &csv->cells[i];
	fs_out_str(&csv->rows_text, csv->report);
	fs_out_char(&csv->rows_text, ',');
	if (level->row)
		fs_out_bytes(&csv->rows_text, csv->prefix.data, level->prefix_end - 1);
	else
		fs_out_str(&csv->rows_text, "summary");
	for (uint32_t i = 0; i < csv->column_count; i++) {
		const struct cell *cell = csv->columns[i].cell;

		fs_out_char(&csv->rows_text, ',');
		if (cell && cell->is_number) /* whose minus sign starts no formula */
			fs_out_str(&csv->rows_text, csv->cell_text.data + cell->start);
		else if (cell)
			fs_out_csv_cell(&csv->rows_text, csv->cell_text.data + cell->start);
		csv->columns[i].cell = NULL;
	}
	fs_out_char(&csv->rows_text, '\n');
	csv->row_count++;
	if (csv->rows_text.used > MOST_IN_MEMORY && csv->rows_text.fd == FS_OUT_MEMORY)
		overflow_to_file(e, &csv->rows_text);
}

void fs_csv_close(struct fs_emit *e)
{
	struct fs_csv *csv = usable(e);

	if (!csv)
		return;
	const struct level *level = &csv->levels[csv->depth - 1];

	if (level->row == csv->depth - 1) {
		if (level->unwritten)
			write_row(e, level);
		if (level->first_cell < csv->cell_count)
			csv->cell_text.used = csv->cells[level->first_cell].start;
		csv->cell_count = level->first_cell;
	}
	csv->depth--;
}

static void send_heading(struct fs_out *out, struct fs_csv *csv)
{
	fs_out_str(out, "report,record");
	for (uint32_t i = 0; i < csv->column_count; i++) {
		fs_out_char(out, ',');
		fs_out_str(out, csv->columns[i].name);
	}
	fs_out_char(out, '\n');
	csv->heading_sent = true;
}

/* Adds the commas that each row lacks. The text may start and end in the middle of one. */
static void send_rows(struct fs_out *out, struct fs_csv *csv, const char *text, size_t size)
{
	for (const char *end; size && (end = memchr(text, '\n', size)); text = end + 1) {
		while (csv->columns_sent < csv->column_count &&
		       csv->columns[csv->columns_sent].first_row <= csv->rows_sent)
			csv->columns_sent++;
		fs_out_bytes(out, text, end - text);
		fs_out_repeat(out, ',', csv->column_count - csv->columns_sent);
		fs_out_char(out, '\n');
		csv->rows_sent++;
		size -= end + 1 - text;
	}
	if (size)
		fs_out_bytes(out, text, size);
}

static void send_file(struct fs_emit *e, struct fs_out *rows)
{
	char block[1 << 16];
	ssize_t size = 0;

	for (off_t at = 0; usable(e) && (size = pread(rows->fd, block, sizeof(block), at)) > 0;
	     at += size)
		send_rows(e->out, e->csv, block, size);
	if (size < 0)
		rows->error = -errno;
}

static void drop_rows(struct fs_out *rows)
{
	if (rows->fd != FS_OUT_MEMORY)
		close(rows->fd);
	free(rows->data);
	*rows = fs_out_open(FS_OUT_MEMORY);
}

void fs_csv_flush(struct fs_emit *e, const struct fs_value *later, size_t count)
{
	struct fs_csv *csv = e->csv;

	for (size_t i = 0; i < count && usable(e); i++)
		find_column(e, fs_emit_key(e, &later[i]));
	if (!usable(e))
		return;
	if (!csv->heading_sent)
		send_heading(e->out, csv);
	if (csv->rows_text.fd != FS_OUT_MEMORY)
		send_file(e, &csv->rows_text);
	if (usable(e))
		send_rows(e->out, csv, csv->rows_text.data, csv->rows_text.used);
	drop_rows(&csv->rows_text);
}

void fs_csv_finish(struct fs_emit *e)
{
	struct fs_csv *csv = e->csv;

	if (!csv)
		return;
	fs_csv_flush(e, NULL, 0);
	fs_out_close(&csv->prefix);
	fs_out_close(&csv->cell_text);
	drop_rows(&csv->rows_text);
	fs_map_free(&csv->column_by_name);
	free(csv->columns);
	free(csv->cells);
	free(csv);
}

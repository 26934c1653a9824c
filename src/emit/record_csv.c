/*
 * One table for a whole run. A row is an innermost repeated group, with the values of the groups
 * inside it and of the repeated ones around it. The heading needs every column, so the rows wait
 * in memory; columns are only ever appended, and an early row just lacks commas at its end.
 */
#include <stdlib.h>

#include "emit/escape.h"
#include "emit/record_formats.h"
#include "util/array.h"

struct cell {
	uint32_t column;
	size_t start, end; /* in `cell_text` */
};

struct level {
	uint32_t first_cell; /* a row's own cells start here */
	size_t prefix_start, prefix_end;
	unsigned row; /* the level of the row that this one belongs to */
	bool unwritten;
};

struct row {
	size_t end;
	uint32_t columns;
};

struct column {
	const char *name;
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
	struct row *rows;
	uint32_t column_count, cell_count, row_count;
};

static struct fs_csv *usable(struct fs_emit *e)
{
	struct fs_csv *csv = e->csv;

	if (csv && (csv->prefix.error || csv->cell_text.error || csv->rows_text.error))
		e->out->error = -ENOMEM;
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
	struct column *column = FS_APPEND(csv->columns, csv->column_count);

	if (column)
		column->name = fs_arena_strdup(&e->arena, name);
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
	*cell = (struct cell){ column, csv->cell_text.used, csv->cell_text.used };
	csv->levels[csv->levels[csv->depth - 1].row].unwritten = true;
	return cell;
}

/* Cells are kept raw, each with its NUL, and escaped when their row is written. */
static void extend_cell(struct fs_csv *csv, struct cell *cell, const struct fs_value *value,
			char after)
{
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

static void write_row(struct fs_emit *e, const struct level *level)
{
	struct fs_csv *csv = e->csv;
	struct row *row = FS_APPEND(csv->rows, csv->row_count);
	uint32_t first = 0;

	if (!row) {
		e->out->error = -ENOMEM;
		return;
	}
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
		if (cell)
			fs_out_csv_cell(&csv->rows_text, csv->cell_text.data + cell->start);
		csv->columns[i].cell = NULL;
	}
	*row = (struct row){ csv->rows_text.used, csv->column_count };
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

static void write_table(struct fs_out *out, const struct fs_csv *csv)
{
	size_t start = 0;

	fs_out_str(out, "report,record");
	for (uint32_t i = 0; i < csv->column_count; i++) {
		fs_out_char(out, ',');
		fs_out_str(out, csv->columns[i].name);
	}
	fs_out_char(out, '\n');
	for (uint32_t i = 0; i < csv->row_count; start = csv->rows[i++].end) {
		fs_out_bytes(out, csv->rows_text.data + start, csv->rows[i].end - start);
		fs_out_repeat(out, ',', csv->column_count - csv->rows[i].columns);
		fs_out_char(out, '\n');
	}
}

void fs_csv_finish(struct fs_emit *e)
{
	struct fs_csv *csv = e->csv;

	if (!csv)
		return;
	if (usable(e))
		write_table(e->out, csv);
	fs_out_close(&csv->prefix);
	fs_out_close(&csv->cell_text);
	fs_out_close(&csv->rows_text);
	fs_map_free(&csv->column_by_name);
	free(csv->columns);
	free(csv->cells);
	free(csv->rows);
	free(csv);
}

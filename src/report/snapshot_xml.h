/* What the two halves of the writer of Omni-Path's snapshot XML share. */
#pragma once

#include "model/fields.h"
#include "report/routing.h"

/* An element that holds one of the model's fields: see model/fields.c. */
struct fs_snapshot_row {
	const char *name;
	uint8_t digits; /* in hexadecimal; 0 for decimal */
	bool optional;	/* left out if it is 0 */
};

struct fs_snapshot_writer {
	struct fs_report *r;
	struct fs_emit *e;
	struct fs_map fields; /* a row's address to its field's index */
	int status;
};

void fs_snapshot_rows(struct fs_snapshot_writer *w, const struct fs_schema *schema,
		      const void *record, const struct fs_snapshot_row *rows, size_t count);

#define FS_SNAPSHOT_ROWS(w, schema, record, ...)                                          \
	do {                                                                              \
		static const struct fs_snapshot_row rows[] = { __VA_ARGS__ };             \
		fs_snapshot_rows(w, &fs_##schema##_schema, record, rows, FS_COUNT(rows)); \
	} while (0)

/* A snapshot has no indentation. */
#define FS_SNAPSHOT_OPEN(w, group, ...) \
	(FS_OPEN((w)->e, group, NULL, __VA_ARGS__), (w)->e->xml_indent = 0)

static inline void fs_snapshot_group(struct fs_snapshot_writer *w, const char *group)
{
	fs_emit_group(w->e, group, NULL);
	w->e->xml_indent = 0;
}

/* One entry of a table: <cell key="index">value</cell>. */
#define FS_SNAPSHOT_CELL(w, cell, key, value) \
	fs_snapshot_cell(w, cell, (struct fs_value[]){ key, value })

static inline void fs_snapshot_cell(struct fs_snapshot_writer *w, const char *cell,
				    struct fs_value values[2])
{
	values[0].place = FS_ATTRIBUTE;
	values[1].place = FS_CONTENT;
	fs_emit_item(w->e, cell, NULL, values, 2);
}

void fs_snapshot_port(struct fs_snapshot_writer *w, const struct fs_port *port);

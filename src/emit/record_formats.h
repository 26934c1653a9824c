/* What emit/record.c shares with the files that write its formats. */
#pragma once

#include "emit/record.h"

struct fs_group {
	const char *element; /* "" if XML does not show it */
	const char *key;     /* "" if only XML shows it */
	const char *singular;
	bool repeated, numbered;
};

/* What was compiled from the constant at `address`, or NULL. `kind` is below 4. */
const void *fs_emit_recall(const struct fs_emit *e, const char *address, unsigned kind);
/* Returns `compiled`; or NULL, having failed the output, if that is NULL or memory ran out. */
const void *fs_emit_remember(struct fs_emit *e, const char *address, unsigned kind,
			     const void *compiled);
enum { FS_COMPILED_GROUP, FS_COMPILED_KEY, FS_COMPILED_TEMPLATE };

const char *fs_emit_key(struct fs_emit *e, const struct fs_value *value);

static inline bool fs_value_absent(const struct fs_value *value)
{
	return value->absent ||
	       (!value->s && (value->type == FS_VALUE_STRING || value->type == FS_VALUE_ENUM ||
			      value->type == FS_VALUE_COMMENT));
}

static inline bool fs_value_shown(const struct fs_emit *e, const struct fs_value *value)
{
	return !(value->omit & e->format) && !(value->class & e->hidden) && !fs_value_absent(value);
}

/* Any value but a string or a word, as XML and CSV have it. */
void fs_value_write_number(struct fs_out *out, const struct fs_value *value);

void fs_emit_template(struct fs_emit *e, const char *text, const struct fs_value *values,
		      size_t count);

/* These follow the frames of `e`: opening comes after the push, closing before the pop. */
void fs_csv_open(struct fs_emit *e, const char *report);
void fs_csv_values(struct fs_emit *e, const struct fs_value *values, size_t count);
void fs_csv_close(struct fs_emit *e);
/* Adds the content to the cell of the run, in the group that is open. */
void fs_csv_list(struct fs_emit *e, const struct fs_group *group, const struct fs_value *values,
		 size_t count);
void fs_csv_flush(struct fs_emit *e, const struct fs_value *later, size_t count);
void fs_csv_finish(struct fs_emit *e);

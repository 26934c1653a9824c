/* The comparison with a plan in numbers, and the columns that were used. */
#include "emit/escape.h"
#include "plan/compare.h"

enum { SCREEN_TABLES = 3 };

static uint32_t unverified(const struct fs_plan_result *result)
{
	return result->counts[FS_PLAN_UNCLEAR] + result->counts[FS_PLAN_UNNAMED] +
	       result->counts[FS_PLAN_UNKNOWN];
}

static void columns_text(struct fs_out *out, const struct fs_plan_table *table, bool used)
{
	const char *lead = used ? ": " : "; not used: ";

	for (uint32_t i = 0; i < table->column_count; i++) {
		const struct fs_plan_column *column = &table->columns[i];

		if (used != !!column->role)
			continue;
		if (*column->heading)
			fs_out_textf(out, "%s%s", lead, column->heading);
		else
			fs_out_printf(out, "%s%u", lead, column->number);
		lead = ", ";
	}
}

unsigned fs_plan_columns_text(struct fs_out *out, const struct fs_plan *plan, bool all)
{
	uint32_t shown =
		all ? plan->table_count : FS_MIN(plan->table_count, (uint32_t)SCREEN_TABLES);

	for (uint32_t i = 0; i < shown; i++) {
		const struct fs_plan_table *table = &plan->tables[i];

		fs_out_textf(out, "Columns used in %s", basename(table->name));
		columns_text(out, table, true);
		columns_text(out, table, false);
		fs_out_char(out, '\n');
	}
	if (shown < plan->table_count)
		fs_out_printf(out, "    ... and %u more (-v shows all)\n",
			      plan->table_count - shown);
	return shown + (shown < plan->table_count);
}

static void table_json(struct fs_json *json, const struct fs_plan_table *table)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "name", table->name);
	fs_json_uint(json, "line", table->line);
	fs_json_array(json, "columns");
	for (uint32_t i = 0; i < table->column_count; i++) {
		fs_json_object(json, NULL);
		fs_json_uint(json, "number", table->columns[i].number);
		fs_json_string(json, "heading", table->columns[i].heading);
		fs_json_string(json, "role", table->columns[i].role);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

void fs_plan_text(struct fs_out *out, const struct fs_plan_result *result)
{
	const uint32_t *counts = result->counts;

	fs_out_printf(
		out, "Plan: %s links; %s as planned, %s miswired, %s absent, %s unplanned",
		fs_grouped(result->plan->row_count - counts[FS_PLAN_REPEAT]).text,
		fs_grouped(counts[FS_PLAN_MATCHED]).text, fs_grouped(counts[FS_PLAN_MISWIRED]).text,
		fs_grouped(counts[FS_PLAN_MISSING]).text, fs_grouped(result->unplanned_count).text);
	if (unverified(result))
		fs_out_printf(out, ", %s unverified", fs_grouped(unverified(result)).text);
	fs_out_char(out, '\n');
}

void fs_plan_json(struct fs_json *json, const struct fs_plan_result *result)
{
	const struct fs_plan *plan = result->plan;

	fs_json_object(json, "plan");
	fs_json_array(json, "files");
	for (uint32_t i = 0; i < plan->file_count; i++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "name", plan->files[i].name);
		fs_json_string(json, "format", plan->files[i].format);
		fs_json_uint(json, "rows", plan->files[i].rows);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_array(json, "tables");
	for (uint32_t i = 0; i < plan->table_count; i++)
		table_json(json, &plan->tables[i]);
	fs_json_end(json);
	fs_json_uint(json, "links", plan->row_count - result->counts[FS_PLAN_REPEAT]);
	fs_json_uint(json, "matched", result->counts[FS_PLAN_MATCHED]);
	fs_json_uint(json, "miswired", result->counts[FS_PLAN_MISWIRED]);
	fs_json_uint(json, "absent", result->counts[FS_PLAN_MISSING]);
	fs_json_uint(json, "unplanned", result->unplanned_count);
	fs_json_uint(json, "unverified", unverified(result));
	fs_json_end(json);
}

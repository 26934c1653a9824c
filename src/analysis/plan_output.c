/* The comparison with a plan in numbers. */
#include "analysis/plan.h"

static uint32_t unverified(const struct fs_plan_result *result)
{
	return result->counts[FS_PLAN_UNNAMED] + result->counts[FS_PLAN_UNKNOWN];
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
	fs_json_uint(json, "links", plan->row_count - result->counts[FS_PLAN_REPEAT]);
	fs_json_uint(json, "matched", result->counts[FS_PLAN_MATCHED]);
	fs_json_uint(json, "miswired", result->counts[FS_PLAN_MISWIRED]);
	fs_json_uint(json, "absent", result->counts[FS_PLAN_MISSING]);
	fs_json_uint(json, "unplanned", result->unplanned_count);
	fs_json_uint(json, "unverified", unverified(result));
	fs_json_end(json);
}

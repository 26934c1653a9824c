/* Compares a plan under its aliases, and under guessed ones if its names do not fit the fabric. */
#include <stdlib.h>

#include "plan/rename.h"

static int compare(struct fs_plan_result *result, const struct fs_renamer *r,
		   const struct fs_plan *plan, struct fs_error *err)
{
	if (!r->aliases.count)
		return fs_plan_compare_rows(result, plan, r->l, err);
	struct fs_plan *renamed = fs_arena_copy(r->arena, plan, sizeof(*plan));
	struct fs_plan_row *rows = FS_NEW(r->arena, struct fs_plan_row, plan->row_count + 1);
	uint8_t *naming = FS_NEW(r->arena, uint8_t, plan->row_count + 1);

	for (uint32_t row = 0; row < plan->row_count && !r->arena->failed; row++) {
		rows[row] = plan->rows[row];
		for (int side = 0; side < 2; side++) {
			enum fs_alias_basis basis = fs_renamer_apply(r, &rows[row].ends[side]);

			naming[row] = FS_MAX(naming[row], basis);
		}
	}
	if (r->arena->failed)
		return fs_fail_memory(err);
	renamed->rows = rows;
	int status = fs_plan_compare_rows(result, renamed, r->l, err);

	for (uint32_t row = 0; !status && row < plan->row_count; row++)
		result->links[row].naming = naming[row];
	return status;
}

/* A row with a name that the fabric lacks, and a cable that another name could explain. */
static bool may_be_misnamed(const struct fs_plan_result *result)
{
	for (uint32_t row = 0; row < result->plan->row_count; row++)
		if (result->links[row].ends[0].absent || result->links[row].ends[1].absent)
			return result->counts[FS_PLAN_MISWIRED] || result->unplanned_count;
	return false;
}

static uint32_t found(const struct fs_plan_result *result)
{
	return result->counts[FS_PLAN_MATCHED] + result->counts[FS_PLAN_UNCLEAR] +
	       result->counts[FS_PLAN_UNNAMED];
}

/* Where only cables speak for a name, most of them must agree. */
static bool cabling_agrees(const struct fs_plan_result *result)
{
	uint32_t counts[FS_PLAN_STATES] = { 0 };

	for (uint32_t row = 0; row < result->plan->row_count; row++)
		counts[result->links[row].state] += result->links[row].naming == FS_NAME_BY_CABLING;
	return counts[FS_PLAN_MATCHED] + counts[FS_PLAN_UNCLEAR] >= counts[FS_PLAN_MISWIRED];
}

/* `status` is that of the first comparison, whose result is replaced if the guesses do better. */
static int try_guesses(struct fs_plan_result *result, int status, struct fs_renamer *r,
		       const struct fs_plan *plan, struct fs_error *err)
{
	struct fs_plan_result second = { 0 };
	struct fs_guessed_names guessed = { 0 };

	fs_plan_guess_names(r, plan, &guessed);
	int second_status = r->arena->failed ? fs_fail_memory(err)
			    : guessed.count  ? compare(&second, r, plan, err)
					     : status;

	second.guessed = guessed;
	if (guessed.count && !second_status &&
	    (status || (found(&second) > found(result) && cabling_agrees(&second)))) {
		fs_plan_result_free(result);
		*result = second;
		return 0;
	}
	fs_plan_result_free(&second);
	if (second_status == -ENOMEM || !guessed.count)
		return second_status;
	/* A mistake in the plan that only the right names show must not bring back all the false
	 * ones. */
	if (second_status &&
	    (status || found(result) < result->counts[FS_PLAN_MISWIRED] + result->unplanned_count))
		return fs_fail_context(err, second_status, "with '%s' taken for '%s', and so on",
				       guessed.example.planned, guessed.example.actual);
	return 0;
}

int fs_plan_compare(struct fs_plan_result *result, const struct fs_plan *plan,
		    const struct fs_fabric *f, struct fs_error *err)
{
	struct fs_arena arena = { 0 };
	struct fs_plan_locator locator;
	struct fs_renamer r = { .l = &locator, .arena = &arena };
	int status = fs_plan_locator_init(&locator, f, plan)
			     ? fs_fail_memory(err)
			     : fs_renamer_init(&r, plan->aliases, err);

	*result = (struct fs_plan_result){ .f = f, .plan = plan };
	if (!status) {
		status = compare(result, &r, plan, err);
		if (status == -EINVAL || (!status && may_be_misnamed(result)))
			status = try_guesses(result, status, &r, plan, err);
	}
	result->written = plan;
	result->arena = arena;
	fs_renamer_free(&r);
	fs_plan_locator_free(&locator);
	return status;
}

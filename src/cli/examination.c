#include "cli/examination.h"

#include <stdlib.h>

#include "cli/check_live.h"
#include "cli/cli.h"
#include "util/array.h"

bool fs_examination_add_plan(struct fs_examination *x, const char *path)
{
	if (!FS_APPEND(x->plans, x->plan_count))
		return !fs_cli_error("out of memory");
	x->plans[x->plan_count - 1] = path;
	return true;
}

int fs_examination_spare(const struct fs_examination *x, const struct fs_output_file *output,
			 struct fs_error *err)
{
	int status = fs_output_spare_input(output, x->config, err);

	for (uint32_t i = 0; i < x->plan_count && !status; i++)
		status = fs_output_spare_input(output, x->plans[i], err);
	return status;
}

int fs_examination_prepare(struct fs_examination *x, struct fs_error *err)
{
	fs_settings_init(&x->settings);
	int status = x->config ? fs_settings_load(&x->settings, x->config, err) : 0;

	for (uint32_t i = 0; i < x->plan_count && !status; i++)
		status = fs_plan_load(&x->plan, x->plans[i], x->plan_columns, err);
	return status;
}

int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err)
{
	struct fs_source errors_only = *source;
	int status;

	/* No rule needs them, and they cost MADs. */
	errors_only.live.skip_counters = FS_LIVE_TRAFFIC;
	x->check = (struct fs_check){ &x->fabric, &x->settings };
	if (count || source->state_dir || source->begin || source->end)
		status = fs_source_load(source, files, count, &x->fabric, err)
				 ?: fs_check_run(&x->check, err);
	else
		status = fs_check_live(&errors_only, &x->fabric, &x->check, err);
	if (status)
		return status;
	if (!(x->fabric.content & FS_HAS_TOPOLOGY) && !fs_check_has_readings(&x->fabric))
		return fs_fail(err, -ENODATA,
			       "%s: there is nothing to check without a topology; add one, such as "
			       "ibnetdiscover's",
			       count ? files[0] : "the input");
	if (x->plan_count) {
		if ((status = fs_plan_compare(&x->compared, &x->plan, &x->fabric, err)))
			return status;
		fs_plan_findings(&x->compared, &x->check);
		fs_settings_silence(&x->settings, &x->check.findings);
	}
	fs_settings_report_unused(&x->settings, &x->check.findings);
	return fs_check_conclude(&x->check, err);
}

void fs_examination_free(struct fs_examination *x)
{
	fs_plan_result_free(&x->compared);
	fs_check_free(&x->check);
	fs_fabric_free(&x->fabric);
	fs_plan_free(&x->plan);
	fs_settings_free(&x->settings);
	free(x->plans);
}

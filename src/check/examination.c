#include "check/examination.h"

#include <stdlib.h>

#include "check/live.h"
#include "source/host/sysfs.h"
#include "source/load.h"
#include "util/array.h"

int fs_examination_add_plan(struct fs_examination *x, const char *path, struct fs_error *err)
{
	if (!FS_APPEND(x->plans, x->plan_count))
		return fs_fail_memory(err);
	x->plans[x->plan_count - 1] = path;
	return 0;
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
	if (!status && x->memory)
		status = fs_load_files(&x->remembered, &x->memory, 1, err);
	return status;
}

static int judge_live(const struct fs_source *source, struct fs_fabric *f,
		      struct fs_verdict *verdict, const struct fs_question *question,
		      struct fs_error *err)
{
	struct fs_live live;

	*f = (struct fs_fabric){ 0 };
	int status = fs_source_open(source, &live, err)
			     ?: fs_live_check(source, &live, f, verdict, question, err);

	fs_source_close(source, &live);
	return status;
}

int fs_sweep_confirmed(const struct fs_source *source, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_settings settings;
	struct fs_verdict verdict = { 0 };

	fs_settings_init(&settings);
	int status = judge_live(source, f, &verdict, &(struct fs_question){ .settings = &settings },
				err);

	fs_verdict_free(&verdict);
	if (status)
		fs_fabric_free(f);
	return status;
}

int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err)
{
	struct fs_question question = { .settings = &x->settings,
					.plan = x->plan_count ? &x->plan : NULL,
					.remembered = &x->remembered,
					.remembered_count = x->memory != NULL,
					.input = count ? files[0] : NULL };
	struct fs_source sparing = *source;

	if (x->this_host)
		return fs_sysfs_read(&x->machine, getenv("FABSCOPE_SYSFS") ?: "/sys", source, err)
			       ?: fs_judge(&x->verdict, &x->machine, &question, err);
	if (count || source->state_dir || source->begin || source->end)
		return fs_source_load(source, files, count, &x->fabric, err)
			       ?: fs_judge_subnet(&x->verdict, &x->fabric, &question, err);
	if (!fs_judge_reads_traffic(source->interval > 0))
		sparing.live.skip_counters = FS_LIVE_TRAFFIC;
	return judge_live(&sparing, &x->fabric, &x->verdict, &question, err);
}

void fs_examination_free(struct fs_examination *x)
{
	fs_verdict_free(&x->verdict);
	fs_site_free(&x->machine);
	fs_fabric_free(&x->fabric);
	fs_fabric_free(&x->remembered);
	fs_plan_free(&x->plan);
	fs_settings_free(&x->settings);
	free(x->plans);
}

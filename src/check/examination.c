#include "check/examination.h"

#include "check/live.h"
#include "source/host/sysfs.h"
#include "source/load.h"
#include "util/array.h"

int fs_examination_add_plan(struct fs_examination *x, const char *path, struct fs_error *err)
{
	struct fs_expectation *e = &x->expectation;

	if (!FS_APPEND(e->plans, e->plan_count))
		return fs_fail_memory(err);
	e->plans[e->plan_count - 1] = path;
	return 0;
}

int fs_examination_spare(const struct fs_examination *x, const struct fs_output_file *output,
			 struct fs_error *err)
{
	const struct fs_expectation *e = &x->expectation;
	int status = fs_output_spare_input(output, x->config ?: x->settings.site_file, err);

	status = status ?: fs_output_spare_input(output, e->memory ?: x->settings.memory, err);
	for (uint32_t i = 0; i < e->plan_count && !status; i++)
		status = fs_output_spare_input(output, e->plans[i], err);
	for (uint32_t i = 0; i < x->settings.plan_count && !status; i++)
		status = fs_output_spare_input(output, x->settings.plans[i].path, err);
	return status;
}

int fs_examination_prepare(struct fs_examination *x, struct fs_error *err)
{
	fs_settings_init(&x->settings);
	int status = fs_settings_load_site(&x->settings, x->config, err);

	x->notes.settings_file = x->settings.site_file;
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

static int examine_host(struct fs_examination *x, const struct fs_source *source,
			struct fs_error *err)
{
	struct fs_findings *list = &x->verdict.findings;
	int status =
		fs_sysfs_read(&x->site, source, err) ?: fs_host_needs_adapter(x->site.hosts, err);

	x->site.is_this_host = true;
	status = status ?: fs_site_finish(&x->site, err)
			 ?: fs_judge(&x->verdict, &x->site,
				     &(struct fs_question){ .settings = &x->settings }, err);
	/* The site's silences are for its whole fabric, so most match nothing on one host. */
	for (uint32_t i = 0; x->settings.site_file && i < list->count; i++)
		list->items[i]->withdrawn = list->items[i]->kind == FS_KIND_SILENCE_UNUSED;
	fs_findings_prune(list);
	return status;
}

static int examine_live(struct fs_examination *x, const struct fs_source *source,
			struct fs_error *err)
{
	struct fs_question question = { .settings = &x->settings };
	struct fs_expectation *e = &x->expectation;
	struct fs_source sparing = *source;

	if (!FS_APPEND(x->site.subnets, x->site.subnet_count))
		return fs_fail_memory(err);
	int status = fs_expectation_recall(e, NULL, 0, err);

	fs_repairs_settle(&e->repairs, INT64_MAX);
	if (!fs_judge_reads_traffic(source->interval > 0))
		sparing.live.skip_counters = FS_LIVE_TRAFFIC;
	fs_expectation_ask(e, &question);
	if (x->read_live)
		status = status ?: x->read_live(source, x->site.subnets, x->context, err);
	else
		status = status
				 ?: judge_live(&sparing, x->site.subnets, &x->verdict, &question,
					       err);
	/* Only the sweep can tell whether a plan of the settings is this subnet's. */
	status = status ?: fs_expectation_choose_plans(e, x->site.subnets, err);
	if (status || (!x->read_live && question.plan == e->chosen_plan))
		return status;
	fs_expectation_ask(e, &question);
	status = fs_judge_subnet(&x->verdict, x->site.subnets, &question, err);
	if (!status && x->follow_up)
		status = x->follow_up(source, x->site.subnets, x->context, err);
	return status > 0 ? fs_judge_subnet(&x->verdict, x->site.subnets, &question, err) : status;
}

/* `time` gets that of the topology, which the history's counters would otherwise hide. */
static int load_saved(struct fs_site *site, const struct fs_source *source, char *const *files,
		      size_t count, int64_t *time, struct fs_error *err)
{
	struct fs_source first = *source;
	struct fs_period period;
	bool in_two_steps = count && source->state_dir && !source->live_options;

	first.to_judge = true;
	if (in_two_steps)
		first.state_dir = first.begin = first.end = NULL;
	int status = fs_source_load_site(&first, files, count, site, err);
	struct fs_fabric *f = site->subnets;

	*time = status ? 0 : f->time;
	if (status || !in_two_steps)
		return status;
	status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
			 ?: fs_state_load(f, source->state_dir, period, true, err);
	*time = *time ?: f->time;
	return status;
}

/* A store whose daemon has stopped says nothing of the present, and too little of a period. */
static int consult_daemon(struct fs_examination *x, const struct fs_source *source,
			  size_t file_count, struct fs_error *err)
{
	struct fs_period period;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
			     ?: fs_state_check_present(source->state_dir, period.end_ms, err);

	if (!status && !source->end)
		return fs_open_alarms_load(&x->alarms, source->state_dir, err);
	if (status != -ESTALE || !(source->begin || source->end || file_count))
		return status;
	fs_fabric_gap(x->site.subnets, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
		      "perfmgr has stopped, and the history has no sweep after %s",
		      fs_time_local(x->site.subnets->time * 1000).text);
	return x->site.subnets->arena.failed ? fs_fail_memory(err) : 0;
}

static int examine_saved(struct fs_examination *x, const struct fs_source *source,
			 char *const *files, size_t count, struct fs_error *err)
{
	struct fs_question question = { .settings = &x->settings,
					.input = count ? files[0] : NULL };
	struct fs_expectation *e = &x->expectation;
	int64_t time;
	int status = load_saved(&x->site, source, files, count, &time, err);

	if (!status && source->state_dir)
		status = consult_daemon(x, source, count, err);
	e->is_of_present = source->state_dir && !source->end && !count;
	status = status ?: fs_expectation_recall(e, source->state_dir, time, err);
	fs_repairs_settle(&e->repairs,
			  fs_reading_ms(time) - (source->state_dir ? FS_SURVEY_LAG_MS : 0));
	question.has_totals = source->state_dir;
	status = status ?: fs_expectation_choose_plans(e, x->site.subnets, err);
	fs_expectation_ask(e, &question);
	x->alarms.has_own_rules = (x->config && !x->has_daemons_config) || e->plan_count ||
				  e->memory || source->begin || count;
	x->notes.is_of_store = source->state_dir;
	x->notes.is_of_present = !source->end;
	question.amend = x->alarms.count ? fs_open_alarms_amend : NULL;
	question.context = &x->alarms;
	return status ?: fs_judge(&x->verdict, &x->site, &question, err);
}

int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err)
{
	if (x->this_host)
		return examine_host(x, source, err);
	bool is_saved = count || source->state_dir || source->begin || source->end;
	/* The plans come first, so that a bad one need not wait for a sweep. */
	int status = fs_expectation_prepare(&x->expectation, &x->settings, err);

	if (!status && is_saved)
		status = examine_saved(x, source, files, count, err);
	else if (!status)
		status = examine_live(x, source, err);
	if (status)
		return status;
	const struct fs_memory_source *memory = fs_expectation_source(&x->expectation, &x->verdict);

	x->notes.memory = memory ? memory->path : NULL;
	if (x->verdict.subnets->facts.remembers_earlier)
		x->notes.memory = x->expectation.earlier_name;
	x->notes.memory_is_store = memory && memory->is_store;
	return fs_expectation_account(&x->expectation, &x->verdict, err);
}

int fs_examination_judge_earlier(const struct fs_examination *x, struct fs_earlier *earlier,
				 struct fs_error *err)
{
	const struct fs_fabric *f = &earlier->fabric;
	struct fs_question question = {
		.settings = &x->settings,
		.plan = f->content & FS_HAS_TOPOLOGY ? x->expectation.chosen_plan : NULL,
		.remembered = x->verdict.subnets->facts.remembered,
		.remembered_count = x->notes.memory != NULL,
		.input = earlier->name,
	};
	struct fs_recollection store = { 0 };
	int status = 0;

	if (fs_fabric_counts(f).switches && fs_fabric_counts(x->site.subnets).switches &&
	    !fs_is_same_subnet(x->site.subnets, f))
		return fs_fail(err, -EINVAL,
			       "--since %s is of another subnet: it shares too few switches with "
			       "the one that is checked",
			       earlier->name);
	if (x->notes.memory_is_store) {
		status = fs_state_recall(&store, &earlier->remembered, x->notes.memory, f->time,
					 err);
		question.remembered = &earlier->remembered;
		question.remembered_count = !store.begins_later;
	}
	return status ?: fs_judge_subnet(&earlier->verdict, f, &question, err);
}

void fs_earlier_free(struct fs_earlier *earlier)
{
	fs_verdict_free(&earlier->verdict);
	fs_fabric_free(&earlier->fabric);
	fs_fabric_free(&earlier->remembered);
}

void fs_examination_free(struct fs_examination *x)
{
	fs_verdict_free(&x->verdict);
	fs_open_alarms_free(&x->alarms);
	fs_site_free(&x->site);
	fs_expectation_free(&x->expectation);
	fs_settings_free(&x->settings);
}

#include "check/examination.h"

#include <stdlib.h>

#include "check/host_plan.h"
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

int fs_sweep_confirming(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
			struct fs_error *err)
{
	struct fs_settings settings;
	struct fs_verdict verdict = { 0 };

	fs_settings_init(&settings);
	int status = fs_live_check(
		source, live, f, &verdict,
		source->sweep_context ?: &(struct fs_question){ .settings = &settings }, err);

	fs_verdict_free(&verdict);
	return status;
}

static const struct fs_site *host_plan_of(const struct fs_examination *x)
{
	return x->host_plan.host_count ? &x->host_plan : NULL;
}

static int examine_host(struct fs_examination *x, const struct fs_source *source,
			struct fs_error *err)
{
	struct fs_findings *list = &x->verdict.findings;
	int status = fs_sysfs_read(&x->site, source, err);

	/* With a plan, a host that has lost all its adapters is a finding. */
	if (!status && !host_plan_of(x))
		status = fs_host_needs_adapter(x->site.hosts, err);
	x->site.is_this_host = true;
	status = status ?: fs_site_finish(&x->site, err)
			 ?: fs_judge(&x->verdict, &x->site,
				     &(struct fs_question){ .settings = &x->settings, .host_plan = host_plan_of(x) }, err);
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
	x->origins->is_live = true;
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

/* A store whose daemon has stopped says nothing of the present, and too little of a period. */
static int consult_daemon(struct fs_examination *x, const struct fs_source *source, fs_id subnet,
			  struct fs_error *err)
{
	const struct fs_origin *origin = &x->origins[subnet];
	const struct fs_expectation *e = &x->expectation;
	struct fs_fabric *f = &x->site.subnets[subnet];
	struct fs_period period;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
			     ?: fs_state_check_present(origin->state_dir, period.end_ms, err);

	x->alarms[subnet].has_own_rules = (x->config && !x->has_daemons_config) || e->memory ||
					  (e->plan_count && x->questions[subnet].plan) ||
					  source->begin || origin->has_files;
	if (!status && !source->end)
		return fs_open_alarms_load(&x->alarms[subnet], origin->state_dir, err);
	/* The other subnets of a site are still worth their verdict. */
	if (status != -ESTALE || !(source->begin || source->end || origin->has_files ||
				   fs_site_real_subnets(&x->site) > 1))
		return status;
	fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
		      "perfmgr has stopped, and the history has no sweep after %s",
		      fs_time_local(f->time * 1000).text);
	return f->arena.failed ? fs_fail_memory(err) : 0;
}

#if FS_WITH_HISTORY
static void add_open_alarms(struct fs_check *c, void *examination)
{
	struct fs_examination *x = examination;

	if (c->subnet < x->alarms_count)
		fs_open_alarms_amend(c, &x->alarms[c->subnet]);
}
#else
#define add_open_alarms NULL
#endif

static int consult_daemons(struct fs_examination *x, const struct fs_source *source,
			   struct fs_question *question, struct fs_error *err)
{
	int status = 0;

	x->alarms_count = fs_site_real_subnets(&x->site);
	for (fs_id id = 0; id < x->alarms_count && !status; id++) {
		x->questions[id].has_totals = x->origins[id].state_dir;
		if (x->origins[id].state_dir)
			status = consult_daemon(x, source, id, err);
		if (x->alarms[id].count)
			question->amend = add_open_alarms;
	}
	question->context = x;
	return status;
}

/* The time of the site's latest saved subnet; 0 if one has none, and so may be of the present. */
static int64_t latest_time(const struct fs_examination *x)
{
	int64_t latest = 0;

	for (fs_id id = 0; id < fs_site_real_subnets(&x->site); id++) {
		if (!x->origins[id].time)
			return 0;
		latest = FS_MAX(latest, x->origins[id].time);
	}
	return latest;
}

/* A subnet's own store is its memory. The others get the usual ones. */
static int recall_saved(struct fs_examination *x, const struct fs_source *source,
			struct fs_error *err)
{
	struct fs_expectation *e = &x->expectation;
	uint32_t count = fs_site_real_subnets(&x->site), stores = 0;
	int64_t time = latest_time(x);
	int status = 0;

	for (fs_id id = 0; id < count && !e->memory && !status; id++) {
		const struct fs_origin *origin = &x->origins[id];

		if (!origin->state_dir)
			continue;
		e->is_of_present = !source->end && !origin->has_files;
		status = fs_expectation_recall(e, origin->state_dir, origin->time, err);
		stores++;
	}
	e->is_of_present = count && x->origins->state_dir && !source->end && !x->origins->has_files;
	if (!status && stores < count)
		status = fs_expectation_recall(e, NULL, time, err);
	fs_repairs_settle(&e->repairs,
			  fs_reading_ms(time) - (source->state_dir ? FS_SURVEY_LAG_MS : 0));
	return status;
}

static bool has_subnet(const struct fs_site *site, const struct fs_fabric *f)
{
	for (fs_id id = 0; id < fs_site_real_subnets(site); id++)
		if (fs_is_same_subnet(&site->subnets[id], f))
			return true;
	return false;
}

/* A local port that is down may be meant to be. It is not if perfmgr has watched a subnet there. */
static int name_unreached_subnets(struct fs_examination *x, struct fs_error *err)
{
	const struct fs_expectation *e = &x->expectation;
	struct fs_fabric *last_view = &x->site.subnets[x->site.subnet_count - 1];

	if (!fs_fabric_has_gap(last_view, FS_GAP_OTHER_SUBNET, FS_TOPIC_SUBNET) || x->is_narrowed)
		return 0;
	for (uint32_t i = 0; i < e->memory_count; i++)
		if (e->sources[i].is_store && !has_subnet(&x->site, &e->remembered[i]))
			fs_fabric_gap(
				last_view, FS_GAP_UNREAD, FS_TOPIC_SUBNET, 0, 0,
				"no local port leads to the subnet that perfmgr remembers in %s",
				e->sources[i].path);
	return last_view->arena.failed ? fs_fail_memory(err) : 0;
}

/* The memory comes before a live sweep, which reads more of the ports whose links are lost. */
static int gather_live(struct fs_examination *x, struct fs_source source, char *const *files,
		       size_t count, struct fs_error *err)
{
	struct fs_question question = { .settings = &x->settings };
	int status = fs_expectation_recall(&x->expectation, NULL, 0, err);

	fs_repairs_settle(&x->expectation.repairs, INT64_MAX);
	if (!fs_judge_reads_traffic(source.interval > 0))
		source.live.skip_counters = FS_LIVE_TRAFFIC;
	fs_expectation_ask(&x->expectation, &question);
	/* Which subnet a plan is of can be told only after the sweep. */
	question.plan = NULL;
	source.sweep = fs_sweep_confirming;
	source.sweep_context = &question;
	status = status ?: fs_source_gather(&source, files, count, &x->site, x->origins, err);
	return status || !fs_source_is_all_ports(&source) ? status : name_unreached_subnets(x, err);
}

static int examine_site(struct fs_examination *x, const struct fs_source *given, char *const *files,
			size_t count, struct fs_error *err)
{
	struct fs_question question = { .settings = &x->settings,
					.input = count ? files[0] : NULL,
					.host_plan = host_plan_of(x),
					.subnets = x->questions };
	struct fs_expectation *e = &x->expectation;
	struct fs_source source = *given;

	source.to_judge = true;
	source.name_subnets = fs_settings_name_subnets;
	source.settings = &x->settings;
	source.before_narrowing = fs_expectation_narrow;
	source.narrowing_context = e;
	int status = fs_source_reads_live(&source, count)
			     ? gather_live(x, source, files, count, err)
			     : fs_source_gather(&source, files, count, &x->site, x->origins, err)
				       ?: recall_saved(x, &source, err);
	uint32_t subnets = status ? 0 : fs_site_real_subnets(&x->site);

	for (fs_id id = 0; subnets > 1 && id < subnets && !status; id++)
		status = fs_expectation_go_back(e, &x->site.subnets[id], x->origins[id].time, err);
	status = status ?: fs_expectation_share_plans(e, &x->site, x->questions, err)
			 ?: consult_daemons(x, &source, &question, err);
	fs_expectation_ask(e, &question);
	return status ?: fs_judge(&x->verdict, &x->site, &question, err);
}

static void take_notes(struct fs_examination *x, const struct fs_source *source)
{
	for (fs_id id = 0; id < fs_site_real_subnets(&x->site); id++) {
		const struct fs_facts *facts = &x->verdict.subnets[id].facts;
		const struct fs_memory_source *memory =
			fs_expectation_source(&x->expectation, facts);

		x->subnet_notes[id] = (struct fs_subnet_notes){
			.memory = facts->remembers_earlier ? x->expectation.earlier_name
				  : memory		   ? memory->path
							   : NULL,
			.memory_is_store = memory && memory->is_store,
			.is_of_store = x->origins[id].state_dir,
		};
	}
	x->notes.subnets = x->subnet_notes;
	x->notes.is_of_present = !source->end;
}

static int make_room(struct fs_examination *x, struct fs_error *err)
{
	struct fs_arena *arena = &x->settings.arena;

	x->origins = FS_NEW(arena, struct fs_origin, FS_MAX_SUBNETS);
	x->alarms = FS_NEW(arena, struct fs_open_alarms, FS_MAX_SUBNETS);
	x->questions = FS_NEW(arena, struct fs_subnet_question, FS_MAX_SUBNETS);
	x->subnet_notes = FS_NEW(arena, struct fs_subnet_notes, FS_MAX_SUBNETS);
	return arena->failed ? fs_fail_memory(err) : 0;
}

int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err)
{
	int status = fs_host_plan_take(&x->host_plan, x->expectation.plans,
				       &x->expectation.plan_count, x->this_host, err);

	if (status || x->this_host)
		return status ?: examine_host(x, source, err);
	bool is_one_sweep =
		!count && !fs_source_has_history(source) &&
		(x->read_live || !(fs_source_is_all_ports(source) || source->subnet.name));
	/* The plans come first, so that a bad one need not wait for a sweep. */
	status = make_room(x, err) ?: fs_expectation_prepare(&x->expectation, &x->settings, err);

	x->is_narrowed = source->subnet.name;
	if (!status && is_one_sweep)
		status = examine_live(x, source, err);
	else if (!status)
		status = examine_site(x, source, files, count, err);
	if (!status && host_plan_of(x) && !x->site.host_count)
		return fs_fail(err, -EINVAL,
			       "--plan gives a host, but no host was read: add their snapshots, or "
			       "--host");
	if (status)
		return status;
	if (is_one_sweep)
		x->questions->plan = x->expectation.chosen_plan;
	take_notes(x, source);
	return fs_expectation_account(&x->expectation, &x->verdict, err);
}

void fs_examination_free(struct fs_examination *x)
{
	fs_verdict_free(&x->verdict);
	for (uint32_t i = 0; i < x->alarms_count; i++)
		fs_open_alarms_free(&x->alarms[i]);
	fs_site_free(&x->site);
	fs_site_free(&x->host_plan);
	fs_expectation_free(&x->expectation);
	fs_settings_free(&x->settings);
}

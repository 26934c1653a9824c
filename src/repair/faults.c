/*
 * What is wrong with a job's link. The record keeps it, since an isolated link shows no fault, and
 * since `verify` must look again at what was wrong.
 */
#include "check/open_alarms.h"
#include "repair/private.h"

int fs_job_load_rules(struct fs_repair_job *job, struct fs_error *err)
{
	fs_settings_init(&job->settings);
	return fs_settings_load_site(&job->settings, job->config, err)
		       ?: fs_expectation_prepare(&job->expectation, &job->settings, err);
}

static bool is_on_link(const struct fs_repair_job *job, const struct fs_place *place)
{
	for (int side = 0; side < 2; side++)
		if (place->guid && place->guid == job->ends[side].guid &&
		    place->port == job->ends[side].port)
			return true;
	return false;
}

static enum fs_kind kind_named(struct fs_repair_job *job, const char *text, const char *stops)
{
	return fs_kind_find(FS_JOB_TEXT(job, "%.*s", (int)strcspn(text, stops), text));
}

/* A finding that joins several symptoms has the kind of each in its place's key. */
enum fs_kind fs_job_kind_at(struct fs_repair_job *job, const struct fs_finding *finding,
			    const struct fs_place *place)
{
	if (!is_on_link(job, place))
		return FS_KIND_COUNT;
	return place->key && *place->key ? kind_named(job, place->key, ".:") : finding->kind;
}

/* Where many links were folded into one finding, only this link's own is its task. */
static void take_task(struct fs_repair_job *job, const struct fs_finding *finding,
		      const struct fs_place *place)
{
	const struct fs_finding *own = place->symptom && !finding->part && finding->place_count > 2
					       ? place->symptom
					       : finding;

	job->task = (struct fs_repair_task){
		.kind = fs_kinds[own->kind].name,
		.summary = FS_JOB_TEXT(job, "%s", own->summary),
		.action = FS_JOB_TEXT(job, "%s", own->action ?: ""),
		.part = own->part,
		.is_part_guessed = own->is_part_guessed,
		.guid = own->part && own == finding ? finding->places->guid : place->guid,
	};
}

static void take_finding(struct fs_repair_job *job, const struct fs_finding *finding, bool has_plan)
{
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		enum fs_kind kind = fs_job_kind_at(job, finding, place);
		enum fs_criterion criterion = fs_kind_criterion(kind);

		if (criterion == FS_CRITERIA)
			continue;
		/* What was found without a plan must not need one to pass. */
		job->was_at_fault[kind] |=
			finding->severity > FS_INFO && (criterion != FS_CRITERION_PLAN || has_plan);
		if (!job->task.summary && (finding->severity > FS_INFO || finding->part))
			take_task(job, finding, place);
	}
}

void fs_job_take_faults(struct fs_repair_job *job, const struct fs_verdict *verdict)
{
	const struct fs_repair *repair = fs_job_repair(job);
	const char *at = fs_repair_is_active(repair) ? repair->faults : NULL;

	for (; at && *at; at += strcspn(at, ","), at += *at == ',') {
		enum fs_kind kind = kind_named(job, at, ",");

		if (kind != FS_KIND_COUNT)
			job->was_at_fault[kind] = true;
	}
	job->task = (struct fs_repair_task){ 0 };
	for (uint32_t i = 0; i < verdict->findings.count; i++)
		take_finding(job, verdict->findings.items[i], verdict->subnets->facts.plan);
}

int fs_job_judge_lifetime(struct fs_repair_job *job, struct fs_error *err)
{
	struct fs_open_alarms alarms = { 0 };
	struct fs_verdict verdict = { 0 };
	uint32_t content = job->f.content;
	int status = fs_expectation_choose_plans(&job->expectation, &job->f, err);

	/* A daemon knows of trends, and of counters that have been reset since. */
	if (!status && fs_may_hold_store(job->state_dir))
		status = fs_open_alarms_load(&alarms, job->state_dir, err);
	struct fs_question question = { .settings = &job->settings,
					.plan = job->expectation.chosen_plan,
					.repairs = &job->repairs,
					.amend = alarms.count ? fs_open_alarms_amend : NULL,
					.context = &alarms };

	/* The routes take long to judge, and say nothing of a cable. */
	job->f.content = (content | FS_HAS_COUNTERS) & ~FS_HAS_ROUTES;
	if (!status || status == -ENODATA)
		status = fs_judge_subnet(&verdict, &job->f, &question, err);
	job->f.content = content;
	if (!status)
		fs_job_take_faults(job, &verdict);
	fs_verdict_free(&verdict);
	fs_open_alarms_free(&alarms);
	return status;
}

static int read_link(struct fs_repair_job *job, const struct fs_port *port, struct fs_error *err)
{
	struct fs_fabric *f = &job->f;
	const fs_id ports[2] = { fs_port_id(f, port), port->peer };
	struct fs_live_port reads[2] = { { ports[0] }, { ports[1] } };
	uint32_t count = port->peer == FS_NONE ? 1 : 2;
	struct fs_live_batch batch = { reads, count, FS_LIVE_ALL_COUNTERS };
	int status = fs_link_works(f, port) ? fs_live_read_counters(&job->live, f, &batch, err) : 0;

	for (uint32_t i = 0; !status && fs_link_works(f, port) && i < count; i++)
		if (!reads[i].error && fs_port_counters(f, &f->ports[ports[i]]))
			fs_counters_copy(&f->arena, f->ports[ports[i]].counters,
					 &reads[i].counters);
	fs_arena_free(&batch.arena);
	return status
		       ?: fs_live_read_phy(&job->live, f, ports, count,
					   FS_PHY_ALL & ~FS_PHY_SENSORS, err);
}

void fs_job_find_faults(struct fs_repair_job *job, const struct fs_port *port)
{
	uint32_t gaps = job->f.gap_count;
	struct fs_error err;
	int status = read_link(job, port, &err) ?: fs_job_load_rules(job, &err);

	status = status ?: fs_job_judge_lifetime(job, &err);
	/* A bad link may well not answer, and that puts nothing about the fabric in doubt. */
	job->f.gap_count = gaps;
	job->arena.failed |= status == -ENOMEM;
	if (status)
		FS_JOB_SAY(job, "What is wrong with the link is not known: %s", err.text);
	else if (job->task.summary)
		FS_JOB_SAY(job, "Found: %s. %s", job->task.summary, job->task.action);
}

void fs_job_faults_json(struct fs_json *json, struct fs_repair_job *job)
{
	const struct fs_repair_task *task = &job->task;
	const char *kinds = "";

	for (enum fs_kind kind = 0; kind < FS_KIND_COUNT; kind++)
		if (job->was_at_fault[kind])
			kinds = FS_JOB_TEXT(job, "%s%s%s", kinds, *kinds ? "," : "",
					    fs_kinds[kind].name);
	if (*kinds)
		fs_json_string(json, "faults", kinds);
	if (!task->summary)
		return;
	fs_json_string(json, "task_kind", task->kind);
	fs_json_string(json, "task_summary", task->summary);
	fs_json_string(json, "task_action", task->action);
	fs_json_uint(json, "task_part", task->part);
	fs_json_uint(json, "task_part_guessed", task->is_part_guessed);
	fs_json_uint(json, "task_end", task->guid != job->ends[0].guid);
}

/* A step's result, and the list of repairs, as text and as JSON. */
#include <inttypes.h>

#include "emit/escape.h"
#include "repair/repair.h"

static const char *const outcome_names[] = {
	[FS_OUTCOME_DONE] = "done",	  [FS_OUTCOME_UNCHANGED] = "unchanged",
	[FS_OUTCOME_DRY_RUN] = "dry-run", [FS_OUTCOME_REFUSED] = "refused",
	[FS_OUTCOME_NO_LINK] = "no-link", [FS_OUTCOME_PASSED] = "passed",
	[FS_OUTCOME_FAILED] = "failed",
};
const char *const fs_criterion_names[FS_CRITERIA] = {
	[FS_CRITERION_STATE] = "state",	  [FS_CRITERION_RATE] = "rate",
	[FS_CRITERION_ERRORS] = "errors", [FS_CRITERION_PHYSICAL] = "physical-layer",
	[FS_CRITERION_PLAN] = "plan",
};
static const char *const mark_names[] = {
	[FS_LINK_PASSED] = "passed",
	[FS_LINK_NOT_CHECKED] = "not-checked",
	[FS_LINK_FAILED] = "failed",
};

#define for_each_remark(remark, job, wanted)                                          \
	for (const struct fs_remark *(remark) = (job)->remarks;                       \
	     (remark) && (remark) < (job)->remarks + (job)->remark_count; (remark)++) \
		if ((remark)->type == (wanted))

#define LINE(out, ...) (fs_out_textf(out, __VA_ARGS__), fs_out_char(out, '\n'))

static void ends_json(struct fs_json *json, const struct fs_event_place *ends)
{
	fs_json_array(json, "ports");
	for (int side = 0; side < 2 && ends[side].guid; side++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "node", ends[side].node);
		fs_json_guid(json, "guid", ends[side].guid);
		fs_json_uint(json, "port", ends[side].port);
		if (ends[side].host && *ends[side].host)
			fs_json_string(json, "host", ends[side].host);
		if (ends[side].cable_serial)
			fs_json_string(json, "cable_serial", ends[side].cable_serial);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void repair_json(struct fs_json *json, const char *key, const struct fs_repairs *repairs,
			const struct fs_repair *repair)
{
	struct fs_repeat repeat = fs_repairs_repeat(repairs, repair);

	fs_json_object(json, key);
	fs_json_uint(json, "number", repair->number);
	fs_json_string(json, "state", fs_repair_state_name(repair->state));
	fs_json_string(json, "note", repair->note);
	ends_json(json, repair->ends);
	fs_json_array(json, "cable_serials");
	for (unsigned i = 0; i < repair->serial_count; i++)
		fs_json_string(json, NULL, repair->serials[i]);
	fs_json_end(json);
	fs_json_uint(json, "port_repairs", repeat.at_port);
	fs_json_uint(json, "cable_repairs", repeat.of_cable);
	fs_json_array(json, "steps");
	for (const struct fs_repair_step *step = repair->steps; step; step = step->next) {
		fs_json_object(json, NULL);
		fs_json_string(json, "time", fs_time_utc(step->time_ms).text);
		fs_json_string(json, "kind", fs_event_kinds[step->kind].name);
		fs_json_string(json, "summary", step->summary);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void remarks_json(struct fs_json *json, const struct fs_repair_job *job)
{
	fs_json_array(json, "risks");
	for_each_remark(remark, job, FS_REMARK_RISK) {
		fs_json_object(json, NULL);
		fs_json_string(json, "risk", fs_risk_names[remark->risk]);
		fs_json_bool(json, "allowed", job->allowed & FS_BIT(remark->risk));
		fs_json_string(json, "text", remark->text);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_array(json, "criteria");
	for_each_remark(remark, job, FS_REMARK_CRITERION) {
		fs_json_object(json, NULL);
		fs_json_string(json, "criterion", fs_criterion_names[remark->criterion]);
		fs_json_string(json, "result", mark_names[remark->mark]);
		fs_json_string(json, "text", remark->text);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_array(json, "remarks");
	for_each_remark(remark, job, FS_REMARK_PLAIN)
		fs_json_string(json, NULL, remark->text);
	fs_json_end(json);
}

static void job_json(struct fs_out *out, const struct fs_repair_job *job, const char *step)
{
	const struct fs_repair *repair = fs_repairs_find(&job->repairs, job->number);
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "step", step);
	fs_json_string(&json, "outcome", outcome_names[job->outcome]);
	ends_json(&json, job->ends);
	remarks_json(&json, job);
	if (job->knows_traffic) {
		fs_json_uint(&json, "traffic_bytes", job->traffic_bytes);
		fs_json_bool(&json, "idle", job->was_idle);
	}
	if (repair)
		repair_json(&json, "repair", &job->repairs, repair);
	else
		fs_json_null(&json, "repair");
	fs_json_end(&json);
}

static void heading(struct fs_out *out, const struct fs_repair_job *job, const char *step,
		    const char *link, const struct fs_repair *repair)
{
	if (job->outcome == FS_OUTCOME_DRY_RUN)
		LINE(out, "With --yes, this would %s %s.", step, link);
	else if (job->outcome == FS_OUTCOME_REFUSED)
		LINE(out, "REFUSED: %s %s", step, link);
	else if (job->outcome == FS_OUTCOME_PASSED || job->outcome == FS_OUTCOME_FAILED)
		LINE(out, "%s: %s (repair %" PRIu64 ")",
		     job->outcome == FS_OUTCOME_PASSED ? "PASSED" : "FAILED", link, job->number);
	else if (repair)
		LINE(out, "Repair %" PRIu64 " of %s is %s%s.", repair->number, link,
		     fs_repair_state_name(repair->state),
		     job->outcome == FS_OUTCOME_UNCHANGED ? " already; nothing was changed" : "");
	else
		LINE(out, "%s is not isolated; nothing was changed.", link);
}

static void refusal(struct fs_out *out, const struct fs_repair_job *job)
{
	const char *separator = "Nothing was changed. To do it all the same, add --allow ";
	unsigned named = 0;

	for_each_remark(remark, job, FS_REMARK_RISK) {
		if (named & FS_BIT(remark->risk))
			continue;
		named |= FS_BIT(remark->risk);
		fs_out_printf(out, "%s%s", separator, fs_risk_names[remark->risk]);
		separator = ",";
	}
	fs_out_char(out, '\n');
}

static void next_step(struct fs_out *out, const struct fs_repair *repair)
{
	static const char *const steps[] = {
		[FS_REPAIR_ISOLATING] = "isolate --yes", [FS_REPAIR_ISOLATED] = "restore --yes",
		[FS_REPAIR_RESTORING] = "restore --yes", [FS_REPAIR_RESTORED] = "verify",
		[FS_REPAIR_FAILED] = "isolate --yes",	 [FS_REPAIR_VERIFIED] = "close",
	};

	if (repair && repair->state != FS_REPAIR_CLOSED)
		LINE(out, "Next%s: fabscope repair %s %" PRIu64,
		     repair->state == FS_REPAIR_ISOLATED ? ", when the work is done" : "",
		     steps[repair->state], repair->number);
}

int fs_repair_job_write(struct fs_out *out, const struct fs_repair_job *job, const char *step,
			bool as_json)
{
	const struct fs_repair *repair = fs_repairs_find(&job->repairs, job->number);
	struct fs_arena arena = { 0 };

	if (as_json) {
		job_json(out, job, step);
		return job->arena.failed ? -ENOMEM : 0;
	}
	heading(out, job, step, fs_repair_link_name(&arena, job->ends), repair);
	for (enum fs_criterion criterion = 0; criterion < FS_CRITERIA; criterion++)
		for_each_remark(remark, job, FS_REMARK_CRITERION) {
			if (remark->criterion == criterion)
				LINE(out, "  %-14s  %-11s  %s", fs_criterion_names[criterion],
				     mark_names[remark->mark], remark->text);
		}
	for_each_remark(remark, job, FS_REMARK_RISK)
		LINE(out, "  %s%s: %s", fs_risk_names[remark->risk],
		     job->allowed & FS_BIT(remark->risk) ? " (allowed)" : "", remark->text);
	for_each_remark(remark, job, FS_REMARK_PLAIN)
		LINE(out, "  %s", remark->text);
	if (job->outcome == FS_OUTCOME_REFUSED)
		refusal(out, job);
	else if (job->outcome == FS_OUTCOME_DRY_RUN)
		LINE(out, "Nothing was changed.");
	else if (job->outcome == FS_OUTCOME_NO_LINK)
		LINE(out,
		     "It cannot pass until its link is Active. To work on it again: fabscope "
		     "repair isolate --yes %" PRIu64,
		     job->number);
	else
		next_step(out, repair);
	int status = arena.failed || job->arena.failed ? -ENOMEM : 0;

	fs_arena_free(&arena);
	return status;
}

static void repair_text(struct fs_out *out, const struct fs_repairs *repairs,
			const struct fs_repair *repair, bool with_steps, struct fs_arena *arena)
{
	struct fs_repeat repeat = fs_repairs_repeat(repairs, repair);

	LINE(out, "%6" PRIu64 "  %-9s  %s  %s%s%s", repair->number,
	     fs_repair_state_name(repair->state), fs_time_local(repair->last_step->time_ms).text,
	     fs_repair_link_name(arena, repair->ends), *repair->note ? ": " : "", repair->note);
	if (repair->state == FS_REPAIR_ISOLATING || repair->state == FS_REPAIR_RESTORING)
		LINE(out,
		     "%8sthe change is not confirmed: unless that command still runs, run it again",
		     "");
	if (repair->task.summary)
		LINE(out, "%8sfor: %s", "", repair->task.summary);
	if (repeat.last)
		LINE(out, "%8s%s", "", fs_repeat_words(arena, &repeat));
	for (unsigned i = 0; with_steps && i < repair->serial_count; i++)
		LINE(out, "%8scable %s", "", repair->serials[i]);
	for (const struct fs_repair_step *step = repair->steps; with_steps && step;
	     step = step->next)
		LINE(out, "%8s%s  %s", "", fs_time_local(step->time_ms).text, step->summary);
}

static bool is_listed(const struct fs_repair *repair, struct fs_repair_listing how)
{
	return how.closed_too || repair->state != FS_REPAIR_CLOSED;
}

static void list_json(struct fs_out *out, const struct fs_repairs *repairs,
		      struct fs_repair_listing how)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_array(&json, "repairs");
	fs_for_each_repair(repair, repairs)
		if (is_listed(repair, how))
			repair_json(&json, NULL, repairs, repair);
	fs_json_end(&json);
	fs_json_end(&json);
}

int fs_repairs_write(struct fs_out *out, const struct fs_repairs *repairs,
		     struct fs_repair_listing how)
{
	struct fs_arena arena = { 0 };
	uint32_t listed = 0;
	bool any_isolated = false;

	if (how.as_json) {
		list_json(out, repairs, how);
		return 0;
	}
	fs_for_each_repair(repair, repairs) {
		if (!is_listed(repair, how))
			continue;
		if (!listed++)
			LINE(out, "%6s  %-9s  %-19s  %s", "Repair", "Recorded", "Since",
			     "Link and note");
		repair_text(out, repairs, repair, how.with_steps, &arena);
		any_isolated |= fs_repair_is_isolated(repair);
	}
	if (any_isolated)
		LINE(out, "This is the record, not the fabric: a switch that restarts enables its "
			  "ports. Run `fabscope check` before you touch a cable.");
	if (!listed)
		LINE(out, "No repair is open.");
	if (listed < repairs->count)
		LINE(out, "--all also lists the %u that %s closed.", repairs->count - listed,
		     repairs->count - listed == 1 ? "is" : "are");
	int status = arena.failed ? -ENOMEM : 0;

	fs_arena_free(&arena);
	return status;
}

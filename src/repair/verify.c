/*
 * Reads a link's two ends at the start and the end of a period, and has the judge look at what they
 * counted in between. It has no limits of its own, and changes nothing on the fabric.
 */
#include <inttypes.h>
#include <math.h>

#include "check/signal.h"
#include "repair/private.h"
#include "util/clock.h"

/* Below this share of the link's rate, what crossed it may be only management's own packets. */
#define IDLE_SHARE 0.001
/* A device's counts lag behind the clock. */
#define WATCH_MARGIN 1.25

struct watch {
	struct fs_repair_job *job;
	struct fs_port *ends[2];
	struct fs_fabric at_start; /* holds what `before` points to */
	struct fs_old_counts before[2], after[2];
	uint64_t start_ns;
	const char *first_failure;
	bool has_failed[FS_CRITERIA];
};

static void mark(struct watch *w, enum fs_criterion criterion, enum fs_mark_of_link result,
		 const char *text)
{
	fs_job_remark(w->job, (struct fs_remark){ FS_REMARK_CRITERION, .criterion = criterion,
						  .mark = result, .text = text });
	if (result != FS_LINK_FAILED)
		return;
	w->has_failed[criterion] = true;
	w->first_failure = w->first_failure ?: text;
}

static const char *end_name(struct watch *w, int side)
{
	struct fs_naming names = { .f = &w->job->f };
	const char *name = FS_JOB_TEXT(w->job, "%s", fs_name_port(&names, w->ends[side]));

	w->job->arena.failed |= fs_naming_free(&names) != 0;
	return name;
}

/* False, and a failure, unless the link is Active. */
static bool find_ends(struct watch *w)
{
	struct fs_repair_job *job = w->job;
	fs_id id = fs_port_at(&job->f, job->ends[0].guid, job->ends[0].port);
	struct fs_port *port = id == FS_NONE ? NULL : &job->f.ports[id];

	w->ends[0] = port;
	w->ends[1] = port ? fs_port_peer(&job->f, port) : NULL;
	if (w->ends[1] && fs_link_state(&job->f, port) == FS_ACTIVE)
		return true;
	mark(w, FS_CRITERION_STATE, FS_LINK_FAILED,
	     w->ends[1]			     ? FS_JOB_TEXT(job, "the link is %s, not Active",
							   fs_port_state_name(fs_link_state(&job->f, port)))
	     : port && port->state > FS_DOWN ? "its far end does not answer"
					     : "it has no link");
	return false;
}

/* A counter that cannot show growth would make any link pass. */
static int check_counters(struct watch *w, int side, const struct fs_live_port *read,
			  struct fs_error *err)
{
	const struct fs_fabric *f = &w->job->f;
	const struct fs_port *port = w->ends[side];

	if (read->error || (read->fec_error && read->fec_error != -EREMOTEIO))
		return fs_fail(err, -EIO, "the counters of %s could not be read",
			       end_name(w, side));
	fs_for_each_count(count, port->counters) {
		if (!(fs_counter_kind(count.id, f->technology) & FS_LINK_FAULT_KINDS) ||
		    fs_counter_is_gauge(count.id) ||
		    fs_settings_limit(&w->job->settings, f->technology, count.id) < 0)
			continue;
		if (count.saturated && !w->start_ns)
			return fs_fail(err, -ERANGE,
				       "%s of %s is stuck at its maximum, so new errors cannot be "
				       "seen; reset it with `fabscope counters -R %u %u`",
				       fs_counter_info[count.id].key, end_name(w, side),
				       fs_port_lid(f, port), port->num);
		if (count.value < fs_counter_raw(&w->before[side].counters, count.id))
			return fs_fail(err, -ESTALE,
				       "the counters of %s were reset during the watch, which may "
				       "have hidden errors",
				       end_name(w, side));
	}
	return 0;
}

static int read_ends(struct watch *w, struct fs_old_counts *counts, struct fs_error *err)
{
	struct fs_repair_job *job = w->job;
	struct fs_fabric *f = &job->f;
	struct fs_live_port reads[2] = { { fs_port_id(f, w->ends[0]) },
					 { fs_port_id(f, w->ends[1]) } };
	struct fs_live_question questions[2] = { { fs_port_end(f, w->ends[0]) },
						 { fs_port_end(f, w->ends[1]) } };
	struct fs_live_batch batch = { reads, 2, FS_LIVE_ALL_COUNTERS };
	const fs_id ports[2] = { reads[0].port, reads[1].port };
	int status = fs_live_read_counters(&job->live, f, &batch, err);

	status = status
			 ?: fs_live_read_phy(&job->live, f, ports, 2, FS_PHY_ALL & ~FS_PHY_SENSORS,
					     err);
	status = status ?: fs_live_identify(&job->live, f, questions, 2, err);
	for (int side = 0; !status && side < 2; side++) {
		if (!fs_port_counters(f, w->ends[side]) ||
		    !fs_counters_copy(&f->arena, w->ends[side]->counters, &reads[side].counters))
			status = fs_fail_memory(err);
		status = status ?: check_counters(w, side, &reads[side], err);
		/* Counters are asked for by LID, and do not say whose they are. */
		if (!status && questions[side].answer != FS_IDENTITY_SAME)
			status = fs_fail(err, -ESTALE, "%s no longer answers at its LID",
					 end_name(w, side));
		counts[side] = fs_old_counts_of(w->ends[side]);
	}
	fs_arena_free(&batch.arena);
	f->content |= FS_HAS_COUNTERS;
	return status;
}

static int wait_out(struct watch *w, struct fs_error *err)
{
	struct fs_live *live = &w->job->live;
	uint64_t until_ns = w->start_ns + w->job->watch_ms * FS_MILLISECOND;
	int status = 0;

	for (uint64_t now; !status && (now = fs_clock_ns()) < until_ns;) {
		fs_live_progress(live, "Watching the link for another %" PRIu64 " s",
				 (until_ns - now) / FS_SECOND + 1);
		status = fs_mad_pause(live->mad, FS_MIN(now + FS_SECOND, until_ns), err);
	}
	return status;
}

/* Leaves in both ends only what they counted during the watch. */
static void keep_what_is_new(struct watch *w)
{
	struct fs_fabric *f = &w->job->f;
	struct fs_counter_buffer buffer;

	f->growth_ms = FS_MAX((fs_clock_ns() - w->start_ns) / FS_MILLISECOND, 1);
	for (int side = 0; side < 2; side++) {
		struct fs_port *port = w->ends[side];
		const struct fs_old_counts *before = &w->before[side];

		if (fs_port_growth(f, port))
			fs_counters_copy(
				&f->arena, port->growth,
				fs_counters_subtract(port->counters, &before->counters, &buffer));
		fs_phy_find_growth(f, port, before->bits, before->phy);
		fs_discount_counters(f, port, before, &f->arena);
		fs_discount_phy(f, port, before, &f->arena);
	}
}

/* A silence hides a fault from `check`, but does not mend it. */
static void take_finding(struct watch *w, const struct fs_finding *finding)
{
	const char *text = finding->summary;
	bool fails = finding->severity > FS_INFO;
	unsigned criteria = 0;

	for (uint32_t p = 0; p < finding->place_count; p++) {
		enum fs_kind kind = fs_job_kind_at(w->job, finding, &finding->places[p]);

		if (fs_kind_criterion(kind) == FS_CRITERIA)
			continue;
		criteria |= FS_BIT(fs_kind_criterion(kind));
		/* Whatever made the link go down, it was not watched all the time. */
		fails |= kind == FS_KIND_HOST_REBOOTS;
	}
	if (criteria && !fails)
		FS_JOB_SAY(w->job, "It is no fault, but %s.", text);
	if (!criteria || !fails)
		return;
	for (uint32_t i = 0; i < finding->evidence_count; i++)
		FS_JOB_SAY(w->job, "%s", finding->evidence[i]);
	if (finding->action)
		FS_JOB_SAY(w->job, "Do: %s", finding->action);
	for (enum fs_criterion criterion = 0; criterion < FS_CRITERIA; criterion++)
		if (criteria & FS_BIT(criterion))
			mark(w, criterion, FS_LINK_FAILED, FS_JOB_TEXT(w->job, "%s", text));
}

static bool is_planned(const struct watch *w, const struct fs_facts *facts)
{
	fs_id id = fs_port_id(facts->f, w->ends[0]);

	for (uint32_t row = 0; facts->plan && row < facts->plan->row_count; row++) {
		const struct fs_planned_link *link = &facts->compared.links[row];

		if (link->state == FS_PLAN_MATCHED &&
		    (link->ends[0].port == id || link->ends[1].port == id))
			return true;
	}
	return false;
}

static bool was_at_fault(const struct watch *w, enum fs_criterion criterion)
{
	for (enum fs_kind kind = 0; kind < FS_KIND_COUNT; kind++)
		if (w->job->was_at_fault[kind] && fs_kind_criterion(kind) == criterion)
			return true;
	return false;
}

/* Where the cable from this end led when the repair began, if that is elsewhere now. */
static const struct fs_event_place *former_far_end(const struct watch *w, int side)
{
	const struct fs_fabric *f = &w->job->f;
	const struct fs_repair *repair = fs_job_repair(w->job);

	for (int i = 0; fs_repair_is_active(repair) && i < 2; i++) {
		const struct fs_port *then = fs_repair_port(f, &repair->first_ends[!i]);

		if (fs_repair_port(f, &repair->first_ends[i]) == w->ends[side] && then &&
		    then != w->ends[!side])
			return &repair->first_ends[!i];
	}
	return NULL;
}

/* Without a plan, the repair still knows where the cable led. A new adapter is no fault. */
static void judge_cabling(struct watch *w, const struct fs_facts *facts)
{
	struct fs_repair_job *job = w->job;
	int side = !former_far_end(w, 0);
	const struct fs_event_place *former = former_far_end(w, side);

	if (is_planned(w, facts))
		mark(w, FS_CRITERION_PLAN, FS_LINK_PASSED, "it is cabled as planned");
	else if (former && !was_at_fault(w, FS_CRITERION_PLAN))
		mark(w, FS_CRITERION_PLAN, FS_LINK_FAILED,
		     FS_JOB_TEXT(job,
				 "it leads to %s, but led to %s before; if that is meant, close "
				 "the repair and verify again",
				 end_name(w, !side), fs_repair_end_name(&job->arena, former)));
	else
		mark(w, FS_CRITERION_PLAN, FS_LINK_NOT_CHECKED,
		     facts->plan ? "the plan does not confirm this cable"
				 : "no plan was given; give one with --plan");
}

/* How long this link must be watched to show a bit error rate as low as the limit. */
static double seconds_to_show(const struct watch *w, double limit)
{
	double gbps = fs_link_gbps(&w->job->f, w->ends[0]);

	return ceil(WATCH_MARGIN * FS_BITS_TO_PASS / (limit * gbps * 1e9));
}

/* NULL if the rules had enough of this end to judge it. */
static const char *physical_doubt(struct watch *w, int side)
{
	struct fs_repair_job *job = w->job;
	const struct fs_gap *gap = job->f.gaps, *end = gap + job->f.gap_count;
	struct fs_check c = { .f = &job->f, .settings = &job->settings };

	if (w->ends[side]->bit_errors) {
		struct fs_signal signal = fs_check_signal(&c, w->ends[side], NAN);

		if (signal.has_too_few_bits)
			return FS_JOB_TEXT(
				job,
				"no fault showed, but the watch was too short to show a rate as "
				"low as the limit; that takes --for %.0fs",
				seconds_to_show(w, signal.signs[FS_SIGN_EFFECTIVE].limit));
		return signal.has_no_limits || signal.has_unknown_limits
			       ? "no fault showed, but the limits for this kind of link are not "
				 "known; the settings can give them"
			       : NULL;
	}
	while (gap < end && gap->topic != FS_TOPIC_BIT_ERROR_RATES)
		gap++;
	if (gap < end)
		return FS_JOB_TEXT(job, "%s", gap->text);
	return FS_JOB_TEXT(job, "%s gives no bit error rates", end_name(w, side));
}

static void judge_physical_layer(struct watch *w)
{
	const struct fs_fabric *f = &w->job->f;
	const char *doubt = physical_doubt(w, 0) ?: physical_doubt(w, 1);

	if (doubt)
		mark(w, FS_CRITERION_PHYSICAL, FS_LINK_NOT_CHECKED, doubt);
	else
		mark(w, FS_CRITERION_PHYSICAL, FS_LINK_PASSED,
		     FS_JOB_TEXT(w->job,
				 "within its limits, with raw bit error rates of %.1e and %.1e",
				 fs_phy_figure(f, w->ends[0], FS_FIGURE_RAW_BER),
				 fs_phy_figure(f, w->ends[1], FS_FIGURE_RAW_BER)));
}

static void judge_traffic(struct watch *w)
{
	struct fs_repair_job *job = w->job;
	const struct fs_counters *growth = w->ends[0]->growth;
	double capacity = fs_link_gbps(&job->f, w->ends[0]) * 1e6 / 8 * job->f.growth_ms;

	job->knows_traffic = fs_counter_reading(growth, FS_XMIT_DATA) == FS_EXACT &&
			     fs_counter_reading(growth, FS_RCV_DATA) == FS_EXACT;
	if (!job->knows_traffic) {
		FS_JOB_SAY(job, "Whether traffic crossed the link is not known: its data counters "
				"are full, or absent.");
		return;
	}
	job->traffic_bytes =
		(fs_counter_raw(growth, FS_XMIT_DATA) + fs_counter_raw(growth, FS_RCV_DATA)) *
		fs_technology(job->f.technology)->data_unit_bytes;
	job->was_idle = job->traffic_bytes <= IDLE_SHARE * capacity;
	if (job->was_idle)
		FS_JOB_SAY(
			job,
			"No traffic to speak of crossed the link (%s bytes). Some faults show only "
			"under load, so verify it again then.",
			fs_grouped(job->traffic_bytes).text);
	else
		FS_JOB_SAY(job, "%s bytes crossed the link.", fs_grouped(job->traffic_bytes).text);
}

static void pass_the_rest(struct watch *w, const struct fs_facts *facts)
{
	struct fs_repair_job *job = w->job;

	if (!w->has_failed[FS_CRITERION_STATE])
		mark(w, FS_CRITERION_STATE, FS_LINK_PASSED, "the link is Active");
	if (!w->has_failed[FS_CRITERION_RATE])
		mark(w, FS_CRITERION_RATE,
		     fs_link_gbps(&job->f, w->ends[0]) > 0 ? FS_LINK_PASSED : FS_LINK_NOT_CHECKED,
		     FS_JOB_TEXT(job, "%s", fs_link_rate_name(&job->f, w->ends[0]).text));
	if (!w->has_failed[FS_CRITERION_ERRORS])
		mark(w, FS_CRITERION_ERRORS, FS_LINK_PASSED,
		     FS_JOB_TEXT(job, "no count grew past its limit at either end in %s",
				 fs_duration_name(job->watch_ms * FS_MILLISECOND).text));
	if (!w->has_failed[FS_CRITERION_PHYSICAL])
		judge_physical_layer(w);
	if (!w->has_failed[FS_CRITERION_PLAN])
		judge_cabling(w, facts);
}

static int judge(struct watch *w, struct fs_error *err)
{
	struct fs_repair_job *job = w->job;
	struct fs_verdict verdict = { 0 };
	struct fs_question question = { .settings = &job->settings,
					.plan = job->expectation.chosen_plan };

	keep_what_is_new(w);
	int status = job->f.arena.failed ? fs_fail_memory(err)
					 : fs_judge_subnet(&verdict, &job->f, &question, err);

	for (uint32_t i = 0; !status && i < verdict.findings.count; i++)
		take_finding(w, verdict.findings.items[i]);
	if (!status) {
		fs_job_take_faults(job, &verdict);
		pass_the_rest(w, &verdict.subnets->facts);
		judge_traffic(w);
	}
	fs_verdict_free(&verdict);
	return status;
}

/* The second sweep shows the link as it is at the end, at whatever rate and LID. */
static int watch(struct watch *w, struct fs_error *err)
{
	struct fs_repair_job *job = w->job;

	if (!find_ends(w))
		return 0;
	int status = read_ends(w, w->before, err);

	w->start_ns = fs_clock_ns();
	status = status ?: fs_job_judge_lifetime(job, err);
	w->at_start = job->f;
	job->f = (struct fs_fabric){ 0 };
	status = status ?: wait_out(w, err) ?: fs_job_sweep(job, 0, err);
	if (status || !find_ends(w))
		return status;
	if (fs_port_node(&job->f, w->ends[1])->guid != job->ends[1].guid ||
	    w->ends[1]->num != job->ends[1].port)
		return fs_fail(err, -ESTALE, "the cable was moved during the watch");
	return read_ends(w, w->after, err) ?: fs_job_read_cables(job, err) ?: judge(w, err);
}

/* A device without bit error rates can still show that its module is sound again. */
static bool needs_only_modules(const struct watch *w)
{
	const bool *faults = w->job->was_at_fault;

	return !faults[FS_KIND_LINK_SIGNAL] && !faults[FS_KIND_LINK_WORSENING] &&
	       !w->ends[0]->bit_errors && !w->ends[1]->bit_errors &&
	       (w->ends[0]->cable || w->ends[1]->cable);
}

/* A pass hides the old findings, so it must have looked at what they were about. */
static int require_rechecks(const struct watch *w, struct fs_error *err)
{
	const struct fs_repair_job *job = w->job;

	for (uint32_t i = 0; !w->first_failure && i < job->remark_count; i++) {
		const struct fs_remark *remark = &job->remarks[i];

		if (remark->type != FS_REMARK_CRITERION || remark->mark != FS_LINK_NOT_CHECKED ||
		    !was_at_fault(w, remark->criterion) ||
		    (remark->criterion == FS_CRITERION_PHYSICAL && needs_only_modules(w)))
			continue;
		return fs_fail(err, -ENODATA, "%s was at fault, and is not checked: %s",
			       fs_criterion_names[remark->criterion], remark->text);
	}
	return 0;
}

static const struct fs_repair_step *last_step_at(const struct fs_repair_job *job)
{
	const struct fs_repair *repair =
		fs_repairs_at(&job->repairs, job->ends[0].guid, job->ends[0].port);

	return repair ? repair->last_step : NULL;
}

static int conclude(struct watch *w, struct fs_error *err)
{
	struct fs_repair_job *job = w->job;
	const struct fs_repair *repair = fs_job_repair(job);

	job->outcome = w->first_failure ? FS_OUTCOME_FAILED : FS_OUTCOME_PASSED;
	if (w->first_failure) {
		/* A link that fails after it has passed is back for another repair. */
		job->number = fs_repair_is_active(repair) ? job->number : 0;
		fs_job_tell_repeat(job);
		return fs_job_record(
			job, FS_EVENT_REPAIR_FAILED,
			FS_JOB_TEXT(job, "failed its verification: %s", w->first_failure), NULL,
			err);
	}
	fs_job_take_ends(job, w->ends[0]);
	fs_job_tell_repeat(job);
	return fs_job_record(job, FS_EVENT_REPAIR_VERIFIED,
			     FS_JOB_TEXT(job, "passed a verification of %s%s",
					 fs_duration_name(job->watch_ms * FS_MILLISECOND).text,
					 job->was_idle ? ", without traffic" : ""),
			     w->after, err);
}

static int prepare(struct fs_repair_job *job, struct fs_error *err)
{
	const struct fs_port *port;
	int status = fs_job_load_rules(job, err);

	/* A store that cannot be written should not waste the wait. */
	status = status ?: fs_job_open_record(job, true, err);
	fs_job_unlock(job);
	status = status ?: fs_job_sweep(job, 0, err) ?: fs_job_refuse_planes(job, err);
	status = status ?: fs_job_find_link(job, &port, err);
	if (!status && fs_repair_is_isolated(fs_job_repair(job)))
		return fs_fail(err, -EINVAL,
			       "%s is isolated; first run `fabscope repair restore %" PRIu64
			       " --yes`",
			       fs_repair_link_name(&job->arena, job->ends), job->number);
	/* A mistyped port must not become a repair. */
	if (!status && !job->ends[1].guid && !job->number)
		return fs_fail(err, -EINVAL, "%s has no link to verify",
			       fs_repair_end_name(&job->arena, &job->ends[0]));
	status = status ?: fs_job_make_record(job, err);
	fs_job_unlock(job);
	return status;
}

int fs_repair_verify(struct fs_repair_job *job, struct fs_error *err)
{
	struct watch w = { job };
	int status = prepare(job, err);

	if (status)
		return status;
	const struct fs_repair_step *last_step = last_step_at(job);

	/* The watch is long, so others may work meanwhile, but not on this link. */
	status = watch(&w, err) ?: require_rechecks(&w, err) ?: fs_job_open_record(job, true, err);
	if (!status && last_step_at(job) != last_step)
		status = fs_fail(err, -ESTALE, "meanwhile, %s", last_step_at(job)->summary);
	if (!status && job->arena.failed)
		status = fs_fail_memory(err);
	if (status)
		fs_fail_context(err, status, "the link has neither passed nor failed");
	else
		status = conclude(&w, err);
	fs_fabric_free(&w.at_start);
	return status;
}

/* The steps of an explanation, in their order. */
#include <inttypes.h>

#include "explain/inquiry.h"

/* The counters are judged from before the failure until the daemon must have seen its cause. */
static struct fs_period period_to_examine(const struct fs_explanation *x)
{
	int64_t failed_ms = x->failed_ms ?: fs_wall_ms();
	int64_t back_ms = FS_MINUTES_MS(x->is_timed ? 5 : x->job.begin_ms ? 24 * 60 : 60);
	int64_t begin_ms = FS_MAX(failed_ms - back_ms, x->job.begin_ms);

	return (struct fs_period){ .begin_ms = FS_MIN(begin_ms, failed_ms - FS_SECONDS_MS(1)),
				   .end_ms = (failed_ms / 1000 + 10) * 1000 };
}

static void look_at(struct fs_inquiry *q, fs_id subnet)
{
	q->now = q->moments->f = &q->x->examination.site.subnets[subnet];
	q->facts = &q->x->examination.verdict.subnets[subnet].facts;
}

static int examine_store(struct fs_inquiry *q, struct fs_error *err)
{
	struct fs_explanation *x = q->x;
	struct fs_period period = period_to_examine(x);
	struct fs_source source = x->source;

	source.begin = FS_TEXT(q, "@%" PRId64, FS_MAX(period.begin_ms / 1000, 1));
	source.end = FS_TEXT(q, "@%" PRId64, FS_MAX(period.end_ms / 1000, 2));
	if (q->arena->failed)
		return fs_fail_memory(err);
	int status = fs_examination_run(&x->examination, &source, NULL, 0, err);

	if (!status)
		look_at(q, 0);
	if (status != -ENODATA)
		return status ?: fs_past_open(q, period, err);
	/* The logs may still show that it was not the fabric. */
	fs_verdict_free(&x->examination.verdict);
	fs_site_free(&x->examination.site);
	fs_findings_not_checked(q->findings, FS_TOPIC_HISTORY, "%s", err->text);
	return 0;
}

/* Of those that the files hold: a subnet, or else a view of the hosts' ports. FS_NONE for none. */
static fs_id find_examined(const struct fs_site *site, unsigned technology)
{
	for (fs_id id = 0; id < site->subnet_count; id++)
		if (!technology || site->subnets[id].technology == technology)
			return id;
	return FS_NONE;
}

static void note_no_roce(struct fs_inquiry *q)
{
	fs_findings_not_checked(q->findings, FS_TOPIC_ROCE,
				"the connections that failed ran over Ethernet, and --fabric gives "
				"no RoCE host or switch");
}

static int examine_files(struct fs_inquiry *q, struct fs_error *err)
{
	struct fs_explanation *x = q->x;
	struct fs_source source = x->source;

	source.subnet.technology = x->is_over_ethernet ? FS_ETHERNET : 0;
	int status = fs_examination_run(&x->examination, &source, x->files, x->file_count, err);

	if (status)
		return status;
	fs_id subnet = find_examined(&x->examination.site, source.subnet.technology);

	if (subnet == FS_NONE) {
		fs_verdict_free(&x->examination.verdict);
		note_no_roce(q);
		return 0;
	}
	look_at(q, subnet);
	fs_addresses_complete(q);
	q->saw_failure = q->now->time && (q->now->time + 1) * 1000 >= x->failed_ms;
	fs_findings_not_checked(q->findings, FS_TOPIC_HISTORY,
				"files show one moment, %s: %s may have been others at the failure",
				!q->now->time	 ? "which is not known"
				: q->saw_failure ? "after the failure"
						 : "before the failure",
				q->facts->technology->max_unicast_lid ? "routes and LIDs"
								      : "addresses and settings");
	if (!q->facts->technology->max_unicast_lid)
		fs_findings_not_checked(
			q->findings, FS_TOPIC_ROUTES,
			"they were not read, so a pair may have taken any shortest path");
	return 0;
}

static int examine(struct fs_inquiry *q, struct fs_error *err)
{
	struct fs_explanation *x = q->x;
	int status = fs_examination_prepare(&x->examination, err);

	if (!status && x->file_count)
		status = examine_files(q, err);
	else if (!status && x->is_over_ethernet)
		note_no_roce(q);
	else if (!status && x->source.state_dir)
		status = examine_store(q, err);
	else if (!status)
		fs_findings_not_checked(q->findings, FS_TOPIC_HISTORY,
					"there is no history of perfmgr, and no --fabric: the "
					"fabric was not looked at");
	return status;
}

static void note_limits(struct fs_inquiry *q)
{
	const struct fs_explanation *x = q->x;
	uint32_t beside = 0, unplaced = x->pair_count - q->moments->whole_pairs;

	fs_for_each_failure(failure, x)
		beside += failure->is_beside && !fs_entry_is_of_system(failure->entry);
	if (beside)
		fs_findings_not_checked(q->findings, FS_TOPIC_LOGS,
					"%u line%s of the job's log lie outside its period", beside,
					fs_plural(beside));
	if (x->unknown_log)
		fs_findings_not_checked(q->findings, FS_TOPIC_LOGS,
					"%s has no line that fabscope knows%s", x->unknown_log,
					x->unknown_log_count > 1 ? ", nor have some other logs"
								 : "");
	if (x->log->dropped_entries)
		fs_findings_not_checked(q->findings, FS_TOPIC_LOGS,
					"%s later lines were counted, but not kept",
					fs_grouped(x->log->dropped_entries).text);
	if (x->log->unresolved && (unplaced || !q->facts))
		fs_findings_not_checked(q->findings, FS_TOPIC_LOGS,
					"no name was found for %u of the addresses",
					x->log->unresolved);
	if (q->facts && q->facts->f->planes)
		fs_findings_not_checked(q->findings, FS_TOPIC_PLANES,
					"no log tells which plane failed; and a lost one is a "
					"suspect only if the history saw it go down");
	if (unplaced && q->facts)
		fs_findings_not_checked(
			q->findings, FS_TOPIC_LOGS,
			"%u of the %u failed pairs have an end that was not found in the fabric; "
			"NCCL_DEBUG=INFO, --resolve or the hosts' snapshots tie addresses to hosts",
			unplaced, x->pair_count);
}

/* A job that did not fail, or has no log, may be asked about because it was slow. */
static int find_bottleneck(struct fs_inquiry *q, struct fs_error *err)
{
	struct fs_explanation *x = q->x;
	int status = fs_job_init(&x->placed, q->now, x->job.hosts, NULL, err);

	if (status && status != -ENOMEM) {
		fs_findings_not_checked(q->findings, FS_TOPIC_JOB, "its bandwidth: %s", err->text);
		return 0;
	}
	if (status || fs_paths_find(&x->paths, &x->placed) ||
	    fs_ring_order_find(&x->order, &x->paths, &x->placed))
		return fs_fail_memory(err);
	x->traffic = (struct fs_paths_view){
		.job = &x->placed,
		.paths = &x->paths,
		.order = &x->order,
		.names = &x->examination.verdict.subnets[q->now - x->examination.site.subnets].names
	};
	return 0;
}

static int inquire(struct fs_inquiry *q, struct fs_error *err)
{
	int status = examine(q, err);

	status = status ?: fs_pairs_find(q, err);
	if (!status)
		fs_moment_vote(q, q->moments);
	if (!status && !q->arena->failed)
		status = fs_signs_of_events(q, err);
	if (status || q->arena->failed)
		return status;
	if (q->facts && !q->store)
		fs_signs_of_absence(q);
	fs_signs_of_counters(q);
	fs_signs_of_logs(q);
	fs_signs_of_findings(q);
	if ((status = fs_signs_of_tables(q, err)))
		return status;
	fs_suspects_rank(q);
	fs_verdict_reach(q);
	fs_timeline_merge(q);
	note_limits(q);
	return (q->x->cause == FS_CAUSE_NO_FAILURE || !q->x->log_count) && q->x->job.hosts &&
			       q->facts
		       ? find_bottleneck(q, err)
		       : 0;
}

static int explain_once(struct fs_explanation *x, struct fs_error *err)
{
	static const struct fs_fabric none;
	struct fs_inquiry q = { .x = x,
				.arena = &x->arena,
				.now = &none,
				.findings = &x->examination.verdict.findings,
				.moments = { { .f = &none } },
				.moment_count = 1 };

	fs_failures_find(x);
	int status = x->arena.failed ? 0 : inquire(&q, err);

	for (struct fs_moment *m = q.moments; m < q.moments + q.moment_count; m++) {
		x->arena.failed |= fs_naming_free(&m->names) != 0;
		fs_tiers_free(&m->tiers);
		fs_fabric_free(&m->own);
	}
	fs_past_close(&q);
	fs_hosts_free(&q.hosts);
	fs_map_free(&q.host_by_name);
	fs_map_free(&q.party_by_name);
	fs_map_free(&q.told);
	fs_map_free(&q.trapped);
	fs_map_free(&q.suspect_by_key);
	free(q.parties);
	return status ?: x->arena.failed || q.findings->arena.failed ? fs_fail_memory(err) : 0;
}

static bool rests_on_event(const struct fs_explanation *x)
{
	return x->suspect_count && x->suspects->has_event && x->cause != FS_CAUSE_UNDECIDED;
}

/* The log's own word about a process or a setting holds in any time zone. */
static bool needs_zone(const struct fs_explanation *x)
{
	return x->zone_is_open && x->source.state_dir && !x->is_over_ethernet && x->pair_count &&
	       !rests_on_event(x) &&
	       !(x->cause == FS_CAUSE_NOT_FABRIC && x->suspects->weight >= FS_WEIGHT_CONFESSION);
}

/* Each try costs a check of the fabric. */
enum { MOST_ZONES = 12 };

/* Finds the zone, if any, in which an event explains all the failed pairs best. */
static int try_zones(const struct fs_explanation *x, struct fs_explanation *asked,
		     struct fs_error *err)
{
	int64_t shifts[MOST_ZONES];
	int count = fs_past_zone_shifts(x, shifts, MOST_ZONES, err), status = FS_MIN(count, 0);
	double best = -INFINITY;

	for (int i = 0; !status && i < count; i++) {
		struct fs_explanation trial = *asked;

		trial.tried_shift_ms = shifts[i];
		status = explain_once(&trial, err);
		if (!status && rests_on_event(&trial) &&
		    trial.suspects->fit.pairs == trial.pair_count &&
		    !(trial.suspects->fit.is_by_tree && trial.pair_count == 1) &&
		    fs_suspect_score(trial.suspects) > best) {
			best = fs_suspect_score(trial.suspects);
			asked->tried_shift_ms = shifts[i];
		}
		fs_explanation_free(&trial);
	}
	return status;
}

int fs_explain(struct fs_explanation *x, struct fs_error *err)
{
	struct fs_explanation asked = *x;
	int status = explain_once(x, err);

	if (!status && needs_zone(x))
		status = try_zones(x, &asked, err);
	if (status || !asked.tried_shift_ms)
		return status;
	fs_explanation_free(x);
	*x = asked;
	return explain_once(x, err);
}

void fs_explanation_free(struct fs_explanation *x)
{
	fs_ring_order_free(&x->order);
	fs_paths_free(&x->paths);
	fs_job_free(&x->placed);
	fs_examination_free(&x->examination);
	free(x->suspects);
	free(x->timeline);
	fs_arena_free(&x->arena);
}

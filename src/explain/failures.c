/* Tells the first failure from those that follow it, and finds when it was. */
#include "explain/inquiry.h"

/* A peer that gave up makes others fail in turn, but only after a whole timeout of their own. */
#define WAVE_MS FS_SECONDS_MS(6)
/* Hosts' clocks differ, and the daemon sees an event a sweep or two late. */
#define CLOCK_SLACK_MS FS_SECONDS_MS(15)
/* An adapter retries for 4 to 30 s at the usual settings before it reports error 12. */
#define RETRY_MS FS_SECONDS_MS(40)
#define PERIOD_SLACK_MS FS_MINUTES_MS(1)
#define HOUR_MS FS_MINUTES_MS(60)

bool fs_entry_is_of_system(const struct fs_log_entry *entry)
{
	return !strcmp(entry->program, "kernel") || !strcmp(entry->program, "opensm");
}

/* 2 if it can be where a failure begins, 1 if it only follows one, 0 if it is no failure. */
static int standing(const struct fs_log_entry *entry)
{
	if (fs_entry_is_of_system(entry))
		return 0;
	switch (entry->meaning) {
	case FS_LOG_NOTE:
	case FS_LOG_PORT_UP:
	case FS_LOG_PORT_DOWN:
	case FS_LOG_LINK_ERRORS:
		return 0;
	case FS_LOG_FLUSH:
	case FS_LOG_TIMEOUT:
	case FS_LOG_PEER_CLOSED:
	case FS_LOG_CANCELLED:
		return 1;
	default:
		return 2;
	}
}

bool fs_failure_precedes(const struct fs_failure *one, const struct fs_failure *other)
{
	if (one->time_ms && other->time_ms && one->time_ms != other->time_ms)
		return one->time_ms < other->time_ms;
	return one < other;
}

static bool in_period(const struct fs_slurm_job *job, int64_t time_ms)
{
	return time_ms >= job->begin_ms - PERIOD_SLACK_MS &&
	       (!job->end_ms || time_ms <= job->end_ms + PERIOD_SLACK_MS);
}

static struct fs_failure *find_first(struct fs_explanation *x)
{
	struct fs_failure *first = NULL;
	int best = 1;

	fs_for_each_failure(failure, x) {
		int rank = failure->is_beside ? 0 : standing(failure->entry);

		if (rank > best ||
		    (rank == best && (!first || fs_failure_precedes(failure, first)))) {
			first = failure;
			best = rank;
		}
	}
	return first;
}

/* The step between time zones that puts a time latest in the job's period. Whole hours go first. */
static int64_t shift_into_period(const struct fs_slurm_job *job, int64_t time_ms)
{
	int64_t latest = (job->end_ms ?: fs_wall_ms()) + PERIOD_SLACK_MS - time_ms;

	for (int64_t step = HOUR_MS; step >= HOUR_MS / 4; step /= 2) {
		int64_t shift = (int64_t)floor((double)latest / step) * step;

		if (llabs(shift) <= FS_WIDEST_ZONE_GAP_MS && in_period(job, time_ms + shift))
			return shift;
	}
	return 0;
}

/* A log ends when its job does. If it seems to end whole hours earlier or later, that is a zone. */
static int64_t shift_to_end(int64_t end_ms, int64_t last_ms)
{
	int64_t shift = llround((double)(end_ms - last_ms) / HOUR_MS) * HOUR_MS;

	return llabs(shift) <= FS_WIDEST_ZONE_GAP_MS &&
			       llabs(end_ms - last_ms - shift) <= PERIOD_SLACK_MS
		       ? shift
		       : 0;
}

static int64_t find_zone_shift(struct fs_explanation *x)
{
	const struct fs_failure *earliest = NULL;
	int64_t last_ms = 0;
	bool fits = false;

	fs_for_each_failure(failure, x) {
		if (!failure->time_ms || fs_entry_is_of_system(failure->entry))
			continue;
		last_ms = FS_MAX(last_ms, failure->time_ms);
		if (failure->entry->has_zone || !standing(failure->entry) ||
		    !strcmp(failure->entry->program, "slurm"))
			continue;
		fits |= in_period(&x->job, failure->time_ms);
		if (!earliest || failure->time_ms < earliest->time_ms)
			earliest = failure;
	}
	if (!earliest)
		return 0;
	if (!fits)
		return shift_into_period(&x->job, earliest->time_ms);
	/* An end that the user gave may be any time after the job's. */
	int64_t end_ms = x->job.id ? x->job.end_ms : x->job.end_ms ? 0 : x->written_ms;

	int64_t shift = end_ms ? shift_to_end(end_ms, last_ms) : 0;

	x->zone_is_open = !x->job.begin_ms && !x->job.end_ms &&
			  llabs(end_ms - last_ms - shift) > PERIOD_SLACK_MS;
	return x->zone_is_open ? x->tried_shift_ms : shift;
}

static void set_times(struct fs_explanation *x)
{
	x->zone_shift_ms = find_zone_shift(x);
	fs_for_each_failure(failure, x) {
		const struct fs_log_entry *entry = failure->entry;

		if (!failure->time_ms)
			continue;
		/* Slurm's own lines are by the clock that gave the period. */
		if (!entry->has_zone && !fs_entry_is_of_system(entry) &&
		    !in_period(&x->job, failure->time_ms + x->zone_shift_ms) <=
			    !in_period(&x->job, failure->time_ms))
			failure->time_ms += x->zone_shift_ms;
		failure->is_beside = !in_period(&x->job, failure->time_ms);
	}
}

/* Returns the first line about a peer that did not answer, or NULL. */
static const struct fs_failure *mark_wave(struct fs_explanation *x)
{
	const struct fs_failure *start = NULL;

	fs_for_each_failure(failure, x)
		if (failure->entry->meaning == FS_LOG_RETRY_EXCEEDED && !failure->is_beside &&
		    (!start || fs_failure_precedes(failure, start)))
			start = failure;
	bool has_ended = false;

	fs_for_each_failure(failure, x) {
		enum fs_log_meaning meaning = failure->entry->meaning;

		if (!start || failure->is_beside)
			continue;
		if (failure->entry->file != start->entry->file)
			has_ended = false;
		else if (failure > start &&
			 (meaning == FS_LOG_TIMEOUT || meaning == FS_LOG_CANCELLED))
			has_ended = true;
		if (meaning == FS_LOG_RETRY_EXCEEDED)
			failure->is_first = failure->time_ms && start->time_ms
						    ? failure->time_ms <= start->time_ms + WAVE_MS
						    : !has_ended;
	}
	return start;
}

void fs_failures_find(struct fs_explanation *x)
{
	x->failures = FS_NEW(&x->arena, struct fs_failure, x->log->count + 1);
	if (!x->failures)
		return;
	for (uint32_t i = 0; i < x->log->count; i++)
		x->failures[i] = (struct fs_failure){ .entry = &x->log->entries[i],
						      .time_ms = x->log->entries[i].time_ms };
	set_times(x);
	struct fs_failure *first = find_first(x);
	const struct fs_failure *wave = mark_wave(x), *timed = wave ?: first;

	if (first)
		first->is_first = true;
	x->first = first;
	x->wave = wave;
	/* Only on Ethernet is an IP address the adapter's own. */
	x->is_over_ethernet = wave && wave->entry->peer.address && !wave->entry->peer.by_socket &&
			      !wave->entry->peer.lid && !wave->entry->peer.port_guid;
	/* A watchdog or the launcher speaks minutes after the failure. */
	x->is_timed = timed && timed->time_ms && standing(timed->entry) == 2;
	x->failed_ms = timed ? timed->time_ms : 0;
	fs_for_each_failure(failure, x)
		if (timed && !x->failed_ms && failure > timed && !failure->is_beside &&
		    standing(failure->entry))
			x->failed_ms = failure->time_ms;
	x->failed_ms = x->failed_ms ?: x->job.end_ms ?: x->written_ms;
}

double fs_timeliness(const struct fs_explanation *x, int64_t time_ms)
{
	enum { TOO_LATE = -12, BEFORE_JOB = -10 };
	double before = x->failed_ms - time_ms;

	if (!x->failed_ms)
		return -3;
	if (time_ms < x->job.begin_ms - CLOCK_SLACK_MS)
		return BEFORE_JOB;
	if (before < 0) {
		double late = -before / CLOCK_SLACK_MS;

		return fmax(-late * late, TOO_LATE);
	}
	if (!x->is_timed)
		return -log1p(before / FS_MINUTES_MS(10));
	return -log1p(pow(before / RETRY_MS, 2));
}

const char *fs_when_words(struct fs_explanation *x, int64_t time_ms)
{
	int64_t seconds = llround((double)(x->failed_ms - time_ms) / 1000);
	const char *at = fs_arena_printf(&x->arena, "at %s", fs_time_local(time_ms).text) ?: "";

	if (!x->is_timed || llabs(seconds) > HOUR_MS / 1000)
		return at;
	return fs_arena_printf(&x->arena, "%s, %lld s %s the failure", at, llabs(seconds),
			       seconds < 0 ? "after" : "before")
		       ?: "";
}

const char *fs_failure_words(struct fs_explanation *x, const struct fs_failure *failure)
{
	/* These lines are long, and say no more than this. */
	static const char *const plain[FS_LOG_MEANING_COUNT] = {
		[FS_LOG_FLUSH] = "had its requests flushed",
		[FS_LOG_TIMEOUT] = "gave up waiting",
		[FS_LOG_PEER_CLOSED] = "lost its connection to a peer",
		[FS_LOG_PORT_DOWN] = "saw its port go down",
		[FS_LOG_PORT_UP] = "saw its port come up",
	};
	const struct fs_log_entry *entry = failure->entry;
	const char *self = fs_end_words(&x->arena, &entry->self);
	const char *peer = fs_end_words(&x->arena, &entry->peer);

	if (entry->meaning == FS_LOG_RETRY_EXCEEDED)
		return fs_arena_printf(&x->arena, "%s got no answer from %s", self ?: "a rank",
				       peer ?: "its peer")
			       ?: "";
	if (plain[entry->meaning] && !fs_entry_is_of_system(entry))
		return fs_arena_printf(&x->arena, "%s %s", self ?: "a rank", plain[entry->meaning])
			       ?: "";
	return self ? fs_arena_printf(&x->arena, "%s: %s", self, entry->text) ?: "" : entry->text;
}

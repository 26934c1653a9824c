#include "perfmgr/surveyor.h"

#include <signal.h>
#include <stdlib.h>

#include "model/ports.h"
#include "snapshot/snapshot.h"
#include "source/load.h"
#include "util/array.h"
#include "util/clock.h"

#define MS UINT64_C(1000000)

enum {
	RETRY_MS = 1000,
	/* Where a manager answers for the devices: */
	REST_PER_DURATION = 4, /* so it is asked for at most a fifth of the time */
	PING_MS = 10 * 1000,
	TABLES_AFTER_MS = 10 * 1000, /* after a change, which lets it reroute */
};

int fs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int status = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -status;
}

void fs_condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void fs_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t until_ns)
{
	struct timespec until = { until_ns / 1000000000, until_ns % 1000000000 };

	pthread_cond_timedwait(condition, lock, &until);
}

void fs_surveyor_init(struct fs_surveyor *s)
{
	pthread_mutex_init(&s->lock, NULL);
	fs_condition_init(&s->changed);
}

static bool is_cancelled(const struct fs_surveyor *s)
{
	return s->live.options.mad.cancel && *s->live.options.mad.cancel;
}

static void drop_fabric(struct fs_survey_news *news)
{
	if (news->has_fabric) {
		fs_fabric_free(&news->f);
		fs_out_close(&news->snapshot);
	}
	news->has_fabric = false;
}

/* What one reading is to answer. */
struct task {
	struct fs_survey_orders orders;
	uint64_t ticket;
	bool must_report, has_doubts, doubts_all;
};

static void take_task(struct fs_surveyor *s, struct task *task)
{
	pthread_mutex_lock(&s->lock);
	*task = (struct task){ s->orders, s->tickets, s->must_report, s->doubt_count };
	for (uint32_t i = 0; i < s->doubt_count; i++) {
		task->doubts_all |= s->doubts[i].kind == FS_DOUBT_EVERYTHING;
		if (s->mirror)
			fs_mirror_doubt(s->mirror, s->doubts[i]);
	}
	s->doubt_count = 0;
	s->is_wanted = s->must_report = false;
	pthread_mutex_unlock(&s->lock);
}

/* What a live `check` reads, and the cables. */
static struct fs_live_sweep scope(const struct fs_surveyor *s, const struct task *task,
				  bool with_tables)
{
	struct fs_live_sweep what = { FS_HAS_DOWN_PORTS, FS_LIVE_FEC_MODES };

	if (task->orders.pace.is_leisurely)
		return what;
	what.content |= FS_HAS_MANAGERS | FS_HAS_QUARANTINE;
	if (s->mirror || with_tables)
		what.extras |= FS_LIVE_P_KEYS | FS_LIVE_FIRMWARE | FS_LIVE_CABLES;
	if (with_tables && s->mirror)
		what.content |= FS_HAS_ROUTES | FS_HAS_MULTICAST_TABLES;
	else if (with_tables)
		what.content = ~(uint32_t)FS_HAS_COUNTERS;
	return what;
}

static int read_fabric(struct fs_surveyor *s, const struct task *task, bool with_tables,
		       struct fs_survey_news *news)
{
	struct fs_live_sweep what = scope(s, task, with_tables);
	struct fs_fabric *f = &news->f;

	if (s->mirror)
		fs_mirror_set_pace(s->mirror, task->orders.pace);
	int status =
		s->mirror ? fs_mirror_sweep(s->mirror, &what,
					    with_tables && task->orders.with_lanes, f, &news->err)
			  : fs_live_sweep(&s->live, &what, f, &news->err);

	if (status)
		return status;
	if (!with_tables && !task->orders.pace.is_leisurely && !fs_tables_are_unsettled(f))
		fs_fabric_mark_tables_unsettled(f);
	if (*task->orders.name_map)
		fs_load_names(f, task->orders.name_map, &news->names_err);
	/* These would be out of date at once, and would make each reading seem new. */
	f->time = 0;
	for (uint32_t i = 0; i < f->manager_count; i++)
		f->managers[i].activity = 0;
	news->has_fabric = true;
	news->snapshot = fs_out_open(FS_OUT_MEMORY);
	return fs_snapshot_encode(f, &news->snapshot, &news->err);
}

static int survey(struct fs_surveyor *s, const struct task *task, bool with_tables)
{
	struct fs_survey_news news = { .ticket = task->ticket };
	uint64_t start = fs_clock_ns();

	news.status = read_fabric(s, task, with_tables, &news);
	uint64_t fingerprint = news.status ? 0 : fs_hash(news.snapshot.data, news.snapshot.used);

	if (news.status || (fingerprint == s->fingerprint && !task->must_report))
		drop_fabric(&news);
	s->fingerprint = fingerprint;
	news.duration_ns = fs_clock_ns() - start;
	news.queries = fs_mad_stats(s->live.mad)->sent;
	s->manager.rested_ns = fs_clock_ns() + REST_PER_DURATION * news.duration_ns;

	pthread_mutex_lock(&s->lock);
	news.readings = s->news.readings + !news.status;
	if (news.has_fabric) {
		drop_fabric(&s->news);
	} else {
		news.has_fabric = s->news.has_fabric;
		news.f = s->news.f;
		news.snapshot = s->news.snapshot;
	}
	s->news = news;
	s->has_fabric = news.has_fabric;
	s->answered = news.ticket;
	pthread_cond_broadcast(&s->changed);
	pthread_mutex_unlock(&s->lock);
	s->finished(s->context);
	return news.status;
}

/* Ends early if a reading is asked for. */
static void rest(struct fs_surveyor *s, uint64_t until_ns)
{
	pthread_mutex_lock(&s->lock);
	while (!is_cancelled(s) && !s->is_wanted && fs_clock_ns() < until_ns)
		fs_condition_wait(&s->changed, &s->lock, until_ns);
	pthread_mutex_unlock(&s->lock);
}

static void follow_mirror(struct fs_surveyor *s)
{
	struct fs_error ignored; /* the next reading meets the same failure, and reports it */
	struct task task;

	take_task(s, &task);
	if (survey(s, &task, true) || fs_mirror_patrol(s->mirror, &ignored) < 0)
		rest(s, fs_clock_ns() + RETRY_MS * MS);
}

/* Returns when there is a reason to read again. */
static void watch_manager(struct fs_surveyor *s, bool has_failed)
{
	struct fs_error ignored;

	do {
		uint64_t ping_ns = fs_clock_ns() + PING_MS * MS;

		rest(s, has_failed ? ping_ns : FS_MIN(s->manager.whole_due_ns, ping_ns));
	} while (!has_failed && !is_cancelled(s) && !s->is_wanted &&
		 fs_clock_ns() < s->manager.whole_due_ns &&
		 !s->live.ops->ping_manager(&s->live, &ignored));
}

/* The manager gives each table only whole. So a change is read without them, and they follow. */
static void follow_manager(struct fs_surveyor *s)
{
	struct fs_manager_turns *turns = &s->manager;
	struct fs_error ignored;
	struct task task;

	fs_mad_pause(s->live.mad, turns->rested_ns, &ignored);
	take_task(s, &task);
	bool whole = task.doubts_all || task.must_report || fs_clock_ns() >= turns->whole_due_ns;
	int status = survey(s, &task, whole);
	uint64_t now = fs_clock_ns();

	if (whole && !status)
		turns->whole_due_ns = now + task.orders.pace.topology_ms * MS;
	else if (!task.orders.pace.is_leisurely || status)
		turns->whole_due_ns = FS_MIN(turns->whole_due_ns, now + TABLES_AFTER_MS * MS);
	watch_manager(s, status);
}

static void *run(void *argument)
{
	struct fs_surveyor *s = argument;

	while (!is_cancelled(s))
		(s->mirror ? follow_mirror : follow_manager)(s);
	return NULL;
}

int fs_surveyor_begin(struct fs_surveyor *s, struct fs_error *err)
{
	struct task task;
	int status = s->live.ops->can_be_mirrored
			     ? fs_mirror_open(&s->mirror, &s->live, &s->is_wanted, err)
			     : 0;

	if (status)
		return status;
	take_task(s, &task);
	if ((status = survey(s, &task, false)))
		*err = s->news.err;
	return status;
}

int fs_surveyor_start(struct fs_surveyor *s, struct fs_error *err)
{
	int status = fs_thread_start(&s->thread, run, s);

	s->started = !status;
	return status ? fs_fail(err, status, "cannot start a thread: %s", strerror(-status)) : 0;
}

void fs_surveyor_order(struct fs_surveyor *s, const struct fs_survey_orders *orders)
{
	pthread_mutex_lock(&s->lock);
	s->orders = *orders;
	pthread_mutex_unlock(&s->lock);
}

uint64_t fs_surveyor_ask(struct fs_surveyor *s, const struct fs_doubt *doubts, uint32_t count)
{
	pthread_mutex_lock(&s->lock);
	uint64_t ticket = ++s->tickets;
	/* Without memory, the patrol still finds the change. */
	struct fs_doubt *room = count ? FS_EXTEND(s->doubts, s->doubt_count, count) : NULL;

	if (room)
		memcpy(room, doubts, count * sizeof(*room));
	s->must_report |= !count || doubts->kind == FS_DOUBT_EVERYTHING;
	s->is_wanted = true;
	pthread_cond_broadcast(&s->changed);
	pthread_mutex_unlock(&s->lock);
	return ticket;
}

void fs_surveyor_await(struct fs_surveyor *s, uint64_t ticket, uint64_t until_ns)
{
	pthread_mutex_lock(&s->lock);
	while (!is_cancelled(s) && s->answered < ticket && fs_clock_ns() < until_ns)
		fs_condition_wait(&s->changed, &s->lock, until_ns);
	pthread_mutex_unlock(&s->lock);
}

struct fs_survey_news fs_surveyor_collect(struct fs_surveyor *s)
{
	pthread_mutex_lock(&s->lock);
	struct fs_survey_news news = s->news;

	s->has_fabric = s->news.has_fabric = false;
	pthread_mutex_unlock(&s->lock);
	if (s->mirror)
		news.queries = FS_MAX(news.queries, fs_mirror_sent(s->mirror));
	return news;
}

void fs_surveyor_close(struct fs_surveyor *s)
{
	if (s->started) {
		fs_surveyor_ask(s, NULL, 0);
		pthread_join(s->thread, NULL);
	}
	drop_fabric(&s->news);
	free(s->doubts);
	fs_mirror_close(s->mirror);
	fs_live_close(&s->live);
	pthread_cond_destroy(&s->changed);
	pthread_mutex_destroy(&s->lock);
}

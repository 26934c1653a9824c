/*
 * Finds moments in a history whose wall clock has stepped. The steps cut it into stretches; within
 * each, the wall clock is the steady clock plus an offset.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/store_private.h"
#include "util/array.h"

/* The two clocks are not read at the same instant, so a smaller difference need not be a step. */
enum { LEAST_STEP_MS = 1000 };

enum { TIME_BEFORE = FS_JOURNAL_OWN, CLOCK_BEFORE };

struct stretch {
	int64_t from_clock_ms, to_clock_ms;
	int64_t first_time_ms, last_time_ms;
	int64_t offset_ms;
};

static const struct stretch always = { INT64_MIN, INT64_MAX, INT64_MIN, INT64_MAX };

void fs_store_put_step(struct fs_store *store, const struct fs_sweep *before,
		       const struct fs_sweep *after)
{
	int64_t shown_ms = after->time_ms - before->time_ms;
	int64_t step_ms = shown_ms - (after->clock_ms - before->clock_ms);

	if (!before->time_ms || (shown_ms >= 0 && llabs(step_ms) < LEAST_STEP_MS))
		return;
	sqlite3_stmt *insert = fs_journal_add(
		store, FS_PART_CLOCK_STEPS,
		"REPLACE INTO clock_steps VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5, ?6, ?7") ")",
		(struct fs_journal_head){ after->time_ms, after->clock_ms });

	fs_sql_bind_number(insert, 6, before->time_ms);
	fs_sql_bind_number(insert, 7, before->clock_ms);
	fs_sql_run(store, insert);
}

/* Oldest first. There is always one, unless the store has failed. */
static uint32_t read_stretches(struct fs_store *store, struct stretch **all)
{
	struct fs_extent steps = fs_store_extent(store, FS_PART_CLOCK_STEPS);
	struct stretch current = always;
	uint32_t count = 0;

	for (int64_t id = steps.first; !store->status; id++) {
		struct stretch *ended = FS_APPEND(*all, count);

		if (!ended) {
			fs_store_no_memory(store);
			break;
		}
		*ended = current;
		sqlite3_stmt *row =
			id <= steps.last ? fs_journal_row(store, FS_PART_CLOCK_STEPS, id) : NULL;

		if (!row)
			break;
		current.first_time_ms = sqlite3_column_int64(row, FS_JOURNAL_TIME);
		current.from_clock_ms = sqlite3_column_int64(row, FS_JOURNAL_CLOCK);
		current.offset_ms = current.first_time_ms - current.from_clock_ms;
		ended->to_clock_ms = current.from_clock_ms;
		ended->last_time_ms = sqlite3_column_int64(row, TIME_BEFORE) % FS_STORE_MAX_NUMBER;
		ended->offset_ms = ended->last_time_ms -
				   sqlite3_column_int64(row, CLOCK_BEFORE) % FS_STORE_MAX_NUMBER;
		sqlite3_reset(row);
	}
	/* The steady clock starts from zero. */
	if (count > 1 && !store->status) {
		(*all)[0].first_time_ms = (*all)[0].offset_ms;
		(*all)[count - 1].last_time_ms = fs_store_extent(store, FS_PART_SWEEPS).mark;
	}
	return count;
}

/* Of the stretches whose clock showed this time, the one that agrees best with the present. */
static const struct stretch *find_shown(const struct stretch *all, uint32_t count, int64_t time_ms)
{
	const struct stretch *best = NULL;
	int64_t present_ms = all[count - 1].offset_ms;

	for (const struct stretch *s = all; s < all + count; s++)
		if (time_ms >= s->first_time_ms && time_ms <= s->last_time_ms &&
		    (!best ||
		     llabs(s->offset_ms - present_ms) <= llabs(best->offset_ms - present_ms)))
			best = s;
	return best;
}

static const struct stretch *find_steady(const struct stretch *all, uint32_t count,
					 int64_t clock_ms)
{
	const struct stretch *s = all + count - 1;

	while (s > all && clock_ms < s->from_clock_ms)
		s--;
	return s;
}

/* A time ago, or one that the clock never showed, is counted back from the present. */
static int64_t steady_time(const struct stretch *all, uint32_t count, int64_t time_ms, bool is_ago,
			   const struct stretch **in)
{
	*in = is_ago ? NULL : find_shown(all, count, time_ms);
	if (*in)
		return time_ms - (*in)->offset_ms;
	int64_t clock_ms = time_ms - all[count - 1].offset_ms;

	*in = find_steady(all, count, clock_ms);
	return clock_ms;
}

static struct fs_bound bound_in(const struct stretch *s, const struct stretch *end,
				int64_t clock_ms)
{
	struct fs_bound bound = { s->from_clock_ms, s->to_clock_ms, clock_ms + s->offset_ms };

	bound.least_time_ms = bound.time_ms;
	while (++s < end)
		bound.least_time_ms = FS_MIN(bound.least_time_ms, s->first_time_ms);
	return bound;
}

void fs_store_bounds(struct fs_store *store, struct fs_period period, struct fs_bound *begin,
		     struct fs_bound *end)
{
	struct stretch *all = NULL;
	uint32_t count = period.begin_ms || period.end_ms ? read_stretches(store, &all) : 0;

	*begin = (struct fs_bound){ INT64_MIN, INT64_MAX, INT64_MIN, INT64_MIN };
	*end = (struct fs_bound){ INT64_MIN, INT64_MAX, INT64_MAX, INT64_MAX };
	if (count && !store->status) {
		const struct stretch *first, *last;
		int64_t begin_ms = FS_MIN(period.begin_ms, FS_STORE_MAX_NUMBER),
			end_ms = FS_MIN(period.end_ms, FS_STORE_MAX_NUMBER);
		int64_t from = steady_time(all, count, begin_ms, period.begin_is_ago, &first);
		int64_t to = steady_time(all, count, end_ms, period.end_is_ago, &last);

		/* Each end by itself may fall so that the period would run backwards. */
		if (begin_ms && end_ms && from > to) {
			from = to - (end_ms - begin_ms);
			first = find_steady(all, count, from);
		}
		if (begin_ms)
			*begin = bound_in(first, all + count, from);
		if (end_ms)
			*end = bound_in(last, all + count, to);
	}
	free(all);
}

int fs_store_period_then(struct fs_store *store, struct fs_period *period, struct fs_error *err)
{
	struct fs_bound begin, end;

	fs_store_begin_reading(store);
	fs_store_bounds(store, *period, &begin, &end);
	*period = (struct fs_period){ period->begin_ms ? FS_MAX(begin.time_ms, 1) : 0,
				      period->end_ms ? FS_MAX(end.time_ms, 1) : 0 };
	return fs_store_result(store, err);
}

int64_t fs_boot_id(void)
{
	char id[64];
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	ssize_t size = read(fd, id, sizeof(id));

	close(fd);
	return size > 0 ? (int64_t)fs_hash(id, size) : 0;
}

static int64_t uptime_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / (long)FS_MILLISECOND;
}

void fs_store_put_boot(struct fs_store *store, const struct fs_sweep *sweep)
{
	/* A sweep has the time at which it began. */
	int64_t began_ms = uptime_ms() - (fs_wall_ms() - sweep->time_ms);
	int64_t earliest_ms = store->ledger.parts[FS_PART_BOOT].mark == store->boot
				      ? store->ledger.parts[FS_PART_BOOT].last
				      : 0;

	/* If the clock stepped in mid-sweep, that gives nonsense, and the present is near enough.
	 */
	if (began_ms < earliest_ms || began_ms > uptime_ms())
		began_ms = uptime_ms();
	store->next.parts[FS_PART_BOOT] =
		(struct fs_extent){ .last = began_ms, .mark = store->boot };
}

static int64_t age_ms(struct fs_extent boot, const struct fs_sweep *latest)
{
	if (!latest->id)
		return 0;
	if (boot.mark && boot.mark == fs_boot_id() && boot.last <= uptime_ms())
		return uptime_ms() - boot.last;
	return FS_MAX(fs_wall_ms() - latest->time_ms, 0);
}

int64_t fs_store_stopped_ms(const struct fs_store *store)
{
	return age_ms(store->ledger.parts[FS_PART_BOOT], &store->saved.sweep);
}

int fs_store_age(struct fs_store *store, const struct fs_sweep *latest, int64_t *ms,
		 struct fs_error *err)
{
	fs_store_begin_reading(store);
	*ms = age_ms(fs_store_extent(store, FS_PART_BOOT), latest);
	return fs_store_result(store, err);
}

#include "history/totals.h"

#include <stdlib.h>
#include <string.h>

static int fail(struct fs_totals *t)
{
	t->failed = true;
	return -ENOMEM;
}

int fs_totals_reserve(struct fs_totals *t, uint32_t slots)
{
	uint32_t size = (slots + FS_BLOCK_SLOTS - 1) / FS_BLOCK_SLOTS * FS_BLOCK_SLOTS;

	if (size <= t->size)
		return 0;
	for (unsigned c = 0; c < FS_COLUMN_COUNT; c++) {
		if (!t->column[c])
			continue;
		uint64_t *grown = reallocarray(t->column[c], size, sizeof(*grown));

		if (!grown)
			return fail(t);
		memset(grown + t->size, 0, (size - t->size) * sizeof(*grown));
		t->column[c] = grown;
	}
	t->size = size;
	return 0;
}

uint64_t *fs_totals_column(struct fs_totals *t, unsigned column)
{
	if (!t->column[column])
		t->column[column] = calloc(FS_MAX(t->size, 1), sizeof(uint64_t));
	if (!t->column[column])
		fail(t);
	return t->column[column];
}

int fs_totals_copy(struct fs_totals *to, const struct fs_totals *from)
{
	if (fs_totals_reserve(to, from->size))
		return -ENOMEM;
	for (unsigned c = 0; c < FS_COLUMN_COUNT; c++) {
		size_t copied = from->column[c] ? from->size : 0;

		if (!copied && !to->column[c])
			continue;
		if (!fs_totals_column(to, c))
			return -ENOMEM;
		if (copied)
			memcpy(to->column[c], from->column[c], copied * sizeof(uint64_t));
		memset(to->column[c] + copied, 0, (to->size - copied) * sizeof(uint64_t));
	}
	return 0;
}

void fs_totals_set(struct fs_totals *t, unsigned column, fs_id slot, uint64_t value)
{
	bool held = t->column[column] && slot < t->size;

	if (held || (value && !fs_totals_reserve(t, slot + 1) && fs_totals_column(t, column)))
		t->column[column][slot] = value;
}

void fs_totals_free(struct fs_totals *t)
{
	for (unsigned c = 0; c < FS_COLUMN_COUNT; c++)
		free(t->column[c]);
	*t = (struct fs_totals){ 0 };
}

static void add(struct fs_totals *t, unsigned column, fs_id slot, uint64_t value)
{
	fs_totals_set(t, column, slot, fs_totals_get(t, column, slot) + value);
}

void fs_totals_set_mask(struct fs_totals *t, enum fs_column column, fs_id slot,
			const struct fs_counter_set *set)
{
	for (unsigned group = 0; group < FS_COUNTER_WORDS; group++)
		fs_totals_set(t, group * FS_GROUP_COLUMNS + column, slot, set->words[group]);
}

static void add_to_mask(struct fs_totals *t, enum fs_column column, fs_id slot,
			const struct fs_counter_set *more)
{
	struct fs_counter_set set = fs_totals_mask(t, column, slot);

	fs_counter_set_unite(&set, more);
	fs_totals_set_mask(t, column, slot, &set);
}

/* What the device last gave. */
static uint64_t last_reading(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_counted(t, slot, id) +
	       fs_totals_get(t, fs_column_of(FS_COLUMN_OFFSET, id), slot);
}

/* Returns false if the reading is not believed. */
static bool take(struct fs_totals *t, fs_id slot, const struct fs_count *now, bool is_first)
{
	unsigned counted = fs_column_of(FS_COLUMN_COUNTED, now->id);
	unsigned offset = fs_column_of(FS_COLUMN_OFFSET, now->id);
	uint64_t before = last_reading(t, slot, now->id);

	if (now->value == before)
		return true;
	/* A full counter below the last reading stands in for a lost wide one. */
	if (!fs_count_is_plausible(now->id, now->value) || (now->value < before && now->saturated))
		return false;
	if (fs_counter_is_gauge(now->id)) {
		fs_totals_set(t, counted, slot, now->value);
	} else if (is_first) {
		fs_totals_set(t, fs_column_of(FS_COLUMN_INITIAL, now->id), slot, now->value);
		fs_totals_set(t, offset, slot, now->value);
	} else if (now->value < before) {
		add(t, counted, slot, now->value);
		add(t, offset, slot, -before);
	} else {
		add(t, counted, slot, now->value - before);
	}
	return true;
}

/* Of the counters that were `taken`, those in `saturated` are stuck now, and the others not. */
static void note_stuck(struct fs_totals *t, fs_id slot, const struct fs_counter_set *taken,
		       const struct fs_counter_set *saturated)
{
	struct fs_counter_set stuck = fs_totals_mask(t, FS_COLUMN_STUCK, slot), newly = *saturated;

	if (fs_counter_set_is_empty(&stuck) && fs_counter_set_is_empty(saturated))
		return;
	fs_counter_set_intersect(&newly, taken);
	struct fs_counter_set now = stuck;

	fs_counter_set_subtract(&now, taken);
	fs_counter_set_unite(&now, &newly);
	fs_counter_set_subtract(&newly, &stuck);
	fs_totals_set_mask(t, FS_COLUMN_STUCK, slot, &now);
	add(t, FS_COLUMN_TIMES_STUCK, slot, !fs_counter_set_is_empty(&newly));
	add_to_mask(t, FS_COLUMN_INEXACT, slot, &now);
	add_to_mask(t, FS_COLUMN_INEXACT_SINCE_CLEARED, slot, &now);
}

void fs_totals_update(struct fs_totals *t, fs_id slot, const struct fs_counters *reading,
		      int64_t time)
{
	struct fs_counter_set known = fs_totals_mask(t, FS_COLUMN_KNOWN, slot),
			      taken = reading->known;

	fs_for_each_count(now, reading)
		if (!take(t, slot, &now, !fs_counter_set_has(&known, now.id)))
			fs_counter_set_put(&taken, now.id, false);
	if (fs_counter_set_is_empty(&known))
		fs_totals_set(t, FS_COLUMN_CLEARED_AT, slot, time);
	fs_counter_set_unite(&known, &taken);
	fs_totals_set_mask(t, FS_COLUMN_KNOWN, slot, &known);
	fs_totals_set(t, FS_COLUMN_LAST_READ, slot, 0);
	note_stuck(t, slot, &taken, &reading->saturated);
}

void fs_totals_miss(struct fs_totals *t, fs_id slot, int64_t previous_time)
{
	if (fs_totals_fresh(t, slot))
		fs_totals_set(t, FS_COLUMN_LAST_READ, slot, FS_MAX(previous_time, 1));
}

void fs_totals_clear(struct fs_totals *t, fs_id slot, int64_t time)
{
	struct fs_counter_set known = fs_totals_mask(t, FS_COLUMN_KNOWN, slot);
	struct fs_counter_set stuck = fs_totals_mask(t, FS_COLUMN_STUCK, slot);

	fs_for_each_counter(id, &known)
		if (!fs_counter_is_gauge(id))
			fs_totals_set(t, fs_column_of(FS_COLUMN_CLEARED, id), slot,
				      fs_total(t, slot, id));
	fs_totals_set(t, FS_COLUMN_CLEARED_AT, slot, time);
	fs_totals_set_mask(t, FS_COLUMN_INEXACT_SINCE_CLEARED, slot, &stuck);
}

struct fs_counter_set fs_totals_nearly_full(const struct fs_totals *t, fs_id slot,
					    unsigned technology)
{
	struct fs_counter_set known = fs_totals_mask(t, FS_COLUMN_KNOWN, slot), full = { 0 };

	fs_for_each_counter(id, &known) {
		unsigned bits = fs_counter_bits(id, technology);
		uint64_t reading = last_reading(t, slot, id);

		if (bits < 64 && reading < FS_BIT(bits) && reading >= FS_BIT(bits) / 4 * 3 &&
		    !fs_counter_is_gauge(id))
			fs_counter_set_put(&full, id, true);
	}
	return full;
}

/* Gives `counters` those of the port, with the `saturated` mask, but no values yet. */
static bool shape(const struct fs_totals *t, fs_id slot, enum fs_column saturated,
		  struct fs_arena *arena, struct fs_counters *counters)
{
	struct fs_counter_set known = fs_totals_mask(t, FS_COLUMN_KNOWN, slot);

	counters->saturated = fs_totals_mask(t, saturated, slot);
	return fs_counters_shape(arena, counters, &known);
}

const struct fs_counters *fs_totals_counters(const struct fs_totals *t, fs_id slot,
					     struct fs_counter_buffer *result)
{
	struct fs_counters *counters = fs_counter_buffer_start(result);
	uint64_t *value = counters->values;

	shape(t, slot, FS_COLUMN_INEXACT, NULL, counters);
	fs_for_each_counter(id, &counters->known)
		*value++ = fs_total(t, slot, id);
	return counters;
}

const struct fs_counters *fs_totals_since_cleared(const struct fs_totals *t, fs_id slot,
						  struct fs_counter_buffer *result)
{
	struct fs_counters *counters = fs_counter_buffer_start(result);
	uint64_t *value = counters->values;

	shape(t, slot, FS_COLUMN_INEXACT_SINCE_CLEARED, NULL, counters);
	fs_for_each_counter(id, &counters->known)
		*value++ = fs_total(t, slot, id) -
			   fs_totals_get(t, fs_column_of(FS_COLUMN_CLEARED, id), slot);
	return counters;
}

bool fs_totals_mark(const struct fs_totals *t, fs_id slot, struct fs_arena *arena,
		    struct fs_mark *mark)
{
	if (!shape(t, slot, FS_COLUMN_STUCK, arena, &mark->counted))
		return false;
	uint64_t *value = mark->counted.values;

	fs_for_each_counter(id, &mark->counted.known)
		*value++ = fs_totals_counted(t, slot, id);
	mark->times_stuck = fs_totals_get(t, FS_COLUMN_TIMES_STUCK, slot);
	return true;
}

/* The port's counters without values. Those that were stuck then, now or between are saturated. */
static struct fs_counters *shape_growth(const struct fs_totals *t, fs_id slot,
					struct fs_counter_set stuck_then, uint64_t times_stuck_then,
					struct fs_counter_buffer *result)
{
	struct fs_counters *growth = fs_counter_buffer_start(result);
	bool stuck_between = times_stuck_then != fs_totals_get(t, FS_COLUMN_TIMES_STUCK, slot);

	/* All that are stuck now are inexact too. */
	shape(t, slot, stuck_between ? FS_COLUMN_INEXACT : FS_COLUMN_STUCK, NULL, growth);
	fs_counter_set_intersect(&stuck_then, &growth->known);
	fs_counter_set_unite(&growth->saturated, &stuck_then);
	return growth;
}

const struct fs_counters *fs_totals_since(const struct fs_totals *t, fs_id slot,
					  const struct fs_mark *mark,
					  struct fs_counter_buffer *result)
{
	struct fs_counters *growth =
		shape_growth(t, slot, mark->counted.saturated, mark->times_stuck, result);
	/* As a rule the port has the counters that it had, so each is at the same place. */
	bool same = !memcmp(&growth->known, &mark->counted.known, sizeof(growth->known));
	uint32_t place = 0;

	fs_for_each_counter(id, &growth->known) {
		uint64_t before =
			same ? mark->counted.values[place] : fs_counter_raw(&mark->counted, id);

		growth->values[place++] =
			fs_totals_counted(t, slot, id) - (fs_counter_is_gauge(id) ? 0 : before);
	}
	return growth;
}

const struct fs_counters *fs_totals_growth(const struct fs_totals *t,
					   const struct fs_totals *before, fs_id slot,
					   struct fs_counter_buffer *result)
{
	struct fs_counters *growth =
		shape_growth(t, slot, fs_totals_mask(before, FS_COLUMN_STUCK, slot),
			     fs_totals_get(before, FS_COLUMN_TIMES_STUCK, slot), result);
	uint64_t *value = growth->values;

	fs_for_each_counter(id, &growth->known)
		*value++ = fs_totals_counted(t, slot, id) -
			   (fs_counter_is_gauge(id) ? 0 : fs_totals_counted(before, slot, id));
	return growth;
}

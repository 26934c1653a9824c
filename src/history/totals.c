#include "history/totals.h"

#include <stdlib.h>
#include <string.h>

#include "model/link.h"

_Static_assert(FS_COUNTER_COUNT < 64, "a counter needs a bit and a column");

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

static void add_bits(struct fs_totals *t, unsigned column, fs_id slot, uint64_t bits)
{
	fs_totals_set(t, column, slot, fs_totals_get(t, column, slot) | bits);
}

static uint64_t known_counters(const struct fs_totals *t, fs_id slot)
{
	return fs_totals_mask(t, FS_COLUMN_KNOWN, slot);
}

void fs_totals_update(struct fs_totals *t, fs_id slot, const struct fs_counters *reading,
		      int64_t time)
{
	uint64_t known = known_counters(t, slot), taken = reading->known;
	uint64_t was_stuck = fs_totals_get(t, FS_COLUMN_STUCK, slot);

	for (uint64_t left = taken; left;) {
		enum fs_counter id = fs_next_counter(&left);
		uint64_t now = reading->value[id], before = fs_totals_reading(t, slot, id);

		if (now == before)
			continue;
		/* A full counter below the last reading stands in for a lost wide one. */
		if (fs_counter_reading(reading, id) == FS_IMPLAUSIBLE ||
		    (now < before && reading->saturated & FS_BIT(id))) {
			taken &= ~FS_BIT(id);
		} else if (id == FS_LINK_QUALITY) {
			fs_totals_set(t, FS_COLUMN_COUNTED + id, slot, now);
		} else if (!(known & FS_BIT(id))) {
			fs_totals_set(t, FS_COLUMN_INITIAL + id, slot, now);
			fs_totals_set(t, FS_COLUMN_OFFSET + id, slot, now);
		} else if (now < before) {
			add(t, FS_COLUMN_COUNTED + id, slot, now);
			add(t, FS_COLUMN_OFFSET + id, slot, -before);
		} else {
			add(t, FS_COLUMN_COUNTED + id, slot, now - before);
		}
	}
	uint64_t stuck = (reading->saturated & taken) | (was_stuck & ~taken);

	if (!known)
		fs_totals_set(t, FS_COLUMN_CLEARED_AT, slot, time);
	fs_totals_set(t, FS_COLUMN_KNOWN, slot, known | taken);
	fs_totals_set(t, FS_COLUMN_LAST_READ, slot, 0);
	fs_totals_set(t, FS_COLUMN_STUCK, slot, stuck);
	add(t, FS_COLUMN_TIMES_STUCK, slot, !!(stuck & ~was_stuck));
	add_bits(t, FS_COLUMN_INEXACT, slot, stuck);
	add_bits(t, FS_COLUMN_INEXACT_SINCE_CLEARED, slot, stuck);
}

void fs_totals_miss(struct fs_totals *t, fs_id slot, int64_t previous_time)
{
	if (fs_totals_fresh(t, slot))
		fs_totals_set(t, FS_COLUMN_LAST_READ, slot, FS_MAX(previous_time, 1));
}

void fs_totals_clear(struct fs_totals *t, fs_id slot, int64_t time)
{
	for (uint64_t left = known_counters(t, slot) & ~FS_BIT(FS_LINK_QUALITY); left;) {
		enum fs_counter id = fs_next_counter(&left);

		fs_totals_set(t, FS_COLUMN_CLEARED + id, slot, fs_total(t, slot, id));
	}
	fs_totals_set(t, FS_COLUMN_CLEARED_AT, slot, time);
	fs_totals_set(t, FS_COLUMN_INEXACT_SINCE_CLEARED, slot,
		      fs_totals_get(t, FS_COLUMN_STUCK, slot));
}

uint64_t fs_totals_nearly_full(const struct fs_totals *t, fs_id slot, unsigned technology)
{
	uint64_t full = 0;

	for (uint64_t left = known_counters(t, slot); left;) {
		enum fs_counter id = fs_next_counter(&left);
		const struct fs_counter_info *info = &fs_counter_info[id];
		unsigned bits = technology == FS_OMNI_PATH ? info->opa_bits : info->ib_bits;
		uint64_t reading = fs_totals_reading(t, slot, id);

		if (bits && bits < 64 && reading < FS_BIT(bits) && reading >= FS_BIT(bits) / 4 * 3)
			full |= FS_BIT(id);
	}
	return full;
}

void fs_totals_counters(const struct fs_totals *t, fs_id slot, struct fs_counters *counters)
{
	*counters = (struct fs_counters){ .known = known_counters(t, slot) };
	counters->saturated = fs_totals_get(t, FS_COLUMN_INEXACT, slot);
	for (uint64_t left = counters->known; left;) {
		enum fs_counter id = fs_next_counter(&left);

		counters->value[id] = fs_total(t, slot, id);
	}
}

void fs_totals_mark(const struct fs_totals *t, fs_id slot, struct fs_mark *mark)
{
	mark->counted.known = known_counters(t, slot);
	mark->counted.saturated = fs_totals_get(t, FS_COLUMN_STUCK, slot);
	mark->times_stuck = fs_totals_get(t, FS_COLUMN_TIMES_STUCK, slot);
	for (uint64_t left = mark->counted.known; left;) {
		enum fs_counter id = fs_next_counter(&left);

		mark->counted.value[id] = fs_totals_get(t, FS_COLUMN_COUNTED + id, slot);
	}
}

void fs_totals_since(const struct fs_totals *t, fs_id slot, const struct fs_mark *mark,
		     struct fs_counters *growth)
{
	uint64_t counts = mark->counted.known & ~FS_BIT(FS_LINK_QUALITY);

	*growth = (struct fs_counters){ .known = known_counters(t, slot) };
	growth->saturated = mark->counted.saturated | fs_totals_get(t, FS_COLUMN_STUCK, slot);
	if (mark->times_stuck != fs_totals_get(t, FS_COLUMN_TIMES_STUCK, slot))
		growth->saturated |= fs_totals_get(t, FS_COLUMN_INEXACT, slot);
	for (uint64_t left = growth->known; left;) {
		enum fs_counter id = fs_next_counter(&left);

		growth->value[id] = fs_totals_get(t, FS_COLUMN_COUNTED + id, slot) -
				    (counts & FS_BIT(id) ? mark->counted.value[id] : 0);
	}
}

void fs_totals_growth(const struct fs_totals *t, const struct fs_totals *before, fs_id slot,
		      struct fs_counters *growth)
{
	struct fs_mark mark;

	fs_totals_mark(before, slot, &mark);
	fs_totals_since(t, slot, &mark, growth);
}

#include "model/counters.h"

#include <assert.h>

enum { FIRST_ROOM = 4 };

uint64_t fs_counter_value(const struct fs_counters *c, enum fs_counter id)
{
	uint64_t value = fs_counter_raw(c, id);

	return fs_count_is_plausible(id, value) ? value : 0;
}

enum fs_reading fs_counter_reading(const struct fs_counters *c, enum fs_counter id)
{
	if (!fs_counter_is_known(c, id))
		return FS_UNKNOWN;
	if (!fs_count_is_plausible(id, fs_counter_raw(c, id)))
		return FS_IMPLAUSIBLE;
	return fs_counter_is_saturated(c, id) ? FS_AT_LEAST : FS_EXACT;
}

bool fs_counters_equal(const struct fs_counters *a, const struct fs_counters *b)
{
	return !memcmp(&a->known, &b->known, sizeof(a->known)) &&
	       (!a->count || !memcmp(a->values, b->values, a->count * sizeof(*a->values)));
}

bool fs_counters_have_kind(const struct fs_counters *c, unsigned technology, unsigned kinds)
{
	fs_for_each_count(count, c)
		if (fs_counter_kind(count.id, technology) & kinds)
			return true;
	return false;
}

bool fs_counters_reserve(struct fs_arena *arena, struct fs_counters *c, uint32_t count)
{
	if (count <= c->room)
		return true;
	assert(arena);
	uint64_t *values = FS_NEW(arena, uint64_t, count);

	if (!values)
		return false;
	if (c->count)
		memcpy(values, c->values, c->count * sizeof(*values));
	c->values = values;
	c->room = count;
	return true;
}

void fs_counters_put(struct fs_arena *arena, struct fs_counters *c, enum fs_counter id,
		     uint64_t value, bool saturated)
{
	uint32_t place = fs_counters_place(c, id);

	if (!fs_counter_set_has(&c->known, id)) {
		if (c->count == c->room &&
		    !fs_counters_reserve(arena, c, FS_MAX(2 * c->room, FIRST_ROOM)))
			return;
		if (place < c->count)
			memmove(c->values + place + 1, c->values + place,
				(c->count - place) * sizeof(*c->values));
		c->count++;
		fs_counter_set_put(&c->known, id, true);
	}
	c->values[place] = value;
	fs_counter_set_put(&c->saturated, id, saturated);
}

void fs_counters_improve(struct fs_arena *arena, struct fs_counters *c, enum fs_counter id,
			 uint64_t value, unsigned bits)
{
	bool exact = value != UINT64_MAX >> (64 - bits);
	uint64_t held = fs_counter_raw(c, id);

	if (!fs_counter_is_known(c, id) || value > held || (value == held && exact))
		fs_counters_set(arena, c, id, value, bits);
}

bool fs_counters_shape(struct fs_arena *arena, struct fs_counters *c,
		       const struct fs_counter_set *known)
{
	uint32_t count = 0;

	for (unsigned word = 0; word < FS_COUNTER_WORDS; word++)
		count += known->words[word] ? __builtin_popcountll(known->words[word]) : 0;
	if (!fs_counters_reserve(arena, c, count))
		return false;
	c->known = *known;
	c->count = count;
	fs_counter_set_intersect(&c->saturated, known);
	return true;
}

bool fs_counters_copy(struct fs_arena *arena, struct fs_counters *to,
		      const struct fs_counters *from)
{
	if (!fs_counters_reserve(arena, to, from->count))
		return false;
	to->known = from->known;
	to->saturated = from->saturated;
	to->count = from->count;
	if (from->count)
		memcpy(to->values, from->values, from->count * sizeof(*to->values));
	return true;
}

static bool is_worse(enum fs_counter id, uint64_t value, uint64_t other)
{
	if (fs_counter_info[id].lower_is_worse)
		return value < other;
	/* An implausible count is great, but must not hide errors that were truly counted. */
	uint64_t counted = fs_count_is_plausible(id, value) ? value : 0;
	uint64_t other_counted = fs_count_is_plausible(id, other) ? other : 0;

	return counted != other_counted ? counted > other_counted : value > other;
}

void fs_counters_merge(struct fs_arena *arena, struct fs_counters *into,
		       const struct fs_counters *from)
{
	fs_for_each_count(count, from)
		if (!fs_counter_is_known(into, count.id) ||
		    is_worse(count.id, count.value, fs_counter_raw(into, count.id)))
			fs_counters_put(arena, into, count.id, count.value, count.saturated);
}

void fs_counters_add(struct fs_arena *arena, struct fs_counters *sum,
		     const struct fs_counters *more)
{
	fs_for_each_count(count, more) {
		uint64_t total = fs_counter_raw(sum, count.id);
		bool saturated = count.saturated || fs_counter_is_saturated(sum, count.id);

		if (fs_counter_is_gauge(count.id)) {
			/* A port without a link has the level 0, which says nothing. */
			if (count.value && (!total || is_worse(count.id, count.value, total)))
				total = count.value;
		} else if (__builtin_add_overflow(total, count.value, &total)) {
			total = UINT64_MAX;
			saturated = true;
		}
		fs_counters_put(arena, sum, count.id, total, saturated);
	}
}

void fs_counters_forget(struct fs_counters *c, const struct fs_counter_set *set)
{
	uint32_t kept = 0;

	fs_for_each_count(count, c)
		if (!fs_counter_set_has(set, count.id))
			c->values[kept++] = count.value;
	c->count = kept;
	fs_counter_set_subtract(&c->known, set);
	fs_counter_set_subtract(&c->saturated, set);
}

void fs_counters_forget_all(struct fs_counters *c)
{
	*c = (struct fs_counters){ .values = c->values, .room = c->room };
}

const struct fs_counters *fs_counters_subtract(const struct fs_counters *now,
					       const struct fs_counters *before,
					       struct fs_counter_buffer *result)
{
	struct fs_counters *growth = fs_counter_buffer_start(result);

	fs_for_each_count(count, now) {
		if (!fs_counter_is_known(before, count.id))
			continue;
		uint64_t earlier = fs_counter_raw(before, count.id);
		bool starts_anew = count.value < earlier || fs_counter_is_gauge(count.id);

		fs_counters_put(NULL, growth, count.id, count.value - (starts_anew ? 0 : earlier),
				count.saturated);
	}
	return growth;
}

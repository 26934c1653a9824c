/* What the counters tell the time line: links that went down between two looks, and errors. */
#include <stdlib.h>

#include "perfmgr/figures.h"
#include "perfmgr/timeline_private.h"

static fs_id slot_of(const struct fs_timeline *t, fs_id end)
{
	return fs_port_list_find(t->port_list, fs_end_node(t, end)->guid,
				 fs_known_end(t, end)->port);
}

bool fs_end_was_read(const struct fs_timeline *t, fs_id end)
{
	return fs_totals_fresh(t->totals, slot_of(t, end));
}

bool fs_end_is_unread(const struct fs_timeline *t, fs_id end)
{
	return fs_totals_known(t->totals, slot_of(t, end)) && !fs_end_was_read(t, end);
}

static bool is_link_error(const struct fs_timeline *t, enum fs_counter id)
{
	return fs_counter_kind(id, t->technology) == FS_LINK_ERROR;
}

static uint64_t both_ends(const struct fs_timeline *t, const struct fs_totals *totals, fs_id link,
			  enum fs_counter id)
{
	return fs_totals_counted(totals, slot_of(t, 2 * link), id) +
	       fs_totals_counted(totals, slot_of(t, 2 * link + 1), id);
}

/* Of all error counters, at both ends. */
static uint64_t excused_errors(const struct fs_timeline *t, const struct fs_totals *totals,
			       fs_id link)
{
	fs_id near = slot_of(t, 2 * link), far = slot_of(t, 2 * link + 1);
	uint64_t sum = 0;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		unsigned column = fs_column_of(FS_COLUMN_EXCUSED, id);

		if (is_link_error(t, id))
			sum += fs_totals_get(totals, column, near) +
			       fs_totals_get(totals, column, far);
	}
	return sum;
}

static void note_downs(struct fs_timeline *t, fs_id end, uint64_t count)
{
	struct fs_known_link *link = &t->links[end / 2];

	if (t->now.clock_ms <= link->told_until_ms)
		return;
	fs_known_end(t, end)->downs += count;
	link->was_looked_at = false;
	fs_ledger_touch(t, end / 2);
}

static void note_errors(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];

	link->last_error_ms = t->now.clock_ms;
	if (link->before_errors || t->now.clock_ms <= link->errors_told_until_ms)
		return;
	link->before_errors = calloc(FS_COUNTER_COUNT, sizeof(*link->before_errors));
	t->failed |= !link->before_errors;
	for (enum fs_counter c = 0; link->before_errors && c < FS_COUNTER_COUNT; c++)
		link->before_errors[c] = is_link_error(t, c) ? both_ends(t, &t->counted, id, c) : 0;
	link->first_error = t->now;
	link->before_excused = excused_errors(t, &t->counted, id);
	fs_ledger_touch(t, id);
}

static void note_growth(struct fs_timeline *t, fs_id slot, enum fs_counter id, uint64_t growth)
{
	const struct fs_listed_port *port = &t->port_list->ports[slot];
	fs_id end = fs_ledger_end_at(t, port->guid, port->num);

	if (end == FS_NONE)
		return;
	if (id != FS_LINK_DOWNED)
		note_errors(t, end / 2);
	else if (!fs_known_end(t, end)->stale)
		note_downs(t, end, growth);
	else
		fs_ledger_activate(t, end / 2); /* the sweep then finds that it is stale no more */
}

static void keep_excused(struct fs_timeline *t, uint32_t slots)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		unsigned column = fs_column_of(FS_COLUMN_EXCUSED, id);

		if (!t->totals->column[column] || !is_link_error(t, id))
			continue;
		uint64_t *kept = fs_totals_column(&t->counted, column);

		t->failed |= !kept;
		if (kept)
			memcpy(kept, t->totals->column[column], slots * sizeof(*kept));
	}
}

void fs_timeline_count(struct fs_timeline *t)
{
	const struct fs_totals *now = t->totals;
	uint32_t slots = FS_MIN(now->size, t->port_list->count);
	struct fs_counter_set grown = { 0 };

	if (fs_totals_reserve(&t->counted, now->size)) {
		t->failed = true;
		return;
	}
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		unsigned column = fs_column_of(FS_COLUMN_COUNTED, id);

		/* A column exists only once some port has counted in it. */
		if (!now->column[column] || (id != FS_LINK_DOWNED && !is_link_error(t, id)))
			continue;
		const uint64_t *before = fs_totals_column(&t->counted, column);
		const uint64_t *after = now->column[column];

		t->failed |= !before;
		if (!before || !memcmp(before, after, slots * sizeof(*before)))
			continue;
		fs_counter_set_put(&grown, id, true);
		for (fs_id slot = 0; t->has_baseline && slot < slots; slot++)
			if (after[slot] > before[slot])
				note_growth(t, slot, id, after[slot] - before[slot]);
	}
	fs_for_each_counter(id, &grown) {
		unsigned column = fs_column_of(FS_COLUMN_COUNTED, id);

		memcpy(t->counted.column[column], now->column[column], slots * sizeof(uint64_t));
	}
	keep_excused(t, slots);
}

static uint64_t errors_so_far(const struct fs_timeline *t, fs_id link, enum fs_counter id)
{
	uint64_t before = t->links[link].before_errors[id];
	uint64_t now = is_link_error(t, id) ? both_ends(t, t->totals, link, id) : 0;

	return now > before ? now - before : 0;
}

static void add_sums(struct fs_timeline *t, const uint64_t counts[FS_COUNTER_COUNT])
{
	const char *separator = "";

	fs_json_object(&t->draft.details, "errors");
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		if (!counts[id])
			continue;
		fs_json_uint(&t->draft.details, fs_counter_info[id].key, counts[id]);
		fs_event_say(t, "%s%s %s", separator, fs_grouped(counts[id]).text,
			     fs_counter_words(id, counts[id]).text);
		separator = ", ";
	}
	fs_json_end(&t->draft.details);
}

static void add_counts(struct fs_timeline *t, fs_id link)
{
	uint64_t counts[FS_COUNTER_COUNT];

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		counts[id] = errors_so_far(t, link, id);
	add_sums(t, counts);
}

static void forget_errors(struct fs_known_link *link)
{
	free(link->before_errors);
	link->before_errors = NULL;
	link->errors_told = link->errors_may_be_excused = false;
}

void fs_errors_include(struct fs_timeline *t, fs_id link)
{
	if (!t->links[link].before_errors || t->links[link].errors_told)
		return;
	fs_event_say(t, ", with ");
	add_counts(t, link);
	forget_errors(&t->links[link]);
}

void fs_errors_excuse(struct fs_known_link *link)
{
	link->errors_may_be_excused = link->before_errors && !link->errors_told;
}

static bool are_all_excused(const struct fs_timeline *t, fs_id link)
{
	uint64_t errors = 0;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		errors += errors_so_far(t, link, id);
	return t->links[link].before_excused + errors <= excused_errors(t, t->totals, link);
}

void fs_errors_include_excused(struct fs_timeline *t)
{
	uint64_t counts[FS_COUNTER_COUNT] = { 0 };
	bool has_any = false;

	/* The places come in pairs, which are the ends of a link. */
	for (uint32_t i = 0; i < t->draft.place_count; i += 2) {
		fs_id end = fs_ledger_end_at(t, t->draft.places[i].guid, t->draft.places[i].port);

		if (end == FS_NONE || !t->links[end / 2].errors_may_be_excused)
			continue;
		t->links[end / 2].errors_may_be_excused = false;
		if (!are_all_excused(t, end / 2))
			continue;
		for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
			counts[id] += errors_so_far(t, end / 2, id);
		forget_errors(&t->links[end / 2]);
		has_any = true;
	}
	if (!has_any)
		return;
	fs_event_say(t, "; this explains ");
	add_sums(t, counts);
}

void fs_errors_tell_begin(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];

	link->errors_may_be_excused = false;
	if (!link->before_errors || link->errors_told)
		return;
	fs_event_begin(t, FS_EVENT_ERRORS_BEGAN, link->first_error);
	fs_event_add_link(t, 2 * id);
	fs_event_say(t, "errors began on %s: ", fs_known_link_name(t, id));
	add_counts(t, id);
	/* From these, the end gets its counts after a restart too. */
	fs_json_object(&t->draft.details, "earlier_errors");
	for (enum fs_counter c = 0; c < FS_COUNTER_COUNT; c++)
		if (link->before_errors[c])
			fs_json_uint(&t->draft.details, fs_counter_info[c].key,
				     link->before_errors[c]);
	fs_json_end(&t->draft.details);
	fs_event_finish(t);
	link->errors_told = true;
}

static bool may_hide_errors(const struct fs_timeline *t, fs_id id)
{
	return t->links[id].seen != FS_LINK_IS_DOWN &&
	       (fs_end_is_unread(t, 2 * id) || fs_end_is_unread(t, 2 * id + 1));
}

void fs_errors_tell_end(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];
	uint64_t quiet_ms = FS_MAX(t->now.clock_ms - link->last_error_ms, 0);

	if (!link->errors_told || t->is_replaying || quiet_ms < t->quiet_ms ||
	    may_hide_errors(t, id))
		return;
	fs_event_begin(t, FS_EVENT_ERRORS_ENDED, t->now);
	fs_event_add_link(t, 2 * id);
	fs_event_say(t, "no errors for %s on %s, after ", fs_figure_span(quiet_ms).text,
		     fs_known_link_name(t, id));
	add_counts(t, id);
	fs_json_uint(&t->draft.details, "quiet_ms", quiet_ms);
	fs_event_finish(t);
	forget_errors(link);
}

/* The list of a store's contents, and the journals. */
#include <inttypes.h>

#include "history/store_private.h"

/* A walk reads so much at a time, and holds no lock while the caller looks at it. */
enum { BATCH_ROWS = 256, BATCH_BYTES = 1 << 20, MAX_CELLS = 12 };

/* Roughly what a row's numbers take. */
enum { ROW_OVERHEAD = 48 };

#define JOURNAL(part, table, noun)                                                   \
	[(part)-FS_FIRST_JOURNAL] = { noun, "SELECT * FROM " table " WHERE id = ?1", \
				      "SELECT total(bytes) FROM " table              \
				      " WHERE id BETWEEN ?1 AND ?2",                 \
				      "DELETE FROM " table " WHERE id BETWEEN ?1 AND ?2" }

static const struct journal {
	const char *noun, *select, *weigh, *drop;
} journals[] = {
	JOURNAL(FS_PART_TOPOLOGIES, "topologies", "topology"),
	JOURNAL(FS_PART_EVENTS, "events", "event"),
	JOURNAL(FS_PART_RECORDS, "records", "record"),
	JOURNAL(FS_PART_READINGS, "readings", "reading"),
	JOURNAL(FS_PART_LASTING_READINGS, "lasting_readings", "lasting reading"),
	JOURNAL(FS_PART_CLOCK_STEPS, "clock_steps", "clock step"),
};

static bool is_plausible(int64_t number)
{
	return number >= 0 && number < FS_STORE_MAX_NUMBER;
}

struct fs_extent fs_store_extent(struct fs_store *store, enum fs_store_part part)
{
	if (store->version == 1)
		return fs_format_1_extent(store, part);
	sqlite3_stmt *row = FS_SQL(store, "SELECT * FROM contents WHERE part = ?1", part);
	struct fs_extent extent = { .first = -1 };

	if (fs_sql_row(store, row) && fs_sql_is_sound(store, row) &&
	    sqlite3_column_int64(row, 0) == part)
		extent = (struct fs_extent){ sqlite3_column_int64(row, 1),
					     sqlite3_column_int64(row, 2),
					     sqlite3_column_int64(row, 3),
					     sqlite3_column_int64(row, 4),
					     sqlite3_column_int64(row, 5) };
	sqlite3_reset(row);
	if (is_plausible(extent.first) && is_plausible(extent.last) && is_plausible(extent.rows) &&
	    is_plausible(extent.bytes))
		return extent;
	fs_store_damaged(store, "the list of contents");
	return (struct fs_extent){ .first = 1 };
}

int fs_store_conclude(struct fs_store *store, struct fs_error *err)
{
	for (unsigned part = 0; part < FS_PART_COUNT; part++) {
		struct fs_extent *e = &store->next.parts[part];

		/* Dropping a damaged row may have taken off too much. */
		e->bytes = FS_MAX(e->bytes, 0);
		e->rows = FS_MAX(e->rows, 0);
		if (memcmp(e, &store->ledger.parts[part], sizeof(*e)) != 0)
			fs_sql_run(store,
				   FS_SQL(store,
					  "REPLACE INTO contents VALUES (" FS_SEALED(
						  "?1, ?2, ?3, ?4, ?5, ?6") ")",
					  part, e->first, e->last, e->rows, e->bytes, e->mark));
	}
	int status = fs_store_result(store, err);

	if (!status)
		store->ledger = store->next;
	return status;
}

sqlite3_stmt *fs_journal_add(struct fs_store *store, enum fs_store_part part, const char *insert,
			     struct fs_journal_head head)
{
	struct fs_extent *extent = &store->next.parts[part];
	int64_t bytes = head.bytes + ROW_OVERHEAD;

	extent->last++;
	extent->mark = FS_MAX(extent->mark, head.time_ms);
	extent->bytes += bytes;
	store->next.written += bytes;
	return FS_SQL(store, insert, extent->last, extent->mark, bytes, head.time_ms,
		      head.clock_ms);
}

sqlite3_stmt *fs_journal_row(struct fs_store *store, enum fs_store_part part, int64_t id)
{
	const struct journal *journal = &journals[part - FS_FIRST_JOURNAL];
	sqlite3_stmt *row = FS_SQL(store, journal->select, id);

	if (fs_sql_row(store, row) && fs_sql_is_sound(store, row) &&
	    sqlite3_column_int64(row, FS_JOURNAL_ID) == id &&
	    is_plausible(sqlite3_column_int64(row, FS_JOURNAL_TIME)) &&
	    is_plausible(sqlite3_column_int64(row, FS_JOURNAL_CLOCK)))
		return row;
	sqlite3_reset(row);
	fs_store_damaged(store, "%s %" PRId64, journal->noun, id);
	return NULL;
}

void fs_journal_trim(struct fs_store *store, enum fs_store_part part, int64_t id)
{
	const struct journal *journal = &journals[part - FS_FIRST_JOURNAL];
	struct fs_extent *extent = &store->next.parts[part];
	int64_t bytes = fs_sql_run(store, FS_SQL(store, journal->weigh, extent->first, id));

	fs_sql_run(store, FS_SQL(store, journal->drop, extent->first, id));
	extent->first = id + 1;
	extent->bytes =
		id == extent->last ? 0 : extent->bytes - FS_MIN(FS_MAX(bytes, 0), extent->bytes);
}

int64_t fs_journal_find(struct fs_store *store, enum fs_store_part part, struct fs_extent extent,
			bool (*is_late)(sqlite3_stmt *row, const struct fs_bound *bound),
			const struct fs_bound *bound)
{
	int64_t low = extent.first, high = extent.last;

	for (int64_t reach = 1; low <= high && !store->status; reach = FS_MIN(2 * reach, high)) {
		int64_t id = FS_MAX(high - reach + 1, low + (high - low) / 2);
		sqlite3_stmt *row = fs_journal_row(store, part, id);

		if (!row || is_late(row, bound))
			high = id - 1;
		else
			low = id + 1;
		sqlite3_reset(row);
	}
	return low;
}

struct walk {
	struct fs_store *store;
	enum fs_store_part part;
	struct fs_bound begin, end;
	int64_t next_id, last_id;
	struct fs_arena arena;
	struct fs_cell *rows[BATCH_ROWS];
	unsigned count;
	size_t bytes;
};

static bool may_have_begun(sqlite3_stmt *row, const struct fs_bound *begin)
{
	return sqlite3_column_int64(row, FS_JOURNAL_MARK) >= begin->least_time_ms;
}

static void keep_row(struct walk *w, sqlite3_stmt *row)
{
	struct fs_cell *cells = FS_NEW(&w->arena, struct fs_cell, MAX_CELLS);

	for (int i = 0; cells && i < FS_MIN(sqlite3_column_count(row), MAX_CELLS); i++) {
		int type = sqlite3_column_type(row, i);

		if (type != SQLITE_TEXT && type != SQLITE_BLOB) {
			cells[i].number = sqlite3_column_int64(row, i);
			continue;
		}
		const void *bytes = sqlite3_column_blob(row, i);
		size_t size = bytes ? sqlite3_column_bytes(row, i) : 0;
		char *copy = fs_arena_alloc(&w->arena, size + 1);

		if (copy && size)
			memcpy(copy, bytes, size);
		cells[i] = (struct fs_cell){ .bytes = copy, .size = size };
		w->bytes += size;
	}
	w->rows[w->count++] = cells;
	if (w->arena.failed)
		fs_store_no_memory(w->store);
}

static void read_batch(struct walk *w)
{
	struct fs_store *store = w->store;
	/* The writer may have dropped the oldest since the last batch. */
	int64_t first = fs_store_extent(store, w->part).first;

	w->count = w->bytes = 0;
	w->next_id = FS_MAX(w->next_id, first);
	for (unsigned i = 0;
	     i < BATCH_ROWS && w->bytes < BATCH_BYTES && w->next_id <= w->last_id && !store->status;
	     i++) {
		sqlite3_stmt *row = fs_journal_row(store, w->part, w->next_id++);

		if (!row) {
			fs_store_forgive(store, "it is left out");
			continue;
		}
		int64_t time_ms = sqlite3_column_int64(row, FS_JOURNAL_TIME);
		int64_t clock_ms = sqlite3_column_int64(row, FS_JOURNAL_CLOCK);

		if (fs_bound_compare(&w->begin, time_ms, clock_ms) >= 0 &&
		    fs_bound_compare(&w->end, time_ms, clock_ms) <= 0)
			keep_row(w, row);
		sqlite3_reset(row);
	}
}

int fs_journal_walk(struct fs_store *store, enum fs_store_part part, struct fs_period period,
		    int64_t after_id, int (*visit)(void *context, const struct fs_cell *row),
		    void *context, struct fs_error *err)
{
	struct walk w = { store, part };

	fs_store_begin_reading(store);
	struct fs_extent extent = fs_store_extent(store, part);

	fs_store_bounds(store, period, &w.begin, &w.end);
	if (after_id >= extent.first)
		extent.first = FS_MIN(after_id, extent.last) + 1;
	w.next_id = period.begin_ms ? fs_journal_find(store, part, extent, may_have_begun, &w.begin)
				    : extent.first;
	w.last_id = extent.last;
	int status = fs_store_result(store, err);

	while (!status && w.next_id <= w.last_id) {
		fs_store_begin_reading(store);
		read_batch(&w);
		status = fs_store_result(store, err);
		for (unsigned i = 0; !status && i < w.count; i++) {
			int stop = visit(context, w.rows[i]);

			status = fs_store_result(store, err) ?: stop;
		}
		fs_arena_free(&w.arena);
	}
	return status;
}

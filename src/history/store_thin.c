/* Keeps the store under its size. */
#include <inttypes.h>
#include <stdio.h>

#include "history/store_private.h"

enum {
	PAGE = 4096,
	MAX_LOG = 4 << 20,
	MAX_STEPS = 64,	   /* in one commit, so that a lowered limit stalls no sweep */
	MAX_TRIMMED = 256, /* rows of a journal in one step */
};

/*
 * In percent of max-size. While a part is within its share it loses nothing, however full the store
 * is. Sweeps get all that these do not use. Records are limited by their number instead.
 */
static const unsigned share[FS_PART_COUNT] = {
	[FS_PART_TOPOLOGIES] = 20, [FS_PART_EVENTS] = 10,	   [FS_PART_HOOK_QUEUE] = 5,
	[FS_PART_READINGS] = 5,	   [FS_PART_LASTING_READINGS] = 5, [FS_PART_CLOCK_STEPS] = 1,
};

/* In percent of what the sweeps get. */
static const unsigned level_share[FS_SWEEP_LEVELS] = { 60, 30, 10 };

/* What the step under way drops, so that it can be passed over if it is damaged. */
struct victim {
	enum fs_store_part part;
	int64_t id;
};

static uint64_t file_bytes(struct fs_store *store)
{
	return fs_sql_run(store, FS_SQL(store, "PRAGMA page_count")) * PAGE;
}

uint64_t fs_store_used_bytes(struct fs_store *store)
{
	return file_bytes(store) - fs_sql_run(store, FS_SQL(store, "PRAGMA freelist_count")) * PAGE;
}

#define SWEEP_BEFORE_NEXT "id, time_ms, clock_ms, topology, level, bytes, key"

static void drop_sweep(struct fs_store *store, int64_t id)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT level, bytes FROM sweeps WHERE id = ?1", id);

	while (fs_sql_row(store, row)) {
		struct fs_extent *level =
			&store->next.parts[(unsigned)sqlite3_column_int(row, 0) % FS_SWEEP_LEVELS];

		level->bytes -=
			FS_MIN((uint64_t)sqlite3_column_int64(row, 1), (uint64_t)level->bytes);
	}
	fs_sql_run(store, FS_SQL(store, "DELETE FROM frames WHERE id >= ?1 AND id < ?2",
				 id << FS_FRAME_SHIFT, (id + 1) << FS_FRAME_SHIFT));
	if (!fs_sql_change(store, FS_SQL(store, "DELETE FROM sweeps WHERE id = ?1", id)))
		fs_store_damaged(store, "sweep %" PRId64, id);
	int64_t next =
		fs_sql_run(store, FS_SQL(store, "SELECT min(id) FROM sweeps WHERE id > ?1", id));

	if (id == store->next.parts[FS_PART_SWEEPS].first)
		store->next.parts[FS_PART_SWEEPS].first = next;
	/* A damaged row must not get a checksum that fits. */
	fs_sql_run(store, FS_SQL(store,
				 "UPDATE sweeps SET next = ?2, crc = crc(" SWEEP_BEFORE_NEXT
				 ", ?2, frames)"
				 " WHERE id = (SELECT max(id) FROM sweeps WHERE id < ?1)"
				 " AND crc = crc(" SWEEP_BEFORE_NEXT ", next, frames)",
				 id, next));
}

/*
 * The last sweep of the run that `id` is in, or 0 if that run is still being written. A delta needs
 * all before it back to its key, so a run goes from its end.
 */
static int64_t end_of_run(struct fs_store *store, int64_t id)
{
	if (id >= store->next.last_key)
		return 0;
	int64_t end = fs_sql_run(
		store, FS_SQL(store,
			      "SELECT max(id) FROM sweeps WHERE id < (SELECT id FROM sweeps"
			      " WHERE id > ?1 AND level ORDER BY id)",
			      id));

	if (end < id || end >= store->next.last_key)
		fs_store_damaged(store, "sweep %" PRId64, id);
	return store->status ? 0 : end;
}

/* The sweep to drop so as to shrink a level, or 0. The level's `first` is where to look from. */
static int64_t oldest_of_level(struct fs_store *store, enum fs_sweep_level level,
			       struct victim *victim)
{
	struct fs_extent *extent = &store->next.parts[level];

	if (extent->first > extent->last || store->status)
		return 0;
	*victim = (struct victim){ (enum fs_store_part)level, extent->first + FS_KEY_SPACING };
	int64_t oldest = fs_sql_run(
		store,
		FS_SQL(store,
		       "SELECT id FROM sweeps WHERE id BETWEEN ?1 AND ?2 AND level = ?3 LIMIT 1",
		       extent->first, extent->last, level));

	extent->first =
		oldest >= extent->first && oldest <= extent->last ? oldest : extent->last + 1;
	if (store->status || extent->first > extent->last)
		return 0;
	victim->id = oldest + FS_KEY_SPACING;
	return end_of_run(store, oldest);
}

static bool thin_sweeps(struct fs_store *store, struct victim *victim)
{
	struct victim chosen = { 0 };
	uint64_t worst = 0;

	for (unsigned level = 0; level < FS_SWEEP_LEVELS; level++) {
		uint64_t excess = store->next.parts[level].bytes / level_share[level];
		int64_t id = excess >= worst ? oldest_of_level(store, level, victim) : 0;

		if (id) {
			chosen = (struct victim){ level, id };
			worst = excess;
		}
	}
	if (!chosen.id || store->status)
		return false;
	*victim = chosen;
	drop_sweep(store, chosen.id);
	return true;
}

/* A whole topology goes with all the changes from it, and only after the sweeps that need them. */
static bool thin_topologies(struct fs_store *store, struct victim *victim)
{
	struct fs_extent *topologies = &store->next.parts[FS_PART_TOPOLOGIES];
	int64_t oldest = store->next.parts[FS_PART_SWEEPS].first;

	*victim = (struct victim){ FS_PART_TOPOLOGIES, topologies->first };
	int64_t kept = fs_sql_run(
		store, FS_SQL(store, "SELECT id FROM topologies WHERE id > ?1 AND base = 0 LIMIT 1",
			      topologies->first));

	if (kept <= topologies->first || kept > topologies->last) {
		store->next.whole_topology = 0;
		return false;
	}
	victim->id = kept - 1;
	if (fs_sql_run(store, FS_SQL(store, "SELECT topology >= ?2 FROM sweeps WHERE id = ?1",
				     oldest, kept)) ||
	    store->ledger.has_stuck_sweeps) {
		fs_journal_trim(store, FS_PART_TOPOLOGIES, kept - 1);
		return true;
	}
	*victim = (struct victim){ FS_PART_SWEEPS };
	int64_t id = end_of_run(store, oldest);

	if (id)
		drop_sweep(store, id);
	else
		store->next.wants_key = true;
	return id;
}

static bool thin_part(struct fs_store *store, enum fs_store_part part, int64_t allowed,
		      struct victim *victim)
{
	const struct fs_extent *extent = &store->next.parts[part];

	if (part == FS_PART_TOPOLOGIES)
		return thin_topologies(store, victim);
	if (part == FS_PART_HOOK_QUEUE) {
		*victim = (struct victim){ part };
		return fs_store_drop_oldest_hook_event(store);
	}
	int64_t rows = extent->last - extent->first + 1;

	if (rows <= 0)
		return false;
	int64_t too_many = (extent->bytes - allowed) / (extent->bytes / rows + 1);

	*victim = (struct victim){ part, extent->first + FS_MIN(too_many, MAX_TRIMMED - 1) };
	fs_journal_trim(store, part, victim->id);
	return true;
}

static bool thin_one(struct fs_store *store, uint64_t max_size, struct victim *victim)
{
	for (unsigned part = 0; part < FS_PART_COUNT; part++) {
		int64_t allowed = max_size / 100 * share[part];

		if (allowed && store->next.parts[part].bytes > allowed && !store->status &&
		    thin_part(store, part, allowed, victim))
			return true;
	}
	return thin_sweeps(store, victim);
}

/* What cannot be dropped stays in the file for good. */
static void pass_over(struct fs_store *store, struct victim victim)
{
	struct fs_extent *extent = &store->next.parts[victim.part];
	struct fs_error ignored;

	fs_store_begin(store);
	if (victim.part <= FS_PART_SWEEPS)
		store->next.has_stuck_sweeps = true;
	if (victim.part == FS_PART_HOOK_QUEUE)
		extent->bytes = 0;
	else if (victim.id)
		extent->first = FS_MIN(victim.id, extent->last) + 1;
	fs_store_conclude(store, &ignored);
}

static void limit_log(struct fs_store *store, uint64_t limit)
{
	char sql[64];

	if (limit == store->log_limit)
		return;
	snprintf(sql, sizeof(sql), "PRAGMA journal_size_limit = %" PRIu64, limit);
	sqlite3_exec(store->db, sql, NULL, NULL, NULL);
	sqlite3_wal_autocheckpoint(store->db, limit / PAGE);
	store->log_limit = limit;
}

void fs_store_thin(struct fs_store *store, uint64_t max_size)
{
	uint64_t log = FS_MIN(max_size / 16, MAX_LOG);
	/* The log overshoots by one transaction, and has an index beside it. */
	uint64_t reserve = 2 * log + 3 * store->ledger.most_written + 32 * PAGE;
	uint64_t budget = max_size - FS_MIN(reserve, max_size / 4 * 3);
	struct victim victim = { FS_PART_SWEEPS };
	struct fs_error err;

	limit_log(store, log);
	fs_store_begin(store);
	for (unsigned i = 0; i < MAX_STEPS && fs_store_used_bytes(store) > budget; i++) {
		if (!thin_one(store, max_size, &victim)) {
			store->next.wants_key = true;
			break;
		}
	}
	store->next.size = fs_store_used_bytes(store);
	if (file_bytes(store) > FS_MAX(budget, store->next.size) + store->next.most_written)
		fs_sql_run(store, FS_SQL(store, "PRAGMA incremental_vacuum(4096)"));
	int status = fs_store_conclude(store, &err);

	if (status)
		fs_store_notify(store, "thinning: %s", err.text);
	if (status == -EBADMSG)
		pass_over(store, victim);
}

/* Adds sweeps to the store, and thins the old ones. */
#include <inttypes.h>
#include <stdio.h>

#include "history/store_private.h"

enum {
	PAGE = 4096,
	SWEEP_OVERHEAD = 64, /* its row and index entries */
	MAX_LOG = 4 << 20,
	MAX_THINNED = 64, /* sweeps in one commit, so that a lowered limit stalls no sweep */
};

/* Of a full store, in percent. */
static const unsigned level_share[FS_SWEEP_LEVELS] = { 60, 30, 10 };

static int64_t newest(struct fs_store *store, enum fs_sweep_level level)
{
	return fs_sql_run(store,
			  FS_SQL(store, "SELECT max(id) FROM sweeps WHERE level = ?1", level));
}

static uint64_t file_bytes(struct fs_store *store)
{
	return fs_sql_run(store, FS_SQL(store, "PRAGMA page_count")) * PAGE;
}

static uint64_t used_bytes(struct fs_store *store)
{
	return file_bytes(store) - fs_sql_run(store, FS_SQL(store, "PRAGMA freelist_count")) * PAGE;
}

int fs_store_resume(struct fs_store *store, struct fs_error *err)
{
	struct fs_store_ledger *ledger = &store->ledger;
	struct fs_sweep latest;
	int status = fs_store_latest(store, &latest, err);

	if (status || !latest.id)
		return status;
	ledger->topology = latest.topology;
	ledger->last_lasting_key = newest(store, FS_SWEEP_LASTING_KEY);
	ledger->last_key = newest(store, FS_SWEEP_KEY);
	ledger->last_key = FS_MAX(ledger->last_key, ledger->last_lasting_key);
	for (unsigned level = 0; level < FS_SWEEP_LEVELS; level++)
		ledger->level_bytes[level] = fs_sql_run(
			store,
			FS_SQL(store, "SELECT total(bytes) FROM sweeps WHERE level = ?1", level));
	ledger->size = used_bytes(store);
	return fs_replay_seek(store, &store->saved, latest.id, err);
}

void fs_store_begin(struct fs_store *store)
{
	store->next = store->ledger;
	fs_sql_run(store, FS_SQL(store, "BEGIN IMMEDIATE"));
}

void fs_sql_bind_text(sqlite3_stmt *statement, int position, const char *text)
{
	if (statement)
		sqlite3_bind_text(statement, position, text, -1, SQLITE_STATIC);
}

static void run_with_blob(struct fs_store *store, sqlite3_stmt *insert, const void *bytes,
			  size_t size)
{
	if (insert)
		sqlite3_bind_blob64(insert, 2, bytes, size, SQLITE_STATIC);
	fs_sql_run(store, insert);
}

void fs_store_put_topology(struct fs_store *store, const void *bytes, size_t size)
{
	store->next.topology++;
	run_with_blob(store,
		      FS_SQL(store, "INSERT INTO topologies VALUES (?1, ?2)", store->next.topology),
		      bytes, size);
}

void fs_store_put_alarm(struct fs_store *store, const struct fs_alarm_row *alarm)
{
	sqlite3_stmt *insert = FS_SQL(store,
				      "REPLACE INTO alarms VALUES (?1, ?2, ?3, ?4, ?5, ?11, ?12, "
				      "?13, ?14, ?15, ?16, ?17, ?18, ?6, ?7, ?8, ?9, ?10)",
				      alarm->id, alarm->first_ms, alarm->last_ms, alarm->count,
				      alarm->severity, alarm->since_ms, alarm->ended_ms,
				      alarm->acked_ms, alarm->basis, alarm->is_mass);

	fs_sql_bind_text(insert, 11, alarm->kind);
	fs_sql_bind_text(insert, 12, alarm->summary);
	fs_sql_bind_text(insert, 13, alarm->evidence);
	fs_sql_bind_text(insert, 14, alarm->action);
	fs_sql_bind_text(insert, 15, alarm->key);
	fs_sql_bind_text(insert, 16, alarm->hosts);
	fs_sql_bind_text(insert, 17, alarm->note);
	fs_sql_bind_text(insert, 18, alarm->measurements);
	fs_sql_run(store, insert);
}

void fs_store_put_alarm_port(struct fs_store *store, const struct fs_alarm_row *port)
{
	sqlite3_stmt *insert =
		FS_SQL(store, "INSERT INTO alarm_ports VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)",
		       port->id, port->guid, port->port);

	fs_sql_bind_text(insert, 4, port->node);
	fs_sql_bind_text(insert, 5, port->port_key);
	fs_sql_bind_text(insert, 6, port->port_host);
	fs_sql_bind_text(insert, 7, port->port_measurements);
	fs_sql_run(store, insert);
}

void fs_store_drop_alarm_ports(struct fs_store *store, int64_t id)
{
	fs_sql_run(store, FS_SQL(store, "DELETE FROM alarm_ports WHERE alarm = ?1", id));
}

void fs_store_drop_alarm(struct fs_store *store, int64_t id)
{
	fs_sql_run(store, FS_SQL(store, "DELETE FROM alarms WHERE id = ?1", id));
	fs_store_drop_alarm_ports(store, id);
}

static void put_port_list(struct fs_store *store, const struct fs_port_list *port_list)
{
	for (fs_id slot = 0; slot < port_list->count; slot++) {
		const struct fs_listed_port *port = &port_list->ports[slot];

		if (!port->unsaved)
			continue;
		sqlite3_stmt *insert =
			FS_SQL(store, "REPLACE INTO ports VALUES (?1, ?2, ?3, ?4, ?5)", slot,
			       port->guid, port->num, port->type);

		fs_sql_bind_text(insert, 5, port->name);
		fs_sql_run(store, insert);
	}
}

static enum fs_sweep_level next_level(struct fs_store_ledger *ledger, int64_t id)
{
	if (ledger->last_key && !ledger->wants_key && id < ledger->last_key + FS_KEY_SPACING)
		return FS_SWEEP_DELTA;
	ledger->wants_key = false;
	ledger->last_key = id;
	if (ledger->last_lasting_key &&
	    id < ledger->last_lasting_key + FS_KEY_SPACING * FS_KEY_SPACING)
		return FS_SWEEP_KEY;
	ledger->last_lasting_key = id;
	return FS_SWEEP_LASTING_KEY;
}

static void put_sweep(struct fs_store *store, struct fs_sweep *sweep,
		      const struct fs_totals *totals)
{
	uint64_t bytes = SWEEP_OVERHEAD;

	sweep->id = store->saved.sweep.id + 1;
	sweep->topology = store->next.topology;
	sweep->level = next_level(&store->next, sweep->id);
	const struct fs_totals *before = sweep->level ? NULL : &store->saved.totals;

	for (uint32_t block = 0; !store->status && block < totals->size / FS_BLOCK_SLOTS; block++) {
		const void *frame;
		size_t size = 0;

		if (fs_frame_encode(&store->codec, totals, before, block, &frame, &size))
			fs_store_fail(store, -ENOMEM, "out of memory");
		else if (size)
			run_with_blob(store,
				      FS_SQL(store, "INSERT INTO frames VALUES (?1, ?2)",
					     (sweep->id << FS_FRAME_SHIFT) + block),
				      frame, size);
		bytes += size;
	}
	fs_sql_run(store,
		   FS_SQL(store, "INSERT INTO sweeps VALUES (?1, ?2, ?3, ?4, ?5, ?6)", sweep->id,
			  sweep->time_ms, sweep->clock_ms, sweep->topology, sweep->level, bytes));
	store->next.level_bytes[sweep->level] += bytes;
	store->next.largest_sweep = FS_MAX(store->next.largest_sweep, bytes);
}

static void drop_sweep(struct fs_store *store, int64_t id)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT level, bytes FROM sweeps WHERE id = ?1", id);

	while (fs_sql_row(store, row))
		store->next.level_bytes[(unsigned)sqlite3_column_int(row, 0) % FS_SWEEP_LEVELS] -=
			sqlite3_column_int64(row, 1);
	/* The sweeps of one topology are adjacent. */
	fs_sql_run(store,
		   FS_SQL(store,
			  "DELETE FROM topologies WHERE id = (SELECT topology FROM sweeps WHERE id "
			  "= ?1)"
			  " AND id IS NOT (SELECT topology FROM sweeps WHERE id > ?1 ORDER BY id)"
			  " AND id IS NOT (SELECT topology FROM sweeps WHERE id < ?1 ORDER BY id "
			  "DESC)",
			  id));
	fs_sql_run(store, FS_SQL(store, "DELETE FROM frames WHERE id >= ?1 AND id < ?2",
				 id << FS_FRAME_SHIFT, (id + 1) << FS_FRAME_SHIFT));
	fs_sql_run(store, FS_SQL(store, "DELETE FROM sweeps WHERE id = ?1", id));
}

/*
 * The sweep to drop so as to shrink a level, or 0. A delta needs all before it back to its key, so
 * a run of them goes from its end; and the run that is being written stays.
 */
static int64_t victim(struct fs_store *store, enum fs_sweep_level level)
{
	int64_t oldest = fs_sql_run(
		store, FS_SQL(store, "SELECT min(id) FROM sweeps WHERE level = ?1", level));

	if (!oldest || oldest >= store->next.last_key)
		return 0;
	return fs_sql_run(store,
			  FS_SQL(store,
				 "SELECT max(id) FROM sweeps WHERE id < (SELECT id FROM sweeps"
				 " WHERE id > ?1 AND +level ORDER BY id)",
				 oldest));
}

static bool thin_one(struct fs_store *store)
{
	int64_t chosen = 0;
	uint64_t worst = 0;

	for (unsigned level = 0; level < FS_SWEEP_LEVELS; level++) {
		uint64_t excess = store->next.level_bytes[level] / level_share[level];
		int64_t id = excess >= worst ? victim(store, level) : 0;

		if (id) {
			chosen = id;
			worst = excess;
		}
	}
	if (chosen)
		drop_sweep(store, chosen);
	return chosen;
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

static void thin(struct fs_store *store, uint64_t max_size)
{
	uint64_t log = FS_MIN(max_size / 16, MAX_LOG);
	/* The log overshoots by one transaction, and has an index beside it. */
	uint64_t reserve = 2 * log + 3 * store->next.largest_sweep + 32 * PAGE;
	uint64_t budget = max_size - FS_MIN(reserve, max_size / 4 * 3);

	limit_log(store, log);
	for (unsigned i = 0; i < MAX_THINNED && used_bytes(store) > budget; i++) {
		if (!thin_one(store)) {
			store->next.wants_key = true;
			break;
		}
	}
	store->next.size = used_bytes(store);
	if (file_bytes(store) > FS_MAX(budget, store->next.size) + store->next.largest_sweep)
		fs_sql_run(store, FS_SQL(store, "PRAGMA incremental_vacuum(4096)"));
}

int fs_store_commit(struct fs_store *store, struct fs_sweep *sweep, struct fs_port_list *port_list,
		    const struct fs_totals *totals, uint64_t max_size, struct fs_error *err)
{
	if (totals->failed)
		fs_store_fail(store, -ENOMEM, "out of memory");
	put_port_list(store, port_list);
	put_sweep(store, sweep, totals);
	thin(store, max_size);
	int status = fs_store_result(store, err);

	if (status) {
		/* On a full disk, emptying the log makes room for the next attempt. */
		sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
		return status;
	}
	for (fs_id slot = 0; slot < port_list->count; slot++)
		port_list->ports[slot].unsaved = false;
	store->ledger = store->next;
	store->saved.sweep = *sweep;
	if (fs_totals_copy(&store->saved.totals, totals))
		store->ledger.wants_key = true;
	return 0;
}

const struct fs_replay *fs_store_saved(const struct fs_store *store)
{
	return &store->saved;
}

uint64_t fs_store_size(const struct fs_store *store)
{
	return store->ledger.size;
}

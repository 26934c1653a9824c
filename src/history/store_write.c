/* Adds sweeps to the store, and takes up the work of an earlier writer. */
#include "history/events.h"
#include "history/store_private.h"
#include "model/tables.h"

enum { SWEEP_OVERHEAD = 64 /* its row */ };

/* After damage, totals go on from an earlier sweep: what devices counted since is still in them. */
static void recall_totals(struct fs_store *store)
{
	struct fs_extent sweeps = store->ledger.parts[FS_PART_SWEEPS];
	struct fs_sweep latest;
	struct fs_error err;

	for (int64_t back = 0; sweeps.last - back >= sweeps.first; back = 2 * back ?: 1) {
		int status = fs_replay_seek(store, &store->saved, sweeps.last - back, &err);

		if (!status && !back)
			return;
		if (!status)
			break;
		store->status = status;
		store->error = err;
		if (back && status == -EBADMSG)
			store->status = 0;
		else if (!fs_store_forgive(store, "the totals go on from an earlier sweep"))
			return;
		fs_totals_free(&store->saved.totals);
	}
	if (!fs_store_latest(store, &latest, &err))
		store->saved.sweep = latest;
	store->saved.sweep.id = sweeps.last;
	store->ledger.wants_key = true;
}

int fs_store_resume(struct fs_store *store, struct fs_error *err)
{
	struct fs_store_ledger *ledger = &store->ledger;

	store->boot = fs_boot_id();
	ledger->last_key =
		FS_MAX(ledger->parts[FS_SWEEP_KEY].last, ledger->parts[FS_SWEEP_LASTING_KEY].last);
	ledger->size = fs_store_used_bytes(store);
	int status = fs_store_result(store, err) ?: fs_store_mend(store, err);

	if (!status)
		recall_totals(store);
	return status ?: fs_store_result(store, err);
}

/* Recorders add to two journals, so where those end is known only within a transaction. */
static void catch_up(struct fs_store *store, enum fs_store_part part)
{
	if (store->status || store->version != FS_STORE_VERSION)
		return;
	struct fs_extent stored = fs_store_extent(store, part);
	bool is_recorder = store->lock_fd < 0;

	if (store->status == -EBADMSG && !is_recorder)
		store->status = 0; /* the daemon still knows what it wrote last */
	else if (!store->status && (is_recorder || stored.last > store->ledger.parts[part].last))
		store->ledger.parts[part] = stored;
}

void fs_store_begin(struct fs_store *store)
{
	fs_sql_run(store, FS_SQL(store, "BEGIN IMMEDIATE"));
	catch_up(store, FS_PART_EVENTS);
	catch_up(store, FS_PART_RECORDS);
	store->next = store->ledger;
	store->next.written = 0;
}

static enum fs_sweep_level next_level(struct fs_store_ledger *ledger, int64_t id)
{
	int64_t last_lasting_key = ledger->parts[FS_SWEEP_LASTING_KEY].last;

	if (ledger->last_key && !ledger->wants_key && id < ledger->last_key + FS_KEY_SPACING)
		return FS_SWEEP_DELTA;
	ledger->wants_key = false;
	ledger->last_key = id;
	if (last_lasting_key && id < last_lasting_key + FS_KEY_SPACING * FS_KEY_SPACING)
		return FS_SWEEP_KEY;
	return FS_SWEEP_LASTING_KEY;
}

void fs_list_frame(struct fs_out *list, uint32_t block, const void *frame, size_t size)
{
	uint8_t entry[FS_LISTED_FRAME] = { 0 };

	fs_put_le(entry, block, FS_BLOCK_BYTES);
	if (frame && size >= FS_CHECKSUM_BYTES)
		memcpy(entry + FS_BLOCK_BYTES, frame, FS_CHECKSUM_BYTES);
	fs_out_bytes(list, entry, sizeof(entry));
}

void fs_store_add_sweep(struct fs_store *store, const struct fs_sweep_row *row,
			const struct fs_out *frames)
{
	const struct fs_sweep *s = &row->sweep;
	struct fs_extent *all = &store->next.parts[FS_PART_SWEEPS],
			 *level = &store->next.parts[s->level];
	sqlite3_stmt *insert = FS_SQL(store,
				      "REPLACE INTO main.sweeps VALUES (" FS_SEALED(
					      "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9") ")",
				      s->id, s->time_ms, s->clock_ms, s->topology, s->level,
				      row->bytes, row->key, row->next);

	if (frames->error)
		fs_store_no_memory(store);
	fs_sql_bind_blob(insert, 9, frames->data, frames->used);
	fs_sql_run(store, insert);
	if (!all->last)
		all->first = s->id;
	all->last = level->last = s->id;
	all->mark = s->time_ms;
	level->bytes += row->bytes;
	store->next.written += row->bytes;
}

static void put_sweep(struct fs_store *store, struct fs_sweep *sweep,
		      const struct fs_totals *totals)
{
	struct fs_out frames = fs_out_open(FS_OUT_MEMORY);
	int64_t bytes = SWEEP_OVERHEAD;

	sweep->id = store->saved.sweep.id + 1;
	sweep->topology = store->next.parts[FS_PART_TOPOLOGIES].last;
	sweep->level = next_level(&store->next, sweep->id);
	const struct fs_totals *before = sweep->level ? NULL : &store->saved.totals;

	for (uint32_t block = 0; !store->status && block < totals->size / FS_BLOCK_SLOTS; block++) {
		const void *frame;
		size_t size = 0;

		if (fs_frame_encode(&store->codec, totals, before, block, &frame, &size))
			fs_store_no_memory(store);
		if (!size)
			continue;
		sqlite3_stmt *insert = FS_SQL(store, "REPLACE INTO frames VALUES (?1, ?2)",
					      (sweep->id << FS_FRAME_SHIFT) + block);

		fs_sql_bind_blob(insert, 2, frame, size);
		fs_sql_run(store, insert);
		fs_list_frame(&frames, block, frame, size);
		bytes += size + FS_LISTED_FRAME;
	}
	fs_store_add_sweep(
		store, &(struct fs_sweep_row){ *sweep, bytes, store->next.last_key, sweep->id + 1 },
		&frames);
	fs_out_close(&frames);
}

static int conclude(struct fs_store *store, struct fs_error *err)
{
	store->next.most_written = FS_MAX(store->next.most_written, store->next.written);
	int status = fs_store_conclude(store, err);

	fs_store_empty(&store->new_topology);
	if (!status)
		return 0;
	/* These describe rows that are not there now. */
	store->topology.id = store->ledger.whole_topology = 0;
	/* On a full disk, emptying the log makes room for the next attempt. */
	sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
	return status;
}

int fs_store_commit_events(struct fs_store *store, struct fs_error *err)
{
	return conclude(store, err);
}

int fs_store_commit(struct fs_store *store, struct fs_sweep *sweep, struct fs_port_list *port_list,
		    const struct fs_totals *totals, uint64_t max_size, struct fs_error *err)
{
	if (totals->failed)
		fs_store_no_memory(store);
	fs_store_put_ports(store, port_list);
	fs_store_save_topology(store, sweep);
	fs_store_put_step(store, &store->saved.sweep, sweep);
	fs_store_put_boot(store, sweep);
	put_sweep(store, sweep, totals);
	int status = conclude(store, err);

	if (status)
		return status;
	fs_store_thin(store, max_size);
	for (fs_id slot = 0; slot < port_list->count; slot++)
		port_list->ports[slot].unsaved = false;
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

/*
 * Topologies, with their forwarding tables. Most are stored as a change from an earlier one: the
 * snapshot's payload, compressed with that of its base as zstd's prefix.
 */
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "history/store_private.h"
#include "snapshot/snapshot.h"

enum {
	/* The base of the nth after a whole one lies 1, 4, 16 or 64 back: see base_of(). */
	RADIX = 4,
	WHOLE_EVERY = 256,
	MAX_DEPTH = 12, /* changes to apply, which follows from those two */
	/* Base and change must lie in one window of zstd's. */
	LEAST_WINDOW_LOG = 10,
	MOST_WINDOW_LOG = 30,
	MAX_PAYLOAD = 1 << (MOST_WINDOW_LOG - 1),
	CHANGE_LEVEL = 3,
	QUICKEST_LEVEL = -5, /* for a snapshot that is only handed over */
};

enum { BASE = FS_JOURNAL_OWN, POOL_SIZE, DATA };

/* The largest power of RADIX that divides its place. So few changes lie between any and the whole.
 */
static int64_t base_of(int64_t id, int64_t whole)
{
	int64_t back = 1;

	while ((id - whole) % (back * RADIX) == 0)
		back *= RADIX;
	return id - back;
}

static void fail_reading(struct fs_store *store, int status, int64_t id)
{
	if (status == -ENOMEM)
		fs_store_no_memory(store);
	else if (status)
		fs_store_damaged(store, "topology %" PRId64, id);
}

static int apply_change(struct fs_out *result, const struct fs_out *base, const void *change,
			size_t size)
{
	unsigned long long expected = ZSTD_getFrameContentSize(change, size);

	if (expected > MAX_PAYLOAD)
		return -EBADMSG;
	ZSTD_DCtx *context = ZSTD_createDCtx();
	int status = -ENOMEM;

	if (context && fs_out_make_room(result, expected) &&
	    !ZSTD_isError(ZSTD_DCtx_refPrefix(context, base->data, base->used))) {
		size_t got = ZSTD_decompressDCtx(context, result->data, expected, change, size);

		if (got == expected)
			result->used = got;
		if (ZSTD_getErrorCode(got) != ZSTD_error_memory_allocation)
			status = got == expected ? 0 : -EBADMSG;
	}
	ZSTD_freeDCtx(context);
	return status;
}

static void hold(struct fs_store *store, struct fs_plain_topology topology)
{
	fs_out_close(&store->topology.payload);
	store->topology = topology;
}

/* If the row is a change, its base is the one that is held. */
static void expand(struct fs_store *store, int64_t id)
{
	struct fs_plain_topology plain = { id, fs_out_open(FS_OUT_MEMORY) };
	sqlite3_stmt *row = fs_journal_row(store, FS_PART_TOPOLOGIES, id);
	struct fs_error ignored;

	if (!row)
		return;
	const void *data = sqlite3_column_blob(row, DATA);
	size_t size = sqlite3_column_bytes(row, DATA);

	plain.pool_size = sqlite3_column_int64(row, POOL_SIZE);
	int status = sqlite3_column_int64(row, BASE)
			     ? apply_change(&plain.payload, &store->topology.payload, data, size)
			     : fs_snapshot_unpack(&plain.payload, &plain.pool_size, data, size,
						  &ignored);

	sqlite3_reset(row);
	fail_reading(store, status, id);
	plain.id = status ? 0 : id;
	hold(store, plain);
}

/* Makes `store->topology` this one. */
static void load(struct fs_store *store, int64_t id)
{
	int64_t chain[MAX_DEPTH + 1];
	unsigned depth = 0;

	for (int64_t at = id; at && at != store->topology.id && !store->status;) {
		if (depth == FS_COUNT(chain)) {
			fail_reading(store, -EBADMSG, id);
			return;
		}
		sqlite3_stmt *row = fs_journal_row(store, FS_PART_TOPOLOGIES, at);

		chain[depth++] = at;
		at = row ? sqlite3_column_int64(row, BASE) : 0;
		sqlite3_reset(row);
	}
	while (depth && !store->status)
		expand(store, chain[--depth]);
}

int fs_store_topology(struct fs_store *store, int64_t id, struct fs_out *bytes,
		      struct fs_error *err)
{
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);

	fs_store_begin_reading(store);
	if (store->version > 1 && id < fs_store_extent(store, FS_PART_TOPOLOGIES).first)
		fs_store_fail(store, -ENODATA, "no longer holds that topology");
	sqlite3_stmt *row = fs_journal_row(store, FS_PART_TOPOLOGIES, id);
	bool is_change = row && sqlite3_column_int64(row, BASE);

	if (row && !is_change && sqlite3_column_blob(row, DATA))
		fs_out_bytes(bytes, sqlite3_column_blob(row, DATA),
			     sqlite3_column_bytes(row, DATA));
	else if (!is_change)
		fail_reading(store, sqlite3_errcode(store->db) == SQLITE_NOMEM ? -ENOMEM : -EBADMSG,
			     id);
	sqlite3_reset(row);
	if (is_change)
		load(store, id);
	if (is_change && !store->status) {
		if (fs_snapshot_pack(&file, &store->topology.payload, store->topology.pool_size,
				     QUICKEST_LEVEL))
			fs_out_bytes(bytes, file.data, file.used);
		else
			fs_store_no_memory(store);
	}
	if (bytes->error)
		fs_store_no_memory(store);
	fs_out_close(&file);
	return fs_store_result(store, err);
}

static bool is_after(sqlite3_stmt *row, const struct fs_bound *end)
{
	return fs_bound_compare(end, sqlite3_column_int64(row, FS_JOURNAL_TIME),
				sqlite3_column_int64(row, FS_JOURNAL_CLOCK)) > 0;
}

int fs_store_topology_at(struct fs_store *store, struct fs_period period, int64_t *id,
			 struct fs_error *err)
{
	struct fs_bound begin, end;

	fs_store_begin_reading(store);
	struct fs_extent extent = fs_store_extent(store, FS_PART_TOPOLOGIES);

	fs_store_bounds(store, period, &begin, &end);
	*id = fs_journal_find(store, FS_PART_TOPOLOGIES, extent, is_after, &end) - 1;
	if (*id < extent.first)
		*id = 0;
	return fs_store_result(store, err);
}

void fs_store_put_topology(struct fs_store *store, const void *bytes, size_t size)
{
	store->new_topology.used = 0;
	fs_out_bytes(&store->new_topology, bytes, size);
}

void fs_store_add_topology(struct fs_store *store, const struct fs_sweep *sweep, int64_t base,
			   const struct fs_out *data)
{
	sqlite3_stmt *insert = fs_journal_add(
		store, FS_PART_TOPOLOGIES,
		"REPLACE INTO main.topologies VALUES (" FS_SEALED(
			"?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8") ")",
		(struct fs_journal_head){ sweep->time_ms, sweep->clock_ms, data->used });

	if (data->error)
		fs_store_no_memory(store);
	fs_sql_bind_number(insert, 6, base);
	fs_sql_bind_number(insert, 7, base ? store->topology.pool_size : 0);
	fs_sql_bind_blob(insert, 8, data->data, data->used);
	fs_sql_run(store, insert);
}

/* False if it would take more than `most` bytes, or there is no memory for it. */
static bool make_change(struct fs_out *change, const struct fs_out *base, const struct fs_out *now,
			size_t most)
{
	int window_log = LEAST_WINDOW_LOG;

	if (base->used > MAX_PAYLOAD || now->used > MAX_PAYLOAD || !fs_out_make_room(change, most))
		return false;
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		return false;
	while (FS_BIT(window_log) < base->used + now->used)
		window_log++;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, CHANGE_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log);
	ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
	ZSTD_CCtx_refPrefix(context, base->data, base->used);
	size_t size = ZSTD_compress2(context, change->data, most, now->data, now->used);

	ZSTD_freeCCtx(context);
	change->used = ZSTD_isError(size) ? 0 : size;
	return change->used;
}

/* Whatever stands in the way of a change, the whole can still be stored. */
void fs_store_save_topology(struct fs_store *store, const struct fs_sweep *sweep)
{
	const struct fs_out *file = &store->new_topology;
	int64_t id = store->next.parts[FS_PART_TOPOLOGIES].last + 1,
		whole = store->next.whole_topology;
	struct fs_plain_topology plain = { id, fs_out_open(FS_OUT_MEMORY) };
	struct fs_out change = fs_out_open(FS_OUT_MEMORY);
	struct fs_error ignored;

	if (file->error)
		fs_store_no_memory(store);
	if (!file->used || store->status)
		return;
	if (fs_snapshot_unpack(&plain.payload, &plain.pool_size, file->data, file->used, &ignored))
		plain.id = 0;
	int64_t base = plain.id && whole >= store->next.parts[FS_PART_TOPOLOGIES].first &&
				       id - whole < WHOLE_EVERY
			       ? base_of(id, whole)
			       : 0;

	load(store, base);
	if (fs_store_forgive(store, "the next is stored whole") ||
	    (base &&
	     !make_change(&change, &store->topology.payload, &plain.payload, file->used / 2)))
		base = 0;
	hold(store, plain);
	fs_store_add_topology(store, sweep, base, base ? &change : file);
	if (!base)
		store->next.whole_topology = plain.id;
	fs_out_close(&change);
}

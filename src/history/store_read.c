/* Finds sweeps in the store, and replays them. */
#include <inttypes.h>

#include "history/store_private.h"
#include "util/cursor.h"

enum { HOUR_MS = 3600 * 1000, BLOCKS = FS_MAX_PORT_SLOTS / FS_BLOCK_SLOTS };

/* The columns of the table. */
enum { ID, TIME, CLOCK, TOPOLOGY, LEVEL, BYTES, KEY, NEXT, FRAMES };

static void damaged(struct fs_store *store, int64_t id)
{
	fs_store_damaged(store, "sweep %" PRId64, id);
}

struct fs_sweep_row fs_sweep_row_read(struct fs_store *store, sqlite3_stmt *row)
{
	struct fs_sweep_row s = {
		{ sqlite3_column_int64(row, ID), sqlite3_column_int64(row, TIME),
		  sqlite3_column_int64(row, CLOCK), sqlite3_column_int64(row, TOPOLOGY),
		  sqlite3_column_int(row, LEVEL) },
		.bytes = sqlite3_column_int64(row, BYTES),
		.key = sqlite3_column_int64(row, KEY),
		.next = sqlite3_column_int64(row, NEXT),
	};

	if (s.sweep.id > 0 && s.sweep.id < FS_STORE_MAX_SWEEP && s.next > s.sweep.id &&
	    s.key <= s.sweep.id && (uint64_t)s.sweep.clock_ms < FS_STORE_MAX_NUMBER &&
	    (uint64_t)s.sweep.time_ms < FS_STORE_MAX_NUMBER &&
	    (uint64_t)s.bytes < FS_STORE_MAX_NUMBER && s.sweep.level < FS_SWEEP_LEVELS)
		return s;
	damaged(store, s.sweep.id);
	return (struct fs_sweep_row){ 0 };
}

static void begin(struct fs_store *store)
{
	fs_store_begin_reading(store);
	store->sweeps = fs_store_extent(store, FS_PART_SWEEPS);
}

/*
 * The last sweep whose number is at most `id`, or zeros. Its link to the next proves that it is,
 * whatever state SQLite's tree is in. Its list of frames goes to `store->frame_list`.
 */
static struct fs_sweep_row sweep_up_to(struct fs_store *store, int64_t id)
{
	struct fs_sweep_row s = { 0 };

	id = FS_MIN(id, store->sweeps.last);
	if (id < store->sweeps.first)
		return s;
	sqlite3_stmt *row =
		FS_SQL(store, "SELECT * FROM sweeps WHERE id <= ?1 ORDER BY id DESC LIMIT 1", id);

	store->frame_list.used = 0;
	if (fs_sql_row(store, row) && fs_sql_is_sound(store, row)) {
		s = fs_sweep_row_read(store, row);
		if (sqlite3_column_blob(row, FRAMES))
			fs_out_bytes(&store->frame_list, sqlite3_column_blob(row, FRAMES),
				     sqlite3_column_bytes(row, FRAMES));
	}
	sqlite3_reset(row);
	if (store->frame_list.error) {
		fs_store_no_memory(store);
		fs_store_empty(&store->frame_list);
	}
	if (!s.sweep.id || s.sweep.id > id || s.next <= id)
		fs_store_damaged(store, "sweep %" PRId64 ", or the last before it,", id);
	return store->status ? (struct fs_sweep_row){ 0 } : s;
}

static struct fs_sweep_row sweep_numbered(struct fs_store *store, int64_t id)
{
	struct fs_sweep_row s = sweep_up_to(store, id);

	if (s.sweep.id != id || !id)
		damaged(store, id);
	return s;
}

enum likely { NEAR_FIRST, NEAR_LAST };

/*
 * The last sweep from `low` to `high` that is not after the bound, or zeros. It looks first where
 * that is likely, so that damage far from there does not matter.
 */
static struct fs_sweep_row search(struct fs_store *store, int64_t low, int64_t high,
				  const struct fs_bound *bound, enum likely likely)
{
	struct fs_sweep_row found = { 0 };

	low = FS_MAX(low, store->sweeps.first);
	high = FS_MIN(high, store->sweeps.last);
	for (int64_t reach = 1; low <= high && !store->status; reach = FS_MIN(2 * reach, high)) {
		int64_t middle = low + (high - low) / 2;
		int64_t id = likely == NEAR_LAST ? FS_MAX(high - reach + 1, middle)
						 : FS_MIN(low + reach - 1, middle);
		struct fs_sweep_row s = sweep_up_to(store, id);

		if (fs_bound_compare(bound, s.sweep.time_ms, s.sweep.clock_ms) > 0) {
			high = s.sweep.id - 1;
		} else {
			found = s;
			low = s.next;
		}
	}
	return found;
}

/* Just before that reading of the steady clock. */
static struct fs_bound before_clock(int64_t clock_ms)
{
	return (struct fs_bound){ clock_ms, clock_ms };
}

int fs_store_latest(struct fs_store *store, struct fs_sweep *sweep, struct fs_error *err)
{
	begin(store);
	*sweep = sweep_up_to(store, INT64_MAX).sweep;
	return fs_store_result(store, err);
}

static int fail_outside(struct fs_store *store, struct fs_error *err)
{
	struct fs_sweep oldest = sweep_up_to(store, store->sweeps.first).sweep;
	struct fs_sweep latest = sweep_up_to(store, INT64_MAX).sweep;

	if (!latest.id)
		fs_store_fail(store, -ENODATA, "holds no sweep yet");
	return fs_store_result(store, err)
		       ?: fs_fail(err, -ENODATA,
				  "%s has no sweep in that period; it runs from %s to %s",
				  store->path, fs_time_local(oldest.time_ms).text,
				  fs_time_local(latest.time_ms).text);
}

int fs_store_period(struct fs_store *store, struct fs_period period, struct fs_sweep *first,
		    struct fs_sweep *last, struct fs_error *err)
{
	struct fs_bound from, to;

	begin(store);
	fs_store_bounds(store, period, &from, &to);
	struct fs_sweep_row end = search(store, 0, INT64_MAX, &to, NEAR_LAST);
	int end_to_begin = fs_bound_compare(&from, end.sweep.time_ms, end.sweep.clock_ms);

	*first = *last = end.sweep;
	if (!last->id || (end_to_begin < 0 && last->id == store->sweeps.last))
		return fail_outside(store, err);
	/* A period between two sweeps is part of what the later one counted. */
	if (end_to_begin <= 0 && last->id < store->sweeps.last) {
		*last = sweep_numbered(store, end.next).sweep;
		return fs_store_result(store, err);
	}
	if (!period.begin_ms)
		from = before_clock(last->clock_ms - HOUR_MS + 1);
	*first = search(store, 0, last->id - 1, &from, NEAR_LAST).sweep;
	if (!first->id)
		*first = sweep_numbered(store, store->sweeps.first).sweep;
	return fs_store_result(store, err);
}

/* `checksum` is what the sweep has listed; NULL in format 1. */
static void apply_frame(struct fs_store *store, struct fs_replay *replay, uint32_t block,
			const uint8_t *checksum)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT data FROM frames WHERE id = ?1",
				   (replay->sweep.id << FS_FRAME_SHIFT) + block);
	int status = -EBADMSG;

	if (fs_sql_row(store, row)) {
		const void *frame = sqlite3_column_blob(row, 0);
		size_t size = sqlite3_column_bytes(row, 0);

		if (!frame && sqlite3_errcode(store->db) == SQLITE_NOMEM)
			status = -ENOMEM;
		else if (!frame || size < FS_CHECKSUM_BYTES || block >= BLOCKS)
			status = -EBADMSG;
		else if (!checksum || !memcmp(frame, checksum, FS_CHECKSUM_BYTES))
			status = fs_frame_apply(&store->codec, &replay->totals, block, frame, size);
	}
	sqlite3_reset(row);
	if (status == -ENOMEM)
		fs_store_no_memory(store);
	else if (status)
		damaged(store, replay->sweep.id);
}

/* The highest block goes first, so that the totals grow only once. */
static void apply_frames(struct fs_store *store, struct fs_replay *replay)
{
	const struct fs_out *list = &store->frame_list;
	uint32_t wanted = replay->block_count;

	if (store->version == 1)
		fs_format_1_list_frames(store, replay->sweep.id, false, &store->frame_list);
	for (size_t i = list->used / FS_LISTED_FRAME; i-- && !store->status;) {
		struct fs_cursor c = { (const uint8_t *)list->data + i * FS_LISTED_FRAME,
				       FS_LISTED_FRAME };
		uint32_t block = fs_take_le(&c, FS_BLOCK_BYTES);

		while (replay->blocks && wanted && replay->blocks[wanted - 1] > block)
			wanted--;
		if (!replay->blocks || (wanted && replay->blocks[wanted - 1] == block))
			apply_frame(store, replay, block, store->version == 1 ? NULL : c.at);
	}
}

static void apply(struct fs_store *store, struct fs_replay *replay, int64_t id)
{
	static const struct fs_totals nothing;
	struct fs_sweep sweep = sweep_numbered(store, id).sweep;

	if (store->status)
		return;
	if (sweep.level != FS_SWEEP_DELTA)
		fs_totals_copy(&replay->totals, &nothing);
	else if (id != replay->sweep.id + 1)
		damaged(store, id);
	replay->sweep = sweep;
	store->codec.skip_first = replay->skip_first;
	store->codec.skip_last = replay->skip_last;
	store->codec.only_peers = replay->only_peers;
	apply_frames(store, replay);
}

static void move_to(struct fs_store *store, struct fs_replay *replay, struct fs_sweep_row target)
{
	if (target.key > replay->sweep.id || target.sweep.id < replay->sweep.id)
		apply(store, replay, target.key);
	while (!store->status && replay->sweep.id < target.sweep.id)
		apply(store, replay, replay->sweep.id + 1);
	/* Half a sweep may have been added, so the next move must start from a key. */
	if (store->status)
		replay->sweep.id = 0;
}

void fs_replay_choose(struct fs_replay *replay, uint32_t *wanted, uint32_t count)
{
	replay->blocks = wanted;
	replay->block_count = 0;
	for (uint32_t block = 0; block < count; block++)
		if (wanted[block])
			wanted[replay->block_count++] = block;
}

int fs_replay_seek(struct fs_store *store, struct fs_replay *replay, int64_t id,
		   struct fs_error *err)
{
	begin(store);
	struct fs_sweep_row target = sweep_up_to(store, id);

	if (target.sweep.id)
		move_to(store, replay, target);
	else
		fs_store_fail(store, -ENODATA, "no longer holds that sweep");
	return fs_store_result(store, err);
}

int fs_replay_seek_near(struct fs_store *store, struct fs_replay *replay,
			const struct fs_sweep *sweep, struct fs_error *err)
{
	begin(store);
	int64_t key_id = sweep_up_to(store, sweep->id).key;
	struct fs_sweep key = sweep_up_to(store, key_id).sweep;

	return fs_store_result(store, err)
		       ?: fs_replay_seek(store, replay,
					 key.topology == sweep->topology ? key.id : sweep->id, err);
}

int fs_replay_advance(struct fs_store *store, struct fs_replay *replay, int64_t clock_ms,
		      int64_t last_id, struct fs_error *err)
{
	struct fs_bound bound = before_clock(clock_ms);

	begin(store);
	struct fs_sweep_row early =
		search(store, replay->sweep.id + 1, last_id, &bound, NEAR_FIRST);
	int64_t after = FS_MAX(early.sweep.id, replay->sweep.id);
	struct fs_sweep_row target = sweep_up_to(store, FS_MIN(after + 1, last_id));

	/* Sweeps have been thinned here. */
	if (target.sweep.id <= after)
		target = sweep_up_to(store, FS_MIN(target.next ?: store->sweeps.first, last_id));
	bool moves = target.sweep.id > replay->sweep.id;

	if (moves)
		move_to(store, replay, target);
	return fs_store_result(store, err) ?: moves;
}

/*
 * The physical layer. A block's row names its newest readings, and each of those the one before, so
 * one port's series is found without an index, and without reading those of other blocks.
 */
#include <inttypes.h>
#include <math.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "history/phy_log.h"
#include "history/phy_series.h"
#include "history/store_private.h"
#include "util/array.h"

/* The columns of `phy_blocks`, and those of the two journals. */
enum { BLOCK, FIRST_HEAD, ROUND = FIRST_HEAD + FS_PHY_TIERS, TIME, CLOCK, NOTE, RECORDS };
enum { ROW_BLOCK = FS_JOURNAL_OWN, ROW_PREVIOUS, ROW_DATA };

/* A row has a plane of flags, and two for each figure. A later release may have more figures. */
enum { PLANES = 1 + 2 * FS_PHY_FIGURES, MOST_PLANES = 65, ZSTD_LEVEL = 3 };
enum { MOST_BLOCKS = FS_MAX_PORT_SLOTS / FS_BLOCK_SLOTS };

#define ROW_VALUES " VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8") ")"

static const struct {
	enum fs_store_part part;
	const char *insert;
} tiers[FS_PHY_TIERS] = {
	{ FS_PART_READINGS, "REPLACE INTO readings" ROW_VALUES },
	{ FS_PART_LASTING_READINGS, "REPLACE INTO lasting_readings" ROW_VALUES },
};

/* Returns its id. */
static int64_t put_row(struct fs_store *store, enum fs_phy_tier tier, uint32_t block,
		       int64_t previous, const struct fs_phy_row *row)
{
	uint8_t planes[PLANES][FS_BLOCK_SLOTS], packed[ZSTD_COMPRESSBOUND(sizeof(planes))];

	for (unsigned place = 0; place < FS_BLOCK_SLOTS; place++) {
		planes[0][place] = row->is_after_change[place];
		for (unsigned id = 0; id < FS_PHY_FIGURES; id++) {
			planes[1 + 2 * id][place] = row->codes[id][place] & 0xff;
			planes[2 + 2 * id][place] = row->codes[id][place] >> 8;
		}
	}
	size_t size = ZSTD_compress(packed, sizeof(packed), planes, sizeof(planes), ZSTD_LEVEL);

	if (ZSTD_isError(size)) {
		fs_store_no_memory(store);
		return previous;
	}
	sqlite3_stmt *insert =
		fs_journal_add(store, tiers[tier].part, tiers[tier].insert,
			       (struct fs_journal_head){ row->time_ms, row->clock_ms, size });

	fs_sql_bind_number(insert, 1 + ROW_BLOCK, block);
	fs_sql_bind_number(insert, 1 + ROW_PREVIOUS, previous);
	fs_sql_bind_blob(insert, 1 + ROW_DATA, packed, size);
	fs_sql_run(store, insert);
	return store->next.parts[tiers[tier].part].last;
}

static void put_block(struct fs_store *store, uint32_t number, struct fs_phy_block *block,
		      struct fs_out *packed)
{
	for (enum fs_phy_tier tier = 0; tier < FS_PHY_TIERS; tier++)
		block->next_heads[tier] = block->unsaved_rows[tier]
						  ? put_row(store, tier, number, block->heads[tier],
							    block->unsaved_rows[tier])
						  : block->heads[tier];
	if (fs_phy_block_pack(block, packed))
		fs_store_no_memory(store);
	sqlite3_stmt *insert = FS_SQL(
		store, "REPLACE INTO phy_blocks" ROW_VALUES, number, block->next_heads[FS_PHY_EACH],
		block->next_heads[FS_PHY_HOURLY], block->round_ms, block->time_ms, block->clock_ms);

	fs_sql_bind_text(insert, 1 + NOTE, block->note);
	fs_sql_bind_blob(insert, 1 + RECORDS, packed->data, packed->used);
	fs_sql_run(store, insert);
	store->next.written += packed->used;
}

void fs_store_put_phy(struct fs_store *store, struct fs_phy_log *log)
{
	struct fs_extent *extent = &store->next.parts[FS_PART_PHY_BLOCKS];
	struct fs_out packed = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t i = 0; i < log->block_count && !store->status; i++) {
		/* Blocks have no gaps, so that their count proves them. */
		log->blocks[i]->unsaved |= i >= extent->rows;
		if (log->blocks[i]->unsaved)
			put_block(store, i, log->blocks[i], &packed);
	}
	extent->rows = FS_MAX(extent->rows, log->block_count);
	fs_out_close(&packed);
}

static void fail_block(struct fs_store *store, uint32_t block)
{
	fs_store_damaged(store, "block %u of the physical layer", block);
}

/* The statement, standing on that row; or NULL, and a failure. The caller resets it. */
static sqlite3_stmt *block_row(struct fs_store *store, uint32_t block)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT * FROM phy_blocks WHERE block = ?1", block);
	bool is_sound = fs_sql_row(store, row) && fs_sql_is_sound(store, row) &&
			sqlite3_column_int64(row, BLOCK) == block;

	for (int column = FIRST_HEAD; is_sound && column <= CLOCK; column++)
		is_sound = (uint64_t)sqlite3_column_int64(row, column) < FS_STORE_MAX_NUMBER;
	if (is_sound)
		return row;
	sqlite3_reset(row);
	fail_block(store, block);
	return NULL;
}

static uint32_t count_blocks(struct fs_store *store)
{
	int64_t rows = fs_store_extent(store, FS_PART_PHY_BLOCKS).rows;

	return FS_MIN(FS_MAX(rows, 0), MOST_BLOCKS);
}

static void load_block(struct fs_store *store, struct fs_phy_log *log, uint32_t number,
		       struct fs_phy_block *block)
{
	sqlite3_stmt *row = block_row(store, number);

	if (!row)
		return;
	for (int tier = 0; tier < FS_PHY_TIERS; tier++)
		block->heads[tier] = sqlite3_column_int64(row, FIRST_HEAD + tier);
	block->round_ms = sqlite3_column_int64(row, ROUND);
	block->time_ms = sqlite3_column_int64(row, TIME);
	block->clock_ms = sqlite3_column_int64(row, CLOCK);
	const char *note = fs_sql_text(store, row, NOTE);
	const void *records = sqlite3_column_blob(row, RECORDS);
	int status = fs_phy_block_unpack(log, block, records, sqlite3_column_bytes(row, RECORDS),
					 store->lock_fd >= 0);

	block->note = *note ? fs_phy_log_text(log, note) : NULL;
	sqlite3_reset(row);
	if (status == -ENOMEM)
		fs_store_no_memory(store);
	else if (status)
		fail_block(store, number);
}

int fs_store_load_phy(struct fs_store *store, struct fs_phy_log *log, struct fs_error *err)
{
	fs_store_begin_reading(store);
	for (uint32_t i = 0, count = count_blocks(store); i < count && !store->status; i++) {
		struct fs_phy_block *block = fs_phy_log_block(log, i);

		if (!block) {
			fs_store_no_memory(store);
			break;
		}
		load_block(store, log, i, block);
		if (fs_store_forgive(store, "its ports start new series"))
			*block = (struct fs_phy_block){ .unsaved = true };
	}
	return fs_store_result(store, err);
}

/* The wanted slots of one block. */
struct search {
	struct fs_store *store;
	const fs_id *slots;
	size_t count;
	struct fs_bound begin, end;
	struct fs_phy_series *series;
	int64_t oldest_ms; /* of the rows so far, by the steady clock */
};

static void add_points(struct search *s, sqlite3_stmt *row, enum fs_phy_tier tier)
{
	uint8_t planes[MOST_PLANES][FS_BLOCK_SLOTS];
	const void *data = sqlite3_column_blob(row, ROW_DATA);
	size_t size =
		ZSTD_decompress(planes, sizeof(planes), data, sqlite3_column_bytes(row, ROW_DATA));

	if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
		fs_store_no_memory(s->store);
	if (ZSTD_isError(size) || size < (size_t)PLANES * FS_BLOCK_SLOTS)
		fs_store_damaged(s->store, "reading %lld",
				 sqlite3_column_int64(row, FS_JOURNAL_ID));
	for (size_t i = 0; i < s->count && !s->store->status; i++) {
		unsigned place = s->slots[i] % FS_BLOCK_SLOTS;
		struct fs_phy_point point = { s->slots[i],
					      sqlite3_column_int64(row, FS_JOURNAL_TIME),
					      sqlite3_column_int64(row, FS_JOURNAL_CLOCK),
					      tier == FS_PHY_HOURLY, planes[0][place] & 1 };
		bool has_any = false;

		for (unsigned id = 0; id < FS_PHY_FIGURES; id++) {
			point.figures[id] = fs_phy_decode(id, planes[2 + 2 * id][place] << 8 |
								      planes[1 + 2 * id][place]);
			has_any |= !isnan(point.figures[id]);
		}
		if (has_any && FS_APPEND(s->series->points, s->series->count))
			s->series->points[s->series->count - 1] = point;
		else if (has_any)
			fs_store_no_memory(s->store);
	}
}

/* From the newest row back. Returns whether the period may begin before the oldest that is kept. */
static bool follow_rows(struct search *s, enum fs_phy_tier tier, int64_t id)
{
	int64_t first = fs_store_extent(s->store, tiers[tier].part).first;
	int64_t covered_from_ms = s->oldest_ms;

	while (id && id >= first) {
		sqlite3_stmt *row = fs_journal_row(s->store, tiers[tier].part, id);

		if (!row)
			return false;
		int64_t time_ms = sqlite3_column_int64(row, FS_JOURNAL_TIME);
		int64_t clock_ms = sqlite3_column_int64(row, FS_JOURNAL_CLOCK);
		int64_t previous = sqlite3_column_int64(row, ROW_PREVIOUS);
		bool is_early = fs_bound_compare(&s->begin, time_ms, clock_ms) < 0;

		if (previous >= id ||
		    sqlite3_column_int64(row, ROW_BLOCK) != s->slots[0] / FS_BLOCK_SLOTS)
			fs_store_damaged(s->store, "reading %" PRId64, id);
		else if (!is_early && clock_ms < covered_from_ms &&
			 fs_bound_compare(&s->end, time_ms, clock_ms) <= 0)
			add_points(s, row, tier);
		sqlite3_reset(row);
		if (is_early || s->store->status)
			return false;
		s->oldest_ms = clock_ms;
		id = previous;
	}
	return id;
}

static void search_block(struct search *s)
{
	sqlite3_stmt *row = block_row(s->store, s->slots[0] / FS_BLOCK_SLOTS);

	if (!row)
		return;
	int64_t each = sqlite3_column_int64(row, FIRST_HEAD + FS_PHY_EACH);
	int64_t hourly = sqlite3_column_int64(row, FIRST_HEAD + FS_PHY_HOURLY);

	sqlite3_reset(row);
	s->oldest_ms = INT64_MAX;
	if (follow_rows(s, FS_PHY_EACH, each))
		follow_rows(s, FS_PHY_HOURLY, hourly);
}

static int by_slot_and_time(const void *left, const void *right)
{
	const struct fs_phy_point *a = left, *b = right;

	return FS_COMPARE(a->slot, b->slot) ?: FS_COMPARE(a->clock_ms, b->clock_ms);
}

int fs_store_phy_series(struct fs_store *store, const fs_id *slots, size_t count,
			struct fs_period period, struct fs_phy_series *series, struct fs_error *err)
{
	struct search s = { store, slots, .series = series };

	series->count = 0;
	fs_store_begin_reading(store);
	uint32_t blocks = count_blocks(store);

	fs_store_bounds(store, period, &s.begin, &s.end);
	for (; s.slots < slots + count && *s.slots / FS_BLOCK_SLOTS < blocks; s.slots += s.count) {
		for (s.count = 1; s.slots + s.count < slots + count &&
				  s.slots[s.count] / FS_BLOCK_SLOTS == *s.slots / FS_BLOCK_SLOTS;)
			s.count++;
		search_block(&s);
	}
	FS_SORT(series->points, series->count, by_slot_and_time);
	return fs_store_result(store, err);
}

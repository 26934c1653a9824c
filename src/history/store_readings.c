/* Each reading goes to one journal, and a port's first in an hour to a second, which lasts longer.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "history/readings.h"
#include "history/store_private.h"
#include "model/tables.h"
#include "util/cursor.h"

enum { SERIES = FS_JOURNAL_OWN, IS_REAL, WIDTH, SOURCE, DATA };
enum { SLOT_BYTES = 4, VALUE_BYTES = 8, MAX_ROW = 64 << 10, HOUR_MS = 3600 * 1000, ZSTD_LEVEL = 3 };

#define VALUES " VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10") ")"

/* A row's data, before and after compression. */
struct room {
	uint8_t all[MAX_ROW], lasting[MAX_ROW];
	uint8_t packed[ZSTD_COMPRESSBOUND(MAX_ROW)];
	fs_id slots[MAX_ROW / (SLOT_BYTES + VALUE_BYTES)];
	union fs_reading_value values[MAX_ROW / VALUE_BYTES];
};

static size_t port_bytes(uint32_t width)
{
	return SLOT_BYTES + (size_t)width * VALUE_BYTES;
}

static void add_row(struct fs_store *store, enum fs_store_part part, const struct fs_readings *r,
		    struct room *room, size_t size)
{
	bool lasts = part == FS_PART_LASTING_READINGS;
	size_t packed = ZSTD_compress(room->packed, sizeof(room->packed),
				      lasts ? room->lasting : room->all, size, ZSTD_LEVEL);

	if (ZSTD_isError(packed)) {
		fs_store_no_memory(store);
		return;
	}
	sqlite3_stmt *insert = fs_journal_add(
		store, part,
		lasts ? "REPLACE INTO lasting_readings" VALUES : "INSERT INTO readings" VALUES,
		(struct fs_journal_head){ r->time_ms, r->clock_ms, strlen(r->series) + packed });

	fs_sql_bind_text(insert, 1 + SERIES, r->series);
	fs_sql_bind_number(insert, 1 + IS_REAL, r->is_real);
	fs_sql_bind_number(insert, 1 + WIDTH, r->width);
	fs_sql_bind_number(insert, 1 + SOURCE, store->next.parts[FS_PART_READINGS].last);
	fs_sql_bind_blob(insert, 1 + DATA, room->packed, packed);
	fs_sql_run(store, insert);
}

static bool is_first_in_hour(struct fs_store *store, uint64_t key, int64_t clock_ms)
{
	fs_id hour = clock_ms / HOUR_MS % FS_NONE;

	if (fs_map_get(&store->lasting_hours, key) == hour)
		return false;
	if (fs_map_put(&store->lasting_hours, key, hour))
		fs_store_no_memory(store);
	return true;
}

static void put_ports(struct fs_store *store, const struct fs_readings *r, uint32_t first,
		      uint32_t count, struct room *room)
{
	size_t each = port_bytes(r->width), lasting = 0;
	uint64_t series = fs_hash_string(r->series);
	uint8_t *at = room->all;

	for (uint32_t i = first; i < first + count; i++, at += each) {
		fs_put_le(at, r->slots[i], SLOT_BYTES);
		for (uint32_t n = 0; n < r->width; n++)
			fs_put_le(at + port_bytes(n), r->values[(size_t)i * r->width + n].integer,
				  VALUE_BYTES);
		if (is_first_in_hour(store, series + r->slots[i], r->clock_ms)) {
			memcpy(room->lasting + lasting, at, each);
			lasting += each;
		}
	}
	add_row(store, FS_PART_READINGS, r, room, count * each);
	if (lasting)
		add_row(store, FS_PART_LASTING_READINGS, r, room, lasting);
}

void fs_store_put_readings(struct fs_store *store, const struct fs_readings *readings)
{
	uint32_t most = MAX_ROW / port_bytes(readings->width);
	struct room *room = malloc(sizeof(*room));

	if (!room)
		fs_store_no_memory(store);
	if (!readings->width || readings->width > FS_MAX_READING_WIDTH)
		fs_store_fail(store, -EINVAL, "a reading has from 1 to 256 values");
	for (uint32_t i = 0; room && !store->status && i < readings->count; i += most)
		put_ports(store, readings, i, FS_MIN(readings->count - i, most), room);
	free(room);
}

struct reader {
	struct fs_store *store;
	const char *series;
	int (*visit)(void *context, const struct fs_readings *readings);
	void *context;
	int64_t before_source; /* rows with this source or a later one are read elsewhere */
	struct room *room;
};

/* Gives 0, -ENOMEM or -EBADMSG. */
static int decode(struct fs_readings *r, const struct fs_cell *row, struct room *room)
{
	size_t size = ZSTD_decompress(room->all, MAX_ROW, row[DATA].bytes, row[DATA].size);
	struct fs_cursor c = { room->all, size };

	if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
		return -ENOMEM;
	if (ZSTD_isError(size) || row[WIDTH].number < 1 ||
	    row[WIDTH].number > FS_MAX_READING_WIDTH || size % port_bytes(r->width))
		return -EBADMSG;
	for (union fs_reading_value *value = room->values; c.left; r->count++) {
		room->slots[r->count] = fs_take_le(&c, SLOT_BYTES);
		for (uint32_t n = 0; n < r->width; n++)
			value++->integer = fs_take_le(&c, VALUE_BYTES);
	}
	return 0;
}

static int take(void *context, const struct fs_cell *row)
{
	struct reader *reader = context;
	struct fs_readings r = {
		.series = row[SERIES].bytes ?: "",
		.time_ms = row[FS_JOURNAL_TIME].number,
		.clock_ms = row[FS_JOURNAL_CLOCK].number,
		.is_real = row[IS_REAL].number,
		.width = row[WIDTH].number,
		.slots = reader->room->slots,
		.values = reader->room->values,
	};

	if (row[SOURCE].number >= reader->before_source ||
	    (reader->series && strcmp(r.series, reader->series) != 0))
		return 0;
	int status = decode(&r, row, reader->room);

	if (status == -ENOMEM)
		fs_store_no_memory(reader->store);
	else if (status)
		fs_store_damaged(reader->store, "reading %" PRId64, row[FS_JOURNAL_ID].number);
	return status ?: reader->visit(reader->context, &r);
}

int fs_store_readings(struct fs_store *store, const char *series, struct fs_period period,
		      int (*visit)(void *context, const struct fs_readings *readings),
		      void *context, struct fs_error *err)
{
	struct reader reader = { store, series, visit, context,
				 .room = malloc(sizeof(struct room)) };

	if (!reader.room)
		return fs_fail_memory(err);
	fs_store_begin_reading(store);
	reader.before_source = fs_store_extent(store, FS_PART_READINGS).first;
	int status = fs_store_result(store, err)
			     ?: fs_journal_walk(store, FS_PART_LASTING_READINGS, period, 0, take,
						&reader, err);

	reader.before_source = INT64_MAX;
	status = status ?: fs_journal_walk(store, FS_PART_READINGS, period, 0, take, &reader, err);
	free(reader.room);
	return status;
}

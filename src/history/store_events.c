/* Events and records, which have the same form. */
#include <inttypes.h>
#include <stdlib.h>

#include "history/events.h"
#include "history/store_private.h"
#include "model/tables.h"
#include "util/array.h"
#include "util/cursor.h"

enum { KIND = FS_JOURNAL_OWN, SUMMARY, KEY, DETAILS, PLACES };
enum { GUID_BYTES = 8, PORT_BYTES = 4 };

#define VALUES " VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10") ")"

static void put_string(struct fs_out *out, const char *text)
{
	fs_out_char(out, text != NULL);
	if (text)
		fs_out_bytes(out, text, strlen(text) + 1);
}

static const char *take_string(struct fs_cursor *c)
{
	if (!fs_take_le(c, 1))
		return NULL;
	return (const char *)fs_take(c, strnlen((const char *)c->at, c->left) + 1);
}

static void put(struct fs_store *store, enum fs_store_part part, const char *sql,
		const struct fs_event *event)
{
	const char *const texts[] = { event->kind, event->summary, event->key, event->details };
	struct fs_journal_head head = { event->time_ms, event->clock_ms };
	struct fs_out places = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t i = 0; i < event->place_count; i++) {
		const struct fs_event_place *place = &event->places[i];
		uint8_t numbers[GUID_BYTES + PORT_BYTES];

		fs_put_le(numbers, place->guid, GUID_BYTES);
		fs_put_le(numbers + GUID_BYTES, place->port, PORT_BYTES);
		fs_out_bytes(&places, numbers, sizeof(numbers));
		put_string(&places, place->node);
		put_string(&places, place->host);
		put_string(&places, place->cable_serial);
	}
	if (places.error)
		fs_store_no_memory(store);
	head.bytes = places.used;
	for (size_t i = 0; i < FS_COUNT(texts); i++)
		head.bytes += strlen(texts[i] ?: "");
	sqlite3_stmt *insert = fs_journal_add(store, part, sql, head);

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		fs_sql_bind_text(insert, 1 + KIND + i, texts[i]);
	fs_sql_bind_blob(insert, 1 + PLACES, places.data, places.used);
	fs_sql_run(store, insert);
	fs_out_close(&places);
}

void fs_store_put_event(struct fs_store *store, const struct fs_event *event)
{
	put(store, FS_PART_EVENTS, "REPLACE INTO events" VALUES, event);
}

void fs_store_put_record(struct fs_store *store, const struct fs_event *record)
{
	put(store, FS_PART_RECORDS, "REPLACE INTO records" VALUES, record);
}

struct reader {
	struct fs_store *store;
	int (*visit)(void *context, const struct fs_event *event);
	void *context;
	struct fs_event_place *places; /* used again for each event */
};

static int take(void *context, const struct fs_cell *row)
{
	struct reader *r = context;
	struct fs_cursor c = { (const uint8_t *)row[PLACES].bytes, row[PLACES].size };
	struct fs_event event = {
		.id = row[FS_JOURNAL_ID].number,
		.time_ms = row[FS_JOURNAL_TIME].number,
		.clock_ms = row[FS_JOURNAL_CLOCK].number,
		.kind = row[KIND].bytes ?: "",
		.summary = row[SUMMARY].bytes ?: "",
		.key = row[KEY].bytes,
		.details = row[DETAILS].bytes,
	};

	while (c.left && !c.overrun) {
		struct fs_event_place *place = FS_APPEND(r->places, event.place_count);

		if (!place) {
			fs_store_no_memory(r->store);
			return 0;
		}
		place->guid = fs_take_le(&c, GUID_BYTES);
		place->port = fs_take_le(&c, PORT_BYTES);
		place->node = take_string(&c);
		place->host = take_string(&c);
		place->cable_serial = take_string(&c);
	}
	event.places = r->places;
	if (!c.overrun)
		return r->visit(r->context, &event);
	fs_store_damaged(r->store, "event %" PRId64, event.id);
	return 0;
}

static int walk(struct reader r, enum fs_store_part part, struct fs_period period, int64_t after_id,
		struct fs_error *err)
{
	int status = fs_journal_walk(r.store, part, period, after_id, take, &r, err);

	free(r.places);
	return status;
}

int fs_store_events(struct fs_store *store, struct fs_period period, int64_t after_id,
		    int (*visit)(void *context, const struct fs_event *event), void *context,
		    struct fs_error *err)
{
	return walk((struct reader){ store, visit, context }, FS_PART_EVENTS, period, after_id,
		    err);
}

int fs_store_records(struct fs_store *store, struct fs_period period, int64_t after_id,
		     int (*visit)(void *context, const struct fs_event *record), void *context,
		     struct fs_error *err)
{
	return walk((struct reader){ store, visit, context }, FS_PART_RECORDS, period, after_id,
		    err);
}

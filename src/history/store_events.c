#include <stdlib.h>

#include "history/events.h"
#include "history/store_private.h"
#include "util/array.h"
#include "util/cursor.h"

static void put_string(struct fs_out *out, const char *text)
{
	fs_out_bytes(out, text ? "\1" : "\0", 1);
	if (text)
		fs_out_bytes(out, text, strlen(text) + 1);
}

static const char *take_string(struct fs_cursor *c)
{
	return fs_take_le(c, 1)
		       ? (const char *)fs_take(c, strnlen((const char *)c->at, c->left) + 1)
		       : NULL;
}

void fs_store_put_event(struct fs_store *store, const struct fs_event *event)
{
	struct fs_out places = fs_out_open(FS_OUT_MEMORY);
	sqlite3_stmt *insert =
		FS_SQL(store, "INSERT INTO events VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)",
		       event->time_ms, event->clock_ms);

	for (uint32_t i = 0; i < event->place_count; i++) {
		uint8_t numbers[12];

		fs_put_le(numbers, event->places[i].guid, 8);
		fs_put_le(numbers + 8, event->places[i].port, 4);
		fs_out_bytes(&places, numbers, sizeof(numbers));
		put_string(&places, event->places[i].node);
		put_string(&places, event->places[i].host);
		put_string(&places, event->places[i].cable_serial);
	}
	if (places.error)
		fs_store_fail(store, -ENOMEM, "out of memory");
	fs_sql_bind_text(insert, 3, event->kind);
	fs_sql_bind_text(insert, 4, event->summary);
	fs_sql_bind_text(insert, 5, event->key);
	fs_sql_bind_text(insert, 6, event->details);
	if (insert)
		sqlite3_bind_blob64(insert, 7, places.data, places.used, SQLITE_STATIC);
	fs_sql_run(store, insert);
	fs_out_close(&places);
}

int fs_store_commit_events(struct fs_store *store, struct fs_error *err)
{
	return fs_store_result(store, err);
}

int fs_store_events(struct fs_store *store, struct fs_period period, int64_t after_id,
		    int (*visit)(void *context, const struct fs_event *event), void *context,
		    struct fs_error *err)
{
	sqlite3_stmt *row = FS_SQL(
		store,
		"SELECT * FROM events WHERE id > ?1 AND time_ms BETWEEN ?2 AND ?3 ORDER BY id",
		after_id, period.begin_ms, period.end_ms ?: INT64_MAX);
	int stop = 0;

	while (!stop && fs_sql_row(store, row)) {
		struct fs_event event = { sqlite3_column_int64(row, 0),
					  sqlite3_column_int64(row, 1),
					  sqlite3_column_int64(row, 2),
					  fs_sql_text(store, row, 3),
					  fs_sql_text(store, row, 4),
					  (const char *)sqlite3_column_text(row, 5),
					  (const char *)sqlite3_column_text(row, 6) };
		struct fs_cursor c = { sqlite3_column_blob(row, 7), sqlite3_column_bytes(row, 7) };
		struct fs_event_place *places = NULL;

		while (c.left && !c.overrun && FS_APPEND(places, event.place_count)) {
			struct fs_event_place *place = &places[event.place_count - 1];

			place->guid = fs_take_le(&c, 8);
			place->port = fs_take_le(&c, 4);
			place->node = take_string(&c);
			place->host = take_string(&c);
			place->cable_serial = take_string(&c);
		}
		event.places = places;
		if (c.overrun)
			fs_store_fail(store, -EBADMSG, "an event is damaged");
		else if (c.left)
			fs_store_fail(store, -ENOMEM, "out of memory");
		else
			stop = visit(context, &event);
		free(places);
	}
	sqlite3_reset(row);
	return fs_store_result(store, err) ?: stop;
}

#include "query/events_output.h"

#include "emit/escape.h"

/* Sweeps may be this far apart. After longer, the text says where the history ends. */
enum { STALE_MS = 60 * 1000 };

void fs_events_text(struct fs_out *out, const struct fs_event_list *list)
{
	int64_t end_ms = list->period.end_ms ?: fs_wall_ms();
	int width = 0;

	fs_out_printf(out, "From %s to %s: %s event%s\n", fs_time_local(list->period.begin_ms).text,
		      fs_time_local(end_ms).text, list->count ? fs_grouped(list->count).text : "no",
		      fs_plural(list->count));
	for (uint32_t i = 0; i < list->count; i++)
		width = FS_MAX(width, (int)strlen(list->items[i].kind));
	for (const struct fs_event *e = list->items; e < list->items + list->count; e++) {
		fs_out_textf(out, "%s  %-*s  ", fs_time_local(e->time_ms).text, width, e->kind);
		fs_out_text(out, e->summary);
		fs_out_char(out, '\n');
	}
	if (list->watched_since_ms > list->period.begin_ms)
		fs_out_printf(out,
			      "The time line begins at %s: nothing is known of the time before.\n",
			      fs_time_local(list->watched_since_ms).text);
	if (end_ms - list->watched_until_ms > STALE_MS)
		fs_out_printf(out,
			      "The last sweep was at %s: nothing is known of the time since.\n",
			      fs_time_local(list->watched_until_ms).text);
}

static void csv_text(struct fs_out *out, const char *text)
{
	fs_out_char(out, ',');
	fs_out_csv_cell(out, text ?: "");
}

/* `place` may be NULL. */
static void csv_row(struct fs_out *out, const struct fs_event *event,
		    const struct fs_event_place *place)
{
	fs_out_decimal(out, event->id, 0);
	csv_text(out, fs_time_utc(event->time_ms).text);
	csv_text(out, event->kind);
	csv_text(out, event->summary);
	csv_text(out, event->key);
	if (place) {
		csv_text(out, place->node);
		fs_out_char(out, ',');
		fs_out_guid(out, place->guid);
		fs_out_printf(out, ",%u", place->port);
		csv_text(out, place->host);
		csv_text(out, place->cable_serial);
	} else {
		fs_out_str(out, ",,,,,");
	}
	csv_text(out, event->details);
	fs_out_char(out, '\n');
}

void fs_events_csv(struct fs_out *out, const struct fs_event_list *list)
{
	fs_out_str(out, "id,time,kind,summary,key,node,guid,port,host,cable_serial,details\n");
	for (const struct fs_event *e = list->items; e < list->items + list->count; e++) {
		if (!e->place_count)
			csv_row(out, e, NULL);
		for (uint32_t i = 0; i < e->place_count; i++)
			csv_row(out, e, &e->places[i]);
	}
}

static void json_if_given(struct fs_json *json, const char *key, const char *text)
{
	if (text)
		fs_json_string(json, key, text);
}

void fs_event_json(struct fs_json *json, const struct fs_event *event)
{
	fs_json_object(json, NULL);
	fs_json_int(json, "id", event->id);
	fs_json_string(json, "time", fs_time_utc(event->time_ms).text);
	fs_json_string(json, "kind", event->kind);
	fs_json_string(json, "summary", event->summary);
	json_if_given(json, "key", event->key);
	fs_json_key(json, "details");
	fs_out_str(json->out, event->details ?: "{}");
	fs_json_array(json, "ports");
	for (uint32_t i = 0; i < event->place_count; i++) {
		const struct fs_event_place *place = &event->places[i];

		fs_json_object(json, NULL);
		fs_json_string(json, "node", place->node ?: "");
		fs_json_guid(json, "guid", place->guid);
		fs_json_uint(json, "port", place->port);
		json_if_given(json, "host", place->host);
		json_if_given(json, "cable_serial", place->cable_serial);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void json_time(struct fs_json *json, const char *key, int64_t ms)
{
	fs_json_string(json, key, ms ? fs_time_utc(ms).text : NULL);
}

void fs_events_json(struct fs_out *out, const struct fs_event_list *list)
{
	struct fs_json json = { .out = out, .indented_depth = 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	json_time(&json, "begin", list->period.begin_ms);
	json_time(&json, "end", list->period.end_ms);
	json_time(&json, "watched_since", list->watched_since_ms);
	json_time(&json, "watched_until", list->watched_until_ms);
	fs_json_int(&json, "last_id", list->last_id);
	fs_json_bool(&json, "more", list->has_more);
	fs_json_array(&json, "events");
	for (uint32_t i = 0; i < list->count; i++)
		fs_event_json(&json, &list->items[i]);
	fs_json_end(&json);
	fs_json_end(&json);
}

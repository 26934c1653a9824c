/* Events for people and programs: see fabscope-history(1). */
#pragma once

#include "emit/json.h"
#include "query/events.h"

void fs_events_text(struct fs_out *out, const struct fs_event_list *list);
void fs_events_csv(struct fs_out *out, const struct fs_event_list *list);
void fs_events_json(struct fs_out *out, const struct fs_event_list *list);

/* One member of an array. */
void fs_event_json(struct fs_json *json, const struct fs_event *event);

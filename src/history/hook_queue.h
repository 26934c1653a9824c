/* The events that wait for the hook, so that a restart loses none. */
#pragma once

#include "history/store.h"

/* Between fs_store_begin() and a commit. Ids are positive; one that is put again is replaced. */
void fs_store_put_hook_event(struct fs_store *store, int64_t id, const char *json);
void fs_store_drop_hook_events(struct fs_store *store, int64_t up_to_id);

/*
 * Visits, in order, at most `most` of those after `after_id`. `visit` returns 0 to go on; anything
 * else ends the walk and is returned, with `err` untouched. Not within a sweep's transaction.
 */
int fs_store_hook_events(struct fs_store *store, int64_t after_id, uint32_t most,
			 int (*visit)(void *context, int64_t id, const char *json), void *context,
			 struct fs_error *err);

/* The time line: what happened, in order. Events are added and grow old, but never change. */
#pragma once

#include "history/store.h"

/* The strings may be NULL. */
struct fs_event_place {
	uint64_t guid;
	unsigned port;
	const char *node, *host, *cable_serial;
};

struct fs_event {
	int64_t id;		   /* rises by one; set by the store */
	int64_t time_ms, clock_ms; /* as in struct fs_sweep */
	const char *kind, *summary;
	const char *key;     /* an alarm's; may be NULL */
	const char *details; /* a JSON object as text; may be NULL */
	const struct fs_event_place *places;
	uint32_t place_count;
};

/* Between fs_store_begin() and fs_store_commit(). */
void fs_store_put_event(struct fs_store *store, const struct fs_event *event);
/* In place of fs_store_commit(), for a transaction that holds only events, and no sweep. */
int fs_store_commit_events(struct fs_store *store, struct fs_error *err);

/*
 * Visits, in order of id, the events after `after_id` that lie in the period; an open end is
 * unbounded. An event lasts only for its visit. `visit` returns 0 to go on; anything else ends the
 * walk and is returned, with `err` untouched.
 */
int fs_store_events(struct fs_store *store, struct fs_period period, int64_t after_id,
		    int (*visit)(void *context, const struct fs_event *event), void *context,
		    struct fs_error *err);

/*
 * Records are events that people cause, such as the steps of a repair. They have ids of their own,
 * and no flood of events pushes them out. Their `key` is the person's note.
 */
void fs_store_put_record(struct fs_store *store, const struct fs_event *record);
int fs_store_records(struct fs_store *store, struct fs_period period, int64_t after_id,
		     int (*visit)(void *context, const struct fs_event *record), void *context,
		     struct fs_error *err);

/*
 * Opens the store for records alone, whether or not a daemon is writing it. It makes or migrates
 * the store if need be.
 */
int fs_store_open_recorder(struct fs_store **store, const char *directory, struct fs_error *err);
/*
 * For a recorder: dates the step, and saves it as a record and as an event. Both are on the disk
 * when it returns. The oldest records make room, but none from the id `keep_from` on.
 */
int fs_store_add_record(struct fs_store *store, const struct fs_event *step, int64_t keep_from,
			struct fs_error *err);

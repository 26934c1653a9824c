/*
 * The alarm events that wait for the hook. The sweeping thread puts them in, and saves them in the
 * transaction that saves the alarms' change. One other thread takes them out, in order. All are
 * also kept in memory, so they are delivered even if the store cannot be written.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "perfmgr/alarms/alarms.h"

/* An event that would pass either limit is dropped. */
enum { FS_OUTBOX_MAX_EVENTS = 10000, FS_OUTBOX_MAX_BYTES = 64 << 20 };

struct fs_hook_event {
	struct fs_hook_event *next;
	int64_t sequence;
	uint64_t queued_ns; /* by fs_clock_ns(); for a stored event, when it was loaded */
	size_t size;
	char json[]; /* one line */
};

struct fs_outbox {
	atomic_ullong dropped; /* events that found no room */

	/* Only the sweeping thread changes the list, so it may read that without the lock. */
	pthread_mutex_t lock;
	struct fs_hook_event *first, *last;
	int64_t released; /* the sequence up to which events may be taken */
	int64_t done;	  /* and up to which they need no more runs */
	uint32_t waiting; /* events after `done` */
	size_t waiting_bytes;

	/* The sweeping thread's own. */
	int64_t sequence, saved_sequence, saving_done, saved_done;
};

#define FS_OUTBOX_EMPTY ((struct fs_outbox){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* For the sweeping thread. */

int fs_outbox_load(struct fs_outbox *box, struct fs_store *store, struct fs_error *err);
/* Ignores all events but those that hooks get: "raised", "changed" and "cleared". */
void fs_outbox_put(struct fs_outbox *box, const struct fs_alarm *alarm, const char *fabric,
		   const char *event);
/* Puts the changes into the open transaction. */
void fs_outbox_save(struct fs_outbox *box, struct fs_store *store);
/* Call it after the commit, whatever came of that: only now can the new events be taken. */
void fs_outbox_release(struct fs_outbox *box, bool saved);
/* Saves how far the hook has come, and frees. `store` may be NULL. */
void fs_outbox_close(struct fs_outbox *box, struct fs_store *store);

/* For the thread that runs the hook. */

/* The oldest event, or NULL. It stays the oldest, and valid, until fs_outbox_done(). */
const struct fs_hook_event *fs_outbox_next(struct fs_outbox *box);
void fs_outbox_done(struct fs_outbox *box, const struct fs_hook_event *event);
uint32_t fs_outbox_waiting(struct fs_outbox *box);

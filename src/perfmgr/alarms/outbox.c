/*
 * In the store, an event with no text marks the last one that is done. It stays when the queue is
 * empty, so that the sequence still rises after a restart with the clock set back.
 */
#include "perfmgr/alarms/outbox.h"

#include <inttypes.h>
#include <stdlib.h>

#include "history/events.h"
#include "history/hook_queue.h"
#include "util/clock.h"

static bool has_room(struct fs_outbox *box, size_t size)
{
	pthread_mutex_lock(&box->lock);
	bool fits = box->waiting < FS_OUTBOX_MAX_EVENTS &&
		    box->waiting_bytes + size <= FS_OUTBOX_MAX_BYTES;

	pthread_mutex_unlock(&box->lock);
	return fits;
}

static int append(struct fs_outbox *box, int64_t sequence, const char *json)
{
	size_t size = strlen(json);
	struct fs_hook_event *event = malloc(sizeof(*event) + size + 1);

	if (!event)
		return -ENOMEM;
	*event = (struct fs_hook_event){ .sequence = sequence,
					 .queued_ns = fs_clock_ns(),
					 .size = size };
	memcpy(event->json, json, size + 1);
	pthread_mutex_lock(&box->lock);
	if (box->last)
		box->last->next = event;
	else
		box->first = event;
	box->last = event;
	box->waiting++;
	box->waiting_bytes += size;
	pthread_mutex_unlock(&box->lock);
	box->sequence = sequence;
	return 0;
}

/* With the lock held, or with no other thread. */
static void free_up_to(struct fs_outbox *box, int64_t sequence)
{
	while (box->first && box->first->sequence <= sequence) {
		struct fs_hook_event *event = box->first;

		box->first = event->next;
		free(event);
	}
	if (!box->first)
		box->last = NULL;
}

static int load_event(void *context, int64_t sequence, const char *json)
{
	struct fs_outbox *box = context;

	if (*json)
		return append(box, sequence, json);
	free_up_to(box, sequence);
	box->waiting = box->waiting_bytes = 0;
	box->sequence = box->done = sequence;
	return 0;
}

int fs_outbox_load(struct fs_outbox *box, struct fs_store *store, struct fs_error *err)
{
	int status = fs_store_hook_events(store, 0, UINT32_MAX, load_event, box, err);

	box->released = box->saved_sequence = box->sequence;
	box->saved_done = box->done;
	return status == -ENOMEM ? fs_fail_memory(err) : status;
}

void fs_outbox_put(struct fs_outbox *box, const struct fs_alarm *alarm, const char *fabric,
		   const char *event)
{
	if (strcmp(event, "raised") != 0 && strcmp(event, "changed") != 0 &&
	    strcmp(event, "cleared") != 0)
		return;
	/*
	 * Events that could not be saved, or whose store was deleted, have used up numbers too. So
	 * the sequence keeps up with the time in microseconds, which a double still holds exactly.
	 */
	int64_t sequence = FS_MAX(box->sequence + 1, fs_wall_ms() * 1000);
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_alarm_json(&(struct fs_json){ &text }, alarm, fabric, event);
	if (!text.error)
		text.used -= strlen("}\n");
	fs_out_printf(&text, ",\"sequence\":%" PRId64 "}\n", sequence);
	size_t size = text.used;
	const char *json = fs_out_string(&text);

	if (text.error || !has_room(box, size) || append(box, sequence, json))
		box->dropped++;
	fs_out_close(&text);
}

static void save_done(struct fs_outbox *box, struct fs_store *store)
{
	pthread_mutex_lock(&box->lock);
	box->saving_done = box->done;
	free_up_to(box, box->done);
	pthread_mutex_unlock(&box->lock);
	if (box->saving_done == box->saved_done)
		return;
	fs_store_put_hook_event(store, box->saving_done, "");
	fs_store_drop_hook_events(store, box->saving_done - 1);
}

void fs_outbox_save(struct fs_outbox *box, struct fs_store *store)
{
	save_done(box, store);
	if (box->sequence == box->saved_sequence)
		return;
	for (const struct fs_hook_event *event = box->first; event; event = event->next)
		if (event->sequence > box->saved_sequence)
			fs_store_put_hook_event(store, event->sequence, event->json);
}

void fs_outbox_release(struct fs_outbox *box, bool saved)
{
	if (saved) {
		box->saved_sequence = box->sequence;
		box->saved_done = box->saving_done;
	}
	pthread_mutex_lock(&box->lock);
	box->released = box->sequence;
	pthread_mutex_unlock(&box->lock);
}

void fs_outbox_close(struct fs_outbox *box, struct fs_store *store)
{
	/* If this fails, the events since the last sweep are only delivered once more. */
	if (store) {
		fs_store_begin(store);
		save_done(box, store);
		fs_store_commit_events(store, &(struct fs_error){ "" });
	}
	free_up_to(box, INT64_MAX);
	pthread_mutex_destroy(&box->lock);
}

const struct fs_hook_event *fs_outbox_next(struct fs_outbox *box)
{
	pthread_mutex_lock(&box->lock);
	const struct fs_hook_event *event = box->first;

	while (event && event->sequence <= box->done)
		event = event->next;
	if (event && event->sequence > box->released)
		event = NULL;
	pthread_mutex_unlock(&box->lock);
	return event;
}

void fs_outbox_done(struct fs_outbox *box, const struct fs_hook_event *event)
{
	pthread_mutex_lock(&box->lock);
	box->done = event->sequence;
	box->waiting--;
	box->waiting_bytes -= event->size;
	pthread_mutex_unlock(&box->lock);
}

uint32_t fs_outbox_waiting(struct fs_outbox *box)
{
	pthread_mutex_lock(&box->lock);
	uint32_t waiting = box->waiting;

	pthread_mutex_unlock(&box->lock);
	return waiting;
}

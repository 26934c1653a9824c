#include "objects.h"

#include <stdio.h>
#include <stdlib.h>

#include "conns/conn.h"
#include "conns/tally.h"
#include "dump_verbs.h"
#include "state_file.h"
#include "util/clock.h"

enum {
	DESTROYED_KEPT = 256, /* queues whose own counters are still listed */
	SMALL_RING = 64,
	LARGEST_RING = 16384,
	RING_BUDGET = 64 << 20, /* bytes; beyond it every ring is small */
};

struct fs_state *fs_state;
struct fs_device *fs_devices[FS_MAX_DEVICES];
static struct fs_entry object_entries[FS_OBJECT_SLOTS + FS_INDEX_PROBES];
struct fs_entry *const fs_objects = object_entries;

static uint16_t destroyed[FS_MAX_QUEUES], free_cms[FS_MAX_CM_IDS];
static uint32_t oldest_destroyed, destroyed_count, free_cm_count;
static size_t ring_bytes;

/* A leak checker in the program does not search the shared state, and would blame the program. */
static const void *volatile allocations[FS_MAX_QUEUES][3];

static bool have_state(void)
{
	if (!fs_state)
		fs_state = fs_state_file_create();
	return fs_state;
}

void fs_count(const struct fs_device *device, enum fs_tally tally)
{
	if (have_state())
		(device ? &fs_state->devices[device->id].tallies : &fs_state->tallies)
			->value[tally]++;
}

static void *untracked(const struct fs_device *device)
{
	static bool said;
	struct fs_note *note = said ? NULL : fs_log_begin(FABSCOPE_MASK_ERRORS, "limit");

	said = true;
	fs_count(device, FS_UNTRACKED);
	if (note) {
		fs_note_sentence(
			note, "problem",
			"out of memory, or past %d devices, %d queues or %d CM identifiers: "
			"further ones work, but are not followed one by one",
			FS_MAX_DEVICES, FS_MAX_QUEUES, FS_MAX_CM_IDS);
		fs_log_end(note);
	}
	return NULL;
}

bool fs_object_put(const void *object, void *record)
{
	return fs_index_put(fs_object_home(object), (uintptr_t)object, record);
}

void fs_object_remove(const void *object, const void *record)
{
	fs_index_remove(fs_object_home(object), (uintptr_t)object, record);
}

/* Objects are aligned, so an odd key is no other's. */
void fs_object_retire(const void *object)
{
	struct fs_entry *entry = fs_index_probe(fs_object_home(object), (uintptr_t)object);

	__atomic_store_n(&entry->key, (uintptr_t)object | 1, __ATOMIC_RELAXED);
}

void fs_object_settle(const void *object, const void *record, bool survives)
{
	struct fs_entry *home = fs_object_home(object);

	for (struct fs_entry *entry = home; entry < home + FS_INDEX_PROBES; entry++)
		if (entry->key == ((uintptr_t)object | 1) && entry->value == record)
			__atomic_store_n(&entry->key, survives ? (uintptr_t)object : 0,
					 __ATOMIC_RELAXED);
}

/* Longer than the queue, so that a refused post overwrites no outstanding request. */
static bool open_ring(struct fs_ring *ring, struct fs_queue *owner, uint32_t depth)
{
	size_t size = FS_REQUEST_SIZE;

	while (size / FS_REQUEST_SIZE <= depth && size / FS_REQUEST_SIZE < LARGEST_RING)
		size *= 2;
	if (ring_bytes + size > RING_BUDGET)
		size = FS_MIN(size, (size_t)SMALL_RING * FS_REQUEST_SIZE);
	ring->requests = aligned_alloc(FS_REQUEST_SIZE, size);
	if (!ring->requests)
		return false;
	ring->mask = size - FS_REQUEST_SIZE;
	ring_bytes += size;
	for (size_t at = 0; at < size; at += FS_REQUEST_SIZE)
		*fs_ring_at(ring, at) = (struct fs_request){ .owner = owner };
	return true;
}

static void close_ring(struct fs_ring *ring)
{
	if (ring->requests)
		ring_bytes -= ring->mask + FS_REQUEST_SIZE;
	free(ring->requests);
	ring->requests = NULL;
}

static struct fs_queue *take_queue(void)
{
	struct fs_queue *queue;

	if (destroyed_count <= DESTROYED_KEPT && fs_state->queue_count < FS_MAX_QUEUES)
		return &fs_state->queues[fs_state->queue_count++];
	if (!destroyed_count)
		return NULL;
	queue = &fs_state->queues[destroyed[oldest_destroyed++ % FS_MAX_QUEUES]];
	destroyed_count--;
	queue->use = FS_QUEUE_FREE;
	fs_tally_queue(queue, fs_state->devices[queue->device].tallies.value, false);
	return queue;
}

struct fs_queue *fs_queue_add(struct fs_device *device, const void *object, uint32_t type,
			      uint32_t number, const struct ibv_qp_cap *cap)
{
	struct fs_queue_detail *detail = calloc(1, sizeof(*detail));
	struct fs_queue *queue = detail ? take_queue() : NULL;
	bool is_qp = number && type != FS_QP_SRQ;

	if (!queue) {
		free(detail);
		return untracked(device);
	}
	detail->object = object;
	detail->cap = *cap;
	*queue = (struct fs_queue){
		.send.post = (void (*)(void))device->real.post_send,
		.receive.post = type == FS_QP_SRQ ? (void (*)(void))device->real.post_srq_recv
						  : (void (*)(void))device->real.post_recv,
		.detail = detail,
		.since_ns = fs_clock_ns(),
		.device = device->id,
		.type = type,
		.number = number,
		.cm = FS_NONE,
	};
	if (!open_ring(&queue->send, queue, cap->max_send_wr) ||
	    !open_ring(&queue->receive, queue, cap->max_recv_wr) ||
	    (object && !fs_object_put(object, queue)) ||
	    (is_qp && !fs_index_put(fs_qp_home(device, number), number, queue))) {
		fs_queue_remove(queue);
		queue->use = FS_QUEUE_FREE;
		return untracked(device);
	}
	detail->building = fs_ring_at(&queue->send, 0);
	allocations[queue - fs_state->queues][0] = detail;
	allocations[queue - fs_state->queues][1] = queue->send.requests;
	allocations[queue - fs_state->queues][2] = queue->receive.requests;
	__atomic_store_n(&queue->use, object ? FS_QUEUE_LIVE : FS_QUEUE_CATCH_ALL,
			 __ATOMIC_RELEASE);
	return queue;
}

void fs_queue_remove(struct fs_queue *queue)
{
	if (queue->detail->object)
		fs_object_remove(queue->detail->object, queue);
	fs_index_remove(fs_qp_home(fs_devices[queue->device], queue->number), queue->number, queue);
	if (queue->cm != FS_NONE)
		fs_cm_link(&fs_state->cms[queue->cm], NULL);
	queue->use = FS_QUEUE_DESTROYED;
	close_ring(&queue->send);
	close_ring(&queue->receive);
	free(queue->detail);
	queue->detail = NULL;
	destroyed[(oldest_destroyed + destroyed_count++) % FS_MAX_QUEUES] =
		queue - fs_state->queues;
}

void fs_queue_set_state(struct fs_queue *queue, uint32_t state)
{
	if (fs_conn_state_of_qp(queue->type, state) !=
	    fs_conn_state_of_qp(queue->type, queue->state))
		queue->since_ns = fs_clock_ns();
	queue->state = state;
}

static struct fs_device *find_device(const struct fs_device *like, const char *name)
{
	for (uint32_t i = 0; i < fs_state->device_count; i++) {
		struct fs_device *device = fs_devices[i];

		if (!strcmp(fs_state->devices[i].name, name) &&
		    !memcmp(device, like, offsetof(struct fs_device, id)))
			return device;
	}
	return NULL;
}

struct fs_device *fs_device_add(struct ibv_context *context)
{
	static const struct ibv_qp_cap no_history = { .max_send_sge = 32, .max_recv_sge = 32 };
	struct fs_device *fresh = have_state() ? calloc(1, sizeof(*fresh)) : NULL, *device;

	if (!fresh)
		return untracked(NULL);
	fresh->real = context->ops;
	if (verbs_get_ctx_op(context, create_qp_ex))
		fresh->create_qp_ex = verbs_get_ctx(context)->create_qp_ex;
	if (verbs_get_ctx_op(context, create_cq_ex))
		fresh->create_cq_ex = verbs_get_ctx(context)->create_cq_ex;
	if (verbs_get_ctx_op(context, create_srq_ex))
		fresh->create_srq_ex = verbs_get_ctx(context)->create_srq_ex;
	device = find_device(fresh, context->device->name);
	if (device || fs_state->device_count == FS_MAX_DEVICES) {
		free(fresh);
	} else {
		device = fresh;
		device->id = fs_state->device_count;
		device->qps[0].key = UINTPTR_MAX; /* or QP number 0 would match an empty entry */
		snprintf(fs_state->devices[device->id].name, FS_NAME_SIZE, "%s",
			 context->device->name);
		fs_devices[fs_state->device_count++] = device;
	}
	if (device && !device->catch_all)
		device->catch_all = fs_queue_add(device, NULL, 0, 0, &no_history);
	return device && device->catch_all && fs_object_put(context, device) ? device
									     : untracked(NULL);
}

struct fs_cm *fs_cm_add(const void *id)
{
	struct fs_cm *cm;

	if (!have_state() || (!free_cm_count && fs_state->cm_count == FS_MAX_CM_IDS))
		return untracked(NULL);
	cm = &fs_state->cms[free_cm_count ? free_cms[--free_cm_count] : fs_state->cm_count++];
	*cm = (struct fs_cm){ .since_ns = fs_clock_ns(), .device = FS_NONE, .queue = FS_NONE };
	if (!fs_object_put(id, cm)) {
		free_cms[free_cm_count++] = cm - fs_state->cms;
		return untracked(NULL);
	}
	__atomic_store_n(&cm->id, (uintptr_t)id, __ATOMIC_RELEASE);
	return cm;
}

void fs_cm_link(struct fs_cm *cm, struct fs_queue *queue)
{
	if (cm->queue != FS_NONE)
		fs_state->queues[cm->queue].cm = FS_NONE;
	cm->queue = FS_NONE;
	if (!queue)
		return;
	if (queue->cm != FS_NONE)
		fs_state->cms[queue->cm].queue = FS_NONE;
	cm->queue = queue - fs_state->queues;
	queue->cm = cm - fs_state->cms;
	memcpy(queue->peer, cm->peer, sizeof(queue->peer));
}

void fs_cm_remove(struct fs_cm *cm)
{
	fs_object_settle((const void *)(uintptr_t)cm->id, cm, false);
	fs_cm_link(cm, NULL);
	cm->id = 0;
	free_cms[free_cm_count++] = cm - fs_state->cms;
}

void fs_note_device(struct fs_note *note, const struct fs_device *device)
{
	if (device)
		fs_note_text(note, "device", fs_state->devices[device->id].name);
}

void fs_note_queue(struct fs_note *note, const struct fs_queue *queue)
{
	fs_note_device(note, fs_devices[queue->device]);
	if (queue->use == FS_QUEUE_CATCH_ALL)
		return;
	fs_note_code(note, "type", fs_qp_type_name(queue->type), queue->type);
	fs_note_text(note, "peer", queue->peer);
	if (queue->peer_number)
		fs_note_number(note, "peer_qp", queue->peer_number);
}

void fs_note_local_gid(struct fs_note *note, const struct fs_queue *queue)
{
	if (queue->detail->has_gid)
		fs_dump_local_gid(note, &queue->detail->gid, queue->detail->gid_index);
}

/* The tracer's records of devices, queues and CM identifiers. Changing them takes the lock. */
#pragma once

#include <infiniband/verbs.h>

#include "conns/state.h"
#include "index.h"
#include "log.h"

#pragma GCC visibility push(hidden)

enum { FS_OBJECT_SLOTS = 1 << 16, FS_QP_NUMBER_SLOTS = 1 << 14 };

/* A remembered work request. The first 32 bytes follow struct ibv_send_wr, to be copied fast. */
struct fs_request {
	uint64_t wr_id;
	int32_t num_sge, opcode;
	struct {
		uint64_t address; /* for UD: the address handle, the QP number and the Q_Key */
		uint32_t key, rest;
	} remote;
	struct ibv_sge first;
	uint64_t length; /* unless num_sge is 1 */
	struct fs_queue *owner;
};
_Static_assert(sizeof(struct fs_request) <= FS_REQUEST_SIZE, "a request must fit its slot");

/* What only the process itself needs to know of a queue. */
struct fs_queue_detail {
	const void *object, *context;
	struct fs_queue *srq;
	struct ibv_qp_cap cap;
	union ibv_gid gid; /* the local one that its path uses, if has_gid */
	uint8_t port, timeout, retry_count, rnr_retry, gid_index;
	uint8_t path_mtu; /* an enum ibv_mtu; 0 until set */
	bool signals_all, has_wr_calls, has_gid;
	bool expects_flushes; /* it was closed on purpose, or its failure has been shown */
	unsigned failures_shown;
	int last_refusal;
	uint64_t connected_ns; /* when the CM connected it, or 0 */
	struct {
		uint64_t sends, receives, sent, received;
	} at_reset;

	/* Between ibv_wr_start() and ibv_wr_complete(), which the provider lets one thread be. */
	struct fs_batch {
		uint64_t count, bytes;
	} batch;
	struct fs_request *building;
	struct ibv_send_wr options; /* of that request, when requests are dumped */
	struct ibv_qp_ex real;	    /* only the provider's functions */
};

/* A device under one provider. Its contexts share it, and it is never released. */
struct fs_device {
	struct ibv_context_ops real;
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *, struct ibv_srq_init_attr_ex *);
	fs_id id;
	struct fs_queue *catch_all;
	struct fs_entry qps[FS_QP_NUMBER_SLOTS + FS_INDEX_PROBES]; /* by number */
};

extern struct fs_state *fs_state; /* NULL until the process uses RDMA */
extern struct fs_device *fs_devices[FS_MAX_DEVICES];

/*
 * Contexts, QPs, SRQs, extended CQs and CM identifiers, by address. A pointer, since adding one
 * takes an instruction less than forming an array's address.
 */
extern struct fs_entry *const fs_objects;

/* An address, less its low four bits, is already the offset of an entry. */
static inline struct fs_entry *fs_object_home(const void *object)
{
	uintptr_t offset = (uintptr_t)object & (FS_OBJECT_SLOTS - 1) * sizeof(struct fs_entry);

	return (struct fs_entry *)((char *)fs_objects + offset);
}

static inline void *fs_object_get(const void *object)
{
	return object ? fs_index_get(fs_object_home(object), (uintptr_t)object) : NULL;
}

bool fs_object_put(const void *object, void *record);
void fs_object_remove(const void *object, const void *record);

/* Hides an object while it is being destroyed, but keeps its entry in case it `survives`. */
void fs_object_retire(const void *object);
void fs_object_settle(const void *object, const void *record, bool survives);

static inline struct fs_entry *fs_qp_home(struct fs_device *device, uint32_t number)
{
	return &device->qps[number % FS_QP_NUMBER_SLOTS];
}

static inline struct fs_queue *fs_qp_by_number(struct fs_device *device, uint32_t number)
{
	struct fs_queue *queue = number ? fs_index_get(fs_qp_home(device, number), number) : NULL;

	return queue ? queue : device->catch_all;
}

static inline struct fs_request *fs_ring_at(const struct fs_ring *ring, uint64_t cursor)
{
	return (struct fs_request *)(ring->requests + (cursor & ring->mask));
}

static inline uint64_t fs_request_length(const struct fs_request *request)
{
	return request->num_sge == 1 ? request->first.length : request->length;
}

/* Counts one for a device, or for the process if `device` is NULL. */
void fs_count(const struct fs_device *device, enum fs_tally tally);

/* These return NULL, and count an untracked object, past a limit or without memory. */
struct fs_device *fs_device_add(struct ibv_context *context);
struct fs_queue *fs_queue_add(struct fs_device *device, const void *object, uint32_t type,
			      uint32_t number, const struct ibv_qp_cap *cap);
struct fs_cm *fs_cm_add(const void *id);

/* The counters stay, and are listed until the record is needed again. */
void fs_queue_remove(struct fs_queue *queue);
void fs_queue_set_state(struct fs_queue *queue, uint32_t state);
void fs_cm_link(struct fs_cm *cm, struct fs_queue *queue); /* NULL unlinks */
void fs_cm_remove(struct fs_cm *cm);			   /* once retired */

/* The device's name, and a queue's type and peer. */
void fs_note_device(struct fs_note *note, const struct fs_device *device);
void fs_note_queue(struct fs_note *note, const struct fs_queue *queue);
/* Nothing for a path that goes by LID alone. */
void fs_note_local_gid(struct fs_note *note, const struct fs_queue *queue);

#pragma GCC visibility pop

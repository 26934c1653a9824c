/*
 * What a traced process publishes. It lives in an unnamed memory file, which can be reached only
 * through /proc/PID/fd: the kernel keeps other users out, and it vanishes with the process.
 *
 * Readers take no lock, so that they can look at a hung process. They must distrust every index
 * and string. Pointers mean something only to the process itself.
 */
#pragma once

#include "util/base.h"

#define FS_STATE_FILE "fabscope-trace"
#define FS_STATE_MAGIC UINT64_C(0x6563617274626166)

enum {
	FS_STATE_VERSION = 1,
	FS_MAX_DEVICES = 32,
	FS_MAX_QUEUES = 16384,
	FS_MAX_CM_IDS = 16384,
	FS_NAME_SIZE = 64,
	FS_ADDRESS_SIZE = 56,
	FS_REQUEST_SIZE = 64,
};

/* These two have the values of the verbs API and of the kernel. */
enum fs_qp_type { FS_QP_RC = 2, FS_QP_UC, FS_QP_UD, FS_QP_SRQ = 0x100 };
enum fs_qp_state { FS_QP_RESET, FS_QP_INIT, FS_QP_RTR, FS_QP_RTS, FS_QP_SQD, FS_QP_SQE, FS_QP_ERR };

enum fs_conn_state {
	FS_CONN_IDLE,
	FS_CONN_LISTENING,
	FS_CONN_RESOLVING_ADDRESS,
	FS_CONN_ADDRESS_RESOLVED,
	FS_CONN_RESOLVING_ROUTE,
	FS_CONN_ROUTE_RESOLVED,
	FS_CONN_CONNECTING,
	FS_CONN_REQUESTED,
	FS_CONN_ACCEPTING,
	FS_CONN_ANSWERED,
	FS_CONN_UNPAIRED,
	FS_CONN_ESTABLISHED,
	FS_CONN_READY,
	FS_CONN_DISCONNECTING,
	FS_CONN_DISCONNECTED,
	FS_CONN_REJECTED,
	FS_CONN_FAILED,
	FS_CONN_UNKNOWN,
};

enum fs_tally {
	FS_SENDS,
	FS_SEND_BYTES,
	FS_RECEIVES,
	FS_SEND_COMPLETIONS,
	FS_WRITE_COMPLETIONS,
	FS_READ_COMPLETIONS,
	FS_OTHER_COMPLETIONS,
	FS_RECEIVE_COMPLETIONS,
	FS_RECEIVE_BYTES,
	FS_FAILED_COMPLETIONS,
	FS_FLUSHED_COMPLETIONS,
	FS_REFUSED_POSTS,
	FS_QUEUE_TALLIES,
	FS_QPS_CREATED = FS_QUEUE_TALLIES,
	FS_MRS_REGISTERED,
	FS_CONNECTIONS,
	FS_CM_EVENTS,
	FS_ASYNC_EVENTS,
	FS_FAILED_CALLS,
	FS_UNTRACKED,
	FS_TALLIES,
};

/* Counters only rise; a reset raises `base`, so that it cannot lose a concurrent count. */
struct fs_tallies {
	uint64_t value[FS_TALLIES], base[FS_TALLIES];
};

/* The requests last posted to one work queue. */
struct fs_ring {
	uint64_t cursor; /* requests accepted so far, times FS_REQUEST_SIZE */
	uint64_t mask;	 /* for the cursor */
	char *requests;
	void (*post)(void); /* the provider's function */
};

enum fs_queue_use { FS_QUEUE_FREE, FS_QUEUE_LIVE, FS_QUEUE_DESTROYED, FS_QUEUE_CATCH_ALL };

/* A QP, an SRQ, or the stand-in for a device's queues that have no record. */
struct fs_queue {
	_Alignas(64) uint64_t completed[16]; /* on the send queue, by enum ibv_wc_opcode */
	struct fs_ring send;
	uint64_t send_bytes;
	struct fs_queue_detail *detail;
	_Alignas(64) struct fs_ring receive;
	uint64_t received, receive_bytes;
	uint64_t failed, flushed, refused;
	uint64_t base[FS_QUEUE_TALLIES];

	uint64_t since_ns; /* when `state` was entered */
	uint32_t use, device, type, state;
	uint32_t number, peer_number; /* the peer's is 0 until known */
	fs_id cm;
	uint32_t inherited; /* over fork(): it is the parent's connection */
	char peer[FS_ADDRESS_SIZE];
};

/* An rdma_cm_id. */
struct fs_cm {
	uint64_t id; /* its address; 0 in a free record */
	uint64_t since_ns;
	uint32_t state, type, events, inherited;
	fs_id device, queue;
	char local[FS_ADDRESS_SIZE], peer[FS_ADDRESS_SIZE];
};

struct fs_state {
	uint64_t magic;
	uint32_t version;
	uint32_t device_count, queue_count, cm_count; /* records ever used */
	struct fs_tallies tallies;		      /* of what belongs to no device */
	struct {
		char name[FS_NAME_SIZE];
		struct fs_tallies tallies; /* without the queues that still have a record */
	} devices[FS_MAX_DEVICES];
	struct fs_queue queues[FS_MAX_QUEUES];
	struct fs_cm cms[FS_MAX_CM_IDS];
};

/* Reads a value once, since another thread or process may be changing it. */
#define FS_PEEK(value) __atomic_load_n(&(value), __ATOMIC_RELAXED)

static inline uint32_t fs_peek_count(const uint32_t *count, uint32_t most)
{
	uint32_t value = FS_PEEK(*count);

	return FS_MIN(value, most);
}

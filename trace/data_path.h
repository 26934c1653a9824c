/*
 * Posts and polls. They are inline in <infiniband/verbs.h> and have no symbols, so the tracer
 * replaces the function pointers that they call. Unless something fails or is to be dumped, the
 * replacements take no lock, make no system call and allocate nothing.
 */
#pragma once

#include "objects.h"

#define FS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FS_ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)
#define FS_INLINE static inline __attribute__((always_inline))
#define FS_RARE static __attribute__((noinline, cold))

enum {
	FS_DUMPS_DATA = FABSCOPE_MASK_PAYLOAD | FABSCOPE_MASK_RPCRDMA,
	FS_DUMPS_POSTS = FABSCOPE_MASK_REQUESTS | FS_DUMPS_DATA,
	FS_DUMPS_COMPLETIONS = FABSCOPE_MASK_COMPLETIONS | FS_DUMPS_DATA,
	FS_COUNTED_WC_FIELDS = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN,
};

/* Under the lock. */
void fs_data_path_patch_context(struct ibv_context *context, const struct fs_device *device);
/* Safe to repeat, as is needed: mlx5 sets some of the pointers again when the state changes. */
void fs_data_path_patch_qp(struct ibv_qp_ex *qp, struct fs_queue *queue);
void fs_data_path_patch_cq(struct ibv_cq_ex *cq, struct fs_device *device, uint64_t wc_flags);
/* The record of a patched CQ is fs_object_get(cq), and is released with free(). */

/* Counts a request, and returns the slot in which to remember it. */
FS_INLINE struct fs_request *fs_ring_take(struct fs_ring *ring)
{
	return fs_ring_at(ring, FS_ADD(ring->cursor, FS_REQUEST_SIZE));
}

FS_INLINE void fs_count_success(struct fs_queue *queue, unsigned opcode, uint32_t bytes)
{
	if (opcode & IBV_WC_RECV) {
		FS_ADD(queue->received, 1);
		FS_ADD(queue->receive_bytes, bytes);
	} else {
		FS_ADD(queue->completed[opcode % FS_COUNT(queue->completed)], 1);
	}
}

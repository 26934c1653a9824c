/*
 * The RPC-over-RDMA version 1 transport header (RFC 8166) and its CM private data (RFC 8797).
 * The tracer links this too: it needs only libc and never allocates.
 */
#pragma once

#include "util/base.h"

/* A 4 KiB inline buffer, the usual size, cannot hold more. */
enum { FS_RPCRDMA_MAX_SEGMENTS = 256, FS_RPCRDMA_MAX_WRITE_CHUNKS = 64 };

enum fs_byte_order { FS_NETWORK_ORDER, FS_HOST_ORDER };
enum fs_rpcrdma_type { FS_RDMA_MSG, FS_RDMA_NOMSG, FS_RDMA_MSGP, FS_RDMA_DONE, FS_RDMA_ERROR };
enum fs_rpcrdma_error { FS_RDMA_ERR_VERS = 1, FS_RDMA_ERR_CHUNK };
enum fs_chunk_list { FS_READ_LIST, FS_WRITE_LIST, FS_REPLY_CHUNK };

struct fs_rpcrdma_segment {
	uint64_t offset;
	uint32_t handle, length;
	uint32_t position; /* in the read list only */
	uint8_t list;	   /* enum fs_chunk_list */
	uint8_t chunk;	   /* in the write list: which chunk, from 0 */
};

struct fs_rpcrdma_header {
	uint32_t xid, version, credits, type;
	uint32_t error, version_low, version_high; /* RDMA_ERROR */
	uint32_t write_chunks;			   /* a chunk may have no segments */
	bool has_reply_chunk;
	bool cut;	   /* the bytes ended inside the header */
	const char *fault; /* why decoding stopped, or NULL; what came before is valid */
	size_t size;	   /* the bytes decoded: an inline RPC message starts here */
	uint32_t segment_count;
	/* In wire order: the read list, the write list, the reply chunk. */
	struct fs_rpcrdma_segment segments[FS_RPCRDMA_MAX_SEGMENTS];
};

/*
 * In FS_HOST_ORDER each 32-bit word, and each 64-bit offset as a whole, is in this machine's order.
 * Returns false, with `fault` set, unless the header is whole and valid.
 */
bool fs_rpcrdma_decode(struct fs_rpcrdma_header *header, const void *data, size_t size,
		       enum fs_byte_order order);

/* Whether an RPC message follows the header. */
static inline bool fs_rpcrdma_is_inline(const struct fs_rpcrdma_header *header)
{
	return !header->fault && (header->type == FS_RDMA_MSG || header->type == FS_RDMA_MSGP);
}

/* Whether a Send's payload is, beyond reasonable doubt, such a header and its RPC message. */
bool fs_rpcrdma_recognise(const void *data, size_t size);

/* "read", "write" or "reply". */
const char *fs_chunk_list_name(enum fs_chunk_list list);

/* NULL for an unknown value. */
const char *fs_rpcrdma_type_name(uint32_t type);
const char *fs_rpcrdma_error_name(uint32_t error);

struct fs_rpcrdma_private {
	uint32_t send_size, receive_size; /* inline thresholds, in bytes */
	bool remote_invalidate;
};

/* Finds the RFC 8797 message anywhere in a connection's private data. */
bool fs_rpcrdma_private_decode(struct fs_rpcrdma_private *message, const void *data, size_t size);

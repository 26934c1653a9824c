/* RPC-over-RDMA: pairs calls with replies, and chunks with the Reads and Writes that move them. */
#pragma once

#include "decode/flow.h"
#include "decode/nfs.h"

enum { FS_MAX_PENDING_CALLS = 1 << 15, FS_RPC_BUCKETS = 1 << 12 };

/* A segment of a call's chunks, and what became of it. */
struct fs_segment {
	struct fs_rpcrdma_segment offer;
	struct fs_rpc *rpc;
	LIST_ENTRY(fs_segment) same_bucket;
	struct fs_ranges requested; /* named by a Read or Write */
	struct fs_ranges captured;
	struct fs_sparse bytes; /* only if they will be needed */
};

struct fs_rpc_message {
	bool seen;
	bool whole; /* otherwise the Send's end was not captured, and `length` is a lower bound */
	struct fs_moment at;
	uint32_t type, error; /* from the transport header */
	uint32_t length;
	struct fs_sparse send; /* the transport header and what is inline */
};

struct fs_rpc {
	uint32_t xid;
	struct fs_flow *flow; /* the call's, or the reply's if no call was seen */
	struct fs_rpc_message call, reply;
	struct fs_nfs_call nfs;
	struct fs_nfs_reply result;
	bool resent;  /* an earlier call with this xid failed or went unanswered */
	bool overrun; /* of a chunk */
	uint64_t chunk_bytes[FS_REPLY_CHUNK + 1]; /* read, or reported as written, by list */
	uint64_t missing; /* bytes of both messages that were not captured */

	uint32_t reply_gaps; /* of the way back, when the call came */
	TAILQ_ENTRY(fs_rpc) by_age, in_flow;
	LIST_ENTRY(fs_rpc) same_bucket;
	uint32_t segment_count;
	struct fs_segment segments[];
};

struct fs_rpc_table {
	TAILQ_HEAD(, fs_rpc) pending;
	uint32_t pending_count;
	LIST_HEAD(, fs_rpc) by_xid[FS_RPC_BUCKETS];
	LIST_HEAD(, fs_segment) by_handle[FS_RPC_BUCKETS];
	uint64_t failed[1024]; /* recent calls that may be sent again */
};

/* Whether a Send that starts so is worth collecting. */
bool fs_rpc_may_start(const struct fs_flow *flow, struct fs_payload first);
/* For the xid filter: the current packet is part of this unfinished Send. */
void fs_rpc_note_send(struct fs_decoder *d, const struct fs_sparse *bytes);
/* Takes any Send. */
void fs_rpc_send(struct fs_decoder *d, struct fs_flow *flow, const struct fs_sparse *bytes,
		 uint32_t length, bool whole);

/* A Read or Write that `flow` issued, and then its data. They may belong to no chunk. */
void fs_rpc_access(struct fs_decoder *d, struct fs_flow *flow, bool read, uint32_t handle,
		   uint64_t offset, uint32_t length);
void fs_rpc_data(struct fs_decoder *d, struct fs_flow *flow, bool read, uint32_t handle,
		 uint64_t offset, struct fs_payload payload);

/* Gives up the flow's unanswered calls. */
void fs_rpc_abandon(struct fs_decoder *d, struct fs_flow *flow);
void fs_rpc_table_free(struct fs_decoder *d);

/* Whether the reply is an error of any layer. */
bool fs_rpc_failed(const struct fs_rpc *rpc);
/* The operation at which a COMPOUND failed, or NULL. */
const char *fs_rpc_failed_operation(const struct fs_rpc *rpc);
/* "NFS3 WRITE", and the status, which may be "no reply". */
void fs_rpc_write_name(struct fs_out *out, const struct fs_rpc *rpc);
void fs_rpc_write_status(struct fs_out *out, const struct fs_rpc *rpc);

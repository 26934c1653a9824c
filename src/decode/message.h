/* Puts one RPC message together from its Send and its chunks. */
#pragma once

#include "decode/dump.h"
#include "decode/rpc.h"

void fs_message_header(struct fs_rpcrdma_header *header, const struct fs_rpc_message *message);

/* The call's segment that one of either header names, or NULL. */
const struct fs_segment *fs_message_segment(const struct fs_rpc *rpc,
					    const struct fs_rpcrdma_segment *named);

/* Fills in rpc->nfs or rpc->result from what has arrived so far. Returns 0 or -ENOMEM. */
int fs_message_parse(struct fs_rpc *rpc, bool reply, const struct fs_rpcrdma_header *header);

struct fs_rebuilt {
	struct fs_xdr_view xdr; /* its bytes are absent for a message past FS_MAX_MESSAGE */
	bool length_known;	/* otherwise its lengths are lower bounds */
	bool places_known;	/* otherwise chunks stand at the end, not where they belong */
	uint32_t payload_count;
	struct fs_bytes payloads[FS_NFS_MAX_ITEMS]; /* the data items, within `xdr` */
	uint8_t *storage;
};

/* Needs `keep_payloads`. Release `storage` with free(). Returns 0 or -ENOMEM. */
int fs_message_rebuild(struct fs_rebuilt *rebuilt, const struct fs_rpc *rpc, bool reply,
		       const struct fs_rpcrdma_header *header);

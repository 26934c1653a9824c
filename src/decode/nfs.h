/*
 * What an ONC RPC message (RFC 5531) says: the NFS 3 procedure or NFS 4 operations, the status, and
 * where the data items lie that RDMA may move on their own (RFC 8267).
 */
#pragma once

#include "decode/rpcrdma.h"
#include "emit/out.h"

enum { FS_NFS_MAX_OPERATIONS = 32, FS_NFS_MAX_ITEMS = FS_RPCRDMA_MAX_WRITE_CHUNKS };

struct fs_nfs_call {
	bool known; /* the program, version and procedure were captured */
	bool has_flavour;
	bool list_cut; /* a COMPOUND has more operations than `operations` */
	bool has_minor_version;
	uint8_t protection; /* RPCSEC_GSS: 2 for integrity, 3 for privacy */
	uint8_t operation_count;
	uint32_t program, version, procedure, flavour, minor_version;
	uint8_t operations[FS_NFS_MAX_OPERATIONS];
};

struct fs_nfs_reply {
	enum {
		FS_REPLY_UNKNOWN,  /* not captured, or encrypted */
		FS_REPLY_ACCEPTED, /* by RPC; there is no NFS status, or no call to read it by */
		FS_REPLY_NFS,	   /* `status` is NFS's */
		FS_REPLY_REFUSED,  /* `status` is RPC's accept_stat */
		FS_REPLY_DENIED,   /* `status` is RPC's reject_stat */
	} outcome;
	uint32_t status;
	uint32_t result_count; /* of a COMPOUND: the last is the one that failed */
};

/* The data items of one message, as it is without those that travel in chunks. */
struct fs_nfs_items {
	/* Given: where a call's read chunks belong, or which write chunks a reply used. */
	const uint64_t *chunk_places;
	uint32_t chunk_count;
	uint64_t used_chunks;

	uint32_t count;
	struct fs_nfs_item {
		uint64_t at, length;
		int chunk; /* -1 if it is inline */
	} items[FS_NFS_MAX_ITEMS];
};

/* These read as far as the bytes go. */
void fs_nfs_parse_call(struct fs_nfs_call *call, struct fs_nfs_items *items, const uint8_t *data,
		       size_t size);
void fs_nfs_parse_reply(struct fs_nfs_reply *reply, const struct fs_nfs_call *call,
			struct fs_nfs_items *items, const uint8_t *data, size_t size);

bool fs_nfs_is_callback(const struct fs_nfs_call *call);

/* These write only our own words. The program is like "NFS3", "NFS4.1" or "program 7 v1". */
void fs_nfs_write_program(struct fs_out *out, const struct fs_nfs_call *call);
/* The procedure, or the operation that a COMPOUND is for. */
void fs_nfs_write_operation(struct fs_out *out, const struct fs_nfs_call *call);
void fs_nfs_write_status(struct fs_out *out, const struct fs_nfs_call *call,
			 const struct fs_nfs_reply *reply);
/* Of a COMPOUND's operations; `index` is below operation_count. */
const char *fs_nfs_operation_name(const struct fs_nfs_call *call, unsigned index);
/* For a reply that was refused or denied. */
const char *fs_nfs_refusal_name(const struct fs_nfs_reply *reply);

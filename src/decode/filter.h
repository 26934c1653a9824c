/* Which packets and RPCs to show. All are followed regardless, so a filter changes no result. */
#pragma once

#include "decode/rpc.h"
#include "util/error.h"

/* A zeroed struct passes everything. */
struct fs_filter {
	struct fs_address hosts[2]; /* each must be one of the ends */
	unsigned host_count;
	uint32_t qp, xid;
	int64_t from, to; /* nanoseconds since the first frame, or since 1970 if `_is_date` */
	bool has_qp, has_xid, has_from, has_to, from_is_date, to_is_date;
};

enum fs_filter_key { FS_FILTER_HOST, FS_FILTER_QP, FS_FILTER_XID, FS_FILTER_FROM, FS_FILTER_TO };

/* Takes the value of the option of that name, as it was typed. */
int fs_filter_add(struct fs_filter *filter, enum fs_filter_key key, const char *text,
		  struct fs_error *err);

static inline bool fs_filter_time(const struct fs_filter *filter, int64_t time)
{
	return (!filter->has_from || time >= filter->from) &&
	       (!filter->has_to || time <= filter->to);
}

/* Turns dates into times within the capture. */
void fs_filter_set_origin(struct fs_filter *filter, int64_t first_timestamp);

/* These two judge by host and QP alone. `flow` is the packet's, or NULL. */
bool fs_filter_flow(const struct fs_filter *filter, const struct fs_flow *flow);
bool fs_filter_packet(const struct fs_filter *filter, const struct fs_packet *packet,
		      const struct fs_flow *flow);

/* By every test. An RPC lies in the time range if any part of its life does. */
bool fs_filter_rpc(const struct fs_filter *filter, const struct fs_rpc *rpc);

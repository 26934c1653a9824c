/* Follows the connections of a capture, frame by frame, and tells an observer what it finds. */
#pragma once

#include "decode/connect.h"
#include "decode/filter.h"
#include "decode/incident.h"
#include "decode/resend.h"

#define FS_SECOND INT64_C(1000000000)

/* What the state of its connection says about the current packet. */
enum fs_mark {
	FS_MARK_COPY = 1 << 0,
	FS_MARK_RETRANSMITTED = 1 << 1,
	FS_MARK_EARLY = 1 << 2, /* it follows a gap */
	FS_MARK_LATE = 1 << 3,	/* it fills one */
	FS_MARK_BAD_ICRC = 1 << 4,
	FS_MARK_GOOD_ICRC = 1 << 5,
	FS_MARK_PSN_REUSED = 1 << 6, /* by a packet that is no retransmission */
};

struct fs_ddp;
struct fs_mpa_frame;

/* Any may be NULL. `packet` comes after the calls that its frame caused. */
struct fs_observer {
	void (*mpa)(void *context, const struct fs_mpa_frame *frame);
	void (*ddp)(void *context, const struct fs_ddp *segment);
	void (*message)(void *context, const struct fs_rpc *rpc, bool reply);
	void (*chunk)(void *context, const struct fs_rpc *rpc, enum fs_chunk_list list);
	void (*rpc)(void *context, const struct fs_rpc *rpc); /* answered or given up */
	void (*packet)(void *context);
	void *context;
};

struct fs_recent_packet {
	uint64_t numbers, kind, naks;
	int64_t time;
};

/* Large: calloc() it, fill in the first group and call fs_decoder_init(). */
struct fs_decoder {
	struct fs_observer observer;
	struct fs_filter filter;
	bool check_icrc;
	bool keep_payloads; /* fs_rpc_rebuild() will be called */
	bool judge;	    /* gather incidents */

	/* The current packet. */
	const struct fs_frame *frame;
	struct fs_packet packet;
	struct fs_moment at;
	struct fs_flow *flow; /* or NULL */
	unsigned marks;
	const char *bad_message; /* the fault in an RPC-over-RDMA header that it completes */
	bool has_wanted_xid;

	int64_t first_timestamp;
	struct fs_flow **flows;
	uint32_t flow_count;
	struct fs_map flow_by_key, flow_by_cm_id;
	struct fs_map flow_by_route;	/* the newest that has sent on it */
	struct fs_map answering_routes; /* those that carried an answer to the other direction */
	struct fs_map largest_by_route; /* the size of a payload that arrived */
	struct fs_request_history history;
	struct fs_budget budget;
	struct fs_incidents incidents;
	struct fs_rpc_table rpcs;
	struct fs_recent_packet recent[256]; /* a ring */
	uint64_t recent_count;
	/* Recent requests of flows that have no peer yet, by route and PSN. */
	struct {
		uint64_t key;
		struct fs_flow *flow;
	} unpaired[4096];
};

void fs_decoder_init(struct fs_decoder *d);
void fs_decoder_frame(struct fs_decoder *d, const struct fs_frame *frame);
/* At the end of the capture: gives up all that is pending. */
void fs_decoder_finish(struct fs_decoder *d);
/* Releases what the decoder holds, but not the struct. */
void fs_decoder_free(struct fs_decoder *d);

/* Whether the current packet passes the filter. */
static inline bool fs_decoder_selected(const struct fs_decoder *d)
{
	return (!d->filter.has_xid || d->has_wanted_xid) &&
	       fs_filter_time(&d->filter, d->at.time) &&
	       fs_filter_packet(&d->filter, &d->packet, d->flow);
}

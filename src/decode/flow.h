/*
 * A flow is the packets from one host to one QP, or one direction of a TCP connection. A connection
 * is two flows, which may be found to belong together only after both have carried traffic.
 */
#pragma once

#include <sys/queue.h>

#include "decode/packet.h"
#include "decode/sparse.h"

enum {
	FS_MAX_FLOWS = 1 << 17,
	FS_MAX_HELD = 4096, /* packets of one flow that wait behind a gap */
	FS_MAX_READS = 256, /* RDMA Reads of one flow whose responses can still be placed */
};

/* Resends of one packet, with nothing heard, that show a dead peer rather than a lossy path. */
enum { FS_DEAD_PEER_RETRIES = 3 };

enum { FS_PSN_MASK = 0xffffff };

struct fs_decoder;

struct fs_moment {
	uint64_t frame; /* from 1 */
	int64_t time;	/* nanoseconds since the first frame */
};

enum fs_connection_state {
	FS_UNDER_WAY, /* its set-up was not captured */
	FS_REQUESTED,
	FS_ACCEPTED,
	FS_ESTABLISHED,
	FS_DISCONNECTING,
	FS_CLOSED, /* from here on, states are final */
	FS_REJECTED,
	FS_TIMED_OUT,
	FS_FAILED,
};

enum fs_role { FS_ROLE_UNKNOWN, FS_CLIENT, FS_SERVER };

/* A packet that came ahead of its turn. */
struct fs_held {
	TAILQ_ENTRY(fs_held) link;
	uint32_t sequence; /* PSN or TCP sequence number */
	struct fs_moment at;
	struct fs_ib_headers ib;
	struct fs_payload payload;
	uint8_t bytes[];
};

struct fs_read {
	uint64_t offset, sink_offset;
	uint32_t handle, length;
	uint32_t key; /* its PSN, or the sink's STag */
};

/* The Send or Write that is arriving. */
struct fs_arriving {
	uint16_t kind; /* FS_OP_SEND, FS_OP_WRITE or 0 */
	uint32_t key;  /* its first PSN, or its MSN */
	uint32_t length, handle;
	uint64_t offset;
	struct fs_sparse bytes;
};

struct fs_flow {
	struct fs_address source, destination;
	uint64_t route, route_back; /* fs_route_hash() */
	uint32_t id;		    /* the destination QP, or both ports; FS_NONE until known */
	fs_id index;
	struct fs_flow *peer; /* the other direction, or NULL */
	enum fs_protocol protocol;
	enum fs_service service;
	enum fs_role role;
	struct fs_moment first;
	uint64_t packets, bytes, retransmitted, naks;
	bool selected; /* one of its packets passed the filter */

	/* The same in both flows. */
	enum fs_connection_state state;
	uint16_t port; /* the listener's, or 0 */
	uint32_t mtu;  /* 0 until known */
	bool carries_rpc;

	uint32_t setup_tries;  /* REQs, REPs or SYNs sent */
	uint32_t inline_limit; /* the largest Send that the source accepts, or 0 */

	bool started, has_acknowledged, releasing, ip_id_varies;
	bool has_answered; /* it has sent a response, or confirmed a connect */
	bool stalled;	   /* it ended with a packet that the peer would not take */
	uint16_t ip_id;
	int64_t first_data, last_data; /* the times of packets other than CM messages */
	struct {
		uint32_t sent, sequence; /* a payload's size, and the first packet that had it */
		uint32_t arrived;
	} largest;
	uint32_t furthest[2];  /* of requests and of responses; 0 at first */
	uint32_t expected;     /* the next PSN or TCP sequence number to deliver */
	uint32_t acknowledged; /* the peer has received all before this one */
	uint32_t gaps;	       /* times that the capture was found to lack some of the flow */
	uint32_t held_count;
	TAILQ_HEAD(fs_held_list, fs_held) held;
	struct fs_arriving arriving;
	struct fs_read *reads; /* a ring */
	uint32_t read_count;

	struct {
		uint32_t unsized_psn, unsized_length; /* a Read seen before the MTU was known */
		/* The first request that followed such a Read, while the MTU is still unknown. */
		uint32_t unchecked_psn;
		uint8_t unchecked_opcode;
		struct fs_moment unchecked_at;
		uint32_t next_response;
		uint32_t rnr_psn, rnr_naks;	/* that this flow sent, in a stall that lasts */
		uint32_t retry_psn, retry_size; /* the oldest resent request that is still due */
		uint32_t resends, retries; /* of that request: all, and since the last response */
		bool sent_new;		   /* a new request followed the last resend */
		bool has_responded;
		struct fs_ib_headers last_access;
		struct fs_moment rnr_since;
	} rc;
	struct fs_mpa_stream *mpa;

	TAILQ_HEAD(, fs_rpc) calls; /* unanswered */
	uint64_t call_count;
	uint32_t credits, outstanding; /* granted to this flow's calls; FS_NONE until known */
};

/* NULL if there is none. */
struct fs_flow *fs_flow_find(struct fs_decoder *d, const struct fs_address *from,
			     const struct fs_address *to, uint32_t id, bool tcp);
/* A flow in the packet's direction, or against it. NULL past the limit. */
struct fs_flow *fs_flow_add(struct fs_decoder *d, const struct fs_packet *packet, bool backwards);
/* Makes the flow the one that fs_flow_find() returns, and closes any that was. */
void fs_flow_name(struct fs_decoder *d, struct fs_flow *flow, uint32_t id);
/* Stops fs_flow_find() from returning the flow. */
void fs_flow_forget(struct fs_decoder *d, struct fs_flow *flow);
void fs_flow_pair(struct fs_flow *a, struct fs_flow *b);

/* For both directions. A final state stays, and reaching one gives up all that is pending. */
void fs_flow_set_state(struct fs_decoder *d, struct fs_flow *flow, enum fs_connection_state state);
/* Gives up all that is pending in both directions. */
void fs_flow_settle(struct fs_decoder *d, struct fs_flow *flow);
void fs_flow_free(struct fs_decoder *d, struct fs_flow *flow);

/* Counts the packet as the flow's; or returns true, for the capture's copy of a recent one. */
bool fs_flow_receive(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet);

/* Whether a packet other than a CM message was captured. */
static inline bool fs_flow_has_data(const struct fs_flow *flow)
{
	return flow->furthest[0] || flow->furthest[1];
}

/* How far a PSN or TCP sequence number lies ahead of the next one to deliver. */
static inline int32_t fs_flow_ahead(const struct fs_flow *flow, uint32_t sequence)
{
	uint32_t distance = sequence - flow->expected;

	return flow->protocol == FS_IWARP ? (int32_t)distance : (int32_t)(distance << 8) / 256;
}

/* Keeps a packet until its turn. Returns false if it is held already. */
bool fs_flow_hold(struct fs_decoder *d, struct fs_flow *flow, uint32_t sequence,
		  const struct fs_packet *packet);
/*
 * Delivers the held packets whose turn has come. A gap is passed over if the peer has acknowledged
 * it, if too much is waiting, or if `force` is set.
 */
void fs_flow_release(struct fs_decoder *d, struct fs_flow *flow, bool force);
void fs_flow_acknowledge(struct fs_decoder *d, struct fs_flow *flow, uint32_t next);
void fs_flow_note_gap(struct fs_flow *flow);

void fs_flow_add_read(struct fs_decoder *d, struct fs_flow *flow, struct fs_read read);
/* The newest is 0; NULL past the oldest. */
const struct fs_read *fs_flow_read(const struct fs_flow *flow, uint32_t age);

/* Passes the arriving Send on. `whole` is false if its end was not captured. */
void fs_flow_end_send(struct fs_decoder *d, struct fs_flow *flow, bool whole);

/* The QP or TCP port at either end; FS_NONE if unknown. */
uint32_t fs_flow_source_id(const struct fs_flow *flow);
uint32_t fs_flow_destination_id(const struct fs_flow *flow);
const char *fs_connection_state_name(enum fs_connection_state state);

/* "192.0.2.1 qp 0x11 > 192.0.2.2 qp 0x12" */
struct fs_flow_text {
	char text[136];
};
struct fs_flow_text fs_flow_text(const struct fs_flow *flow);

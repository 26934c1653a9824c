/* What went wrong in a capture, gathered into one finding for each cause and pair of hosts. */
#pragma once

#include "decode/flow.h"
#include "finding/findings.h"
#include "util/map.h"

enum fs_incident {
	FS_SEQUENCE_NAK,
	FS_RETRANSMITTED,
	FS_ARRIVED_LATE,
	FS_UC_GAP,
	FS_SETUP_REPEATED,
	FS_NEVER_ACKNOWLEDGED,
	FS_LARGE_PACKET_LOST,
	FS_PSN_REUSED,
	FS_READ_PSN_REUSED,
	FS_TCP_REORDERED,
	FS_TCP_REPEATED,
	FS_RNR_RECOVERED,
	FS_RNR_UNRECOVERED,
	FS_ACCESS_ERROR,
	FS_REMOTE_ERROR,
	FS_CONNECT_REJECTED,
	FS_CONNECT_TIMEOUT,
	FS_CONNECT_PENDING,
	FS_RPC_REFUSED,
	FS_RPC_TRANSPORT_ERROR,
	FS_RPC_UNANSWERED,
	FS_RPC_REPLY_UNSEEN,
	FS_RPC_IN_FLIGHT,
	FS_CREDITS_EXHAUSTED,
	FS_CHUNK_OVERRUN,
	FS_CHUNK_NOT_MOVED,
	FS_CONGESTION_NOTICE,
	FS_CONGESTION_MARK,
	FS_BAD_ICRC,
	FS_MALFORMED_PACKET,
	FS_MALFORMED_MESSAGE,
	FS_ONE_WAY,
	FS_RPC_ONE_WAY,
	FS_NOT_CAPTURED,
	FS_CALL_UNSEEN,
	FS_MESSAGE_CUT,
	FS_MARKERS_ASTRAY,
	FS_INCIDENT_KINDS,
};

struct fs_incidents {
	struct fs_tally *tallies;
	uint32_t count;
	struct fs_map by_key;
	struct fs_arena arena;
};

struct fs_incident_report {
	enum fs_incident kind;
	const struct fs_flow *flow; /* NULL for the current packet's addresses */
	const struct fs_rpc *rpc;   /* if it concerns one */
	struct fs_moment at;	    /* zero for now */
	const char *cause;	    /* a string constant; each gets a finding of its own */
	const char *action;	    /* a string constant, if not the kind's usual one */
	bool whole_flow;	    /* it passes the filter if any of the flow's packets did */
};

/* Counts an incident that passes the filter. The first few become evidence, in these words. */
FS_PRINTF(3, 4)
void fs_incident(struct fs_decoder *d, struct fs_incident_report report, const char *format, ...);
#define FS_REPORT(...) ((struct fs_incident_report){ __VA_ARGS__ })

/* Notes that the reason for the flow's retransmissions lies in a direction that is missing. */
void fs_incidents_doubt_loss(struct fs_decoder *d, const struct fs_flow *flow);

void fs_incidents_judge(const struct fs_incidents *incidents, struct fs_findings *findings);
void fs_incidents_free(struct fs_incidents *incidents);

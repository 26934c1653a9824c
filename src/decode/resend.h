/* What a repeated sequence number means, and why resending it brings no progress. */
#pragma once

#include "decode/flow.h"

enum fs_repeat {
	FS_REPEAT_UNKNOWN, /* the first use of the PSN was not captured, or is forgotten */
	FS_REPEAT_SAME,
	FS_REPEAT_OTHER,   /* a different packet had the PSN */
	FS_REPEAT_IN_READ, /* a Read took the PSN for one of its responses */
};

/* The recent requests of all flows. A newer one takes the place of an older. */
struct fs_request_history {
	struct fs_past_request {
		uint32_t key, fingerprint;
	} slots[1 << 16];
};

void fs_resend_remember(struct fs_decoder *d, const struct fs_flow *flow,
			const struct fs_packet *request);
/* Whether a request other than a Read has a PSN that a Read took for its responses. */
bool fs_resend_is_in_read(const struct fs_flow *flow, const struct fs_ib_headers *ib);
/* Compares a request with the earlier use of its PSN. */
enum fs_repeat fs_resend_compare(const struct fs_decoder *d, const struct fs_flow *flow,
				 const struct fs_packet *request);

/* These two follow the largest payload that is known to have reached the peer. */
static inline void fs_resend_note_size(struct fs_flow *flow, uint32_t sequence, uint32_t size)
{
	if (size > flow->largest.sent) {
		flow->largest.sent = size;
		flow->largest.sequence = sequence;
	}
}
void fs_resend_note_arrival(struct fs_decoder *d, struct fs_flow *flow);

/* Reports a packet of `size` bytes that never got through, if its size is the likely reason. */
bool fs_resend_blame_mtu(struct fs_decoder *d, struct fs_flow *flow, uint32_t size,
			 uint32_t resends);

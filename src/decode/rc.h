/* The connected InfiniBand transports, RC, XRC and UC: PSNs, acknowledgements and messages. */
#pragma once

#include "decode/flow.h"

void fs_rc_packet(struct fs_decoder *d, const struct fs_packet *packet);

/* As fs_flow_ahead(), allowing for a Read whose number of PSNs was not known. */
int32_t fs_rc_ahead(struct fs_flow *flow, uint32_t psn);

/* Takes requests in PSN order, each once. Any that are skipped were not captured. */
void fs_rc_deliver(struct fs_decoder *d, struct fs_flow *flow, const struct fs_ib_headers *ib,
		   struct fs_payload payload);

/* Reports what was still wrong when the flow ended. */
/* Takes a held packet whose PSN proved to be in the past, once a Read's size in PSNs was known. */
void fs_rc_discard(struct fs_decoder *d, const struct fs_flow *flow, const struct fs_held *held);
void fs_rc_settle(struct fs_decoder *d, struct fs_flow *flow);

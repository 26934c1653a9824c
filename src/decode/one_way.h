/*
 * A mirror port, a tap or one link of a bond often records only one direction. What the other
 * direction said is then unknown: it is neither sound nor lost.
 */
#pragma once

#include "decode/flow.h"

/* Notes that the flow's first packet was captured. */
void fs_one_way_note_flow(struct fs_decoder *d, const struct fs_flow *flow);
/* The same for a CM message of no known connection. */
void fs_one_way_note_stray(struct fs_decoder *d, const struct fs_packet *packet);
/* Notes that the flow answers a packet of its peer, which may not have been captured. */
void fs_one_way_note_answer(struct fs_decoder *d, struct fs_flow *flow);

/* Whether none of the answers that the flow's packets call for has been captured. */
bool fs_flow_is_unanswered(const struct fs_flow *flow);
/* Whether its host answers packets that the capture lacks, so that silence proves nothing. */
bool fs_flow_hears_more(const struct fs_decoder *d, const struct fs_flow *flow);
/* Whether the answers pass the capture by, rather than come after its end or not at all. */
bool fs_flow_is_one_way(const struct fs_decoder *d, const struct fs_flow *flow);

/* At the end of the capture, once the flow is settled. */
void fs_one_way_judge(struct fs_decoder *d, const struct fs_flow *flow);

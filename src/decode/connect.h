/* How connections are made, refused and ended, as CM messages tell it. */
#pragma once

#include "decode/flow.h"

enum { FS_NFS_RDMA_PORT = 20049 };

/* Takes any UD packet. */
void fs_connect_packet(struct fs_decoder *d, const struct fs_packet *packet);

/* These serve iWARP too. */
void fs_connect_established(struct fs_decoder *d, struct fs_flow *flow);
void fs_connect_private_data(struct fs_flow *flow, struct fs_payload data);
/* Judges a connect that was still open at the end of the capture. */
void fs_connect_settle(struct fs_decoder *d, struct fs_flow *flow);

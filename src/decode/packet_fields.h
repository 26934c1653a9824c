/* Every header field of a packet, for -v and --json. */
#pragma once

#include "decode/fields.h"
#include "decode/iwarp.h"

void fs_packet_fields(struct fs_fields *f, const struct fs_packet *packet);
void fs_mpa_fields(struct fs_fields *f, const struct fs_mpa_frame *frame);
void fs_ddp_fields(struct fs_fields *f, const struct fs_ddp *ddp);

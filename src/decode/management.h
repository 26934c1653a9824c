/* Shows the management datagram in a packet: CM messages, and the rest through src/wire's tables.
 */
#pragma once

#include "decode/fields.h"
#include "decode/packet.h"

bool fs_management_present(const struct fs_packet *packet);

/* A few words for the packet's line. */
void fs_management_brief(struct fs_out *out, const struct fs_packet *packet);
/* Every field that was captured. M_Keys and SM_Keys show only as set or not. */
void fs_management_fields(struct fs_fields *f, const struct fs_packet *packet);

/* A CM message's or MPA frame's private data, with RFC 8797's sizes if it holds them. */
void fs_private_data_brief(struct fs_out *out, struct fs_payload data);
void fs_private_data_fields(struct fs_fields *f, struct fs_payload data);

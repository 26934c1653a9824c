/* What a neighbour announces in LLDP (IEEE 802.1AB), for every source that hands on its bytes. */
#pragma once

#include "model/ethernet.h"
#include "util/arena.h"

/* What a chassis ID is (IEEE 802.1AB, table 8-2). Port IDs have other numbers. */
enum fs_lldp_chassis_id {
	FS_LLDP_CHASSIS_COMPONENT = 1,
	FS_LLDP_CHASSIS_ALIAS,
	FS_LLDP_CHASSIS_PORT,
	FS_LLDP_CHASSIS_MAC,
	FS_LLDP_CHASSIS_ADDRESS,
	FS_LLDP_CHASSIS_NAME,
	FS_LLDP_CHASSIS_LOCAL,
};

/* "0c:42:a1:00:00:01" */
struct fs_mac_name {
	char text[18];
};
struct fs_mac_name fs_mac_name(uint64_t mac);

/* All of `text`: "0C:42:A1:0:0:1", with dashes or blanks too; "0c42.a100.0001"; "0c42a1000001". */
bool fs_mac_parse(const char *text, uint64_t *mac);

/*
 * These spell an ID, so that all sources give the same text for it. `bytes` are those on the wire,
 * or the text that a device made of them. They return NULL if it is empty, or without memory.
 */
const char *fs_lldp_chassis_id(struct fs_arena *arena, unsigned type, const void *bytes,
			       size_t size);
const char *fs_lldp_port_id(struct fs_arena *arena, unsigned type, const void *bytes, size_t size);
/* The same for a name or a description, which loses its padding. */
const char *fs_lldp_text(struct fs_arena *arena, const void *bytes, size_t size);

enum { FS_OUI_IEEE_802_1 = 0x0080c2, FS_OUI_IEEE_802_3 = 0x00120f, FS_OUI_CEE = 0x001b21 };

/*
 * Takes PFC, the applications' priorities or the largest frame from an organisation's TLV, and
 * passes over others. `bytes` follow the subtype. Returns false if one of those is malformed.
 */
bool fs_lldp_take_tlv(struct fs_ethernet *port, uint32_t oui, unsigned subtype, const void *bytes,
		      size_t size);

/* What an application's protocol number is (IEEE 802.1Q, table D-8). */
enum fs_dcbx_selector {
	FS_DCBX_ETHERTYPE = 1,
	FS_DCBX_TCP,
	FS_DCBX_UDP,
	FS_DCBX_TCP_OR_UDP,
	FS_DCBX_DSCP,
};

/* Takes one row of the neighbour's table of applications. */
void fs_lldp_take_application(struct fs_ethernet *port, unsigned selector, unsigned protocol,
			      unsigned priority);

/*
 * Counts a neighbour, of which `heard` holds the `peer_` members, and keeps it if it is likelier
 * to be at the other end of the cable than those before it. The order of calls does not matter.
 */
void fs_lldp_add_neighbour(struct fs_ethernet *port, const struct fs_ethernet *heard);

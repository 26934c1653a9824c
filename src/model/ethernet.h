/* What an Ethernet port has beyond any port: flow control, classes of traffic, and LLDP. */
#pragma once

#include "util/base.h"

enum { FS_PRIORITIES = 8, FS_DSCPS = 64, FS_NO_PRIORITY = 255 };

/* Zero is a valid setting, so a bit says that it was read. Stored formats hold these numbers. */
enum fs_ethernet_fact {
	FS_KNOWS_PFC = 1,
	FS_KNOWS_DSCP_MAP = 2,
	FS_KNOWS_ECN = 4,
	FS_KNOWS_PAUSE = 8,
	FS_KNOWS_WATCHDOG = 16,
	FS_KNOWS_NEIGHBOURS = 32, /* LLDP was read, so a port without one has heard none */
	FS_KNOWS_PEER_PFC = 64,
	FS_KNOWS_PEER_ROCE_PRIORITY = 128,
	FS_KNOWS_PEER_DSCP_MAP = 256,
	FS_KNOWS_FEC_SET_OFF = 512, /* the settings say so, whatever mode the link runs in */
};

/* Which field of a packet gives its priority. 0 is unknown. */
enum fs_trust { FS_TRUST_PCP = 1, FS_TRUST_DSCP };
/* Of the pause that stops a whole link (IEEE 802.3 annex 31B). */
enum fs_pause { FS_PAUSE_OBEYED = 1, FS_PAUSE_SENT = 2 };
/* 0 if no session is known on the port. */
enum fs_bgp { FS_BGP_DOWN = 1, FS_BGP_ESTABLISHED };

/* What an LLDP port ID is (IEEE 802.1AB, table 8-3). */
enum fs_lldp_port_id {
	FS_LLDP_ALIAS = 1,
	FS_LLDP_COMPONENT,
	FS_LLDP_MAC,
	FS_LLDP_ADDRESS,
	FS_LLDP_NAME,
	FS_LLDP_CIRCUIT,
	FS_LLDP_LOCAL,
};
enum fs_lldp_capability { FS_LLDP_BRIDGE = 4, FS_LLDP_ROUTER = 16, FS_LLDP_STATION = 128 };

/*
 * The port's name is its `label`, and its MTU, speed, FEC mode and module are where any port has
 * them. Strings are foreign bytes, or NULL. A MAC address in one is spelt "0c:42:a1:00:00:01".
 */
struct fs_ethernet {
	uint64_t mac;
	const char *alias; /* another name of the port, such as the one that it gives in LLDP */
	const char *description;
	const char *lag; /* the LAG or bond that it is a member of */
	uint32_t known;	 /* enum fs_ethernet_fact */
	uint8_t lanes, is_management;
	uint8_t is_fec_off; /* by its settings, though its speed may force a code on it */

	uint8_t pfc, ecn;	   /* bit p: it is on for priority p */
	uint8_t watchdog, stormed; /* bit p: a watchdog guards priority p; it has shut it now */
	uint8_t trust, pause, bgp;
	uint8_t dscp_priority[FS_DSCPS]; /* FS_NO_PRIORITY for those that are unknown */

	/* What the neighbour announces in LLDP. Of several, the one that is likeliest cabled. */
	uint8_t neighbour_count;
	const char *peer_chassis, *peer_name, *peer_model;
	const char *peer_port, *peer_port_description;
	uint8_t peer_port_type;	   /* enum fs_lldp_port_id */
	uint8_t peer_capabilities; /* enum fs_lldp_capability: those that are enabled */
	uint16_t peer_frame;	   /* the largest that it could take, which is not its MTU */
	uint8_t peer_pfc, peer_roce_priority;
	uint8_t peer_dscp_priority[FS_DSCPS]; /* FS_NO_PRIORITY for those that it leaves out */

	/* The neighbour that the device's own settings expect. */
	const char *planned_name, *planned_port;
};

/* What an end of an Ethernet cable is set to do, for both the screen and JSON. */
#pragma once

#include "link/link.h"

struct fs_link_ethernet {
	const struct fs_ethernet *own; /* never NULL; nothing is known of a port without a file */
	unsigned mtu;		       /* 0 if unknown */
	int pfc;		       /* a bit for each priority; -1 if unknown */
	bool is_pfc_heard;	       /* only its neighbour tells it */
	int dscp;		       /* of the RoCE traffic on the link; -1 if unknown */
	unsigned priority;	       /* that this end gives it; or FS_NO_PRIORITY */
};

struct fs_link_ethernet fs_link_ethernet(const struct fs_link_view *view,
					 const struct fs_port *port);

/* "established", "down" or NULL; "dscp", "pcp" or NULL. */
const char *fs_link_bgp_name(const struct fs_ethernet *e);
const char *fs_link_trust_name(const struct fs_ethernet *e);

/* The member "ethernet" of an end. */
void fs_link_ethernet_json(struct fs_json *json, const struct fs_link_view *view,
			   const struct fs_port *port);

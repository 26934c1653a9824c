/* Reads the Ethernet side of this machine's RoCE ports. It changes nothing, and sends no packet. */
#pragma once

#include "model/site.h"

struct fs_ethernet_request {
	const char *sysfs;
	bool all_modules;      /* else those of ports that are down or have errors: they are slow */
	bool is_first_reading; /* of two, so only its counters matter */
};

/*
 * Adds interfaces, addresses, routing rules and ARP settings to a host that has its ports and GIDs.
 * What cannot be read becomes a gap, so it fails only without memory.
 *
 * A port is read if its `netdev` is this machine's by the MAC address, which is taken from
 * class/net/NETDEV/address or else from the port's link-local GID. FABSCOPE_LLDPD_SOCKET may name
 * lldpd's socket.
 */
int fs_ethernet_collect(struct fs_site *site, struct fs_site_host *host,
			const struct fs_ethernet_request *request, struct fs_error *err);

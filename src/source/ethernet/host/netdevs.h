/* The interfaces, addresses and routing rules of our network namespace, as rtnetlink lists them. */
#pragma once

#include "source/ethernet/host/nic.h"

struct fs_netdev {
	char name[FS_NETDEV_NAME_SIZE];
	char kind[FS_NETDEV_NAME_SIZE]; /* "bond", "vlan"; "" for hardware */
	uint32_t index, flags, mtu;
	uint32_t master, lower; /* indices, or 0: what it is a member of, and what it is made on */
	uint32_t vrf_table;	/* if it is a member of a VRF */
	uint64_t mac, own_mac;	/* the members of a bond take its address in place of their own */
	uint64_t carrier_losses, crc_errors;
	bool carries_roce; /* for the caller */
};

/* These two are spelt as struct fs_host_address is. */
struct fs_netdev_address {
	uint32_t index;
	uint8_t address[16], prefix_length;
};

struct fs_netdev_rule {
	char netdev[FS_NETDEV_NAME_SIZE];
	uint8_t source[16], prefix_length;
	uint32_t table;
};

/* A zeroed struct is empty. */
struct fs_netdevs {
	struct fs_netdev *netdevs;
	struct fs_netdev_address *addresses; /* all but those of IPv6 that are link-local */
	struct fs_netdev_rule *rules;	     /* those that choose a table by source or by exit */
	uint32_t netdev_count, address_count, rule_count;
};

/* `type` is RTM_GETLINK, RTM_GETADDR or RTM_GETRULE. */
int fs_netdevs_list(struct fs_netdevs *all, struct fs_netlink *route, unsigned type);
/* The reader of all three replies. */
int fs_netdevs_take(const struct nlmsghdr *message, void *all);
void fs_netdevs_free(struct fs_netdevs *all);

/* NULL if there is none. */
struct fs_netdev *fs_netdev_named(const struct fs_netdevs *all, const char *name);
struct fs_netdev *fs_netdev_at(const struct fs_netdevs *all, uint32_t index);

bool fs_netdev_is_bond(const struct fs_netdev *netdev);

/* Goes down through VLANs, bridges and virtual functions to a bond or a physical port. */
struct fs_netdev *fs_netdev_lowest(const struct fs_netdevs *all, struct fs_netdev *netdev,
				   const char *sysfs);

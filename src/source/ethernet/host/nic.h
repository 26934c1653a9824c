/* What the kernel and the driver tell of one physical Ethernet port. */
#pragma once

#include <linux/netlink.h>

#include "source/ethernet/host/driver_counters.h"
#include "source/ethernet/host/module.h"

enum { FS_NETDEV_NAME_SIZE = 16 };

enum fs_nic_question {
	FS_ASK_SPEED,
	FS_ASK_COUNTERS,
	FS_ASK_PFC,
	FS_ASK_ECN,
	FS_ASK_PAUSE,
	FS_ASK_FEC,
	FS_ASK_MODULE,
	FS_NIC_QUESTIONS,
};

/* Holds no pointer, since it passes from one process to another. */
struct fs_nic {
	char name[FS_NETDEV_NAME_SIZE], lag[FS_NETDEV_NAME_SIZE], driver[32];
	uint32_t index, mtu, mbps;
	uint8_t state, phys_state, fec_mode;
	uint64_t carrier_losses,
		crc_errors; /* as the kernel has them for any driver; 0 may be none */
	struct fs_ethernet ethernet;
	struct fs_driver_counts counts;
	struct fs_module_memory module;
	int answers[FS_NIC_QUESTIONS]; /* 0 or -errno. -EOPNOTSUPP: the driver does not tell */
};

struct fs_netlink;

/* The ways to a driver. */
struct fs_nic_channels {
	struct fs_netlink *route, *generic;
	unsigned ethtool_family; /* 0 if the kernel has none: it came with Linux 5.6 */
	const char *sysfs;
	char *counter_room; /* from fs_counter_room(); NULL without memory */
};

/* For a process that is about to end, since it is never released. */
char *fs_counter_room(void);

unsigned fs_ethtool_family(struct fs_netlink *generic);

/* Each fills in its part and returns 0 or -errno. Later questions build on earlier answers. */
int fs_nic_ask_speed(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_counters(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_pfc(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_ecn(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_pause(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_fec(struct fs_nic *nic, const struct fs_nic_channels *channels);
int fs_nic_ask_module(struct fs_nic *nic, const struct fs_nic_channels *channels);

/* The readers of their replies, for which `context` is a struct fs_nic. */
int fs_nic_take_speed(const struct nlmsghdr *message, void *context);
int fs_nic_take_dcb(const struct nlmsghdr *message, void *context);
int fs_nic_take_pause(const struct nlmsghdr *message, void *context);
int fs_nic_take_fec(const struct nlmsghdr *message, void *context);

struct fs_short_file {
	char line[64]; /* its first; "" if it cannot be read */
};
FS_PRINTF(1, 2) struct fs_short_file fs_short_file(const char *path_format, ...);

/*
 * Asks the kernel about the Ethernet ports behind a host's RoCE ports. A driver whose firmware
 * hangs keeps its caller in the kernel for minutes, where no signal reaches it. So a process of its
 * own asks, and leaves the answers in shared memory; at the deadline we go on with what is there.
 * It would not help to start again without that question, as source/host/watchdog.h does: the
 * driver holds a lock that all the other questions need.
 */
#pragma once

#include <sys/types.h>

#include "model/host.h"
#include "source/ethernet/host/netdevs.h"

enum {
	FS_MAX_NICS = 256,
	FS_MAX_HOST_ADDRESSES = 4096, /* and as many routing rules */
	FS_INQUIRY_SECONDS = 5,
};

enum fs_inquiry_depth {
	FS_INQUIRY_NO_MODULES,
	FS_INQUIRY_SUSPECT_MODULES, /* of ports that are down or have errors */
	FS_INQUIRY_ALL_MODULES,
};

/* Answers, besides -errno from the kernel. */
enum { FS_NOT_ANSWERED = -ETIMEDOUT, FS_NOT_REACHED = -ETIME, FS_NOT_ASKED = -ECANCELED };

/* Holds no pointer. */
struct fs_inquiry {
	int netdevs_answer, addresses_answer, rules_answer; /* 0 or -errno */
	uint32_t nic_count, address_count, rule_count;
	bool is_done;
	struct fs_nic nics[FS_MAX_NICS];
	struct fs_inquiry_address {
		char netdev[FS_NETDEV_NAME_SIZE];
		struct fs_netdev_address is;
	} addresses[FS_MAX_HOST_ADDRESSES];
	struct fs_netdev_rule rules[FS_MAX_HOST_ADDRESSES];
	/* For each of the host's ports: its bond or physical port, or "" if that is not here. */
	char lowest[][FS_NETDEV_NAME_SIZE];
};

struct fs_inquirer {
	struct fs_inquiry *inquiry;
	size_t size;
	pid_t process;
	int news; /* a pipe */
	uint64_t deadline;
	bool is_late;
};

/*
 * Returns once the interfaces are known, and the rest goes on meanwhile. A port counts only if its
 * interface is one of this machine's: the files in `sysfs` may have been saved on another.
 */
int fs_inquiry_start(struct fs_inquirer *inquirer, const struct fs_site_host *host,
		     const char *sysfs, enum fs_inquiry_depth depth);
void fs_inquiry_wait(struct fs_inquirer *inquirer);
/* After fs_inquiry_wait(). */
void fs_inquiry_free(struct fs_inquirer *inquirer);

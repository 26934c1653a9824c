/*
 * Asks the kernel about the Ethernet ports behind a host's RoCE ports. A driver whose firmware
 * hangs keeps its caller in the kernel for minutes, where no signal reaches it. So a process of its
 * own asks, and leaves the answers in shared memory; at the deadline we go on with what is there.
 */
#pragma once

#include <sys/types.h>

#include "model/host.h"
#include "source/ethernet/host/netdevs.h"

enum {
	FS_MAX_NICS = 256,
	FS_MAX_HOST_ADDRESSES = 4096, /* and as many routing rules */
	FS_SURVEY_SECONDS = 5,
};

enum fs_survey_depth {
	FS_SURVEY_NO_MODULES,
	FS_SURVEY_SUSPECT_MODULES, /* of ports that are down or have errors */
	FS_SURVEY_ALL_MODULES,
};

/* Answers, besides -errno from the kernel. */
enum { FS_NOT_ANSWERED = -ETIMEDOUT, FS_NOT_REACHED = -ETIME, FS_NOT_ASKED = -ECANCELED };

/* Holds no pointer. */
struct fs_survey {
	int netdevs_answer, addresses_answer, rules_answer; /* 0 or -errno */
	uint32_t nic_count, address_count, rule_count;
	bool is_done;
	struct fs_nic nics[FS_MAX_NICS];
	struct fs_survey_address {
		char netdev[FS_NETDEV_NAME_SIZE];
		struct fs_netdev_address is;
	} addresses[FS_MAX_HOST_ADDRESSES];
	struct fs_netdev_rule rules[FS_MAX_HOST_ADDRESSES];
	/* For each of the host's ports: its bond or physical port, or "" if that is not here. */
	char lowest[][FS_NETDEV_NAME_SIZE];
};

struct fs_surveyor {
	struct fs_survey *survey;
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
int fs_survey_start(struct fs_surveyor *surveyor, const struct fs_site_host *host,
		    const char *sysfs, enum fs_survey_depth depth);
void fs_survey_wait(struct fs_surveyor *surveyor);
/* After fs_survey_wait(). */
void fs_survey_free(struct fs_surveyor *surveyor);

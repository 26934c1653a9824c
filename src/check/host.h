/* Judges this machine's own adapters from sysfs: it needs no privilege, and sends nothing. */
#pragma once

#include "check/settings.h"

enum { FS_HOST_TRANSPORT_COUNTERS = 16 };

struct fs_pcie_link {
	double speed; /* GT/s; 0 if unknown */
	unsigned width;
};

struct fs_host_port {
	const char *ca, *board, *firmware; /* "" if unknown */
	const char *rate;		   /* such as "400 Gb/sec (4X NDR)" */
	uint64_t guid, system_guid;
	unsigned num, state, phys_state, lanes;
	double gbps;
	bool ethernet, omni_path;
	struct fs_pcie_link pcie, pcie_max;
	struct fs_counters counters;
	uint32_t transport_known;
	uint64_t transport[FS_HOST_TRANSPORT_COUNTERS]; /* RoCE's and the RDMA transport's */
};

/* A zeroed struct is an empty host. */
struct fs_host {
	struct fs_host_port *ports; /* by adapter name */
	uint32_t count;
	bool chosen; /* the user named these ports, so each must be up */
	struct fs_arena arena;
};

/* `root` is where sysfs is mounted. `ca` may be NULL and `num` 0. Fails if no port matches. */
int fs_host_read(struct fs_host *host, const char *root, const char *ca, unsigned num,
		 struct fs_error *err);
void fs_host_free(struct fs_host *host);

/* Adds findings, unranked. With an earlier reading, errors that have stopped are only noted. */
void fs_host_judge(const struct fs_host *host, const struct fs_host *before,
		   const struct fs_settings *settings, struct fs_findings *findings);

struct fs_transport_counter {
	const char *file, *words;
	bool is_fault; /* else killed or congested jobs move it on a sound fabric too */
};
extern const struct fs_transport_counter fs_transport_counters[FS_HOST_TRANSPORT_COUNTERS];

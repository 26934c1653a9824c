/* The connections of this host: what traced processes publish, merged with the kernel's list. */
#pragma once

#include "conns/kernel.h"

struct fs_traced {
	uint32_t pid;
	char name[FS_NAME_SIZE];
	struct fs_state *state;
};

/* Zeroed at first. */
struct fs_host_conns {
	struct fs_traced *traced;
	uint32_t traced_count;
	struct fs_conns conns;
	struct fs_error unread; /* why the list is incomplete, or "" */
};

/* What is needed of a process's trace state. Without one, the kernel's list speaks for it. */
enum fs_state_need { FS_STATE_IF_ANY, FS_STATE_READ, FS_STATE_WRITE };

/* Of the process that has the thread `pid`, or for 0 of all. Fails as fs_process_attach() does. */
int fs_host_conns_read(struct fs_host_conns *host, uint32_t pid, enum fs_state_need need,
		       struct fs_error *err);
void fs_host_conns_free(struct fs_host_conns *host);

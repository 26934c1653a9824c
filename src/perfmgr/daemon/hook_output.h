/* Takes what a hook prints, and logs a bounded part of it as text. */
#pragma once

#include "perfmgr/daemon/daemon.h"

enum { FS_HOOK_LOGGED_BYTES = 4096 };

/* A zeroed struct is closed. */
struct fs_hook_output {
	struct event *readable, *rested;
	uint64_t size; /* of all that was read */
	char kept[FS_HOOK_LOGGED_BYTES + 1];
};

/* Returns the descriptor for the hook to write to, which the caller closes; or a negative errno. */
int fs_hook_output_open(struct fs_hook_output *output, struct event_base *base);
/* Logs what has come, and closes. */
void fs_hook_output_finish(struct fs_hook_output *output, const struct fs_daemon *d);

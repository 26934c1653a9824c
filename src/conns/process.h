/* Other processes, through /proc. */
#pragma once

#include "conns/state.h"
#include "util/error.h"

/*
 * Maps the state of a traced process. Fails with -ESRCH if there is no such process, -ENOENT if it
 * publishes none, -EACCES if it is another user's, and -EPROTO if its tracer is another version.
 */
int fs_process_attach(uint32_t pid, bool writable, struct fs_state **state, struct fs_error *err);
void fs_process_detach(struct fs_state *state);

/* The name and the process of a thread. If it is gone, they are "?" and the thread itself. */
uint32_t fs_process_of_thread(uint32_t thread, char name[FS_NAME_SIZE]);

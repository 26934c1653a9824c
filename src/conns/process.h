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

/*
 * Replaces the ID of a thread with that of its process, and gives its name. If it is gone, the ID
 * stays and the name is "?". Returns 0 or -ENOMEM.
 */
int fs_process_of_thread(uint32_t *id, char name[FS_NAME_SIZE]);

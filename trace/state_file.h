/* The memory that holds struct fs_state, and what fork() does to it. */
#pragma once

#include "conns/state.h"

/* Under the lock, once. If the memory cannot be shared it is private; NULL if there is none. */
struct fs_state *fs_state_file_create(void);

/* Whether this process got its state from a parent. */
bool fs_state_file_inherited(void);

/* False in a child of vfork() or clone(), which shares the state with its parent. */
bool fs_state_file_is_ours(void);

/* Under the lock, once. */
void fs_state_file_watch_forks(void);

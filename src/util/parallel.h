#pragma once

#include "util/base.h"

enum { FS_MAX_THREADS = 64 };

/* The cores that this process may use, at most FS_MAX_THREADS. */
unsigned fs_thread_count(void);

/*
 * Calls work(context, item, thread) once for each item below `count`, on up to `threads` threads,
 * the caller's among them. `thread` is below `threads` and indexes per-thread state.
 */
void fs_parallel_for(size_t count, unsigned threads,
		     void (*work)(void *context, size_t item, unsigned thread), void *context);

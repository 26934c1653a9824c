/* Reads the topology on a thread and a connection of its own, so that no sweep waits for it. */
#pragma once

#include <pthread.h>

#include "live/live.h"

/* Zero it, open `live`, and set `finished`, which is called on that thread. */
struct fs_discovery {
	struct fs_live live;
	void (*finished)(void *context);
	void *context;

	pthread_t thread;
	bool running;
	atomic_bool done;
	uint64_t started_ns;

	/* The result. The caller takes `f` over. */
	int status;
	struct fs_error err;
	struct fs_fabric f;
	uint64_t duration_ns;
};

/* On the caller's thread. */
void fs_discovery_run(struct fs_discovery *d);
/* It must not be running. */
void fs_discovery_start(struct fs_discovery *d);
/* True, once, when a discovery that was started has its result. */
bool fs_discovery_collect(struct fs_discovery *d);
/* Waits for a running one, so cancel that first. */
void fs_discovery_close(struct fs_discovery *d);

/* pthread_create() for a thread that takes no signals. Returns 0 or a negative errno. */
int fs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/*
 * A read of sysfs can wait for a sick adapter's firmware, and no signal ends that wait. A thread
 * that is stuck in it would even keep the process from exiting. So a child process reads, in named
 * steps. If one takes too long the child is abandoned, and another reads all but that step.
 */
#pragma once

#include "model/site.h"

enum {
	FS_STEP_SECONDS = 3, /* a sound adapter needs some milliseconds */
	FS_MAX_HANGS = 3,    /* after so many, the steps that remain are not tried */
};

struct fs_step {
	uint32_t number; /* in the order of the reading */
	unsigned seconds;
	char name[80], file[80];
};

/* A zeroed struct knows of no hang. Keep it for a second reading, which then skips them at once. */
struct fs_watchdog {
	struct fs_step hangs[FS_MAX_HANGS];
	unsigned hang_count;
	struct fs_progress *progress; /* shared with the child */
};

/* Appends one host to an empty site. It runs in the child. */
typedef int fs_host_filler(struct fs_site *site, struct fs_watchdog *watchdog, const void *context,
			   struct fs_error *err);

/* Appends the host that `fill` reads to `site`. Only the fields that have rows come through. */
int fs_watchdog_read(struct fs_watchdog *watchdog, struct fs_site *site, fs_host_filler *fill,
		     const void *context, struct fs_error *err);

/*
 * Begins a step, whose `name` is for people: "mlx5_3". If it must be skipped, this returns false,
 * and the host gets a gap for it.
 */
bool fs_watchdog_step(struct fs_watchdog *watchdog, const char *name, unsigned seconds);

/* Says which file the step reads next. */
void fs_watchdog_note(struct fs_watchdog *watchdog, const char *file);

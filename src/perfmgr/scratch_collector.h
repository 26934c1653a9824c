/* A collector without a daemon, whose history lasts only until it is closed. */
#pragma once

#include "perfmgr/collector.h"

struct fs_scratch_collector {
	atomic_bool *stopping; /* is set if a sweep cannot be saved. Give this, and zero the rest */
	const char *directory;
	struct fs_perfmgr_options *options;
	struct fs_collector *collector;
	struct fs_error unsaved;
};

/* It gives `options` a state directory under $TMPDIR, and a small size. Always close. */
int fs_scratch_collector_start(struct fs_scratch_collector *scratch,
			       struct fs_perfmgr_options *options, struct fs_error *err);

/* At first it reads only counters. `context` is the scratch collector. */
int fs_scratch_collector_read_phy(void *context, struct fs_error *err);

/* Removes the history. Returns `status`, or if that is 0, whether all sweeps were saved. */
int fs_scratch_collector_close(struct fs_scratch_collector *scratch, int status,
			       struct fs_error *err);

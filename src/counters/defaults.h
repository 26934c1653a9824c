/* The connection's defaults from ibdiag.conf, as perfquery takes them. */
#pragma once

#include "live/ib/config.h"
#include "live/live.h"

struct fs_counters_defaults {
	const char *path;   /* NULL for the site's file, which need not exist */
	bool key_was_given; /* 0 is a key too */
	struct fs_ib_config config;
};

/* Fills what the command line left out. `live` may then point into `defaults`. */
int fs_counters_take_defaults(struct fs_counters_defaults *defaults, struct fs_live_options *live,
			      struct fs_error *err);

/* A view in Prometheus's text format. The names are listed in fabscope-perfmgr(1). */
#pragma once

#include "perfmgr/collector.h"

struct fs_hook_stats {
	uint64_t runs, failures, timeouts, dropped, waiting;
};

/* `out` is in memory. Running out of that is its failure. */
void fs_metrics_write(struct fs_out *out, const struct fs_sweep_view *view,
		      struct fs_collector_pace pace, const struct fs_hook_stats *hooks);

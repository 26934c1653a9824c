/* Turns a collector's totals and topology into findings, and those into alarms. */
#pragma once

#include "check/check.h"
#include "perfmgr/alarms.h"
#include "perfmgr/reader.h"

struct fs_baseline {
	struct fs_totals totals;
	int64_t clock_ms;
};

/* What is kept between sweeps. Zero it, then call fs_judge_start(). */
struct fs_judge {
	/* The rules see growth since `older`, which `newer` replaces every half window. */
	struct fs_baseline older, newer, congestion;
	struct fs_totals judged; /* at the last judgement */
	uint8_t *marks;		 /* by slot */
	uint32_t mark_count;
};

/* One sweep to be judged. */
struct fs_case {
	struct fs_watched *watched;
	const struct fs_totals *totals;
	const struct fs_port_health *health;
	const struct fs_perfmgr_options *options;
	const struct fs_settings *settings;
	struct fs_sweep sweep;
};

/* `saved` is where an earlier run stopped, so that what happened since is judged too. */
int fs_judge_start(struct fs_judge *judge, const struct fs_replay *saved);
int fs_judge_run(struct fs_judge *judge, const struct fs_case *c, struct fs_alarms *alarms,
		 struct fs_error *err);
void fs_judge_free(struct fs_judge *judge);

/* For judge.c: the findings about nodes and links that were there and are not. */
enum { FS_MARK_CABLED = 1, FS_MARK_EXCUSED = 2 };
void fs_judge_losses(struct fs_check *check, const struct fs_case *c, uint8_t *marks);

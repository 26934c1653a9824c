/* Reads the rest of the physical layer where a verdict, or the rates, give a reason. */
#pragma once

#include "check/judge.h"
#include "live/live.h"

/* Whether a finding of this kind is such a reason. */
bool fs_may_be_physical(enum fs_kind kind);

/* Returns 1 if any port was asked, so that the fabric must be judged again; else 0 or -errno. */
int fs_follow_up(struct fs_live *live, struct fs_fabric *f, const struct fs_verdict *verdict,
		 struct fs_error *err);

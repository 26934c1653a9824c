/* Tells which findings are new, open or fixed since an earlier reading of the subnet. */
#pragma once

#include "check/judge.h"
#include "finding/triage.h"

/* Fills the states of `triage`, which then points into `earlier`. Returns 0 or -ENOMEM. */
int fs_since_mark(struct fs_triage *triage, const struct fs_verdict *now,
		  const struct fs_verdict *earlier);

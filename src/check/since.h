/* Tells which findings are new, open or fixed since an earlier reading of the subnet. */
#pragma once

#include "check/judge.h"
#include "finding/triage.h"

/* Fills the states of `triage`, which then points into `earlier`. Returns 0 or -ENOMEM. */
int fs_since_mark(struct fs_triage *triage, const struct fs_verdict *now,
		  const struct fs_verdict *earlier);

/*
 * Which of another reading's real subnets `f` is; or FS_NONE. Without switches only the name can
 * tell, or that `f` is as alone in its reading as the other one is.
 */
fs_id fs_since_find_subnet(const struct fs_fabric *subnets, uint32_t count,
			   const struct fs_fabric *f, bool is_alone);

/* The subnet or view of `other` that is the one with this index in `verdict`; or FS_NONE. */
fs_id fs_since_counterpart(const struct fs_verdict *other, const struct fs_verdict *verdict,
			   fs_id index);

#pragma once

#include "finding/findings.h"
#include "query/whatif.h"

/* Critical if hosts are cut off; a warning if routes break or may, or hosts lose ports. */
enum fs_severity fs_whatif_severity(const struct fs_whatif *w);

/* Returns 0 or -ENOMEM. */
int fs_whatif_text(struct fs_out *out, const struct fs_whatif *w, bool all);
/* The members of an object that the caller opens and ends. */
void fs_whatif_json(struct fs_json *json, const struct fs_whatif *w);

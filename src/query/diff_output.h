#pragma once

#include "emit/json.h"
#include "query/diff.h"

/* Unless `all`, only the first few of each kind. Returns 0 or -ENOMEM. */
int fs_diff_text(struct fs_out *out, const struct fs_diff *diff, bool all);
/* Its first line. `seconds` may be 0. */
void fs_diff_verdict(struct fs_out *out, uint32_t of_cabling, uint32_t count, int64_t seconds);
uint32_t fs_diff_cabling_count(const struct fs_diff *diff);

/* The elements of "changes" and of "not_checked". The first returns 0 or -ENOMEM. */
int fs_diff_changes_json(struct fs_json *json, const struct fs_diff *diff, uint32_t count);
void fs_diff_limits_json(struct fs_json *json, const struct fs_diff *diff);

#pragma once

#include "emit/json.h"
#include "query/diff.h"

/* Unless `all`, only the first few of each kind. Both return 0 or -ENOMEM. */
int fs_diff_text(struct fs_out *out, const struct fs_diff *diff, bool all);
/* The members of an object that the caller opens and ends. */
int fs_diff_json(struct fs_json *json, const struct fs_diff *diff);

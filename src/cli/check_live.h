/* Judges the live fabric for a command. */
#pragma once

#include "check/judge.h"
#include "cli/source.h"

/* Connects, and calls fs_live_check(). Release `verdict` and `f` whatever it returns. */
int fs_check_live(const struct fs_source *source, struct fs_fabric *f, struct fs_verdict *verdict,
		  const struct fs_question *question, struct fs_error *err);

/* `check` without files: of the live fabric, and of this host. */
#pragma once

#include "check/check.h"
#include "cli/source.h"

/* fs_live_check(), on the port that `source` names. Release `c` and `f` whatever it returns. */
int fs_check_live(const struct fs_source *source, struct fs_fabric *f, struct fs_check *c,
		  struct fs_error *err);

/* All of `check --host`. Returns the exit status. */
int fs_check_this_host(const struct fs_source *source, const struct fs_settings *settings,
		       bool json, struct fs_findings_style style);

/* Checks a fabric that may change while it is read. */
#pragma once

#include "check/check.h"
#include "source/request.h"

/*
 * Sweeps and checks. `c` has only its settings. Route faults are confirmed by reading again, and
 * a suspected credit loop gets the lanes that it needs. Release `c` and `f` whatever it returns.
 */
int fs_live_check(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		  struct fs_check *c, struct fs_error *err);

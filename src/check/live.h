/* Checks a fabric that may change while it is read. */
#pragma once

#include "check/judge.h"
#include "source/request.h"

/*
 * Sweeps and judges. Route faults are confirmed by reading again, and a suspected credit loop gets
 * the lanes that it needs. If anything fails meanwhile, the fabric is swept again, so that a fault
 * gives the same finding whenever it began. Release `verdict` and `f` whatever it returns.
 */
int fs_live_check(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		  struct fs_verdict *verdict, const struct fs_question *question,
		  struct fs_error *err);

#pragma once

#include "util/hostlist.h"

/* Asks sinfo for the hosts that are drained, or draining, for a reason that begins with `reason`.
 */
int fs_slurm_drained_ask(struct fs_hostlist *hosts, const char *reason, struct fs_error *err);

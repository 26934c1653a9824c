/* A host is the same host on all subnets of a site. Its name tells which it is. */
#pragma once

#include "check/judge.h"

/*
 * Adds to each real subnet's facts which of its absent hosts are running on another one, and which
 * hosts lack it though similar ones have it. Returns 0 or -ENOMEM.
 */
int fs_across_find_hosts(struct fs_verdict *verdict, const struct fs_site *site);

/* Makes one host of its records: snapshots, and saved output such as ibstat's or lldpctl's. */
#pragma once

#include "model/site.h"

/*
 * Leaves one host for each machine, in the order of their names. The newest record stands. Another
 * kind of record adds what that one lacks, and an earlier reading gives the counters' growth.
 * Records of one name whose adapters have other GUIDs stay two hosts, and get a gap.
 */
int fs_site_merge_hosts(struct fs_site *site, struct fs_error *err);

/* Gives growth to the ports and interfaces that were there `ms` before. */
void fs_host_find_growth(struct fs_arena *arena, struct fs_site_host *host,
			 const struct fs_site_host *before, uint64_t ms);

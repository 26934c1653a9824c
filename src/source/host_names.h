/* Finds the names of the hosts whose output does not give them. */
#pragma once

#include "model/site.h"

struct fs_guessed_name {
	char text[64]; /* empty if there is no guess */
};

/* The host in a path such as "gpu12.ibstat.txt", "ibstat-gpu12" or "gpu12/ibstat.out". */
struct fs_guessed_name fs_host_name_of_file(const char *path);

/* What stands for the name of a host that has none: a GUID, or else the line where it starts. */
const char *fs_host_name_by_guid(struct fs_arena *arena, const struct fs_site_host *host,
				 unsigned long line);

/*
 * Replaces each guessed name by the one that another record, or a subnet, has for the same
 * adapters. A guess that would make one host of two is given up.
 */
int fs_site_name_hosts(struct fs_site *site, struct fs_error *err);

/*
 * The routes that a job had earlier in a period. When a cable fails and the manager routes around
 * it, the routes at the period's end avoid the very link that the job died of.
 */
#pragma once

#include "query/paths.h"
#include "util/when.h"

enum { FS_MOST_PAST_TOPOLOGIES = 8 }; /* each costs a load and a walk */

/* A zeroed struct is empty. */
struct fs_past_paths {
	uint32_t topologies; /* of the period, before its last */
	uint32_t examined;   /* so many of them, evenly spaced from the first, were read */
	uint32_t left_links; /* that the job crossed then, and no longer does at the end */
	/* As the period began. The job has no hosts if that was not read, or could not run then. */
	struct fs_fabric first;
	struct fs_job first_job;
};

struct fs_past_question {
	const char *directory; /* perfmgr's */
	struct fs_period period;
	const char *hostlist, *devices; /* as for fs_job_init() */
	const char *name_map;		/* may be NULL */
};

/* Adds the earlier routes to `crossed` of `paths`, which are those of `f` at the period's end. */
int fs_past_paths_add(struct fs_past_paths *past, struct fs_paths *paths, const struct fs_fabric *f,
		      const struct fs_past_question *question, struct fs_error *err);
void fs_past_paths_free(struct fs_past_paths *past);

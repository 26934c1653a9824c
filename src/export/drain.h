/* The hosts that a site's findings affect. */
#pragma once

#include "export/slurm_names.h"
#include "finding/findings.h"
#include "model/site.h"

struct fs_drain_host {
	const char *name;
	const struct fs_finding *finding; /* the worst that affects it */
};

struct fs_drain {
	struct fs_drain_host *hosts;
	uint32_t count;
	struct fs_left_out left_out;	  /* affected, but of no name that Slurm could know */
	const struct fs_finding *unknown; /* the first that cuts off hosts of which nothing tells */
	const char *list;		  /* the names, as a host list */
	struct fs_arena arena;
};

/* The findings that drain a host. */
struct fs_drain_rule {
	enum fs_severity least;
	const bool *kinds; /* by kind; NULL for all */
};

/* A rolling upgrade leaves many hosts with older versions for a while, and jobs still run there. */
static inline bool fs_finding_can_wait(const struct fs_finding *finding)
{
	return finding->basis == FS_INFERRED &&
	       (finding->kind == FS_KIND_FIRMWARE || finding->kind == FS_KIND_HOST_SOFTWARE);
}

static inline bool fs_drain_rule_takes(struct fs_drain_rule rule, const struct fs_finding *finding)
{
	if (fs_finding_can_wait(finding) && !rule.kinds && rule.least > FS_INFO)
		return false;
	return (finding->severity >= rule.least || fs_kinds[finding->kind].keeps_hosts_drained) &&
	       (!rule.kinds || rule.kinds[finding->kind]);
}

/* `findings` are ranked, and of the site. Returns 0 or -ENOMEM. Release the drain either way. */
int fs_drain_find(struct fs_drain *drain, const struct fs_findings *findings,
		  const struct fs_site *site, struct fs_drain_rule rule);
void fs_drain_free(struct fs_drain *drain);

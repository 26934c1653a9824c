/* The one way from a site to its findings, for every command, the daemon and the library. */
#pragma once

#include "check/rule.h"

/* What can differ between the subnets of one question. */
struct fs_subnet_question {
	const struct fs_plan *plan;
	bool has_totals;
};

/* Only `settings` is needed. What it points to must outlive the verdict. */
struct fs_question {
	const struct fs_settings *settings;
	enum fs_scope scope; /* 0 is FS_SCOPE_SUBNET */
	const struct fs_plan *plan;
	const struct fs_site *host_plan; /* snapshots of good hosts */
	/* The verdict is of the same subnets, plan and memory. Only counters and gaps may differ.
	 */
	bool keeps_facts;
	/* So long a period without growth shows that errors are over; 0 for FS_LONG_WATCH_MS. */
	uint64_t long_watch_ms;
	/* What subnets had when they were last seen. The one that is this subnet is compared. */
	const struct fs_fabric *remembered;
	uint32_t remembered_count;
	/* Stands in if none of those is; may be NULL. It shows what is lost, but not what was
	 * moved. */
	const struct fs_site *earlier;
	const struct fs_repairs *repairs; /* may be NULL */
	bool has_totals;		  /* the counters are a daemon's, not the devices' own */
	const char *input;		  /* its name, for an error */
	/* May be NULL. By real subnet: it stands in for `plan` and `has_totals`. */
	const struct fs_subnet_question *subnets;

	/*
	 * Called for each subnet when the rules' findings are ready and silenced. It may add
	 * findings, and withdraw those that are beside the question.
	 */
	void (*amend)(struct fs_check *c, void *context);
	void *context;
};

struct fs_judged_subnet {
	struct fs_facts facts;
	struct fs_naming names, cable_names;
	struct fs_route_verdict routing;
};

/* A zeroed struct is empty. It points into the site's subnets and hosts. */
struct fs_verdict {
	struct fs_findings findings;	  /* ranked */
	struct fs_judged_subnet *subnets; /* as in the site */
	uint32_t subnet_count;
	struct fs_similar_hosts similar;
};

/*
 * Replaces the verdict. Fails if there is nothing to judge, if the plan contradicts itself, or for
 * want of memory. Release the verdict whatever it returns.
 */
int fs_judge(struct fs_verdict *verdict, const struct fs_site *site,
	     const struct fs_question *question, struct fs_error *err);
/* The same for a site that is one subnet. */
int fs_judge_subnet(struct fs_verdict *verdict, const struct fs_fabric *f,
		    const struct fs_question *question, struct fs_error *err);
void fs_verdict_free(struct fs_verdict *verdict);

/* Whether a rule would use the traffic counters of a sweep that reads counters once, or twice. */
bool fs_judge_reads_traffic(bool twice);

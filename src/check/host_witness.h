/*
 * A subnet only shows that a host's link is gone. The host may tell why, and then the two have one
 * finding: the subnet's if the port is down, and the host's if it lacks the adapter.
 */
#pragma once

#include "check/judge.h"
#include "check/rule.h"

/*
 * Sets `teller`, `told`, `is_hosts_fault` and `is_disputed` in the subnet's lost links, and marks
 * those ports. A host whose file is stale is not heard.
 */
void fs_hear_hosts(struct fs_facts *facts);

/*
 * After that, for all subnets: where nothing tells which hosts an absent leaf had, their ports that
 * are down do. Lists them as the subnet's `orphans`, and marks them. Returns 0 or -ENOMEM.
 */
int fs_hear_of_absent_leaves(struct fs_verdict *verdict, const struct fs_site *site);

/*
 * Where each device is read by itself, an adapter without a link is in no subnet, and its link
 * would be unknown. The first is an fs_is_down_fn, whose context is the facts. The second turns
 * such rows of `compared` into missing ones.
 */
bool fs_host_says_down(const void *facts, const char *name, const char *port, uint64_t guid);
void fs_hear_hosts_on_plan(struct fs_facts *facts);

/* Whether the host has a finding of its own for the port that similar hosts have in the subnet. */
bool fs_host_explains_absence(const struct fs_similar_hosts *similar, const char *name,
			      fs_id subnet);

/* Whether a lost link of a subnet stands for this port. */
static inline bool fs_port_is_told(const struct fs_similar_hosts *similar,
				   const struct fs_site_host *host,
				   const struct fs_host_port *local)
{
	return fs_similar_host(similar, host)->is_told[local - host->ports];
}

/* "the host was read at 2026-07-04 14:40:00, 2h before the fabric". It measures both times. */
const char *fs_check_reading_times(struct fs_finding *finding, const struct fs_site_host *host,
				   const struct fs_fabric *f);

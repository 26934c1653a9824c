/*
 * For rules on whole hosts, which have `.scopes = FS_SCOPE_SITE` and run once, after all subnets.
 * Give one symptom for each host. If its fault has `many` ("hosts have ...") and `.folds_from = 2`,
 * the hosts that are not silenced become one finding, which ends with their host list.
 */
#pragma once

#include "check/rule.h"

#define fs_for_each_host(host, c)                                         \
	for (const struct fs_site_host *(host) = (c)->facts->site->hosts; \
	     (host) < (c)->facts->site->hosts + (c)->facts->site->host_count; (host)++)

#define fs_for_each_host_port(local, host)                       \
	for (const struct fs_host_port *(local) = (host)->ports; \
	     (local) < (host)->ports + (host)->port_count; (local)++)

/* A finding whose first place is the host, or that part of it. The host's jobs suffer. */
struct fs_finding *fs_check_find_at_host(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_site_host *host);
struct fs_finding *fs_check_find_at_part(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_host_part *part);
/* Adds a further place, which then takes the measurements. */
void fs_check_at_part(struct fs_check *c, struct fs_finding *finding,
		      const struct fs_host_part *part);

/* For a finding that names hosts, but is no reason to drain them. */
static inline void fs_finding_spare_hosts(struct fs_finding *finding)
{
	if (finding)
		finding->hosts_given = true;
}

/* "gpu12"; with `check --host`, "this host". */
const char *fs_name_host(const struct fs_check *c, const struct fs_site_host *host);
/* "gpu12 mlx5_3", "gpu12 mlx4_0 port 2" or "gpu12 0000:40:00.0"; with `--host`, without "gpu12". */
const char *fs_name_part(struct fs_check *c, const struct fs_host_part *part);
/* "gpu[01-16]". A long one ends in "and 200 more". Names may repeat, if the repeats are adjacent.
 */
const char *fs_name_hosts(struct fs_check *c, const char *const *names, uint32_t count);

/*
 * One line under "Not checked" for all hosts of which `lacks` is true: "gpu[01-16]: REASON". The
 * second asks of each port, and names the port itself if it is the only one.
 */
void fs_check_hosts_lack(struct fs_check *c, enum fs_topic topic, const char *reason,
			 bool (*lacks)(const struct fs_check *c, const struct fs_site_host *host));
void fs_check_host_ports_lack(struct fs_check *c, enum fs_topic topic, const char *reason,
			      bool (*lacks)(const struct fs_check *c,
					    const struct fs_site_host *host,
					    const struct fs_host_port *local));

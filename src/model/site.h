/* All that is judged in one run: subnets, and the hosts that were read from the inside. */
#pragma once

#include "model/host.h"

enum { FS_MAX_SUBNETS = 256, FS_MAX_SUBNET_NAME = 63 };

/* Seconds. Readings further apart are not of one collection, even of a daily one. */
enum { FS_FAR_APART = 2 * 24 * 3600 };

/* One reading of an Ethernet switch. Its ports are in no fabric; each has `label` and `ethernet`.
 */
struct fs_ethernet_switch {
	const char *name, *chassis; /* one may be NULL; the second is its LLDP chassis ID */
	const char *model, *firmware;
	const char *file;
	int64_t time;	   /* seconds since 1970; 0 if unknown */
	uint32_t stale_by; /* see fs_site_find_stale() */
	uint32_t uptime;   /* seconds; 0 if unknown */
	uint64_t growth_ms;
	struct fs_port *ports; /* the physical ones, as they are ordered on the device */
	uint32_t port_count;
	/* By port, or NULL: a mark that changes when its counters start anew. */
	const uint32_t *counter_breaks;
};

/*
 * A zeroed struct is an empty site. Grow its arrays with FS_APPEND().
 *
 * After the subnets come the *views* that fs_site_join() makes. A view is a fabric without links.
 * It holds the hosts' ports of one technology that are in no subnet, so that the same rules can
 * judge them. The last view has no ports: it is the place of what concerns whole hosts and files.
 */
struct fs_site {
	struct fs_fabric *subnets;
	uint32_t subnet_count, view_count; /* the first count includes the second */
	struct fs_site_host *hosts;
	uint32_t host_count;
	bool is_this_host; /* only the machine that we run on was read, so its name goes unsaid */

	struct fs_ethernet_switch *switches; /* until they are assembled into subnets */
	uint32_t switch_count;
	struct fs_gap *gaps; /* that are of no one subnet or host */
	uint32_t gap_count;
	struct fs_arena arena; /* holds what hosts, switches and gaps point to */
};

/* A site that borrows one subnet. Do not free it. */
static inline struct fs_site fs_site_of(const struct fs_fabric *f)
{
	return (struct fs_site){ .subnets = (struct fs_fabric *)f, .subnet_count = 1 };
}

/* How many of `subnets` are no views. */
static inline uint32_t fs_site_real_subnets(const struct fs_site *site)
{
	return site->subnet_count - site->view_count;
}

/* These record what could not be read. Without memory, the site's arena notes the failure. */
FS_PRINTF(4, 5)
void fs_site_gap(struct fs_site *site, enum fs_gap_kind kind, enum fs_topic topic,
		 const char *format, ...);
FS_PRINTF(5, 6)
void fs_site_host_gap(struct fs_site *site, struct fs_site_host *host, enum fs_gap_kind kind,
		      enum fs_topic topic, const char *format, ...);

/*
 * A device that fails to answer leaves its file of an earlier collection behind. This sets
 * `stale_by` in each host and switch whose reading is such a one: the seconds by which it is older
 * than the newest. It is 0 in the others.
 */
void fs_site_find_stale(struct fs_site *site);

/*
 * Finds each port of each host in the subnets, or else puts it in a view. Call it once, when all
 * subnets and hosts are there. The subnets may then point into the site's arena.
 */
int fs_site_join(struct fs_site *site, struct fs_error *err);

void fs_site_free(struct fs_site *site);

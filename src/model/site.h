/* All that is judged in one run: subnets, and the hosts that were read from the inside. */
#pragma once

#include "model/planes.h"

struct fs_pcie_link {
	double speed; /* GT/s; 0 if unknown */
	unsigned width;
};

struct fs_host_plane {
	bool is_absent; /* the device that shows the planes has no port for it */
	uint8_t state;	/* enum fs_port_state; 0 if unknown */
	const char *rate,
		*errors; /* its error counters that are not zero, in words; both may be NULL */
	double gbps;
};

/*
 * A port as its own host sees it. A host cannot tell which of its ports share a subnet, so each
 * has a subnet of its own in the site, with the adapter as its only node.
 */
struct fs_host_port {
	fs_id subnet, port;
	const char *rate; /* the kernel's words, such as "400 Gb/sec (4X NDR)"; "" if unknown */
	double gbps;
	unsigned lanes;
	struct fs_pcie_link pcie, pcie_max;
	unsigned plane_count; /* 0 for an ordinary port */
	struct fs_host_plane planes[FS_MAX_PLANES];
};

struct fs_site_host {
	const char *name;
	struct fs_host_port *ports; /* by adapter name */
	uint32_t port_count;
	bool ports_chosen; /* the user named these ports, so each must be up */
};

/* A zeroed struct is an empty site. Grow its arrays with FS_APPEND(). */
struct fs_site {
	struct fs_fabric *subnets;
	struct fs_site_host *hosts;
	uint32_t subnet_count, host_count;
	struct fs_arena arena; /* holds the hosts' strings */
};

/* A site that borrows one subnet. Do not free it. */
static inline struct fs_site fs_site_of(const struct fs_fabric *f)
{
	return (struct fs_site){ .subnets = (struct fs_fabric *)f, .subnet_count = 1 };
}

void fs_site_free(struct fs_site *site);

static inline const struct fs_port *fs_site_port(const struct fs_site *site,
						 const struct fs_host_port *local)
{
	return &site->subnets[local->subnet].ports[local->port];
}

static inline const struct fs_node *fs_site_adapter(const struct fs_site *site,
						    const struct fs_host_port *local)
{
	return fs_port_node(&site->subnets[local->subnet], fs_site_port(site, local));
}

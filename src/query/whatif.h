/* What taking out cables and switches would do. The fabric is left as it is. */
#pragma once

#include "model/adapters.h"
#include "model/cabling.h"
#include "shape/tiers.h"

enum fs_fate { FS_FATE_WHOLE, FS_FATE_WEAKENED /* it loses some of its ports */, FS_FATE_CUT_OFF };

/* Of a switch's uplinks, or of all its links to switches where there is no tree. */
struct fs_capacity {
	fs_id node; /* FS_NONE for a whole tier */
	uint32_t links, links_left;
	double gbps, gbps_left;
};

/*
 * A switch, or a cable between two, without which hosts would be cut off, or some of their
 * ports: where each host has a port on each leaf, a lone spine only parts the rails.
 */
struct fs_weak_point {
	fs_id port; /* port 0 for a switch */
	bool own_hosts_only;
	uint32_t host_count;
	uint32_t parted_ports; /* hosts' ports on other switches that a switch's failure parts */
	const char *hosts;     /* a host list; NULL past the limit in fabscope-whatif(1) */
};

struct fs_whatif {
	const struct fs_fabric *f; /* with planes, the view in which a cable is one link */
	struct fs_cabling cabling;
	struct fs_hosts hosts;
	struct fs_tiers tiers;
	bool *removed; /* by port: its cable is out; at port 0, its whole switch */
	uint32_t cable_count, switch_count;

	/* "The fabric" is the connected part that has the most hosts' ports. */
	bool *attached; /* by port, of adapters and at port 0 of switches: still in the fabric */
	uint8_t *fate;	/* by host */
	uint32_t fates[FS_FATE_CUT_OFF + 1];
	uint8_t *
		loses_plane; /* by host: it is cut off in a plane, though not in all; may be NULL */
	unsigned planes_parted;		 /* those planes; bit 0 is plane 1 */
	bool manager_lost, standby_left; /* the master is cut off; another is not */
	fs_id only_manager; /* its port, if all managers that are left share a machine; or FS_NONE
			     */

	/* Ordered pairs of ports that stay attached, and whose routes worked. */
	bool has_routes, routes_partial;
	uint64_t pairs, broken;
	uint32_t *broken_to;	   /* by destination port */
	uint8_t *sends, *receives; /* by host: it is at that end of a broken route */

	struct fs_capacity *switches, *tier_capacity; /* those that lose some; from tier 1 on */
	uint32_t weakened_switches, tier_count;

	struct fs_weak_point *weak_points;	  /* of what is left, worst first */
	uint32_t weak_point_count, single_cabled; /* hosts that hang on one cable */
	struct fs_arena arena;
};

/* Release it whatever these return. */
int fs_whatif_init(struct fs_whatif *w, const struct fs_fabric *f, struct fs_error *err);
/* "NODE:PORT", a cable's serial number, or a host or adapter for all its cables. */
int fs_whatif_remove_cable(struct fs_whatif *w, const char *text, struct fs_error *err);
/* A switch, or a chassis for all its chips. */
int fs_whatif_remove_switch(struct fs_whatif *w, const char *text, struct fs_error *err);
int fs_whatif_run(struct fs_whatif *w, struct fs_error *err);
void fs_whatif_free(struct fs_whatif *w);

/* For the files that make up the analysis. Failures are left in `arena.failed`. */
void fs_whatif_connectivity(struct fs_whatif *w);
void fs_whatif_routes(struct fs_whatif *w);

/* What is worked out once about a subnet, before any rule judges it. The rules only read it. */
#pragma once

#include "check/similar_hosts.h"
#include "expected/expected.h"
#include "model/subnets.h"
#include "plan/of_switches.h"
#include "route/routes.h"

/* What is being asked of a subnet. Each rule says in which of these it takes part. */
enum fs_scope {
	FS_SCOPE_SUBNET = 1, /* all that is wrong with it */
	FS_SCOPE_HOST = 2,   /* the same, of a view: ports that only their hosts tell of */
	FS_SCOPE_LOAD = 4,   /* a monitor's: congestion alone, in a period of its own */
	FS_SCOPE_SITE = 8,   /* what concerns whole hosts and files, in the site's last view */
};

/* A host that is running on another subnet, and lacks this one, which similar hosts have. */
struct fs_stray_host {
	const struct fs_fabric *seen_on;
	const struct fs_host *host; /* of that subnet */
	uint32_t similar, similar_here;
};

struct fs_facts {
	/* Set these, and zero the rest. Only the first three are needed. */
	const struct fs_site *site;
	const struct fs_fabric *f;
	enum fs_scope scope;
	const struct fs_plan *plan;
	const struct fs_fabric *remembered; /* every node and link that this subnet has had */
	bool remembers_earlier;		    /* that is only the reading of --since */
	const struct fs_site *earlier;	    /* all of that reading; may be NULL */
	const struct fs_repairs *repairs;
	const struct fs_similar_hosts *similar; /* needed if the site has hosts */

	const struct fs_technology_info *technology;
	/* By port: what its host says of it, or NULL. The array is NULL if the site has no hosts.
	 */
	const struct fs_host_port **host_ports;
	uint32_t host_count;

	/* These are filled in FS_SCOPE_SUBNET only. */
	struct fs_tiers tiers;
	struct fs_shape shape;
	bool unmanaged; /* no subnet manager has set up states, LIDs and tables */
	bool partial;	/* the topology was cut short */
	bool has_unsettled_tables;
	bool *silent;	 /* see fs_silent_ports() */
	bool has_routes; /* `graph` and `routes` are filled */
	struct fs_route_graph graph;
	struct fs_routes routes;
	struct fs_plan_result compared; /* if there is a `plan` */
	struct fs_expected expected;	/* with planes, this and `compared` are of the cables */
	struct fs_switches_plan *switches_plan; /* it stands in if no `plan` is given */
	struct fs_cabling remembered_cables;
	bool *silent_cables;
	bool plan_lists_planes;	      /* so it was not used */
	struct fs_stray_host *strays; /* see check/across.h */
	uint32_t stray_count;

	struct fs_arena arena;
};

static inline const struct fs_host_port *fs_facts_host_port(const struct fs_facts *facts,
							    fs_id port)
{
	return facts->host_ports && port != FS_NONE ? facts->host_ports[port] : NULL;
}

/* The host that has told of this adapter, or NULL. */
const struct fs_site_host *fs_facts_host_of_node(const struct fs_facts *facts, fs_id node);

/* Fails for want of memory, or if the plan contradicts itself. Release the facts either way. */
int fs_facts_find(struct fs_facts *facts, struct fs_error *err);
/* With planes: the same facts, for the view in which a cable is one link. Do not free them. */
struct fs_facts fs_facts_of_cables(const struct fs_facts *facts);
void fs_facts_free(struct fs_facts *facts);

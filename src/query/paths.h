/* The routes between a job's hosts, and what they have to share. */
#pragma once

#include "check/rule.h"
#include "model/name_index.h"
#include "util/hostlist.h"

struct fs_job_host {
	const char *name;
	fs_id *ports; /* those that can send, in the order of their adapters' names */
	uint32_t port_count;
	uint32_t ports_without_lid; /* active, but not among `ports`; also if unplaced */
};

/*
 * Traffic stays on one rail, as collective libraries keep it: adapter 3 talks to adapter 3. Each
 * plane of a port is a rail of its own.
 */
struct fs_job {
	const struct fs_fabric *f;
	struct fs_job_host *hosts; /* in the order given, which is the ring's */
	const char **absent;	   /* names with no active port */
	fs_id *ends;		   /* [rail * host_count + host] */
	bool *idle;		   /* by port: it is a host's, and chosen, but cannot send */
	uint32_t host_count, absent_count, rail_count;
	uint32_t unplaced_ports;   /* they are up, but nothing tells where they are cabled */
	uint32_t rails_left_out;   /* planes in which some host has no port */
	bool has_host_without_lid; /* which is in neither list */
	struct fs_arena arena;
};

/* `devices` is NULL, or as for fs_device_chosen(). Release the job either way. */
int fs_job_init(struct fs_job *job, const struct fs_fabric *f, const char *hostlist,
		const char *devices, struct fs_error *err);
void fs_job_free(struct fs_job *job);

/* The routes that fail in one way at one switch. */
struct fs_job_fault {
	enum fs_route_end end;
	fs_id node, source, destination; /* the two ports are an example */
	uint64_t pairs;
};

enum fs_limit { FS_LIMIT_NONE, FS_LIMIT_SLOW_LINK, FS_LIMIT_SHARED_LINK, FS_LIMIT_WAITS };

/* An estimate from above of what each host can send, as a share of the job's `best_gbps`. */
struct fs_bandwidth {
	bool is_known;	  /* not if routes are broken, or cannot be followed */
	double by_design; /* from the routes and the links' rates */
	double share;	  /* the same, less the time in which ports were seen to wait */
	enum fs_limit limit;
	fs_id bottleneck; /* the sending port, unless there is no limit */
	double wait;	  /* the share of the time that it waited; negative if not measured */
	/* The ports that send; and of these, those of unknown rate and of unknown waiting. */
	uint32_t ports, unrated_ports, unmeasured_ports;
};

/* A flow is the traffic from one port to the base LID of another. */
struct fs_traffic {
	double *loads; /* by port: the flows that leave there; parts of flows if they are spread */
	uint32_t *flows; /* the same rounded up, at ports between switches */
	uint32_t most;	 /* on one link between switches */
	uint32_t fair;	 /* on a host's own link */
	/* Directions between switches: used; and with more flows for their rate than a host's link.
	 */
	uint32_t links, collisions;
	double fullest; /* how many times more, at worst */
	struct fs_bandwidth left;
};

struct fs_paths {
	struct fs_traffic ring, all_to_all;
	bool has_tables;
	/* Without tables, or under adaptive routing, the flows take all paths of route/spread.h. */
	bool is_spread;
	double best_gbps; /* of the job's fastest port; 0 if unknown */
	/* By the tables. Without any, a pair is broken if no cables join it, and else unknown. */
	uint64_t pairs, routed, broken, unknown;
	struct fs_job_fault *faults;
	uint32_t fault_count;
	/* If the flows are spread: the pairs that no cables join, and the ports of one. */
	struct fs_severed_pairs {
		uint64_t count;
		fs_id source, destination;
	} severed;
	/* By port: a route of the job, delivered or not, uses its link or would; at 0, its node. */
	bool *crossed;
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release the paths either way. */
int fs_paths_find(struct fs_paths *paths, const struct fs_job *job);
void fs_paths_free(struct fs_paths *paths);

const char *fs_limit_name(enum fs_limit limit); /* "slow-link" and so on */
/* What to do about the bottleneck, other than to reorder the hosts; NULL if there is none. */
const char *fs_traffic_advice(const struct fs_traffic *traffic, const struct fs_paths *paths,
			      const struct fs_fabric *f);

/* An order of the hosts in which the ring has fewer collisions, or milder ones. */
struct fs_ring_order {
	const char *hostlist; /* NULL if none is needed, or none was found */
	uint32_t *hosts;      /* of the job, by their place in the ring */
	uint32_t collisions;
	double share; /* as `by_design` of struct fs_bandwidth */
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release the order either way. */
int fs_ring_order_find(struct fs_ring_order *order, const struct fs_paths *paths,
		       const struct fs_job *job);
void fs_ring_order_free(struct fs_ring_order *order);

/*
 * Amends a verdict: see struct fs_question. It keeps the findings that lie on the paths,
 * and adds the job's own. Returns how many above info lay elsewhere.
 */
uint32_t fs_paths_findings(const struct fs_paths *paths, const struct fs_job *job,
			   struct fs_check *c);
/* The same for a view of the site's hosts: it keeps the findings at those of the job. */
uint32_t fs_job_findings_at_hosts(const struct fs_job *job, struct fs_check *c);

/* "delivered", "unknown", "hole" and so on; and the same as a phrase about a switch. */
const char *fs_route_end_name(enum fs_route_end end);
const char *fs_route_end_words(enum fs_route_end end);

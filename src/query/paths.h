/* The routes between a job's hosts, and what they have to share. */
#pragma once

#include "check/rule.h"
#include "model/name_index.h"
#include "util/hostlist.h"

struct fs_job_host {
	const char *name;
	fs_id *ports; /* those that can send, in the order of their adapters' names */
	uint32_t port_count;
	uint32_t ports_without_lid; /* active, but not among `ports` */
};

/* Traffic stays on one rail, as collective libraries keep it: adapter 3 talks to adapter 3. */
struct fs_job {
	const struct fs_fabric *f;
	struct fs_job_host *hosts; /* in the order given, which is the ring's */
	const char **absent;	   /* names with no active port */
	fs_id *ends;		   /* [rail * host_count + host] */
	bool *idle;		   /* by port: it is a host's, and chosen, but cannot send */
	uint32_t host_count, absent_count, rail_count;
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

/* A flow is the traffic from one port to the base LID of another. */
struct fs_traffic {
	uint32_t *flows;	    /* by port: those that leave there and are delivered */
	uint32_t most;		    /* on one link between switches */
	uint32_t fair;		    /* on a host's own link */
	uint32_t links, collisions; /* directions between switches: used, and above `fair` */
};

struct fs_paths {
	struct fs_traffic ring, all_to_all;
	uint64_t pairs, routed, broken, unknown;
	struct fs_job_fault *faults;
	uint32_t fault_count;
	/* By port: a route of the job, delivered or not, uses its link or would; at 0, its node. */
	bool *crossed;
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. Release the paths either way. */
int fs_paths_find(struct fs_paths *paths, const struct fs_job *job);
void fs_paths_free(struct fs_paths *paths);

/*
 * Amends a verdict: see struct fs_question. It keeps the findings that lie on the paths,
 * and adds the job's own. Returns how many above info lay elsewhere.
 */
uint32_t fs_paths_findings(const struct fs_paths *paths, const struct fs_job *job,
			   struct fs_check *c);

/* "delivered", "unknown", "hole" and so on; and the same as a phrase about a switch. */
const char *fs_route_end_name(enum fs_route_end end);
const char *fs_route_end_words(enum fs_route_end end);

/*
 * Unicast routes. Forwarding depends only on the destination, so for one LID the switches form a
 * tree: one pass over it serves every source, and all routes cost switches x LIDs.
 */
#pragma once

#include "model/ports.h"

enum fs_route_end {
	FS_ROUTE_DELIVERED,
	FS_ROUTE_UNKNOWN, /* an entry, or what lies behind a port, was not collected */
	/* Those from here on are broken. */
	FS_ROUTE_HOLE,	    /* the entry names no port */
	FS_ROUTE_DEAD_PORT, /* the exit is uncabled, or neither Armed nor Active */
	FS_ROUTE_WRONG_END, /* it arrives at a port that does not have the LID */
	FS_ROUTE_LOOP,
	FS_ROUTE_DROPPED, /* a lane map discards it; only a walk with an SL finds this */
};

/* One path. */

enum { FS_ROUTE_MAX_HOPS = 255, FS_ANY_SL = -1 };

struct fs_route_hop {
	fs_id entry; /* a switch's port; port 0 if the switch is the source */
	fs_id exit;  /* port 0 if it is the destination; FS_NONE if it has no such port */
	uint8_t exit_num;
	uint8_t sc, vl; /* on the way out, if an SL was given; on InfiniBand `sc` is the SL */
};

struct fs_route {
	enum fs_route_end end;
	fs_id arrival; /* the end port that it reached, right or wrong, or FS_NONE */
	uint8_t source_vl;
	unsigned hop_count; /* of switches; a loop stops before it enters a port again */
	struct fs_route_hop hops[FS_ROUTE_MAX_HOPS];
};

/* Follows the tables from an end port. With an SL it follows the lane maps that exist, too. */
void fs_route_walk(const struct fs_fabric *f, fs_id source, uint32_t lid, int sl,
		   struct fs_route *route);

/* Trees. Switches are numbered from 0 here, in the order of their nodes. */

/* Values of `next` that are no switch. Any end port's id is ORed with FS_NEXT_END. */
#define FS_NEXT_END UINT32_C(0x80000000)
#define FS_NEXT_HOLE UINT32_C(0xffffffff)
#define FS_NEXT_DEAD UINT32_C(0xfffffffe)
#define FS_NEXT_UNKNOWN UINT32_C(0xfffffffd)

struct fs_route_switch {
	fs_id node, first_port;
	uint32_t num_ports;
	uint32_t hosts; /* adapter ports that send into it */
	const struct fs_switch *sw;
	/* Its table again, which spares a cache miss or two for each entry read. */
	const uint8_t *lft;
	uint32_t lft_size;
};

static inline unsigned fs_route_exit(const struct fs_route_switch *s, uint32_t lid)
{
	return lid < s->lft_size ? s->lft[lid] : FS_NO_PORT;
}

struct fs_route_graph {
	const struct fs_fabric *f;
	struct fs_route_switch *switches;
	uint32_t switch_count;
	uint32_t *switch_of_node; /* FS_NONE for other nodes */
	uint32_t *next;		  /* by port id: where a packet that leaves there arrives */
	/* The adapter ports that routes join: usable, with a valid LID, on a switch. By LID. */
	fs_id *hosts;
	uint32_t host_count;
	unsigned plane; /* whose hosts and switches are the routes' ends; 0 without planes */
	bool missing_ports_unknown; /* the topology is partial */
	struct fs_arena arena;
};

/* Returns 0 or -ENOMEM. The graph refers to `f`, and may be shared among threads. */
int fs_route_graph_init(struct fs_route_graph *g, const struct fs_fabric *f);
void fs_route_graph_free(struct fs_route_graph *g);

/* Where a packet arrives that leaves a switch at a port, which may be any table entry. */
static inline uint32_t fs_route_next(const struct fs_route_graph *g,
				     const struct fs_route_switch *s, unsigned exit)
{
	if (exit <= s->num_ports)
		return g->next[s->first_port + exit];
	if (exit == FS_NO_PORT)
		return FS_NEXT_HOLE;
	return g->missing_ports_unknown ? FS_NEXT_UNKNOWN : FS_NEXT_DEAD;
}

/* Whether a port, which may be FS_NONE, is one of the graph's `hosts`. */
static inline bool fs_route_is_host(const struct fs_route_graph *g, fs_id id)
{
	const struct fs_port *port = id == FS_NONE ? NULL : &g->f->ports[id];

	return port && port->peer != FS_NONE && g->next[port->peer] == (FS_NEXT_END | id) &&
	       fs_port_node(g->f, port)->type == FS_ADAPTER && fs_port_lid_valid(g->f, port);
}

/* The switch that a cabled port sends into, or FS_NONE if its far end is no switch. */
static inline uint32_t fs_route_first_switch(const struct fs_route_graph *g, fs_id port)
{
	return g->switch_of_node[g->f->ports[g->f->ports[port].peer].node];
}

struct fs_route_step {
	uint32_t next;	/* as in the graph */
	uint32_t last;	/* the switch where the route ends; in a loop, the lowest on it */
	uint32_t hosts; /* sources whose route passes here, after fs_route_tree_count() */
	uint16_t hops;	/* switches from here to the end, this one included; 0 if it loops */
	uint8_t exit;
	uint8_t end; /* enum fs_route_end */
};

struct fs_route_tree {
	uint32_t lid;
	struct fs_route_step *steps; /* by switch */
	/* Every switch, each before its `next`; those on a loop itself come in any order. */
	uint32_t *order;
	uint32_t *stack;
};

/* One for each thread. Returns 0 or -ENOMEM. */
int fs_route_tree_init(struct fs_route_tree *tree, const struct fs_route_graph *g);
void fs_route_tree_free(struct fs_route_tree *tree);

/*
 * Resolves every switch's route to one LID of `destination`, an end port. Neighbouring LIDs share
 * cache lines, so go through them in order.
 */
void fs_route_tree_build(struct fs_route_tree *tree, const struct fs_route_graph *g,
			 fs_id destination, uint32_t lid);

/*
 * Fills the steps' `hosts`, with all of the graph's hosts but `destination` as sources. Routes that
 * loop count only at the switch where they start.
 */
void fs_route_tree_count(struct fs_route_tree *tree, const struct fs_route_graph *g,
			 fs_id destination);

/* All routes between hosts. */

/* The routes that end in one way at one place. */
struct fs_route_fault {
	uint8_t end; /* enum fs_route_end; never FS_ROUTE_DELIVERED */
	uint8_t exit;
	bool to_hosts; /* else the destinations are switches and routers */
	fs_id node;
	uint64_t paths; /* source and LID */
	uint32_t lid_count, first_lid;
	uint64_t lid_hash;		       /* equal for equal sets of LIDs */
	fs_id first_destination, first_source; /* end ports, for `first_lid` */
};

struct fs_routes {
	/* Ordered pairs of the graph's hosts. A pair is broken if any of its LIDs is. */
	uint64_t pairs, routed, broken, unknown;
	struct fs_route_fault *faults;
	uint32_t fault_count;
	/* These two hold only routes between hosts that are delivered. */
	uint64_t *paths; /* by a switch's port id: the paths, to every LID, that leave there */
	/*
	 * By a switch's port id, `turn_words` each: bit n is set if a route that leaves there
	 * leaves the next switch at port n.
	 */
	uint64_t *turns;
	unsigned turn_words;
};

enum fs_route_method {
	FS_ROUTES_TUNED,    /* blocks of LIDs at once, on all cores, with this machine's vectors */
	FS_ROUTES_PORTABLE, /* the same without vector instructions */
	FS_ROUTES_SCALAR,   /* a tree for each LID, on one thread */
};

/*
 * Every method gives the same result. With planes, each is a routing domain of its own, and the
 * result is their sum. Returns 0 or -ENOMEM.
 */
int fs_routes_analyse(struct fs_routes *routes, const struct fs_route_graph *g,
		      enum fs_route_method method);
void fs_routes_free(struct fs_routes *routes);

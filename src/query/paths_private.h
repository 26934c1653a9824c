/* What the files of paths share. */
#pragma once

#include "query/paths.h"

/* The same as fs_paths_find(), but only `ring` is filled. */
int fs_paths_find_ring(struct fs_paths *paths, const struct fs_job *job);

/* Fills the traffic's `loads` between switches from all shortest paths. Returns 0 or -ENOMEM. */
int fs_paths_spread(struct fs_paths *paths, const struct fs_job *job, bool only_ring);

/* From `loads`, fills the traffic's counts and `left`. */
void fs_traffic_weigh(struct fs_traffic *traffic, const struct fs_paths *paths,
		      const struct fs_fabric *f);

/* Whether a port of a switch leads to another switch. */
static inline bool fs_joins_switches(const struct fs_fabric *f, fs_id port)
{
	return f->ports[port].peer != FS_NONE && fs_port_on_switch(f, &f->ports[port]) &&
	       fs_port_on_switch(f, fs_port_peer(f, &f->ports[port]));
}

#define FS_OVERLOAD (1 + 1e-9) /* not 1, since sums of shares are not exact */

static inline bool fs_is_overload(double fullness)
{
	return fullness > FS_OVERLOAD;
}

/* How many flows at a host's full rate fit through the link. One if its rate is unknown. */
static inline double fs_link_room(const struct fs_paths *paths, const struct fs_fabric *f,
				  fs_id port)
{
	return fs_share(fs_link_gbps(f, &f->ports[port]), paths->best_gbps) ?: 1;
}

/* What the traffic would put on a link with all hosts at full rate, over what the link carries. */
static inline double fs_fullness(const struct fs_traffic *traffic, const struct fs_paths *paths,
				 const struct fs_fabric *f, fs_id port)
{
	return traffic->loads[port] / traffic->fair / fs_link_room(paths, f, port);
}

/* Gives the ports at which the tables lead from a switch to a port; returns 0 if they do not. */
static inline unsigned fs_follow_tables(const struct fs_route_graph *g, uint32_t at,
					fs_id destination, fs_id exits[FS_ROUTE_MAX_HOPS])
{
	uint32_t lid = g->f->ports[destination].lid;
	unsigned hops = 0;

	while (at < FS_NEXT_END && hops < FS_ROUTE_MAX_HOPS) {
		const struct fs_route_switch *s = &g->switches[at];
		unsigned exit = fs_route_exit(s, lid);

		exits[hops++] = s->first_port + exit;
		at = fs_route_next(g, s, exit);
	}
	return at == (FS_NEXT_END | destination) ? hops : 0;
}

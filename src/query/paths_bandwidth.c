/*
 * How much of its best bandwidth a pattern of traffic gets. The flows of a collective go at one
 * pace, so the link that is fullest for its rate sets the pace for all.
 */
#include <math.h>

#include "model/load.h"
#include "query/paths_private.h"

/*
 * The ports before a full link wait because of it, and so seem about as tight as it is. Waiting is
 * the cause only if it leaves less than this part of what the rates and routes would.
 */
#define UNEXPLAINED_WAITING 0.8

/* The share of the period in which the port could not send; negative if that was not measured. */
static double wait_of(const struct fs_fabric *f, fs_id id)
{
	const struct fs_port *port = &f->ports[id];

	return port->growth ? fs_wait_share(f->technology, port, port->growth, f->growth_ms) : -1;
}

static void estimate(struct fs_traffic *traffic, const struct fs_paths *paths,
		     const struct fs_fabric *f)
{
	struct fs_bandwidth *left = &traffic->left;
	fs_id waiting = FS_NONE;

	*left = (struct fs_bandwidth){
		.is_known = true, .share = 1, .by_design = 1, .bottleneck = FS_NONE
	};
	for (fs_id id = 0; id < f->port_count; id++) {
		if (!traffic->loads[id])
			continue;
		double fullness = fs_fullness(traffic, paths, f, id), wait = wait_of(f, id);
		double with_waits = (1 - FS_MAX(wait, 0)) / fullness;

		left->unrated_ports += !fs_link_gbps(f, &f->ports[id]);
		left->unmeasured_ports += wait < 0;
		left->ports++;
		if (fs_is_overload(fullness * left->by_design)) {
			left->by_design = 1 / fullness;
			left->bottleneck = id;
		}
		if (wait > 0 && with_waits < left->share) {
			left->share = with_waits;
			waiting = id;
		}
	}
	left->share = FS_MIN(left->share, left->by_design);
	if (left->share < UNEXPLAINED_WAITING * left->by_design) {
		left->bottleneck = waiting;
		left->limit = FS_LIMIT_WAITS;
	} else if (left->bottleneck != FS_NONE) {
		bool is_slow = fs_link_room(paths, f, left->bottleneck) < 1;

		left->limit = is_slow ? FS_LIMIT_SLOW_LINK : FS_LIMIT_SHARED_LINK;
	}
	left->wait = left->bottleneck == FS_NONE ? -1 : wait_of(f, left->bottleneck);
}

void fs_traffic_weigh(struct fs_traffic *traffic, const struct fs_paths *paths,
		      const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++) {
		if (!traffic->loads[id] || !fs_joins_switches(f, id))
			continue;
		double fullness = fs_fullness(traffic, paths, f, id);

		traffic->flows[id] = (uint32_t)ceil(traffic->loads[id] / FS_OVERLOAD);
		traffic->links++;
		traffic->collisions += fs_is_overload(fullness);
		traffic->most = FS_MAX(traffic->most, traffic->flows[id]);
		traffic->fullest = FS_MAX(traffic->fullest, fullness);
	}
	if (!paths->broken && !paths->severed.count && (paths->is_spread || !paths->unknown))
		estimate(traffic, paths, f);
}

const char *fs_limit_name(enum fs_limit limit)
{
	static const char *const names[] = {
		[FS_LIMIT_NONE] = "none",
		[FS_LIMIT_SLOW_LINK] = "slow-link",
		[FS_LIMIT_SHARED_LINK] = "shared-link",
		[FS_LIMIT_WAITS] = "waits",
	};

	return names[limit];
}

const char *fs_traffic_advice(const struct fs_traffic *traffic, const struct fs_paths *paths,
			      const struct fs_fabric *f)
{
	const struct fs_bandwidth *left = &traffic->left;

	if (left->limit == FS_LIMIT_NONE)
		return NULL;
	if (left->limit == FS_LIMIT_WAITS)
		return "Other traffic, or a slow receiver, holds this port up. Look for the place "
		       "where the congestion starts.";
	if (!fs_joins_switches(f, left->bottleneck))
		return "This host has slower or fewer links than the job's best. Repair them, or "
		       "run "
		       "the job without it.";
	if (left->limit == FS_LIMIT_SLOW_LINK)
		return "This link is slower than the hosts' own. If it should be faster, check its "
		       "cable; else choose hosts under fewer switches.";
	if (paths->is_spread)
		return "The links here are too few for this traffic. Repair any that are missing, "
		       "or "
		       "choose hosts under fewer switches.";
	return "Choose hosts under fewer switches, or turn adaptive routing on.";
}

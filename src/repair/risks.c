/* What disabling a port would do, and the reasons not to. */
#include <inttypes.h>

#include "emit/out.h"
#include "query/whatif.h"
#include "repair/private.h"
#include "shape/naming.h"

enum { GAPS_NAMED = 3 };

static bool is_on_link(const struct fs_fabric *f, const struct fs_port *port,
		       const struct fs_port *link)
{
	return link && (port == link || fs_port_peer(f, port) == link);
}

/* By switch: the port of the node before it on a shortest route from ours. `avoided` may be NULL.
 */
static fs_id *search(struct fs_repair_job *job, const struct fs_port *origin,
		     const struct fs_port *avoided)
{
	const struct fs_fabric *f = &job->f;
	fs_id *exit = FS_NEW(&job->arena, fs_id, f->node_count);
	fs_id *queue = FS_NEW(&job->arena, fs_id, f->node_count);
	uint32_t count = 1;

	if (!exit || !queue)
		return NULL;
	memset(exit, 0xff, f->node_count * sizeof(*exit));
	queue[0] = origin->node;
	for (uint32_t i = 0; i < count; i++) {
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			fs_id far = fs_port_far_switch(f, port);

			/* An adapter sends only out of the port that was opened. */
			if (far == FS_NONE || far == origin->node || exit[far] != FS_NONE ||
			    port->state <= FS_DOWN || is_on_link(f, port, avoided) ||
			    (!fs_port_on_switch(f, port) && port != origin))
				continue;
			exit[far] = fs_port_id(f, port);
			queue[count++] = far;
		}
	}
	return exit;
}

static bool trace(struct fs_port_way *way, const fs_id *exit, fs_id origin)
{
	const struct fs_port *ports = way->f->ports;

	way->hops = 0;
	for (fs_id node = way->port->node; node != origin; node = ports[exit[node]].node)
		if (exit[node] == FS_NONE || ++way->hops > FS_SMP_MAX_HOPS)
			return false;
	for (fs_id node = way->port->node, hop = way->hops; hop; node = ports[exit[node]].node)
		way->exits[--hop] = ports[exit[node]].num;
	return true;
}

static const struct fs_port *own_port(const struct fs_fabric *f)
{
	fs_id id = fs_fabric_port_by_guid(f, f->origin_guid);

	return id == FS_NONE ? NULL : &f->ports[id];
}

int fs_job_find_way(struct fs_repair_job *job, const struct fs_port *port, struct fs_port_way *way,
		    struct fs_error *err)
{
	const struct fs_port *origin = own_port(&job->f);

	*way = (struct fs_port_way){ &job->f, port };
	for (int keeps_off = 1; origin && keeps_off >= 0; keeps_off--) {
		const fs_id *exit = search(job, origin, keeps_off ? port : NULL);

		if (!exit)
			return fs_fail_memory(err);
		if (trace(way, exit, origin->node))
			return keeps_off;
	}
	return fs_fail(err, -EHOSTUNREACH, "no directed route leads from here to %s",
		       fs_repair_end_name(&job->arena, &job->ends[0]));
}

static void weigh_way_back(struct fs_repair_job *job, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(&job->f, port);

	FS_JOB_RISK(job, FS_RISK_WAY_BACK,
		    "this host reaches %s only over that link, so it could not restore it; %s",
		    fs_repair_end_name(&job->arena, &job->ends[0]),
		    far && fs_port_on_switch(&job->f, far)
			    ? FS_JOB_TEXT(job, "name the other end, %s",
					  fs_repair_end_name(&job->arena, &job->ends[1]))
			    : "run this on another host");
}

static void weigh_gaps(struct fs_repair_job *job)
{
	const struct fs_fabric *f = &job->f;
	uint32_t count = 0;

	for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++)
		if (gap->kind != FS_GAP_NOT_OFFERED && gap->kind != FS_GAP_OTHER_SUBNET &&
		    ++count <= GAPS_NAMED)
			FS_JOB_RISK(job, FS_RISK_UNSURE, "the fabric is not fully known: %s",
				    gap->text);
	if (count > GAPS_NAMED)
		FS_JOB_RISK(job, FS_RISK_UNSURE, "`fabscope check` lists %u more such gaps",
			    count - GAPS_NAMED);
	if (!fs_master_port(f))
		FS_JOB_RISK(job, FS_RISK_UNSURE,
			    "the subnet does not have exactly one master manager, so nothing would "
			    "route around the link");
}

/* The fabric with the link, and without. */
struct comparison {
	struct fs_repair_job *job;
	const struct fs_port *port;
	struct fs_whatif with, without;
};

static bool is_lost(const struct comparison *c, fs_id port)
{
	return c->with.attached[port] && !c->without.attached[port];
}

/* The planes of a port share its GUID, and it is lost only with the last of them. */
static bool is_lost_with_all_planes(const struct comparison *c, const struct fs_port *port)
{
	const struct fs_fabric *f = c->with.f;

	fs_for_each_port(plane, f, fs_port_node(f, port))
		if (plane->guid == port->guid && c->without.attached[fs_port_id(f, plane)])
			return false;
	return is_lost(c, fs_port_id(f, port));
}

static void weigh_hosts(struct comparison *c)
{
	struct fs_repair_job *job = c->job;
	const struct fs_fabric *f = &job->f;
	const struct fs_hosts *hosts = &c->without.hosts;
	uint8_t *cut_off = FS_NEW(&job->arena, uint8_t, hosts->count + 1);
	uint8_t *weakened = FS_NEW(&job->arena, uint8_t, hosts->count + 1);
	bool any_cut_off = false, any_weakened = false;

	for (const struct fs_port *port = f->ports;
	     weakened && cut_off && port < f->ports + f->port_count; port++) {
		fs_id host = hosts->of_node[port->node];

		if (host == FS_NONE || !is_lost(c, fs_port_id(f, port)))
			continue;
		if (c->without.fate[host] == FS_FATE_CUT_OFF)
			cut_off[host] = any_cut_off = true;
		else if (is_on_link(f, port, c->port))
			FS_JOB_SAY(
				job,
				"%s keeps its other links, but its jobs may fail: drain it first.",
				hosts->items[host].name);
		else if (is_lost_with_all_planes(c, port))
			weakened[host] = any_weakened = true;
	}
	if (any_cut_off)
		FS_JOB_RISK(job, FS_RISK_HOSTS, "it would cut off %s",
			    fs_hosts_list(hosts, cut_off, &job->arena) ?: "");
	if (any_weakened)
		FS_JOB_RISK(job, FS_RISK_HOSTS, "it would cut off a port of %s",
			    fs_hosts_list(hosts, weakened, &job->arena) ?: "");
}

static void weigh_managers(struct comparison *c, struct fs_naming *names)
{
	const struct fs_fabric *f = c->with.f;

	for (const struct fs_manager *m = f->managers; m < f->managers + f->manager_count; m++) {
		fs_id port = fs_fabric_port_by_guid(f, m->port_guid);

		if (port != FS_NONE && is_lost(c, port))
			FS_JOB_RISK(c->job, FS_RISK_MANAGER,
				    "it would cut off the %s subnet manager, on %s",
				    m->state == FS_SM_MASTER ? "master" : "standby",
				    fs_name_node(names, f->ports[port].node));
	}
	/* Gateways and routers are no hosts, but those behind them depend on them. */
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_node(f, port)->type == FS_ROUTER && is_on_link(f, port, c->port))
			FS_JOB_RISK(c->job, FS_RISK_HOSTS,
				    "it would cut off a port of the router %s",
				    fs_name_node(names, port->node));
}

/* Marks the switches that are above those already marked, or below them. */
static void spread(const struct comparison *c, bool *marked, bool upwards,
		   const struct fs_port *avoided)
{
	const struct fs_fabric *f = c->with.f;
	const struct fs_tiers *tiers = &c->with.tiers;

	for (unsigned step = 1; step < tiers->count; step++) {
		unsigned from = upwards ? step : tiers->count + 1 - step;

		for (fs_id id = 0; id < f->node_count; id++) {
			if (!marked[id] || tiers->of_node[id] != from)
				continue;
			fs_for_each_port(port, f, &f->nodes[id]) {
				fs_id far = fs_port_far_switch(f, port);

				if (far != FS_NONE && fs_link_works(f, port) &&
				    !is_on_link(f, port, avoided) &&
				    (upwards ? tiers->of_node[far] > from
					     : tiers->of_node[far] < from))
					marked[far] = true;
			}
		}
	}
}

static void mark_reachable(const struct comparison *c, bool *marked, fs_id leaf,
			   const struct fs_port *avoided)
{
	memset(marked, 0, c->with.f->node_count);
	marked[leaf] = true;
	spread(c, marked, true, avoided);
	spread(c, marked, false, avoided);
}

/*
 * In a tree, a route goes up and then down. Two leaves that have no switch above them in common are
 * still connected, but only by a route that may deadlock, or that the manager will not set.
 */
static void weigh_tree(struct comparison *c, struct fs_naming *names)
{
	const struct fs_fabric *f = c->with.f;
	const struct fs_tiers *tiers = &c->with.tiers;
	bool *below = FS_NEW(&c->job->arena, bool, 3 * (size_t)f->node_count);

	if (!below)
		return;
	bool *with = below + f->node_count, *without = with + f->node_count;

	below[fs_naming_lower(names, c->port, fs_port_peer(f, c->port))->node] = true;
	spread(c, below, false, NULL);
	for (fs_id leaf = 0; leaf < f->node_count; leaf++) {
		if (!below[leaf] || !tiers->hosts[leaf] ||
		    !c->without.attached[f->nodes[leaf].first_port])
			continue;
		mark_reachable(c, with, leaf, NULL);
		mark_reachable(c, without, leaf, c->port);
		for (fs_id other = 0; other < f->node_count; other++) {
			if (!tiers->hosts[other] || !with[other] || without[other] ||
			    !c->without.attached[f->nodes[other].first_port])
				continue;
			FS_JOB_RISK(c->job, FS_RISK_HOSTS,
				    "%s and %s would have no switch above them in common, so their "
				    "hosts may lose each other",
				    fs_name_node(names, leaf), fs_name_node(names, other));
			return;
		}
	}
}

/* The routes of what is cut off are not counted as crossing the link. */
static bool cuts_anything_off(const struct comparison *c)
{
	for (fs_id port = 0; port < c->with.f->port_count; port++)
		if (is_lost(c, port) && !is_on_link(c->with.f, &c->with.f->ports[port], c->port))
			return true;
	return false;
}

static void weigh_trunk(struct comparison *c, struct fs_naming *names)
{
	const struct fs_whatif *w = &c->without;

	if (w->tiers.is_tree)
		weigh_tree(c, names);
	for (const struct fs_capacity *at = w->switches; at < w->switches + w->weakened_switches;
	     at++)
		if (at->node == c->port->node || at->node == w->f->ports[c->port->peer].node)
			FS_JOB_SAY(c->job, "%s keeps %u of its %u %s.",
				   fs_name_node(names, at->node), at->links_left, at->links,
				   w->tiers.is_tree ? "uplinks" : "links to switches");
	if (!w->has_routes || w->routes_partial)
		FS_JOB_RISK(c->job, FS_RISK_UNSURE, "the routes that cross the link are not known");
	else if (w->broken)
		FS_JOB_SAY(c->job,
			   "%s of %s routes cross the link. They fail until the subnet manager has "
			   "rerouted.",
			   fs_grouped(w->broken).text, fs_grouped(w->pairs).text);
	else if (!cuts_anything_off(c))
		FS_JOB_SAY(c->job, "No host's route in the static tables needs the link.");
}

static int compare(struct fs_repair_job *job, const struct fs_port *port, struct fs_error *err)
{
	struct comparison c = { job, port };
	struct fs_naming names = { .f = &job->f };
	int status =
		fs_whatif_init(&c.with, &job->f, err) ?: fs_whatif_init(&c.without, &job->f, err);

	if (!status) {
		c.without.removed[fs_port_id(&job->f, port)] = c.without.removed[port->peer] = true;
		c.without.cable_count = 1;
		status = fs_whatif_run(&c.with, err) ?: fs_whatif_run(&c.without, err);
	}
	if (!status) {
		weigh_hosts(&c);
		weigh_managers(&c, &names);
		if (fs_port_far_switch(&job->f, port) != FS_NONE)
			weigh_trunk(&c, &names);
	}
	job->arena.failed |= fs_naming_free(&names) != 0;
	fs_whatif_free(&c.with);
	fs_whatif_free(&c.without);
	return status;
}

/* A link that the manager has yet to bring into service may be all that a host or switch has. */
static void weigh_waiting_link(struct fs_repair_job *job, const struct fs_port *port)
{
	FS_JOB_RISK(job, FS_RISK_UNSURE,
		    "the link is %s, not Active, so what will depend on it is not known",
		    fs_port_state_name(fs_link_state(&job->f, port)));
}

int fs_job_weigh_risks(struct fs_repair_job *job, const struct fs_port *port, bool has_way_back,
		       struct fs_error *err)
{
	int status = 0;

	/* A port without a link carries nothing, whatever else is unknown. */
	if (port->state == FS_DOWN && port->peer == FS_NONE) {
		FS_JOB_SAY(job, "The port has no link now, so no traffic is affected.");
		return job->arena.failed ? fs_fail_memory(err) : 0;
	}
	if (port->peer == FS_NONE)
		FS_JOB_RISK(job, FS_RISK_UNSURE, "what is behind the port is not known");
	else if (!fs_link_works(&job->f, port))
		weigh_waiting_link(job, port);
	else
		status = compare(job, port, err);
	if (!has_way_back)
		weigh_way_back(job, port);
	/* The sweep took time, so this asks whether a link has gone down since. */
	status = status ?: job->live.ops->review_sweep(&job->live, &job->f, err);
	weigh_gaps(job);
	return status ?: job->arena.failed || job->f.arena.failed ? fs_fail_memory(err) : 0;
}

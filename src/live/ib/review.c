/* Asks, once the counters are read, whether the LIDs, links and managers are still as they were. */
#include "live/ib/ib.h"
#include "model/bit_rates.h"

enum { LID_SAMPLES = 32 };

struct lid_review {
	struct fs_ib_stage stage;
	bool moved;
};

static void on_lid(void *context, const struct fs_mad_reply *reply)
{
	struct lid_review *r = context;
	/* A host that reboots has none for a while. */
	uint32_t lid = reply->error ? 0 : FS_IB_GET(fs_smp_data(reply), PortInfo, LID);

	r->moved |= lid && lid != fs_ib_asked(&r->stage, reply)->lid;
}

static bool has_errors(const struct fs_fabric *f)
{
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		fs_for_each_count(count, port->counters)
			if (count.value && fs_counter_is_error(count.id))
				return true;
		if (fs_phy_is_suspect(f, port))
			return true;
	}
	return false;
}

static void drop_counters(struct fs_fabric *f)
{
	uint32_t kept = 0;

	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		port->counters = port->growth = NULL;
		port->bit_counts = port->bit_growth = NULL;
		port->bit_errors = NULL;
		port->phy = NULL;
		/* Only a module's own memory is read by directed route. */
		if (!port->tables[FS_CABLE_UPPER])
			port->cable = NULL;
	}
	f->content &= ~FS_HAS_COUNTERS;
	f->growth_ms = 0;
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].topic != FS_TOPIC_COUNTERS)
			f->gaps[kept++] = f->gaps[i];
	f->gap_count = kept;
	fs_fabric_gap(
		f, FS_GAP_CHANGING, FS_TOPIC_COUNTERS, 0, 0,
		"LIDs were reassigned while counters were read, so those readings were left out");
}

/* A manager that reassigns LIDs moves most of them, so a sample shows it. */
int fs_ib_review_lids(struct fs_ib_stage *stage, struct fs_error *err)
{
	struct fs_fabric *f = stage->f;
	struct lid_review r = { *stage };
	uint32_t seen = 0, nth = f->node_count / LID_SAMPLES | 1;

	if (!has_errors(f))
		return 0;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port) && port->detail && fs_port_lid_valid(f, port) &&
		    !(seen++ % nth))
			fs_ib_get_at(
				&r.stage, port,
				(struct fs_mad_request){ .attribute = FS_SMP_PORT_INFO,
							 .modifier = port->num,
							 .plausible = fs_ib_port_info_plausible,
							 .done = on_lid });
	int status = fs_mad_run(stage->ib->live->mad, 0, err);

	if (r.moved)
		drop_counters(f);
	return status;
}

/* A second look at every link, node and manager. */
struct review {
	struct fs_ib_stage stage;
	const char *period; /* "sweep" or "interval" */
};

static struct fs_ib_directed_route *route_to(const struct fs_ib_stage *s,
					     const struct fs_port *port)
{
	fs_id route = fs_ib_find_route(s->ib, s->f, port);

	return route == FS_NONE ? NULL : &s->ib->routes[route];
}

/* Whether a break nearer to us explains the silence at the end of this route. */
static bool is_cut_off(const struct fs_ib *ib, const struct fs_ib_directed_route *route)
{
	while (!route->broken && route->parent != FS_NONE) {
		route = &ib->routes[route->parent];
		if (route->silent)
			return true;
	}
	return route->broken;
}

static bool is_in_reach(const struct fs_ib_stage *s, const struct fs_port *port)
{
	const struct fs_ib_directed_route *route = route_to(s, port);

	return route && !route->silent && !is_cut_off(s->ib, route);
}

static void ask(struct review *r, const struct fs_port *port, uint16_t attribute,
		void (*done)(void *context, const struct fs_mad_reply *reply))
{
	bool of_port = attribute == FS_SMP_PORT_INFO;

	fs_ib_get_at(
		&r->stage, port,
		(struct fs_mad_request){ .attribute = attribute,
					 .modifier = of_port ? port->num : 0,
					 .plausible = of_port ? fs_ib_port_info_plausible : NULL,
					 .done = done });
}

/* The end of a link that is nearer to us. The route to the other may run over this very link. */
static const struct fs_port *near_end(const struct fs_ib_stage *s, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(s->f, port);
	fs_id route = fs_ib_find_route(s->ib, s->f, port),
	      far_route = fs_ib_find_route(s->ib, s->f, far);

	if (route == FS_NONE || far_route == FS_NONE)
		return NULL;
	return fs_ib_route_hops(s->ib, far_route) < fs_ib_route_hops(s->ib, route) ? far : port;
}

static void on_near_end(void *context, const struct fs_mad_reply *reply)
{
	struct review *r = context;
	struct fs_ib_stage *s = &r->stage;
	const struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);

	if (reply->error || fs_ib_port_state(fs_smp_data(reply)) >= port->state)
		return;
	struct fs_ib_directed_route *far = route_to(s, fs_port_peer(s->f, port));
	bool is_down = fs_ib_port_state(fs_smp_data(reply)) == FS_DOWN;

	far->broken |= far->parent == fs_ib_find_route(s->ib, s->f, port) && far->exit == port->num;
	s->ib->live->outdated = true;
	fs_fabric_gap(s->f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, port->num,
		      "the link of %s port %u to %s went down during the %s%s", node->name,
		      port->num, fs_port_node(s->f, fs_port_peer(s->f, port))->name, r->period,
		      is_down ? "" : ", and is not yet back in service");
}

static void on_switch(void *context, const struct fs_mad_reply *reply)
{
	route_to(context, fs_ib_asked(context, reply))->silent = reply->error == -ETIMEDOUT;
}

/* A host that answers vouches for its link too. If it does not, its switch tells which has failed.
 */
static void on_host(void *context, const struct fs_mad_reply *reply)
{
	struct review *r = context;
	const struct fs_port *port = fs_ib_asked(&r->stage, reply);

	route_to(&r->stage, port)->silent = reply->error == -ETIMEDOUT;
	if (reply->error || reply->attribute != FS_SMP_PORT_INFO ||
	    fs_ib_port_state(fs_smp_data(reply)) < port->state)
		ask(r, fs_port_peer(r->stage.f, port), FS_SMP_PORT_INFO, on_near_end);
}

/* NodeInfo is the one query that every node is known to answer. */
static int review_switches(struct review *r, struct fs_error *err)
{
	const struct fs_fabric *f = r->stage.f;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type == FS_SWITCH)
			ask(r, &f->ports[node->first_port], FS_SMP_NODE_INFO, on_switch);
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *near = near_end(&r->stage, &f->ports[f->links[i]]);

		if (near && near->detail && fs_port_on_switch(f, fs_port_peer(f, near)))
			ask(r, near, FS_SMP_PORT_INFO, on_near_end);
	}
	return fs_mad_run(r->stage.ib->live->mad, 0, err);
}

/* This comes after the switches, so that no time is lost on the hosts behind a break. */
static int review_hosts(struct review *r, struct fs_error *err)
{
	const struct fs_fabric *f = r->stage.f;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *near = near_end(&r->stage, &f->ports[f->links[i]]);
		const struct fs_port *far = near ? fs_port_peer(f, near) : NULL;

		if (far && !fs_port_on_switch(f, far) && is_in_reach(&r->stage, near))
			ask(r, far, far->detail ? FS_SMP_PORT_INFO : FS_SMP_NODE_INFO, on_host);
	}
	return fs_mad_run(r->stage.ib->live->mad, 0, err);
}

/* The change, and the fault itself, which stands if the fabric is not read again. */
static void note_silent_nodes(struct review *r)
{
	struct fs_fabric *f = r->stage.f;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		bool silent = false;

		fs_for_each_port(port, f, node) {
			const struct fs_ib_directed_route *route =
				fs_port_is_end(f, port) ? route_to(&r->stage, port) : NULL;

			silent |= route && route->silent && !is_cut_off(r->stage.ib, route);
		}
		if (!silent)
			continue;
		r->stage.ib->live->outdated = true;
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, 0,
			      "%s stopped answering during the %s", node->name, r->period);
		fs_fabric_gap(f, FS_GAP_UNRESPONSIVE, FS_TOPIC_TOPOLOGY, node->guid, 0,
			      "%s no longer answers", node->name);
	}
}

static void drop_manager(struct fs_fabric *f, uint64_t port_guid)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < f->manager_count; i++)
		if (f->managers[i].port_guid != port_guid)
			f->managers[kept++] = f->managers[i];
	f->manager_count = kept;
}

static void note_manager_stopped(struct review *r, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(r->stage.f, port);

	r->stage.ib->live->outdated = true;
	fs_fabric_gap(r->stage.f, FS_GAP_CHANGING, FS_TOPIC_MANAGERS, node->guid, port->num,
		      "the subnet manager on %s stopped answering during the %s", node->name,
		      r->period);
}

static void on_manager(void *context, const struct fs_mad_reply *reply)
{
	struct review *r = context;
	struct fs_fabric *f = r->stage.f;
	const struct fs_port *port = fs_ib_asked(&r->stage, reply);
	const struct fs_node *node = fs_port_node(f, port);

	if (!reply->error)
		return;
	note_manager_stopped(r, port);
	drop_manager(f, port->guid);
	fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_SILENT_MANAGER, node->guid, port->num,
		      "the subnet manager on %s no longer answers", node->name);
}

/* A manager that ended after its port was read only seems to hang: the port no longer claims it. */
static void on_claim(void *context, const struct fs_mad_reply *reply)
{
	struct review *r = context;
	const struct fs_port *port = fs_ib_asked(&r->stage, reply);

	if (!reply->error &&
	    !(FS_IB_GET(fs_smp_data(reply), PortInfo, CapabilityMask) & FS_CAPABILITY_IS_SM))
		note_manager_stopped(r, port);
}

static int review_managers(struct review *r, struct fs_error *err)
{
	struct fs_ib_stage *s = &r->stage;

	for (uint32_t i = 0; i < s->f->gap_count; i++) {
		const struct fs_gap *gap = &s->f->gaps[i];
		fs_id port = fs_gap_is_silent_manager(gap) ? fs_port_at(s->f, gap->guid, gap->port)
							   : FS_NONE;

		if (port != FS_NONE && is_in_reach(s, &s->f->ports[port]))
			ask(r, &s->f->ports[port], FS_SMP_PORT_INFO, on_claim);
	}
	for (uint32_t i = 0; i < s->f->manager_count; i++) {
		fs_id port = fs_fabric_port_by_guid(s->f, s->f->managers[i].port_guid);

		if (port != FS_NONE && is_in_reach(s, &s->f->ports[port]))
			fs_ib_ask_manager(s, &s->f->ports[port], on_manager);
	}
	return fs_mad_run(s->ib->live->mad, 0, err);
}

static int review(struct review *r, struct fs_error *err)
{
	struct fs_ib *ib = r->stage.ib;

	for (uint32_t i = 0; i < ib->route_count; i++)
		ib->routes[i].broken = ib->routes[i].silent = false;
	int status = review_switches(r, err) ?: review_hosts(r, err) ?: review_managers(r, err);

	if (!status)
		note_silent_nodes(r);
	if (ib->live->outdated)
		ib->sls_read_ns = 0;
	return status;
}

int fs_ib_review_sweep(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct review r = { { live->state, f }, "sweep" };

	/* A sweep that ends with a break has used up its restarts, and has named the place. */
	return r.stage.ib->last_break.port_guid ? 0 : review(&r, err);
}

int fs_ib_review_interval(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct review r = { { live->state, f }, "interval" };

	return review(&r, err) ?: fs_ib_review_lids(&r.stage, err);
}

/* Asks, once the counters are read, whether the LIDs, links and managers are still as they were. */
#include "live/ib/ib.h"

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
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		fs_for_each_count(count, port->counters)
			if (count.value && fs_counter_is_error(count.id))
				return true;
	return false;
}

static void drop_counters(struct fs_fabric *f)
{
	uint32_t kept = 0;

	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		port->counters = port->growth = NULL;
	f->content &= ~FS_HAS_COUNTERS;
	f->growth_ms = 0;
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].topic != FS_TOPIC_COUNTERS)
			f->gaps[kept++] = f->gaps[i];
	f->gap_count = kept;
	fs_fabric_gap(
		f, FS_GAP_CHANGING, FS_TOPIC_COUNTERS, 0, 0,
		"LIDs were reassigned while counters were read, so the counters were left out");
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

/* Whether a break nearer to us explains the silence at the end of this route. */
static bool is_cut_off(const struct fs_ib *ib, fs_id route)
{
	for (fs_id at = route; at != FS_NONE; at = ib->routes[at].parent)
		if (ib->routes[at].broken || (at != route && ib->routes[at].silent))
			return true;
	return false;
}

static void on_link(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	const struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);
	fs_id route = fs_ib_find_route(s->ib, s->f, port);
	struct fs_ib_directed_route *far =
		&s->ib->routes[fs_ib_find_route(s->ib, s->f, fs_port_peer(s->f, port))];

	s->ib->routes[route].silent |=
		reply->error == -ETIMEDOUT && node->type == FS_SWITCH && port->detail;
	if (reply->error || fs_ib_port_state(fs_smp_data(reply)) >= port->state)
		return;
	far->broken |= far->parent == route && far->exit == port->num;
	fs_fabric_gap(s->f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, port->num,
		      "the link of %s port %u went down during the interval%s", node->name,
		      port->num,
		      fs_ib_port_state(fs_smp_data(reply)) == FS_DOWN
			      ? ""
			      : ", and is not yet back in service");
}

static int review_links(struct fs_ib_stage *s, struct fs_error *err)
{
	struct fs_fabric *f = s->f;
	struct fs_ib *ib = s->ib;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]], *far = fs_port_peer(f, port);
		fs_id route = fs_ib_find_route(ib, f, port),
		      far_route = fs_ib_find_route(ib, f, far);

		if (route == FS_NONE || far_route == FS_NONE)
			continue;
		/* The route to the farther end may run over this very link. */
		if (fs_ib_route_hops(ib, far_route) < fs_ib_route_hops(ib, route)) {
			port = far;
			route = far_route;
		}
		fs_ib_ask_state(ib, route, port->num,
				(struct fs_mad_request){ .done = on_link,
							 .context = s,
							 .tag = fs_port_id(f, port) });
	}
	int status = fs_mad_run(ib->live->mad, 0, err);

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		fs_id route = fs_ib_find_route(ib, f, &f->ports[node->first_port]);

		if (route != FS_NONE && ib->routes[route].silent && !is_cut_off(ib, route))
			fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, 0,
				      "%s stopped answering during the interval", node->name);
	}
	return status;
}

static void on_manager(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	const struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);

	if (reply->error)
		fs_fabric_gap(s->f, FS_GAP_CHANGING, FS_TOPIC_MANAGERS, node->guid, port->num,
			      "the subnet manager on %s stopped answering during the interval",
			      node->name);
}

static int review_managers(struct fs_ib_stage *s, struct fs_error *err)
{
	for (uint32_t i = 0; i < s->f->manager_count; i++) {
		fs_id port = fs_fabric_port_by_guid(s->f, s->f->managers[i].port_guid);
		fs_id route = port == FS_NONE ? FS_NONE
					      : fs_ib_find_route(s->ib, s->f, &s->f->ports[port]);

		if (route != FS_NONE && !s->ib->routes[route].silent && !is_cut_off(s->ib, route))
			fs_ib_ask_manager(s, &s->f->ports[port], on_manager);
	}
	return fs_mad_run(s->ib->live->mad, 0, err);
}

int fs_ib_review_interval(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_ib_stage stage = { live->state, f };

	return review_links(&stage, err) ?: review_managers(&stage, err) ?: fs_ib_review_lids(&stage, err);
}

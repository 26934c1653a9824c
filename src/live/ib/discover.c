/*
 * Finds nodes and links by directed route. Each reply sends what it makes possible, so nothing
 * waits for a silent node. A node gets all its port slots when it is found, so port ids hold
 * until the fabric is finished, though the arrays move.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"

static void on_node_info(void *context, const struct fs_mad_reply *reply);
static void ask_port_info(struct fs_ib_stage *s, const struct fs_port *port);

static void on_description(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;

	if (reply->error)
		return;
	struct fs_node *node = fs_port_node(s->f, fs_ib_asked(s, reply));
	const char *text = (const char *)fs_smp_data(reply);

	node->description = fs_arena_strndup(&s->f->arena, text, strnlen(text, FS_SMP_DATA));
}

static void on_switch_info(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_switch *sw = fs_node_switch(s->f, fs_port_node(s->f, fs_ib_asked(s, reply)));

	if (sw && !reply->error)
		fs_ib_take_switch_info(sw, fs_smp_data(reply));
}

static void on_fdr10(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_port *port = fs_ib_asked(s, reply);

	if (!reply->error)
		fs_ib_take_fdr10(port, fs_smp_data(reply));
	else if (!reply->mad)
		port->speed_active = 0; /* QDR or FDR10: better unknown than wrongly slow */
}

/* ConnectX-3, BlueField, SwitchX and all since. Older devices may not even answer. */
static bool may_run_fdr10(const struct fs_node *node)
{
	unsigned id = node->device_id;

	return node->vendor_id == FS_VENDOR_MELLANOX &&
	       ((id >= 0x1003 && id <= 0x10ff) || (id >= 0xa2d0 && id <= 0xa2df) || id >= 0xc738);
}

static bool leads_on(const struct fs_ib_stage *s, const struct fs_port *port)
{
	return port->num && port->state > FS_DOWN && port->peer == FS_NONE &&
	       (fs_port_on_switch(s->f, port) || fs_ib_find_route(s->ib, s->f, port) == 0);
}

static bool at_hop_limit(const struct fs_ib_stage *s, const struct fs_port *port)
{
	return fs_ib_route_hops(s->ib, fs_ib_find_route(s->ib, s->f, port)) >= FS_SMP_MAX_HOPS;
}

/* The far end may have found the link while this request was waiting its turn. */
static bool still_unlinked(void *context, uint64_t tag)
{
	const struct fs_ib_stage *s = context;

	return tag == FS_NONE || s->f->ports[tag].peer == FS_NONE;
}

static void probe(struct fs_ib_stage *s, struct fs_ib_directed_route route, fs_id from)
{
	fs_ib_get(s->ib, route,
		  (struct fs_mad_request){ .attribute = FS_SMP_NODE_INFO,
					   .wanted = still_unlinked,
					   .plausible = fs_ib_node_info_plausible,
					   .unanswered = fs_ib_audit_route,
					   .done = on_node_info,
					   .context = s,
					   .tag = from });
}

static void on_port_info(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);

	if (reply->error)
		return;
	fs_fabric_add_port(s->f, port->node, port->num);
	fs_ib_take_port_info(s->f, port, fs_smp_data(reply));
	for (unsigned num = 1; !port->num && num <= node->num_ports; num++)
		if (!port[num].detail)
			ask_port_info(s, &port[num]);
	if (port->num && port->speed_active == FS_QDR && may_run_fdr10(node))
		fs_ib_get_at(s, port,
			     (struct fs_mad_request){ .attribute = FS_SMP_MLNX_EXT_PORT_INFO,
						      .modifier = port->num,
						      .optional = true,
						      .done = on_fdr10 });
	if (leads_on(s, port) && !at_hop_limit(s, port))
		probe(s,
		      (struct fs_ib_directed_route){ 0, fs_ib_find_route(s->ib, s->f, port),
						     port->num },
		      fs_port_id(s->f, port));
}

static struct fs_mad_request port_info_request(const struct fs_port *port)
{
	return (struct fs_mad_request){ .attribute = FS_SMP_PORT_INFO,
					.modifier = port->num,
					.plausible = fs_ib_port_info_plausible,
					.done = on_port_info };
}

static void ask_port_info(struct fs_ib_stage *s, const struct fs_port *port)
{
	fs_ib_get_at(s, port, port_info_request(port));
}

/* Asks for whatever the node of this end port has not told yet. */
static void visit(struct fs_ib_stage *s, const struct fs_port *end)
{
	const struct fs_node *node = fs_port_node(s->f, end);

	ask_port_info(s, end);
	if (!node->description)
		fs_ib_get_at(s, end,
			     (struct fs_mad_request){ .attribute = FS_SMP_NODE_DESCRIPTION,
						      .done = on_description });
	if (node->type == FS_SWITCH && !(node->sw && node->sw->flags & FS_SWITCH_HAS_INFO))
		fs_ib_get_at(s, end,
			     (struct fs_mad_request){ .attribute = FS_SMP_SWITCH_INFO,
						      .done = on_switch_info });
}

/* Nothing answered behind the port: perhaps because its link has just gone down. */
static void on_second_look(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_port *port = fs_ib_asked(s, reply);

	if (reply->error || fs_ib_port_state(fs_smp_data(reply)) != FS_DOWN)
		return;
	fs_ib_take_port_info(s->f, port, fs_smp_data(reply));
	fs_fabric_gap(s->f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, fs_port_node(s->f, port)->guid,
		      port->num, "a link went down while the fabric was being read");
}

static void note_duplicate(struct fs_ib_stage *s, struct fs_port *from, uint64_t guid)
{
	fs_fabric_conflict(s->f, "topology", fs_port_node(s->f, from)->guid, from->num,
			   "GUID 0x%016" PRIx64
			   " answers in two places: two devices share it, or a cable "
			   "was moved during the sweep",
			   guid);
}

static void on_node_info(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_fabric *f = s->f;
	fs_id from = reply->tag;

	if (reply->error) {
		if (from != FS_NONE && reply->error != -ECANCELED) {
			struct fs_mad_request again = port_info_request(&f->ports[from]);

			again.done = on_second_look;
			fs_ib_get_at(s, &f->ports[from], again);
		}
		return;
	}
	const uint8_t *data = fs_smp_data(reply);
	uint64_t guid = FS_IB_GET(data, NodeInfo, NodeGUID);
	unsigned type = FS_IB_GET(data, NodeInfo, NodeType);
	unsigned num_ports = FS_IB_GET(data, NodeInfo, NumPorts);
	unsigned entry = FS_IB_GET(data, NodeInfo, LocalPortNum);
	struct fs_ib_directed_route route = { FS_IB_GET(data, NodeInfo, PortGUID) ?: guid,
					      FS_NONE };
	fs_id node = fs_fabric_node(f, guid);

	if (node == FS_NONE) {
		if ((node = fs_fabric_add_node(f, guid, type, num_ports)) == FS_NONE)
			return;
		fs_ib_take_node_info(&f->nodes[node], data);
		fs_live_progress(s->ib->live, "Found %" PRIu32 " nodes", f->node_count);
	}
	fs_id to = f->nodes[node].first_port + entry;

	if (from != FS_NONE) {
		if (f->nodes[node].type != type || f->nodes[node].num_ports != num_ports ||
		    (from != to && !fs_fabric_connect(f, from, to))) {
			note_duplicate(s, &f->ports[from], guid);
			return;
		}
		if (from == to) { /* a loopback plug */
			fs_fabric_conflict(f, "topology", guid, entry,
					   "a port is looped back to itself");
			return;
		}
		route.parent = fs_ib_find_route(s->ib, f, &f->ports[from]);
		route.exit = f->ports[from].num;
		route.exit_state = f->ports[from].state;
	}
	route.to_switch = type == FS_SWITCH;
	route.end_num = route.to_switch ? 0 : entry;
	fs_fabric_add_port(f, node, entry);
	struct fs_port *end = fs_fabric_add_port(f, node, type == FS_SWITCH ? 0 : entry);
	fs_id known = fs_ib_find_route(s->ib, f, end);

	if (known == FS_NONE) {
		end->guid = route.port_guid;
		if (fs_ib_add_route(s->ib, f, end, route) != FS_NONE)
			visit(s, end);
	} else if (fs_ib_route_hops(s->ib, route.parent) + 1 < fs_ib_route_hops(s->ib, known)) {
		s->ib->routes[known] = route;
	}
}

static unsigned unread_ports(const struct fs_fabric *f, const struct fs_node *node)
{
	unsigned count = 0;

	for (unsigned num = 0; num <= node->num_ports; num++) {
		const struct fs_port *port = &f->ports[node->first_port + num];

		count +=
			!port->detail && (node->type == FS_SWITCH || port->flags & FS_PORT_PRESENT);
	}
	return count;
}

static bool is_whole(const struct fs_fabric *f, const struct fs_node *node)
{
	return node->description && !unread_ports(f, node) &&
	       (node->type != FS_SWITCH || (node->sw && node->sw->flags & FS_SWITCH_HAS_INFO));
}

static bool passes_through(const struct fs_ib *ib, fs_id route, fs_id other)
{
	while (route != FS_NONE && route != other)
		route = ib->routes[route].parent;
	return route == other;
}

/* The fault may lie on the route to a switch and not in it, so ask through another neighbour. */
static void try_another_route(struct fs_ib_stage *s, const struct fs_node *node)
{
	const struct fs_port *end = &s->f->ports[node->first_port];
	fs_id own = fs_ib_find_route(s->ib, s->f, end);

	fs_for_each_port(port, s->f, node) {
		const struct fs_port *peer = fs_port_peer(s->f, port);
		fs_id other = peer ? fs_ib_find_route(s->ib, s->f, peer) : FS_NONE;

		if (own == FS_NONE || other == FS_NONE || !fs_port_on_switch(s->f, peer) ||
		    other == s->ib->routes[own].parent || passes_through(s->ib, other, own) ||
		    fs_ib_route_hops(s->ib, other) >= FS_SMP_MAX_HOPS / 2)
			continue;
		s->ib->routes[own].parent = other;
		s->ib->routes[own].exit = peer->num;
		s->ib->routes[own].exit_state = peer->state;
		visit(s, end);
		return;
	}
}

static bool has_gap(const struct fs_fabric *f, uint32_t count, uint64_t guid, unsigned port)
{
	for (uint32_t i = 0; i < count; i++)
		if (f->gaps[i].guid == guid && f->gaps[i].port == port)
			return true;
	return false;
}

static void note_loose_end(struct fs_ib_stage *s, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(s->f, port);
	const struct fs_port_detail *near = fs_port_end(s->f, port)->detail;
	bool keyed = near && near->m_key_protect;

	if (at_hop_limit(s, port))
		fs_fabric_gap(
			s->f, FS_GAP_UNREAD, FS_TOPIC_TOPOLOGY, node->guid, port->num,
			"what lies behind %s port %u is beyond the 63 hops of a directed route",
			node->name, port->num);
	else
		fs_fabric_gap(
			s->f, FS_GAP_UNRESPONSIVE, FS_TOPIC_TOPOLOGY, node->guid, port->num,
			"the link of %s port %u is up, but the node behind it does not answer%s",
			node->name, port->num,
			keyed ? "; the subnet has M_Keys, and a wrong key gets no answer either "
				"(see --m-key-file)"
			      : "");
}

static void settle_node(struct fs_ib_stage *s, struct fs_node *node, uint32_t earlier_gaps,
			bool keep_down_ports)
{
	struct fs_fabric *f = s->f;

	node->name = node->description ?: "";
	if (!is_whole(f, node))
		fs_fabric_gap(f, FS_GAP_UNRESPONSIVE, FS_TOPIC_TOPOLOGY, node->guid, 0,
			      "%s (0x%016" PRIx64
			      ") gave its GUID, but left other queries unanswered",
			      *node->name ? node->name : "a node", node->guid);
	node->description = NULL;
	fs_for_each_port(port, f, node) {
		if (leads_on(s, port) && !has_gap(f, earlier_gaps, node->guid, port->num))
			note_loose_end(s, port);
		if (port->state == FS_DOWN && port->peer != FS_NONE)
			fs_fabric_gap(
				f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, port->num,
				"the link of %s port %u was both up and down during the sweep",
				node->name, port->num);
		else if (port->state == FS_DOWN && port->num && !keep_down_ports)
			port->flags &= ~FS_PORT_PRESENT;
	}
}

/* Replies come in any order, but output should not: a link runs from its lower GUID and port. */
static void order_links(struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++) {
		struct fs_port *port = &f->ports[id];

		port->sequence = id;
		port->flags &= ~FS_PORT_FROM;
		if (port->peer != FS_NONE && id < port->peer)
			port->flags |= FS_PORT_FROM;
	}
	f->next_sequence = f->port_count;
}

int fs_ib_discover(struct fs_ib_stage *s, bool keep_down_ports, struct fs_error *err)
{
	struct fs_mad *mad = s->ib->live->mad;
	const struct fs_local_port *local = fs_mad_smp_port(mad);
	struct fs_fabric *f = s->f;

	s->ib->route_count = 0;
	fs_map_free(&s->ib->route_by_end);
	probe(s, (struct fs_ib_directed_route){ local->guid, FS_NONE, .end_num = local->num },
	      FS_NONE);
	int status = fs_mad_run(mad, 0, err);

	if (!status && !f->node_count)
		return fs_fail(
			err, -ETIMEDOUT,
			"%s port %u does not answer subnet management queries; if the subnet "
			"has M_Keys give --m-key-file, and on a virtual function use the host",
			local->ca, local->num);
	for (fs_id id = 0; !status && id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH && !is_whole(f, &f->nodes[id]))
			try_another_route(s, &f->nodes[id]);
	if (status || (status = fs_mad_run(mad, 0, err)) || (status = fs_fabric_finish(f, err)))
		return status;
	for (fs_id id = 0, earlier_gaps = f->gap_count; id < f->node_count; id++)
		settle_node(s, &f->nodes[id], earlier_gaps, keep_down_ports);
	order_links(f);
	f->content |= FS_HAS_TOPOLOGY | (keep_down_ports ? FS_HAS_DOWN_PORTS : 0);
	return fs_fabric_finish(f, err);
}

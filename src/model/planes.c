/* Finds the planes of a fabric: first on the adapters, and from there along the links. */
#include "model/planes.h"

#include "model/find.h"
#include "model/ports.h"

/* This also bounds the work that a made-up file can cause. */
enum { MOST_ADAPTER_PORTS = 4 * FS_MAX_PLANES, MOST_VOTES = 4 };

struct finder {
	struct fs_fabric *f;
	struct fs_planes *planes;
	struct fs_map per_port_by_model;
	unsigned most; /* planes of one port */
	struct fs_map first_by_chassis;
	uint64_t *chassis; /* by node: equal for the chips of one switch; 0 if nothing tells */
	fs_id *queue;
};

static uint64_t model_of(const struct fs_node *node)
{
	return (uint64_t)node->device_id << 16 | node->num_ports;
}

/* Two ports with one GUID but two LIDs are a fault of the adapter, or of the file. */
static bool are_one_port(const struct fs_port *a, const struct fs_port *b)
{
	if (!(a->flags & b->flags & FS_PORT_PRESENT))
		return false;
	if (a->guid && b->guid)
		return a->guid == b->guid && (a->lid == b->lid || !a->lid || !b->lid);
	/* Some dumps give no port GUIDs. */
	return a->lid && a->lid == b->lid && (a->speed_active | b->speed_active) & FS_XDR;
}

/*
 * A plane that is down is not seen. But planes are numbered in a row and fill their adapter, so
 * their count is the least power of two that puts each set of them into one block.
 */
static unsigned planes_shown_by(const struct fs_fabric *f, const struct fs_node *node)
{
	const struct fs_port *ports = &f->ports[node->first_port + 1];
	unsigned count = 1;

	for (unsigned a = 0; a < FS_MIN(node->num_ports, MOST_ADAPTER_PORTS); a++)
		for (unsigned b = a + 1; b < node->num_ports && b - a < FS_MAX_PLANES; b++)
			while (are_one_port(&ports[a], &ports[b]) && a / count != b / count)
				count *= 2;
	return count <= FS_MAX_PLANES ? count : 1;
}

void fs_planes_make_room(struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count && !f->arena.failed; id++) {
		const struct fs_node *node = &f->nodes[id];

		if (node->type != FS_ADAPTER || !(node->flags & FS_NODE_PORTS_GUESSED))
			continue;
		unsigned count = planes_shown_by(f, node), over = node->num_ports % count;

		if (over)
			fs_fabric_add_node(f, node->guid, FS_ADAPTER,
					   node->num_ports + count - over);
	}
}

static void survey_adapters(struct finder *d)
{
	struct fs_fabric *f = d->f;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		unsigned count = node->type == FS_ADAPTER ? planes_shown_by(f, node) : 1;

		if (count == 1 || node->num_ports % count)
			continue;
		fs_id known = fs_map_get(&d->per_port_by_model, model_of(node));

		d->most = FS_MAX(d->most, count);
		if (known == FS_NONE || known < count)
			f->arena.failed |=
				fs_map_put(&d->per_port_by_model, model_of(node), count) != 0;
	}
}

/* An adapter with one plane left shows none, so its model tells; unless it has ports of its own. */
static unsigned planes_of_adapter(const struct finder *d, const struct fs_node *node)
{
	fs_id count = fs_map_get(&d->per_port_by_model, model_of(node));
	const struct fs_port *last = NULL;

	if (count == FS_NONE || node->type != FS_ADAPTER)
		return 0;
	fs_for_each_port(port, d->f, node) {
		if (!port->num || !port->guid)
			continue;
		if (last && (last->num - 1U) / count == (port->num - 1U) / count &&
		    last->guid != port->guid)
			return 0;
		last = port;
	}
	return count;
}

/* The name before the chip's number; 0 for a factory name, and for what is no switch. */
static uint64_t name_key(const struct fs_node *node)
{
	if (node->type != FS_SWITCH || fs_name_is_factory(node->description ?: node->name))
		return 0;
	struct fs_span name = fs_printed_name(node->description ?: node->name).name;

	return fs_hash(name.text, name.length);
}

/* Some dumps give no system GUID, and memory has none for a chip that is gone. Then names tell. */
static void find_chassis(struct finder *d)
{
	struct fs_fabric *f = d->f;
	struct fs_map by_name = { 0 };

	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].system_guid && name_key(&f->nodes[id]))
			f->arena.failed |= fs_map_put(&by_name, name_key(&f->nodes[id]), id) != 0;
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];

		if (node->type != FS_SWITCH)
			continue;
		fs_id twin = node->system_guid ? id : fs_map_get(&by_name, name_key(node));

		d->chassis[id] = twin == FS_NONE ? name_key(node) : f->nodes[twin].system_guid;
	}
	fs_map_free(&by_name);
}

static void give_plane(struct finder *d, fs_id node, unsigned plane, uint32_t *queued)
{
	uint8_t *own = &d->planes->nodes[node].plane;

	if (d->f->nodes[node].type != FS_SWITCH)
		return;
	if (!*own) {
		*own = plane;
		d->queue[(*queued)++] = node;
	}
}

/* The plane that most of a switch's links are in. A tie changes nothing. */
static unsigned vote(const struct finder *d, fs_id id)
{
	const struct fs_fabric *f = d->f;
	unsigned votes[FS_MAX_PLANES + 1] = { 0 }, best = d->planes->nodes[id].plane;

	fs_for_each_port(port, f, &f->nodes[id]) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (far && !(d->chassis[id] && d->chassis[id] == d->chassis[far->node]))
			votes[fs_own_plane(f, far)]++;
	}
	for (unsigned plane = 1; plane <= FS_MAX_PLANES; plane++)
		best = votes[plane] > votes[best] ? plane : best;
	return best;
}

/* The first link that reached a switch may be a miswired one. */
static void follow_majority(struct finder *d, uint32_t queued)
{
	bool has_changed = true;

	for (unsigned round = 0; has_changed && round < MOST_VOTES; round++) {
		has_changed = false;
		for (uint32_t i = 0; i < queued; i++) {
			uint8_t *own = &d->planes->nodes[d->queue[i]].plane;
			unsigned plane = vote(d, d->queue[i]);

			has_changed |= plane != *own;
			*own = plane;
		}
	}
}

static bool joins_planes(const struct fs_fabric *f, const struct fs_port *port)
{
	unsigned near = fs_own_plane(f, port), far = fs_own_plane(f, fs_port_peer(f, port));

	return near && far && near != far && !fs_link_is_management(f, port);
}

/* A host's crossed link leaves the tables as they are: its port is in the plane of its chip. */
static void find_joins(struct finder *d)
{
	const struct fs_fabric *f = d->f;
	uint32_t of_hosts = 0, crossed = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!(port->flags & FS_PORT_PRESENT) || port->peer == FS_NONE)
			continue;
		const struct fs_port *far = fs_port_peer(f, port);

		if (fs_port_plane(f, port)) {
			of_hosts++;
			crossed += joins_planes(f, port);
		}
		if (fs_port_on_switch(f, port) && joins_planes(f, port))
			d->planes->are_joined |= fs_port_on_switch(f, far) ||
						 fs_first_chip(f, port->node) == FS_NONE;
	}
	d->planes->are_mixed = crossed > of_hosts / 3;
	d->planes->are_joined |= d->planes->are_mixed;
}

/* Memory has no GUIDs for the ports of an adapter that is gone, so its links tell. */
static unsigned planes_by_links(const struct finder *d, const struct fs_node *node)
{
	const struct fs_port *last = NULL;
	unsigned count = 0;

	if (node->type != FS_ADAPTER || node->num_ports % d->most)
		return 0;
	fs_for_each_port(port, d->f, node) {
		const struct fs_port *far = fs_port_peer(d->f, port);

		if (port->guid || port->lid)
			return 0;
		if (far && last && far->num == last->num && d->chassis[far->node] &&
		    d->chassis[far->node] == d->chassis[last->node])
			count = d->most;
		last = far ?: last;
	}
	return count;
}

/* Returns how many switches it has queued. */
static uint32_t mark_leaves(struct finder *d)
{
	const struct fs_fabric *f = d->f;
	uint32_t queued = 0;

	for (fs_id id = 0; id < f->node_count; id++) {
		unsigned count =
			planes_of_adapter(d, &f->nodes[id]) ?: planes_by_links(d, &f->nodes[id]);

		d->planes->nodes[id].per_port = count;
		d->planes->count = FS_MAX(d->planes->count, count);
		fs_for_each_port(port, f, &f->nodes[id]) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!count || !port->num || !far || !fs_port_on_switch(f, far))
				continue;
			give_plane(d, far->node, fs_port_plane(f, port), &queued);
		}
	}
	return queued;
}

/* Until the chips are known, any link within a chassis may be a management link. */
static uint32_t spread(struct finder *d, uint32_t queued, bool knows_chips)
{
	const struct fs_fabric *f = d->f;

	for (uint32_t i = 0; i < queued; i++) {
		const struct fs_node *node = &f->nodes[d->queue[i]];
		uint64_t chassis = knows_chips ? 0 : d->chassis[d->queue[i]];

		fs_for_each_port(port, f, node) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!far || fs_link_is_management(f, port) ||
			    (chassis && chassis == d->chassis[far->node]))
				continue;
			give_plane(d, far->node, d->planes->nodes[port->node].plane, &queued);
		}
	}
	return queued;
}

/* Lists each chassis' chips by plane, and last those whose plane is not known. */
static void chain_chips(struct finder *d)
{
	struct fs_plane_node *nodes = d->planes->nodes;

	for (unsigned rank = d->planes->count + 1; rank; rank--) {
		for (fs_id id = 0; id < d->f->node_count; id++) {
			if ((nodes[id].plane ?: d->planes->count + 1) != rank)
				continue;
			uint64_t chassis = d->chassis[id];

			if (!chassis)
				continue;
			nodes[id].next_chip = fs_map_get(&d->first_by_chassis, chassis);
			d->f->arena.failed |= fs_map_put(&d->first_by_chassis, chassis, id) != 0;
		}
	}
}

/* The boards of a director share a chassis too, but no two of them differ in their plane. */
static void keep_chips_of_planes(struct finder *d)
{
	struct fs_plane_node *nodes = d->planes->nodes;

	for (fs_id first = 0; first < d->f->node_count; first++) {
		uint64_t chassis = d->chassis[first];
		bool has_planes = false;

		if (!chassis || fs_map_get(&d->first_by_chassis, chassis) != first)
			continue;
		for (fs_id id = first; id != FS_NONE; id = nodes[id].next_chip)
			has_planes |= nodes[id].plane && nodes[id].plane != nodes[first].plane;
		for (fs_id id = first; has_planes && id != FS_NONE; id = nodes[id].next_chip)
			nodes[id].first_chip = first;
	}
}

/* A switch that has only one chip left is known by its model, which its neighbours share. */
static void add_lone_chips(struct finder *d)
{
	const struct fs_fabric *f = d->f;
	struct fs_plane_node *nodes = d->planes->nodes;

	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];
		uint64_t chassis = node->device_id ? d->chassis[id] : 0;

		if (!chassis || !nodes[id].plane || nodes[id].next_chip != FS_NONE ||
		    fs_map_get(&d->first_by_chassis, chassis) != id)
			continue;
		fs_for_each_port(port, f, node) {
			fs_id far = port->peer == FS_NONE ? id : f->ports[port->peer].node;

			if (nodes[far].first_chip != FS_NONE &&
			    model_of(&f->nodes[far]) == model_of(node))
				nodes[id].first_chip = id;
		}
	}
}

static void find(struct finder *d)
{
	struct fs_fabric *f = d->f;
	struct fs_arena scratch = { 0 };
	struct fs_plane_node *nodes = FS_NEW(&f->arena, struct fs_plane_node, f->node_count);

	d->planes = FS_NEW(&f->arena, struct fs_planes, 1);
	d->queue = FS_NEW(&scratch, fs_id, f->node_count);
	d->chassis = FS_NEW(&scratch, uint64_t, f->node_count);
	f->arena.failed |= scratch.failed;
	if (!f->arena.failed) {
		for (fs_id id = 0; id < f->node_count; id++)
			nodes[id].first_chip = nodes[id].next_chip = FS_NONE;
		d->planes->nodes = nodes;
		f->planes = d->planes;
		find_chassis(d);
		uint32_t queued = spread(d, mark_leaves(d), false);

		follow_majority(d, queued);
		chain_chips(d);
		keep_chips_of_planes(d);
		spread(d, queued, true);
		add_lone_chips(d);
		find_joins(d);
	}
	fs_arena_free(&scratch);
}

void fs_planes_find(struct fs_fabric *f)
{
	struct finder d = { .f = f };

	f->planes = NULL;
	if (f->technology == FS_INFINIBAND)
		survey_adapters(&d);
	if (d.most)
		find(&d);
	fs_map_free(&d.per_port_by_model);
	fs_map_free(&d.first_by_chassis);
}

fs_id fs_chip_of_plane(const struct fs_fabric *f, fs_id node, unsigned plane)
{
	fs_for_each_chip(chip, f, node) if (f->planes->nodes[chip].plane == plane) return chip;
	return FS_NONE;
}

unsigned fs_link_planes(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!f->planes || port->peer == FS_NONE || fs_link_is_management(f, port))
		return 1;
	fs_id far = f->ports[port->peer].node;

	if (fs_first_chip(f, port->node) != FS_NONE && fs_first_chip(f, far) != FS_NONE)
		return f->planes->count;
	return FS_MAX(fs_planes_per_port(f, port->node), fs_planes_per_port(f, far));
}

const struct fs_port *fs_port_in_plane(const struct fs_fabric *f, const struct fs_port *port,
				       unsigned plane)
{
	if (!fs_port_on_switch(f, port))
		return fs_planes_per_port(f, port->node) < plane
			       ? NULL
			       : fs_port_first_plane(f, port) + plane - 1;
	fs_id chip = fs_chip_of_plane(f, port->node, plane);

	return chip == FS_NONE ? NULL : fs_node_port(f, chip, port->num);
}

struct fs_cable_planes fs_planes_of_cable(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_cable_planes cable = { 0 };
	const struct fs_port *linked = port;

	for (unsigned plane = 1; f->planes && plane <= f->planes->count; plane++)
		if (linked->peer == FS_NONE)
			linked = fs_port_in_plane(f, port, plane) ?: port;
	unsigned planes = fs_link_planes(f, linked);

	for (unsigned plane = 1; planes > 1 && plane <= planes; plane++) {
		const struct fs_port *near = fs_port_in_plane(f, linked, plane),
				     *far = fs_port_in_plane(f, fs_port_peer(f, linked), plane);

		if (near)
			cable.ports[cable.count++] = fs_port_id(f, near);
		if (far)
			cable.ports[cable.count++] = fs_port_id(f, far);
	}
	return cable;
}

bool fs_link_is_crossed(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->planes && !f->planes->are_mixed && port->peer != FS_NONE &&
	       joins_planes(f, port) && fs_port_has_planes(f, port) &&
	       fs_port_has_planes(f, fs_port_peer(f, port));
}

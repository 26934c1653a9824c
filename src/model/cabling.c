#include "model/cabling.h"

#include "model/ports.h"

struct folder {
	const struct fs_fabric *f;
	struct fs_cabling *cabling;
	uint32_t strays;
};

static fs_id choose_chip(const struct fs_fabric *f, fs_id first, const struct fs_fabric *like)
{
	fs_for_each_chip(chip, f, first)
	{
		fs_id same = like ? fs_fabric_node(like, f->nodes[chip].guid) : FS_NONE;

		if (same != FS_NONE && like->nodes[same].guid == f->nodes[chip].guid)
			return chip;
	}
	return first;
}

fs_id fs_cabling_port(const struct fs_cabling *cabling, const struct fs_port *port)
{
	const struct fs_fabric *f = cabling->original;

	if (!f->planes)
		return fs_port_id(f, port);
	const struct fs_node *node = &f->nodes[cabling->stands_for[port->node]];
	unsigned per_port = fs_planes_per_port(f, port->node);
	unsigned num = (port->num + per_port - 1) / per_port;

	return num <= node->num_ports ? node->first_port + num : FS_NONE;
}

const struct fs_port *fs_cabling_origin(const struct fs_cabling *cabling,
					const struct fs_port *port)
{
	const struct fs_fabric *f = cabling->original;
	unsigned per_port = fs_planes_per_port(f, port->node);

	return fs_node_port(f, port->node, port->num ? (port->num - 1U) * per_port + 1 : 0);
}

static void copy_port(struct folder *d, const struct fs_port *from)
{
	struct fs_port *to = &d->cabling->view.ports[fs_cabling_port(d->cabling, from)];
	fs_id node = to->node;
	uint16_t num = to->num;

	*to = *from;
	to->node = node;
	to->num = num;
	to->peer = FS_NONE;
}

static void fold_node(struct folder *d, fs_id id)
{
	const struct fs_fabric *f = d->f;
	struct fs_fabric *view = &d->cabling->view;
	struct fs_node *node = &view->nodes[id];

	for (unsigned num = 0; num <= node->num_ports; num++)
		view->ports[node->first_port + num] =
			(struct fs_port){ .node = id, .peer = FS_NONE, .num = num };
	/* Analyses pass over a switch's built-in nodes, so the other chips become such. */
	if (d->cabling->stands_for[id] != id) {
		*node = (struct fs_node){ .guid = node->guid,
					  .name = "",
					  .first_port = node->first_port,
					  .type = FS_ADAPTER,
					  .flags = FS_NODE_AGGREGATION };
		return;
	}
	node->num_ports /= fs_planes_per_port(f, id);
	fs_for_each_port(port, f, &f->nodes[id])
		copy_port(d, port);
}

/* A port whose link the view lacks is still in use, so no cable is missing there. */
static void keep_in_use(struct fs_port *port)
{
	if (port->peer == FS_NONE)
		port->state = FS_MAX(port->state, FS_INIT);
}

static void join(struct folder *d, const struct fs_port *from, const struct fs_port *to)
{
	struct fs_port *end = &d->cabling->view.ports[fs_cabling_port(d->cabling, from)];
	unsigned lanes = fs_width_lanes(from->width_active) * fs_link_planes(d->f, from);

	copy_port(d, from);
	end->peer = fs_cabling_port(d->cabling, to);
	end->width_active = fs_width_of_lanes(lanes) ?: from->width_active;
}

static bool is_moved(const struct folder *d, const struct fs_port *port)
{
	return d->cabling->stands_for[port->node] != port->node;
}

static void leave_out(struct folder *d, const struct fs_port *port)
{
	if (!d->cabling->left_out++)
		d->cabling->first_left_out = fs_port_id(d->f, port);
}

static void note_misfit(struct folder *d, const struct fs_port *port)
{
	const struct fs_fabric *f = d->f;

	if (!fs_port_has_planes(f, port) || !fs_port_has_planes(f, fs_port_peer(f, port)))
		return leave_out(d, port);
	d->cabling->is_stray[fs_port_id(f, port)] = d->cabling->is_stray[port->peer] = true;
	/* So many are no slips of the hand, but a way of cabling that we do not know. */
	if (++d->strays > f->link_count / 4)
		leave_out(d, port);
}

static void fold_link(struct folder *d, const struct fs_port *port)
{
	const struct fs_fabric *f = d->f;
	const struct fs_port *far = fs_port_peer(f, port);
	struct fs_port *ports = d->cabling->view.ports;
	fs_id a = fs_cabling_port(d->cabling, port), b = fs_cabling_port(d->cabling, far);
	bool moves = is_moved(d, port) || is_moved(d, far);
	unsigned flags = fs_port_node(f, port)->flags | fs_port_node(f, far)->flags;

	if (moves && flags & FS_NODE_AGGREGATION)
		return;
	if (a == FS_NONE || b == FS_NONE) {
		leave_out(d, port);
	} else if (!fs_link_is_management(f, port) && ports[a].peer == FS_NONE &&
		   ports[b].peer == FS_NONE && a != b) {
		join(d, port, far);
		join(d, far, port);
	} else if (ports[a].peer == b) {
		/* One slow plane is that plane's fault, and not the cable's rate. */
		ports[a].speed_active = FS_MAX(ports[a].speed_active, port->speed_active);
		ports[b].speed_active = FS_MAX(ports[b].speed_active, far->speed_active);
	} else {
		if (!fs_link_is_management(f, port))
			note_misfit(d, port);
		keep_in_use(&ports[a]);
		keep_in_use(&ports[b]);
	}
}

static uint64_t cable_key(const struct folder *d, const struct fs_port *port)
{
	uint64_t a = fs_cabling_port(d->cabling, port),
		 b = fs_cabling_port(d->cabling, fs_port_peer(d->f, port));

	return FS_MAX(a, b) << 32 | FS_MIN(a, b);
}

/* A cable goes where most of its planes go. It works if any of them does, so those go first. */
static void fold_links(struct folder *d)
{
	const struct fs_fabric *f = d->f;
	struct fs_arena *arena = &d->cabling->view.arena;
	uint8_t *ranks = FS_NEW(arena, uint8_t, f->link_count + 1);
	struct fs_map planes = { 0 };

	for (uint32_t i = 0; i < f->link_count; i++) {
		uint64_t key = cable_key(d, &f->ports[f->links[i]]);
		fs_id count = fs_map_get(&planes, key);

		arena->failed |= fs_map_put(&planes, key, count == FS_NONE ? 1 : count + 1) != 0;
	}
	for (uint32_t i = 0; !arena->failed && i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];

		ranks[i] = 2 * FS_MIN(fs_map_get(&planes, cable_key(d, port)), f->planes->count) +
			   fs_link_works(f, port);
	}
	for (unsigned rank = 2 * f->planes->count + 1; !arena->failed && rank; rank--)
		for (uint32_t i = 0; i < f->link_count; i++)
			if (ranks[i] == rank)
				fold_link(d, &f->ports[f->links[i]]);
	fs_map_free(&planes);
}

static void index_view(struct folder *d)
{
	const struct fs_fabric *f = d->f;
	struct fs_fabric *view = &d->cabling->view;
	int status = 0;

	for (fs_id id = 0; id < f->node_count && !status; id++)
		status = fs_map_put(&view->node_by_guid, f->nodes[id].guid,
				    d->cabling->stands_for[id]);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (status || !fs_port_is_end(f, port))
			continue;
		if (port->guid)
			status = fs_map_put(&view->port_by_guid, port->guid,
					    fs_cabling_port(d->cabling, port));
		if (port->lid && !status)
			status = fs_map_put(&view->port_by_lid, port->lid,
					    fs_cabling_port(d->cabling, port));
	}
	for (fs_id id = 0; id < f->port_count; id++)
		if (view->ports[id].peer != FS_NONE && view->ports[id].flags & FS_PORT_FROM)
			view->links[view->link_count++] = id;
	view->arena.failed |= status != 0;
}

int fs_cabling_init(struct fs_cabling *cabling, const struct fs_fabric *f,
		    const struct fs_fabric *like)
{
	struct fs_fabric *view = &cabling->view;

	*cabling = (struct fs_cabling){ .original = f, .f = f };
	if (!f->planes)
		return 0;
	*view = *f;
	view->planes = NULL;
	view->arena = (struct fs_arena){ 0 };
	view->node_by_guid = view->port_by_guid = view->port_by_lid = (struct fs_map){ 0 };
	view->nodes = fs_arena_copy(&view->arena, f->nodes, f->node_count * sizeof(*f->nodes));
	/* A monitor keeps the view while it replaces the original's gaps. */
	view->gaps = FS_NEW(&view->arena, struct fs_gap, f->gap_count + 1);
	for (uint32_t i = 0; view->gaps && i < f->gap_count; i++)
		view->gaps[i] = f->gaps[i];
	view->ports = FS_NEW(&view->arena, struct fs_port, f->port_count);
	view->links = FS_NEW(&view->arena, fs_id, f->link_count + 1);
	view->link_count = 0;
	cabling->stands_for = FS_NEW(&view->arena, fs_id, f->node_count);
	cabling->is_stray = FS_NEW(&view->arena, bool, f->port_count);
	struct folder d = { f, cabling };

	if (view->arena.failed)
		return -ENOMEM;
	for (fs_id id = 0; id < f->node_count; id++) {
		fs_id first = fs_first_chip(f, id);

		cabling->stands_for[id] = first == FS_NONE ? id : choose_chip(f, first, like);
		fold_node(&d, id);
	}
	fold_links(&d);
	index_view(&d);
	cabling->f = view;
	return view->arena.failed ? -ENOMEM : 0;
}

void fs_cabling_free(struct fs_cabling *cabling)
{
	fs_map_free(&cabling->view.node_by_guid);
	fs_map_free(&cabling->view.port_by_guid);
	fs_map_free(&cabling->view.port_by_lid);
	fs_arena_free(&cabling->view.arena);
	*cabling = (struct fs_cabling){ 0 };
}

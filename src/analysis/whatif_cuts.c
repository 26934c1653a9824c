/* Which hosts lose the fabric, now or after one more failure. Only switches forward. */
#include <string.h>

#include "analysis/whatif.h"
#include "util/array.h"
#include "util/hostlist.h"

struct cutter {
	struct fs_whatif *w;
	const struct fs_fabric *f;
	bool *out;   /* by port, as `removed` */
	fs_id *part; /* by node: the first switch of its connected part, or FS_NONE */
	fs_id *queue;
	const char **names;
	uint32_t *ports_left, *ports_lost; /* by host; the latter is all zero between uses */
	uint32_t inside, outside; /* hosts' ports on the fabric's switches, and on others */
	/* For the depth-first search, by node. A subtree is `order` from its `number` to its
	 * `last`. */
	uint32_t *number, *low, *last;
	fs_id *order, *entry, *cursor;
	bool *divides;
};

static fs_id far_switch(const struct cutter *c, const struct fs_port *port)
{
	if (c->out[fs_port_id(c->f, port)] || !fs_link_works(c->f, port))
		return FS_NONE;
	fs_id far = fs_port_far_switch(c->f, port);

	return far != FS_NONE && !c->out[c->f->nodes[far].first_port] ? far : FS_NONE;
}

/* The host that a switch's port has a working cable to, or FS_NONE. */
static fs_id host_at(const struct cutter *c, const struct fs_port *port)
{
	if (!fs_link_works(c->f, port) || c->out[port->peer])
		return FS_NONE;
	return c->w->hosts.of_node[c->f->ports[port->peer].node];
}

/* Labels the connected parts, and returns the one with the most hosts' ports. */
static fs_id find_parts(struct cutter *c)
{
	const struct fs_fabric *f = c->f;
	fs_id best = FS_NONE;
	uint32_t most = 0;

	memset(c->part, 0xff, f->node_count * sizeof(*c->part));
	for (fs_id root = 0; root < f->node_count; root++) {
		uint32_t count = 1, hosts = 1;

		if (f->nodes[root].type != FS_SWITCH || c->part[root] != FS_NONE ||
		    c->out[f->nodes[root].first_port])
			continue;
		c->queue[0] = c->part[root] = root;
		for (uint32_t i = 0; i < count; i++)
			fs_for_each_port(port, f, &f->nodes[c->queue[i]]) {
				fs_id far = far_switch(c, port);

				if (far != FS_NONE && c->part[far] == FS_NONE) {
					c->part[far] = root;
					c->queue[count++] = far;
				}
				hosts += host_at(c, port) != FS_NONE;
			}
		/* One host is no fabric; between equals, the one with more switches is. */
		hosts = hosts > 2 ? hosts * 2 + (count > 1) : 0;
		if (hosts > most) {
			most = hosts;
			best = root;
		}
	}
	return best;
}

/* Whether an adapter's port reaches the part `fabric`, or is cabled straight to another host. */
static bool reaches(const struct cutter *c, const struct fs_port *port, fs_id fabric)
{
	if (c->out[fs_port_id(c->f, port)] || !fs_link_works(c->f, port))
		return false;
	const struct fs_port *far = fs_port_peer(c->f, port);

	return !fs_port_on_switch(c->f, far) || (fabric != FS_NONE && c->part[far->node] == fabric);
}

static uint32_t ports_reaching(const struct cutter *c, const struct fs_host *host, fs_id fabric)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < host->adapter_count; i++)
		fs_for_each_port(port, c->f, &c->f->nodes[host->adapters[i]])
			count += reaches(c, port, fabric);
	return count;
}

static void add_weak_point(struct cutter *c, fs_id port, uint32_t count, bool own_hosts_only)
{
	struct fs_whatif *w = c->w;

	if (count && FS_APPEND(w->weak_points, w->weak_point_count))
		w->weak_points[w->weak_point_count - 1] =
			(struct fs_weak_point){ port, own_hosts_only, count,
						fs_hostlist_compress(&w->arena, c->names, count) };
	else if (count)
		w->arena.failed = true;
}

/* Lists the hosts that have all their ports on the `count` switches in `queue`. Returns how many.
 */
static uint32_t hosts_only_on(struct cutter *c, uint32_t count, uint32_t *ports)
{
	const struct fs_fabric *f = c->f;
	uint32_t hosts = 0;

	*ports = 0;
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 0; i < count; i++)
			fs_for_each_port(port, f, &f->nodes[c->queue[i]]) {
				fs_id host = host_at(c, port);

				if (host == FS_NONE)
					continue;
				*ports += !pass;
				if (pass)
					c->ports_lost[host] = 0;
				else if (++c->ports_lost[host] == c->ports_left[host])
					c->names[hosts++] = c->w->hosts.items[host].name;
			}
	return hosts;
}

/* The same for a failure after which another part may be the fabric, which takes a whole search. */
static uint32_t hosts_cut_off(struct cutter *c, fs_id port)
{
	const struct fs_hosts *hosts = &c->w->hosts;
	fs_id far = c->f->ports[port].num ? c->f->ports[port].peer : port;
	uint32_t count = 0;

	c->out[port] = c->out[far] = true;
	fs_id fabric = find_parts(c);

	for (uint32_t i = 0; i < hosts->count; i++)
		if (c->ports_left[i] && !ports_reaching(c, &hosts->items[i], fabric))
			c->names[count++] = hosts->items[i].name;
	c->out[port] = c->out[far] = false;
	return count;
}

/* One more switch (`port` is its port 0) or cable fails, and takes along the switches in `queue`.
 */
static void try_failure(struct cutter *c, fs_id port, uint32_t switches)
{
	uint32_t ports, count = hosts_only_on(c, switches, &ports), rest = c->inside - ports;

	if (rest <= FS_MAX(ports, FS_MAX(c->outside, 1)))
		count = hosts_cut_off(c, port);
	add_weak_point(c, port, count, false);
}

static uint32_t queue_subtree(struct cutter *c, fs_id top, uint32_t queued)
{
	for (uint32_t i = c->number[top]; i <= c->last[top]; i++)
		c->queue[queued++] = c->order[i];
	return queued;
}

/* A switch that divides nothing takes along only the hosts that have no port elsewhere. */
static void try_switch(struct cutter *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];
	uint32_t queued = 1, ports;

	c->queue[0] = id;
	if (!c->divides[id])
		return add_weak_point(c, node->first_port, hosts_only_on(c, 1, &ports), true);
	fs_for_each_port(port, c->f, node) {
		fs_id far = far_switch(c, port);

		if (far != FS_NONE && c->entry[far] == port->peer && c->low[far] >= c->number[id])
			queued = queue_subtree(c, far, queued);
	}
	try_failure(c, node->first_port, queued);
}

/* Tarjan's search for the switches and cables that divide the graph; without recursion. */
static void find_dividers(struct cutter *c, fs_id root)
{
	const struct fs_fabric *f = c->f;
	uint32_t visited = 1, root_children = 0;

	c->number[root] = c->low[root] = visited;
	c->order[visited] = root;
	c->entry[root] = FS_NONE;
	for (fs_id at = root;;) {
		if (c->cursor[at] < f->nodes[at].num_ports) {
			fs_id id = f->nodes[at].first_port + ++c->cursor[at];
			fs_id far = id == c->entry[at] ? FS_NONE : far_switch(c, &f->ports[id]);

			if (far != FS_NONE && c->number[far]) {
				c->low[at] = FS_MIN(c->low[at], c->number[far]);
			} else if (far != FS_NONE) {
				c->number[far] = c->low[far] = ++visited;
				c->order[visited] = far;
				c->entry[far] = f->ports[id].peer;
				at = far;
			}
			continue;
		}
		if (at == root)
			break;
		fs_id parent = f->ports[f->ports[c->entry[at]].peer].node;

		c->last[at] = visited;
		c->low[parent] = FS_MIN(c->low[parent], c->low[at]);
		if (c->low[at] > c->number[parent])
			try_failure(c, c->entry[at], queue_subtree(c, at, 0));
		if (parent == root ? ++root_children > 1 : c->low[at] >= c->number[parent])
			c->divides[parent] = true;
		at = parent;
	}
}

static int compare_weak_points(const void *left, const void *right)
{
	const struct fs_weak_point *a = left, *b = right;

	return a->own_hosts_only - b->own_hosts_only ?: FS_COMPARE(b->host_count, a->host_count) ?:
	       FS_COMPARE(a->port, b->port);
}

/* Returns the part that is the fabric afterwards, or FS_NONE. */
static fs_id decide_fates(struct cutter *c)
{
	struct fs_whatif *w = c->w;
	const struct fs_fabric *f = c->f;
	fs_id fabric = find_parts(c);

	for (uint32_t i = 0; i < w->hosts.count; i++)
		c->ports_left[i] = ports_reaching(c, &w->hosts.items[i], fabric);
	memcpy(c->out, w->removed, f->port_count * sizeof(*c->out));
	fabric = find_parts(c);
	for (uint32_t i = 0; i < w->hosts.count; i++) {
		uint32_t left = ports_reaching(c, &w->hosts.items[i], fabric);

		w->fate[i] = left >= c->ports_left[i] ? FS_FATE_WHOLE
			     : left		      ? FS_FATE_WEAKENED
						      : FS_FATE_CUT_OFF;
		w->fates[w->fate[i]]++;
		w->single_cabled += left == 1;
		c->ports_left[i] = left;
	}
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port))
			w->attached[fs_port_id(f, port)] =
				port->num ? reaches(c, port, fabric)
					  : fabric != FS_NONE && c->part[port->node] == fabric;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_on_switch(f, port) && host_at(c, port) != FS_NONE)
			++*(c->part[port->node] == fabric ? &c->inside : &c->outside);
	return fabric;
}

void fs_whatif_connectivity(struct fs_whatif *w)
{
	const struct fs_fabric *f = w->f;
	struct fs_arena *arena = &w->arena;
	uint32_t nodes = f->node_count + 1;
	struct cutter c = {
		w,
		f,
		.out = FS_NEW(arena, bool, f->port_count),
		.part = FS_NEW(arena, fs_id, nodes),
		.queue = FS_NEW(arena, fs_id, nodes),
		.names = FS_NEW(arena, const char *, nodes),
		.ports_left = FS_NEW(arena, uint32_t, nodes),
		.ports_lost = FS_NEW(arena, uint32_t, nodes),
		.number = FS_NEW(arena, uint32_t, nodes),
		.low = FS_NEW(arena, uint32_t, nodes),
		.last = FS_NEW(arena, uint32_t, nodes),
		.order = FS_NEW(arena, fs_id, nodes),
		.entry = FS_NEW(arena, fs_id, nodes),
		.cursor = FS_NEW(arena, fs_id, nodes),
		.divides = FS_NEW(arena, bool, nodes),
	};

	w->attached = FS_NEW(arena, bool, f->port_count);
	w->fate = FS_NEW(arena, uint8_t, nodes);
	fs_id fabric = arena->failed ? FS_NONE : decide_fates(&c);

	if (fabric == FS_NONE)
		return;
	find_dividers(&c, fabric);
	for (fs_id id = 0; id < f->node_count; id++)
		if (c.number[id])
			try_switch(&c, id);
	FS_SORT(w->weak_points, w->weak_point_count, compare_weak_points);
}

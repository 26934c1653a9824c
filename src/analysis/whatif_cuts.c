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
	/* For the depth-first search, by node. */
	uint32_t *number, *low;
	fs_id *entry, *cursor;
	bool *divides;
};

static fs_id far_switch(const struct cutter *c, const struct fs_port *port)
{
	if (c->out[fs_port_id(c->f, port)] || !fs_whatif_link_works(c->f, port))
		return FS_NONE;
	fs_id far = fs_port_far_switch(c->f, port);

	return far != FS_NONE && !c->out[c->f->nodes[far].first_port] ? far : FS_NONE;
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
				} else if (far == FS_NONE && fs_whatif_link_works(f, port)) {
					hosts += !c->out[port->peer] &&
						 c->w->hosts.of_node[f->ports[port->peer].node] !=
							 FS_NONE;
				}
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
	if (c->out[fs_port_id(c->f, port)] || !fs_whatif_link_works(c->f, port))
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

/* Takes out one more switch (`port` is its port 0) or cable, and sees who is cut off. */
static void try_failure(struct cutter *c, fs_id port, const uint32_t *ports_left)
{
	const struct fs_hosts *hosts = &c->w->hosts;
	fs_id far = c->f->ports[port].num ? c->f->ports[port].peer : port;
	uint32_t count = 0;

	c->out[port] = c->out[far] = true;
	fs_id fabric = find_parts(c);

	for (uint32_t i = 0; i < hosts->count; i++)
		if (ports_left[i] && !ports_reaching(c, &hosts->items[i], fabric))
			c->names[count++] = hosts->items[i].name;
	c->out[port] = c->out[far] = false;
	add_weak_point(c, port, count, false);
}

/* Tarjan's search for the switches and cables that divide the graph; without recursion. */
static void find_dividers(struct cutter *c, fs_id root, const uint32_t *ports_left)
{
	const struct fs_fabric *f = c->f;
	uint32_t visited = 1, root_children = 0;

	c->number[root] = c->low[root] = visited;
	c->entry[root] = FS_NONE;
	for (fs_id at = root;;) {
		if (c->cursor[at] < f->nodes[at].num_ports) {
			fs_id id = f->nodes[at].first_port + ++c->cursor[at];
			fs_id far = id == c->entry[at] ? FS_NONE : far_switch(c, &f->ports[id]);

			if (far != FS_NONE && c->number[far]) {
				c->low[at] = FS_MIN(c->low[at], c->number[far]);
			} else if (far != FS_NONE) {
				c->number[far] = c->low[far] = ++visited;
				c->entry[far] = f->ports[id].peer;
				at = far;
			}
			continue;
		}
		if (at == root)
			break;
		fs_id parent = f->ports[f->ports[c->entry[at]].peer].node;

		c->low[parent] = FS_MIN(c->low[parent], c->low[at]);
		if (c->low[at] > c->number[parent])
			try_failure(c, c->entry[at], ports_left);
		if (parent == root ? ++root_children > 1 : c->low[at] >= c->number[parent])
			c->divides[parent] = true;
		at = parent;
	}
}

/* A switch that divides nothing takes along only the hosts that have no port elsewhere. */
static void try_leaf(struct cutter *c, fs_id leaf, const uint32_t *ports_left, uint32_t *ports_here)
{
	const struct fs_fabric *f = c->f;
	uint32_t count = 0;

	for (int pass = 0; pass < 2; pass++)
		fs_for_each_port(port, f, &f->nodes[leaf]) {
			fs_id host = port->peer == FS_NONE
					     ? FS_NONE
					     : c->w->hosts.of_node[f->ports[port->peer].node];

			if (host == FS_NONE || !c->w->attached[port->peer])
				continue;
			if (pass)
				ports_here[host] = 0;
			else if (++ports_here[host] == ports_left[host])
				c->names[count++] = c->w->hosts.items[host].name;
		}
	add_weak_point(c, f->nodes[leaf].first_port, count, true);
}

static int compare_weak_points(const void *left, const void *right)
{
	const struct fs_weak_point *a = left, *b = right;

	return a->own_hosts_only - b->own_hosts_only ?: FS_COMPARE(b->host_count, a->host_count) ?:
	       FS_COMPARE(a->port, b->port);
}

static void decide_fates(struct cutter *c, uint32_t *ports_left, fs_id *fabric)
{
	struct fs_whatif *w = c->w;
	const struct fs_fabric *f = c->f;

	*fabric = find_parts(c);
	for (uint32_t i = 0; i < w->hosts.count; i++)
		ports_left[i] = ports_reaching(c, &w->hosts.items[i], *fabric);
	memcpy(c->out, w->removed, f->port_count * sizeof(*c->out));
	*fabric = find_parts(c);
	for (uint32_t i = 0; i < w->hosts.count; i++) {
		uint32_t left = ports_reaching(c, &w->hosts.items[i], *fabric);

		w->fate[i] = left >= ports_left[i] ? FS_FATE_WHOLE
			     : left		   ? FS_FATE_WEAKENED
						   : FS_FATE_CUT_OFF;
		w->fates[w->fate[i]]++;
		w->single_cabled += left == 1;
		ports_left[i] = left;
	}
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port))
			w->attached[fs_port_id(f, port)] =
				port->num ? reaches(c, port, *fabric)
					  : *fabric != FS_NONE && c->part[port->node] == *fabric;
}

void fs_whatif_connectivity(struct fs_whatif *w)
{
	const struct fs_fabric *f = w->f;
	struct fs_arena *arena = &w->arena;
	uint32_t nodes = f->node_count + 1;
	struct cutter c = { w,
			    f,
			    FS_NEW(arena, bool, f->port_count),
			    FS_NEW(arena, fs_id, nodes),
			    FS_NEW(arena, fs_id, nodes),
			    FS_NEW(arena, const char *, nodes),
			    FS_NEW(arena, uint32_t, nodes),
			    FS_NEW(arena, uint32_t, nodes),
			    FS_NEW(arena, fs_id, nodes),
			    FS_NEW(arena, fs_id, nodes),
			    FS_NEW(arena, bool, nodes) };
	uint32_t *ports_left = FS_NEW(arena, uint32_t, nodes),
		 *ports_here = FS_NEW(arena, uint32_t, nodes);
	fs_id fabric;

	w->attached = FS_NEW(arena, bool, f->port_count);
	w->fate = FS_NEW(arena, uint8_t, nodes);
	if (arena->failed)
		return;
	decide_fates(&c, ports_left, &fabric);
	if (fabric == FS_NONE)
		return;
	find_dividers(&c, fabric, ports_left);
	for (fs_id id = 0; id < f->node_count; id++) {
		if (c.divides[id])
			try_failure(&c, f->nodes[id].first_port, ports_left);
		else if (c.number[id])
			try_leaf(&c, id, ports_left, ports_here);
	}
	FS_SORT(w->weak_points, w->weak_point_count, compare_weak_points);
}

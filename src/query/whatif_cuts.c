/* Which hosts lose the fabric, now or after one more failure. Only switches forward. */
#include <string.h>

#include "query/whatif.h"
#include "util/array.h"
#include "util/hostlist.h"

/*
 * On a chain each switch cuts off up to half the hosts, so the lists of all weak points grow with
 * the square of its length. Those that divide the fabric get lists, worst first, while the nodes
 * visited for them stay below this many, plus so many for each node of the fabric.
 */
enum { LISTING_WORK = 1 << 21, LISTING_WORK_PER_NODE = 32 };

/* Connected switches. `hosts` counts those with a port there that switches can cut off. */
struct part {
	uint32_t switches, ports, hosts;
	fs_id lowest; /* of its switches */
};

/* A switch of the fabric, in the tree of a depth-first search. */
struct branch {
	uint32_t number, low, last; /* its subtree is `order` from `number` to `last` */
	uint32_t depth, cursor;
	fs_id entry; /* its port towards the root */
	bool divides;
	struct part subtree;
	uint32_t enclosed; /* hosts with all their ports in the subtree */
	uint32_t own_ports;
	uint32_t own_hosts; /* of the hosts whose `top` it is, those that it takes along */
};

struct host {
	uint32_t ports_left;
	uint32_t ports_lost; /* zero between uses */
	bool exposed;	     /* it is attached, and only through switches */
	/* Numbers in the search: of its first and latest switch. `top` is the lowest above both. */
	uint32_t first, latest;
	fs_id top;
	bool outlives_top;
};

struct cutter {
	struct fs_whatif *w;
	const struct fs_fabric *f;
	bool *out;   /* by port, as `removed` */
	fs_id *part; /* by node: the first switch of its connected part, or FS_NONE */
	fs_id *queue, *order;
	const char **names;
	struct host *hosts;
	struct branch *branches;  /* by node */
	struct part whole, other; /* the fabric, and the best of the parts outside it */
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

/* One host is no fabric; between equals, the one with more switches is, and then the first. */
static bool beats(const struct part *a, const struct part *b)
{
	uint32_t score = a->ports * 2 + (a->switches > 1), rival = b->ports * 2 + (b->switches > 1);

	return a->ports > 1 && (score != rival ? score > rival : a->lowest < b->lowest);
}

/* Labels the connected parts, and returns the one with the most hosts' ports, but for `hosts`. */
static struct part find_parts(struct cutter *c)
{
	const struct fs_fabric *f = c->f;
	struct part best = { .lowest = FS_NONE };

	memset(c->part, 0xff, f->node_count * sizeof(*c->part));
	for (fs_id root = 0; root < f->node_count; root++) {
		struct part part = { .switches = 1, .lowest = root };

		if (f->nodes[root].type != FS_SWITCH || c->part[root] != FS_NONE ||
		    c->out[f->nodes[root].first_port])
			continue;
		c->queue[0] = c->part[root] = root;
		for (uint32_t i = 0; i < part.switches; i++)
			fs_for_each_port(port, f, &f->nodes[c->queue[i]]) {
				fs_id far = far_switch(c, port);

				if (far != FS_NONE && c->part[far] == FS_NONE) {
					c->part[far] = root;
					c->queue[part.switches++] = far;
				}
				part.ports += host_at(c, port) != FS_NONE;
			}
		if (beats(&part, &best))
			best = part;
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

static fs_id parent_of(const struct cutter *c, fs_id id)
{
	return c->f->ports[c->f->ports[c->branches[id].entry].peer].node;
}

/* Whether a switch's subtree reaches the rest only through its parent. */
static bool hangs_on_parent(const struct cutter *c, fs_id id)
{
	return c->branches[id].low >= c->branches[parent_of(c, id)].number;
}

/* The child behind a port, if it hangs on the port's switch; otherwise FS_NONE. */
static fs_id hanging_child(const struct cutter *c, const struct fs_port *port)
{
	fs_id far = far_switch(c, port);

	return far != FS_NONE && c->branches[far].entry == port->peer && hangs_on_parent(c, far)
		       ? far
		       : FS_NONE;
}

/* Tarjan's search for the switches and cables that divide the graph; without recursion. */
static void find_dividers(struct cutter *c, fs_id root)
{
	const struct fs_fabric *f = c->f;
	uint32_t visited = 1, root_children = 0;

	c->branches[root] = (struct branch){ .number = 1, .low = 1, .entry = FS_NONE };
	c->order[visited] = root;
	for (fs_id at = root;;) {
		struct branch *here = &c->branches[at];

		if (here->cursor < f->nodes[at].num_ports) {
			fs_id id = f->nodes[at].first_port + ++here->cursor;
			fs_id far = id == here->entry ? FS_NONE : far_switch(c, &f->ports[id]);

			if (far != FS_NONE && c->branches[far].number) {
				here->low = FS_MIN(here->low, c->branches[far].number);
			} else if (far != FS_NONE) {
				c->order[++visited] = far;
				c->branches[far] = (struct branch){ .number = visited,
								    .low = visited,
								    .depth = here->depth + 1,
								    .entry = f->ports[id].peer };
				at = far;
			}
			continue;
		}
		here->last = visited;
		if (at == root)
			break;
		fs_id parent = parent_of(c, at);

		c->branches[parent].low = FS_MIN(c->branches[parent].low, here->low);
		if (parent == root ? ++root_children > 1 : hangs_on_parent(c, at))
			c->branches[parent].divides = true;
		at = parent;
	}
}

/* `queue` holds the way from the root to `depth`. Returns its last switch above `number`. */
static fs_id common_ancestor(const struct cutter *c, uint32_t depth, uint32_t number)
{
	uint32_t low = 0;

	while (low < depth) {
		uint32_t middle = (low + depth + 1) / 2;

		if (c->branches[c->queue[middle]].number <= number)
			low = middle;
		else
			depth = middle - 1;
	}
	return c->queue[low];
}

/*
 * Each port counts its host at its own switch, and takes it back where the way to the host's
 * previous port joins. Any subtree then adds up to one for each host that has ports in it.
 */
static void count_port(struct cutter *c, struct branch *here, struct host *host)
{
	here->subtree.ports = ++here->own_ports;
	if (!host->exposed)
		return;
	here->subtree.hosts++;
	if (host->latest)
		c->branches[common_ancestor(c, here->depth, host->latest)].subtree.hosts--;
	host->first = host->first ?: here->number;
	host->latest = here->number;
	host->top = common_ancestor(c, here->depth, host->first);
}

static void note_other_way(struct cutter *c, struct branch *here, struct host *host)
{
	if (host->exposed && here != &c->branches[host->top])
		host->outlives_top |=
			!hangs_on_parent(c, c->queue[c->branches[host->top].depth + 1]);
}

/* Visits the hosts' ports in the order of the search, with the way from the root in `queue`. */
static void each_host_port(struct cutter *c,
			   void (*visit)(struct cutter *, struct branch *, struct host *))
{
	for (uint32_t i = 1; i <= c->whole.switches; i++) {
		struct branch *here = &c->branches[c->order[i]];

		c->queue[here->depth] = c->order[i];
		fs_for_each_port(port, c->f, &c->f->nodes[c->order[i]])
			if (host_at(c, port) != FS_NONE)
				visit(c, here, &c->hosts[host_at(c, port)]);
	}
}

static void measure_subtrees(struct cutter *c)
{
	each_host_port(c, count_port);
	each_host_port(c, note_other_way);
	for (const struct host *host = c->hosts; host < c->hosts + c->w->hosts.count; host++)
		if (host->exposed) {
			c->branches[host->top].enclosed++;
			c->branches[host->top].own_hosts += !host->outlives_top;
			c->whole.hosts++;
		}
	for (uint32_t i = 1; i <= c->whole.switches; i++)
		c->branches[c->order[i]].subtree.lowest = c->order[i];
	for (uint32_t i = c->whole.switches; i > 1; i--) {
		struct branch *child = &c->branches[c->order[i]];
		struct branch *parent = &c->branches[parent_of(c, c->order[i])];

		child->subtree.switches = child->last - child->number + 1;
		parent->subtree.ports += child->subtree.ports;
		parent->subtree.hosts += child->subtree.hosts;
		parent->subtree.lowest = FS_MIN(parent->subtree.lowest, child->subtree.lowest);
		parent->enclosed += child->enclosed;
	}
}

/* After one more failure, a part that is outside the fabric now may be the largest. */
static void measure_other_part(struct cutter *c)
{
	const struct fs_hosts *hosts = &c->w->hosts;

	for (uint32_t i = 1; i <= c->whole.switches; i++)
		c->out[c->f->nodes[c->order[i]].first_port] = true;
	c->other = find_parts(c);
	for (uint32_t i = 1; i <= c->whole.switches; i++)
		c->out[c->f->nodes[c->order[i]].first_port] = false;
	for (uint32_t i = 0; i < hosts->count; i++)
		c->other.hosts +=
			c->hosts[i].exposed && ports_reaching(c, &hosts->items[i], c->other.lowest);
}

static void split_off(const struct branch *branch, struct part *rest, struct part *best)
{
	rest->switches -= branch->subtree.switches;
	rest->ports -= branch->subtree.ports;
	rest->hosts -= branch->enclosed;
	if (beats(&branch->subtree, best))
		*best = branch->subtree;
}

/* The part that is the fabric once a dividing switch (by its port 0) or a subtree's entry fails. */
static struct part survivor(const struct cutter *c, fs_id id)
{
	const struct fs_port *failed = &c->f->ports[id];
	const struct branch *branch = &c->branches[failed->node];
	struct part rest = c->whole, best = c->other;

	if (failed->num) {
		split_off(branch, &rest, &best);
	} else {
		rest.switches--;
		rest.ports -= branch->own_ports;
		rest.hosts -= branch->own_hosts;
		fs_for_each_port(port, c->f, &c->f->nodes[failed->node])
			if (hanging_child(c, port) != FS_NONE)
				split_off(&c->branches[hanging_child(c, port)], &rest, &best);
	}
	return beats(&rest, &best) ? rest : best;
}

/* Lists the hosts that have all their ports on the first switches of `queue`. Returns how many. */
static uint32_t hosts_only_on(struct cutter *c, uint32_t switches)
{
	const struct fs_fabric *f = c->f;
	uint32_t count = 0;

	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 0; i < switches; i++)
			fs_for_each_port(port, f, &f->nodes[c->queue[i]]) {
				fs_id host = host_at(c, port);

				if (host == FS_NONE)
					continue;
				if (pass)
					c->hosts[host].ports_lost = 0;
				else if (++c->hosts[host].ports_lost == c->hosts[host].ports_left)
					c->names[count++] = c->w->hosts.items[host].name;
			}
	return count;
}

/* The same for a failure after which another part is the fabric, which takes a whole search. */
static uint32_t hosts_cut_off(struct cutter *c, fs_id port)
{
	const struct fs_hosts *hosts = &c->w->hosts;
	fs_id far = c->f->ports[port].num ? c->f->ports[port].peer : port;
	uint32_t count = 0;

	c->out[port] = c->out[far] = true;
	fs_id fabric = find_parts(c).lowest;

	for (uint32_t i = 0; i < hosts->count; i++)
		if (c->hosts[i].ports_left && !ports_reaching(c, &hosts->items[i], fabric))
			c->names[count++] = hosts->items[i].name;
	c->out[port] = c->out[far] = false;
	return count;
}

static uint32_t queue_subtree(struct cutter *c, fs_id top, uint32_t queued)
{
	for (uint32_t i = c->branches[top].number; i <= c->branches[top].last; i++)
		c->queue[queued++] = c->order[i];
	return queued;
}

/* Queues the switches that a failure parts from the root, and returns how many. */
static uint32_t queue_parted(struct cutter *c, const struct fs_port *failed)
{
	uint32_t queued = 1;

	if (failed->num)
		return queue_subtree(c, failed->node, 0);
	c->queue[0] = failed->node;
	fs_for_each_port(port, c->f, &c->f->nodes[failed->node])
		if (hanging_child(c, port) != FS_NONE)
			queued = queue_subtree(c, hanging_child(c, port), queued);
	return queued;
}

/* Gives a point that divides the fabric its host list. Returns how many nodes that visited. */
static uint32_t list_hosts(struct cutter *c, struct fs_weak_point *point)
{
	uint32_t count, work;

	if (survivor(c, point->port).lowest == c->whole.lowest) {
		work = queue_parted(c, &c->f->ports[point->port]);
		count = hosts_only_on(c, work);
	} else {
		work = c->f->node_count;
		count = hosts_cut_off(c, point->port);
	}
	point->hosts = fs_hostlist_compress(&c->w->arena, c->names, count);
	return work + count;
}

static void add_weak_point(struct fs_whatif *w, const struct fs_weak_point *point)
{
	if (!point->host_count && !point->parted_ports)
		return;
	if (FS_APPEND(w->weak_points, w->weak_point_count))
		w->weak_points[w->weak_point_count - 1] = *point;
	else
		w->arena.failed = true;
}

static void add_divider(struct cutter *c, fs_id port)
{
	const struct fs_port *failed = &c->f->ports[port];
	struct part left = survivor(c, port);
	struct fs_weak_point point = { .port = port, .host_count = c->whole.hosts - left.hosts };
	uint32_t elsewhere = c->whole.ports - c->branches[failed->node].own_ports;

	if (!failed->num && elsewhere > left.ports)
		point.parted_ports = elsewhere - left.ports;
	add_weak_point(c->w, &point);
}

/* A switch that divides nothing takes along only the hosts that have no port elsewhere. */
static void add_lone_switch(struct cutter *c, fs_id id)
{
	struct fs_weak_point point = { .port = c->f->nodes[id].first_port, .own_hosts_only = true };

	c->queue[0] = id;
	point.host_count = hosts_only_on(c, 1);
	point.hosts = fs_hostlist_compress(&c->w->arena, c->names, point.host_count);
	add_weak_point(c->w, &point);
}

static void add_weak_points(struct cutter *c)
{
	for (uint32_t i = 1; i <= c->whole.switches; i++) {
		fs_id id = c->order[i];
		const struct branch *branch = &c->branches[id];

		if (i > 1 && branch->low > c->branches[parent_of(c, id)].number)
			add_divider(c, branch->entry);
		if (branch->divides)
			add_divider(c, c->f->nodes[id].first_port);
		else
			add_lone_switch(c, id);
	}
}

static int compare_weak_points(const void *left, const void *right)
{
	const struct fs_weak_point *a = left, *b = right;

	return a->own_hosts_only - b->own_hosts_only ?: FS_COMPARE(b->host_count, a->host_count) ?:
	       FS_COMPARE(a->port, b->port);
}

static void decide_fates(struct cutter *c)
{
	struct fs_whatif *w = c->w;
	const struct fs_fabric *f = c->f;
	fs_id fabric = find_parts(c).lowest;

	for (uint32_t i = 0; i < w->hosts.count; i++)
		c->hosts[i].ports_left = ports_reaching(c, &w->hosts.items[i], fabric);
	memcpy(c->out, w->removed, f->port_count * sizeof(*c->out));
	c->whole = find_parts(c);
	fabric = c->whole.lowest;
	for (uint32_t i = 0; i < w->hosts.count; i++) {
		uint32_t left = ports_reaching(c, &w->hosts.items[i], fabric);

		w->fate[i] = left >= c->hosts[i].ports_left ? FS_FATE_WHOLE
			     : left			    ? FS_FATE_WEAKENED
							    : FS_FATE_CUT_OFF;
		w->fates[w->fate[i]]++;
		w->single_cabled += left == 1;
		c->hosts[i].ports_left = left;
		c->hosts[i].exposed = left && !ports_reaching(c, &w->hosts.items[i], FS_NONE);
	}
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port))
			w->attached[fs_port_id(f, port)] =
				port->num ? reaches(c, port, fabric)
					  : fabric != FS_NONE && c->part[port->node] == fabric;
}

void fs_whatif_connectivity(struct fs_whatif *w)
{
	const struct fs_fabric *f = w->f;
	struct fs_arena *arena = &w->arena;
	uint32_t nodes = f->node_count + 1;
	uint64_t work = 0, most_work = LISTING_WORK + (uint64_t)LISTING_WORK_PER_NODE * nodes;
	struct cutter c = {
		w,
		f,
		.out = FS_NEW(arena, bool, f->port_count),
		.part = FS_NEW(arena, fs_id, nodes),
		.queue = FS_NEW(arena, fs_id, nodes),
		.order = FS_NEW(arena, fs_id, nodes),
		.names = FS_NEW(arena, const char *, nodes),
		.hosts = FS_NEW(arena, struct host, nodes),
		.branches = FS_NEW(arena, struct branch, nodes),
	};

	w->attached = FS_NEW(arena, bool, f->port_count);
	w->fate = FS_NEW(arena, uint8_t, nodes);
	if (arena->failed)
		return;
	decide_fates(&c);
	if (c.whole.lowest == FS_NONE)
		return;
	find_dividers(&c, c.whole.lowest);
	measure_subtrees(&c);
	measure_other_part(&c);
	add_weak_points(&c);
	FS_SORT(w->weak_points, w->weak_point_count, compare_weak_points);
	for (uint32_t i = 0; i < w->weak_point_count && work < most_work; i++)
		if (!w->weak_points[i].own_hosts_only)
			work += list_hosts(&c, &w->weak_points[i]);
}

/* The links that the subnet once had. What is new is no fault, and neither is a replaced device. */
#include <inttypes.h>

#include "expected/private.h"
#include "model/name_index.h"
#include "util/array.h"

struct recall {
	struct fs_expected *e;
	const struct fs_fabric *old;
	fs_id *now; /* by old node: the same node today, or the one that took its place */
	struct fs_map absent_by_name;
	struct fs_old_hosts hosts;
	uint16_t *had, *has; /* by host: its links then, and those that it has today */
};

fs_id fs_expected_port_today(const struct fs_expected *e, const struct fs_port *remembered)
{
	if (e->same_ports.after)
		return e->same_ports.after[fs_port_id(e->remembered, remembered)];
	return fs_port_at(e->f, fs_port_node(e->remembered, remembered)->guid, remembered->num);
}

fs_id fs_expected_port_before(const struct fs_expected *e, const struct fs_port *today)
{
	if (e->same_ports.before)
		return e->same_ports.before[fs_port_id(e->f, today)];
	return fs_port_at(e->remembered, fs_port_node(e->f, today)->guid, today->num);
}

static bool has_counterpart(const struct fs_expected *e, const struct fs_port *today)
{
	return e->same_ports.before && fs_expected_port_before(e, today) != FS_NONE;
}

/* The port as it is today, present or not; NULL if its node has gone, or another has its number. */
static const struct fs_port *port_now(const struct recall *r, const struct fs_port *old)
{
	const struct fs_expected *e = r->e;
	fs_id node = r->now[old->node];

	if (e->same_ports.after && fs_expected_port_today(e, old) != FS_NONE)
		return &e->f->ports[fs_expected_port_today(e, old)];
	const struct fs_port *now = node == FS_NONE ? NULL : fs_node_port(e->f, node, old->num);

	return now && has_counterpart(e, now) ? NULL : now;
}

/* A node that memory does not know, at the end of an old node's cable, has replaced it. */
static void match_nodes(struct recall *r)
{
	const struct fs_fabric *f = r->e->f, *old = r->old;

	for (fs_id id = 0; id < old->node_count; id++)
		r->now[id] = fs_fabric_node(f, old->nodes[id].guid);
	for (fs_id id = 0; r->e->same_ports.after && id < old->port_count; id++)
		if (r->e->same_ports.after[id] != FS_NONE)
			r->now[old->ports[id].node] = f->ports[r->e->same_ports.after[id]].node;
	/* A new host on a new leaf shows only when the leaf has been matched. */
	for (int round = 0; round < 2; round++) {
		for (const struct fs_port *port = old->ports; port < old->ports + old->port_count;
		     port++) {
			if (port->peer == FS_NONE || r->now[port->node] != FS_NONE)
				continue;
			const struct fs_port *far = port_now(r, fs_port_peer(old, port));
			const struct fs_port *there = far ? fs_port_peer(f, far) : NULL;

			if (there && !has_counterpart(r->e, there) &&
			    fs_port_node(f, there)->type == fs_port_node(old, port)->type &&
			    fs_fabric_node(old, fs_port_node(f, there)->guid) == FS_NONE)
				r->now[port->node] = there->node;
		}
	}
}

static fs_id absent_device(struct recall *r, const struct fs_node *node)
{
	bool is_switch = node->type == FS_SWITCH;
	struct fs_span name = is_switch ? fs_node_host(node) : fs_adapter_host(node);
	bool is_named = name.length && (is_switch || !fs_host_name_fault(name));
	uint64_t key = is_switch || !is_named ? node->guid : fs_hash(name.text, name.length);
	fs_id id = fs_map_get(&r->absent_by_name, key);

	if (id != FS_NONE)
		return id;
	const char *text;

	if (!is_named)
		text = fs_arena_printf(&r->e->arena, "%s 0x%016" PRIx64,
				       is_switch ? "switch" : "adapter", node->guid);
	else if (is_switch)
		text = fs_printed_text(&r->e->arena, node->name);
	else
		text = fs_arena_strndup(&r->e->arena, name.text, name.length);
	id = fs_expected_add_absent(r->e,
				    (struct fs_absent){ .name = text, .is_switch = is_switch });
	r->e->arena.failed |= fs_map_put(&r->absent_by_name, key, id) != 0;
	return id;
}

static struct fs_lost_end end_of(struct recall *r, const struct fs_port *old)
{
	const struct fs_node *node = fs_port_node(r->old, old);
	const struct fs_port *now = port_now(r, old);
	struct fs_lost_end end = now ? fs_lost_end_at(r->e, now) : FS_UNKNOWN_END;

	end.name = end.words = node->name;
	end.guid = node->guid;
	end.number = old->num;
	if (now || node->type != FS_SWITCH ||
	    (r->e->same_ports.after && r->now[old->node] != FS_NONE))
		return end;
	end.absent = absent_device(r, node);
	if (end.absent != FS_NONE && old->label && fs_technology(r->e->f->technology)->names_ports)
		end.words = fs_arena_printf(&r->e->arena, "%s %s", r->e->absent[end.absent].name,
					    old->label);
	else if (end.absent != FS_NONE)
		end.words = fs_arena_printf(&r->e->arena, "%s port %u",
					    r->e->absent[end.absent].name, old->num);
	return end;
}

static unsigned count_links(const struct fs_fabric *f, fs_id node)
{
	unsigned links = 0;

	fs_for_each_port(port, f, &f->nodes[node])
		links += port->peer != FS_NONE;
	return links;
}

/* An adapter is known by its GUID, so a host is still there if one of them has changed its name. */
static void count_hosts_links(struct recall *r)
{
	for (fs_id id = 0; id < r->old->node_count; id++) {
		r->had[r->hosts.host[id]] += count_links(r->old, id);
		if (r->now[id] != FS_NONE)
			r->has[r->hosts.host[id]] += count_links(r->e->f, r->now[id]);
	}
	for (fs_id id = 0; id < r->old->node_count; id++)
		if (r->now[id] != FS_NONE)
			r->e->had_links[r->now[id]] = r->had[r->hosts.host[id]];
}

/* As the adapter's name says, or else its leaf. */
static const char *rail_of(struct recall *r, const struct fs_lost_link *link, fs_id adapter)
{
	const struct fs_shape *shape = r->e->shape;
	struct fs_span device = fs_node_device(&r->old->nodes[adapter]);
	fs_id leaf = link->ends[0].node;

	if (device.length)
		return fs_arena_strndup(&r->e->arena, device.text, device.length);
	return leaf == FS_NONE || shape->rail[leaf] == FS_NONE
		       ? NULL
		       : shape->rail_names[shape->rail[leaf]];
}

static void describe_host(struct recall *r, struct fs_lost_link *link, fs_id adapter)
{
	struct fs_expected *e = r->e;
	fs_id old_host = r->hosts.host[adapter];
	const struct fs_node *node = &r->old->nodes[old_host];
	struct fs_span name = fs_adapter_host(node);
	fs_id host = link->ends[1].node != FS_NONE ? e->shape->hosts.of_node[link->ends[1].node]
						   : fs_expected_host(e, name.text, name.length);

	link->rail = rail_of(r, link, adapter);
	if (host != FS_NONE)
		fs_expected_note_host(e, link, host);
	link->has = FS_MAX(link->has, r->has[old_host]);
	if (host != FS_NONE)
		return;
	link->lacks = r->had[old_host] - FS_MIN(r->had[old_host], link->has);
	link->ends[1].absent = absent_device(r, node);
	if (link->ends[1].absent != FS_NONE && fs_adapter_names_host(node))
		link->host = e->absent[link->ends[1].absent].name;
}

/* Whether a cable's absence is known: where the topology was cut short, only by a port's state. */
static bool is_known_down(const struct recall *r, const struct fs_port *a, const struct fs_port *b,
			  bool is_partial)
{
	return !is_partial || (a && a->state == FS_DOWN) || (b && b->state == FS_DOWN) ||
	       fs_port_is_silent(r->e, a) || fs_port_is_silent(r->e, b);
}

static bool is_down_at_host(const struct recall *r, const struct fs_port *old)
{
	const struct fs_node *node = fs_port_node(r->old, old);

	return r->e->is_down_at_host && node->type != FS_SWITCH &&
	       r->e->is_down_at_host(r->e->context, node->name, old->label ?: "", node->guid);
}

static void add_lost(struct recall *r, const struct fs_port *first, const struct fs_port *second)
{
	const struct fs_node *far = fs_port_node(r->old, second);
	struct fs_lost_link link = { .ends = { end_of(r, first), end_of(r, second) },
				     .witness = FS_BY_MEMORY,
				     .row = FS_NONE,
				     .is_down_at_host = is_down_at_host(r, second),
				     .to_host = far->type != FS_SWITCH,
				     .adapter = FS_NONE };

	if (link.to_host)
		describe_host(r, &link, second->node);
	fs_expected_add_lost(r->e, link);
	r->e->has_changed |= !link.to_host;
	/* A leaf that has lost all its hosts no longer shows what it is for, nor what it needs. */
	if (link.to_host && link.ends[0].node != FS_NONE &&
	    !r->e->shape->tiers->hosts[link.ends[0].node])
		r->e->covered[link.ends[0].node] |= FS_COVERS_UPLINKS;
}

static void add_changed(struct recall *r, const struct fs_port *old, bool is_moved)
{
	struct fs_expected *e = r->e;
	const struct fs_port *now = port_now(r, old);

	if (is_moved && e->accepts_moves)
		return;
	if (!FS_APPEND(e->changed, e->changed_count)) {
		e->arena.failed = true;
		return;
	}
	e->changed[e->changed_count - 1] =
		(struct fs_changed_link){ fs_port_id(e->f, now), old, is_moved };
	e->has_changed |= is_moved;
}

/* The end that comes first in a lost link. */
static const struct fs_port *first_end(const struct recall *r, const struct fs_port *a)
{
	const struct fs_port *b = fs_port_peer(r->old, a);
	const uint8_t *tier = r->e->shape->tiers->of_node;
	fs_id a_now = r->now[a->node], b_now = r->now[b->node];

	if (fs_port_on_switch(r->old, a) != fs_port_on_switch(r->old, b))
		return fs_port_on_switch(r->old, a) ? a : b;
	if (a_now == FS_NONE || b_now == FS_NONE)
		return b_now == FS_NONE ? a : b;
	return (FS_COMPARE(tier[a_now], tier[b_now]) ?: FS_COMPARE(a_now, b_now)) <= 0 ? a : b;
}

static bool is_planned(const struct fs_port *now, bool to_host, const uint8_t *planned)
{
	return now && planned[now->node] & (to_host ? FS_COVERS_HOSTS : FS_COVERS_UPLINKS);
}

static void compare(struct recall *r, const uint8_t *planned)
{
	const struct fs_fabric *f = r->e->f, *old = r->old;
	bool is_partial =
		fs_topology_is_partial(f) || fs_technology(f->technology)->is_read_by_device;

	for (uint32_t i = 0; i < old->link_count; i++) {
		const struct fs_port *first = first_end(r, &old->ports[old->links[i]]);
		const struct fs_port *second = fs_port_peer(old, first);
		const struct fs_port *a = port_now(r, first), *b = port_now(r, second);
		const struct fs_node *far = fs_port_node(old, second);
		bool to_host = far->type != FS_SWITCH;
		bool a_linked = a && a->peer != FS_NONE, b_linked = b && b->peer != FS_NONE;

		if (far->flags & FS_NODE_AGGREGATION || is_planned(a, to_host, planned) ||
		    (!a && r->e->plan) || (a && r->e->claimed[fs_port_id(f, a)]))
			continue;
		if (a_linked && fs_port_peer(f, a) == b) {
			double gbps = fs_link_gbps(f, a);

			if (gbps > 0 && gbps < fs_link_gbps(old, first))
				add_changed(r, first, false);
		} else if (b_linked && (to_host || !a_linked)) {
			add_changed(r, second, true);
		} else if (a_linked && b) {
			add_changed(r, first, true);
		} else if (!a_linked &&
			   (is_known_down(r, a, b, is_partial) || is_down_at_host(r, second))) {
			add_lost(r, first, second);
		}
	}
}

/* Whether the link was an unnamed adapter's, on a leaf of which no names tell the unit. */
static bool is_of_nameless_unit(const struct recall *r, const struct fs_lost_link *link)
{
	fs_id leaf = link->ends[0].node;

	if (!link->to_host || link->host || link->has || leaf == FS_NONE ||
	    r->e->shape->tiers->of_node[leaf] != 1 || fs_role_is_small(&r->e->shape->roles, leaf))
		return false;
	fs_id old = fs_fabric_node(r->old, link->ends[0].guid);

	return old != FS_NONE && !r->hosts.is_in_unit[old];
}

/* There, a host is still running if fewer adapters are lost from its port number than it has. */
static void guess_lost_rails(struct recall *r, uint32_t first)
{
	struct fs_expected *e = r->e;
	uint32_t lost[FS_MAX_PORTS + 1] = { 0 };
	unsigned rails = e->shape->rail_count;

	for (uint32_t i = first; i < e->lost_count; i++)
		lost[e->lost[i].ends[0].number] += is_of_nameless_unit(r, &e->lost[i]);
	for (uint32_t i = first; i < e->lost_count; i++)
		if (is_of_nameless_unit(r, &e->lost[i]) && lost[e->lost[i].ends[0].number] < rails)
			e->lost[i].has = rails - 1;
}

void fs_expected_by_memory(struct fs_expected *e)
{
	uint32_t nodes = e->remembered->node_count + 1;
	struct recall r = { .e = e,
			    .old = e->remembered,
			    .now = FS_NEW(&e->arena, fs_id, nodes),
			    .hosts = fs_expected_old_hosts(e),
			    .had = FS_NEW(&e->arena, uint16_t, nodes),
			    .has = FS_NEW(&e->arena, uint16_t, nodes) };
	/* So far, only the plan has covered anything. */
	const uint8_t *planned = fs_arena_copy(&e->arena, e->covered, e->f->node_count + 1);

	e->same_ports = fs_counterparts_find(e->remembered, e->f, &e->arena);
	if (e->arena.failed)
		return;
	match_nodes(&r);
	count_hosts_links(&r);
	uint32_t before = e->lost_count;

	compare(&r, planned);
	guess_lost_rails(&r, before);
	fs_map_free(&r.absent_by_name);
}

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
	struct fs_map links_left; /* by the name that a host had */
};

/* The port as it is today, present or not; NULL if its node has gone. */
static const struct fs_port *port_now(const struct recall *r, const struct fs_port *old)
{
	fs_id node = r->now[old->node];

	return node == FS_NONE ? NULL : fs_node_port(r->e->f, node, old->num);
}

/* A node that memory does not know, at the end of an old node's cable, has replaced it. */
static void match_nodes(struct recall *r)
{
	const struct fs_fabric *f = r->e->f, *old = r->old;

	for (fs_id id = 0; id < old->node_count; id++)
		r->now[id] = fs_fabric_node(f, old->nodes[id].guid);
	/* A new host on a new leaf shows only when the leaf has been matched. */
	for (int round = 0; round < 2; round++) {
		for (const struct fs_port *port = old->ports; port < old->ports + old->port_count;
		     port++) {
			if (port->peer == FS_NONE || r->now[port->node] != FS_NONE)
				continue;
			const struct fs_port *far = port_now(r, fs_port_peer(old, port));
			const struct fs_port *there = far ? fs_port_peer(f, far) : NULL;

			if (there &&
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
	const char *text = is_named ? fs_arena_strndup(&r->e->arena, name.text, name.length)
				    : fs_arena_printf(&r->e->arena, "%s 0x%016" PRIx64,
						      is_switch ? "switch" : "adapter", node->guid);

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
	if (now || node->type != FS_SWITCH)
		return end;
	end.absent = absent_device(r, node);
	if (end.absent != FS_NONE)
		end.words = fs_arena_printf(&r->e->arena, "%s port %u",
					    r->e->absent[end.absent].name, old->num);
	return end;
}

static bool has_host_name(const struct fs_node *node)
{
	struct fs_span name = fs_adapter_host(node);

	return name.length && !fs_host_name_fault(name);
}

/* An adapter is known by its GUID, so a host is still there if one of them has changed its name. */
static void count_links_left(struct recall *r)
{
	for (fs_id id = 0; id < r->old->node_count; id++) {
		const struct fs_node *node = &r->old->nodes[id];

		if (r->now[id] == FS_NONE || !has_host_name(node))
			continue;
		const struct fs_node *now = &r->e->f->nodes[r->now[id]];

		if (now->guid != node->guid || !strcmp(now->name, node->name))
			continue;
		struct fs_span name = fs_adapter_host(node);
		uint64_t key = fs_name_key(name.text, name.length);
		fs_id links = fs_map_get(&r->links_left, key);

		links = links == FS_NONE ? 0 : links;
		fs_for_each_port(port, r->e->f, now)
			links += port->peer != FS_NONE;
		r->e->arena.failed |= fs_map_put(&r->links_left, key, links) != 0;
	}
}

static void describe_host(struct recall *r, struct fs_lost_link *link, const struct fs_node *node)
{
	struct fs_expected *e = r->e;
	struct fs_span name = fs_adapter_host(node), device = fs_node_device(node);
	fs_id host = link->ends[1].node != FS_NONE ? e->shape->hosts.of_node[link->ends[1].node]
						   : fs_expected_host(e, name.text, name.length);

	link->rail = device.length ? fs_arena_strndup(&e->arena, device.text, device.length) : NULL;
	fs_id renamed = fs_map_get(&r->links_left, fs_name_key(name.text, name.length));

	if (host != FS_NONE)
		return fs_expected_note_host(e, link, host);
	/* No adapter has the host's name, but it may still have some under another. */
	if (renamed != FS_NONE)
		link->has = renamed;
	else if (link->ends[0].port != FS_NONE && has_host_name(node))
		fs_unnamed_beside(e, &e->f->ports[link->ends[0].port], &link->has);
	link->ends[1].absent = absent_device(r, node);
	if (link->ends[1].absent != FS_NONE && has_host_name(node))
		link->host = e->absent[link->ends[1].absent].name;
}

/* Whether a cable's absence is known: where the topology was cut short, only by a port's state. */
static bool is_known_down(const struct recall *r, const struct fs_port *a, const struct fs_port *b,
			  bool is_partial)
{
	return !is_partial || (a && a->state == FS_DOWN) || (b && b->state == FS_DOWN) ||
	       fs_port_is_silent(r->e, a) || fs_port_is_silent(r->e, b);
}

static void add_lost(struct recall *r, const struct fs_port *first, const struct fs_port *second)
{
	const struct fs_node *far = fs_port_node(r->old, second);
	struct fs_lost_link link = { .ends = { end_of(r, first), end_of(r, second) },
				     .witness = FS_BY_MEMORY,
				     .row = FS_NONE,
				     .to_host = far->type != FS_SWITCH,
				     .adapter = FS_NONE };

	if (link.to_host)
		describe_host(r, &link, far);
	fs_expected_add_lost(r->e, link);
	r->e->has_changed |= !link.to_host;
}

static void add_changed(struct recall *r, const struct fs_port *old, bool is_moved)
{
	struct fs_expected *e = r->e;
	const struct fs_port *now = port_now(r, old);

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

static void compare(struct recall *r, bool only_unnamed, const uint8_t *planned)
{
	const struct fs_fabric *f = r->e->f, *old = r->old;
	bool is_partial = fs_topology_is_partial(f);

	for (uint32_t i = 0; i < old->link_count; i++) {
		const struct fs_port *first = first_end(r, &old->ports[old->links[i]]);
		const struct fs_port *second = fs_port_peer(old, first);
		const struct fs_port *a = port_now(r, first), *b = port_now(r, second);
		const struct fs_node *far = fs_port_node(old, second);
		bool to_host = far->type != FS_SWITCH;
		bool a_linked = a && a->peer != FS_NONE, b_linked = b && b->peer != FS_NONE;
		bool is_late = a && !a_linked && !b && to_host && !has_host_name(far);

		if (far->flags & FS_NODE_AGGREGATION || is_late != only_unnamed ||
		    is_planned(a, to_host, planned) || (!a && r->e->plan) ||
		    (a && r->e->claimed[fs_port_id(f, a)]))
			continue;
		if (a_linked && fs_port_peer(f, a) == b) {
			double gbps = fs_link_gbps(f, a);

			if (gbps > 0 && gbps < fs_link_gbps(old, first))
				add_changed(r, first, false);
		} else if (b_linked && (to_host || !a_linked)) {
			add_changed(r, second, true);
		} else if (a_linked && b) {
			add_changed(r, first, true);
		} else if (!a_linked && is_known_down(r, a, b, is_partial)) {
			add_lost(r, first, second);
		}
	}
}

/*
 * On rails, a host has the same port on each of its leaves. So where fewer adapters without a name
 * are lost from one port number than a host has, their host is still there.
 */
static void find_lost_rails(struct fs_expected *e, struct fs_lost_link *first)
{
	uint32_t *lost = FS_NEW(&e->arena, uint32_t, FS_MAX_PORTS + 1);
	unsigned rails = e->shape->rail_count;

	for (const struct fs_lost_link *link = e->lost; lost && link < e->lost + e->lost_count;
	     link++)
		if (link->to_host && link->adapter == FS_NONE)
			lost[link->ends[0].number]++;
	for (struct fs_lost_link *link = first; lost && link < e->lost + e->lost_count; link++) {
		fs_id rail = e->shape->rail[link->ends[0].node];

		if (2 * lost[link->ends[0].number] > rails)
			continue;
		link->has = rails - 1;
		link->rail = rail == FS_NONE ? NULL : e->shape->rail_names[rail];
	}
}

void fs_expected_by_memory(struct fs_expected *e, bool only_unnamed)
{
	struct recall r = { .e = e,
			    .old = e->remembered,
			    .now = FS_NEW(&e->arena, fs_id, e->remembered->node_count + 1) };

	if (!e->planned)
		e->planned = fs_arena_copy(&e->arena, e->covered, e->f->node_count + 1);
	if (e->arena.failed)
		return;
	uint32_t before = e->lost_count;

	match_nodes(&r);
	if (!only_unnamed)
		count_links_left(&r);
	compare(&r, only_unnamed, e->planned);
	if (only_unnamed && e->lost_count > before)
		find_lost_rails(e, e->lost + before);
	fs_map_free(&r.links_left);
	fs_map_free(&r.absent_by_name);
}

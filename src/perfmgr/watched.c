#include "perfmgr/watched.h"

#include <stdlib.h>

/* Rendezvous hashing: one more shard takes its share from the others, and nothing else moves. */
bool fs_shard_holds(struct fs_shard shard, uint64_t guid)
{
	uint64_t own = fs_mix(fs_mix(guid) + shard.index);

	for (unsigned other = 0; other < shard.count; other++)
		if (fs_mix(fs_mix(guid) + other) > own)
			return false;
	return true;
}

static bool is_read(const struct fs_fabric *f, const struct fs_port *port, struct fs_shard shard)
{
	const struct fs_node *node = fs_port_node(f, port);
	const struct fs_port *peer = fs_port_peer(f, port);

	if (node->flags & FS_NODE_STUB)
		return false;
	if (node->type == FS_SWITCH)
		return (port->num || node->sw->flags & FS_SWITCH_ENHANCED_PORT0) &&
		       fs_shard_holds(shard, node->guid);
	return peer &&
	       fs_shard_holds(shard, fs_port_on_switch(f, peer) ? fs_port_node(f, peer)->guid
								: node->guid);
}

static fs_id enrol(struct fs_port_list *port_list, const struct fs_fabric *f,
		   const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);

	return fs_port_list_add(port_list, node->guid, port->num, node->type, node->name);
}

static void pair(struct fs_totals *totals, fs_id slot, fs_id peer)
{
	uint64_t former = fs_totals_get(totals, FS_COLUMN_PEER, slot);

	if (former && fs_totals_get(totals, FS_COLUMN_PEER, former - 1) == slot + 1)
		fs_totals_set(totals, FS_COLUMN_PEER, former - 1, 0);
	fs_totals_set(totals, FS_COLUMN_PEER, slot, peer + 1);
}

/* A link's ends get adjacent slots, where the history predicts one from the other. */
static bool enrol_links(const struct fs_fabric *f, struct fs_shard shard,
			struct fs_port_list *port_list, struct fs_totals *totals)
{
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *from = &f->ports[f->links[i]], *to = fs_port_peer(f, from);

		/* The first shard judges the whole subnet, so it remembers every link. */
		bool is_judged = !shard.index &&
				 !((fs_port_node(f, from)->flags | fs_port_node(f, to)->flags) &
				   FS_NODE_STUB);

		if (!is_judged && !is_read(f, from, shard) && !is_read(f, to, shard))
			continue;
		fs_id a = enrol(port_list, f, from), b = enrol(port_list, f, to);

		if (a == FS_NONE || b == FS_NONE)
			return false;
		if (fs_totals_get(totals, FS_COLUMN_PEER, a) != b + 1) {
			pair(totals, a, b);
			pair(totals, b, a);
		}
	}
	return true;
}

static bool enrol_ports(struct fs_watched *w, struct fs_shard shard, struct fs_port_list *port_list)
{
	struct fs_fabric *f = &w->f;

	w->slots = FS_NEW(&f->arena, fs_id, f->port_count + 1);
	for (fs_id id = 0; w->slots && id < f->port_count; id++) {
		struct fs_port *port = &f->ports[id];

		w->slots[id] = FS_NONE;
		if (!(port->flags & FS_PORT_PRESENT) || !is_read(f, port, shard))
			continue;
		w->slots[id] = enrol(port_list, f, port);
		w->watched_count++;
		if (w->slots[id] == FS_NONE)
			return false;
	}
	return w->slots;
}

static bool index_remembered(struct fs_watched *w, const struct fs_port_list *port_list)
{
	struct fs_fabric *f = &w->remembered;

	w->remembered_slots = FS_NEW(&f->arena, fs_id, f->port_count + 1);
	for (fs_id id = 0; w->remembered_slots && id < f->port_count; id++)
		w->remembered_slots[id] = fs_port_list_find(
			port_list, fs_port_node(f, &f->ports[id])->guid, f->ports[id].num);
	return w->remembered_slots;
}

bool fs_switch_is_gone(const struct fs_watched *watched, const struct fs_node *remembered)
{
	return remembered->type == FS_SWITCH &&
	       fs_fabric_node(&watched->f, remembered->guid) == FS_NONE;
}

static bool has_links(const struct fs_fabric *f, const struct fs_node *node)
{
	fs_for_each_port(port, f, node)
		if (port->peer != FS_NONE)
			return true;
	return false;
}

bool fs_node_is_forgotten(const struct fs_watched *watched, const struct fs_node *remembered)
{
	return fs_fabric_node(&watched->f, remembered->guid) == FS_NONE &&
	       !has_links(&watched->remembered, remembered);
}

static const struct fs_port *present_twin(const struct fs_watched *w, const struct fs_port *port)
{
	fs_id id = fs_port_at(&w->f, fs_port_node(&w->remembered, port)->guid, port->num);

	return id == FS_NONE ? NULL : &w->f.ports[id];
}

static bool is_missing(const struct fs_watched *w, const struct fs_port *port)
{
	const struct fs_port *peer = fs_port_peer(&w->remembered, port);

	if (present_twin(w, port))
		return false;
	if (fs_port_on_switch(&w->remembered, port))
		return fs_switch_is_gone(w, fs_port_node(&w->remembered, port));
	const struct fs_port *far = peer ? present_twin(w, peer) : NULL;

	if (far || !peer)
		return far && far->state != FS_DOWN;
	/* Omni-Path's manager may leave out a port that is down. */
	return w->f.content & FS_HAS_DOWN_PORTS ||
	       fs_switch_is_gone(w, fs_port_node(&w->remembered, peer));
}

static bool find_missing(struct fs_watched *w, struct fs_shard shard)
{
	struct fs_fabric *all = &w->remembered;

	w->missing = FS_NEW(&all->arena, bool, all->port_count + 1);
	for (fs_id id = 0; w->missing && id < all->node_count; id++) {
		if (fs_node_is_forgotten(w, &all->nodes[id]))
			continue;
		fs_for_each_port(port, all, &all->nodes[id]) {
			w->missing[fs_port_id(all, port)] =
				port->num && is_missing(w, port) && is_read(all, port, shard);
			w->missing_count += w->missing[fs_port_id(all, port)];
		}
	}
	w->watched_count += w->missing_count;
	return w->missing;
}

static void copy_addresses(struct fs_fabric *to, const struct fs_fabric *from)
{
	for (struct fs_node *node = to->nodes; node < to->nodes + to->node_count; node++) {
		fs_id twin = fs_fabric_node(from, node->guid);

		for (unsigned num = 0; twin != FS_NONE && num <= node->num_ports &&
				       num <= from->nodes[twin].num_ports;
		     num++) {
			const struct fs_port *source =
				&from->ports[from->nodes[twin].first_port + num];

			if (source->guid) {
				to->ports[node->first_port + num].guid = source->guid;
				to->ports[node->first_port + num].lid = source->lid;
			}
		}
	}
}

void fs_watched_keep_addresses(struct fs_watched *watched, const struct fs_watched *before)
{
	if (before)
		copy_addresses(&watched->remembered, &before->remembered);
	copy_addresses(&watched->remembered, &watched->f);
}

/* The list of ports holds nothing that shows planes, so today's fabric lends that. */
static int remember_planes(struct fs_watched *w, struct fs_error *err)
{
	struct fs_fabric *all = &w->remembered;

	all->technology = w->f.technology;
	if (!w->f.planes)
		return 0;
	for (const struct fs_node *now = w->f.nodes; now < w->f.nodes + w->f.node_count; now++) {
		fs_id id = fs_fabric_node(all, now->guid);

		if (id == FS_NONE)
			continue;
		all->nodes[id].system_guid = now->system_guid;
		all->nodes[id].device_id = now->device_id;
		fs_fabric_add_node(all, now->guid, now->type, now->num_ports);
	}
	copy_addresses(all, &w->f);
	return fs_fabric_finish(all, err);
}

int fs_watched_new(struct fs_watched **watched, struct fs_fabric *f, struct fs_shard shard,
		   struct fs_port_list *port_list, struct fs_totals *totals, struct fs_error *err)
{
	struct fs_watched *w = calloc(1, sizeof(*w));

	if (!w) {
		fs_fabric_free(f);
		return fs_fail_memory(err);
	}
	w->references = 1;
	w->f = *f;
	*f = (struct fs_fabric){ 0 };
	if (!enrol_links(&w->f, shard, port_list, totals) || !enrol_ports(w, shard, port_list) ||
	    fs_totals_reserve(totals, port_list->count) ||
	    fs_port_list_fabric(port_list, totals, &w->remembered, err) ||
	    remember_planes(w, err) || !index_remembered(w, port_list) || !find_missing(w, shard)) {
		fs_watched_release(w);
		return fs_fail_memory(err);
	}
	*watched = w;
	return 0;
}

struct fs_watched *fs_watched_hold(struct fs_watched *watched)
{
	watched->references++;
	return watched;
}

void fs_watched_release(struct fs_watched *watched)
{
	if (!watched || --watched->references)
		return;
	fs_fabric_free(&watched->f);
	fs_fabric_free(&watched->remembered);
	free(watched);
}

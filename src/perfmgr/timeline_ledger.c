/* The nodes and links that the time line knows, and what each new topology shows of them. */
#include <stdlib.h>

#include "model/adapters.h"
#include "perfmgr/timeline_private.h"
#include "shape/naming.h"
#include "util/array.h"

static fs_id fail(struct fs_timeline *t)
{
	t->failed = true;
	return FS_NONE;
}

/* False, with the node unchanged, if memory ran out. */
static bool set_name(struct fs_known_node *known, const char *name)
{
	struct fs_node node = { .name = name, .type = known->is_switch ? FS_SWITCH : FS_ADAPTER };
	struct fs_span host = fs_adapter_host(&node);
	bool has_host = host.length && !fs_host_name_fault(host);
	char *name_copy = strdup(name),
	     *host_copy = has_host ? strndup(host.text, host.length) : NULL;

	if (!name_copy || (has_host && !host_copy)) {
		free(name_copy);
		free(host_copy);
		return false;
	}
	free(known->name);
	free(known->host);
	known->name = name_copy;
	known->host = host_copy;
	return true;
}

static fs_id add_node(struct fs_timeline *t, uint64_t guid, bool is_switch, const char *name)
{
	fs_id id = t->node_count;
	struct fs_known_node node = { .guid = guid,
				      .is_switch = is_switch,
				      .replaces = FS_NONE,
				      .first_end = FS_NONE,
				      .device = id,
				      .next_in_device = FS_NONE };

	if (!set_name(&node, name) || !FS_APPEND(t->nodes, t->node_count) ||
	    fs_map_put(&t->node_by_guid, guid, id)) {
		t->node_count = id;
		free(node.name);
		free(node.host);
		return fail(t);
	}
	t->nodes[id] = node;
	t->hosts_changed = true;
	return id;
}

fs_id fs_ledger_node(struct fs_timeline *t, uint64_t guid, bool is_switch, const char *name)
{
	fs_id id = fs_map_get(&t->node_by_guid, guid);

	return id != FS_NONE ? id : add_node(t, guid, is_switch, name);
}

static uint64_t end_key(const struct fs_timeline *t, const struct fs_known_end *end)
{
	return fs_port_key(t->nodes[end->node].guid, end->port);
}

/* The end at a host comes first, as people say it. */
static fs_id add_link(struct fs_timeline *t, uint64_t key, struct fs_known_end near,
		      struct fs_known_end far)
{
	fs_id id = t->link_count;
	bool is_swapped = t->nodes[near.node].is_switch && !t->nodes[far.node].is_switch;

	if (!FS_APPEND(t->links, t->link_count) || fs_map_put(&t->link_by_ends, key, id)) {
		t->link_count = id;
		return fail(t);
	}
	t->links[id] = (struct fs_known_link){ .ends = { is_swapped ? far : near,
							 is_swapped ? near : far } };
	for (fs_id end = 2 * id; end <= 2 * id + 1; end++) {
		fs_known_end(t, end)->next = fs_end_node(t, end)->first_end;
		fs_end_node(t, end)->first_end = end;
	}
	return id;
}

fs_id fs_ledger_link(struct fs_timeline *t, fs_id node, unsigned port, fs_id peer,
		     unsigned peer_port)
{
	if (node == FS_NONE || peer == FS_NONE)
		return FS_NONE;
	struct fs_known_end near = { .node = node, .port = port };
	struct fs_known_end far = { .node = peer, .port = peer_port };
	uint64_t key = fs_mix(end_key(t, &near)) + fs_mix(end_key(t, &far));
	fs_id id = fs_map_get(&t->link_by_ends, key);

	if (id == FS_NONE)
		id = add_link(t, key, near, far);
	if (id == FS_NONE)
		return FS_NONE;
	const struct fs_known_end *first = &t->links[id].ends[0];
	fs_id end = 2 * id + (first->node != node || first->port != port);

	t->failed |= fs_map_put(&t->link_by_port, end_key(t, &near), end) ||
		     fs_map_put(&t->link_by_port, end_key(t, &far), end ^ 1);
	return end;
}

fs_id fs_ledger_end_at(const struct fs_timeline *t, uint64_t guid, unsigned port)
{
	return fs_map_get(&t->link_by_port, fs_port_key(guid, port));
}

bool fs_ledger_is_current(const struct fs_timeline *t, fs_id link)
{
	const struct fs_known_end *ends = t->links[link].ends;

	return fs_map_get(&t->link_by_port, end_key(t, &ends[0])) == 2 * link &&
	       fs_map_get(&t->link_by_port, end_key(t, &ends[1])) == 2 * link + 1;
}

void fs_ledger_set_serial(struct fs_timeline *t, fs_id link, const char *serial)
{
	char **known = &t->links[link].serial;

	if (!serial || (*known && !strcmp(*known, serial)))
		return;
	free(*known);
	*known = strdup(serial);
}

void fs_ledger_activate(struct fs_timeline *t, fs_id link)
{
	if (t->links[link].is_active)
		return;
	if (!FS_APPEND(t->active, t->active_count)) {
		fail(t);
		return;
	}
	t->active[t->active_count - 1] = link;
	t->links[link].is_active = true;
}

void fs_ledger_touch(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];

	if (!link->is_pending) {
		link->since = t->now;
		link->first_turn = t->turn;
	}
	link->is_pending = true;
	link->last_turn = t->turn;
	fs_ledger_activate(t, id);
}

static void see_node(struct fs_timeline *t, const struct fs_node *node)
{
	uint32_t count = t->node_count;
	fs_id id = fs_ledger_node(t, node->guid, node->type == FS_SWITCH, node->name);

	if (id == FS_NONE)
		return;
	struct fs_known_node *known = &t->nodes[id];

	if (id == count ||
	    (known->told == FS_TOLD_REPLACED && t->now.clock_ms > known->told_until_ms))
		known->told = FS_TOLD_NOTHING;
	known->seen = FS_NODE_ANSWERS;
	known->is_switch = node->type == FS_SWITCH;
	/* An adapter has its factory's name until its host has booted. It is still that host's. */
	if (strcmp(known->name, node->name) != 0 && !fs_name_is_factory(node->name)) {
		t->failed |= !set_name(known, node->name);
		t->hosts_changed = true;
	}
}

static void see_nodes(struct fs_timeline *t, const struct fs_fabric *f)
{
	for (fs_id id = 0; id < t->node_count; id++) {
		t->nodes[id].links_unknown &= t->nodes[id].seen == FS_NODE_ABSENT;
		t->nodes[id].seen = FS_NODE_ABSENT;
	}
	for (fs_id id = 0; id < f->node_count; id++)
		see_node(t, &f->nodes[id]);
	for (uint32_t i = 0; i < f->gap_count; i++) {
		const struct fs_gap *gap = &f->gaps[i];
		fs_id id = fs_map_get(&t->node_by_guid, gap->guid);

		if (gap->kind == FS_GAP_UNRESPONSIVE && gap->topic == FS_TOPIC_TOPOLOGY &&
		    !gap->port && id != FS_NONE && t->nodes[id].seen == FS_NODE_ANSWERS)
			t->nodes[id].seen = FS_NODE_MUTE;
	}
}

struct adapter {
	const char *host;
	uint64_t guid;
	fs_id node;
};

static int compare_adapters(const void *left, const void *right)
{
	const struct adapter *a = left, *b = right;

	return strcmp(a->host, b->host) ?: FS_COMPARE(a->guid, b->guid);
}

static void group_hosts(struct fs_timeline *t)
{
	struct adapter *all = calloc(t->node_count + 1, sizeof(*all));
	uint32_t count = 0;

	t->failed |= !all;
	for (fs_id id = 0; all && id < t->node_count; id++) {
		struct fs_known_node *node = &t->nodes[id];

		node->device = id;
		node->next_in_device = FS_NONE;
		if (node->host)
			all[count++] = (struct adapter){ node->host, node->guid, id };
	}
	FS_SORT(all, count, compare_adapters);
	for (uint32_t i = 1; i < count; i++) {
		if (strcmp(all[i].host, all[i - 1].host) != 0)
			continue;
		t->nodes[all[i - 1].node].next_in_device = all[i].node;
		t->nodes[all[i].node].device = t->nodes[all[i - 1].node].device;
	}
	t->hosts_changed = !all;
	free(all);
}

static void see_link(struct fs_timeline *t, fs_id id, enum fs_link_sight seen)
{
	struct fs_known_link *link = &t->links[id];
	enum fs_link_sight before = link->seen;

	link->seen_turn = t->turn;
	link->seen = seen;
	if (seen == before)
		return;
	if (seen != FS_LINK_IS_UP && (before == FS_LINK_IS_UP || before == FS_LINK_UNSEEN))
		link->ends[0].stale = link->ends[1].stale = true;
	fs_ledger_activate(t, id);
	if (t->now.clock_ms <= link->told_until_ms)
		return;
	link->falls += before == FS_LINK_IS_UP && seen == FS_LINK_IS_DOWN;
	link->was_away = true;
	fs_ledger_touch(t, id);
}

static void see_rate(struct fs_timeline *t, fs_id id, struct fs_link_rate rate)
{
	struct fs_known_link *link = &t->links[id];
	bool differs = rate.width != link->seen_rate.width || rate.speed != link->seen_rate.speed;

	if (!rate.width || !rate.speed)
		return;
	link->seen_rate = rate;
	if (!link->told_rate.width)
		link->told_rate = rate;
	else if (differs && t->now.clock_ms > link->told_until_ms)
		fs_ledger_touch(t, id);
}

/* A new node has taken the place of another if it is cabled where that one was. */
static void find_predecessor(struct fs_timeline *t, fs_id id, fs_id peer, unsigned peer_port)
{
	fs_id end = fs_ledger_end_at(t, t->nodes[peer].guid, peer_port);

	if (t->nodes[id].told != FS_TOLD_NOTHING || end == FS_NONE)
		return;
	const struct fs_known_node *old = fs_end_node(t, end ^ 1);

	if (old->seen == FS_NODE_ABSENT && old->is_switch == t->nodes[id].is_switch &&
	    old->told != FS_TOLD_NOTHING)
		t->nodes[id].replaces = old - t->nodes;
}

static void see_cable(struct fs_timeline *t, const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *peer = fs_port_peer(f, port);
	fs_id near = fs_map_get(&t->node_by_guid, fs_port_node(f, port)->guid);
	fs_id far = fs_map_get(&t->node_by_guid, fs_port_node(f, peer)->guid);
	uint32_t count = t->link_count;

	if (near == FS_NONE || far == FS_NONE)
		return;
	find_predecessor(t, near, far, peer->num);
	find_predecessor(t, far, near, port->num);
	fs_id end = fs_ledger_link(t, near, port->num, far, peer->num), id = end / 2;

	if (end == FS_NONE)
		return;
	if (id == count)
		t->links[id].told_up = t->nodes[near].links_unknown || t->nodes[far].links_unknown;
	fs_ledger_set_serial(t, id, fs_port_cable_serial(port) ?: fs_port_cable_serial(peer));
	if (port->state == FS_DOWN || peer->state == FS_DOWN) {
		see_link(t, id, FS_LINK_IS_DOWN); /* it fell while the fabric was being read */
	} else if (t->nodes[near].seen == FS_NODE_MUTE || t->nodes[far].seen == FS_NODE_MUTE) {
		see_link(t, id, FS_LINK_IS_SILENT);
	} else {
		see_link(t, id, FS_LINK_IS_UP);
		see_rate(t, id, fs_link_rate(f, port));
	}
}

/* What one end says of a link that the topology lacks. */
static enum fs_link_sight sight_from(const struct fs_timeline *t, const struct fs_fabric *f,
				     const struct fs_known_end *end)
{
	const struct fs_known_node *node = &t->nodes[end->node];

	if (node->seen != FS_NODE_ANSWERS)
		return FS_LINK_IS_HIDDEN;
	fs_id id = fs_port_at(f, node->guid, end->port);

	/* An adapter's port is read only through its link. Omni-Path may leave out a dark port. */
	if (id == FS_NONE)
		return node->is_switch && !(f->content & FS_HAS_DOWN_PORTS) ? FS_LINK_IS_DOWN
									    : FS_LINK_IS_HIDDEN;
	if (f->ports[id].state == FS_DOWN || f->ports[id].peer != FS_NONE)
		return FS_LINK_IS_DOWN;
	return f->ports[id].state ? FS_LINK_IS_SILENT : FS_LINK_IS_HIDDEN;
}

void fs_ledger_compare(struct fs_timeline *t, const struct fs_fabric *f)
{
	see_nodes(t, f);
	if (t->hosts_changed)
		group_hosts(t);
	for (uint32_t i = 0; i < f->link_count; i++)
		see_cable(t, f, &f->ports[f->links[i]]);
	for (fs_id id = 0; id < t->link_count; id++) {
		if (t->links[id].seen_turn == t->turn)
			continue;
		enum fs_link_sight one = sight_from(t, f, &t->links[id].ends[0]);
		enum fs_link_sight other = sight_from(t, f, &t->links[id].ends[1]);

		see_link(t, id, FS_MIN(one, other)); /* the one that says more */
	}
}

void fs_ledger_free(struct fs_timeline *t)
{
	for (fs_id id = 0; id < t->node_count; id++) {
		free(t->nodes[id].name);
		free(t->nodes[id].host);
		free(t->nodes[id].routes);
	}
	for (fs_id id = 0; id < t->link_count; id++) {
		free(t->links[id].serial);
		free(t->links[id].before_errors);
	}
	free(t->nodes);
	free(t->links);
	free(t->active);
	fs_map_free(&t->node_by_guid);
	fs_map_free(&t->link_by_ends);
	fs_map_free(&t->link_by_port);
}

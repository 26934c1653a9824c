/* The time line's events of the subnet manager, and of the LIDs and routes that it gives out. */
#include <stdlib.h>

#include "perfmgr/timeline_private.h"

static fs_id known_node(const struct fs_timeline *t, const struct fs_fabric *f,
			const struct fs_port *port)
{
	return fs_map_get(&t->node_by_guid, fs_port_node(f, port)->guid);
}

/* Of two masters, the one that was master before counts. */
static struct fs_known_manager find_master(const struct fs_timeline *t, const struct fs_fabric *f)
{
	struct fs_known_manager master = { .node = FS_NONE };

	for (uint32_t i = 0; i < f->manager_count; i++) {
		fs_id port = fs_fabric_port_by_guid(f, f->managers[i].port_guid);

		if (f->managers[i].state != FS_SM_MASTER || port == FS_NONE)
			continue;
		master.node = known_node(t, f, &f->ports[port]);
		master.port = f->ports[port].num;
		if (master.node == t->manager.node && master.port == t->manager.port)
			break;
	}
	return master;
}

static void compare_managers(struct fs_timeline *t, const struct fs_fabric *f)
{
	struct fs_known_manager old = t->manager, master = find_master(t, f);
	bool is_same = master.node == old.node && master.port == old.port;

	if (master.node == FS_NONE) {
		t->manager.is_gone = true;
		if (old.is_gone || old.node == FS_NONE)
			return;
		fs_event_begin(t, FS_EVENT_MANAGER_GONE, t->now);
		fs_event_add_port(t, old.node, old.port);
		fs_event_say(t, "no subnet manager is master; the last was on %s",
			     fs_known_node_name(t, old.node));
		fs_event_finish(t);
		return;
	}
	t->manager = master;
	if (old.node != FS_NONE && !is_same) {
		fs_event_begin(t, FS_EVENT_MANAGER_MOVED, t->now);
		fs_event_add_port(t, master.node, master.port);
		fs_event_add_port(t, old.node, old.port);
		fs_event_say(t, "the master subnet manager is now on %s; it was on %s",
			     fs_known_node_name(t, master.node), fs_known_node_name(t, old.node));
		fs_event_finish(t);
	} else if (old.is_gone) {
		fs_event_begin(t, FS_EVENT_MANAGER_BACK, t->now);
		fs_event_add_port(t, master.node, master.port);
		fs_event_say(t, "the subnet has a master manager again, on %s",
			     fs_known_node_name(t, master.node));
		fs_event_finish(t);
	}
}

/* Ends an event that has a place for each thing that changed. With none, it is not told. */
static void finish_unless_empty(struct fs_timeline *t)
{
	bool was_muted = t->is_muted;

	t->is_muted |= !t->draft.place_count;
	fs_event_finish(t);
	t->is_muted = was_muted;
}

/* A port that waits for a LID keeps its last one here. */
static void compare_lids(struct fs_timeline *t, const struct fs_fabric *f)
{
	fs_event_begin(t, FS_EVENT_LIDS_CHANGED, t->now);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!fs_port_is_end(f, port) || !fs_port_lid_valid(f, port))
			continue;
		uint64_t key = fs_port_key(fs_port_node(f, port)->guid, port->num);
		fs_id old = fs_map_get(&t->lid_by_port, key), node = known_node(t, f, port);

		if (old == port->lid || node == FS_NONE)
			continue;
		t->failed |= fs_map_put(&t->lid_by_port, key, port->lid) != 0;
		if (old == FS_NONE)
			continue;
		if (!t->draft.place_count)
			fs_event_say(t, "the LID of %s changed from %u to %u",
				     fs_known_node_name(t, node), old, port->lid);
		fs_event_add_port(t, node, port->num);
	}
	uint32_t count = t->draft.place_count;

	if (count > 1)
		fs_event_say(t, ", and %s more LID%s changed", fs_grouped(count - 1).text,
			     fs_plural(count - 1));
	fs_json_uint(&t->draft.details, "ports", count);
	finish_unless_empty(t);
}

bool fs_routes_are_whole(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].topic == FS_TOPIC_ROUTES && !f->gaps[i].guid)
			return false;
	return f->content & FS_HAS_ROUTES;
}

/*
 * Entries come and go with every host that reboots. That is no news, so an entry counts only if it
 * had an exit, and its LID was and is in use.
 */
static uint64_t count_changes(const struct fs_timeline *t, const struct fs_fabric *f,
			      const struct fs_known_node *known, const struct fs_switch *sw)
{
	uint64_t count = 0;

	for (uint32_t lid = 0; lid < known->route_count; lid++)
		count += known->routes[lid] != fs_table_byte(sw->lft, lid, FS_NO_PORT) &&
			 known->routes[lid] != FS_NO_PORT && fs_lft_known(sw, lid) &&
			 fs_map_get(&t->routed_lids, lid) != FS_NONE &&
			 fs_fabric_port_by_lid(f, lid) != FS_NONE;
	return count;
}

static void keep_routes(struct fs_timeline *t, struct fs_known_node *known,
			const struct fs_table *lft)
{
	free(known->routes);
	known->routes = malloc(lft->size + 1);
	known->route_count = known->routes ? lft->size : 0;
	t->failed |= !known->routes;
	if (known->routes)
		memcpy(known->routes, lft->data, lft->size);
}

static void keep_routed_lids(struct fs_timeline *t, const struct fs_fabric *f)
{
	fs_map_free(&t->routed_lids);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port) && fs_port_lid_valid(f, port))
			for (uint32_t i = 0; i < FS_BIT(port->lmc & 7); i++)
				t->failed |= fs_map_put(&t->routed_lids, port->lid + i, 0) != 0;
}

static void compare_routes(struct fs_timeline *t, const struct fs_fabric *f)
{
	uint64_t entries = 0;

	fs_event_begin(t, FS_EVENT_ROUTES_CHANGED, t->now);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		const struct fs_table *lft = node->sw ? node->sw->lft : NULL;
		fs_id id = lft ? fs_map_get(&t->node_by_guid, node->guid) : FS_NONE;

		if (id == FS_NONE)
			continue;
		struct fs_known_node *known = &t->nodes[id];

		if (known->routes && known->route_count == lft->size &&
		    !memcmp(known->routes, lft->data, lft->size))
			continue;
		uint64_t changed = count_changes(t, f, known, node->sw);

		if (changed)
			fs_event_add_port(t, id, 0);
		entries += changed;
		keep_routes(t, known, lft);
	}
	keep_routed_lids(t, f);
	uint32_t switches = t->draft.place_count;

	fs_event_say(t, "%s route%s changed on %s switch%s", fs_grouped(entries).text,
		     fs_plural(entries), fs_grouped(switches).text, switches == 1 ? "" : "es");
	fs_json_uint(&t->draft.details, "entries", entries);
	fs_json_uint(&t->draft.details, "switches", switches);
	finish_unless_empty(t);
}

void fs_timeline_compare_subnet(struct fs_timeline *t, const struct fs_fabric *f)
{
	if (t->only_counters)
		return;
	if (f->content & FS_HAS_MANAGERS)
		compare_managers(t, f);
	compare_lids(t, f);
	if (fs_routes_are_whole(f))
		compare_routes(t, f);
}

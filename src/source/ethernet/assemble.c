#include "source/ethernet/assemble.h"

#include <stdio.h>

#include "util/array.h"

/* The maps give node ids, or with `ports`, a node id and a port number: see place_of(). */
struct assembly {
	struct fs_fabric *f;
	struct fs_map nodes; /* by the hash of a name or a chassis ID */
	struct fs_map ports; /* by the hash of a MAC address, or of a node and a port's name */
};

static fs_id place_of(fs_id node, unsigned num)
{
	return node * (FS_MAX_PORTS + 1) + num;
}

static fs_id port_at(const struct fs_fabric *f, fs_id place)
{
	return fs_fabric_port(f, place / (FS_MAX_PORTS + 1), place % (FS_MAX_PORTS + 1));
}

static uint64_t port_key(fs_id node, const char *name)
{
	return fs_hash_string(name) + node;
}

static void put(struct assembly *a, struct fs_map *map, uint64_t key, fs_id value)
{
	a->f->arena.failed |= fs_map_put(map, key, value) != 0;
}

static fs_id add_port(struct assembly *a, fs_id node, const struct fs_port *given)
{
	unsigned num = a->f->nodes[node].num_ports + 1;
	struct fs_port *port = fs_fabric_add_port(a->f, node, num);
	const struct fs_ethernet *ethernet = given->ethernet;
	char mac[18];

	if (!port)
		return FS_NONE;
	fs_port_take_content(port, given);
	port->width_active = port->speed_active ? FS_1X : 0;
	put(a, &a->ports, port_key(node, port->label), place_of(node, num));
	if (ethernet && ethernet->alias)
		put(a, &a->ports, port_key(node, ethernet->alias), place_of(node, num));
	if (ethernet && ethernet->mac && !fs_port_on_switch(a->f, port)) {
		for (size_t i = 0; i < 6; i++)
			snprintf(mac + 3 * i, sizeof(mac) - 3 * i, "%02x%s",
				 (uint8_t)(ethernet->mac >> (40 - 8 * i)), i < 5 ? ":" : "");
		put(a, &a->ports, fs_hash_string(mac), place_of(node, num));
	}
	return place_of(node, num);
}

static fs_id add_node(struct assembly *a, const char *name, const char *chassis, unsigned type)
{
	fs_id id = fs_fabric_add_keyed_node(a->f, name ?: chassis, type, 0);

	if (id == FS_NONE)
		return FS_NONE;
	a->f->nodes[id].name = name ?: chassis;
	if (type == FS_SWITCH)
		fs_fabric_add_port(a->f, id, 0);
	if (name)
		put(a, &a->nodes, fs_hash_string(name), id);
	if (chassis)
		put(a, &a->nodes, fs_hash_string(chassis), id);
	return id;
}

static void add_switch(struct assembly *a, const struct fs_ethernet_switch *sw)
{
	fs_id id = add_node(a, sw->name, sw->chassis, FS_SWITCH);

	if (id == FS_NONE)
		return;
	a->f->nodes[id].psid = sw->model;
	a->f->nodes[id].firmware = sw->firmware;
	a->f->nodes[id].uptime = sw->uptime;
	a->f->growth_ms = FS_MAX(a->f->growth_ms, sw->growth_ms);
	for (uint32_t i = 0; i < sw->port_count; i++)
		if (!sw->ports[i].ethernet->is_management)
			add_port(a, id, &sw->ports[i]);
}

static void add_host_port(struct assembly *a, const struct fs_site_host *host,
			  const struct fs_host_port *local)
{
	const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);
	fs_id id = fs_fabric_add_node(a->f, adapter->guid, FS_ADAPTER, 0);

	if (id == FS_NONE)
		return;
	a->f->nodes[id].name =
		fs_arena_printf(&a->f->arena, "%s %s", host->name, adapter->name) ?: "";
	a->f->nodes[id].psid = adapter->psid;
	a->f->nodes[id].firmware = adapter->firmware;
	a->f->growth_ms = FS_MAX(a->f->growth_ms, host->growth_ms);
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (fs_host_port_uses(local, &host->interfaces[i]))
			add_port(a, id, &host->interfaces[i]);
}

/* A neighbour that gave no file of its own is added as a stub. */
static fs_id find_far_end(struct assembly *a, const struct fs_ethernet *near)
{
	fs_id place = fs_map_get(&a->ports, fs_hash_string(near->peer_port)), node = FS_NONE;

	if (place != FS_NONE)
		return place;
	if (near->peer_chassis)
		node = fs_map_get(&a->nodes, fs_hash_string(near->peer_chassis));
	if (node == FS_NONE && near->peer_name)
		node = fs_map_get(&a->nodes, fs_hash_string(near->peer_name));
	if (node == FS_NONE) {
		node = add_node(a, near->peer_name, near->peer_chassis,
				near->peer_capabilities & FS_LLDP_BRIDGE ? FS_SWITCH : FS_ADAPTER);
		if (node == FS_NONE)
			return FS_NONE;
		a->f->nodes[node].flags |= FS_NODE_STUB | FS_NODE_PORTS_GUESSED;
	}
	place = fs_map_get(&a->ports, port_key(node, near->peer_port));
	return place != FS_NONE ? place
				: add_port(a, node, &(struct fs_port){ .label = near->peer_port });
}

static void link_ports(struct assembly *a, fs_id node)
{
	struct fs_fabric *f = a->f;

	for (unsigned num = 1; num <= f->nodes[node].num_ports; num++) {
		const struct fs_ethernet *near = f->ports[f->nodes[node].first_port + num].ethernet;

		if (!near || !near->peer_port || !(near->peer_name || near->peer_chassis))
			continue;
		fs_id far = find_far_end(a, near);

		if (far != FS_NONE && far != place_of(node, num))
			fs_fabric_connect(f, fs_fabric_port(f, node, num), port_at(f, far));
	}
}

static bool knows_a_neighbour(const struct fs_site *site)
{
	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++)
		for (uint32_t i = 0; i < host->interface_count; i++)
			if (host->interfaces[i].ethernet->peer_port)
				return true;
	return false;
}

int fs_ethernet_assemble(struct fs_site *site, struct fs_error *err)
{
	if (!site->switch_count && !knows_a_neighbour(site))
		return 0;
	struct assembly a = { FS_APPEND(site->subnets, site->subnet_count) };

	if (!a.f)
		return fs_fail_memory(err);
	a.f->technology = FS_ETHERNET;
	a.f->content = FS_HAS_TOPOLOGY | FS_HAS_COUNTERS | FS_HAS_DOWN_PORTS;
	for (uint32_t i = 0; i < site->switch_count; i++)
		add_switch(&a, &site->switches[i]);
	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++)
		for (uint32_t i = 0; i < host->port_count; i++)
			if (host->ports[i].technology == FS_ETHERNET)
				add_host_port(&a, host, &host->ports[i]);
	for (fs_id id = 0, described = a.f->node_count; id < described; id++)
		link_ports(&a, id);
	fs_map_free(&a.nodes);
	fs_map_free(&a.ports);
	return fs_fabric_finish(a.f, err);
}

#include "model/pairs.h"

#include "model/adapters.h"
#include "model/ports.h"

/* The host of the adapter behind a switch's port; 0 if there is none, or it has no name. */
static uint64_t host_key(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_span host = port->peer == FS_NONE
				      ? (struct fs_span){ 0 }
				      : fs_adapter_host(fs_port_node(f, fs_port_peer(f, port)));

	return host.length ? fs_hash(host.text, host.length) : 0;
}

/*
 * Leaves of different rails have their hosts in common too, and one cable between them is a
 * mistake. `served` has each host's key, mixed with each of its switches.
 */
static bool are_pair(const struct fs_fabric *f, const struct fs_map *served, fs_id one, fs_id other)
{
	bool shares_host = false, shares_bond = false;
	unsigned links = 0;

	fs_for_each_port(port, f, &f->nodes[one]) {
		uint64_t host = host_key(f, port);

		links += fs_port_far_switch(f, port) == other;
		if (!host || fs_map_get(served, fs_mix(host) + other) == FS_NONE)
			continue;
		shares_host = true;
		fs_for_each_port(member, f, fs_port_node(f, fs_port_peer(f, port)))
			shares_bond |= fs_port_far_switch(f, member) == other;
	}
	return shares_bond || (shares_host && links > 1);
}

int fs_fabric_find_pairs(struct fs_fabric *f)
{
	struct fs_map served = { 0 }, leaves = { 0 };
	int status = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count && !status;
	     port++)
		if (fs_port_on_switch(f, port) && host_key(f, port))
			status = fs_map_put(&served, fs_mix(host_key(f, port)) + port->node, 0)
					 ?: fs_map_put(&leaves, port->node, 0);
	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		port->flags &= ~FS_PORT_JOINS_PAIR;
	for (struct fs_port *port = f->ports; port < f->ports + f->port_count && !status; port++) {
		fs_id far = fs_port_far_switch(f, port);

		if (far == FS_NONE || far < port->node ||
		    fs_map_get(&leaves, port->node) == FS_NONE ||
		    fs_map_get(&leaves, far) == FS_NONE || !are_pair(f, &served, port->node, far))
			continue;
		port->flags |= FS_PORT_JOINS_PAIR;
		fs_port_peer(f, port)->flags |= FS_PORT_JOINS_PAIR;
	}
	fs_map_free(&served);
	fs_map_free(&leaves);
	return status;
}

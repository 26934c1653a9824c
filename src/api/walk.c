/* Nodes and ports. */
#include <string.h>

#include "api/api.h"
#include "model/ports.h"

_Static_assert((int)FABSCOPE_ADAPTER == FS_ADAPTER && (int)FABSCOPE_SWITCH == FS_SWITCH &&
		       (int)FABSCOPE_ROUTER == FS_ROUTER,
	       "the public node types are the model's");
_Static_assert((int)FABSCOPE_EXACT == FS_EXACT && (int)FABSCOPE_AT_LEAST == FS_AT_LEAST &&
		       (int)FABSCOPE_IMPLAUSIBLE == FS_IMPLAUSIBLE,
	       "the public readings are the model's");

static const struct fs_node *as_node(const struct fabscope_node *node)
{
	return (const struct fs_node *)node;
}

static const struct fs_port *as_port(const struct fabscope_port *port)
{
	return (const struct fs_port *)port;
}

static const struct fabscope_port *port_at(const struct fabscope_fabric *fabric, fs_id id)
{
	return id == FS_NONE ? NULL : (const struct fabscope_port *)&fabric->f.ports[id];
}

const char *fabscope_fabric_technology(const struct fabscope_fabric *fabric)
{
	return fs_technology(fabric->f.technology)->key;
}

const struct fabscope_node *fabscope_fabric_node(const struct fabscope_fabric *fabric, size_t index)
{
	if (index >= fabric->f.node_count)
		return NULL;
	return (const struct fabscope_node *)&fabric->f.nodes[index];
}

const struct fabscope_node *fabscope_fabric_find(const struct fabscope_fabric *fabric,
						 uint64_t guid)
{
	return fabscope_fabric_node(fabric, fs_fabric_node(&fabric->f, guid));
}

const char *fabscope_node_name(const struct fabscope_node *node)
{
	return as_node(node)->name;
}

uint64_t fabscope_node_guid(const struct fabscope_node *node)
{
	return as_node(node)->guid;
}

enum fabscope_node_type fabscope_node_type(const struct fabscope_node *node)
{
	return as_node(node)->type;
}

unsigned fabscope_node_port_count(const struct fabscope_node *node)
{
	return as_node(node)->num_ports;
}

const struct fabscope_port *fabscope_node_port(const struct fabscope_fabric *fabric,
					       const struct fabscope_node *node, unsigned number)
{
	return port_at(fabric, fs_fabric_port(&fabric->f, as_node(node) - fabric->f.nodes, number));
}

const struct fabscope_node *fabscope_port_node(const struct fabscope_fabric *fabric,
					       const struct fabscope_port *port)
{
	return fabscope_fabric_node(fabric, as_port(port)->node);
}

const struct fabscope_port *fabscope_port_peer(const struct fabscope_fabric *fabric,
					       const struct fabscope_port *port)
{
	return port_at(fabric, as_port(port)->peer);
}

unsigned fabscope_port_number(const struct fabscope_port *port)
{
	return as_port(port)->num;
}

const char *fabscope_port_state(const struct fabscope_port *port)
{
	return fs_port_state_name(as_port(port)->state);
}

uint32_t fabscope_port_lid(const struct fabscope_fabric *fabric, const struct fabscope_port *port)
{
	return fs_port_lid(&fabric->f, as_port(port));
}

double fabscope_port_gbps(const struct fabscope_fabric *fabric, const struct fabscope_port *port)
{
	return fs_link_gbps(&fabric->f, as_port(port));
}

enum fabscope_reading fabscope_port_counter(const struct fabscope_port *port, const char *name,
					    uint64_t *value)
{
	enum fs_counter id = fs_counter_find(name, strlen(name));

	*value = 0;
	if (id == FS_NO_COUNTER)
		return FABSCOPE_UNKNOWN;
	*value = fs_counter_value(as_port(port)->counters, id);
	return (enum fabscope_reading)fs_counter_reading(as_port(port)->counters, id);
}

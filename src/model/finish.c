/* Puts a fabric in its final order and indexes it. */
#include <stdlib.h>
#include <string.h>

#include "model/fabric.h"
#include "model/firmware.h"
#include "model/pairs.h"
#include "model/planes.h"
#include "util/array.h"

static int compare_guids(const void *a, const void *b)
{
	return FS_COMPARE(((const struct fs_node *)a)->guid, ((const struct fs_node *)b)->guid);
}

static bool in_order(const struct fs_fabric *f)
{
	fs_id next = 0;

	for (fs_id id = 0; id < f->node_count; id++) {
		if (f->nodes[id].first_port != next ||
		    (id && f->nodes[id - 1].guid > f->nodes[id].guid))
			return false;
		next += f->nodes[id].num_ports + 1;
	}
	return next == f->port_count;
}

static int reorder(struct fs_fabric *f)
{
	struct fs_port *ports = NULL;
	uint32_t count = 0, needed = 0;
	fs_id *moved = malloc((f->port_count + 1) * sizeof(*moved));

	for (fs_id id = 0; id < f->node_count; id++)
		needed += f->nodes[id].num_ports + 1;
	if (!moved || !FS_EXTEND(ports, count, needed)) {
		free(moved);
		return -ENOMEM;
	}
	FS_SORT(f->nodes, f->node_count, compare_guids);
	for (fs_id id = 0, next = 0; id < f->node_count; id++) {
		struct fs_node *node = &f->nodes[id];

		for (unsigned num = 0; num <= node->num_ports; num++) {
			ports[next + num] = f->ports[node->first_port + num];
			ports[next + num].node = id;
			moved[node->first_port + num] = next + num;
		}
		node->first_port = next;
		next += node->num_ports + 1;
	}
	for (fs_id id = 0; id < count; id++)
		if (ports[id].peer != FS_NONE)
			ports[id].peer = moved[ports[id].peer];
	free(moved);
	free(f->ports);
	f->ports = ports;
	f->port_count = count;
	return 0;
}

static int compare_sequence(const void *a, const void *b, void *ports)
{
	fs_id x = *(const fs_id *)a, y = *(const fs_id *)b;
	const struct fs_port *port = ports;

	return port[x].sequence != port[y].sequence ? FS_COMPARE(port[x].sequence, port[y].sequence)
						    : FS_COMPARE(x, y);
}

static int put_first(struct fs_map *map, uint64_t key, fs_id value)
{
	return key && fs_map_get(map, key) == FS_NONE ? fs_map_put(map, key, value) : 0;
}

static int index_ports(struct fs_fabric *f)
{
	int status = 0;

	fs_map_free(&f->port_by_guid);
	fs_map_free(&f->port_by_lid);
	f->link_count = 0;
	for (fs_id id = 0; id < f->port_count && !status; id++) {
		const struct fs_port *port = &f->ports[id];

		if (port->peer != FS_NONE && port->flags & FS_PORT_FROM) {
			if (!FS_APPEND(f->links, f->link_count))
				return -ENOMEM;
			f->links[f->link_count - 1] = id;
		}
		if (fs_port_is_end(f, port))
			status = put_first(&f->port_by_guid, port->guid, id)
					 ?: put_first(&f->port_by_lid, port->lid, id);
	}
	if (f->link_count)
		qsort_r(f->links, f->link_count, sizeof(*f->links), compare_sequence, f->ports);
	return status;
}

/* Only the name tells an aggregation node in most files. */
static bool is_aggregation_node(const struct fs_node *node)
{
	return node->type == FS_ADAPTER &&
	       strstr(node->description ?: node->name, "Aggregation Node") != NULL;
}

int fs_fabric_finish(struct fs_fabric *f, struct fs_error *err)
{
	if (f->arena.failed &&
	    (f->node_count >= FS_MAX_NODES || f->port_count >= FS_MAX_PORT_SLOTS - FS_MAX_PORTS))
		return fs_fail(err, -E2BIG,
			       "the fabric is beyond the limit of %u nodes and %u ports",
			       FS_MAX_NODES, FS_MAX_PORT_SLOTS);
	fs_planes_make_room(f);
	int status = f->arena.failed ? -ENOMEM : in_order(f) ? 0 : reorder(f);

	for (fs_id id = 0; id < f->node_count && !status; id++) {
		struct fs_node *node = &f->nodes[id];

		if (node->type == FS_SWITCH)
			fs_node_switch(f, node);
		if (is_aggregation_node(node))
			node->flags |= FS_NODE_AGGREGATION;
		node->firmware = fs_firmware_respell(&f->arena, node->firmware);
		status = fs_map_put(&f->node_by_guid, node->guid, id);
	}
	if (!status)
		fs_planes_find(f);
	if (!status && fs_technology(f->technology)->is_read_by_device)
		status = fs_fabric_find_pairs(f);
	if (status || index_ports(f) || f->arena.failed)
		return fs_fail_memory(err);
	return 0;
}

/* Subnet management Gets: mostly by directed route, which needs neither LIDs nor tables. */
#include <string.h>

#include "live/ib/mirror_private.h"
#include "util/array.h"

static uint64_t end_key(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_mix(fs_port_node(f, port)->guid) + fs_port_end(f, port)->num;
}

fs_id fs_ib_find_route(const struct fs_ib *ib, const struct fs_fabric *f,
		       const struct fs_port *port)
{
	return fs_map_get(&ib->route_by_end, end_key(f, port));
}

fs_id fs_ib_add_route(struct fs_ib *ib, struct fs_fabric *f, const struct fs_port *port,
		      struct fs_ib_directed_route route)
{
	if (!FS_APPEND(ib->routes, ib->route_count) ||
	    fs_map_put(&ib->route_by_end, end_key(f, port), ib->route_count - 1)) {
		f->arena.failed = true;
		return FS_NONE;
	}
	ib->routes[ib->route_count - 1] = route;
	return ib->route_count - 1;
}

unsigned fs_ib_route_hops(const struct fs_ib *ib, fs_id route)
{
	unsigned hops = 0;

	while ((route = ib->routes[route].parent) != FS_NONE)
		hops++;
	return hops;
}

void fs_ib_send_along(const struct fs_ib *ib, const uint8_t *exits, unsigned hops, uint64_t key,
		      struct fs_mad_request request)
{
	uint8_t mad[FS_MAD_SIZE] = { 0 }, *path = FS_IB_AT(mad, DirectedSmp, InitialPath);

	memcpy(path + 1, exits, hops);
	FS_IB_PUT(mad, DirectedSmp, M_Key, key);
	FS_IB_PUT(mad, DirectedSmp, DrSLID, FS_PERMISSIVE_LID);
	FS_IB_PUT(mad, DirectedSmp, DrDLID, FS_PERMISSIVE_LID);
	if (request.body)
		memcpy(mad + FS_SMP_DATA, request.body, request.body_size);
	request.to_manager = request.attribute == FS_SMP_SM_INFO;
	request.mgmt_class = FS_CLASS_DIRECTED_SMP;
	request.class_version = 1;
	request.method = FS_GET;
	request.class_specific = hops;
	request.lid = FS_PERMISSIVE_LID;
	request.body = mad + FS_MAD_HEADER;
	request.body_size = path + hops + 1 - mad - FS_MAD_HEADER;
	fs_mad_submit(ib->live->mad, &request);
}

void fs_ib_send(struct fs_ib *ib, struct fs_ib_directed_route route, struct fs_mad_request request)
{
	uint8_t exits[FS_SMP_MAX_HOPS];
	unsigned hops = route.parent == FS_NONE ? 0 : fs_ib_route_hops(ib, route.parent) + 1;
	uint64_t key = fs_ib_key(&ib->keys, route.port_guid);

	request.target = route.port_guid;
	if (!route.port_guid && hops) {
		key = fs_ib_key_behind(&ib->keys, ib->routes[route.parent].port_guid, route.exit);
		request.target = fs_mix(route.parent + 1) + route.exit;
	}
	hops = FS_MIN(hops, FS_SMP_MAX_HOPS); /* discovery makes no longer route */
	for (unsigned hop = hops; hop; hop--, route = ib->routes[route.parent])
		exits[hop - 1] = route.exit;
	fs_ib_send_along(ib, exits, hops, key, request);
}

void fs_ib_get(struct fs_ib *ib, struct fs_ib_directed_route route, struct fs_mad_request request)
{
	/* What is urgent is meant to test what is known. */
	if (ib->mirror && !request.urgent)
		fs_mirror_get(ib->mirror, route, &request);
	else
		fs_ib_send(ib, route, request);
}

void fs_ib_get_at(struct fs_ib_stage *stage, const struct fs_port *port,
		  struct fs_mad_request request)
{
	fs_id route = fs_ib_find_route(stage->ib, stage->f, port);

	request.context = stage;
	request.unanswered = fs_ib_audit_route;
	request.tag |= fs_port_id(stage->f, port);
	if (route != FS_NONE)
		fs_ib_get(stage->ib, stage->ib->routes[route], request);
}

void fs_ib_get_by_lid(const struct fs_ib *ib, uint64_t port_guid, struct fs_mad_request request)
{
	uint8_t mad[FS_SMP_DATA] = { 0 };

	FS_IB_PUT(mad, Smp, M_Key, fs_ib_key(&ib->keys, port_guid));
	request.mgmt_class = FS_CLASS_SMP;
	request.class_version = 1;
	request.method = FS_GET;
	request.body = mad + FS_MAD_HEADER;
	request.body_size = sizeof(mad) - FS_MAD_HEADER;
	fs_mad_submit(ib->live->mad, &request);
}

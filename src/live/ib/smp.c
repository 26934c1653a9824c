/* Subnet management Gets: mostly by directed route, which needs neither LIDs nor tables. */
#include <string.h>

#include "live/ib/ib.h"
#include "util/array.h"

static uint64_t end_key(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_mix(fs_port_node(f, port)->guid) + fs_port_end(f, port)->num;
}

fs_id fs_ib_find_way(const struct fs_ib *ib, const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_map_get(&ib->way_by_end, end_key(f, port));
}

fs_id fs_ib_add_way(struct fs_ib *ib, struct fs_fabric *f, const struct fs_port *port,
		    struct fs_ib_way way)
{
	if (!FS_APPEND(ib->ways, ib->way_count) ||
	    fs_map_put(&ib->way_by_end, end_key(f, port), ib->way_count - 1)) {
		f->arena.failed = true;
		return FS_NONE;
	}
	ib->ways[ib->way_count - 1] = way;
	return ib->way_count - 1;
}

unsigned fs_ib_way_hops(const struct fs_ib *ib, fs_id way)
{
	unsigned hops = 0;

	while ((way = ib->ways[way].parent) != FS_NONE)
		hops++;
	return hops;
}

void fs_ib_get(struct fs_ib *ib, struct fs_ib_way way, struct fs_mad_request request)
{
	uint8_t mad[FS_MAD_SIZE] = { 0 }, *path = FS_IB_AT(mad, DirectedSmp, InitialPath);
	unsigned hops = way.parent == FS_NONE ? 0 : fs_ib_way_hops(ib, way.parent) + 1;
	uint64_t key = fs_ib_key(&ib->keys, way.port_guid);

	request.target = way.port_guid;
	if (!way.port_guid && hops) {
		key = fs_ib_key_behind(&ib->keys, ib->ways[way.parent].port_guid, way.exit);
		request.target = fs_mix(way.parent + 1) + way.exit;
	}
	hops = FS_MIN(hops, FS_SMP_MAX_HOPS); /* discovery makes no longer way */
	for (unsigned hop = hops; hop; hop--, way = ib->ways[way.parent])
		path[hop] = way.exit;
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

void fs_ib_get_at(struct fs_ib_stage *stage, const struct fs_port *port,
		  struct fs_mad_request request)
{
	fs_id way = fs_ib_find_way(stage->ib, stage->f, port);

	request.context = stage;
	request.unanswered = fs_ib_audit_way;
	request.tag |= fs_port_id(stage->f, port);
	if (way != FS_NONE)
		fs_ib_get(stage->ib, stage->ib->ways[way], request);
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

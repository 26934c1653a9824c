/*
 * Whose adapter is it? One with a factory name does not say, and of two with one name, one may be
 * another host's. But on rails, a host has the same port on each leaf of its unit.
 */
#include "expected/private.h"

/* The switch's end of the adapter's first cable, or NULL. */
static const struct fs_port *socket_of(const struct fs_fabric *f, fs_id adapter)
{
	fs_for_each_port(port, f, &f->nodes[adapter])
		if (fs_port_far_switch(f, port) != FS_NONE)
			return fs_port_peer(f, port);
	return NULL;
}

/* How well two adapters' cables fit one host: from 0 to 2. */
static unsigned closeness(const struct fs_shape *shape, fs_id one, fs_id other)
{
	const struct fs_port *a = socket_of(shape->f, one), *b = socket_of(shape->f, other);

	if (!a || !b)
		return 0;
	bool same_unit =
		shape->unit[a->node] != FS_NONE && shape->unit[a->node] == shape->unit[b->node];

	return (a->num == b->num) + (same_unit || a->node == b->node);
}

/* Of two adapters of one name, the one that is cabled like the host's others is its own. */
static void settle_twins(const struct fs_shape *shape, struct fs_owners *o, const fs_id twins[2],
			 fs_id witness)
{
	unsigned first = closeness(shape, twins[0], witness),
		 second = closeness(shape, twins[1], witness);

	if (first == second)
		return;
	o->is_spare[twins[second > first]] = false;
	o->host[twins[first > second]] = FS_NONE;
}

static void find_spares(const struct fs_shape *shape, struct fs_owners *o, fs_id index)
{
	const struct fs_host *host = &shape->hosts.items[index];
	fs_id witness = FS_NONE;

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_id adapter = host->adapters[i];

		o->host[adapter] = host->named ? index : FS_NONE;
		o->is_spare[adapter] = !host->named || fs_host_repeats_name(shape->f, host, i);
		if (!o->is_spare[adapter])
			witness = adapter;
	}
	for (const fs_id *id = host->adapters;
	     witness != FS_NONE && id + 1 < host->adapters + host->adapter_count; id++)
		if (o->is_spare[id[0]] && o->host[id[0]] == index &&
		    !strcmp(shape->f->nodes[id[0]].name, shape->f->nodes[id[1]].name))
			settle_twins(shape, o, id, witness);
}

/* The unit and port number of an adapter's cable; 0 off the rails. */
static uint64_t slot_of(const struct fs_shape *shape, fs_id adapter)
{
	const struct fs_port *port = socket_of(shape->f, adapter);

	if (!port || shape->unit[port->node] == FS_NONE)
		return 0;
	return (uint64_t)shape->unit[port->node] << 32 | port->num;
}

/* A host whose own cables are in several slots shows nothing about any of them. */
static uint64_t only_slot(const struct fs_shape *shape, const struct fs_owners *o, fs_id index)
{
	uint64_t slot = 0;

	for (fs_id id = o->first[index]; id != FS_NONE; id = o->next[id]) {
		if (o->is_spare[id] || (slot && slot != slot_of(shape, id)))
			return 0;
		slot = slot_of(shape, id);
	}
	return slot;
}

static void give(struct fs_owners *o, fs_id adapter, fs_id host)
{
	o->host[adapter] = host;
	o->next[adapter] = o->first[host];
	o->first[host] = adapter;
}

/* A spare adapter goes to the host that has its slot. A slot that two hosts share is no sign. */
static void give_spares(struct fs_expected *e, struct fs_owners *o)
{
	const struct fs_shape *shape = e->shape;
	const fs_id shared = shape->hosts.count;
	struct fs_map by_slot = { 0 };

	for (fs_id host = 0; host < shape->hosts.count; host++) {
		uint64_t slot = only_slot(shape, o, host);

		if (!slot)
			continue;
		bool is_taken = fs_map_get(&by_slot, slot) != FS_NONE;

		e->arena.failed |= fs_map_put(&by_slot, slot, is_taken ? shared : host) != 0;
	}
	for (fs_id id = 0; id < e->f->node_count; id++) {
		if (!o->is_spare[id] || o->host[id] != FS_NONE)
			continue;
		fs_id host = fs_map_get(&by_slot, slot_of(shape, id));

		if (host == FS_NONE || host == shared)
			continue;
		give(o, id, host);
		o->is_spare[id] = false;
	}
	fs_map_free(&by_slot);
}

void fs_expected_find_owners(struct fs_expected *e, struct fs_owners *o)
{
	const struct fs_shape *shape = e->shape;
	uint32_t nodes = e->f->node_count;

	*o = (struct fs_owners){ .host = FS_NEW(&e->arena, fs_id, nodes + 1),
				 .first = FS_NEW(&e->arena, fs_id, shape->hosts.count + 1),
				 .next = FS_NEW(&e->arena, fs_id, nodes + 1),
				 .is_spare = FS_NEW(&e->arena, bool, nodes + 1) };
	if (e->arena.failed)
		return;
	memset(o->host, 0xff, nodes * sizeof(fs_id));
	for (fs_id index = 0; index < shape->hosts.count; index++) {
		const struct fs_host *host = &shape->hosts.items[index];

		find_spares(shape, o, index);
		o->first[index] = FS_NONE;
		for (uint32_t i = host->adapter_count; i--;)
			if (o->host[host->adapters[i]] == index)
				give(o, host->adapters[i], index);
	}
	if (shape->rail_count)
		give_spares(e, o);
}

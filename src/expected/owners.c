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

/* The rail of the leaf that the adapter is cabled to, or FS_NONE. */
static fs_id rail_at(const struct fs_shape *shape, fs_id adapter)
{
	const struct fs_port *port = socket_of(shape->f, adapter);

	return port ? shape->rail[port->node] : FS_NONE;
}

/* Counts the signs that an adapter has the right name. `sibling`, of that host, may be FS_NONE. */
static unsigned count_signs(const struct fs_shape *shape, fs_id adapter, fs_id sibling)
{
	const struct fs_port *a = socket_of(shape->f, adapter),
			     *b = sibling == FS_NONE ? NULL : socket_of(shape->f, sibling);
	struct fs_span device = fs_node_device(&shape->f->nodes[adapter]);
	fs_id rail = rail_at(shape, adapter);
	bool on_its_rail = rail != FS_NONE &&
			   strlen(shape->rail_names[rail]) == (size_t)device.length &&
			   !memcmp(shape->rail_names[rail], device.text, device.length);

	if (!a || !b)
		return on_its_rail;
	bool same_unit =
		shape->unit[a->node] != FS_NONE && shape->unit[a->node] == shape->unit[b->node];

	return on_its_rail + (a->num == b->num) + (same_unit || a->node == b->node);
}

/* Of two adapters of one name, the one that is cabled as that name says is the host's own. */
static void settle_twins(const struct fs_shape *shape, struct fs_owners *o, const fs_id twins[2],
			 fs_id sibling)
{
	unsigned first = count_signs(shape, twins[0], sibling),
		 second = count_signs(shape, twins[1], sibling);

	if (first == second)
		return;
	o->is_spare[twins[second > first]] = false;
	o->host[twins[first > second]] = FS_NONE;
}

static void find_spares(const struct fs_shape *shape, struct fs_owners *o, fs_id index)
{
	const struct fs_host *host = &shape->hosts.items[index];
	fs_id sibling = FS_NONE;

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_id adapter = host->adapters[i];

		o->host[adapter] = host->named ? index : FS_NONE;
		o->is_spare[adapter] = !host->named || fs_host_repeats_name(shape->f, host, i);
		if (!o->is_spare[adapter])
			sibling = adapter;
	}
	for (const fs_id *id = host->adapters; id + 1 < host->adapters + host->adapter_count; id++)
		if (o->is_spare[id[0]] && o->host[id[0]] == index &&
		    !strcmp(shape->f->nodes[id[0]].name, shape->f->nodes[id[1]].name))
			settle_twins(shape, o, id, sibling);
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

static bool has_rail(const struct fs_shape *shape, const struct fs_owners *o, fs_id host,
		     fs_id rail)
{
	for (fs_id id = o->first[host]; id != FS_NONE; id = o->next[id])
		if (rail_at(shape, id) == rail)
			return true;
	return false;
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

		if (host == FS_NONE || host == shared ||
		    has_rail(shape, o, host, rail_at(shape, id)))
			continue;
		give(o, id, host);
		o->is_spare[id] = false;
	}
	fs_map_free(&by_slot);
}

void fs_expected_find_owners(struct fs_expected *e)
{
	const struct fs_shape *shape = e->shape;
	uint32_t nodes = e->f->node_count;
	struct fs_owners *o = e->owners = FS_NEW(&e->arena, struct fs_owners, 1);

	if (!o)
		return;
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

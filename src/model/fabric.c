#include "model/fabric.h"

#include <stdlib.h>
#include <string.h>

#include "model/fields.h"
#include "model/node_key.h"
#include "util/array.h"

static struct fs_port *add_slots(struct fs_fabric *f, fs_id node, unsigned first, unsigned last)
{
	/* Growing nodes leave their old slots behind until the fabric is finished. */
	struct fs_port *slots = f->port_count + last - first < FS_MAX_PORT_SLOTS
					? FS_EXTEND(f->ports, f->port_count, last - first + 1)
					: NULL;

	f->arena.failed |= !slots;
	for (unsigned num = first; slots && num <= last; num++)
		slots[num - first] = (struct fs_port){ .node = node, .peer = FS_NONE, .num = num };
	return slots;
}

/* Slots are given out in powers of two after the first, so port-by-port growth stays linear. */
static unsigned slots_held(const struct fs_fabric *f, fs_id id)
{
	unsigned last = f->nodes[id].num_ports;
	fs_id first = f->nodes[id].first_port;

	while (first + last + 1 < f->port_count && f->ports[first + last + 1].node == id &&
	       f->ports[first + last + 1].num)
		last++;
	return last;
}

static bool grow_node(struct fs_fabric *f, fs_id id, unsigned num_ports)
{
	struct fs_node *node = &f->nodes[id];

	if (num_ports <= node->num_ports)
		return true;
	if (node->first_port + node->num_ports + 1 == f->port_count) {
		/* The newest node grows where it is. */
		if (!add_slots(f, id, node->num_ports + 1, num_ports))
			return false;
	} else if (num_ports > slots_held(f, id)) {
		struct fs_port *slots = add_slots(
			f, id, 0, FS_MIN(FS_MAX(num_ports, 2U * node->num_ports), FS_MAX_PORTS));

		if (!slots)
			return false;
		fs_id old = node->first_port;

		node->first_port = slots - f->ports;
		for (unsigned num = 0; num <= node->num_ports; num++) {
			slots[num] = f->ports[old + num];
			f->ports[old + num].flags = 0;
			if (slots[num].peer != FS_NONE)
				f->ports[slots[num].peer].peer = node->first_port + num;
		}
	}
	node->num_ports = num_ports;
	return true;
}

fs_id fs_fabric_add_node(struct fs_fabric *f, uint64_t guid, unsigned type, unsigned num_ports)
{
	fs_id id = fs_fabric_node(f, guid);

	num_ports = FS_MIN(num_ports, FS_MAX_PORTS);
	if (id != FS_NONE)
		return grow_node(f, id, num_ports) ? id : FS_NONE;
	id = f->node_count;
	struct fs_port *slots = id < FS_MAX_NODES ? add_slots(f, id, 0, num_ports) : NULL;

	if (!slots || !FS_APPEND(f->nodes, f->node_count)) {
		f->arena.failed = true;
		return FS_NONE;
	}
	f->nodes[id] = (struct fs_node){ .guid = guid,
					 .name = "",
					 .first_port = slots - f->ports,
					 .num_ports = num_ports,
					 .type = type };
	if (!fs_map_put(&f->node_by_guid, guid, id))
		return id;
	f->node_count--;
	f->arena.failed = true;
	return FS_NONE;
}

fs_id fs_fabric_add_keyed_node(struct fs_fabric *f, const char *key, unsigned type,
			       unsigned num_ports)
{
	fs_id id = fs_fabric_add_node(f, fs_guid_of_key(key), type, num_ports);

	if (id != FS_NONE && !f->nodes[id].key)
		f->nodes[id].key = fs_arena_strdup(&f->arena, key);
	return id;
}

void fs_port_take_content(struct fs_port *port, const struct fs_port *from)
{
	struct fs_port place = *port;

	*port = *from;
	port->node = place.node;
	port->peer = place.peer;
	port->num = place.num;
	port->sequence = place.sequence;
	port->flags = place.flags | (from->lid ? FS_PORT_HAS_LID : 0);
}

struct fs_port *fs_fabric_add_port(struct fs_fabric *f, fs_id node, unsigned num)
{
	if (node == FS_NONE || num > FS_MAX_PORTS || !grow_node(f, node, num))
		return NULL;
	struct fs_port *port = &f->ports[f->nodes[node].first_port + num];

	if (!(port->flags & FS_PORT_PRESENT))
		port->sequence = f->next_sequence++;
	port->flags |= FS_PORT_PRESENT;
	return port;
}

bool fs_fabric_connect(struct fs_fabric *f, fs_id from, fs_id to)
{
	if (f->ports[from].peer == to)
		return true;
	if (from == to || f->ports[from].peer != FS_NONE || f->ports[to].peer != FS_NONE)
		return false;
	f->ports[from].peer = to;
	f->ports[to].peer = from;
	f->ports[from].flags |= FS_PORT_FROM;
	f->ports[to].flags &= ~FS_PORT_FROM;
	return true;
}

#define ALLOCATE_ONCE(f, part) \
	((part) ? (part) : ((part) = fs_arena_alloc(&(f)->arena, sizeof(*(part)))))

struct fs_switch *fs_node_switch(struct fs_fabric *f, struct fs_node *node)
{
	return ALLOCATE_ONCE(f, node->sw);
}

struct fs_port_detail *fs_port_detail(struct fs_fabric *f, struct fs_port *port)
{
	return ALLOCATE_ONCE(f, port->detail);
}

static struct fs_counters *counters_at(struct fs_fabric *f, struct fs_counters **counters)
{
	if (*counters)
		return *counters;
	struct fs_counters *added = FS_NEW(&f->arena, struct fs_counters, 1);

	if (!added || !fs_counters_reserve(&f->arena, added,
					   f->newest_counters ? f->newest_counters->count : 0))
		return NULL;
	f->newest_counters = added;
	*counters = added;
	return added;
}

struct fs_counters *fs_port_counters(struct fs_fabric *f, struct fs_port *port)
{
	return counters_at(f, &port->counters);
}

struct fs_counters *fs_port_growth(struct fs_fabric *f, struct fs_port *port)
{
	return counters_at(f, &port->growth);
}

struct fs_cable *fs_port_cable(struct fs_fabric *f, struct fs_port *port)
{
	return ALLOCATE_ONCE(f, port->cable);
}

static void append_gap(struct fs_fabric *f, const struct fs_gap *gap)
{
	if (gap->subject && gap->text && FS_APPEND(f->gaps, f->gap_count))
		f->gaps[f->gap_count - 1] = *gap;
	else
		f->arena.failed = true;
}

void fs_fabric_gap(struct fs_fabric *f, enum fs_gap_kind kind, enum fs_topic topic, uint64_t guid,
		   unsigned port, const char *format, ...)
{
	struct fs_gap gap = { .kind = kind,
			      .port = port,
			      .topic = topic,
			      .guid = guid,
			      .subject = fs_topic_name(topic) };
	va_list args;

	va_start(args, format);
	gap.text = fs_arena_vprintf(&f->arena, format, args);
	va_end(args);
	append_gap(f, &gap);
}

void fs_fabric_conflict(struct fs_fabric *f, const char *field, uint64_t guid, unsigned port,
			const char *format, ...)
{
	struct fs_gap gap = { .kind = FS_GAP_CONFLICT,
			      .port = port,
			      .topic = fs_topic_find(field),
			      .guid = guid,
			      .subject = fs_arena_strdup(&f->arena, field) };
	va_list args;

	va_start(args, format);
	gap.text = fs_arena_vprintf(&f->arena, format, args);
	va_end(args);
	append_gap(f, &gap);
}

bool fs_fabric_has_gap(const struct fs_fabric *f, enum fs_gap_kind kind, enum fs_topic topic)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == kind && f->gaps[i].topic == topic)
			return true;
	return false;
}

void fs_fabric_add_gap(struct fs_fabric *f, struct fs_gap gap)
{
	gap.subject = fs_arena_strdup(&f->arena, gap.subject);
	gap.text = fs_arena_strdup(&f->arena, gap.text);
	append_gap(f, &gap);
}

void fs_fabric_free(struct fs_fabric *f)
{
	for (size_t i = 0; i < fs_list_count; i++)
		free(*fs_list_items(f, &fs_lists[i]));
	free(f->nodes);
	free(f->ports);
	free(f->links);
	free(f->table_set.tables);
	fs_map_free(&f->table_set.by_hash);
	fs_map_free(&f->node_by_guid);
	fs_map_free(&f->port_by_guid);
	fs_map_free(&f->port_by_lid);
	fs_arena_free(&f->arena);
	*f = (struct fs_fabric){ 0 };
}

fs_id fs_fabric_port_by_lid(const struct fs_fabric *f, uint32_t lid)
{
	/* The index holds base LIDs, which are aligned unless the manager erred. */
	for (unsigned lmc = 0; lmc < 8; lmc++) {
		fs_id id = fs_map_get(&f->port_by_lid, lid >> lmc << lmc);

		if (id != FS_NONE && lid - f->ports[id].lid < 1U << f->ports[id].lmc)
			return id;
	}
	return FS_NONE;
}

bool fs_port_lid_valid(const struct fs_fabric *f, const struct fs_port *port)
{
	uint64_t last = (uint64_t)port->lid + (1U << port->lmc) - 1;

	return port->lid && last <= fs_technology(f->technology)->max_unicast_lid;
}

bool fs_link_internal(const struct fs_fabric *f, const struct fs_port *port)
{
	if (port->peer == FS_NONE)
		return false;
	const struct fs_node *near = fs_port_node(f, port);
	const struct fs_node *far = fs_port_node(f, fs_port_peer(f, port));

	return near == far || (near->system_guid && near->system_guid == far->system_guid);
}

struct fs_fabric_counts fs_fabric_counts(const struct fs_fabric *f)
{
	struct fs_fabric_counts counts = { .links = f->link_count + f->disputed_links };

	for (fs_id id = 0; id < f->node_count; id++) {
		counts.switches += f->nodes[id].type == FS_SWITCH;
		counts.adapters += f->nodes[id].type == FS_ADAPTER;
		counts.routers += f->nodes[id].type == FS_ROUTER;
	}
	return counts;
}

const char *fs_port_state_name(unsigned state)
{
	static const char *const names[] = { "unknown", "Down", "Init", "Armed", "Active" };

	return names[state < FS_COUNT(names) ? state : 0];
}

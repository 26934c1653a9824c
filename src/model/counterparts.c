#include "model/counterparts.h"

#include <stdio.h>

#include "model/adapters.h"
#include "util/port_names.h"

#define SEVERAL (FS_NONE - 1)

/* What a port can be known by. */
enum clue { LABEL, SHORT_LABEL, ALIAS, HEARD_ID, HEARD_DESCRIPTION, ADDRESS };

/*
 * The surest first. SONiC announces a port's alias, which may be the name of another port. So what
 * the neighbour hears goes before the names, unless both readings have the port's own record.
 */
static const struct match {
	enum clue before, after;
	bool for_own_records;
} matches[] = {
	{ LABEL, LABEL, .for_own_records = true },
	{ HEARD_ID, HEARD_ID },
	{ ALIAS, HEARD_ID },
	{ HEARD_ID, ALIAS },
	{ LABEL, LABEL },
	{ LABEL, HEARD_DESCRIPTION },
	{ HEARD_DESCRIPTION, LABEL },
	{ SHORT_LABEL, SHORT_LABEL },
	{ ADDRESS, ADDRESS },
};

static uint64_t text_key(const char *text)
{
	return text && *text ? fs_caseless_key(text, strlen(text)) : 0;
}

/* The neighbour's record of what this port announces, or NULL. */
static const struct fs_ethernet *heard_of(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(f, port);

	return far ? far->ethernet : NULL;
}

static uint64_t address_key(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_ethernet *heard = heard_of(f, port);
	char text[sizeof("0c:42:a1:00:00:01:")];

	if (!port->ethernet)
		return heard && heard->peer_port_type == FS_LLDP_MAC ? text_key(heard->peer_port)
								     : 0;
	for (size_t i = 0; i < 6; i++)
		snprintf(text + 3 * i, 4, "%02x:", (uint8_t)(port->ethernet->mac >> (40 - 8 * i)));
	return port->ethernet->mac ? fs_caseless_key(text, strlen(text) - 1) : 0;
}

static uint64_t name_key(const struct fs_fabric *f, const struct fs_port *port, enum clue clue)
{
	const struct fs_ethernet *heard = heard_of(f, port);
	struct fs_port_name name;

	switch (clue) {
	case SHORT_LABEL:
		name = fs_port_name_parse(port->label ?: "");
		return name.count && fs_port_on_switch(f, port) ? fs_port_name_key(&name) : 0;
	case ALIAS:
		return port->ethernet ? text_key(port->ethernet->alias) : 0;
	case HEARD_ID:
		return heard ? text_key(heard->peer_port) : 0;
	case HEARD_DESCRIPTION:
		return heard && !port->ethernet ? text_key(heard->peer_port_description) : 0;
	default:
		return text_key(port->label);
	}
}

/* 0 if the port has no such clue. */
static uint64_t key_of(const struct fs_fabric *f, const struct fs_port *port, enum clue clue)
{
	const struct fs_node *node = fs_port_node(f, port);

	if (!port->num || !(port->flags & FS_PORT_PRESENT))
		return 0;
	/* A host may announce another name than that in its file, or none. */
	if (clue == ADDRESS)
		return node->type == FS_SWITCH ? 0 : address_key(f, port);
	uint64_t name = name_key(f, port, clue);
	struct fs_span host = fs_adapter_host(node);

	if (!name)
		return 0;
	return fs_mix(name) + (host.length ? fs_caseless_key(host.text, host.length) : node->guid);
}

static void list_ports(const struct fs_fabric *f, const fs_id *matched, enum clue clue,
		       struct fs_map *ports, struct fs_arena *arena)
{
	for (fs_id id = 0; id < f->port_count; id++) {
		uint64_t key = matched[id] == FS_NONE ? key_of(f, &f->ports[id], clue) : 0;

		if (key)
			arena->failed |=
				fs_map_put(ports, key,
					   fs_map_get(ports, key) == FS_NONE ? id : SEVERAL) != 0;
	}
}

/* Only a node with a key can be one that has another GUID in the other reading. */
static bool may_be_one(const struct fs_node *a, const struct fs_node *b)
{
	return a->type == b->type && (a->guid == b->guid || a->key || b->key);
}

static void match_by(struct fs_counterparts *c, const struct fs_fabric *before,
		     const struct fs_fabric *after, const struct match *match,
		     struct fs_arena *arena)
{
	struct fs_map old = { 0 }, new = { 0 };

	list_ports(before, c->after, match->before, &old, arena);
	if (old.count)
		list_ports(after, c->before, match->after, &new, arena);
	for (fs_id id = 0; new.count &&id < before->port_count; id++) {
		const struct fs_port *port = &before->ports[id];
		uint64_t key = c->after[id] == FS_NONE ? key_of(before, port, match->before) : 0;
		fs_id now = key && fs_map_get(&old, key) == id ? fs_map_get(&new, key) : FS_NONE;

		if (now == FS_NONE || now == SEVERAL ||
		    (match->for_own_records && !(port->ethernet && after->ports[now].ethernet)) ||
		    !may_be_one(fs_port_node(before, port),
				fs_port_node(after, &after->ports[now])))
			continue;
		c->after[id] = now;
		c->before[now] = id;
	}
	fs_map_free(&old);
	fs_map_free(&new);
}

static fs_id *unmatched(const struct fs_fabric *f, struct fs_arena *arena)
{
	fs_id *ids = FS_NEW(arena, fs_id, f->port_count + 1);

	return ids ? memset(ids, 0xff, f->port_count * sizeof(*ids)) : NULL;
}

struct fs_counterparts fs_counterparts_find(const struct fs_fabric *before,
					    const struct fs_fabric *after, struct fs_arena *arena)
{
	if (!fs_technology(after->technology)->is_read_by_device)
		return (struct fs_counterparts){ 0 };
	struct fs_counterparts c = { unmatched(before, arena), unmatched(after, arena) };

	if (!c.after || !c.before)
		return (struct fs_counterparts){ 0 };
	for (size_t i = 0; i < FS_COUNT(matches); i++)
		match_by(&c, before, after, &matches[i], arena);
	return c;
}

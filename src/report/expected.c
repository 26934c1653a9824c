#include "report/expected.h"

#include <stdlib.h>

/* How an end of a link was found. Of two entries for one link, the higher sum wins. */
enum exactness { NOT_FOUND, NODE_FOUND = 2, PORT_FOUND = 3 };

/* The slot of a name in the map: its own, or the free one where it belongs. */
static uint64_t name_key(const struct fs_fabric *f, const struct fs_map *map, const char *name)
{
	uint64_t key = fs_hash_string(name);

	for (fs_id id;
	     (id = fs_map_get(map, key)) != FS_NONE && strcmp(f->nodes[id].name, name) != 0;)
		key++;
	return key;
}

static fs_id find_node(const struct fs_report *r, const struct fs_expected_topology *e)
{
	const struct fs_map *names = &r->topology->node_by_name;
	fs_id node = e->node_guid ? fs_fabric_node(r->f, e->node_guid) : FS_NONE;

	if (node == FS_NONE && e->name)
		node = fs_map_get(names, name_key(r->f, names, e->name));
	return node;
}

static fs_id only_port(const struct fs_fabric *f, fs_id node)
{
	fs_id only = FS_NONE;

	fs_for_each_port(port, f, &f->nodes[node]) {
		if (only != FS_NONE)
			return FS_NONE;
		only = fs_port_id(f, port);
	}
	return only;
}

static enum exactness find_port(const struct fs_report *r, const struct fs_expected_topology *e,
				fs_id *found_node, fs_id *port)
{
	const struct fs_fabric *f = r->f;
	fs_id by_guid = e->port_guid ? fs_fabric_port_by_guid(f, e->port_guid) : FS_NONE;
	fs_id node = e->node_guid ? fs_fabric_node(f, e->node_guid) : FS_NONE;

	if (node == FS_NONE)
		node = by_guid != FS_NONE ? f->ports[by_guid].node : find_node(r, e);
	*found_node = node;
	*port = e->has_port ? fs_fabric_port(f, node, e->port) : FS_NONE;
	if (node == FS_NONE)
		return NOT_FOUND;
	if (*port == FS_NONE && by_guid != FS_NONE && f->ports[by_guid].node == node)
		*port = by_guid;
	if (*port != FS_NONE)
		return PORT_FOUND;
	*port = only_port(f, node);
	return NODE_FOUND;
}

static void match_nodes(struct fs_report *r)
{
	struct fs_expectations *x = r->topology;

	for (fs_id i = 0; i < x->file.node_count; i++) {
		fs_id node = x->nodes[i] = find_node(r, &x->file.nodes[i]);

		if (node == FS_NONE || x->node_claims[node] != FS_NONE)
			continue;
		x->node_claims[node] = i;
		r->node_details[node] = x->file.nodes[i].details;
	}
}

static bool runs_manager(const struct fs_fabric *f, fs_id port)
{
	for (uint32_t i = 0; port != FS_NONE && i < f->manager_count; i++)
		if (fs_fabric_port_by_guid(f, f->managers[i].port_guid) == port)
			return true;
	return false;
}

static void match_managers(struct fs_report *r)
{
	struct fs_expectations *x = r->topology;

	for (fs_id i = 0; i < x->file.manager_count; i++) {
		const struct fs_expected_topology *e = &x->file.managers[i];
		fs_id port, node;

		find_port(r, e, &node, &port);
		if (port == FS_NONE && node != FS_NONE && r->f->nodes[node].type == FS_SWITCH)
			port = fs_fabric_port(r->f, node, 0);
		x->managers[i] = port = runs_manager(r->f, port) ? port : FS_NONE;
		if (port == FS_NONE || x->manager_claims[port] != FS_NONE)
			continue;
		x->manager_claims[port] = i;
		r->port_labels[port].sm_details = e->details;
	}
}

static bool is_vague(const struct fs_expected_topology *e)
{
	return !e->port_guid && !((e->node_guid || e->name) && e->has_port);
}

static void match_link(struct fs_report *r, fs_id entry)
{
	struct fs_expectations *x = r->topology;
	const struct fs_expected_link *link = &x->file.links[entry];
	struct fs_expected_ports *found = &x->links[entry];
	fs_id *ports = found->ports, nodes[2] = { FS_NONE, FS_NONE };

	enum exactness how[2] = { NOT_FOUND, NOT_FOUND };

	ports[1] = FS_NONE;
	for (unsigned end = 0; end < link->end_count; end++)
		how[end] = find_port(r, &link->ends[end], &nodes[end], &ports[end]);
	found->exactness = how[0] + how[1];
	/* An end that does not name a port is whatever the other is cabled to. */
	for (unsigned end = 0; end < 2; end++) {
		if (ports[!end] == FS_NONE)
			continue;
		fs_id peer = r->f->ports[ports[!end]].peer;

		if (is_vague(&link->ends[end]) || (ports[end] == FS_NONE && peer != FS_NONE &&
						   r->f->ports[peer].node == nodes[end]))
			ports[end] = peer;
	}
	if (ports[0] == FS_NONE || ports[1] == FS_NONE || r->f->ports[ports[0]].peer != ports[1])
		return;
	fs_id rival = x->link_claims[ports[0]];

	if (rival != FS_NONE && x->links[rival].exactness == found->exactness)
		return;
	if (rival == FS_NONE || x->links[rival].exactness < found->exactness)
		x->link_claims[ports[0]] = x->link_claims[ports[1]] = entry;
	else
		rival = entry;
	if (rival != FS_NONE)
		x->links[rival].ports[0] = x->links[rival].ports[1] = FS_NONE;
}

static void match_links(struct fs_report *r)
{
	const struct fs_expectations *x = r->topology;

	for (fs_id i = 0; i < x->file.link_count; i++)
		match_link(r, i);
	for (fs_id i = 0; i < x->file.link_count; i++) {
		const struct fs_expected_link *link = &x->file.links[i];

		r->cable_labels |= link->cable_label || link->cable_length || link->cable_details;
		for (unsigned end = 0; end < 2; end++) {
			fs_id port = x->links[i].ports[end];

			if (port != FS_NONE && x->link_claims[port] == i)
				r->port_labels[port] = (struct fs_port_labels){
					link->ends[end].details, link->details,
					link->cable_label,	 link->cable_length,
					link->cable_details,	 r->port_labels[port].sm_details,
				};
		}
	}
}

static fs_id *no_ids(struct fs_arena *arena, size_t count)
{
	fs_id *ids = FS_NEW(arena, fs_id, count + 1);

	return ids ? memset(ids, 0xff, count * sizeof(*ids)) : NULL;
}

static int allocate(struct fs_report *r, struct fs_expectations *x)
{
	const struct fs_fabric *f = r->f;
	struct fs_arena *arena = &x->file.arena;

	x->nodes = no_ids(arena, x->file.node_count);
	x->managers = no_ids(arena, x->file.manager_count);
	x->links = FS_NEW(arena, struct fs_expected_ports, x->file.link_count + 1);
	x->node_claims = no_ids(arena, f->node_count);
	x->manager_claims = no_ids(arena, f->port_count);
	x->link_claims = no_ids(arena, f->port_count);
	r->node_details = FS_NEW(arena, const char *, f->node_count + 1);
	r->port_labels = FS_NEW(arena, struct fs_port_labels, f->port_count + 1);
	/* Backwards, so that a name leads to the lowest GUID that has it. */
	for (fs_id id = f->node_count; id--;)
		if (fs_map_put(&x->node_by_name, name_key(f, &x->node_by_name, f->nodes[id].name),
			       id))
			return fs_fail_memory(r->err);
	return arena->failed ? fs_fail_memory(r->err) : 0;
}

int fs_expectations_load(struct fs_report *r, const char *path)
{
	struct fs_expectations *x = r->topology = calloc(1, sizeof(*x));

	if (!x)
		return fs_fail_memory(r->err);
	int status = fs_topology_load(&x->file, path, r->err);

	if (status)
		return status;
	unsigned cut = fs_topology_truncate(&x->file);

	if (cut)
		r->warn("%s: %u name%s or label%s cut to the length that opareport keeps", path,
			cut, fs_plural(cut), fs_plural(cut));
	status = allocate(r, x);
	if (status)
		return status;
	match_nodes(r);
	match_managers(r);
	match_links(r);
	return 0;
}

void fs_expectations_free(struct fs_expectations *x)
{
	if (!x)
		return;
	fs_map_free(&x->node_by_name);
	fs_topology_free(&x->file);
	free(x);
}

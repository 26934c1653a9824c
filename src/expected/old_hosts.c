/*
 * Which adapters of a remembered fabric were one host's. Most say so by their names. One with a
 * factory name does not, but on rails a host has the same port on each leaf of its unit.
 */
#include "expected/private.h"
#include "model/name_index.h"

struct search {
	struct fs_expected *e;
	const struct fs_fabric *old;
	fs_id *host;		  /* by adapter: the one that stands for its host */
	fs_id *unit, *next_leaf;  /* by leaf: the first of its unit; the next one */
	struct fs_map first_port; /* by a host's name: the first switch port that leads to it */
};

bool fs_adapter_names_host(const struct fs_node *node)
{
	struct fs_span name = fs_adapter_host(node);

	return name.length && !fs_host_name_fault(name);
}

static fs_id adapter_at(const struct search *s, fs_id leaf, unsigned num)
{
	const struct fs_port *port = fs_node_port(s->old, leaf, num);

	return fs_port_has_host(s->old, port) ? s->old->ports[port->peer].node : FS_NONE;
}

/* A leaf joins the unit in which half its named hosts, or more, have the same ports. */
static void add_leaf(struct search *s, fs_id leaf)
{
	unsigned named = 0, votes = 0;
	fs_id unit = FS_NONE;

	fs_for_each_port(port, s->old, &s->old->nodes[leaf]) {
		fs_id adapter = adapter_at(s, leaf, port->num);

		if (adapter == FS_NONE || !fs_adapter_names_host(&s->old->nodes[adapter]))
			continue;
		struct fs_span name = fs_adapter_host(&s->old->nodes[adapter]);
		uint64_t key = fs_name_key(name.text, name.length);
		fs_id first = fs_map_get(&s->first_port, key);

		named++;
		if (first == FS_NONE) {
			s->e->arena.failed |=
				fs_map_put(&s->first_port, key, fs_port_id(s->old, port)) != 0;
			continue;
		}
		const struct fs_port *other = &s->old->ports[first];

		s->host[adapter] = s->old->ports[other->peer].node;
		if (other->node == leaf || other->num != port->num)
			continue;
		unit = unit == FS_NONE ? s->unit[other->node] : unit;
		votes += s->unit[other->node] == unit;
	}
	s->unit[leaf] = votes && 2 * votes >= named ? unit : leaf;
	s->next_leaf[leaf] = FS_NONE;
	if (s->unit[leaf] != leaf) {
		s->next_leaf[leaf] = s->next_leaf[unit];
		s->next_leaf[unit] = leaf;
	}
}

/* A port number is one host's if all leaves of the unit use it, and for no two names. */
static void join_slot(struct search *s, fs_id unit, unsigned num)
{
	fs_id named = FS_NONE;

	for (fs_id leaf = unit; leaf != FS_NONE; leaf = s->next_leaf[leaf]) {
		fs_id adapter = adapter_at(s, leaf, num);

		if (adapter == FS_NONE)
			return;
		if (!fs_adapter_names_host(&s->old->nodes[adapter]))
			continue;
		if (named != FS_NONE && s->host[adapter] != named)
			return;
		named = s->host[adapter];
	}
	for (fs_id leaf = unit; leaf != FS_NONE; leaf = s->next_leaf[leaf])
		s->host[adapter_at(s, leaf, num)] =
			named != FS_NONE ? named : adapter_at(s, unit, num);
}

struct fs_old_hosts fs_expected_old_hosts(struct fs_expected *e)
{
	const struct fs_fabric *old = e->remembered;
	struct search s = { .e = e,
			    .old = old,
			    .host = FS_NEW(&e->arena, fs_id, old->node_count + 1),
			    .unit = FS_NEW(&e->arena, fs_id, old->node_count + 1),
			    .next_leaf = FS_NEW(&e->arena, fs_id, old->node_count + 1) };
	struct fs_old_hosts found = { s.host, FS_NEW(&e->arena, bool, old->node_count + 1) };

	if (e->arena.failed)
		return found;
	for (fs_id id = 0; id < old->node_count; id++)
		s.host[id] = id;
	for (fs_id id = 0; id < old->node_count; id++)
		if (old->nodes[id].type == FS_SWITCH)
			add_leaf(&s, id);
	for (fs_id id = 0; id < old->node_count; id++) {
		if (old->nodes[id].type != FS_SWITCH || s.next_leaf[s.unit[id]] == FS_NONE)
			continue;
		found.is_in_unit[id] = true;
		if (s.unit[id] == id)
			fs_for_each_port(port, old, &old->nodes[id])
				join_slot(&s, id, port->num);
	}
	fs_map_free(&s.first_port);
	return found;
}

/* Decides which files belong together, and in which order they are merged. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/merge_private.h"
#include "util/array.h"

static void list_part(struct merge *m, struct part_lists *lists, uint64_t guid, uint32_t part)
{
	fs_id last = fs_map_get(&lists->last, guid), id = lists->count;
	struct part_link *link = FS_APPEND(lists->links, lists->count);

	if (!link || fs_map_put(&lists->last, guid, id) ||
	    (last == FS_NONE && fs_map_put(&lists->first, guid, id)))
		m->f->arena.failed = true;
	if (!link)
		return;
	*link = (struct part_link){ .part = part, .next = FS_NONE };
	if (last != FS_NONE)
		lists->links[last].next = id;
}

static void free_lists(struct part_lists *lists)
{
	fs_map_free(&lists->first);
	fs_map_free(&lists->last);
	free(lists->links);
}

static bool has_switch(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH)
			return true;
	return false;
}

/* Whether they share a switch; or, if either has none, any node. */
static bool overlaps(const struct merge *m, const struct fs_fabric *part)
{
	const struct fs_fabric *f = m->f;
	bool by_switch = part->content & (FS_HAS_TOPOLOGY | FS_HAS_ROUTES) && has_switch(part) &&
			 m->has_switch;

	if (!(f->content & FS_HAS_TOPOLOGY) || !part->node_count)
		return true;
	for (fs_id i = 0; i < part->node_count; i++) {
		const struct fs_node *node = &part->nodes[i];

		/* Every fabric has the low LIDs, so they prove nothing of a topology. */
		if (node->flags & FS_NODE_BY_LID && part->content & FS_HAS_TOPOLOGY)
			continue;
		if ((!by_switch || node->type == FS_SWITCH) &&
		    fs_merge_resolve(f, part, node) != FS_NONE)
			return true;
	}
	return false;
}

/*
 * Keeps what fs_merge_resolve() needs up to date, since finishing the fabric for each of thousands
 * of parts would take quadratic time. If a node grows later, its old slots still tell node and
 * number.
 */
static void index_node(struct merge *m, const struct fs_fabric *part, const struct fs_node *from,
		       fs_id id)
{
	struct fs_fabric *f = m->f;
	const struct fs_node *node = &f->nodes[id];

	list_part(m, &m->mentions, node->guid, m->current);
	m->has_switch |= node->type == FS_SWITCH;
	fs_for_each_port(given, part, from) {
		fs_id port = fs_fabric_port(f, id, node->type == FS_SWITCH ? 0 : given->num ?: 1);
		const struct fs_port *end = port == FS_NONE ? NULL : &f->ports[port];

		if (end && end->guid && fs_map_get(&f->port_by_guid, end->guid) == FS_NONE)
			f->arena.failed |= fs_map_put(&f->port_by_guid, end->guid, port) != 0;
		if (end && end->lid && fs_map_get(&f->port_by_lid, end->lid) == FS_NONE)
			f->arena.failed |= fs_map_put(&f->port_by_lid, end->lid, port) != 0;
	}
	for_each_listed(link, &m->waiting, node->guid) {
		if (FS_APPEND(m->ready, m->ready_count))
			m->ready[m->ready_count - 1] = m->waiting.links[link].part;
		else
			f->arena.failed = true;
	}
	fs_map_remove(&m->waiting.first, node->guid);
	fs_map_remove(&m->waiting.last, node->guid);
}

static int tidy(struct merge *m, struct fs_error *err)
{
	int status = fs_fabric_finish(m->f, err);

	m->tidy_port_count = m->f->port_count;
	return status;
}

static int merge_part(struct merge *m, size_t index, struct fs_error *err)
{
	struct fs_fabric *f = m->f, *part = &m->parts[index].fabric;
	bool adds_nodes = part->content & FS_HAS_TOPOLOGY || !(f->content & FS_HAS_TOPOLOGY);

	m->current = index;
	m->parts[index].merged = true;
	if (part->technology != f->technology)
		return fs_fail(
			err, -EINVAL, "%s and %s are different fabrics: one is %s, the other %s",
			m->parts[0].source, m->parts[m->current].source,
			fs_technology(f->technology)->name, fs_technology(part->technology)->name);
	m->targets = FS_NEW(&part->arena, fs_id, part->node_count);
	if (!m->targets)
		return fs_fail_memory(err);
	for (fs_id i = 0; i < part->node_count; i++)
		m->targets[i] = fs_merge_resolve(f, part, &part->nodes[i]);
	for (fs_id i = 0; i < part->node_count; i++) {
		const struct fs_node *node = &part->nodes[i];

		if (m->targets[i] == FS_NONE && adds_nodes) {
			m->targets[i] = fs_fabric_add_node(f, node->guid, node->type, 0);
			if (m->targets[i] != FS_NONE)
				f->nodes[m->targets[i]].flags = node->flags;
		}
		if (m->targets[i] != FS_NONE)
			fs_merge_node(m, part, node, m->targets[i]);
		else if (!adds_nodes)
			fs_fabric_conflict(f, "nodes", 0, 0,
					   node->flags & FS_NODE_BY_LID
						   ? "LID %" PRIu64 " is in %s, but not in %s"
						   : "0x%016" PRIx64 " is in %s, but not in %s",
					   node->flags & FS_NODE_BY_LID ? (uint32_t)node->guid
									: node->guid,
					   m->parts[m->current].source, m->parts[0].source);
	}
	fs_merge_rest(m, part);
	for (fs_id i = 0; i < part->node_count; i++)
		if (m->targets[i] != FS_NONE)
			index_node(m, part, &part->nodes[i], m->targets[i]);
	/* Nodes that grow leave slots behind, which count towards the limit until they are swept.
	 */
	uint32_t room = FS_MAX_PORT_SLOTS - m->tidy_port_count;

	if (f->arena.failed || f->port_count - m->tidy_port_count > room / 4)
		return tidy(m, err);
	return 0;
}

void fs_fabric_rename(struct fs_fabric *f, const struct fs_fabric *names)
{
	for (fs_id i = 0; i < names->node_count; i++) {
		fs_id id = fs_merge_resolve(f, names, &names->nodes[i]);
		const char *name =
			id == FS_NONE ? NULL : fs_arena_strdup(&f->arena, names->nodes[i].name);

		if (!name)
			continue;
		f->nodes[id].description = f->nodes[id].description ?: f->nodes[id].name;
		f->nodes[id].name = name;
	}
}

static int compare_parts(const void *a, const void *b)
{
	const struct fs_part *x = a, *y = b;

	return FS_COMPARE(x->only_names, y->only_names)
	       ?: FS_COMPARE(y->fabric.content & FS_HAS_TOPOLOGY, x->fabric.content & FS_HAS_TOPOLOGY)
	       ?: FS_COMPARE(x->rank, y->rank)
	       ?: FS_COMPARE(y->fabric.link_count, x->fabric.link_count)
	       ?: strcmp(x->source, y->source);
}

static int refuse_stranger(const struct merge *m, size_t index, struct fs_error *err)
{
	return fs_fail(err, -EINVAL, "%s and %s are different fabrics: they share no switch",
		       m->parts[0].source, m->parts[index].source);
}

/* Merges a piece of the topology, and then those that were waiting for it. */
static int merge_piece(struct merge *m, size_t index, struct fs_error *err)
{
	int status = merge_part(m, index, err);

	for (uint32_t i = 0; i < m->ready_count && !status; i++)
		if (!m->parts[m->ready[i]].merged)
			status = merge_part(m, m->ready[i], err);
	m->ready_count = 0;
	return status;
}

static void put_on_hold(struct merge *m, size_t index)
{
	const struct fs_fabric *part = &m->parts[index].fabric;

	for (fs_id id = 0; id < part->node_count; id++)
		if (part->nodes[id].type == FS_SWITCH && !(part->nodes[id].flags & FS_NODE_BY_LID))
			list_part(m, &m->waiting, part->nodes[id].guid, index);
}

/* Pieces that touch only by a port's GUID or a LID are not woken, and need a further round. */
static int merge_topologies(struct merge *m, size_t end, struct fs_error *err)
{
	for (bool first_round = true, progress = true; progress; first_round = false) {
		progress = false;
		for (size_t i = 1; i < end; i++) {
			if (m->parts[i].merged)
				continue;
			if (overlaps(m, &m->parts[i].fabric)) {
				int status = merge_piece(m, i, err);

				if (status)
					return status;
				progress = true;
			} else if (first_round) {
				put_on_hold(m, i);
			}
		}
	}
	for (size_t i = 1; i < end; i++)
		if (!m->parts[i].merged)
			return refuse_stranger(m, i, err);
	return tidy(m, err);
}

/* Tables or counters of a few nodes that the topology lacks are a conflict, no more. */
static int merge_readings(struct merge *m, size_t first, size_t end, struct fs_error *err)
{
	bool any_belongs = first == end;
	int status = 0;

	for (size_t i = first; i < end && !any_belongs; i++)
		any_belongs = overlaps(m, &m->parts[i].fabric);
	if (!any_belongs)
		return refuse_stranger(m, first, err);
	for (size_t i = first; i < end && !status; i++)
		status = merge_part(m, i, err);
	return status;
}

static int merge_all(struct merge *m, size_t count, struct fs_error *err)
{
	size_t readings = 1, names;

	if (m->parts[0].only_names)
		return fs_fail(err, -EINVAL, "%s is a node name map; give a topology with it",
			       m->parts[0].source);
	while (readings < count && m->parts[readings].fabric.content & FS_HAS_TOPOLOGY)
		readings++;
	for (names = readings; names < count && !m->parts[names].only_names;)
		names++;
	m->has_switch = has_switch(m->f);
	m->tidy_port_count = m->f->port_count;
	int status = readings > 1 ? merge_topologies(m, readings, err) : 0;

	status = status ?: merge_readings(m, readings, names, err);
	for (size_t i = names; i < count && !status; i++)
		fs_fabric_rename(m->f, &m->parts[i].fabric);
	return status;
}

int fs_fabric_merge(struct fs_fabric *f, struct fs_part *parts, size_t count, struct fs_error *err)
{
	struct merge m = { .f = f, .parts = parts };

	FS_SORT(parts, count, compare_parts);
	*f = parts[0].fabric;
	parts[0].fabric = (struct fs_fabric){ 0 };
	int status = merge_all(&m, count, err);

	free_lists(&m.mentions);
	free_lists(&m.waiting);
	free(m.ready);
	for (size_t i = 0; i < count; i++) {
		fs_arena_adopt(&f->arena, &parts[i].fabric.arena);
		fs_fabric_free(&parts[i].fabric);
		free(parts[i].source);
	}
	if (!status && count > 1)
		status = fs_fabric_finish(f, err);
	if (status)
		fs_fabric_free(f);
	return status;
}

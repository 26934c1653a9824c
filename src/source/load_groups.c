/*
 * Decides which subnet each part is of. Topologies that share a switch are one subnet. The other
 * parts go where their GUIDs are; and if they have none, where their folder or their LIDs tell.
 */
#include <stdlib.h>

#include "source/loader.h"
#include "source/paths.h"
#include "util/array.h"

struct sorter {
	struct fs_grouping *g;
	struct fs_loader *loader;
	struct fs_map subnet_by_key;
	bool has_reading[FS_MAX_SUBNETS];
	bool no_memory;
};

enum key_kind { KEY_SWITCH, KEY_ADAPTER, KEY_PORT_GUID, KEY_PORT, KEY_LID, KEY_NAMED_LID };

static uint64_t key_of(const struct fs_fabric *f, enum key_kind kind, uint64_t value, unsigned num)
{
	return fs_mix(fs_mix(value) + ((uint64_t)num << 16 | kind << 8 | f->technology));
}

static bool has_guid(const struct fs_node *node)
{
	return !(node->flags & FS_NODE_BY_LID);
}

static bool has_switch(const struct fs_fabric *f)
{
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type == FS_SWITCH && has_guid(node))
			return true;
	return false;
}

static bool is_switched(const struct fs_part *part)
{
	return fs_part_is_topology(part) && has_switch(&part->fabric);
}

/* While the topologies are joined, `subnet` leads to an earlier part of the same subnet. */
static fs_id root_of(struct fs_part *parts, fs_id id)
{
	while (parts[id].subnet != id)
		id = parts[id].subnet = parts[parts[id].subnet].subnet;
	return id;
}

static void unite(struct fs_part *parts, fs_id one, fs_id other)
{
	one = root_of(parts, one);
	other = root_of(parts, other);
	parts[FS_MAX(one, other)].subnet = FS_MIN(one, other);
}

static void meet_at(struct sorter *s, struct fs_map *parts, uint64_t key, fs_id id)
{
	fs_id other = fs_map_get(parts, key);

	if (other == FS_NONE)
		s->no_memory |= fs_map_put(parts, key, id) != 0;
	else
		unite(s->loader->parts, id, other);
}

/* iblinkinfo may know a neighbour by its LID and its name alone. */
static uint64_t named_lid_key(const struct fs_fabric *f, const struct fs_node *node)
{
	uint32_t lid = has_guid(node) ? f->ports[node->first_port].lid : (uint32_t)node->guid;

	return key_of(f, KEY_NAMED_LID, fs_hash_string(node->name) + lid, 0);
}

enum join_step { JOIN_BY_GUID, LIST_LIDS, JOIN_BY_LID, JOIN_STEPS };

static void join_part(struct sorter *s, struct fs_map *parts, fs_id id, enum join_step step)
{
	const struct fs_fabric *f = &s->loader->parts[id].fabric;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		uint64_t port_guid = f->ports[node->first_port].guid;
		bool is_switch = node->type == FS_SWITCH && has_guid(node);

		if (step == JOIN_BY_GUID && is_switch) {
			meet_at(s, parts, key_of(f, KEY_SWITCH, node->guid, 0), id);
			meet_at(s, parts, key_of(f, KEY_SWITCH, port_guid ?: node->guid, 0), id);
		} else if (step == LIST_LIDS && is_switch) {
			s->no_memory |= fs_claim_key(parts, named_lid_key(f, node),
						     root_of(s->loader->parts, id)) != 0;
		} else if (step == JOIN_BY_LID && !has_guid(node)) {
			fs_id other = fs_map_get(parts, named_lid_key(f, node));

			if (other < FS_SEVERAL)
				unite(s->loader->parts, id, other);
		}
	}
}

static void join_switched_parts(struct sorter *s)
{
	struct fs_part *parts = s->loader->parts;
	struct fs_map part_by_key = { 0 };

	for (fs_id id = 0; id < s->loader->count; id++)
		parts[id].subnet = is_switched(&parts[id]) ? id : FS_NONE;
	for (enum join_step step = 0; step < JOIN_STEPS && s->loader->count > 1; step++)
		for (fs_id id = 0; id < s->loader->count; id++)
			if (parts[id].subnet != FS_NONE)
				join_part(s, &part_by_key, id, step);
	fs_map_free(&part_by_key);
	for (fs_id id = 0; id < s->loader->count; id++)
		if (parts[id].subnet != FS_NONE)
			parts[id].subnet = parts[id].subnet == id ? s->g->count++
								  : parts[parts[id].subnet].subnet;
}

/* The common case, which needs no index. */
static bool is_one_subnet(const struct sorter *s)
{
	const struct fs_loader *loader = s->loader;
	unsigned technology = 0, switchless = 0;
	bool has_content = loader->loose.count;

	for (const struct fs_part *part = loader->parts; part < loader->parts + loader->count;
	     part++) {
		if (part->only_names)
			continue;
		if (technology && technology != part->fabric.technology)
			return false;
		technology = part->fabric.technology;
		switchless += fs_part_is_topology(part) && part->subnet == FS_NONE;
		has_content |= part->fabric.node_count > 0;
	}
	return s->g->count + switchless <= 1 &&
	       (has_content || !(loader->site.host_count || loader->site.switch_count));
}

static void claim(struct sorter *s, uint64_t key, fs_id subnet)
{
	s->no_memory |= fs_claim_key(&s->subnet_by_key, key, subnet) != 0;
}

static void index_part(struct sorter *s, const struct fs_part *part)
{
	const struct fs_fabric *f = &part->fabric;

	s->no_memory |=
		fs_paths_claim(&s->g->places, part->source, f->technology, part->subnet) != 0;
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		if (has_guid(node))
			claim(s,
			      key_of(f, node->type == FS_SWITCH ? KEY_SWITCH : KEY_ADAPTER,
				     node->guid, 0),
			      part->subnet);
		fs_for_each_port(port, f, node) {
			if (!fs_port_is_end(f, port))
				continue;
			if (port->guid)
				claim(s, key_of(f, KEY_PORT_GUID, port->guid, 0), part->subnet);
			if (port->lid)
				claim(s, key_of(f, KEY_LID, port->lid, part->subnet), part->subnet);
			if (port->num && port->peer != FS_NONE)
				claim(s, key_of(f, KEY_PORT, node->guid, port->num), part->subnet);
		}
	}
}

/* The two ports of an adapter may be in two subnets. FS_NONE if no one subnet has the port. */
static fs_id home_of(const struct sorter *s, const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);
	uint64_t stand_in = node->flags & FS_NODE_BY_PORT_GUID ? node->guid : 0;
	const uint64_t keys[] = {
		key_of(f, KEY_SWITCH, node->guid, 0),
		key_of(f, KEY_PORT_GUID, port->guid ?: stand_in, 0),
		key_of(f, KEY_PORT, node->guid, port->num),
		key_of(f, KEY_ADAPTER, node->guid, 0),
	};

	for (size_t i = 0; i < FS_COUNT(keys) && has_guid(node); i++) {
		fs_id subnet = fs_map_get(&s->subnet_by_key, keys[i]);

		if (subnet < FS_SEVERAL)
			return subnet;
	}
	return FS_NONE;
}

/* How many of a part's ports each subnet has. */
struct tally {
	uint32_t ports[FS_MAX_SUBNETS];
	bool has_switch[FS_MAX_SUBNETS];
	fs_id most; /* FS_NONE if no subnet has any */
	bool has_guids;
};

static void count_homes(const struct sorter *s, const struct fs_fabric *f, struct tally *tally)
{
	*tally = (struct tally){ .most = FS_NONE };
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		bool is_switch = fs_port_on_switch(f, port);

		if (is_switch ? port->num : !(port->flags & FS_PORT_PRESENT))
			continue;
		fs_id subnet = home_of(s, f, port);

		tally->has_guids |= has_guid(fs_port_node(f, port));
		if (subnet == FS_NONE)
			continue;
		tally->ports[subnet]++;
		tally->has_switch[subnet] |= is_switch;
		if (tally->most == FS_NONE || tally->ports[subnet] > tally->ports[tally->most])
			tally->most = subnet;
	}
}

/* An adapter that was moved since must not make it seem that its new subnet was read too. */
static bool gets_share(const struct tally *tally, fs_id subnet)
{
	return subnet != FS_NONE && tally->ports[subnet] &&
	       (tally->has_switch[subnet] || !tally->has_switch[tally->most]);
}

static void copy_port(struct fs_fabric *share, const struct fs_fabric *f,
		      const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);
	fs_id id = fs_fabric_add_node(share, node->guid, node->type, node->num_ports);

	if (id == FS_NONE)
		return;
	fs_id first_port = share->nodes[id].first_port;

	share->nodes[id] = *node;
	share->nodes[id].first_port = first_port;
	struct fs_port *copy =
		port->flags & FS_PORT_PRESENT ? fs_fabric_add_port(share, id, port->num) : NULL;

	if (!copy)
		return;
	fs_port_take_content(copy, port);
	copy->flags = port->flags & ~FS_PORT_FROM;
}

/* The share points into the part's arena. What no subnet has goes to the one that has most. */
static void fill_share(const struct sorter *s, struct fs_part *share, const struct fs_fabric *f,
		       const struct tally *tally)
{
	share->fabric = (struct fs_fabric){ .technology = f->technology,
					    .content = f->content,
					    .time = f->time,
					    .growth_ms = f->growth_ms };
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!(port->flags & FS_PORT_PRESENT) && !fs_port_on_switch(f, port))
			continue;
		fs_id home = home_of(s, f, fs_port_end(f, port));

		if (share->subnet == (gets_share(tally, home) ? home : tally->most))
			copy_port(&share->fabric, f, port);
	}
	for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++)
		if (!gap->guid || fs_fabric_node(&share->fabric, gap->guid) != FS_NONE)
			fs_fabric_add_gap(&share->fabric, *gap);
}

/* One file may hold the counters or the tables of several subnets. */
static int divide(struct sorter *s, fs_id id, const struct tally *tally, struct fs_error *err)
{
	struct fs_loader *loader = s->loader;
	int status = 0;

	for (fs_id subnet = 0; subnet < s->g->count && !status; subnet++) {
		if (!gets_share(tally, subnet))
			continue;
		struct fs_part *share = FS_APPEND(loader->parts, loader->count);

		if (!share || !(share->source = strdup(loader->parts[id].source)))
			return fs_fail_memory(err);
		share->rank = loader->parts[id].rank;
		share->subnet = subnet;
		s->has_reading[subnet] = true;
		fill_share(s, share, &loader->parts[id].fabric, tally);
		status = fs_fabric_finish(&share->fabric, err);
	}
	fs_arena_adopt(&loader->site.arena, &loader->parts[id].fabric.arena);
	fs_fabric_free(&loader->parts[id].fabric);
	loader->parts[id].rank = FS_RANK_SITE; /* nothing is left of it to place or to name */
	return status;
}

static bool has_a_lid(const struct sorter *s, fs_id subnet, const struct fs_fabric *f)
{
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (fs_map_get(&s->subnet_by_key,
			       key_of(f, KEY_LID, (uint32_t)node->guid, subnet)) != FS_NONE)
			return true;
	return false;
}

/* FS_SEVERAL if the LIDs do not tell. */
static fs_id home_by_lids(const struct sorter *s, const struct fs_part *part)
{
	const struct fs_fabric *f = &part->fabric;
	fs_id found = fs_paths_nearest(&s->g->places, part->source, f->technology);

	if (found != FS_NONE)
		return !f->node_count || has_a_lid(s, found, f) ? found : FS_NONE;
	for (fs_id subnet = 0; subnet < s->g->count; subnet++)
		if (!f->node_count || has_a_lid(s, subnet, f))
			found = found == FS_NONE && f->node_count ? subnet : FS_SEVERAL;
	return found;
}

static int place_reading(struct sorter *s, fs_id id, struct fs_error *err)
{
	struct fs_part *part = &s->loader->parts[id];
	struct tally tally;

	count_homes(s, &part->fabric, &tally);
	for (fs_id subnet = 0; subnet < s->g->count; subnet++)
		if (subnet != tally.most && gets_share(&tally, subnet))
			return divide(s, id, &tally, err);
	part->subnet = tally.has_guids ? tally.most : home_by_lids(s, part);
	if (part->subnet < FS_SEVERAL)
		s->has_reading[part->subnet] = true;
	return 0;
}

/* Beside other readings of a subnet, one of a node that is gone is that subnet's conflict. */
static void settle_stranger(struct sorter *s, struct fs_part *part)
{
	struct fs_site *site = &s->loader->site;
	const struct fs_fabric *f = &part->fabric;
	fs_id near = fs_paths_nearest(&s->g->places, part->source, f->technology);
	bool is_unclear = part->subnet == FS_SEVERAL;
	bool is_void =
		!f->node_count && (part->rank == FS_RANK_SNAPSHOT || part->rank >= FS_RANK_LOOSE);

	part->subnet = near != FS_NONE && s->has_reading[near] && f->node_count ? near : FS_NONE;
	if (part->subnet != FS_NONE)
		return;
	for (const struct fs_gap *gap = f->gaps; !f->node_count && gap < f->gaps + f->gap_count;
	     gap++)
		fs_site_gap(site, gap->kind, gap->topic, "%s", gap->text);
	if (is_void)
		return;
	const char *why = "none of its nodes is in a subnet; add that subnet's topology";

	if (!f->node_count && !is_unclear)
		why = "it describes no node";
	else if (!f->node_count)
		why = "it names no node, so it could be of any subnet; put it in a folder with its "
		      "subnet's topology";
	else if (is_unclear)
		why = "it gives only LIDs, which several subnets have; put it in a folder with its "
		      "subnet's topology";
	fs_site_gap(site, FS_GAP_UNREAD, FS_TOPIC_FILES, "%s was not used: %s", part->source, why);
}

static int refuse_many(struct fs_error *err)
{
	return fs_fail(err, -E2BIG, "the input holds more than %d subnets", FS_MAX_SUBNETS);
}

/* Adapters that are cabled to each other, or to nothing. */
static int place_switchless(struct sorter *s, struct fs_part *part, struct fs_error *err)
{
	struct tally tally;

	count_homes(s, &part->fabric, &tally);
	if (tally.most == FS_NONE && s->g->count == FS_MAX_SUBNETS)
		return refuse_many(err);
	part->subnet = tally.most == FS_NONE ? s->g->count++ : tally.most;
	index_part(s, part);
	return 0;
}

/* Counters can be judged without a topology, so those of a technology that has none stay together.
 */
static void group_without_topology(struct sorter *s, unsigned technology)
{
	struct fs_part *parts = s->loader->parts, *end = parts + s->loader->count;
	bool has_counters = false;

	for (const struct fs_part *part = parts; part < end; part++) {
		if (part->only_names || part->fabric.technology != technology)
			continue;
		if (part->subnet != FS_NONE)
			return;
		has_counters |= part->fabric.node_count && part->fabric.content & FS_HAS_COUNTERS;
	}
	if (!has_counters || s->g->count == FS_MAX_SUBNETS)
		return;
	for (struct fs_part *part = parts; part < end; part++)
		if (!part->only_names && part->fabric.technology == technology)
			part->subnet = s->g->count;
	s->g->count++;
}

static int place_the_rest(struct sorter *s, struct fs_error *err)
{
	struct fs_loader *loader = s->loader;
	uint32_t count = loader->count;
	int status = 0;

	for (fs_id id = 0; id < count; id++)
		if (loader->parts[id].subnet != FS_NONE)
			index_part(s, &loader->parts[id]);
	for (fs_id id = 0; id < count && !status; id++)
		if (loader->parts[id].subnet == FS_NONE && fs_part_is_topology(&loader->parts[id]))
			status = place_switchless(s, &loader->parts[id], err);
	for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++)
		group_without_topology(s, technology);
	for (fs_id id = 0; id < count && !status; id++)
		if (loader->parts[id].subnet == FS_NONE && !loader->parts[id].only_names)
			status = place_reading(s, id, err);
	for (fs_id id = 0; id < count && !status; id++)
		if (loader->parts[id].subnet >= FS_SEVERAL && !loader->parts[id].only_names)
			settle_stranger(s, &loader->parts[id]);
	return status;
}

int fs_group_parts(struct fs_grouping *grouping, struct fs_error *err)
{
	struct sorter s = { grouping, grouping->loader };

	join_switched_parts(&s);
	if (s.no_memory)
		return fs_fail_memory(err);
	if (grouping->count > FS_MAX_SUBNETS)
		return refuse_many(err);
	grouping->is_whole = is_one_subnet(&s);
	if (grouping->is_whole) {
		for (fs_id id = 0; id < s.loader->count; id++)
			s.loader->parts[id].subnet = 0;
		grouping->count = 1;
		return 0;
	}
	int status = place_the_rest(&s, err);

	fs_map_free(&s.subnet_by_key);
	return s.no_memory ? fs_fail_memory(err) : status;
}

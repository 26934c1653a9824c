#include "shape/shape.h"

#include <math.h>
#include <stdlib.h>

#include "util/array.h"

fs_id *fs_shape_node_array(struct fs_shape *shape)
{
	fs_id *array = FS_NEW(&shape->arena, fs_id, shape->f->node_count + 1);

	if (array)
		memset(array, 0xff, shape->f->node_count * sizeof(*array));
	return array;
}

void fs_shape_note(struct fs_shape *shape, struct fs_stray_link stray)
{
	if (FS_APPEND(shape->strays, shape->stray_count))
		shape->strays[shape->stray_count - 1] = stray;
	else
		shape->arena.failed = true;
}

static void find_chassis(struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	struct fs_map first_of = { 0 };

	for (fs_id id = 0; id < f->node_count; id++) {
		if (f->nodes[id].type != FS_SWITCH || !f->nodes[id].system_guid)
			continue;
		fs_id first = fs_map_get(&first_of, f->nodes[id].system_guid);

		if (first == FS_NONE) {
			shape->arena.failed |=
				fs_map_put(&first_of, f->nodes[id].system_guid, id) != 0;
			continue;
		}
		if (shape->chassis[first] == FS_NONE)
			shape->chassis[first] = shape->chassis_count++;
		shape->chassis[id] = shape->chassis[first];
	}
	fs_map_free(&first_of);
}

static double ratio(const struct fs_shape_tier *t)
{
	if (t->up_gbps > 0 && t->down_gbps > 0)
		return t->down_gbps / t->up_gbps;
	return t->uplinks ? (double)t->downlinks / t->uplinks : 0;
}

static void measure_switch(struct fs_shape *shape, fs_id id)
{
	const struct fs_fabric *f = shape->f;
	unsigned level = shape->tiers->of_node[id];
	struct fs_shape_tier own = { 0 }, *tier = &shape->tier[level];

	fs_for_each_port(port, f, &f->nodes[id]) {
		if (port->peer == FS_NONE || port->flags & FS_PORT_JOINS_PAIR ||
		    !shape->tiers->is_tree)
			continue;
		fs_id far = f->ports[port->peer].node;

		if (shape->tiers->of_node[far] > level) {
			own.uplinks++;
			own.up_gbps += fs_link_gbps(f, port);
		} else if (f->nodes[far].flags & FS_NODE_AGGREGATION) {
			continue;
		} else if (shape->tiers->of_node[far] < level) {
			own.downlinks++;
			own.down_gbps += fs_link_gbps(f, port);
		} else if (far > id) {
			fs_shape_note(shape,
				      (struct fs_stray_link){ FS_STRAY_LEVEL, fs_port_id(f, port),
							      FS_NONE, FS_NONE });
		}
	}
	tier->switches++;
	tier->uplinks += own.uplinks;
	tier->downlinks += own.downlinks;
	tier->up_gbps += own.up_gbps;
	tier->down_gbps += own.down_gbps;
	tier->worst = FS_MAX(tier->worst, ratio(&own));
	tier->oversubscription = ratio(tier);
}

/* A switch with few uplinks by design has no say in the pattern. It joins the group above it. */
static void group_small_switches(struct fs_shape *shape, unsigned level, fs_id *group)
{
	const struct fs_fabric *f = shape->f;

	for (fs_id id = 0; id < f->node_count; id++) {
		if (shape->tiers->of_node[id] != level || !fs_role_is_small(&shape->roles, id))
			continue;
		fs_for_each_port(port, f, &f->nodes[id])
			if (group[id] == FS_NONE && fs_tiers_is_uplink(shape->tiers, f, port))
				group[id] = group[f->ports[port->peer].node];
	}
}

static void group_tiers(struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	struct fs_layer_link *links = calloc(f->link_count + 1, sizeof(*links));

	shape->arena.failed |= !links;
	for (unsigned level = 1; level < FS_MIN(shape->tiers->count, FS_MOST_TIERS); level++) {
		fs_id *group = level == 1 ? shape->pod : fs_shape_node_array(shape);
		uint32_t count = 0;

		if (shape->arena.failed)
			break;
		for (fs_id id = 0; id < f->node_count; id++) {
			if (shape->tiers->of_node[id] != level ||
			    fs_role_is_small(&shape->roles, id))
				continue;
			fs_for_each_port(port, f, &f->nodes[id])
				if (fs_tiers_is_uplink(shape->tiers, f, port))
					links[count++] = (struct fs_layer_link){
						id, f->ports[port->peer].node, fs_port_id(f, port)
					};
		}
		shape->groups[level] = group;
		shape->group_counts[level] = fs_shape_group_layer(shape, links, count, group);
		group_small_switches(shape, level, group);
	}
	shape->pod_count = shape->group_counts[1];
	free(links);
}

static fs_id upper_node(const struct fs_shape *shape, const struct fs_stray_link *stray)
{
	return shape->f->ports[shape->f->ports[stray->port].peer].node;
}

/* Whether `a` belongs where `b` is plugged in. */
static bool belongs_at(const struct fs_shape *shape, const struct fs_stray_link *a,
		       const struct fs_stray_link *b)
{
	if (a->kind == FS_STRAY_RAIL && a->wanted == FS_NONE)
		return shape->rail[shape->f->ports[a->port].node] ==
		       shape->rail[upper_node(shape, b)];
	return a->wanted == upper_node(shape, b);
}

static void pair_swaps(struct fs_shape *shape)
{
	enum { REACH = 1024 };
	struct fs_stray_link *all = shape->strays;

	for (uint32_t i = 0; i < shape->stray_count; i++)
		for (uint32_t j = i + 1; j < FS_MIN(shape->stray_count, i + REACH); j++) {
			if (all[i].swap != FS_NONE || all[j].swap != FS_NONE ||
			    !belongs_at(shape, &all[i], &all[j]) ||
			    !belongs_at(shape, &all[j], &all[i]))
				continue;
			all[i].swap = j;
			all[j].swap = i;
		}
}

/* As when only the hosts were read. */
static bool are_only_leaves_known(const struct fs_shape *shape)
{
	return fs_technology(shape->f->technology)->is_read_by_device && shape->tiers->count == 1 &&
	       shape->tier[1].switches > 1;
}

static int find_for_switches(struct fs_shape *shape, const struct fs_fabric *f,
			     const struct fs_tiers *tiers)
{
	*shape = (struct fs_shape){ f, tiers };
	shape->tier = FS_NEW(&shape->arena, struct fs_shape_tier, tiers->count + 2);
	shape->pod = fs_shape_node_array(shape);
	shape->chassis = fs_shape_node_array(shape);
	shape->rail = fs_shape_node_array(shape);
	shape->unit = fs_shape_node_array(shape);
	if (shape->arena.failed || fs_hosts_build(&shape->hosts, f) ||
	    fs_roles_find(&shape->roles, f, tiers, &shape->arena))
		return -ENOMEM;
	find_chassis(shape);
	for (fs_id id = 0; id < f->node_count; id++)
		if (tiers->of_node[id])
			measure_switch(shape, id);
	if (tiers->count == 1 && shape->tier[1].switches == 1)
		shape->kind = FS_SHAPE_ONE_SWITCH;
	if (tiers->is_tree) {
		shape->kind = FS_SHAPE_FAT_TREE;
		group_tiers(shape);
		fs_shape_find_rails(shape);
	} else if (are_only_leaves_known(shape)) {
		fs_shape_find_rails(shape);
		shape->kind = FS_SHAPE_OTHER;
	} else {
		fs_shape_find_short_cuts(shape);
	}
	if (!shape->arena.failed)
		pair_swaps(shape);
	return shape->arena.failed ? -ENOMEM : 0;
}

static fs_id *for_each_chip(struct fs_shape *shape, const fs_id *by_switch)
{
	fs_id *by_chip = fs_shape_node_array(shape);

	for (fs_id id = 0; by_chip && id < shape->f->node_count; id++)
		by_chip[id] = by_switch[shape->cables->cabling.stands_for[id]];
	return by_chip;
}

static int find_for_chips(struct fs_shape *shape, const struct fs_fabric *f,
			  const struct fs_tiers *tiers)
{
	struct fs_cable_shape *cables = calloc(1, sizeof(*cables));

	*shape = (struct fs_shape){ .f = f, .tiers = tiers, .cables = cables };
	if (!cables || fs_cabling_init(&cables->cabling, f, NULL) ||
	    fs_tiers_find(&cables->tiers, cables->cabling.f) ||
	    find_for_switches(&cables->shape, cables->cabling.f, &cables->tiers))
		return -ENOMEM;
	*shape = cables->shape;
	shape->f = f;
	shape->tiers = tiers;
	shape->cables = cables;
	shape->arena = (struct fs_arena){ 0 };
	shape->pod = for_each_chip(shape, shape->pod);
	shape->rail = for_each_chip(shape, shape->rail);
	shape->unit = for_each_chip(shape, shape->unit);
	shape->roles.of_node = for_each_chip(shape, shape->roles.of_node);
	return shape->arena.failed ? -ENOMEM : 0;
}

int fs_shape_find(struct fs_shape *shape, const struct fs_fabric *f, const struct fs_tiers *tiers)
{
	return f->planes ? find_for_chips(shape, f, tiers) : find_for_switches(shape, f, tiers);
}

static void free_parts(struct fs_shape *shape)
{
	fs_hosts_free(&shape->hosts);
	fs_arena_free(&shape->arena);
	free(shape->strays);
}

void fs_shape_free(struct fs_shape *shape)
{
	if (shape->cables) {
		free_parts(&shape->cables->shape);
		fs_tiers_free(&shape->cables->tiers);
		fs_cabling_free(&shape->cables->cabling);
		free(shape->cables);
		fs_arena_free(&shape->arena);
	} else {
		free_parts(shape);
	}
	*shape = (struct fs_shape){ 0 };
}

static bool is_tree(const struct fs_shape *shape)
{
	return shape->kind >= FS_SHAPE_FAT_TREE;
}

#define BARELY_CABLED_SHARE 0.02

/* A switch or two that have lost most of their cables rank above the top, but make no tier. */
static void tiers_text(struct fs_out *out, const struct fs_shape *shape)
{
	unsigned top = 2, beyond = 0;

	while (top < shape->tiers->count &&
	       shape->tier[top].uplinks > BARELY_CABLED_SHARE * shape->tier[top].downlinks)
		top++;
	for (unsigned level = 1; level <= shape->tiers->count; level++) {
		if (level > top)
			beyond += shape->tier[level].switches;
		else
			fs_out_printf(out, "%s%u", level == 1 ? ", tiers of " : " + ",
				      shape->tier[level].switches);
	}
	fs_out_str(out, " switches");
	if (beyond)
		fs_out_printf(out, " (and %u barely cabled)", beyond);
	for (unsigned level = 1; level < top; level++) {
		double rounded = round(shape->tier[level].oversubscription * 100) / 100;

		fs_out_str(out, level == 1 ? ", oversubscription " : " and ");
		if (rounded > 0)
			fs_out_printf(out, "%g:1", rounded);
		else
			fs_out_str(out, "none");
	}
}

void fs_shape_text(struct fs_out *out, const struct fs_shape *shape)
{
	static const char *const words[] = { "no tree", "one switch", "fat tree",
					     "rail-optimised fat tree" };

	fs_out_printf(out, "Shape: %s", words[shape->kind]);
	if (shape->rail_count)
		fs_out_printf(out, ", %u rails", shape->rail_count);
	if (shape->pod_count > 1)
		fs_out_printf(out, ", %u pods", shape->pod_count);
	if (is_tree(shape))
		tiers_text(out, shape);
	fs_out_char(out, '\n');
}

void fs_shape_json(struct fs_json *json, const struct fs_shape *shape)
{
	static const char *const kinds[] = { "other", "one-switch", "fat-tree", "rail-optimised" };

	fs_json_object(json, "shape");
	fs_json_string(json, "kind", kinds[shape->kind]);
	fs_json_uint(json, "hosts", shape->hosts.count);
	fs_json_uint(json, "pods", shape->pod_count);
	fs_json_uint(json, "chassis", shape->chassis_count);
	fs_json_array(json, "rails");
	for (uint32_t i = 0; i < shape->rail_count; i++)
		fs_json_string(json, NULL, shape->rail_names[i]);
	fs_json_end(json);
	fs_json_array(json, "tiers");
	for (unsigned level = 1; is_tree(shape) && level <= shape->tiers->count; level++) {
		const struct fs_shape_tier *tier = &shape->tier[level];

		fs_json_object(json, NULL);
		fs_json_uint(json, "tier", level);
		fs_json_uint(json, "switches", tier->switches);
		fs_json_uint(json, "downlinks", tier->downlinks);
		fs_json_uint(json, "uplinks", tier->uplinks);
		if (tier->uplinks) {
			fs_json_double(json, "oversubscription", tier->oversubscription);
			fs_json_double(json, "worst_oversubscription", tier->worst);
		}
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

/* In a rail-optimised fabric, each leaf takes the same adapter of all its hosts. */
#include <stdio.h>
#include <stdlib.h>

#include "shape/shape.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_DEVICES = 256 };
/* A leaf carries a rail if so many of its adapters, and such a share, have one device name. */
enum { MIN_ADAPTERS = 2 };
#define LEAF_SHARE 0.6
/* A fabric has rails if this share of the adapters of hosts with several are on such leaves. */
#define FABRIC_SHARE 0.75
/* Two leaves are a pair beyond doubt if so many more hosts have both than have only one. */
enum { MIN_LEAD = 2 };
enum { FEW_STRAYS = 4 };
#define DESIGN_SHARE 0.1

struct rails {
	struct fs_shape *shape;
	const struct fs_fabric *f;
	const char *names[MAX_DEVICES];
	uint32_t name_count;
	fs_id *device; /* by node: an adapter's name, or the one that most on a leaf have */
};

/* An adapter's first port that leads to a leaf, or NULL. */
static const struct fs_port *leaf_port(const struct fs_shape *shape, fs_id adapter)
{
	fs_for_each_port(port, shape->f, &shape->f->nodes[adapter]) {
		if (port->peer != FS_NONE &&
		    shape->tiers->of_node[shape->f->ports[port->peer].node] == 1)
			return port;
		/* A bond's next member leads to the other leaf of a pair, and would seem astray. */
		if (port->ethernet && port->ethernet->lag)
			break;
	}
	return NULL;
}

static fs_id leaf_of(const struct fs_shape *shape, fs_id adapter)
{
	const struct fs_port *port = leaf_port(shape, adapter);

	return port ? shape->f->ports[port->peer].node : FS_NONE;
}

/* One vendor's scripts call HCA-2 what the kernel calls mlx5_1. */
static fs_id device_number(struct rails *r, fs_id adapter)
{
	struct fs_span span = fs_node_device(&r->f->nodes[adapter]);
	const char *at = span.text;
	uint64_t number;
	char name[64]; /* a node description is no longer */

	if (!span.length || span.length >= (int)sizeof(name))
		return FS_NONE;
	if (fs_scan_words(&at, "HCA-") && fs_scan_decimal(&at, &number) && number)
		snprintf(name, sizeof(name), "mlx5_%u", (unsigned)number - 1);
	else
		snprintf(name, sizeof(name), "%.*s", span.length, span.text);
	for (uint32_t i = 0; i < r->name_count; i++)
		if (!strcmp(r->names[i], name))
			return i;
	if (r->name_count == MAX_DEVICES ||
	    !(r->names[r->name_count] = fs_arena_strdup(&r->shape->arena, name)))
		return FS_NONE;
	return r->name_count++;
}

/* Only hosts with several adapters, each under a name of its own, tell anything. */
static uint32_t name_adapters(struct rails *r)
{
	const struct fs_hosts *hosts = &r->shape->hosts;
	uint32_t named = 0;

	for (const struct fs_host *host = hosts->items; host < hosts->items + hosts->count;
	     host++) {
		for (uint32_t i = 0; host->adapter_count > 1 && i < host->adapter_count; i++) {
			fs_id adapter = host->adapters[i];

			if (!fs_host_repeats_name(r->f, host, i) && leaf_port(r->shape, adapter))
				r->device[adapter] = device_number(r, adapter);
			named += r->device[adapter] != FS_NONE;
		}
	}
	return named;
}

/* Returns how many of the leaf's adapters are on its rail; 0 if it has none. */
static uint32_t name_leaf(struct rails *r, fs_id leaf)
{
	uint32_t counts[MAX_DEVICES] = { 0 }, total = 0, best = 0;

	fs_for_each_port(port, r->f, &r->f->nodes[leaf]) {
		fs_id far = port->peer == FS_NONE ? leaf : r->f->ports[port->peer].node;

		if (r->f->nodes[far].type != FS_ADAPTER || r->device[far] == FS_NONE)
			continue;
		total++;
		if (++counts[r->device[far]] > counts[best])
			best = r->device[far];
	}
	if (counts[best] < FS_MIN(total, MIN_ADAPTERS) ||
	    fs_share(counts[best], total) < LEAF_SHARE)
		return 0;
	r->device[leaf] = best;
	return counts[best];
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void number_rails(struct rails *r, const bool *is_rail)
{
	struct fs_shape *shape = r->shape;
	fs_id rail_of[MAX_DEVICES];

	for (uint32_t i = 0; i < r->name_count; i++)
		if (is_rail[i])
			shape->rail_names[shape->rail_count++] = r->names[i];
	FS_SORT(shape->rail_names, shape->rail_count, compare_names);
	for (uint32_t i = 0; i < r->name_count; i++) {
		rail_of[i] = FS_NONE;
		for (uint32_t rail = 0; rail < shape->rail_count; rail++)
			if (shape->rail_names[rail] == r->names[i])
				rail_of[i] = rail;
	}
	for (fs_id id = 0; id < r->f->node_count; id++)
		if (r->device[id] != FS_NONE)
			shape->rail[id] = rail_of[r->device[id]];
}

/* The kernel numbers adapters as it finds them, so one that is lacking shifts the others. */
static bool keeps_order(const struct fs_shape *shape, const struct fs_host *host)
{
	fs_id last = FS_NONE;

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_id leaf = leaf_of(shape, host->adapters[i]);

		if (leaf == FS_NONE || shape->rail[leaf] == FS_NONE)
			continue;
		if (last != FS_NONE && shape->rail[leaf] <= last)
			return false;
		last = shape->rail[leaf];
	}
	return true;
}

static bool on_wrong_rail(const struct fs_shape *shape, fs_id adapter)
{
	fs_id leaf = leaf_of(shape, adapter);

	return leaf != FS_NONE && shape->rail[adapter] != FS_NONE && shape->rail[leaf] != FS_NONE &&
	       shape->rail[adapter] != shape->rail[leaf];
}

/* Units are the hosts that share their leaves. A host's first adapter stands for it. */
static void find_units(struct rails *r)
{
	struct fs_shape *shape = r->shape;
	const struct fs_hosts *hosts = &shape->hosts;
	struct fs_layer_link *links = FS_NEW(&shape->arena, struct fs_layer_link, r->f->node_count);
	uint32_t count = 0;

	for (const struct fs_host *host = hosts->items; links && host < hosts->items + hosts->count;
	     host++)
		for (uint32_t i = 0; i < host->adapter_count; i++) {
			fs_id adapter = host->adapters[i];

			if (shape->rail[adapter] != FS_NONE && !on_wrong_rail(shape, adapter))
				links[count++] = (struct fs_layer_link){
					host->adapters[0], leaf_of(shape, adapter),
					fs_port_id(r->f, leaf_port(shape, adapter))
				};
		}
	fs_shape_group_layer(shape, links, count, shape->unit);
	for (const struct fs_host *host = hosts->items; host < hosts->items + hosts->count; host++)
		for (uint32_t i = 1; i < host->adapter_count; i++)
			shape->unit[host->adapters[i]] = shape->unit[host->adapters[0]];
}

/* The host's two adapters that are on their rails; false if it has more or fewer. */
static bool two_adapters(const struct fs_shape *shape, const struct fs_host *host, fs_id pair[2])
{
	unsigned count = 0;

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_id adapter = host->adapters[i];

		if (shape->rail[adapter] == FS_NONE || leaf_of(shape, adapter) == FS_NONE ||
		    shape->rail[adapter] != shape->rail[leaf_of(shape, adapter)])
			continue;
		if (count < 2)
			pair[count] = adapter;
		count++;
	}
	return count == 2;
}

/* How far the host's name is, in the order of names, from those of the hosts beside its port. */
static long distance_to_neighbours(const struct fs_shape *shape, fs_id adapter)
{
	const struct fs_port *port = fs_port_peer(shape->f, leaf_port(shape, adapter));
	long nearest = shape->hosts.count;

	fs_for_each_port(other, shape->f, fs_port_node(shape->f, port)) {
		fs_id host = other->peer == FS_NONE || other == port
				     ? FS_NONE
				     : shape->hosts.of_node[shape->f->ports[other->peer].node];

		if (host != FS_NONE)
			nearest = FS_MIN(nearest, labs((long)host - shape->hosts.of_node[adapter]) +
							  labs(other - port));
	}
	return nearest;
}

/* With two rails no host has a majority of its own, so each leaf's hosts vote for its partner. */
static void pair_leaves(struct fs_shape *shape)
{
	const struct fs_hosts *hosts = &shape->hosts;
	fs_id *partner = fs_shape_node_array(shape), pair[2];
	uint32_t *lead = FS_NEW(&shape->arena, uint32_t, shape->f->node_count + 1);

	if (shape->arena.failed)
		return;
	for (const struct fs_host *host = hosts->items; host < hosts->items + hosts->count;
	     host++) {
		for (int side = 0; side < 2 && two_adapters(shape, host, pair); side++) {
			fs_id leaf = leaf_of(shape, pair[side]),
			      other = leaf_of(shape, pair[!side]);

			partner[leaf] = lead[leaf] ? partner[leaf] : other;
			lead[leaf] += partner[leaf] == other ? 1 : -1;
		}
	}
	for (fs_id id = 0; id < shape->f->node_count; id++) {
		bool is_mutual = partner[id] != FS_NONE && lead[id] && partner[partner[id]] == id;

		if (shape->tiers->of_node[id] && shape->rail[id] != FS_NONE)
			shape->unit[id] = is_mutual ? FS_MIN(id, partner[id]) : id;
	}
	for (const struct fs_host *host = hosts->items; host < hosts->items + hosts->count;
	     host++) {
		bool first_strays =
			host->adapter_count > 1 && on_wrong_rail(shape, host->adapters[0]);
		fs_id home = leaf_of(shape, host->adapters[first_strays]);

		if (two_adapters(shape, host, pair) &&
		    shape->unit[leaf_of(shape, pair[0])] != shape->unit[leaf_of(shape, pair[1])]) {
			bool stray = distance_to_neighbours(shape, pair[1]) >
				     distance_to_neighbours(shape, pair[0]);

			home = leaf_of(shape, pair[!stray]);
			if (lead[home] >= MIN_LEAD || lead[leaf_of(shape, pair[stray])] >= MIN_LEAD)
				fs_shape_note(
					shape,
					(struct fs_stray_link){
						FS_STRAY_UPLINK,
						fs_port_id(shape->f, leaf_port(shape, pair[stray])),
						partner[home], FS_NONE });
		}
		for (uint32_t i = 0; home != FS_NONE && i < host->adapter_count; i++)
			shape->unit[host->adapters[i]] = shape->unit[home];
	}
}

/* The members of a bond lead to a pair of leaves, which carry one rail. */
static void find_stray_members(struct fs_shape *shape, fs_id adapter)
{
	fs_id first = leaf_of(shape, adapter);

	if (first == FS_NONE || shape->rail[adapter] == FS_NONE)
		return;
	fs_for_each_port(port, shape->f, &shape->f->nodes[adapter]) {
		fs_id leaf = fs_port_far_switch(shape->f, port);

		if (port->ethernet && port->ethernet->lag && leaf != FS_NONE &&
		    shape->rail[leaf] != FS_NONE && shape->rail[leaf] != shape->rail[first] &&
		    shape->rail[leaf] != shape->rail[adapter])
			fs_shape_note(shape, (struct fs_stray_link){ FS_STRAY_RAIL,
								     fs_port_id(shape->f, port),
								     FS_NONE, FS_NONE });
	}
}

static void find_wrong_rails(struct fs_shape *shape)
{
	const struct fs_hosts *hosts = &shape->hosts;
	struct fs_map leaves = { 0 }; /* by unit and rail */

	for (fs_id id = 0; id < shape->f->node_count; id++)
		if (shape->tiers->of_node[id] && shape->unit[id] != FS_NONE)
			shape->arena.failed |=
				fs_map_put(&leaves,
					   (uint64_t)shape->unit[id] << 32 | shape->rail[id],
					   id) != 0;
	for (const struct fs_host *host = hosts->items; host < hosts->items + hosts->count;
	     host++) {
		for (uint32_t i = 0; i < host->adapter_count; i++)
			find_stray_members(shape, host->adapters[i]);
		if (keeps_order(shape, host))
			continue;
		for (const fs_id *at = host->adapters; at < host->adapters + host->adapter_count;
		     at++)
			if (on_wrong_rail(shape, *at))
				fs_shape_note(shape,
					      (struct fs_stray_link){
						      FS_STRAY_RAIL,
						      fs_port_id(shape->f, leaf_port(shape, *at)),
						      fs_map_get(&leaves,
								 (uint64_t)shape->unit[*at] << 32 |
									 shape->rail[*at]),
						      FS_NONE });
	}
	fs_map_free(&leaves);
}

/* Each adapter without a name is listed as a host, but on rails several of them make one. */
static uint32_t count_hosts(const struct fs_shape *shape, uint32_t rails)
{
	uint32_t named = 0;

	while (named < shape->hosts.count && shape->hosts.items[named].named)
		named++;
	return named + (shape->hosts.count - named) / rails;
}

void fs_shape_find_rails(struct fs_shape *shape)
{
	struct rails r = { shape, shape->f, .device = fs_shape_node_array(shape) };
	bool is_rail[MAX_DEVICES] = { false };
	uint32_t on_rail = 0, rails = 0;

	shape->rail_names = FS_NEW(&shape->arena, const char *, MAX_DEVICES);
	if (shape->arena.failed)
		return;
	uint32_t named = name_adapters(&r);

	for (fs_id id = 0; named && id < r.f->node_count; id++) {
		uint32_t count = shape->tiers->of_node[id] == 1 ? name_leaf(&r, id) : 0;

		on_rail += count;
		if (count >= 2 && !is_rail[r.device[id]]) {
			is_rail[r.device[id]] = true;
			rails++;
		}
	}
	if (rails < 2 || fs_share(on_rail, named) < FABRIC_SHARE ||
	    named < count_hosts(shape, rails))
		return;
	shape->kind = FS_SHAPE_RAILS;
	number_rails(&r, is_rail);
	uint32_t before = shape->stray_count;

	if (shape->rail_count == 2)
		pair_leaves(shape);
	else
		find_units(&r);
	/* So many hosts that cross between units are cabled so by design. */
	if (shape->stray_count - before > FS_MAX(FEW_STRAYS, DESIGN_SHARE * shape->hosts.count))
		shape->stray_count = before;
	find_wrong_rails(shape);
}

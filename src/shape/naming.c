#include "shape/naming.h"

#include <inttypes.h>

#include "finding/silence.h"
#include "model/adapters.h"
#include "util/scan.h"

int fs_naming_free(struct fs_naming *names)
{
	int status = names->arena.failed ? -ENOMEM : 0;

	fs_arena_free(&names->arena);
	fs_map_free(&names->name_counts);
	fs_tiers_free(&names->own_tiers);
	*names = (struct fs_naming){ 0 };
	return status;
}

const char *fs_naming_text(struct fs_naming *names, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = fs_arena_vprintf(&names->arena, format, args);

	va_end(args);
	return text ?: "";
}

static unsigned tier_of(struct fs_naming *names, fs_id id)
{
	if (!names->tiers) {
		names->tiers = &names->own_tiers;
		names->arena.failed |= fs_tiers_find(&names->own_tiers, names->f) != 0;
	}
	return names->arena.failed || !names->tiers->of_node ? 0 : names->tiers->of_node[id];
}

static uint64_t printed_key(struct fs_printed_name printed)
{
	return fs_mix(fs_hash(printed.name.text, printed.name.length)) +
	       fs_hash(printed.chip.text, printed.chip.length);
}

static void count_names(struct fs_naming *names)
{
	for (fs_id id = 0; id < names->f->node_count && !names->arena.failed; id++) {
		uint64_t key = printed_key(fs_printed_name(names->f->nodes[id].name));
		fs_id count = fs_map_get(&names->name_counts, key);

		if (fs_map_put(&names->name_counts, key, count == FS_NONE ? 1 : count + 1))
			names->arena.failed = true;
	}
}

/* Whether the node has a name that somebody gave it, and no other node has. */
static bool has_own_name(struct fs_naming *names, fs_id id)
{
	const struct fs_node *node = &names->f->nodes[id];

	if (!names->name_counts.count)
		count_names(names);
	return !fs_name_is_factory(node->name) &&
	       fs_map_get(&names->name_counts, printed_key(fs_printed_name(node->name))) == 1;
}

static const char *printed_text(struct fs_naming *names, fs_id id)
{
	return fs_printed_text(&names->arena, names->f->nodes[id].name) ?: "";
}

/* "" unless the neighbour is a host or a lower switch that people can find by its name. */
static const char *landmark(struct fs_naming *names, fs_id id, fs_id neighbour)
{
	const struct fs_node *node = &names->f->nodes[neighbour];
	struct fs_span host = fs_adapter_host(node);

	if (host.length && !fs_host_name_fault(host))
		return printed_text(names, neighbour);
	if (node->type == FS_SWITCH && tier_of(names, neighbour) < tier_of(names, id) &&
	    has_own_name(names, neighbour))
		return printed_text(names, neighbour);
	return "";
}

/*
 * Such as " (leaf of gpu12 mlx5_3)", or " (tier 2, over leaf07)". The adapter is named, since all
 * leaves of a rail fabric have the same hosts. If no neighbour has a name, it looks further down.
 */
static const char *what_is_below(struct fs_naming *names, fs_id top)
{
	const struct fs_fabric *f = names->f;

	for (fs_id id = top, lower; id != FS_NONE; id = lower) {
		lower = FS_NONE;
		fs_for_each_port(port, f, &f->nodes[id]) {
			if (port->peer == FS_NONE)
				continue;
			fs_id neighbour = f->ports[port->peer].node;
			bool is_switch = f->nodes[neighbour].type == FS_SWITCH;
			const char *name = landmark(names, id, neighbour);

			if (*name && id == top && !is_switch)
				return fs_naming_text(names, " (leaf of %s)", name);
			if (*name)
				return fs_naming_text(names, " (tier %u, over %s)",
						      tier_of(names, top), name);
			if (lower == FS_NONE && is_switch &&
			    tier_of(names, neighbour) < tier_of(names, id))
				lower = neighbour;
		}
	}
	return "";
}

const char *fs_name_node(struct fs_naming *names, fs_id id)
{
	const struct fs_node *node = &names->f->nodes[id];

	if (node->key && !has_own_name(names, id))
		return fs_naming_text(names, "%s%s%s", node->name, *node->name ? " " : "",
				      node->key);
	if (node->type == FS_SWITCH && fs_name_is_factory(node->name))
		return fs_naming_text(names, "switch 0x%016" PRIx64 "%s", node->guid,
				      what_is_below(names, id));
	const char *name = printed_text(names, id), *chip = strrchr(node->name, '/');

	/* Elsewhere "/U1" is a switch's only chip, and is left out. */
	if (fs_first_chip(names->f, id) != FS_NONE && chip && !strchr(name, '/'))
		name = fs_naming_text(names, "%s%s", name, chip);
	if (has_own_name(names, id))
		return name;
	return fs_naming_text(names, "%s%s0x%016" PRIx64, name, *name ? " " : "", node->guid);
}

const char *fs_name_on_device(struct fs_naming *names, const struct fs_port *port)
{
	if (port->label && fs_technology(names->f->technology)->names_ports)
		return port->label;
	return fs_naming_text(names, "%u", port->num);
}

const char *fs_name_port(struct fs_naming *names, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(names->f, port);
	const char *name = fs_name_node(names, port->node);
	/* Without a topology, the adapter may have more ports than we know of. */
	bool is_only_port = node->type != FS_SWITCH && node->num_ports == 1 &&
			    names->f->content & FS_HAS_TOPOLOGY;
	unsigned planes = fs_planes_per_port(names->f, port->node);

	/* An interface whose adapter is unknown gives its name to the node. */
	const char *last_word = strrchr(name, ' ');
	bool is_named_by_port = node->key && node->type != FS_SWITCH && port->label && last_word &&
				!strcmp(last_word + 1, port->label);

	if (!port->num || is_only_port || is_named_by_port)
		return name;
	if (planes > 1 && planes == node->num_ports)
		return fs_naming_text(names, "%s plane %u", name, port->num);
	if (planes > 1)
		return fs_naming_text(names, "%s port %u plane %u", name,
				      (port->num - 1U) / planes + 1, fs_port_plane(names->f, port));
	if (port->label && fs_technology(names->f->technology)->names_ports)
		return fs_naming_text(names, "%s %s", name, port->label);
	if (port->label)
		return fs_naming_text(names, "%s port %u (%s)", name, port->num, port->label);
	return fs_naming_text(names, "%s port %u", name, port->num);
}

const struct fs_port *fs_naming_lower(struct fs_naming *names, const struct fs_port *one,
				      const struct fs_port *other)
{
	bool one_on_switch = fs_port_on_switch(names->f, one);

	if (one_on_switch != fs_port_on_switch(names->f, other))
		return one_on_switch ? other : one;
	if (one_on_switch && tier_of(names, one->node) != tier_of(names, other->node))
		return tier_of(names, one->node) < tier_of(names, other->node) ? one : other;
	return one < other ? one : other; /* the ports are in the order of their nodes' GUIDs */
}

const char *fs_name_link(struct fs_naming *names, const struct fs_port *port)
{
	if (port->peer == FS_NONE)
		return fs_name_port(names, port);
	port = fs_naming_lower(names, port, fs_port_peer(names->f, port));
	const char *near = fs_name_port(names, port);

	if (fs_port_peer(names->f, port)->node == port->node)
		return fs_naming_text(names, "%s to its own port %s", near,
				      fs_name_on_device(names, fs_port_peer(names->f, port)));
	return fs_naming_text(names, "%s to %s", near,
			      fs_name_port(names, fs_port_peer(names->f, port)));
}

const char *fs_name_cable(struct fs_naming *names, const struct fs_port *port)
{
	const char *serial =
		fs_port_cable_serial(port) ?: fs_port_cable_serial(fs_port_peer(names->f, port));

	return serial ? fs_naming_text(names, "cable %s", serial) : "the cable";
}

const char *fs_name_for_settings(struct fs_naming *names, fs_id id)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
	const char *name = printed_text(names, id);

	if (has_own_name(names, id) && !name[strspn(name, plain)])
		return name;
	return fs_naming_text(names, "0x%016" PRIx64, names->f->nodes[id].guid);
}

const char *fs_name_for_silence(struct fs_naming *names, const struct fs_port *port)
{
	const char *name = fs_name_on_device(names, port);

	if (!fs_is_port_label(name) || strpbrk(name, "\"'"))
		return fs_naming_text(names, "%u", port->num);
	return strpbrk(name, ": =#,") ? fs_naming_text(names, "\"%s\"", name) : name;
}

const char *fs_name_within(struct fs_naming *names, const char *text, fs_id id)
{
	const struct fs_node *node = &names->f->nodes[id];
	const char *at = node->type == FS_SWITCH && *node->name ? strstr(text, node->name) : NULL;

	if (!at)
		return text;
	return fs_naming_text(names, "%.*s%s%s", (int)(at - text), text, fs_name_node(names, id),
			      at + strlen(node->name));
}

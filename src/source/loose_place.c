/* Puts loose readings into the fabric: at their ports, or as nodes of their own. */
#include <stdlib.h>

#include "model/merge.h"
#include "source/loose_locate.h"
#include "util/array.h"

/* mlxlink gives its time in tenths of a minute, which is too coarse for a shorter period. */
enum { SHORTEST_GROWTH_MS = 60 * 1000 };

/* Adding a node renumbers the ports, so this goes by GUID. */
struct target {
	uint64_t guid;
	unsigned num;
	const char *why_not; /* NULL if it has a port of the fabric */
};

static int find_targets(struct fs_fabric *f, const struct fs_loose_ports *loose,
			struct target *targets, struct fs_error *err)
{
	struct fs_locator locator;
	int status = fs_locator_build(&locator, f);

	for (uint32_t i = 0; i < loose->count && !status; i++) {
		fs_id id;

		status = fs_locate(&locator, &loose->items[i], &id, err);
		if (!status) {
			targets[i].guid = fs_port_node(f, &f->ports[id])->guid;
			targets[i].num = f->ports[id].num;
		} else {
			targets[i].why_not = fs_arena_strdup(&f->arena, err->text);
			status = targets[i].why_not ? 0 : -ENOMEM;
		}
	}
	fs_locator_free(&locator);
	return status ? fs_fail_memory(err) : 0;
}

/*
 * Outputs with one key are of one port. Beside a fabric, a node must not look like one of its
 * hosts, so it goes by its file. `place` counts the file's outputs from 1.
 */
static void add_lone_node(struct fs_fabric *f, const struct fs_loose_port *loose, unsigned place,
			  bool has_fabric, struct target *target)
{
	struct fs_name_clues clues = fs_loose_clues(loose);
	const char *device = loose->device ?: *clues.device ? clues.device : NULL;
	const char *name = NULL, *key;

	if (device && loose->label && strcmp(loose->label, "1") != 0)
		device = fs_arena_printf(&f->arena, "%s -p %s", device, loose->label);
	if (device && loose->host && !fs_lid_of_device(device))
		name = fs_arena_printf(&f->arena, "%s %s", loose->host, device);
	if (name && !has_fabric)
		key = name;
	else if (name || loose->device)
		key = fs_arena_printf(&f->arena, "%s (%s)", loose->file, name ?: device ?: "");
	else if (loose->host || (place > 1 && !device && !*clues.port))
		key = fs_arena_printf(&f->arena, "%s#%u", loose->file, place);
	else
		key = loose->file;
	fs_id id = key ? fs_fabric_add_keyed_node(f, key, FS_ADAPTER, 1) : FS_NONE;

	if (!fs_fabric_add_port(f, id, 1))
		return;
	f->nodes[id].name = key == name ? name : "";
	f->nodes[id].flags = FS_NODE_STUB;
	target->guid = f->nodes[id].guid;
	target->num = 1;
	if (has_fabric)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES, 0, 0,
			      "%s:%lu: this output was judged as a port of its own: %s",
			      loose->file, loose->line, target->why_not);
}

/* Each run prints these only if it is asked to. */
static void keep_earlier(struct fs_phy *phy, const struct fs_phy *before)
{
	unsigned lacking = before->known & ~phy->known;

	if (lacking & FS_PHY_HISTOGRAM) {
		phy->bin_count = before->bin_count;
		phy->correctable = before->correctable;
		memcpy(phy->bin_top, before->bin_top, sizeof(phy->bin_top));
		memcpy(phy->bins, before->bins, sizeof(phy->bins));
	}
	if (lacking & FS_PHY_LINK_DOWN) {
		phy->dropper = before->dropper;
		phy->local_reason = before->local_reason;
		phy->remote_reason = before->remote_reason;
		phy->link_downs = before->link_downs;
		phy->recoveries = before->recoveries;
	}
	phy->known |= lacking & (FS_PHY_HISTOGRAM | FS_PHY_LINK_DOWN);
}

/* Within one file, a later output of a port replaces what the earlier ones said. */
static void update(struct fs_fabric *f, struct fs_port *port, const struct fs_port *later)
{
	const struct fs_port before = *port;

	if (later->state || later->phys_state) {
		port->state = later->state;
		port->phys_state = later->phys_state;
		port->width_active = later->width_active;
		port->speed_active = later->speed_active;
	}
	port->counters = later->counters ?: port->counters;
	port->cable = later->cable ?: port->cable;
	port->phy = later->phy ?: port->phy;
	if (later->bit_errors) {
		port->bit_errors = later->bit_errors;
		port->bit_counts = later->bit_counts;
		port->bit_growth = NULL;
	}
	if (later->phy && later->phy->is_cage_empty)
		port->cable = NULL;
	if (later->bit_counts && before.bit_counts &&
	    later->bit_counts->ms >= before.bit_counts->ms + SHORTEST_GROWTH_MS)
		fs_phy_find_growth(f, port, before.bit_counts, later->phy ? before.phy : NULL);
	if (later->phy && before.phy)
		keep_earlier(later->phy, before.phy);
}

static bool opens_file(const struct fs_loose_ports *loose, uint32_t i)
{
	return !i || strcmp(loose->items[i].file, loose->items[i - 1].file) != 0;
}

/* Each file becomes a part, so that merging names the files that disagree. */
static int merge_files(struct fs_fabric *f, const struct fs_loose_ports *loose,
		       const struct target *targets, struct fs_error *err)
{
	struct fs_part *parts = calloc(loose->count + 1, sizeof(*parts)), *part = parts;
	unsigned technology = f->technology;

	if (!parts)
		return fs_fail_memory(err);
	*part = (struct fs_part){ *f, strdup("the other files"), .rank = -1 };
	bool failed = !part->source;

	for (uint32_t i = 0; i < loose->count && !failed; i++) {
		if (opens_file(loose, i))
			*++part = (struct fs_part){ .fabric.technology = technology,
						    .source = strdup(loose->items[i].file) };
		struct fs_fabric *own = &part->fabric;
		fs_id node = fs_fabric_add_node(own, targets[i].guid, FS_ADAPTER, 0);
		struct fs_port *port = fs_fabric_add_port(own, node, targets[i].num);

		failed = !port || !part->source;
		if (failed)
			break;
		own->nodes[node].flags = FS_NODE_STUB | FS_NODE_PORTS_GUESSED;
		update(own, port, &loose->items[i].port);
		/* In a fabric, the rate is held against the other end and similar links. */
		if (targets[i].why_not && loose->items[i].port.speed_active)
			port->speed_enabled = loose->items[i].port.speed_enabled;
	}
	int status = failed ? fs_fail_memory(err) : 0;

	for (struct fs_part *each = parts; each <= part && !status; each++)
		status = fs_fabric_finish(&each->fabric, err);
	*f = (struct fs_fabric){ 0 };
	if (!status) {
		status = fs_fabric_merge(f, parts, part - parts + 1, err);
	} else {
		for (struct fs_part *each = parts; each <= part; each++) {
			fs_fabric_free(&each->fabric);
			free(each->source);
		}
	}
	free(parts);
	return status;
}

int fs_loose_ports_place(struct fs_fabric *f, struct fs_loose_ports *loose, struct fs_error *err)
{
	if (!loose->count)
		return 0;
	struct target *targets = calloc(loose->count, sizeof(*targets));
	bool has_fabric = f->node_count, is_ethernet = !has_fabric;

	if (!targets)
		return fs_fail_memory(err);
	int status = find_targets(f, loose, targets, err);

	for (uint32_t i = 0, place = 0; i < loose->count && !status; i++) {
		place = opens_file(loose, i) ? 1 : place + 1;
		is_ethernet &= loose->items[i].is_ethernet;
		if (targets[i].why_not)
			add_lone_node(f, &loose->items[i], place, has_fabric, &targets[i]);
	}
	if (is_ethernet)
		f->technology = FS_ETHERNET;
	status = status ?: fs_fabric_finish(f, err) ?: merge_files(f, loose, targets, err);
	free(targets);
	return status;
}

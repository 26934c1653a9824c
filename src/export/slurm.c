/* Slurm's topology.conf, for its tree and block plugins. */
#include <inttypes.h>
#include <stdlib.h>

#include "export/export.h"
#include "model/name_index.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

/* A host or a switch, under a switch or in a block. */
struct member {
	fs_id parent;
	const char *name;
};

struct writer {
	struct fs_out *out;
	const struct fs_shape *shape;
	const struct fs_fabric *f;
	struct fs_slurm_export *export;
	struct fs_arena arena;
	struct member *members;
	uint32_t member_count;
	const char **names, **scratch; /* by node */
	const char **host_lists;       /* by switch, or by block */
	struct fs_map taken;	       /* names */
};

bool fs_slurm_block_sizes_are_valid(const char *list)
{
	enum { MAX_MULTIPLE = 1 << 15 }; /* Slurm has 16 levels of blocks */
	uint64_t base = 0, size;

	if (list[strspn(list, "0123456789,")])
		return false;
	do {
		if (!fs_scan_decimal(&list, &size) || !size)
			return false;
		base = base ?: size;
		uint64_t multiple = size / base;

		if (base > UINT16_MAX || size % base || multiple > MAX_MULTIPLE ||
		    multiple & (multiple - 1))
			return false;
	} while (*list++);
	return true;
}

static const char *unique_name(struct writer *w, const char *name)
{
	while (name && fs_map_get(&w->taken, fs_name_key(name, strlen(name))) != FS_NONE)
		name = fs_arena_printf(&w->arena, "%s_", name);
	w->arena.failed |= name && fs_map_put(&w->taken, fs_name_key(name, strlen(name)), 0);
	return name ?: "";
}

/* "leaf07", "core1-L16-U2" for a director's chip, or "sw-GUID" where the name is of no use. */
static const char *switch_name(struct writer *w, fs_id id)
{
	const struct fs_node *node = &w->f->nodes[id];
	struct fs_span host = fs_node_host(node);
	const char *chip = strchr(host.text + host.length, '/') ?: "";

	if (w->names[id])
		return w->names[id];
	char *name = fs_arena_printf(&w->arena, "%.*s%s", host.length, host.text,
				     strcmp(chip, "/U1") ? chip : "");

	for (char *at = name; at && *at; at++)
		*at = fs_slurm_is_name_byte(*at) ? *at : '-';
	if (name && (!host.length || fs_slurm_name_fault(name) ||
		     fs_map_get(&w->taken, fs_name_key(name, strlen(name))) != FS_NONE))
		name = fs_arena_printf(&w->arena, "sw-%016" PRIx64, node->guid);
	return w->names[id] = unique_name(w, name);
}

/* Returns whether any of the adapter's ports is on a switch. */
static bool place_adapter(struct writer *w, const struct fs_host *host, fs_id adapter)
{
	const struct fs_slurm_export *export = w->export;
	bool placed = false;

	fs_for_each_port(port, w->f, &w->f->nodes[adapter]) {
		fs_id parent = fs_port_far_switch(w->f, port);

		if (parent == FS_NONE || (placed && (export->blocks || !export->devices)))
			continue;
		/* With rails, the hosts that share their leaves are one block. */
		if (export->blocks && !export->devices && w->shape->unit[adapter] != FS_NONE)
			parent = w->f->node_count + w->shape->unit[adapter];
		if (!FS_APPEND(w->members, w->member_count)) {
			w->arena.failed = true;
			break;
		}
		w->members[w->member_count - 1] = (struct member){ parent, host->name };
		placed = true;
	}
	return placed;
}

static void place_host(struct writer *w, const struct fs_host *host)
{
	struct fs_slurm_export *export = w->export;
	bool placed = false, once = export->blocks || !export->devices;

	if (!fs_slurm_takes_host(w->f, host, &export->left_out))
		return;
	for (uint32_t i = 0; i < host->adapter_count && !(placed && once); i++)
		if (!export->devices || fs_device_chosen(w->f, &w->f->nodes[host->adapters[i]],
							 export->devices, &w->arena.failed))
			placed |= place_adapter(w, host, host->adapters[i]);
	export->unchosen += !placed;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return FS_COMPARE(a->parent, b->parent) ?: strverscmp(a->name, b->name);
}

static void list_hosts(struct writer *w)
{
	FS_SORT(w->members, w->member_count, compare_members);
	for (uint32_t first = 0, end; first < w->member_count; first = end) {
		for (end = first;
		     end < w->member_count && w->members[end].parent == w->members[first].parent;
		     end++)
			w->scratch[end - first] = w->members[end].name;
		w->host_lists[w->members[first].parent] =
			fs_hostlist_compress(&w->arena, w->scratch, end - first);
	}
}

static int compare_lists(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_blocks(struct writer *w)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < 2 * w->f->node_count; id++)
		if (w->host_lists[id])
			w->scratch[count++] = w->host_lists[id];
	FS_SORT(w->scratch, count, compare_lists);
	for (uint32_t i = 0; i < count; i++)
		fs_out_printf(w->out, "BlockName=block%03u Nodes=%s\n", i + 1, w->scratch[i]);
	if (w->export->block_sizes)
		fs_out_printf(w->out, "BlockSizes=%s\n", w->export->block_sizes);
}

static void write_switch(struct writer *w, const char *name, const char *what, const char *list)
{
	fs_out_printf(w->out, "SwitchName=%s %s=%s\n", name, what, list ?: "");
}

/* Writes a switch that has hosts under it. Slurm gives it hosts or switches, never both. */
static void write_subtree(struct writer *w, fs_id id, bool *has_parent)
{
	const struct fs_tiers *tiers = w->shape->tiers;
	uint32_t count = 0;

	fs_for_each_port(port, w->f, &w->f->nodes[id]) {
		fs_id far = fs_port_far_switch(w->f, port);

		if (tiers->is_tree && far != FS_NONE && w->names[far] &&
		    tiers->of_node[far] < tiers->of_node[id]) {
			w->scratch[count++] = w->names[far];
			has_parent[far] = true;
		}
	}
	if (!count) {
		if (w->host_lists[id])
			write_switch(w, switch_name(w, id), "Nodes", w->host_lists[id]);
		return;
	}
	if (w->host_lists[id]) {
		w->scratch[count] =
			unique_name(w, fs_arena_printf(&w->arena, "%s-hosts", switch_name(w, id)));
		write_switch(w, w->scratch[count++], "Nodes", w->host_lists[id]);
	}
	write_switch(w, switch_name(w, id), "Switches",
		     fs_hostlist_compress(&w->arena, w->scratch, count));
}

/* Whether every switch with hosts lies at or under this one. */
static bool covers_all(struct writer *w, fs_id top, fs_id *queue, bool *seen)
{
	const struct fs_tiers *tiers = w->shape->tiers;
	uint32_t count = 1;

	queue[0] = top;
	seen[top] = true;
	for (uint32_t i = 0; i < count && tiers->is_tree; i++)
		fs_for_each_port(port, w->f, &w->f->nodes[queue[i]]) {
			fs_id far = fs_port_far_switch(w->f, port);

			if (far != FS_NONE && !seen[far] &&
			    tiers->of_node[far] < tiers->of_node[queue[i]]) {
				seen[far] = true;
				queue[count++] = far;
			}
		}
	for (fs_id id = 0; id < w->f->node_count; id++)
		if (w->host_lists[id] && !seen[id])
			return false;
	return true;
}

static int compare_switches(const void *left, const void *right, void *context)
{
	const struct fs_shape *shape = context;
	fs_id a = *(const fs_id *)left, b = *(const fs_id *)right;

	return shape->tiers->of_node[a] - shape->tiers->of_node[b] ?:
	       strverscmp(shape->f->nodes[a].name, shape->f->nodes[b].name) ?: FS_COMPARE(a, b);
}

static void write_tree(struct writer *w)
{
	uint32_t nodes = w->f->node_count, count = 0, tops = 0;
	fs_id *order = FS_NEW(&w->arena, fs_id, nodes), top = FS_NONE;
	bool *has_parent = FS_NEW(&w->arena, bool, nodes), *seen = FS_NEW(&w->arena, bool, nodes);

	if (w->arena.failed)
		return;
	for (fs_id id = 0; id < nodes; id++)
		if (w->f->nodes[id].type == FS_SWITCH)
			order[count++] = id;
	qsort_r(order, count, sizeof(*order), compare_switches, (void *)w->shape);
	for (uint32_t i = 0; i < count; i++)
		write_subtree(w, order[i], has_parent);
	for (uint32_t i = 0; i < count; i++)
		if (w->names[order[i]] && !has_parent[order[i]])
			w->scratch[tops++] = w->names[top = order[i]];
	/* Slurm runs no job across hosts that have no switch above them all. */
	if (tops > 1 && !covers_all(w, top, order, seen))
		write_switch(w, unique_name(w, "fabric"), "Switches",
			     fs_hostlist_compress(&w->arena, w->scratch, tops));
}

int fs_export_slurm(struct fs_out *out, const struct fs_shape *shape,
		    struct fs_slurm_export *export, struct fs_error *err)
{
	const struct fs_fabric *f = shape->f;
	struct writer w = { out, shape, f, export };
	int status = 0;

	w.names = FS_NEW(&w.arena, const char *, f->node_count + 1);
	w.scratch = FS_NEW(&w.arena, const char *, f->port_count + 2);
	w.host_lists = FS_NEW(&w.arena, const char *, 2 * f->node_count + 1);
	for (uint32_t i = 0; i < shape->hosts.count && !w.arena.failed; i++)
		place_host(&w, &shape->hosts.items[i]);
	if (!w.arena.failed)
		list_hosts(&w);
	if (!w.member_count && export->unchosen && export->devices) {
		status = fs_fail(err, -ENOENT, "no host has an adapter called '%s'",
				 export->devices);
	} else if (!w.member_count) {
		status = fs_fail(err, -ENOENT,
				 "no adapter on a switch carries a host's name; give them names "
				 "with --node-name-map");
	} else if (!w.arena.failed) {
		fs_out_printf(out, FS_SLURM_OPENING ", for TopologyPlugin=topology/%s\n",
			      export->blocks ? "block" : "tree");
		(export->blocks ? write_blocks : write_tree)(&w);
	}
	if (w.arena.failed)
		status = fs_fail_memory(err);
	free(w.members);
	fs_map_free(&w.taken);
	fs_arena_free(&w.arena);
	return status;
}

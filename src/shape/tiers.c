#include "shape/tiers.h"

#include <stdlib.h>
#include <string.h>

/* A spine that carries a manager or two: most of its links lead to far fuller switches. */
static bool only_stray_hosts(const struct fs_tiers *t, const struct fs_fabric *f, fs_id id)
{
	unsigned links = 0, to_fuller = 0;

	fs_for_each_port(port, f, &f->nodes[id]) {
		fs_id far = fs_port_far_switch(f, port);

		links += far != FS_NONE;
		to_fuller += far != FS_NONE && t->hosts[far] > 2 * t->hosts[id];
	}
	return to_fuller * 2 > links;
}

/* Whether at least a quarter of a switch's links to switches lead to this tier. */
static bool stands_on(const struct fs_tiers *t, const struct fs_fabric *f, fs_id id, unsigned tier)
{
	unsigned links = 0, to_tier = 0;

	fs_for_each_port(port, f, &f->nodes[id]) {
		fs_id far = fs_port_far_switch(f, port);

		links += far != FS_NONE;
		to_tier += far != FS_NONE && t->of_node[far] == tier;
	}
	return to_tier * 4 >= links;
}

/* Ranks the rest outwards from tier 1. With `quorum`, a few stray links do not decide a tier. */
static void spread(struct fs_tiers *t, const struct fs_fabric *f, fs_id *queue, bool quorum)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < f->node_count; id++) {
		t->of_node[id] = t->of_node[id] == 1;
		if (t->of_node[id])
			queue[count++] = id;
	}
	t->count = count > 0;
	for (int strict = quorum; strict >= 0; strict--) {
		for (uint32_t i = 0; i < count; i++) {
			unsigned tier = t->of_node[queue[i]];

			fs_for_each_port(port, f, &f->nodes[queue[i]]) {
				fs_id far = fs_port_far_switch(f, port);

				if (far == FS_NONE || t->of_node[far] ||
				    (strict && !stands_on(t, f, far, tier)))
					continue;
				t->of_node[far] = FS_MIN(tier + 1, UINT8_MAX);
				t->count = FS_MAX(t->count, t->of_node[far]);
				queue[count++] = far;
			}
		}
	}
}

/* An empty leaf ranks 3 at first, but has no neighbour that some real leaf lacks. */
static bool is_empty_leaf(const struct fs_tiers *t, const struct fs_fabric *f, fs_id id,
			  fs_id *marks)
{
	unsigned neighbours = 0;
	fs_id above = FS_NONE;

	fs_for_each_port(port, f, &f->nodes[id]) {
		fs_id far = fs_port_far_switch(f, port);

		if (far == FS_NONE || marks[far] == id)
			continue;
		marks[far] = id;
		above = far;
		neighbours++;
	}
	fs_for_each_port(down, f, &f->nodes[above]) {
		fs_id leaf = fs_port_far_switch(f, down);
		unsigned shared = 0;

		if (leaf == FS_NONE || t->of_node[leaf] != 1)
			continue;
		fs_for_each_port(up, f, &f->nodes[leaf]) {
			fs_id far = fs_port_far_switch(f, up);

			if (far != FS_NONE && marks[far] == id) {
				marks[far] = FS_NONE;
				shared++;
			}
		}
		if (shared == neighbours)
			return true;
		fs_for_each_port(port, f, &f->nodes[id])
			if (shared && fs_port_far_switch(f, port) != FS_NONE)
				marks[fs_port_far_switch(f, port)] = id;
	}
	return false;
}

static bool joins_tiers(const struct fs_tiers *t, const struct fs_fabric *f)
{
	uint32_t links = 0, level = 0;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		fs_id far = fs_port_far_switch(f, port);

		if (far == FS_NONE || !fs_port_on_switch(f, port))
			continue;
		links++;
		level += t->of_node[far] == t->of_node[port->node];
	}
	return t->count > 1 && level * 10 <= links;
}

static void rank_from_leaves(struct fs_tiers *t, const struct fs_fabric *f, fs_id *scratch,
			     bool quorum)
{
	spread(t, f, scratch, quorum);
	memset(scratch, 0xff, f->node_count * sizeof(*scratch));
	for (fs_id id = 0; id < f->node_count; id++)
		if (t->of_node[id] == 3 && is_empty_leaf(t, f, id, scratch))
			t->of_node[id] = 1;
	spread(t, f, scratch, quorum);
	t->is_tree = joins_tiers(t, f);
}

int fs_tiers_find(struct fs_tiers *t, const struct fs_fabric *f)
{
	fs_id *scratch = malloc((f->node_count + 1) * sizeof(*scratch));

	*t = (struct fs_tiers){ calloc(f->node_count + 1, 1),
				calloc(f->node_count + 1, sizeof(*t->hosts)) };
	if (!scratch || !t->of_node || !t->hosts) {
		free(scratch);
		fs_tiers_free(t);
		return -ENOMEM;
	}
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id], *far = fs_port_peer(f, port);

		if (far && fs_port_on_switch(f, port) && fs_node_is_host(fs_port_node(f, far)))
			t->hosts[port->node]++;
	}
	for (fs_id id = 0; id < f->node_count; id++)
		t->of_node[id] = t->hosts[id] && !only_stray_hosts(t, f, id);
	rank_from_leaves(t, f, scratch, false);
	if (!t->is_tree && t->count > 2)
		rank_from_leaves(t, f, scratch, true);
	free(scratch);
	return 0;
}

void fs_tiers_free(struct fs_tiers *tiers)
{
	free(tiers->of_node);
	free(tiers->hosts);
	*tiers = (struct fs_tiers){ 0 };
}

/*
 * A small fabric for test_timeline.c, and what a collector sees of it. Hosts gpu0 to gpu2 have a
 * rail on each of leaf0 to leaf2, which hang on spine0 and spine1. leaf2 also has `login`, and by
 * one cable the switch `edge` with the host `far`. The collector is on "gpu0 mlx5_0".
 */
#pragma once

#include <stdio.h>

#include "history/totals.h"
#include "model/fabric.h"
#include "unit.h"
#include "util/array.h"

enum { RAILS = 3, GPUS = 3, SPINES = 2, WORLD_NODES = 20, WORLD_PORTS = 8, WORLD_LIDS = 64 };

struct world_port {
	int peer, peer_port; /* the peer is a node's index; `peer_port` is 0 without a cable */
	bool is_pulled;
	unsigned width;
	uint64_t downs, errors;
};

struct world_node {
	char name[24];
	uint64_t guid;
	uint32_t lid;
	bool is_switch, is_off, is_hung, is_deaf;
	uint8_t routes[WORLD_LIDS];
	struct world_port ports[WORLD_PORTS + 1];
};

struct world {
	struct world_node nodes[WORLD_NODES];
	int count;
	int manager; /* -1 for none */
	bool routes_unread;
};

static int world_add(struct world *w, bool is_switch, const char *format, int a, int b)
{
	struct world_node *node = &w->nodes[w->count];

	snprintf(node->name, sizeof(node->name), format, a, b);
	node->guid = 0x100 + w->count;
	node->lid = 1 + w->count;
	node->is_switch = is_switch;
	memset(node->routes, 1, sizeof(node->routes));
	return w->count++;
}

static void world_cable(struct world *w, int a, int a_port, int b, int b_port)
{
	w->nodes[a].ports[a_port] = (struct world_port){ b, b_port, .width = FS_4X };
	w->nodes[b].ports[b_port] = (struct world_port){ a, a_port, .width = FS_4X };
}

static void world_build(struct world *w)
{
	*w = (struct world){ 0 };
	for (int i = 0; i < GPUS * RAILS; i++)
		world_add(w, false, "gpu%d mlx5_%d", i / RAILS, i % RAILS);
	int leaves = w->count, spines = leaves + RAILS;

	for (int i = 0; i < RAILS + SPINES; i++)
		world_add(w, true, i < RAILS ? "leaf%d" : "spine%d", i % RAILS, 0);
	for (int rail = 0; rail < RAILS; rail++) {
		for (int gpu = 0; gpu < GPUS; gpu++)
			world_cable(w, gpu * RAILS + rail, 1, leaves + rail, 1 + gpu);
		for (int spine = 0; spine < SPINES; spine++)
			world_cable(w, leaves + rail, 4 + spine, spines + spine, 1 + rail);
	}
	int edge = world_add(w, true, "edge", 0, 0);

	world_cable(w, world_add(w, false, "login mlx5_0", 0, 0), 1, leaves + 2, 6);
	world_cable(w, edge, 1, leaves + 2, 7);
	world_cable(w, world_add(w, false, "far mlx5_0", 0, 0), 1, edge, 2);
}

static bool world_is_up(const struct world *w, int node, int num)
{
	const struct world_port *port = &w->nodes[node].ports[num];

	return port->peer_port && !port->is_pulled && !w->nodes[node].is_off &&
	       !w->nodes[port->peer].is_off;
}

/* Which nodes answer the collector. */
static void world_reach(const struct world *w, int node, bool *reached)
{
	if (reached[node] || w->nodes[node].is_hung)
		return;
	reached[node] = true;
	for (int num = 1; num <= WORLD_PORTS; num++)
		if (world_is_up(w, node, num))
			world_reach(w, w->nodes[node].ports[num].peer, reached);
}

static void world_show_node(const struct world *w, int index, struct fs_fabric *f)
{
	const struct world_node *n = &w->nodes[index];
	int ports = n->is_switch ? WORLD_PORTS : 1;
	fs_id id = fs_fabric_add_node(f, n->guid, n->is_switch ? FS_SWITCH : FS_ADAPTER, ports);

	f->nodes[id].name = fs_arena_strdup(&f->arena, n->name);
	for (int num = !n->is_switch; num <= ports; num++) {
		struct fs_port *port = fs_fabric_add_port(f, id, num);

		port->state = !num || world_is_up(w, index, num) ? FS_ACTIVE : FS_DOWN;
		if (num == !n->is_switch) {
			port->guid = n->guid << 8;
			port->lid = n->lid;
			port->flags |= FS_PORT_HAS_LID;
		}
		if (!world_is_up(w, index, num))
			continue;
		port->width_active = n->ports[num].width;
		port->speed_active = FS_HDR;
		if (!n->is_switch)
			fs_port_cable(f, port)->serial = fs_arena_printf(&f->arena, "SN%d", index);
	}
	if (n->is_switch) {
		struct fs_switch *sw = fs_node_switch(f, &f->nodes[id]);

		sw->lft = fs_table_new(f, WORLD_LIDS, 0);
		memcpy(sw->lft->data, n->routes, WORLD_LIDS);
	}
	if (index == w->manager)
		*FS_APPEND(f->managers, f->manager_count) =
			(struct fs_manager){ .port_guid = n->guid << 8, .state = FS_SM_MASTER };
}

static void world_show(const struct world *w, struct fs_fabric *f)
{
	bool reached[WORLD_NODES] = { 0 };

	*f = (struct fs_fabric){ .technology = FS_INFINIBAND,
				 .content = FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS | FS_HAS_MANAGERS |
					    FS_HAS_ROUTES };
	world_reach(w, 0, reached);
	for (int i = 0; i < w->count; i++)
		if (reached[i])
			world_show_node(w, i, f);
	for (int i = 0; i < w->count; i++) {
		for (int num = 1; reached[i] && num <= WORLD_PORTS; num++) {
			const struct world_port *port = &w->nodes[i].ports[num];

			if (world_is_up(w, i, num) && reached[port->peer])
				fs_fabric_connect(
					f, fs_port_at(f, w->nodes[i].guid, num),
					fs_port_at(f, w->nodes[port->peer].guid, port->peer_port));
		}
	}
	if (w->routes_unread)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_ROUTES, 0, 0, "being read again");
	assert_int_equal(fs_fabric_finish(f, &(struct fs_error){ "" }), 0);
}

/* Counts a link-down, and the errors that come with it, for each link that `before` had and lost.
 */
static void world_count_falls(struct world *w, const struct world *before)
{
	for (int i = 0; i < w->count; i++) {
		for (int num = 1; num <= WORLD_PORTS; num++) {
			struct world_port *port = &w->nodes[i].ports[num];
			bool fell = world_is_up(before, i, num) && !world_is_up(w, i, num);

			port->downs = w->nodes[i].is_off ? 0 : port->downs + fell;
			port->errors = w->nodes[i].is_off ? 0 : port->errors + 3 * fell;
		}
	}
}

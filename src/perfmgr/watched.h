/* The fabric that a collector sweeps, tied to its slots. Threads share it by reference count. */
#pragma once

#include <stdatomic.h>

#include "history/port_list.h"
#include "perfmgr/options.h"

struct fs_watched {
	atomic_uint references;
	/* Only the sweeping thread may touch what the ports hold from `counters` on. */
	struct fs_fabric f;
	fs_id *slots;		/* by port of `f`; FS_NONE unless this collector reads the port */
	uint32_t watched_count; /* the missing ones too */

	struct fs_fabric remembered; /* every port ever seen: see fs_port_list_fabric() */
	fs_id *remembered_slots;
	/*
	 * By port of `remembered`: it is this collector's, and `f` lacks it, but nothing shows that
	 * it was unplugged. Such are a lost switch's ports, and hosts whose link is not seen down.
	 */
	bool *missing;
	uint32_t missing_count;
	const struct fs_host_rails *_Atomic rails; /* NULL until it has been judged */
};

/* Whether the shard reads the ports of this switch. A host's port goes with its switch. */
bool fs_shard_holds(struct fs_shard shard, uint64_t guid);

/* Takes `f` over, whatever it returns. Gives new ports their slots, and notes their peers. */
int fs_watched_new(struct fs_watched **watched, struct fs_fabric *f, struct fs_shard shard,
		   struct fs_port_list *port_list, struct fs_totals *totals, struct fs_error *err);
/* Gives `remembered` the port GUIDs and LIDs that were last seen. `before` may be NULL. */
void fs_watched_keep_addresses(struct fs_watched *watched, const struct fs_watched *before);
/* Whether a node of `remembered` is a switch that the topology no longer has. */
bool fs_switch_is_gone(const struct fs_watched *watched, const struct fs_node *remembered);
/* Whether it is gone, and the console's clear_inactive or other nodes have taken its links. */
bool fs_node_is_forgotten(const struct fs_watched *watched, const struct fs_node *remembered);
struct fs_watched *fs_watched_hold(struct fs_watched *watched);
void fs_watched_release(struct fs_watched *watched); /* NULL is fine */

/* The fabric that a collector sweeps, tied to its slots. Threads share it by counting references.
 */
#pragma once

#include <stdatomic.h>

#include "history/roster.h"
#include "perfmgr/options.h"

struct fs_watched {
	atomic_uint references;
	/* Only the sweeping thread may touch the ports' `growth`. */
	struct fs_fabric f;
	fs_id *slots; /* by port of `f`; FS_NONE unless this collector reads the port */
	uint32_t watched_count;

	struct fs_fabric remembered; /* every port ever seen: see fs_roster_fabric() */
	fs_id *remembered_slots;
};

/* Whether the shard reads the ports of this switch. A host's port goes with its switch. */
bool fs_shard_holds(struct fs_shard shard, uint64_t guid);

/* Differs between two fabrics if anything that a collector uses does. */
uint64_t fs_topology_fingerprint(const struct fs_fabric *f);

/* Takes `f` over, whatever it returns. Gives new ports their slots, and notes their peers. */
int fs_watched_new(struct fs_watched **watched, struct fs_fabric *f, struct fs_shard shard,
		   struct fs_roster *roster, struct fs_totals *totals, struct fs_error *err);
struct fs_watched *fs_watched_hold(struct fs_watched *watched);
void fs_watched_release(struct fs_watched *watched); /* NULL is fine */

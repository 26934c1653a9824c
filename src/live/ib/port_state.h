/*
 * Disables and enables a switch's port. Nothing else in fabscope changes a port's state, and only
 * src/repair may call this.
 */
#pragma once

#include "live/live.h"

/* A switch's port, and the directed route to that switch. */
struct fs_port_way {
	const struct fs_fabric *f;
	const struct fs_port *port;
	uint8_t exits[FS_SMP_MAX_HOPS];
	unsigned hops;
};

struct fs_port_states {
	uint8_t state, phys_state;
};

/* -ESTALE if another node answers at the end of the route. */
int fs_ib_read_port_states(struct fs_live *live, const struct fs_port_way *way,
			   struct fs_port_states *states, struct fs_error *err);

/*
 * Sets the physical state to Disabled or Polling, and reads it back. Nothing is sent if the port no
 * longer has the link, or the lack of one, that the fabric shows. After a failure, `may_be_done`
 * says that the Set was sent and nothing shows that it had no effect.
 */
int fs_ib_set_port_state(struct fs_live *live, const struct fs_port_way *way,
			 enum fs_phys_state wanted, bool *may_be_done, struct fs_error *err);

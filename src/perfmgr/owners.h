/*
 * Proves whose counters were read. Counters are asked for by LID, their reply names no device, and
 * a subnet manager may give a LID to another device at any time. So a reading counts only if the
 * expected port GUID answered a NodeInfo query at that LID both before and after it.
 */
#pragma once

#include "live/live.h"

struct fs_lid_owner {
	uint64_t confirmed_ns; /* when it was last asked, if it then answered as expected; else 0 */
	enum fs_identity answer;
	bool queued;
};

/* A zeroed struct is empty. */
struct fs_lid_owners {
	struct fs_lid_owner *by_end; /* by the id of an adapter's port, or of a switch's port 0 */
	struct fs_live_question *questions;
	uint32_t capacity, question_count;
};

/* Call it for each new topology: it forgets all answers. Returns 0, or -ENOMEM and changes nothing.
 */
int fs_lid_owners_reset(struct fs_lid_owners *owners, const struct fs_fabric *f);

static inline struct fs_lid_owner *fs_lid_owner_of(const struct fs_lid_owners *owners,
						   const struct fs_fabric *f, fs_id port)
{
	return &owners->by_end[fs_port_id(f, fs_port_end(f, &f->ports[port]))];
}

/* Queues a question to the port's LID, unless one is queued for another port of its switch. */
void fs_lid_owners_queue(struct fs_lid_owners *owners, const struct fs_fabric *f, fs_id port);
/* Asks the queued questions. If it fails, those without an answer are FS_IDENTITY_UNKNOWN. */
int fs_lid_owners_ask(struct fs_lid_owners *owners, struct fs_live *live, const struct fs_fabric *f,
		      struct fs_error *err);

void fs_lid_owners_free(struct fs_lid_owners *owners);

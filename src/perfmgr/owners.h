/*
 * Proves whose counters were read. Counters are asked for by LID, their reply names no device, and
 * a subnet manager may give a LID to another device at any time. The proof is a NodeInfo query at
 * that LID, both before and after the reading, which the expected port GUID answers.
 *
 * Those queries are SMPs, of which a large fabric cannot have one for each device in each sweep.
 * There, a reading that only continues the port's last one needs no proof, and a few such are
 * checked in each sweep. fabscope-perfmgr(1) says what can deceive this.
 */
#pragma once

#include "history/totals.h"
#include "live/live.h"

struct fs_lid_owner {
	uint64_t guid; /* of the port that is expected */
	uint32_t lid;
	enum fs_identity answer; /* the latest at this LID */
	uint64_t confirmed_ns; /* when it was last asked, if it then answered as expected; else 0 */
	bool queued;
	bool is_displaced; /* another device has answered, and the expected one not since */
};

/* How a port's reading follows from its last. */
struct fs_step {
	enum fs_step_kind {
		FS_STEP_NONE, /* there is no reading */
		FS_STEP_CONTINUES,
		FS_STEP_CHANGES,
		FS_STEP_FALLS
	} kind;
	bool went_down;
	uint64_t sent, received; /* the growth of its data counters, if it continues */
};

/* A zeroed struct is empty. */
struct fs_lid_owners {
	struct fs_lid_owner *by_end; /* by the id of an adapter's port, or of a switch's port 0 */
	struct fs_step *steps;	     /* by port; of this sweep */
	struct fs_live_question *questions;
	struct fs_disagreement *disagreements;
	uint32_t port_count, question_count;
	fs_id next_in_turn;
	uint32_t surprises; /* LIDs at which another device has begun to answer, so far */
};

/*
 * Call it for each new topology. It keeps the answers of the ports whose LID is still theirs.
 * Returns 0, or -ENOMEM and changes nothing.
 */
int fs_lid_owners_adopt(struct fs_lid_owners *owners, const struct fs_fabric *f);

static inline struct fs_lid_owner *fs_lid_owner_of(const struct fs_lid_owners *owners,
						   const struct fs_fabric *f, fs_id port)
{
	return &owners->by_end[fs_port_id(f, fs_port_end(f, &f->ports[port]))];
}

/* Counters that grow all the time on a sound link. */
static inline bool fs_counter_flows(enum fs_counter id)
{
	return fs_counter_info[id].kind & (FS_TRAFFIC | FS_CONGESTION | FS_CORRECTION);
}

/* What the device last gave. */
static inline uint64_t fs_last_reading(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_counted(t, slot, id) +
	       fs_totals_get(t, fs_column_of(FS_COLUMN_OFFSET, id), slot);
}

/* `seconds` is at least the time between the last reading, which `totals` hold, and this one. */
struct fs_step fs_step_of(const struct fs_fabric *f, const struct fs_live_port *reading,
			  const struct fs_totals *totals, fs_id slot, double seconds);

/* Queues a question to the port's LID, unless one is queued for another port of its switch. */
void fs_lid_owners_queue(struct fs_lid_owners *owners, const struct fs_fabric *f, fs_id port);
/*
 * Queues up to `count` more, to devices whose `steps` continue: first to both ends of the hosts'
 * links whose ends differ most in their traffic, and then to all in turn.
 */
void fs_lid_owners_queue_samples(struct fs_lid_owners *owners, const struct fs_fabric *f,
				 uint32_t count);
/* Asks the queued questions. If it fails, those without an answer are FS_IDENTITY_UNKNOWN. */
int fs_lid_owners_ask(struct fs_lid_owners *owners, struct fs_live *live, const struct fs_fabric *f,
		      struct fs_error *err);

void fs_lid_owners_free(struct fs_lid_owners *owners);

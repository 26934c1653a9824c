/*
 * Keeps a picture of an InfiniBand subnet current on few SMPs. The mirror remembers the answer to
 * each query of a sweep, so a later sweep sends only the queries whose answers are in doubt. In
 * between, a patrol repeats them all at a steady rate, and doubts what lies near a difference.
 */
#pragma once

#include "live/live.h"

struct fs_mirror;

struct fs_mirror_pace {
	uint64_t rate;	      /* SMPs a second while nothing changes; 0 for the default */
	uint64_t topology_ms; /* for one round of all nodes and links, whatever the rate allows */
	bool is_leisurely;    /* nothing needs a quicker round than that */
};

/* Something that the counters have shown. */
struct fs_doubt {
	enum fs_doubt_kind {
		FS_DOUBT_LINK,	     /* the port's link has gone down, or come up */
		FS_DOUBT_NODE,	     /* it has fallen silent, or answers again */
		FS_DOUBT_LIDS,	     /* some LID has a new owner */
		FS_DOUBT_EVERYTHING, /* a person has asked */
	} kind;
	uint64_t end_key; /* from fs_doubt_at(); for a switch, the GUID of its port 0 */
	unsigned port;	  /* of a switch; else 0 */
};

struct fs_doubt fs_doubt_at(const struct fs_fabric *f, const struct fs_port *port,
			    enum fs_doubt_kind kind);

/*
 * `live` must be one whose technology `can_be_mirrored`, and serves nothing else afterwards. Once
 * `interrupt` is set, whatever can wait ends soon.
 */
int fs_mirror_open(struct fs_mirror **mirror, struct fs_live *live, const atomic_bool *interrupt,
		   struct fs_error *err);
void fs_mirror_close(struct fs_mirror *mirror); /* NULL is fine */

void fs_mirror_set_pace(struct fs_mirror *mirror, struct fs_mirror_pace pace);
/* The queries of its connection so far. Any thread may call it. */
uint64_t fs_mirror_sent(const struct fs_mirror *mirror);
void fs_mirror_doubt(struct fs_mirror *mirror, struct fs_doubt doubt);

/*
 * As fs_live_sweep(), without counters. Tables that are in doubt are not waited for: the fabric
 * then has a gap that fs_tables_are_unsettled() finds. Cables arrive over later sweeps.
 */
int fs_mirror_sweep(struct fs_mirror *mirror, const struct fs_live_sweep *what, bool with_lanes,
		    struct fs_fabric *f, struct fs_error *err);

/*
 * After a sweep that succeeded. Returns 1 when another would give a new picture, 0 soon after
 * `interrupt` is set, or -errno.
 */
int fs_mirror_patrol(struct fs_mirror *mirror, struct fs_error *err);

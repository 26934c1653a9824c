/* The fabric that this host is plugged into, whichever its technology. One thread at a time. */
#pragma once

#include <pthread.h>

#include "mad/engine.h"
#include "model/fabric.h"

/* A zeroed struct holds the defaults. The strings must outlive the connection. */
struct fs_live_options {
	struct fs_mad_options mad;
	uint64_t m_key;		/* for all ports that `m_key_file` does not list */
	const char *m_key_file; /* OpenSM's guid2mkey; the other keys' files are beside it */
	bool direct_smps;	/* Omni-Path: ask the devices, not the SA (opareport -m) */
	bool direct_counters;	/* Omni-Path: ask the devices, not the PA (opareport -M) */
	unsigned skip_counters; /* enum fs_live_counters that sweeps and samples leave out */
	unsigned skip_phy;	/* enum fs_phy_reading that is never read */
	void (*progress)(const char *text); /* may be NULL; called a few times a second */
	/*
	 * May be NULL. Connections that share it take turns to ask Omni-Path's devices, so that
	 * together they press no harder than one.
	 */
	pthread_mutex_t *device_turn;
};

/* What a sweep reads besides enum fs_content. */
enum fs_live_extra {
	FS_LIVE_P_KEYS = 1,
	FS_LIVE_FIRMWARE = 2,
	FS_LIVE_CABLES = 4,
	FS_LIVE_FEC_MODES = 8,	    /* FS_LIVE_FEC needs them; FS_HAS_COUNTERS reads them too */
	FS_LIVE_PHY = 16,	    /* see fs_live_fill_phy() */
	FS_LIVE_NO_CMIS_LIGHT = 32, /* FS_LIVE_CABLES then asks no more than opareport does */
};

/* Beside enum fs_phy_reading. */
enum {
	FS_LIVE_MEDIUM = FS_PHY_ALL + 1,    /* a module without its light, which takes one query */
	FS_LIVE_LANES = 2 * FS_LIVE_MEDIUM, /* only as unread: which lanes of it are the port's */
};

/*
 * Nodes and links are always read; a zeroed struct reads no more. What the technology lacks is
 * left out of fs_fabric.content. FS_HAS_DOWN_PORTS keeps the ports without a link.
 */
struct fs_live_sweep {
	uint32_t content; /* enum fs_content */
	uint32_t extras;  /* enum fs_live_extra */
};

/* Which counters to read or clear. Each kind can cost a MAD for each port. */
enum fs_live_counters {
	FS_LIVE_ERRORS = 1,  /* and PortXmitWait */
	FS_LIVE_TRAFFIC = 2, /* the widest data and packet counters that the port has */
	FS_LIVE_FEC = 4,     /* on the ports that have them */
	FS_LIVE_ALL_COUNTERS = 7,
	/* Why a port discards. It is read only for ports with many discards, and never cleared. */
	FS_LIVE_DISCARD_DETAILS = 8,
};

struct fs_live_port {
	fs_id port;		     /* in the fabric */
	bool brief;		     /* it is thought dead: try once, and do not wait long */
	uint64_t explained_discards; /* at this count their details are known already */
	struct fs_counter_set clear; /* for clearing: if not empty, it replaces the batch's */

	/*
	 * 0; -ETIMEDOUT if it did not answer; -ENETUNREACH if it has no LID; -EOPNOTSUPP if it has
	 * no counters; -ECANCELED if time ran out; or another of struct fs_mad_reply's errors.
	 */
	int error;
	int fec_error; /* of the FEC counters, which may fail while the others are read */
	struct fs_counters counters; /* what was read; after an error, perhaps a part */
	struct fs_counter_set wide;  /* those that came from a 64-bit counter */
};

struct fs_live_batch {
	struct fs_live_port *ports; /* in any order */
	size_t count;
	unsigned which;		     /* enum fs_live_counters */
	struct fs_counter_set clear; /* for clearing; empty for all of `which` */
	uint64_t deadline_ns;	     /* of fs_clock_ns(); 0 for none. Passing it is no failure. */
	struct fs_arena arena;	     /* holds the values that were read */
};

/* For a batch whose `ports` are from malloc(). */
void fs_live_batch_free(struct fs_live_batch *batch);

/* For the technologies: what a port is to lose in a clear, or NULL for all of `which`. */
static inline const struct fs_counter_set *fs_live_to_clear(const struct fs_live_batch *batch,
							    const struct fs_live_port *port)
{
	if (!fs_counter_set_is_empty(&port->clear))
		return &port->clear;
	return fs_counter_set_is_empty(&batch->clear) ? NULL : &batch->clear;
}

/* Whether a counter of the port's main attribute is among FS_LIVE_TRAFFIC or FS_LIVE_ERRORS. */
static inline unsigned fs_live_group(enum fs_counter id)
{
	return fs_counter_info[id].kind == FS_TRAFFIC ? FS_LIVE_TRAFFIC : FS_LIVE_ERRORS;
}

/* A route that looks broken: from an end port to a LID of another. */
struct fs_live_suspect {
	fs_id node; /* the switch at which it fails */
	uint32_t lid;
	fs_id destination;
	const fs_id *exits; /* the switch ports at which it leaves; port 0 where it has no exit */
	unsigned exit_count;
};

/* Who answers at a LID? A reply with counters does not say, and LIDs can be given out anew. */
struct fs_live_question {
	const struct fs_port *end; /* an adapter's port, or a switch's port 0 */
	enum fs_identity { FS_IDENTITY_UNKNOWN, FS_IDENTITY_SAME, FS_IDENTITY_OTHER } answer;
};

static inline void fs_live_answer(struct fs_live_question *question, uint64_t port_guid)
{
	question->answer = port_guid == question->end->guid ? FS_IDENTITY_SAME : FS_IDENTITY_OTHER;
}

struct fs_live;

/* One technology. `state` is its own; `open` and `close` may be NULL. */
struct fs_live_ops {
	uint8_t technology;
	unsigned
		monitor_interval_ms; /* how often its devices may be swept, unless told otherwise */
	bool counts_without_link;    /* its switches' ports answer for their counters while down */
	bool can_be_mirrored;	     /* see live/mirror.h */
	int (*open)(struct fs_live *live, struct fs_error *err);
	void (*close)(struct fs_live *live);
	/* `f` has its technology, time and origin. The caller finishes it once more afterwards. */
	int (*sweep)(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		     struct fs_error *err);
	int (*read_counters)(struct fs_live *live, const struct fs_fabric *f,
			     struct fs_live_batch *batch, struct fs_error *err);
	int (*identify)(struct fs_live *live, const struct fs_fabric *f,
			struct fs_live_question *questions, size_t count, struct fs_error *err);
	/* May be NULL: see fs_live_forget_agent(). */
	void (*forget_agent)(struct fs_live *live, const struct fs_port *end);
	int (*clear_counters)(struct fs_live *live, const struct fs_fabric *f,
			      struct fs_live_batch *batch, struct fs_error *err);

	/* May be NULL. `wanted` has each port's enum fs_phy_reading, and keeps the unread ones. */
	int (*read_phy)(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
			struct fs_error *err);
	/* May be NULL. One cheap query, which fails if the manager that sweeps ask has gone. */
	int (*ping_manager)(struct fs_live *live, struct fs_error *err);
	/* May be NULL. Adds the counters that a clear of these takes along. */
	void (*widen_clear)(struct fs_counter_set *counters);

	/* The rest take the fabric of the latest sweep. The first three may be NULL. */

	/*
	 * Reads again the table entries and ports on the routes given, or with NULL all tables.
	 * Returns 1 if anything differs from `f`, 0 if not, or -errno.
	 */
	int (*confirm)(struct fs_live *live, const struct fs_fabric *f,
		       const struct fs_live_suspect *suspects, size_t count, struct fs_error *err);
	/* Adds the modules and FEC modes of a few ports, which that sweep left out. */
	int (*read_ends)(struct fs_live *live, struct fs_fabric *f, const fs_id *ports,
			 size_t count, struct fs_error *err);
	/* Adds the lane maps and the paths' SLs. */
	int (*read_lanes)(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);
	/*
	 * These add a gap for each link that has gone down, and for each node or manager that has
	 * fallen silent, since it was read. If there is any, they set `outdated`.
	 */
	int (*review_sweep)(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);
	int (*review_interval)(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);
};
extern const struct fs_live_ops fs_live_infiniband, fs_live_omni_path;

/* Where the fabric changed under a sweep. */
struct fs_live_change {
	uint64_t port_guid;
	unsigned port; /* whose link went down; 0 if the switch fell silent */
};

struct fs_live {
	const struct fs_live_ops *ops;
	struct fs_live_options options;
	struct fs_mad *mad; /* for fs_mad_stats() and fs_mad_port() */
	void *state;
	/* May be NULL. It asks the subnet manager for the SLs to use, so this one never waits for
	 * that. */
	const struct fs_live *teacher;
	uint64_t next_progress_ns, counters_read_ns;
	/* While this is set, a sweep may set `change` and return -ESTALE, to be begun again. */
	bool may_restart;
	bool restarts_at_once; /* and says nothing of it, since the caller watches for changes */
	struct fs_live_change change;
	bool outdated; /* a review found that the latest sweep no longer holds */
};

/* Each error is one line that says what to do. Closing a zeroed or failed `live` is fine. */
int fs_live_open(struct fs_live *live, const struct fs_live_options *options, struct fs_error *err);
void fs_live_close(struct fs_live *live);

/*
 * Fills `f`, which is finished on success and empty on failure. A node that does not answer is a
 * gap in the fabric, not a failure, and so is a change that made the sweep begin again. Nothing on
 * the fabric is changed.
 */
int fs_live_sweep(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		  struct fs_error *err);

/* Asks about these ports of `f`. Fails only if cancelled or if the local port does. */
int fs_live_identify(struct fs_live *live, const struct fs_fabric *f,
		     struct fs_live_question *questions, size_t count, struct fs_error *err);
/*
 * Forgets what the performance agent of an end port can do. It was asked by LID, so if the LID has
 * changed owner, the answer may have been another device's.
 */
void fs_live_forget_agent(struct fs_live *live, const struct fs_port *end);

/* Gives a subnet manager a moment to finish rerouting. */
int fs_live_settle(struct fs_live *live, struct fs_error *err);

/*
 * These give each port of the batch its result, and fail only if cancelled or if the local port
 * does. `f` is any finished fabric with current LIDs. What devices can do, and where they
 * redirect to, is remembered between calls.
 */
int fs_live_read_counters(struct fs_live *live, const struct fs_fabric *f,
			  struct fs_live_batch *batch, struct fs_error *err);
int fs_live_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			   struct fs_live_batch *batch, struct fs_error *err);

/* A batch of both ends of every link, for all counters. */
int fs_live_batch_linked(const struct fs_fabric *f, struct fs_live_batch *batch,
			 struct fs_error *err);

/*
 * Reads those into each port's `counters`, with gaps for what could not be read. On InfiniBand it
 * reads the switches' ports without a link too, since the worst links are the likeliest to be down.
 */
int fs_live_fill_counters(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);
/* The same for these ports only. */
int fs_live_fill_counters_of(struct fs_live *live, struct fs_fabric *f, const fs_id *ports,
			     size_t count, struct fs_error *err);

/*
 * Waits, reads the counters of the ports that have some again, and sets their `growth` and the
 * fabric's `growth_ms`. Nothing is cleared.
 */
int fs_live_sample(struct fs_live *live, struct fs_fabric *f, double seconds, struct fs_error *err);

/*
 * Reads the physical layer (enum fs_phy_reading) of these ports, and how it has grown if they were
 * read before. `f` is any finished fabric with current LIDs. What could not be read is a gap. Which
 * models must not be asked is remembered between calls. Only NVIDIA's InfiniBand devices give any.
 */
int fs_live_read_phy(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		     unsigned readings, struct fs_error *err);
/* The same with readings for each port of the fabric. It leaves in `wanted` those that failed. */
int fs_live_read_wanted(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
			struct fs_error *err);
/* The same for the rates of every linked port, and each switch's temperature and fans. */
int fs_live_fill_phy(struct fs_live *live, struct fs_fabric *f, bool with_modules,
		     struct fs_error *err);
/* Reads again the counts that the ports have, for their growth. fs_live_sample() calls it. */
int fs_live_sample_phy(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);

/* For the technologies: passes a line to options.progress, unless one went a moment ago. */
FS_PRINTF(2, 3) void fs_live_progress(struct fs_live *live, const char *format, ...);

/* `top`: top_data.c follows a store, and top.c draws it. */
#pragma once

#include <stdatomic.h>

#include "history/phy_log.h"
#include "source/state_dir.h"

enum fs_top_order { FS_TOP_BUSY, FS_TOP_CONGESTED, FS_TOP_ERRORS, FS_TOP_FIGURE };

/* A link, or a port that has errors or a silent peer. Negative figures are unknown. */
struct fs_top_row {
	fs_id port;	       /* the end that is shown first */
	double sent, received; /* bytes a second, as that end sees them */
	double busy, wait;     /* the worse of the two directions */
	uint64_t errors;       /* link errors at both ends, in the last hour or so */
	uint64_t downs;	       /* in that time, by the end that counted more */
	bool has_counters, stuck, downs_stuck, unread;
	double score;
};

/* Zero it, and open `store`. */
struct fs_top {
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_fabric f;
	int64_t topology;
	struct fs_replay now, before, hour_ago;

	/* The physical layer is loaded only while it is shown, and the ports of `f` point into it.
	 */
	struct fs_phy_log phy;
	uint64_t phy_due_ns;
	/* May be NULL. Has the collector start to read the physical layer. */
	int (*ask_for_phy)(void *context, struct fs_error *err);
	void *context;

	enum fs_top_order order;
	enum fs_phy_figure figure;
	char search[64];
	struct fs_top_row *rows;
	uint32_t row_count;

	/* The link that is opened, by names that outlast a topology. */
	struct fs_top_end {
		uint64_t guid;
		unsigned num;
	} ends[2];
	unsigned end_count;
	struct fs_sample *samples; /* oldest first; `index` is the end */
	uint32_t sample_count;
	struct fs_arena sample_values;
};

/* Returns 1 if there was a new sweep, 0 if not, or -errno. */
int fs_top_refresh(struct fs_top *top, struct fs_error *err);
/* Gives the ports of `f` their latest readings of the physical layer, unless it just did. */
int fs_top_load_phy(struct fs_top *top, struct fs_error *err);
/* Makes `rows` for the present order and search. Returns 0 or -ENOMEM. */
int fs_top_rank(struct fs_top *top);
/* Reads the `samples` of the last `span_ms`, in about `steps` steps. */
int fs_top_follow(struct fs_top *top, uint64_t span_ms, unsigned steps, struct fs_error *err);
/* The port of an end in the present topology, or NULL. */
const struct fs_port *fs_top_port(const struct fs_top *top, struct fs_top_end end);
void fs_top_free(struct fs_top *top);

/* Takes over the terminal until the user quits, or `stop` is set. */
int fs_top_show(struct fs_top *top, const atomic_bool *stop, struct fs_error *err);

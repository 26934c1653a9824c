/* A fabric as perfmgr saw it, read from its state directory. The daemon need not be running. */
#pragma once

#include "config.h"
#include "model/fabric.h"
#include "util/when.h"

#define FS_DEFAULT_STATE_DIR "/var/lib/fabscope"

/* What one port counted between two sweeps. */
struct fs_sample {
	size_t index;	 /* of the port, among those asked for */
	int64_t time_ms; /* the end, since 1970 */
	uint64_t span_ms;
	/* None is known if the port did not answer. Its values last only for the visit. */
	struct fs_counters growth;
};
/* Returns 0 to go on, or what the caller is to get. */
typedef int fs_sample_visitor(void *context, const struct fs_sample *sample);

struct fs_series {
	const struct fs_fabric *f;
	const fs_id *ports; /* of `f`; those that perfmgr never read yield no samples */
	size_t count;
	struct fs_period period;
	uint64_t step_ms; /* the least span of a sample but the last; 0 for each sweep */
	fs_sample_visitor *visit;
	void *context;
	const struct fs_sweep *first, *last; /* if the caller has found them; else NULL */
};

/* The limits of what a store remembers. */
struct fs_recollection {
	bool is_shard;	   /* of the lost links, it has only those that end at its own switches */
	bool begins_later; /* than the time asked for; the fabric is then the latest */
};

#if FS_WITH_HISTORY

/*
 * Builds a fabric of every node and link that perfmgr had seen by `time`, and has not been told to
 * forget. `time` is in seconds since 1970; 0 for the latest sweep. A link that was lost by then has
 * no state or rate. `f` is empty on failure.
 */
int fs_state_recall(struct fs_recollection *memory, struct fs_fabric *f, const char *directory,
		    int64_t time, struct fs_error *err);

/*
 * Gives each port its totals at the end of the period as `counters`, and what it counted during
 * the period as `growth`; sets `growth_ms` and `time`. With no end the period runs to the latest
 * sweep, and with no begin it lasts an hour. Nodes that did not answer become gaps.
 *
 * If `f` is empty (zeroed), it first gets the topology and tables of that time, and no counters
 * if those are no longer kept. Otherwise it is a finished
 * fabric, whose own counters are replaced. The caller releases it, after a failure too.
 *
 * With `to_judge` the counts are those that the daemon judges: see source/readings.h. The ports
 * then get its readings of the physical layer too.
 */
int fs_state_load(struct fs_fabric *f, const char *directory, struct fs_period period,
		  bool to_judge, struct fs_error *err);

/* -ESTALE if the daemon has stopped, and its last sweep is before `end_ms`, which is 0 for now. */
int fs_state_check_present(const char *directory, int64_t end_ms, struct fs_error *err);

/* Visits the samples of some ports in order of time, and for each time in the order given. */
int fs_state_series(const char *directory, const struct fs_series *series, struct fs_error *err);

/* For callers that keep a store open. */
struct fs_store;
struct fs_port_list;
int fs_store_series(struct fs_store *store, const struct fs_port_list *port_list,
		    const struct fs_series *series, struct fs_error *err);
int fs_store_fabric(struct fs_store *store, int64_t topology, struct fs_fabric *f,
		    struct fs_error *err);

#else

static inline int fs_state_missing(struct fs_error *err)
{
	return fs_fail(err, -ENOTSUP, "this fabscope was built without SQLite: it has no history");
}
#define fs_state_load(f, directory, period, to_judge, err) \
	((void)(f), (void)(directory), (void)(period), fs_state_missing(err))
#define fs_state_recall(memory, f, directory, time, err) \
	((void)(f), (void)(time), fs_state_missing(err))
#define fs_state_check_present(directory, end_ms, err) fs_state_missing(err)
#define fs_state_series(directory, series, err) \
	((void)(directory), (void)(series), fs_state_missing(err))

#endif

/*
 * The history of a collector, in SQLite: see docs/history-format.md. Every 60th sweep is a key,
 * which holds the totals; the others hold what changed. One process writes the sweeps, others may
 * add records, and any number may read. A store belongs to one thread. Failures are negative
 * errnos, described in `err`; -EBADMSG names a part that is damaged.
 */
#pragma once

#include "history/frame.h"
#include "history/port_list.h"
#include "util/when.h"

enum { FS_STORE_VERSION = 2, FS_STORE_MIN_SIZE = 1000 * 1000, FS_KEY_SPACING = 60 };

/* In the state directory. SQLite adds side files, whose names begin like the first. */
#define FS_STORE_FILE "history.db"
#define FS_STORE_LOCK "perfmgr.lock"
#define FS_REPAIR_LOCK "repair.lock"

/* The format holds these numbers. */
enum fs_sweep_level { FS_SWEEP_DELTA, FS_SWEEP_KEY, FS_SWEEP_LASTING_KEY, FS_SWEEP_LEVELS };

struct fs_sweep {
	int64_t id;	  /* rises by one; 0 for none */
	int64_t time_ms;  /* by the wall clock, which may step */
	int64_t clock_ms; /* always rises: take durations from this */
	int64_t topology;
	unsigned level;
};

struct fs_store;

/* Opens the store in a state directory for reading. */
int fs_store_open(struct fs_store **store, const char *directory, struct fs_error *err);
/*
 * Opens it for writing, makes or migrates it if need be, and closes it to all but its owner and
 * group. -EBUSY if another process writes there.
 */
int fs_store_create(struct fs_store **store, const char *directory, struct fs_error *err);
void fs_store_close(struct fs_store *store);

/* Reading. No call keeps a lock, so a slow reader never holds the writer up. */

/* Format 1 has no checksum on its ports, so they are held against a topology, which has one. */
int fs_store_check_ports(struct fs_store *store, const struct fs_port_list *port_list,
			 const struct fs_fabric *f, struct fs_error *err);
/* Adds the ports that `port_list` lacks. */
int fs_store_port_list(struct fs_store *store, struct fs_port_list *port_list,
		       struct fs_error *err);

/* `sweep->id` is 0 if the store is empty. */
int fs_store_latest(struct fs_store *store, struct fs_sweep *sweep, struct fs_error *err);
/* How long ago that was, as for fs_store_stopped_ms(). */
int fs_store_age(struct fs_store *store, const struct fs_sweep *latest, int64_t *ms,
		 struct fs_error *err);

/*
 * The sweeps that bound a period: the last at or before each of its ends, or failing that the
 * oldest. With no end it runs to the latest; with no begin it lasts an hour. -ENODATA, with the
 * times that the store does hold, if the period lies outside them.
 */
int fs_store_period(struct fs_store *store, struct fs_period period, struct fs_sweep *first,
		    struct fs_sweep *last, struct fs_error *err);

/*
 * The period as the wall clock showed it at the time, which differs if that has stepped since.
 * Compare the `time_ms` of the sweeps that bound a period with this.
 */
int fs_store_period_then(struct fs_store *store, struct fs_period *period, struct fs_error *err);

/*
 * The topology that held at the end of the period. Topologies outlast sweeps. `id` is 0 if the
 * store knows none that old, and in format 1, where only a sweep can tell.
 */
int fs_store_topology_at(struct fs_store *store, struct fs_period period, int64_t *id,
			 struct fs_error *err);

/* Appends the snapshot with this number to `bytes`. */
int fs_store_topology(struct fs_store *store, int64_t id, struct fs_out *bytes,
		      struct fs_error *err);

/* A position in the history, with the totals there. A zeroed struct is before the first. */
struct fs_replay {
	const uint32_t *blocks; /* rising; NULL for all */
	uint32_t block_count;
	unsigned skip_first, skip_last; /* as in struct fs_codec */
	bool only_peers;		/* the same */
	struct fs_sweep sweep;
	struct fs_totals totals; /* the caller releases them */
};

/*
 * From now on, keeps only these blocks up to date. `wanted` has a flag for each of `count` blocks;
 * it is overwritten, and must outlast the replay.
 */
void fs_replay_choose(struct fs_replay *replay, uint32_t *wanted, uint32_t count);

/* Moves to the last sweep whose number is at most `id`. */
int fs_replay_seek(struct fs_store *store, struct fs_replay *replay, int64_t id,
		   struct fs_error *err);
/* The same, or to an earlier sweep with the same topology if that is quicker. */
int fs_replay_seek_near(struct fs_store *store, struct fs_replay *replay,
			const struct fs_sweep *sweep, struct fs_error *err);
/*
 * Moves forward to the first sweep at or after `clock_ms`, but not past `last_id`. Returns 1, or
 * 0 if there is no later sweep.
 */
int fs_replay_advance(struct fs_store *store, struct fs_replay *replay, int64_t clock_ms,
		      int64_t last_id, struct fs_error *err);

/* Calls `visit` for each port of each saved alarm, an alarm's rows being adjacent. */
struct fs_alarm_row {
	int64_t id, first_ms, last_ms;
	uint64_t count;
	unsigned severity;
	const char *kind, *summary, *evidence, *action;
	const char *node; /* NULL if the alarm has no ports */
	uint64_t guid;
	unsigned port;

	/* Texts are "" in a row of format 1, and where NULL was put. Measurements are JSON. */
	const char *key, *hosts, *note, *measurements;
	int64_t since_ms, ended_ms, acked_ms;
	unsigned basis, part;
	bool is_mass, is_part_guessed;
	const char *port_key, *port_host, *port_measurements;
};
int fs_store_alarms(struct fs_store *store,
		    int (*visit)(void *context, const struct fs_alarm_row *row), void *context,
		    struct fs_error *err);

/*
 * Writing. A sweep is one transaction: begin, put anything, commit. A failure in between is sticky,
 * and is what the commit returns; the store is then as it was before.
 */
void fs_store_begin(struct fs_store *store);
/* A snapshot, which this and later sweeps refer to. */
void fs_store_put_topology(struct fs_store *store, const void *bytes, size_t size);
/* Adds or replaces the alarm. Its ports stay. */
void fs_store_put_alarm(struct fs_store *store, const struct fs_alarm_row *alarm);
void fs_store_put_alarm_port(struct fs_store *store, const struct fs_alarm_row *port);
void fs_store_drop_alarm_ports(struct fs_store *store, int64_t id);
void fs_store_drop_alarm(struct fs_store *store, int64_t id);

/*
 * Saves the sweep, whose times the caller sets and whose other members this fills, with the
 * unsaved ports of `port_list`. Thins what is old so that the files stay under `max_size` bytes.
 */
int fs_store_commit(struct fs_store *store, struct fs_sweep *sweep, struct fs_port_list *port_list,
		    const struct fs_totals *totals, uint64_t max_size, struct fs_error *err);

/* For a writer: the latest sweep that is saved, its totals, and the bytes in use. */
const struct fs_replay *fs_store_saved(const struct fs_store *store);
uint64_t fs_store_size(const struct fs_store *store);
/* How long ago that sweep was. Unless the machine has rebooted, no step of its clock misleads. */
int64_t fs_store_stopped_ms(const struct fs_store *store);
/* For the log: what the writer found damaged or had to drop since the last call; or NULL. */
const char *fs_store_take_notice(struct fs_store *store);
/* Adds to that. */
FS_PRINTF(2, 3) void fs_store_notify(struct fs_store *store, const char *format, ...);

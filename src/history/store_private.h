/* What the files of the store share. */
#pragma once

#include <sqlite3.h>

#include "history/store.h"

/* A frame's row number is its sweep's, shifted by this much, plus its block. */
enum { FS_FRAME_SHIFT = 16, FS_STORE_STATEMENTS = 128 };

/* Far beyond any real number, and low enough that no sum of them overflows. */
#define FS_STORE_MAX_NUMBER (INT64_C(1) << 60)
#define FS_STORE_MAX_SWEEP (INT64_C(1) << (62 - FS_FRAME_SHIFT))

#define FS_ALARM_COLUMNS                                                                     \
	"first_ms, last_ms, count, severity, since_ms, ended_ms, acked_ms, basis, is_mass, " \
	"kind, summary, evidence, action, key, hosts, note, measurements, part, is_part_guessed"
#define FS_ALARM_PORT_COLUMNS "alarm, place, guid, port, node, key, host, measurements"
#define FS_HOOK_BYTES "total(length(CAST(json AS BLOB)))"

/* A sweep lists each of its frames: the block, and the frame's checksum. */
enum { FS_BLOCK_BYTES = 2, FS_CHECKSUM_BYTES = 4, FS_LISTED_FRAME = 6 };

/* The rows of the table `contents`. The format holds these numbers. */
enum fs_store_part {
	FS_PART_DELTAS, /* the sweeps of each level, for the writer: add an enum fs_sweep_level */
	FS_PART_SWEEPS = FS_SWEEP_LEVELS,
	FS_PART_BOOT,
	FS_PART_COLUMNS,
	FS_PART_PORTS,
	FS_PART_ALARMS,
	FS_PART_ALARM_PORTS,
	FS_PART_HOOK_QUEUE,
	FS_PART_PHY_BLOCKS,
	/* Journals: rows whose ids have no gaps, added at one end and dropped at the other. */
	FS_PART_TOPOLOGIES,
	FS_PART_EVENTS,
	FS_PART_RECORDS,
	FS_PART_READINGS,
	FS_PART_LASTING_READINGS,
	FS_PART_CLOCK_STEPS,
	FS_PART_COUNT,
	FS_FIRST_JOURNAL = FS_PART_TOPOLOGIES,
};

/* What a part holds. A checksum proves a row; only this can prove that no row is missing. */
struct fs_extent {
	int64_t first, last; /* ids */
	int64_t rows, bytes;
	int64_t mark; /* of a journal's newest row; the time of the latest sweep; or the boot */
};
enum { FS_UNCOUNTED = -1 /* as `rows`, in format 1 */ };

struct fs_sweep_row {
	struct fs_sweep sweep;
	int64_t bytes;
	int64_t key;  /* where its replay begins */
	int64_t next; /* the next sweep that is kept, or that will be written */
};

/* A snapshot without its compression. */
struct fs_plain_topology {
	int64_t id; /* 0 for none */
	struct fs_out payload;
	size_t pool_size;
};

struct fs_store {
	sqlite3 *db;
	char *path;
	int lock_fd; /* negative for a reader or a recorder */
	int version;
	struct fs_column_map columns;
	struct fs_codec codec;
	struct fs_plain_topology topology; /* the last one that was put or read */
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[FS_STORE_STATEMENTS];
	int status; /* the first failure since the last fs_store_result() */
	struct fs_error error;
	struct fs_extent sweeps;  /* in this transaction of a reader's */
	struct fs_out frame_list; /* of the sweep that was read last */

	/* A writer's. `next` is what `ledger` becomes if the transaction commits. */
	struct fs_replay saved;
	struct fs_store_ledger {
		struct fs_extent parts[FS_PART_COUNT];
		int64_t whole_topology; /* what the next may be a change from; 0 for none */
		int64_t last_key;
		uint64_t written, most_written; /* bytes in this transaction, and in any */
		uint64_t size;
		bool wants_key, has_stuck_sweeps, has_cut_hook_queue;
	} ledger, next;
	struct fs_out new_topology; /* waits for the time of its sweep */
	uint64_t log_limit;
	int64_t boot;
	struct fs_error notice;
	bool has_notice;
};

/*
 * Statements: store_sql.c. Failures are sticky: after one, these do nothing and yield NULL, false
 * or 0.
 *
 * fs_sql() binds ?1, ?2 and so on to `numbers`. `sql` must be a string constant, since its address
 * finds the prepared statement.
 */
sqlite3_stmt *fs_sql(struct fs_store *store, const char *sql, const int64_t *numbers, size_t count);
#define FS_SQL(store, sql, ...)                                     \
	fs_sql(store, sql, (const int64_t[]){ 0, __VA_ARGS__ } + 1, \
	       FS_COUNT(((const int64_t[]){ 0, __VA_ARGS__ })) - 1)
/* The values of a row, followed by their checksum. */
#define FS_SEALED(values) values ", crc(" values ")"

void fs_sql_bind_number(sqlite3_stmt *statement, int position, int64_t number);
/* Both must last until the statement has run. A NULL text is bound as NULL. */
void fs_sql_bind_text(sqlite3_stmt *statement, int position, const char *text);
void fs_sql_bind_blob(sqlite3_stmt *statement, int position, const void *bytes, size_t size);
/* Steps to the next row. At the end it resets the statement. */
bool fs_sql_row(struct fs_store *store, sqlite3_stmt *statement);
/* Runs the statement to its end; gives the first column of its last row, or 0. */
int64_t fs_sql_run(struct fs_store *store, sqlite3_stmt *statement);
/* The same, but gives the number of rows that it changed. */
int64_t fs_sql_change(struct fs_store *store, sqlite3_stmt *statement);
void fs_sql_script(struct fs_store *store, const char *sql);
/* A column of the current row; "" if it is NULL. */
const char *fs_sql_text(struct fs_store *store, sqlite3_stmt *row, int column);
/* Whether the row's last column is the checksum of the others. Ask before reading any of them. */
bool fs_sql_is_sound(struct fs_store *store, sqlite3_stmt *row);
/* Takes a result code of SQLite's. */
bool fs_sql_succeeded(struct fs_store *store, int result);
void fs_sql_add_functions(struct fs_store *store);

void fs_store_fail(struct fs_store *store, int code, const char *cause);
void fs_store_no_memory(struct fs_store *store);
/* Fails with -EBADMSG, as "<part> is damaged". */
FS_PRINTF(2, 3) void fs_store_damaged(struct fs_store *store, const char *part, ...);
/* Releases a buffer in memory, and forgets its failure. */
void fs_store_empty(struct fs_out *buffer);
/* If a writer's failure is damage, turns it into a notice that ends with `outcome`. */
bool fs_store_forgive(struct fs_store *store, const char *outcome);
/* Ends any transaction, and returns and forgets the failure, if there was one. */
int fs_store_result(struct fs_store *store, struct fs_error *err);

/* Opening: store_access.c, store_schema.c, store_mend.c and store_write.c. */

/* For a writer, before SQLite opens the history: makes and locks the state directory. */
int fs_store_claim(struct fs_store *store, const char *path, struct fs_error *err);
/* Afterwards, once the file is known to be a history: closes its files to other users. */
int fs_store_restrict(struct fs_store *store, struct fs_error *err);
/* For a writer, makes or migrates the tables. For anyone, learns the names of the columns. */
int fs_store_prepare(struct fs_store *store, struct fs_error *err);
/* Starts a transaction, which fs_store_result() ends. */
void fs_store_begin_reading(struct fs_store *store);
/* Reads what a writer must know of what is there, and works round damage. */
int fs_store_resume(struct fs_store *store, struct fs_error *err);
int fs_store_mend(struct fs_store *store, struct fs_error *err);

struct fs_extent fs_format_1_extent(struct fs_store *store, enum fs_store_part part);
/* The list that a sweep of format 1 lacks. Without `checksums` it is quicker, and has zeros. */
void fs_format_1_list_frames(struct fs_store *store, int64_t sweep, bool checksums,
			     struct fs_out *list);

/* The contents and the journals: store_journal.c. */

struct fs_extent fs_store_extent(struct fs_store *store, enum fs_store_part part);
/* Fails, with `name` as what is damaged, unless the part should have so many rows. */
void fs_store_check_count(struct fs_store *store, enum fs_store_part part, int64_t rows,
			  const char *name);
/* Commits a writer's transaction, with the extents that changed. */
int fs_store_conclude(struct fs_store *store, struct fs_error *err);

/* The first columns of every journal. `mark` is the latest time so far, and so never falls. */
enum {
	FS_JOURNAL_ID,
	FS_JOURNAL_MARK,
	FS_JOURNAL_BYTES,
	FS_JOURNAL_TIME,
	FS_JOURNAL_CLOCK,
	FS_JOURNAL_OWN
};

struct fs_journal_head {
	int64_t time_ms, clock_ms;
	size_t bytes; /* of its own columns */
};
/*
 * Binds ?1 to ?5 for a new row. The caller binds the journal's own columns, and runs it. It is a
 * REPLACE, since a damaged row may have taken the id.
 */
sqlite3_stmt *fs_journal_add(struct fs_store *store, enum fs_store_part part, const char *insert,
			     struct fs_journal_head head);
/* The statement, standing on that row; or NULL, and a failure. The caller resets it. */
sqlite3_stmt *fs_journal_row(struct fs_store *store, enum fs_store_part part, int64_t id);
/* The first id for which `is_late` holds, as it does for all after it. It looks at new rows first.
 */
struct fs_bound;
int64_t fs_journal_find(struct fs_store *store, enum fs_store_part part, struct fs_extent extent,
			bool (*is_late)(sqlite3_stmt *row, const struct fs_bound *bound),
			const struct fs_bound *bound);
/* Drops the rows up to and including `id`. */
void fs_journal_trim(struct fs_store *store, enum fs_store_part part, int64_t id);

/* A value of a row. `bytes` ends with a NUL, and is NULL for a number or a NULL. */
struct fs_cell {
	int64_t number;
	const char *bytes;
	size_t size;
};
/*
 * Visits the rows after `after_id` that lie in the period, with no transaction open. A writer
 * leaves out what is damaged. `visit` returns 0 to go on, and may fail the store.
 */
int fs_journal_walk(struct fs_store *store, enum fs_store_part part, struct fs_period period,
		    int64_t after_id, int (*visit)(void *context, const struct fs_cell *row),
		    void *context, struct fs_error *err);

/* Time: store_clock.c. */

/* A moment in the history: the wall clock's reading, within a stretch in which it did not step. */
struct fs_bound {
	int64_t from_clock_ms, to_clock_ms; /* the stretch; the second is not in it */
	int64_t time_ms;
	int64_t least_time_ms; /* that the wall clock has shown since */
};

/* Negative if what has these times came before the bound, positive if after. */
static inline int fs_bound_compare(const struct fs_bound *bound, int64_t time_ms, int64_t clock_ms)
{
	if (clock_ms < bound->from_clock_ms)
		return -1;
	return clock_ms >= bound->to_clock_ms ? 1 : FS_COMPARE(time_ms, bound->time_ms);
}

/* An open end becomes a bound before or after everything. Within a transaction. */
void fs_store_bounds(struct fs_store *store, struct fs_period period, struct fs_bound *begin,
		     struct fs_bound *end);
/* Notes a step of the wall clock between two sweeps, if there was one. */
void fs_store_put_step(struct fs_store *store, const struct fs_sweep *before,
		       const struct fs_sweep *after);
/* A number for this boot of the machine; 0 if it has none. */
int64_t fs_boot_id(void);
/* Notes the boot, and how long after it the sweep began. */
void fs_store_put_boot(struct fs_store *store, const struct fs_sweep *sweep);

/* Rows of sweeps and topologies, and the steps of a commit. */

/* Fails, and gives zeros, if its numbers cannot be right. */
struct fs_sweep_row fs_sweep_row_read(struct fs_store *store, sqlite3_stmt *row);
void fs_list_frame(struct fs_out *list, uint32_t block, const void *frame, size_t size);
void fs_store_add_sweep(struct fs_store *store, const struct fs_sweep_row *row,
			const struct fs_out *frames);
/* `base` is 0 if `data` is a snapshot. Otherwise it is the change that gives `store->topology`. */
void fs_store_add_topology(struct fs_store *store, const struct fs_sweep *sweep, int64_t base,
			   const struct fs_out *data);
void fs_store_put_ports(struct fs_store *store, const struct fs_port_list *port_list);
/* Saves what fs_store_put_topology() took, if anything. */
void fs_store_save_topology(struct fs_store *store, const struct fs_sweep *sweep);
/* In a transaction of its own, so that damage among old rows costs no new sweep. */
void fs_store_thin(struct fs_store *store, uint64_t max_size);
uint64_t fs_store_used_bytes(struct fs_store *store);
/* False if the queue is empty. */
bool fs_store_drop_oldest_hook_event(struct fs_store *store);

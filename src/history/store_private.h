/* What the files of the store share. */
#pragma once

#include <sqlite3.h>

#include "history/store.h"

/* A frame's row number is its sweep's, shifted by this much, plus its block. */
enum { FS_FRAME_SHIFT = 16, FS_STORE_STATEMENTS = 96 };

struct fs_store {
	sqlite3 *db;
	char *path;
	int lock_fd;
	struct fs_codec codec;
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[FS_STORE_STATEMENTS];
	int status; /* the first failure since the last fs_store_result() */
	struct fs_error error;

	/* A writer's. `next` is what `ledger` becomes if the transaction commits. */
	struct fs_replay saved;
	struct fs_store_ledger {
		int64_t topology, last_key, last_lasting_key;
		uint64_t level_bytes[FS_SWEEP_LEVELS];
		uint64_t largest_sweep, size;
		bool wants_key;
	} ledger, next;
	uint64_t log_limit;
};

/*
 * Failures are sticky: after one, these do nothing and yield NULL, false or 0.
 *
 * fs_sql() binds ?1, ?2 and so on to `numbers`. `sql` must be a string constant, since its address
 * finds the prepared statement.
 */
sqlite3_stmt *fs_sql(struct fs_store *store, const char *sql, const int64_t *numbers, size_t count);
#define FS_SQL(store, sql, ...)                                     \
	fs_sql(store, sql, (const int64_t[]){ 0, __VA_ARGS__ } + 1, \
	       FS_COUNT(((const int64_t[]){ 0, __VA_ARGS__ })) - 1)
/* Steps to the next row. At the end it resets the statement. */
bool fs_sql_row(struct fs_store *store, sqlite3_stmt *statement);
/* Runs the statement to its end; gives the first column of its last row, or 0. */
int64_t fs_sql_run(struct fs_store *store, sqlite3_stmt *statement);

/* `text` must last until the statement has run. NULL is bound as NULL. */
void fs_sql_bind_text(sqlite3_stmt *statement, int position, const char *text);
/* A column of the current row; "" if it is NULL. */
const char *fs_sql_text(struct fs_store *store, sqlite3_stmt *row, int column);

void fs_store_fail(struct fs_store *store, int code, const char *cause);
/* Ends any transaction, and returns and forgets the failure, if there was one. */
int fs_store_result(struct fs_store *store, struct fs_error *err);

/* For a writer, before SQLite opens the history: makes and locks the state directory. */
int fs_store_claim(struct fs_store *store, const char *path, struct fs_error *err);
/* Afterwards, once the file is known to be a history: closes its files to other users. */
int fs_store_restrict(struct fs_store *store, struct fs_error *err);

/* Reads what a writer must know of the sweeps that are there. */
int fs_store_resume(struct fs_store *store, struct fs_error *err);

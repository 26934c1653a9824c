/* Opens the store, and wraps SQLite. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/store_private.h"

enum { APPLICATION_ID = 0x46536873 /* "FShs" */, BUSY_MS = 2000 };

static const char schema[] =
	"BEGIN;"
	"PRAGMA application_id = 0x46536873; PRAGMA user_version = 1;"
	"CREATE TABLE ports (slot INTEGER PRIMARY KEY, guid INTEGER, port INTEGER, type INTEGER,"
	" name TEXT);"
	"CREATE TABLE topologies (id INTEGER PRIMARY KEY, snapshot BLOB);"
	"CREATE TABLE sweeps (id INTEGER PRIMARY KEY, time_ms INTEGER, clock_ms INTEGER,"
	" topology INTEGER, level INTEGER, bytes INTEGER);"
	"CREATE INDEX sweeps_by_time ON sweeps (time_ms);"
	"CREATE INDEX sweeps_by_level ON sweeps (level);"
	"CREATE TABLE frames (id INTEGER PRIMARY KEY, data BLOB);"
	"CREATE TABLE alarms (id INTEGER PRIMARY KEY, first_ms INTEGER, last_ms INTEGER,"
	" count INTEGER, severity INTEGER, kind TEXT, summary TEXT, evidence TEXT, action TEXT);"
	"CREATE TABLE alarm_ports (alarm INTEGER, guid INTEGER, port INTEGER, node TEXT);"
	"CREATE INDEX alarm_ports_by_alarm ON alarm_ports (alarm);"
	"COMMIT;";

/* How a store of format 1 looks in today's format. */
static const char views[] =
	"PRAGMA temp_store = MEMORY;"
	"CREATE TEMP VIEW alarms AS SELECT *, '' key, '' hosts, '' note, '' measurements,"
	" first_ms since_ms, 0 ended_ms, 0 acked_ms, 0 basis, 0 is_mass FROM main.alarms;"
	"CREATE TEMP VIEW alarm_ports AS SELECT rowid place, *, '' port_key, '' port_host,"
	" '' port_measurements FROM main.alarm_ports;"
	"CREATE TEMP TABLE events (id, time_ms, clock_ms, kind, summary, key, details, places);"
	"CREATE TEMP TABLE hook_queue (id, json);";

static const char migration[] =
	"BEGIN; PRAGMA user_version = 2;"
	"ALTER TABLE alarms ADD key; ALTER TABLE alarms ADD hosts; ALTER TABLE alarms ADD note;"
	"ALTER TABLE alarms ADD measurements; ALTER TABLE alarms ADD since_ms;"
	"ALTER TABLE alarms ADD ended_ms; ALTER TABLE alarms ADD acked_ms;"
	"ALTER TABLE alarms ADD basis; ALTER TABLE alarms ADD is_mass;"
	"UPDATE alarms SET since_ms = first_ms;"
	"ALTER TABLE alarm_ports RENAME TO old_ports;"
	"CREATE TABLE alarm_ports (place INTEGER PRIMARY KEY, alarm INTEGER, guid, port, node,"
	" port_key, port_host, port_measurements);"
	"INSERT INTO alarm_ports SELECT rowid, *, '', '', '' FROM old_ports; DROP TABLE old_ports;"
	"CREATE INDEX alarm_ports_by_alarm ON alarm_ports (alarm);"
	"CREATE TABLE events (id INTEGER PRIMARY KEY, time_ms, clock_ms, kind, summary, key, "
	"details,"
	" places);"
	"CREATE TABLE hook_queue (id INTEGER PRIMARY KEY, json);"
	"COMMIT;";

void fs_store_fail(struct fs_store *store, int code, const char *cause)
{
	if (store->status)
		return;
	fs_fail(&store->error, code, "%s", cause);
	store->status = fs_fail_context(&store->error, code, "%s", store->path);
}

static bool succeeded(struct fs_store *store, int result)
{
	if (result == SQLITE_NOMEM || result == SQLITE_IOERR_NOMEM)
		fs_store_fail(store, -ENOMEM, "out of memory");
	else if (result != SQLITE_OK)
		fs_store_fail(store, result == SQLITE_FULL ? -ENOSPC : -EIO,
			      sqlite3_errmsg(store->db));
	return !store->status;
}

sqlite3_stmt *fs_sql(struct fs_store *store, const char *sql, const int64_t *numbers, size_t count)
{
	size_t i = 0;

	while (store->prepared[i].sql && store->prepared[i].sql != sql)
		i++;
	assert(i + 1 < FS_STORE_STATEMENTS);
	sqlite3_stmt **statement = &store->prepared[i].statement;

	if (store->status ||
	    (!*statement &&
	     !succeeded(store, sqlite3_prepare_v2(store->db, sql, -1, statement, NULL))))
		return NULL;
	store->prepared[i].sql = sql;
	sqlite3_reset(*statement);
	for (size_t n = 0; n < count; n++)
		sqlite3_bind_int64(*statement, n + 1, numbers[n]);
	return *statement;
}

bool fs_sql_row(struct fs_store *store, sqlite3_stmt *statement)
{
	int result = store->status ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	if (result != SQLITE_DONE)
		succeeded(store, result);
	sqlite3_reset(statement);
	return false;
}

int64_t fs_sql_run(struct fs_store *store, sqlite3_stmt *statement)
{
	int64_t value = 0;

	while (fs_sql_row(store, statement))
		value = sqlite3_column_int64(statement, 0);
	return value;
}

int fs_store_result(struct fs_store *store, struct fs_error *err)
{
	if (store->db && !sqlite3_get_autocommit(store->db))
		fs_sql_run(store, FS_SQL(store, "COMMIT"));
	int status = store->status;

	if (!status)
		return 0;
	if (store->db && !sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	*err = store->error;
	store->status = 0;
	return status;
}

static void run_script(struct fs_store *store, const char *sql)
{
	if (!store->status)
		succeeded(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

static void connect_to(struct fs_store *store, bool writes)
{
	int flags = writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
	int keep = 1;

	if (!succeeded(store, sqlite3_open_v2(store->path, &store->db, flags, NULL)))
		return;
	sqlite3_busy_timeout(store->db, BUSY_MS);
	/* A reader who may not write in the directory needs the log's files to be there. */
	sqlite3_file_control(store->db, NULL, SQLITE_FCNTL_PERSIST_WAL, &keep);
	run_script(store, "PRAGMA trusted_schema = OFF");
	int64_t application = fs_sql_run(store, FS_SQL(store, "PRAGMA application_id"));
	int64_t version = fs_sql_run(store, FS_SQL(store, "PRAGMA user_version"));
	bool empty = !fs_sql_run(store, FS_SQL(store, "SELECT count(*) FROM sqlite_master"));

	if (empty && !writes)
		fs_store_fail(store, -ENODATA, "holds no sweep yet");
	else if (!empty && application != APPLICATION_ID)
		fs_store_fail(store, -EINVAL, "not a history of fabscope's");
	else if (version > FS_STORE_VERSION)
		fs_store_fail(store, -ENOTSUP,
			      "written in a newer history format; upgrade fabscope");
	if (!writes && version == 1)
		run_script(store, views);
	if (!writes)
		return;
	if (empty)
		run_script(store, "PRAGMA auto_vacuum = INCREMENTAL");
	run_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
			  "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
			  "PRAGMA cache_size = 64");
	if (empty)
		run_script(store, schema);
	if (version < FS_STORE_VERSION)
		run_script(store, migration);
}

static int check_readable(const struct fs_store *store, struct fs_error *err)
{
	if (!access(store->path, R_OK))
		return 0;
	if (errno == EACCES)
		return fs_fail_errno(err, "%s, which only its owner and group may read",
				     store->path);
	return fs_fail_errno(err, "no perfmgr history to read: %s", store->path);
}

static int open_store(struct fs_store **result, const char *directory, bool writes,
		      struct fs_error *err)
{
	struct fs_store *store = calloc(1, sizeof(*store));
	int status = 0;

	*result = NULL;
	if (!store || asprintf(&store->path, "%s/" FS_STORE_FILE, directory) < 0) {
		free(store);
		return fs_fail_memory(err);
	}
	store->lock_fd = -1;
	if (writes)
		status = fs_store_claim(store, directory, err);
	else
		status = check_readable(store, err);
	if (!status) {
		connect_to(store, writes);
		status = fs_store_result(store, err);
	}
	if (!status && writes)
		status = fs_store_restrict(store, err) ?: fs_store_resume(store, err);
	if (status)
		fs_store_close(store);
	else
		*result = store;
	return status;
}

int fs_store_open(struct fs_store **store, const char *directory, struct fs_error *err)
{
	return open_store(store, directory, false, err);
}

int fs_store_create(struct fs_store **store, const char *directory, struct fs_error *err)
{
	return open_store(store, directory, true, err);
}

void fs_store_close(struct fs_store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < FS_STORE_STATEMENTS; i++)
		sqlite3_finalize(store->prepared[i].statement);
	sqlite3_close(store->db);
	if (store->lock_fd >= 0)
		close(store->lock_fd);
	fs_codec_free(&store->codec);
	fs_totals_free(&store->saved.totals);
	free(store->path);
	free(store);
}

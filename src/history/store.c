/* Opens and closes the store. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/events.h"
#include "history/store_private.h"

enum { APPLICATION_ID = 0x46536873 /* "FShs" */, BUSY_MS = 2000 };
/* A daemon's transaction can be long, and a person can afford to wait for it. */
enum { RECORDER_BUSY_MS = 60000 };

enum role { READER, RECORDER, WRITER };

/* Sets `version`, which is 0 for a file that has no tables yet. */
static void connect_to(struct fs_store *store, enum role role)
{
	static const int modes[] = { [READER] = SQLITE_OPEN_READONLY,
				     [RECORDER] = SQLITE_OPEN_READWRITE,
				     [WRITER] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE };
	bool writes = role == WRITER;
	int flags = modes[role], keep = 1;

	if (!fs_sql_succeeded(store, sqlite3_open_v2(store->path, &store->db,
						     flags | SQLITE_OPEN_NOMUTEX, NULL)))
		return;
	sqlite3_busy_timeout(store->db, role == RECORDER ? RECORDER_BUSY_MS : BUSY_MS);
	/* A reader who may not write in the directory needs the log's files to be there. */
	sqlite3_file_control(store->db, NULL, SQLITE_FCNTL_PERSIST_WAL, &keep);
	fs_sql_add_functions(store);
	fs_sql_script(store, "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY; BEGIN");
	int64_t application = fs_sql_run(store, FS_SQL(store, "PRAGMA application_id"));
	int64_t version = fs_sql_run(store, FS_SQL(store, "PRAGMA user_version"));
	bool empty = !fs_sql_run(store, FS_SQL(store, "SELECT count(*) FROM sqlite_master")) &&
		     !application && !version;

	if (empty && !writes)
		fs_store_fail(store, -ENODATA, "holds no sweep yet");
	else if (!empty && application != APPLICATION_ID)
		fs_store_fail(store, -EINVAL, "not a history of fabscope's");
	else if (version > FS_STORE_VERSION)
		fs_store_fail(store, -ENOTSUP,
			      "written in a newer history format; upgrade fabscope");
	else if (!empty && version < 1)
		fs_store_damaged(store, "the header");
	store->version = version;
	/* A reader's transaction goes on, so that no migration comes between. */
	if (!writes)
		return;
	fs_sql_script(store, "COMMIT");
	if (empty)
		fs_sql_script(store, "PRAGMA auto_vacuum = INCREMENTAL");
	fs_sql_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
			     "PRAGMA secure_delete = OFF; PRAGMA cache_size = 64");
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

static int open_store(struct fs_store **result, const char *directory, enum role role,
		      struct fs_error *err)
{
	bool writes = role == WRITER;
	struct fs_store *store = calloc(1, sizeof(*store));
	int status = 0;

	*result = NULL;
	if (!store || asprintf(&store->path, "%s/" FS_STORE_FILE, directory) < 0) {
		free(store);
		return fs_fail_memory(err);
	}
	store->lock_fd = -1;
	store->codec.columns = &store->columns;
	store->topology.payload = store->new_topology = store->frame_list =
		fs_out_open(FS_OUT_MEMORY);
	if (writes)
		status = fs_store_claim(store, directory, err);
	else
		status = check_readable(store, err);
	if (!status) {
		connect_to(store, role);
		status = store->status ? fs_store_result(store, err) : fs_store_prepare(store, err);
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
	return open_store(store, directory, READER, err);
}

int fs_store_create(struct fs_store **store, const char *directory, struct fs_error *err)
{
	return open_store(store, directory, WRITER, err);
}

int fs_store_open_recorder(struct fs_store **store, const char *directory, struct fs_error *err)
{
	int status = open_store(store, directory, RECORDER, err);

	if (status == -ENOENT || status == -ENODATA ||
	    (!status && (*store)->version < FS_STORE_VERSION)) {
		fs_store_close(*store);
		status = fs_store_create(store, directory, err);
		fs_store_close(*store);
		*store = NULL;
		if (status == -EBUSY)
			return fs_fail(err, status,
				       "the perfmgr on %s is just starting, or is of an earlier "
				       "release: try again, or restart it",
				       directory);
		status = status ?: open_store(store, directory, RECORDER, err);
	}
	if (status)
		return status;
	fs_sql_script(*store, "PRAGMA synchronous = FULL");
	return fs_store_result(*store, err);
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
	fs_column_map_free(&store->columns);
	fs_out_close(&store->topology.payload);
	fs_out_close(&store->new_topology);
	fs_out_close(&store->frame_list);
	fs_totals_free(&store->saved.totals);
	free(store->path);
	free(store);
}

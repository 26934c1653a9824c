/* Opens and closes the store. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/store_private.h"

enum { APPLICATION_ID = 0x46536873 /* "FShs" */, BUSY_MS = 2000 };

/* Sets `version`, which is 0 for a file that has no tables yet. */
static void connect_to(struct fs_store *store, bool writes)
{
	int flags = writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
	int keep = 1;

	if (!fs_sql_succeeded(store, sqlite3_open_v2(store->path, &store->db,
						     flags | SQLITE_OPEN_NOMUTEX, NULL)))
		return;
	sqlite3_busy_timeout(store->db, BUSY_MS);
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
	store->codec.columns = &store->columns;
	store->topology.payload = store->new_topology = store->frame_list =
		fs_out_open(FS_OUT_MEMORY);
	if (writes)
		status = fs_store_claim(store, directory, err);
	else
		status = check_readable(store, err);
	if (!status) {
		connect_to(store, writes);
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
	fs_column_map_free(&store->columns);
	fs_out_close(&store->topology.payload);
	fs_out_close(&store->new_topology);
	fs_out_close(&store->frame_list);
	fs_totals_free(&store->saved.totals);
	free(store->path);
	free(store);
}

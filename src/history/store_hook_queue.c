#include "history/hook_queue.h"
#include "history/store_private.h"

void fs_store_put_hook_event(struct fs_store *store, int64_t id, const char *json)
{
	sqlite3_stmt *insert = FS_SQL(store, "REPLACE INTO hook_queue VALUES (?1, ?2)", id);

	fs_sql_bind_text(insert, 2, json);
	fs_sql_run(store, insert);
}

void fs_store_drop_hook_events(struct fs_store *store, int64_t up_to_id)
{
	fs_sql_run(store, FS_SQL(store, "DELETE FROM hook_queue WHERE id <= ?1", up_to_id));
}

int fs_store_hook_events(struct fs_store *store, int64_t after_id, uint32_t most,
			 int (*visit)(void *context, int64_t id, const char *json), void *context,
			 struct fs_error *err)
{
	sqlite3_stmt *row =
		FS_SQL(store, "SELECT id, json FROM hook_queue WHERE id > ?1 ORDER BY id LIMIT ?2",
		       after_id, most);
	int stop = 0;

	while (!stop && fs_sql_row(store, row))
		stop = visit(context, sqlite3_column_int64(row, 0), fs_sql_text(store, row, 1));
	sqlite3_reset(row);
	return fs_store_result(store, err) ?: stop;
}

#include "history/hook_queue.h"
#include "history/store_private.h"

static void drop(struct fs_store *store, int64_t first, int64_t last)
{
	struct fs_extent *extent = &store->next.parts[FS_PART_HOOK_QUEUE];

	extent->bytes -= fs_sql_run(store, FS_SQL(store,
						  "SELECT " FS_HOOK_BYTES
						  " FROM hook_queue WHERE id BETWEEN ?1 AND ?2",
						  first, last));
	extent->rows -= fs_sql_change(
		store,
		FS_SQL(store, "DELETE FROM hook_queue WHERE id BETWEEN ?1 AND ?2", first, last));
}

void fs_store_put_hook_event(struct fs_store *store, int64_t id, const char *json)
{
	struct fs_extent *extent = &store->next.parts[FS_PART_HOOK_QUEUE];

	drop(store, id, id);
	sqlite3_stmt *insert =
		FS_SQL(store, "INSERT INTO hook_queue VALUES (" FS_SEALED("?1, ?2") ")", id);

	fs_sql_bind_text(insert, 2, json);
	extent->rows += fs_sql_change(store, insert);
	extent->bytes += strlen(json);
	store->next.written += strlen(json);
}

void fs_store_drop_hook_events(struct fs_store *store, int64_t up_to_id)
{
	drop(store, 0, up_to_id);
}

bool fs_store_drop_oldest_hook_event(struct fs_store *store)
{
	int64_t id = fs_sql_run(
		store, FS_SQL(store, "SELECT id FROM hook_queue WHERE json != '' LIMIT 1"));

	if (!id)
		return false;
	drop(store, id, id);
	if (!store->next.has_cut_hook_queue)
		fs_store_notify(store, "the hook's queue is past its share of max-size; a restart "
				       "would lose its oldest events");
	store->next.has_cut_hook_queue = true;
	return true;
}

/* Only a count of all rows shows that none is missing, so all are read. */
int fs_store_hook_events(struct fs_store *store, int64_t after_id, uint32_t most,
			 int (*visit)(void *context, int64_t id, const char *json), void *context,
			 struct fs_error *err)
{
	int64_t rows = 0, previous = 0;
	int stop = 0;

	fs_store_begin_reading(store);
	sqlite3_stmt *row = store->version > 1 ? FS_SQL(store, "SELECT * FROM hook_queue") : NULL;

	for (; fs_sql_row(store, row); rows++) {
		bool is_sound = fs_sql_is_sound(store, row);
		int64_t id = sqlite3_column_int64(row, 0);

		if (!is_sound || id <= previous) {
			fs_store_damaged(store, "the hook's queue");
		} else if (id > after_id && most && !stop) {
			stop = visit(context, id, fs_sql_text(store, row, 1));
			most--;
		}
		previous = id;
	}
	fs_store_check_count(store, FS_PART_HOOK_QUEUE, rows, "the hook's queue");
	return fs_store_result(store, err) ?: stop;
}

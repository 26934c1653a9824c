/* Wraps SQLite: statements, sticky failures, and the checksum that ends each row. */
#include <assert.h>
#include <stdio.h>
#include <zlib.h>

#include "history/store_private.h"
#include "model/tables.h"

void fs_store_fail(struct fs_store *store, int code, const char *cause)
{
	if (store->status)
		return;
	fs_fail(&store->error, code, "%s", cause);
	store->status = fs_fail_context(&store->error, code, "%s", store->path);
}

void fs_store_no_memory(struct fs_store *store)
{
	fs_store_fail(store, -ENOMEM, "out of memory");
}

void fs_store_damaged(struct fs_store *store, const char *part, ...)
{
	struct fs_error name;
	va_list args;

	va_start(args, part);
	fs_vfail(&name, 0, part, args);
	va_end(args);
	if (!store->status)
		store->status = fs_fail(&store->error, -EBADMSG, "%s: %s is damaged", store->path,
					name.text);
}

void fs_store_notify(struct fs_store *store, const char *format, ...)
{
	struct fs_error earlier = store->notice, news;
	va_list args;

	va_start(args, format);
	fs_vfail(&news, 0, format, args);
	va_end(args);
	fs_fail(&store->notice, 0, "%s%s%s", store->has_notice ? earlier.text : "",
		store->has_notice ? ". " : "", news.text);
	store->has_notice = true;
}

bool fs_store_forgive(struct fs_store *store, const char *outcome)
{
	if (store->status != -EBADMSG || store->lock_fd < 0)
		return false;
	fs_store_notify(store, "%s; %s", store->error.text, outcome);
	store->status = 0;
	return true;
}

void fs_store_empty(struct fs_out *buffer)
{
	fs_out_close(buffer);
	*buffer = fs_out_open(FS_OUT_MEMORY);
}

const char *fs_store_take_notice(struct fs_store *store)
{
	bool has_notice = store->has_notice;

	store->has_notice = false;
	return has_notice ? store->notice.text : NULL;
}

/* SQLite does not say where it found damage, but the statement tells which table it was using. */
static void name_damage(struct fs_store *store, const char *sql)
{
	const char *cause = sqlite3_errmsg(store->db);
	const char *table = strstr(sql, " FROM ") ?: strstr(sql, " INTO ");

	if (store->status)
		return;
	if (!table || strstr(cause, "schema")) {
		fs_store_damaged(store, "the header or the list of tables");
	} else {
		table += strlen(" FROM ");
		fs_store_damaged(store, "the table %.*s", (int)strcspn(table, " ;)"), table);
	}
	struct fs_error part = store->error;

	fs_fail(&store->error, 0, "%s: %s", part.text, cause);
}

static bool judge(struct fs_store *store, int result, const char *sql)
{
	if (result == SQLITE_NOMEM || result == SQLITE_IOERR_NOMEM)
		fs_store_no_memory(store);
	/* Our statements are right, so a plain error means that the tables are not. */
	else if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
		 result == SQLITE_TOOBIG || result == SQLITE_CONSTRAINT)
		name_damage(store, sql);
	else if (result != SQLITE_OK)
		fs_store_fail(store, result == SQLITE_FULL ? -ENOSPC : -EIO,
			      sqlite3_errmsg(store->db));
	return !store->status;
}

bool fs_sql_succeeded(struct fs_store *store, int result)
{
	return judge(store, result, "");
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
	     !judge(store, sqlite3_prepare_v2(store->db, sql, -1, statement, NULL), sql)))
		return NULL;
	store->prepared[i].sql = sql;
	sqlite3_reset(*statement);
	for (size_t n = 0; n < count; n++)
		sqlite3_bind_int64(*statement, n + 1, numbers[n]);
	return *statement;
}

void fs_sql_bind_number(sqlite3_stmt *statement, int position, int64_t number)
{
	if (statement)
		sqlite3_bind_int64(statement, position, number);
}

void fs_sql_bind_text(sqlite3_stmt *statement, int position, const char *text)
{
	if (statement)
		sqlite3_bind_text(statement, position, text, -1, SQLITE_STATIC);
}

void fs_sql_bind_blob(sqlite3_stmt *statement, int position, const void *bytes, size_t size)
{
	if (statement)
		sqlite3_bind_blob64(statement, position, bytes ?: "", size, SQLITE_STATIC);
}

bool fs_sql_row(struct fs_store *store, sqlite3_stmt *statement)
{
	int result = store->status || !statement ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	if (result != SQLITE_DONE)
		judge(store, result, sqlite3_sql(statement));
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

int64_t fs_sql_change(struct fs_store *store, sqlite3_stmt *statement)
{
	fs_sql_run(store, statement);
	return store->status ? 0 : sqlite3_changes(store->db);
}

void fs_sql_script(struct fs_store *store, const char *sql)
{
	if (!store->status)
		judge(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL), sql);
}

const char *fs_sql_text(struct fs_store *store, sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);

	if (!text && sqlite3_errcode(store->db) == SQLITE_NOMEM)
		fs_store_no_memory(store);
	return text ?: "";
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

/* zlib is slow on a few bytes at a time, so a row's small values are gathered first. */
struct checksum {
	uint32_t crc;
	size_t used;
	uint8_t gathered[256];
	bool no_memory;
};

static uint32_t flush(struct checksum *sum)
{
	sum->crc = crc32_z(sum->crc, sum->gathered, sum->used);
	sum->used = 0;
	return sum->crc;
}

static void add_bytes(struct checksum *sum, const void *bytes, size_t size)
{
	if (size > sizeof(sum->gathered) - sum->used) {
		sum->crc = crc32_z(flush(sum), bytes, size);
	} else if (size) {
		memcpy(sum->gathered + sum->used, bytes, size);
		sum->used += size;
	}
}

/* Its type; the number, or the size; and the bytes. */
static void add_value(struct checksum *sum, sqlite3_value *value)
{
	uint8_t head[1 + 8] = { sqlite3_value_type(value) };
	bool has_bytes = head[0] == SQLITE_TEXT || head[0] == SQLITE_BLOB;
	const void *bytes = has_bytes ? sqlite3_value_blob(value) : NULL;
	size_t size = has_bytes ? sqlite3_value_bytes(value) : 0;

	fs_put_le(head + 1, has_bytes ? (int64_t)size : sqlite3_value_int64(value), 8);
	add_bytes(sum, head, sizeof(head));
	if (bytes)
		add_bytes(sum, bytes, size);
	else
		sum->no_memory |= size;
}

bool fs_sql_is_sound(struct fs_store *store, sqlite3_stmt *row)
{
	int last = sqlite3_column_count(row) - 1;
	struct checksum sum = { 0 };

	if (store->version == 1)
		return true;
	for (int column = 0; column < last; column++)
		add_value(&sum, sqlite3_column_value(row, column));
	if (sum.no_memory)
		fs_store_no_memory(store);
	return sqlite3_column_type(row, last) == SQLITE_INTEGER &&
	       sqlite3_column_int64(row, last) == flush(&sum);
}

static void crc_function(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct checksum sum = { 0 };

	for (int i = 0; i < count; i++)
		add_value(&sum, values[i]);
	if (sum.no_memory)
		sqlite3_result_error_nomem(context);
	else
		sqlite3_result_int64(context, flush(&sum));
}

void fs_sql_add_functions(struct fs_store *store)
{
	fs_sql_succeeded(store, sqlite3_create_function(store->db, "crc", -1,
							SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
							crc_function, NULL, NULL));
}

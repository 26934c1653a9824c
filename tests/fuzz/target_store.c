/* Puts the input into one value of a history, with checksums that fit, and reads all of it. */
#include "../unit/sample_store.h"
#include "fuzz.h"
#include "history/store_private.h"
#include "util/cursor.h"

static const char *const tables[] = { "contents", "columns",	 "ports",	"sweeps",
				      "alarms",	  "alarm_ports", "hook_queue",	"topologies",
				      "events",	  "readings",	 "clock_steps", "phy_blocks" };

static struct sample sample;

static void clean_up(void)
{
	sample_close(&sample);
}

static sqlite3_stmt *prepare(char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (!sql || sqlite3_prepare_v2(sample.store->db, sql, -1, &statement, NULL))
		abort();
	sqlite3_free(sql);
	return statement;
}

/* Sets the column of the rows that `place` picks to `value`, and seals them. */
static void change(const char *table, unsigned column, unsigned place, struct fs_cursor value,
		   bool is_number)
{
	sqlite3_stmt *all = prepare(sqlite3_mprintf("SELECT * FROM %s", table));
	int crc = sqlite3_column_count(all) - 1;
	const char *key = sqlite3_column_name(all, 0);
	char *names = sqlite3_mprintf("%s", key);

	for (int i = 1; i < crc; i++)
		names = sqlite3_mprintf("%z, %s", names, sqlite3_column_name(all, i));
	char *where = sqlite3_mprintf(
		"%s = (SELECT %s FROM %s LIMIT 1 OFFSET %u %% (SELECT count(*) FROM %s))", key, key,
		table, place, table);
	sqlite3_stmt *set =
		prepare(sqlite3_mprintf("UPDATE OR IGNORE %s SET %s = ?1 WHERE %s", table,
					sqlite3_column_name(all, 1 + column % (crc - 1)), where));
	sqlite3_stmt *seal = prepare(
		sqlite3_mprintf("UPDATE %s SET crc = crc(%z) WHERE %z", table, names, where));

	if (is_number)
		sqlite3_bind_int64(set, 1, fs_take_le(&value, FS_MIN(value.left, 8)));
	else
		fs_sql_bind_blob(set, 1, value.at, value.left);
	sqlite3_step(set);
	sqlite3_step(seal);
	sqlite3_finalize(set);
	sqlite3_finalize(seal);
	sqlite3_finalize(all);
}

static void read_all(void)
{
	struct fs_store *store;
	struct fs_error err;

	if (fs_store_open(&store, sample.directory, &err))
		return;
	for (size_t i = 0; i < FS_COUNT(sample_questions); i++) {
		struct fs_out answer = fs_out_open(FS_OUT_MEMORY);

		sample_questions[i](store, &answer, &err);
		fs_out_close(&answer);
	}
	fs_store_close(store);
}

static void run(char *sql)
{
	if (!sql || sqlite3_exec(sample.store->db, sql, NULL, NULL, NULL))
		abort();
	sqlite3_free(sql);
}

/* A byte each for the table, the column, the row and whether it is a number; then the value. */
void fuzz_store(const uint8_t *data, size_t size)
{
	if (size < 4)
		return;
	if (!sample.store && (sample_open(&sample) || sample_fill(&sample) || atexit(clean_up)))
		abort();
	const char *table = tables[data[0] % FS_COUNT(tables)];

	run(sqlite3_mprintf("CREATE TEMP TABLE kept AS SELECT * FROM %s", table));
	change(table, data[1], data[2], (struct fs_cursor){ data + 4, size - 4 }, data[3] % 2);
	read_all();
	run(sqlite3_mprintf(
		"BEGIN; DELETE FROM %s; INSERT INTO %s SELECT * FROM kept; DROP TABLE kept; COMMIT",
		table, table));
}

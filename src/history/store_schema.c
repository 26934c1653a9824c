/* The tables, the names of the columns, and all that knows history format 1. */
#include "history/store_private.h"

#define JOURNAL(name, own)                                                                    \
	"CREATE TABLE " name " (id INTEGER PRIMARY KEY, mark, bytes, time_ms, clock_ms, " own \
	", crc);"

/* Columns have no type, so that SQLite stores each value as its checksum was taken. */
static const char schema[] =
	"PRAGMA application_id = 0x46536873; PRAGMA user_version = 2;"
	"CREATE TABLE contents (part INTEGER PRIMARY KEY, first, last, rows, bytes, mark, crc);"
	"CREATE TABLE columns (number INTEGER PRIMARY KEY, name, role, crc);"
	"CREATE TABLE ports (slot INTEGER PRIMARY KEY, guid, port, type, name, crc);"
	"CREATE TABLE sweeps (id INTEGER PRIMARY KEY, time_ms, clock_ms, topology, level, bytes,"
	" key, next, frames, crc);"
	"CREATE TABLE IF NOT EXISTS frames (id INTEGER PRIMARY KEY, data BLOB);"
	"CREATE TABLE alarms (id INTEGER PRIMARY KEY, " FS_ALARM_COLUMNS ", crc);"
	"CREATE TABLE alarm_ports (" FS_ALARM_PORT_COLUMNS ", crc,"
	" PRIMARY KEY (alarm, place)) WITHOUT ROWID;"
	"CREATE TABLE hook_queue (id INTEGER PRIMARY KEY, json, crc);"
	"CREATE TABLE phy_blocks (block INTEGER PRIMARY KEY, reading, lasting_reading, round_ms,"
	" time_ms, clock_ms, note, records, crc);"
	/* clang-format off */
	JOURNAL("topologies", "base, pool_size, data")
	JOURNAL("events", "kind, summary, key, details, places")
	JOURNAL("records", "kind, summary, key, details, places")
	JOURNAL("readings", "block, previous, data")
	JOURNAL("lasting_readings", "block, previous, data")
	JOURNAL("clock_steps", "time_before_ms, clock_before_ms");
/* clang-format on */

/*
 * The tables of format 1, whose names begin with `old`, in today's shape. A reader sees them so,
 * and a migration copies from them.
 */
#define VIEWS(old)                                                                                 \
	"CREATE TEMP VIEW ports AS SELECT *, NULL crc FROM " old "ports;"                          \
	"CREATE TEMP VIEW sweeps AS SELECT *,"                                                     \
	" (SELECT id FROM " old "sweeps WHERE id <= s.id AND +level ORDER BY id DESC) key,"        \
	" ifnull((SELECT min(id) FROM " old "sweeps WHERE id > s.id), id + 1) next,"               \
	" NULL frames, NULL crc FROM " old "sweeps s;"                                             \
	"CREATE TEMP VIEW topologies AS SELECT id, 0 mark, 0 bytes, 0 time_ms, 0 clock_ms,"        \
	" 0 base, 0 pool_size, snapshot data, NULL crc FROM " old "topologies;"                    \
	"CREATE TEMP VIEW alarms AS SELECT id, first_ms, last_ms, count, severity,"                \
	" first_ms since_ms, 0 ended_ms, 0 acked_ms, 0 basis, 0 is_mass, kind, summary, evidence," \
	" action, '' key, '' hosts, '' note, '' measurements, 0 part,"                             \
	" 0 is_part_guessed, NULL crc FROM " old "alarms;"                                         \
	"CREATE TEMP VIEW alarm_ports AS SELECT alarm, rowid place, guid, port, node, '' key,"     \
	" '' host, '' measurements, NULL crc FROM " old "alarm_ports;"

static const char drop_views[] = "DROP VIEW temp.ports; DROP VIEW temp.sweeps;"
				 "DROP VIEW temp.topologies; DROP VIEW temp.alarms;"
				 "DROP VIEW temp.alarm_ports";

/* Frames, which are nearly all of a store, stay where they are. */
static const char set_aside[] = "ALTER TABLE ports RENAME TO old_ports;"
				"ALTER TABLE sweeps RENAME TO old_sweeps;"
				"ALTER TABLE topologies RENAME TO old_topologies;"
				"ALTER TABLE alarms RENAME TO old_alarms;"
				"ALTER TABLE alarm_ports RENAME TO old_alarm_ports";

static const char drop_old[] = "DROP TABLE old_ports; DROP TABLE old_sweeps;"
			       "DROP TABLE old_topologies; DROP TABLE old_alarms;"
			       "DROP TABLE old_alarm_ports";

void fs_format_1_list_frames(struct fs_store *store, int64_t sweep, bool checksums,
			     struct fs_out *list)
{
	int64_t base = sweep << FS_FRAME_SHIFT;
	sqlite3_stmt *row = FS_SQL(
		store,
		"SELECT id, CASE WHEN ?3 THEN data END FROM frames WHERE id >= ?1 AND id < ?2",
		base, (sweep + 1) << FS_FRAME_SHIFT, checksums);

	list->used = 0;
	while (fs_sql_row(store, row)) {
		const void *frame = sqlite3_column_blob(row, 1);

		fs_list_frame(list, sqlite3_column_int64(row, 0) - base, frame,
			      sqlite3_column_bytes(row, 1));
	}
	if (list->error)
		fs_store_no_memory(store);
}

static void copy_topology(struct fs_store *store, int64_t id, const struct fs_sweep *first_sweep)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT data FROM temp.topologies WHERE id = ?1", id);

	store->new_topology.used = 0;
	while (fs_sql_row(store, row))
		if (sqlite3_column_blob(row, 0))
			fs_out_bytes(&store->new_topology, sqlite3_column_blob(row, 0),
				     sqlite3_column_bytes(row, 0));
	fs_store_add_topology(store, first_sweep, 0, &store->new_topology);
}

static void copy_sweeps(struct fs_store *store)
{
	struct fs_extent *topologies = &store->next.parts[FS_PART_TOPOLOGIES];
	struct fs_out frames = fs_out_open(FS_OUT_MEMORY);
	struct fs_sweep before = { 0 };
	int64_t old_topology = 0;

	/* A journal has no gaps. The newest keeps its number, which a running reader may hold. */
	topologies->last =
		fs_sql_run(store, FS_SQL(store, "SELECT max(0, max(topology) - count(DISTINCT "
						"nullif(topology, 0))) FROM old_sweeps"));
	topologies->first = topologies->last + 1;
	sqlite3_stmt *row = FS_SQL(store, "SELECT * FROM temp.sweeps ORDER BY id");

	while (fs_sql_row(store, row)) {
		struct fs_sweep_row s = fs_sweep_row_read(store, row);

		if (store->status)
			continue;
		if (s.sweep.topology != old_topology)
			copy_topology(store, old_topology = s.sweep.topology, &s.sweep);
		s.sweep.topology = old_topology ? topologies->last : 0;
		fs_format_1_list_frames(store, s.sweep.id, true, &frames);
		fs_store_put_step(store, &before, &s.sweep);
		fs_store_add_sweep(store, &s, &frames);
		before = s.sweep;
	}
	fs_out_close(&frames);
	fs_store_empty(&store->new_topology);
}

static void copy_format_1(struct fs_store *store)
{
	struct fs_extent *parts = store->next.parts;

	fs_sql_script(store, VIEWS("old_"));
	parts[FS_PART_PORTS].rows = fs_sql_change(
		store, FS_SQL(store, "INSERT INTO main.ports SELECT " FS_SEALED(
					     "slot, guid, port, type, name") " FROM temp.ports"));
	parts[FS_PART_ALARMS].rows = fs_sql_change(
		store, FS_SQL(store, "INSERT INTO main.alarms SELECT " FS_SEALED(
					     "id, " FS_ALARM_COLUMNS) " FROM temp.alarms"));
	parts[FS_PART_ALARM_PORTS].rows = fs_sql_change(
		store, FS_SQL(store, "INSERT INTO main.alarm_ports SELECT " FS_SEALED(
					     FS_ALARM_PORT_COLUMNS) " FROM temp.alarm_ports"));
	parts[FS_PART_ALARM_PORTS].last =
		fs_sql_run(store, FS_SQL(store, "SELECT max(place) FROM main.alarm_ports"));
	copy_sweeps(store);
	fs_sql_script(store, drop_views);
	fs_sql_script(store, drop_old);
}

static void check_naming(struct fs_store *store, int status)
{
	if (status == -ENOMEM)
		fs_store_no_memory(store);
	else if (status == -E2BIG)
		fs_store_fail(store, -ENOTSUP, "has too many series; upgrade fabscope");
	else if (status)
		fs_store_damaged(store, "the list of series");
}

static void load_columns(struct fs_store *store)
{
	int64_t missing = fs_store_extent(store, FS_PART_COLUMNS).rows;
	sqlite3_stmt *row = FS_SQL(store, "SELECT * FROM columns");

	fs_column_map_free(&store->columns);
	for (; fs_sql_row(store, row); missing--)
		check_naming(store, fs_sql_is_sound(store, row)
					    ? fs_column_map_add(&store->columns,
								sqlite3_column_int64(row, 0),
								fs_sql_text(store, row, 1),
								fs_sql_text(store, row, 2))
					    : -EBADMSG);
	if (missing)
		check_naming(store, -EBADMSG);
}

static void save_columns(struct fs_store *store)
{
	if (!store->status)
		check_naming(store, fs_column_map_complete(&store->columns));
	for (unsigned number = 0; number < store->columns.end; number++) {
		const struct fs_stored_column *column = &store->columns.columns[number];

		if (!column->unsaved)
			continue;
		sqlite3_stmt *insert = FS_SQL(
			store, "INSERT INTO columns VALUES (" FS_SEALED("?1, ?2, ?3") ")", number);

		fs_sql_bind_text(insert, 2, column->name);
		fs_sql_bind_text(insert, 3, column->role);
		store->next.parts[FS_PART_COLUMNS].rows += fs_sql_change(store, insert);
	}
}

/* One transaction, so a writer that is killed leaves the store as it was. */
static void prepare_writer(struct fs_store *store)
{
	fs_store_begin(store);
	if (store->version == FS_STORE_VERSION) {
		for (unsigned part = 0; part < FS_PART_COUNT; part++)
			store->ledger.parts[part] = fs_store_extent(store, part);
		store->next = store->ledger;
		load_columns(store);
	} else {
		/* Being unlike the ledger, every extent is then saved. */
		for (unsigned part = 0; part < FS_PART_COUNT; part++)
			store->next.parts[part].first = 1;
		if (store->version)
			fs_sql_script(store, set_aside);
		fs_sql_script(store, schema);
		if (store->version) {
			check_naming(store, fs_column_map_format_1(&store->columns));
			copy_format_1(store);
		}
		store->version = FS_STORE_VERSION;
	}
	save_columns(store);
}

int fs_store_prepare(struct fs_store *store, struct fs_error *err)
{
	if (store->lock_fd >= 0) {
		prepare_writer(store);
		return fs_store_conclude(store, err);
	}
	if (store->version == 1) {
		fs_sql_script(store, VIEWS("main."));
		check_naming(store, fs_column_map_format_1(&store->columns));
	} else {
		load_columns(store);
	}
	return fs_store_result(store, err);
}

/* Format 1 has no list of its contents. Its journals are empty, and nothing of it is counted. */
struct fs_extent fs_format_1_extent(struct fs_store *store, enum fs_store_part part)
{
	if (part != FS_PART_SWEEPS)
		return (struct fs_extent){ .first = 1, .rows = FS_UNCOUNTED };
	return (struct fs_extent){
		fs_sql_run(store, FS_SQL(store, "SELECT min(id) FROM main.sweeps")) ?: 1,
		fs_sql_run(store, FS_SQL(store, "SELECT max(id) FROM main.sweeps")),
	};
}

void fs_store_begin_reading(struct fs_store *store)
{
	/* A reader such as `top` may stay while a new daemon migrates the store. */
	if (store->version == 1 &&
	    fs_sql_run(store, FS_SQL(store, "PRAGMA user_version")) == FS_STORE_VERSION) {
		store->version = FS_STORE_VERSION;
		store->topology.id = 0;
		fs_sql_script(store, drop_views);
		load_columns(store);
	}
	fs_sql_run(store, FS_SQL(store, "BEGIN"));
}

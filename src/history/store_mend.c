/*
 * Old rows are dropped in time, damaged or not. Ports, alarms and the hook's queue are not, and a
 * writer needs them to start. So it keeps the rows of these that are sound, and says so.
 */
#include "history/hook_queue.h"
#include "history/store_private.h"

/* Not by DELETE ... WHERE, which would not find a row whose id is damaged. */
#define KEEP_SOUND(table, columns)                                                         \
	"CREATE TEMP TABLE sound AS SELECT * FROM " table " WHERE crc = crc(" columns ");" \
	"DELETE FROM " table "; REPLACE INTO " table " SELECT * FROM sound; DROP TABLE sound;"

static int check_ports(struct fs_store *store, struct fs_error *err)
{
	struct fs_port_list port_list = { 0 };
	int status = fs_store_port_list(store, &port_list, err);

	fs_port_list_free(&port_list);
	return status;
}

/* Slots have no gaps, so a switch that does not exist takes the lost one, under a GUID of ones. */
static void mend_ports(struct fs_store *store)
{
	fs_sql_script(store, KEEP_SOUND("ports", "slot, guid, port, type, name"));
	for (int64_t slot = 0; slot < store->next.parts[FS_PART_PORTS].rows && !store->status;
	     slot++)
		fs_sql_run(store, FS_SQL(store,
					 "INSERT OR IGNORE INTO ports VALUES (" FS_SEALED(
						 "?1, ~?1, 1, ?2, 'unknown (damaged history)'") ")",
					 slot, FS_SWITCH));
}

static int ignore_alarm(void *context FS_UNUSED, const struct fs_alarm_row *row FS_UNUSED)
{
	return 0;
}

static int check_alarms(struct fs_store *store, struct fs_error *err)
{
	return fs_store_alarms(store, ignore_alarm, NULL, err);
}

static void mend_alarms(struct fs_store *store)
{
	fs_sql_script(store, KEEP_SOUND("alarms", "id, " FS_ALARM_COLUMNS));
	fs_sql_script(store, KEEP_SOUND("alarm_ports", FS_ALARM_PORT_COLUMNS));
	fs_sql_script(store, "DELETE FROM alarm_ports WHERE alarm NOT IN (SELECT id FROM alarms)");
	store->next.parts[FS_PART_ALARMS].rows =
		fs_sql_run(store, FS_SQL(store, "SELECT count(*) FROM alarms"));
	store->next.parts[FS_PART_ALARM_PORTS].rows =
		fs_sql_run(store, FS_SQL(store, "SELECT count(*) FROM alarm_ports"));
}

static int check_hook_queue(struct fs_store *store, struct fs_error *err)
{
	return fs_store_hook_events(store, 0, 0, NULL, NULL, err);
}

static void mend_hook_queue(struct fs_store *store)
{
	struct fs_extent *extent = &store->next.parts[FS_PART_HOOK_QUEUE];

	fs_sql_script(store, KEEP_SOUND("hook_queue", "id, json"));
	extent->rows = fs_sql_run(store, FS_SQL(store, "SELECT count(*) FROM hook_queue"));
	extent->bytes =
		fs_sql_run(store, FS_SQL(store, "SELECT " FS_HOOK_BYTES " FROM hook_queue"));
}

static const struct {
	int (*check)(struct fs_store *store, struct fs_error *err);
	void (*mend)(struct fs_store *store);
	const char *outcome;
} parts[] = {
	{ check_ports, mend_ports, "a port that was lost from it starts a new history" },
	{ check_alarms, mend_alarms, "an alarm that was lost is raised again if it still holds" },
	{ check_hook_queue, mend_hook_queue, "the hook gets the events that are sound" },
};

int fs_store_mend(struct fs_store *store, struct fs_error *err)
{
	int status = 0;

	for (size_t i = 0; !status && i < FS_COUNT(parts); i++) {
		status = parts[i].check(store, err);
		if (status != -EBADMSG)
			continue;
		fs_store_notify(store, "%s; %s", err->text, parts[i].outcome);
		fs_store_begin(store);
		parts[i].mend(store);
		status = fs_store_conclude(store, err) ?: parts[i].check(store, err);
	}
	return status;
}

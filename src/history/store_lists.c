/* The tables that are always read whole, and so are proved by a count: ports and alarms. */
#include "history/store_private.h"

void fs_store_check_count(struct fs_store *store, enum fs_store_part part, int64_t rows,
			  const char *name)
{
	int64_t expected = fs_store_extent(store, part).rows;

	if (expected != FS_UNCOUNTED && expected != rows)
		fs_store_damaged(store, "%s", name);
}

int fs_store_port_list(struct fs_store *store, struct fs_port_list *port_list, struct fs_error *err)
{
	fs_store_begin_reading(store);
	sqlite3_stmt *row = FS_SQL(store, "SELECT * FROM ports WHERE slot >= ?1", port_list->count);

	while (fs_sql_row(store, row)) {
		bool is_sound = fs_sql_is_sound(store, row);
		unsigned num = sqlite3_column_int(row, 2), type = sqlite3_column_int(row, 3);
		bool fits = is_sound && num <= FS_MAX_PORTS && type >= FS_ADAPTER &&
			    type <= FS_ROUTER && port_list->count < FS_MAX_PORT_SLOTS;
		fs_id slot = fits ? fs_port_list_add(port_list, sqlite3_column_int64(row, 1), num,
						     type, fs_sql_text(store, row, 4))
				  : FS_NONE;

		if (fits && slot == FS_NONE)
			fs_store_no_memory(store);
		else if (!fits || slot != sqlite3_column_int64(row, 0))
			fs_store_damaged(store, "the list of ports");
		else
			port_list->ports[slot].unsaved = false;
	}
	if (port_list->count < fs_store_extent(store, FS_PART_PORTS).rows)
		fs_store_damaged(store, "the list of ports");
	return fs_store_result(store, err);
}

void fs_store_put_ports(struct fs_store *store, const struct fs_port_list *port_list)
{
	for (fs_id slot = 0; slot < port_list->count; slot++) {
		const struct fs_listed_port *port = &port_list->ports[slot];

		if (!port->unsaved)
			continue;
		sqlite3_stmt *insert = FS_SQL(
			store, "REPLACE INTO ports VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5") ")",
			slot, port->guid, port->num, port->type);

		fs_sql_bind_text(insert, 5, port->name);
		fs_sql_run(store, insert);
	}
	store->next.parts[FS_PART_PORTS].rows =
		FS_MAX(store->next.parts[FS_PART_PORTS].rows, port_list->count);
}

/* A scan that checks each row, and that their keys rise. */
struct scan {
	sqlite3_stmt *row;
	int64_t id, place, rows;
};

static bool advance(struct fs_store *store, struct scan *scan, bool has_place)
{
	if (!fs_sql_row(store, scan->row))
		return false;
	bool is_sound = fs_sql_is_sound(store, scan->row);
	int64_t id = sqlite3_column_int64(scan->row, 0);
	int64_t place = has_place ? sqlite3_column_int64(scan->row, 1) : 0;

	if (!is_sound ||
	    (scan->rows && (FS_COMPARE(id, scan->id) ?: FS_COMPARE(place, scan->place)) <= 0)) {
		fs_store_damaged(store, "the list of alarms");
		return false;
	}
	*scan = (struct scan){ scan->row, id, place, scan->rows + 1 };
	return true;
}

static struct fs_alarm_row read_alarm(struct fs_store *store, sqlite3_stmt *row)
{
	return (struct fs_alarm_row){
		.id = sqlite3_column_int64(row, 0),
		.first_ms = sqlite3_column_int64(row, 1),
		.last_ms = sqlite3_column_int64(row, 2),
		.count = sqlite3_column_int64(row, 3),
		.severity = sqlite3_column_int(row, 4),
		.since_ms = sqlite3_column_int64(row, 5),
		.ended_ms = sqlite3_column_int64(row, 6),
		.acked_ms = sqlite3_column_int64(row, 7),
		.basis = sqlite3_column_int(row, 8),
		.is_mass = sqlite3_column_int(row, 9),
		.kind = fs_sql_text(store, row, 10),
		.summary = fs_sql_text(store, row, 11),
		.evidence = fs_sql_text(store, row, 12),
		.action = fs_sql_text(store, row, 13),
		.key = fs_sql_text(store, row, 14),
		.hosts = fs_sql_text(store, row, 15),
		.note = fs_sql_text(store, row, 16),
		.measurements = fs_sql_text(store, row, 17),
		.part = sqlite3_column_int(row, 18),
		.is_part_guessed = sqlite3_column_int(row, 19),
		.port_key = "",
		.port_host = "",
		.port_measurements = "",
	};
}

static void read_port(struct fs_store *store, sqlite3_stmt *row, struct fs_alarm_row *alarm)
{
	alarm->guid = sqlite3_column_int64(row, 2);
	alarm->port = sqlite3_column_int(row, 3);
	alarm->node = fs_sql_text(store, row, 4);
	alarm->port_key = fs_sql_text(store, row, 5);
	alarm->port_host = fs_sql_text(store, row, 6);
	alarm->port_measurements = fs_sql_text(store, row, 7);
}

int fs_store_alarms(struct fs_store *store,
		    int (*visit)(void *context, const struct fs_alarm_row *row), void *context,
		    struct fs_error *err)
{
	fs_store_begin_reading(store);
	struct scan alarms = { FS_SQL(store, "SELECT * FROM alarms ORDER BY id") };
	struct scan ports = { FS_SQL(store, "SELECT * FROM alarm_ports ORDER BY alarm, place") };
	bool has_port = advance(store, &ports, true);

	while (advance(store, &alarms, false)) {
		struct fs_alarm_row alarm = read_alarm(store, alarms.row);

		for (; has_port && ports.id <= alarm.id; has_port = advance(store, &ports, true)) {
			if (ports.id < alarm.id)
				continue;
			read_port(store, ports.row, &alarm);
			if (visit(context, &alarm))
				fs_store_no_memory(store);
		}
		if (!alarm.node && !store->status && visit(context, &alarm))
			fs_store_no_memory(store);
	}
	while (has_port)
		has_port = advance(store, &ports, true);
	sqlite3_reset(alarms.row);
	sqlite3_reset(ports.row);
	fs_store_check_count(store, FS_PART_ALARMS, alarms.rows, "the list of alarms");
	fs_store_check_count(store, FS_PART_ALARM_PORTS, ports.rows, "the list of alarms");
	return fs_store_result(store, err);
}

static void drop_alarm_alone(struct fs_store *store, int64_t id)
{
	store->next.parts[FS_PART_ALARMS].rows -=
		fs_sql_change(store, FS_SQL(store, "DELETE FROM alarms WHERE id = ?1", id));
}

void fs_store_put_alarm(struct fs_store *store, const struct fs_alarm_row *a)
{
	const char *const texts[] = { a->kind, a->summary, a->evidence, a->action,
				      a->key,  a->hosts,   a->note,	a->measurements };

	drop_alarm_alone(store, a->id);
	sqlite3_stmt *insert = FS_SQL(store,
				      "INSERT INTO alarms VALUES (" FS_SEALED(
					      "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, "
					      "?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20") ")",
				      a->id, a->first_ms, a->last_ms, a->count, a->severity,
				      a->since_ms, a->ended_ms, a->acked_ms, a->basis, a->is_mass);

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		fs_sql_bind_text(insert, 11 + i, texts[i]);
	sqlite3_bind_int(insert, 19, (int)a->part);
	sqlite3_bind_int(insert, 20, a->is_part_guessed);
	store->next.parts[FS_PART_ALARMS].rows += fs_sql_change(store, insert);
}

void fs_store_put_alarm_port(struct fs_store *store, const struct fs_alarm_row *port)
{
	const char *const texts[] = { port->node, port->port_key, port->port_host,
				      port->port_measurements };
	struct fs_extent *extent = &store->next.parts[FS_PART_ALARM_PORTS];

	extent->last++;
	sqlite3_stmt *insert = FS_SQL(
		store,
		"INSERT INTO alarm_ports VALUES (" FS_SEALED("?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8") ")",
		port->id, extent->last, port->guid, port->port);

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		fs_sql_bind_text(insert, 5 + i, texts[i]);
	extent->rows += fs_sql_change(store, insert);
}

void fs_store_drop_alarm_ports(struct fs_store *store, int64_t id)
{
	store->next.parts[FS_PART_ALARM_PORTS].rows -=
		fs_sql_change(store, FS_SQL(store, "DELETE FROM alarm_ports WHERE alarm = ?1", id));
}

void fs_store_drop_alarm(struct fs_store *store, int64_t id)
{
	drop_alarm_alone(store, id);
	fs_store_drop_alarm_ports(store, id);
}

/* Whether the list has a port of this node's name that the topology has not. */
static bool has_stray_port(const struct fs_port_list *port_list, const struct fs_fabric *f,
			   const char *name)
{
	for (const struct fs_listed_port *listed = port_list->ports;
	     listed < port_list->ports + port_list->count; listed++)
		if (!strcmp(listed->name, name) &&
		    fs_port_at(f, listed->guid, listed->num) == FS_NONE)
			return true;
	return false;
}

int fs_store_check_ports(struct fs_store *store, const struct fs_port_list *port_list,
			 const struct fs_fabric *f, struct fs_error *err)
{
	for (const struct fs_port *port = f->ports;
	     store->version == 1 && !store->status && port < f->ports + f->port_count; port++) {
		const struct fs_node *node = fs_port_node(f, port);
		/* The ends of a link are listed together. */
		const struct fs_port *other = fs_port_peer(f, port);

		if (other && fs_port_list_find(port_list, node->guid, port->num) == FS_NONE &&
		    fs_port_list_find(port_list, fs_port_node(f, other)->guid, other->num) !=
			    FS_NONE &&
		    has_stray_port(port_list, f, node->name))
			fs_store_damaged(store, "the list of ports");
	}
	return fs_store_result(store, err);
}

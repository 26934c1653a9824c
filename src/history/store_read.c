/* Finds sweeps in the store, and replays them. */
#include "history/store_private.h"

#define SWEEPS "SELECT id, time_ms, clock_ms, topology, level FROM sweeps "

enum { HOUR_MS = 3600 * 1000 };

const char *fs_sql_text(struct fs_store *store, sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);

	if (!text && sqlite3_errcode(store->db) == SQLITE_NOMEM)
		fs_store_fail(store, -ENOMEM, "out of memory");
	return text ?: "";
}

static void begin(struct fs_store *store)
{
	fs_sql_run(store, FS_SQL(store, "BEGIN"));
}

static struct fs_sweep one_sweep(struct fs_store *store, sqlite3_stmt *query)
{
	struct fs_sweep sweep = { 0 };

	while (fs_sql_row(store, query))
		sweep = (struct fs_sweep){ sqlite3_column_int64(query, 0),
					   sqlite3_column_int64(query, 1),
					   sqlite3_column_int64(query, 2),
					   sqlite3_column_int64(query, 3),
					   sqlite3_column_int(query, 4) };
	if ((uint64_t)sweep.id >> (62 - FS_FRAME_SHIFT) || (uint64_t)sweep.clock_ms >> 60 ||
	    (uint64_t)sweep.time_ms >> 60) {
		fs_store_fail(store, -EBADMSG, "a sweep is damaged");
		return (struct fs_sweep){ 0 };
	}
	return sweep;
}

static struct fs_sweep sweep_up_to(struct fs_store *store, int64_t id)
{
	return one_sweep(store,
			 FS_SQL(store, SWEEPS "WHERE id <= ?1 ORDER BY id DESC LIMIT 1", id));
}

static struct fs_sweep key_up_to(struct fs_store *store, int64_t id)
{
	return one_sweep(
		store,
		FS_SQL(store, SWEEPS "WHERE id <= ?1 AND +level ORDER BY id DESC LIMIT 1", id));
}

static struct fs_sweep sweep_after(struct fs_store *store, int64_t id)
{
	return one_sweep(store, FS_SQL(store, SWEEPS "WHERE id > ?1 ORDER BY id LIMIT 1", id));
}

static struct fs_sweep sweep_at(struct fs_store *store, int64_t time_ms, int64_t last_id)
{
	return one_sweep(store, FS_SQL(store,
				       SWEEPS "WHERE time_ms <= ?1 AND +id <= ?2 "
					      "ORDER BY time_ms DESC LIMIT 1",
				       time_ms, last_id));
}

static struct fs_sweep hour_before(struct fs_store *store, const struct fs_sweep *sweep)
{
	return one_sweep(store,
			 FS_SQL(store,
				SWEEPS "WHERE id < ?1 AND clock_ms <= ?2 ORDER BY id DESC LIMIT 1",
				sweep->id, sweep->clock_ms - HOUR_MS));
}

int fs_store_port_list(struct fs_store *store, struct fs_port_list *port_list, struct fs_error *err)
{
	sqlite3_stmt *row =
		FS_SQL(store, "SELECT slot, guid, port, type, name FROM ports WHERE slot >= ?1",
		       port_list->count);

	while (fs_sql_row(store, row)) {
		unsigned num = sqlite3_column_int(row, 2), type = sqlite3_column_int(row, 3);
		bool fits = num <= FS_MAX_PORTS && type >= FS_ADAPTER && type <= FS_ROUTER &&
			    port_list->count < FS_MAX_PORT_SLOTS;
		fs_id slot = fits ? fs_port_list_add(port_list, sqlite3_column_int64(row, 1), num,
						     type, fs_sql_text(store, row, 4))
				  : FS_NONE;

		if (fits && slot == FS_NONE)
			fs_store_fail(store, -ENOMEM, "out of memory");
		else if (!fits || slot != sqlite3_column_int64(row, 0))
			fs_store_fail(store, -EBADMSG, "the list of ports is damaged");
		else
			port_list->ports[slot].unsaved = false;
	}
	return fs_store_result(store, err);
}

int fs_store_latest(struct fs_store *store, struct fs_sweep *sweep, struct fs_error *err)
{
	*sweep = sweep_up_to(store, INT64_MAX);
	return fs_store_result(store, err);
}

int fs_store_period(struct fs_store *store, struct fs_period period, struct fs_sweep *first,
		    struct fs_sweep *last, struct fs_error *err)
{
	begin(store);
	struct fs_sweep oldest = sweep_after(store, 0), latest = sweep_up_to(store, INT64_MAX);

	*last = period.end_ms ? sweep_at(store, period.end_ms, INT64_MAX) : latest;
	*first = period.begin_ms ? sweep_at(store, period.begin_ms, last->id - 1)
				 : hour_before(store, last);
	if (!first->id)
		*first = oldest;
	/* A period between two sweeps is part of what the later one counted. */
	if (last->id && last->id < latest.id && last->time_ms <= period.begin_ms) {
		*first = *last;
		*last = sweep_after(store, last->id);
	}
	if (!latest.id)
		fs_store_fail(store, -ENODATA, "holds no sweep yet");
	int status = fs_store_result(store, err);

	if (status || (last->id && period.begin_ms <= last->time_ms))
		return status;
	return fs_fail(err, -ENODATA, "%s has no sweep in that period; it runs from %s to %s",
		       store->path, fs_time_local(oldest.time_ms).text,
		       fs_time_local(latest.time_ms).text);
}

int fs_store_topology(struct fs_store *store, int64_t id, struct fs_out *bytes,
		      struct fs_error *err)
{
	sqlite3_stmt *row = FS_SQL(store, "SELECT snapshot FROM topologies WHERE id = ?1", id);
	size_t before = bytes->used;

	while (fs_sql_row(store, row))
		if (sqlite3_column_blob(row, 0))
			fs_out_bytes(bytes, sqlite3_column_blob(row, 0),
				     sqlite3_column_bytes(row, 0));
	if (bytes->error)
		fs_store_fail(store, -ENOMEM, "out of memory");
	else if (bytes->used == before)
		fs_store_fail(store, -EBADMSG, "a sweep's topology cannot be read");
	return fs_store_result(store, err);
}

/* The highest block goes first, so that the totals grow only once. */
static void apply_blocks(struct fs_store *store, struct fs_replay *replay, uint32_t from,
			 uint32_t to)
{
	int64_t base = replay->sweep.id << FS_FRAME_SHIFT;
	sqlite3_stmt *row = FS_SQL(
		store, "SELECT id, data FROM frames WHERE id BETWEEN ?1 AND ?2 ORDER BY id DESC",
		base + from, base + to);

	while (fs_sql_row(store, row)) {
		const void *frame = sqlite3_column_blob(row, 1);
		int status = fs_frame_apply(&store->codec, &replay->totals,
					    sqlite3_column_int64(row, 0) - base, frame,
					    sqlite3_column_bytes(row, 1));

		if (status)
			fs_store_fail(store, status,
				      status == -ENOMEM ? "out of memory" : "a sweep is damaged");
	}
}

static void apply(struct fs_store *store, struct fs_replay *replay, struct fs_sweep sweep)
{
	static const struct fs_totals nothing;

	if (sweep.level != FS_SWEEP_DELTA)
		fs_totals_copy(&replay->totals, &nothing);
	else if (sweep.id != replay->sweep.id + 1)
		fs_store_fail(store, -EBADMSG, "a sweep is missing");
	replay->sweep = sweep;
	store->codec.skip_first = replay->skip_first;
	store->codec.skip_last = replay->skip_last;
	store->codec.only_peers = replay->only_peers;
	if (!replay->blocks)
		apply_blocks(store, replay, 0, FS_MAX_PORT_SLOTS / FS_BLOCK_SLOTS - 1);
	for (uint32_t i = replay->block_count; replay->blocks && i--;)
		apply_blocks(store, replay, replay->blocks[i], replay->blocks[i]);
}

static void move_to(struct fs_store *store, struct fs_replay *replay, struct fs_sweep target)
{
	if (target.id != replay->sweep.id + 1) {
		struct fs_sweep key = key_up_to(store, target.id);

		if (key.id > replay->sweep.id || target.id < replay->sweep.id)
			apply(store, replay, key);
	}
	while (!store->status && replay->sweep.id < target.id)
		apply(store, replay,
		      replay->sweep.id + 1 == target.id ? target
							: sweep_after(store, replay->sweep.id));
}

void fs_replay_choose(struct fs_replay *replay, uint32_t *wanted, uint32_t count)
{
	replay->blocks = wanted;
	replay->block_count = 0;
	for (uint32_t block = 0; block < count; block++)
		if (wanted[block])
			wanted[replay->block_count++] = block;
}

int fs_replay_seek(struct fs_store *store, struct fs_replay *replay, int64_t id,
		   struct fs_error *err)
{
	begin(store);
	struct fs_sweep target = sweep_up_to(store, id);

	if (target.id)
		move_to(store, replay, target);
	else
		fs_store_fail(store, -ENODATA, "no longer holds that sweep");
	return fs_store_result(store, err);
}

int fs_replay_seek_near(struct fs_store *store, struct fs_replay *replay,
			const struct fs_sweep *sweep, struct fs_error *err)
{
	struct fs_sweep key = key_up_to(store, sweep->id);

	return fs_replay_seek(store, replay, key.topology == sweep->topology ? key.id : sweep->id,
			      err);
}

int fs_replay_advance(struct fs_store *store, struct fs_replay *replay, int64_t clock_ms,
		      int64_t last_id, struct fs_error *err)
{
	begin(store);
	struct fs_sweep target = one_sweep(
		store, FS_SQL(store, SWEEPS "WHERE id > ?1 AND id <= ?2 AND clock_ms >= ?3 LIMIT 1",
			      replay->sweep.id, last_id, clock_ms));

	if (!target.id)
		target = sweep_up_to(store, last_id);
	bool moves = target.id > replay->sweep.id;

	if (moves)
		move_to(store, replay, target);
	return fs_store_result(store, err) ?: moves;
}

int fs_store_alarms(struct fs_store *store,
		    int (*visit)(void *context, const struct fs_alarm_row *row), void *context,
		    struct fs_error *err)
{
	sqlite3_stmt *row = FS_SQL(
		store,
		"SELECT id, first_ms, last_ms, count, severity, kind, summary, evidence, action,"
		" node, guid, port, key, hosts, note, measurements, since_ms, ended_ms, acked_ms,"
		" basis, is_mass, port_key, port_host, port_measurements FROM alarms LEFT JOIN "
		"alarm_ports ON alarm = id"
		" ORDER BY id, place");

	while (fs_sql_row(store, row)) {
		struct fs_alarm_row alarm = {
			.id = sqlite3_column_int64(row, 0),
			.first_ms = sqlite3_column_int64(row, 1),
			.last_ms = sqlite3_column_int64(row, 2),
			.count = sqlite3_column_int64(row, 3),
			.severity = sqlite3_column_int(row, 4),
			.kind = fs_sql_text(store, row, 5),
			.summary = fs_sql_text(store, row, 6),
			.evidence = fs_sql_text(store, row, 7),
			.action = fs_sql_text(store, row, 8),
			.node = (const char *)sqlite3_column_text(row, 9),
			.guid = sqlite3_column_int64(row, 10),
			.port = sqlite3_column_int(row, 11),
			.key = fs_sql_text(store, row, 12),
			.hosts = fs_sql_text(store, row, 13),
			.note = fs_sql_text(store, row, 14),
			.measurements = fs_sql_text(store, row, 15),
			.since_ms = sqlite3_column_int64(row, 16),
			.ended_ms = sqlite3_column_int64(row, 17),
			.acked_ms = sqlite3_column_int64(row, 18),
			.basis = sqlite3_column_int(row, 19),
			.is_mass = sqlite3_column_int(row, 20),
			.port_key = fs_sql_text(store, row, 21),
			.port_host = fs_sql_text(store, row, 22),
			.port_measurements = fs_sql_text(store, row, 23),
		};

		if (visit(context, &alarm))
			fs_store_fail(store, -ENOMEM, "out of memory");
	}
	return fs_store_result(store, err);
}

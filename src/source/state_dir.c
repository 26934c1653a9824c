#include "source/state_dir.h"

#include <stdlib.h>

#include "history/phy_log.h"
#include "source/load.h"
#include "source/readings.h"

enum { STALE_MS = 15 * 60 * 1000 };

int fs_store_fabric(struct fs_store *store, int64_t topology, struct fs_fabric *f,
		    struct fs_error *err)
{
	struct fs_out bytes = fs_out_open(FS_OUT_MEMORY);
	int status = fs_store_topology(store, topology, &bytes, err);

	if (!status)
		status = fs_load_memory(f, "the stored topology", bytes.data, bytes.used, err);
	fs_out_close(&bytes);
	return status;
}

static fs_id slot_of(const struct fs_port_list *port_list, const struct fs_fabric *f,
		     const struct fs_port *port)
{
	return fs_port_list_find(port_list, fs_port_node(f, port)->guid, port->num);
}

/* Returns how many of its cabled ports perfmgr knows nothing of. */
static unsigned fill_node(struct fs_fabric *f, const struct fs_node *node,
			  const struct fs_port_list *port_list, const struct fs_replay *first,
			  const struct fs_replay *last)
{
	unsigned unknown = 0;
	int64_t silent_since = 0;
	struct fs_counter_buffer buffer;

	fs_for_each_port(port, f, node) {
		fs_id slot = slot_of(port_list, f, port);
		int64_t last_read = fs_totals_get(&last->totals, FS_COLUMN_LAST_READ, slot);

		port->counters = port->growth = NULL;
		if (!fs_totals_known(&last->totals, slot)) {
			unknown += port->peer != FS_NONE;
			continue;
		}
		if (port->peer != FS_NONE)
			silent_since = FS_MAX(silent_since, last_read);
		if (fs_port_counters(f, port))
			fs_counters_copy(&f->arena, port->counters,
					 fs_totals_counters(&last->totals, slot, &buffer));
		if (f->growth_ms && (!last_read || last_read > first->sweep.time_ms / 1000) &&
		    fs_port_growth(f, port))
			fs_counters_copy(
				&f->arena, port->growth,
				fs_totals_growth(&last->totals, &first->totals, slot, &buffer));
	}
	if (silent_since)
		fs_fabric_gap(f, FS_GAP_UNRESPONSIVE, FS_TOPIC_COUNTERS, node->guid, 0,
			      "%s has not given perfmgr its counters since %s", node->name,
			      fs_time_local(silent_since * 1000).text);
	return unknown;
}

/* Returns how many cabled ports perfmgr knows nothing of, unless a gap says so already. */
static unsigned fill_ports(struct fs_fabric *f, const struct fs_port_list *port_list,
			   const struct fs_replay *first, const struct fs_replay *last,
			   bool to_judge)
{
	fs_id *slots = to_judge ? FS_NEW(&f->arena, fs_id, f->port_count + 1) : NULL;
	unsigned unknown = 0;

	for (fs_id node = 0; !to_judge && node < f->node_count; node++)
		unknown += fill_node(f, &f->nodes[node], port_list, first, last);
	if (!slots)
		return unknown;
	for (fs_id id = 0; id < f->port_count; id++)
		slots[id] = slot_of(port_list, f, &f->ports[id]);
	fs_readings_put(f, slots, &last->totals, &first->totals, true);
	fs_readings_note_gaps(f, slots, &last->totals, NULL);
	return 0;
}

static int fill(struct fs_fabric *f, const struct fs_port_list *port_list,
		const struct fs_replay *first, const struct fs_replay *last,
		struct fs_period period, bool to_judge, struct fs_error *err)
{
	int64_t now = fs_wall_ms(), end = period.end_ms ? FS_MIN(period.end_ms, now) : now;

	f->content |= FS_HAS_COUNTERS;
	f->time = last->sweep.time_ms / 1000;
	f->growth_ms = last->sweep.clock_ms - first->sweep.clock_ms;
	unsigned unknown = fill_ports(f, port_list, first, last, to_judge);

	if (unknown)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "this perfmgr has never read %u cabled port%s", unknown,
			      fs_plural(unknown));
	if (period.begin_ms && first->sweep.time_ms > period.begin_ms)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "the history begins at %s", fs_time_local(first->sweep.time_ms).text);
	if (end - last->sweep.time_ms > STALE_MS)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_COUNTERS, 0, 0,
			      "the history has no sweep from %s to the end of the period",
			      fs_time_local(last->sweep.time_ms).text);
	return f->arena.failed ? fs_fail_memory(err) : 0;
}

/* Only the latest readings are kept whole, so a period gets those that were made by its end. */
static int put_phy(struct fs_store *store, const struct fs_port_list *port_list,
		   struct fs_fabric *f, int64_t until_ms, struct fs_error *err)
{
	fs_id *slots = FS_NEW(&f->arena, fs_id, f->port_count + 1);
	struct fs_phy_log log = { 0 };
	int status = slots ? fs_store_load_phy(store, &log, err) : fs_fail_memory(err);
	bool has_later = false;

	for (fs_id id = 0; slots && !status && log.block_count && id < f->port_count; id++) {
		fs_id slot = slot_of(port_list, f, &f->ports[id]);
		bool is_later = fs_phy_log_find(&log, slot) &&
				log.blocks[slot / FS_BLOCK_SLOTS]->clock_ms > until_ms;

		slots[id] = is_later ? FS_NONE : slot;
		has_later |= is_later;
	}
	if (slots && !status) {
		fs_phy_log_put(&log, f, slots);
		fs_phy_log_put_sensors(&log, f, slots);
		fs_phy_log_note_gaps(&log, f, slots);
	}
	if (has_later)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_BIT_ERROR_RATES, 0, 0,
			      "only the latest readings can be judged; `fabscope history --phy` "
			      "shows those of that time");
	fs_arena_adopt(&f->arena, &log.arena);
	fs_phy_log_free(&log);
	return status ?: f->arena.failed ? fs_fail_memory(err) : 0;
}

/* Topologies outlast sweeps. `err` says that the period has no sweep, and stays if that is all. */
static int load_topology_alone(struct fs_fabric *f, struct fs_store *store, struct fs_period period,
			       int64_t topology, struct fs_error *err)
{
	struct fs_period until = { .end_ms = period.end_ms, .end_is_ago = period.end_is_ago };
	struct fs_sweep first, last;
	int status = fs_store_period(store, until, &first, &last, &(struct fs_error){ "" });

	if (status != -ENODATA)
		return -ENODATA;
	if ((status = fs_store_fabric(store, topology, f, err)))
		return status;
	f->time = period.end_ms / 1000;
	fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
		      "the history no longer has the counters of %s",
		      fs_time_local(period.end_ms).text);
	return f->arena.failed ? fs_fail_memory(err) : 0;
}

int fs_state_load(struct fs_fabric *f, const char *directory, struct fs_period period,
		  bool to_judge, struct fs_error *err)
{
	struct fs_replay first = { 0 }, last = { 0 };
	struct fs_port_list port_list = { 0 };
	struct fs_sweep from, to;
	struct fs_store *store;
	int64_t topology = 0;
	int status = fs_store_open(&store, directory, err);

	if (!status && !f->node_count && period.end_ms)
		status = fs_store_topology_at(store, period, &topology, err);
	status = status ?: fs_store_period(store, period, &from, &to, err);
	if (status) {
		if (status == -ENODATA && topology)
			status = load_topology_alone(f, store, period, topology, err);
		fs_store_close(store);
		return status;
	}
	status = fs_store_period_then(store, &period, err);
	status = status ?: fs_replay_seek(store, &first, from.id, err);
	status = status ?: fs_replay_seek(store, &last, to.id, err);
	status = status ?: fs_store_port_list(store, &port_list, err);
	if (!status && !f->node_count)
		status = fs_store_fabric(store, topology ?: last.sweep.topology, f, err)
				 ?: fs_store_check_ports(store, &port_list, f, err);
	status = status ?: fill(f, &port_list, &first, &last, period, to_judge, err);
	if (!status && to_judge)
		status = put_phy(store, &port_list, f,
				 period.end_ms ? last.sweep.clock_ms : INT64_MAX, err);
	fs_totals_free(&first.totals);
	fs_totals_free(&last.totals);
	fs_port_list_free(&port_list);
	fs_store_close(store);
	return status;
}

/* One port of a series, as it was when it last answered. */
struct followed {
	fs_id slot;
	int64_t clock_ms;
	struct fs_mark mark;
};

static bool counted_anything(const struct fs_counters *growth)
{
	fs_for_each_count(count, growth)
		if (count.value && !fs_counter_is_gauge(count.id))
			return true;
	return false;
}

/* The ports' marks grow in `arena`. It stops if that fails. */
static int visit_ports(const struct fs_series *series, struct followed *ports,
		       struct fs_arena *arena, const struct fs_replay *replay,
		       int64_t previous_clock_ms)
{
	struct fs_counter_buffer buffer;

	for (size_t i = 0; i < series->count; i++) {
		struct followed *port = &ports[i];
		const struct fs_totals *totals = &replay->totals;
		struct fs_sample sample = { i, replay->sweep.time_ms,
					    replay->sweep.clock_ms - previous_clock_ms };

		if (!fs_totals_known(totals, port->slot)) {
			port->clock_ms = replay->sweep.clock_ms;
			continue;
		}
		const struct fs_counters *growth =
			fs_totals_since(totals, port->slot, &port->mark, &buffer);

		/* What a port counted before it fell silent is still worth a sample. */
		if (fs_totals_fresh(totals, port->slot) || counted_anything(growth)) {
			sample.growth = *growth;
			sample.span_ms = replay->sweep.clock_ms - port->clock_ms;
			port->clock_ms = replay->sweep.clock_ms;
			if (!fs_totals_mark(totals, port->slot, arena, &port->mark))
				return -ENOMEM;
		}
		int status = series->visit(series->context, &sample);

		if (status)
			return status;
	}
	return 0;
}

static int follow(struct fs_store *store, const struct fs_series *series, struct followed *ports,
		  struct fs_replay *replay, struct fs_error *err)
{
	struct fs_arena arena = { 0 };
	struct fs_sweep first, last;
	int status = 0;

	if (series->first) {
		first = *series->first;
		last = *series->last;
	} else {
		status = fs_store_period(store, series->period, &first, &last, err);
	}
	status = status ?: fs_replay_seek(store, replay, first.id, err);
	for (size_t i = 0; !status && i < series->count; i++) {
		ports[i].clock_ms = replay->sweep.clock_ms;
		status = fs_totals_mark(&replay->totals, ports[i].slot, &arena, &ports[i].mark)
				 ? 0
				 : -ENOMEM;
	}
	while (!status) {
		int64_t clock_ms = replay->sweep.clock_ms;
		/* Sweeps jitter, so one that is a little early ends the step too. */
		int64_t step_ms = series->step_ms - FS_MIN(series->step_ms / 20, 500);

		status = fs_replay_advance(store, replay, clock_ms + step_ms, last.id, err);
		if (status <= 0)
			break;
		status = visit_ports(series, ports, &arena, replay, clock_ms);
	}
	if (arena.failed)
		status = fs_fail_memory(err);
	fs_arena_free(&arena);
	return status;
}

int fs_store_series(struct fs_store *store, const struct fs_port_list *port_list,
		    const struct fs_series *series, struct fs_error *err)
{
	uint32_t all = port_list->count / FS_BLOCK_SLOTS + 1,
		 *blocks = calloc(all, sizeof(*blocks));
	struct followed *ports = calloc(series->count + 1, sizeof(*ports));
	struct fs_replay replay = { .skip_first = FS_BLOCK_SLOTS, .skip_last = FS_BLOCK_SLOTS };

	if (!ports || !blocks) {
		free(ports);
		free(blocks);
		return fs_fail_memory(err);
	}
	for (size_t i = 0; i < series->count; i++) {
		ports[i].slot = slot_of(port_list, series->f, &series->f->ports[series->ports[i]]);
		if (ports[i].slot == FS_NONE)
			continue;
		unsigned place = ports[i].slot % FS_BLOCK_SLOTS;

		blocks[ports[i].slot / FS_BLOCK_SLOTS] = true;
		replay.skip_first = FS_MIN(replay.skip_first, place);
		replay.skip_last = FS_MIN(replay.skip_last, FS_BLOCK_SLOTS - 1 - place);
	}
	fs_replay_choose(&replay, blocks, all);
	int status = follow(store, series, ports, &replay, err);

	fs_totals_free(&replay.totals);
	free(blocks);
	free(ports);
	return status;
}

int fs_state_series(const char *directory, const struct fs_series *series, struct fs_error *err)
{
	struct fs_port_list port_list = { 0 };
	struct fs_store *store;
	int status = fs_store_open(&store, directory, err);

	status = status ?: fs_store_port_list(store, &port_list, err);
	status = status ?: fs_store_series(store, &port_list, series, err);
	fs_port_list_free(&port_list);
	fs_store_close(store);
	return status;
}

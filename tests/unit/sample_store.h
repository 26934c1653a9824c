/* A store with something in every table, and a transcript of all that can be read from one. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/events.h"
#include "history/hook_queue.h"
#include "history/phy_log.h"
#include "history/phy_series.h"
#include "snapshot/snapshot.h"

enum { SAMPLE_PORTS = 260, SAMPLE_START_MS = 1000000000, SAMPLE_PAYLOAD = 3000 };

struct sample {
	char directory[32], path[48];
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_totals totals;
	struct fs_phy_log phy;
	struct fs_sweep sweep;
	uint64_t max_size;
	struct fs_error err;
};

static inline int sample_open(struct sample *s)
{
	*s = (struct sample){ "/tmp/fabscope-store.XXXXXX", .max_size = UINT32_MAX,
			      .sweep = { .time_ms = SAMPLE_START_MS } };
	if (!mkdtemp(s->directory))
		return -errno;
	snprintf(s->path, sizeof(s->path), "%s/" FS_STORE_FILE, s->directory);
	for (unsigned port = 0; port < SAMPLE_PORTS; port++)
		fs_port_list_add(&s->port_list, 1 + port / 30, 1 + port % 30, FS_SWITCH, "switch");
	return fs_store_create(&s->store, s->directory, &s->err);
}

static inline void sample_stop(struct sample *s)
{
	fs_store_close(s->store);
	s->store = NULL;
}

static inline void sample_remove_files(struct sample *s)
{
	static const char *const files[] = { FS_STORE_FILE, FS_STORE_FILE "-wal",
					     FS_STORE_FILE "-shm", FS_STORE_LOCK };
	char path[64];

	for (size_t i = 0; i < FS_COUNT(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", s->directory, files[i]);
		unlink(path);
	}
}

static inline void sample_close(struct sample *s)
{
	sample_stop(s);
	sample_remove_files(s);
	rmdir(s->directory);
	fs_port_list_free(&s->port_list);
	fs_totals_free(&s->totals);
	fs_phy_log_free(&s->phy);
}

/* Starts a sweep, a second after the last. */
static inline void sample_begin(struct sample *s)
{
	s->sweep.time_ms += 1000;
	s->sweep.clock_ms += 1000;
	fs_store_begin(s->store);
}

static inline int sample_commit(struct sample *s)
{
	int status = fs_store_commit(s->store, &s->sweep, &s->port_list, &s->totals, s->max_size,
				     &s->err);

	if (!status)
		fs_phy_log_saved(&s->phy);
	return status;
}

/* Noise, of which one byte changes with each version. The store does not look into it. */
static inline struct fs_out sample_payload(int64_t version, size_t size)
{
	struct fs_out payload = fs_out_open(FS_OUT_MEMORY);

	fs_out_char(&payload, 0);
	for (size_t i = 1; i < size; i++)
		fs_out_char(&payload, fs_mix(i));
	for (int64_t v = 1; v <= version && !payload.error; v++)
		payload.data[1 + fs_mix(v) % (size - 1)]++;
	return payload;
}

static inline void sample_put_topology(struct sample *s, int64_t version, size_t size)
{
	struct fs_out payload = sample_payload(version, size), file = fs_out_open(FS_OUT_MEMORY);

	if (!fs_snapshot_pack(&file, &payload, 1, 1))
		abort();
	fs_store_put_topology(s->store, file.data, file.used);
	fs_out_close(&payload);
	fs_out_close(&file);
}

static inline void sample_put_event(struct sample *s)
{
	const struct fs_event_place places[] = { { 1, 2, "leaf", NULL, "MT1" },
						 { 3, 1, "gpu1 mlx5_0", "gpu1" } };

	fs_store_put_event(s->store, &(struct fs_event){ 0, s->sweep.time_ms, s->sweep.clock_ms,
							 "link-down", "a link went down", NULL,
							 "{}", places, FS_COUNT(places) });
}

/* A module's reading, by way of a switch that has only that port. */
static inline void sample_put_module(struct sample *s, fs_id slot, double temperature)
{
	struct fs_cable cable = { .serial = "MT1",
				  .known = FS_CABLE_TEMPERATURE,
				  .temperature = temperature };
	struct fs_port port = { .peer = FS_NONE, .cable = &cable };
	struct fs_fabric f = { .nodes = &(struct fs_node){ 0 }, .ports = &port };

	fs_phy_log_take(&s->phy,
			&(struct fs_phy_news){ slot, &f, &port, f.nodes, FS_PHY_MODULE, NULL,
					       s->sweep.time_ms, s->sweep.clock_ms });
	fs_store_put_phy(s->store, &s->phy);
}

static inline void sample_put_rest(struct sample *s, int64_t n)
{
	struct fs_alarm_row alarm = { n,	  1,	    2,	    3, 1, "link-errors", "summary",
				      "evidence", "action", "leaf", 7, 1, "key" };

	sample_put_topology(s, n, SAMPLE_PAYLOAD);
	fs_store_put_alarm(s->store, &alarm);
	for (; alarm.port <= n % 3; alarm.port++)
		fs_store_put_alarm_port(s->store, &alarm);
	fs_store_put_hook_event(s->store, n, "{\"event\":\"raised\"}");
	fs_store_put_record(s->store, &(struct fs_event){ 0, s->sweep.time_ms, s->sweep.clock_ms,
							  "isolated", "ticket 1" });
	sample_put_module(s, n, 20 + n / 2.0);
}

/* Past the second key, and across a step of the clock. */
static inline int sample_fill(struct sample *s)
{
	int status = 0;

	for (int64_t n = 1; !status && n <= FS_KEY_SPACING + 10; n++) {
		for (fs_id slot = n % 7; slot < SAMPLE_PORTS; slot += 37) {
			struct fs_counter_buffer buffer;
			struct fs_counters *reading = fs_counter_buffer_start(&buffer);

			fs_counters_set(NULL, reading, FS_XMIT_DATA, n * 1000 + slot, 64);
			fs_totals_update(&s->totals, slot, reading, n);
		}
		s->sweep.time_ms -= n == 30 ? 7200 * 1000 : 0;
		sample_begin(s);
		sample_put_event(s);
		if (n % 6 == 1)
			sample_put_rest(s, n);
		status = sample_commit(s);
	}
	return status;
}

/* Each question writes its answer, and returns what the store returned. */
typedef int sample_question(struct fs_store *store, struct fs_out *out, struct fs_error *err);

static inline void tell_replay(const struct fs_replay *replay, struct fs_out *out)
{
	const struct fs_sweep *s = &replay->sweep;
	uint64_t sum = 0;

	for (fs_id slot = 0; slot < FS_MIN(replay->totals.size, SAMPLE_PORTS); slot++)
		sum = fs_mix(sum) + fs_total(&replay->totals, slot, FS_XMIT_DATA) * 2 +
		      fs_totals_known(&replay->totals, slot);
	fs_out_printf(out, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %u %" PRIx64 "\n",
		      s->id, s->time_ms, s->clock_ms, s->topology, s->level, sum);
}

static inline int ask_period(struct fs_store *store, struct fs_period period, int64_t step_ms,
			     struct fs_out *out, struct fs_error *err)
{
	struct fs_replay replay = { 0 };
	struct fs_sweep first, last;
	int status = fs_store_period(store, period, &first, &last, err);

	status = status ?: fs_replay_seek_near(store, &replay, &first, err);
	for (int moved = !status; moved > 0; status = FS_MIN(moved, 0)) {
		tell_replay(&replay, out);
		moved = fs_replay_advance(store, &replay, replay.sweep.clock_ms + step_ms, last.id,
					  err);
	}
	fs_totals_free(&replay.totals);
	return status;
}

static inline int ask_old_sweeps(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return ask_period(store,
			  (struct fs_period){ SAMPLE_START_MS + 5000, SAMPLE_START_MS + 20000 }, 0,
			  out, err);
}

static inline int ask_all_sweeps(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return ask_period(store, (struct fs_period){ 0 }, 9000, out, err);
}

static inline int ask_ports(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	struct fs_port_list list = { 0 };
	int status = fs_store_port_list(store, &list, err);

	for (const struct fs_listed_port *p = list.ports; p && p < list.ports + list.count; p++)
		fs_out_printf(out, "%" PRIx64 " %u %u %s\n", p->guid, p->num, p->type, p->name);
	fs_port_list_free(&list);
	return status;
}

static inline int ask_topologies(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	int64_t id = 0;
	int status = fs_store_topology_at(
		store, (struct fs_period){ .end_ms = SAMPLE_START_MS + 15000 }, &id, err);

	fs_out_printf(out, "%" PRId64 "\n", id);
	status = status ?: fs_store_topology_at(store, (struct fs_period){ 0 }, &id, err);
	for (; !status && id; id--)
		status = fs_store_topology(store, id, out, err);
	return status;
}

static inline int tell_alarm(void *out, const struct fs_alarm_row *a)
{
	fs_out_printf(out,
		      "%" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64
		      " %u %s %s %s %s %s %s %" PRIx64 " %u\n",
		      a->id, a->first_ms, a->last_ms, a->count, a->severity, a->kind, a->summary,
		      a->evidence, a->action, a->key, a->node ?: "-", a->guid, a->port);
	return 0;
}

static inline int ask_alarms(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return fs_store_alarms(store, tell_alarm, out, err);
}

static inline int tell_event(void *out, const struct fs_event *e)
{
	fs_out_printf(out, "%" PRId64 " %" PRId64 " %" PRId64 " %s %s %s %s", e->id, e->time_ms,
		      e->clock_ms, e->kind, e->summary, e->key ?: "-", e->details ?: "-");
	for (const struct fs_event_place *p = e->places; p && p < e->places + e->place_count; p++)
		fs_out_printf(out, " %" PRIx64 " %u %s %s %s", p->guid, p->port, p->node ?: "-",
			      p->host ?: "-", p->cable_serial ?: "-");
	fs_out_char(out, '\n');
	return 0;
}

static inline int ask_events(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return fs_store_events(store, (struct fs_period){ SAMPLE_START_MS + 9000 }, 0, tell_event,
			       out, err);
}

static inline int ask_records(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return fs_store_records(store, (struct fs_period){ 0 }, 0, tell_event, out, err);
}

static inline int tell_hook_event(void *out, int64_t id, const char *json)
{
	fs_out_printf(out, "%" PRId64 " %s\n", id, json);
	return 0;
}

static inline int ask_hook_queue(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	return fs_store_hook_events(store, 1, 5, tell_hook_event, out, err);
}

static inline int ask_readings(struct fs_store *store, struct fs_out *out, struct fs_error *err)
{
	struct fs_phy_series series = { 0 };
	struct fs_phy_log log = { 0 };
	fs_id slots[SAMPLE_PORTS];

	for (fs_id slot = 0; slot < SAMPLE_PORTS; slot++)
		slots[slot] = slot;
	int status = fs_store_phy_series(store, slots, SAMPLE_PORTS, (struct fs_period){ 0 },
					 &series, err)
			     ?: fs_store_load_phy(store, &log, err);

	for (uint32_t i = 0; !status && i < series.count; i++) {
		const struct fs_phy_point *point = &series.points[i];
		const struct fs_phy_record *r = fs_phy_log_find(&log, point->slot);

		fs_out_printf(out, "%u %" PRId64 " %g", point->slot, point->time_ms,
			      point->figures[FS_FIGURE_MODULE_TEMPERATURE]);
		if (r && r->cable)
			fs_out_printf(out, " %s %g\n", r->cable->serial ?: "-",
				      r->cable->temperature);
	}
	free(series.points);
	fs_phy_log_free(&log);
	return status;
}

static sample_question *const sample_questions[] = { ask_old_sweeps, ask_all_sweeps, ask_ports,
						     ask_topologies, ask_alarms,     ask_events,
						     ask_records,    ask_hook_queue, ask_readings };

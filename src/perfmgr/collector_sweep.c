/* One turn of the sweeping thread: follow the topology, read, judge, save and publish. */
#include "perfmgr/collector_private.h"
#include "snapshot/snapshot.h"
#include "source/load.h"
#include "util/clock.h"

#define MS UINT64_C(1000000)

enum {
	/* While changes keep coming, the pause between discoveries doubles up to so many sweeps. */
	MAX_PAUSE_SWEEPS = 30,
	MAX_PAUSE_MS = 60 * 1000,
	PAUSE_PER_DURATION = 4, /* so discovery takes at most a fifth of the time */
	HOLD_MS = 10 * 1000,
	CLOCK_STEP_MS = 2000,
};

FS_PRINTF(2, 3) static void say(const struct fs_collector *c, const char *format, ...)
{
	struct fs_error line;
	va_list args;

	va_start(args, format);
	fs_vfail(&line, 0, format, args);
	va_end(args);
	if (c->listener.log && !c->stopping)
		c->listener.log(c->listener.context, line.text);
}

/* Logs when a job starts to fail, and when it works again. */
static void note(const struct fs_collector *c, const char *job, int status,
		 const struct fs_error *err, struct fs_error *last)
{
	if (status && strcmp(err->text, last->text) != 0)
		say(c, "%s fails: %s", job, err->text);
	if (!status && *last->text)
		say(c, "%s works again", job);
	if (status)
		*last = *err;
	else
		*last->text = '\0';
}

static void forget_lost_links(struct fs_collector *c, const struct fs_fabric *f)
{
	for (fs_id slot = 0; slot < c->port_list.count; slot++) {
		const struct fs_listed_port *known = &c->port_list.ports[slot];
		fs_id port = fs_port_at(f, known->guid, known->num);

		if (port == FS_NONE || f->ports[port].peer == FS_NONE)
			fs_totals_set(&c->totals, FS_COLUMN_PEER, slot, 0);
	}
}

static int switch_to(struct fs_collector *c, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_out snapshot = fs_out_open(FS_OUT_MEMORY);
	struct fs_watched *watched = NULL;
	int status = fs_snapshot_encode(f, &snapshot, err);

	status = status
			 ?: fs_watched_new(&watched, f, c->first_options.shard, &c->port_list,
					   &c->totals, err);
	if (!status && fs_counter_reader_prepare(&c->reader, watched, c->port_list.count))
		status = fs_fail_memory(err);
	if (status) {
		fs_watched_release(watched);
		fs_out_close(&snapshot);
		return status;
	}
	struct fs_fabric_counts counts = fs_fabric_counts(&watched->f);

	fs_watched_keep_addresses(watched, c->watched);
	fs_watched_release(c->watched);
	fs_out_close(&c->snapshot);
	c->watched = watched;
	c->snapshot = snapshot;
	say(c, "topology: %u switches, %u adapters, %u links; watching %u ports", counts.switches,
	    counts.adapters, counts.links, watched->watched_count);
	return 0;
}

int fs_collector_adopt(struct fs_collector *c, struct fs_error *err)
{
	struct fs_discovery *d = &c->discovery;
	const char *name_map = c->config->options.name_map;
	struct fs_error ignored;

	c->rediscovery.ended_ns = fs_clock_ns();
	if (d->status) {
		*err = d->err;
		return d->status;
	}
	c->health.discoveries++;
	c->health.discovery_seconds = d->duration_ns / 1e9;
	if (*name_map && fs_load_names(&d->f, name_map, &ignored))
		say(c, "using the nodes' own names: %s", ignored.text);
	uint64_t fingerprint = fs_topology_fingerprint(&d->f);
	bool forget = c->rediscovery.forget;
	int status = 0;

	c->rediscovery.forget = false;
	if (forget)
		forget_lost_links(c, &d->f);
	if (forget || !c->watched || fingerprint != c->fingerprint)
		status = switch_to(c, &d->f, err);
	if (!status)
		c->fingerprint = fingerprint;
	fs_fabric_free(&d->f);
	return status;
}

/* A node that did not answer may wake with no counter to show it; so may a link be made Active. */
static bool is_unsettled(const struct fs_watched *w)
{
	for (uint32_t i = 0; i < w->f.gap_count; i++)
		if (w->f.gaps[i].kind == FS_GAP_UNRESPONSIVE ||
		    w->f.gaps[i].kind == FS_GAP_CHANGING)
			return true;
	for (const struct fs_port *port = w->f.ports; port < w->f.ports + w->f.port_count; port++)
		if (port->peer != FS_NONE && w->slots[fs_port_id(&w->f, port)] != FS_NONE &&
		    !(fs_port_lid(&w->f, port) && fs_port_usable(port)))
			return true;
	return false;
}

static void collect_topology(struct fs_collector *c)
{
	struct fs_rediscovery *r = &c->rediscovery;
	struct fs_error err;

	if (!fs_discovery_collect(&c->discovery))
		return;
	int status = fs_collector_adopt(c, &err);

	note(c, "discovery", status, &err, &c->discovery_error);
	if (r->asked_ns <= c->discovery.started_ns)
		r->asked_ns = 0;
	if (!r->wanted_ns)
		r->hold_until_ns = 0;
	if (status || is_unsettled(c->watched))
		r->wanted_ns = r->wanted_ns ?: fs_clock_ns();
}

static uint64_t pause_ns(const struct fs_collector *c)
{
	return FS_MAX(c->rediscovery.pause_ms * MS, PAUSE_PER_DURATION * c->discovery.duration_ns);
}

static void plan_discovery(struct fs_collector *c, uint64_t interval_ms)
{
	struct fs_rediscovery *r = &c->rediscovery;
	uint64_t since = fs_clock_ns() - r->ended_ns;
	uint64_t longest_ms = FS_MIN(MAX_PAUSE_SWEEPS * interval_ms, MAX_PAUSE_MS);

	if (c->discovery.running)
		return;
	if (since >= 2 * longest_ms * MS)
		r->pause_ms = 0;
	if (!r->asked_ns &&
	    since < (r->wanted_ns ? pause_ns(c) : c->config->options.rediscover_ms * MS))
		return;
	if (r->wanted_ns)
		r->pause_ms = FS_MIN(2 * r->pause_ms + interval_ms, longest_ms);
	r->wanted_ns = 0;
	fs_discovery_start(&c->discovery);
}

/*
 * After a link event, alarms wait for the new topology: only that tells one dead switch from many
 * bad cables. They wait a bounded time, and never twice in a row.
 */
static bool holds_judgement(struct fs_collector *c, bool links_changed, bool was_holding)
{
	struct fs_rediscovery *r = &c->rediscovery;
	uint64_t now = fs_clock_ns();

	if (links_changed)
		r->wanted_ns = r->wanted_ns ?: now;
	if (links_changed && !was_holding)
		r->hold_until_ns = now + (r->pause_ms + HOLD_MS) * MS;
	if (now >= r->hold_until_ns)
		r->hold_until_ns = 0;
	return r->hold_until_ns;
}

static void save(struct fs_collector *c)
{
	struct fs_error err;

	fs_store_begin(c->store);
	if (c->snapshot.used)
		fs_store_put_topology(c->store, c->snapshot.data, c->snapshot.used);
	fs_alarms_save(&c->alarms, c->store);
	fs_outbox_save(&c->outbox, c->store);
	fs_timeline_save(c->timeline, &c->sweep);
	int status = fs_store_commit(c->store, &c->sweep, &c->port_list, &c->totals,
				     c->config->options.max_size, &err);

	fs_outbox_release(&c->outbox, !status);
	note(c, "saving the history", status, &err, &c->health.store_error);
	c->health.unsaved_sweeps += status != 0;
	if (status)
		return;
	fs_alarms_saved(&c->alarms);
	fs_timeline_saved(c->timeline);
	fs_out_close(&c->snapshot);
	c->snapshot = fs_out_open(FS_OUT_MEMORY);
	c->health.saved_sweep = c->sweep.id;
	c->health.store_bytes = fs_store_size(c->store);
}

static void tick(struct fs_collector *c)
{
	struct fs_sweep before = c->sweep;

	c->sweep.time_ms = fs_wall_ms();
	c->sweep.clock_ms = fs_clock_ns() / MS + c->clock_offset_ms;
	c->sweep.clock_ms = FS_MAX(c->sweep.clock_ms, before.clock_ms + 1);
	int64_t step = (c->sweep.time_ms - before.time_ms) - (c->sweep.clock_ms - before.clock_ms);

	if (before.time_ms && (step > CLOCK_STEP_MS || step < -CLOCK_STEP_MS))
		say(c, "the wall clock stepped by %+.0f s; rates and alarms do not depend on it",
		    step / 1e3);
}

static void clear_console(struct fs_collector *c)
{
	for (fs_id slot = 0; slot < c->port_list.count; slot++)
		if (fs_totals_known(&c->totals, slot))
			fs_totals_clear(&c->totals, slot, fs_wall_ms() / 1000);
}

static void sweep(struct fs_collector *c, uint64_t interval_ms)
{
	bool was_holding = c->rediscovery.hold_until_ns;
	uint64_t start = fs_clock_ns();
	struct fs_error err, later;

	collect_topology(c);
	struct fs_read_round round = { c->watched, &c->totals,
				       .previous_time = c->sweep.time_ms / 1000,
				       .interval_ms = interval_ms };

	tick(c);
	round.time = c->sweep.time_ms / 1000;
	int status = fs_counter_reader_sweep(&c->reader, &round, &err);

	c->health.read_seconds = (fs_clock_ns() - start) / 1e9;
	if (c->stopping)
		return;
	if (!status && c->config->options.reset_counters)
		status = fs_counter_reader_reset(&c->reader, &round, &err);
	if (round.displaced)
		say(c,
		    "LIDs have changed; leaving %u port%s unread until the topology is read again",
		    round.displaced, fs_plural(round.displaced));
	if (round.lids_stale)
		c->rediscovery.wanted_ns = c->rediscovery.wanted_ns ?: fs_clock_ns();
	bool is_looking = holds_judgement(c, round.links_changed, was_holding);

	fs_timeline_sweep(c->timeline,
			  &(struct fs_timeline_sweep){ .watched = c->watched,
						       .totals = &c->totals,
						       .sweep = c->sweep,
						       .interval_ms = interval_ms,
						       .quiet_ms = c->config->options.quiet_ms,
						       .is_looking = is_looking });
	if (!is_looking) {
		struct fs_monitored_sweep judged = { c->watched,	   &c->totals,
						     c->reader.health,	   &c->config->options,
						     &c->config->settings, c->sweep };

		status |= fs_monitor_run(&c->monitor, &judged, &c->alarms, status ? &later : &err);
	}
	note(c, "sweeping", status, &err, &c->sweep_error);
	save(c);
	c->health.sweeps++;
	c->health.failed_sweeps += status != 0;
	c->health.unread_ports = round.unread;
	c->health.resets = c->reader.resets;
	c->health.mads = *fs_mad_stats(c->reader.live.mad);
	c->health.sweep_seconds = (fs_clock_ns() - start) / 1e9;
	c->health.overruns += c->health.sweep_seconds * 1000 > interval_ms;
}

void fs_collector_work(struct fs_collector *c, unsigned requests, uint64_t interval_ms)
{
	if (requests & (FS_REQUEST_REDISCOVER | FS_REQUEST_FORGET))
		c->rediscovery.asked_ns = fs_clock_ns();
	c->rediscovery.forget |= (requests & FS_REQUEST_FORGET) != 0;
	if (requests & FS_REQUEST_CLEAR)
		clear_console(c);
	if (requests & FS_REQUEST_SWEEP)
		sweep(c, interval_ms);
	if (c->stopping)
		return;
	plan_discovery(c, interval_ms);
	if (!c->rediscovery.asked_ns)
		c->done_ticket = c->taken_ticket;
	if (fs_collector_publish(c))
		say(c, "out of memory: the console and /metrics show an earlier sweep");
}

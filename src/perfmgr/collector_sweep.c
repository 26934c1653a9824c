/* One turn of the sweeping thread: follow the topology, read, judge, save and publish. */
#include <stdlib.h>

#include "history/presence.h"
#include "model/ports.h"
#include "perfmgr/collector_private.h"
#include "perfmgr/doubts.h"
#include "snapshot/snapshot.h"
#include "util/clock.h"

#define MS UINT64_C(1000000)

enum {
	LONGEST_WAIT_MS = 1000, /* of a sweep, for the survey to look into what it has seen */
	PROMISED_SWEEPS = 3,	/* that may be missed before readers call the store out of date */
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

/* Takes the fabric and its snapshot over. */
static int switch_to(struct fs_collector *c, struct fs_survey_news *news, struct fs_error *err)
{
	struct fs_fabric_counts counts = fs_fabric_counts(&news->f), before = { 0 };
	struct fs_watched *watched = NULL;
	int status = fs_watched_new(&watched, &news->f, c->first_options.shard, &c->port_list,
				    &c->totals, err);

	if (!status && fs_counter_reader_prepare(&c->reader, watched, c->port_list.count))
		status = fs_fail_memory(err);
	if (status) {
		fs_watched_release(watched);
		fs_out_close(&news->snapshot);
		return status;
	}
	if (c->watched)
		before = fs_fabric_counts(&c->watched->f);
	fs_watched_keep_addresses(watched, c->watched);
	fs_watched_release(c->watched);
	fs_out_close(&c->snapshot);
	c->watched = watched;
	c->snapshot = news->snapshot;
	if (memcmp(&counts, &before, sizeof(counts)) != 0)
		say(c, "topology: %u switches, %u adapters, %u links; watching %u ports",
		    counts.switches, counts.adapters, counts.links, watched->watched_count);
	return 0;
}

int fs_collector_adopt(struct fs_collector *c, struct fs_error *err)
{
	struct fs_survey_news news = fs_surveyor_collect(&c->surveyor);
	bool is_answered = c->asked && news.ticket >= c->asked;
	int status = 0;

	if (*news.names_err.text && strcmp(news.names_err.text, c->names_error.text) != 0)
		say(c, "using the nodes' own names: %s", news.names_err.text);
	c->names_error = news.names_err;
	c->health.discoveries = news.readings;
	c->health.discovery_seconds = news.duration_ns / 1e9;
	c->health.survey_queries = news.queries;
	if (is_answered && c->forgets && news.has_fabric)
		forget_lost_links(c, &news.f);
	if (news.has_fabric && (status = switch_to(c, &news, err)))
		c->doubted = fs_surveyor_ask(&c->surveyor, NULL, 0);
	if (is_answered)
		c->asked = c->forgets = 0;
	if (!status && c->repairs_doubted && news.ticket >= c->repairs_doubted) {
		fs_repairs_settle(&c->repairs, INT64_MAX);
		c->repairs_doubted = 0;
	}
	if (news.ticket >= c->doubted)
		c->doubted = 0;
	if (status || !news.status)
		return status;
	*err = news.err;
	return news.status;
}

static bool is_leisurely(const struct fs_collector *c)
{
	return c->config->options.shard.index || c->listener.wants_only_counters;
}

void fs_collector_brief_survey(struct fs_collector *c)
{
	const struct fs_perfmgr_options *options = &c->config->options;
	struct fs_survey_orders orders = {
		.pace = { .rate = options->survey_rate,
			  .topology_ms = options->rediscover_ms,
			  .is_leisurely = is_leisurely(c) },
		.with_lanes = c->reads_lanes,
	};

	memcpy(orders.name_map, options->name_map, sizeof(orders.name_map));
	fs_surveyor_order(&c->surveyor, &orders);
}

static void take_news(struct fs_collector *c)
{
	struct fs_error err;
	int status = fs_collector_adopt(c, &err);

	note(c, "discovery", status, &err, &c->survey_error);
}

static void follow_repairs(struct fs_collector *c)
{
	int64_t last_record = c->repairs.last_record;
	struct fs_error err;
	int status = fs_store_repairs(c->store, &c->repairs, 0, &err);

	note(c, "reading the repairs", status, &err, &c->repairs_error);
	if (c->repairs.last_record == last_record)
		return;
	c->has_new_repairs = true;
	c->repairs_doubted = fs_repairs_doubt(&c->repairs, &c->watched->f, &c->surveyor);
	c->doubted = FS_MAX(c->doubted, c->repairs_doubted);
}

/*
 * Only the topology tells one dead switch from many bad cables, so the sweep waits for the survey's
 * answer, but never into the time of the next.
 */
static void consult_survey(struct fs_collector *c, const struct fs_read_round *round,
			   uint64_t start_ns)
{
	struct fs_doubts doubts = { 0 };
	uint64_t until_ns = FS_MIN(start_ns + round->interval_ms * MS / 10 * 9,
				   fs_clock_ns() + LONGEST_WAIT_MS * MS);

	fs_doubts_find(&doubts, round, &c->monitor.judged, c->reader.health);
	if (doubts.count)
		c->doubted = fs_surveyor_ask(&c->surveyor, doubts.items, doubts.count);
	free(doubts.items);
	if (!c->doubted)
		return;
	fs_surveyor_await(&c->surveyor, c->doubted, until_ns);
	take_news(c);
}

/* The routes have a cycle. Until the lanes are read, the store must not show it as a credit loop.
 */
static int await_lanes(struct fs_collector *c, struct fs_error *err)
{
	if (!c->reads_lanes) {
		c->reads_lanes = true;
		fs_collector_brief_survey(c);
		c->doubted = fs_surveyor_ask(&c->surveyor, NULL, 0);
	}
	if (!c->snapshot.used || fs_tables_are_unsettled(&c->watched->f))
		return 0;
	fs_fabric_mark_tables_unsettled(&c->monitor.subnet);
	c->snapshot.used = 0;
	return fs_snapshot_encode(&c->monitor.subnet, &c->snapshot, err);
}

static int judge(struct fs_collector *c, struct fs_error *err)
{
	struct fs_monitored_sweep judged = {
		.watched = c->watched,
		.port_list = &c->port_list,
		.totals = &c->totals,
		.health = c->reader.health,
		.phy = &c->phy,
		.options = &c->config->options,
		.expectation = &c->config->expectation,
		.repairs = &c->repairs,
		.sweep = c->sweep,
		.has_new_repairs = c->has_new_repairs,
		.has_new_settings = !c->config->is_judged,
		.awaits_topology = c->doubted,
		.survey_error = *c->survey_error.text ? c->survey_error.text : NULL,
	};
	int status = fs_monitor_run(&c->monitor, &judged, &c->alarms, err);

	c->config->is_judged |= !status;
	c->has_new_repairs &= status != 0;
	if (!status && c->monitor.needs_lanes && !(c->watched->f.content & FS_HAS_QOS))
		return await_lanes(c, err);
	return status;
}

static void save(struct fs_collector *c)
{
	struct fs_error err;

	fs_store_begin(c->store);
	if (c->snapshot.used)
		fs_store_put_topology(c->store, c->snapshot.data, c->snapshot.used);
	fs_alarms_save(&c->alarms, c->store);
	fs_store_put_phy(c->store, &c->phy.log);
	fs_outbox_save(&c->outbox, c->store);
	fs_timeline_save(c->timeline, &c->sweep);
	int status = fs_store_commit(c->store, &c->sweep, &c->port_list, &c->totals,
				     c->config->options.max_size, &err);
	const char *notice = fs_store_take_notice(c->store);

	if (notice)
		say(c, "%s", notice);
	fs_outbox_release(&c->outbox, !status);
	note(c, "saving the history", status, &err, &c->health.store_error);
	c->health.unsaved_sweeps += status != 0;
	if (status)
		return;
	fs_alarms_saved(&c->alarms);
	fs_phy_log_saved(&c->phy.log);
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

/* The time line sees the readings that say why a link fell, but the cables as the survey read them.
 */
static void follow_links(struct fs_collector *c, const struct fs_read_round *round)
{
	struct fs_phy_sweep phy = { .watched = c->watched,
				    .totals = &c->totals,
				    .slot_count = c->port_list.count,
				    .options = &c->config->options,
				    .alarms = &c->alarms,
				    .sweep = c->sweep,
				    .clock_offset_ms = c->clock_offset_ms,
				    .interval_ms = round->interval_ms,
				    .lids_are_stale = round->lids_stale,
				    .surveys_firmware = !is_leisurely(c) };
	struct fs_error err;
	int status = fs_phy_watch_take(&c->phy, &phy, &err);

	fs_timeline_sweep(c->timeline,
			  &(struct fs_timeline_sweep){ .watched = c->watched,
						       .totals = &c->totals,
						       .repairs = &c->repairs,
						       .phy = &c->phy,
						       .sweep = c->sweep,
						       .interval_ms = round->interval_ms,
						       .quiet_ms = c->config->options.quiet_ms,
						       .is_looking = c->doubted });
	status = fs_phy_watch_show(&c->phy, &phy, &err) ?: status;
	note(c, "reading the physical layer", status, &err, &c->phy_error);
}

static void sweep(struct fs_collector *c, uint64_t interval_ms)
{
	uint64_t start = fs_clock_ns();
	struct fs_error err, later;

	take_news(c);
	struct fs_read_round round = { c->watched, &c->totals,
				       .previous_time = c->sweep.time_ms / 1000,
				       .interval_ms = interval_ms };

	tick(c);
	fs_phy_watch_collect(&c->phy);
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
	follow_repairs(c);
	consult_survey(c, &round, start);
	/* A Set is recorded before it is sent, so this finds any that the survey has just seen. */
	follow_repairs(c);
	if (c->stopping)
		return;
	follow_links(c, &round);
	status |= judge(c, status ? &later : &err);
	note(c, "sweeping", status, &err, &c->sweep_error);
	save(c);
	c->health.sweeps++;
	c->health.failed_sweeps += status != 0;
	c->health.unread_ports = round.unread;
	c->health.resets = c->reader.resets;
	c->health.mads = *fs_mad_stats(c->reader.live.mad);
	c->health.sweep_seconds = (fs_clock_ns() - start) / 1e9;
	if (!*c->health.store_error.text)
		fs_presence_promise(
			c->first_options.state_dir,
			fs_wall_ms() + PROMISED_SWEEPS *
					       FS_MAX(interval_ms, (fs_clock_ns() - start) / MS));
	c->health.overruns += c->health.sweep_seconds * 1000 > interval_ms;
}

/* What the ports have counted is dealt with, so `check --state-dir` no longer finds it either. */
static void close_alarm(struct fs_collector *c, struct fs_alarm *alarm, const char *note)
{
	bool is_of_counters =
		alarm->kind < FS_KIND_COUNT && fs_kinds[alarm->kind].source == FS_FROM_COUNTERS;

	for (uint32_t i = 0; is_of_counters && i < alarm->port_count; i++) {
		fs_id slot = fs_port_list_find(&c->port_list, alarm->ports[i].guid,
					       alarm->ports[i].port);

		if (slot != FS_NONE)
			fs_excuse_port(&c->totals, slot, c->watched->f.technology);
	}
	fs_alarms_close(&c->alarms, alarm, note);
}

static void carry_out_orders(struct fs_collector *c)
{
	pthread_mutex_lock(&c->lock);
	struct fs_alarm_order *orders = c->orders;
	uint32_t count = c->order_count;

	c->orders = NULL;
	c->order_count = 0;
	pthread_mutex_unlock(&c->lock);
	for (uint32_t i = 0; i < count; i++) {
		struct fs_alarm *alarm = fs_alarms_find(&c->alarms, orders[i].id);

		if (alarm && orders[i].closes)
			close_alarm(c, alarm, orders[i].note);
		else if (alarm)
			fs_alarms_acknowledge(&c->alarms, alarm, orders[i].note, fs_wall_ms());
	}
	free(orders);
}

void fs_collector_work(struct fs_collector *c, unsigned requests, uint64_t interval_ms)
{
	if (requests & (FS_REQUEST_REDISCOVER | FS_REQUEST_FORGET))
		c->asked =
			fs_surveyor_ask(&c->surveyor, &(struct fs_doubt){ FS_DOUBT_EVERYTHING }, 1);
	c->forgets |= (requests & FS_REQUEST_FORGET) != 0;
	if (requests & FS_REQUEST_ORDERS)
		carry_out_orders(c);
	if (requests & FS_REQUEST_CLEAR)
		clear_console(c);
	if (requests & FS_REQUEST_SWEEP)
		sweep(c, interval_ms);
	if (c->stopping)
		return;
	if (!c->asked)
		c->done_ticket = c->taken_ticket;
	if (fs_collector_publish(c))
		say(c, "out of memory: the console and /metrics show an earlier sweep");
}

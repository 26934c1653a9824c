/* The collector's life, its pace, and what other threads ask of it. */
#include <stdio.h>
#include <stdlib.h>

#include "perfmgr/collector_private.h"
#include "source/load.h"
#include "util/array.h"
#include "util/clock.h"

/* OpenSM waits as long. A sweep that waited the usual second for a dead node would be late. */
enum { COUNTER_TIMEOUT_MS = 200 };
/* A hung switch costs two of these before it is known. */
enum { SURVEY_TIMEOUT_MS = 250 };
/* Where a manager answers for the devices, the survey asks it no more in a second. */
enum { MANAGER_QUERIES = 200 };

static void free_config(struct fs_collector_config *config)
{
	if (!config)
		return;
	fs_expectation_free(&config->expectation);
	fs_settings_free(&config->settings);
	free(config);
}

static int load_config(struct fs_collector_config **result,
		       const struct fs_perfmgr_options *options, struct fs_error *err)
{
	struct fs_collector_config *config = calloc(1, sizeof(*config));
	struct fs_fabric nothing = { 0 };

	if (!config)
		return fs_fail_memory(err);
	config->options = *options;
	fs_settings_init(&config->settings);
	int status = fs_settings_load_site(&config->settings,
					   *options->settings ? options->settings : NULL, err);

	status = status ?: fs_expectation_prepare(&config->expectation, &config->settings, err);
	if (!status && *options->name_map)
		status = fs_load_names(&nothing, options->name_map, err);
	fs_fabric_free(&nothing);
	if (status)
		free_config(config);
	else
		*result = config;
	return status;
}

static void wake(void *context)
{
	struct fs_collector *c = context;

	pthread_mutex_lock(&c->lock);
	pthread_cond_signal(&c->wake);
	pthread_mutex_unlock(&c->lock);
}

static void announce(void *context, const struct fs_alarm *alarm, const char *event)
{
	struct fs_collector *c = context;

	if (*c->config->options.hook && fs_alarm_event_is_for_hooks(event))
		fs_outbox_put(&c->outbox, alarm, c->first_options.name, event);
	fs_timeline_alarm(c->timeline, alarm, event);
	if (c->listener.alarm)
		c->listener.alarm(c->listener.context, alarm, event);
}

static int resume(struct fs_collector *c, struct fs_error *err)
{
	const struct fs_replay *saved = fs_store_saved(c->store);
	int status = fs_store_port_list(c->store, &c->port_list, err);

	status = status ?: fs_alarms_load(&c->alarms, c->store, err);
	status = status ?: fs_store_repairs(c->store, &c->repairs, 0, err);
	fs_repairs_resume(&c->repairs, &c->port_list, saved);
	fs_repairs_settle(&c->repairs, INT64_MAX); /* the first survey comes after this */
	status = status ?: fs_store_load_phy(c->store, &c->phy.log, err);
	status = status ?: fs_outbox_load(&c->outbox, c->store, err);
	status = status
			 ?: fs_timeline_open(&c->timeline, c->store, &c->port_list,
					     c->first_options.shard, err);
	if (!status &&
	    (fs_totals_copy(&c->totals, &saved->totals) ||
	     fs_monitor_start(&c->monitor, c->store, c->config->options.alarm_window_ms)))
		status = fs_fail_memory(err);
	c->sweep = saved->sweep;
	c->health.saved_sweep = saved->sweep.id;
	c->clock_offset_ms =
		saved->sweep.clock_ms + fs_store_stopped_ms(c->store) - fs_clock_ns() / 1000000;
	return status;
}

static int open_fabric(struct fs_collector *c, struct fs_error *err)
{
	const struct fs_perfmgr_options *o = &c->first_options;
	struct fs_live_options live = {
		.mad = { *o->ca ? o->ca : NULL, o->port, o->window, o->max_rate, o->timeout_ms,
			 &c->stopping },
		.m_key = o->m_key,
		.m_key_file = *o->m_key_file ? o->m_key_file : NULL,
		.direct_counters = true, /* a manager's own figures are as old as its last sweep */
	};
	live.mad.timeout_ms = o->timeout_ms ?: COUNTER_TIMEOUT_MS;
	int status = fs_live_open(&c->reader.live, &live, err);

	if (status)
		return status;
	const struct fs_live_ops *ops = c->reader.live.ops;

	c->default_interval_ms = ops->monitor_interval_ms;
	c->pace.interval_ms = o->interval_ms ?: c->default_interval_ms;
	live.mad.timeout_ms = o->timeout_ms ?: ops->can_be_mirrored ? SURVEY_TIMEOUT_MS : 0;
	if (!ops->can_be_mirrored)
		live.mad.max_rate = FS_MIN(o->max_rate ?: MANAGER_QUERIES, MANAGER_QUERIES);
	c->reader.live.teacher = c->phy.teacher = &c->surveyor.live;
	c->phy.connection = &c->reader.live.options;
	return fs_live_open(&c->surveyor.live, &live, err);
}

int fs_collector_open(struct fs_collector **collector, const struct fs_perfmgr_options *options,
		      const struct fs_collector_listener *listener, struct fs_error *err)
{
	struct fs_collector *c = calloc(1, sizeof(*c));

	*collector = NULL;
	if (!c)
		return fs_fail_memory(err);
	c->listener = *listener;
	c->first_options = *options;
	c->pace.enabled = true;
	c->outbox = FS_OUTBOX_EMPTY;
	c->alarms = (struct fs_alarms){ .announce = announce, .context = c };
	c->surveyor.finished = wake;
	c->surveyor.context = c;
	c->snapshot = fs_out_open(FS_OUT_MEMORY);
	pthread_mutex_init(&c->lock, NULL);
	fs_condition_init(&c->wake);
	fs_surveyor_init(&c->surveyor);

	int status = load_config(&c->config, options, err);

	status = status ?: open_fabric(c, err);
	status = status ?: fs_store_create(&c->store, options->state_dir, err);
	status = status ?: resume(c, err);
	if (!status) {
		/* The stored topology is no shortcut: under its LIDs other devices may answer. */
		fs_collector_brief_survey(c);
		status = fs_surveyor_begin(&c->surveyor, err) ?: fs_collector_adopt(c, err);
	}
	if (!status && fs_collector_publish(c))
		status = fs_fail_memory(err);
	if (status)
		fs_collector_close(c);
	else
		*collector = c;
	return status;
}

/* With the lock held. Returns the requests, a sweep among them if one is due. */
static unsigned await_work(struct fs_collector *c, uint64_t *beat_ns)
{
	while (!c->stopping) {
		uint64_t interval = c->pace.interval_ms * 1000000, due = *beat_ns + interval;
		uint64_t now = fs_clock_ns();
		/* An answer of the survey gets a sweep of its own only if the next is far. */
		bool far = due > now + c->default_interval_ms * 1000000;
		uint64_t awaited = c->asked ?: c->pace.enabled && far ? c->doubted : 0;

		if (c->pace.enabled && (now >= due || !*beat_ns)) {
			/* Keep the beat, but never hurry to make up for lost sweeps. */
			*beat_ns = *beat_ns && now - due < interval ? due : now;
			return c->requests | FS_REQUEST_SWEEP;
		}
		if (awaited && c->surveyor.answered >= awaited)
			return c->requests | FS_REQUEST_SWEEP;
		if (c->requests)
			return c->requests;
		if (c->pace.enabled)
			fs_condition_wait(&c->wake, &c->lock, due);
		else
			pthread_cond_wait(&c->wake, &c->lock);
	}
	return 0;
}

static void *run(void *argument)
{
	struct fs_collector *c = argument;
	uint64_t beat_ns = 0;

	pthread_mutex_lock(&c->lock);
	for (unsigned requests; (requests = await_work(c, &beat_ns));) {
		uint64_t interval_ms = c->pace.interval_ms;
		bool reloads = c->next_config;

		if (reloads) {
			free_config(c->config);
			c->config = c->next_config;
			c->next_config = NULL;
		}
		c->requests = 0;
		c->taken_ticket = c->tickets;
		c->pace.sweeping = requests & FS_REQUEST_SWEEP;
		pthread_mutex_unlock(&c->lock);
		if (reloads) {
			/* Names may have changed. */
			fs_collector_brief_survey(c);
			c->doubted = fs_surveyor_ask(&c->surveyor, NULL, 0);
		}
		fs_collector_work(c, requests, interval_ms);
		pthread_mutex_lock(&c->lock);
	}
	pthread_mutex_unlock(&c->lock);
	return NULL;
}

int fs_collector_start(struct fs_collector *c, struct fs_error *err)
{
	/* The first sweep waits a moment for the tables. */
	c->doubted = fs_surveyor_ask(&c->surveyor, NULL, 0);
	int status = fs_surveyor_start(&c->surveyor, err);

	if (status)
		return status;
	status = fs_thread_start(&c->thread, run, c);
	c->started = !status;
	return status ? fs_fail(err, status, "cannot start a thread: %s", strerror(-status)) : 0;
}

void fs_collector_close(struct fs_collector *c)
{
	if (!c)
		return;
	c->stopping = true;
	wake(c);
	if (c->started)
		pthread_join(c->thread, NULL);
	/* No connection is closed while a thread still uses another. */
	fs_phy_reader_stop(c->phy.reader);
	fs_surveyor_close(&c->surveyor);
	fs_phy_watch_close(&c->phy);
	fs_counter_reader_close(&c->reader);
	fs_outbox_close(&c->outbox, c->store);
	fs_timeline_close(c->timeline);
	fs_store_close(c->store);
	fs_sweep_view_release(c->view);
	fs_watched_release(c->watched);
	fs_monitor_free(&c->monitor);
	fs_alarms_free(&c->alarms);
	fs_repairs_free(&c->repairs);
	fs_port_list_free(&c->port_list);
	fs_totals_free(&c->totals);
	fs_out_close(&c->snapshot);
	free_config(c->config);
	free_config(c->next_config);
	free(c->orders);
	pthread_cond_destroy(&c->wake);
	pthread_mutex_destroy(&c->lock);
	free(c);
}

int fs_collector_publish(struct fs_collector *c)
{
	struct fs_sweep_view *view = fs_sweep_view_new(c->watched, &c->totals, &c->alarms), *old;

	if (!view)
		return -ENOMEM;
	view->figures = c->phy.log.block_count && !c->phy.is_new_topology && c->phy.figure_count
				? fs_arena_copy(&view->arena, c->phy.figures,
						c->phy.figure_count * sizeof(*c->phy.figures))
				: NULL;
	view->figure_count = view->figures ? c->phy.figure_count : 0;
	view->phy_health = c->phy.health;
	view->sweep = c->sweep;
	view->health = c->health;
	view->name = c->first_options.name;
	view->shard = c->first_options.shard;
	view->ticket = c->done_ticket;
	pthread_mutex_lock(&c->lock);
	old = c->view;
	c->view = view;
	c->pace.sweeping = false;
	pthread_mutex_unlock(&c->lock);
	fs_sweep_view_release(old);
	if (c->listener.published)
		c->listener.published(c->listener.context);
	return 0;
}

struct fs_sweep_view *fs_collector_view(struct fs_collector *c)
{
	pthread_mutex_lock(&c->lock);
	struct fs_sweep_view *view = fs_sweep_view_hold(c->view);

	pthread_mutex_unlock(&c->lock);
	return view;
}

struct fs_outbox *fs_collector_outbox(struct fs_collector *c)
{
	return &c->outbox;
}

uint64_t fs_collector_request(struct fs_collector *c, unsigned requests)
{
	pthread_mutex_lock(&c->lock);
	uint64_t ticket = ++c->tickets;

	c->requests |= requests;
	pthread_mutex_unlock(&c->lock);
	wake(c);
	return ticket;
}

uint64_t fs_collector_answer_alarm(struct fs_collector *c, int64_t id, bool closes,
				   const char *note)
{
	pthread_mutex_lock(&c->lock);
	struct fs_alarm_order *order = FS_APPEND(c->orders, c->order_count);
	/* A sweep saves it; when disabled, the next one does. */
	unsigned requests = FS_REQUEST_ORDERS | (c->pace.enabled ? FS_REQUEST_SWEEP : 0);

	if (order) {
		*order = (struct fs_alarm_order){ id, closes };
		snprintf(order->note, sizeof(order->note), "%s", note);
	}
	pthread_mutex_unlock(&c->lock);
	return order ? fs_collector_request(c, requests) : 0;
}

struct fs_collector_pace fs_collector_pace(struct fs_collector *c)
{
	pthread_mutex_lock(&c->lock);
	struct fs_collector_pace pace = c->pace;

	pthread_mutex_unlock(&c->lock);
	return pace;
}

void fs_collector_enable(struct fs_collector *c, bool enabled)
{
	pthread_mutex_lock(&c->lock);
	c->pace.enabled = enabled;
	pthread_mutex_unlock(&c->lock);
	wake(c);
}

void fs_collector_set_interval(struct fs_collector *c, uint64_t interval_ms)
{
	pthread_mutex_lock(&c->lock);
	c->pace.interval_ms = interval_ms;
	pthread_mutex_unlock(&c->lock);
	wake(c);
}

int fs_collector_reload(struct fs_collector *c, const struct fs_perfmgr_options *options,
			struct fs_error *err)
{
	struct fs_collector_config *config = NULL;
	int status = load_config(&config, options, err);

	if (status)
		return status;
	pthread_mutex_lock(&c->lock);
	free_config(c->next_config);
	c->next_config = config;
	pthread_mutex_unlock(&c->lock);
	fs_collector_set_interval(c, options->interval_ms ?: c->default_interval_ms);
	return 0;
}

/* The time line around a failure, and the fabric as it was before each event, from the store. */
#include "explain/inquiry.h"

/* Far enough back to be before any fault that the job could still have been retrying through. */
#define BEFORE_FAILURE_MS FS_MINUTES_MS(5)

static int topology_at(struct fs_inquiry *q, int64_t time_ms, int64_t *id, struct fs_error *err)
{
	return fs_store_topology_at(q->store, (struct fs_period){ .end_ms = time_ms }, id, err);
}

static int load_moment(struct fs_inquiry *q, struct fs_moment *m, int64_t topology,
		       struct fs_error *err)
{
	m->topology = topology;
	m->f = q->now;
	if (!topology || topology == q->examined_topology)
		return 0;
	m->f = &m->own;
	return fs_source_name_nodes(
		&q->x->source, fs_store_fabric(q->store, topology, &m->own, err), &m->own, err);
}

/* Whether the daemon was running from `from_ms` until the failure. */
static bool has_watched(const struct fs_inquiry *q, int64_t from_ms)
{
	for (const struct fs_event *e = q->events.items; e < q->events.items + q->events.count;
	     e++) {
		enum fs_event_kind kind = fs_event_kind_find(e->kind);
		int64_t began_ms = e->time_ms - (int64_t)fs_event_count(e->details, "span_ms");

		if ((kind == FS_EVENT_UNWATCHED || kind == FS_EVENT_EVENTS_LOST) &&
		    e->time_ms >= from_ms && began_ms <= q->x->failed_ms)
			return false;
	}
	return q->events.watched_since_ms && q->events.watched_since_ms <= from_ms &&
	       q->events.watched_until_ms >=
		       FS_MIN(q->x->failed_ms, fs_wall_ms()) - FS_SECONDS_MS(10);
}

int fs_past_open(struct fs_inquiry *q, struct fs_period examined, struct fs_error *err)
{
	const struct fs_explanation *x = q->x;
	struct fs_event_query query = { .period = {
						.begin_ms = examined.begin_ms - BEFORE_FAILURE_MS,
						.end_ms = examined.end_ms + BEFORE_FAILURE_MS } };
	int64_t topology = 0;
	int status = fs_store_open(&q->store, x->source.state_dir, err);

	if (status)
		return status;
	status = fs_events_find(&q->events, q->store, &query, err);
	/* The daemon was stopped at the end of the period. What it missed comes after its restart.
	 */
	if (!status && q->events.count &&
	    q->events.items[q->events.count - 1].time_ms > query.period.end_ms) {
		query.period.end_ms =
			q->events.items[q->events.count - 1].time_ms + FS_SECONDS_MS(2);
		fs_event_list_free(&q->events);
		status = fs_events_find(&q->events, q->store, &query, err);
	}
	if (status == -ENODATA)
		fs_findings_not_checked(q->findings, FS_TOPIC_HISTORY, "%s", err->text);
	else if (status)
		return status;
	int64_t recent_ms = x->is_timed ? x->failed_ms - FS_SECONDS_MS(30) : examined.begin_ms;

	q->saw_failure = has_watched(q, FS_MAX(recent_ms, x->job.begin_ms + FS_SECONDS_MS(10)));
	if (!q->saw_failure)
		fs_findings_not_checked(
			q->findings, FS_TOPIC_HISTORY,
			"perfmgr was not watching for all of the time before the failure");
	status = topology_at(q, examined.end_ms, &q->examined_topology, err)
			 ?: topology_at(q, FS_MAX(examined.begin_ms, q->events.watched_since_ms),
					&topology, err);
	return status ?: load_moment(q, q->moments, topology, err);
}

int fs_past_moment(struct fs_inquiry *q, int64_t time_ms, struct fs_moment **moment,
		   struct fs_error *err)
{
	int64_t topology = 0;
	int status = topology_at(q, time_ms - 1, &topology, err);

	*moment = q->moments;
	for (struct fs_moment *m = q->moments; m < q->moments + q->moment_count; m++)
		if (m->topology == topology)
			*moment = m;
	if (status || !topology || (*moment)->topology == topology ||
	    q->moment_count == FS_MOST_MOMENTS)
		return status;
	*moment = &q->moments[q->moment_count++];
	status = load_moment(q, *moment, topology, err);
	if (!status)
		fs_moment_vote(q, *moment);
	return status;
}

static bool has_event_before(const struct fs_event_list *events, int64_t time_ms)
{
	for (const struct fs_event *e = events->items; e < events->items + events->count; e++)
		if (e->time_ms > time_ms - FS_SECONDS_MS(60) &&
		    e->time_ms < time_ms + FS_SECONDS_MS(20))
			return true;
	return false;
}

int fs_past_zone_shifts(const struct fs_explanation *x, int64_t *shifts, int most,
			struct fs_error *err)
{
	struct fs_event_query query = {
		.period = { .begin_ms = FS_MAX(x->failed_ms - FS_WIDEST_ZONE_GAP_MS, 1),
			    .end_ms = x->failed_ms + FS_WIDEST_ZONE_GAP_MS }
	};
	struct fs_event_list events;
	int count = 0;

	for (enum fs_event_kind kind = 0; kind < FS_EVENT_KIND_COUNT; kind++)
		query.kinds |= fs_event_stops_traffic(kind) ? FS_BIT(kind) : 0;
	int status = fs_events_load(&events, x->source.state_dir, &query, err);

	for (int64_t step = FS_MINUTES_MS(30); !status && step < FS_WIDEST_ZONE_GAP_MS;
	     step += FS_MINUTES_MS(30))
		for (int sign = -1; sign <= 1 && count < most; sign += 2)
			if (has_event_before(&events, x->failed_ms + sign * step))
				shifts[count++] = sign * step;
	fs_event_list_free(&events);
	return status && status != -ENODATA ? status : count;
}

void fs_past_close(struct fs_inquiry *q)
{
	fs_event_list_free(&q->events);
	fs_store_close(q->store);
}

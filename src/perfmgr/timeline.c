/* The time line's life, the events that wait for the store, and those of alarms and the daemon. */
#include <stdio.h>
#include <stdlib.h>

#include "model/adapters.h"
#include "perfmgr/figures.h"
#include "perfmgr/timeline_private.h"
#include "shape/naming.h"
#include "util/array.h"

enum {
	MAX_UNSAVED_BYTES = 64 << 20, /* while the store fails; later events are only counted */
	/* A pause between two sweeps is a stretch that nobody watched if it exceeds both. */
	UNWATCHED_INTERVALS = 3,
	UNWATCHED_MS = 10 * 1000,
};

void fs_event_begin(struct fs_timeline *t, enum fs_event_kind kind, struct fs_moment at)
{
	struct fs_event_draft *d = &t->draft;

	*d = (struct fs_event_draft){ .kind = kind,
				      .at = at,
				      .summary = fs_out_open(FS_OUT_MEMORY),
				      .details_text = fs_out_open(FS_OUT_MEMORY),
				      .details = { .out = &d->details_text } };
	fs_json_object(&d->details, NULL);
}

static void add_place(struct fs_timeline *t, struct fs_event_place place)
{
	struct fs_event_place *added = FS_APPEND(t->draft.places, t->draft.place_count);

	if (added)
		*added = place;
	t->draft.names.failed |= !added;
}

static struct fs_event_place place_of(const struct fs_timeline *t, fs_id id, unsigned port)
{
	const struct fs_known_node *node = &t->nodes[id];
	fs_id end = fs_ledger_end_at(t, node->guid, port);

	return (struct fs_event_place){ .guid = node->guid,
					.port = port,
					.node = node->name,
					.host = node->host,
					.cable_serial =
						end == FS_NONE ? NULL : t->links[end / 2].serial };
}

void fs_event_add_port(struct fs_timeline *t, fs_id node, unsigned port)
{
	add_place(t, place_of(t, node, port));
}

void fs_event_add_link(struct fs_timeline *t, fs_id end)
{
	for (unsigned far = 0; far < 2; far++) {
		const struct fs_known_end *at = fs_known_end(t, end ^ far);
		struct fs_event_place place = place_of(t, at->node, at->port);

		place.cable_serial = t->links[end / 2].serial;
		add_place(t, place);
	}
}

void fs_event_say(struct fs_timeline *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fs_out_vprintf(&t->draft.summary, format, args);
	va_end(args);
}

/* The node may be in no fabric any more, so it is named in a fabric of its own. */
const char *fs_known_node_name(struct fs_timeline *t, fs_id id)
{
	const struct fs_known_node *known = &t->nodes[id];
	struct fs_node node = { .guid = known->guid,
				.name = known->name,
				.type = known->is_switch ? FS_SWITCH : FS_ADAPTER };
	struct fs_port no_port = { 0 };
	struct fs_fabric alone = { .nodes = &node, .node_count = 1, .ports = &no_port };
	struct fs_naming names = { .f = &alone };
	const char *name = fs_arena_strdup(&t->draft.names, fs_name_node(&names, 0));

	t->draft.names.failed |= fs_naming_free(&names) != 0;
	return name ?: "";
}

const char *fs_known_end_name(struct fs_timeline *t, fs_id end)
{
	const struct fs_known_end *at = fs_known_end(t, end);
	const char *node = fs_known_node_name(t, at->node);

	if (!t->nodes[at->node].is_switch && at->port == 1)
		return node;
	return fs_arena_printf(&t->draft.names, "%s port %u", node, at->port) ?: "";
}

const char *fs_known_link_name(struct fs_timeline *t, fs_id link)
{
	return fs_arena_printf(&t->draft.names, "%s to %s", fs_known_end_name(t, 2 * link),
			       fs_known_end_name(t, 2 * link + 1))
		       ?: "";
}

/* Whether it comes from the topology, which every shard reads whole. */
static bool is_of_topology(enum fs_event_kind kind)
{
	switch (kind) {
	case FS_EVENT_LINK_DOWN:
	case FS_EVENT_LINK_UP:
	case FS_EVENT_LINK_RETRAINED:
	case FS_EVENT_NODE_GONE:
	case FS_EVENT_NODE_SILENT:
	case FS_EVENT_NODE_BACK:
	case FS_EVENT_NODE_NEW:
	case FS_EVENT_NODE_REPLACED:
	case FS_EVENT_MANAGER_GONE:
	case FS_EVENT_MANAGER_BACK:
	case FS_EVENT_MANAGER_MOVED:
	case FS_EVENT_LIDS_CHANGED:
	case FS_EVENT_ROUTES_CHANGED:
		return true;
	default:
		return false;
	}
}

static const char *keep(struct fs_timeline *t, const char *text)
{
	t->unsaved_bytes += text ? strlen(text) + 1 : 0;
	return text ? fs_arena_strdup(&t->unsaved_arena, text) : NULL;
}

static bool enqueue(struct fs_timeline *t)
{
	struct fs_event_draft *d = &t->draft;
	struct fs_event_place *places =
		FS_NEW(&t->unsaved_arena, struct fs_event_place, d->place_count + 1);
	struct fs_event event = { .time_ms = d->at.time_ms,
				  .clock_ms = d->at.clock_ms,
				  .kind = fs_event_kinds[d->kind].name,
				  .summary = keep(t, fs_out_string(&d->summary)),
				  .key = keep(t, d->key),
				  .details = keep(t, fs_out_string(&d->details_text)),
				  .places = places,
				  .place_count = d->place_count };

	t->unsaved_bytes += sizeof(event) + d->place_count * sizeof(*places);
	for (uint32_t i = 0; places && i < d->place_count; i++) {
		places[i] = d->places[i];
		places[i].node = keep(t, places[i].node);
		places[i].host = keep(t, places[i].host);
		places[i].cable_serial = keep(t, places[i].cable_serial);
	}
	bool is_whole = !t->unsaved_arena.failed && !d->names.failed && !d->summary.error &&
			!d->details_text.error;

	t->unsaved_arena.failed = false;
	if (!is_whole || !FS_APPEND(t->unsaved, t->unsaved_count))
		return false;
	t->unsaved[t->unsaved_count - 1] = event;
	return true;
}

/* So that a link that somebody took out does not read as one that failed. */
static void tell_repair(struct fs_timeline *t)
{
	struct fs_event_draft *d = &t->draft;
	bool is_one_link = d->place_count == 2 || (d->place_count > 2 && !d->places[2].port);

	if (!is_one_link || d->kind == FS_EVENT_ERRORS_BEGAN || d->kind == FS_EVENT_ERRORS_ENDED)
		return;
	const struct fs_repair *repair =
		fs_repairs_at(t->repairs, d->places[0].guid, d->places[0].port)
			?: fs_repairs_at(t->repairs, d->places[1].guid, d->places[1].port);

	/* An event has the time at which its sweep began. */
	if (!repair || repair->steps->time_ms > d->at.time_ms + (int64_t)t->interval_ms ||
	    (repair->finished_ms && repair->finished_ms < d->at.time_ms))
		return;
	fs_event_say(t, " (under repair %llu)", (unsigned long long)repair->number);
	fs_json_uint(&d->details, "repair", repair->number);
}

void fs_event_finish(struct fs_timeline *t)
{
	struct fs_event_draft *d = &t->draft;
	bool is_wanted = !t->is_muted && !(t->only_counters && is_of_topology(d->kind));

	if (fs_event_kinds[d->kind].shape == FS_OF_LINKS) {
		fs_errors_include_excused(t);
		tell_repair(t);
		/* A restart learns from this which of the stored sweeps the event covers. */
		fs_json_uint(&d->details, "settle_ms", t->now.clock_ms - d->at.clock_ms);
	}
	fs_json_end(&d->details);
	if (!d->details_text.error)
		d->details_text.used--; /* the line end */
	if (is_wanted && (t->unsaved_bytes > MAX_UNSAVED_BYTES || !enqueue(t)))
		t->lost++;
	fs_out_close(&d->summary);
	fs_out_close(&d->details_text);
	fs_arena_free(&d->names);
	free(d->places);
}

void fs_timeline_alarm(struct fs_timeline *t, const struct fs_alarm *alarm, const char *event)
{
	char name[40];

	snprintf(name, sizeof(name), "alarm-%s", event);
	enum fs_event_kind kind = fs_event_kind_find(name);

	fs_event_begin(t, kind == FS_EVENT_KIND_COUNT ? FS_EVENT_ALARM_CHANGED : kind,
		       (struct fs_moment){ 0 });
	t->draft.key = alarm->key;
	fs_event_say(t, "%s", alarm->summary);
	fs_json_int(&t->draft.details, "alarm", alarm->id);
	fs_json_string(&t->draft.details, "finding", alarm->kind_name);
	fs_json_string(&t->draft.details, "severity", fs_severity_name(alarm->severity));
	if (alarm->note && *alarm->note)
		fs_json_string(&t->draft.details, "note", alarm->note);
	for (const struct fs_alarm_port *p = alarm->ports; p < alarm->ports + alarm->port_count;
	     p++) {
		fs_id node = fs_map_get(&t->node_by_guid, p->guid);

		if (node != FS_NONE)
			fs_event_add_port(t, node, p->port);
		else
			add_place(t, (struct fs_event_place){
					     .guid = p->guid, .port = p->port, .node = p->node });
	}
	fs_event_finish(t);
}

void fs_timeline_step(struct fs_timeline *t, const struct fs_fabric *f)
{
	bool is_baseline = !t->has_baseline;

	t->turn++;
	t->is_muted = t->is_hurried = is_baseline;
	if (f) {
		t->technology = f->technology;
		fs_ledger_compare(t, f);
		t->is_muted |= t->is_replaying;
		fs_timeline_compare_subnet(t, f);
		t->is_muted = is_baseline;
	}
	fs_timeline_count(t);
	fs_timeline_decide(t);
	t->has_baseline = true;
	t->is_muted = t->is_hurried = false;
}

/* It bears the time at which the stretch ended. */
static void tell_unwatched(struct fs_timeline *t, struct fs_moment from)
{
	int64_t span_ms = t->now.clock_ms - from.clock_ms;

	fs_event_begin(t, FS_EVENT_UNWATCHED, t->now);
	fs_event_say(t, "nobody watched the fabric for the last %s", fs_figure_span(span_ms).text);
	fs_json_string(&t->draft.details, "since", fs_time_utc(from.time_ms).text);
	fs_json_int(&t->draft.details, "span_ms", span_ms);
	fs_event_finish(t);
}

static void tell_plainly(struct fs_timeline *t, enum fs_event_kind kind, struct fs_moment at,
			 const char *summary)
{
	fs_event_begin(t, kind, at);
	fs_event_say(t, "%s", summary);
	fs_event_finish(t);
}

void fs_timeline_sweep(struct fs_timeline *t, const struct fs_timeline_sweep *sweep)
{
	struct fs_moment before = t->now;
	uint64_t usual_ms = UNWATCHED_INTERVALS * FS_MAX(t->interval_ms, sweep->interval_ms);
	bool is_new = sweep->watched != t->watched;

	t->now = (struct fs_moment){ sweep->sweep.time_ms, sweep->sweep.clock_ms };
	t->totals = sweep->totals;
	t->repairs = sweep->repairs;
	t->phy = sweep->phy;
	t->interval_ms = sweep->interval_ms;
	t->quiet_ms = sweep->quiet_ms;
	t->is_looking = sweep->is_looking;
	uint64_t pause_ms = t->now.clock_ms - before.clock_ms;

	if (before.time_ms && (!t->has_started || pause_ms > FS_MAX(usual_ms, UNWATCHED_MS)))
		tell_unwatched(t, before);
	if (!t->has_started)
		tell_plainly(t, FS_EVENT_DAEMON_STARTED, t->now, "perfmgr started");
	t->has_started = true;
	if (is_new) {
		fs_watched_release(t->watched);
		t->watched = fs_watched_hold(sweep->watched);
	}
	fs_timeline_step(t, is_new ? &t->watched->f : NULL);
}

static void put_loss(const struct fs_timeline *t, const struct fs_sweep *sweep)
{
	char summary[128], details[40];
	unsigned long long lost = t->lost;

	snprintf(summary, sizeof(summary), "%s %llu event%s: %s",
		 t->failed ? "lost at least" : "lost", lost, fs_plural(lost),
		 "memory ran out, or the history could not be written");
	snprintf(details, sizeof(details), "{\"events\":%llu}", lost);
	fs_store_put_event(t->store,
			   &(struct fs_event){ .time_ms = sweep->time_ms,
					       .clock_ms = sweep->clock_ms,
					       .kind = fs_event_kinds[FS_EVENT_EVENTS_LOST].name,
					       .summary = summary,
					       .details = details });
}

void fs_timeline_save(struct fs_timeline *t, const struct fs_sweep *sweep)
{
	for (uint32_t i = 0; i < t->unsaved_count; i++) {
		struct fs_event *event = &t->unsaved[i];

		if (!event->time_ms) {
			event->time_ms = sweep->time_ms;
			event->clock_ms = sweep->clock_ms;
		}
		fs_store_put_event(t->store, event);
	}
	if (t->lost || t->failed)
		put_loss(t, sweep);
}

void fs_timeline_saved(struct fs_timeline *t)
{
	free(t->unsaved);
	fs_arena_free(&t->unsaved_arena);
	t->unsaved_arena = (struct fs_arena){ 0 };
	t->unsaved = NULL;
	t->unsaved_count = 0;
	t->unsaved_bytes = t->lost = 0;
	t->failed = false;
}

int fs_timeline_open(struct fs_timeline **timeline, struct fs_store *store,
		     const struct fs_port_list *port_list, struct fs_shard shard,
		     struct fs_error *err)
{
	struct fs_timeline *t = calloc(1, sizeof(*t));

	*timeline = t;
	if (!t)
		return fs_fail_memory(err);
	t->store = store;
	t->port_list = port_list;
	t->only_counters = shard.index > 0;
	t->manager.node = FS_NONE;
	return fs_timeline_resume(t, err);
}

static void save_stop(struct fs_timeline *t)
{
	const struct fs_replay *saved = fs_store_saved(t->store);
	struct fs_sweep stop = { .time_ms = fs_wall_ms() };

	/* Events of sweeps that were not saved would be told again after a restart. */
	if (saved->sweep.clock_ms != t->now.clock_ms)
		return;
	t->totals = &saved->totals; /* the sweep that was broken off has spoilt the others */
	t->turn++;
	t->is_hurried = true;
	fs_timeline_decide(t);
	stop.clock_ms = t->now.clock_ms + FS_MAX(stop.time_ms - t->now.time_ms, 0);
	tell_plainly(t, FS_EVENT_DAEMON_STOPPED, (struct fs_moment){ 0 }, "perfmgr stopped");
	fs_store_begin(t->store);
	fs_timeline_save(t, &stop);
	/* If it fails, the next start tells of the same stretch, as it does after a crash. */
	fs_store_commit_events(t->store, &(struct fs_error){ "" });
}

void fs_timeline_close(struct fs_timeline *t)
{
	if (!t)
		return;
	if (t->has_started)
		save_stop(t);
	fs_timeline_saved(t);
	fs_ledger_free(t);
	fs_totals_free(&t->counted);
	fs_map_free(&t->lid_by_port);
	fs_map_free(&t->routed_lids);
	fs_watched_release(t->watched);
	free(t);
}

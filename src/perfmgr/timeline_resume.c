/*
 * Rebuilds the ledger after a restart. The stored events say what has been told. What was seen but
 * was still waiting lies in the last stored sweeps, so these are gone through once more.
 */
#include <stdlib.h>

#include "perfmgr/timeline_private.h"
#include "source/state_dir.h"
#include "util/scan.h"

enum {
	/* Twice the longest wait, so that a second crash soon after the first loses nothing. */
	REPLAYED_SWEEPS = 2 * FS_MAX_WAIT_SWEEPS,
	MAX_EARLIER_TOPOLOGIES = 64, /* searched for the last tables that were whole */
};

static fs_id listed_node(struct fs_timeline *t, const struct fs_listed_port *port)
{
	return fs_ledger_node(t, port->guid, port->type == FS_SWITCH, port->name);
}

/* These include the links that were out of sight, which the stored topology lacks. */
static void recall_links(struct fs_timeline *t, const struct fs_totals *totals)
{
	for (fs_id slot = 0; slot < t->port_list->count; slot++) {
		uint64_t peer = fs_totals_get(totals, FS_COLUMN_PEER, slot) - 1;

		if (peer >= t->port_list->count || peer <= slot)
			continue;
		const struct fs_listed_port *a = &t->port_list->ports[slot];
		const struct fs_listed_port *b = &t->port_list->ports[peer];
		fs_id near = listed_node(t, a), far = listed_node(t, b);
		fs_id end = fs_ledger_link(t, near, a->num, far, b->num);

		if (end != FS_NONE)
			t->links[end / 2].told_up = true;
	}
}

static fs_id placed_node(struct fs_timeline *t, const struct fs_event_place *place)
{
	return fs_ledger_node(t, place->guid, !place->host, place->node ?: "");
}

/* The inverse of fs_rate_name(), for a JSON string. */
static struct fs_link_rate rate_named(unsigned technology, const char *quoted)
{
	for (unsigned width = FS_1X; width <= FS_12X; width <<= 1) {
		for (unsigned speed = 1; speed <= UINT16_MAX; speed <<= 1) {
			struct fs_rate_name name = fs_rate_name(technology, width, speed);

			if (*quoted && fs_starts_with(quoted + 1, name.text) &&
			    quoted[1 + strlen(name.text)] == '"')
				return (struct fs_link_rate){ width, speed };
		}
	}
	return (struct fs_link_rate){ 0 };
}

static void recall_errors(struct fs_timeline *t, fs_id id, const struct fs_event *event, bool began)
{
	struct fs_known_link *link = &t->links[id];
	const char *earlier = fs_event_detail(event->details, "earlier_errors");

	free(link->before_errors);
	link->before_errors = began ? calloc(FS_COUNTER_COUNT, sizeof(uint64_t)) : NULL;
	link->errors_told = link->before_errors;
	t->failed |= began != link->errors_told;
	if (!link->errors_told)
		return;
	for (enum fs_counter c = 0; c < FS_COUNTER_COUNT; c++)
		link->before_errors[c] = fs_event_count(earlier, fs_counter_info[c].key);
	/* If the last error came before the sweeps that are replayed, its time is not known. */
	link->last_error_ms = FS_MAX(event->clock_ms, t->now.clock_ms);
	fs_ledger_activate(t, id);
}

static void recall_subject(struct fs_known_node *node, enum fs_event_kind kind, int64_t until_ms)
{
	switch (kind) {
	case FS_EVENT_NODE_GONE:
		node->told = FS_TOLD_GONE;
		break;
	case FS_EVENT_NODE_SILENT:
		node->told = FS_TOLD_SILENT;
		break;
	case FS_EVENT_NODE_BACK:
	case FS_EVENT_NODE_NEW:
	case FS_EVENT_NODE_REPLACED:
		node->told = FS_TOLD_THERE;
		break;
	default:
		return;
	}
	node->told_until_ms = until_ms;
}

static int64_t covered_until_ms(const struct fs_event *event)
{
	return event->clock_ms + fs_event_count(event->details, "settle_ms");
}

static void recall_link(struct fs_timeline *t, enum fs_event_kind kind,
			const struct fs_event *event, const struct fs_event_place *ends)
{
	uint32_t count = t->link_count;
	fs_id near = placed_node(t, &ends[0]), far = placed_node(t, &ends[1]);
	fs_id end = fs_ledger_link(t, near, ends[0].port, far, ends[1].port);

	if (end == FS_NONE)
		return;
	struct fs_known_link *link = &t->links[end / 2];
	int64_t until_ms = covered_until_ms(event);
	const char *rate = fs_event_detail(event->details, "rate");

	fs_ledger_set_serial(t, end / 2, ends[0].cable_serial);
	link->told_up |= end / 2 == count;
	link->errors_told_until_ms = until_ms;
	if (kind == FS_EVENT_ERRORS_BEGAN || kind == FS_EVENT_ERRORS_ENDED) {
		recall_errors(t, end / 2, event, kind == FS_EVENT_ERRORS_BEGAN);
		return;
	}
	link->told_until_ms = until_ms;
	if (until_ms >= t->now.clock_ms)
		fs_ledger_activate(t, end / 2);
	if (rate && !t->only_counters)
		link->told_rate = rate_named(t->technology, rate);
	if (kind == FS_EVENT_LINK_DOWN || kind == FS_EVENT_LINK_UP)
		link->told_up = kind == FS_EVENT_LINK_UP;
	if (kind == FS_EVENT_NODE_NEW || kind == FS_EVENT_NODE_REPLACED)
		link->told_up = true;
	recall_subject(&t->nodes[near], kind, until_ms);
}

static void recall_node(struct fs_timeline *t, enum fs_event_kind kind,
			const struct fs_event *event, const struct fs_event_place *place)
{
	fs_id id = placed_node(t, place);

	if (id == FS_NONE)
		return;
	if (kind == FS_EVENT_NODE_REPLACED) {
		t->nodes[id].told = FS_TOLD_REPLACED;
		t->nodes[id].told_until_ms = covered_until_ms(event);
	} else {
		/* It was cut off. A shard lists only its own ports, so it may lack its links. */
		t->nodes[id].links_unknown = true;
	}
}

static int recall_event(void *context, const struct fs_event *event)
{
	struct fs_timeline *t = context;
	enum fs_event_kind kind = fs_event_kind_find(event->kind);
	const struct fs_event_place *place = event->places, *end = place + event->place_count;

	if (kind == FS_EVENT_KIND_COUNT || !event->place_count)
		return 0;
	/* Only the manager's events are of the subnet and have places. The first is the master. */
	if (fs_event_kinds[kind].shape == FS_OF_SUBNET)
		t->manager = (struct fs_known_manager){ .node = placed_node(t, place),
							.port = place->port,
							.is_gone = kind == FS_EVENT_MANAGER_GONE };
	if (fs_event_kinds[kind].shape != FS_OF_LINKS)
		return 0;
	for (; end - place >= 2 && place->port; place += 2)
		recall_link(t, kind, event, place);
	for (; place < end; place++)
		recall_node(t, kind, event, place);
	return 0;
}

/* Failures only end the search: older topologies may have been thinned out. */
static void recall_routes(struct fs_timeline *t, int64_t topology)
{
	bool is_over = false;

	for (int64_t id = topology - 1; !is_over && id >= topology - MAX_EARLIER_TOPOLOGIES; id--) {
		struct fs_fabric f = { 0 };

		is_over = fs_store_fabric(t->store, id, &f, &(struct fs_error){ "" }) ||
			  fs_routes_are_whole(&f);
		if (is_over && f.node_count) {
			t->is_muted = true;
			fs_timeline_compare_subnet(t, &f);
		}
		fs_fabric_free(&f);
	}
}

static void set_time(struct fs_timeline *t, const struct fs_replay *replay)
{
	t->now = (struct fs_moment){ replay->sweep.time_ms, replay->sweep.clock_ms };
	t->totals = &replay->totals;
}

/* All that the first of the replayed sweeps shows has been told. */
static int recall_baseline(struct fs_timeline *t, const struct fs_replay *replay,
			   struct fs_error *err)
{
	struct fs_fabric f = { 0 };
	int status = fs_store_fabric(t->store, replay->sweep.topology, &f, err);

	set_time(t, replay);
	t->technology = f.technology;
	recall_links(t, &replay->totals);
	status = status
			 ?: fs_store_events(t->store, (struct fs_period){ 0 }, 0, recall_event, t,
					    err);
	if (!status && f.content & FS_HAS_ROUTES && !fs_routes_are_whole(&f))
		recall_routes(t, replay->sweep.topology);
	if (!status)
		fs_timeline_step(t, &f);
	fs_fabric_free(&f);
	return status;
}

static int replay_sweeps(struct fs_timeline *t, struct fs_replay *replay, int64_t last_id,
			 struct fs_error *err)
{
	int status = 0;

	while (!status && replay->sweep.id < last_id) {
		int64_t topology = replay->sweep.topology;
		struct fs_fabric f = { 0 };
		int moved = fs_replay_advance(t->store, replay, 0, last_id, err);

		if (moved <= 0)
			return moved;
		set_time(t, replay);
		if (replay->sweep.topology != topology)
			status = fs_store_fabric(t->store, replay->sweep.topology, &f, err);
		if (!status)
			fs_timeline_step(t, replay->sweep.topology != topology ? &f : NULL);
		fs_fabric_free(&f);
	}
	return status;
}

int fs_timeline_resume(struct fs_timeline *t, struct fs_error *err)
{
	int64_t last_id = fs_store_saved(t->store)->sweep.id;
	struct fs_replay replay = { 0 };
	int status = -ENODATA;

	if (!last_id)
		return 0;
	/* A store that is young, or very small, has fewer. */
	for (int64_t id = FS_MAX(last_id - REPLAYED_SWEEPS, 1); status == -ENODATA && id <= last_id;
	     id++)
		status = fs_replay_seek(t->store, &replay, id, err);
	t->is_replaying = t->is_looking = true;
	status = status ?: recall_baseline(t, &replay, err);
	status = status ?: replay_sweeps(t, &replay, last_id, err);
	t->is_replaying = false;
	t->totals = NULL;
	fs_totals_free(&replay.totals);
	/* Damage to what is past must not keep the fabric from being watched. */
	if (status == -EBADMSG) {
		fs_store_notify(t->store,
				"%s; the time line may miss or repeat events around this start",
				err->text);
		t->is_looking = t->has_baseline;
		status = 0;
	}
	return status ?: t->failed ? fs_fail_memory(err) : 0;
}

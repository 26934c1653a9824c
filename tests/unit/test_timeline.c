/* Each story is played undisturbed, then with a crash after each sweep, then with saves failing. */
#include <stdlib.h>
#include <unistd.h>

#include "perfmgr/timeline_private.h"
#include "query/events.h"
#include "snapshot/snapshot.h"
#include "timeline_world.h"

enum { START_MS = 1000000000, SWEEP_MS = 1000, QUIET_SWEEPS = 20, MAX_STEPS = 10 };

enum action {
	PULL = 1,
	PLUG,
	FLAP,
	NARROW,
	OFF,
	ON,
	REBOOT,
	HANG,
	DEAFEN, /* it answers all but counter queries */
	WAKE,
	REPLACE,
	RENAME,
	ERR,
	MANAGE,
	NEW_LID,
	REROUTE,
	UNREAD_ROUTES,
	BLIND, /* no look at the topology for `port` sweeps */
};

struct step {
	int sweep; /* it happens before this one */
	enum action action;
	const char *name; /* how the names of its nodes begin */
	int port;
};

static const struct story {
	const char *why;
	struct step steps[MAX_STEPS];
	const char *events;  /* the sweep, the kind, the first place, and the number of places */
	const char *details; /* a part of the last event's */
	int sweeps;	     /* if more are needed */
} stories[] = {
	{ "nothing", { { 0 } }, "" },
	{ "an uplink",
	  { { 3, PULL, "leaf1", 4 }, { 12, PLUG, "leaf1", 4 } },
	  "3 link-down leaf1:4/2; 12 link-up leaf1:4/2; " },
	{ "a rail",
	  { { 3, PULL, "leaf1", 2 }, { 12, PLUG, "leaf1", 2 } },
	  "3 link-down gpu1 mlx5_1:1/2; 12 link-up gpu1 mlx5_1:1/2; " },
	{ "flaps that no look sees",
	  { { 3, FLAP, "leaf1", 2 }, { 4, FLAP, "leaf1", 2 }, { 4, FLAP, "leaf1", 2 } },
	  "3 link-flapped gpu1 mlx5_1:1/2; ",
	  "\"link_downs\":3," },
	{ "one end tells of a flap much later",
	  { { 3, FLAP, "leaf1", 2 }, { 3, DEAFEN, "gpu1 mlx5_1" }, { 36, WAKE, "gpu1 mlx5_1" } },
	  "3 link-flapped gpu1 mlx5_1:1/2; 36 errors-began gpu1 mlx5_1:1/2; "
	  "56 errors-ended gpu1 mlx5_1:1/2; ",
	  "\"errors\":{\"symbol_errors\":3}",
	  .sweeps = 70 },
	{ "a flap that one look sees",
	  { { 3, PULL, "leaf1", 2 }, { 4, PLUG, "leaf1", 2 } },
	  "3 link-flapped gpu1 mlx5_1:1/2; ",
	  "\"link_downs\":1," },
	{ "a link that is down flaps",
	  { { 3, PULL, "leaf1", 4 }, { 12, PLUG, "leaf1", 4 }, { 12, PULL, "leaf1", 4 } },
	  "3 link-down leaf1:4/2; 12 link-flapped leaf1:4/2; " },
	{ "the counters know long before the topology",
	  { { 3, BLIND, "", 12 }, { 3, PULL, "leaf1", 4 } },
	  "3 link-down leaf1:4/2; " },
	{ "a retraining",
	  { { 3, NARROW, "leaf1", 4 } },
	  "3 link-retrained leaf1:4/2; ",
	  "\"old_rate\":\"4x HDR\",\"link_downs\":1,\"rate\":\"1x HDR\"" },
	{ "it comes back narrower",
	  { { 3, PULL, "leaf1", 4 }, { 75, NARROW, "leaf1", 4 }, { 75, PLUG, "leaf1", 4 } },
	  "3 link-down leaf1:4/2; 75 link-up leaf1:4/2; 75 link-retrained leaf1:4/2; ",
	  .sweeps = 85 },
	{ "a host's adapters go and come one by one",
	  { { 3, OFF, "gpu1 mlx5_0" },
	    { 6, OFF, "gpu1 mlx5_1" },
	    { 9, OFF, "gpu1 mlx5_2" },
	    { 17, ON, "gpu1 mlx5_2" },
	    { 24, ON, "gpu1 mlx5_1" },
	    { 31, ON, "gpu1 mlx5_0" } },
	  "3 node-gone gpu1 mlx5_0:1/6; 17 node-back gpu1 mlx5_0:1/6; " },
	{ "it boots with the factory's names",
	  { { 3, OFF, "gpu1" }, { 12, ON, "gpu1" }, { 12, RENAME, "gpu1" } },
	  "3 node-gone gpu1 mlx5_0:1/6; 12 node-back gpu1 mlx5_0:1/6; " },
	{ "a rail does not come back with its host",
	  { { 3, OFF, "gpu1" }, { 10, PULL, "leaf1", 2 }, { 11, ON, "gpu1" } },
	  "3 node-gone gpu1 mlx5_0:1/6; 11 node-back gpu1 mlx5_0:1/6; 11 link-down gpu1 "
	  "mlx5_1:1/2; ",
	  .sweeps = 50 },
	{ "a host with one adapter",
	  { { 3, OFF, "login" }, { 12, ON, "login" } },
	  "3 node-gone login mlx5_0:1/2; 12 node-back login mlx5_0:1/2; " },
	{ "reboots that no look sees",
	  { { 3, REBOOT, "gpu1" }, { 15, REBOOT, "leaf1" } },
	  "3 node-restarted gpu1 mlx5_0:1/6; 15 node-restarted leaf1:5/10; " },
	{ "a leaf reboots, and its hosts are read much later",
	  { { 3, REBOOT, "leaf1" }, { 3, DEAFEN, "gpu" }, { 15, WAKE, "gpu" } },
	  "3 node-restarted leaf1:5/10; " },
	{ "both uplinks flap, and the hosts are read much later",
	  { { 3, FLAP, "leaf1", 4 },
	    { 3, FLAP, "leaf1", 5 },
	    { 3, DEAFEN, "gpu" },
	    { 15, WAKE, "gpu" } },
	  "3 link-flapped leaf1:4/2; 3 link-flapped leaf1:5/2; " },
	{ "a host reboots while two of its leaves cannot be read",
	  { { 3, REBOOT, "gpu1" },
	    { 3, DEAFEN, "leaf1" },
	    { 3, DEAFEN, "leaf2" },
	    { 15, WAKE, "leaf" } },
	  "3 node-restarted gpu1 mlx5_0:1/6; " },
	{ "a host goes while two of its leaves cannot be read",
	  { { 3, DEAFEN, "leaf1" },
	    { 3, DEAFEN, "leaf2" },
	    { 3, OFF, "gpu1 mlx5_0" },
	    { 14, OFF, "gpu1" },
	    { 14, WAKE, "leaf" } },
	  "3 node-gone gpu1 mlx5_0:1/6; " },
	{ "a leaf dies, and what is behind it is unknown",
	  { { 3, OFF, "leaf2" }, { 12, ON, "leaf2" } },
	  "3 node-gone leaf2:7/20; 12 node-back leaf2:7/14; " },
	{ "a host dies behind a dead leaf",
	  { { 3, OFF, "leaf2" }, { 10, OFF, "login" }, { 11, ON, "leaf2" } },
	  "3 node-gone leaf2:7/20; 11 node-back leaf2:7/14; 11 node-gone login mlx5_0:1/2; ",
	  .sweeps = 50 },
	{ "a leaf hangs",
	  { { 3, HANG, "leaf1" }, { 12, WAKE, "leaf1" } },
	  "3 node-silent leaf1:5/13; 12 node-back leaf1:5/10; " },
	{ "one adapter hangs",
	  { { 3, HANG, "gpu1 mlx5_1" }, { 12, WAKE, "gpu1 mlx5_1" } },
	  "3 node-silent gpu1 mlx5_1:1/2; 12 node-back gpu1 mlx5_1:1/2; " },
	{ "the only cable to a switch",
	  { { 3, PULL, "edge", 1 }, { 12, PLUG, "edge", 1 } },
	  "3 link-down leaf2:7/4; 12 link-up leaf2:7/2; " },
	{ "the collector's own cable",
	  { { 3, PULL, "leaf0", 1 }, { 12, PLUG, "leaf0", 1 } },
	  "3 link-down gpu0 mlx5_0:1/18; 3 manager-gone spine1:0/1; "
	  "12 link-up gpu0 mlx5_0:1/2; 12 manager-back spine1:0/1; " },
	{ "a host is gone for longer than a restart looks back",
	  { { 3, OFF, "gpu1" }, { 10, OFF, "leaf1" }, { 75, ON, "leaf1" }, { 110, ON, "gpu1" } },
	  "3 node-gone gpu1 mlx5_0:1/6; 10 node-gone leaf1:5/12; 75 node-back leaf1:5/10; "
	  "110 node-back gpu1 mlx5_0:1/6; ",
	  .sweeps = 120 },
	{ "a new host",
	  { { 0, OFF, "gpu2" }, { 3, ON, "gpu2 mlx5_0" }, { 5, ON, "gpu2" } },
	  "3 node-new gpu2 mlx5_0:1/6; " },
	{ "an adapter and a switch are replaced",
	  { { 3, OFF, "gpu1" },
	    { 10, REPLACE, "gpu1" },
	    { 11, ON, "gpu1" },
	    { 20, REPLACE, "leaf1" } },
	  "3 node-gone gpu1 mlx5_0:1/6; 11 node-replaced gpu1 mlx5_0:1/9; "
	  "20 node-replaced leaf1:5/11; " },
	{ "errors",
	  { { 3, ERR, "leaf1", 4 }, { 10, ERR, "spine0", 2 }, { 15, ERR, "leaf1", 4 } },
	  "3 errors-began leaf1:4/2; 35 errors-ended leaf1:4/2; ",
	  "\"errors\":{\"symbol_errors\":30}" },
	{ "errors soon after a reboot",
	  { { 3, REBOOT, "gpu1" }, { 6, ERR, "leaf1", 2 } },
	  "3 node-restarted gpu1 mlx5_0:1/6; 3 errors-began gpu1 mlx5_1:1/2; "
	  "26 errors-ended gpu1 mlx5_1:1/2; ",
	  "\"errors\":{\"symbol_errors\":13}" },
	{ "errors again",
	  { { 2, ERR, "leaf1", 4 }, { 25, ERR, "leaf1", 4 } },
	  "2 errors-began leaf1:4/2; 22 errors-ended leaf1:4/2; "
	  "25 errors-began leaf1:4/2; 45 errors-ended leaf1:4/2; ",
	  "\"errors\":{\"symbol_errors\":10}",
	  .sweeps = 50 },
	{ "the manager",
	  { { 3, MANAGE, "nobody" }, { 5, MANAGE, "spine1" }, { 7, MANAGE, "login" } },
	  "3 manager-gone spine1:0/1; 5 manager-back spine1:0/1; "
	  "7 manager-moved login mlx5_0:1/2; " },
	{ "LIDs", { { 3, NEW_LID, "gpu1" } }, "3 lids-changed gpu1 mlx5_0:1/3; ", "\"ports\":3" },
	{ "routes are told once they are whole",
	  { { 3, UNREAD_ROUTES, "", true },
	    { 4, REROUTE, "leaf0" },
	    { 6, REROUTE, "spine" },
	    { 70, UNREAD_ROUTES, "", false } },
	  "70 routes-changed leaf0:0/3; ",
	  "\"entries\":6,\"switches\":3",
	  .sweeps = 73 },
};

struct collector {
	char directory[40];
	struct fs_shard shard;
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_totals totals;
	struct fs_watched *watched;
	struct fs_timeline *timeline;
	struct fs_out snapshot;
	struct world world;
	bool has_changed; /* since the last look */
	int blind_until;
	struct fs_error err;
};

static void act_on_port(struct world *w, struct world_port *port, enum action action)
{
	struct world_port *far = &w->nodes[port->peer].ports[port->peer_port];

	if (action == ERR)
		port->errors += 10;
	else if (action == NARROW)
		port->width = far->width = FS_1X;
	else
		port->is_pulled = far->is_pulled = action == PULL;
}

static void act_on_node(struct world *w, struct world_node *node, enum action action)
{
	node->is_off = action == OFF || (node->is_off && action != ON);
	node->is_hung = action == HANG || (node->is_hung && action != WAKE);
	node->is_deaf = action == DEAFEN || (node->is_deaf && action != WAKE);
	node->guid += action == REPLACE ? 0x100 : 0;
	node->lid += action == NEW_LID ? WORLD_NODES : 0;
	if (action == RENAME)
		snprintf(node->name, sizeof(node->name), "Mellanox Technologies");
	if (action == MANAGE)
		w->manager = node - w->nodes;
	/* The last LID is nobody's. */
	if (action == REROUTE)
		node->routes[1] = node->routes[2] = node->routes[WORLD_LIDS - 1] = 2;
}

static void act(struct world *w, const struct step *step, enum action action)
{
	struct world before = *w;

	w->manager = action == MANAGE ? -1 : w->manager;
	for (struct world_node *node = w->nodes; node < w->nodes + w->count; node++) {
		if (strncmp(node->name, step->name, strlen(step->name)) != 0)
			continue;
		if (step->port)
			act_on_port(w, &node->ports[step->port], action);
		else
			act_on_node(w, node, action);
	}
	world_count_falls(w, &before);
}

static void play_step(struct collector *c, struct world *w, const struct step *step)
{
	c->has_changed = true;
	if (step->action == BLIND) {
		c->blind_until = step->sweep + step->port;
	} else if (step->action == UNREAD_ROUTES) {
		w->routes_unread = step->port;
	} else if (step->action == FLAP || step->action == NARROW) {
		bool was_pulled = step->action == NARROW && step[1].action == PLUG;

		act(w, step, PULL);
		act(w, step, step->action == NARROW ? NARROW : PULL);
		act(w, step, was_pulled ? PULL : PLUG);
	} else if (step->action == REBOOT) {
		act(w, step, OFF);
		act(w, step, ON);
	} else {
		act(w, step, step->action);
	}
}

static void start(struct collector *c)
{
	assert_int_equal(fs_store_port_list(c->store, &c->port_list, &c->err), 0);
	assert_int_equal(fs_totals_copy(&c->totals, &fs_store_saved(c->store)->totals), 0);
	if (fs_timeline_open(&c->timeline, c->store, &c->port_list, c->shard, &c->err))
		fail_msg("%s", c->err.text);
	c->snapshot = fs_out_open(FS_OUT_MEMORY);
}

/* Drops all but the store, which stays open only because closing it waits for the disk. */
static void crash(struct collector *c)
{
	c->timeline->has_started = false; /* so it saves nothing more */
	fs_timeline_close(c->timeline);
	fs_watched_release(c->watched);
	fs_port_list_free(&c->port_list);
	fs_totals_free(&c->totals);
	fs_out_close(&c->snapshot);
	c->watched = NULL;
}

static void look(struct collector *c, const struct world *w)
{
	struct fs_fabric f;

	if (c->watched && !c->has_changed)
		return;
	c->has_changed = false;
	world_show(w, &f);
	c->snapshot.used = 0;
	assert_int_equal(fs_snapshot_encode(&f, &c->snapshot, &c->err), 0);
	fs_watched_release(c->watched);
	assert_int_equal(
		fs_watched_new(&c->watched, &f, c->shard, &c->port_list, &c->totals, &c->err), 0);
}

static void read_counters(struct collector *c, const struct world *w, int64_t time)
{
	bool reached[WORLD_NODES] = { 0 };

	world_reach(w, 0, reached);
	for (fs_id slot = 0; slot < c->port_list.count; slot++)
		fs_totals_miss(&c->totals, slot, time - 1);
	for (int i = 0; i < w->count; i++) {
		for (int num = 1; reached[i] && num <= WORLD_PORTS; num++) {
			fs_id port = fs_port_at(&c->watched->f, w->nodes[i].guid, num);
			struct fs_counter_buffer buffer;
			struct fs_counters *reading = fs_counter_buffer_start(&buffer);

			if (port == FS_NONE || c->watched->slots[port] == FS_NONE ||
			    w->nodes[i].is_deaf)
				continue;
			fs_counters_put(NULL, reading, FS_LINK_DOWNED, w->nodes[i].ports[num].downs,
					false);
			fs_counters_put(NULL, reading, FS_SYMBOL_ERRORS,
					w->nodes[i].ports[num].errors, false);
			fs_totals_update(&c->totals, c->watched->slots[port], reading, time);
		}
	}
}

/* Stands in for outages.c, which also comes after the time line: a link-down makes 3 errors. */
static void excuse_falls(struct collector *c)
{
	for (fs_id slot = 0; slot < c->port_list.count; slot++)
		fs_totals_set(&c->totals, fs_column_of(FS_COLUMN_EXCUSED, FS_SYMBOL_ERRORS), slot,
			      3 * fs_totals_counted(&c->totals, slot, FS_LINK_DOWNED));
}

static void sweep(struct collector *c, const struct world *w, int number, bool saves)
{
	struct fs_sweep now = { .time_ms = START_MS + number * SWEEP_MS,
				.clock_ms = number * SWEEP_MS };
	bool is_blind = number < c->blind_until && c->watched;

	if (!is_blind)
		look(c, w);
	read_counters(c, w, now.time_ms / 1000);
	fs_timeline_sweep(c->timeline,
			  &(struct fs_timeline_sweep){ .watched = c->watched,
						       .totals = &c->totals,
						       .sweep = now,
						       .interval_ms = SWEEP_MS,
						       .quiet_ms = QUIET_SWEEPS * SWEEP_MS,
						       .is_looking = is_blind });
	excuse_falls(c);
	fs_store_begin(c->store);
	if (c->snapshot.used)
		fs_store_put_topology(c->store, c->snapshot.data, c->snapshot.used);
	fs_timeline_save(c->timeline, &now);
	c->totals.failed = !saves;
	assert_int_equal(
		fs_store_commit(c->store, &now, &c->port_list, &c->totals, 1 << 30, &c->err),
		saves ? 0 : -ENOMEM);
	c->totals.failed = false;
	if (saves) {
		fs_timeline_saved(c->timeline);
		c->snapshot.used = 0;
	}
}

struct trouble {
	int crash_every;    /* so many sweeps */
	int unsaved_sweeps; /* of every ten */
	struct fs_shard shard;
};

static int sweeps_of(const struct story *story)
{
	return story->sweeps ?: 40;
}

static void play(struct collector *c, const struct story *story, struct trouble trouble)
{
	const struct step *step = story->steps;
	struct world *w = &c->world;

	*c = (struct collector){ .directory = "/tmp/fabscope-timeline.XXXXXX",
				 .shard = trouble.shard };
	c->shard.count = c->shard.count ?: 1;
	assert_non_null(mkdtemp(c->directory));
	assert_int_equal(fs_store_create(&c->store, c->directory, &c->err), 0);
	world_build(w);
	w->manager = GPUS * RAILS + RAILS + 1; /* spine1 */
	start(c);
	for (int number = 1; number <= sweeps_of(story); number++) {
		for (; step->action && step->sweep <= number; step++)
			play_step(c, w, step);
		sweep(c, w, number,
		      number == sweeps_of(story) || number % 10 >= trouble.unsaved_sweeps);
		if (trouble.crash_every && number % trouble.crash_every == 0) {
			crash(c);
			start(c);
		}
	}
}

static void finish(struct collector *c)
{
	static const char *const files[] = { FS_STORE_FILE, FS_STORE_FILE "-wal",
					     FS_STORE_FILE "-shm", FS_STORE_LOCK };
	char path[80];

	crash(c);
	fs_store_close(c->store);
	for (size_t i = 0; i < FS_COUNT(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", c->directory, files[i]);
		unlink(path);
	}
	rmdir(c->directory);
}

/* `subject` may be NULL. Returns the details of the last. */
static const char *describe(struct collector *c, const char *subject, struct fs_out *out)
{
	static char details[400];
	struct fs_event_query query = { &subject, subject ? 1 : 0, .has_after = true };
	struct fs_event_list list;

	if (fs_events_find(&list, c->store, &query, &c->err))
		fail_msg("%s", c->err.text);
	for (const struct fs_event *e = list.items; e < list.items + list.count; e++) {
		if (!strcmp(e->kind, "daemon-started") || !strcmp(e->kind, "unwatched"))
			continue;
		fs_out_printf(out, "%d %s %s:%u/%u; ", (int)(e->clock_ms / SWEEP_MS), e->kind,
			      e->places[0].node, e->places[0].port, e->place_count);
		snprintf(details, sizeof(details), "%s", e->details);
	}
	fs_event_list_free(&list);
	return details;
}

static int compare_parts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Of events with the same time, any may come first. */
static char *sorted(const char *events)
{
	char *copy = strdup(events), *rest = copy, *parts[MAX_STEPS * 4],
	     *result = calloc(strlen(events) + 1, 1);
	size_t count = 0;

	for (char *part; count < FS_COUNT(parts) && (part = strsep(&rest, ";"));)
		parts[count++] = part + (*part == ' ');
	qsort(parts, count, sizeof(*parts), compare_parts);
	for (size_t i = 0; i < count; i++)
		memcpy(result + strlen(result), parts[i], strlen(parts[i]));
	free(copy);
	return result;
}

static bool tells(const struct story *story, struct trouble trouble)
{
	struct fs_out told = fs_out_open(FS_OUT_MEMORY);
	struct collector c;

	play(&c, story, trouble);
	const char *details = describe(&c, NULL, &told);
	char *have = sorted(fs_out_string(&told)), *want = sorted(story->events);
	bool is_right = !strcmp(have, want) && strstr(details, story->details ?: "");

	if (!is_right)
		print_error("%s, crash %d, %d unsaved:\n  %s\n  %s\n", story->why,
			    trouble.crash_every, trouble.unsaved_sweeps, fs_out_string(&told),
			    details);
	finish(&c);
	fs_out_close(&told);
	free(have);
	free(want);
	return is_right;
}

static void assert_all_tell(struct trouble trouble)
{
	unsigned wrong = 0;

	for (size_t i = 0; i < FS_COUNT(stories); i++)
		wrong += !tells(&stories[i], trouble);
	assert_int_equal(wrong, 0);
}

static void each_story_is_told(void **state FS_UNUSED)
{
	assert_all_tell((struct trouble){ 0 });
}

static void a_crash_changes_nothing(void **state FS_UNUSED)
{
	assert_all_tell((struct trouble){ .crash_every = 1 });
	assert_all_tell((struct trouble){ .crash_every = 4 });
}

static void events_outlast_saves_that_fail(void **state FS_UNUSED)
{
	assert_all_tell((struct trouble){ .unsaved_sweeps = 9 });
}

static void assert_told(const struct story *story, struct trouble trouble, const char *subject,
			const char *events)
{
	struct fs_out told = fs_out_open(FS_OUT_MEMORY);
	struct collector c;

	play(&c, story, trouble);
	describe(&c, subject, &told);
	assert_string_equal(fs_out_string(&told), events);
	finish(&c);
	fs_out_close(&told);
}

static void other_shards_tell_only_what_counters_show(void **state FS_UNUSED)
{
	const struct story story = { .steps = { { 3, OFF, "gpu1" },
						{ 3, MANAGE, "spine0" },
						{ 12, ON, "gpu1" },
						{ 22, FLAP, "leaf2", 6 } } };
	const char *shared = "3 manager-moved spine0:0/2; 3 node-gone gpu1 mlx5_0:1/6; 12 "
			     "node-back gpu1 mlx5_0:1/6; ";
	char events[200];

	for (unsigned index = 0; index < 3; index++) {
		struct fs_shard shard = { index, 3 };
		bool has_leaf = fs_shard_holds(shard, 0x100 + GPUS * RAILS + 2);

		snprintf(events, sizeof(events), "%s%s", index ? "" : shared,
			 has_leaf ? "22 link-flapped login mlx5_0:1/2; " : "");
		assert_told(&story, (struct trouble){ .shard = shard }, NULL, events);
		assert_told(&story, (struct trouble){ .crash_every = 1, .shard = shard }, NULL,
			    events);
	}
}

static void a_query_finds_what_bears_on_its_subject(void **state FS_UNUSED)
{
	const struct story story = { .steps = { { 3, PULL, "leaf1", 2 }, { 12, OFF, "leaf2" } } };
	const char *rail = "3 link-down gpu1 mlx5_1:1/2; ", *leaf = "12 node-gone leaf2:7/20; ";
	const char *cases[][2] = { { "leaf1:2", rail }, { "leaf1:1", "" },    { "SN4", rail },
				   { "sn5", leaf },	{ "0x104", rail },    { "far", leaf },
				   { "edge:2", leaf },	{ "gpu[0,2]", leaf }, { "leaf0", "" } };

	for (size_t i = 0; i < FS_COUNT(cases); i++)
		assert_told(&story, (struct trouble){ 0 }, cases[i][0], cases[i][1]);
}

static void past_the_limit_events_are_counted(void **state FS_UNUSED)
{
	struct fs_alarm alarm = { .kind_name = "link-errors", .summary = calloc(1 << 20, 1) };
	struct fs_event_list list;
	struct collector c;

	play(&c, &stories[0], (struct trouble){ 0 });
	memset(alarm.summary, 'x', (1 << 20) - 1);
	for (int i = 0; i < 70; i++)
		fs_timeline_alarm(c.timeline, &alarm, "raised");
	assert_int_equal(c.timeline->unsaved_count, 64);
	c.timeline->unsaved_count = 1; /* spares the disk */
	sweep(&c, &c.world, 41, true);
	assert_int_equal(
		fs_events_find(&list, c.store,
			       &(struct fs_event_query){ .kinds = FS_BIT(FS_EVENT_EVENTS_LOST),
							 .has_after = true },
			       &c.err),
		0);
	assert_int_equal(list.count, 1);
	assert_int_equal(fs_event_count(list.items[0].details, "events"), 6);
	fs_event_list_free(&list);
	finish(&c);
	free(alarm.summary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_story_is_told),
		cmocka_unit_test(a_crash_changes_nothing),
		cmocka_unit_test(events_outlast_saves_that_fail),
		cmocka_unit_test(other_shards_tell_only_what_counters_show),
		cmocka_unit_test(a_query_finds_what_bears_on_its_subject),
		cmocka_unit_test(past_the_limit_events_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

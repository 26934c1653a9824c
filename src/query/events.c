#include "query/events.h"

#include <stdlib.h>

#include "model/find_port.h"
#include "shape/naming.h"
#include "source/state_dir.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { ANY_PORT = FS_MAX_PORTS + 1, STOP = 1 };
#define DEFAULT_SPAN_MS ((int64_t)(FS_DAY / FS_MILLISECOND))

/* One word that the user gave, or one name from a host list. */
struct subject {
	const char *text;
	bool is_known; /* the store has such a thing, whether or not anything happened to it */
};

struct search {
	const struct fs_event_query *query;
	struct fs_event_list *list;
	struct fs_store *store;
	uint64_t place_count;
	bool no_memory;

	/* The latest topology, and all nodes that the collector has read. */
	struct fs_fabric fabrics[2];
	struct fs_name_index names[2];
	struct fs_map serials;
	struct fs_arena arena;
	struct subject *subjects;
	uint32_t subject_count, unknown_count;
	/* From key_of() to a subject. Events keep the names of their time, so both are needed. */
	struct fs_map by_guid, by_name;
};

static uint64_t key_of(uint64_t node, unsigned port)
{
	return fs_mix(node) + port;
}

static uint64_t name_key(const char *text)
{
	return fs_name_key(text, strlen(text));
}

/* Port 0 of a place is its whole node, and so includes the port that was asked for. */
static void want(struct search *s, struct fs_map *map, uint64_t node, unsigned port)
{
	s->no_memory |= fs_map_put(map, key_of(node, port), s->subject_count) ||
			fs_map_put(map, key_of(node, 0), s->subject_count);
}

static bool want_node(struct search *s, const struct fs_fabric *f, fs_id node, unsigned port)
{
	if (node == FS_NONE || (port != ANY_PORT && fs_fabric_port(f, node, port) == FS_NONE))
		return false;
	want(s, &s->by_guid, f->nodes[node].guid, port);
	return true;
}

static bool parse_address(const char *text, uint64_t *number)
{
	const char *end = text;

	return (strlen(text) == 16 && fs_scan_hex(&end, number) && !*end) ||
	       fs_parse_number(text, UINT64_MAX, number);
}

static fs_id node_at_address(const struct fs_fabric *f, uint64_t number)
{
	fs_id port = fs_fabric_port_by_guid(f, number);

	if (fs_fabric_node(f, number) != FS_NONE)
		return fs_fabric_node(f, number);
	if (port == FS_NONE && number <= UINT32_MAX)
		port = fs_fabric_port_by_lid(f, number);
	return port == FS_NONE ? FS_NONE : f->ports[port].node;
}

/* Returns whether one of the fabrics has it. */
static bool want_named(struct search *s, const char *name, unsigned port)
{
	bool found = false;
	uint64_t number;

	want(s, &s->by_name, name_key(name), port);
	for (size_t i = 0; i < FS_COUNT(s->fabrics); i++)
		for (const struct fs_name_entry *entry = fs_name_index_find(&s->names[i], name);
		     entry; entry = fs_name_index_next(&s->names[i], entry))
			found |= want_node(s, &s->fabrics[i], entry->node, port);
	if (found || !parse_address(name, &number))
		return found;
	want(s, &s->by_guid, number, port);
	for (size_t i = 0; i < FS_COUNT(s->fabrics); i++)
		found |=
			want_node(s, &s->fabrics[i], node_at_address(&s->fabrics[i], number), port);
	return found;
}

/* The forms of NODE:PORT that name an adapter or a label. */
static bool want_port(struct search *s, const char *text)
{
	struct fs_error unused;
	fs_id id;

	for (size_t i = 0; i < FS_COUNT(s->fabrics); i++) {
		const struct fs_fabric *f = &s->fabrics[i];

		if (fs_name_index_find_port(&s->names[i], f, text, &id, &unused))
			continue;
		want(s, &s->by_guid, fs_port_node(f, &f->ports[id])->guid, f->ports[id].num);
		return true;
	}
	return false;
}

static bool want_text(struct search *s, const char *text)
{
	const char *colon = strrchr(text, ':');
	uint64_t port;

	if (want_named(s, text, ANY_PORT) || fs_map_get(&s->serials, name_key(text)) != FS_NONE)
		return true;
	if (!colon)
		return false;
	const char *name = fs_arena_strndup(&s->arena, text, colon - text);

	return (name && fs_parse_number(colon + 1, FS_MAX_PORTS, &port) &&
		want_named(s, name, port)) ||
	       want_port(s, text);
}

static void add_subject(struct search *s, const char *text)
{
	bool is_given = fs_map_get(&s->by_name, key_of(name_key(text), ANY_PORT)) != FS_NONE;

	if (is_given)
		return;
	struct subject subject = { .text = fs_arena_strdup(&s->arena, text),
				   .is_known = want_text(s, text) };

	if (s->arena.failed || !FS_APPEND(s->subjects, s->subject_count)) {
		s->no_memory = true;
		return;
	}
	s->subjects[s->subject_count - 1] = subject;
	s->unknown_count += !subject.is_known;
}

static bool names_a_node(const struct search *s, const char *text)
{
	return fs_name_index_find(&s->names[0], text) || fs_name_index_find(&s->names[1], text);
}

/* A description may hold what a host list would split at, so it is tried whole first. */
static bool is_one_subject(struct search *s, const char *text)
{
	const char *colon = strrchr(text, ':');
	const char *name = colon ? fs_arena_strndup(&s->arena, text, colon - text) : NULL;

	return names_a_node(s, text) || (name && names_a_node(s, name)) ||
	       fs_map_get(&s->serials, name_key(text)) != FS_NONE;
}

static int add_subjects(struct search *s, const char *text, struct fs_error *err)
{
	struct fs_hostlist hosts = { 0 };

	if (is_one_subject(s, text)) {
		add_subject(s, text);
		return 0;
	}
	int status = fs_hostlist_expand(&hosts, text, err);

	if (!status && !hosts.count)
		status = fs_fail(err, -EINVAL, "'%s' names no node", text);
	if (!status && s->subject_count + hosts.count > FS_HOSTLIST_MAX_NAMES)
		status = fs_fail(err, -EINVAL, "more than %d names", FS_HOSTLIST_MAX_NAMES);
	for (uint32_t i = 0; !status && !s->no_memory && i < hosts.count; i++)
		add_subject(s, hosts.names[i]);
	fs_hostlist_free(&hosts);
	s->list->has_bad_subject = status && status != -ENOMEM;
	return status;
}

static int resolve(struct search *s, int64_t topology, struct fs_error *err)
{
	const struct fs_fabric *latest = &s->fabrics[0];
	struct fs_port_list port_list = { 0 };
	int status = fs_store_fabric(s->store, topology, &s->fabrics[0], err);

	status = status ?: fs_store_port_list(s->store, &port_list, err);
	status = status
			 ?: fs_port_list_fabric(&port_list, &(struct fs_totals){ 0 },
						&s->fabrics[1], err);
	fs_port_list_free(&port_list);
	for (size_t i = 0; !status && i < FS_COUNT(s->fabrics); i++)
		s->no_memory |= fs_name_index_build(&s->names[i], &s->fabrics[i]) != 0;
	for (fs_id id = 0; !status && id < latest->port_count; id++)
		if (fs_port_cable_serial(&latest->ports[id]))
			s->no_memory |=
				fs_map_put(&s->serials, name_key(latest->ports[id].cable->serial),
					   id) != 0;
	for (size_t i = 0; !status && !s->no_memory && i < s->query->subject_count; i++)
		status = add_subjects(s, s->query->subjects[i], err);
	return status ?: s->no_memory || s->arena.failed ? fs_fail_memory(err) : 0;
}

static bool is_wanted(struct search *s, const struct fs_map *map, uint64_t node, unsigned port)
{
	const unsigned ports[] = { port, ANY_PORT };
	bool found = false;

	for (size_t i = 0; i < FS_COUNT(ports); i++) {
		fs_id id = fs_map_get(map, key_of(node, ports[i]));

		found |= id != FS_NONE;
		/* An event of a whole node does not show which ports it has. */
		if (id != FS_NONE && ports[i] && !s->subjects[id].is_known) {
			s->subjects[id].is_known = true;
			s->unknown_count--;
		}
	}
	return found;
}

static bool is_at_subject(struct search *s, const struct fs_event_place *place)
{
	struct fs_node node = { .name = place->node ?: "", .type = FS_SWITCH };
	struct fs_span printed = fs_node_host(&node);
	const char *names[] = { place->node, place->host, place->cable_serial };
	bool found = is_wanted(s, &s->by_guid, place->guid, place->port);

	found |= is_wanted(s, &s->by_name, fs_name_key(printed.text, printed.length), place->port);
	for (size_t i = 0; i < FS_COUNT(names); i++)
		found |= names[i] && is_wanted(s, &s->by_name, name_key(names[i]), place->port);
	return found;
}

/* It looks at every place, since each may show that a subject exists. */
static bool concerns_subjects(struct search *s, const struct fs_event *event)
{
	bool found = false;

	for (uint32_t i = 0; i < event->place_count && (!found || s->unknown_count); i++)
		found |= is_at_subject(s, &event->places[i]);
	return found;
}

static bool is_chosen(struct search *s, const struct fs_event *event)
{
	enum fs_event_kind kind = fs_event_kind_find(event->kind);
	bool of_subnet = kind != FS_EVENT_KIND_COUNT && fs_event_kinds[kind].shape == FS_OF_SUBNET;

	if (s->query->kinds && !(s->query->kinds & FS_BIT(kind)))
		return false;
	return !s->subject_count || concerns_subjects(s, event) || of_subnet;
}

static const char *copy_text(struct fs_arena *arena, const char *text)
{
	return text ? fs_arena_strdup(arena, text) : NULL;
}

static void keep(struct search *s, const struct fs_event *event)
{
	struct fs_arena *arena = &s->list->arena;
	struct fs_event_place *places =
		FS_NEW(arena, struct fs_event_place, event->place_count + 1);
	struct fs_event *copy = places ? FS_APPEND(s->list->items, s->list->count) : NULL;

	s->no_memory |= !copy;
	if (!copy)
		return;
	*copy = *event;
	copy->kind = copy_text(arena, event->kind);
	copy->summary = copy_text(arena, event->summary);
	copy->key = copy_text(arena, event->key);
	copy->details = copy_text(arena, event->details);
	copy->places = places;
	for (uint32_t i = 0; i < event->place_count; i++) {
		places[i] = event->places[i];
		places[i].node = copy_text(arena, places[i].node);
		places[i].host = copy_text(arena, places[i].host);
		places[i].cable_serial = copy_text(arena, places[i].cable_serial);
	}
	s->place_count += event->place_count;
	s->no_memory |= arena->failed;
}

static bool fits(const struct search *s, const struct fs_event *event)
{
	const struct fs_event_query *q = s->query;

	return !s->list->count ||
	       ((!q->most_events || s->list->count < q->most_events) &&
		(!q->most_places || s->place_count + event->place_count <= q->most_places));
}

static int take(void *context, const struct fs_event *event)
{
	struct search *s = context;

	if (is_chosen(s, event)) {
		s->list->has_more = !fits(s, event);
		if (s->list->has_more)
			return STOP;
		keep(s, event);
	}
	s->list->last_id = event->id;
	return s->no_memory ? STOP : 0;
}

/* A stretch that nobody watched bears the time of its end, which may lie after the period. */
static int take_if_unwatched(void *context, const struct fs_event *event)
{
	struct search *s = context;
	int64_t began_ms = event->time_ms - (int64_t)fs_event_count(event->details, "span_ms");

	if (fs_event_is_of_repair(fs_event_kind_find(event->kind)))
		return 0;
	if (fs_event_kind_find(event->kind) == FS_EVENT_UNWATCHED &&
	    began_ms < s->list->period.end_ms && event->id > s->list->last_id)
		take(s, event);
	return STOP;
}

static int note_oldest(void *context, const struct fs_event *event)
{
	struct fs_event_list *list = context;

	if (fs_event_is_of_repair(fs_event_kind_find(event->kind)))
		return 0;
	list->watched_since_ms = event->time_ms;
	return STOP;
}

static int learn_subjects(void *context, const struct fs_event *event)
{
	struct search *s = context;

	concerns_subjects(s, event);
	return s->unknown_count ? 0 : STOP;
}

/* No events for a mistyped name would pass for a quiet night. */
static int check_subjects(struct search *s, struct fs_error *err)
{
	int status = s->unknown_count ? fs_store_events(s->store, (struct fs_period){ 0 }, 0,
							learn_subjects, s, err)
				      : 0;

	s->list->has_bad_subject = status >= 0 && s->unknown_count;
	for (uint32_t i = 0; status >= 0 && i < s->subject_count; i++)
		if (!s->subjects[i].is_known)
			return fs_fail(err, -ENOENT, "the history knows no node, port or cable %s",
				       s->subjects[i].text);
	return FS_MIN(status, 0);
}

static int compare_events(const void *left, const void *right)
{
	const struct fs_event *a = left, *b = right;

	return FS_COMPARE(a->clock_ms, b->clock_ms) ?: FS_COMPARE(a->id, b->id);
}

static int run(struct search *s, struct fs_error *err)
{
	struct fs_event_list *list = s->list;
	struct fs_sweep latest;
	int status = fs_store_latest(s->store, &latest, err);

	if (!status && !latest.id)
		return fs_fail(err, -ENODATA, "the history holds no sweep yet");
	if (!status && s->query->subject_count)
		status = resolve(s, latest.topology, err);
	if (status)
		return status;
	list->watched_until_ms = latest.time_ms;
	status = fs_store_events(s->store, (struct fs_period){ 0 }, 0, note_oldest, list, err);
	if (!status)
		return fs_fail(err, -ENODATA,
			       "the history has no time line: an earlier release wrote it");
	if (status > 0)
		status = fs_store_events(s->store, list->period, s->query->after_id, take, s, err);
	if (!status && list->period.end_ms)
		status = fs_store_events(s->store,
					 (struct fs_period){ .begin_ms = list->period.end_ms + 1 },
					 0, take_if_unwatched, s, err);
	if (s->no_memory)
		return fs_fail_memory(err);
	FS_SORT(list->items, list->count, compare_events);
	return status < 0 ? status : check_subjects(s, err);
}

int fs_events_find(struct fs_event_list *list, struct fs_store *store,
		   const struct fs_event_query *query, struct fs_error *err)
{
	struct search s = { .query = query, .list = list, .store = store };

	*list = (struct fs_event_list){ .period = query->period, .last_id = query->after_id };
	if (!list->period.begin_ms && !query->has_after)
		list->period.begin_ms =
			FS_MAX((list->period.end_ms ?: fs_wall_ms()) - DEFAULT_SPAN_MS, 1);
	int status = run(&s, err);

	for (size_t i = 0; i < FS_COUNT(s.fabrics); i++) {
		fs_name_index_free(&s.names[i]);
		fs_fabric_free(&s.fabrics[i]);
	}
	fs_map_free(&s.serials);
	fs_map_free(&s.by_guid);
	fs_map_free(&s.by_name);
	fs_arena_free(&s.arena);
	free(s.subjects);
	return status;
}

int fs_events_load(struct fs_event_list *list, const char *directory,
		   const struct fs_event_query *query, struct fs_error *err)
{
	struct fs_store *store = NULL;

	*list = (struct fs_event_list){ 0 };
	int status =
		fs_store_open(&store, directory, err) ?: fs_events_find(list, store, query, err);

	fs_store_close(store);
	return status;
}

void fs_event_list_free(struct fs_event_list *list)
{
	free(list->items);
	fs_arena_free(&list->arena);
}

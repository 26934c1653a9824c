#include "perfmgr/alarms.h"

#include <stdlib.h>

#include "shape/naming.h"
#include "util/array.h"

enum { MASS_EVIDENCE = 20 };

static uint64_t place_key(const char *kind, uint64_t guid, unsigned port)
{
	return fs_mix(fs_hash_string(kind)) + fs_port_key(guid, port);
}

static void index_port(struct fs_alarms *alarms, const struct fs_alarm *alarm, uint32_t p)
{
	uint64_t key = place_key(alarm->kind_name, alarm->ports[p].guid, alarm->ports[p].port);

	if (fs_map_put(&alarms->by_place, key, alarm - alarms->items) ||
	    fs_map_put(&alarms->port_by_place, key, p))
		alarms->failed = true;
}

/* An alarm without ports is filed under GUID 0. */
static void index_alarms(struct fs_alarms *alarms)
{
	fs_map_free(&alarms->by_place);
	fs_map_free(&alarms->port_by_place);
	for (fs_id i = 0; i < alarms->count; i++) {
		const struct fs_alarm *alarm = &alarms->items[i];

		if (!alarm->port_count &&
		    fs_map_put(&alarms->by_place, place_key(alarm->kind_name, 0, 0), i))
			alarms->failed = true;
		for (uint32_t p = 0; p < alarm->port_count; p++)
			index_port(alarms, alarm, p);
	}
}

static struct fs_alarm *alarm_of(const struct fs_alarms *alarms, const struct fs_finding *finding)
{
	fs_id i = FS_NONE;

	if (!finding->place_count)
		i = fs_map_get(&alarms->by_place, place_key(fs_kinds[finding->kind].name, 0, 0));
	for (uint32_t p = 0; i == FS_NONE && p < finding->place_count; p++)
		i = fs_map_get(&alarms->by_place,
			       place_key(fs_kinds[finding->kind].name, finding->places[p].guid,
					 finding->places[p].port));
	return i == FS_NONE ? NULL : &alarms->items[i];
}

/* On failure the old text stays. */
static void set_text(struct fs_alarms *alarms, char **member, const char *text)
{
	char *copy = strdup(text ?: "");

	if (copy) {
		free(*member);
		*member = copy;
	}
	alarms->failed |= !copy;
}

static void release(struct fs_alarm *alarm)
{
	for (uint32_t p = 0; p < alarm->port_count; p++) {
		free(alarm->ports[p].node);
		free(alarm->ports[p].measurements);
	}
	free(alarm->measurements);
	free(alarm->ports);
	free(alarm->kind_name);
	free(alarm->summary);
	free(alarm->evidence);
	free(alarm->action);
}

static struct fs_alarm *add_alarm(struct fs_alarms *alarms, const char *kind)
{
	struct fs_alarm fresh = { .kind = fs_kind_find(kind),
				  .kind_name = strdup(kind),
				  .summary = strdup(""),
				  .evidence = strdup(""),
				  .action = strdup("") };
	struct fs_alarm *alarm = NULL;

	if (fresh.kind_name && fresh.summary && fresh.evidence && fresh.action)
		alarm = FS_APPEND(alarms->items, alarms->count);
	if (alarm) {
		*alarm = fresh;
		return alarm;
	}
	release(&fresh);
	alarms->failed = true;
	return NULL;
}

static void add_port(struct fs_alarms *alarms, struct fs_alarm *alarm, uint64_t guid, unsigned port,
		     const char *node)
{
	char *name = strdup(node);

	if (name && FS_APPEND(alarm->ports, alarm->port_count)) {
		alarm->ports[alarm->port_count - 1] =
			(struct fs_alarm_port){ .guid = guid, .node = name, .port = port };
		index_port(alarms, alarm, alarm->port_count - 1);
	} else {
		free(name);
		alarms->failed = true;
	}
}

static void set_measurements(struct fs_alarms *alarms, char **member,
			     const struct fs_measurement *list)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_measurements_json(&(struct fs_json){ .out = &text }, NULL, list);
	if (!text.error) {
		text.used--; /* the line end */
		set_text(alarms, member, fs_out_string(&text));
	}
	alarms->failed |= fs_out_close(&text) != 0;
}

static void add_places(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_finding *finding)
{
	fs_id index = alarm - alarms->items;

	if (!finding->place_count &&
	    fs_map_put(&alarms->by_place, place_key(alarm->kind_name, 0, 0), index))
		alarms->failed = true;
	for (uint32_t p = 0; p < finding->place_count; p++) {
		const struct fs_place *place = &finding->places[p];
		uint64_t key = place_key(alarm->kind_name, place->guid, place->port);

		if (fs_map_get(&alarms->by_place, key) == FS_NONE) {
			add_port(alarms, alarm, place->guid, place->port, place->node);
			alarm->event = alarm->event ?: "changed";
		}
		fs_id at = fs_map_get(&alarms->port_by_place, key);

		if (place->measurements && fs_map_get(&alarms->by_place, key) == index &&
		    at != FS_NONE)
			set_measurements(alarms, &alarm->ports[at].measurements,
					 place->measurements);
	}
}

static void add_line(struct fs_out *lines, const char *text)
{
	if (lines->used)
		fs_out_char(lines, '\n');
	for (; *text; text++)
		fs_out_char(lines, *text == '\n' ? ' ' : *text);
}

static void describe(struct fs_alarms *alarms, struct fs_alarm *alarm,
		     const struct fs_finding *finding)
{
	struct fs_out lines = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t i = 0; i < finding->evidence_count; i++)
		add_line(&lines, finding->evidence[i]);
	set_text(alarms, &alarm->summary, finding->summary);
	set_text(alarms, &alarm->evidence, fs_out_string(&lines));
	set_text(alarms, &alarm->action, finding->action);
	set_measurements(alarms, &alarm->measurements, finding->measurements);
	fs_out_close(&lines);
}

static void refresh(struct fs_alarms *alarms, struct fs_alarm *alarm,
		    const struct fs_finding *finding, enum fs_evidence evidence,
		    const struct fs_sweep *sweep)
{
	bool went_away = alarm->seen_clock_ms < alarms->previous_clock_ms;

	if (alarm->seen_clock_ms != sweep->clock_ms)
		alarm->count += evidence == FS_EVIDENCE_NEW || went_away || !alarm->count;
	if (finding->severity > alarm->severity) {
		alarm->severity = finding->severity;
		alarm->event = alarm->event ?: "changed";
	}
	add_places(alarms, alarm, finding);
	/* One member of a mass event does not speak for all. */
	if (finding->place_count >= alarm->port_count)
		describe(alarms, alarm, finding);
	alarm->last_ms = sweep->time_ms;
	alarm->active_clock_ms = alarm->seen_clock_ms = sweep->clock_ms;
	alarm->unsaved = true;
}

static struct fs_alarm *raise_alarm(struct fs_alarms *alarms, const struct fs_finding *finding,
				    const struct fs_sweep *sweep)
{
	struct fs_alarm *alarm = NULL;

	for (uint32_t i = 0; alarms->count >= FS_MAX_ALARMS && i < alarms->count; i++)
		if (alarms->items[i].kind == finding->kind)
			alarm = &alarms->items[i];
	if (!alarm && (alarm = add_alarm(alarms, fs_kinds[finding->kind].name))) {
		/* Taken from the time, so that a number is not used again after a restart. */
		alarm->id = alarms->last_id = FS_MAX(alarms->last_id + 1, sweep->time_ms);
		alarm->first_ms = sweep->time_ms;
		alarm->event = "raised";
		describe(alarms, alarm, finding);
	}
	if (alarm)
		refresh(alarms, alarm, finding, FS_EVIDENCE_NEW, sweep);
	return alarm;
}

/* A finding that no alarm covers yet. */
struct newcomer {
	const struct fs_finding *finding; /* NULL once it has an alarm */
	const struct fs_place *hub;	  /* the switch that it shares with most others */
	uint64_t group;
};

static bool is_switch(const struct fs_fabric *f, uint64_t guid)
{
	fs_id node = fs_fabric_node(f, guid);

	return node != FS_NONE && f->nodes[node].type == FS_SWITCH;
}

static uint32_t tally(const struct fs_map *counts, uint64_t key)
{
	fs_id count = fs_map_get(counts, key);

	return count == FS_NONE ? 0 : count;
}

static void count_in(struct fs_alarms *alarms, struct fs_map *counts, uint64_t key)
{
	alarms->failed |= fs_map_put(counts, key, tally(counts, key) + 1) != 0;
}

/* Nodes that fall silent together nearly always have one cause, wherever they are. */
static bool is_silence(const struct fs_finding *finding)
{
	return fs_kinds[finding->kind].of_dead_nodes;
}

static void find_groups(struct fs_alarms *alarms, struct newcomer *all, uint32_t count,
			const struct fs_fabric *f)
{
	struct fs_map at_switch = { 0 }, elsewhere = { 0 };

	for (struct newcomer *n = all; n < all + count; n++)
		for (uint32_t p = 0; p < n->finding->place_count; p++)
			if (is_switch(f, n->finding->places[p].guid) && !is_silence(n->finding))
				count_in(alarms, &at_switch,
					 place_key(fs_kinds[n->finding->kind].name,
						   n->finding->places[p].guid, 0));
	for (struct newcomer *n = all; n < all + count; n++) {
		uint32_t most = FS_MASS_AT_SWITCH - 1;

		n->group = place_key(fs_kinds[n->finding->kind].name, 0, 0);
		for (uint32_t p = 0; p < n->finding->place_count; p++) {
			uint64_t key = place_key(fs_kinds[n->finding->kind].name,
						 n->finding->places[p].guid, 0);

			if (tally(&at_switch, key) > most) {
				most = tally(&at_switch, key);
				n->hub = &n->finding->places[p];
				n->group = key;
			}
		}
		count_in(alarms, &elsewhere, n->group);
	}
	/* A spine's fault shows on many leaves, a power cut's on many spines too. */
	uint32_t hubs = 0;

	for (struct newcomer *n = all; n < all + count; n++) {
		if (n->hub && tally(&at_switch, n->group)) {
			fs_map_remove(&at_switch, n->group);
			hubs++;
		}
	}
	for (struct newcomer *n = all; n < all + count; n++) {
		if (n->hub && hubs >= FS_MASS_AT_SWITCH)
			*n = (struct newcomer){ n->finding, NULL,
						place_key(fs_kinds[n->finding->kind].name, 0, 0) };
		else if (!n->hub && !is_silence(n->finding) &&
			 tally(&elsewhere, n->group) < FS_MASS_ANYWHERE)
			n->group = fs_mix(n - all);
	}
	fs_map_free(&at_switch);
	fs_map_free(&elsewhere);
}

/* Raises one alarm for `first` and for all after it in its group. */
static void raise_group(struct fs_alarms *alarms, struct newcomer *first,
			const struct newcomer *end, const struct fs_sweep *sweep,
			struct fs_naming *names)
{
	const struct fs_finding *worst = first->finding;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	struct fs_alarm *alarm = raise_alarm(alarms, worst, sweep);
	uint32_t members = 0;

	for (struct newcomer *n = first; alarm && n < end; n++) {
		if (!n->finding || n->group != first->group)
			continue;
		if (members++ < MASS_EVIDENCE)
			add_line(&text, n->finding->summary);
		add_places(alarms, alarm, n->finding);
		n->finding = NULL;
	}
	if (members > 1) {
		set_text(alarms, &alarm->evidence, fs_out_string(&text));
		text.used = 0;
		fs_out_printf(
			&text, "%s; and %u similar fault%s at the same time%s%s", worst->summary,
			members - 1, fs_plural(members - 1), first->hub ? ", all on " : "",
			first->hub ? fs_name_node(names, fs_fabric_node(names->f, first->hub->guid))
				   : "");
		set_text(alarms, &alarm->summary, fs_out_string(&text));
		set_text(alarms, &alarm->action,
			 "Look for one cause before touching a cable: a switch, a power feed, the "
			 "subnet manager, or the collector's own link.");
	}
	fs_out_close(&text);
}

static void clear_quiet(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	uint32_t kept = 0, count = alarms->count;

	for (struct fs_alarm *alarm = alarms->items; alarm < alarms->items + count; alarm++) {
		if (update->is_blind(update->context, alarm))
			alarm->active_clock_ms = update->sweep.clock_ms;
		bool quiet = update->sweep.clock_ms - alarm->active_clock_ms >=
				     (int64_t)update->quiet_ms &&
			     FS_APPEND(alarms->dropped, alarms->dropped_count);

		for (uint32_t p = 0; p < alarm->port_count; p++)
			alarm->ports[p].is_host =
				!is_switch(update->remembered, alarm->ports[p].guid);
		if (quiet || alarm->event)
			alarms->announce(alarms->context, alarm, quiet ? "cleared" : alarm->event);
		alarm->event = NULL;
		if (quiet) {
			alarms->dropped[alarms->dropped_count - 1] = alarm->id;
			release(alarm);
		} else {
			alarms->items[kept++] = *alarm;
		}
	}
	alarms->count = kept;
	if (kept != count)
		index_alarms(alarms);
}

int fs_alarms_update(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	struct newcomer *newcomers = calloc(update->findings->count + 1, sizeof(*newcomers));
	struct fs_naming names = { .f = update->remembered };
	uint32_t count = 0;

	if (!newcomers)
		return -ENOMEM;
	alarms->failed = false;
	for (uint32_t i = 0; i < update->findings->count; i++) {
		const struct fs_finding *finding = update->findings->items[i];
		enum fs_evidence evidence = update->weigh(update->context, finding);
		struct fs_alarm *alarm = alarm_of(alarms, finding);

		if (finding->silenced || evidence == FS_EVIDENCE_OLD)
			continue;
		if (alarm)
			refresh(alarms, alarm, finding, evidence, &update->sweep);
		else
			newcomers[count++].finding = finding;
	}
	find_groups(alarms, newcomers, count, update->remembered);
	for (uint32_t i = 0; i < count; i++)
		if (newcomers[i].finding)
			raise_group(alarms, &newcomers[i], newcomers + count, &update->sweep,
				    &names);
	alarms->failed |= fs_naming_free(&names) != 0;
	free(newcomers);
	clear_quiet(alarms, update);
	alarms->previous_clock_ms = update->sweep.clock_ms;
	return alarms->failed ? -ENOMEM : 0;
}

static int load_row(void *context, const struct fs_alarm_row *row)
{
	struct fs_alarms *alarms = context;

	if (!alarms->count || alarms->last_id != row->id) {
		struct fs_alarm *alarm = add_alarm(alarms, row->kind);

		if (!alarm)
			return -ENOMEM;
		alarm->id = alarms->last_id = row->id;
		alarm->first_ms = row->first_ms;
		alarm->last_ms = row->last_ms;
		alarm->count = row->count;
		alarm->severity = FS_MIN(row->severity, FS_CRITICAL);
		set_text(alarms, &alarm->summary, row->summary);
		set_text(alarms, &alarm->evidence, row->evidence);
		set_text(alarms, &alarm->action, row->action);
	}
	if (row->node)
		add_port(alarms, &alarms->items[alarms->count - 1], row->guid, row->port,
			 row->node);
	return alarms->failed ? -ENOMEM : 0;
}

int fs_alarms_load(struct fs_alarms *alarms, struct fs_store *store, struct fs_error *err)
{
	const struct fs_sweep *last = &fs_store_saved(store)->sweep;
	int status = fs_store_alarms(store, load_row, alarms, err);

	for (struct fs_alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++)
		alarm->active_clock_ms = alarm->seen_clock_ms =
			last->clock_ms - FS_MAX(last->time_ms - alarm->last_ms, 0);
	alarms->previous_clock_ms = last->clock_ms;
	fs_alarms_saved(alarms);
	index_alarms(alarms);
	return status ?: alarms->failed ? fs_fail_memory(err) : 0;
}

void fs_alarms_save(const struct fs_alarms *alarms, struct fs_store *store)
{
	for (uint32_t i = 0; i < alarms->dropped_count; i++)
		fs_store_drop_alarm(store, alarms->dropped[i]);
	for (const struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		struct fs_alarm_row row = { a->id,	a->first_ms, a->last_ms,
					    a->count,	a->severity, a->kind_name,
					    a->summary, a->evidence, a->action };

		if (a->unsaved)
			fs_store_put_alarm(store, &row);
		for (uint32_t p = a->saved_ports; p < a->port_count; p++) {
			row.node = a->ports[p].node;
			row.guid = a->ports[p].guid;
			row.port = a->ports[p].port;
			fs_store_put_alarm_port(store, &row);
		}
	}
}

void fs_alarms_saved(struct fs_alarms *alarms)
{
	alarms->dropped_count = 0;
	for (uint32_t i = 0; i < alarms->count; i++) {
		alarms->items[i].unsaved = false;
		alarms->items[i].saved_ports = alarms->items[i].port_count;
	}
}

void fs_alarms_free(struct fs_alarms *alarms)
{
	for (uint32_t i = 0; i < alarms->count; i++)
		release(&alarms->items[i]);
	free(alarms->items);
	free(alarms->dropped);
	fs_map_free(&alarms->by_place);
	fs_map_free(&alarms->port_by_place);
	*alarms = (struct fs_alarms){ 0 };
}

#include "history/repairs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/find.h"
#include "model/ports.h"
#include "util/array.h"

/* An optical link may train for a minute, and then waits for the subnet manager. */
enum { TRAINING_MS = 2 * 60 * 1000 };

const char *fs_repair_state_name(enum fs_repair_state state)
{
	static const char *const names[] = {
		[FS_REPAIR_ISOLATING] = "isolating", [FS_REPAIR_ISOLATED] = "isolated",
		[FS_REPAIR_RESTORING] = "restoring", [FS_REPAIR_RESTORED] = "restored",
		[FS_REPAIR_FAILED] = "failed",	     [FS_REPAIR_VERIFIED] = "verified",
		[FS_REPAIR_CLOSED] = "closed",
	};

	return names[state];
}

static const char *keep(struct fs_repairs *repairs, const char *text)
{
	return text ? fs_arena_strdup(&repairs->arena, text) : NULL;
}

static void put(struct fs_repairs *repairs, struct fs_map *map, uint64_t key,
		const struct fs_repair *repair)
{
	repairs->arena.failed |= fs_map_put(map, key, repair - repairs->items) != 0;
}

static bool has_serial(const struct fs_repair *repair, const char *serial)
{
	for (unsigned i = 0; i < repair->serial_count; i++)
		if (!strcmp(repair->serials[i], serial))
			return true;
	return false;
}

/* Cheap cables share a placeholder, such as "N/A" or zeros. A real number has another digit. */
void fs_repair_add_serial(struct fs_repair *repair, const char *serial)
{
	if (serial && strpbrk(serial, "123456789") && !has_serial(repair, serial) &&
	    repair->serial_count < FS_REPAIR_SERIALS)
		repair->serials[repair->serial_count++] = serial;
}

static void take_ends(struct fs_repairs *repairs, struct fs_repair *repair,
		      const struct fs_event *record)
{
	for (uint32_t side = 0; side < FS_MIN(record->place_count, 2); side++) {
		const struct fs_event_place *place = &record->places[side];
		struct fs_event_place *end = &repair->ends[side];
		const struct fs_repair *earlier = fs_repairs_at(repairs, place->guid, place->port);

		/* The link is back for another repair, so nobody need close the last. */
		if (earlier && earlier != repair && earlier->state == FS_REPAIR_VERIFIED)
			repairs->items[earlier - repairs->items].state = FS_REPAIR_CLOSED;
		*end = (struct fs_event_place){ place->guid, place->port,
						keep(repairs, place->node) ?: "",
						keep(repairs, place->host),
						keep(repairs, place->cable_serial) };
		put(repairs, &repairs->by_port, fs_port_key(end->guid, end->port), repair);
		fs_repair_add_serial(repair, end->cable_serial);
		if (end->cable_serial)
			put(repairs, &repairs->by_serial, fs_hash_string(end->cable_serial),
			    repair);
	}
	if (!repair->first_ends[1].guid)
		memcpy(repair->first_ends, repair->ends, sizeof(repair->ends));
}

/* Undoes the escape whose letter is at `*at`. What is not printable ASCII becomes a blank. */
static char unescaped(const char **at)
{
	char letter = *(*at)++, digits[5] = "";

	if (letter != 'u')
		return letter;
	memcpy(digits, *at, FS_MIN(strspn(*at, "0123456789abcdefABCDEF"), sizeof(digits) - 1));
	*at += strlen(digits);
	unsigned long code = strtoul(digits, NULL, 16);

	return (char)(code >= ' ' && code <= '~' ? code : ' ');
}

/* A string of a record's details, or NULL. */
static const char *keep_detail(struct fs_repairs *repairs, const char *details, const char *key)
{
	const char *at = fs_event_detail(details, key);
	char *text = at && *at++ == '"' ? fs_arena_strdup(&repairs->arena, at) : NULL, *end = text;

	if (!text)
		return NULL;
	while (*at && *at != '"') {
		char byte = *at++;

		if (byte == '\\' && *at)
			byte = unescaped(&at);
		*end++ = byte;
	}
	*end = '\0';
	return text;
}

/* A step that found nothing leaves what an earlier one found. */
static void take_faults(struct fs_repairs *repairs, struct fs_repair *repair, const char *details)
{
	const char *summary = keep_detail(repairs, details, "task_summary");

	repair->faults = keep_detail(repairs, details, "faults") ?: repair->faults;
	if (summary)
		repair->task = (struct fs_repair_task){
			.kind = keep_detail(repairs, details, "task_kind") ?: "",
			.summary = summary,
			.action = keep_detail(repairs, details, "task_action") ?: "",
			.part = fs_event_count(details, "task_part"),
			.is_part_guessed = fs_event_count(details, "task_part_guessed"),
			.guid = repair->ends[fs_event_count(details, "task_end") != 0].guid,
		};
}

static void take_pass(struct fs_repairs *repairs, struct fs_repair *repair,
		      const struct fs_event *record)
{
	repair->passed_ms = record->time_ms;
	for (int side = 0; side < 2; side++) {
		const struct fs_event_place *end = &repair->ends[side];

		fs_old_counts_parse(&repair->old[side], record->details, side, &repairs->arena);
		repair->is_excused[side] = false;
		put(repairs, &repairs->passed_by_port, fs_port_key(end->guid, end->port), repair);
	}
}

static enum fs_repair_state state_after(const struct fs_repair *repair, enum fs_event_kind kind)
{
	switch (kind) {
	case FS_EVENT_REPAIR_ISOLATING:
		return FS_REPAIR_ISOLATING;
	case FS_EVENT_REPAIR_ISOLATED:
		return FS_REPAIR_ISOLATED;
	case FS_EVENT_REPAIR_RESTORING:
		return FS_REPAIR_RESTORING;
	case FS_EVENT_REPAIR_RESTORED:
		return FS_REPAIR_RESTORED;
	case FS_EVENT_REPAIR_FAILED:
		return FS_REPAIR_FAILED;
	case FS_EVENT_REPAIR_VERIFIED:
		return FS_REPAIR_VERIFIED;
	case FS_EVENT_REPAIR_NOT_DONE:
		return repair->state_before;
	default:
		return FS_REPAIR_CLOSED;
	}
}

static void take_step(struct fs_repair *repair, struct fs_repair_step *step)
{
	enum fs_repair_state state = state_after(repair, step->kind);

	repair->is_void = step->kind == FS_EVENT_REPAIR_NOT_DONE && state == FS_REPAIR_CLOSED;
	repair->state_before = repair->state;
	repair->state = state;
	repair->finished_ms = fs_repair_is_active(repair) ? 0 : repair->finished_ms ?: step->time_ms;
	repair->is_settled = repair->is_wound_up = false;
	if (repair->last_step)
		repair->last_step->next = step;
	else
		repair->steps = step;
	repair->last_step = step;
}

int fs_repairs_take(struct fs_repairs *repairs, const struct fs_event *record)
{
	enum fs_event_kind kind = fs_event_kind_find(record->kind);
	uint64_t number = fs_event_count(record->details, "repair");
	fs_id id = fs_map_get(&repairs->by_number, number);

	repairs->last_record = record->id;
	if (!fs_event_is_of_repair(kind) || !number || !record->place_count)
		return 0;
	struct fs_repair_step *step = FS_NEW(&repairs->arena, struct fs_repair_step, 1);

	if (!step || (id == FS_NONE && !FS_APPEND(repairs->items, repairs->count)))
		return -ENOMEM;
	struct fs_repair *repair = &repairs->items[id == FS_NONE ? repairs->count - 1 : id];

	if (id == FS_NONE)
		*repair = (struct fs_repair){ number, record->id, FS_REPAIR_CLOSED,
					      FS_REPAIR_CLOSED, .note = "" };
	put(repairs, &repairs->by_number, number, repair);
	repairs->last_number = FS_MAX(repairs->last_number, number);
	*step = (struct fs_repair_step){ kind, record->time_ms,
					 keep(repairs, record->summary) ?: "" };
	take_step(repair, step);
	take_ends(repairs, repair, record);
	take_faults(repairs, repair, record->details);
	if (record->key && *record->key)
		repair->note = keep(repairs, record->key) ?: "";
	if (kind == FS_EVENT_REPAIR_VERIFIED)
		take_pass(repairs, repair, record);
	return repairs->arena.failed ? -ENOMEM : 0;
}

void fs_repairs_settle(struct fs_repairs *repairs, int64_t until_ms)
{
	fs_for_each_repair(repair, repairs)
		repair->is_settled = repair->last_step->time_ms <= until_ms;
}

void fs_repairs_free(struct fs_repairs *repairs)
{
	free(repairs->items);
	fs_map_free(&repairs->by_number);
	fs_map_free(&repairs->by_port);
	fs_map_free(&repairs->by_serial);
	fs_map_free(&repairs->passed_by_port);
	fs_arena_free(&repairs->arena);
	*repairs = (struct fs_repairs){ 0 };
}

const struct fs_repair *fs_repairs_find(const struct fs_repairs *repairs, uint64_t number)
{
	fs_id id = repairs ? fs_map_get(&repairs->by_number, number) : FS_NONE;

	return id == FS_NONE ? NULL : &repairs->items[id];
}

const struct fs_repair *fs_repairs_at(const struct fs_repairs *repairs, uint64_t guid,
				      unsigned port)
{
	fs_id id = repairs ? fs_map_get(&repairs->by_port, fs_port_key(guid, port)) : FS_NONE;

	/* The latest may have come to nothing, or may have another far end by now. */
	for (; id != FS_NONE; id = id ? id - 1 : FS_NONE)
		if (!repairs->items[id].is_void &&
		    fs_repair_has_end(&repairs->items[id], guid, port))
			return &repairs->items[id];
	return NULL;
}

const struct fs_old_counts *fs_repair_old_counts(const struct fs_repairs *repairs,
						 const struct fs_repair *repair, int side)
{
	const struct fs_event_place *end = &repair->ends[side];

	if (!repair->passed_ms ||
	    fs_map_get(&repairs->passed_by_port, fs_port_key(end->guid, end->port)) !=
		    (fs_id)(repair - repairs->items))
		return NULL;
	return &repair->old[side];
}

const struct fs_port *fs_repair_port(const struct fs_fabric *f, const struct fs_event_place *end)
{
	fs_id node = end->guid && end->port ? fs_fabric_node(f, end->guid) : FS_NONE;

	return node == FS_NONE ? NULL : fs_node_port(f, node, end->port);
}

static const struct fs_port *either_port(const struct fs_fabric *f, const struct fs_repair *repair)
{
	return fs_repair_port(f, &repair->ends[0]) ?: fs_repair_port(f, &repair->ends[1]);
}

bool fs_repair_has_link(const struct fs_fabric *f, const struct fs_repair *repair)
{
	const struct fs_port *port = either_port(f, repair);

	return port && (port->peer != FS_NONE || port->state > FS_DOWN);
}

bool fs_repair_lost_isolation(const struct fs_fabric *f, const struct fs_repair *repair)
{
	const struct fs_port *port = fs_repair_port(f, &repair->ends[0]);
	bool is_enabled = port && port->phys_state && port->phys_state != FS_PHYS_DISABLED;

	return repair->state <= FS_REPAIR_ISOLATED && repair->is_settled &&
	       (is_enabled || fs_repair_has_link(f, repair));
}

bool fs_repair_explains_loss(const struct fs_fabric *f, const struct fs_repair *repair)
{
	if (!fs_repair_is_active(repair) || !either_port(f, repair) ||
	    fs_repair_has_link(f, repair))
		return false;
	return fs_repair_is_isolated(repair) ||
	       (repair->state == FS_REPAIR_RESTORED &&
		fs_reading_ms(f->time) < repair->last_step->time_ms + TRAINING_MS);
}

static bool may_be_repeat(const struct fs_repairs *repairs, const struct fs_repair *link)
{
	for (unsigned i = 0; i < link->serial_count; i++)
		if (fs_map_get(&repairs->by_serial, fs_hash_string(link->serials[i])) != FS_NONE)
			return true;
	return fs_repairs_at(repairs, link->ends[0].guid, link->ends[0].port) ||
	       fs_repairs_at(repairs, link->ends[1].guid, link->ends[1].port);
}

struct fs_repeat fs_repairs_repeat(const struct fs_repairs *repairs, const struct fs_repair *link)
{
	int64_t before_ms = link->steps ? link->steps->time_ms : INT64_MAX;
	struct fs_repeat repeat = { 0 };

	if (!repairs || !may_be_repeat(repairs, link))
		return repeat;
	fs_for_each_repair(other, repairs) {
		/* Both links of a twin-port module are repaired together, under one serial. */
		if (other == link || other->is_void || !other->finished_ms ||
		    other->finished_ms > before_ms)
			continue;
		bool at_port = fs_repair_has_end(other, link->ends[0].guid, link->ends[0].port) ||
			       fs_repair_has_end(other, link->ends[1].guid, link->ends[1].port);
		const char *serial = NULL;

		for (unsigned i = 0; !serial && i < link->serial_count; i++)
			serial = has_serial(other, link->serials[i]) ? link->serials[i] : NULL;
		repeat.at_port += at_port;
		repeat.of_cable += serial != NULL;
		repeat.serial = serial ?: repeat.serial;
		if (at_port || serial)
			repeat.last = other;
	}
	return repeat;
}

const char *fs_repeat_words(struct fs_arena *arena, const struct fs_repeat *repeat)
{
	const struct fs_repair *last = repeat->last;
	const char *port = "", *cable = "";

	if (!last)
		return "";
	if (repeat->at_port)
		port = fs_arena_printf(arena, "this port has had %u repair%s", repeat->at_port,
				       fs_plural(repeat->at_port));
	if (repeat->of_cable)
		cable = fs_arena_printf(arena, "%scable %s has had %u repair%s",
					repeat->at_port ? " and " : "", repeat->serial,
					repeat->of_cable, fs_plural(repeat->of_cable));
	return fs_arena_printf(arena,
			       "a repeat: %s%s before; the last was repair %" PRIu64
			       " of %s, finished %s%s%s",
			       port ?: "", cable ?: "", last->number,
			       fs_repair_link_name(arena, last->ends),
			       fs_time_local(last->finished_ms).text, *last->note ? ": " : "",
			       last->note)
		       ?: "";
}

const char *fs_repair_end_name(struct fs_arena *arena, const struct fs_event_place *end)
{
	const char *name = fs_printed_text(arena, end->node) ?: "";

	if (fs_name_is_factory(end->node))
		name = fs_arena_printf(arena, "%s 0x%016" PRIx64, end->host ? "adapter" : "switch",
				       end->guid)
			       ?: "";
	if (end->host && end->port == 1)
		return name;
	return fs_arena_printf(arena, "%s port %u", name, end->port) ?: "";
}

const char *fs_repair_link_name(struct fs_arena *arena, const struct fs_event_place ends[2])
{
	bool host_first = ends[1].host;

	if (!ends[1].guid)
		return fs_repair_end_name(arena, &ends[0]);
	return fs_arena_printf(arena, "%s to %s", fs_repair_end_name(arena, &ends[host_first]),
			       fs_repair_end_name(arena, &ends[!host_first]))
		       ?: "";
}

/* The life of an alarm: raised, changed, ended, resumed and cleared. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "check/open_alarms.h"
#include "finding/triage.h"
#include "perfmgr/alarms/private.h"
#include "shape/naming.h"
#include "util/array.h"

enum { MASS_EVIDENCE = 20, LINK_ENDS = 2 };

static bool is_of_counters(const struct fs_alarm *alarm)
{
	return alarm->kind < FS_KIND_COUNT && fs_kinds[alarm->kind].source == FS_FROM_COUNTERS;
}

/* Either end of a link may count its faults, so the places of such an alarm can vary. */
static bool is_of_one_links_counters(const struct fs_alarm *alarm)
{
	return is_of_counters(alarm) && alarm->port_count <= LINK_ENDS;
}

/* A key names only the first place, so a lost switch has the key of its first lost link. */
static bool is_same_fault(const struct fs_alarm *alarm, const struct fs_finding *finding)
{
	uint64_t had = 0, has = 0; /* sums of hashes, which do not depend on the order */

	if (is_of_one_links_counters(alarm) && finding->place_count <= LINK_ENDS)
		return true;
	if (alarm->port_count != finding->place_count)
		return false;
	for (uint32_t p = 0; p < alarm->port_count; p++) {
		had += fs_hash_string(alarm->ports[p].key);
		has += fs_hash_string(fs_finding_place_key(finding, &finding->places[p]).text);
	}
	return had == has;
}

/*
 * A fault that has ended resumes only as itself: a host that was off has not, when it loses one
 * rail later. Alarms that hold come last, so that they win a place.
 */
static void index_alarms(struct fs_alarms *alarms)
{
	fs_map_free(&alarms->by_key);
	fs_map_free(&alarms->by_port_key);
	for (int holding = 0; holding < 2; holding++) {
		for (fs_id i = 0; i < alarms->count; i++) {
			struct fs_alarm *alarm = &alarms->items[i];
			bool has_places = holding || is_of_one_links_counters(alarm);

			if ((alarm->ended_ms == 0) != holding)
				continue;
			alarm->is_claimed = alarm->holds = alarm->is_silenced = false;
			alarm->is_waited_for = alarm->is_superseded = false;
			alarm->absorbed_by = 0;
			alarm->doubt = NULL;
			alarms->failed |=
				fs_map_put(&alarms->by_key, fs_hash_string(alarm->key), i) != 0;
			for (uint32_t p = 0; has_places && p < alarm->port_count; p++)
				alarms->failed |=
					fs_map_put(&alarms->by_port_key,
						   fs_hash_string(alarm->ports[p].key), i) != 0;
		}
	}
}

/* With `index` FS_NONE, by the key of the finding as a whole. NULL if there is none. */
static struct fs_alarm *alarm_at(const struct fs_alarms *alarms, const struct fs_finding *finding,
				 fs_id index)
{
	fs_id id = index == FS_NONE
			   ? fs_map_get(&alarms->by_key, fs_hash_string(finding->key))
			   : fs_map_get(&alarms->by_port_key,
					fs_hash_string(fs_finding_place_key(finding,
									    &finding->places[index])
							       .text));

	return id == FS_NONE ? NULL : &alarms->items[id];
}

static void resume(struct fs_alarm *alarm, const struct fs_sweep *sweep)
{
	alarm->ended_ms = alarm->acked_ms = 0;
	alarm->since_ms = sweep->time_ms;
	/* Hooks hear of the 2nd, 4th, 8th... time, so that a flapping link does not crowd them. */
	alarm->event = alarm->count & (alarm->count - 1) ? "resumed" : "changed";
}

static void mark_changed(struct fs_alarm *alarm)
{
	if (!alarm->event || strcmp(alarm->event, "raised") != 0)
		alarm->event = "changed";
	alarm->acked_ms = 0;
}

static void refresh(struct fs_alarms *alarms, struct fs_alarm *alarm,
		    const struct fs_finding *finding, enum fs_evidence evidence,
		    const struct fs_sweep *sweep)
{
	bool has_ended = alarm->ended_ms, keeps_worst = alarm->is_mass || is_of_counters(alarm);

	if (alarm->seen_clock_ms != sweep->clock_ms)
		alarm->count += evidence == FS_EVIDENCE_NEW || has_ended || !alarm->count;
	if (has_ended)
		resume(alarm, sweep);
	if (finding->severity > alarm->severity)
		mark_changed(alarm);
	alarm->severity =
		keeps_worst ? FS_MAX(alarm->severity, finding->severity) : finding->severity;
	/* One member of a mass alarm does not speak for all, unless the others have ended. */
	alarm->is_mass &= !has_ended;
	if (fs_alarm_take_places(alarms, alarm, finding))
		mark_changed(alarm);
	if (!alarm->is_mass)
		fs_alarm_describe(alarms, alarm, finding);
	alarm->last_ms = sweep->time_ms;
	alarm->active_clock_ms = alarm->seen_clock_ms = sweep->clock_ms;
	alarm->is_claimed = alarm->holds = alarm->unsaved = true;
}

static struct fs_alarm *raise_alarm(struct fs_alarms *alarms, const struct fs_finding *finding,
				    const struct fs_sweep *sweep)
{
	struct fs_alarm *alarm = NULL;

	for (uint32_t i = 0; alarms->count >= FS_MAX_ALARMS && i < alarms->count; i++)
		if (alarms->items[i].kind == finding->kind)
			alarm = &alarms->items[i];
	if (alarm) {
		alarm->is_mass = true;
	} else if ((alarm = fs_alarm_add(alarms))) {
		/* Taken from the time, so that a number is not used again after a restart. */
		alarm->id = alarms->last_id = FS_MAX(alarms->last_id + 1, sweep->time_ms);
		alarm->first_ms = alarm->since_ms = sweep->time_ms;
		alarm->event = "raised";
		fs_alarm_describe(alarms, alarm, finding);
	}
	if (alarm)
		refresh(alarms, alarm, finding, FS_EVIDENCE_NEW, sweep);
	return alarm;
}

/* Raises one alarm for `first` and for all after it in its group. */
static void raise_group(struct fs_alarms *alarms, struct fs_newcomer *first,
			const struct fs_newcomer *end, const struct fs_sweep *sweep,
			struct fs_naming *names)
{
	const struct fs_finding *worst = first->finding;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	struct fs_alarm *alarm = raise_alarm(alarms, worst, sweep);
	uint32_t members = 0;

	for (struct fs_newcomer *n = first; alarm && n < end; n++) {
		if (!n->finding || n->group != first->group)
			continue;
		if (members++ < MASS_EVIDENCE)
			fs_alarm_add_line(&text, n->finding->summary);
		alarm->is_mass |= n != first;
		if (n != first)
			fs_alarm_take_places(alarms, alarm, n->finding);
		n->finding = NULL;
	}
	if (members > 1) {
		fs_alarm_set_text(alarms, &alarm->evidence, fs_out_string(&text));
		text.used = 0;
		fs_out_printf(
			&text, "%s; and %u similar fault%s at the same time%s%s", worst->summary,
			members - 1, fs_plural(members - 1), first->hub ? ", all on " : "",
			first->hub ? fs_name_node(names, fs_fabric_node(names->f, first->hub->guid))
				   : "");
		fs_alarm_set_text(alarms, &alarm->summary, fs_out_string(&text));
		fs_alarm_set_text(
			alarms, &alarm->action,
			"Look for one cause before touching a cable: a switch, a power feed, the "
			"subnet manager, or the collector's own link.");
	}
	fs_out_close(&text);
}

/* Notes the alarms that have one of the finding's keys. Returns one that it may speak for. */
static struct fs_alarm *touch(struct fs_alarms *alarms, const struct fs_finding *finding,
			      enum fs_evidence evidence, const struct fs_sweep *sweep)
{
	struct fs_alarm *own = alarm_at(alarms, finding, FS_NONE), *chosen = own;

	for (uint32_t p = 0; p <= finding->place_count; p++) {
		struct fs_alarm *alarm = p ? alarm_at(alarms, finding, p - 1) : own;

		if (!alarm)
			continue;
		alarm->is_silenced |= finding->silenced;
		if (finding->silenced || (alarm->ended_ms && !is_same_fault(alarm, finding)))
			continue;
		if (!chosen && (!alarm->is_claimed || alarm->is_mass))
			chosen = alarm;
		if (alarm->ended_ms)
			continue;
		alarm->holds = true;
		alarm->is_waited_for |= evidence < FS_EVIDENCE_STATE;
		if (chosen && chosen != alarm)
			alarm->absorbed_by = chosen->id;
		if (evidence != FS_EVIDENCE_OLD)
			alarm->active_clock_ms = sweep->clock_ms;
	}
	return chosen;
}

/* A finding that knows less than the alarm did does not overrule it, unless it is worse. */
static bool stands_against(struct fs_alarm *alarm, const struct fs_finding *finding,
			   const struct fs_alarm_update *update)
{
	if (!update->doubt || alarm->ended_ms || alarm->is_mass || alarm->is_claimed ||
	    finding->severity > alarm->severity || finding->place_count > alarm->port_count)
		return false;
	alarm->doubt = update->doubt(update->context, alarm, finding);
	return alarm->is_claimed = alarm->doubt;
}

/* Those that have an alarm of their very key go first, so that no other finding takes it. */
static uint32_t match_findings(struct fs_alarms *alarms, const struct fs_alarm_update *update,
			       struct fs_newcomer *newcomers)
{
	uint32_t count = 0;

	for (int has_own = 1; has_own >= 0; has_own--) {
		for (uint32_t i = 0; i < update->findings->count; i++) {
			const struct fs_finding *finding = update->findings->items[i];

			if (!!alarm_at(alarms, finding, FS_NONE) != has_own)
				continue;
			enum fs_evidence evidence = update->weigh(update->context, finding);

			if (evidence == FS_EVIDENCE_NONE && !finding->silenced)
				continue;
			struct fs_alarm *alarm = touch(alarms, finding, evidence, &update->sweep);

			if (finding->silenced || evidence < FS_EVIDENCE_STATE)
				continue;
			if (!alarm)
				newcomers[count++].finding = finding;
			else if (!stands_against(alarm, finding, update))
				refresh(alarms, alarm, finding, evidence, &update->sweep);
		}
	}
	return count;
}

static void find_silenced(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	for (struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		struct fs_findings list = { 0 };
		struct fs_fault fault = { .kind = a->kind };

		if (a->holds || a->kind == FS_KIND_COUNT)
			continue;
		struct fs_finding *finding = fs_finding_add(&list, &fault);

		/* Two ports are the ends of one link, and a silence need name only one of those. */
		for (uint32_t p = 0; p < a->port_count; p++)
			fs_finding_place(finding,
					 &(struct fs_place){ .node = a->ports[p].node,
							     .guid = a->ports[p].guid,
							     .port = a->ports[p].port,
							     .far_end = p && a->port_count == 2 });
		fs_findings_silence(&list, update->silences, update->silence_count);
		a->is_silenced |= finding && finding->silenced;
		alarms->failed |= list.arena.failed;
		fs_findings_free(&list);
	}
}

static void end(struct fs_alarms *alarms, struct fs_alarm *alarm, const struct fs_sweep *sweep)
{
	const char *past = alarm->kind < FS_KIND_COUNT ? fs_kinds[alarm->kind].past : NULL;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	/* Counts stay in the rules' window for a while after they have stopped. */
	alarm->ended_ms = is_of_counters(alarm) ? alarm->last_ms : sweep->time_ms;
	fs_out_printf(&text, "now over (%s from %s to %s): %s", past ?: "lasted",
		      fs_time_local(alarm->since_ms).text, fs_time_local(alarm->ended_ms).text,
		      alarm->summary);
	fs_alarm_set_text(alarms, &alarm->summary, fs_out_string(&text));
	alarms->failed |= fs_out_close(&text) != 0;
	alarm->event = "ended";
	alarm->unsaved = true;
}

/* Returns false, and keeps it, without memory. */
static bool clear(struct fs_alarms *alarms, struct fs_alarm *alarm)
{
	if (!FS_APPEND(alarms->dropped, alarms->dropped_count))
		return false;
	alarms->dropped[alarms->dropped_count - 1] = alarm->id;
	alarms->announce(alarms->context, alarm, "cleared");
	fs_alarm_release(alarm);
	return true;
}

/* An alarm that has ended gives its key up to another fault, which is then raised as new. */
static void clear_superseded(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	uint32_t kept = 0;
	bool any = false;

	for (uint32_t i = 0; i < update->findings->count; i++) {
		const struct fs_finding *finding = update->findings->items[i];
		struct fs_alarm *alarm = alarm_at(alarms, finding, FS_NONE);

		if (!alarm || !alarm->ended_ms || finding->silenced ||
		    is_same_fault(alarm, finding) ||
		    update->weigh(update->context, finding) < FS_EVIDENCE_STATE)
			continue;
		alarm->is_superseded = any = true;
	}
	if (!any)
		return;
	for (struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		if (a->is_superseded)
			fs_alarm_set_text(alarms, &a->note, "another fault has its key now");
		if (!a->is_superseded || !clear(alarms, a))
			alarms->items[kept++] = *a;
	}
	alarms->count = kept;
	index_alarms(alarms);
}

/* These go first, so that the last word that a hook hears of their ports is that they are bad. */
static void clear_absorbed(struct fs_alarms *alarms)
{
	uint32_t kept = 0;

	for (struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		bool is_absorbed = a->absorbed_by && !a->is_claimed && !a->is_waited_for;
		char note[64];

		if (is_absorbed) {
			snprintf(note, sizeof(note), "now part of alarm %" PRId64, a->absorbed_by);
			fs_alarm_set_text(alarms, &a->note, note);
		}
		if (!is_absorbed || !clear(alarms, a))
			alarms->items[kept++] = *a;
	}
	alarms->count = kept;
}

/* The summary ends with the doubt for as long as there is one. */
static void tell_doubt(struct fs_alarms *alarms, struct fs_alarm *alarm, const char *doubt)
{
	const char *told = strstr(alarm->summary, FS_ALARM_DOUBT);

	if (told && doubt ? !strcmp(told + strlen(FS_ALARM_DOUBT), doubt) : !told && !doubt)
		return;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_out_bytes(&text, alarm->summary,
		     told ? (size_t)(told - alarm->summary) : strlen(alarm->summary));
	if (doubt)
		fs_out_printf(&text, FS_ALARM_DOUBT "%s", doubt);
	fs_alarm_set_text(alarms, &alarm->summary, fs_out_string(&text));
	alarms->failed |= fs_out_close(&text) != 0;
	alarm->unsaved = true;
}

static void conclude(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	uint32_t kept = 0;

	for (struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		bool is_blind = !a->ended_ms && update->is_blind(update->context, a);
		bool is_silenced = a->is_silenced && !a->holds;

		if (is_blind)
			a->active_clock_ms = update->sweep.clock_ms;
		bool is_quiet =
			update->sweep.clock_ms - a->active_clock_ms >= (int64_t)update->quiet_ms;

		if (is_blind && !a->is_claimed && update->doubt)
			a->doubt = update->doubt(update->context, a, NULL);
		tell_doubt(alarms, a, a->doubt);
		if (!a->ended_ms && !is_silenced && (is_quiet || (!a->holds && !is_blind)))
			end(alarms, a, &update->sweep);
		if (a->event)
			alarms->announce(alarms->context, a, a->event);
		a->event = NULL;
		if (is_silenced)
			fs_alarm_set_text(alarms, &a->note, "silenced");
		if (!(is_quiet || is_silenced) || !clear(alarms, a))
			alarms->items[kept++] = *a;
	}
	alarms->count = kept;
}

int fs_alarms_update(struct fs_alarms *alarms, const struct fs_alarm_update *update)
{
	struct fs_newcomer *newcomers = calloc(update->findings->count + 1, sizeof(*newcomers));
	struct fs_naming names = { .f = update->remembered };

	if (!newcomers)
		return -ENOMEM;
	alarms->failed = false;
	index_alarms(alarms);
	clear_superseded(alarms, update);
	uint32_t count = match_findings(alarms, update, newcomers);

	fs_newcomers_group(alarms, newcomers, count, update->remembered);
	for (uint32_t i = 0; i < count; i++)
		if (newcomers[i].finding)
			raise_group(alarms, &newcomers[i], newcomers + count, &update->sweep,
				    &names);
	alarms->failed |= fs_naming_free(&names) != 0;
	free(newcomers);
	if (update->silence_count)
		find_silenced(alarms, update);
	clear_absorbed(alarms);
	conclude(alarms, update);
	return alarms->failed ? -ENOMEM : 0;
}

struct fs_alarm *fs_alarms_find(const struct fs_alarms *alarms, int64_t id)
{
	for (uint32_t i = 0; i < alarms->count; i++)
		if (alarms->items[i].id == id)
			return &alarms->items[i];
	return NULL;
}

void fs_alarms_acknowledge(struct fs_alarms *alarms, struct fs_alarm *alarm, const char *note,
			   int64_t time_ms)
{
	alarm->acked_ms = time_ms;
	alarm->unsaved = true;
	fs_alarm_set_text(alarms, &alarm->note, note);
	alarms->announce(alarms->context, alarm, "acknowledged");
}

void fs_alarms_close(struct fs_alarms *alarms, struct fs_alarm *alarm, const char *note)
{
	fs_alarm_set_text(alarms, &alarm->note, *note ? note : "closed at the console");
	if (!clear(alarms, alarm))
		return;
	alarms->count--;
	memmove(alarm, alarm + 1, (alarms->items + alarms->count - alarm) * sizeof(*alarm));
}

void fs_alarms_free(struct fs_alarms *alarms)
{
	for (uint32_t i = 0; i < alarms->count; i++)
		fs_alarm_release(&alarms->items[i]);
	free(alarms->items);
	free(alarms->dropped);
	fs_map_free(&alarms->by_key);
	fs_map_free(&alarms->by_port_key);
	*alarms = (struct fs_alarms){ 0 };
}

#include "perfmgr/repairs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"

static fs_id slot_of(const struct fs_port_list *port_list, const struct fs_event_place *end)
{
	return fs_port_list_find(port_list, end->guid, end->port);
}

/* A pass is taken into account at the port's first reading after it, and only then. */
void fs_repairs_resume(struct fs_repairs *repairs, const struct fs_port_list *port_list,
		       const struct fs_replay *saved)
{
	fs_for_each_repair(repair, repairs) {
		for (int side = 0; side < 2; side++) {
			fs_id slot = slot_of(port_list, &repair->ends[side]);
			int64_t read_ms =
				fs_totals_get(&saved->totals, FS_COLUMN_LAST_READ, slot) * 1000;

			repair->is_excused[side] =
				fs_totals_known(&saved->totals, slot) &&
				(read_ms ?: saved->sweep.time_ms) > repair->passed_ms;
		}
	}
}

uint64_t fs_repairs_doubt(const struct fs_repairs *repairs, const struct fs_fabric *f,
			  struct fs_surveyor *surveyor)
{
	struct fs_doubt *doubts = NULL;
	uint32_t count = 0;

	fs_for_each_repair(repair, repairs) {
		fs_id id = fs_port_at(f, repair->ends[0].guid, repair->ends[0].port);

		if (!repair->is_settled && fs_repair_is_active(repair) && id != FS_NONE &&
		    FS_APPEND(doubts, count))
			doubts[count - 1] = fs_doubt_at(f, &f->ports[id], FS_DOUBT_LINK);
	}
	uint64_t ticket = count ? fs_surveyor_ask(surveyor, doubts, count) : 0;

	free(doubts);
	return ticket;
}

/* What the device has counted since the pass stays, even if no daemon ran meanwhile. */
static void excuse(struct fs_totals *totals, fs_id slot, const struct fs_old_counts *old,
		   unsigned technology)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		if (!fs_counter_can_be_old(id, technology))
			continue;
		unsigned column = fs_column_of(FS_COLUMN_EXCUSED, id);
		uint64_t total = fs_total(totals, slot, id);
		uint64_t reading = fs_totals_counted(totals, slot, id) +
				   fs_totals_get(totals, fs_column_of(FS_COLUMN_OFFSET, id), slot);
		uint64_t fresh = fs_count_since(reading, fs_counter_raw(&old->counters, id));

		if (total - FS_MIN(fresh, total) > fs_totals_get(totals, column, slot))
			fs_totals_set(totals, column, slot, total - fresh);
	}
}

void fs_repairs_excuse(const struct fs_monitored_sweep *c)
{
	fs_for_each_repair(repair, c->repairs) {
		for (int side = 0; side < 2; side++) {
			if (!repair->passed_ms || repair->is_excused[side] ||
			    c->sweep.time_ms <= repair->passed_ms)
				continue;
			const struct fs_old_counts *old =
				fs_repair_old_counts(c->repairs, repair, side);
			fs_id slot = slot_of(c->port_list, &repair->ends[side]);

			if (old && fs_totals_fresh(c->totals, slot))
				excuse(c->totals, slot, old, c->watched->f.technology);
			repair->is_excused[side] = !old || fs_totals_fresh(c->totals, slot);
		}
	}
}

static bool is_all_on(const struct fs_alarm *alarm, const struct fs_repair *repair)
{
	for (uint32_t p = 0; p < alarm->port_count; p++)
		if (!fs_repair_has_end(repair, alarm->ports[p].guid, alarm->ports[p].port))
			return false;
	return alarm->port_count;
}

bool fs_repairs_hold_alarm(const struct fs_repairs *repairs, const struct fs_alarm *alarm)
{
	const struct fs_repair *repair =
		alarm->port_count ? fs_repairs_at(repairs, alarm->ports->guid, alarm->ports->port)
				  : NULL;

	return fs_repair_is_active(repair) && is_all_on(alarm, repair) &&
	       fs_kind_criterion(alarm->kind) == FS_CRITERION_ERRORS;
}

/* Only a pass shows that the link's own faults are over. */
static bool is_dealt_with(const struct fs_alarm *alarm, const struct fs_repair *repair)
{
	if (alarm->first_ms > repair->last_step->time_ms || !is_all_on(alarm, repair))
		return false;
	return alarm->kind == FS_KIND_LINK_UNDER_REPAIR || alarm->kind == FS_KIND_ISOLATION_LOST ||
	       (repair->passed_ms >= alarm->first_ms &&
		fs_kind_criterion(alarm->kind) != FS_CRITERIA);
}

/* Another shard's port is not ours to wait for. */
static bool awaits_reading(const struct fs_monitored_sweep *c, const struct fs_repair *repair)
{
	for (int side = 0; repair->passed_ms && side < 2; side++)
		if (!repair->is_excused[side] &&
		    fs_totals_known(c->totals, slot_of(c->port_list, &repair->ends[side])))
			return true;
	return false;
}

void fs_repairs_wind_up(const struct fs_monitored_sweep *c, struct fs_alarms *alarms)
{
	fs_for_each_repair(repair, c->repairs) {
		if (repair->is_wound_up || fs_repair_is_active(repair) || awaits_reading(c, repair))
			continue;
		char note[80];

		snprintf(note, sizeof(note), "repair %" PRIu64 " %s", repair->number,
			 repair->passed_ms ? "passed its verification" : "was closed");
		repair->is_wound_up = true;
		for (uint32_t i = alarms->count; i--;) {
			struct fs_alarm *alarm = &alarms->items[i];

			if (!is_dealt_with(alarm, repair))
				continue;
			if (!alarm->holds)
				fs_alarms_close(alarms, alarm, note);
			/* The physical layer is read slowly, so its reading may be from before. */
			else if (fs_kind_criterion(alarm->kind) == FS_CRITERION_PHYSICAL)
				repair->is_wound_up = false;
		}
	}
}

/* Whether a finding is news, and whether the lack of one means that a fault is over. */
#include "model/bit_rates.h"
#include "perfmgr/monitor.h"
#include "perfmgr/repairs.h"
#include "source/readings.h"

/* The counters whose growth is news for a finding of this kind. */
static struct fs_counter_set telling_counters(const struct fs_monitored_sweep *c, enum fs_kind kind)
{
	unsigned technology = c->watched->f.technology;
	unsigned kinds = kind == FS_KIND_LINK_FLAPPING	   ? FS_LINK_DOWN
			 : kind == FS_KIND_LINK_ERRORS	   ? FS_LINK_FAULT_KINDS
			 : kind == FS_KIND_PACKETS_DROPPED ? FS_SIDE_EFFECT
							   : 0;
	struct fs_counter_set telling = { 0 };

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		fs_counter_set_put(
			&telling, id,
			fs_counter_kind(id, technology) & kinds && !fs_counter_is_gauge(id) &&
				fs_settings_limit(c->expectation->settings, technology, id) >= 0);
	return telling;
}

static fs_id slot_at(const struct fs_watched *w, uint64_t guid, unsigned num)
{
	fs_id port = fs_port_at(&w->f, guid, num);

	return port == FS_NONE ? FS_NONE : w->slots[port];
}

static bool has_any(const struct fs_counters *counts, const struct fs_counter_set *counters)
{
	fs_for_each_count(count, counts)
		if (count.value && fs_counter_set_has(counters, count.id))
			return true;
	return false;
}

static bool is_stuck(const struct fs_totals *totals, fs_id slot,
		     const struct fs_counter_set *counters)
{
	return fs_counter_sets_overlap(fs_totals_mask(totals, FS_COLUMN_STUCK, slot), counters);
}

/* Such as link quality. */
static bool has_bad_level(const struct fs_monitored_sweep *c, const struct fs_counters *counts)
{
	fs_for_each_count(level, counts) {
		double limit = fs_settings_limit(c->expectation->settings, c->watched->f.technology,
						 level.id);

		if (fs_counter_is_gauge(level.id) && limit >= 0 &&
		    (fs_counter_info[level.id].lower_is_worse ? level.value < limit
							      : level.value > limit))
			return true;
	}
	return false;
}

/* A cable with errors may be slow too, and then its finding holds that symptom as well. */
static bool is_of_a_state(const struct fs_place *place)
{
	char name[32] = "";

	if (!place->key)
		return false;
	memcpy(name, place->key, FS_MIN(strcspn(place->key, ".:"), sizeof(name) - 1));
	enum fs_kind kind = fs_kind_find(name);

	return kind < FS_KIND_COUNT && fs_kinds[kind].source != FS_FROM_COUNTERS;
}

static enum fs_evidence weigh_counts(const struct fs_trial *t, const struct fs_finding *finding)
{
	const struct fs_totals *totals = t->c->totals;
	struct fs_counter_set counters = telling_counters(t->c, finding->kind);
	struct fs_counter_buffer buffer;
	bool holds = false;

	for (const struct fs_place *at = finding->places;
	     at < finding->places + finding->place_count; at++) {
		fs_id slot = slot_at(t->c->watched, at->guid, at->port);

		holds |= is_of_a_state(at);
		if (slot == FS_NONE)
			continue;
		const struct fs_counters *counts = fs_totals_unexcused(totals, slot, &buffer);

		holds |= is_stuck(totals, slot, &counters) ||
			 (finding->kind == FS_KIND_LINK_ERRORS && has_bad_level(t->c, counts));
		/* What a port held at first is told once, when a second reading shows its trend. */
		if ((t->monitor->readings[slot] == 2 && has_any(counts, &counters)) ||
		    has_any(fs_totals_unexcused_growth(totals, &t->monitor->judged, slot, &buffer),
			    &counters))
			return FS_EVIDENCE_NEW;
	}
	return holds ? FS_EVIDENCE_STATE : FS_EVIDENCE_OLD;
}

/* Each shard reads these of its own ports. */
static bool is_of_phy(enum fs_kind kind)
{
	return kind == FS_KIND_LINK_SIGNAL || kind == FS_KIND_LINK_WORSENING ||
	       kind == FS_KIND_CABLE || kind == FS_KIND_TEMPERATURE || kind == FS_KIND_FAN;
}

/* The readings that name the part to repair are still under way. */
static bool awaits_details(const struct fs_monitored_sweep *c, const struct fs_finding *finding)
{
	for (uint32_t i = 0; finding->kind == FS_KIND_LINK_SIGNAL && i < finding->place_count;
	     i++) {
		fs_id slot = slot_at(c->watched, finding->places[i].guid, finding->places[i].port);

		if (fs_phy_watch_awaits(c->phy, slot))
			return true;
	}
	return false;
}

enum fs_evidence fs_trial_weigh(void *trial, const struct fs_finding *finding)
{
	const struct fs_trial *t = trial;
	bool is_of_counters = fs_kinds[finding->kind].source == FS_FROM_COUNTERS;

	/* Of all that is only info, somebody must act on a host that is off, and on a repair. */
	if (finding->severity == FS_INFO && finding->kind != FS_KIND_LINK_UNDER_REPAIR &&
	    (finding->kind != FS_KIND_LINK_MISSING || finding->basis != FS_MEASURED))
		return FS_EVIDENCE_NONE;
	/* Each shard tells of its own counters, and the first of all else. */
	if (t->c->options->shard.index && !is_of_counters && !is_of_phy(finding->kind) &&
	    finding->kind != FS_KIND_INCOMPLETE_INPUT)
		return FS_EVIDENCE_NONE;
	if (finding->kind == FS_KIND_CONGESTION)
		return t->has_new_load ? FS_EVIDENCE_STATE : FS_EVIDENCE_OLD;
	if (is_of_counters)
		return weigh_counts(t, finding);
	if (finding->kind == FS_KIND_CREDIT_LOOP &&
	    t->monitor->verdict.subnets->routing.needs_lanes &&
	    !(t->c->watched->f.content & FS_HAS_QOS))
		return FS_EVIDENCE_YOUNG;
	if (awaits_details(t->c, finding))
		return FS_EVIDENCE_YOUNG;
	return fs_patience_holds_back(&t->monitor->patience, finding) ? FS_EVIDENCE_YOUNG
								      : FS_EVIDENCE_STATE;
}

static bool is_near_a_limit(const struct fs_monitored_sweep *c, const struct fs_port *port)
{
	const struct fs_settings *settings = c->expectation->settings;
	const double own[] = { settings->raw_ber, settings->effective_ber, settings->symbol_ber };
	struct fs_ber_limits limits = fs_ber_limits(&c->watched->f, port);

	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++) {
		double limit = own[kind] > 0 ? own[kind] : limits.mildest[kind];

		if (fs_bit_rate(&c->watched->f, port, kind, limit).value >
		    FS_BER_WARNING_SHARE * limit)
			return true;
	}
	return false;
}

/*
 * A rate that hovers at its limit must not end and resume its alarm with each reading. So a poor
 * signal is over only after two readings without it, and well below the limits.
 */
static bool phy_may_hold(const struct fs_monitored_sweep *c, const struct fs_alarm *alarm,
			 const struct fs_alarm_port *at)
{
	/* A switch's sensors are kept with its first port. */
	fs_id port = fs_port_at(&c->watched->f, at->guid, at->port ?: 1);
	fs_id slot = port == FS_NONE ? FS_NONE : c->watched->slots[port];
	const struct fs_phy_record *r = fs_phy_log_find(&c->phy->log, slot);
	fs_id then = fs_port_at(&c->watched->remembered, at->guid, at->port);

	if (!r || alarm->kind == FS_KIND_LINK_WORSENING)
		return false;
	if (alarm->kind == FS_KIND_FAN || alarm->kind == FS_KIND_TEMPERATURE)
		return r->lost & FS_PHY_SENSORS;
	if (fs_phy_watch_awaits(c->phy, slot))
		return true;
	if (alarm->kind != FS_KIND_LINK_SIGNAL || then == FS_NONE ||
	    c->watched->remembered.ports[then].peer == FS_NONE)
		return false;
	return r->lost & FS_PHY_RATES ||
	       (r->held & FS_PHY_RATES && r->rates_before_ms <= (uint64_t)alarm->seen_clock_ms) ||
	       is_near_a_limit(c, &c->watched->f.ports[port]);
}

bool fs_trial_is_blind(void *trial, const struct fs_alarm *alarm)
{
	const struct fs_trial *t = trial;
	const struct fs_monitored_sweep *c = t->c;

	if (alarm->kind == FS_KIND_COUNT || fs_kinds[alarm->kind].source == FS_FROM_ABSENCE)
		return false;
	if (fs_repairs_hold_alarm(c->repairs, alarm))
		return true;
	if (fs_kind_needs_tables(alarm->kind) &&
	    t->monitor->verdict.subnets->facts.has_unsettled_tables)
		return true;
	if (alarm->kind == FS_KIND_CONGESTION && !t->monitor->load.subnets)
		return true;
	struct fs_counter_set counters = telling_counters(c, alarm->kind);
	bool is_of_counters = !fs_counter_set_is_empty(&counters);

	for (const struct fs_alarm_port *at = alarm->ports; at < alarm->ports + alarm->port_count;
	     at++) {
		fs_id slot = slot_at(c->watched, at->guid, at->port);
		fs_id then = fs_port_at(&c->watched->remembered, at->guid, at->port);
		fs_id now = fs_port_at(&c->watched->f, at->guid, at->port);

		/* These end with the link or node that they are about. */
		if (alarm->kind != FS_KIND_INCOMPLETE_INPUT &&
		    alarm->kind != FS_KIND_SUBNET_MANAGER && then != FS_NONE &&
		    c->watched->missing[then])
			return true;
		if (is_of_counters && (fs_totals_get(c->totals, FS_COLUMN_LAST_READ, slot) ||
				       is_stuck(c->totals, slot, &counters)))
			return true;
		if (is_of_phy(alarm->kind) && phy_may_hold(c, alarm, at))
			return true;
		/* Modules are read slowly, so after a start it is long before each has been. */
		if (alarm->kind == FS_KIND_CABLE && now != FS_NONE &&
		    c->watched->f.ports[now].peer != FS_NONE && at == alarm->ports &&
		    !c->watched->f.ports[now].cable)
			return true;
	}
	return false;
}

/* A part that was only guessed gives way at once to one that is measured. */
static bool blames_another_part(const struct fs_alarm *alarm, const struct fs_finding *finding)
{
	if (!finding || !finding->place_count || !alarm->part ||
	    (alarm->is_part_guessed && finding->part && !finding->is_part_guessed))
		return false;
	return finding->part != alarm->part || finding->is_part_guessed != alarm->is_part_guessed ||
	       (alarm->part == FS_PART_MODULE && finding->places->guid != alarm->ports->guid);
}

const char *fs_trial_doubt(void *trial, const struct fs_alarm *alarm,
			   const struct fs_finding *finding)
{
	const struct fs_monitored_sweep *c = ((const struct fs_trial *)trial)->c;
	bool is_signal = alarm->kind == FS_KIND_LINK_SIGNAL, has_only_old_errors = false;
	unsigned lost = 0;

	if (!is_of_phy(alarm->kind) || alarm->kind == FS_KIND_LINK_WORSENING)
		return NULL;
	for (const struct fs_alarm_port *at = alarm->ports; at < alarm->ports + alarm->port_count;
	     at++) {
		const struct fs_phy_record *r =
			fs_phy_log_find(&c->phy->log, slot_at(c->watched, at->guid, at->port ?: 1));

		if (!r)
			continue;
		lost |= r->lost;
		/* The first period after a change may still hold the errors of the repair itself.
		 */
		has_only_old_errors |= r->held & FS_PHY_RATES &&
				       (r->rates_earlier_ms <= (uint64_t)alarm->seen_clock_ms ||
					(r->lull && (r->lull->ms || r->lull->bits)));
	}
	if (!is_signal && alarm->kind != FS_KIND_CABLE)
		return !finding && lost & FS_PHY_SENSORS ? "the sensors can no longer be read"
							 : NULL;
	bool is_milder = !finding || finding->severity < alarm->severity;
	bool is_moved = blames_another_part(alarm, finding);

	if (is_signal && lost & FS_PHY_RATES)
		return "the bit error rates can no longer be read";
	if (is_signal && finding && is_milder && lost & FS_PHY_RETRANSMISSIONS)
		return "the retransmissions can no longer be read";
	if ((is_signal ? is_moved : is_milder) && lost & FS_PHY_MODULE)
		return "the module can no longer be read";
	/* Errors from before a fibre was cleaned, beside its good light, would blame the module. */
	if (is_signal && is_moved && has_only_old_errors)
		return "the modules' readings have changed, and the errors may have stopped";
	return NULL;
}

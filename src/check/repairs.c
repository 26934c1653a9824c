#include <stdlib.h>

#include "check/rule.h"
#include "history/phy_trend.h"
#include "util/array.h"

enum fs_criterion fs_kind_criterion(enum fs_kind kind)
{
	switch (kind) {
	case FS_KIND_LINK_INACTIVE:
	case FS_KIND_LINK_MISSING:
	case FS_KIND_LINK_MTU:
	case FS_KIND_LINK_VL:
		return FS_CRITERION_STATE;
	case FS_KIND_LINK_SLOW:
		return FS_CRITERION_RATE;
	case FS_KIND_HOST_REBOOTS:
	case FS_KIND_LINK_ERRORS:
	case FS_KIND_LINK_FLAPPING:
		return FS_CRITERION_ERRORS;
	case FS_KIND_CABLE:
	case FS_KIND_LINK_SIGNAL:
	case FS_KIND_LINK_WORSENING:
		return FS_CRITERION_PHYSICAL;
	case FS_KIND_LINK_UNPLANNED:
	case FS_KIND_MISWIRED:
		return FS_CRITERION_PLAN;
	default:
		return FS_CRITERIA;
	}
}

bool fs_finding_awaits_hands(const struct fs_finding *finding)
{
	static const char name[] = "repair_state";
	const struct fs_measurement *state =
		fs_measurement_find(finding->measurements, name, strlen(name));

	return finding->kind == FS_KIND_LINK_UNDER_REPAIR && state &&
	       !strcmp(state->value.words, fs_repair_state_name(FS_REPAIR_ISOLATED));
}

struct fs_hidden_port {
	fs_id id;
	struct fs_port port;
};

static void hide(struct fs_check *c, struct fs_hidden_counts *hidden, fs_id id,
		 const struct fs_old_counts *old, int64_t passed_ms, bool counters_too)
{
	struct fs_hidden_port *saved = FS_APPEND(hidden->ports, hidden->count);
	struct fs_port *port = &c->f->ports[id];

	c->arena->failed |= !saved;
	if (!saved)
		return;
	*saved = (struct fs_hidden_port){ id, *port };
	if (counters_too)
		fs_discount_counters(c->f, port, old, c->arena);
	fs_discount_phy(c->f, port, old, c->arena);
	/* A trend rests on so many hours, and tells of the old parts until those have passed. */
	if (fs_reading_ms(c->f->time) <
	    passed_ms + FS_TREND_HOURS * (int64_t)(FS_HOUR / FS_MILLISECOND))
		port->phy_trend = NULL;
}

void fs_hide_old_counts(struct fs_check *c, struct fs_hidden_counts *hidden, bool counters_too)
{
	*hidden = (struct fs_hidden_counts){ 0 };
	fs_for_each_repair(repair, c->facts->repairs) {
		for (int side = 0; side < 2; side++) {
			const struct fs_old_counts *old =
				fs_repair_old_counts(c->facts->repairs, repair, side);
			fs_id id =
				fs_port_at(c->f, repair->ends[side].guid, repair->ends[side].port);

			if (old && id != FS_NONE)
				hide(c, hidden, id, old, repair->passed_ms, counters_too);
		}
	}
}

void fs_show_old_counts(const struct fs_check *c, struct fs_hidden_counts *hidden)
{
	while (hidden->count) {
		const struct fs_hidden_port *saved = &hidden->ports[--hidden->count];
		struct fs_port *port = &c->f->ports[saved->id];

		port->counters = saved->port.counters;
		port->bit_errors = saved->port.bit_errors;
		port->bit_counts = saved->port.bit_counts;
		port->bit_growth = saved->port.bit_growth;
		port->phy = saved->port.phy;
		port->phy_trend = saved->port.phy_trend;
	}
	free(hidden->ports);
}

static bool is_out_for_repair(const struct fs_check *c, const struct fs_place *place)
{
	const struct fs_repair *repair = fs_repairs_at(c->facts->repairs, place->guid, place->port);

	/* The far end may have been given another cable meanwhile. */
	return repair && fs_repair_explains_loss(c->f, repair) &&
	       (place->port_id == FS_NONE || c->f->ports[place->port_id].peer == FS_NONE);
}

void fs_withdraw_under_repair(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		uint32_t out = 0;

		if (finding->subnet != c->subnet ||
		    (fs_kind_criterion(finding->kind) == FS_CRITERIA &&
		     finding->kind != FS_KIND_PACKETS_DROPPED &&
		     finding->kind != FS_KIND_PORT_STATE))
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			out += is_out_for_repair(c, &finding->places[p]);
		/* A plan may know the far end of a lost link by its name alone. */
		finding->withdrawn |= out && (out == finding->place_count || finding->lost);
	}
}

void fs_check_note_repeat(struct fs_check *c, struct fs_finding *finding,
			  const struct fs_repeat *repeat)
{
	const char *words = fs_repeat_words(c->arena, repeat);

	if (!finding || !repeat->last)
		return;
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "port_repairs", repeat->at_port);
	FS_MEASURE(finding, "cable_repairs", repeat->of_cable);
	/* A finding that was made from an alarm has the line already. */
	for (uint32_t i = 0; i < finding->evidence_count; i++)
		if (!strcmp(finding->evidence[i], words))
			return;
	fs_finding_evidence(finding, "%s", words);
}

/* False if the finding is about more than two ports. Several symptoms may repeat those two. */
static bool take_link(struct fs_repair *link, const struct fs_finding *finding)
{
	unsigned count = 0;

	for (const struct fs_place *at = finding->places;
	     at < finding->places + finding->place_count; at++) {
		fs_repair_add_serial(link, at->cable_serial);
		if (fs_repair_has_end(link, at->guid, at->port))
			continue;
		if (count == 2)
			return false;
		link->ends[count++] = (struct fs_event_place){ at->guid, at->port };
	}
	return count;
}

void fs_note_repeats(struct fs_check *c)
{
	for (uint32_t i = 0; c->facts->repairs && i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];
		struct fs_repair link = { 0 };

		if (finding->subnet != c->subnet || finding->severity == FS_INFO ||
		    fs_kind_criterion(finding->kind) == FS_CRITERIA || !take_link(&link, finding))
			continue;
		struct fs_repeat repeat = fs_repairs_repeat(c->facts->repairs, &link);

		fs_check_note_repeat(c, finding, &repeat);
	}
}

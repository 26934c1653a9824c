/* Error counters, link-downs, link quality and bit error rates, with both ends judged together. */
#include <math.h>

#include "check/check.h"

/* A count this many times its limit is critical. */
enum { CRITICAL_FACTOR = 100 };

struct judge {
	struct fs_check *c;
	const double *limits;
	bool reboots_are_common;
	struct fs_check_class reboots, side_effects;
	uint64_t limited; /* a bit for each counter that has a limit */
};

struct verdict {
	double badness; /* 0 if nothing is wrong */
	bool critical, growing, flapping;
	bool once; /* its one new link-down is all that makes it `flapping` */
};

bool fs_check_is_side_effect(const struct fs_fabric *f, enum fs_counter id)
{
	if (id == FS_XMIT_CONSTRAINT_ERRORS || id == FS_RCV_CONSTRAINT_ERRORS)
		return f->technology == FS_INFINIBAND;
	return id == FS_RCV_REMOTE_PHYSICAL_ERRORS || id == FS_RCV_SWITCH_RELAY_ERRORS ||
	       id == FS_XMIT_DISCARDS || id == FS_VL15_DROPPED || !fs_counter_info[id].is_error;
}

static const struct fs_counters *totals(const struct judge *j, const struct fs_port *port)
{
	return port && !j->c->growth_only ? port->counters : NULL;
}

static const struct fs_counters *growth(const struct fs_port *port)
{
	return port ? port->growth : NULL;
}

/* The errors that the accepted bit error rate explains during the period. */
static double allowance(const struct judge *j, const struct fs_port *port, enum fs_counter id)
{
	const struct fs_fabric *f = j->c->f;
	double gbps = fs_width_lanes(port->width_active) *
		      fs_lane_signal_gbps(f->technology, port->speed_active);

	return id == FS_SYMBOL_ERRORS
		       ? floor(gbps * 1e6 * f->growth_ms * j->c->settings->bit_error_rate)
		       : 0;
}

static bool grows(const struct judge *j, const struct fs_port *port, enum fs_counter id)
{
	return fs_counter_value(port->growth, id) > allowance(j, port, id);
}

static bool is_stuck(const struct judge *j, const struct fs_port *port, enum fs_counter id)
{
	return fs_counter_reading(totals(j, port), id) == FS_AT_LEAST ||
	       fs_counter_reading(port->growth, id) == FS_AT_LEAST;
}

static bool at_fault(const struct judge *j, const struct fs_port *port, enum fs_counter id)
{
	return j->limits[id] >= 0 &&
	       (fs_counter_value(totals(j, port), id) > j->limits[id] || is_stuck(j, port, id) ||
		fs_counter_reading(totals(j, port), id) == FS_IMPLAUSIBLE ||
		(fs_check_is_side_effect(j->c->f, id)
			 ? fs_counter_value(port->growth, id) > j->limits[id]
			 : grows(j, port, id)));
}

/* The counters that have a limit and are not plainly 0: on most ports, none. */
static uint64_t suspects(const struct judge *j, const struct fs_port *port)
{
	const struct fs_counters *sets[] = { totals(j, port), port->growth };
	uint64_t mask = 0;

	for (size_t i = 0; i < FS_COUNT(sets); i++) {
		fs_for_each_bit(id, sets[i] ? sets[i]->known & j->limited : 0)
			mask |= sets[i]->value[id] ? FS_BIT(id) : 0;
		mask |= sets[i] ? sets[i]->saturated & j->limited : 0;
	}
	return mask;
}

static void add_badness(struct verdict *v, double badness)
{
	v->badness = fmax(v->badness, badness) + fmin(v->badness, badness) / 4;
}

static double error_rate(const struct fs_port *port)
{
	const struct fs_bit_errors *rates = port->bit_errors;

	if (!rates)
		return -1;
	return rates->symbol >= 0 && (port->speed_active >= FS_HDR || rates->effective < 0)
		       ? rates->symbol
		       : rates->effective;
}

/* Above any limit if it is not known. */
static uint64_t quality(const struct judge *j, const struct fs_port *port)
{
	const struct fs_counters *counters = totals(j, port) ?: port->growth;

	/* A port with no link reports quality 0. */
	if (port->peer == FS_NONE && j->c->f->content & FS_HAS_TOPOLOGY)
		return UINT32_MAX;
	return fs_counter_reading(counters, FS_LINK_QUALITY) ? counters->value[FS_LINK_QUALITY]
							     : UINT32_MAX;
}

static void judge_errors(const struct judge *j, const struct fs_port *port, struct verdict *v)
{
	const struct fs_settings *settings = j->c->settings;

	fs_for_each_bit(id, suspects(j, port)) {
		if (id == FS_LINK_DOWNED || !at_fault(j, port, id) ||
		    fs_check_is_side_effect(j->c->f, id))
			continue;
		double count = fmax(fs_counter_value(totals(j, port), id),
				    fs_counter_value(port->growth, id));
		double ratio = count / fmax(j->limits[id], 1);
		bool growing = grows(j, port, id);
		bool known_still = fs_counter_reading(port->growth, id) == FS_EXACT && !growing &&
				   j->c->f->growth_ms;

		add_badness(v, 1 + log10(1 + ratio) + is_stuck(j, port, id) + 2 * growing);
		v->growing |= growing;
		v->critical |= (growing && ratio > 1) || (!known_still && ratio >= CRITICAL_FACTOR);
	}
	if (quality(j, port) < settings->link_quality) {
		add_badness(v, 2 + settings->link_quality - quality(j, port));
		v->critical |= quality(j, port) <= 1;
	}
	if (!j->c->growth_only && error_rate(port) > settings->bit_error_rate) {
		add_badness(
			v, fmin(2 + log10(error_rate(port) / fmax(settings->bit_error_rate, 1e-30)),
				8));
		v->critical |= error_rate(port) > CRITICAL_FACTOR * settings->bit_error_rate;
	}
}

/*
 * A host that reboots forgets its own count, so link-downs that only its switch counts are no sign
 * of a bad cable. Omni-Path's limit applies to either end, so there one host that stands out from
 * quiet siblings is reported all the same.
 */
static void judge_downs(struct judge *j, const struct fs_port *port, const struct fs_port *far,
			struct verdict *v)
{
	const struct fs_fabric *f = j->c->f;
	double limit = j->limits[FS_LINK_DOWNED];
	double near_count = fs_counter_value(totals(j, port), FS_LINK_DOWNED),
	       far_count = fs_counter_value(totals(j, far), FS_LINK_DOWNED);
	double near_new = fs_counter_value(growth(port), FS_LINK_DOWNED),
	       far_new = fs_counter_value(growth(far), FS_LINK_DOWNED);
	bool to_host = far && !fs_port_on_switch(f, port) && fs_port_on_switch(f, far);
	bool near_is_known = fs_counter_reading(totals(j, port), FS_LINK_DOWNED) ||
			     fs_counter_reading(growth(port), FS_LINK_DOWNED);
	double count = fmax(near_count, far_count), fresh = fmax(near_new, far_new);
	bool stuck = is_stuck(j, port, FS_LINK_DOWNED) || (far && is_stuck(j, far, FS_LINK_DOWNED));

	if (limit < 0 || (count <= limit && !fresh && !stuck))
		return;
	if (to_host && near_is_known && near_count <= limit && !near_new && far_new <= limit &&
	    !stuck && (f->technology == FS_INFINIBAND || j->reboots_are_common || count <= limit)) {
		if (!j->c->growth_only)
			fs_check_class_add(j->c, &j->reboots, port,
					   "%s went down %.0f times, which only the switch counts: "
					   "the host rebooted",
					   fs_check_link_name(j->c, port), fmax(count, fresh));
		return;
	}
	if (far && !to_host && f->technology == FS_INFINIBAND && !fresh && !stuck &&
	    near_is_known && fs_counter_reading(totals(j, far), FS_LINK_DOWNED) &&
	    !fmin(near_count, far_count)) {
		fs_check_class_add(
			j->c, &j->reboots, port,
			"%s went down %.0f times, which only one end counts: the other restarted",
			fs_check_link_name(j->c, port), count);
		return;
	}
	bool may_face_host = !j->c->tiers.is_tree || j->c->tiers.of_node[port->node] <= 1;

	if (!far && fs_port_on_switch(f, port) && may_face_host && !fresh && !stuck) {
		fs_check_class_add(j->c, &j->reboots, port,
				   "%s went down %.0f times; with no %s, a host that "
				   "rebooted is the likely cause",
				   fs_check_port_name(j->c, port), count,
				   f->content & FS_HAS_TOPOLOGY ? "link there now" : "topology");
		return;
	}
	bool both = fmin(near_count, far_count) > limit || fmin(near_new, far_new) > 0;

	add_badness(v, 1.5 + log10(1 + count / fmax(limit, 1) + 10 * fresh) + 2 * both);
	v->flapping = true;
	v->once = count <= limit && fresh == 1 && !stuck;
	v->growing |= fresh > 0;
	v->critical |= both && (fresh > 1 || count > 4 * limit);
}

static void describe_counter(struct judge *j, struct fs_out *text, const struct fs_port *port,
			     enum fs_counter id)
{
	const struct fs_counters *counters = totals(j, port) ?: port->growth;
	enum fs_reading reading = fs_counter_reading(counters, id);
	const char *words = fs_counter_info[id].words;

	fs_out_str(text, text->used ? ", " : "");
	if (reading == FS_IMPLAUSIBLE)
		fs_out_printf(text, "an implausible count of %s (%s)", words,
			      fs_grouped(counters->value[id]).text);
	else if (counters == port->growth && reading == FS_AT_LEAST && !counters->value[id])
		fs_out_printf(text, "%s stuck at the maximum", words);
	else
		fs_out_printf(text, "%s%s %s%s", reading == FS_AT_LEAST ? "at least " : "",
			      fs_grouped(counters->value[id]).text, words,
			      reading == FS_AT_LEAST ? " (saturated)" : "");
	if (counters != port->growth && fs_counter_value(port->growth, id))
		fs_out_printf(text, " (%s of them new)", fs_grouped(port->growth->value[id]).text);
}

/* What a port counts, of the side effects or of the rest; "" if nothing. */
static const char *describe_port(struct judge *j, const struct fs_port *port, bool side_effects)
{
	const struct fs_counters *counters = totals(j, port) ?: port->growth;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	for (enum fs_counter id = 0; counters && id < FS_LINK_QUALITY; id++)
		if (fs_check_is_side_effect(j->c->f, id) == side_effects && j->limits[id] >= 0 &&
		    fs_counter_reading(counters, id) &&
		    (side_effects ? at_fault(j, port, id)
				  : counters->value[id] || is_stuck(j, port, id)))
			describe_counter(j, &text, port, id);
	if (!side_effects && quality(j, port) < j->c->settings->link_quality)
		fs_out_printf(&text, "%slink quality %u of 5", text.used ? ", " : "",
			      (unsigned)quality(j, port));
	if (!side_effects && error_rate(port) > j->c->settings->bit_error_rate)
		fs_out_printf(&text, "%sa bit error rate of %.1e", text.used ? ", " : "",
			      error_rate(port));
	const char *copy = fs_arena_strdup(&j->c->arena, fs_out_string(&text));

	j->c->arena.failed |= fs_out_close(&text) != 0;
	return copy ?: "";
}

static bool only_implausible(const struct judge *j, const struct fs_port *port)
{
	for (enum fs_counter id = 0; port && id < FS_COUNTER_COUNT; id++)
		if (at_fault(j, port, id) && id != FS_LINK_DOWNED &&
		    !fs_check_is_side_effect(j->c->f, id) &&
		    fs_counter_reading(totals(j, port), id) != FS_IMPLAUSIBLE)
			return false;
	return !port || (quality(j, port) >= j->c->settings->link_quality &&
			 error_rate(port) <= j->c->settings->bit_error_rate);
}

/* Whether any counter of errors on the link itself was read. `counters` may be NULL. */
static bool has_link_errors_read(const struct fs_fabric *f, const struct fs_counters *counters)
{
	fs_for_each_bit(id, counters ? counters->known : 0)
		if (id < FS_LINK_QUALITY && !fs_check_is_side_effect(f, id))
			return true;
	return false;
}

/* What to say of an end that shows no error. */
static const char *describe_quiet_port(const struct judge *j, const struct fs_port *port)
{
	const struct fs_counters *read = totals(j, port) ?: port->growth;

	if (has_link_errors_read(j->c->f, read))
		return "no errors";
	return read && read->known ? "error counters not read" : "counters not read";
}

/* Whether the port counts errors that were not read again at the end of the period. */
static bool lacks_second_reading(const struct judge *j, const struct fs_port *port)
{
	fs_for_each_bit(id, suspects(j, port))
		if (!fs_check_is_side_effect(j->c->f, id) && !fs_counter_reading(port->growth, id))
			return true;
	return false;
}

static void describe_period(struct judge *j, struct fs_finding *finding, const struct fs_port *port,
			    const struct fs_port *far, bool growing)
{
	struct fs_check *c = j->c;
	double seconds = c->f->growth_ms / 1000.0;
	bool all_read_twice = true;

	for (const struct fs_port *end = port; end; end = end == port ? far : NULL) {
		if (!lacks_second_reading(j, end))
			continue;
		fs_finding_evidence(&c->findings, finding,
				    "the second reading of %s failed, so its counts may be growing",
				    fs_check_port_name(c, end));
		all_read_twice = false;
	}
	if (growing || c->growth_only)
		fs_finding_evidence(&c->findings, finding, "new means within %.3g s", seconds);
	else if (all_read_twice)
		fs_finding_evidence(
			&c->findings, finding,
			"none of these that can still count grew in %.3g s, so they may be old",
			seconds);
}

static void report(struct judge *j, const struct fs_port *port, const struct fs_port *far,
		   const struct verdict *v, bool has_errors)
{
	struct fs_check *c = j->c;
	struct fs_findings *list = &c->findings;
	bool garbage = !v->flapping && only_implausible(j, port) && only_implausible(j, far);
	const char *downs = v->once ? "went down" : "keeps going down";
	const char *trouble = garbage	    ? "has an implausible error count"
			      : !has_errors ? downs
			      : v->flapping ? fs_check_text(c, "has errors and %s", downs)
					    : "has errors";
	bool unlinked = !far && c->f->content & FS_HAS_TOPOLOGY;
	struct fs_finding *finding =
		fs_finding_add(list, has_errors ? "link-errors" : "link-flapping",
			       v->critical && !unlinked ? FS_CRITICAL : FS_WARNING, "%s %s%s",
			       fs_check_link_name(c, port), trouble,
			       v->growing && has_errors ? ", and they are growing" : "");

	for (const struct fs_port *end = port; end; end = end == port ? far : NULL) {
		const char *text = describe_port(j, end, false);

		fs_finding_evidence(list, finding, "%s: %s", fs_check_port_name(c, end),
				    *text ? text : describe_quiet_port(j, end));
	}
	if (unlinked && port->state >= FS_INIT)
		fs_finding_evidence(list, finding, "its link is up, but its far end is not known");
	else if (unlinked)
		fs_finding_evidence(list, finding,
				    "the topology has no link here: it has failed, or the counts "
				    "are from a cable that was pulled");
	if (c->f->growth_ms)
		describe_period(j, finding, port, far, v->growing);
	if (garbage)
		fs_finding_action(list, finding,
				  "No link makes that many errors. Reset the port's counters, and "
				  "check again under load.");
	else if (fs_link_internal(c->f, port))
		fs_finding_action(list, finding,
				  "The link is inside one chassis. Reseat both boards; if it "
				  "recurs, replace one.");
	else
		fs_finding_action(list, finding,
				  "Reseat %s at both ends and clean it; if the counts still grow, "
				  "replace it.",
				  fs_check_cable_name(c, port));
	fs_finding_set_harm(finding, fs_check_harm(c, fmin(v->badness, 10), port));
	fs_check_at_link(c, finding, port);
}

static void judge_link(struct judge *j, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(j->c->f, port);
	struct verdict v = { 0 };

	if (far && fs_port_on_switch(j->c->f, port) && !fs_port_on_switch(j->c->f, far)) {
		far = port;
		port = fs_port_peer(j->c->f, far);
	}
	for (const struct fs_port *end = port; end; end = end == port ? far : NULL) {
		judge_errors(j, end, &v);
		fs_for_each_bit(id, j->c->growth_only ? 0 : suspects(j, end)) {
			if (!fs_check_is_side_effect(j->c->f, id) || !at_fault(j, end, id))
				continue;
			fs_check_class_add(j->c, &j->side_effects, end, "%s: %s",
					   fs_check_port_name(j->c, end),
					   describe_port(j, end, true));
			break;
		}
	}
	bool has_errors = v.badness > 0;

	judge_downs(j, port, far, &v);
	if (v.badness > 0)
		report(j, port, far, &v, has_errors);
}

static bool reboots_are_common(const struct fs_fabric *f)
{
	uint32_t links = 0, downed = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (port->peer == FS_NONE || fs_port_on_switch(f, fs_port_peer(f, port)))
			continue;
		links++;
		downed += fs_counter_value(port->counters, FS_LINK_DOWNED) > 0;
	}
	return downed >= FS_CHECK_CLASS && downed * 2 > links;
}

static void report_unread(struct fs_check *c)
{
	struct fs_check_class unread = { "incomplete-input",
					 FS_WARNING,
					 1,
					 "ports have no counters, so their errors are unknown",
					 "Collect the counters again.",
					 true };
	const struct fs_fabric *f = c->f;
	bool any_counters = false, any_others = false, any_rates = false;
	bool explained = false, noted = false;

	for (uint32_t i = 0; i < f->gap_count; i++) {
		bool of_counters = f->gaps[i].topic == FS_TOPIC_COUNTERS;

		explained |= f->gaps[i].kind == FS_GAP_UNRESPONSIVE || of_counters;
		noted |= f->gaps[i].kind == FS_GAP_NOT_OFFERED && of_counters;
	}
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		bool read = has_link_errors_read(f, port->counters);
		bool has_others = !read && port->counters && port->counters->known;

		any_counters |= read;
		any_others |= has_others;
		any_rates |= port->bit_errors != NULL;
		if (!read && port->peer != FS_NONE && f->content & FS_HAS_COUNTERS && !explained &&
		    !c->unmanaged && fs_port_usable(port))
			fs_check_class_add(c, &unread, port,
					   "%s has no %scounters, so its errors are unknown",
					   fs_check_port_name(c, port), has_others ? "error " : "");
	}
	fs_check_class_end(c, &unread);
	if (!any_counters && !noted)
		fs_findings_not_checked(&c->findings, FS_TOPIC_COUNTERS, "the input has no %s",
					any_others ? "counters of link errors" : "port counters");
	else if (!noted && !(f->content & FS_HAS_COUNTERS))
		fs_findings_not_checked(&c->findings, FS_TOPIC_COUNTERS,
					"the input has the counters of some ports only");
	if (any_counters && !f->growth_ms)
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_ERROR_GROWTH,
			"one reading cannot tell old errors from new; see --interval");
	if (!any_rates)
		fs_findings_not_checked(&c->findings, FS_TOPIC_BIT_ERROR_RATES,
					"the input has none");
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct judge j = {
		c,
		c->settings->counter_limits[f->technology == FS_OMNI_PATH],
		reboots_are_common(f),
		{ "host-reboots", FS_INFO, 1,
		  "links went down, counted at one end only: the hosts or switches at the other "
		  "rebooted",
		  "Nothing, unless they did not reboot.", true },
		{ "packets-dropped", FS_INFO, 2,
		  "ports dropped packets, as happens around faults, reboots and congestion",
		  "Mend the findings above first. If these still grow, look for congestion or a "
		  "wrong P_Key.",
		  true },
	};

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		j.limited |= j.limits[id] >= 0 ? FS_BIT(id) : 0;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		/* The worst links are the likeliest to be down while the topology is read. */
		bool lone = port->peer == FS_NONE && port->num &&
			    (port->counters || port->growth) &&
			    !(c->growth_only && f->content & FS_HAS_TOPOLOGY);

		if (lone || (port->peer != FS_NONE && port->flags & FS_PORT_FROM))
			judge_link(&j, port);
	}
	fs_check_class_end(c, &j.reboots);
	fs_check_class_end(c, &j.side_effects);
	if (!c->growth_only)
		report_unread(c);
}

const struct fs_check_rule fs_check_counters = { run, true };

/* Error counters, link-downs, gauges and bit error rates, with both ends judged together. */
#include <math.h>

#include "check/counter_limits.h"
#include "check/diagnosis.h"
#include "model/bit_rates.h"
#include "model/load.h"

enum {
	CRITICAL_FACTOR = 100,	   /* a count this many times its limit is critical */
	CRITICAL_DOWNS_FACTOR = 4, /* the same for link-downs that both ends count */
	CRITICAL_QUALITY = 1,	   /* on Omni-Path's scale of 0 to 5 */
	WORST_BIT_ERROR_BADNESS = 8,
	WORST_GAUGE_BADNESS = 7,
	ERROR_KINDS = FS_LINK_ERROR | FS_VIOLATION, /* link-downs are judged apart */
};

static const struct fs_fault errors = { .kind = FS_KIND_LINK_ERRORS, .severity = FS_WARNING };
static const struct fs_fault flapping = { .kind = FS_KIND_LINK_FLAPPING, .severity = FS_WARNING };
static const struct fs_fault reboot = {
	.kind = FS_KIND_HOST_REBOOTS,
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 1,
	.action = "If these hosts or switches restarted, no action is needed.",
	.many = "links went down, but only one end counts it: the other end probably restarted",
	.folds_from = 2,
};

static const struct fs_fault intended = {
	.kind = FS_KIND_HOST_REBOOTS,
	.aspect = "intended",
	.severity = FS_INFO,
	.badness = 1,
	.action = "If someone did this on purpose, no action is needed.",
	.many = "links were last ordered down or unplugged",
	.folds_from = 2,
};

/* Both ends of a link, the lower first. The second is NULL for a port without one. */
struct link {
	struct fs_check *c;
	const struct fs_counter_set *gauges; /* those that have a limit */
	const struct fs_port *ends[2];
	const struct fs_port *receiver; /* the end with the worst errors; NULL if none has any */
	double badness;			/* 0 if nothing is wrong */
	bool has_errors, errors_grow, flaps, flaps_now, critical;
	bool may_be_current; /* some sign of the fault was not seen to have stopped */
};

#define for_each_end(end, link)                                    \
	for (const struct fs_port *(end) = (link)->ends[0]; (end); \
	     (end) = (end) == (link)->ends[0] ? (link)->ends[1] : NULL)

/* The worst sign decides, and each further one adds a little. */
static void add_badness(struct link *link, double badness)
{
	link->badness = fmax(link->badness, badness) + fmin(link->badness, badness) / 4;
}

/* The rate after correction; NAN if it is not known. */
static struct fs_bit_rate rate_after_fec(const struct fs_check *c, const struct fs_port *port)
{
	const struct fs_bit_errors *rates = port->bit_errors;
	bool by_symbols = rates && rates->symbol >= 0 &&
			  (port->speed_active >= FS_HDR || rates->effective < 0);

	return fs_bit_rate(c->f, port, by_symbols ? FS_SYMBOL_BER : FS_EFFECTIVE_BER,
			   c->settings->bit_error_rate);
}

/* That rate if it is above its limit; else 0. */
static double excess_rate(const struct fs_check *c, const struct fs_port *port)
{
	if (!port->bit_errors)
		return 0;
	struct fs_bit_rate rate = rate_after_fec(c, port);

	return fs_bit_rate_exceeds(rate, c->settings->bit_error_rate) ? rate.value : 0;
}

/* The readings that the finding shows. */
static const struct fs_counters *shown_counters(const struct fs_port *port)
{
	return port->counters ?: port->growth;
}

/* By how much a gauge, such as link quality, is on the wrong side of its limit; else 0. */
static double gauge_excess(const struct fs_check *c, const struct fs_port *port, enum fs_counter id)
{
	const struct fs_counters *counters = shown_counters(port);

	/* A port with no link reports quality 0. */
	if (!fs_counter_is_known(counters, id) ||
	    (port->peer == FS_NONE && c->f->content & FS_HAS_TOPOLOGY))
		return 0;
	double excess = fs_counter_raw(counters, id) - fs_check_limit(c, id);

	return fmax(fs_counter_info[id].lower_is_worse ? -excess : excess, 0);
}

/* Whether a second reading shows that the counter stands still. A saturated one cannot show it. */
static bool has_stopped(const struct fs_check *c, const struct fs_port *port, enum fs_counter id)
{
	return c->f->growth_ms && fs_counter_reading(port->growth, id) == FS_EXACT &&
	       !fs_check_counter_grows(c, port, id) && !fs_check_counter_is_stuck(port, id);
}

static void judge_counter(struct link *link, const struct fs_port *port, enum fs_counter id)
{
	const struct fs_check *c = link->c;
	double count =
		fmax(fs_counter_value(port->counters, id), fs_counter_value(port->growth, id));
	double ratio = count / fmax(fs_check_limit(c, id), 1);
	bool grows = fs_check_counter_grows(c, port, id);
	bool old = has_stopped(c, port, id);

	add_badness(link, 1 + log10(1 + ratio) + fs_check_counter_is_stuck(port, id) + 2 * grows);
	link->errors_grow |= grows;
	link->may_be_current |= !old;
	link->critical |= (grows && ratio > 1) || (!old && ratio >= CRITICAL_FACTOR);
}

static void judge_errors(struct link *link, const struct fs_port *port)
{
	const struct fs_check *c = link->c;
	const struct fs_settings *settings = c->settings;
	double rate = excess_rate(c, port);
	struct fs_counter_set counting = fs_check_counting(c, port, ERROR_KINDS);

	fs_for_each_counter(id, &counting)
		if (fs_check_counter_at_fault(c, port, id))
			judge_counter(link, port, id);
	fs_for_each_counter(id, link->gauges) {
		double excess = gauge_excess(c, port, id);

		if (!excess)
			continue;
		add_badness(link, fmin(2 + excess, WORST_GAUGE_BADNESS));
		link->may_be_current = true;
		link->critical |= id == FS_LINK_QUALITY &&
				  fs_counter_raw(shown_counters(port), id) <= CRITICAL_QUALITY;
	}
	if (rate) {
		add_badness(link, fmin(2 + log10(rate / settings->bit_error_rate),
				       WORST_BIT_ERROR_BADNESS));
		link->may_be_current = true;
		link->critical |= rate > CRITICAL_FACTOR * settings->bit_error_rate;
	}
}

static void find_errors(struct link *link)
{
	double worst = 0;

	for_each_end(end, link) {
		double before = link->badness;

		judge_errors(link, end);
		/* An end that is no worse than the first adds only a quarter of its own badness. */
		if (link->badness > worst * 1.25 && link->badness > before)
			link->receiver = end;
		worst = link->badness;
	}
	link->has_errors = link->badness > 0;
}

/* One end's link-downs. */
struct downs {
	double total, fresh;
	bool known, stuck, may_grow;
};

static struct downs downs_at(const struct fs_check *c, const struct fs_port *port)
{
	if (!port)
		return (struct downs){ 0 };
	const struct fs_counters *totals = port->counters;
	double fresh = fs_counter_value(port->growth, FS_LINK_DOWNED);
	/* A link that went down once and stays down is missing, whenever that happened. */
	bool lost = fresh == 1 && port->state == FS_DOWN && c->facts->scope == FS_SCOPE_SUBNET;

	return (struct downs){ .total = fs_counter_value(totals, FS_LINK_DOWNED),
			       .fresh = lost ? 0 : fresh,
			       .may_grow = !has_stopped(c, port, FS_LINK_DOWNED),
			       .known = fs_counter_reading(totals, FS_LINK_DOWNED) ||
					fs_counter_reading(port->growth, FS_LINK_DOWNED),
			       .stuck = fs_check_counter_is_stuck(port, FS_LINK_DOWNED) };
}

/* Whether most links to hosts have gone down, as after a restart of the cluster. */
static bool reboots_are_common(const struct fs_fabric *f)
{
	uint32_t links = 0, downed = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (port->peer == FS_NONE || fs_port_on_switch(f, fs_port_peer(f, port)))
			continue;
		links++;
		downed += fs_counter_value(port->counters, FS_LINK_DOWNED) > 0;
	}
	return downed >= FS_MANY && downed > links / 2;
}

/* Its neighbour does not announce itself. */
static bool is_up_without_neighbour(const struct fs_check *c, const struct fs_port *port)
{
	return c->facts->technology->is_read_by_device && port->peer == FS_NONE &&
	       port->state > FS_DOWN;
}

/* For a switch's port whose host does not tell. Hosts reboot about as often as those beside them.
 */
static bool could_be_reboots(const struct fs_check *c, const struct fs_port *port,
			     struct downs downs)
{
	double others = 0, ports = 0;

	fs_for_each_port(other, c->f, fs_port_node(c->f, port)) {
		if (other == port || other->state != FS_ACTIVE ||
		    fs_port_far_switch(c->f, other) != FS_NONE)
			continue;
		others += fs_counter_value(other->counters, FS_LINK_DOWNED);
		ports++;
	}
	return downs.fresh <= 1 &&
	       downs.total <= CRITICAL_DOWNS_FACTOR * fmax(fs_check_limit(c, FS_LINK_DOWNED),
							   fs_share(others, ports));
}

/*
 * A device that restarts forgets its own count, so link-downs that only one end counts are no sign
 * of a bad cable. Returns how the finding says that, or NULL if the cable is in doubt. Where the
 * vendor's limit holds for one end alone, a host that stands out from the others is still reported.
 */
static const char *excuse(const struct link *link, struct downs near, struct downs far, bool common)
{
	const struct fs_check *c = link->c;
	const struct fs_port *port = link->ends[0];
	const struct fs_tiers *tiers = &c->facts->tiers;
	bool strict = c->facts->technology->limits_downs_at_one_end;
	double limit = fs_check_limit(c, FS_LINK_DOWNED);

	if (near.stuck || far.stuck || near.fresh)
		return NULL;
	if (!link->ends[1]) {
		if (!fs_port_on_switch(c->f, port) ||
		    (tiers->is_tree && tiers->of_node[port->node] > 1))
			return NULL;
		if (is_up_without_neighbour(c, port))
			return could_be_reboots(c, port, near) ? ": what is cabled there is not "
								 "known, and may be a host that "
								 "rebooted"
							       : NULL;
		return c->f->content & FS_HAS_TOPOLOGY
			       ? " and has no link now: its host is probably off"
			       : ": its host probably rebooted, but there is no topology to "
				 "confirm it";
	}
	if (!near.known && c->facts->technology->is_read_by_device &&
	    !fs_port_on_switch(c->f, port) && could_be_reboots(c, link->ends[1], far))
		return ": the host's own count is not known, so it may have rebooted";
	if (!near.known)
		return NULL;
	if (!fs_port_on_switch(c->f, port) && fs_port_on_switch(c->f, link->ends[1])) {
		if (near.total > limit || far.fresh > limit ||
		    (strict && !common && far.total > limit))
			return NULL;
		return ", but only the switch counts it: the host probably rebooted";
	}
	if (strict || far.fresh || !far.known || (near.total && far.total))
		return NULL;
	return ", but only one end counts it: the other end probably restarted";
}

/* A lost signal is not among these, since a far end that restarts looks the same. */
static bool is_fault(struct fs_link_fall fall)
{
	return fall.cause == FS_DOWN_BAD_SIGNAL || fall.cause == FS_DOWN_TOO_HOT ||
	       fall.cause == FS_DOWN_MODULE;
}

static void judge_downs(struct link *link, bool common)
{
	struct fs_check *c = link->c;
	struct downs near = downs_at(c, link->ends[0]), far = downs_at(c, link->ends[1]);
	double limit = fs_check_limit(c, FS_LINK_DOWNED);
	double total = fmax(near.total, far.total), fresh = fmax(near.fresh, far.fresh);

	if (limit < 0 || (total <= limit && !fresh && !near.stuck && !far.stuck))
		return;
	struct fs_link_fall fall = fs_link_fall(link->ends[0], link->ends[1]);
	const char *why = is_fault(fall) ? NULL : excuse(link, near, far, common);
	/* The record is of the last link-down only, so it clears a link that has no others. */
	bool is_intended = (fall.cause == FS_DOWN_ORDERED || fall.cause == FS_DOWN_PULLED) &&
			   (why || (total <= limit && fresh == 1 && !near.stuck && !far.stuck));

	if (why || is_intended) {
		struct fs_finding *finding =
			fs_check_find_at_link(c, is_intended ? &intended : &reboot, link->ends[0]);
		bool at_far_end = fmax(far.total, far.fresh) > near.total;

		if (is_intended)
			why = fs_naming_text(c->names, "; the last time: %s",
					     fs_link_fall_words(c, fall));
		fs_finding_measure_at(finding, at_far_end);
		fs_check_measure_counter(c, finding, link->ends[at_far_end], FS_LINK_DOWNED);
		fs_finding_summary(finding, "%s went down {this} time{s}%s",
				   fs_name_link(c->names, link->ends[0]), why);
		return;
	}
	bool at_both = fmin(near.total, far.total) > limit || fmin(near.fresh, far.fresh) > 0;

	/* One link-down during the period weighs as much as ten times the limit before it. */
	add_badness(link, 1.5 + log10(1 + total / fmax(limit, 1) + 10 * fresh) + 2 * at_both);
	link->flaps = true;
	link->flaps_now = fresh > 0;
	if (!near.may_grow && !far.may_grow)
		return;
	link->may_be_current = true;
	link->critical |= at_both && (fresh > 1 || total > CRITICAL_DOWNS_FACTOR * limit);
}

/* Measures it, and returns it in words: "link quality 2 of 5". */
static const char *measure_gauge(const struct fs_check *c, struct fs_finding *finding,
				 const struct fs_count *level)
{
	const struct fs_counter_info *info = &fs_counter_info[level->id];

	FS_MEASURE_LIMIT(finding, info->key, level->value, fs_check_limit(c, level->id));
	const char *text =
		fs_finding_text(finding, "%s {this}", fs_counter_words(level->id, 0).text);

	return info->top_of_scale ? fs_finding_text(finding, "%s of %u", text, info->top_of_scale)
				  : text;
}

/* Measures what one end counts, and gives it as evidence. */
static void describe_end(const struct link *link, struct fs_finding *finding,
			 const struct fs_port *port)
{
	struct fs_check *c = link->c;
	const struct fs_counters *counters = shown_counters(port);
	struct fs_counter_set counting = fs_check_counting(c, port, FS_LINK_FAULT_KINDS);
	const char *text = "";

	fs_for_each_count(count, counters) {
		if (fs_counter_set_has(&counting, count.id) &&
		    (count.value || fs_check_counter_is_stuck(port, count.id)))
			text = fs_finding_join(
				finding, text,
				fs_check_measure_counter(c, finding, port, count.id));
		else if (fs_counter_set_has(link->gauges, count.id) &&
			 gauge_excess(c, port, count.id))
			text = fs_finding_join(finding, text, measure_gauge(c, finding, &count));
	}
	if (excess_rate(c, port)) {
		FS_MEASURE_LIMIT(finding, "bit_error_rate", excess_rate(c, port),
				 c->settings->bit_error_rate);
		text = fs_finding_join(finding, text,
				       fs_finding_text(finding, "a bit error rate of {this:.1e}"));
	}
	if (!*text && fs_check_has_link_errors_read(c, counters))
		text = "no errors";
	else if (!*text)
		text = fs_counters_any(counters) ? "error counters not read" : "counters not read";
	fs_finding_evidence(finding, "%s: %s", fs_name_port(c->names, port), text);
}

static bool has_only_implausible_errors(const struct link *link)
{
	const struct fs_check *c = link->c;

	for_each_end(end, link) {
		struct fs_counter_set counting = fs_check_counting(c, end, ERROR_KINDS);

		fs_for_each_counter(id, &counting)
			if (fs_check_counter_at_fault(c, end, id) &&
			    fs_counter_reading(end->counters, id) != FS_IMPLAUSIBLE)
				return false;
		fs_for_each_counter(id, link->gauges)
			if (gauge_excess(c, end, id))
				return false;
		if (excess_rate(c, end))
			return false;
	}
	return !link->flaps;
}

/* Whether the port counts errors that were not read again at the end of the period. */
static bool lacks_second_reading(const struct fs_check *c, const struct fs_port *port)
{
	fs_for_each_count(total, port->counters)
		if (total.value && fs_check_limit(c, total.id) >= 0 &&
		    fs_check_counter_is(c, total.id, FS_LINK_FAULT_KINDS) &&
		    !fs_counter_is_known(port->growth, total.id))
			return true;
	return false;
}

/* Whether every count that is at fault was seen not to grow. */
static bool is_old(const struct link *link)
{
	for_each_end(end, link)
		if (lacks_second_reading(link->c, end))
			return false;
	return !link->may_be_current;
}

static void describe_period(const struct link *link, struct fs_finding *finding)
{
	struct fs_check *c = link->c;
	bool all_read_twice = true, grows = link->errors_grow || link->flaps_now;

	for_each_end(end, link) {
		if (!lacks_second_reading(c, end))
			continue;
		fs_finding_evidence(finding, "the second reading of %s %s may be growing",
				    fs_name_port(c->names, end),
				    fs_counters_any(end->growth) ? "lacks some counts, so those"
								 : "failed, so its counts");
		all_read_twice = false;
	}
	FS_MEASURE(finding, "seconds", c->f->growth_ms / 1e3);
	if (grows)
		fs_finding_evidence(finding, "new means within {seconds:.3g} s");
	else if (is_old(link))
		fs_finding_evidence(finding, "no count grew in {seconds:.3g} s");
	else if (all_read_twice)
		fs_finding_evidence(finding, "no count grew in {seconds:.3g} s, but a saturated "
					     "count or a level cannot grow");
}

/* Such as "went down 3 times". It counts the new link-downs, if there are any. */
static const char *downs_words(const struct link *link, struct fs_finding *finding)
{
	struct downs near = downs_at(link->c, link->ends[0]),
		     far = downs_at(link->c, link->ends[1]);
	uint64_t count =
		link->flaps_now ? fmax(near.fresh, far.fresh) : fmax(near.total, far.total);

	if (!count)
		return "went down more often than it can count";
	FS_MEASURE(finding, "link_downed", count);
	return fs_finding_text(finding, "went down %s{link_downed} time{s}",
			       near.stuck || far.stuck ? "at least " : "");
}

/* Where nobody clears counters, many links have old errors. Traffic without new ones clears a link.
 */
static bool has_stood_load(const struct link *link)
{
	const double telling_load = 0.05;
	const struct fs_fabric *f = link->c->f;
	const struct fs_port *port = link->receiver;

	return link->c->facts->technology->is_read_by_device && port && !link->flaps &&
	       fs_busy_share(f->technology, port, port->growth, FS_RCV_DATA, f->growth_ms) >=
		       telling_load;
}

/* After a short period it stays a warning: an idle link counts few errors, and some faults are
 * rare. */
static void summarize_old(const struct link *link, struct fs_finding *finding, const char *name)
{
	if (!link->has_errors)
		fs_finding_summary(finding, "%s %s, but that count is old", name,
				   downs_words(link, finding));
	else if (link->flaps)
		fs_finding_summary(finding, "%s has old errors, and %s earlier", name,
				   downs_words(link, finding));
	else
		fs_finding_summary(finding, "%s has old errors", name);
	fs_finding_action(finding, "Reset the counters at both ends, and check again under load.");
	if (!link->c->is_long_watch && !has_stood_load(link))
		return;
	fs_finding_set_severity(finding, FS_INFO);
	fs_finding_action(finding,
			  "If the link has been under load meanwhile, no action is needed.");
}

static const char *trend_of(const struct link *link)
{
	if (link->errors_grow || link->flaps_now)
		return "growing";
	return is_old(link) ? "old" : "unknown";
}

static bool name_part(const struct link *link, struct fs_finding *finding)
{
	struct fs_check *c = link->c;
	struct fs_link_fall fall = fs_link_fall(link->ends[0], link->ends[1]);

	if (link->flaps && fall.at &&
	    (fall.cause == FS_DOWN_TOO_HOT || fall.cause == FS_DOWN_MODULE)) {
		fs_finding_set_part(finding, FS_PART_MODULE, fs_port_id(c->f, fall.at));
		fs_finding_action(finding,
				  "%s the module in %s. If the link falls again, replace it.",
				  fall.cause == FS_DOWN_TOO_HOT ? "Cool" : "Reseat",
				  fs_name_port(c->names, fall.at));
		return true;
	}
	const struct fs_port *receiver = link->receiver
						 ?: fall.cause == FS_DOWN_BAD_SIGNAL ? fall.at
										     : NULL;

	return receiver && receiver->peer != FS_NONE && fs_check_diagnose(c, finding, receiver);
}

static void summarize(const struct link *link, struct fs_finding *finding)
{
	struct fs_check *c = link->c;
	const struct fs_port *port = link->ends[0];
	const char *name = fs_name_link(c->names, port);
	const char *has = link->errors_grow ? "has increasing errors" : "has errors";

	if (has_only_implausible_errors(link)) {
		fs_finding_summary(finding, "%s has an implausible error count", name);
		fs_finding_action(finding, "No link makes that many errors. Reset the port's "
					   "counters, and check again under load.");
		return;
	}
	if (is_old(link)) {
		summarize_old(link, finding, name);
		return;
	}
	if (!link->has_errors)
		fs_finding_summary(finding, "%s %s", name, downs_words(link, finding));
	else if (link->flaps)
		fs_finding_summary(finding, "%s %s, and %s", name, has, downs_words(link, finding));
	else
		fs_finding_summary(finding, "%s %s", name, has);
	if (!name_part(link, finding))
		fs_check_advise_reseating(c, finding, port, "the counts still grow");
}

static void report(struct link *link)
{
	struct fs_check *c = link->c;
	bool unlinked = link->ends[0]->peer == FS_NONE && c->f->content & FS_HAS_TOPOLOGY;

	if (link->ends[1] &&
	    fs_naming_lower(c->names, link->ends[0], link->ends[1]) != link->ends[0]) {
		const struct fs_port *upper = link->ends[0];

		link->ends[0] = link->ends[1];
		link->ends[1] = upper;
	}
	const struct fs_port *port = link->ends[0];
	struct fs_finding *finding =
		fs_check_find_at_link(c, link->has_errors ? &errors : &flapping, port);

	if (unlinked && link->ends[1]) {
		fs_check_at_port(c, finding, link->ends[1]);
		fs_check_join_ends(finding);
	}
	/* No traffic crosses a port without a link, so it harms no job now. */
	if (link->critical && (!unlinked || is_up_without_neighbour(c, port)))
		fs_finding_set_severity(finding, FS_CRITICAL);
	fs_finding_set_harm(finding, fs_check_harm(c, fmin(link->badness, 10), port));
	for_each_end(end, link) {
		fs_finding_measure_at(finding, end != port);
		describe_end(link, finding, end);
	}
	fs_finding_measure_at(finding, FS_NONE);
	if (unlinked && port->state >= FS_INIT)
		fs_finding_evidence(finding, "its link is up, but its far end is not known");
	else if (unlinked && !port->state && c->facts->technology->is_read_by_device)
		fs_finding_evidence(finding, "the input does not tell whether its link is up");
	else if (unlinked)
		fs_finding_evidence(finding, "it has no link now: the link has failed, or the "
					     "counts are from a cable that was removed");
	struct fs_link_fall fall = fs_link_fall(link->ends[0], link->ends[1]);

	if (link->flaps && fall.words)
		fs_finding_evidence(finding, "last link-down: %s", fs_link_fall_words(c, fall));
	if (c->f->growth_ms)
		describe_period(link, finding);
	FS_MEASURE(finding, "trend", trend_of(link));
	summarize(link, finding);
}

/* Both ends of a link that is down count its errors. Where they are known, they stay one link. */
static void pair_lost_ends(struct fs_check *c, struct fs_map *far_ends)
{
	const struct fs_expected *e = &c->facts->expected;

	for (const struct fs_lost_link *lost = e->lost; lost < e->lost + e->lost_count; lost++) {
		fs_id a = lost->ends[0].port, b = lost->ends[1].port;

		if (lost->witness != FS_BY_SIMILAR && a != FS_NONE && b != FS_NONE &&
		    c->f->ports[a].peer == FS_NONE && c->f->ports[b].peer == FS_NONE &&
		    c->f->ports[a].counters && c->f->ports[b].counters)
			c->arena->failed |=
				fs_map_put(far_ends, a, b) || fs_map_put(far_ends, b, a);
	}
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	bool common = c->facts->technology->limits_downs_at_one_end && reboots_are_common(f);
	struct fs_counter_set gauges = { 0 };
	struct fs_map far_ends = { 0 };

	pair_lost_ends(c, &far_ends);
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		fs_counter_set_put(&gauges, id,
				   fs_counter_is_gauge(id) && fs_check_limit(c, id) >= 0);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!fs_check_stands_for_link(c, port))
			continue;
		fs_id former = fs_map_get(&far_ends, fs_port_id(f, port));
		const struct fs_port *far =
			former == FS_NONE ? fs_port_peer(f, port) : &f->ports[former];

		if (former != FS_NONE && far < port)
			continue;
		bool far_is_host = far && fs_port_on_switch(f, port) && !fs_port_on_switch(f, far);
		struct link link = { .c = c,
				     .gauges = &gauges,
				     .ends = { far_is_host ? far : port,
					       far_is_host ? port : far } };

		find_errors(&link);
		judge_downs(&link, common);
		if (link.badness > 0)
			report(&link);
	}
	fs_map_free(&far_ends);
}

const struct fs_rule fs_rule_link_errors = {
	.run = run,
	.scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST,
};

/* Links that are narrower or slower than both ends allow, or than similar links. */
#include <stdlib.h>

#include "check/lone_rate.h"
#include "model/adapters.h"
#include "util/array.h"

enum {
	CONNECTOR_LANES = 4,
	FEWEST_FOR_A_NORM = 3, /* links to hosts, or between switches, to compare with each other */
	FEWEST_FOR_A_CLASS = 2, /* hosts; one alone may just as well be faulty */
};
/* Older hardware carries at least this share of what the fabric's newer links do. */
#define OLDER_HARDWARE_SHARE 0.25
/* Split cables are a design if at least this share of the links to hosts has them. */
#define SPLIT_CABLE_SHARE 0.2
/* Hardware excuses a rate only if it explains this share of the links that have it. */
#define EXCUSED_SHARE 0.9

static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.action = "Check that both ports may run faster. Then reseat the cable and reset the port. "
		  "If it stays slow, replace the cable.",
};
static const struct fs_fault slow_by_design = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.action = "If these are older devices, appliances or split cables, no action is needed.",
	.folds_from = FEWEST_FOR_A_CLASS + 1,
};
static const struct fs_fault lost_lanes = {
	.kind = FS_KIND_LINK_SLOW,
	.aspect = "lanes",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Reseat the cable and reset the port. If lanes fail again, replace the cable.",
	.many = "links have lost lanes",
};

enum role { TO_HOST, BETWEEN_SWITCHES, ROLES };

/* The links that run at one rate. */
struct group {
	struct fs_link_rate rate;
	uint32_t links[ROLES];
	uint32_t slow_count, excusable_count; /* without those of a class of hosts */
	double badness;
	bool has_class;			  /* some family of hosts is built for this rate */
	const struct fs_fault *faults[2]; /* by whether hardware excuses it; made on first use */
};

/* A class may have a faulty link too: all but one of its links must be alike, or this share. */
#define CLASS_SHARE 0.75

/* The hosts whose names differ only in their digits, such as store01 and store02. */
struct family {
	uint32_t hosts;
	struct fs_link_rate rate; /* of its fastest link */
	uint16_t device;	  /* the model of that link's adapter */
	uint32_t links, alike;	  /* in all, and with that rate and model */
};

struct survey {
	struct fs_check *c;
	bool of_planes; /* the links of planes, or else the ordinary ones */
	struct group *groups;
	uint32_t group_count;
	struct fs_link_rate usual[ROLES];
	uint32_t totals[ROLES];
	struct fs_map fastest_by_device;
	struct family **family_of_node;	 /* NULL for a switch, or a host without a name */
	uint32_t most_links, most_hosts; /* of any family */
};

/* What a link falls short of. */
struct shortfall {
	enum { NO_SHORTFALL, BELOW_ENABLED, BELOW_USUAL, BELOW_SUPPORTED } of;
	struct fs_link_rate expected;
	bool excusable, of_class;
};

/*
 * What a link at `rate` carries, as a share of `other`. If either speed is missing or unknown to
 * us, only the lanes are compared. Nothing falls short of a rate without a known width.
 */
static double share_of(const struct fs_fabric *f, struct fs_link_rate rate,
		       struct fs_link_rate other)
{
	double lane = fs_lane_data_gbps(f->technology, rate.speed),
	       other_lane = fs_lane_data_gbps(f->technology, other.speed);

	if (!fs_width_lanes(other.width))
		return 1;
	if (!lane || !other_lane)
		lane = other_lane = 1;
	return fs_width_lanes(rate.width) * lane / (fs_width_lanes(other.width) * other_lane);
}

static bool is_judged(const struct survey *s, const struct fs_port *port)
{
	const struct fs_fabric *f = s->c->f;
	unsigned flags =
		fs_port_node(f, port)->flags | fs_port_node(f, fs_port_peer(f, port))->flags;

	/* An ordinary link has four times a plane's lanes, so the two are not compared. */
	if (f->planes && (fs_link_planes(f, port) > 1) != s->of_planes)
		return false;
	return !(flags & FS_NODE_AGGREGATION) && !fs_link_is_management(f, port) &&
	       fs_width_lanes(fs_link_rate(f, port).width);
}

static enum role role_of(const struct fs_fabric *f, const struct fs_port *port)
{
	bool both = fs_port_on_switch(f, port) && fs_port_on_switch(f, fs_port_peer(f, port));

	return both ? BETWEEN_SWITCHES : TO_HOST;
}

static struct group *group_of(struct survey *s, struct fs_link_rate rate)
{
	for (uint32_t i = 0; i < s->group_count; i++)
		if (s->groups[i].rate.width == rate.width && s->groups[i].rate.speed == rate.speed)
			return &s->groups[i];
	struct group *group = FS_APPEND(s->groups, s->group_count);

	if (group)
		group->rate = rate;
	s->c->arena->failed |= !group;
	return group;
}

static void count_link(struct survey *s, const struct fs_port *port, struct group *group)
{
	const struct fs_fabric *f = s->c->f;

	group->links[role_of(f, port)]++;
	s->totals[role_of(f, port)]++;
	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
		uint16_t device = fs_port_node(f, port)->device_id;
		fs_id fastest = fs_map_get(&s->fastest_by_device, device);

		if (fastest == FS_NONE || fastest < group->rate.speed)
			s->c->arena->failed |=
				fs_map_put(&s->fastest_by_device, device, group->rate.speed) != 0;
	}
}

/* The rate that most links of a role have; of two that are as common, the faster. */
static struct fs_link_rate commonest(const struct survey *s, enum role role)
{
	struct fs_link_rate rate = { 0 };
	uint32_t most = 0;

	for (uint32_t i = 0; i < s->group_count; i++) {
		const struct group *group = &s->groups[i];
		uint32_t count = group->links[role];

		/* One lane of four is a fault, however many links have it; but a plane has no more.
		 */
		if (s->c->facts->technology->mixes_rates && group->rate.width == FS_1X &&
		    !s->of_planes)
			continue;
		if (count > most ||
		    (count && count == most && share_of(s->c->f, group->rate, rate) >= 1)) {
			most = count;
			rate = group->rate;
		}
	}
	return rate;
}

/*
 * Links to hosts may be slower than those between switches, or the other way round. But if a role
 * has very few links, or is slower than older hardware explains, the other role sets the norm.
 */
static void find_usual(struct survey *s)
{
	for (enum role role = 0; role < ROLES; role++)
		s->usual[role] = commonest(s, role);
	for (enum role role = 0; role < ROLES; role++) {
		double least = s->totals[role] < FEWEST_FOR_A_NORM ? 1 : OLDER_HARDWARE_SHARE;

		if (share_of(s->c->f, s->usual[role], s->usual[!role]) < least)
			s->usual[role] = s->usual[!role];
	}
}

/* Whether it is an older device among newer ones, or a split cable among many. */
static bool is_excusable(const struct survey *s, const struct fs_port *port,
			 const struct group *group)
{
	const struct fs_fabric *f = s->c->f;
	struct fs_link_rate rate = group->rate, usual = s->usual[role_of(f, port)];

	if (!s->c->facts->technology->mixes_rates ||
	    share_of(f, rate, usual) < OLDER_HARDWARE_SHARE)
		return false;
	if (rate.width < usual.width)
		return rate.width == FS_2X && role_of(f, port) == TO_HOST &&
		       group->links[TO_HOST] >= FS_MANY &&
		       fs_share(group->links[TO_HOST], s->totals[TO_HOST]) >= SPLIT_CABLE_SHARE;
	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
		uint16_t device = fs_port_node(f, port)->device_id;

		if (device && fs_map_get(&s->fastest_by_device, device) == rate.speed)
			return true;
	}
	return false;
}

static void join_family(struct survey *s, struct family *family, fs_id adapter)
{
	const struct fs_fabric *f = s->c->f;
	const struct fs_node *node = &f->nodes[adapter];

	s->family_of_node[adapter] = family;
	fs_for_each_port(port, f, node) {
		if (port->peer == FS_NONE || !is_judged(s, port))
			continue;
		struct fs_link_rate rate = fs_link_rate(f, port);

		if (!family->links++ || share_of(f, rate, family->rate) > 1) {
			family->rate = rate;
			family->device = node->device_id;
			family->alike = 0;
		}
		family->alike += rate.width == family->rate.width &&
				 rate.speed == family->rate.speed &&
				 node->device_id == family->device;
	}
}

static void find_families(struct survey *s)
{
	struct fs_arena *arena = s->c->arena;
	struct fs_map by_key = { 0 }; /* a family has the index of its first host */
	const struct fs_hosts *hosts = &s->c->facts->shape.hosts;
	struct family *families = FS_NEW(arena, struct family, hosts->count + 1);

	s->family_of_node = FS_NEW(arena, struct family *, s->c->f->node_count + 1);
	for (uint32_t i = 0; !arena->failed && i < hosts->count && hosts->items[i].named; i++) {
		const struct fs_host *host = &hosts->items[i];
		uint64_t key = fs_name_family((struct fs_span){ host->name, strlen(host->name) });
		fs_id first = fs_map_get(&by_key, key);
		struct family *family = &families[first == FS_NONE ? i : first];

		if (first == FS_NONE)
			arena->failed |= fs_map_put(&by_key, key, i) != 0;
		family->hosts++;
		for (uint32_t n = 0; n < host->adapter_count; n++)
			if (!fs_host_repeats_name(s->c->f, host, n))
				join_family(s, family, host->adapters[n]);
		s->most_links = FS_MAX(s->most_links, family->links);
		s->most_hosts = FS_MAX(s->most_hosts, family->hosts);
	}
	fs_map_free(&by_key);
}

/* The fabric was built for the family with most links; or with most hosts, if it has many links. */
static bool is_main(const struct survey *s, const struct family *family)
{
	return family->links == s->most_links ||
	       (family->hosts == s->most_hosts && 2 * family->links > s->most_links);
}

static bool is_class_at(const struct survey *s, const struct family *family,
			struct fs_link_rate rate)
{
	return family && family->hosts >= FEWEST_FOR_A_CLASS && !is_main(s, family) &&
	       rate.width == family->rate.width && rate.speed == family->rate.speed &&
	       (fs_share(family->alike, family->links) >= CLASS_SHARE ||
		(family->alike >= FEWEST_FOR_A_CLASS && family->alike + 1 == family->links));
}

static void find_class(struct survey *s, const struct fs_port *port, struct group *group)
{
	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(s->c->f, port))
		group->has_class |= is_class_at(s, s->family_of_node[port->node], group->rate);
}

/*
 * Faults do not strike every port of one kind of appliance alike, so such ports were built slower.
 * The main family has no such excuse.
 */
static bool is_of_class(const struct survey *s, const struct fs_port *port,
			const struct group *group)
{
	const struct fs_fabric *f = s->c->f;
	struct fs_link_rate rate = group->rate;
	double share = share_of(f, rate, s->usual[TO_HOST]);

	if (!s->family_of_node || rate.width == FS_1X || share < OLDER_HARDWARE_SHARE || share >= 1)
		return false;
	if (!fs_port_on_switch(f, port))
		port = fs_port_peer(f, port);
	if (s->family_of_node[f->ports[port->peer].node])
		return is_class_at(s, s->family_of_node[f->ports[port->peer].node], rate);
	if (fs_port_on_switch(f, fs_port_peer(f, port)))
		return false;
	/*
	 * An adapter without a name of its own is taken for one of the class on its switch; or of a
	 * class elsewhere, if all hosts on its switch are as slow and as nameless.
	 */
	bool are_all_alike = group->has_class;

	fs_for_each_port(other, f, fs_port_node(f, port)) {
		if (other->peer == FS_NONE || role_of(f, other) != TO_HOST || !is_judged(s, other))
			continue;
		const struct family *family = s->family_of_node[f->ports[other->peer].node];

		if (is_class_at(s, family, rate))
			return true;
		are_all_alike &= !family && share_of(f, fs_link_rate(f, other), rate) <= 1;
	}
	return are_all_alike;
}

/* What similar links run at. For an appliance of a slower class, those are its peers'. */
static struct fs_link_rate similar_rate(const struct survey *s, const struct fs_port *port)
{
	const struct fs_fabric *f = s->c->f;
	struct fs_link_rate usual = s->usual[role_of(f, port)];
	fs_id adapter = fs_port_on_switch(f, port) ? f->ports[port->peer].node : port->node;
	const struct family *family = s->family_of_node ? s->family_of_node[adapter] : NULL;

	if (family && is_class_at(s, family, family->rate) &&
	    share_of(f, family->rate, usual) < 1 &&
	    share_of(f, fs_link_rate(f, port), family->rate) < 1)
		return family->rate;
	return usual;
}

/* The best that both masks hold, but not less than what the link runs at. */
static uint16_t best_common(unsigned a, unsigned b, unsigned active)
{
	return FS_MAX(fs_top_bit(a & b), active);
}

static struct shortfall shortfall_of(const struct survey *s, const struct fs_port *port,
				     const struct group *group)
{
	const struct fs_fabric *f = s->c->f;
	const struct fs_port *far = fs_port_peer(f, port);
	struct fs_link_rate rate = group->rate, usual = s->usual[role_of(f, port)];
	struct fs_link_rate enabled = {
		best_common(port->width_enabled, far->width_enabled, rate.width),
		best_common(port->speed_enabled, far->speed_enabled, rate.speed)
	};
	struct fs_link_rate supported = {
		best_common(port->width_supported, far->width_supported, rate.width),
		best_common(port->speed_supported, far->speed_supported, rate.speed)
	};
	bool mixed = s->c->facts->technology->mixes_rates;

	/* Such a port may offer widths that its connector has no lanes for. Planes share those. */
	uint16_t widest = fs_width_of_lanes(CONNECTOR_LANES / fs_link_planes(f, port));

	if (mixed)
		enabled.width = FS_MAX(FS_MIN(enabled.width, widest), rate.width);
	/* An older cable lowers the speed that both ends allow, but it takes no lanes away. */
	if (rate.width == enabled.width && is_of_class(s, port, group))
		return (struct shortfall){ .of = BELOW_USUAL, .expected = usual, .of_class = true };
	if (share_of(f, rate, enabled) < 1)
		return (struct shortfall){ .of = BELOW_ENABLED, .expected = enabled };
	if (share_of(f, rate, usual) < 1)
		return (struct shortfall){ .of = BELOW_USUAL,
					   .expected = similar_rate(s, port),
					   .excusable = is_excusable(s, port, group) };
	if (!mixed && share_of(f, rate, supported) < 1)
		return (struct shortfall){ .of = BELOW_SUPPORTED, .expected = supported };
	return (struct shortfall){ .of = NO_SHORTFALL };
}

static void weigh_link(struct survey *s, const struct fs_port *port, struct group *group)
{
	struct shortfall shortfall = shortfall_of(s, port, group);

	if (!shortfall.of)
		return;
	double lost = 1 - share_of(s->c->f, group->rate, shortfall.expected);

	group->slow_count += !shortfall.of_class;
	group->excusable_count += shortfall.excusable;
	group->badness = FS_MAX(group->badness, 2 + 4 * lost);
}

/* Each rate has faults of its own, so that only links of one rate are folded together. */
static const struct fs_fault *fault_of(struct fs_check *c, struct group *group, bool excused)
{
	if (group->faults[excused])
		return group->faults[excused];
	struct fs_fault *fault = fs_check_own_fault(c, excused ? &slow_by_design : &slow);

	if (!fault)
		return NULL;
	fault->badness = group->badness;
	fault->group = fs_naming_text(c->names, "%x-%x%s", group->rate.width, group->rate.speed,
				      excused ? "-design" : "");
	fault->many = fs_naming_text(
		c->names, "links run at %s, slower than similar links%s",
		fs_rate_name(c->f->technology, group->rate.width, group->rate.speed).text,
		excused ? "; their hardware seems to be the reason" : "");
	return group->faults[excused] = fault;
}

/* Names the end that cannot run at `expected`, or may not. Returns whether there is one. */
static bool blame_end(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port,
		      struct fs_link_rate expected, bool by_setting)
{
	for (unsigned end = 0; finding && finding->place_count && end < 2;
	     end++, port = fs_port_peer(c->f, port)) {
		unsigned widths = by_setting ? port->width_enabled : port->width_supported;
		unsigned speeds = by_setting ? port->speed_enabled : port->speed_supported;
		const char *name = fs_name_port(c->names, port), *most;

		if (widths && widths < expected.width)
			most = fs_naming_text(c->names, "%ux", fs_width_lanes(fs_top_bit(widths)));
		else if (speeds && speeds < expected.speed)
			most = fs_speed_name(c->f->technology, fs_top_bit(speeds))
				       ?: "a lower speed";
		else
			continue;
		fs_finding_measure_at(finding, finding->places->port_id != fs_port_id(c->f, port));
		FS_MEASURE(finding, by_setting ? "enabled" : "supported", most);
		fs_finding_summary(finding,
				   by_setting ? "%s; %s is configured for {this}"
					      : "%s; %s supports only {this}",
				   finding->summary, name);
		if (finding->severity > FS_INFO)
			fs_finding_action(finding,
					  by_setting ? "%s is configured for {this}: change that "
						       "setting, and reset the port."
						     : "%s supports only {this}. To run faster, "
						       "use another port or device.",
					  name);
		return true;
	}
	return false;
}

static void report_slow(struct survey *s, const struct fs_port *port, struct group *group)
{
	static const char *const reasons[] = { [BELOW_ENABLED] = "both ends allow",
					       [BELOW_USUAL] = "similar links run at",
					       [BELOW_SUPPORTED] = "both ends support" };
	struct fs_check *c = s->c;
	struct shortfall shortfall = shortfall_of(s, port, group);

	if (!shortfall.of)
		return;
	bool excused = shortfall.of_class ||
		       (shortfall.excusable &&
			fs_share(group->excusable_count, group->slow_count) >= EXCUSED_SHARE);
	struct fs_finding *finding = fs_check_find_at_link(c, fault_of(c, group, excused), port);

	if (shortfall.of == BELOW_USUAL)
		fs_finding_set_basis(finding, FS_INFERRED);
	fs_check_measure_rate(c, finding, group->rate, shortfall.expected);
	fs_finding_summary(finding, "%s runs at {rate}; %s {rate.expected}",
			   fs_name_link(c->names, port), reasons[shortfall.of]);
	if (shortfall.of != BELOW_ENABLED &&
	    !blame_end(c, finding, port, shortfall.expected, false))
		blame_end(c, finding, port, shortfall.expected, true);
}

/* Omni-Path drops a failing lane and keeps the link, and its nominal width, as they were. */
static void report_lost_lanes(struct survey *s, const struct fs_port *port, struct group *group)
{
	struct fs_check *c = s->c;
	unsigned lanes = fs_width_lanes(group->rate.width), working = lanes;

	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(c->f, port)) {
		if (port->detail && fs_width_lanes(port->detail->downgrade_rx))
			working = FS_MIN(working, fs_width_lanes(port->detail->downgrade_rx));
		if (port->detail && fs_width_lanes(port->detail->downgrade_tx))
			working = FS_MIN(working, fs_width_lanes(port->detail->downgrade_tx));
	}
	if (working == lanes)
		return;
	struct fs_finding *finding = fs_check_find_at_link(c, &lost_lanes, port);

	FS_MEASURE_EXPECTED(finding, "lanes", working, lanes);
	fs_finding_summary(finding, "%s has lost lanes: {lanes} of {lanes.expected} work",
			   fs_name_link(c->names, port));
}

static void each_link(struct survey *s, void (*visit)(struct survey *s, const struct fs_port *port,
						      struct group *group))
{
	const struct fs_fabric *f = s->c->f;

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		struct group *group =
			is_judged(s, port) ? group_of(s, fs_link_rate(f, port)) : NULL;

		if (group)
			visit(s, port, group);
	}
}

static void report_link(struct survey *s, const struct fs_port *port, struct group *group)
{
	if (group->badness)
		report_slow(s, port, group);
	report_lost_lanes(s, port, group);
}

/* Returns how many rates the links have. */
static uint32_t judge_links(struct fs_check *c, bool of_planes)
{
	struct survey s = { .c = c, .of_planes = of_planes };

	each_link(&s, count_link);
	find_usual(&s);
	if (s.group_count > 1 && c->facts->technology->mixes_rates)
		find_families(&s);
	if (s.family_of_node)
		each_link(&s, find_class);
	each_link(&s, weigh_link);
	each_link(&s, report_link);
	free(s.groups);
	fs_map_free(&s.fastest_by_device);
	return s.group_count;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	/* Such speeds are set port by port, and mixed freely: see rules/roce/speeds.c. */
	if (c->facts->technology->rates_whole_links)
		return fs_check_lone_rates(c);
	uint32_t unknown = 0, rates = judge_links(c, false);

	if (f->planes)
		rates += judge_links(c, true);
	fs_check_lone_rates(c);
	for (uint32_t i = 0; i < f->link_count; i++)
		unknown += !fs_link_gbps(f, &f->ports[f->links[i]]);
	if (f->link_count && !rates)
		fs_findings_not_checked(c->findings, FS_TOPIC_LINK_RATES,
					"the input gives no width or speed that is known to us");
	else if (unknown)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_LINK_RATES,
			"the input gives no width or speed that is known to us for %s link%s",
			fs_grouped(unknown).text, fs_plural(unknown));
}

const struct fs_rule fs_rule_rates = { .run = run };

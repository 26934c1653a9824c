/* Links that are narrower or slower than both ends allow, or than their like. */
#include <stdlib.h>

#include "check/check.h"
#include "util/array.h"

/* The links that run at one rate. */
struct group {
	struct fs_link_rate rate;
	uint32_t links[2]; /* to hosts, between switches */
	struct fs_check_class slow, by_design;
};

struct survey {
	struct fs_check *c;
	struct group *groups;
	uint32_t group_count;
	struct fs_link_rate usual[2];
	uint32_t totals[2];
	struct fs_map fastest_by_device;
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

static bool is_judged(const struct fs_fabric *f, const struct fs_port *port)
{
	return !((fs_port_node(f, port)->flags | fs_port_node(f, fs_port_peer(f, port))->flags) &
		 FS_NODE_AGGREGATION) &&
	       fs_width_lanes(fs_link_rate(f, port).width);
}

static bool is_trunk(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_on_switch(f, port) && fs_port_on_switch(f, fs_port_peer(f, port));
}

static struct group *group_of(struct survey *s, struct fs_link_rate rate)
{
	for (uint32_t i = 0; i < s->group_count; i++)
		if (s->groups[i].rate.width == rate.width && s->groups[i].rate.speed == rate.speed)
			return &s->groups[i];
	struct group *group = FS_APPEND(s->groups, s->group_count);

	if (group)
		group->rate = rate;
	s->c->arena.failed |= !group;
	return group;
}

static void count_link(struct survey *s, const struct fs_port *port)
{
	const struct fs_fabric *f = s->c->f;
	struct group *group = group_of(s, fs_link_rate(f, port));

	if (!group)
		return;
	group->links[is_trunk(f, port)]++;
	s->totals[is_trunk(f, port)]++;
	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
		uint16_t device = fs_port_node(f, port)->device_id;
		fs_id fastest = fs_map_get(&s->fastest_by_device, device);

		if (fastest == FS_NONE || fastest < group->rate.speed)
			s->c->arena.failed |=
				fs_map_put(&s->fastest_by_device, device, group->rate.speed) != 0;
	}
}

static void find_usual(struct survey *s)
{
	const struct fs_fabric *f = s->c->f;

	for (unsigned trunk = 0; trunk < 2; trunk++) {
		uint32_t most = 0;

		for (const struct group *group = s->groups;
		     group && group < s->groups + s->group_count; group++) {
			/* One lane of four is a fault, however many links have it. */
			if (f->technology == FS_INFINIBAND && group->rate.width == FS_1X)
				continue;
			if (!group->links[trunk] || group->links[trunk] < most ||
			    (group->links[trunk] == most &&
			     share_of(f, group->rate, s->usual[trunk]) < 1))
				continue;
			most = group->links[trunk];
			s->usual[trunk] = group->rate;
		}
	}
	/* A handful of links is no class of its own, nor are hosts generations behind their
	 * switches. */
	for (unsigned trunk = 0; trunk < 2; trunk++)
		if (share_of(f, s->usual[trunk], s->usual[!trunk]) *
			    (s->totals[trunk] < 3 ? 1 : 4) <
		    1)
			s->usual[trunk] = s->usual[!trunk];
}

static unsigned best_common(unsigned a, unsigned b)
{
	return fs_top_bit(a & b);
}

/* An older device among newer ones, or a split cable among many. */
static bool is_by_design(const struct survey *s, const struct fs_port *port,
			 struct fs_link_rate rate, struct fs_link_rate usual,
			 const struct group *group)
{
	const struct fs_fabric *f = s->c->f;

	if (f->technology != FS_INFINIBAND || share_of(f, rate, usual) * 4 < 1)
		return false;
	if (rate.width < usual.width)
		return rate.width == FS_2X && group->links[0] >= FS_CHECK_CLASS &&
		       group->links[0] * 5 >= s->totals[0] && !is_trunk(f, port);
	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
		uint16_t device = fs_port_node(f, port)->device_id;

		if (device && fs_map_get(&s->fastest_by_device, device) == rate.speed)
			return true;
	}
	return false;
}

/* Why an end cannot do what its like does, or "". */
static const char *restriction(struct fs_check *c, const struct fs_port *port,
			       struct fs_link_rate usual)
{
	for (unsigned pass = 0; pass < 2; pass++) {
		for (unsigned end = 0; end < 2; end++, port = fs_port_peer(c->f, port)) {
			unsigned widths = pass ? port->width_enabled : port->width_supported;
			unsigned speeds = pass ? port->speed_enabled : port->speed_supported;

			if ((widths && widths < usual.width) || (speeds && speeds < usual.speed))
				return fs_check_text(c, "; %s %s no more",
						     fs_check_port_name(c, port),
						     pass ? "is set to allow" : "supports");
		}
	}
	return "";
}

/* Omni-Path drops a failing lane and keeps the link, and its nominal width, as they were. */
static unsigned lanes_working(const struct fs_fabric *f, const struct fs_port *port)
{
	unsigned lanes = fs_width_lanes(fs_link_rate(f, port).width);

	for (unsigned end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
		if (port->detail && fs_width_lanes(port->detail->downgrade_rx))
			lanes = FS_MIN(lanes, fs_width_lanes(port->detail->downgrade_rx));
		if (port->detail && fs_width_lanes(port->detail->downgrade_tx))
			lanes = FS_MIN(lanes, fs_width_lanes(port->detail->downgrade_tx));
	}
	return lanes;
}

static void judge_link(struct survey *s, const struct fs_port *port,
		       struct fs_check_class *degraded)
{
	struct fs_check *c = s->c;
	const struct fs_fabric *f = c->f;
	const struct fs_port *far = fs_port_peer(f, port);
	struct fs_link_rate rate = fs_link_rate(f, port), usual = s->usual[is_trunk(f, port)];
	struct fs_link_rate allowed = {
		FS_MAX(best_common(port->width_enabled, far->width_enabled), rate.width),
		FS_MAX(best_common(port->speed_enabled, far->speed_enabled), rate.speed)
	};
	struct fs_link_rate supported = {
		FS_MAX(best_common(port->width_supported, far->width_supported), rate.width),
		FS_MAX(best_common(port->speed_supported, far->speed_supported), rate.speed)
	};
	struct group *group = group_of(s, rate);

	/* An InfiniBand port may offer widths that its connector has no lanes for. */
	if (f->technology == FS_INFINIBAND)
		allowed.width = FS_MAX(FS_MIN(allowed.width, FS_4X), rate.width);
	if (!group)
		return;
	if (lanes_working(f, port) < fs_width_lanes(rate.width))
		fs_check_class_add(c, degraded, port, "%s has lost lanes: %u of %u work",
				   fs_check_link_name(c, port), lanes_working(f, port),
				   fs_width_lanes(rate.width));
	bool below_allowed = share_of(f, rate, allowed) < 1,
	     below_usual = share_of(f, rate, usual) < 1;
	bool held_back = f->technology == FS_OMNI_PATH && share_of(f, rate, supported) < 1;

	if (!below_allowed && !below_usual && !held_back)
		return;
	struct fs_link_rate expected = below_allowed ? allowed : below_usual ? usual : supported;
	bool by_design = !below_allowed && is_by_design(s, port, rate, usual, group);

	group->slow.badness =
		FS_MAX(group->slow.badness, 2 + 4 * (1 - share_of(f, rate, expected)));
	fs_check_class_add(c, by_design ? &group->by_design : &group->slow, port,
			   "%s runs at %s, though %s %s%s", fs_check_link_name(c, port),
			   fs_rate_name(f->technology, rate.width, rate.speed).text,
			   below_allowed ? "both ends allow"
			   : below_usual ? "its like run at"
					 : "both ends support",
			   fs_rate_name(f->technology, expected.width, expected.speed).text,
			   below_allowed ? "" : restriction(c, port, expected));
}

static void report_class(struct fs_check *c, struct group *group, bool by_design)
{
	struct fs_check_class *slow = by_design ? &group->by_design : &group->slow;

	slow->badness = group->slow.badness;
	slow->kind = "link-slow";
	slow->severity = by_design ? FS_INFO : FS_WARNING;
	slow->many = fs_check_text(
		c, "links run at %s, below their like%s",
		fs_rate_name(c->f->technology, group->rate.width, group->rate.speed).text,
		by_design ? ", as their hardware suggests they should" : "");
	slow->action = by_design ? "Nothing, if these are older devices or split cables."
				 : "Check that both ports may run faster. Then reseat the cable "
				   "and reset the port; if it stays slow, replace the cable.";
	fs_check_class_end(c, slow);
}

/* Hardware excuses a rate only if it explains nearly all such links, and never the others. */
static void report_group(struct fs_check *c, struct group *group)
{
	struct fs_check_class *excused = &group->by_design;

	if (excused->count < group->slow.count * 9) {
		for (uint32_t i = 0; i < excused->count; i++)
			fs_check_class_add(c, &group->slow, excused->cases[i].port, "%s",
					   excused->cases[i].text);
		excused->count = 0;
	}
	report_class(c, group, false);
	report_class(c, group, true);
}

static void run(struct fs_check *c)
{
	struct fs_check_class degraded = {
		"link-slow", FS_WARNING, 4, "links have lost lanes",
		"Reseat the cable and reset the port; if lanes fail again, replace the cable."
	};
	const struct fs_fabric *f = c->f;
	struct survey s = { c };
	uint32_t unknown = 0;

	for (uint32_t i = 0; i < f->link_count; i++)
		unknown += !fs_link_gbps(f, &f->ports[f->links[i]]);
	for (uint32_t i = 0; i < f->link_count; i++)
		if (is_judged(f, &f->ports[f->links[i]]))
			count_link(&s, &f->ports[f->links[i]]);
	find_usual(&s);
	for (uint32_t i = 0; i < f->link_count; i++)
		if (is_judged(f, &f->ports[f->links[i]]))
			judge_link(&s, &f->ports[f->links[i]], &degraded);
	for (uint32_t i = 0; i < s.group_count; i++)
		report_group(c, &s.groups[i]);
	fs_check_class_end(c, &degraded);
	if (f->link_count && !s.group_count)
		fs_findings_not_checked(&c->findings, FS_TOPIC_LINK_RATES,
					"the input gives no width or speed that is known to us");
	else if (unknown)
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_LINK_RATES,
			"the input gives no width or speed that is known to us for %s link%s",
			fs_grouped(unknown).text, fs_plural(unknown));
	free(s.groups);
	fs_map_free(&s.fastest_by_device);
}

const struct fs_check_rule fs_check_rates = { run };

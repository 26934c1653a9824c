/*
 * Links that are slower than similar ones, and members of a bond that are down. An Ethernet fabric
 * mixes speeds by design, so only links with the same job are compared.
 */
#include "check/roce_ends.h"

static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 5,
	.action = "Check the speed that is set at both ends. If it is right, reseat the cable, and "
		  "then replace it.",
};
static const struct fs_fault member_down = {
	.kind = FS_KIND_LINK_MISSING,
	.aspect = FS_ASPECT_MEMBER,
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Reseat the cables at both ends, and check the switches' ports.",
};

static unsigned speed_of(const struct fs_roce_end *end)
{
	return end->own->speed_active ?: end->far ? end->far->own->speed_active : 0;
}

static bool read_speed(const struct fs_roce_end *end, uint64_t *value)
{
	*value = speed_of(end);
	/* Nothing tells what a switch's port without a neighbour is for. */
	return *value && (end->far || !end->is_switch);
}

static void judge_speed(struct fs_roce *r, const struct fs_roce_vote *vote,
			const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(vote, end);
	uint64_t speed;

	if (!usual || !read_speed(end, &speed) || speed >= usual->value)
		return;
	struct fs_check *c = r->c;
	const struct fs_port *lower =
		end->far ? fs_naming_lower(c->names, end->port, end->far->port) : end->port;
	struct fs_finding *finding =
		fs_roce_find(r, &slow, lower == end->port ? end : end->far,
			     fs_naming_text(c->names, "run at %s, slower than similar links",
					    fs_rate_name(FS_ETHERNET, FS_1X, speed).text));
	unsigned enabled = fs_top_bit(end->own->speed_enabled);

	fs_check_measure_rate(c, finding, (struct fs_link_rate){ FS_1X, speed },
			      (struct fs_link_rate){ FS_1X, usual->value });
	fs_finding_summary(finding, "%s runs at {rate}; %s {rate.expected}",
			   end->far ? fs_name_link(c->names, end->port) : fs_roce_name(r, end),
			   usual->is_planned ? "the plan has" : "similar links run at");
	if (!enabled || enabled >= usual->value)
		return;
	FS_MEASURE(finding, "enabled", fs_rate_name(FS_ETHERNET, FS_1X, enabled).text);
	fs_finding_action(finding, "%s is configured for {enabled}: change that setting.",
			  fs_roce_name(r, end));
}

/* Whether the rule for missing links has found that the host lacks one. */
static bool is_missed(const struct fs_check *c, const struct fs_roce_end *end)
{
	const struct fs_expected *e = &c->facts->expected;
	const fs_id *host_of = c->facts->shape.hosts.of_node;

	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (!link->is_hidden && link->adapter != FS_NONE &&
		    host_of[link->adapter] == host_of[end->port->node])
			return true;
	return false;
}

/* The RDMA port of a bond stays Active while any member has a link. */
static void judge_member(struct fs_roce *r, const struct fs_roce_end *end)
{
	if (!end->local || !end->ethernet->lag || end->far || end->own->state != FS_DOWN ||
	    end->local->own.state <= FS_DOWN || is_missed(r->c, end))
		return;
	struct fs_finding *finding =
		fs_roce_find(r, &member_down, end, "are members of a bond, and have no link");

	fs_finding_summary(finding, "%s has no link, so %s has lost a member", fs_roce_name(r, end),
			   end->ethernet->lag);
	fs_finding_action(finding,
			  "Reseat the cable of %s at both ends, and check the switch's port.",
			  fs_roce_name(r, end));
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown unknown = { 0 };

	if (!r)
		return;
	struct fs_roce_vote vote = fs_roce_vote(r, read_speed);

	for (const struct fs_roce_end *end = r->ends; end < r->ends + r->judged; end++) {
		judge_member(r, end);
		/* The rules on hosts compare the rates of RDMA ports, which hide a bond's members.
		 */
		if (!end->is_up || !fs_roce_leads_link(end) ||
		    (c->facts->scope == FS_SCOPE_HOST && !end->ethernet->lag))
			continue;
		if (!speed_of(end))
			fs_roce_add_unknown(&unknown, end);
		judge_speed(r, &vote, end);
	}
	fs_roce_group(r);
	fs_roce_not_checked(r, unknown, FS_TOPIC_LINK_RATES,
			    "the input gives no speed that is known to us");
}

const struct fs_rule fs_rule_speeds = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

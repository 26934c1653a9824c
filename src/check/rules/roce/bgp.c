/* A link that is up carries no routed traffic while its BGP session is down. */
#include "check/roce_ends.h"

static const struct fs_fault down = {
	.kind = FS_KIND_BGP_DOWN,
	.severity = FS_WARNING,
	.badness = 5,
	.action = "Compare the BGP settings at both ends: addresses, AS numbers and passwords.",
};

static bool is_down(const struct fs_roce_end *end)
{
	return end && end->ethernet->bgp == FS_BGP_DOWN && end->own->state > FS_DOWN;
}

static void report(struct fs_roce *r, const struct fs_roce_end *end)
{
	struct fs_finding *finding =
		fs_roce_find(r, &down, end, "are up, but their BGP sessions are down");
	const char *name = fs_roce_name(r, end);

	fs_finding_summary(finding, "%s is up, but its BGP session is down", name);
	if (!end->far)
		return;
	const char *far = fs_roce_name(r, end->far);

	fs_finding_evidence(finding,
			    is_down(end->far) ? "its far end, %s, says the same"
			    : end->far->ethernet->bgp
				    ? "its far end, %s, had the session when it was read"
				    : "no session is known at its far end, %s",
			    far);
	fs_finding_action(finding,
			  "Compare the BGP settings of %s and %s: addresses, AS numbers and "
			  "passwords.",
			  name, far);
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	uint32_t *downs = r ? FS_NEW(c->arena, uint32_t, c->f->node_count + 1) : NULL;
	struct fs_roce_unknown unread = { 0 };

	if (!downs)
		return;
	fs_for_each_roce_end(end, r) downs[end->port->node] += is_down(end);
	fs_for_each_roce_end(end, r)
	{
		const struct fs_roce_end *far = end->far;

		if (!fs_roce_leads_link(end))
			continue;
		/* A switch that has lost many sessions is the likelier cause. */
		if (is_down(far) &&
		    (!is_down(end) || downs[far->port->node] > downs[end->port->node]))
			report(r, far);
		else if (is_down(end))
			report(r, end);
		else if (end->ethernet->bgp == FS_BGP_DOWN ||
			 (end->is_switch && far && !(end->port->flags & FS_PORT_JOINS_PAIR) &&
			  !end->ethernet->bgp && !far->ethernet->bgp))
			fs_roce_add_unknown(&unread, end);
	}
	fs_roce_group(r);
	fs_roce_not_checked(
		r, unread, FS_TOPIC_BGP,
		"the input does not tell the state of both the link and its BGP session");
}

const struct fs_rule fs_rule_bgp = { .run = run };

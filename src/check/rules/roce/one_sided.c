/* Links that only one end knows of: the other hears no LLDP, or has no link. */
#include "check/roce_ends.h"

static const struct fs_fault deaf = {
	.kind = FS_KIND_LINK_ONE_SIDED,
	.severity = FS_WARNING,
	.badness = 5,
	.action =
		"Check that LLDP is on at both ends. If it is, the links carry one direction only: "
		"reseat the cables.",
};
static const struct fs_fault half_down = {
	.kind = FS_KIND_LINK_ONE_SIDED,
	.aspect = "down",
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Collect both ends again. If they still disagree, reseat the cables.",
};

static bool read_hearing(const struct fs_roce_end *end, uint64_t *value)
{
	const struct fs_ethernet *ethernet = end->ethernet;

	*value = ethernet->neighbour_count || ethernet->peer_port || ethernet->peer_chassis;
	return end->far && fs_roce_knows(end, FS_KNOWS_NEIGHBOURS);
}

/* Where many ports hear nothing, their neighbours do not send, or their adapters keep LLDP. */
static void judge_hearing(struct fs_roce *r, const struct fs_roce_vote *vote,
			  const struct fs_roce_end *end)
{
	uint64_t hears;

	if (!read_hearing(end, &hears) || hears || !fs_roce_is_odd(fs_roce_usual(vote, end), hears))
		return;
	struct fs_finding *finding =
		fs_roce_find(r, &deaf, end, "hear no LLDP, though their far ends hear them");
	const char *name = fs_roce_name(r, end), *far = fs_roce_name(r, end->far);

	fs_finding_summary(finding, "%s hears no LLDP, though %s hears it", name, far);
	fs_finding_evidence(finding, "similar ports hear their neighbours");
	fs_finding_action(finding,
			  "Check that %s sends LLDP. If it does, the link carries one direction "
			  "only: reseat %s at both ends.",
			  far, fs_name_cable(r->c->names, end->port));
}

static void report_down(struct fs_roce *r, const struct fs_roce_end *end)
{
	struct fs_finding *finding =
		fs_roce_find(r, &half_down, end, "are down, but are still linked in LLDP");

	fs_finding_summary(finding,
			   end->far->own->state > FS_DOWN ? "%s is down, but its far end, %s, is up"
							  : "%s is down; it was linked to %s",
			   fs_roce_name(r, end), fs_roce_name(r, end->far));
	fs_finding_evidence(finding, "the link may have just gone down, since LLDP remembers a "
				     "neighbour for about two minutes");
	fs_finding_action(finding, "Collect both ends again. If it is still down, reseat %s.",
			  fs_name_cable(r->c->names, end->port));
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown alone = { 0 };

	if (!r)
		return;
	struct fs_roce_vote vote = fs_roce_vote(r, read_hearing);

	for (const struct fs_roce_end *end = r->ends; end < r->ends + r->judged; end++) {
		if (end->is_up && !end->far)
			fs_roce_add_unknown(&alone, end);
		else if (end->is_up)
			judge_hearing(r, &vote, end);
		else if (end->far && end->own->state == FS_DOWN &&
			 (end->far->own->state != FS_DOWN || fs_roce_leads_link(end)))
			report_down(r, end);
	}
	fs_roce_group(r);
	fs_roce_not_checked(r, alone, FS_TOPIC_NEIGHBOURS,
			    "no LLDP in the input tells the far end");
}

const struct fs_rule fs_rule_one_sided = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

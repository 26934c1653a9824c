/* RoCE works with ECN and without. But senders do not slow down for the one port that lacks it. */
#include "check/roce_ends.h"

static const struct fs_fault lacking = {
	.kind = FS_KIND_ECN,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 3,
	.action = "Give these ports the ECN settings of similar ones.",
};
static const struct fs_fault surplus = {
	.kind = FS_KIND_ECN,
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 1,
	.action = "If the fabric is meant to use ECN, turn it on everywhere.",
};

static bool read_ecn(const struct fs_roce_end *end, uint64_t *value)
{
	*value = end->ethernet->ecn;
	return fs_roce_knows(end, FS_KNOWS_ECN);
}

static bool read_ecn_in_use(const struct fs_roce_end *end, uint64_t *value)
{
	return read_ecn(end, value) && *value;
}

/* The priorities that may carry RoCE there. */
static unsigned roce_priorities(const struct fs_roce_end *end)
{
	return fs_roce_priority(end) == FS_NO_PRIORITY ? end->pfc ?: 0xff
						       : 1U << fs_roce_priority(end);
}

static void report(struct fs_roce *r, const struct fs_roce_end *end, unsigned wanted, bool is_firm)
{
	unsigned lacks = wanted & ~end->ethernet->ecn;
	const char *name = fs_roce_name(r, end);
	const char *words = fs_naming_text(r->c->names, "ECN %s for %s", lacks ? "off" : "on",
					   fs_roce_priorities(r, lacks ?: end->ethernet->ecn));
	struct fs_finding *finding = fs_roce_find(
		r, lacks ? &lacking : &surplus, end,
		fs_naming_text(r->c->names, "have %s, unlike other such ports", words));

	FS_MEASURE_EXPECTED(finding, "ecn_mask", end->ethernet->ecn, wanted);
	fs_finding_summary(finding, "%s has %s, unlike %ssimilar ports", name, words,
			   is_firm ? "" : "many ");
	fs_roce_name_tables(r, "WRED_PROFILE or QUEUE");
	if (lacks)
		fs_finding_action(finding, "Turn ECN on for %s on %s.",
				  fs_roce_priorities(r, lacks), name);
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown unread = { 0 };

	if (!r)
		return;
	struct fs_roce_vote all = fs_roce_vote(r, read_ecn),
			    users = fs_roce_vote(r, read_ecn_in_use);

	fs_for_each_roce_end(end, r)
	{
		const struct fs_roce_norm *firm = fs_roce_usual(&all, end);
		/* Where similar ports are split, those that have it are taken to be right. */
		const struct fs_roce_norm *usual =
			firm || !end->far ? firm : fs_roce_usual(&users, end);
		uint64_t ecn;

		if (!read_ecn(end, &ecn))
			fs_roce_add_unknown(&unread, end);
		else if (usual && (usual->value ? usual->value & ~ecn : ecn) & roce_priorities(end))
			report(r, end, usual->value, firm);
	}
	fs_roce_group(r);
	fs_roce_not_checked(r, unread, FS_TOPIC_ECN, "the input has no ECN setting");
}

const struct fs_rule fs_rule_ecn = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

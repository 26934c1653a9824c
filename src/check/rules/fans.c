/* Fans that are outside the limits which their switch sets. */
#include "check/rule.h"

static const struct fs_fault slow = {
	.kind = FS_KIND_FAN,
	.aspect = "slow",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Replace the fan unit whose light shows a fault.",
	.part = FS_PART_FAN,
};
static const struct fs_fault fast = {
	.kind = FS_KIND_FAN,
	.aspect = "fast",
	.severity = FS_WARNING,
	.badness = 2,
	.action = "Check the airflow and the other fans. If they are sound, replace that fan unit.",
	.part = FS_PART_FAN,
};

static void report(struct fs_check *c, fs_id id, const struct fs_fault *fault, unsigned fans)
{
	const char *list = "";

	if (!fans)
		return;
	struct fs_finding *finding =
		fs_check_find_at_port(c, fault, &c->f->ports[c->f->nodes[id].first_port]);

	fs_for_each_bit(fan, fans)
		list = fs_finding_join(finding, list,
				       fs_naming_text(c->names, "%u", (unsigned)fan));
	FS_MEASURE(finding, "fans", (unsigned)__builtin_popcount(fans));
	fs_finding_summary(finding, "%s has {fans} fan{s} that {is|are} too %s",
			   fs_name_node(c->names, id), fault->aspect);
	fs_finding_evidence(finding, "by the switch's tachometers, counted from 0: %s", list);
}

static void run(struct fs_check *c)
{
	for (fs_id id = 0; id < c->f->node_count; id++) {
		report(c, id, &slow, c->f->nodes[id].slow_fans);
		report(c, id, &fast, c->f->nodes[id].fast_fans);
	}
}

const struct fs_rule fs_rule_fans = { .run = run };

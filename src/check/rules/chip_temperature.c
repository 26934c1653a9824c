/* Switch and adapter chips that are too hot. */
#include "check/rule.h"

static const struct fs_fault hot = {
	.kind = FS_KIND_TEMPERATURE,
	.severity = FS_WARNING,
	.badness = 5,
	.action = "Check the airflow, the fans and the blanking panels there.",
	.many = "chips are too hot",
};

static void run(struct fs_check *c)
{
	for (fs_id id = 0; id < c->f->node_count; id++) {
		const struct fs_node *node = &c->f->nodes[id];
		double limit = c->settings->chip_temperature;

		if (!(node->flags & FS_NODE_HAS_TEMPERATURE) || node->temperature <= limit)
			continue;
		struct fs_finding *finding =
			fs_check_find_at_port(c, &hot, &c->f->ports[node->first_port]);

		if (node->type == FS_SWITCH)
			fs_finding_set_part(finding, FS_PART_SWITCH, FS_NONE);
		FS_MEASURE_LIMIT(finding, "chip_temperature", (double)node->temperature, limit);
		fs_finding_summary(finding, "%s is at {chip_temperature} C",
				   fs_name_node(c->names, id));
	}
}

const struct fs_rule fs_rule_chip_temperature = { .run = run };

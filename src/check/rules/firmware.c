/* Nodes whose firmware is older than that of others of their model. */
#include <inttypes.h>
#include <stdlib.h>

#include "check/rule.h"

static const struct fs_fault older = {
	.kind = FS_KIND_FIRMWARE,
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 2,
	.action = "Bring them to one version at the next maintenance.",
};

static int compare_models(const struct fs_node *x, const struct fs_node *y)
{
	return x->device_id - y->device_id ?: strcmp(x->psid ?: "", y->psid ?: "");
}

static int compare_firmware(const void *a, const void *b, void *nodes)
{
	const struct fs_node *x = (struct fs_node *)nodes + *(const fs_id *)a,
			     *y = (struct fs_node *)nodes + *(const fs_id *)b;

	return compare_models(x, y) ?: strverscmp(y->firmware, x->firmware) ?: FS_COMPARE(x, y);
}

/* `ids` are the nodes of one model, newest firmware first. */
static void judge_model(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const struct fs_node *nodes = c->f->nodes, *newest = &nodes[ids[0]];
	uint32_t current = 0;

	while (current < count && !strcmp(nodes[ids[current]].firmware, newest->firmware))
		current++;
	if (current == count)
		return;
	struct fs_finding *finding = fs_check_find(c, &older);

	fs_finding_set_subject(finding, "%04x/%016" PRIx64, newest->device_id,
			       fs_hash_string(newest->psid ?: ""));
	fs_finding_set_harm(finding, older.badness);
	FS_MEASURE(finding, "nodes", count - current);
	FS_MEASURE(finding, "nodes_of_model", count);
	FS_MEASURE(finding, "model",
		   newest->psid ?: fs_naming_text(c->names, "0x%04x", newest->device_id));
	FS_MEASURE(finding, "newest_firmware", newest->firmware);
	fs_finding_summary(finding, "{nodes} of {nodes_of_model} nodes of model {model} run "
				    "firmware older than {newest_firmware}");
	for (uint32_t i = current; i < count; i++) {
		fs_check_at_node(c, finding, ids[i]);
		FS_MEASURE_EXPECTED(finding, "firmware", nodes[ids[i]].firmware, newest->firmware);
		if (i - current < FS_MANY)
			fs_finding_evidence(finding, "%s: {firmware}",
					    fs_name_node(c->names, ids[i]));
	}
}

/* A host's adapters should match those of similar hosts, whatever other hosts have. */
static bool is_compared_as_host(const struct fs_check *c, fs_id id)
{
	const struct fs_site_host *host = fs_facts_host_of_node(c->facts, id);

	return host && host->adapters->firmware &&
	       (fs_class_of(c->facts->similar, host)->count > 1 ||
		fs_planned_host(c->facts->similar, host));
}

static void run(struct fs_check *c)
{
	const struct fs_node *nodes = c->f->nodes;
	fs_id *ids = FS_NEW(c->arena, fs_id, c->f->node_count);
	uint32_t count = 0;
	bool has_switches = false;

	if (!ids)
		return;
	for (fs_id id = 0; id < c->f->node_count; id++) {
		has_switches |= nodes[id].firmware && nodes[id].type == FS_SWITCH;
		if (nodes[id].firmware && !(nodes[id].flags & FS_NODE_AGGREGATION) &&
		    (nodes[id].psid || !c->facts->technology->is_read_by_device) &&
		    !is_compared_as_host(c, id))
			ids[count++] = id;
	}
	if (!has_switches && c->facts->host_ports)
		fs_findings_not_checked(c->findings, FS_TOPIC_FIRMWARE,
					"the input gives no firmware versions of switches");
	qsort_r(ids, count, sizeof(*ids), compare_firmware, c->f->nodes);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1;
		     last < count && !compare_models(&nodes[ids[first]], &nodes[ids[last]]);)
			last++;
		judge_model(c, ids + first, last - first);
	}
}

const struct fs_rule fs_rule_firmware = { .run = run,
					  .needs = FS_NEEDS_FIRMWARE,
					  .topic = FS_TOPIC_FIRMWARE };

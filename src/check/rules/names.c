/* Nodes that share a description. */
#include <inttypes.h>
#include <stdlib.h>

#include "check/rule.h"
#include "model/find.h"

/* Makers give the ports of one adapter GUIDs that are at most this far apart. */
enum { PORT_GUID_SPREAD = 16 };

static const struct fs_fault shared_name = {
	.kind = FS_KIND_DUPLICATE_NAME,
	.severity = FS_WARNING,
	.badness = 1,
	.action = "Tools that go by name will mistake one for another. Give each its own "
		  "description.",
};
static const struct fs_fault factory_name = {
	.kind = FS_KIND_DUPLICATE_NAME,
	.severity = FS_INFO,
	.badness = 1,
	.action = "Set their descriptions (rdma-ndd does so on hosts), or give a node name map.",
};

static int compare_names(const void *a, const void *b, void *nodes)
{
	fs_id x = *(const fs_id *)a, y = *(const fs_id *)b;

	return strcmp(((struct fs_node *)nodes)[x].name, ((struct fs_node *)nodes)[y].name)
		       ?: FS_COMPARE(x, y);
}

/* A port list gives each port of an adapter as a node. */
static bool are_one_adapter(const struct fs_node *first, const struct fs_node *last)
{
	return first->flags & last->flags & FS_NODE_BY_PORT_GUID &&
	       last->guid - first->guid <= PORT_GUID_SPREAD && first->num_ports != last->num_ports;
}

static void report(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const char *name = c->f->nodes[ids[0]].name;
	bool unset = fs_name_is_factory(name);
	struct fs_finding *finding = fs_check_find(c, unset ? &factory_name : &shared_name);

	fs_finding_set_subject(finding, "%016" PRIx64, fs_hash_string(name));
	fs_finding_set_harm(finding, shared_name.badness);
	if (c->facts->technology->is_read_by_device)
		fs_finding_action(finding,
				  "Tools that go by name will mistake one for another. Give "
				  "each its own host name.");
	FS_MEASURE(finding, "nodes", count);
	fs_finding_summary(finding, "{nodes} nodes share the %sname \"%s\"",
			   unset ? "default " : "", name);
	for (uint32_t i = 0; i < count; i++) {
		fs_for_each_port(port, c->f, &c->f->nodes[ids[i]]) {
			if (i < FS_MANY && port->peer != FS_NONE) {
				fs_finding_evidence(finding, "%s", fs_name_link(c->names, port));
				break;
			}
		}
		fs_check_at_node(c, finding, ids[i]);
	}
}

/* The ports of a host that is only heard of may all have just its name. */
static bool is_only_heard(const struct fs_check *c, const struct fs_node *node)
{
	return c->facts->technology->is_read_by_device && node->type != FS_SWITCH &&
	       node->flags & FS_NODE_STUB;
}

static void run(struct fs_check *c)
{
	const struct fs_node *nodes = c->f->nodes;
	fs_id *ids = FS_NEW(c->arena, fs_id, c->f->node_count);
	uint32_t count = 0;

	if (!ids)
		return;
	for (fs_id id = 0; id < c->f->node_count; id++)
		if (*nodes[id].name && !(nodes[id].flags & FS_NODE_AGGREGATION) &&
		    !is_only_heard(c, &nodes[id]) &&
		    (fs_first_chip(c->f, id) == FS_NONE || fs_first_chip(c->f, id) == id))
			ids[count++] = id;
	qsort_r(ids, count, sizeof(*ids), compare_names, c->f->nodes);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1;
		     last < count && !strcmp(nodes[ids[first]].name, nodes[ids[last]].name);)
			last++;
		if (last - first > 1 && !are_one_adapter(&nodes[ids[first]], &nodes[ids[last - 1]]))
			report(c, ids + first, last - first);
	}
}

const struct fs_rule fs_rule_names = { .run = run, .needs = FS_NEEDS_TOPOLOGY };

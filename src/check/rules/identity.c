/* LIDs, names and firmware. */
#include <stdlib.h>

#include "check/check.h"
#include "model/find.h"

static void report_duplicate_lid(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const struct fs_port *ports = c->f->ports;
	struct fs_finding *finding =
		fs_finding_add(&c->findings, "duplicate-lid", FS_CRITICAL,
			       "%u ports answer to LID %u", count, ports[ids[1]].lid);

	for (uint32_t i = 0; i < count; i++) {
		if (i < FS_CHECK_CLASS)
			fs_finding_evidence(&c->findings, finding, "%s: LID %u, LMC %u",
					    fs_check_port_name(c, &ports[ids[i]]),
					    ports[ids[i]].lid, ports[ids[i]].lmc);
		fs_check_at_port(c, finding, &ports[ids[i]]);
	}
	fs_finding_action(&c->findings, finding,
			  "Only one of them gets its packets. Make sure that one subnet manager is "
			  "master, and have it reassign LIDs.");
	fs_finding_set_harm(finding, fs_check_harm(c, 7, &ports[ids[0]]));
}

static void check_lids(struct fs_check *c, fs_id *ids)
{
	struct fs_check_class invalid = {
		"invalid-lid", FS_CRITICAL, 7, "ports have no valid LID, so nothing can reach them",
		"The subnet manager has not set the port up: read its log, and reset the port."
	};
	const struct fs_fabric *f = c->f;
	uint32_t count = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		/* An inactive link is a finding already. */
		if (!fs_port_is_end(f, port) || !(port->flags & FS_PORT_HAS_LID) ||
		    (port->num && (port->peer == FS_NONE || !fs_port_usable(port))))
			continue;
		if (fs_port_lid_valid(f, port))
			ids[count++] = fs_port_id(f, port);
		else if (port->flags & FS_PORT_LID_GARBLED)
			fs_check_class_add(c, &invalid, port,
					   "%s has a LID that is missing or negative",
					   fs_check_port_name(c, port));
		else
			fs_check_class_add(c, &invalid, port,
					   "%s has LID %u, which is no unicast LID",
					   fs_check_port_name(c, port), port->lid);
	}
	fs_check_class_end(c, &invalid);
	fs_ports_sort_by_lid(f, ids, count);
	for (uint32_t first = 0, last; first < count; first = last) {
		uint32_t end = 0;

		for (last = first; last < count && (last == first || f->ports[ids[last]].lid < end);
		     last++)
			end = FS_MAX(end,
				     f->ports[ids[last]].lid + (1U << f->ports[ids[last]].lmc));
		if (last - first > 1)
			report_duplicate_lid(c, ids + first, last - first);
	}
}

static int compare_names(const void *a, const void *b, void *nodes)
{
	fs_id x = *(const fs_id *)a, y = *(const fs_id *)b;

	return strcmp(((struct fs_node *)nodes)[x].name, ((struct fs_node *)nodes)[y].name)
		       ?: FS_COMPARE(x, y);
}

/* A port list gives each port of an adapter as a node; their GUIDs are neighbours. */
static bool are_one_adapter(const struct fs_node *first, const struct fs_node *last)
{
	return first->flags & last->flags & FS_NODE_BY_PORT_GUID &&
	       last->guid - first->guid <= 16 && first->num_ports != last->num_ports;
}

static void report_shared_name(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const struct fs_node *node = &c->f->nodes[ids[0]];
	bool unset = fs_name_is_factory(node->name);
	struct fs_finding *finding =
		fs_finding_add(&c->findings, "duplicate-name", unset ? FS_INFO : FS_WARNING,
			       "%s nodes share the %sname \"%s\"", fs_grouped(count).text,
			       unset ? "default " : "", node->name);

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_node *one = &c->f->nodes[ids[i]];

		fs_for_each_port(port, c->f, one) {
			if (i < FS_CHECK_CLASS && port->peer != FS_NONE) {
				fs_finding_evidence(&c->findings, finding, "%s",
						    fs_check_link_name(c, port));
				break;
			}
		}
		fs_check_at_node(c, finding, ids[i]);
	}
	fs_finding_action(&c->findings, finding,
			  unset ? "Set their descriptions (rdma-ndd does so on hosts), or give a "
				  "node name map."
				: "Tools that go by name will mistake one for another. Give each "
				  "its own description.");
	fs_finding_set_harm(finding, 1);
}

static void check_names(struct fs_check *c, fs_id *ids)
{
	const struct fs_node *nodes = c->f->nodes;
	uint32_t count = 0;

	for (fs_id id = 0; id < c->f->node_count; id++)
		if (*nodes[id].name && !(nodes[id].flags & FS_NODE_AGGREGATION))
			ids[count++] = id;
	qsort_r(ids, count, sizeof(*ids), compare_names, c->f->nodes);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1;
		     last < count && !strcmp(nodes[ids[first]].name, nodes[ids[last]].name);)
			last++;
		if (last - first > 1 && !are_one_adapter(&nodes[ids[first]], &nodes[ids[last - 1]]))
			report_shared_name(c, ids + first, last - first);
	}
}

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
static void report_stragglers(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const struct fs_node *nodes = c->f->nodes, *newest = &nodes[ids[0]];
	uint32_t current = 0;

	while (current < count && !strcmp(nodes[ids[current]].firmware, newest->firmware))
		current++;
	if (current == count)
		return;
	struct fs_finding *finding = fs_finding_add(
		&c->findings, "firmware", FS_INFO,
		"%u of %u nodes of model %s run firmware older than %s", count - current, count,
		newest->psid ?: fs_check_text(c, "0x%04x", newest->device_id), newest->firmware);

	for (uint32_t i = current; i < count; i++) {
		if (i - current < FS_CHECK_CLASS)
			fs_finding_evidence(&c->findings, finding, "%s: %s",
					    fs_check_node_name(c, ids[i]), nodes[ids[i]].firmware);
		fs_check_at_node(c, finding, ids[i]);
	}
	fs_finding_action(&c->findings, finding,
			  "Bring them to one version at the next maintenance.");
	fs_finding_set_harm(finding, 2);
}

static void check_firmware(struct fs_check *c, fs_id *ids)
{
	const struct fs_node *nodes = c->f->nodes;
	uint32_t count = 0;

	for (fs_id id = 0; id < c->f->node_count; id++)
		if (nodes[id].firmware && !(nodes[id].flags & FS_NODE_AGGREGATION))
			ids[count++] = id;
	bool explained = false;

	for (uint32_t i = 0; i < c->f->gap_count; i++)
		explained |= c->f->gaps[i].topic == FS_TOPIC_FIRMWARE;
	if (!count && !explained)
		fs_findings_not_checked(&c->findings, FS_TOPIC_FIRMWARE,
					"the input gives no firmware versions");
	qsort_r(ids, count, sizeof(*ids), compare_firmware, c->f->nodes);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1;
		     last < count && !compare_models(&nodes[ids[first]], &nodes[ids[last]]);)
			last++;
		report_stragglers(c, ids + first, last - first);
	}
}

static void run(struct fs_check *c)
{
	fs_id *ids = FS_NEW(&c->arena, fs_id, c->f->port_count);

	if (!ids)
		return;
	if (!c->unmanaged)
		check_lids(c, ids);
	if (c->f->content & FS_HAS_TOPOLOGY)
		check_names(c, ids);
	check_firmware(c, ids);
}

const struct fs_check_rule fs_check_identity = { run };

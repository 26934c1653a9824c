/* Switches that have fewer links to other switches than their like. No plan confirms it. */
#include <stdlib.h>

#include "analysis/check.h"

struct entry {
	uint64_t like; /* equal for siblings */
	fs_id node;
	unsigned count, usual;
	const struct entry *siblings;
	uint32_t sibling_count;
	bool reported;
};

/* In a tree, an uplink; elsewhere any link to another switch. */
static bool counts(const struct fs_check *c, const struct fs_port *port)
{
	return c->tiers.is_tree ? fs_tiers_is_uplink(&c->tiers, c->f, port)
				: fs_port_far_switch(c->f, port) != FS_NONE;
}

static const struct fs_port *port_of(const struct fs_check *c, fs_id node, unsigned num)
{
	return num <= c->f->nodes[node].num_ports ? &c->f->ports[c->f->nodes[node].first_port + num]
						  : NULL;
}

static struct entry describe(const struct fs_check *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];
	struct entry entry = { .node = id };
	unsigned internal = 0;

	fs_for_each_port(port, c->f, node) {
		/* What lies behind a silent port is unknown, not missing. */
		entry.count += counts(c, port) ||
			       (port->peer == FS_NONE && port->num && port->state >= FS_INIT &&
				fs_check_gap(c, FS_GAP_UNRESPONSIVE, id, port->num));
		internal += counts(c, port) && fs_link_internal(c->f, port);
	}
	entry.like = (uint64_t)(c->tiers.is_tree ? c->tiers.of_node[id] : 0) << 32 |
		     (uint64_t)node->device_id << 16 |
		     (node->flags & FS_NODE_PORTS_GUESSED ? 0 : node->num_ports) << 8 |
		     (internal == entry.count && internal > FS_CHECK_CLASS);
	return entry;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return FS_COMPARE(x->like, y->like) ?: FS_COMPARE(x->node, y->node);
}

static uint32_t siblings_using(const struct fs_check *c, const struct entry *entry, unsigned num)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < entry->sibling_count; i++) {
		const struct fs_port *port = port_of(c, entry->siblings[i].node, num);

		count += port && counts(c, port);
	}
	return count;
}

/* The count that most siblings have, or 0 if they follow no pattern. */
static unsigned usual_count(const struct fs_check *c, const struct entry *entries, uint32_t count)
{
	uint32_t having[FS_MAX_PORTS + 1] = { 0 }, using[FS_MAX_PORTS + 1] = { 0 };
	unsigned mode = 0, most = 0, common_ports = 0, rare_ports = 0;

	for (uint32_t i = 0; i < count; i++) {
		having[entries[i].count]++;
		most = FS_MAX(most, entries[i].count);
		fs_for_each_port(port, c->f, &c->f->nodes[entries[i].node])
			using[port->num] += counts(c, port);
	}
	for (unsigned n = 0; n <= FS_MAX_PORTS; n++) {
		mode = having[n] >= having[mode] ? n : mode;
		common_ports += using[n] * 2 >= count;
		rare_ports += using[n] && using[n] * 2 < count;
	}
	/* Where all are cabled alike, the ports in use show the design even if most have lost one.
	 */
	if (common_ports > mode && common_ports <= most + 1 &&
	    (c->tiers.is_tree || common_ports <= most || (count >= 4 && !rare_ports)))
		return common_ports;
	return having[mode] * (c->tiers.is_tree ? 3 : 2) >= count ? mode : 0;
}

static bool is_lost(const struct fs_check *c, const struct entry *entry, const struct fs_port *port)
{
	return port->num && port->peer == FS_NONE && port->state < FS_INIT &&
	       siblings_using(c, entry, port->num) * 2 >= entry->sibling_count;
}

/* The switch that this port leads to on a sibling that is otherwise cabled alike. */
static fs_id likely_neighbour(const struct fs_check *c, const struct entry *entry, unsigned num)
{
	for (uint32_t i = 0; i < entry->sibling_count; i++) {
		const struct fs_port *model = port_of(c, entry->siblings[i].node, num);
		bool alike = model && counts(c, model);

		fs_for_each_port(port, c->f, &c->f->nodes[entry->node]) {
			const struct fs_port *other =
				alike ? port_of(c, entry->siblings[i].node, port->num) : NULL;

			if (other && counts(c, port) && other->peer != FS_NONE)
				alike = fs_port_far_switch(c->f, other) ==
					fs_port_far_switch(c->f, port);
		}
		if (alike)
			return fs_port_far_switch(c->f, model);
	}
	return FS_NONE;
}

/* A switch's one port that is known to be down; or else its one gap between cabled ports. */
static const struct fs_port *only_free_port(const struct fs_check *c, fs_id id)
{
	const struct fs_port *first = port_of(c, id, 0), *found[2] = { 0 };
	unsigned counts_found[2] = { 0 }, num_ports = c->f->nodes[id].num_ports;

	for (unsigned num = 1; num <= num_ports; num++) {
		bool signs[2] = { first[num].state == FS_DOWN,
				  (num == 1 || first[num - 1].peer != FS_NONE) && num < num_ports &&
					  first[num + 1].peer != FS_NONE };

		for (unsigned i = 0; i < 2 && first[num].peer == FS_NONE; i++) {
			found[i] = signs[i] ? &first[num] : found[i];
			counts_found[i] += signs[i];
		}
	}
	return counts_found[0] == 1 ? found[0] : counts_found[1] == 1 ? found[1] : NULL;
}

static void add_lost_ports(struct fs_check *c, struct fs_finding *finding,
			   const struct entry *entry)
{
	const struct fs_node *node = &c->f->nodes[entry->node];
	unsigned lost = 0;

	for (const struct fs_port *port = port_of(c, entry->node, 0);
	     port <= port_of(c, entry->node, node->num_ports); port++) {
		if (!is_lost(c, entry, port))
			continue;
		fs_id above = c->tiers.is_tree && entry->usual - entry->count < FS_CHECK_CLASS
				      ? likely_neighbour(c, entry, port->num)
				      : FS_NONE;
		const struct fs_port *far = above == FS_NONE ? NULL : only_free_port(c, above);

		if (lost++ < FS_CHECK_CLASS)
			fs_finding_evidence(
				&c->findings, finding,
				"%s has no link, though most of its like use that port%s%s",
				fs_check_port_name(c, port),
				above == FS_NONE ? "" : "; it probably leads to ",
				above == FS_NONE ? ""
				: far		 ? fs_check_port_name(c, far)
						 : fs_check_node_name(c, above));
		fs_check_at_port(c, finding, port);
		if (far)
			fs_check_at_far_end(c, finding, far);
	}
	if (!lost)
		fs_check_at_node(c, finding, entry->node);
}

/* Outside a tree a lost cable leaves both of its switches short, so they are one finding. */
static struct entry *partner(const struct fs_check *c, struct entry *entry, struct entry *end)
{
	struct entry *only = NULL;
	unsigned others = 0;

	for (struct entry *other = entry + 1; !c->tiers.is_tree && other < end; other++) {
		if (other->reported || other->count >= other->usual)
			continue;
		fs_for_each_port(port, c->f, &c->f->nodes[entry->node])
			if (fs_port_far_switch(c->f, port) == other->node)
				return other;
		only = other;
		others++;
	}
	return others == 1 ? only : NULL;
}

static void report(struct fs_check *c, struct entry *entry, struct entry *other)
{
	double lost = 1 - (double)entry->count / entry->usual;

	const char *name = fs_check_node_name(c, entry->node);
	struct fs_finding *finding =
		other ? fs_finding_add(&c->findings, "link-missing", FS_WARNING,
				       "%s and %s have fewer links to other switches than the %u "
				       "of their like",
				       name, fs_check_node_name(c, other->node), entry->usual)
		      : fs_finding_add(&c->findings, "link-missing", FS_WARNING,
				       "%s has %u %s, where its like have %u", name, entry->count,
				       c->tiers.is_tree ? entry->count == 1 ? "uplink" : "uplinks"
							: "links to other switches",
				       entry->usual);

	add_lost_ports(c, finding, entry);
	if (other) {
		add_lost_ports(c, finding, other);
		other->reported = true;
	}
	fs_finding_action(&c->findings, finding,
			  "Look for dark or unplugged cables there. If it is built so, silence "
			  "this finding.");
	fs_finding_set_harm(finding, fs_check_harm(c, 2 + 7 * lost, port_of(c, entry->node, 0)));
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct entry *entries = FS_NEW(&c->arena, struct entry, f->node_count);
	uint32_t count = 0;

	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CUT_SHORT && !strcmp(f->gaps[i].subject, "topology"))
			return fs_findings_not_checked(&c->findings, "missing-links",
						       "the topology is incomplete");
	for (fs_id id = 0; entries && id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH && !(f->nodes[id].flags & FS_NODE_STUB) &&
		    (!c->tiers.is_tree ||
		     (c->tiers.of_node[id] && c->tiers.of_node[id] < c->tiers.count)))
			entries[count++] = describe(c, id);
	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1; last < count && entries[last].like == entries[first].like;)
			last++;
		unsigned usual = usual_count(c, entries + first, last - first);

		for (uint32_t i = first; i < last; i++) {
			entries[i].usual = usual;
			entries[i].siblings = entries + first;
			entries[i].sibling_count = last - first;
		}
	}
	for (struct entry *entry = entries; count && entry < entries + count; entry++)
		/* With no uplink, a switch above the leaves is the top of its own part of the tree.
		 */
		if (entry->count < entry->usual && !entry->reported &&
		    (entry->count || !c->tiers.is_tree || c->tiers.of_node[entry->node] == 1))
			report(c, entry, partner(c, entry, entries + count));
}

const struct fs_check_rule fs_check_uplinks = { run };

/* A fabric that is in pieces, or that has no link at all. */
#include "check/rule.h"
#include "source/loose.h"

static const struct fs_fault apart = {
	.kind = FS_KIND_FABRIC_SPLIT,
	.severity = FS_WARNING,
	.badness = 6,
	.action = "If the input is complete, restore the links between them.",
	.many = "parts of the fabric have no link to the rest",
	.folds_from = 2,
};
static const struct fs_fault no_link = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_CRITICAL,
	.badness = 10,
	.action = "Check that port's cable and the switch behind it, or collect from another port.",
};

/* Marks what a node's links lead to, and returns the count. */
static uint32_t flood(const struct fs_fabric *f, fs_id start, fs_id *piece_of, fs_id *queue)
{
	uint32_t count = 1;

	queue[0] = start;
	piece_of[start] = start + 1;
	for (uint32_t i = 0; i < count; i++) {
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			if (port->peer != FS_NONE && !piece_of[f->ports[port->peer].node]) {
				queue[count++] = f->ports[port->peer].node;
				piece_of[queue[count - 1]] = start + 1;
			}
		}
	}
	return count;
}

/*
 * Ethernet's rails may have no link between them. Clears the size of each piece that has as many
 * switches as the largest, and serves one of its hosts.
 */
static void excuse_rails(struct fs_check *c, const fs_id *piece_of, uint32_t *sizes, fs_id largest)
{
	const struct fs_hosts *hosts = &c->facts->shape.hosts;
	uint32_t *switches = FS_NEW(c->arena, uint32_t, c->f->node_count);

	for (fs_id id = 0; switches && id < c->f->node_count; id++)
		switches[piece_of[id] - 1] += c->f->nodes[id].type == FS_SWITCH;
	for (const struct fs_host *host = hosts->items;
	     switches && host < hosts->items + hosts->count; host++) {
		bool is_on_largest = false;

		for (uint32_t i = 0; i < host->adapter_count; i++)
			is_on_largest |= piece_of[host->adapters[i]] - 1 == largest;
		for (uint32_t i = 0; is_on_largest && i < host->adapter_count; i++)
			if (switches[piece_of[host->adapters[i]] - 1] == switches[largest])
				sizes[piece_of[host->adapters[i]] - 1] = 0;
	}
}

static void find_pieces(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	fs_id *piece_of = FS_NEW(c->arena, fs_id, f->node_count),
	      *queue = FS_NEW(c->arena, fs_id, f->node_count);
	uint32_t *sizes = FS_NEW(c->arena, uint32_t, f->node_count);
	fs_id largest = 0;

	if (c->arena->failed)
		return;
	for (fs_id id = 0; id < f->node_count; id++) {
		sizes[id] = piece_of[id] ? 0 : flood(f, id, piece_of, queue);
		largest = sizes[id] > sizes[largest] ? id : largest;
	}
	if (c->facts->technology->is_read_by_device)
		excuse_rails(c, piece_of, sizes, largest);
	for (fs_id id = 0; id < f->node_count; id++) {
		/* Nothing says what a port from mlxlink alone is cabled to. */
		if (!sizes[id] || id == largest || fs_node_is_loose(&f->nodes[id]))
			continue;
		struct fs_finding *finding =
			fs_check_find_at_port(c, &apart, fs_node_port(f, id, 0));

		FS_MEASURE(finding, "other_nodes", sizes[id] - 1);
		fs_finding_summary(
			finding,
			sizes[id] == 1
				? "%s has no link to the rest"
				: "%s and {other_nodes} other node{s} have no link to the rest",
			fs_name_node(c->names, id));
	}
}

/* Whether some port leads to a device that has not told where its own ports lead. */
static bool has_open_end(const struct fs_check *c)
{
	for (fs_id id = 0; id < c->f->port_count; id++) {
		const struct fs_node *node = &c->f->nodes[c->f->ports[id].node];

		if (c->facts->silent[id] || (node->type == FS_SWITCH && node->flags & FS_NODE_STUB))
			return true;
	}
	return false;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	/* The missing links may be among what could not be read. */
	if (c->facts->partial || (c->facts->technology->is_read_by_device && has_open_end(c)))
		return;
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_CUT_SHORT || f->gaps[i].kind == FS_GAP_UNRESPONSIVE)
			return;
	if (f->link_count)
		return find_pieces(c);
	struct fs_finding *finding = fs_check_find(c, &no_link);

	fs_finding_summary(finding, "there is no fabric here: %s has no link",
			   fs_name_node(c->names, 0));
	fs_check_at_node(c, finding, 0);
}

const struct fs_rule fs_rule_split = { .run = run,
				       .needs = FS_NEEDS_TOPOLOGY,
				       .topic = FS_TOPIC_LINKS };

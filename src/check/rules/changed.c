/* Cables that lead elsewhere than they did, and links that are slower than they were. */
#include "check/rule.h"

static const struct fs_fault moved = {
	.kind = FS_KIND_MISWIRED,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "If the cables were not moved on purpose, put them back.",
	.many = "cables lead elsewhere than they did",
	.group = "moved",
	.folds_from = 2,
};
static const struct fs_fault slower = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Reseat the cable. If that does not help, replace it.",
	.many = "links are slower than they were",
	.group = "slower",
	.yields_to_kind = true,
};

static void run(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;
	struct fs_naming before = { .f = e->remembered };

	for (uint32_t i = 0; i < e->changed_count; i++) {
		const struct fs_changed_link *link = &e->changed[i];
		const struct fs_port *port = &c->f->ports[link->port];
		struct fs_finding *finding =
			fs_check_find_at_link(c, link->is_moved ? &moved : &slower, port);

		if (link->is_moved) {
			fs_finding_summary(
				finding, "%s leads to %s; it led to %s",
				fs_name_port(c->names, port),
				fs_name_port(c->names, fs_port_peer(c->f, port)),
				fs_name_port(&before, fs_port_peer(before.f, link->before)));
			continue;
		}
		fs_check_measure_rate(c, finding, fs_link_rate(c->f, port),
				      fs_link_rate(before.f, link->before));
		fs_finding_summary(finding, "%s runs at {rate}; it ran at {rate.expected}",
				   fs_name_link(c->names, port));
	}
	c->arena->failed |= fs_naming_free(&before) != 0;
}

const struct fs_rule fs_rule_changed = { .run = run };

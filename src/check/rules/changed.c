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
	.lists_actions = true,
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

/* The port of today's fabric that is the same as this remembered one; NULL if there is none. */
static const struct fs_port *port_today(const struct fs_check *c, const struct fs_port *old)
{
	fs_id id = old ? fs_expected_port_today(&c->facts->expected, old) : FS_NONE;

	return id == FS_NONE ? NULL : &c->f->ports[id];
}

/* `exchanged` is by port. Two plugs that have traded places must be exchanged only once. */
static void advise(struct fs_check *c, struct fs_finding *finding,
		   const struct fs_changed_link *link, bool *exchanged)
{
	const struct fs_fabric *f = c->f, *before = c->facts->expected.remembered;
	const struct fs_port *is_in = fs_port_peer(f, &f->ports[link->port]);
	const struct fs_port *was_in = port_today(c, fs_port_peer(before, link->before));
	fs_id old = fs_expected_port_before(&c->facts->expected, is_in);

	if (!was_in)
		return;
	const struct fs_port *displaced =
		old == FS_NONE ? NULL : port_today(c, fs_port_peer(before, &before->ports[old]));
	const char *from = fs_name_port(c->names, is_in), *to = fs_name_port(c->names, was_in);
	const fs_id *hosts = c->facts->shape.hosts.of_node;
	fs_id host = hosts ? hosts[f->ports[link->port].node] : FS_NONE;

	if (!displaced || displaced != fs_port_peer(f, was_in))
		fs_finding_action(finding,
				  "If that is not on purpose, move the plug in %s to %s%s.", from,
				  to, was_in->peer == FS_NONE ? "" : ", once that port is free");
	else if (exchanged[fs_port_id(f, was_in)])
		fs_finding_action(finding, "The same exchange puts this right too.");
	else if (host != FS_NONE && host == hosts[displaced->node] && is_in->node != was_in->node)
		fs_finding_action(finding, "Exchange the plugs in %s and %s.",
				  fs_name_port(c->names, &f->ports[link->port]),
				  fs_name_port(c->names, displaced));
	else
		fs_finding_action(finding, "Exchange the plugs in %s and %s.", from, to);
	exchanged[fs_port_id(f, is_in)] = true;
}

static void run(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;
	struct fs_naming before = { .f = e->remembered };
	bool *exchanged = e->changed_count ? FS_NEW(c->arena, bool, c->f->port_count) : NULL;

	for (uint32_t i = 0; exchanged && i < e->changed_count; i++) {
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
			advise(c, finding, link, exchanged);
			continue;
		}
		fs_check_measure_rate(c, finding, fs_link_rate(c->f, port),
				      fs_link_rate(before.f, link->before));
		fs_finding_summary(finding, "%s runs at {rate}; it ran at {rate.expected}",
				   fs_name_link(c->names, port));
	}
	c->arena->failed |= fs_naming_free(&before) != 0;
}

const struct fs_rule fs_rule_changed = { .run = run, .sees_cables = true };

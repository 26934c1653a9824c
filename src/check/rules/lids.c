/* LIDs that are not valid, or that several ports have. */
#include "check/rule.h"

static const struct fs_fault invalid = {
	.kind = FS_KIND_INVALID_LID,
	.severity = FS_CRITICAL,
	.badness = 7,
	.action = "The subnet manager has not set the port up. Read its log, and reset the port.",
	.many = "ports have no valid LID, so nothing can reach them",
};
static const struct fs_fault duplicate = {
	.kind = FS_KIND_DUPLICATE_LID,
	.severity = FS_CRITICAL,
	.badness = 7,
	.action = "Only one of them gets its packets. Make sure that one subnet manager is master, "
		  "and have it reassign LIDs.",
};

static void report_invalid(struct fs_check *c, const struct fs_port *port)
{
	struct fs_finding *finding = fs_check_find_at_port(c, &invalid, port);
	const char *name = fs_name_port(c->names, port);

	if (port->flags & FS_PORT_LID_GARBLED)
		return fs_finding_summary(finding, "%s has a LID that is missing or negative",
					  name);
	FS_MEASURE(finding, "lid", port->lid);
	fs_finding_summary(finding, "%s has LID {lid:d}, which is not a unicast LID", name);
}

static void report_duplicate(struct fs_check *c, const fs_id *ids, uint32_t count)
{
	const struct fs_port *ports = c->f->ports;
	struct fs_finding *finding = fs_check_find(c, &duplicate);

	FS_MEASURE(finding, "ports", count);
	FS_MEASURE(finding, "lid", ports[ids[1]].lid);
	fs_finding_summary(finding, "{ports} ports answer to LID {lid:d}");
	for (uint32_t i = 0; i < count; i++) {
		const struct fs_port *port = &ports[ids[i]];

		fs_check_at_port(c, finding, port);
		FS_MEASURE(finding, "lid", port->lid);
		FS_MEASURE(finding, "lmc", port->lmc);
		if (i < FS_MANY)
			fs_finding_evidence(finding, "%s: LID {lid:d}, LMC {lmc}",
					    fs_name_port(c->names, port));
	}
	fs_finding_set_harm(finding, fs_check_harm(c, duplicate.badness, &ports[ids[0]]));
}

/* One past the last of the LIDs that the port answers to. */
static uint32_t lid_end(const struct fs_port *port)
{
	return port->lid + (1U << port->lmc);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	fs_id *ids = FS_NEW(c->arena, fs_id, f->port_count);
	uint32_t count = 0;

	if (!ids)
		return;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		/* A port without an active link needs no LID. */
		if (!fs_port_is_end(f, port) || !(port->flags & FS_PORT_HAS_LID) ||
		    (port->num && (port->peer == FS_NONE || !fs_port_usable(port))))
			continue;
		if (!fs_port_lid_valid(f, port))
			report_invalid(c, port);
		else if (!count || !fs_is_one_port(f, port, &f->ports[ids[count - 1]]))
			ids[count++] = fs_port_id(f, port);
	}
	fs_ports_sort_by_lid(f, ids, count);
	for (uint32_t first = 0, last; first < count; first = last) {
		uint32_t end = lid_end(&f->ports[ids[first]]);

		for (last = first + 1; last < count && f->ports[ids[last]].lid < end; last++)
			end = FS_MAX(end, lid_end(&f->ports[ids[last]]));
		if (last - first > 1)
			report_duplicate(c, ids + first, last - first);
	}
}

const struct fs_rule fs_rule_lids = { .run = run, .needs = FS_NEEDS_LIDS | FS_NEEDS_ACTIVE_LINKS };

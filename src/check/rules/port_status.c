/* What the firmware says of ports, where no other rule expects a link. */
#include "check/diagnosis.h"
#include "source/loose.h"

static const struct fs_fault failed = {
	.kind = FS_KIND_PORT_STATE,
	.aspect = "status",
	.severity = FS_WARNING,
	.badness = 3,
	.many = "ports report a fault",
	.lists_actions = true,
};
static const struct fs_fault dark = {
	.kind = FS_KIND_PORT_STATE,
	.aspect = "dark",
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 1,
	.action = "If a link should be there, check the far end of the cable.",
	.many = "ports have a module in them, but no link",
	.folds_from = 2,
};

static const char *action_for(enum fs_status_kind kind)
{
	switch (kind) {
	case FS_STATUS_MISMATCH:
		return "Set the same speed and FEC at both ends.";
	case FS_STATUS_FIRMWARE:
		return "Reset the port. If the code returns, give it to the vendor.";
	case FS_STATUS_ORDERED:
		return "Enable the port, if it should be in use.";
	case FS_STATUS_NO_PARTNER:
		return "Check that the far end is plugged in, powered and enabled.";
	default:
		return "Clean and reseat the cable at both ends. If the link stays down, replace "
		       "it.";
	}
}

static void report_status(struct fs_check *c, const struct fs_port *port,
			  struct fs_port_status status)
{
	struct fs_finding *finding = fs_check_find_at_port(c, &failed, port);
	struct fs_dark_link link = fs_check_dark_link(c, port, fs_port_peer(c->f, port));

	FS_MEASURE(finding, "status_code", port->phy->status_code);
	fs_finding_summary(
		finding, "%s %s: %s (status code {status_code:d})", fs_name_port(c->names, port),
		port->state == FS_DOWN ? "has no link" : "reports a fault", status.words);
	if (port->phy->status_text)
		fs_finding_evidence(finding, "its firmware says: %s", port->phy->status_text);
	bool is_known = link.action && link.at == port;

	fs_finding_action(finding, "%s", is_known ? link.action : action_for(status.kind));
	fs_finding_set_part(finding, is_known ? link.part : FS_NO_PART, FS_NONE);
}

static bool is_fault(const struct fs_check *c, const struct fs_port *port, enum fs_status_kind kind)
{
	switch (kind) {
	case FS_STATUS_NO_TRAINING:
	case FS_STATUS_MISMATCH:
	case FS_STATUS_FIRMWARE:
	case FS_STATUS_TOO_HOT:
	case FS_STATUS_MODULE:
		return true;
	case FS_STATUS_POOR_SIGNAL:
		return port->state == FS_DOWN;
	/* Any switch has such ports. But who gives the reading of a single port wants its link. */
	case FS_STATUS_ORDERED:
	case FS_STATUS_NO_PARTNER:
	case FS_STATUS_NO_CABLE:
		return port->state == FS_DOWN && (!(c->f->content & FS_HAS_TOPOLOGY) ||
						  fs_node_is_loose(fs_port_node(c->f, port)));
	default:
		return false;
	}
}

/* One port of a twin-port module is often left unused. */
static bool has_twin_in_use(const struct fs_fabric *f, const struct fs_port *port)
{
	fs_for_each_port(other, f, fs_port_node(f, port))
		if (other->peer != FS_NONE && fs_ports_share_module(port, other))
			return true;
	return false;
}

/* The findings about a lost cable, or a lost plane, tell of its ports. */
static bool is_lost(const struct fs_check *c, const struct fs_port *port)
{
	const bool *claimed = c->facts->expected.claimed;

	if (!c->of_cables)
		return claimed && claimed[fs_port_id(c->f, port)];
	fs_id id = fs_cabling_port(&c->facts->shape.cables->cabling, port);

	return id != FS_NONE && port->peer == FS_NONE &&
	       (claimed[id] || c->of_cables->f->ports[id].peer != FS_NONE);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->phy || is_lost(c, port))
			continue;
		struct fs_port_status status = { FS_STATUS_NOT_GIVEN };

		if (port->phy->known & FS_PHY_STATUS)
			status = fs_port_status(port->phy->status_code);
		if (status.kind == FS_STATUS_NOT_UNDERSTOOD)
			fs_findings_not_checked(c->findings, FS_TOPIC_PHYSICAL_LAYER,
						"the status code %u is not known to us",
						port->phy->status_code);
		if (is_fault(c, port, status.kind))
			report_status(c, port, status);
		else if (port->state == FS_DOWN && port->cable && f->content & FS_HAS_TOPOLOGY &&
			 port->phys_state != FS_PHYS_DISABLED && !has_twin_in_use(f, port))
			fs_finding_summary(fs_check_find_at_port(c, &dark, port),
					   "%s has a module in it, but no link",
					   fs_name_port(c->names, port));
	}
}

const struct fs_rule fs_rule_port_status = { .run = run };

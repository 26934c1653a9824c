/* Subnet managers: exactly one master, which every port knows, and a standby. */
#include "check/check.h"

static struct fs_finding *report(struct fs_check *c, enum fs_severity severity, const char *summary,
				 const char *action)
{
	static const char *const states[] = { "not active", "discovering", "standby", "master" };
	struct fs_finding *finding =
		fs_finding_add(&c->findings, "subnet-manager", severity, "%s", summary);

	for (uint32_t i = 0; i < c->f->manager_count; i++) {
		const struct fs_manager *manager = &c->f->managers[i];
		fs_id port = fs_fabric_port_by_guid(c->f, manager->port_guid);

		fs_finding_evidence(&c->findings, finding, "%s (LID %u): %s, priority %u",
				    port == FS_NONE ? "an unknown port"
						    : fs_check_port_name(c, &c->f->ports[port]),
				    manager->lid,
				    manager->state < FS_COUNT(states) ? states[manager->state]
								      : "in an unknown state",
				    manager->priority);
		if (port != FS_NONE)
			fs_check_at_port(c, finding, &c->f->ports[port]);
	}
	fs_finding_action(&c->findings, finding, "%s", action);
	fs_finding_set_harm(finding, fs_check_harm(c, severity == FS_INFO ? 2 : 10, NULL));
	return finding;
}

static void check_master_is_known(struct fs_check *c, uint32_t lid)
{
	struct fs_check_class astray = {
		"subnet-manager",
		FS_WARNING,
		4,
		"ports take another LID for the subnet manager's",
		"Their path queries go unanswered. Have the master sweep, or reset them.",
		true
	};
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->detail && port->state == FS_ACTIVE && fs_port_is_end(f, port) &&
		    port->detail->sm_lid && port->detail->sm_lid != lid)
			fs_check_class_add(c, &astray, port,
					   "%s takes LID %u for the subnet manager's, but the "
					   "master has LID %u",
					   fs_check_port_name(c, port), port->detail->sm_lid, lid);
	fs_check_class_end(c, &astray);
}

static unsigned report_silent(struct fs_check *c, bool has_master)
{
	unsigned count = 0;

	for (uint32_t i = 0; i < c->f->gap_count; i++) {
		const struct fs_gap *gap = &c->f->gaps[i];
		fs_id node = fs_fabric_node(c->f, gap->guid);

		if (!fs_gap_is_silent_manager(gap))
			continue;
		struct fs_finding *finding =
			report(c, has_master ? FS_WARNING : FS_CRITICAL, gap->text,
			       has_master ? "Restart it: it could not take over."
					  : "It may be busy; if it stays silent, restart it. Until "
					    "it answers no "
					    "host can join, and no fault is routed around.");

		if (node != FS_NONE && fs_node_port(c->f, node, gap->port))
			fs_check_at_port(c, finding, fs_node_port(c->f, node, gap->port));
		count++;
	}
	return count;
}

/* The LID at which ports expect the master, if that may lie behind a silent port; else 0. */
static uint32_t hidden_master(const struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	fs_id origin = fs_fabric_port_by_guid(f, f->origin_guid);
	uint32_t lid =
		origin != FS_NONE && f->ports[origin].detail ? f->ports[origin].detail->sm_lid : 0;
	struct fs_route route;

	if (!lid || fs_fabric_port_by_lid(f, lid) != FS_NONE)
		return 0;
	fs_route_walk(f, origin, lid, FS_ANY_SL, &route);
	for (uint32_t i = 0; route.end == FS_ROUTE_UNKNOWN && i < f->gap_count; i++)
		if (fs_gap_silent_port(f, &f->gaps[i]))
			return lid;
	return 0;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	const struct fs_manager *master = NULL;
	unsigned masters = 0, standbys = 0;

	for (uint32_t i = 0; i < f->manager_count; i++) {
		master = f->managers[i].state == FS_SM_MASTER ? &f->managers[i] : master;
		masters += f->managers[i].state == FS_SM_MASTER;
		standbys += f->managers[i].state == FS_SM_STANDBY;
	}
	if (report_silent(c, masters) && !masters)
		return;
	if (c->unmanaged && !masters)
		report(c, FS_CRITICAL, "no subnet manager has set the fabric up: no link is Active",
		       "Start a subnet manager.");
	else if (c->unmanaged)
		report(c, FS_CRITICAL, "the subnet manager has brought no link into service",
		       "Read its log.");
	else if (!(f->content & FS_HAS_MANAGERS))
		fs_findings_not_checked(&c->findings, FS_TOPIC_SUBNET_MANAGERS,
					"the input does not list them");
	else if (!masters && hidden_master(c))
		report(c, FS_WARNING,
		       fs_check_text(c,
				     "the subnet manager at LID %u cannot be reached, so its state "
				     "is unknown",
				     hidden_master(c)),
		       "It probably lies behind a node that does not answer. Mend that, or start "
		       "another manager on this side.");
	else if (!masters && !f->link_count)
		fs_findings_not_checked(&c->findings, FS_TOPIC_SUBNET_MANAGERS,
					"no link leads to one");
	else if (!masters)
		report(c, FS_CRITICAL, "no subnet manager is master",
		       standbys ? "A standby should take over within a minute; if none does, read "
				  "its log."
				: "Start one. Until then no host can join, and no fault is routed "
				  "around.");
	else if (masters > 1)
		report(c, FS_CRITICAL, "more than one subnet manager is master",
		       "Stop all but one, and check that their SM_Keys agree.");
	else if (!standbys)
		report(c, FS_INFO, "there is no standby subnet manager",
		       "Start a second one on another machine.");
	if (masters == 1 && master->lid && !c->unmanaged)
		check_master_is_known(c, master->lid);
}

const struct fs_check_rule fs_check_managers = { run };

/* Subnet managers: exactly one master, which every port knows, and a standby. */
#include "analysis/check.h"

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
	if (c->unmanaged && !masters)
		report(c, FS_CRITICAL, "no subnet manager has set the fabric up: no link is Active",
		       "Start a subnet manager.");
	else if (c->unmanaged)
		report(c, FS_CRITICAL, "the subnet manager has brought no link into service",
		       "Read its log.");
	else if (!(f->content & FS_HAS_MANAGERS))
		fs_findings_not_checked(&c->findings, "subnet-managers",
					"the input does not list them");
	else if (!masters)
		report(c, FS_CRITICAL, "no subnet manager is master",
		       "Start one. Until then no host can join, and no fault is routed around.");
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

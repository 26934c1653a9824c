/* Subnet managers: exactly one master, where it belongs and known to every port, and a standby. */
#include <inttypes.h>

#include "check/rule.h"
#include "model/adapters.h"

/*
 * So many hosts whose names differ only in their numbers are compute hosts. Small clusters run
 * their managers on the first ones of such a series, or on the last.
 */
enum { MIN_SERIES = 6, HEAD_HOSTS = 2 };

#define FAULT(name, level, words)                                                      \
	{                                                                              \
		.kind = FS_KIND_SUBNET_MANAGER, .aspect = (name), .severity = (level), \
		.badness = (level) == FS_INFO ? 2 : 10, .action = (words)              \
	}

static const struct fs_fault never_ran = FAULT("no-master", FS_CRITICAL, "Start a subnet manager.");
static const struct fs_fault idle = FAULT("idle", FS_CRITICAL, "Read its log.");
static const struct fs_fault no_master =
	FAULT("no-master", FS_CRITICAL,
	      "Start one. Until then no host can join, and no fault is routed around.");
static const struct fs_fault only_standby =
	FAULT("no-master", FS_CRITICAL,
	      "A standby should take over within a minute. If none does, read its log.");
static const struct fs_fault two_masters =
	FAULT("masters", FS_CRITICAL, "Stop all but one, and check that their SM_Keys agree.");
static const struct fs_fault no_standby =
	FAULT("no-standby", FS_INFO, "Start a second one on another machine.");
static const struct fs_fault out_of_reach =
	FAULT("unreachable", FS_WARNING,
	      "It is probably behind a node that does not answer. Fix that node, or start another "
	      "manager on this side.");
static const struct fs_fault silent_standby =
	FAULT("silent", FS_WARNING, "Restart it: it could not take over.");
static const struct fs_fault silent_master =
	FAULT("silent", FS_CRITICAL,
	      "It may be busy. If it stays silent, restart it. Until it answers, no host can join "
	      "and no fault is routed around.");
#define STOP_STRAY                                                                               \
	"If it was started by mistake, stop it: it routes and partitions the fabric by its own " \
	"configuration."
static const struct fs_fault stray = FAULT("stray", FS_WARNING, STOP_STRAY);
static const struct fs_fault moved =
	FAULT("moved", FS_INFO, "If this was not planned, read the log of the earlier master.");
static const struct fs_fault outranked =
	FAULT("priority", FS_WARNING,
	      "The standby should take over within a minute. If it does not, check that their "
	      "SM_Keys agree, and read both logs.");
static const struct fs_fault wrong_lid = {
	.kind = FS_KIND_SUBNET_MANAGER,
	.aspect = "wrong-lid",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Their path queries go unanswered. Have the master sweep, or reset them.",
	.many = "ports have a wrong LID for the subnet manager",
	.folds_from = 2,
};

/* A finding about the subnet's managers as a whole, which lists them all. */
static struct fs_finding *report(struct fs_check *c, const struct fs_fault *fault,
				 const char *summary)
{
	static const char *const states[] = { "not active", "discovering", "standby", "master" };
	struct fs_finding *finding = fs_check_find(c, fault);

	fs_finding_set_subject(finding, "all");
	fs_finding_summary(finding, "%s", summary);
	for (uint32_t i = 0; i < c->f->manager_count; i++) {
		const struct fs_manager *manager = &c->f->managers[i];
		fs_id port = fs_fabric_port_by_guid(c->f, manager->port_guid);

		fs_finding_measure_at(finding, FS_NONE);
		if (port != FS_NONE)
			fs_check_at_port(c, finding, &c->f->ports[port]);
		FS_MEASURE(finding, "lid", manager->lid);
		FS_MEASURE(finding, "state",
			   manager->state < FS_COUNT(states) ? states[manager->state]
							     : "in an unknown state");
		FS_MEASURE(finding, "priority", manager->priority);
		fs_finding_evidence(finding, "%s (LID {lid:d}): {state}, priority {priority}",
				    port == FS_NONE ? "an unknown port"
						    : fs_name_port(c->names, &c->f->ports[port]));
	}
	fs_finding_measure_at(finding, FS_NONE);
	return finding;
}

static void check_master_is_known(struct fs_check *c, uint32_t lid)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->detail || port->state != FS_ACTIVE || !fs_port_is_end(f, port) ||
		    !port->detail->sm_lid || port->detail->sm_lid == lid)
			continue;
		struct fs_finding *finding = fs_check_find_at_port(c, &wrong_lid, port);

		FS_MEASURE_EXPECTED(finding, "sm_lid", port->detail->sm_lid, lid);
		fs_finding_summary(finding,
				   "%s expects the subnet manager at LID {this:d}, but the master "
				   "has LID {this.expected:d}",
				   fs_name_port(c->names, port));
	}
}

static unsigned report_silent(struct fs_check *c, bool has_master)
{
	unsigned count = 0;

	for (uint32_t i = 0; i < c->f->gap_count; i++) {
		const struct fs_gap *gap = &c->f->gaps[i];

		if (!fs_gap_is_silent_manager(gap))
			continue;
		fs_id node = fs_fabric_node(c->f, gap->guid);
		struct fs_finding *finding = report(
			c, has_master ? &silent_standby : &silent_master,
			node == FS_NONE ? gap->text : fs_name_within(c->names, gap->text, node));

		fs_finding_set_subject(finding, "0x%016" PRIx64 "/%u", gap->guid, gap->port);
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

static void report_out_of_reach(struct fs_check *c)
{
	struct fs_finding *finding = report(c, &out_of_reach, "");

	FS_MEASURE(finding, "sm_lid", hidden_master(c));
	fs_finding_summary(
		finding,
		"the subnet manager at LID {sm_lid:d} cannot be reached, so its state is unknown");
}

static uint64_t family_of(const struct fs_host *host)
{
	return fs_name_family((struct fs_span){ host->name, strlen(host->name) });
}

static bool is_on_compute_host(const struct fs_fabric *f, const struct fs_hosts *hosts,
			       const struct fs_manager *manager)
{
	fs_id port = fs_fabric_port_by_guid(f, manager->port_guid);
	fs_id own = port == FS_NONE ? FS_NONE : hosts->of_node[f->ports[port].node];
	uint32_t before = 0, after = 0;

	if (own == FS_NONE || !hosts->items[own].named)
		return false;
	uint64_t family = family_of(&hosts->items[own]);

	for (fs_id id = 0; id < hosts->count; id++)
		if (family_of(&hosts->items[id]) == family) {
			before += id < own;
			after += id > own;
		}
	return before + 1 + after >= MIN_SERIES && before >= HEAD_HOSTS && after;
}

/* Whether the master is on a compute host, while a standby is where managers usually run. */
static bool looks_stray(struct fs_check *c, const struct fs_manager *master)
{
	const struct fs_fabric *f = c->f;
	const struct fs_hosts *hosts = &c->facts->shape.hosts;
	bool better_placed = false;

	if (is_on_compute_host(f, hosts, master))
		for (uint32_t i = 0; i < f->manager_count && !better_placed; i++)
			better_placed = f->managers[i].state == FS_SM_STANDBY &&
					!is_on_compute_host(f, hosts, &f->managers[i]);
	return better_placed;
}

static bool is_outranked(const struct fs_fabric *f, const struct fs_manager *master)
{
	for (uint32_t i = 0; i < f->manager_count; i++)
		if (f->managers[i].state == FS_SM_STANDBY &&
		    f->managers[i].priority > master->priority)
			return true;
	return false;
}

static const struct fs_manager *find_manager(const struct fs_fabric *f, uint64_t port_guid)
{
	for (uint32_t i = 0; i < f->manager_count; i++)
		if (f->managers[i].port_guid == port_guid)
			return &f->managers[i];
	return NULL;
}

static struct fs_finding *report_master(struct fs_check *c, const struct fs_fault *fault,
					const char *remark)
{
	const struct fs_port *port = fs_master_port(c->f);
	struct fs_finding *finding = report(c, fault, "");

	fs_finding_summary(finding, "the master subnet manager runs on %s, %s",
			   port ? fs_name_port(c->names, port) : "an unknown port", remark);
	/* The managers' own hosts are no worse for jobs than any other. */
	if (finding)
		finding->hosts_given = true;
	return finding;
}

/* An earlier reading tells where managers belong. Without one, their hosts' names must. */
static void check_master_belongs(struct fs_check *c, const struct fs_manager *master,
				 unsigned standbys)
{
	const struct fs_fabric *earlier = c->facts->remembered;
	bool remembers = earlier && earlier->manager_count;
	const struct fs_manager *before =
		remembers ? find_manager(earlier, master->port_guid) : NULL;

	if (remembers && !before)
		report_master(c, &stray, "which ran no manager before");
	else if (is_outranked(c->f, master))
		report_master(c, &outranked, "though a standby has a higher priority");
	else if (before && before->state != FS_SM_MASTER)
		report_master(c, &moved, "which was not master before");
	else if (!remembers && standbys && looks_stray(c, master))
		fs_finding_set_basis(report_master(c, &stray, "which looks like a compute host"),
				     FS_INFERRED);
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
	if (c->facts->unmanaged && !masters)
		report(c, &never_ran, "no subnet manager has set the fabric up: no link is Active");
	else if (c->facts->unmanaged)
		report(c, &idle, "the subnet manager has brought no link into service");
	else if (!(f->content & FS_HAS_MANAGERS))
		fs_findings_not_checked(c->findings, FS_TOPIC_SUBNET_MANAGERS,
					"the input does not list them");
	else if (!masters && hidden_master(c))
		report_out_of_reach(c);
	else if (!masters && !f->link_count)
		fs_findings_not_checked(c->findings, FS_TOPIC_SUBNET_MANAGERS,
					"no link leads to one");
	else if (!masters)
		report(c, standbys ? &only_standby : &no_master, "no subnet manager is master");
	else if (masters > 1)
		report(c, &two_masters, "more than one subnet manager is master");
	else if (!standbys)
		report(c, &no_standby, "there is no standby subnet manager");
	if (masters == 1)
		check_master_belongs(c, master, standbys);
	if (masters == 1 && master->lid && !c->facts->unmanaged)
		check_master_is_known(c, master->lid);
}

const struct fs_rule fs_rule_managers = { .run = run, .needs = FS_NEEDS_MANAGER };

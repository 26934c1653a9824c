/* The state and the rate of a port, where only its own host's view of it is known. */
#include "check/counter_limits.h"

#define CHECK_CABLE "Reseat the cable at both ends, and check the switch's port."

static const struct fs_fault unreadable = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "state",
	.severity = FS_WARNING,
	.badness = 9,
	.action = "Look in the kernel's log for a fault of the adapter.",
};
static const struct fs_fault down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.badness = 9,
	.action = CHECK_CABLE,
};
static const struct fs_fault inactive = {
	.kind = FS_KIND_LINK_INACTIVE,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Check that a subnet manager is running and can reach this port.",
};
static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 6,
	.action = "Reseat or replace the cable, and check the rates that the switch's port allows.",
};
static const struct fs_fault slow_plane = {
	.kind = FS_KIND_LINK_SLOW,
	.aspect = "plane",
	.severity = FS_WARNING,
	.badness = 6,
	.action = CHECK_CABLE,
};
static const struct fs_fault lost_plane = {
	.kind = FS_KIND_PLANE_LOST,
	.severity = FS_WARNING,
	.badness = 7,
	.action = "Reseat the cable at both ends. If the plane stays down, run `fabscope check` to "
		  "see whether the switch has lost a chip.",
};

/* Returns whether it lacks planes. A port that is down with all of them has just no link. */
static bool judge_planes(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = fs_name_port(c->names, port);
	unsigned linked = 0, active = 0, unread = 0;

	for (unsigned i = 0; i < local->plane_count; i++) {
		linked += local->planes[i].state > FS_DOWN;
		active += local->planes[i].state == FS_ACTIVE;
		unread += !local->planes[i].state && !local->planes[i].is_absent;
	}
	if (unread)
		fs_findings_not_checked(c->findings, FS_TOPIC_PLANES,
					"%s does not tell the state of %u of its planes", name,
					unread);
	unsigned working = active ?: linked;

	if ((!working && port->state == FS_DOWN) || working + unread == local->plane_count)
		return false;
	struct fs_finding *finding = fs_check_find_at_port(c, &lost_plane, port);

	FS_MEASURE_EXPECTED(finding, "planes", working, local->plane_count);
	fs_finding_summary(finding, "%s has only {planes} of its {planes.expected} planes", name);
	for (unsigned i = 0; i < local->plane_count; i++)
		if (local->planes[i].is_absent)
			fs_finding_evidence(finding, "the kernel shows no port for plane %u",
					    i + 1);
		else if (local->planes[i].state && local->planes[i].state != FS_ACTIVE)
			fs_finding_evidence(finding, "plane %u is in state %s", i + 1,
					    fs_port_state_name(local->planes[i].state));
	if (port->state != FS_ACTIVE || !working) {
		fs_finding_evidence(finding, "the port as a whole is in state %s",
				    fs_port_state_name(port->state));
		fs_finding_set_severity(finding, FS_CRITICAL);
	}
	return true;
}

/* Each should have its share of the port's rate, and be as fast as the others. */
static void judge_plane_rates(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = fs_name_port(c->names, port);
	double expected = local->gbps / FS_MAX(local->plane_count, 1);
	struct fs_finding *finding = NULL;

	for (unsigned i = 0; i < local->plane_count; i++)
		if (local->planes[i].state == FS_ACTIVE)
			expected = FS_MAX(expected, local->planes[i].gbps);
	for (unsigned i = 0; i < local->plane_count; i++) {
		const struct fs_host_plane *plane = &local->planes[i];

		if (plane->state != FS_ACTIVE || plane->gbps >= expected)
			continue;
		if (!plane->gbps) {
			fs_findings_not_checked(c->findings, FS_TOPIC_HOST_RATE,
						"%s does not tell the rate of plane %u", name,
						i + 1);
		} else if (finding) {
			fs_finding_evidence(finding, "plane %u runs at %s", i + 1, plane->rate);
		} else {
			finding = fs_check_find_at_port(c, &slow_plane, port);
			FS_MEASURE(finding, "plane", i + 1);
			FS_MEASURE_EXPECTED(finding, "gbps", plane->gbps, expected);
			fs_finding_summary(finding, "plane {plane} of %s runs at only %s", name,
					   plane->rate);
			fs_finding_evidence(finding, "each plane should have %g Gb/sec", expected);
		}
	}
}

static void report_down(struct fs_check *c, const struct fs_site_host *host,
			const struct fs_port *port)
{
	uint64_t losses = fs_counter_value(port->counters, FS_LINK_DOWNED);
	bool any_active = false, card_in_use = false;

	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_host_port *other = &host->ports[i];
		bool active = other->own.state == FS_ACTIVE;

		any_active |= active;
		card_in_use |= active && fs_host_port_adapter(host, other)->system_guid ==
						 fs_port_node(c->f, port)->system_guid;
	}
	bool disabled = port->phys_state == FS_PHYS_DISABLED;
	/* A card's second port is often spare, and so is an onboard Ethernet chip with RDMA. */
	bool spare = !losses && (card_in_use || disabled || !c->facts->technology->has_manager);
	struct fs_finding *finding = fs_check_find_at_port(c, &down, port);

	fs_finding_summary(finding, "%s has no link", fs_name_port(c->names, port));
	if (losses) {
		fs_check_measure_counter(c, finding, port, FS_LINK_DOWNED);
		fs_finding_evidence(finding, "it had one, and lost it {link_downed} time{s}");
	}
	if (disabled)
		fs_finding_action(finding, "The port is disabled. Enable it, and check its cable.");
	if (host->ports_chosen || !any_active) {
		fs_finding_set_severity(finding, FS_CRITICAL);
	} else if (spare) {
		fs_finding_set_severity(finding, FS_INFO);
		fs_finding_action(finding, "If the port is spare, no action is needed.");
	}
}

/* The fastest active port of the same model and technology in this host. */
static const struct fs_host_port *fastest_similar(const struct fs_site_host *host,
						  const struct fs_host_port *best)
{
	const char *model = fs_host_port_adapter(host, best)->psid;

	for (uint32_t i = 0; model && i < host->port_count; i++) {
		const struct fs_host_port *other = &host->ports[i];

		if (other->own.state == FS_ACTIVE && other->gbps > best->gbps &&
		    other->technology == best->technology &&
		    !strcmp(fs_host_port_adapter(host, other)->psid ?: "", model))
			best = other;
	}
	return best;
}

/*
 * Two lanes may be a split cable, but one lane is not. Nor is a speed far older than the adapter,
 * whose age shows in its PCIe generation.
 */
static bool has_fallen_back(const struct fs_check *c, const struct fs_site_host *host,
			    const struct fs_host_port *port)
{
	static const struct {
		double pcie_speed, lane_gbps;
	} too_old[] = { { 16, 10 }, { 8, 5 } };
	const struct fs_pci_function *function = fs_host_port_function(host, port);

	if (!c->facts->technology->has_manager || !port->lanes)
		return false;
	for (size_t i = 0; function && i < FS_COUNT(too_old); i++)
		if (function->best_link.speed >= too_old[i].pcie_speed &&
		    port->gbps / port->lanes <= too_old[i].lane_gbps)
			return true;
	return port->lanes == 1;
}

static void judge_rate(struct fs_check *c, const struct fs_site_host *host,
		       const struct fs_host_port *local)
{
	const struct fs_host_port *best = fastest_similar(host, local);
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = fs_name_port(c->names, port);

	if (!local->gbps || !local->rate)
		return fs_findings_not_checked(c->findings, FS_TOPIC_HOST_RATE,
					       "%s does not tell its rate", name);
	if (best == local && !has_fallen_back(c, host, local))
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &slow, port);

	FS_MEASURE(finding, "rate", local->rate);
	FS_MEASURE(finding, "gbps", local->gbps);
	fs_finding_summary(finding, "%s runs at only {rate}", name);
	if (best == local)
		return;
	FS_MEASURE_EXPECTED(finding, "rate", local->rate, best->rate ?: "");
	FS_MEASURE_EXPECTED(finding, "gbps", local->gbps, best->gbps);
	fs_finding_evidence(finding, "%s, of the same model, runs at {rate.expected}",
			    fs_host_port_adapter(host, best)->name);
}

static void run(struct fs_check *c, const struct fs_site_host *host,
		const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = fs_name_port(c->names, port);

	if (!port->state)
		return fs_finding_summary(fs_check_find_at_port(c, &unreadable, port),
					  "the state of %s cannot be read", name);
	judge_plane_rates(c, local);
	/* The port's own state and rate then follow from its planes'. */
	if (judge_planes(c, local))
		return;
	if (port->state == FS_DOWN)
		return report_down(c, host, port);
	if (port->state < FS_ACTIVE) {
		struct fs_finding *finding = fs_check_find_at_port(c, &inactive, port);

		FS_MEASURE(finding, "state", fs_port_state_name(port->state));
		fs_finding_summary(finding, "%s has a link, but is only in state {state}", name);
	}
	judge_rate(c, host, local);
	if (!fs_check_has_link_errors_read(c, port->counters) && c->facts->technology->has_manager)
		fs_findings_not_checked(c->findings, FS_TOPIC_COUNTERS,
					"%s shows no error counters", name);
}

const struct fs_rule fs_rule_host_ports = { .run_at_host_port = run, .scopes = FS_SCOPE_HOST };

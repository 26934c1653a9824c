/* The state and the rate of a host's port, as far as no subnet shows them. */
#include <stdlib.h>

#include "check/counter_limits.h"
#include "check/host_findings.h"
#include "check/host_witness.h"
#include "model/adapters.h"
#include "model/ports.h"

#define CHECK_CABLE "Reseat the cable at both ends, and check the switch's port."
#define CHECK_SWITCH                                                                               \
	"If these ports lead to one switch, check that it has power. Otherwise reseat each cable " \
	"at both ends."

static const struct fs_fault unreadable = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "state",
	.severity = FS_WARNING,
	.badness = 9,
	.action = "Look in the kernel's log for a fault of the adapter.",
	.many = "ports do not tell their state",
};
static const struct fs_fault down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.badness = 9,
	.action = CHECK_SWITCH,
	.many = "ports of hosts have no link",
	.folds_from = 3,
};
static const struct fs_fault leaf_down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.badness = 9,
	.action = "Look at the leaf before any cable: follow one of the cables, and check that the "
		  "switch has power.",
	.many = "ports of hosts have no link, and probably share a leaf",
	.group = "leaf",
	.folds_from = 3,
};
static const struct fs_fault cut_off = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = CHECK_SWITCH,
	.many = "ports have no link, and leave their hosts without any",
	.group = "cut-off",
	.folds_from = 3,
};
static const struct fs_fault spare = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_INFO,
	.badness = 9,
	.action = "If the port is spare, no action is needed.",
	.many = "ports of hosts have no link, and may be spare",
	.group = "spare",
	.folds_from = 3,
};
static const struct fs_fault inactive = {
	.kind = FS_KIND_LINK_INACTIVE,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Check that a subnet manager is running and can reach this port.",
	.many = "ports of hosts have a link, but are not Active",
	.group = "host",
	.folds_from = 3,
};
static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 6,
	.action = "Reseat or replace the cable, and check the rates that the switch's port allows.",
	.many = "ports of hosts are slow",
	.group = "host",
	.folds_from = 3,
};
static const struct fs_fault slow_plane = {
	.kind = FS_KIND_LINK_SLOW,
	.aspect = "plane",
	.severity = FS_WARNING,
	.badness = 6,
	.action = CHECK_CABLE,
	.many = "ports of hosts have a slow plane",
};
static const struct fs_fault lost_plane = {
	.kind = FS_KIND_PLANE_LOST,
	.severity = FS_WARNING,
	.badness = 7,
	.action = "Reseat the cable at both ends. If the plane stays down, run `fabscope check` to "
		  "see whether the switch has lost a chip.",
	.many = "ports of hosts have lost planes",
	.group = "host",
};

/* Of many hosts, each must not have a line of its own under "Not checked". */
static const char *unread_name(const struct fs_check *c, const char *name)
{
	return c->facts->site->host_count > FS_MANY ? "a host's port" : name;
}

/* Returns whether it lacks planes. A port that is down with all of them has just no link. */
static bool judge_planes(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	unsigned linked = 0, active = 0, unread = 0;

	if (!local->plane_count)
		return false;
	const char *name = fs_name_port(c->names, port);

	for (unsigned i = 0; i < local->plane_count; i++) {
		linked += local->planes[i].state > FS_DOWN;
		active += local->planes[i].state == FS_ACTIVE;
		unread += !local->planes[i].state && !local->planes[i].is_absent;
	}
	if (unread)
		fs_findings_not_checked(c->findings, FS_TOPIC_PLANES,
					"%s does not tell the state of %u of its planes",
					unread_name(c, name), unread);
	unsigned working = active ?: linked;

	if ((!working && local->own.state == FS_DOWN) || working + unread == local->plane_count)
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
	if (local->own.state != FS_ACTIVE || !working) {
		fs_finding_evidence(finding, "the port as a whole is in state %s",
				    fs_port_state_name(local->own.state));
		fs_finding_set_severity(finding, FS_CRITICAL);
	}
	return true;
}

/* Each should have its share of the port's rate, and be as fast as the others. */
static void judge_plane_rates(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = local->plane_count ? fs_name_port(c->names, port) : "";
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
						"%s does not tell the rate of plane %u",
						unread_name(c, name), i + 1);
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

static bool has_wrong_link_layer(const struct fs_check *c, const struct fs_site_host *host,
				 const struct fs_host_port *local)
{
	const struct fs_similar_host *entry = fs_similar_host(c->facts->similar, host);

	for (uint32_t i = 0; i < entry->loss_count; i++)
		if (entry->losses[i].part.local == local)
			return true;
	return false;
}

static int compare_name(const void *name, const void *host)
{
	return strverscmp(name, ((const struct fs_site_host *)host)->name);
}

/* In the reading of --since. */
static bool was_up(const struct fs_check *c, const struct fs_site_host *host,
		   const struct fs_host_port *local)
{
	const struct fs_site *earlier = c->facts->earlier;
	const struct fs_site_host *then =
		earlier && earlier->host_count
			? bsearch(host->name, earlier->hosts, earlier->host_count, sizeof(*then),
				  compare_name)
			: NULL;

	if (!then)
		return false;
	fs_for_each_host_port(old, then)
		if (old->own.num == local->own.num &&
		    !strcmp(fs_host_port_adapter(then, old)->name,
			    fs_host_port_adapter(host, local)->name))
			return old->own.state > FS_DOWN;
	return false;
}

/* How many similar hosts on the far end's switch have the slot down; 0 if any has it up. */
static unsigned count_down_on_leaf(const struct fs_similar_hosts *similar,
				   const struct fs_fabric *f, const struct fs_port *far,
				   const struct fs_host_class *class, const struct fs_slot *slot)
{
	const struct fs_site_host *previous = NULL;
	unsigned count = 0;

	fs_for_each_port(port, f, fs_port_node(f, far)) {
		if (port->peer == FS_NONE)
			continue;
		struct fs_span name = fs_adapter_host(fs_port_node(f, fs_port_peer(f, port)));
		const struct fs_site_host *host =
			name.length ? fs_similar_host_named(similar, name.text, name.length) : NULL;

		if (!host || host == previous || fs_class_of(similar, host) != class)
			continue;
		const struct fs_host_port *same =
			slot->ports[fs_similar_host(similar, host)->member].local;

		if (same && same->own.state > FS_DOWN)
			return 0;
		count += same != NULL;
		previous = host;
	}
	return count;
}

/* Hosts that share a leaf on one rail do so on the others too. */
static bool is_down_with_neighbours(const struct fs_check *c, const struct fs_site_host *host,
				    const struct fs_slot *slot)
{
	fs_for_each_host_port(other, host) {
		const struct fs_fabric *f = &c->facts->site->subnets[other->subnet];
		const struct fs_port *far = fs_port_peer(f, &f->ports[other->port]);

		if (far)
			return count_down_on_leaf(c->facts->similar, f, far,
						  fs_class_of(c->facts->similar, host),
						  slot) >= leaf_down.folds_from;
	}
	return false;
}

/* A port that is down on all similar hosts is spare, or else their switch is off. */
static const struct fs_fault *fault_of_down(const struct fs_check *c,
					    const struct fs_site_host *host,
					    const struct fs_host_port *local)
{
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
	unsigned usual = slot ? slot->state : 0;

	if (host->ports_chosen || !fs_host_has_active_port(host))
		return &cut_off;
	if (usual == FS_ACTIVE || (slot && slot->is_in_use) || fs_port_shows_use(host, local) ||
	    was_up(c, host, local))
		return slot && is_down_with_neighbours(c, host, slot) ? &leaf_down : &down;
	return usual == FS_DOWN || fs_port_seems_spare(host, local) ? &spare : &down;
}

/* " to storage", if there are several. */
static const char *usual_subnet_words(struct fs_check *c, const struct fs_site_host *host,
				      const struct fs_host_port *local)
{
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
	const struct fs_site *site = c->facts->site;

	if (!slot || slot->subnet == FS_NONE || fs_site_real_subnets(site) < 2 ||
	    !site->subnets[slot->subnet].name)
		return "";
	return fs_naming_text(c->names, " to %s", site->subnets[slot->subnet].name);
}

static void report_down(struct fs_check *c, const struct fs_site_host *host,
			const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];

	if (fs_port_is_told(c->facts->similar, host, local) ||
	    (fs_port_is_usually_spare(c->facts->similar, host, local) && !was_up(c, host, local)))
		return;
	const struct fs_fault *fault = fault_of_down(c, host, local);
	struct fs_finding *finding = fs_check_find_at_port(c, fault, port);

	fs_finding_summary(finding, "%s has no link%s", fs_name_port(c->names, port),
			   usual_subnet_words(c, host, local));
	if (fault != &spare)
		fs_finding_action(finding, CHECK_CABLE);
	if (fs_counter_value(local->own.counters, FS_LINK_DOWNED)) {
		fs_check_measure_counter(c, finding, &local->own, FS_LINK_DOWNED);
		fs_finding_evidence(finding, "it had one, and lost it {link_downed} time{s}");
	}
	/* A RoCE port shows as disabled whenever its interface has no carrier. */
	if (local->own.phys_state == FS_PHYS_DISABLED && fault != &spare &&
	    local->technology != FS_ETHERNET)
		fs_finding_action(finding, "The port is disabled. Enable it, and check its cable.");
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
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
	/* Similar hosts know better than the host's other ports, and the plan best. */
	const struct fs_host_port *best = slot && slot->gbps ? local : fastest_similar(host, local);
	const struct fs_port *port = &c->f->ports[local->port];
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	if (!local->gbps || (slot && slot->gbps > local->gbps) ||
	    (slot && slot->gbps && fs_planned_host(c->facts->similar, host)) ||
	    (function && fs_host_function(host, function->physical)) ||
	    (best == local && !has_fallen_back(c, host, local)))
		return;
	const char *name = fs_name_port(c->names, port);
	const char *rate = local->rate ?: fs_naming_text(c->names, "%g Gb/sec", local->gbps);
	struct fs_finding *finding = fs_check_find_at_port(c, &slow, port);

	FS_MEASURE(finding, "rate", rate);
	FS_MEASURE(finding, "gbps", local->gbps);
	fs_finding_summary(finding, "%s runs at only {rate}", name);
	if (best == local)
		return;
	FS_MEASURE_EXPECTED(finding, "rate", rate,
			    best->rate ?: fs_naming_text(c->names, "%g Gb/sec", best->gbps));
	FS_MEASURE_EXPECTED(finding, "gbps", local->gbps, best->gbps);
	fs_finding_evidence(finding, "%s, of the same model, runs at {rate.expected}",
			    fs_host_port_adapter(host, best)->name);
}

static void judge_state(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];

	if (local->own.state <= FS_DOWN || local->own.state == FS_ACTIVE)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &inactive, port);

	FS_MEASURE(finding, "state", fs_port_state_name(local->own.state));
	fs_finding_summary(finding, "%s has a link, but is only in state {state}",
			   fs_name_port(c->names, port));
}

/* The subnet's rules judge a link that it has. But a dump may give no states, or be older. */
static void judge_linked(struct fs_check *c, const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	bool has_all_planes = true;

	fs_for_each_plane(plane, c->f, port) has_all_planes &= fs_link_works(c->f, plane);
	if (has_all_planes && !judge_planes(c, local) && !port->state)
		judge_state(c, local);
}

static void run(struct fs_check *c, const struct fs_site_host *host,
		const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];

	if (port->peer != FS_NONE)
		return judge_linked(c, local);
	if (!local->own.state)
		return fs_finding_summary(fs_check_find_at_port(c, &unreadable, port),
					  "the state of %s cannot be read",
					  fs_name_port(c->names, port));
	if (fs_port_is_idle_virtual(host, local) || has_wrong_link_layer(c, host, local))
		return;
	judge_plane_rates(c, local);
	/* The port's own state and rate then follow from its planes'. */
	if (judge_planes(c, local))
		return;
	if (local->own.state == FS_DOWN)
		return report_down(c, host, local);
	judge_state(c, local);
	judge_rate(c, host, local);
}

const struct fs_rule fs_rule_host_ports = { .run_at_host_port = run,
					    .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

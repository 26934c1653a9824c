/* Port states and settings: inactive links, MTUs, VLs, and Omni-Path's marks on a port. */
#include "check/rule.h"

#define IF_INTENDED "If this is intended, no action is needed."
#define CORRECT_MTU                                                                            \
	"Large packets are dropped here. Correct the port's MTU, and have the subnet manager " \
	"sweep."

static const struct fs_fault inactive = {
	.kind = FS_KIND_LINK_INACTIVE,
	.severity = FS_WARNING,
	.badness = 5,
	.action = "The subnet manager has not brought it into service. Read its log.",
	.many = "links are up, but not Active",
};
static const struct fs_fault stranded = {
	.kind = FS_KIND_LINK_INACTIVE,
	.aspect = "no-neighbour",
	.severity = FS_WARNING,
	.badness = 5,
	.action = "Find what is cabled there, and why the subnet manager has not admitted it.",
	.many = "ports are up, but lead to no known node",
};
static const struct fs_fault training = {
	.kind = FS_KIND_LINK_INACTIVE,
	.aspect = "training",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Reseat the cable. If the link still does not come up, replace it.",
	.many = "ports have a cable, but their links do not come up",
};
static const struct fs_fault disabled = {
	.kind = FS_KIND_LINK_INACTIVE,
	.aspect = "disabled",
	.severity = FS_INFO,
	.badness = 1,
	.action = IF_INTENDED,
	.many = "ports are disabled",
	.folds_from = 2,
};
static const struct fs_fault wrong_mtu = {
	.kind = FS_KIND_LINK_MTU,
	.severity = FS_WARNING,
	.badness = 4,
	.action = CORRECT_MTU,
	.many = "links have an MTU that one end cannot take",
};
static const struct fs_fault small_mtu = {
	.kind = FS_KIND_LINK_MTU,
	.aspect = "small",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 2,
	.action = "Paths over it are limited to that MTU. Raise it in the device's driver or "
		  "firmware settings.",
	.many = "links support a smaller MTU than most",
};
static const struct fs_fault unequal_vls = {
	.kind = FS_KIND_LINK_VL,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Packets on the higher VLs are dropped. Reset the port, so that the subnet "
		  "manager sets it up again.",
	.many = "links have different numbers of VLs at their ends",
};
static const struct fs_fault beacon = {
	.kind = FS_KIND_PORT_STATE,
	.aspect = "beacon",
	.severity = FS_INFO,
	.badness = 1,
	.action = "Turn it off once the work there is done.",
	.many = "ports have their beacon LED on",
	.folds_from = 2,
};
static const struct fs_fault other_crc = {
	.kind = FS_KIND_PORT_STATE,
	.aspect = "crc",
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 1,
	.action = IF_INTENDED,
	.many = "links use another CRC mode than most",
	.folds_from = 2,
};
static const struct fs_fault went_down = {
	.kind = FS_KIND_PORT_STATE,
	.aspect = "down-reason",
	.severity = FS_INFO,
	.badness = 1,
	.action = "No action is needed, unless it happens again.",
	.many = "links have gone down before",
	.folds_from = 2,
};

struct ports {
	struct fs_check *c;
	unsigned usual_mtu, usual_crc;
};

static unsigned link_mtu(const struct fs_fabric *f, const struct fs_port *port)
{
	return FS_MIN(port->mtu_supported, fs_port_peer(f, port)->mtu_supported);
}

static unsigned crc_mode(const struct fs_port *port)
{
	return port->detail ? port->detail->ltp_crc_mode & 15 : 0;
}

static void find_usual(struct ports *p)
{
	const struct fs_fabric *f = p->c->f;
	uint32_t mtus[8] = { 0 }, crcs[16] = { 0 };

	for (uint32_t i = 0; i < f->link_count; i++) {
		mtus[fs_mtu_code(link_mtu(f, &f->ports[f->links[i]]))]++;
		crcs[crc_mode(&f->ports[f->links[i]])]++;
	}
	for (unsigned i = 1; i < FS_COUNT(mtus); i++)
		p->usual_mtu = mtus[i] >= mtus[p->usual_mtu] ? i : p->usual_mtu;
	for (unsigned i = 1; i < FS_COUNT(crcs); i++)
		p->usual_crc = crcs[i] > crcs[p->usual_crc] ? i : p->usual_crc;
	p->usual_mtu = fs_mtu_bytes(p->usual_mtu);
}

/* Omni-Path's LinkDownReason (Linux's opa_port_info.h). Those below 32 are kinds of error. */
static const char *down_reason(unsigned reason)
{
	static const char *const names[] = {
		[32] = "an excessive buffer overrun",
		[33] = "an unknown cause",
		[35] = "a reboot",
		[36] = "an unknown cause at the neighbour",
		[39] = "a restart by the fabric manager",
		[40] = "a speed outside the policy",
		[41] = "a width outside the policy",
		[49] = "a pulled cable",
		[50] = "missing media",
		[51] = "a port that is not installed",
		[52] = "the chassis configuration",
		[54] = "a far end that is not installed",
		[56] = "a cable's power outside the policy",
		[57] = "a speed outside the policy",
		[58] = "a width outside the policy",
		[60] = "a request of the switch's management",
		[61] = "a request to disable the port",
		[63] = "a transient cause",
	};

	if (reason < FS_COUNT(names) && names[reason])
		return names[reason];
	return reason < 32 ? "errors on the link" : "another cause";
}

static void judge_mtu(struct ports *p, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_check *c = p->c;
	unsigned supported = link_mtu(c->f, port),
		 in_use = FS_MAX(port->mtu_active, far->mtu_active);
	struct fs_finding *finding;

	if (port->mtu_active && far->mtu_active && port->mtu_active != far->mtu_active) {
		finding = fs_check_find_at_link(c, &wrong_mtu, port);
		FS_MEASURE_EXPECTED(finding, "mtu", port->mtu_active, far->mtu_active);
		fs_finding_summary(
			finding,
			"%s has an MTU of {mtu:d} at one end and {mtu.expected:d} at the other",
			fs_name_link(c->names, port));
	} else if (supported && supported < in_use) {
		finding = fs_check_find_at_link(c, &wrong_mtu, port);
		FS_MEASURE_LIMIT(finding, "mtu", in_use, supported);
		fs_finding_summary(
			finding,
			"%s is set to an MTU of {mtu:d}, but one end supports only {mtu.limit:d}",
			fs_name_link(c->names, port));
	} else if (supported && supported < p->usual_mtu) {
		finding = fs_check_find_at_link(c, &small_mtu, port);
		FS_MEASURE_EXPECTED(finding, "mtu_supported", supported, p->usual_mtu);
		fs_finding_summary(
			finding,
			"%s supports an MTU of {this:d}; most links support {this.expected:d}",
			fs_name_link(c->names, port));
	}
}

/* `port` is the end that findings name first. */
static void judge_settings(struct ports *p, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_check *c = p->c;

	judge_mtu(p, port, far);
	if (port->vls_active && far->vls_active && port->vls_active != far->vls_active) {
		struct fs_finding *finding = fs_check_find_at_link(c, &unequal_vls, port);

		FS_MEASURE_EXPECTED(finding, "vls", port->vls_active, far->vls_active);
		fs_finding_summary(finding,
				   "%s has {vls} VL{s} at one end and {vls.expected} at the other",
				   fs_name_link(c->names, port));
	}
}

static unsigned down_reason_at(const struct fs_port *port)
{
	return port->detail ? port->detail->link_down_reason : 0;
}

static void judge_link(struct ports *p, const struct fs_port *from)
{
	struct fs_check *c = p->c;
	const struct fs_port *port = fs_naming_lower(c->names, from, fs_port_peer(c->f, from));
	const struct fs_port *far = fs_port_peer(c->f, port);
	unsigned state = fs_link_state(c->f, port),
		 reason = down_reason_at(port) ?: down_reason_at(far);
	struct fs_finding *finding;

	if (state != FS_ACTIVE && !c->facts->unmanaged) {
		finding = fs_check_find_at_link(c, &inactive, port);
		FS_MEASURE(finding, "state", fs_port_state_name(state));
		fs_finding_summary(finding, "%s is {state}, not Active",
				   fs_name_link(c->names, port));
	}
	/* A manager sets MTUs and VLs before it arms a link. */
	if (state >= FS_ARMED)
		judge_settings(p, port, far);
	if (state >= FS_ARMED && crc_mode(from) && p->usual_crc && crc_mode(from) != p->usual_crc) {
		finding = fs_check_find_at_link(c, &other_crc, port);
		FS_MEASURE_EXPECTED(finding, "crc_mode", crc_mode(from), p->usual_crc);
		fs_finding_summary(finding, "%s uses another CRC mode than most links",
				   fs_name_link(c->names, port));
	}
	if (reason) {
		finding = fs_check_find_at_link(c, &went_down, port);
		FS_MEASURE(finding, "link_down_reason", reason);
		fs_finding_summary(finding, "%s last went down for %s (reason {this})",
				   fs_name_link(c->names, port), down_reason(reason));
	}
}

static bool is_quarantined(const struct fs_fabric *f, const struct fs_port *port)
{
	for (uint32_t i = 0; i < f->quarantined_count; i++)
		if (f->quarantined[i].trusted_guid == fs_port_node(f, port)->guid &&
		    f->quarantined[i].trusted_port == port->num)
			return true;
	return false;
}

static void report_stranded(struct fs_check *c, const struct fs_port *port)
{
	enum { INIT_QUARANTINED = 9 };
	struct fs_finding *finding = fs_check_find_at_port(c, &stranded, port);

	FS_MEASURE(finding, "state", fs_port_state_name(port->state));
	fs_finding_summary(finding, "%s is {state}, but %s", fs_name_port(c->names, port),
			   port->detail && port->detail->init_reason == INIT_QUARANTINED
				   ? "its neighbour is quarantined"
				   : "no neighbour is known");
}

static void judge_uncabled(struct fs_check *c, const struct fs_port *port)
{
	if (port->state >= FS_INIT) {
		if (!c->facts->partial && !c->facts->silent[fs_port_id(c->f, port)] &&
		    !is_quarantined(c->f, port))
			report_stranded(c, port);
	} else if (port->phys_state == FS_PHYS_TRAINING || port->phys_state == FS_PHYS_RECOVERY) {
		fs_finding_summary(fs_check_find_at_port(c, &training, port),
				   "%s has a cable, but the link does not come up",
				   fs_name_port(c->names, port));
	} else if (port->phys_state == FS_PHYS_DISABLED) {
		fs_finding_summary(fs_check_find_at_port(c, &disabled, port), "%s is disabled",
				   fs_name_port(c->names, port));
	}
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct ports p = { .c = c };
	/* Without a subnet manager a link is just up or down, and each end has its own MTU. */
	bool is_managed = !c->facts->technology->is_read_by_device, any_state = false;

	find_usual(&p);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!(port->flags & FS_PORT_PRESENT) || !port->num)
			continue;
		any_state |= port->state && port->peer != FS_NONE;
		if (port->peer == FS_NONE)
			judge_uncabled(c, port);
		else if (port->flags & FS_PORT_FROM && is_managed)
			judge_link(&p, port);
		if (port->detail && port->detail->port_states & FS_PORT_STATES_LED)
			fs_finding_summary(fs_check_find_at_port(c, &beacon, port),
					   "%s has its beacon LED on",
					   fs_name_port(c->names, port));
	}
	if (!any_state && is_managed)
		fs_findings_not_checked(c->findings, FS_TOPIC_PORT_STATES,
					"the input gives no port states, MTUs or VLs");
}

const struct fs_rule fs_rule_ports = { .run = run };

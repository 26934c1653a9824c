/* Port states and settings: inactive links, MTUs, VLs, and Omni-Path's marks on a port. */
#include "check/check.h"

enum class_id {
	INACTIVE,
	STRANDED,
	TRAINING,
	DISABLED,
	MTU,
	SMALL_MTU,
	VLS,
	BEACON,
	CRC,
	DOWN_REASON,
	CLASS_COUNT
};

struct ports {
	struct fs_check *c;
	struct fs_check_class classes[CLASS_COUNT];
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
		[39] = "a bounce by the fabric manager",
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

static void judge_settings(struct ports *p, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_check *c = p->c;
	unsigned mtu = link_mtu(c->f, port), in_use = FS_MAX(port->mtu_active, far->mtu_active);

	if (port->mtu_active && far->mtu_active && port->mtu_active != far->mtu_active)
		fs_check_class_add(c, &p->classes[MTU], port,
				   "%s has an MTU of %u at one end and %u at the other",
				   fs_check_link_name(c, port), port->mtu_active, far->mtu_active);
	else if (mtu && mtu < in_use)
		fs_check_class_add(c, &p->classes[MTU], port,
				   "%s is set to an MTU of %u, but one end supports only %u",
				   fs_check_link_name(c, port), in_use, mtu);
	else if (mtu && mtu < p->usual_mtu)
		fs_check_class_add(c, &p->classes[SMALL_MTU], port,
				   "%s supports an MTU of %u, where most links support %u",
				   fs_check_link_name(c, port), mtu, p->usual_mtu);
	if (port->vls_active && far->vls_active && port->vls_active != far->vls_active)
		fs_check_class_add(c, &p->classes[VLS], port,
				   "%s has %u VLs at one end and %u at the other",
				   fs_check_link_name(c, port), port->vls_active, far->vls_active);
	if (crc_mode(port) && p->usual_crc && crc_mode(port) != p->usual_crc)
		fs_check_class_add(c, &p->classes[CRC], port,
				   "%s uses another CRC mode than most links",
				   fs_check_link_name(c, port));
}

static void judge_link(struct ports *p, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_check *c = p->c;
	unsigned state = fs_link_state(c->f, port), reason = 0;

	if (state != FS_ACTIVE && !c->unmanaged)
		fs_check_class_add(c, &p->classes[INACTIVE], port, "%s is %s, not Active",
				   fs_check_link_name(c, port), fs_port_state_name(state));
	/* A manager sets MTUs and VLs before it arms a link. */
	if (state >= FS_ARMED)
		judge_settings(p, port, far);
	for (const struct fs_port *end = port; end; end = end == port ? far : NULL)
		reason = reason ?: end->detail ? end->detail->link_down_reason : 0;
	if (reason)
		fs_check_class_add(c, &p->classes[DOWN_REASON], port,
				   "%s last went down for %s (reason %u)",
				   fs_check_link_name(c, port), down_reason(reason), reason);
}

static bool is_quarantined(const struct fs_fabric *f, const struct fs_port *port)
{
	for (uint32_t i = 0; i < f->quarantined_count; i++)
		if (f->quarantined[i].trusted_guid == fs_port_node(f, port)->guid &&
		    f->quarantined[i].trusted_port == port->num)
			return true;
	return false;
}

static void judge_uncabled(struct ports *p, const struct fs_port *port)
{
	enum { INIT_QUARANTINED = 9 };
	struct fs_check *c = p->c;

	if (port->state >= FS_INIT) {
		if (!c->partial && !c->silent[fs_port_id(c->f, port)] &&
		    !is_quarantined(c->f, port))
			fs_check_class_add(
				c, &p->classes[STRANDED], port, "%s is %s, but %s",
				fs_check_port_name(c, port), fs_port_state_name(port->state),
				port->detail && port->detail->init_reason == INIT_QUARANTINED
					? "its neighbour is quarantined"
					: "no neighbour is known");
	} else if (port->phys_state == FS_PHYS_TRAINING || port->phys_state == FS_PHYS_RECOVERY) {
		fs_check_class_add(c, &p->classes[TRAINING], port,
				   "%s has a cable, but the link does not come up",
				   fs_check_port_name(c, port));
	} else if (port->phys_state == FS_PHYS_DISABLED) {
		fs_check_class_add(c, &p->classes[DISABLED], port, "%s is disabled",
				   fs_check_port_name(c, port));
	}
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct ports p = {
		c,
		{
			[INACTIVE] = { "link-inactive", FS_WARNING, 5,
				       "links are up, but not Active",
				       "The subnet manager has not brought it into service: read "
				       "its log." },
			[STRANDED] = { "link-inactive", FS_WARNING, 5,
				       "ports are up, but lead to no known node",
				       "Find what is cabled there, and why the subnet manager has "
				       "not admitted it." },
			[TRAINING] = { "link-inactive", FS_WARNING, 4,
				       "ports have a cable, but their links do not come up",
				       "Reseat the cable; if the link still does not train, "
				       "replace it." },
			[DISABLED] = { "link-inactive", FS_INFO, 1, "ports are disabled",
				       "Nothing, if that is intended.", true },
			[MTU] = { "link-mtu", FS_WARNING, 4,
				  "links have an MTU that one end cannot take",
				  "Large packets are dropped here. Correct the port's MTU, and "
				  "have the subnet manager sweep." },
			[SMALL_MTU] = { "link-mtu", FS_WARNING, 2,
					"links support a smaller MTU than most",
					"Paths over it are held to that MTU. Raise it in the "
					"device's driver or firmware settings." },
			[VLS] = { "link-vl", FS_WARNING, 4,
				  "links have unlike counts of VLs at their ends",
				  "Packets on the higher VLs are dropped. Reset the port, so that "
				  "the subnet manager sets it up again." },
			[BEACON] = { "port-state", FS_INFO, 1, "ports have their beacon LED on",
				     "Turn it off once the work there is done.", true },
			[CRC] = { "port-state", FS_INFO, 1, "links use another CRC mode than most",
				  "Nothing, if that is intended.", true },
			[DOWN_REASON] = { "port-state", FS_INFO, 1, "links have gone down before",
					  "Nothing, unless it recurs.", true },
		}
	};
	bool any_state = false;

	find_usual(&p);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!(port->flags & FS_PORT_PRESENT) || !port->num)
			continue;
		any_state |= port->state && port->peer != FS_NONE;
		if (port->peer == FS_NONE)
			judge_uncabled(&p, port);
		else if (port->flags & FS_PORT_FROM)
			judge_link(&p, port, fs_port_peer(f, port));
		if (port->detail && port->detail->port_states & FS_PORT_STATES_LED)
			fs_check_class_add(c, &p.classes[BEACON], port, "%s has its beacon LED on",
					   fs_check_port_name(c, port));
	}
	for (enum class_id id = 0; id < CLASS_COUNT; id++)
		fs_check_class_end(c, &p.classes[id]);
	if (!any_state)
		fs_findings_not_checked(&c->findings, FS_TOPIC_PORT_STATES,
					"the input gives no port states, MTUs or VLs");
}

const struct fs_check_rule fs_check_ports = { run };

/* A port with its neighbour, and the PortInfo that both fabrics have. */
#include "report/port_records.h"

#include "report/module.h"

static void neighbor(struct fs_report *r, const struct fs_port *port, int detail)
{
	const struct fs_port *peer = fs_port_peer(r->f, port);
	const struct fs_node *node = fs_port_node(r->f, peer);
	static const struct fs_port_labels none;
	/* opareport shows the link's labels at every level but 3. */
	const struct fs_port_labels *labels =
		detail == 3 && !fs_emit_in(r->e, FS_DATA) ? &none : fs_report_labels(r, port->peer);
	bool labelled = labels->cable_label || labels->cable_length || labels->cable_details;

	FS_OPEN(r->e, "Neighbor",
		"Neighbor:  Name: {Name}\n    NodeGUID: {GUID} Type: {Type} PortNum: {Port:3}\n"
		"{[    NodeDetails: {NodeDetails}\n]}{[    PortDetails: {PortDetails}\n]}"
		"{[    LinkDetails: {LinkDetails}\n]}"
		"{[    CableLabel: {Label:-57}  CableLen: {Length:-10}\n"
		"    CableDetails: {CableDetails}\n]}",
		FS_LAYOUT("Name", node->name, .class = FS_NAMED),
		FS_GUID("GUID", node->guid, .omit = FS_MARKUP),
		FS_LAYOUT("Type", fs_node_type_word(node->type)),
		FS_UINT("Port", peer->num, .omit = FS_MARKUP),
		FS_LAYOUT("NodeDetails", fs_report_node_details(r, peer->node)),
		FS_LAYOUT("PortDetails", fs_report_labels(r, port->peer)->port_details,
			  .absent = detail < 3),
		FS_LAYOUT("LinkDetails", labels->link_details),
		FS_LAYOUT("Label", labels->cable_label ? labels->cable_label : "",
			  .absent = !labelled),
		FS_LAYOUT("Length", labels->cable_length ? labels->cable_length : ""),
		FS_LAYOUT("CableDetails", labels->cable_details ? labels->cable_details : ""));
	if (fs_emit_in(r->e, FS_MARKUP)) {
		fs_report_open_port(r, "Port=", port->peer, "",
				    fs_emit_in(r->e, FS_XML) ? detail - 2 : FS_MIN(detail - 2, 1));
		fs_emit_close(r->e);
	}

	fs_report_labels_markup(r, labels);
	fs_emit_close(r->e);
}

void fs_report_port_addresses(struct fs_report *r, const struct fs_port *port,
			      const struct fs_port_detail *d)
{
	static const char *const protections[] = { "Read-only", "Hide", "Secure" };

	FS_EMIT(r->e,
		"LID:    {LID}              LMC: {LMC|x}               "
		"Subnet: {SubnetPrefix|xxxxxxxxxxxxxxxxxx}\n"
		"SMLID:  {SMLID}   SMSL: {SMSL:2|xx}   RespTimeout: {RespTimeout|xxxxxxx}  "
		"SubnetTimeout: {SubnetTimeout|xxxxxxx}\n"
		"M_KEY:  {M_KEY|xxxxxxxxxxxxxxxxxx}  Lease: {Lease:5|xxxxxxx}{[{Lease:0.0} s]}"
		"          Protect: {Protect|xxxxxxxx}\n",
		FS_LID("LID", port->lid, TRANSIENT, .omit = FS_DATA),
		FS_UINT("LMC", port->lmc, CONFIGURED),
		FS_GUID("SubnetPrefix", d->subnet_prefix, CONFIGURED),
		FS_LID("SMLID", d->sm_lid, TRANSIENT), FS_UINT("SMSL", d->sm_sl, CONFIGURED),
		FS_ENUM("RespTimeout", fs_timeout_word(d->resp_timeout), d->resp_timeout,
			CONFIGURED),
		FS_ENUM("SubnetTimeout", fs_timeout_word(d->subnet_timeout), d->subnet_timeout,
			CONFIGURED),
		FS_GUID("M_KEY", d->m_key, CONFIGURED),
		FS_UINT("Lease", d->m_key_lease, CONFIGURED, .comment = "seconds"),
		FS_ENUM("Protect", FS_WORD(protections, d->m_key_protect, "????"), d->m_key_protect,
			CONFIGURED));
}

void fs_report_port_violations(struct fs_report *r, const struct fs_port_detail *d)
{
	FS_EMIT(r->e,
		"Violations: M_Key: {ViolationsM_Key:5|xxxxx} P_Key: {ViolationsP_Key:5|xxxxx} "
		"Q_Key: {ViolationsQ_Key:5|xxxxx}\n",
		FS_UINT("ViolationsM_Key", d->m_key_violations, TRANSIENT),
		FS_UINT("ViolationsP_Key", d->p_key_violations, TRANSIENT),
		FS_UINT("ViolationsQ_Key", d->q_key_violations, TRANSIENT));
}

void fs_report_port_enforcement(struct fs_report *r, const struct fs_port_detail *d)
{
	FS_EMIT(r->e,
		"P_Key Enforcement: In: {P_KeyEnforcementInbound:3|xxx} "
		"Out: {P_KeyEnforcementOutbound:3|xxx}\n",
		FS_ENUM("P_KeyEnforcementInbound", fs_on_off(d->enforce_inbound),
			d->enforce_inbound, CONFIGURED),
		FS_ENUM("P_KeyEnforcementOutbound", fs_on_off(d->enforce_outbound),
			d->enforce_outbound, CONFIGURED));
}

/* InfiniBand's files each give a part of PortInfo, so a line shows only if it is known. */
static void ib_port_info(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_fabric *f = r->f;
	const struct fs_port_detail *d = port->detail;

#define KNOWN(kind, name, field, ...) \
	kind(name, f, port->field, .absent = !port->field, __VA_ARGS__)
#define COUNT(name, field, ...) FS_UINT(name, port->field, .absent = !port->field, __VA_ARGS__)
	FS_EMIT(r->e,
		"{[PortState: {PortState|xxxxxx}{[ PhysState: {PhysState|xxxxxxxx}]}\n]}{[Label: "
		"{Label}\n]}"
		"{[LinkWidth: Active: {LinkWidthActive|xxxx}{[  Supported: {LinkWidthSupported}]}"
		"{[  Enabled: {LinkWidthEnabled|xxxx}]}\n]}"
		"{[LinkSpeed: Active: {LinkSpeedActive|xxxx}{[  Supported: {LinkSpeedSupported}]}"
		"{[  Enabled: {LinkSpeedEnabled|xxxx}]}\n]}"
		"{[MTU: Active: {MTUActive|xxxx}{[  Supported: {MTUSupported}]}\n]}"
		"{[VLs: Active: {VLsActive|x}{[  Supported: {VLsSupported}]}\n]}",
		FS_ENUM("PortState", fs_state_word(port->state), port->state, CONFIGURED,
			.absent = !port->state),
		FS_ENUM("PhysState",
			port->phys_state == FS_PHYS_TEST ? "Test"
							 : fs_phys_state_word(port->phys_state),
			port->phys_state, CONFIGURED, .absent = !port->phys_state),
		FS_STRING("Label", port->label),
		KNOWN(FS_WIDTHS, "LinkWidthActive", width_active, CONFIGURED),
		KNOWN(FS_WIDTHS, "LinkWidthSupported", width_supported),
		KNOWN(FS_WIDTHS, "LinkWidthEnabled", width_enabled, CONFIGURED),
		KNOWN(FS_SPEEDS, "LinkSpeedActive", speed_active, CONFIGURED),
		KNOWN(FS_SPEEDS, "LinkSpeedSupported", speed_supported),
		KNOWN(FS_SPEEDS, "LinkSpeedEnabled", speed_enabled, CONFIGURED),
		COUNT("MTUActive", mtu_active, CONFIGURED), COUNT("MTUSupported", mtu_supported),
		COUNT("VLsActive", vls_active, CONFIGURED), COUNT("VLsSupported", vls_supported));
#undef KNOWN
#undef COUNT
	if (!d)
		return;
	if (fs_port_is_end(f, port)) {
		fs_report_port_addresses(r, port, d);
		FS_EMIT(r->e, "Capability {CapabilityMask} Capability2 {CapabilityMask2}\n",
			FS_HEX("CapabilityMask", 8, d->capability_mask),
			FS_HEX("CapabilityMask2", 4, d->capability_mask2));
	}
	fs_report_port_violations(r, d);
	fs_report_port_enforcement(r, d);
}

static void brief_link(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_port_detail *d = fs_detail_or_zeros(port);
	bool downgraded =
		d->downgrade_tx != port->width_active || d->downgrade_rx != port->width_active;

	FS_EMIT(r->e,
		"Width: {LinkWidthActive:4|xxxx} Speed: {LinkSpeedActive:7|xxxxxxx}"
		"{[ Downgraded? {Downgraded:3|xxx}]}\n",
		FS_WIDTHS("LinkWidthActive", r->f, port->width_active, CONFIGURED),
		FS_SPEEDS("LinkSpeedActive", r->f, port->speed_active, CONFIGURED),
		FS_STRING("Downgraded", downgraded ? "Yes" : "No", CONFIGURED, .omit = FS_XML,
			  .absent = r->f->technology != FS_OMNI_PATH));
}

void fs_report_port_info(struct fs_report *r, const struct fs_port *port, int detail)
{
	const struct fs_fabric *f = r->f;

	FS_OPEN(r->e, "PortInfo[ports]",
		"PortNum: {PortNum:3}{[ LID: {LID|xxxxxxxxxx} GUID: {GUID}]}\n"
		"{[    PortDetails: {PortDetails}\n]}",
		FS_PORT_ID(fs_port_node(f, port)->guid, port->num), FS_UINT("PortNum", port->num),
		FS_LID("LID", port->lid, TRANSIENT, .absent = !port->guid),
		FS_GUID("GUID", port->guid, .absent = !port->guid),
		FS_STRING("PortDetails", fs_report_labels(r, fs_port_id(f, port))->port_details));
	r->e->indent += 4;
	if (port->peer != FS_NONE)
		neighbor(r, port, detail);
	if (detail < 3)
		brief_link(r, port);
	else
		(f->technology == FS_OMNI_PATH ? fs_report_opa_port_info : ib_port_info)(r, port);
	if (detail >= 4)
		fs_report_port_tables(r, port);
	r->e->xml_indent += 4;
	fs_report_counters(r, port, detail);
	r->e->xml_indent -= 4;
	if (fs_port_has_module(f, port))
		fs_report_cable(r, port, detail);
	fs_emit_close(r->e);
}

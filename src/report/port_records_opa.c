/* Omni-Path's PortInfo. Field positions are those of libopamgt's stl_sm_types.h. */
#include <sys/socket.h>

#include "report/port_records.h"

enum { MAX_LID = 0x1000 }; /* in CapabilityMask3 */

static void states(struct fs_report *r, const struct fs_port *port, const struct fs_port_detail *d)
{
	static const char *const init_reasons[] = {
		"None", "LinkUp", "Flapping", [8] = "Out of policy", "Quarantined", "Insuffic Cap",
	};
	static const char *const offline_reasons[] = {
		"None",		"Disconnected",	       "No Loc Media",	     "Not installed",
		"Chassis Conf", [6] = "No End to End", [8] = "Power Policy", "Speed Policy",
		"Width Policy", [12] = "Switch Mgmt",  "SMA disabled",	     [15] = "Transient",
	};
	unsigned offline = d->port_states >> 16 & 15;
	bool is_offline =
		port->phys_state == FS_PHYS_OFFLINE || port->phys_state == FS_PHYS_DISABLED;
	const char *init = FS_WORD(init_reasons, d->init_reason, " ???? ");
	const char *text = "LocalPort: {LocalPort:-3} PortState: {PortState:-6} "
			   "{[({Why:-13})]}{[{NoWhy:15}]} PhysState: {PhysState:-8}\n"
			   "{[OfflineDisabledReason: {OfflineDisabledReason:-14}\n]}"
			   "IsSMConfigurationStarted: {IsSMConfigurationStarted:-5} "
			   "NeighborNormal: {NeighborNormal:-5}\n";
	const char *why = port->state == FS_INIT && d->init_reason ? init : NULL;

	if (port->state == FS_DOWN && !fs_emit_hides(r->e, FS_TRANSIENT))
		why = fs_down_reason_word(d->link_down_reason ? d->link_down_reason
							      : d->neighbor_link_down_reason);

	if (fs_emit_hides(r->e, FS_CONFIGURED))
		text = "LocalPort: {LocalPort:-3} PortState: xxxxxx           PhysState: xxxxxxxx\n"
		       "NeighborNormal: x\n";
	FS_EMIT(r->e, text,
		FS_UINT("LocalPort", fs_port_on_switch(r->f, port) ? d->local_port_num : port->num),
		FS_ENUM("PortState", fs_state_word(port->state), port->state, CONFIGURED),
		FS_ENUM("InitReason", init, d->init_reason, CONFIGURED,
			.absent = port->state != FS_INIT),
		FS_LAYOUT("Why", why), FS_LAYOUT("NoWhy", "", .absent = why),
		FS_ENUM("PortType", fs_port_type_word(d->port_type), d->port_type, .digits = 1),
		FS_ENUM("PhysState", fs_phys_state_word(port->phys_state), port->phys_state,
			CONFIGURED),
		FS_STRING("IsSMConfigurationStarted", d->port_states >> 21 & 1 ? "True" : "False",
			  CONFIGURED),
		FS_STRING("NeighborNormal", d->port_states >> 20 & 1 ? "True" : "False",
			  CONFIGURED),
		FS_ENUM("OfflineDisabledReason", FS_WORD(offline_reasons, offline, " ???? "),
			offline, CONFIGURED, .absent = !is_offline));
	FS_EMIT(r->e,
		"PortType: {Type}\nBundleNextPort: {BundleNextPort:-11} BundleLane: "
		"{BundleLane:-3}\n",
		FS_LAYOUT("Type", fs_port_type_word(d->port_type)),
		FS_UINT("BundleNextPort", d->bundle_next_port, .omit = FS_XML),
		FS_UINT("BundleLane", d->bundle_lane, .omit = FS_XML));
}

enum { LONGEST_HOQ_LIFE = 19 };
enum by_vl { AS_NUMBER, AS_MTU, AS_TIME };

/* `text` is for one entry, of which `per_line` share a line. */
static void by_vl(struct fs_emit *e, const char *group, const uint8_t *entries, enum by_vl form,
		  const char *text, unsigned per_line)
{
#define TEN(tens)                                                                                 \
	"VL" tens "0", "VL" tens "1", "VL" tens "2", "VL" tens "3", "VL" tens "4", "VL" tens "5", \
		"VL" tens "6", "VL" tens "7", "VL" tens "8", "VL" tens "9"
	static const char *const names[FS_LANES] = { TEN(""), TEN("1"), TEN("2"), "VL30", "VL31" };
#undef TEN

	fs_emit_group(e, group, NULL);
	for (unsigned vl = 0; vl < FS_LANES; vl++) {
		unsigned value = form == AS_MTU ? fs_mtu_bytes(entries[vl]) : entries[vl];

		FS_EMIT(e, text, FS_UINT("VL", vl, .omit = FS_MARKUP),
			FS_UINT("Value", value, .omit = FS_MARKUP),
			FS_LAYOUT("Gap", vl % per_line ? " " : ""),
			form == AS_TIME ? FS_STRING(names[vl], value > LONGEST_HOQ_LIFE
								       ? "Infinite"
								       : fs_timeout_word(value))
					: FS_UINT(names[vl], value));
		if (text && (vl % per_line == per_line - 1 || vl == FS_LANES - 1))
			fs_emit_text(e, "\n");
	}
	fs_emit_close(e);
}

static void mtus(struct fs_report *r, const struct fs_port *port, const struct fs_port_detail *d)
{
	struct fs_emit *e = r->e;
	unsigned code = 1;

	while (code < 7 && fs_mtu_bytes(code) < port->mtu_supported)
		code++;
	FS_EMIT(e, "MTU  Supported: ({Code}) {MTUSupported} bytes\n",
		FS_HEX("Code", 1, code, .omit = FS_MARKUP),
		FS_UINT("MTUSupported", fs_mtu_bytes(code)));
	if (fs_emit_hides(e, FS_CONFIGURED))
		return;
	if (fs_emit_in(e, FS_TEXT)) {
		fs_emit_text(e, "VLStallCount (per VL): ");
		by_vl(e, "VLStall", d->vl_stall, AS_NUMBER, " {Value}", FS_LANES);
	}
	fs_emit_text(e, "MTU  Active by VL:\n");
	by_vl(e, "ActiveMTU", d->vl_mtu, AS_MTU, "{Gap}{VL:02}:{Value:5}", 8);
	by_vl(e, "VLStall", d->vl_stall, AS_NUMBER, NULL, FS_LANES);
}

static const char *link_mode(unsigned mode)
{
	if (!(mode & 31))
		return "Noop";
	return mode & 4 ? "STL" : "";
}

static struct fs_words crc_words(unsigned modes)
{
	static const struct fs_bit_word words[] = {
		{ 1, "14-bit" }, { 2, "16-bit" }, { 4, "48-bit" }, { 8, "12-16/lane" }, { 0 },
	};

	return modes & 15 ? fs_bit_words(words, modes, ",") : (struct fs_words){ "None" };
}

#define CRC(name, modes, ...) FS_ENUM(name, crc_words(modes).text, (modes)&15, __VA_ARGS__)

static void link_settings(struct fs_report *r, const struct fs_port *port,
			  const struct fs_port_detail *d)
{
	const struct fs_fabric *f = r->f;
	const char *text =
		"LinkWidth: Active:    {LinkWidthActive:4}  Supported:    {LinkWidthSupported:7}  "
		"Enabled:    {LinkWidthEnabled:7}\n"
		"LinkWidthDnGrade: ActiveTx: {LinkWidthDnGradeTxActive:2.2} Rx: "
		"{LinkWidthDnGradeRxActive:2.2} "
		"Supported:    {LinkWidthDnGradeSupported:7}  Enabled:    "
		"{LinkWidthDnGradeEnabled:7}\n"
		"PortLinkMode: Active: {PortLinkModeActive:-8} Supported: "
		"{PortLinkModeSupported:-16} "
		"Enabled: {PortLinkModeEnabled:-8}\n"
		"PortLTPCRCMode: Act: {PortLTPCRCModeActive:-6} Sup: {PortLTPCRCModeSupported:-21} "
		"En: {PortLTPCRCModeEnabled:-21}\n"
		"LinkSpeed: Active: {LinkSpeedActive:7}  Supported: {LinkSpeedSupported:10}  "
		"Enabled: {LinkSpeedEnabled:10}\n";

	if (fs_emit_hides(r->e, FS_CONFIGURED))
		text = "LinkWidth: Active:    xxxx  Supported:    {LinkWidthSupported:7}  Enabled: "
		       "   xxxxxxx\n"
		       "LinkWidthDnGrade: Active: Tx: xx Rx: xx Supported:    "
		       "{LinkWidthDnGradeSupported:7}  Enabled:    xxxxxxx\n"
		       "PortLinkMode: Active: xxxx Supported: {PortLinkModeSupported:-16} Enabled: "
		       "xxxx\n"
		       "PortLTPCRCMode: Act: xxxx Sup: {PortLTPCRCModeSupported:-21} En: xxxx\n"
		       "LinkSpeed: Active: xxxxxxx  Supported: {LinkSpeedSupported:10}  Enabled: "
		       "xxxxxxxxxx\n";
	FS_EMIT(r->e, text, FS_WIDTHS("LinkWidthActive", f, port->width_active, CONFIGURED),
		FS_WIDTHS("LinkWidthSupported", f, port->width_supported),
		FS_WIDTHS("LinkWidthEnabled", f, port->width_enabled, CONFIGURED),
		FS_WIDTHS("LinkWidthDnGradeTxActive", f, d->downgrade_tx, CONFIGURED),
		FS_WIDTHS("LinkWidthDnGradeRxActive", f, d->downgrade_rx, CONFIGURED),
		FS_WIDTHS("LinkWidthDnGradeSupported", f, d->downgrade_supported),
		FS_WIDTHS("LinkWidthDnGradeEnabled", f, d->downgrade_enabled, CONFIGURED),
		FS_SPEEDS("LinkSpeedActive", f, port->speed_active, CONFIGURED),
		FS_SPEEDS("LinkSpeedSupported", f, port->speed_supported),
		FS_SPEEDS("LinkSpeedEnabled", f, port->speed_enabled, CONFIGURED),
		FS_STRING("PortLinkModeActive", link_mode(d->link_mode), CONFIGURED),
		FS_STRING("PortLinkModeSupported", link_mode(d->link_mode >> 10)),
		FS_STRING("PortLinkModeEnabled", link_mode(d->link_mode >> 5), CONFIGURED),
		CRC("PortLTPCRCModeActive", d->ltp_crc_mode, CONFIGURED, .key = "crc_mode_active"),
		CRC("PortLTPCRCModeSupported", d->ltp_crc_mode >> 8, .key = "crc_mode_supported"),
		CRC("PortLTPCRCModeEnabled", d->ltp_crc_mode >> 4, CONFIGURED,
		    .key = "crc_mode_enabled"));
	FS_EMIT(r->e,
		"SM_TrapQP: 0x{SM_TrapQP:x}  SA_QP: 0x{SA_QP:x} IPAddr Prim/Sec: {IPV6} / {IPV4}\n",
		FS_UINT("SM_TrapQP", d->sm_trap_qp), FS_UINT("SA_QP", d->sa_qp),
		FS_STRING("IPV6", fs_address_words(AF_INET6, d->ipv6).text),
		FS_STRING("IPV4", fs_address_words(AF_INET, d->ipv4).text));
}

/* The data VLs, and VL 15. */
static struct fs_words vl_words(unsigned count)
{
	struct fs_words words = { "" };
	char *at = words.text;

	if (count >= 10)
		*at++ = (char)('0' + count / 10 % 10);
	*at++ = (char)('0' + count % 10);
	memcpy(at, "+1", 3);
	return words;
}

static void lanes(struct fs_report *r, const struct fs_port *port, const struct fs_port_detail *d)
{
	struct fs_emit *e = r->e;

	FS_EMIT(e, "VLs:       Active: {VLsActive:7|xxxx}  Supported: {VLsSupported:10}  ",
		FS_ENUM("VLsActive", vl_words(port->vls_active).text, port->vls_active, CONFIGURED),
		FS_ENUM("VLsSupported", vl_words(port->vls_supported).text, port->vls_supported));
	if (fs_emit_hides(e, FS_CONFIGURED)) {
		fs_emit_text(e, "HOQLife: xxxxxxxxx\n");
	} else {
		e->indent += 4;
		fs_emit_text(e, "\nHOQLife (Per VL):\n");
		by_vl(e, "HOQLife=hoq_time", d->hoq_life, AS_TIME, NULL, 5);
		by_vl(e, "HOQLife_Int=hoq_life", d->hoq_life, AS_NUMBER, "VL{VL:2}: 0x{Value:x} ",
		      5);
		fs_emit_text(e, "\n");
		e->indent -= 4;
	}
	if (fs_port_arbitrates(port))
		FS_EMIT(e,
			"VL Arb Cap:  High: {VLArbHighCap:7}        Low: {VLArbLowCap:10}  "
			"HiLimit: {VLArbHighLimit:4|xxxx} PreemptLimit "
			"{VLArbPreemptLimit:4|xxxx}\n",
			FS_UINT("VLArbHighCap", d->vl_high_cap),
			FS_UINT("VLArbLowCap", d->vl_low_cap),
			FS_UINT("VLArbHighLimit", d->vl_high_limit, CONFIGURED),
			FS_UINT("VLArbPreemptLimit", d->vl_preempt_limit, CONFIGURED));
	FS_EMIT(e, "VLFlowControlDisabledMask: {VLFlowControlDisabledMask}\n",
		FS_HEX("VLFlowControlDisabledMask", 8, d->flow_control_disabled));
}

static void capabilities(struct fs_report *r, const struct fs_port_detail *d)
{
	enum { SCHEDULING = 0x300, ARBITRATES = 1 << 16, AUTOMATIC = 1 << 17 };
	static const char *const neighbors[] = { "HFI", "Switch" };
	static const struct fs_bit_word first[] = {
		{ 1 << 22, "CN " },
		{ 1 << 20, "VDR " },
		{ 1 << 19, "DM " },
		{ 1 << 16, "CM " },
		{ 0x20, "APM " },
		{ 2, "SM " },
		{ 0 },
	};
	static const struct fs_bit_word third[] = {
		{ MAX_LID, "ML " },	{ ARBITRATES, "VLARB " },
		{ AUTOMATIC, "Auto " }, { 0x80, "SN " },
		{ 0x40, "aSC2VL " },	{ 0x20, "ARC " },
		{ 0x10, "PT " },	{ 8, "SS " },
		{ 4, "SG " },		{ 2, "VLM " },
		{ 1, "VLr" },		{ 0 },
	};
	uint32_t mask = d->capability_mask3, mode = d->neighbor_mode;

	mask |= (mask & SCHEDULING ? 0 : ARBITRATES) |
		((mask & SCHEDULING) == 0x200 ? AUTOMATIC : 0);
	FS_EMIT(r->e,
		"NeighborMode  MgmtAllowed: {NeighborModeMgmntAllowed:3}  FwAuthenBypass: "
		"{Bypass:3}  "
		"NeighborNodeType: {NeighborModeNeighborNodeType}\n"
		"Capability {CapabilityMask}: {Capability}\nCapability3 {CapabilityMask3}: "
		"{Capability3}\n",
		FS_STRING("NeighborModeMgmntAllowed", mode & 8 ? "Yes" : "No"),
		FS_STRING("NeighborModeFWAuthenBypass", mode & 4 ? "Yes" : "No"),
		FS_LAYOUT("Bypass", fs_on_off(mode & 4)),
		FS_STRING("NeighborModeNeighborNodeType", FS_WORD(neighbors, mode & 3, "Unknown")),
		FS_HEX("CapabilityMask", 8, d->capability_mask),
		FS_STRING("Capability", d->capability_mask
						? fs_bit_words(first, d->capability_mask, "").text
						: "-"),
		FS_HEX("CapabilityMask3", 4, d->capability_mask3),
		FS_STRING("Capability3",
			  d->capability_mask3 ? fs_bit_words(third, mask, "").text : "-"));
	fs_report_port_violations(r, d);
}

static struct fs_words error_actions(uint32_t mask)
{
	static const struct fs_bit_word words[] = {
		{ 1U << 31, "EBO" },   { 1 << 23, "CE-EML" },  { 1 << 22, "CE-BCF" },
		{ 1 << 21, "CE-BP" },  { 1 << 20, "CE-UVLM" }, { 1 << 19, "CE-BCA" },
		{ 1 << 18, "CE-BCD" }, { 1 << 17, "CE-BTD" },  { 1 << 16, "CE-BHD" },
		{ 1 << 13, "R-BVLM" }, { 1 << 12, "R-PV15" },  { 1 << 11, "R-PE" },
		{ 1 << 9, "R-BMT" },   { 1 << 7, "R-BSC" },    { 1 << 6, "R-BL2" },
		{ 1 << 5, "R-BDLID" }, { 1 << 4, "R-BSLID" },  { 1 << 3, "R-LTS" },
		{ 1 << 2, "R-LTL" },   { 1 << 1, "R-BPL" },    { 0 },
	};

	return fs_bit_words(words, mask, "");
}

static void flit_control(struct fs_report *r, const struct fs_port_detail *d)
{
	enum { FLIT_BYTES = 8 };
	unsigned flit = d->flit_interleave, units = d->buffer_units;
	const char *text =
		"PortMode ActiveOptimize: {ActiveOptimize:3} PassThrough: {PassThrough:3} "
		"VLMarker: {VLMarker:3}\n"
		"FlitCtrlInterleave Distance Max: {FlitCtrlInterleaveDistanceMax:2} "
		"Enabled: {FlitControlInterleaveDistance:2}\n"
		"MaxNestLevelTxEnabled: {MaxNestLevelTxEnabled} "
		"MaxNestLevelRxSupported: {MaxNestLevelRxSupported}\n"
		"SmallPktLimit: 0x{SmallPktLimit:02x} MaxSmallPktLimit: 0x{SmallPktLimitMax:02x} "
		"PreemptionLimit: 0x{PreemptionLimit:02x}\n"
		"FlitCtrlPreemption MinInital: {Initial} MinTail: {MinTail} LargePktLim: {Large}\n"
		"{[MaxLID: {MaxLID:d}\n]}"
		"BufferUnits: VL15Init {VL15Init}; VL15CreditRate {VL15CreditRate}; "
		"CreditAck 0x{CreditAck:x}; BufferAlloc 0x{BufferAlloc:x}\n"
		"PortErrorActions: 0x{PortErrorAction:x}: {Actions:.80}\n";

	if (fs_emit_hides(r->e, FS_CONFIGURED))
		text = "PortMode ActiveOptimize xxxxx PassThrough: xxxxx VLMarker: xxxxx\n"
		       "{^}{Outdent}FlitCtrlInterleave Distance Max: "
		       "{FlitCtrlInterleaveDistanceMax:2} "
		       "Enabled: xxxxx\n"
		       "MaxNestLevelTxEnabled: xxxx MaxNestLevelRxSupported: {Nesting}\n"
		       "SmallPktLimit: xxxx MaxSmallPktLimit: 0x{SmallPktLimitMax:02x} "
		       "PreemptionLimit: xxxx\n"
		       "BufferUnits: VL15Init {VL15Init}; VL15CreditRate xxxxxx; "
		       "CreditAck 0x{CreditAck:x}; BufferAlloc 0x{BufferAlloc:x}\n";
	FS_EMIT(r->e, text, FS_HEX("DiagCode", 4, d->diag_code, CONFIGURED),
		FS_HEX("OverallBufferSpace", 4, d->overall_buffer_space),
		FS_HEX("LinkDownReason", 2, d->link_down_reason, TRANSIENT),
		FS_HEX("NeighborLinkDownReason", 2, d->neighbor_link_down_reason, TRANSIENT),
		FS_STRING("ActiveOptimize", fs_on_off(d->port_mode & 0x40), CONFIGURED),
		FS_STRING("PassThrough", fs_on_off(d->port_mode & 0x20), CONFIGURED),
		FS_STRING("VLMarker", fs_on_off(d->port_mode & 0x10), CONFIGURED),
		FS_LAYOUT("Outdent", &"            "[r->e->indent >= 16 ? 0 : 4]),
		FS_UINT("FlitCtrlInterleaveDistanceMax", flit >> 12 & 3),
		FS_UINT("MaxNestLevelTxEnabled", flit >> 5 & 31, CONFIGURED, .omit = FS_XML),
		FS_UINT("MaxNestLevelRxSupported", flit & 31, CONFIGURED),
		FS_UINT("Nesting", flit & 31, .omit = FS_MARKUP),
		FS_UINT("FlitControlInterleaveDistance", flit >> 10 & 3, CONFIGURED),
		FS_UINT("SmallPktLimitMax", d->max_small_packet_limit),
		FS_UINT("SmallPktLimit", d->small_packet_limit, CONFIGURED),
		FS_UINT("PreemptionLimit", d->preemption_limit, CONFIGURED),
		FS_UINT("MinInitial", d->min_initial, CONFIGURED),
		FS_UINT("Initial", (uint64_t)d->min_initial * FLIT_BYTES, .omit = FS_MARKUP),
		FS_UINT("MinTail", (uint64_t)d->min_tail * FLIT_BYTES, CONFIGURED),
		FS_UINT("LargePktLimit", (uint64_t)d->large_packet_limit * FLIT_BYTES, CONFIGURED),
		FS_HEX("Large", 2, d->large_packet_limit, .omit = FS_MARKUP),
		FS_LID("MaxLID", d->max_lid, CONFIGURED,
		       .absent = !(d->capability_mask3 & MAX_LID)),
		FS_HEX("PortErrorAction", 8, d->error_action, CONFIGURED),
		FS_LAYOUT("Actions", error_actions(d->error_action).text),
		FS_HEX("VL15Init", 4, units >> 11 & 0xfff), FS_HEX("CreditAck", 2, units >> 3 & 7),
		FS_HEX("BufferAlloc", 2, units & 7),
		FS_HEX("ReplayDepthBuffer", 4, d->replay_depth_buffer),
		FS_HEX("ReplayDepthWire", 4, d->replay_depth_wire, TRANSIENT),
		FS_HEX("VL15CreditRate", 2, units >> 6 & 31, CONFIGURED));
	FS_EMIT(r->e,
		"ReplayDepth Buffer {Buffer}; Wire {Wire|xxxx}\nDiagCode: {Code|xxxxxx}\n"
		"OverallBufferSpace: {Space}\n",
		FS_HEX("Buffer", 2, d->replay_depth_buffer, .omit = FS_MARKUP),
		FS_HEX("Wire", 2, d->replay_depth_wire, TRANSIENT, .omit = FS_MARKUP),
		FS_HEX("Code", 4, d->diag_code, CONFIGURED, .omit = FS_MARKUP),
		FS_HEX("Space", 4, d->overall_buffer_space, .omit = FS_MARKUP));
}

void fs_report_opa_port_info(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_port_detail *d = fs_detail_or_zeros(port);

	states(r, port, d);
	fs_report_port_addresses(r, port, d);
	mtus(r, port, d);
	link_settings(r, port, d);
	lanes(r, port, d);
	capabilities(r, d);
	flit_control(r, d);
	fs_report_port_enforcement(r, d);
}

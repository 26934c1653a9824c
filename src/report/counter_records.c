/* A port's counters, as the link and node reports show them. */
#include "report/records.h"

struct label {
	enum fs_counter id;
	const char *text;
};

/* Omni-Path's, in the order of the brief text. */
static const struct label opa_brief[] = {
	{ FS_CONG_DISCARDS, "Congestion Discards" },
	{ FS_RCV_FECN, "Rcv FECN" },
	{ FS_RCV_BECN, "Rcv BECN" },
	{ FS_MARK_FECN, "Mark FECN" },
	{ FS_XMIT_TIME_CONG, "Xmit Time Congestion" },
	{ FS_XMIT_WAIT, "Xmit Wait" },
	{ FS_XMIT_WASTED_BW, "Xmit Wasted BW" },
	{ FS_XMIT_WAIT_DATA, "Xmit Wait Data" },
	{ FS_RCV_BUBBLE, "Rcv Bubble" },
	{ FS_UNCORRECTABLE_ERRORS, "Uncorrectable Errors" },
	{ FS_LINK_DOWNED, "Link Downed" },
	{ FS_RCV_ERRORS, "Rcv Errors" },
	{ FS_EXCESSIVE_BUFFER_OVERRUNS, "Exc Buffer Overrun" },
	{ FS_FM_CONFIG_ERRORS, "FM Config Errors" },
	{ FS_LINK_ERROR_RECOVERY, "Link Error Recovery" },
	{ FS_LOCAL_LINK_INTEGRITY_ERRORS, "Local Link Integ Err" },
	{ FS_RCV_REMOTE_PHYSICAL_ERRORS, "Rcv Rmt Phys Err" },
	{ FS_XMIT_CONSTRAINT_ERRORS, "Xmit Constraint" },
	{ FS_RCV_CONSTRAINT_ERRORS, "Rcv Constraint" },
	{ FS_RCV_SWITCH_RELAY_ERRORS, "Rcv Sw Relay Err" },
	{ FS_XMIT_DISCARDS, "Xmit Discards" },
};

#define BRIEF_TRAFFIC                                                  \
	"PortStatus:\n"                                                \
	"    Xmit Data {XmitDataMB:29} MB | Xmit Pkts {XmitPkts:32}\n" \
	"    Rcv Data {RcvDataMB:30} MB | Rcv Pkts {RcvPkts:33}\n"
#define QUALITY "{[    Link Qual Indicator {LinkQualityIndicator:22} ({Quality})\n]}"

static const char opa_full[] =
	"Performance: Transmit\n"
	"    Xmit Data {XmitDataMB:22} MB ({XmitData} Flits)\n"
	"    Xmit Pkts {XmitPkts:22}\n"
	"    MC Xmt Pkts {MulticastXmitPkts:20}\n"
	"Performance: Receive\n"
	"    Rcv Data {RcvDataMB:23} MB ({RcvData} Flits)\n"
	"    Rcv Pkts {RcvPkts:23}\n"
	"    MC Rcv Pkts {MulticastRcvPkts:20}\n"
	"Performance: Congestion\n"
	"    Congestion Discards {CongDiscards:22}\n"
	"    Rcv FECN {RcvFECN:33}\n"
	"    Rcv BECN {RcvBECN:33}\n"
	"    Mark FECN {MarkFECN:32}\n"
	"    Xmit Time Congestion {XmitTimeCong:21}\n"
	"    Xmit Wait {XmitWait:32}\n"
	"Performance: Bubbles\n"
	"    Xmit Wasted BW {XmitWastedBW:27}\n"
	"    Xmit Wait Data {XmitWaitData:27}\n"
	"    Rcv Bubble {RcvBubble:31}\n"
	"Errors: Signal Integrity\n" QUALITY "    Uncorrectable Errors {UncorrectableErrors:21}\n"
	"    Link Downed {LinkDowned:30}\n"
	"    Rcv Errors {RcvErrors:31}\n"
	"    Exc. Buffer Overrun {ExcessiveBufferOverruns:22}\n"
	"    FM Config Errors {FMConfigErrors:25}\n"
	"    Link Error Recovery {LinkErrorRecovery:22}\n"
	"    Local Link Integ Err {LocalLinkIntegrityErrors:21}\n"
	"    Rcv Rmt Phys Err {RcvRemotePhysicalErrors:25}\n"
	"Errors: Security\n"
	"    Xmit Constraint {XmitConstraintErrors:26}\n"
	"    Rcv Constraint {RcvConstraintErrors:27}\n"
	"Errors: Routing and Other\n"
	"    Rcv Sw Relay Err {RcvSwitchRelayErrors:25}\n"
	"    Xmit Discards {XmitDiscards:28}\n";

static struct fs_value counter(const struct fs_counters *c, enum fs_counter id, const char *name)
{
	return FS_UINT(name, fs_counter_raw(c, id), .key = fs_counter_info[id].key,
		       .absent = !fs_counter_is_known(c, id));
}

static struct fs_value opa_counter(const struct fs_counters *c, enum fs_counter id)
{
	struct fs_value value = counter(c, id, fs_counter_name(id, FS_OMNI_PATH));

	if (fs_counter_info[id].unit == FS_DATA_UNITS)
		value.comment = "in Flits";
	return value;
}

static struct fs_value megabytes(const struct fs_fabric *f, const struct fs_counters *c,
				 enum fs_counter id, const char *name)
{
	return FS_UINT(name,
		       fs_counter_raw(c, id) / (1000000 / fs_counter_unit_bytes(id, f->technology)),
		       .absent = !fs_counter_is_known(c, id));
}

/* Two to a line. */
static void nonzero_text(struct fs_emit *e, const struct fs_counters *c)
{
	unsigned count = 0;

	for (const struct label *row = opa_brief; row < opa_brief + FS_COUNT(opa_brief); row++)
		if (fs_counter_raw(c, row->id))
			FS_EMIT(e,
				count++ % 2 ? "{Label:-21} {Value:20}\n"
					    : "    {Label:-21} {Value:20} | ",
				FS_LAYOUT("Label", row->text),
				FS_UINT("Value", fs_counter_raw(c, row->id), .omit = FS_MARKUP));
	if (count % 2)
		fs_emit_text(e, "\n");
}

static void opa_counters(struct fs_report *r, const struct fs_counters *c, int detail)
{
	static const char *const qualities[] = { "Down", "Bad",	     "Poor",
						 "Good", "VeryGood", "Excellent" };
	/* The data and packet counters, which the listing starts with, have an order of their own.
	 */
	enum { OWN_VALUES = 7, OWN_COUNTERS = 4 };
	struct fs_value values[OWN_VALUES + FS_LISTING_COUNT - OWN_COUNTERS] = {
		FS_LAYOUT("Quality", FS_WORD(qualities, fs_counter_raw(c, FS_LINK_QUALITY), "???")),
		megabytes(r->f, c, FS_XMIT_DATA, "XmitDataMB"),
		opa_counter(c, FS_XMIT_DATA),
		megabytes(r->f, c, FS_RCV_DATA, "RcvDataMB"),
		opa_counter(c, FS_XMIT_PKTS),
		opa_counter(c, FS_RCV_DATA),
		opa_counter(c, FS_RCV_PKTS),
	};
	const char *text = detail == 5 ? BRIEF_TRAFFIC QUALITY : opa_full;
	size_t count = OWN_VALUES;

	if (detail == 6)
		text = BRIEF_TRAFFIC "    MC Xmit Pkts {MulticastXmitPkts:29} | "
				     "MC Rcv Pkts {MulticastRcvPkts:30}\n" QUALITY;
	for (size_t i = OWN_COUNTERS; i < FS_LISTING_COUNT; i++)
		if (fs_listing_order[i] != FS_LANES_DOWN)
			values[count++] = opa_counter(c, fs_listing_order[i]);
	fs_emit_item(r->e, "Performance", text, values, count);
	if (detail == 6)
		nonzero_text(r->e, c);
}

/* Text lists the traffic at detail 5, adds what is not zero at 6, and all from 7 on. */
static void ib_counters(struct fs_report *r, const struct fs_counters *c, int detail)
{
	FS_OPEN(r->e, "Performance",
		"PortCounters:\n{[    Xmit Data {XmitDataMB:41} MB\n]}{[    Rcv Data "
		"{RcvDataMB:42} MB\n]}",
		megabytes(r->f, c, FS_XMIT_DATA, "XmitDataMB"),
		megabytes(r->f, c, FS_RCV_DATA, "RcvDataMB"));
	fs_for_each_counter(id, &c->known) {
		const char *name = fs_counter_name(id, r->f->technology);
		bool listed = detail >= 7 || id == FS_XMIT_PKTS || id == FS_RCV_PKTS ||
			      (detail == 6 && fs_counter_raw(c, id));

		if (!name)
			continue;
		FS_EMIT(r->e, listed ? "    {Name:-30} {Value:20}{[ {Note}]}\n" : NULL,
			FS_LAYOUT("Name", name),
			FS_UINT("Value", fs_counter_raw(c, id), .omit = FS_MARKUP),
			FS_LAYOUT("Note", fs_counter_is_saturated(c, id) ? "(at least)" : NULL),
			counter(c, id, name));
	}
	fs_emit_close(r->e);
}

void fs_report_counters(struct fs_report *r, const struct fs_port *port, int detail)
{
	const struct fs_counters *c = port->counters;

	if (detail < 5 || !fs_counters_any(c) || fs_emit_hides(r->e, FS_TRANSIENT))
		return;
	(r->f->technology == FS_OMNI_PATH ? opa_counters : ib_counters)(r, c, detail);
}

/* Counters that follow from trouble elsewhere, and so do not point to the port's own cable. */
#include <math.h>

#include "check/counter_limits.h"

/* Of these, only side effects have limits unless the settings give more. */
enum { KINDS = FS_SIDE_EFFECT | FS_TRAFFIC | FS_CONGESTION | FS_CORRECTION };

static const struct fs_fault dropped = {
	.kind = FS_KIND_PACKETS_DROPPED,
	.severity = FS_INFO,
	.badness = 2,
	.action = "Fix the fabric's other findings first. If these counts still grow, look for "
		  "congestion or a wrong P_Key.",
	.many = "ports dropped packets, as happens around faults, reboots and congestion",
	.folds_from = 2,
};

/* Without credits, a full queue drops whatever PFC does not protect. */
static const struct fs_fault overflowed = {
	.kind = FS_KIND_PACKETS_DROPPED,
	.severity = FS_INFO,
	.badness = 2,
	.action = "Fix the fabric's other findings first. If these counts still grow, look for "
		  "congestion.",
	.many = "ports dropped packets, as happens to traffic without PFC under load",
	.folds_from = 2,
};

#define DISCARDS(name, level, words, advice)                                                       \
	{                                                                                          \
		.kind = FS_KIND_PACKETS_DROPPED, .aspect = (name), .severity = (level),            \
		.badness = (level) == FS_INFO ? 2 : 4, .action = (advice), .many = "ports " words, \
		.folds_from = 2                                                                    \
	}
#define TOO_LARGE "discarded packets that were too large for the neighbour's MTU"
#define WAITED "discarded packets that waited too long for the neighbour"
#define FIND_STALL                                                                               \
	"The neighbour stopped taking packets. If it is a host, check whether it hung or has a " \
	"slow PCIe link. If it is a switch, look further on for congestion or a credit loop."

static const struct fs_fault too_large =
	DISCARDS("mtu", FS_WARNING, TOO_LARGE,
		 "A sender uses a larger MTU than this link has. Lower the MTU of the job, or of "
		 "the IPoIB partition; or raise the link's. The cable is not at fault.");
static const struct fs_fault too_large_earlier = DISCARDS(
	"mtu", FS_INFO, TOO_LARGE,
	"These discards are old. If they return, lower the MTU of the job that runs then.");
static const struct fs_fault not_active =
	DISCARDS("inactive", FS_INFO, "discarded packets while the link was not Active",
		 "If the neighbour rebooted or the cable was moved, no action is needed.");
static const struct fs_fault stalled = DISCARDS("timeout", FS_WARNING, WAITED, FIND_STALL);
static const struct fs_fault stalled_earlier = DISCARDS(
	"timeout", FS_INFO, WAITED,
	"This happens when a host reboots or hangs. Use --interval to see whether it goes on.");

enum trend { TREND_UNKNOWN, TREND_OLD, TREND_GROWING, TREND_COUNT };

/* The reasons that PortXmitDiscardDetails gives for a discard. */
static const struct reason {
	enum fs_counter counters[2]; /* the second may be FS_NO_COUNTER */
	const char *remark;	     /* follows the counts */
	const struct fs_fault *faults[TREND_COUNT];
} reasons[] = {
	{ { FS_NEIGHBOR_MTU_DISCARDS, FS_NO_COUNTER },
	  ": the packets were too large for the neighbour",
	  { &too_large, &too_large_earlier, &too_large } },
	{ { FS_INACTIVE_DISCARDS, FS_NO_COUNTER }, "", { &not_active, &not_active, &not_active } },
	{ { FS_SW_HOQ_DISCARDS, FS_SW_LIFETIME_DISCARDS },
	  ": the packets waited too long for the neighbour",
	  { &stalled_earlier, &stalled_earlier, &stalled } },
};

/* A detail that is stuck at its maximum cannot grow, so the count of all discards tells. */
static enum trend trend_of(const struct fs_port *port, enum fs_counter id)
{
	if (fs_counter_value(port->growth, id))
		return TREND_GROWING;
	if (fs_counter_reading(port->growth, id) == FS_EXACT)
		return TREND_OLD;
	if (fs_counter_value(port->growth, FS_XMIT_DISCARDS))
		return TREND_GROWING;
	return fs_counter_reading(port->growth, FS_XMIT_DISCARDS) == FS_EXACT ? TREND_OLD
									      : TREND_UNKNOWN;
}

/* A detail without a limit of its own has that of all discards. */
static bool detail_at_fault(const struct fs_check *c, const struct fs_port *port,
			    enum fs_counter id)
{
	const struct fs_counters *counters = port->counters ?: port->growth;
	uint64_t count = fs_counter_value(counters, id);
	double limit = fs_check_limit(c, FS_XMIT_DISCARDS);

	if (fs_check_limit(c, id) >= 0)
		return fs_check_counter_at_fault(c, port, id);
	/* Clearing PortCounters leaves the details, so one far above the whole is from before. */
	if (fs_counter_reading(counters, FS_XMIT_DISCARDS) == FS_EXACT &&
	    count / 2 > fs_counter_value(counters, FS_XMIT_DISCARDS) &&
	    !fs_counter_value(port->growth, id))
		return false;
	return limit >= 0 && count > limit;
}

/* Reports the port's discards for one reason, if they are many. Adds their counters to `said`. */
static void judge_reason(struct fs_check *c, const struct fs_port *port,
			 const struct reason *reason, struct fs_counter_set *said)
{
	enum fs_counter at_fault[FS_COUNT(reason->counters)];
	enum trend trend = TREND_UNKNOWN;
	const char *text = "";
	size_t count = 0;

	for (size_t i = 0; i < FS_COUNT(reason->counters); i++) {
		enum fs_counter id = reason->counters[i];

		if (id == FS_NO_COUNTER || !detail_at_fault(c, port, id))
			continue;
		at_fault[count++] = id;
		trend = FS_MAX(trend, trend_of(port, id));
	}
	if (!count)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, reason->faults[trend], port);

	for (size_t i = 0; i < count; i++) {
		text = fs_finding_join(finding, text,
				       fs_check_measure_counter(c, finding, port, at_fault[i]));
		fs_counter_set_put(said, at_fault[i], true);
	}
	if (fs_counter_reading(port->counters ?: port->growth, FS_XMIT_DISCARDS))
		fs_check_measure_counter(c, finding, port, FS_XMIT_DISCARDS);
	if (reason->counters[0] == FS_NEIGHBOR_MTU_DISCARDS && port->mtu_active) {
		FS_MEASURE(finding, "mtu", port->mtu_active);
		text = fs_finding_text(finding, "%s of {mtu:d}", text);
	}
	fs_finding_summary(finding, "%s has %s%s", fs_name_port(c->names, port), text,
			   reason->remark);
}

/* Returns the counters that have been reported; all discards too, if the reasons explain them. */
static struct fs_counter_set judge_reasons(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_counters *counters = port->counters ?: port->growth;
	struct fs_counter_set said = { 0 };
	double unexplained = fs_counter_value(counters, FS_XMIT_DISCARDS);

	for (size_t i = 0; i < FS_COUNT(reasons); i++)
		if (fs_counter_is_known(counters, reasons[i].counters[0]) ||
		    (reasons[i].counters[1] != FS_NO_COUNTER &&
		     fs_counter_is_known(counters, reasons[i].counters[1])))
			judge_reason(c, port, &reasons[i], &said);
	if (fs_counter_set_is_empty(&said))
		return said;
	fs_for_each_counter(id, &said)
		unexplained -= fs_counter_is_saturated(counters, id)
				       ? unexplained
				       : (double)fs_counter_value(counters, id);
	/* On some devices a detail wraps at 16 bits, while the wide count of all discards goes on.
	 */
	unexplained = fmod(unexplained, UINT16_MAX + 1.0);
	fs_counter_set_put(&said, FS_XMIT_DISCARDS,
			   unexplained <= fs_check_limit(c, FS_XMIT_DISCARDS));
	return said;
}

static void judge_port(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_counters *counters = port->counters ?: port->growth;
	struct fs_counter_set counting = fs_check_counting(c, port, KINDS);
	struct fs_counter_set said = judge_reasons(c, port);
	const struct fs_fault *fault = c->facts->technology->has_credits ? &dropped : &overflowed;
	struct fs_finding *finding = NULL;
	const char *text = "";

	fs_for_each_counter(id, &counting) {
		if (fs_counter_set_has(&said, id) || !fs_counter_reading(counters, id) ||
		    !fs_check_counter_at_fault(c, port, id))
			continue;
		finding = finding ?: fs_check_find_at_port(c, fault, port);
		text = fs_finding_join(finding, text,
				       fs_check_measure_counter(c, finding, port, id));
	}
	if (finding)
		fs_finding_summary(finding, "%s: %s", fs_name_port(c->names, port), text);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->peer != FS_NONE || fs_check_stands_for_link(c, port))
			judge_port(c, port);
}

const struct fs_rule fs_rule_dropped_packets = { .run = run,
						 .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

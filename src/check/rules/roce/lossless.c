/* Packets that were dropped in a lossless priority, and watchdogs that shut a paused queue. */
#include "check/counter_limits.h"
#include "check/roce_ends.h"

/* A link that goes down loses what was queued for it, so a few drops in a lifetime say nothing. */
enum { FEW_DROPS = 100 };

#define OLD_COUNT "If the fabric has been under load meanwhile, no action is needed."
#define FAULT(sort, name, level, how_bad, advice)                                            \
	{                                                                                    \
		.kind = (sort), .aspect = (name), .severity = (level), .badness = (how_bad), \
		.action = (advice)                                                           \
	}

enum trend { TREND_NONE, TREND_OLD, TREND_UNKNOWN, TREND_GROWING };

/* One sort of count. Each but the last has a counter for each priority. */
static const struct sign {
	enum fs_counter counter;
	uint64_t few;
	const char *one, *many; /* what the port has done */
	struct fs_fault fault, old;
} drops_in = {
	FS_RCV_DROPS_0,
	FEW_DROPS,
	"has dropped lossless packets on receipt",
	"have dropped lossless packets on receipt",
	FAULT(FS_KIND_LOSSLESS_DROPS, NULL, FS_WARNING, 6,
	      "Check that the far end obeys PFC. If it does, give the port more headroom, or set "
	      "its true cable length."),
	FAULT(FS_KIND_LOSSLESS_DROPS, NULL, FS_INFO, 1, OLD_COUNT),
}, drops_out = {
	FS_XMIT_DROPS_0,
	FEW_DROPS,
	"has dropped lossless packets from its queue",
	"have dropped lossless packets from their queues",
	FAULT(FS_KIND_LOSSLESS_DROPS, "queue", FS_WARNING, 5,
	      "Check that the queue has a lossless buffer profile, and that WRED marks its packets "
	      "and does not drop them."),
	FAULT(FS_KIND_LOSSLESS_DROPS, "queue", FS_INFO, 1, OLD_COUNT),
}, watchdog = {
	FS_WATCHDOG_FIRED_0,
	0,
	"was paused for so long that its watchdog fired",
	"were paused for so long that their watchdogs fired",
	FAULT(FS_KIND_PFC_WATCHDOG, NULL, FS_WARNING, 7,
	      "Find out why the far ends stopped taking packets. On a host, read the kernel's log."),
	FAULT(FS_KIND_PFC_WATCHDOG, NULL, FS_INFO, 1, OLD_COUNT),
}, storm_guard = {
	FS_PAUSE_STORMS,
	0,
	"sent pauses for so long that it stopped them itself",
	"sent pauses for so long that they stopped them themselves",
	FAULT(FS_KIND_PFC_WATCHDOG, "adapter", FS_WARNING, 7,
	      "The adapter could not hand packets to its host. Read the kernel's log for a hang or "
	      "a PCIe error."),
	FAULT(FS_KIND_PFC_WATCHDOG, "adapter", FS_INFO, 1, OLD_COUNT),
};

static const struct fs_fault shut =
	FAULT(FS_KIND_PFC_WATCHDOG, NULL, FS_CRITICAL, 9,
	      "Find out why the far ends take no packets. On a host, read the kernel's log.");

static enum trend trend_of(const struct fs_port *port, enum fs_counter id, uint64_t few)
{
	if (fs_counter_value(port->growth, id))
		return TREND_GROWING;
	if (fs_counter_value(port->counters, id) <= few)
		return TREND_NONE;
	return fs_counter_reading(port->growth, id) == FS_EXACT ? TREND_OLD : TREND_UNKNOWN;
}

static void blame_far_end(struct fs_roce *r, struct fs_finding *finding,
			  const struct fs_roce_end *end)
{
	if (!end->far || !finding || finding->severity == FS_INFO)
		return;
	fs_finding_action(
		finding,
		end->far->is_switch
			? "The pauses came from %s. Look at that switch: at its ports that "
			  "are paused or full."
			: "The pauses came from %s. Read that host's kernel log for a hang "
			  "or a PCIe error.",
		fs_roce_name(r, end->far));
}

/* `elements` has a bit for each of the sign's counters that is judged. NULL if all are sound. */
static struct fs_finding *judge(struct fs_roce *r, const struct fs_roce_end *end,
				const struct sign *sign, unsigned elements)
{
	enum trend worst = TREND_NONE;

	fs_for_each_bit(i, elements)
		worst = FS_MAX(worst, trend_of(end->own, sign->counter + i, sign->few));
	if (!worst)
		return NULL;
	const char *when = worst == TREND_OLD ? ", but not lately" : "";
	struct fs_finding *finding =
		fs_roce_find(r, worst == TREND_OLD ? &sign->old : &sign->fault, end,
			     fs_naming_text(r->c->names, "%s%s", sign->many, when));

	fs_finding_summary(finding, "%s %s%s", fs_roce_name(r, end), sign->one, when);
	fs_for_each_bit(i, elements)
		if (trend_of(end->own, sign->counter + i, sign->few))
			fs_finding_evidence(finding, "%s",
					    fs_check_measure_counter(r->c, finding, end->own,
								     sign->counter + i));
	FS_MEASURE(finding, "trend",
		   worst == TREND_GROWING ? "growing"
		   : worst == TREND_OLD	  ? "old"
					  : "unknown");
	return finding;
}

static void report_shut(struct fs_roce *r, const struct fs_roce_end *end)
{
	struct fs_finding *finding = fs_roce_find(
		r, &shut, end, "are paused for so long that their watchdogs have shut a queue");

	FS_MEASURE(finding, "stormed_mask", end->ethernet->stormed);
	fs_finding_summary(finding, "%s is paused for so long that its watchdog has shut %s",
			   fs_roce_name(r, end), fs_roce_priorities(r, end->ethernet->stormed));
	blame_far_end(r, finding, end);
}

static bool counts_any(const struct fs_roce_end *end, enum fs_counter first, unsigned priorities)
{
	fs_for_each_bit(p, priorities)
		if (fs_counter_is_known(end->own->counters, first + p))
			return true;
	return false;
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown without_drops = { 0 }, without_watchdog = { 0 };

	if (!r)
		return;
	fs_for_each_roce_end(end, r)
	{
		unsigned lossless = fs_roce_lossless_priorities(end);

		if (end->ethernet->stormed)
			report_shut(r, end);
		else
			blame_far_end(r, judge(r, end, &watchdog, 0xff), end);
		judge(r, end, &storm_guard, 1);
		judge(r, end, &drops_in, lossless);
		judge(r, end, &drops_out, lossless);
		if (lossless && !counts_any(end, FS_RCV_DROPS_0, lossless))
			fs_roce_add_unknown(&without_drops, end);
		if (lossless && end->is_switch && !counts_any(end, FS_WATCHDOG_FIRED_0, lossless))
			fs_roce_add_unknown(&without_watchdog, end);
	}
	fs_roce_group(r);
	fs_roce_not_checked(r, without_drops, FS_TOPIC_PFC,
			    "the input does not count drops on receipt by priority");
	fs_roce_not_checked(r, without_watchdog, FS_TOPIC_PFC, "the input has no watchdog's count");
}

const struct fs_rule fs_rule_lossless = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

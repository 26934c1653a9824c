/*
 * Discards that no counter assigns to a priority. Filters and stray packets cause a few on any
 * port, so they are weighed against the port's traffic and against similar ports.
 */
#include "check/counter_limits.h"
#include "check/roce_ends.h"

/* Of a port's packets. RoCE sends whole windows again, so even the first slows a job. */
#define HIGH_SHARE 1e-4
#define GRAVE_SHARE 1e-2 /* no design means to lose this much, so similar ports are not asked */
#define STANDS_OUT 10	 /* times the share of most similar ports */

enum {
	FEWEST_A_SECOND = 100,
	FEWEST_EVER = 1000000, /* if there is one reading */
	PACKET_BYTES = 4096,   /* RoCE's largest, where packets are not counted */
};

#define DISCARDS(name, advice)                                                             \
	{                                                                                  \
		.kind = FS_KIND_PACKETS_DROPPED, .aspect = (name), .severity = FS_WARNING, \
		.badness = 5, .action = (advice)                                           \
	}

static const struct direction {
	enum fs_counter discards, by_priority, packets, data;
	const char *words;
	struct fs_fault fault;
} inward = {
	FS_RCV_DISCARDS, FS_RCV_DROPS_0, FS_RCV_PKTS, FS_RCV_DATA, "on receipt",
	DISCARDS("received", "Read the device's own drop counters for the reason. If its buffer is full, "
		 "check that the far end obeys PFC, and the port's headroom."),
}, outward = {
	FS_XMIT_DISCARDS, FS_XMIT_DROPS_0, FS_XMIT_PKTS, FS_XMIT_DATA, "before sending",
	DISCARDS("sent", "Read the device's own drop counters for the queue. If it is RoCE's, check "
		 "that it has PFC or ECN, and look for congestion."),
};

struct loss {
	double lost, share;
	bool is_counted, knows_traffic, is_recent;
};

static struct loss loss_of(const struct fs_roce_end *end, const struct direction *way)
{
	bool is_recent = fs_counter_is_known(end->own->growth, way->discards);
	const struct fs_counters *counts = is_recent ? end->own->growth : end->own->counters;
	double lost = fs_counter_value(counts, way->discards);

	if (!lost)
		return (struct loss){ .is_counted = fs_counter_is_known(counts, way->discards) };
	double packets = fs_counter_value(counts, way->packets)
				 ?: fs_counter_value(counts, way->data) *
					    fs_counter_unit_bytes(way->data, FS_ETHERNET) /
					    PACKET_BYTES;

	/* Those have their own rules. But without PFC, RoCE may be in any priority. */
	for (unsigned p = 0; p < FS_PRIORITIES && fs_roce_lossless_priorities(end); p++)
		lost -= fs_counter_value(counts, way->by_priority + p);
	if (way == &inward)
		lost -= fs_counter_value(counts, FS_RCV_TOO_LONG);
	lost = FS_MAX(lost, 0);
	return (struct loss){
		.lost = lost,
		.share = lost ? lost / FS_MAX(packets + (way == &outward) * lost, lost) : 0,
		.is_counted = true,
		.knows_traffic = fs_counter_is_known(counts, way->packets) ||
				 fs_counter_is_known(counts, way->data),
		.is_recent = is_recent
	};
}

static bool read_calm(const struct fs_roce_end *end, const struct direction *way, uint64_t *value)
{
	struct loss loss = loss_of(end, way);

	*value = loss.share < HIGH_SHARE / STANDS_OUT;
	return loss.is_counted;
}

static bool read_calm_in(const struct fs_roce_end *end, uint64_t *value)
{
	return read_calm(end, &inward, value);
}

static bool read_calm_out(const struct fs_roce_end *end, uint64_t *value)
{
	return read_calm(end, &outward, value);
}

static void judge(struct fs_roce *r, const struct fs_roce_end *end, const struct direction *way,
		  const struct fs_roce_vote *calm)
{
	struct loss loss = loss_of(end, way);
	double seconds = (double)(end->host ? end->host->growth_ms : r->c->f->growth_ms) / 1e3;

	if (loss.share < HIGH_SHARE ||
	    loss.lost < (loss.is_recent ? FEWEST_A_SECOND * FS_MAX(seconds, 1) : FEWEST_EVER))
		return;
	const struct fs_roce_norm *usual = fs_roce_usual(calm, end);
	bool stands_out = usual && usual->value;
	unsigned lossless = fs_roce_lossless_priorities(end);

	/* Without PFC any port drops at times, and one reading cannot tell when that was. */
	if (!loss.is_recent && !lossless)
		return;
	if (loss.knows_traffic ? loss.share < GRAVE_SHARE && !stands_out && !lossless : !stands_out)
		return;
	struct fs_finding *finding = fs_roce_find(
		r, &way->fault, end,
		fs_naming_text(r->c->names, "have discarded many packets %s", way->words));

	fs_finding_summary(finding, "%s has %s", fs_roce_name(r, end),
			   fs_check_measure_counter(r->c, finding, end->own, way->discards));
	if (loss.knows_traffic) {
		FS_MEASURE(finding, "discarded_percent", 100 * loss.share);
		fs_finding_evidence(finding, "that is about {this:.3g}%% of its packets%s%s",
				    loss.is_recent ? " in the interval" : "",
				    stands_out ? "; similar ports discard far fewer" : "");
	}
	if (lossless)
		fs_finding_evidence(finding,
				    "the link has PFC on %s, and no counter tells the priority of "
				    "these packets",
				    fs_roce_priorities(r, lossless));
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);

	if (!r)
		return;
	struct fs_roce_vote calm_in = fs_roce_vote(r, read_calm_in);
	struct fs_roce_vote calm_out = fs_roce_vote(r, read_calm_out);

	fs_for_each_roce_end(end, r)
	{
		judge(r, end, &inward, &calm_in);
		judge(r, end, &outward, &calm_out);
	}
	fs_roce_group(r);
}

const struct fs_rule fs_rule_discards = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

/*
 * Each Ethernet port has an MTU of its own, and switches are mostly given more than their hosts.
 * So the ends of a link may differ. The fault is a port that takes less than hosts send.
 */
#include "check/counter_limits.h"
#include "check/roce_ends.h"

enum {
	/* From here up, switches differ only in what their makers count: 9100, 9214 or 9216. */
	JUMBO = 9000,
	FRAMING = 64, /* the same for smaller ones: 1500, 1514 or 1522 */
	LARGEST_ROCE_MTU = 4096,
	ROCE_HEADERS = 96, /* what Linux's iboe_get_mtu() leaves room for */
};

static const struct fs_fault too_small = {
	.kind = FS_KIND_LINK_MTU,
	.severity = FS_WARNING,
	.badness = 8,
	.action = "Large packets are dropped here. Raise the MTU of these ports.",
};
static const struct fs_fault too_large = {
	.kind = FS_KIND_LINK_MTU,
	.severity = FS_WARNING,
	.badness = 8,
	.action = "Their large packets are dropped. Give these ports the MTU of similar ports.",
};
static const struct fs_fault unusual = {
	.kind = FS_KIND_LINK_MTU,
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Give these ports the MTU of similar ports.",
};
static const struct fs_fault oversize = {
	.kind = FS_KIND_LINK_MTU,
	.aspect = "frames",
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Give these ports the MTU of the hosts that they talk to.",
};

struct search {
	struct fs_roce *r;
	struct fs_roce_vote mtu;
	unsigned of_hosts; /* what most hosts have; 0 if unknown */
};

static unsigned roce_mtu(unsigned mtu)
{
	return mtu > ROCE_HEADERS ? FS_MIN(fs_top_bit(mtu - ROCE_HEADERS), LARGEST_ROCE_MTU) : 0;
}

static bool read_mtu(const struct fs_roce_end *end, uint64_t *value)
{
	*value = FS_MIN(end->mtu, JUMBO);
	/* Nothing tells what a switch's port without a neighbour is for. */
	return end->mtu && (end->far || !end->is_switch);
}

static bool read_host_mtu(const struct fs_roce_end *end, uint64_t *value)
{
	*value = end->mtu;
	return end->mtu && !end->is_switch;
}

/* The frame size in LLDP is often the most that the hardware could take, so it is only a bound. */
static unsigned most_taken(const struct fs_roce_end *end)
{
	return end->mtu ?: end->is_switch && end->far ? end->far->ethernet->peer_frame : 0;
}

static struct fs_finding *report(struct search *s, const struct fs_fault *fault,
				 const struct fs_roce_end *odd, unsigned wanted, const char *unlike)
{
	struct fs_check *c = s->r->c;
	struct fs_finding *finding = fs_roce_find(
		s->r, fault, odd,
		fs_naming_text(c->names, "have an MTU of %u, %s", most_taken(odd), unlike));

	FS_MEASURE_EXPECTED(finding, "mtu", most_taken(odd), wanted);
	fs_finding_summary(finding,
			   odd->mtu ? "%s has an MTU of {mtu:d}"
				    : "%s announces frames of at most {mtu:d} bytes",
			   fs_roce_name(s->r, odd));
	fs_finding_action(finding, "Set the MTU of %s to {mtu.expected:d}%s.",
			  fs_roce_name(s->r, odd), odd->is_switch ? " or more" : "");
	fs_roce_advise_all(s->r, "Set the MTU of these ports to %u%s.", wanted,
			   odd->is_switch ? " or more, and check that of their far ends" : "");
	if (fs_counter_value(odd->own->counters, FS_RCV_TOO_LONG))
		fs_finding_evidence(
			finding, "it has received %s",
			fs_check_measure_counter(c, finding, odd->own, FS_RCV_TOO_LONG));
	return finding;
}

static void report_ends(struct search *s, const struct fs_fault *fault,
			const struct fs_roce_end *odd, unsigned wanted)
{
	struct fs_finding *finding = report(s, fault, odd, wanted,
					    fault == &too_small ? "less than their far ends"
								: "more than their far ends");

	if (finding)
		fs_finding_summary(finding, "%s, but %s has %u", finding->summary,
				   fs_roce_name(s->r, odd->far), most_taken(odd->far));
}

/* Returns whether the host sends more than its far end takes. */
static bool judge_host_link(struct search *s, const struct fs_roce_end *host)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->mtu, host);
	unsigned taken = host->far ? most_taken(host->far) : 0;

	if (!taken || taken >= host->mtu)
		return false;
	if (usual && usual->value <= taken && usual->value < FS_MIN(host->mtu, JUMBO))
		report_ends(s, &too_large, host, usual->value);
	else
		report_ends(s, &too_small, host->far, host->mtu);
	return true;
}

static bool judge_against_similar(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->mtu, end);
	uint64_t mtu;

	if (!usual || !read_mtu(end, &mtu) || mtu == usual->value)
		return false;
	if (end->is_switch ? mtu + FRAMING >= usual->value
			   : mtu > usual->value && roce_mtu(mtu) == roce_mtu(usual->value))
		return false;
	struct fs_finding *finding = report(s, &unusual, end, usual->value, "unlike similar ports");

	if (!finding)
		return true;
	finding->basis = usual->is_planned ? FS_MEASURED : FS_INFERRED;
	fs_finding_summary(finding, "%s; %s {mtu.expected:d}%s", finding->summary,
			   fs_roce_holders(usual), end->is_switch ? " or more" : "");
	if (!end->is_switch && roce_mtu(mtu) != roce_mtu(usual->value)) {
		FS_MEASURE_EXPECTED(finding, "roce_mtu", roce_mtu(mtu), roce_mtu(usual->value));
		fs_finding_evidence(finding, "so its RoCE MTU is {this:d}, not {this.expected:d}");
	}
	if (end->far && end->far->mtu && end->far->mtu + FRAMING < (int)usual->value)
		fs_finding_action(finding, "%s Do the same on %s.", finding->action,
				  fs_roce_name(s->r, end->far));
	return true;
}

static bool judge_trunk(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_end *small = end;

	if (!most_taken(end) || (most_taken(end->far) && most_taken(end->far) < most_taken(end)))
		small = end->far;
	unsigned mtu = most_taken(small);

	if (!mtu)
		return false;
	if (mtu < JUMBO && mtu + FRAMING < small->far->mtu && (mtu < s->of_hosts || !s->of_hosts)) {
		report_ends(s, &too_small, small, small->far->mtu);
		return true;
	}
	/* A link to a switch that was not read may lead out of the RoCE fabric. */
	if (mtu >= s->of_hosts || !small->far->mtu)
		return false;
	struct fs_finding *finding =
		report(s, &too_small, small, s->of_hosts, "less than the hosts");

	if (!finding)
		return true;
	fs_finding_summary(finding, "%s, but the hosts have {mtu.expected:d}", finding->summary);
	if (small->far->mtu < s->of_hosts)
		fs_finding_action(finding, "%s Do the same on %s.", finding->action,
				  fs_roce_name(s->r, small->far));
	return true;
}

/* Some switches count every jumbo frame as too long, so only hosts are asked. */
static void judge_oversize(struct search *s, const struct fs_roce_end *end)
{
	if (end->is_switch || !fs_counter_value(end->own->growth, FS_RCV_TOO_LONG))
		return;
	struct fs_finding *finding =
		fs_roce_find(s->r, &oversize, end, "receive frames that are above their MTU");
	const char *name = fs_roce_name(s->r, end);

	fs_finding_summary(finding, "%s has dropped %s", name,
			   fs_check_measure_counter(s->r->c, finding, end->own, FS_RCV_TOO_LONG));
	fs_finding_action(finding, "Give %s the MTU of the hosts that it talks to.", name);
}

/* Switches of different makers count the framing differently. */
static bool read_rough_mtu(const struct fs_roce_end *end, uint64_t *value)
{
	enum { STANDARD = 1500 };
	bool is_known = read_mtu(end, value);

	if (end->is_switch && *value > STANDARD && *value <= STANDARD + FRAMING)
		*value = STANDARD;
	return is_known;
}

static const char *mtu_words(const struct fs_roce *r, uint64_t mtu)
{
	return fs_naming_text(r->c->names, "%u%s", (unsigned)mtu, mtu == JUMBO ? " or more" : "");
}

static const struct fs_roce_split split = {
	FS_ROCE_SPLIT(
		FS_KIND_LINK_MTU, "split", 6,
		"Large packets between the groups are dropped. Give all these ports one MTU."),
	"the MTU", read_rough_mtu, mtu_words
};

static void judge_link(struct search *s, const struct fs_roce_end *end)
{
	if (end->is_switch ? end->far && judge_trunk(s, end) : judge_host_link(s, end))
		return;
	if (!judge_against_similar(s, end) && !(end->far && judge_against_similar(s, end->far)))
		judge_oversize(s, end);
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown unread = { 0 };

	if (!r)
		return;
	struct fs_roce_vote hosts = fs_roce_vote(r, read_host_mtu);
	struct search s = { r, fs_roce_vote(r, read_mtu) };

	if (fs_roce_usual_overall(&hosts))
		s.of_hosts = hosts.overall.value;
	fs_for_each_roce_end(end, r)
	{
		if (!end->mtu)
			fs_roce_add_unknown(&unread, end);
		if (fs_roce_leads_link(end))
			judge_link(&s, end);
	}
	fs_roce_group(r);
	fs_roce_find_split(r, &split);
	fs_roce_not_checked(r, unread, FS_TOPIC_MTUS, "the input gives no MTU");
}

const struct fs_rule fs_rule_mtus = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

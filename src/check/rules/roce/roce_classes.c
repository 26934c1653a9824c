/*
 * PFC protects a priority, and each port finds a packet's priority for itself, by its DSCP if it
 * trusts that. One port that maps it elsewhere makes the whole path lossy.
 */
#include "check/roce_ends.h"

#define CLASS_FAULT(name, how_bad, advice)                                            \
	{                                                                             \
		.kind = FS_KIND_ROCE_CLASS, .aspect = (name), .severity = FS_WARNING, \
		.badness = (how_bad), .action = (advice)                              \
	}

static const struct fs_fault wrong_trust =
	CLASS_FAULT("trust", 6, "Have these ports trust the same field as the others.");
static const struct fs_fault wrong_tos =
	CLASS_FAULT("tos", 6, "Give these ports the traffic class (ToS) of similar ones.");
static const struct fs_fault wrong_map = CLASS_FAULT(
	NULL, 6,
	"Map that DSCP to the lossless priority on these ports, or have the hosts send another.");
static const struct fs_fault lossy_traffic = CLASS_FAULT(
	"traffic", 5,
	"Set the traffic class of the jobs, such as NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS, "
	"to one that has PFC.");

/* Less RDMA traffic than this may be a test, or only the setting up of connections. */
#define TELLING_BYTES 1e9
/* The host's nccl.conf was read, and sets no traffic class. NCCL then sends with DSCP 0. */
enum { NO_DSCP = FS_DSCPS };

struct search {
	struct fs_roce *r;
	struct fs_roce_vote trust, dscp, lossless;
	int usual_dscp; /* of most hosts; -1 if unknown */
	struct fs_roce_unknown without_map, without_dscp;
};

static bool read_trust(const struct fs_roce_end *end, uint64_t *value)
{
	*value = end->ethernet->trust;
	return end->pfc && *value;
}

static bool read_dscp(const struct fs_roce_end *end, uint64_t *value)
{
	*value = fs_roce_dscp(end) >= 0 ? fs_roce_dscp(end) : NO_DSCP;
	return end->host && (*value != NO_DSCP || end->host->known & FS_HOST_KNOWS_NCCL_CONF);
}

static bool read_set_dscp(const struct fs_roce_end *end, uint64_t *value)
{
	return read_dscp(end, value) && *value != NO_DSCP;
}

static bool has_pfc_on(const struct fs_roce_end *end, unsigned priority)
{
	return priority < FS_PRIORITIES && end->pfc >> priority & 1;
}

/* A bit for each DSCP that the port treats as lossless. */
static bool read_lossless(const struct fs_roce_end *end, uint64_t *value)
{
	*value = 0;
	if (!end->pfc || !end->dscp_priority || end->ethernet->trust == FS_TRUST_PCP)
		return false;
	for (unsigned dscp = 0; dscp < FS_DSCPS; dscp++)
		*value |= (uint64_t)has_pfc_on(end, end->dscp_priority[dscp]) << dscp;
	return true;
}

/* FS_NO_PRIORITY if that is not known. A switch may announce a priority for all RoCE traffic. */
static unsigned priority_at(const struct fs_roce_end *end, int dscp)
{
	if (!end || dscp < 0 || end->ethernet->trust == FS_TRUST_PCP)
		return FS_NO_PRIORITY;
	if (end->dscp_priority && end->dscp_priority[dscp] < FS_PRIORITIES)
		return end->dscp_priority[dscp];
	if (end->far && fs_roce_knows(end->far, FS_KNOWS_PEER_ROCE_PRIORITY))
		return end->far->ethernet->peer_roce_priority;
	return FS_NO_PRIORITY;
}

static bool is_lossy_at(const struct fs_roce_end *end, int dscp)
{
	unsigned priority = priority_at(end, dscp);

	return priority != FS_NO_PRIORITY && end->pfc && !has_pfc_on(end, priority);
}

static const char *trust_words(unsigned trust)
{
	return trust == FS_TRUST_PCP ? "the VLAN priority (PCP)" : "DSCP";
}

static bool has_odd_trust(const struct search *s, const struct fs_roce_end *end)
{
	return end->ethernet->trust &&
	       fs_roce_is_odd(fs_roce_usual(&s->trust, end), end->ethernet->trust);
}

/* Packets that carry a VLAN tag can have both fields set to match. */
static bool may_be_tagged(const struct fs_roce_end *end)
{
	const struct fs_roce_end *host = end->is_switch ? end->far : end;

	if (!host->local || host->local->lower_netdev)
		return true;
	for (uint32_t i = 0; i < host->host->gid_count; i++) {
		const struct fs_host_gid *gid = &host->host->gids[i];

		if (&host->host->ports[gid->port] == host->local && gid->netdev &&
		    host->local->netdev && strcmp(gid->netdev, host->local->netdev) != 0)
			return true;
	}
	return false;
}

static bool judge_trust(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->trust, end);
	unsigned trust = end->ethernet->trust;
	unsigned other = trust == FS_TRUST_PCP ? FS_TRUST_DSCP : FS_TRUST_PCP;
	bool is_odd = has_odd_trust(s, end);

	if (!is_odd && (trust != FS_TRUST_PCP || !end->far || end->far->ethernet->trust != other ||
			has_odd_trust(s, end->far) || may_be_tagged(end)))
		return false;
	const char *name = fs_roce_name(s->r, end);
	struct fs_finding *finding = fs_roce_find(
		s->r, &wrong_trust, end,
		fs_naming_text(s->r->c->names, "trust %s, unlike %s", trust_words(trust),
			       is_odd ? "similar ports" : "their far ends"));

	FS_MEASURE_EXPECTED(finding, "trust", trust == FS_TRUST_PCP ? "pcp" : "dscp",
			    other == FS_TRUST_PCP ? "pcp" : "dscp");
	if (is_odd && !usual->is_planned)
		fs_finding_set_basis(finding, FS_INFERRED);
	fs_finding_summary(finding, "%s trusts %s, but %s trust%s %s", name, trust_words(trust),
			   !is_odd	       ? fs_roce_name(s->r, end->far)
			   : usual->is_planned ? "the plan's port"
					       : "similar ports",
			   is_odd && !usual->is_planned ? "" : "s", trust_words(other));
	if (trust == FS_TRUST_PCP)
		fs_finding_evidence(finding,
				    "a packet without a VLAN tag gets the default priority there");
	fs_finding_action(finding, "Have %s trust %s.", name, trust_words(other));
	fs_roce_advise_all(s->r, "Have these ports trust %s.", trust_words(other));
	return true;
}

/* Whether the host sends with another DSCP than similar ones, and that is lossy on its link. */
static bool has_odd_tos(const struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->dscp, end);
	uint64_t dscp;

	if (!read_dscp(end, &dscp) || !fs_roce_is_odd(usual, dscp) || usual->value == NO_DSCP)
		return false;
	return is_lossy_at(end, dscp % NO_DSCP) || is_lossy_at(end->far, dscp % NO_DSCP);
}

static bool judge_tos(struct search *s, const struct fs_roce_end *end)
{
	if (!has_odd_tos(s, end))
		return false;
	const struct fs_roce_norm *usual = fs_roce_usual(&s->dscp, end);
	const char *name = fs_roce_name(s->r, end);
	int dscp = fs_roce_dscp(end);
	const char *words = dscp < 0 ? "no traffic class set"
				     : fs_naming_text(s->r->c->names, "DSCP %d set", dscp);
	struct fs_finding *finding = fs_roce_find(
		s->r, &wrong_tos, end,
		fs_naming_text(s->r->c->names, "have %s for RoCE, which gets no PFC; %s DSCP %u",
			       words, fs_roce_holders(usual), (unsigned)usual->value));

	FS_MEASURE_EXPECTED(finding, "dscp", FS_MAX(dscp, 0), usual->value);
	if (dscp < 0)
		fs_finding_set_basis(finding, FS_INFERRED);
	fs_finding_summary(finding,
			   "%s has %s for RoCE, which gets no PFC; %s DSCP {this.expected}", name,
			   words, fs_roce_holders(usual));
	/* The low bits of the byte allow ECN marks. */
	FS_MEASURE(finding, "tos", usual->value << 2 | 2);
	fs_roce_advise_all(s->r, "Set %s to %u.",
			   end->local->has_forced_tos ? "the traffic class of these ports"
						      : "NCCL_IB_TC in nccl.conf",
			   (unsigned)usual->value << 2 | 2);
	if (end->local->has_forced_tos)
		fs_finding_action(finding, "Set the traffic class of %s to {tos}.", name);
	else
		fs_finding_action(finding,
				  "Give %s the traffic class of similar hosts, as with "
				  "NCCL_IB_TC={tos} in its nccl.conf.",
				  fs_name_host(s->r->c, end->host));
	return true;
}

/* The DSCP of the RoCE traffic that crosses the port, as far as any host tells. */
static int dscp_at(const struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_end *host = end->is_switch ? end->far : end;

	if (host && host->local && !has_odd_tos(s, host))
		return fs_roce_dscp(host);
	return s->usual_dscp;
}

static void report_map(struct search *s, const struct fs_roce_end *end, int dscp, const char *harm,
		       unsigned wanted)
{
	const char *name = fs_roce_name(s->r, end);
	unsigned priority = priority_at(end, dscp);
	struct fs_finding *finding = fs_roce_find(
		s->r, &wrong_map, end,
		fs_naming_text(s->r->c->names, "put RoCE traffic (DSCP %d) in priority %u, %s",
			       dscp, priority, harm));

	FS_MEASURE(finding, "dscp", dscp);
	FS_MEASURE_EXPECTED(finding, "priority", priority, wanted);
	fs_finding_summary(finding, "%s puts RoCE traffic (DSCP {dscp}) in priority {priority}, %s",
			   name, harm);
	fs_finding_evidence(finding, "it has PFC on %s", fs_roce_priorities(s->r, end->pfc));
	if (priority_at(end->far, dscp) == wanted)
		fs_finding_evidence(finding,
				    "its far end, %s, puts it in priority {priority.expected}",
				    fs_roce_name(s->r, end->far));
	fs_finding_action(finding, "Map DSCP {dscp} to priority {priority.expected} on %s.", name);
	fs_roce_advise_all(s->r,
			   "Map DSCP %d to priority %u on these ports, or have the hosts send a "
			   "DSCP that is lossless at every hop.",
			   dscp, wanted);
}

static bool judge_map(struct search *s, const struct fs_roce_end *end)
{
	int dscp = dscp_at(s, end);
	unsigned own = priority_at(end, dscp), far = priority_at(end->far, dscp);

	if (is_lossy_at(end, dscp)) {
		report_map(s, end, dscp, "which has no PFC",
			   has_pfc_on(end, far) ? far : (unsigned)__builtin_ctz(end->pfc));
		return true;
	}
	/* Each end then asks the other to pause a priority in which that sends nothing. */
	if (own == FS_NO_PRIORITY || own == far || !end->far || !has_pfc_on(end->far, far) ||
	    !has_pfc_on(end, far) || (has_pfc_on(end->far, own) && end < end->far))
		return false;
	report_map(s, end, dscp, "unlike the far end", far);
	return true;
}

/* Where no host tells its DSCP, any of those that similar ports protect may be the one. */
static bool judge_map_by_similar(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->lossless, end);
	uint64_t lossless;

	if (dscp_at(s, end) >= 0 || !usual || !read_lossless(end, &lossless) ||
	    !(usual->value & ~lossless))
		return false;
	unsigned dscp = __builtin_ctzll(usual->value & ~lossless);
	const char *name = fs_roce_name(s->r, end);
	struct fs_finding *finding = fs_roce_find(
		s->r, &wrong_map, end,
		fs_naming_text(s->r->c->names, "give DSCP %u no PFC, unlike similar ports", dscp));

	if (!usual->is_planned)
		fs_finding_set_basis(finding, FS_INFERRED);
	FS_MEASURE(finding, "dscp", dscp);
	fs_finding_summary(finding, "%s gives DSCP {dscp} no PFC, unlike similar ports", name);
	fs_finding_action(finding, "Give %s the DSCP map of similar ports.", name);
	return true;
}

struct traffic {
	double rdma, lossless, lossy; /* bytes sent */
	unsigned busiest;	      /* of the priorities without PFC */
	bool is_known;
};

/* The RDMA port's count is that of all the interfaces under it. */
static struct traffic traffic_of(const struct fs_roce_end *end, bool is_recent)
{
	const struct fs_port *rdma = &end->local->own;
	struct traffic traffic = { .is_known = true };
	double by_priority[FS_PRIORITIES] = { 0 };

	traffic.rdma =
		(double)fs_counter_value(is_recent ? rdma->growth : rdma->counters, FS_XMIT_DATA) *
		fs_counter_unit_bytes(FS_XMIT_DATA, FS_ETHERNET);
	for (uint32_t i = 0; i < end->host->interface_count; i++) {
		const struct fs_port *interface = &end->host->interfaces[i];
		const struct fs_counters *counts =
			is_recent ? interface->growth : interface->counters;

		if (!fs_host_port_uses(end->local, interface))
			continue;
		/* A member of a bond that is set up otherwise has its own finding. */
		traffic.is_known &= interface->ethernet->trust == end->ethernet->trust &&
				    interface->ethernet->pfc == end->ethernet->pfc &&
				    !memcmp(interface->ethernet->dscp_priority,
					    end->ethernet->dscp_priority, FS_DSCPS);
		for (unsigned p = 0; p < FS_PRIORITIES; p++) {
			by_priority[p] += fs_counter_value(counts, FS_XMIT_PRIORITY_BYTES_0 + p);
			traffic.is_known &=
				fs_counter_is_known(counts, FS_XMIT_PRIORITY_BYTES_0 + p);
		}
	}
	for (unsigned p = 0; p < FS_PRIORITIES; p++) {
		*(has_pfc_on(end, p) ? &traffic.lossless : &traffic.lossy) += by_priority[p];
		if (!has_pfc_on(end, p) && (has_pfc_on(end, traffic.busiest) ||
					    by_priority[p] > by_priority[traffic.busiest]))
			traffic.busiest = p;
	}
	traffic.is_known &= traffic.rdma >= TELLING_BYTES;
	return traffic;
}

/* A job's environment cannot be read, but the counters show where its traffic went. */
static void judge_traffic(struct search *s, const struct fs_roce_end *end)
{
	struct traffic traffic = traffic_of(end, true);
	bool is_recent = traffic.is_known;

	if (!is_recent)
		traffic = traffic_of(end, false);
	if (!traffic.is_known && fs_roce_dscp(end) < 0)
		fs_roce_add_unknown(&s->without_dscp, end);
	if (!traffic.is_known || 2 * traffic.lossless > traffic.rdma ||
	    2 * traffic.lossy < traffic.rdma)
		return;
	struct fs_finding *finding = fs_roce_find(
		s->r, &lossy_traffic, end,
		fs_naming_text(s->r->c->names,
			       "have sent most RoCE traffic in priority %u, which has no PFC",
			       traffic.busiest));

	FS_MEASURE(finding, "priority", traffic.busiest);
	FS_MEASURE(finding, "rdma_gigabytes", traffic.rdma / 1e9);
	FS_MEASURE(finding, "lossless_gigabytes", traffic.lossless / 1e9);
	fs_finding_summary(finding,
			   "%s has sent most RoCE traffic in priority {priority}, which has no PFC",
			   fs_roce_name(s->r, end));
	fs_finding_evidence(finding,
			    "%s it sent {rdma_gigabytes:.0f} GB by RDMA, but only "
			    "{lossless_gigabytes:.0f} GB in %s",
			    is_recent ? "during the interval" : "since its driver was loaded",
			    fs_roce_priorities(s->r, end->pfc));
}

static void judge(struct search *s, const struct fs_roce_end *end)
{
	if (judge_trust(s, end) || judge_tos(s, end) || judge_map(s, end) ||
	    judge_map_by_similar(s, end))
		return;
	if (!end->dscp_priority && priority_at(end, dscp_at(s, end)) == FS_NO_PRIORITY)
		fs_roce_add_unknown(&s->without_map, end);
	else if (!end->local && dscp_at(s, end) < 0)
		fs_roce_add_unknown(&s->without_dscp, end);
	if (end->local && end->own->ethernet)
		judge_traffic(s, end);
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);

	if (!r)
		return;
	struct fs_roce_vote set = fs_roce_vote(r, read_set_dscp);
	struct search s = { .r = r,
			    .trust = fs_roce_vote(r, read_trust),
			    .dscp = fs_roce_vote(r, read_dscp),
			    .lossless = fs_roce_vote(r, read_lossless),
			    .usual_dscp =
				    fs_roce_usual_overall(&set) ? (int)set.overall.value : -1 };

	fs_for_each_roce_end(end, r)
	{
		if (end->pfc)
			judge(&s, end);
		else if (!end->knows_pfc && (!end->far || end->far->pfc || !end->far->knows_pfc))
			fs_roce_add_unknown(&s.without_map, end);
	}
	fs_roce_group(r);
	fs_roce_not_checked(r, s.without_map, FS_TOPIC_ROCE_CLASSES,
			    "the input does not tell which DSCPs are lossless there");
	fs_roce_not_checked(
		r, s.without_dscp, FS_TOPIC_ROCE_CLASSES,
		"no nccl.conf or driver setting tells the DSCP of the RoCE traffic there");
}

const struct fs_rule fs_rule_roce_classes = { .run = run,
					      .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

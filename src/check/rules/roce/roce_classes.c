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
	CLASS_FAULT("tos", 6, "Give these ports a traffic class (ToS) that has PFC.");
static const struct fs_fault wrong_map = CLASS_FAULT(
	NULL, 6,
	"Map that DSCP to the lossless priority on these ports, or have the hosts send another.");
static const struct fs_fault lossy_traffic = CLASS_FAULT(
	"traffic", 5,
	"Set the traffic class of the jobs, such as NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS, "
	"to one that has PFC.");

#define MAP_TABLES                                                                               \
	"DSCP_TO_TC_MAP, TC_TO_PRIORITY_GROUP_MAP, TC_TO_QUEUE_MAP, MAP_PFC_PRIORITY_TO_QUEUE, " \
	"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP or PORT_QOS_MAP"

/* Less RDMA traffic than this may be a test, or only the setting up of connections. */
#define TELLING_BYTES 1e9
/* The host's nccl.conf was read, and sets no traffic class. NCCL then sends with DSCP 0. */
enum { NO_DSCP = FS_DSCPS };

struct search {
	struct fs_roce *r;
	struct fs_roce_vote trust, dscp, working_dscp, lossless;
	int usual_dscp; /* of most hosts that are not at fault; -1 if unknown */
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

static bool misses_far_ends_field(const struct fs_roce_end *end)
{
	return end->ethernet->trust == FS_TRUST_PCP && end->far &&
	       end->far->ethernet->trust == FS_TRUST_DSCP && !may_be_tagged(end);
}

/* Ports that cannot work must not outvote those that do. */
static bool read_working_trust(const struct fs_roce_end *end, uint64_t *value)
{
	return read_trust(end, value) && !misses_far_ends_field(end);
}

static bool judge_trust(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->trust, end);
	unsigned trust = end->ethernet->trust;
	unsigned other = trust == FS_TRUST_PCP ? FS_TRUST_DSCP : FS_TRUST_PCP;
	bool is_odd = has_odd_trust(s, end);

	if (!is_odd && (!misses_far_ends_field(end) || has_odd_trust(s, end->far)))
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
	fs_roce_name_tables(s->r, "PORT_QOS_MAP");
	return true;
}

static bool is_lossy_on_link(const struct fs_roce_end *end, int dscp)
{
	return is_lossy_at(end, dscp) || is_lossy_at(end->far, dscp);
}

static bool read_working_dscp(const struct fs_roce_end *end, uint64_t *value)
{
	return read_set_dscp(end, value) && !is_lossy_on_link(end, *value);
}

static const char *dscp_words(const struct fs_roce *r, uint64_t dscp)
{
	return dscp == NO_DSCP ? "none set"
			       : fs_naming_text(r->c->names, "DSCP %u", (unsigned)dscp);
}

/* The DSCP that similar hosts have, or those of them for which it is lossless; else -1. */
static int dscp_of_similar(const struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->dscp, end);
	const struct fs_roce_norm *working = end->similar != FS_NONE && s->working_dscp.of_class
						     ? &s->working_dscp.of_class[end->similar]
						     : NULL;

	if (usual && usual->value != NO_DSCP && (int)usual->value != fs_roce_dscp(end))
		return usual->value;
	/* Where most hosts set none, their jobs do. */
	if (usual && (usual->is_planned || (usual->value == NO_DSCP && fs_roce_dscp(end) < 0)))
		return -1;
	return working && working->agreeing ? (int)working->value : -1;
}

/* Whether the host's DSCP is lossy on its link, and the host is to blame rather than a map. */
static bool has_odd_tos(const struct search *s, const struct fs_roce_end *end)
{
	uint64_t dscp;

	if (!read_dscp(end, &dscp) || !is_lossy_on_link(end, dscp % NO_DSCP))
		return false;
	int wanted = dscp_of_similar(s, end);

	/* All other traffic has DSCP 0 too, so no map should make that lossless. */
	if (!dscp && is_lossy_at(end, 0))
		return true;
	return wanted > 0 && wanted != (int)dscp && !is_lossy_on_link(end, wanted);
}

/* Of the DSCPs that are lossless on the link, the usual one for RoCE, or the first; else -1. */
static int lossless_dscp(const struct fs_roce_end *end)
{
	enum { USUAL_DSCP = 26 };

	for (int dscp = 1; is_lossy_on_link(end, USUAL_DSCP) && dscp < FS_DSCPS; dscp++)
		if (!is_lossy_on_link(end, dscp))
			return dscp;
	return is_lossy_on_link(end, USUAL_DSCP) ? -1 : USUAL_DSCP;
}

static void advise_tos(struct search *s, struct fs_finding *finding, const struct fs_roce_end *end,
		       int dscp)
{
	/* The low bits of the byte allow ECN marks. */
	unsigned tos = dscp << 2 | 2;

	FS_MEASURE(finding, "tos", tos);
	if (end->local->has_forced_tos) {
		fs_roce_advise_all(s->r, "Set the traffic class of these ports to %u.", tos);
		fs_finding_action(finding, "Set the traffic class of %s to {tos}.",
				  fs_roce_name(s->r, end));
	} else {
		fs_roce_advise_all(s->r, "Set NCCL_IB_TC to %u in nccl.conf of these hosts.", tos);
		fs_finding_action(finding, "Set NCCL_IB_TC to {tos} in nccl.conf of %s.",
				  fs_name_host(s->r->c, end->host));
	}
}

static bool judge_tos(struct search *s, const struct fs_roce_end *end)
{
	if (!has_odd_tos(s, end))
		return false;
	const struct fs_roce_norm *usual = fs_roce_usual(&s->dscp, end);
	struct fs_naming *names = s->r->c->names;
	int dscp = fs_roce_dscp(end), similar = dscp_of_similar(s, end);
	int wanted = similar > 0 ? similar : lossless_dscp(end);
	const char *words = fs_naming_text(names, "%s for RoCE, which gets no PFC",
					   dscp < 0 ? "no traffic class set"
						    : fs_naming_text(names, "DSCP %d set", dscp));

	if (similar > 0)
		words = fs_naming_text(names, "%s, where %s DSCP %d", words,
				       usual ? fs_roce_holders(usual) : "similar ports have",
				       similar);
	struct fs_finding *finding =
		fs_roce_find(s->r, &wrong_tos, end, fs_naming_text(names, "have %s", words));

	if (dscp < 0)
		fs_finding_set_basis(finding, FS_INFERRED);
	fs_finding_summary(finding, "%s has %s", fs_roce_name(s->r, end), words);
	if (wanted < 0)
		return true;
	FS_MEASURE_EXPECTED(finding, "dscp", FS_MAX(dscp, 0), wanted);
	advise_tos(s, finding, end, wanted);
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
	fs_finding_action(finding, "Have %s put DSCP {dscp} in priority {priority.expected}.",
			  name);
	fs_roce_advise_all(s->r,
			   "Have these ports put DSCP %d in priority %u, or have the hosts send a "
			   "DSCP that is lossless at every hop.",
			   dscp, wanted);
	fs_roce_name_tables(s->r, MAP_TABLES);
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
	fs_roce_name_tables(s->r, MAP_TABLES);
	return true;
}

struct traffic {
	double rdma, lossless, lossy; /* bytes sent */
	unsigned busiest;	      /* of the priorities without PFC */
	bool is_known;
};

static void add_interface(struct traffic *traffic, double *by_priority,
			  const struct fs_counters *counts)
{
	for (unsigned p = 0; p < FS_PRIORITIES; p++) {
		by_priority[p] += fs_counter_value(counts, FS_XMIT_PRIORITY_BYTES_0 + p);
		traffic->is_known &= fs_counter_is_known(counts, FS_XMIT_PRIORITY_BYTES_0 + p);
	}
	traffic->rdma += fs_counter_value(counts, FS_XMIT_RDMA_BYTES);
}

static const struct fs_counters *counts_of(const struct fs_port *port, bool is_recent)
{
	return is_recent ? port->growth : port->counters;
}

/* The RDMA port's count is that of all the interfaces under it. Without one, each has its own. */
static struct traffic traffic_of(const struct fs_roce_end *end, bool is_recent)
{
	struct traffic traffic = { .is_known = true };
	double by_priority[FS_PRIORITIES] = { 0 };

	if (!end->local)
		add_interface(&traffic, by_priority, counts_of(end->own, is_recent));
	for (uint32_t i = 0; end->local && i < end->host->interface_count; i++) {
		const struct fs_port *interface = &end->host->interfaces[i];

		if (!fs_host_port_uses(end->local, interface))
			continue;
		/* A member of a bond that is set up otherwise has its own finding. */
		traffic.is_known &= interface->ethernet->trust == end->ethernet->trust &&
				    interface->ethernet->pfc == end->ethernet->pfc &&
				    !memcmp(interface->ethernet->dscp_priority,
					    end->ethernet->dscp_priority, FS_DSCPS);
		add_interface(&traffic, by_priority, counts_of(interface, is_recent));
	}
	if (end->local && fs_counter_is_known(counts_of(&end->local->own, is_recent), FS_XMIT_DATA))
		traffic.rdma = (double)fs_counter_value(counts_of(&end->local->own, is_recent),
							FS_XMIT_DATA) *
			       fs_counter_unit_bytes(FS_XMIT_DATA, FS_ETHERNET);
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
	bool counts_rdma =
		end->local || fs_counter_is_known(end->own->counters, FS_XMIT_RDMA_BYTES);

	if (judge_trust(s, end) || judge_tos(s, end) || judge_map(s, end) ||
	    judge_map_by_similar(s, end))
		return;
	if (!end->dscp_priority && priority_at(end, dscp_at(s, end)) == FS_NO_PRIORITY)
		fs_roce_add_unknown(&s->without_map, end);
	else if (!counts_rdma && dscp_at(s, end) < 0)
		fs_roce_add_unknown(&s->without_dscp, end);
	if (counts_rdma && end->own->ethernet)
		judge_traffic(s, end);
}

static const char *trusted_words(FS_UNUSED const struct fs_roce *r, uint64_t trust)
{
	return trust == FS_TRUST_PCP ? "trust in the VLAN priority (PCP)" : "trust in DSCP";
}

static const char *lossless_words(const struct fs_roce *r, uint64_t dscps)
{
	const char *list = "";

	for (unsigned first = 0, end; first < FS_DSCPS; first = end + 1) {
		for (end = first; end < FS_DSCPS && dscps >> end & 1;)
			end++;
		if (end > first)
			list = fs_naming_text(r->c->names, "%s%s%u", list, *list ? "," : "", first);
		if (end > first + 1)
			list = fs_naming_text(r->c->names, "%s-%u", list, end - 1);
	}
	return dscps ? fs_naming_text(r->c->names, "PFC for DSCP %s", list) : "PFC for no DSCP";
}

static const struct fs_roce_split splits[] = {
	{ FS_ROCE_SPLIT(
		  FS_KIND_ROCE_CLASS, "trust-split", 6,
		  "Have all these ports trust the same field: DSCP, unless RoCE is in a VLAN."),
	  "the field that they trust", read_trust, trusted_words },
	{ FS_ROCE_SPLIT(FS_KIND_ROCE_CLASS, "tos-split", 5,
			"Give all these hosts one traffic class, in NCCL_IB_TC or in the driver."),
	  "RoCE's traffic class", read_dscp, dscp_words },
	{ FS_ROCE_SPLIT(FS_KIND_ROCE_CLASS, "map-split", 5, "Give all these ports one DSCP map."),
	  "the DSCP map", read_lossless, lossless_words },
};

/* Where no host's DSCP works, the maps are the likelier fault. */
static int find_usual_dscp(struct search *s)
{
	struct fs_roce_vote set = fs_roce_vote(s->r, read_set_dscp);

	if (fs_roce_usual_overall(&s->working_dscp))
		return s->working_dscp.overall.value;
	return fs_roce_usual_overall(&set) && set.overall.value ? (int)set.overall.value : -1;
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);

	if (!r)
		return;
	struct search s = { .r = r,
			    .trust = fs_roce_vote(r, read_working_trust),
			    .dscp = fs_roce_vote(r, read_dscp),
			    .working_dscp = fs_roce_vote(r, read_working_dscp),
			    .lossless = fs_roce_vote(r, read_lossless) };

	s.usual_dscp = find_usual_dscp(&s);
	fs_for_each_roce_end(end, r)
	{
		if (end->pfc)
			judge(&s, end);
		else if (!end->knows_pfc && (!end->far || end->far->pfc || !end->far->knows_pfc))
			fs_roce_add_unknown(&s.without_map, end);
	}
	fs_roce_group(r);
	for (size_t i = 0; i < FS_COUNT(splits); i++)
		fs_roce_find_split(r, &splits[i]);
	fs_roce_not_checked(r, s.without_map, FS_TOPIC_ROCE_CLASSES,
			    "the input does not tell which DSCPs are lossless there");
	fs_roce_not_checked(
		r, s.without_dscp, FS_TOPIC_ROCE_CLASSES,
		"no nccl.conf or driver setting tells the DSCP of the RoCE traffic there");
}

const struct fs_rule fs_rule_roce_classes = { .run = run,
					      .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };

#include "decode/incident.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decode/decoder.h"
#include "util/array.h"

enum { MAX_EVIDENCE = 5, EVIDENCE_PER_KIND = 3, MAX_TALLIES = 4096 };

/* In the order of rank within one severity: causes before their effects. */
enum cause {
	ACCESS_ERROR,
	REMOTE_ERROR,
	CONNECT_REJECTED,
	CONNECT_TIMEOUT,
	PSN_REUSED,
	RNR_STALL,
	CHUNK_OVERRUN,
	RPC_ERROR,
	BAD_ICRC,
	PACKET_LOSS,
	RPC_UNANSWERED,
	CHUNK_NOT_MOVED,
	CREDITS_EXHAUSTED,
	MALFORMED,
	CONGESTION,
	REORDERING,
	INCOMPLETE,
};

static const struct fs_fault causes[] = {
	[ACCESS_ERROR] = { .kind = FS_KIND_ACCESS_ERROR,
			   .action = "Check that the rkey, address and length lie in a region that "
				     "is still "
				     "registered, with remote access." },
	[REMOTE_ERROR] = { .kind = FS_KIND_REMOTE_ERROR,
			   .action = "Look at the receiver's completions: a Send larger than its "
				     "receive "
				     "buffer is the usual cause. Also check that both QPs have the "
				     "same path "
				     "MTU." },
	[PSN_REUSED] = { .kind = FS_KIND_PSN_REUSED,
			 .action = "Nothing was lost: the receiver drops such a packet as a "
				   "duplicate. Fix how "
				   "the sender numbers its packets, unless its QP was reset "
				   "and connected again." },
	[CONNECT_REJECTED] = { .kind = FS_KIND_CONNECT_REJECTED,
			       .action = "Look in the listener's log for its reason." },
	[CONNECT_TIMEOUT] = { .kind = FS_KIND_CONNECT_TIMEOUT,
			      .action = "Check that the peer is up and that packets pass both "
					"ways: capture "
					"at its end too." },
	[RNR_STALL] = { .kind = FS_KIND_RNR_STALL,
			.action = "Make the receiver post receives sooner or more of them; a lower "
				  "min_rnr_timer shortens each stall." },
	[CHUNK_OVERRUN] = { .kind = FS_KIND_CHUNK_OVERRUN,
			    .action = "The server went beyond the memory that the client offered: "
				      "compare "
				      "the lengths with --rpc -v." },
	[RPC_ERROR] = { .kind = FS_KIND_RPC_ERROR,
			.action = "See the call with --rpc -v --xid, and the server's log at that "
				  "time." },
	[BAD_ICRC] = { .kind = FS_KIND_BAD_ICRC,
		       .action = "Look for a bad cable, or a device that rewrites headers." },
	[PACKET_LOSS] = { .kind = FS_KIND_PACKET_LOSS,
			  .action = "Read the error and discard counters of the ports on this "
				    "path; for "
				    "RoCE, check PFC and ECN." },
	[RPC_UNANSWERED] = { .kind = FS_KIND_RPC_UNANSWERED,
			     .action = "Look on the server for stuck threads or slow storage." },
	[CHUNK_NOT_MOVED] = { .kind = FS_KIND_CHUNK_NOT_MOVED,
			      .action = "Look in the server's log for failed RDMA Reads and "
					"Writes." },
	[CREDITS_EXHAUSTED] = { .kind = FS_KIND_CREDITS_EXHAUSTED,
				.action = "Raise the server's credits "
					  "(sunrpc.svc_rdma.max_requests on "
					  "Linux), or find why it answers slowly." },
	[MALFORMED] = { .kind = FS_KIND_MALFORMED,
			.action = "See these frames with -v, and check what sent them." },
	[CONGESTION] = { .kind = FS_KIND_CONGESTION,
			 .action = "Nothing, unless throughput is too low." },
	[REORDERING] = { .kind = FS_KIND_REORDERING,
			 .action = "Nothing, unless throughput is too low." },
	[INCOMPLETE] = { .kind = FS_KIND_INCOMPLETE_INPUT,
			 .action = "For the whole story, start the capture earlier and stop it "
				   "later, with "
				   "-s 0 and a larger buffer (-B)." },
};

#define BOTH_WAYS                                                                             \
	"Errors in the missing direction cannot be seen. Capture both: mirror what the port " \
	"sends and what it receives, on every link of a bond."

/*
 * The words follow a count; %s is the plural's ending. A kind with an action of its own explains
 * the others of its cause, so that action replaces the cause's; of two such kinds, the later wins.
 */
static const struct {
	const char *key; /* among the measurements */
	enum cause cause;
	enum fs_severity severity;
	const char *words, *action;
} kinds[FS_INCIDENT_KINDS] = {
	[FS_SEQUENCE_NAK] = { "sequence_nak", PACKET_LOSS, FS_WARNING, "sequence NAK%s" },
	[FS_RETRANSMITTED] = { "retransmitted", PACKET_LOSS, FS_WARNING, "packet%s retransmitted" },
	[FS_ARRIVED_LATE] = { "arrived_late", PACKET_LOSS, FS_WARNING,
			      "packet%s lost and recovered" },
	[FS_UC_GAP] = { "uc_gap", PACKET_LOSS, FS_WARNING, "gap%s in unreliable traffic" },
	[FS_SETUP_REPEATED] = { "setup_repeated", PACKET_LOSS, FS_WARNING,
				"connect%s that needed retries" },
	[FS_NEVER_ACKNOWLEDGED] = { "never_acknowledged", PACKET_LOSS, FS_CRITICAL,
				    "connection%s retransmitting with no answer",
				    "Check that the peer is up, that its QP still exists and is "
				    "paired with this one, and that packets pass both ways: "
				    "capture at its end too." },
	[FS_LARGE_PACKET_LOST] = { "large_packet_lost", PACKET_LOSS, FS_CRITICAL,
				   "connection%s on which only large packets are lost",
				   "Check the MTU of every port on this path: it must hold that "
				   "payload and its headers. If it does, check that the peer is "
				   "still up." },
	[FS_PSN_REUSED] = { "psn_reused", PSN_REUSED, FS_WARNING,
			    "new packet%s with a PSN that was already used" },
	[FS_READ_PSN_REUSED] = { "read_psn_reused", PSN_REUSED, FS_CRITICAL,
				 "new packet%s with a PSN that belongs to a Read",
				 "Nothing was lost: the receiver drops such a packet as a "
				 "duplicate. Fix the sender's driver or firmware: a Read takes one "
				 "PSN for each packet of its response. Check too that both QPs "
				 "have the same path MTU." },
	[FS_TCP_REORDERED] = { "tcp_reordered", REORDERING, FS_INFO, "TCP segment%s out of order" },
	[FS_TCP_REPEATED] = { "tcp_repeated", REORDERING, FS_INFO,
			      "TCP segment%s resent needlessly" },
	[FS_RNR_RECOVERED] = { "rnr_recovered", RNR_STALL, FS_WARNING,
			       "RNR stall%s (no receive posted) that ended" },
	[FS_RNR_UNRECOVERED] = { "rnr_unrecovered", RNR_STALL, FS_CRITICAL,
				 "RNR stall%s (no receive posted) that never ended" },
	[FS_ACCESS_ERROR] = { "access_error", ACCESS_ERROR, FS_CRITICAL, "remote access error%s" },
	[FS_REMOTE_ERROR] = { "remote_error", REMOTE_ERROR, FS_CRITICAL,
			      "connection%s broken by the receiver" },
	[FS_CONNECT_REJECTED] = { "connect_rejected", CONNECT_REJECTED, FS_CRITICAL,
				  "connect%s rejected" },
	[FS_CONNECT_TIMEOUT] = { "connect_timeout", CONNECT_TIMEOUT, FS_CRITICAL,
				 "connect%s timed out" },
	[FS_CONNECT_PENDING] = { "connect_pending", INCOMPLETE, FS_INFO,
				 "connect%s under way at the end" },
	[FS_RPC_REFUSED] = { "rpc_refused", RPC_ERROR, FS_CRITICAL,
			     "call%s refused by the server's RPC layer" },
	[FS_RPC_TRANSPORT_ERROR] = { "rpc_transport_error", RPC_ERROR, FS_CRITICAL,
				     "call%s answered with RDMA_ERROR" },
	[FS_RPC_UNANSWERED] = { "rpc_unanswered", RPC_UNANSWERED, FS_CRITICAL,
				"call%s never answered" },
	[FS_RPC_REPLY_UNSEEN] = { "rpc_reply_unseen", RPC_UNANSWERED, FS_WARNING,
				  "call%s unanswered, unless the capture missed the reply" },
	[FS_RPC_IN_FLIGHT] = { "rpc_in_flight", INCOMPLETE, FS_INFO,
			       "call%s still unanswered at the end" },
	[FS_CREDITS_EXHAUSTED] = { "credits_exhausted", CREDITS_EXHAUSTED, FS_WARNING,
				   "time%s that the client had no credit left" },
	[FS_CHUNK_OVERRUN] = { "chunk_overrun", CHUNK_OVERRUN, FS_CRITICAL,
			       "call%s with a chunk overrun" },
	[FS_CHUNK_NOT_MOVED] = { "chunk_not_moved", CHUNK_NOT_MOVED, FS_WARNING,
				 "call%s with a chunk never moved" },
	[FS_CONGESTION_NOTICE] = { "congestion_notice", CONGESTION, FS_INFO,
				   "congestion notification%s" },
	[FS_CONGESTION_MARK] = { "congestion_mark", CONGESTION, FS_INFO,
				 "packet%s marked as congested" },
	[FS_BAD_ICRC] = { "bad_icrc", BAD_ICRC, FS_WARNING, "packet%s with a bad ICRC" },
	[FS_MALFORMED_PACKET] = { "malformed_packet", MALFORMED, FS_WARNING, "malformed packet%s" },
	[FS_MALFORMED_MESSAGE] = { "malformed_message", MALFORMED, FS_WARNING,
				   "malformed RPC-over-RDMA message%s" },
	[FS_ONE_WAY] = { "one_way", INCOMPLETE, FS_WARNING,
			 "one direction is missing from the capture", BOTH_WAYS },
	[FS_RPC_ONE_WAY] = { "rpc_one_way", INCOMPLETE, FS_INFO, "call%s with no captured reply" },
	[FS_NOT_CAPTURED] = { "not_captured", INCOMPLETE, FS_INFO, "gap%s in the capture" },
	[FS_CALL_UNSEEN] = { "call_unseen", INCOMPLETE, FS_INFO, "answer%s with no captured call" },
	[FS_MARKERS_ASTRAY] = { "markers_astray", MALFORMED, FS_INFO,
				"stream%s with misplaced MPA markers" },
	[FS_MESSAGE_CUT] = { "message_cut", INCOMPLETE, FS_INFO,
			     "message%s cut too short to classify" },
};

struct fs_tally {
	enum cause cause;
	const char *hosts, *detail, *action;
	uint64_t counts[FS_INCIDENT_KINDS];
	const char *evidence[MAX_EVIDENCE];
	uint32_t evidence_count;
	uint64_t doubtful; /* retransmissions whose reason was not captured */
};

static uint64_t cause_key(enum cause cause)
{
	return fs_mix(cause + 1);
}

static uint64_t hosts_key(const struct fs_address *a, const struct fs_address *b)
{
	return fs_address_hash(a) + fs_address_hash(b);
}

static struct fs_tally *find_tally(struct fs_incidents *list, struct fs_incident_report report,
				   const struct fs_address *from, const struct fs_address *to)
{
	enum cause cause = kinds[report.kind].cause;
	uint64_t key = cause_key(cause) + (report.cause ? fs_hash_string(report.cause) : 0);
	uint64_t hosts = from ? hosts_key(from, to) : 0;
	fs_id id = fs_map_get(&list->by_key, key + hosts);
	struct fs_tally *tally;

	if (id == FS_NONE && list->count >= MAX_TALLIES) {
		hosts = 0;
		id = fs_map_get(&list->by_key, key);
	}
	if (id != FS_NONE)
		return &list->tallies[id];
	tally = FS_APPEND(list->tallies, list->count);
	if (!tally || fs_map_put(&list->by_key, key + hosts, list->count - 1))
		list->arena.failed = true;
	if (!tally)
		return NULL;
	tally->cause = cause;
	tally->detail = report.cause;
	tally->action = report.action ? report.action : causes[cause].action;
	tally->hosts = "unlisted hosts";
	if (hosts) {
		bool swap = memcmp(from, to, sizeof(*from)) > 0;

		tally->hosts = fs_arena_printf(&list->arena, "%s and %s",
					       fs_address_text(swap ? to : from).text,
					       fs_address_text(swap ? from : to).text);
	}
	return tally;
}

static bool passes(const struct fs_decoder *d, struct fs_incident_report report)
{
	if (report.rpc)
		return fs_filter_rpc(&d->filter, report.rpc);
	if (report.whole_flow)
		return report.flow->selected;
	if (d->filter.has_xid || !fs_filter_time(&d->filter, report.at.time))
		return false;
	return report.flow ? fs_filter_flow(&d->filter, report.flow)
			   : fs_filter_packet(&d->filter, &d->packet, NULL);
}

void fs_incident(struct fs_decoder *d, struct fs_incident_report report, const char *format, ...)
{
	const struct fs_flow *flow = report.flow;
	struct fs_incidents *list = &d->incidents;
	struct fs_tally *tally;
	const char *words;
	va_list args;

	if (!report.at.frame)
		report.at = d->at;
	if (!d->judge || !passes(d, report))
		return;
	if (flow)
		tally = find_tally(list, report, &flow->source, &flow->destination);
	else
		tally = find_tally(list, report, d->packet.has_addresses ? &d->packet.source : NULL,
				   &d->packet.destination);
	if (!tally || ++tally->counts[report.kind] > EVIDENCE_PER_KIND)
		return;
	/* The first case of a kind that decides the advice is always shown. */
	if (tally->evidence_count == MAX_EVIDENCE) {
		if (!kinds[report.kind].action || tally->counts[report.kind] > 1)
			return;
		tally->evidence_count--;
	}
	va_start(args, format);
	words = fs_arena_vprintf(&list->arena, format, args);
	va_end(args);
	tally->evidence[tally->evidence_count++] = fs_arena_printf(
		&list->arena, "frame %" PRIu64 "%s%s: %s", report.at.frame, flow ? ", " : "",
		flow ? fs_flow_text(flow).text : "", words ? words : "");
}

void fs_incidents_doubt_loss(struct fs_decoder *d, const struct fs_flow *flow)
{
	fs_id id =
		fs_map_get(&d->incidents.by_key,
			   cause_key(PACKET_LOSS) + hosts_key(&flow->source, &flow->destination));

	if (id != FS_NONE)
		d->incidents.tallies[id].doubtful += flow->retransmitted;
}

static void judge(const struct fs_tally *tally, struct fs_findings *findings)
{
	struct fs_out words = fs_out_open(FS_OUT_MEMORY);
	enum fs_severity severity = FS_INFO;
	const char *action = tally->action;
	enum cause cause = tally->cause;
	struct fs_finding *finding;
	double total = 0;

	for (int kind = 0; kind < FS_INCIDENT_KINDS; kind++) {
		uint64_t count = tally->counts[kind];

		if (!count)
			continue;
		fs_out_str(&words, total ? ", " : "");
		/* With half of its set-up missing, one connection can look like two. */
		if (kind != FS_ONE_WAY)
			fs_out_printf(&words, "%s ", fs_grouped(count).text);
		fs_out_printf(&words, kinds[kind].words, fs_plural(count));
		severity = FS_MAX(severity, kinds[kind].severity);
		total += count;
		if (kinds[kind].action)
			action = kinds[kind].action;
	}
	if (total == tally->counts[FS_RETRANSMITTED] && total <= tally->doubtful) {
		fs_out_str(&words, "; the reason is in the direction that was not captured");
		cause = INCOMPLETE;
		action = BOTH_WAYS;
	}
	if (tally->detail)
		fs_out_printf(&words, " (%s)", tally->detail);
	finding = fs_finding_add(findings, &causes[cause]);
	fs_finding_set_severity(finding, severity);
	fs_finding_set_subject(finding, "%016" PRIx64,
			       fs_mix(fs_hash_string(tally->hosts)) +
				       fs_hash_string(tally->detail ?: ""));
	for (int kind = 0; kind < FS_INCIDENT_KINDS; kind++)
		if (tally->counts[kind])
			FS_MEASURE(finding, kinds[kind].key, tally->counts[kind]);
	fs_finding_summary(finding, "%s: %s", tally->hosts, fs_out_string(&words));
	for (uint32_t i = 0; i < tally->evidence_count; i++)
		fs_finding_evidence(finding, "%s", tally->evidence[i]);
	fs_finding_action(finding, "%s", action);
	fs_finding_set_harm(finding, INCOMPLETE - cause + total / (total + 1));
	findings->arena.failed |= fs_out_close(&words) != 0;
}

void fs_incidents_judge(const struct fs_incidents *incidents, struct fs_findings *findings)
{
	findings->arena.failed |= incidents->arena.failed;
	for (uint32_t i = 0; i < incidents->count && !incidents->arena.failed; i++)
		judge(&incidents->tallies[i], findings);
}

void fs_incidents_free(struct fs_incidents *incidents)
{
	free(incidents->tallies);
	fs_map_free(&incidents->by_key);
	fs_arena_free(&incidents->arena);
}

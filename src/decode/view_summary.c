/* --summary: the connections, the operations with their latencies, and the findings. */
#include <inttypes.h>
#include <stdlib.h>

#include "decode/view.h"
#include "util/array.h"

enum { MAX_OPERATIONS = 512, SCREEN_CONNECTIONS = 20, SCREEN_FINDINGS = 3 };
/* Latencies are counted in 64 steps per power of two, so a percentile is within 1%. */
enum { STEP_BITS = 6, STEPS = 1 << STEP_BITS, BUCKETS = (64 - STEP_BITS + 1) * STEPS };

struct operation {
	const char *name;
	uint64_t calls, replies, errors, chunk_bytes, fastest, slowest;
	uint64_t *histogram;
};

struct fs_summary {
	uint64_t packets, rdma_packets, bytes, copies, retransmitted, malformed, icrcs;
	uint64_t cut, headers_cut; /* by the snap length; the second counts RDMA packets only */
	uint64_t calls, replies, unanswered, errors, resent, callbacks, missing;
	int64_t first_time, last_time;
	struct operation *operations;
	uint32_t operation_count;
	struct fs_map by_name;
	struct fs_arena arena;
};

static unsigned bucket_of(uint64_t value)
{
	unsigned shift = value < STEPS ? 0 : 63 - __builtin_clzll(value) - STEP_BITS;

	return shift * STEPS + (value >> shift);
}

static uint64_t percentile(const struct operation *operation, unsigned percent)
{
	uint64_t rank = (operation->replies * percent + 99) / 100, seen = 0, middle;
	unsigned bucket = 0, shift;

	if (rank == operation->replies)
		return operation->slowest;
	while ((seen += operation->histogram[bucket]) < rank)
		bucket++;
	shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
	middle = ((uint64_t)(bucket - shift * STEPS) << shift) + FS_BIT(shift) / 2;
	return rank == 1 ? operation->fastest
			 : FS_MIN(FS_MAX(middle, operation->fastest), operation->slowest);
}

static struct operation *find_operation(struct fs_summary *s, const char *name)
{
	fs_id id = fs_map_get(&s->by_name, fs_hash_string(name));
	struct operation added = { .fastest = UINT64_MAX };

	if (id == FS_NONE && s->operation_count >= MAX_OPERATIONS) {
		name = "other";
		id = fs_map_get(&s->by_name, fs_hash_string(name));
	}
	if (id != FS_NONE)
		return &s->operations[id];
	added.name = fs_arena_strdup(&s->arena, name);
	added.histogram = FS_NEW(&s->arena, uint64_t, BUCKETS);
	if (s->arena.failed || !FS_APPEND(s->operations, s->operation_count)) {
		s->arena.failed = true;
		return NULL;
	}
	id = s->operation_count - 1;
	s->operations[id] = added;
	s->arena.failed |= fs_map_put(&s->by_name, fs_hash_string(name), id) != 0;
	return &s->operations[id];
}

static void on_rpc(void *context, const struct fs_rpc *rpc)
{
	struct fs_view *view = context;
	struct fs_summary *s = view->summary;
	uint64_t latency = FS_MAX(rpc->reply.at.time - rpc->call.at.time, 0);
	struct operation *operation;

	if (!fs_filter_rpc(&view->decoder->filter, rpc))
		return;
	s->calls += rpc->call.seen;
	s->replies += rpc->reply.seen;
	s->unanswered += !rpc->reply.seen;
	s->errors += fs_rpc_failed(rpc);
	s->resent += rpc->resent;
	s->callbacks += fs_nfs_is_callback(&rpc->nfs);
	s->missing += rpc->missing;
	if (!rpc->call.seen)
		return;
	view->scratch.used = 0;
	fs_rpc_write_name(&view->scratch, rpc);
	operation = find_operation(s, fs_out_string(&view->scratch));
	if (!operation)
		return;
	operation->calls++;
	for (size_t list = 0; list < FS_COUNT(rpc->chunk_bytes); list++)
		operation->chunk_bytes += rpc->chunk_bytes[list];
	if (!rpc->reply.seen)
		return;
	operation->replies++;
	operation->errors += fs_rpc_failed(rpc);
	operation->fastest = FS_MIN(operation->fastest, latency);
	operation->slowest = FS_MAX(operation->slowest, latency);
	operation->histogram[bucket_of(latency)]++;
}

/* Whether the snap length may have hidden a NAK or a Terminate. */
static bool hides_errors(const struct fs_packet *packet)
{
	enum { TERMINATE_SIZE = 24 };

	return packet->headers_cut ||
	       (packet->protocol == FS_IWARP &&
		packet->payload.captured < FS_MIN(packet->payload.length, TERMINATE_SIZE));
}

static void on_packet(void *context)
{
	struct fs_view *view = context;
	struct fs_decoder *d = view->decoder;
	struct fs_summary *s = view->summary;
	const struct fs_packet *packet = &d->packet;
	bool is_rdma = packet->protocol != FS_NOT_RDMA && packet->protocol != FS_TCP;

	if (!fs_decoder_selected(d))
		return;
	if (d->flow)
		d->flow->selected = true;
	s->first_time = s->packets ? FS_MIN(s->first_time, d->at.time) : d->at.time;
	s->last_time = s->packets ? FS_MAX(s->last_time, d->at.time) : d->at.time;
	s->packets++;
	s->rdma_packets += is_rdma;
	s->bytes += d->frame->length;
	s->copies += !!(d->marks & FS_MARK_COPY);
	s->retransmitted += !!(d->marks & FS_MARK_RETRANSMITTED);
	s->icrcs += !!(d->marks & (FS_MARK_GOOD_ICRC | FS_MARK_BAD_ICRC));
	s->malformed += packet->malformed || d->bad_message;
	s->headers_cut += is_rdma && hides_errors(packet);
	s->cut += packet->headers_cut ||
		  (is_rdma && packet->payload.captured < packet->payload.length);
}

struct fs_observer fs_summary_view(struct fs_view *view)
{
	view->summary = calloc(1, sizeof(*view->summary));
	return (struct fs_observer){ .rpc = on_rpc, .packet = on_packet, .context = view };
}

void fs_summary_free(struct fs_summary *summary)
{
	if (!summary)
		return;
	free(summary->operations);
	fs_map_free(&summary->by_name);
	fs_arena_free(&summary->arena);
	free(summary);
}

/* Both directions of a connection. */
struct connection {
	const struct fs_flow *flow; /* the client's, or else the first seen */
	uint64_t packets, bytes, retransmitted, naks, calls;
};

/* False for a flow that is listed with its peer, or not at all. */
static bool get_connection(struct connection *c, const struct fs_flow *flow)
{
	const struct fs_flow *peer = flow->peer, *both[] = { flow, peer };

	if ((peer && peer->index < flow->index) || !(flow->selected || (peer && peer->selected)))
		return false;
	*c = (struct connection){ flow };
	if (peer && (flow->role == FS_SERVER || (!flow->role && peer->role == FS_CLIENT)))
		c->flow = peer;
	for (int i = 0; i < 2 && both[i]; i++) {
		c->packets += both[i]->packets;
		c->bytes += both[i]->bytes;
		c->retransmitted += both[i]->retransmitted;
		c->naks += both[i]->naks;
		c->calls += both[i]->call_count;
	}
	return true;
}

static void known_json(struct fs_json *json, const char *key, uint32_t value, bool known)
{
	if (known)
		fs_json_uint(json, key, value);
	else
		fs_json_null(json, key);
}

static void connection_json(struct fs_json *json, const struct connection *c)
{
	const struct fs_flow *flow = c->flow;

	fs_json_object(json, NULL);
	fs_json_string(json, "protocol", fs_protocol_name(flow->protocol));
	fs_json_string(json, "service", fs_service_name(flow->service));
	fs_view_ends_json(json, flow, true);
	known_json(json, "port", flow->port, flow->port);
	fs_json_string(json, "state", fs_connection_state_name(flow->state));
	fs_json_uint(json, "first_frame", flow->first.frame);
	known_json(json, "mtu", flow->mtu, flow->mtu);
	known_json(json, "credits", flow->credits, flow->credits != FS_NONE);
	fs_json_uint(json, "packets", c->packets);
	fs_json_uint(json, "payload_bytes", c->bytes);
	fs_json_uint(json, "retransmitted", c->retransmitted);
	fs_json_uint(json, "naks", c->naks);
	fs_json_uint(json, "calls", c->calls);
	fs_json_end(json);
}

static void operation_json(struct fs_json *json, const struct operation *operation)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "name", operation->name);
	fs_json_uint(json, "calls", operation->calls);
	fs_json_uint(json, "replies", operation->replies);
	fs_json_uint(json, "errors", operation->errors);
	fs_json_uint(json, "chunk_bytes", operation->chunk_bytes);
	if (operation->replies) {
		fs_json_object(json, "latency");
		fs_json_seconds(json, "min", operation->fastest);
		fs_json_seconds(json, "p50", percentile(operation, 50));
		fs_json_seconds(json, "p90", percentile(operation, 90));
		fs_json_seconds(json, "p99", percentile(operation, 99));
		fs_json_seconds(json, "max", operation->slowest);
		fs_json_end(json);
	} else {
		fs_json_null(json, "latency");
	}
	fs_json_end(json);
}

static void summary_json(struct fs_view *view, const struct fs_findings *findings, bool complete)
{
	const struct fs_summary *s = view->summary;
	struct fs_json json = { view->out };
	struct connection c;

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "status", fs_findings_status(findings));
	fs_json_bool(&json, "complete", complete);
	fs_json_uint(&json, "packets", s->packets);
	fs_json_uint(&json, "rdma_packets", s->rdma_packets);
	fs_json_uint(&json, "bytes", s->bytes);
	fs_json_seconds(&json, "seconds", s->last_time - s->first_time);
	fs_json_uint(&json, "retransmitted", s->retransmitted);
	fs_json_uint(&json, "duplicates", s->copies);
	fs_json_uint(&json, "malformed", s->malformed);
	fs_json_uint(&json, "cut", s->cut);
	fs_json_uint(&json, "icrc_checked", s->icrcs);
	fs_json_array(&json, "connections");
	for (uint32_t i = 0; i < view->decoder->flow_count; i++)
		if (get_connection(&c, view->decoder->flows[i]))
			connection_json(&json, &c);
	fs_json_end(&json);
	fs_json_object(&json, "rpc");
	fs_json_uint(&json, "calls", s->calls);
	fs_json_uint(&json, "replies", s->replies);
	fs_json_uint(&json, "unanswered", s->unanswered);
	fs_json_uint(&json, "errors", s->errors);
	fs_json_uint(&json, "sent_again", s->resent);
	fs_json_uint(&json, "callbacks", s->callbacks);
	fs_json_uint(&json, "missing_bytes", s->missing);
	fs_json_array(&json, "operations");
	for (uint32_t i = 0; i < s->operation_count; i++)
		operation_json(&json, &s->operations[i]);
	fs_json_end(&json);
	fs_json_end(&json);
	fs_findings_json(&json, findings);
	fs_json_end(&json);
}

static void connections_text(struct fs_view *view)
{
	uint32_t count = 0, hidden = 0;
	struct connection c;

	for (uint32_t i = 0; i < view->decoder->flow_count; i++) {
		if (!get_connection(&c, view->decoder->flows[i]))
			continue;
		if (!count++)
			fs_out_str(view->out, "\nState          Packets  Resent   NAKs   Calls  "
					      "Connection\n");
		if (count > SCREEN_CONNECTIONS && !view->options->verbose) {
			hidden++;
			continue;
		}
		fs_out_printf(view->out, "%-13s%9" PRIu64 " %7" PRIu64 " %6" PRIu64 " %7" PRIu64,
			      fs_connection_state_name(c.flow->state), c.packets, c.retransmitted,
			      c.naks, c.calls);
		fs_out_printf(view->out, "  %s %s %s", fs_protocol_name(c.flow->protocol),
			      fs_service_name(c.flow->service), fs_flow_text(c.flow).text);
		if (c.flow->port && c.flow->protocol != FS_IWARP)
			fs_out_printf(view->out, " port %u", c.flow->port);
		fs_out_char(view->out, '\n');
	}
	if (hidden)
		fs_out_printf(view->out, "... and %u more (-v shows all)\n", hidden);
}

static void operations_text(struct fs_out *out, const struct fs_summary *s)
{
	static const unsigned percents[] = { 50, 90, 99, 100 };

	if (s->operation_count)
		fs_out_printf(out, "\n%-28s %8s %8s %7s %9s %9s %9s %9s\n", "Operation", "Calls",
			      "Replies", "Errors", "p50 ms", "p90 ms", "p99 ms", "max ms");
	for (uint32_t i = 0; i < s->operation_count; i++) {
		const struct operation *operation = &s->operations[i];

		fs_out_printf(out, "%-28s %8" PRIu64 " %8" PRIu64 " %7" PRIu64, operation->name,
			      operation->calls, operation->replies, operation->errors);
		for (size_t p = 0; operation->replies && p < FS_COUNT(percents); p++)
			fs_out_printf(out, " %9.3f", percentile(operation, percents[p]) / 1e6);
		fs_out_char(out, '\n');
	}
}

static void summary_text(struct fs_view *view, const struct fs_findings *findings)
{
	struct fs_findings_style style = { view->options->colour, view->options->verbose };
	const struct fs_summary *s = view->summary;
	struct fs_out *out = view->out;

	fs_findings_verdict(out, findings, style);
	fs_out_printf(out, "\n%s packet%s in %.3f s", fs_grouped(s->packets).text,
		      fs_plural(s->packets), (double)(s->last_time - s->first_time) / FS_SECOND);
	if (s->rdma_packets < s->packets)
		fs_out_printf(out, ", %s of them RDMA", fs_grouped(s->rdma_packets).text);
	if (s->copies)
		fs_out_printf(out, ", %s recorded twice", fs_grouped(s->copies).text);
	if (s->calls || s->replies)
		fs_out_printf(out, "; %s RPC call%s, %s repl%s", fs_grouped(s->calls).text,
			      fs_plural(s->calls), fs_grouped(s->replies).text,
			      s->replies == 1 ? "y" : "ies");
	fs_out_char(out, '\n');
	style.all |= findings->count <= SCREEN_FINDINGS;
	fs_findings_text(out, findings, style);
	connections_text(view);
	operations_text(out, s);
}

#define INPUT_FAULT(name, level, words)                                                  \
	{                                                                                \
		.kind = FS_KIND_INCOMPLETE_INPUT, .aspect = (name), .severity = (level), \
		.action = (words)                                                        \
	}

static const struct fs_fault too_large =
	INPUT_FAULT("limit", FS_WARNING, "Decode a shorter capture, or one of fewer hosts.");
static const struct fs_fault damaged =
	INPUT_FAULT("damaged", FS_WARNING, "Copy or record the capture again.");
static const struct fs_fault no_packets =
	INPUT_FAULT("empty", FS_WARNING,
		    "Check any filters. An adapter's RDMA traffic bypasses the kernel: capture "
		    "with ibdump, on the RDMA device (tcpdump -i mlx5_0) or on a mirror port.");
static const struct fs_fault headers_cut =
	INPUT_FAULT("headers", FS_WARNING, "Capture again with -s 0, or at least -s 256.");
static const struct fs_fault payloads_cut =
	INPUT_FAULT("payloads", FS_INFO, "To see whole messages, capture with -s 0.");

static void judge_input(const struct fs_view *view, struct fs_findings *list, const char *damage)
{
	const struct fs_summary *s = view->summary;

	if (damage)
		fs_finding_summary(fs_finding_add(list, view->decoder->budget.exceeded ? &too_large
										       : &damaged),
				   "%s", damage);
	if (!s->rdma_packets)
		fs_finding_summary(fs_finding_add(list, &no_packets),
				   "no RDMA packets, so nothing was checked");
	if (s->headers_cut || s->cut) {
		struct fs_finding *finding =
			fs_finding_add(list, s->headers_cut ? &headers_cut : &payloads_cut);

		FS_MEASURE(finding, "packets", s->headers_cut ?: s->cut);
		fs_finding_summary(finding, s->headers_cut
						    ? "{packets} packet{s} not checked: the snap "
						      "length cut the RDMA headers"
						    : "{packets} packet{s} cut by the snap length");
	}
	if (!view->options->check_icrc)
		fs_findings_not_checked(list, FS_TOPIC_ICRC, "--icrc was not given");
	else if (!s->icrcs)
		fs_findings_not_checked(list, FS_TOPIC_ICRC, "no packet's ICRC was captured");
}

static int compare_operations(const void *a, const void *b)
{
	const struct operation *x = a, *y = b;

	return x->calls != y->calls ? FS_COMPARE(y->calls, x->calls) : strcmp(x->name, y->name);
}

int fs_summary_print(struct fs_view *view, const char *damage, enum fs_severity *worst)
{
	struct fs_summary *s = view->summary;
	struct fs_findings findings = { 0 };
	int rc;

	fs_incidents_judge(&view->decoder->incidents, &findings);
	judge_input(view, &findings, damage);
	rc = s->arena.failed ? -ENOMEM : fs_findings_rank(&findings);
	if (!rc) {
		*worst = fs_findings_worst(&findings);
		FS_SORT(s->operations, s->operation_count, compare_operations);
		if (view->options->json)
			summary_json(view, &findings, !damage);
		else
			summary_text(view, &findings);
	}
	fs_findings_free(&findings);
	return rc;
}

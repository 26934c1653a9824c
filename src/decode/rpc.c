#include "decode/rpc.h"

#include <inttypes.h>

#include "decode/decoder.h"
#include "decode/message.h"
#include "decode/one_way.h"
#include "util/cursor.h"

/* Bounds the time for a look-up, whatever xids and handles a capture repeats. */
enum { MAX_CHAIN = 2048 };
enum direction { CALL, REPLY, UNKNOWN };

static size_t bucket(uint64_t route, uint32_t number)
{
	return fs_mix(route + number) % FS_RPC_BUCKETS;
}

bool fs_rpc_failed(const struct fs_rpc *rpc)
{
	return rpc->reply.type == FS_RDMA_ERROR || rpc->result.outcome > FS_REPLY_NFS ||
	       (rpc->result.outcome == FS_REPLY_NFS && rpc->result.status);
}

const char *fs_rpc_failed_operation(const struct fs_rpc *rpc)
{
	uint32_t count = rpc->result.result_count;

	if (!fs_rpc_failed(rpc) || !count || count > rpc->nfs.operation_count)
		return NULL;
	return fs_nfs_operation_name(&rpc->nfs, count - 1);
}

void fs_rpc_write_name(struct fs_out *out, const struct fs_rpc *rpc)
{
	fs_nfs_write_program(out, &rpc->nfs);
	if (!rpc->nfs.known)
		return;
	fs_out_char(out, ' ');
	fs_nfs_write_operation(out, &rpc->nfs);
}

static const char *transport_error(const struct fs_rpc *rpc)
{
	const char *name = fs_rpcrdma_error_name(rpc->reply.error);

	return name ? name : "RDMA_ERROR";
}

void fs_rpc_write_status(struct fs_out *out, const struct fs_rpc *rpc)
{
	if (!rpc->reply.seen)
		fs_out_str(out, "no reply");
	else if (rpc->reply.type == FS_RDMA_ERROR)
		fs_out_str(out, transport_error(rpc));
	else
		fs_nfs_write_status(out, &rpc->nfs, &rpc->result);
}

FS_PRINTF(4, 5)
static void report(struct fs_decoder *d, struct fs_incident_report incident,
		   const struct fs_rpc *rpc, const char *format, ...)
{
	struct fs_out words = fs_out_open(FS_OUT_MEMORY);
	va_list args;

	if (!d->judge)
		return;
	incident.flow = rpc->flow;
	incident.rpc = rpc;
	fs_out_printf(&words, "xid 0x%08x", rpc->xid);
	if (rpc->nfs.known) {
		fs_out_char(&words, ' ');
		fs_rpc_write_name(&words, rpc);
	}
	fs_out_str(&words, rpc->resent ? " (sent again) " : " ");
	va_start(args, format);
	fs_out_vprintf(&words, format, args);
	va_end(args);
	fs_incident(d, incident, "%s", fs_out_string(&words));
	d->budget.out_of_memory |= fs_out_close(&words) != 0;
}

/* Whether `flow` is, or may yet prove to be, the way back for the call. */
static bool serves(const struct fs_flow *flow, const struct fs_rpc *rpc)
{
	if (flow->peer || rpc->flow->peer)
		return flow->peer == rpc->flow;
	return flow != rpc->flow && flow->route_back == rpc->flow->route;
}

/* What was sought may lie further on, so what `flow` did with it counts as not captured. */
static void *chain_too_long(struct fs_decoder *d, struct fs_flow *flow)
{
	d->budget.exceeded = true;
	fs_flow_note_gap(flow);
	return NULL;
}

static struct fs_rpc *find_call(struct fs_decoder *d, struct fs_flow *back, uint32_t xid)
{
	struct fs_rpc *rpc = LIST_FIRST(&d->rpcs.by_xid[bucket(back->route_back, xid)]);

	for (int n = 0; rpc && n < MAX_CHAIN; rpc = LIST_NEXT(rpc, same_bucket), n++)
		if (rpc->xid == xid && serves(back, rpc))
			return rpc;
	return rpc ? chain_too_long(d, back) : NULL;
}

/* The segment that holds `offset`; failing that, one with the same handle; or NULL. */
static struct fs_segment *find_segment(struct fs_decoder *d, struct fs_flow *flow, bool read,
				       uint32_t handle, uint64_t offset)
{
	struct fs_segment *s = LIST_FIRST(&d->rpcs.by_handle[bucket(flow->route_back, handle)]);
	struct fs_segment *near = NULL;

	for (int n = 0; s && n < MAX_CHAIN; s = LIST_NEXT(s, same_bucket), n++) {
		if (s->offer.handle != handle || (s->offer.list == FS_READ_LIST) != read ||
		    !serves(flow, s->rpc))
			continue;
		if (offset - s->offer.offset < s->offer.length)
			return s;
		near = near ? near : s;
	}
	return s ? chain_too_long(d, flow) : near;
}

/* What a server acts on has reached it, even if it waits here behind a gap in the capture. */
static bool release_calls(struct fs_decoder *d, const struct fs_flow *server)
{
	if (!server->peer || !server->peer->held_count || !server->carries_rpc)
		return false;
	fs_flow_release(d, server->peer, true);
	return true;
}

static void note_xid(struct fs_decoder *d, uint32_t xid)
{
	d->has_wanted_xid |= xid == d->filter.xid;
}

void fs_rpc_note_send(struct fs_decoder *d, const struct fs_sparse *bytes)
{
	struct fs_cursor start = { bytes->data, fs_ranges_prefix(&bytes->have) };

	if (start.left >= 4)
		note_xid(d, fs_take_be(&start, 4));
}

static void touch(struct fs_decoder *d, struct fs_flow *flow, const struct fs_segment *segment)
{
	if (!flow->peer)
		fs_flow_pair(flow, segment->rpc->flow);
	note_xid(d, segment->rpc->xid);
	if (d->observer.chunk)
		d->observer.chunk(d->observer.context, segment->rpc, segment->offer.list);
}

static void overrun(struct fs_decoder *d, struct fs_rpc *rpc, const char *what,
		    const struct fs_rpcrdma_segment *offer, uint64_t offset, uint32_t length)
{
	if (!rpc->overrun)
		report(d, FS_REPORT(FS_CHUNK_OVERRUN), rpc,
		       "offered %u bytes at 0x%" PRIx64
		       " in %s segment 0x%08x; %s %u at 0x%" PRIx64,
		       offer->length, offer->offset, fs_chunk_list_name(offer->list), offer->handle,
		       what, length, offset);
	rpc->overrun = true;
}

void fs_rpc_access(struct fs_decoder *d, struct fs_flow *flow, bool read, uint32_t handle,
		   uint64_t offset, uint32_t length)
{
	struct fs_segment *segment = find_segment(d, flow, read, handle, offset);

	if (!segment && release_calls(d, flow))
		segment = find_segment(d, flow, read, handle, offset);
	if (segment && read)
		touch(d, flow, segment);
	/* Segments that adjoin under one handle may be moved by one operation. */
	for (uint32_t left = length; segment && left;) {
		uint64_t at = offset + (length - left), into = at - segment->offer.offset;
		uint32_t size;

		if (into >= segment->offer.length) {
			overrun(d, segment->rpc, read ? "a Read took" : "a Write put",
				&segment->offer, offset, length);
			return;
		}
		size = FS_MIN(left, segment->offer.length - into);
		fs_ranges_add(&segment->requested, &d->budget, into, size);
		left -= size;
		if (left)
			segment = find_segment(d, flow, read, handle, at + size);
	}
}

static bool holds_stream(const struct fs_rpcrdma_segment *offer)
{
	return offer->list == FS_REPLY_CHUNK || (offer->list == FS_READ_LIST && !offer->position);
}

static void parse(struct fs_decoder *d, struct fs_rpc *rpc, bool reply,
		  const struct fs_rpcrdma_header *header)
{
	if (fs_message_parse(rpc, reply, header))
		d->budget.out_of_memory = true;
}

static void parse_call(struct fs_decoder *d, struct fs_rpc *rpc)
{
	struct fs_rpcrdma_header header;

	fs_message_header(&header, &rpc->call);
	parse(d, rpc, false, &header);
}

void fs_rpc_data(struct fs_decoder *d, struct fs_flow *flow, bool read, uint32_t handle,
		 uint64_t offset, struct fs_payload payload)
{
	for (uint32_t done = 0, size; done < payload.length; done += size) {
		struct fs_segment *segment = find_segment(d, flow, read, handle, offset + done);
		uint64_t into = segment ? offset + done - segment->offer.offset : 0;
		uint32_t captured;

		if (!segment || into >= segment->offer.length)
			return;
		size = FS_MIN(payload.length - done, segment->offer.length - into);
		captured = done < payload.captured ? FS_MIN(size, payload.captured - done) : 0;
		fs_ranges_add(&segment->captured, &d->budget, into, captured);
		if (captured && (d->keep_payloads || holds_stream(&segment->offer)))
			fs_sparse_put(&segment->bytes, &d->budget, into, payload.data + done,
				      captured);
		touch(d, flow, segment);
	}
}

static size_t rpc_size(uint32_t segment_count)
{
	return sizeof(struct fs_rpc) + segment_count * sizeof(struct fs_segment);
}

static void release(struct fs_decoder *d, struct fs_rpc *rpc)
{
	struct fs_flow *flow = rpc->flow;

	TAILQ_REMOVE(&d->rpcs.pending, rpc, by_age);
	TAILQ_REMOVE(&flow->calls, rpc, in_flow);
	LIST_REMOVE(rpc, same_bucket);
	d->rpcs.pending_count--;
	if (flow->outstanding && rpc->reply_gaps == (flow->peer ? flow->peer->gaps : 0))
		flow->outstanding--;
	for (uint32_t i = 0; i < rpc->segment_count; i++) {
		struct fs_segment *segment = &rpc->segments[i];

		LIST_REMOVE(segment, same_bucket);
		fs_ranges_free(&segment->requested, &d->budget);
		fs_ranges_free(&segment->captured, &d->budget);
		fs_sparse_free(&segment->bytes, &d->budget);
	}
	fs_sparse_free(&rpc->call.send, &d->budget);
	fs_budget_free(&d->budget, rpc, rpc_size(rpc->segment_count));
}

/* Whether all that the server sent since the call is in the capture. */
static bool saw_server(const struct fs_rpc *rpc)
{
	const struct fs_flow *server = rpc->flow->peer;

	return rpc->call.seen && server && fs_flow_has_data(server) &&
	       server->gaps == rpc->reply_gaps;
}

/* Accounts for `length` bytes of a segment. Returns how many no Read or Write asked for. */
static uint32_t account(struct fs_rpc *rpc, const struct fs_segment *segment, unsigned list,
			uint32_t length)
{
	uint32_t requested = segment ? fs_ranges_covered(&segment->requested, length) : 0;

	rpc->chunk_bytes[list] += length;
	rpc->missing += length - (segment ? fs_ranges_covered(&segment->captured, length) : 0);
	/* A server may count XDR's padding without moving it. */
	return segment && length - requested > 3 ? length - requested : 0;
}

static void account_chunks(struct fs_decoder *d, struct fs_rpc *rpc,
			   const struct fs_rpcrdma_header *reply, bool expected_to_move)
{
	uint64_t unmoved[FS_REPLY_CHUNK + 1] = { 0 };

	for (uint32_t i = 0; i < rpc->segment_count; i++)
		if (rpc->segments[i].offer.list == FS_READ_LIST)
			unmoved[FS_READ_LIST] += account(rpc, &rpc->segments[i], FS_READ_LIST,
							 rpc->segments[i].offer.length);
	for (uint32_t i = 0; reply && i < reply->segment_count; i++) {
		const struct fs_rpcrdma_segment *used = &reply->segments[i];
		const struct fs_segment *segment = fs_message_segment(rpc, used);

		if (used->list == FS_READ_LIST ||
		    (used->list == FS_REPLY_CHUNK && reply->type != FS_RDMA_NOMSG))
			continue;
		if (segment && used->length > segment->offer.length)
			overrun(d, rpc, "the reply claims", &segment->offer, used->offset,
				used->length);
		unmoved[used->list] += account(rpc, segment, used->list, used->length);
	}
	for (size_t list = 0; list < FS_COUNT(unmoved); list++) {
		if (unmoved[list] && expected_to_move && !rpc->overrun && saw_server(rpc)) {
			report(d, FS_REPORT(FS_CHUNK_NOT_MOVED), rpc,
			       "has %" PRIu64 " bytes in %s chunks; no %s moved %" PRIu64
			       " of them",
			       rpc->chunk_bytes[list], fs_chunk_list_name(list),
			       list ? "Write" : "Read", unmoved[list]);
			return;
		}
	}
}

static uint64_t *failed_slot(struct fs_decoder *d, const struct fs_rpc *rpc)
{
	return &d->rpcs.failed[bucket(rpc->flow->route, rpc->xid) % FS_COUNT(d->rpcs.failed)];
}

static void conclude(struct fs_decoder *d, struct fs_rpc *rpc)
{
	rpc->missing += rpc->call.length - fs_ranges_covered(&rpc->call.send.have, UINT32_MAX);
	rpc->missing += rpc->reply.length - fs_ranges_covered(&rpc->reply.send.have, UINT32_MAX);
	if (rpc->call.seen && (!rpc->reply.seen || rpc->reply.type == FS_RDMA_ERROR ||
			       rpc->result.outcome > FS_REPLY_NFS))
		*failed_slot(d, rpc) = rpc->flow->route + rpc->xid;
	if (d->observer.rpc)
		d->observer.rpc(d->observer.context, rpc);
	if (rpc->call.seen)
		release(d, rpc);
}

static void give_up(struct fs_decoder *d, struct fs_rpc *rpc, const char *event, bool final)
{
	int64_t waited = d->at.time - rpc->call.at.time;
	struct fs_incident_report incident = { FS_RPC_REPLY_UNSEEN, .at = rpc->call.at };
	const struct fs_flow *flow = rpc->flow;
	bool is_broken =
		flow->stalled || (flow->peer && flow->peer->stalled) || flow->state == FS_FAILED;

	if (fs_flow_is_one_way(d, flow))
		incident.kind = FS_RPC_ONE_WAY;
	else if (!final && waited < FS_SECOND)
		incident.kind = FS_RPC_IN_FLIGHT;
	else if (saw_server(rpc))
		incident.kind = FS_RPC_UNANSWERED;
	if (is_broken &&
	    (incident.kind == FS_RPC_UNANSWERED || incident.kind == FS_RPC_REPLY_UNSEEN)) {
		incident.cause = "the connection had stalled or failed";
		incident.action =
			"Fix the connection first: see the other findings for these hosts.";
	}
	if (rpc->call.type == FS_RDMA_NOMSG)
		parse_call(d, rpc);
	if (incident.kind == FS_RPC_ONE_WAY)
		report(d, incident, rpc, "is a call");
	else
		report(d, incident, rpc, "had no reply after %.3f s, when %s",
		       (double)waited / FS_SECOND, event);
	account_chunks(d, rpc, NULL, incident.kind == FS_RPC_UNANSWERED && !is_broken);
	conclude(d, rpc);
}

void fs_rpc_abandon(struct fs_decoder *d, struct fs_flow *flow)
{
	bool closed = flow->state >= FS_DISCONNECTING;

	while (!TAILQ_EMPTY(&flow->calls))
		give_up(d, TAILQ_FIRST(&flow->calls),
			closed ? "its connection had ended" : "the capture ended", closed);
}

void fs_rpc_table_free(struct fs_decoder *d)
{
	while (!TAILQ_EMPTY(&d->rpcs.pending))
		release(d, TAILQ_FIRST(&d->rpcs.pending));
}

/* Looks for an earlier call with the same xid, and gives it up if it is on the same flow. */
static bool is_resent(struct fs_decoder *d, const struct fs_rpc *rpc)
{
	struct fs_rpc *old = LIST_FIRST(&d->rpcs.by_xid[bucket(rpc->flow->route, rpc->xid)]);

	for (int n = 0; old && n < MAX_CHAIN; old = LIST_NEXT(old, same_bucket), n++) {
		if (old->xid != rpc->xid || old->flow->route != rpc->flow->route)
			continue;
		if (old->flow == rpc->flow)
			give_up(d, old, "it was sent again", true);
		return true;
	}
	return *failed_slot(d, rpc) == rpc->flow->route + rpc->xid;
}

static void enter(struct fs_decoder *d, struct fs_rpc *rpc, const struct fs_rpcrdma_header *header)
{
	struct fs_rpc_table *table = &d->rpcs;
	struct fs_flow *flow = rpc->flow;

	TAILQ_INSERT_TAIL(&table->pending, rpc, by_age);
	TAILQ_INSERT_TAIL(&flow->calls, rpc, in_flow);
	LIST_INSERT_HEAD(&table->by_xid[bucket(flow->route, rpc->xid)], rpc, same_bucket);
	table->pending_count++;
	rpc->segment_count = header->segment_count;
	for (uint32_t i = 0; i < header->segment_count; i++) {
		struct fs_segment *segment = &rpc->segments[i];

		segment->offer = header->segments[i];
		segment->rpc = rpc;
		LIST_INSERT_HEAD(&table->by_handle[bucket(flow->route, segment->offer.handle)],
				 segment, same_bucket);
	}
}

static void take_call(struct fs_decoder *d, struct fs_flow *flow,
		      const struct fs_rpc_message *message, const struct fs_rpcrdma_header *header)
{
	struct fs_rpc *rpc;

	if (d->rpcs.pending_count == FS_MAX_PENDING_CALLS) {
		struct fs_rpc *oldest = TAILQ_FIRST(&d->rpcs.pending);

		/* Nothing is lost by forgetting a call whose reply will not be captured. */
		d->budget.exceeded |= !fs_flow_is_one_way(d, oldest->flow);
		give_up(d, oldest, "too many calls were pending", false);
	}
	rpc = fs_budget_alloc(&d->budget, rpc_size(header->segment_count));
	if (!rpc)
		return;
	rpc->xid = header->xid;
	rpc->flow = flow;
	rpc->resent = is_resent(d, rpc);
	rpc->reply_gaps = flow->peer ? flow->peer->gaps : 0;
	rpc->call = *message;
	rpc->call.send = (struct fs_sparse){ 0 };
	for (uint32_t i = 0; i < message->send.have.count; i++) {
		struct fs_range range = message->send.have.items[i];

		fs_sparse_put(&rpc->call.send, &d->budget, range.start,
			      message->send.data + range.start, range.end - range.start);
	}
	enter(d, rpc, header);
	if (fs_ranges_prefix(&rpc->call.send.have) < header->size) {
		release(d, rpc);
		return;
	}
	parse(d, rpc, false, header);
	flow->call_count++;
	if (!flow->role) {
		bool backwards = fs_nfs_is_callback(&rpc->nfs) ||
				 (flow->peer && flow->peer->role == FS_CLIENT);

		flow->role = backwards ? FS_SERVER : FS_CLIENT;
	}
	/* The backchannel's one credit is always in use (RFC 8167, 4.1). */
	if (++flow->outstanding >= flow->credits && flow->role != FS_SERVER)
		report(d, FS_REPORT(FS_CREDITS_EXHAUSTED), rpc,
		       "made %u calls in flight, with %u granted", flow->outstanding,
		       flow->credits);
	if (d->observer.message)
		d->observer.message(d->observer.context, rpc, false);
}

static void judge_reply(struct fs_decoder *d, const struct fs_rpc *rpc, uint32_t credits)
{
	const char *form = rpc->call.type == FS_RDMA_NOMSG ? "; the call was a read chunk" : "";

	if (!rpc->call.seen)
		report(d, FS_REPORT(FS_CALL_UNSEEN), rpc, "is a reply");
	if (rpc->reply.type == FS_RDMA_ERROR)
		report(d, FS_REPORT(FS_RPC_TRANSPORT_ERROR, .cause = transport_error(rpc)), rpc,
		       "drew %s%s", transport_error(rpc), form);
	else if (rpc->result.outcome > FS_REPLY_NFS)
		report(d, FS_REPORT(FS_RPC_REFUSED, .cause = fs_nfs_refusal_name(&rpc->result)),
		       rpc, "drew %s%s", fs_nfs_refusal_name(&rpc->result), form);
	else if (!credits)
		report(d, FS_REPORT(FS_CREDITS_EXHAUSTED), rpc, "was answered with no credits");
}

static void take_reply(struct fs_decoder *d, struct fs_flow *flow,
		       const struct fs_rpc_message *message, const struct fs_rpcrdma_header *header)
{
	struct fs_rpc *rpc = find_call(d, flow, header->xid);
	struct fs_rpc alone;

	if (!rpc && release_calls(d, flow))
		rpc = find_call(d, flow, header->xid);
	if (!rpc) {
		alone = (struct fs_rpc){ .xid = header->xid, .flow = flow };
		rpc = &alone;
	} else if (!flow->peer) {
		fs_flow_pair(flow, rpc->flow);
	}
	if (flow->peer && header->type != FS_RDMA_ERROR)
		flow->peer->credits = header->credits;
	if (rpc->call.type == FS_RDMA_NOMSG)
		parse_call(d, rpc);
	rpc->reply = *message;
	parse(d, rpc, true, header);
	judge_reply(d, rpc, header->credits);
	account_chunks(d, rpc, header, !fs_rpc_failed(rpc));
	if (d->observer.message)
		d->observer.message(d->observer.context, rpc, true);
	conclude(d, rpc);
}

static enum direction direction_of(struct fs_decoder *d, struct fs_flow *flow,
				   const struct fs_rpcrdma_header *header, struct fs_cursor send)
{
	bool has_read_list = header->segment_count && header->segments[0].list == FS_READ_LIST;

	if (header->size < 16)
		return UNKNOWN;
	if (fs_rpcrdma_is_inline(header) && fs_take(&send, header->size + 4) && send.left >= 4)
		return fs_take_be(&send, 4) ? REPLY : CALL;
	if (has_read_list)
		return CALL;
	if (header->type == FS_RDMA_ERROR || (header->type == FS_RDMA_NOMSG && !header->fault) ||
	    find_call(d, flow, header->xid))
		return REPLY;
	return flow->role == FS_CLIENT ? CALL : UNKNOWN;
}

bool fs_rpc_may_start(const struct fs_flow *flow, struct fs_payload first)
{
	return flow->carries_rpc || (first.captured >= 8 && !memcmp(first.data + 4, "\0\0\0\1", 4));
}

void fs_rpc_send(struct fs_decoder *d, struct fs_flow *flow, const struct fs_sparse *bytes,
		 uint32_t length, bool whole)
{
	struct fs_rpc_message message = { true, whole, d->at, .length = length, .send = *bytes };
	struct fs_cursor start = { bytes->data, fs_ranges_prefix(&bytes->have) };
	bool cut = start.left < length || !whole;
	struct fs_rpcrdma_header header;
	enum direction direction;

	if (!flow->carries_rpc && !fs_rpcrdma_recognise(start.at, start.left))
		return;
	flow->carries_rpc = true;
	if (flow->peer)
		flow->peer->carries_rpc = true;
	if (!length && whole) /* MPA's "ready to receive" (RFC 6581) */
		return;
	fs_message_header(&header, &message);
	fs_rpc_note_send(d, bytes);
	if (header.fault && !(header.cut && cut)) {
		fs_incident(d, FS_REPORT(FS_MALFORMED_MESSAGE, flow), "xid 0x%08x: %s", header.xid,
			    header.fault);
		d->bad_message = header.fault;
		fs_flow_note_gap(flow);
		return;
	}
	if (header.type == FS_RDMA_DONE)
		return;
	message.type = header.type;
	message.error = header.error;
	direction = direction_of(d, flow, &header, start);
	if (direction == CALL) {
		take_call(d, flow, &message, &header);
	} else if (direction == REPLY) {
		take_reply(d, flow, &message, &header);
	} else {
		fs_incident(d, FS_REPORT(FS_MESSAGE_CUT, flow),
			    "%zu of a Send's bytes were captured", start.left);
		fs_flow_note_gap(flow);
	}
}

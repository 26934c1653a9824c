#include "completion.h"

#include "data_path.h"
#include "dump_verbs.h"
#include "request.h"

enum { FAILURES_SHOWN = 16, GRH_SIZE = 40 };
enum place { LOCAL, REMOTE, SILENCE, FLUSH };
enum side { SEND_FIRST, RECEIVE_FIRST, SEND_ONLY };

static const struct failure {
	enum place place;
	enum side side; /* a failed completion does not say which queue it is from */
	const char *causes[3];
	const char *receive_cause; /* replaces them for a receive */
} failures[] = {
	[IBV_WC_LOC_LEN_ERR] = { LOCAL,
				 RECEIVE_FIRST,
				 { "the message is longer than the port allows, or for UD than the "
				   "path MTU" },
				 "the peer's message is longer than this receive buffer (UD needs "
				 "40 bytes more)" },
	[IBV_WC_LOC_QP_OP_ERR] = { LOCAL,
				   SEND_FIRST,
				   { "the opcode or a flag does not suit this QP, or its address "
				     "handle is invalid",
				     "on Soft-RoCE: an lkey is wrong, or the buffer lies outside "
				     "its region" },
				   "the receive request is malformed, or the peer's message does "
				   "not fit it" },
	[IBV_WC_LOC_PROT_ERR] = { LOCAL,
				  SEND_FIRST,
				  { "an lkey is wrong, deregistered or of another protection "
				    "domain",
				    "the buffer lies outside its memory region",
				    "the region that a read writes to lacks LOCAL_WRITE" },
				  "the buffer's lkey is wrong, it lies outside its region, or that "
				  "lacks LOCAL_WRITE" },
	[IBV_WC_WR_FLUSH_ERR] = { FLUSH,
				  RECEIVE_FIRST,
				  { "the peer disconnected, or sent a request that this QP had to "
				    "refuse",
				    "an earlier failure waits on another completion queue" } },
	[IBV_WC_MW_BIND_ERR] = { LOCAL,
				 SEND_ONLY,
				 { "the window's range or rights exceed the region's, or it lacks "
				   "MW_BIND" } },
	[IBV_WC_BAD_RESP_ERR] = { REMOTE,
				  SEND_ONLY,
				  { "the answer had an unexpected opcode: two QPs may be paired "
				    "with one peer QP" } },
	[IBV_WC_LOC_ACCESS_ERR] = { LOCAL,
				    RECEIVE_FIRST,
				    { "the peer's write with immediate data has a wrong rkey, "
				      "range or right" } },
	[IBV_WC_REM_INV_REQ_ERR] = { REMOTE,
				     SEND_FIRST,
				     { "the message is longer than the peer's receive buffer",
				       "the peer's qp_access_flags do not allow this operation",
				       "more reads or atomics are outstanding than the peer's "
				       "max_dest_rd_atomic" } },
	[IBV_WC_REM_ACCESS_ERR] = { REMOTE,
				    SEND_ONLY,
				    { "the rkey is wrong, or the peer has deregistered its region",
				      "remote_addr and the length reach outside the peer's region",
				      "the peer's region or QP lacks REMOTE_WRITE, REMOTE_READ or "
				      "REMOTE_ATOMIC" } },
	[IBV_WC_REM_OP_ERR] = { REMOTE,
				SEND_ONLY,
				{ "the peer's receive request is bad (lkey, range or length); "
				  "trace the peer" } },
	[IBV_WC_RETRY_EXC_ERR] = { SILENCE, SEND_ONLY },
	[IBV_WC_RNR_RETRY_EXC_ERR] = { REMOTE,
				       SEND_ONLY,
				       { "the peer had no receive posted: post receives before the "
					 "sender starts" } },
	[IBV_WC_REM_ABORT_ERR] = { REMOTE, RECEIVE_FIRST, { "the peer gave up the operation" } },
	[IBV_WC_FATAL_ERR] = { LOCAL, SEND_FIRST, { "the adapter failed; see dmesg" } },
	[IBV_WC_RESP_TIMEOUT_ERR] = { SILENCE, SEND_ONLY },
};

struct match {
	struct fs_request request;
	bool is_send;
	uint64_t position; /* how many requests were posted before it */
	unsigned count;	   /* of requests with this wr_id that may be outstanding */
};

static uint64_t sends_completed(const struct fs_queue *queue)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < FS_COUNT(queue->completed); i++)
		sum += FS_PEEK(queue->completed[i]);
	return sum;
}

void fs_completion_forget(struct fs_queue *queue)
{
	struct fs_queue_detail *detail = queue->detail;

	detail->at_reset.sends = FS_PEEK(queue->send.cursor) / FS_REQUEST_SIZE;
	detail->at_reset.receives = FS_PEEK(queue->receive.cursor) / FS_REQUEST_SIZE;
	detail->at_reset.sent = sends_completed(queue);
	detail->at_reset.received = FS_PEEK(queue->received);
	detail->expects_flushes = false;
	detail->failures_shown = 0;
	detail->connected_ns = 0;
}

/* The oldest request with this wr_id from position `done` on, or else the newest. */
static struct match search(const struct fs_ring *ring, uint64_t done, uint64_t wr_id, bool oldest)
{
	uint64_t end = FS_PEEK(ring->cursor) / FS_REQUEST_SIZE, size = ring->mask / FS_REQUEST_SIZE;
	struct match match = { 0 };

	for (uint64_t at = FS_MAX(done, end > size ? end - size : 0); at < end; at++) {
		const struct fs_request *request = fs_ring_at(ring, at * FS_REQUEST_SIZE);

		if (request->wr_id == wr_id && (!match.count++ || !oldest)) {
			match.request = *request;
			match.position = at;
		}
	}
	return match;
}

/* Each completion retires at least one request: exactly one, unless some are unsignalled. */
static struct match find_send(const struct fs_queue *queue, uint64_t wr_id)
{
	const struct fs_queue_detail *detail = queue->detail;
	uint64_t done = detail->at_reset.sends + sends_completed(queue) - detail->at_reset.sent;
	struct match match = search(&queue->send, done, wr_id, true);

	match.is_send = true;
	if (match.count && detail->signals_all && match.position == done)
		match.count = 1;
	return match;
}

static struct match find_receive(const struct fs_queue *queue, uint64_t wr_id)
{
	const struct fs_queue_detail *detail = queue->detail;
	uint64_t done =
		detail->at_reset.receives + FS_PEEK(queue->received) - detail->at_reset.received;
	struct match match;

	if (detail->srq && detail->srq->use == FS_QUEUE_LIVE)
		return search(&detail->srq->receive, 0, wr_id, false);
	match = search(&queue->receive, done, wr_id, true);
	if (match.count && match.position == done)
		match.count = 1;
	return match;
}

static struct match find_request(const struct fs_queue *queue, uint64_t wr_id, enum side side)
{
	struct match send = find_send(queue, wr_id), receive, match;

	if (side == SEND_ONLY)
		return send;
	receive = find_receive(queue, wr_id);
	match = (side == SEND_FIRST && send.count) || !receive.count ? send : receive;
	match.count = send.count + receive.count;
	return match;
}

static void verdict(struct fs_note *note, const char *code, const char *text)
{
	if (note->json)
		fs_note_text(note, "verdict", code);
	fs_note_sentence(note, note->json ? "explanation" : "verdict", "%s", text);
}

static void explain_silence(struct fs_note *note, const struct fs_queue *queue,
			    const struct match *match)
{
	const struct fs_queue_detail *detail = queue->detail;
	/* The failure is reported on the oldest request that was not acknowledged. */
	uint64_t acknowledged = match->count ? match->position - detail->at_reset.sends
					     : sends_completed(queue) - detail->at_reset.sent;
	uint64_t received = FS_PEEK(queue->received) - detail->at_reset.received;
	bool worked = acknowledged || received;

	if (worked)
		verdict(note, "failed-later",
			"failed later: the peer answered at first, then stopped");
	else if (detail->connected_ns)
		verdict(note, "failed-later",
			"failed later: the peer answered while connecting, but never to a request");
	else
		verdict(note, "never-reached-peer",
			"never reached the peer: nothing was acknowledged or received on this QP");
	fs_note_group(note, "history");
	fs_note_number(note, "acknowledged", acknowledged);
	fs_note_number(note, "received", received);
	if (detail->path_mtu >= IBV_MTU_256 && detail->path_mtu <= IBV_MTU_4096)
		fs_note_number(note, "path_mtu_bytes", 128 << detail->path_mtu);
	fs_note_number(note, "timeout", detail->timeout);
	fs_note_number(note, "retry_cnt", detail->retry_count);
	fs_note_number(note, "waited_ms",
		       (UINT64_C(4096) << (detail->timeout & 31)) * (detail->retry_count + 1) /
			       1000000);
	fs_note_end_group(note);
	fs_note_list(note, "causes");
	if (worked || detail->connected_ns) {
		fs_note_sentence(
			note, "cause",
			"the peer's process or host died, or its QP was destroyed or failed");
		fs_note_sentence(note, "cause", "a link on the path went down or loses packets");
	} else {
		fs_note_sentence(
			note, "cause",
			"the peer's QP is gone or not yet in RTR, or is not paired with this one");
		fs_note_sentence(
			note, "cause",
			"the LID, GID, dest_qp_num, PSN or P_Key is wrong, on either side");
	}
	if (!worked)
		fs_note_sentence(
			note, "cause",
			"a port or a route is down, or the path MTU is too large for the path");
	fs_note_end_list(note);
}

static void explain(struct fs_note *note, const struct fs_queue *queue, const struct ibv_wc *wc,
		    const struct failure *failure)
{
	bool known = queue->use == FS_QUEUE_LIVE, is_receive;
	struct match match = { 0 };

	if (known)
		match = find_request(queue, wc->wr_id, failure->side);
	is_receive = match.count && !match.is_send;
	if (match.count)
		fs_request_note(note, queue, &match.request, match.is_send);
	if (match.count > 1)
		fs_note_sentence(note, "caveat", "%u recent requests have this wr_id; this is one",
				 match.count);
	if (!match.count)
		fs_note_sentence(note, "caveat", "the request was not seen, or is too old");

	if (failure->place == SILENCE && known) {
		explain_silence(note, queue, &match);
		return;
	}
	if (failure->place == FLUSH)
		verdict(note, "flushed", "not tried: the QP had already failed or been closed");
	else if (is_receive)
		verdict(note, "receive-failed", "the peer's message arrived, and was refused here");
	else if (failure->place == REMOTE)
		verdict(note, "refused-by-peer", "reached the peer, which refused it");
	else if (failure->place == LOCAL && failure->causes[0] && match.count)
		verdict(note, "local", "failed in this host's adapter, not at the peer");
	else
		verdict(note, "unknown", "whether it reached the peer is not known");
	fs_note_list(note, "causes");
	if (is_receive && failure->receive_cause)
		fs_note_sentence(note, "cause", "%s", failure->receive_cause);
	else
		for (size_t i = 0; i < FS_COUNT(failure->causes) && failure->causes[i]; i++)
			fs_note_sentence(note, "cause", "%s", failure->causes[i]);
	if (wc->status == IBV_WC_RNR_RETRY_EXC_ERR && known)
		fs_note_sentence(note, "cause", "rnr_retry is %u here; 7 would retry for ever",
				 queue->detail->rnr_retry);
	fs_note_end_list(note);
}

/* One failure flushes every other request on the QP, and so does an orderly disconnect. */
static uint32_t bits_that_show(struct fs_queue *queue, bool flushed)
{
	struct fs_queue_detail *detail = queue->detail;
	uint32_t bits = FABSCOPE_MASK_COMPLETIONS | FABSCOPE_MASK_COMPLETION_ERRORS;
	bool news = flushed ? !detail->expects_flushes && queue->use == FS_QUEUE_LIVE
			    : detail->failures_shown++ < FAILURES_SHOWN;

	detail->expects_flushes = true;
	return news ? bits | FABSCOPE_MASK_ERRORS : bits;
}

static void handle_failure(struct fs_queue *queue, const struct ibv_wc *wc)
{
	static const struct failure unknown = { LOCAL };
	bool flushed = wc->status == IBV_WC_WR_FLUSH_ERR;
	bool reliable = queue->type != FS_QP_UD && queue->type != FS_QP_UC;
	struct fs_note *note = fs_log_begin(bits_that_show(queue, flushed), "completion-failed");

	FS_ADD(*(flushed ? &queue->flushed : &queue->failed), 1);
	if (reliable && queue->state != FS_QP_RESET)
		fs_queue_set_state(queue, FS_QP_ERR);
	if (!note)
		return;
	fs_dump_wc(note, wc);
	fs_note_queue(note, queue);
	fs_note_local_gid(note, queue);
	explain(note, queue, wc,
		wc->status < FS_COUNT(failures) ? &failures[wc->status] : &unknown);
	fs_log_end(note);
}

static void note_received_data(struct fs_note *note, const struct fs_queue *queue,
			       const struct ibv_wc *wc)
{
	struct match match = find_receive(queue, wc->wr_id);
	uint32_t skip = queue->type == FS_QP_UD ? GRH_SIZE : 0;
	struct ibv_sge data = match.request.first;

	if (!match.count || !match.request.num_sge || FS_MIN(data.length, wc->byte_len) <= skip)
		return;
	data.addr += skip;
	data.length -= skip;
	fs_request_note_data(note, &data, 1, wc->byte_len - skip);
}

void fs_completion_handle(struct fs_device *device, const struct ibv_wc *wc)
{
	FS_LOCKED;
	struct fs_queue *queue = fs_qp_by_number(device, wc->qp_num);
	bool has_data = wc->opcode == IBV_WC_RECV && (fs_trace_mask & FS_DUMPS_DATA);
	struct fs_note *note;

	if (wc->status != IBV_WC_SUCCESS) {
		handle_failure(queue, wc);
		return;
	}
	note = fs_log_begin(has_data ? FS_DUMPS_DATA : FABSCOPE_MASK_COMPLETIONS, "completion");
	if (note) {
		fs_dump_wc(note, wc);
		fs_note_queue(note, queue);
		if (has_data)
			note_received_data(note, queue, wc);
		fs_log_end(note);
	}
	fs_count_success(queue, wc->opcode, wc->byte_len);
}

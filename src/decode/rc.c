#include "decode/rc.h"

#include <stdlib.h>

#include "decode/decoder.h"
#include "decode/one_way.h"

enum { MIN_MTU = 256, MAX_MTU = 4096 };
/* A PSN this far from the expected one belongs to a new connection on the same QP. */
enum { MAX_PSN_JUMP = 1 << 17 };

static int32_t psn_after(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) / 256;
}

static bool is_mtu(uint64_t size)
{
	return size >= MIN_MTU && size <= MAX_MTU && !(size & (size - 1));
}

static uint32_t psn_past(uint32_t psn, uint32_t length, uint32_t mtu)
{
	return (psn + (length ? (length - 1) / mtu + 1 : 1)) & FS_PSN_MASK;
}

int32_t fs_rc_ahead(struct fs_flow *flow, uint32_t psn)
{
	for (uint32_t mtu = MAX_MTU; flow->rc.unsized_length && mtu >= MIN_MTU; mtu /= 2) {
		uint32_t next = psn_past(flow->rc.unsized_psn, flow->rc.unsized_length, mtu);

		if (flow->mtu ? mtu == flow->mtu : next == psn) {
			flow->expected = next;
			flow->rc.unsized_length = 0;
		}
	}
	return fs_flow_ahead(flow, psn);
}

static void skip_to(struct fs_decoder *d, struct fs_flow *flow, uint32_t psn, int32_t gap)
{
	fs_incident(d, FS_REPORT(flow->service == FS_UC ? FS_UC_GAP : FS_NOT_CAPTURED, flow),
		    "%d PSN%s missing from %u", gap, fs_plural(gap), flow->expected);
	fs_flow_note_gap(flow);
	flow->expected = psn;
}

static void lengthen(struct fs_arriving *send, uint32_t size)
{
	send->length += FS_MIN(size, UINT32_MAX - send->length);
}

static void deliver_send(struct fs_decoder *d, struct fs_flow *flow, uint16_t traits,
			 struct fs_payload payload)
{
	struct fs_arriving *send = &flow->arriving;

	if (traits & FS_OP_FIRST && traits & FS_OP_LAST) {
		struct fs_range range = { 0, payload.captured };
		struct fs_sparse bytes = { (uint8_t *)payload.data, 0, { &range, 1 } };

		fs_rpc_send(d, flow, &bytes, payload.length, true);
		return;
	}
	if (traits & FS_OP_FIRST && fs_rpc_may_start(flow, payload)) {
		send->kind = FS_OP_SEND;
		send->length = 0;
	}
	if (send->kind != FS_OP_SEND)
		return;
	fs_sparse_put(&send->bytes, &d->budget, send->length, payload.data, payload.captured);
	lengthen(send, payload.length);
	fs_rpc_note_send(d, &send->bytes);
	if (traits & FS_OP_LAST)
		fs_flow_end_send(d, flow, true);
}

/* The RETH gives a Write's length, so a packet's PSN tells its place even after a gap. */
static void deliver_write(struct fs_decoder *d, struct fs_flow *flow,
			  const struct fs_ib_headers *ib, struct fs_payload payload)
{
	struct fs_arriving *write = &flow->arriving;
	uint64_t offset;

	if (ib->traits & FS_OP_FIRST) {
		write->kind = FS_OP_WRITE;
		write->key = ib->psn;
		write->handle = ib->rkey;
		write->offset = ib->address;
		write->length = ib->dma_length;
		fs_rpc_access(d, flow, false, ib->rkey, ib->address, ib->dma_length);
	}
	offset = (uint64_t)((ib->psn - write->key) & FS_PSN_MASK) * flow->mtu;
	if (write->kind != FS_OP_WRITE || (!flow->mtu && ib->psn != write->key))
		return;
	if (offset + payload.length <= write->length)
		fs_rpc_data(d, flow, false, write->handle, write->offset + offset, payload);
	if (ib->traits & FS_OP_LAST)
		write->kind = 0;
}

void fs_rc_deliver(struct fs_decoder *d, struct fs_flow *flow, const struct fs_ib_headers *ib,
		   struct fs_payload payload)
{
	int32_t gap = fs_flow_ahead(flow, ib->psn);
	bool continues_send = ib->traits & FS_OP_SEND && !(ib->traits & FS_OP_FIRST);

	if (gap)
		skip_to(d, flow, ib->psn, gap);
	/* One lost packet cannot have both ended a Send and begun another; two can. */
	if (continues_send && gap == 1 && flow->mtu && flow->arriving.kind == FS_OP_SEND)
		lengthen(&flow->arriving, flow->mtu);
	else if (flow->arriving.kind == FS_OP_SEND && (gap || !continues_send))
		fs_flow_end_send(d, flow, false);
	flow->expected = (ib->psn + 1) & FS_PSN_MASK;
	flow->rc.unsized_length = 0;
	if (ib->traits & FS_OP_SEND) {
		deliver_send(d, flow, ib->traits, payload);
	} else if (ib->traits & FS_OP_WRITE) {
		deliver_write(d, flow, ib, payload);
	} else if (ib->traits & FS_OP_READ) {
		flow->expected = psn_past(ib->psn, ib->dma_length, flow->mtu ? flow->mtu : MAX_MTU);
		flow->rc.unsized_psn = ib->psn;
		flow->rc.unsized_length = flow->mtu ? 0 : ib->dma_length;
		fs_rpc_access(d, flow, true, ib->rkey, ib->address, ib->dma_length);
	}
}

static bool is_stalled(const struct fs_flow *requester)
{
	return requester->peer && requester->peer->rc.rnr_naks;
}

static void retransmitted(struct fs_decoder *d, struct fs_flow *flow,
			  const struct fs_ib_headers *ib)
{
	d->marks |= FS_MARK_RETRANSMITTED;
	flow->retransmitted++;
	if (is_stalled(flow)) /* the stall is the finding */
		return;
	fs_incident(d, FS_REPORT(FS_RETRANSMITTED, flow), "%s, PSN %u, seen again",
		    fs_opcode_name(ib->opcode), ib->psn);
}

/* The payload of the largest packet that the request needs, in either direction. */
static uint32_t size_on_wire(const struct fs_flow *flow, const struct fs_packet *request)
{
	if (request->ib.traits & FS_OP_READ)
		return FS_MIN(request->ib.dma_length, flow->mtu ? flow->mtu : MAX_MTU);
	return request->payload.length;
}

static void count_retry(struct fs_flow *flow, const struct fs_packet *request)
{
	/* Without its answers, only new requests show that a sender has got past the old one. */
	bool moved_on = flow->rc.sent_new && request->ib.psn != flow->rc.retry_psn &&
			fs_flow_is_unanswered(flow);

	if (!flow->rc.resends || moved_on) {
		flow->rc.retry_psn = request->ib.psn;
		flow->rc.retry_size = size_on_wire(flow, request);
		flow->rc.resends = flow->rc.retries = 0;
	}
	flow->rc.sent_new = false;
	if (request->ib.psn == flow->rc.retry_psn) {
		flow->rc.resends++;
		flow->rc.retries++;
	}
}

static void report_reuse(struct fs_decoder *d, const struct fs_flow *flow,
			 const struct fs_ib_headers *ib, bool in_read, struct fs_moment at)
{
	fs_incident(d, FS_REPORT(in_read ? FS_READ_PSN_REUSED : FS_PSN_REUSED, flow, .at = at),
		    "%s has PSN %u, which %s already used", fs_opcode_name(ib->opcode), ib->psn,
		    in_read ? "a Read" : "a different packet");
}

void fs_rc_discard(struct fs_decoder *d, const struct fs_flow *flow, const struct fs_held *held)
{
	if (fs_resend_is_in_read(flow, &held->ib))
		report_reuse(d, flow, &held->ib, true, held->at);
}

/* A request whose PSN has been used before. */
static void repeated_request(struct fs_decoder *d, struct fs_flow *flow,
			     const struct fs_packet *packet)
{
	enum fs_repeat repeat = fs_resend_compare(d, flow, packet);
	const struct fs_ib_headers *ib = &packet->ib;

	if (repeat == FS_REPEAT_IN_READ || repeat == FS_REPEAT_OTHER) {
		d->marks |= FS_MARK_PSN_REUSED;
		report_reuse(d, flow, ib, repeat == FS_REPEAT_IN_READ, d->at);
	} else if (flow->service == FS_UC) { /* which never resends */
		d->marks |= repeat == FS_REPEAT_SAME ? FS_MARK_COPY : FS_MARK_LATE;
	} else {
		retransmitted(d, flow, ib);
		if (!is_stalled(flow))
			count_retry(flow, packet);
	}
}

static void new_request(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	fs_resend_remember(d, flow, packet);
	fs_resend_note_size(flow, packet->ib.psn, size_on_wire(flow, packet));
	flow->rc.sent_new = true;
}

static void remember_unpaired(struct fs_decoder *d, struct fs_flow *flow, uint32_t psn)
{
	uint64_t key = fs_mix(flow->route + psn);
	size_t slot = key % FS_COUNT(d->unpaired);

	d->unpaired[slot].key = key;
	d->unpaired[slot].flow = flow;
}

/* No packet names both QPs, but a response repeats the PSN of its request. */
static void pair_by_psn(struct fs_decoder *d, struct fs_flow *flow, uint32_t psn)
{
	uint64_t key = fs_mix(flow->route_back + psn);
	size_t slot = key % FS_COUNT(d->unpaired);
	struct fs_flow *requester = d->unpaired[slot].flow;

	if (requester && d->unpaired[slot].key == key && !requester->peer && requester != flow &&
	    requester->state < FS_CLOSED)
		fs_flow_pair(flow, requester);
}

static void request(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	const struct fs_ib_headers *ib = &packet->ib;
	int32_t ahead = fs_rc_ahead(flow, ib->psn);

	if (!ahead && !flow->mtu && flow->read_count && !(ib->traits & FS_OP_READ) &&
	    !flow->rc.unchecked_at.frame) {
		flow->rc.unchecked_psn = ib->psn;
		flow->rc.unchecked_opcode = ib->opcode;
		flow->rc.unchecked_at = d->at;
	}
	if (!flow->peer)
		remember_unpaired(d, flow, ib->psn);
	if (ib->traits & FS_OP_READ)
		fs_flow_add_read(d, flow,
				 (struct fs_read){ .key = ib->psn,
						   .handle = ib->rkey,
						   .offset = ib->address,
						   .length = ib->dma_length });
	if (ahead < 0) {
		repeated_request(d, flow, packet);
	} else if (ahead && flow->service != FS_UC) {
		if (fs_flow_hold(d, flow, ib->psn, packet)) {
			d->marks |= FS_MARK_EARLY;
			new_request(d, flow, packet);
		} else {
			repeated_request(d, flow, packet);
		}
	} else {
		new_request(d, flow, packet);
		if (flow->held_count) {
			d->marks |= FS_MARK_LATE;
			fs_incident(d, FS_REPORT(FS_ARRIVED_LATE, flow),
				    "PSN %u came after later ones", ib->psn);
		}
		fs_rc_deliver(d, flow, ib, packet->payload);
	}
	if (flow->held_count)
		fs_flow_release(d, flow, false);
}

/* Where in a Read a response belongs, or -1 if it is not one of that Read's. */
static int64_t place_in_read(const struct fs_read *read, const struct fs_packet *packet)
{
	int64_t index = psn_after(packet->ib.psn, read->key), size = packet->payload.length;
	int64_t before_last = read->length - size;

	if (index < 0 || before_last < 0)
		return -1;
	if (!(packet->ib.traits & FS_OP_LAST))
		return index * size < before_last ? index * size : -1;
	if (!index)
		return before_last ? -1 : 0;
	return before_last % index == 0 && is_mtu(before_last / index) ? before_last : -1;
}

/* The MTU tells how many PSNs an earlier Read took, and so whether the next request had its own. */
static void check_after_read(struct fs_decoder *d, struct fs_flow *flow)
{
	struct fs_ib_headers ib = { .psn = flow->rc.unchecked_psn,
				    .opcode = flow->rc.unchecked_opcode };

	if (fs_resend_is_in_read(flow, &ib))
		report_reuse(d, flow, &ib, true, flow->rc.unchecked_at);
	flow->rc.unchecked_at.frame = 0;
}

static void read_response(struct fs_decoder *d, struct fs_flow *flow,
			  const struct fs_packet *packet)
{
	const struct fs_read *read;

	if (flow->rc.has_responded && psn_after(packet->ib.psn, flow->rc.next_response) < 0 &&
	    psn_after(packet->ib.psn, flow->rc.next_response) > -MAX_PSN_JUMP)
		retransmitted(d, flow, &packet->ib);
	else
		flow->rc.next_response = packet->ib.psn + 1;
	flow->rc.has_responded = true;
	if (flow->mtu && flow->peer && flow->peer->rc.unchecked_at.frame)
		check_after_read(d, flow->peer);
	for (uint32_t age = 0; flow->peer && (read = fs_flow_read(flow->peer, age)); age++) {
		int64_t place = place_in_read(read, packet);

		if (place >= 0) {
			fs_rpc_data(d, flow->peer, true, read->handle, read->offset + place,
				    packet->payload);
			return;
		}
	}
}

/* The flow of the RNR NAKs keeps a stall, since the requester's may not be known yet. */
static void end_stall(struct fs_decoder *d, struct fs_flow *flow, enum fs_incident how)
{
	if (!flow->rc.rnr_naks)
		return;
	fs_incident(d, FS_REPORT(how, flow->peer ? flow->peer : flow, .at = flow->rc.rnr_since),
		    "PSN %u drew %u RNR NAK%s and was %s after %.3f s", flow->rc.rnr_psn,
		    flow->rc.rnr_naks, fs_plural(flow->rc.rnr_naks),
		    how == FS_RNR_RECOVERED ? "accepted" : "still not accepted",
		    (double)(d->at.time - flow->rc.rnr_since.time) / FS_SECOND);
	flow->rc.rnr_naks = 0;
	if (how == FS_RNR_UNRECOVERED && flow->peer)
		flow->peer->stalled = true;
}

static void fatal_nak(struct fs_decoder *d, struct fs_flow *flow, const struct fs_ib_headers *ib)
{
	const struct fs_flow *requester = flow->peer;
	unsigned code = ib->syndrome & 31;
	struct fs_incident_report report = { FS_REMOTE_ERROR, flow, .cause = fs_nak_name(code) };

	if (code == FS_NAK_ACCESS)
		report = FS_REPORT(FS_ACCESS_ERROR, flow);
	if (requester && requester->rc.last_access.psn == ib->psn &&
	    requester->rc.last_access.traits) {
		const struct fs_ib_headers *refused = &requester->rc.last_access;

		fs_incident(d, report, "NAK (%s) for PSN %u, %s of %u bytes at 0x%llx, rkey 0x%08x",
			    fs_nak_name(code), ib->psn, fs_opcode_name(refused->opcode),
			    refused->traits & FS_OP_ATOMIC ? 8 : refused->dma_length,
			    (unsigned long long)refused->address, refused->rkey);
	} else {
		fs_incident(d, report, "NAK (%s) for PSN %u", fs_nak_name(code), ib->psn);
	}
	fs_flow_set_state(d, flow, FS_FAILED);
}

static void nak(struct fs_decoder *d, struct fs_flow *flow, const struct fs_ib_headers *ib)
{
	flow->naks++;
	if (ib->syndrome >> 5 == FS_AETH_RNR) {
		if (!flow->rc.rnr_naks++) {
			flow->rc.rnr_psn = ib->psn;
			flow->rc.rnr_since = d->at;
		}
	} else if (ib->syndrome >> 5 != FS_AETH_NAK) {
		d->packet.malformed = "reserved AETH syndrome";
	} else if ((ib->syndrome & 31) != FS_NAK_SEQUENCE) {
		fatal_nak(d, flow, ib);
	} else if (!flow->rc.rnr_naks) {
		fs_incident(d, FS_REPORT(FS_SEQUENCE_NAK, flow), "NAK: PSN %u did not arrive",
			    ib->psn);
	}
}

/* Whether the response is a NAK for a request that did arrive. */
static bool is_refusal(const struct fs_packet *packet)
{
	return fs_packet_is_nak(packet) &&
	       packet->ib.syndrome != (FS_AETH_NAK << 5 | FS_NAK_SEQUENCE);
}

static void response(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	uint32_t next = (packet->ib.psn + !fs_packet_is_nak(packet)) & FS_PSN_MASK;
	struct fs_flow *requester;
	bool fits;

	fs_one_way_note_answer(d, flow);
	if (!flow->peer)
		pair_by_psn(d, flow, packet->ib.psn);
	requester = flow->peer;
	fits = requester && abs(fs_rc_ahead(requester, next)) < MAX_PSN_JUMP;
	if ((fits || fs_flow_is_unanswered(flow)) && psn_after(next, flow->rc.rnr_psn) > 0)
		end_stall(d, flow, FS_RNR_RECOVERED);
	if (fits) {
		requester->rc.retries = 0;
		if (psn_after(next, requester->rc.retry_psn) > 0 || is_refusal(packet))
			requester->rc.resends = 0;
		fs_flow_acknowledge(d, requester, next);
	}
	if (fs_packet_is_nak(packet))
		nak(d, flow, &packet->ib);
	else if (packet->ib.traits & FS_OP_READ_DATA)
		read_response(d, flow, packet);
}

/* A connection whose REP was not captured lacks the server's QP, which its first packet gives. */
static struct fs_flow *just_connected(struct fs_decoder *d, const struct fs_packet *packet)
{
	fs_id index =
		fs_map_get(&d->flow_by_route, fs_route_hash(&packet->source, &packet->destination));
	struct fs_flow *flow = index == FS_NONE ? NULL : d->flows[index];

	if (flow && flow->id == FS_NONE && flow->role == FS_CLIENT && flow->peer &&
	    flow->peer->id != FS_NONE && flow->state == FS_ESTABLISHED &&
	    flow->service == packet->ib.opcode >> 5)
		return flow;
	return NULL;
}

static struct fs_flow *find_flow(struct fs_decoder *d, const struct fs_packet *packet)
{
	const struct fs_ib_headers *ib = &packet->ib;
	struct fs_flow *flow =
		fs_flow_find(d, &packet->source, &packet->destination, ib->qp, false);
	bool is_request = !(ib->traits & FS_OP_RESPONSE);

	if (flow && is_request && flow->started && abs(fs_rc_ahead(flow, ib->psn)) > MAX_PSN_JUMP) {
		if (flow->packets)
			flow = NULL;
		else
			flow->started = false;
	}
	if (!flow && (flow = just_connected(d, packet) ?: fs_flow_add(d, packet, false)))
		fs_flow_name(d, flow, ib->qp);
	if (flow && is_request && !flow->started) {
		flow->started = true;
		flow->expected = ib->psn;
	}
	return flow;
}

void fs_rc_packet(struct fs_decoder *d, const struct fs_packet *packet)
{
	struct fs_flow *flow = find_flow(d, packet);

	if (!flow || fs_flow_receive(d, flow, packet))
		return;
	flow->service = packet->ib.opcode >> 5;
	if (flow->state == FS_ACCEPTED) /* traffic stands in for a lost RTU */
		fs_flow_set_state(d, flow, FS_ESTABLISHED);
	if (!(packet->ib.traits & FS_OP_LAST) && is_mtu(packet->payload.length)) {
		flow->mtu = packet->payload.length;
		if (flow->peer)
			flow->peer->mtu = flow->mtu;
	}
	if (packet->ib.traits & (FS_OP_RETH | FS_OP_ATOMIC))
		flow->rc.last_access = packet->ib;
	if (packet->ib.traits & FS_OP_RESPONSE)
		response(d, flow, packet);
	else
		request(d, flow, packet);
}

static void judge_retries(struct fs_decoder *d, struct fs_flow *flow)
{
	bool went_on = fs_flow_is_unanswered(flow) && flow->rc.sent_new;

	if (flow->rc.resends < FS_DEAD_PEER_RETRIES || went_on || fs_flow_hears_more(d, flow))
		return;
	if (fs_resend_blame_mtu(d, flow, flow->rc.retry_size, flow->rc.resends)) {
		flow->stalled = true;
	} else if (flow->rc.retries >= FS_DEAD_PEER_RETRIES) {
		flow->stalled = true;
		fs_incident(d, FS_REPORT(FS_NEVER_ACKNOWLEDGED, flow),
			    "PSN %u was resent %u times and never acknowledged", flow->rc.retry_psn,
			    flow->rc.retries);
	}
}

void fs_rc_settle(struct fs_decoder *d, struct fs_flow *flow)
{
	int32_t unseen = flow->has_acknowledged ? fs_rc_ahead(flow, flow->acknowledged) : 0;

	if (unseen > 0)
		skip_to(d, flow, flow->acknowledged, unseen);
	end_stall(d, flow, FS_RNR_UNRECOVERED);
	judge_retries(d, flow);
	flow->rc.resends = 0;
	flow->rc.retries = 0;
}

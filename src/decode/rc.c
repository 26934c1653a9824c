#include "decode/rc.h"

#include <stdlib.h>

#include "decode/decoder.h"

enum { PSN_MASK = 0xffffff, MIN_MTU = 256, MAX_MTU = 4096 };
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
	return (psn + (length ? (length - 1) / mtu + 1 : 1)) & PSN_MASK;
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
static void deliver_write(struct fs_decoder *d, struct fs_flow *flow, const struct fs_transport *ib,
			  struct fs_payload payload)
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
	offset = (uint64_t)((ib->psn - write->key) & PSN_MASK) * flow->mtu;
	if (write->kind != FS_OP_WRITE || (!flow->mtu && ib->psn != write->key))
		return;
	if (offset + payload.length <= write->length)
		fs_rpc_data(d, flow, false, write->handle, write->offset + offset, payload);
	if (ib->traits & FS_OP_LAST)
		write->kind = 0;
}

void fs_rc_deliver(struct fs_decoder *d, struct fs_flow *flow, const struct fs_transport *ib,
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
	flow->expected = (ib->psn + 1) & PSN_MASK;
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

static void retransmitted(struct fs_decoder *d, struct fs_flow *flow, const struct fs_transport *ib)
{
	d->marks |= FS_MARK_RETRANSMITTED;
	flow->retransmitted++;
	if (is_stalled(flow)) /* the stall is the finding */
		return;
	fs_incident(d, FS_REPORT(FS_RETRANSMITTED, flow), "%s, PSN %u, seen again",
		    fs_opcode_name(ib->opcode), ib->psn);
	if (ib->traits & FS_OP_RESPONSE)
		return;
	if (!flow->rc.retries)
		flow->rc.retry_psn = ib->psn;
	flow->rc.retries += ib->psn == flow->rc.retry_psn;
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
	const struct fs_transport *ib = &packet->ib;
	int32_t ahead = fs_rc_ahead(flow, ib->psn);

	if (!flow->peer)
		remember_unpaired(d, flow, ib->psn);
	if (ib->traits & FS_OP_READ)
		fs_flow_add_read(d, flow,
				 (struct fs_read){ .key = ib->psn,
						   .handle = ib->rkey,
						   .offset = ib->address,
						   .length = ib->dma_length });
	if (ahead < 0) {
		retransmitted(d, flow, ib);
	} else if (ahead && flow->service != FS_UC) {
		if (fs_flow_hold(d, flow, ib->psn, packet))
			d->marks |= FS_MARK_EARLY;
		else
			retransmitted(d, flow, ib);
	} else {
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
}

static void fatal_nak(struct fs_decoder *d, struct fs_flow *flow, const struct fs_transport *ib)
{
	const struct fs_flow *requester = flow->peer;
	unsigned code = ib->syndrome & 31;
	struct fs_incident_report report = { FS_REMOTE_ERROR, flow, .cause = fs_nak_name(code) };

	if (code == FS_NAK_ACCESS)
		report = FS_REPORT(FS_ACCESS_ERROR, flow);
	if (requester && requester->rc.last_access.psn == ib->psn &&
	    requester->rc.last_access.traits) {
		const struct fs_transport *refused = &requester->rc.last_access;

		fs_incident(d, report, "NAK (%s) for PSN %u, %s of %u bytes at 0x%llx, rkey 0x%08x",
			    fs_nak_name(code), ib->psn, fs_opcode_name(refused->opcode),
			    refused->traits & FS_OP_ATOMIC ? 8 : refused->dma_length,
			    (unsigned long long)refused->address, refused->rkey);
	} else {
		fs_incident(d, report, "NAK (%s) for PSN %u", fs_nak_name(code), ib->psn);
	}
	fs_flow_set_state(d, flow, FS_FAILED);
}

static void nak(struct fs_decoder *d, struct fs_flow *flow, const struct fs_transport *ib)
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

static void response(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	uint32_t next = (packet->ib.psn + !fs_packet_is_nak(packet)) & PSN_MASK;
	struct fs_flow *requester;

	if (!flow->peer)
		pair_by_psn(d, flow, packet->ib.psn);
	requester = flow->peer;
	if (requester && abs(fs_rc_ahead(requester, next)) < MAX_PSN_JUMP) {
		requester->rc.retries = 0;
		if (psn_after(next, flow->rc.rnr_psn) > 0)
			end_stall(d, flow, FS_RNR_RECOVERED);
		fs_flow_acknowledge(d, requester, next);
	}
	if (fs_packet_is_nak(packet))
		nak(d, flow, &packet->ib);
	else if (packet->ib.traits & FS_OP_READ_DATA)
		read_response(d, flow, packet);
}

static struct fs_flow *find_flow(struct fs_decoder *d, const struct fs_packet *packet)
{
	const struct fs_transport *ib = &packet->ib;
	struct fs_flow *flow =
		fs_flow_find(d, &packet->source, &packet->destination, ib->qp, false);
	bool is_request = !(ib->traits & FS_OP_RESPONSE);

	if (flow && is_request && flow->started && abs(fs_rc_ahead(flow, ib->psn)) > MAX_PSN_JUMP) {
		if (flow->packets)
			flow = NULL;
		else
			flow->started = false;
	}
	if (!flow && (flow = fs_flow_add(d, packet, false)))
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

void fs_rc_settle(struct fs_decoder *d, struct fs_flow *flow)
{
	int32_t unseen = flow->has_acknowledged ? fs_rc_ahead(flow, flow->acknowledged) : 0;

	if (unseen > 0)
		skip_to(d, flow, flow->acknowledged, unseen);
	end_stall(d, flow, FS_RNR_UNRECOVERED);
	if (flow->rc.retries >= FS_DEAD_PEER_RETRIES)
		fs_incident(d, FS_REPORT(FS_NEVER_ACKNOWLEDGED, flow),
			    "PSN %u was resent %u times and never acknowledged", flow->rc.retry_psn,
			    flow->rc.retries);
	flow->rc.retries = 0;
}

/* TCP, as far as iWARP needs it: which connections are iWARP, and their bytes in order. */
#include "decode/iwarp.h"

#include <stdlib.h>

#include "decode/decoder.h"
#include "decode/mpa.h"
#include "decode/one_way.h"

enum { MAX_WINDOW = 1 << 30 };
/* TCP's shortest retransmission timeout on Linux. Probes and fast retransmissions come sooner. */
enum { MIN_TIMEOUT_NS = 200000000 };
/* Without IPv4 IDs, a gap that stays open this long is taken for loss, not reordering. */
enum { REORDER_WINDOW_NS = 20000000 };

static struct fs_flow *add_direction(struct fs_decoder *d, const struct fs_packet *packet,
				     bool backwards)
{
	struct fs_mpa_stream *stream = calloc(1, sizeof(*stream));
	struct fs_flow *flow = stream ? fs_flow_add(d, packet, backwards) : NULL;

	if (flow)
		flow->mpa = stream;
	else
		free(stream);
	d->budget.out_of_memory |= !stream;
	return flow;
}

static struct fs_flow *open_connection(struct fs_decoder *d, const struct fs_packet *packet,
				       enum fs_role role)
{
	uint32_t from = packet->source_port, to = packet->destination_port;
	struct fs_flow *flow = add_direction(d, packet, false);
	struct fs_flow *back = flow ? add_direction(d, packet, true) : NULL;

	if (!back)
		return NULL;
	if (role) {
		flow->state = FS_REQUESTED;
	} else if (from == FS_NFS_RDMA_PORT || to == FS_NFS_RDMA_PORT) {
		role = to == FS_NFS_RDMA_PORT ? FS_CLIENT : FS_SERVER;
		flow->carries_rpc = true;
	}
	if (role) {
		flow->role = role;
		back->role = role == FS_CLIENT ? FS_SERVER : FS_CLIENT;
		flow->port = back->port = role == FS_CLIENT ? to : from;
	}
	fs_flow_pair(flow, back);
	fs_flow_name(d, flow, from << 16 | to);
	fs_flow_name(d, back, to << 16 | from);
	return flow;
}

/* Other TCP traffic costs no state. Only on NFS's port is a bare SYN known to be iWARP. */
static struct fs_flow *find_flow(struct fs_decoder *d, const struct fs_packet *packet)
{
	uint32_t ports = (uint32_t)packet->source_port << 16 | packet->destination_port;
	struct fs_flow *flow = fs_flow_find(d, &packet->source, &packet->destination, ports, true);
	bool opens = (packet->tcp.flags & (FS_TCP_SYN | FS_TCP_ACK)) == FS_TCP_SYN;
	int handshake;

	if (flow && !(opens && packet->tcp.sequence + 1 != flow->mpa->first_sequence))
		return flow;
	if (flow) {
		fs_flow_set_state(d, flow, FS_CLOSED);
		fs_flow_forget(d, flow);
		fs_flow_forget(d, flow->peer);
	}
	if (opens && packet->destination_port == FS_NFS_RDMA_PORT)
		return open_connection(d, packet, FS_CLIENT);
	handshake = fs_mpa_handshake(packet->payload);
	if (handshake)
		return open_connection(d, packet, handshake == 1 ? FS_CLIENT : FS_SERVER);
	return fs_mpa_recognise(packet->payload) ? open_connection(d, packet, FS_ROLE_UNKNOWN)
						 : NULL;
}

static void skip(struct fs_decoder *d, struct fs_flow *flow, uint32_t size)
{
	fs_incident(d, FS_REPORT(FS_NOT_CAPTURED, flow), "%u bytes of the TCP stream are missing",
		    size);
	fs_flow_note_gap(flow);
	flow->expected += size;
	fs_mpa_feed(d, flow, (struct fs_payload){ .length = size });
}

void fs_iwarp_deliver(struct fs_decoder *d, struct fs_flow *flow, uint32_t sequence,
		      struct fs_payload payload)
{
	int64_t ahead = fs_flow_ahead(flow, sequence);
	uint32_t old = ahead < 0 ? FS_MIN(-ahead, payload.length) : 0;

	if (ahead > 0)
		skip(d, flow, ahead);
	payload.data += FS_MIN(old, payload.captured);
	payload.captured -= FS_MIN(old, payload.captured);
	payload.length -= old;
	flow->expected += payload.length;
	fs_mpa_feed(d, flow, payload);
}

/* Tells loss from reordering, for a segment that lies behind the furthest one. */
static void judge_old_segment(struct fs_decoder *d, struct fs_flow *flow,
			      const struct fs_packet *packet, bool seen)
{
	struct fs_mpa_stream *s = flow->mpa;
	int64_t delay = d->at.time - s->highest_time;
	enum fs_incident kind;

	if (seen) {
		/* Linux resends at once when reordering looks like loss; that harms nothing. */
		kind = delay < MIN_TIMEOUT_NS && s->needless < s->reordered ? FS_TCP_REPEATED
									    : FS_RETRANSMITTED;
		s->needless += kind == FS_TCP_REPEATED;
		d->marks |= FS_MARK_RETRANSMITTED;
		flow->retransmitted++;
		s->retries += delay >= MIN_TIMEOUT_NS;
		s->retry_size = packet->payload.length;
	} else {
		bool resent = flow->ip_id_varies ? (int16_t)(packet->ip_id - s->highest_id) > 0
						 : delay > REORDER_WINDOW_NS;

		kind = resent ? FS_ARRIVED_LATE : FS_TCP_REORDERED;
		s->reordered += !resent;
		d->marks |= FS_MARK_LATE;
	}
	fs_incident(d, FS_REPORT(kind, flow), "%u bytes at sequence number %u %s",
		    packet->payload.length, packet->tcp.sequence,
		    seen ? "seen again" : "came after later ones");
}

static void take_data(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	struct fs_mpa_stream *s = flow->mpa;
	uint32_t start = packet->tcp.sequence, end = start + packet->payload.length;
	int32_t ahead = fs_flow_ahead(flow, start);
	bool is_new = fs_flow_ahead(flow, end) > 0;

	if (ahead > MAX_WINDOW || ahead < -MAX_WINDOW) {
		d->packet.malformed = "the sequence number lies outside any TCP window";
		return;
	}
	if (ahead == -1 && packet->payload.length == 1) /* a keep-alive */
		return;
	if (ahead > 0)
		is_new = fs_flow_hold(d, flow, start, packet);
	if (!is_new || (int32_t)(end - s->highest) <= 0) {
		judge_old_segment(d, flow, packet, !is_new);
	} else {
		d->marks |= ahead > 0 ? FS_MARK_EARLY : 0;
		s->highest = end;
		s->highest_id = packet->ip_id;
		s->highest_time = d->at.time;
		fs_resend_note_size(flow, start, packet->payload.length);
		/* After a timeout, TCP sends new data only once the old is acknowledged. */
		s->retries = 0;
	}
	if (ahead <= 0 && is_new)
		fs_iwarp_deliver(d, flow, start, packet->payload);
	fs_flow_release(d, flow, false);
}

static void take_end(struct fs_decoder *d, struct fs_flow *flow, bool reset)
{
	flow->mpa->finished = true;
	if (flow->state == FS_REQUESTED && flow->role == FS_SERVER && !flow->gaps) {
		fs_incident(d,
			    FS_REPORT(FS_CONNECT_REJECTED, flow,
				      .cause = flow->packets > 1 ? "closed before the MPA reply"
								 : "nothing listens on that port"),
			    "TCP %s from port %u", reset ? "reset" : "FIN", flow->port);
		fs_flow_set_state(d, flow, FS_REJECTED);
	}
	if (flow->state == FS_REQUESTED && flow->role == FS_CLIENT && !flow->peer->gaps)
		fs_connect_settle(d, flow);
	fs_flow_set_state(d, flow,
			  reset || flow->peer->mpa->finished ? FS_CLOSED : FS_DISCONNECTING);
}

void fs_iwarp_packet(struct fs_decoder *d, struct fs_packet *packet)
{
	struct fs_flow *flow = find_flow(d, packet);
	bool syn = packet->tcp.flags & FS_TCP_SYN;

	if (!flow)
		return;
	packet->protocol = FS_IWARP;
	if (fs_flow_receive(d, flow, packet))
		return;
	flow->setup_tries += syn || (!flow->setup_tries && flow->state == FS_REQUESTED);
	if (!flow->started && (syn || packet->payload.length)) {
		flow->started = true;
		flow->expected = packet->tcp.sequence + syn;
		flow->mpa->highest = flow->mpa->first_sequence = flow->expected;
		if (syn)
			flow->mpa->phase = FS_MPA_HANDSHAKE;
	}
	flow->peer->mpa->retries = 0;
	/* The client's ACK shows that its SYN was answered, even where the answer was not captured.
	 */
	if (flow->role == FS_CLIENT && flow->state == FS_REQUESTED && !syn &&
	    packet->tcp.flags & FS_TCP_ACK && fs_flow_is_unanswered(flow))
		flow->setup_tries = 1;
	if (packet->tcp.flags & FS_TCP_ACK)
		fs_flow_acknowledge(d, flow->peer, packet->tcp.ack);
	if (packet->payload.length && !syn)
		take_data(d, flow, packet);
	if (packet->tcp.flags & (FS_TCP_FIN | FS_TCP_RST))
		take_end(d, flow, packet->tcp.flags & FS_TCP_RST);
}

void fs_iwarp_settle(struct fs_decoder *d, struct fs_flow *flow)
{
	/* A FIN takes one sequence number. */
	if (flow->has_acknowledged && fs_flow_ahead(flow, flow->acknowledged) > 1)
		skip(d, flow, fs_flow_ahead(flow, flow->acknowledged) - flow->mpa->finished);
	if (flow->mpa->retries >= FS_DEAD_PEER_RETRIES) {
		flow->stalled = true;
		if (!fs_resend_blame_mtu(d, flow, flow->mpa->retry_size, flow->mpa->retries))
			fs_incident(d, FS_REPORT(FS_NEVER_ACKNOWLEDGED, flow),
				    "%u TCP retransmissions were never acknowledged",
				    flow->mpa->retries);
	}
	flow->mpa->retries = 0;
}

const char *fs_rdmap_name(enum fs_rdmap_opcode opcode)
{
	static const char *const names[] = {
		"Write",
		"Read Request",
		"Read Response",
		"Send",
		"Send with Invalidate",
		"Send with Solicited Event",
		"Send with Solicited Event and Invalidate",
		"Terminate",
		"Immediate Data",
		"Immediate Data with Solicited Event",
		"Atomic Request",
		"Atomic Response",
	};

	return names[opcode];
}

/* RFC 5040 section 4.8, RFC 5041 section 7.2 and RFC 5044 section 8. */
const char *fs_terminate_cause(uint16_t terminate)
{
	static const struct {
		uint16_t value;
		const char *words;
	} causes[] = {
		{ 0x0100, "invalid STag" },
		{ 0x0101, "base or bounds violation" },
		{ 0x0102, "access rights violation" },
		{ 0x0103, "STag not of this stream" },
		{ 0x0104, "tagged offset wraps" },
		{ 0x0109, "STag cannot be invalidated" },
		{ 0x0205, "invalid RDMAP version" },
		{ 0x0206, "unexpected opcode" },
		{ 0x0207, "catastrophic error in this stream" },
		{ 0x0208, "catastrophic error in the adapter" },
		{ 0x0209, "STag cannot be invalidated" },
		{ 0x1100, "invalid STag" },
		{ 0x1101, "base or bounds violation" },
		{ 0x1102, "STag not of this stream" },
		{ 0x1103, "tagged offset wraps" },
		{ 0x1104, "invalid DDP version" },
		{ 0x1201, "invalid queue number" },
		{ 0x1202, "no receive posted" },
		{ 0x1203, "MSN out of range" },
		{ 0x1204, "invalid message offset" },
		{ 0x1205, "message too long for the receive buffer" },
		{ 0x1206, "invalid DDP version" },
		{ 0x2001, "TCP connection lost" },
		{ 0x2002, "MPA CRC error" },
		{ 0x2003, "MPA marker and length disagree" },
		{ 0x2004, "invalid MPA request or reply" },
	};

	for (size_t i = 0; i < FS_COUNT(causes); i++)
		if (causes[i].value == terminate)
			return causes[i].words;
	return terminate & 0x0f00 ? "unspecified error" : "local catastrophic error";
}

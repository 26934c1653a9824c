#include "decode/connect.h"

#include "decode/cm.h"
#include "decode/cm_reject.h"
#include "decode/decoder.h"
#include "decode/one_way.h"
#include "wire/ib_mad.h"

enum { REJECT_TIMEOUT = 4 };

void fs_connect_private_data(struct fs_flow *flow, struct fs_payload data)
{
	struct fs_rpcrdma_private sizes;

	if (fs_rpcrdma_private_decode(&sizes, data.data, data.captured))
		flow->inline_limit = sizes.receive_size;
	if (flow->inline_limit || flow->port == FS_NFS_RDMA_PORT)
		flow->carries_rpc = flow->peer->carries_rpc = true;
}

void fs_connect_established(struct fs_decoder *d, struct fs_flow *flow)
{
	uint32_t tries = FS_MAX(flow->setup_tries, flow->peer->setup_tries);

	if (flow->state != FS_REQUESTED && flow->state != FS_ACCEPTED)
		return;
	if (tries > 1)
		fs_incident(d, FS_REPORT(FS_SETUP_REPEATED, flow), "connected at try %u", tries);
	fs_flow_set_state(d, flow, FS_ESTABLISHED);
}

static void time_out(struct fs_decoder *d, struct fs_flow *client, enum fs_incident kind)
{
	bool accepted = client->state == FS_ACCEPTED;
	uint32_t tries = accepted ? client->peer->setup_tries : client->setup_tries;

	fs_incident(d, FS_REPORT(kind, client, .at = client->first),
		    "port %u: the %s was sent %u time%s and not answered in %.3f s", client->port,
		    accepted ? "server's reply" : "request", tries, fs_plural(tries),
		    (double)(d->at.time - client->first.time) / FS_SECOND);
	if (kind == FS_CONNECT_TIMEOUT)
		fs_flow_set_state(d, client, FS_TIMED_OUT);
}

void fs_connect_settle(struct fs_decoder *d, struct fs_flow *flow)
{
	bool repeated, stuck;

	if (flow->role != FS_CLIENT || (flow->state != FS_REQUESTED && flow->state != FS_ACCEPTED))
		return;
	repeated = flow->setup_tries > 1 || flow->peer->setup_tries > 1;
	/* A client that does not repeat its request has had an answer. */
	if (!repeated && fs_flow_is_one_way(d, flow))
		return;
	stuck = repeated || d->at.time - flow->first.time > 5 * FS_SECOND;
	time_out(d, flow, stuck ? FS_CONNECT_TIMEOUT : FS_CONNECT_PENDING);
}

/* The flow that leaves the host which chose this communication ID. */
static struct fs_flow *find_by_id(struct fs_decoder *d, uint64_t route, uint32_t id)
{
	fs_id index = fs_map_get(&d->flow_by_cm_id, route + id);

	return index == FS_NONE ? NULL : d->flows[index];
}

static void name_by_id(struct fs_decoder *d, struct fs_flow *flow, uint32_t id)
{
	if (fs_map_put(&d->flow_by_cm_id, flow->route + id, flow->index))
		d->budget.out_of_memory = true;
}

/* A REQ or REP gives its sender's QP, and the PSN with which the other side starts (12.7.31). */
static void take_parameters(struct fs_decoder *d, struct fs_flow *flow,
			    const struct fs_cm_message *message)
{
	name_by_id(d, flow, fs_cm_get(message, FS_CM_AT_LOCAL_ID));
	if (fs_cm_has_at(message, FS_CM_AT_QPN) && flow->service != FS_UD)
		fs_flow_name(d, flow->peer, fs_cm_get(message, FS_CM_AT_QPN));
	if (message->type != FS_CM_SIDR_REQ && fs_cm_has_at(message, FS_CM_AT_PSN) &&
	    !flow->peer->started) {
		flow->peer->started = true;
		flow->peer->expected = fs_cm_get(message, FS_CM_AT_PSN);
	}
	fs_connect_private_data(flow, message->private_data);
}

static struct fs_flow *open_connection(struct fs_decoder *d, const struct fs_packet *packet,
				       const struct fs_cm_message *message)
{
	struct fs_flow *client = fs_flow_add(d, packet, false);
	struct fs_flow *server = client ? fs_flow_add(d, packet, true) : NULL;

	if (!server)
		return NULL;
	client->state = FS_REQUESTED;
	client->role = FS_CLIENT;
	server->role = FS_SERVER;
	client->port = server->port = message->port;
	if (message->type == FS_CM_REQ) {
		client->service = server->service = fs_cm_get(message, FS_CM_AT_TRANSPORT);
		if (fs_cm_words(&message->fields[FS_CM_AT_MTU], fs_cm_get(message, FS_CM_AT_MTU)))
			client->mtu = 128 << fs_cm_get(message, FS_CM_AT_MTU);
	}
	fs_flow_pair(client, server);
	take_parameters(d, client, message);
	return client;
}

static void reject(struct fs_decoder *d, struct fs_flow *flow, const struct fs_cm_message *message,
		   unsigned field)
{
	unsigned reason = fs_cm_get(message, field);
	const char *words = fs_cm_words(&message->fields[field], reason);
	struct fs_incident_report report = { FS_CONNECT_REJECTED, flow };

	if (flow && flow->state >= FS_CLOSED)
		return;
	if (message->type == FS_CM_REJ && reason == REJECT_TIMEOUT && flow && flow->role &&
	    flow->peer) {
		time_out(d, flow->role == FS_CLIENT ? flow : flow->peer, FS_CONNECT_TIMEOUT);
		return;
	}
	report.cause = words ? words : "unknown reason";
	if (message->type == FS_CM_REJ)
		report.action = fs_cm_reject_advice(reason);
	if (!fs_cm_has_at(message, field))
		fs_incident(d, report, "the %s's reason was not captured", message->name);
	else if (flow && flow->port)
		fs_incident(d, report, "%s reason %u, for port %u", message->name, reason,
			    flow->port);
	else
		fs_incident(d, report, "%s reason %u", message->name, reason);
	if (flow)
		fs_flow_set_state(d, flow, FS_REJECTED);
}

static struct fs_flow *find_connection(struct fs_decoder *d, const struct fs_packet *packet,
				       const struct fs_cm_message *message)
{
	uint64_t route = fs_route_hash(&packet->source, &packet->destination);
	uint64_t back = fs_route_hash(&packet->destination, &packet->source);
	struct fs_flow *flow = NULL, *other;

	if (message->type != FS_CM_SIDR_REP)
		flow = find_by_id(d, route, fs_cm_get(message, FS_CM_AT_LOCAL_ID));
	if (message->type == FS_CM_REQ || message->type == FS_CM_SIDR_REQ) {
		/* An ID comes into use again once its connection is over. */
		if (flow && flow->role == FS_CLIENT && flow->state < FS_DISCONNECTING)
			return flow;
		return open_connection(d, packet, message);
	}
	other = find_by_id(d, back,
			   fs_cm_get(message, message->type == FS_CM_SIDR_REP
						      ? FS_CM_AT_LOCAL_ID
						      : FS_CM_AT_REMOTE_ID));
	if (other && other->peer)
		return other->peer;
	if (!flow && message->type == FS_CM_DREQ && fs_cm_has_at(message, FS_CM_AT_QPN)) {
		flow = fs_flow_find(d, &packet->source, &packet->destination,
				    fs_cm_get(message, FS_CM_AT_QPN), false);
		if (flow)
			name_by_id(d, flow, fs_cm_get(message, FS_CM_AT_LOCAL_ID));
	}
	return flow;
}

static void advance(struct fs_decoder *d, struct fs_flow *flow, const struct fs_cm_message *message)
{
	switch (message->type) {
	case FS_CM_REQ:
	case FS_CM_SIDR_REQ:
		flow->setup_tries++;
		break;
	case FS_CM_REP:
		flow->setup_tries++;
		if (flow->state == FS_REQUESTED && flow->role == FS_SERVER) {
			take_parameters(d, flow, message);
			fs_flow_set_state(d, flow, FS_ACCEPTED);
		}
		break;
	case FS_CM_SIDR_REP:
		if (flow->service == FS_UD && message->captured >= 11)
			flow->peer->id = fs_cm_get(message, FS_CM_AT_QPN);
		/* fall through */
	case FS_CM_RTU:
		fs_one_way_note_answer(d, flow);
		if (flow->peer)
			fs_connect_established(d, flow);
		break;
	case FS_CM_DREQ:
		fs_flow_set_state(d, flow, FS_DISCONNECTING);
		break;
	case FS_CM_DREP:
		fs_flow_set_state(d, flow, FS_CLOSED);
		break;
	default:
		break;
	}
}

void fs_connect_packet(struct fs_decoder *d, const struct fs_packet *packet)
{
	struct fs_cm_message message;
	struct fs_flow *flow;

	if (!fs_cm_parse(&message, packet))
		return;
	if (packet->payload.length < FS_MAD_SIZE) {
		d->packet.malformed = "a CM message shorter than 256 bytes";
		return;
	}
	if (message.captured < 8)
		return;
	flow = find_connection(d, packet, &message);
	if (!flow)
		fs_one_way_note_stray(d, packet);
	else if (fs_flow_receive(d, flow, packet))
		return;
	if (message.type == FS_CM_REJ)
		reject(d, flow, &message, FS_CM_AT_REJ_REASON);
	else if (message.type == FS_CM_SIDR_REP && fs_cm_get(&message, FS_CM_AT_SIDR_STATUS))
		reject(d, flow, &message, FS_CM_AT_SIDR_STATUS);
	else if (flow)
		advance(d, flow, &message);
}

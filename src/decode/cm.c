#include "decode/cm.h"

#include "decode/decoder.h"
#include "decode/dump.h"

enum { MAD_HEADER = 24, BODY_SIZE = 232, CLASS_CM = 7, IP_HEADER = 36, REJECT_TIMEOUT = 4 };

/* The fields that the state machine reads come first, in this order. */
enum { LOCAL_ID, REMOTE_ID, QPN, PSN, MTU, TRANSPORT };
enum { REJ_REASON = 2, SIDR_STATUS = 1, SERVICE_ID = 1 };

#define BITS(byte, bit, width)            \
	{                                 \
		(byte) * 8 + (bit), width \
	}
#define BOTH_IDS                                       \
	{ "local_id", BITS(0, 0, 32), FS_CM_HEX },     \
	{                                              \
		"remote_id", BITS(4, 0, 32), FS_CM_HEX \
	}
/* clang-format off */
#define PATH(name, at)							\
	{ name "_local_lid", BITS(at, 0, 16) },				\
	{ name "_remote_lid", BITS((at) + 2, 0, 16) },			\
	{ name "_local_gid", BITS((at) + 4, 0, 128), FS_CM_GID },	\
	{ name "_remote_gid", BITS((at) + 20, 0, 128), FS_CM_GID },	\
	{ name "_flow_label", BITS((at) + 36, 0, 20), FS_CM_HEX }
#define REQ_PATH(name, at)						\
	PATH(name, at),							\
	{ name "_rate", BITS((at) + 39, 2, 6) },			\
	{ name "_traffic_class", BITS((at) + 40, 0, 8) },		\
	{ name "_hop_limit", BITS((at) + 41, 0, 8) },			\
	{ name "_sl", BITS((at) + 42, 0, 4) },				\
	{ name "_subnet_local", BITS((at) + 42, 4, 1) },		\
	{ name "_ack_timeout", BITS((at) + 43, 0, 5) }
/* clang-format on */

static const struct fs_cm_field req_fields[] = {
	{ "local_id", BITS(0, 0, 32), FS_CM_HEX },
	{ "service_id", BITS(8, 0, 64), FS_CM_HEX },
	{ "local_qp", BITS(32, 0, 24), FS_CM_HEX, true },
	{ "starting_psn", BITS(44, 0, 24), FS_CM_NUMBER, true },
	{ "mtu", BITS(50, 0, 4), FS_CM_MTU, true },
	{ "transport", BITS(43, 5, 2) },
	{ "ca_guid", BITS(16, 0, 64), FS_CM_HEX },
	{ "qkey", BITS(28, 0, 32), FS_CM_HEX },
	{ "responder_resources", BITS(35, 0, 8) },
	{ "initiator_depth", BITS(39, 0, 8) },
	{ "remote_response_timeout", BITS(43, 0, 5) },
	{ "flow_control", BITS(43, 7, 1) },
	{ "local_response_timeout", BITS(47, 0, 5) },
	{ "retry_count", BITS(47, 5, 3) },
	{ "pkey", BITS(48, 0, 16), FS_CM_HEX },
	{ "rnr_retry_count", BITS(50, 5, 3) },
	{ "max_cm_retries", BITS(51, 0, 4) },
	{ "srq", BITS(51, 4, 1) },
	{ "extended_transport", BITS(51, 5, 3) },
	REQ_PATH("primary", 52),
	REQ_PATH("alternate", 96),
	{ 0 },
};
static const struct fs_cm_field mra_fields[] = {
	BOTH_IDS,
	{ "message", BITS(8, 0, 2) },
	{ "service_timeout", BITS(9, 0, 5), FS_CM_NUMBER, true },
	{ 0 },
};
static const struct fs_cm_field rej_fields[] = {
	BOTH_IDS,
	{ "reason", BITS(10, 0, 16), FS_CM_REASON, true },
	{ "message", BITS(8, 0, 2) },
	{ "info_length", BITS(9, 0, 7) },
	{ 0 },
};
static const struct fs_cm_field rep_fields[] = {
	BOTH_IDS,
	{ "local_qp", BITS(12, 0, 24), FS_CM_HEX, true },
	{ "starting_psn", BITS(20, 0, 24), FS_CM_NUMBER, true },
	{ "qkey", BITS(8, 0, 32), FS_CM_HEX },
	{ "responder_resources", BITS(24, 0, 8) },
	{ "initiator_depth", BITS(25, 0, 8) },
	{ "target_ack_delay", BITS(26, 0, 5) },
	{ "failover", BITS(26, 5, 2) },
	{ "flow_control", BITS(26, 7, 1) },
	{ "rnr_retry_count", BITS(27, 0, 3) },
	{ "srq", BITS(27, 3, 1) },
	{ "ca_guid", BITS(28, 0, 64), FS_CM_HEX },
	{ 0 },
};
static const struct fs_cm_field id_fields[] = { BOTH_IDS, { 0 } };
static const struct fs_cm_field dreq_fields[] = {
	BOTH_IDS,
	{ "remote_qp", BITS(8, 0, 24), FS_CM_HEX, true },
	{ 0 },
};
static const struct fs_cm_field sidr_req_fields[] = {
	{ "request_id", BITS(0, 0, 32), FS_CM_HEX },
	{ "service_id", BITS(8, 0, 64), FS_CM_HEX },
	{ "pkey", BITS(4, 0, 16), FS_CM_HEX },
	{ 0 },
};
static const struct fs_cm_field sidr_rep_fields[] = {
	{ "request_id", BITS(0, 0, 32), FS_CM_HEX },
	{ "status", BITS(4, 0, 8), FS_CM_SIDR_STATUS, true },
	{ "qp", BITS(8, 0, 24), FS_CM_HEX, true },
	{ "service_id", BITS(12, 0, 64), FS_CM_HEX },
	{ "qkey", BITS(20, 0, 32), FS_CM_HEX },
	{ 0 },
};
static const struct fs_cm_field lap_fields[] = {
	BOTH_IDS,
	{ "remote_qp", BITS(12, 0, 24), FS_CM_HEX, true },
	PATH("alternate", 20),
	{ 0 },
};
static const struct fs_cm_field apr_fields[] = {
	BOTH_IDS,
	{ "status", BITS(9, 0, 8), FS_CM_NUMBER, true },
	{ 0 },
};

static const struct {
	const char *name;
	const struct fs_cm_field *fields;
	size_t private_offset;
} layouts[] = {
	{ "REQ", req_fields, 140 },
	{ "MRA", mra_fields, 10 },
	{ "REJ", rej_fields, 84 },
	{ "REP", rep_fields, 36 },
	{ "RTU", id_fields, 8 },
	{ "DREQ", dreq_fields, 12 },
	{ "DREP", id_fields, 8 },
	{ "SIDR_REQ", sidr_req_fields, 16 },
	{ "SIDR_REP", sidr_rep_fields, 96 },
	{ "LAP", lap_fields, 64 },
	{ "APR", apr_fields, 84 },
};

static bool has(const struct fs_cm_message *message, unsigned field)
{
	return fs_cm_has(message, &message->fields[field]);
}

static uint64_t get(const struct fs_cm_message *message, unsigned field)
{
	return has(message, field) ? fs_bits_get(message->body, message->fields[field].bits) : 0;
}

static void parse_ip_service(struct fs_cm_message *message)
{
	const uint8_t *h = message->private_data.data;

	if (get(message, SERVICE_ID) >> 24 != 1)
		return;
	message->port = get(message, SERVICE_ID);
	if (message->private_data.captured < IP_HEADER)
		return;
	message->has_ip = true;
	message->source_port = h[2] << 8 | h[3];
	if (h[1] >> 4 == 4) {
		message->source_ip = fs_address_of_ipv4(h + 16);
		message->destination_ip = fs_address_of_ipv4(h + 32);
	} else {
		memcpy(message->source_ip.bytes, h + 4, 16);
		memcpy(message->destination_ip.bytes, h + 20, 16);
	}
	message->private_data.data += IP_HEADER;
	message->private_data.captured -= IP_HEADER;
	message->private_data.length -= IP_HEADER;
}

bool fs_cm_parse(struct fs_cm_message *message, const struct fs_packet *packet)
{
	const uint8_t *mad = packet->payload.data;
	size_t offset;

	if (!(packet->ib.traits & FS_OP_DETH) || packet->ib.qp != 1 ||
	    packet->payload.captured < MAD_HEADER || mad[1] != CLASS_CM || mad[16] ||
	    mad[17] < FS_CM_REQ || mad[17] > FS_CM_APR)
		return false;
	*message = (struct fs_cm_message){
		.type = mad[17],
		.name = layouts[mad[17] - FS_CM_REQ].name,
		.fields = layouts[mad[17] - FS_CM_REQ].fields,
		.body = mad + MAD_HEADER,
		.captured = FS_MIN(packet->payload.captured - MAD_HEADER, BODY_SIZE),
	};
	offset = layouts[message->type - FS_CM_REQ].private_offset;
	if (offset < message->captured)
		message->private_data =
			(struct fs_payload){ message->body + offset, message->captured - offset,
					     BODY_SIZE - offset };
	if (message->type == FS_CM_REQ || message->type == FS_CM_SIDR_REQ)
		parse_ip_service(message);
	return true;
}

const char *fs_cm_words(const struct fs_cm_field *field, uint64_t value)
{
	static const char *const mtus[] = { NULL, "256", "512", "1024", "2048", "4096" };
	static const char *const statuses[] = { "success",
						"service ID not supported",
						"rejected by the service",
						"no QP available",
						"redirect",
						"unsupported class version" };

	if (field->format == FS_CM_MTU)
		return value < FS_COUNT(mtus) ? mtus[value] : NULL;
	if (field->format == FS_CM_SIDR_STATUS)
		return value < FS_COUNT(statuses) ? statuses[value] : NULL;
	return field->format == FS_CM_REASON ? fs_cm_reject_reason(value) : NULL;
}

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
	bool stuck;

	if (flow->role != FS_CLIENT || (flow->state != FS_REQUESTED && flow->state != FS_ACCEPTED))
		return;
	stuck = flow->setup_tries > 1 || flow->peer->setup_tries > 1 ||
		d->at.time - flow->first.time > 5 * FS_SECOND;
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
		d->budget.exceeded = true;
}

/* A REQ or REP gives its sender's QP, and the PSN with which the other side starts (12.7.31). */
static void take_parameters(struct fs_decoder *d, struct fs_flow *flow,
			    const struct fs_cm_message *message)
{
	name_by_id(d, flow, get(message, LOCAL_ID));
	if (has(message, QPN) && flow->service != FS_UD)
		fs_flow_name(d, flow->peer, get(message, QPN));
	if (message->type != FS_CM_SIDR_REQ && has(message, PSN) && !flow->peer->started) {
		flow->peer->started = true;
		flow->peer->expected = get(message, PSN);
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
		client->service = server->service = get(message, TRANSPORT);
		if (fs_cm_words(&req_fields[MTU], get(message, MTU)))
			client->mtu = 128 << get(message, MTU);
	}
	fs_flow_pair(client, server);
	take_parameters(d, client, message);
	return client;
}

static void reject(struct fs_decoder *d, struct fs_flow *flow, const struct fs_cm_message *message,
		   unsigned field)
{
	unsigned reason = get(message, field);
	const char *words = fs_cm_words(&message->fields[field], reason);
	struct fs_incident_report report = { FS_CONNECT_REJECTED, flow };

	if (flow && flow->state >= FS_CLOSED)
		return;
	if (message->type == FS_CM_REJ && reason == REJECT_TIMEOUT && flow) {
		time_out(d, flow->role == FS_CLIENT ? flow : flow->peer, FS_CONNECT_TIMEOUT);
		return;
	}
	report.cause = words ? words : "unknown reason";
	if (message->type == FS_CM_REJ)
		report.action = fs_cm_reject_advice(reason);
	if (!has(message, field))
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
		flow = find_by_id(d, route, get(message, LOCAL_ID));
	if (message->type == FS_CM_REQ || message->type == FS_CM_SIDR_REQ) {
		/* An ID comes into use again once its connection is over. */
		if (flow && flow->role == FS_CLIENT && flow->state < FS_DISCONNECTING)
			return flow;
		return open_connection(d, packet, message);
	}
	other = find_by_id(d, back,
			   get(message, message->type == FS_CM_SIDR_REP ? LOCAL_ID : REMOTE_ID));
	if (other && other->peer)
		return other->peer;
	if (!flow && message->type == FS_CM_DREQ && has(message, QPN)) {
		flow = fs_flow_find(d, &packet->source, &packet->destination, get(message, QPN),
				    false);
		if (flow)
			name_by_id(d, flow, get(message, LOCAL_ID));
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
			flow->peer->id = get(message, QPN);
		/* fall through */
	case FS_CM_RTU:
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

void fs_cm_packet(struct fs_decoder *d, const struct fs_packet *packet)
{
	struct fs_cm_message message;
	struct fs_flow *flow;

	if (!fs_cm_parse(&message, packet))
		return;
	if (packet->payload.length < MAD_HEADER + BODY_SIZE) {
		d->packet.malformed = "a CM message shorter than 256 bytes";
		return;
	}
	if (message.captured < 8)
		return;
	flow = find_connection(d, packet, &message);
	if (flow && fs_flow_receive(d, flow, packet))
		return;
	if (message.type == FS_CM_REJ)
		reject(d, flow, &message, REJ_REASON);
	else if (message.type == FS_CM_SIDR_REP && get(&message, SIDR_STATUS))
		reject(d, flow, &message, SIDR_STATUS);
	else if (flow)
		advance(d, flow, &message);
}

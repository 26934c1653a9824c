#include "decode/cm.h"

#include "decode/cm_reject.h"
#include "wire/ib_mad.h"

enum { BODY_SIZE = FS_MAD_SIZE - FS_MAD_HEADER, IP_HEADER = 36 };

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

static void parse_ip_service(struct fs_cm_message *message)
{
	const uint8_t *h = message->private_data.data;

	if (fs_cm_get(message, FS_CM_AT_SERVICE_ID) >> 24 != 1)
		return;
	message->port = fs_cm_get(message, FS_CM_AT_SERVICE_ID);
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
	    packet->payload.captured < FS_MAD_HEADER || mad[1] != FS_CLASS_CM || mad[16] ||
	    mad[17] < FS_CM_REQ || mad[17] > FS_CM_APR)
		return false;
	*message = (struct fs_cm_message){
		.type = mad[17],
		.name = layouts[mad[17] - FS_CM_REQ].name,
		.fields = layouts[mad[17] - FS_CM_REQ].fields,
		.body = mad + FS_MAD_HEADER,
		.captured = FS_MIN(packet->payload.captured - FS_MAD_HEADER, BODY_SIZE),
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

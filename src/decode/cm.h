/* The layouts of the InfiniBand communication manager's messages (volume 1, 12.6). */
#pragma once

#include "decode/packet.h"
#include "wire/bits.h"

enum fs_cm_type {
	FS_CM_REQ = 0x10,
	FS_CM_MRA,
	FS_CM_REJ,
	FS_CM_REP,
	FS_CM_RTU,
	FS_CM_DREQ,
	FS_CM_DREP,
	FS_CM_SIDR_REQ,
	FS_CM_SIDR_REP,
	FS_CM_LAP,
	FS_CM_APR,
};

enum fs_cm_format {
	FS_CM_NUMBER,
	FS_CM_HEX,
	FS_CM_GID,
	FS_CM_MTU,
	FS_CM_REASON,
	FS_CM_SIDR_STATUS
};

struct fs_cm_field {
	const char *name;
	struct fs_bits bits; /* from the end of the MAD header */
	enum fs_cm_format format;
	bool brief; /* shown in the packet's line */
};

struct fs_cm_message {
	enum fs_cm_type type;
	const char *name;
	const struct fs_cm_field *fields; /* up to one with no name */
	const uint8_t *body;
	size_t captured;
	struct fs_payload private_data;
	/* From a request in the RDMA IP service (annex A11); `port` is 0 otherwise. */
	uint16_t port, source_port;
	bool has_ip;
	struct fs_address source_ip, destination_ip;
};

/* False if the packet is no CM message. */
bool fs_cm_parse(struct fs_cm_message *message, const struct fs_packet *packet);

static inline bool fs_cm_has(const struct fs_cm_message *message, const struct fs_cm_field *field)
{
	return (size_t)field->bits.offset + field->bits.width <= message->captured * 8;
}

/* Where the fields that make and end connections stand in `fields`, in the types that have them. */
enum {
	FS_CM_AT_LOCAL_ID,
	FS_CM_AT_REMOTE_ID,
	FS_CM_AT_QPN,
	FS_CM_AT_PSN,
	FS_CM_AT_MTU,
	FS_CM_AT_TRANSPORT
};
enum { FS_CM_AT_REJ_REASON = 2, FS_CM_AT_SIDR_STATUS = 1, FS_CM_AT_SERVICE_ID = 1 };

static inline bool fs_cm_has_at(const struct fs_cm_message *message, unsigned at)
{
	return fs_cm_has(message, &message->fields[at]);
}

/* 0 if the field was not captured. */
static inline uint64_t fs_cm_get(const struct fs_cm_message *message, unsigned at)
{
	return fs_cm_has_at(message, at) ? fs_bits_get(message->body, message->fields[at].bits) : 0;
}

/* A field's value in words, or NULL if it has none. */
const char *fs_cm_words(const struct fs_cm_field *field, uint64_t value);

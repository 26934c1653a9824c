/* One frame taken apart, down to the InfiniBand transport headers or TCP. No state is kept. */
#pragma once

#include "decode/address.h"
#include "decode/capture.h"

enum fs_protocol { FS_NOT_RDMA, FS_NATIVE_IB, FS_ROCE_V1, FS_ROCE_V2, FS_TCP, FS_IWARP };

/* The top three bits of an opcode. */
enum fs_service { FS_RC, FS_UC, FS_RD, FS_UD, FS_CNP, FS_XRC };

/* What an opcode does, where it stands in its message, and the headers that follow the BTH. */
enum fs_opcode_trait {
	FS_OP_SEND = 1 << 0,
	FS_OP_WRITE = 1 << 1,
	FS_OP_READ = 1 << 2,
	FS_OP_READ_DATA = 1 << 3,
	FS_OP_RESPONSE = 1 << 4,
	FS_OP_FIRST = 1 << 5,
	FS_OP_LAST = 1 << 6,
	FS_OP_DETH = 1 << 7,
	FS_OP_XRCETH = 1 << 8,
	FS_OP_FETH = 1 << 9,
	FS_OP_RETH = 1 << 10,
	FS_OP_ATOMIC = 1 << 11,
	FS_OP_AETH = 1 << 12,
	FS_OP_ATOMIC_ACK = 1 << 13,
	FS_OP_IMMEDIATE = 1 << 14,
	FS_OP_IETH = 1 << 15,
};

/* The top three bits of an AETH syndrome, and the codes of a NAK. */
enum { FS_AETH_ACK, FS_AETH_RNR, FS_AETH_NAK = 3 };
enum { FS_NAK_SEQUENCE, FS_NAK_INVALID_REQUEST, FS_NAK_ACCESS, FS_NAK_OPERATIONAL };

enum { FS_TCP_FIN = 1, FS_TCP_SYN = 2, FS_TCP_RST = 4, FS_TCP_ACK = 16 };
enum { FS_ECN_CONGESTED = 3 };

/* Bytes of which a short snap length may have kept only the first. */
struct fs_payload {
	const uint8_t *data;
	uint32_t captured, length;
};

struct fs_ib_headers {
	uint64_t address, swap_or_add, compare, original;
	uint32_t qp, psn, rkey, dma_length, msn, qkey, source_qp, srq, flush;
	uint32_t immediate; /* or the key to invalidate */
	uint16_t traits, pkey;
	uint8_t opcode, pad, syndrome;
	bool solicited, migrated, ack_request, fecn, becn;
};

struct fs_packet {
	enum fs_protocol protocol;
	const char *malformed; /* why the packet is of no use, or NULL */
	bool headers_cut;      /* by the snap length: of no use either */
	bool has_addresses;
	struct fs_address source, destination;

	const uint8_t *macs;	/* destination and source, or NULL */
	const uint8_t *lrh;	/* or NULL */
	const uint8_t *network; /* the IP header or GRH, or NULL */
	const uint8_t *bth;
	uint16_t vlans[2], ethertype; /* a VLAN is the whole tag */
	uint8_t vlan_count, ip_version, traffic_class, hop_limit;
	uint16_t ip_id, source_port, destination_port;
	uint32_t flow_label;

	struct fs_ib_headers ib;
	struct {
		uint32_t sequence, ack;
		uint8_t flags;
	} tcp;
	struct fs_payload payload; /* without padding and ICRC */
	const uint8_t *icrc;	   /* NULL if not captured */
};

bool fs_packet_reads_link(int link_type);

/* The packet points into the frame. */
void fs_packet_parse(struct fs_packet *packet, const struct fs_frame *frame);

/* For a packet whose `icrc` is set. */
bool fs_packet_icrc_valid(const struct fs_packet *packet);

static inline bool fs_packet_usable(const struct fs_packet *packet)
{
	return !packet->malformed && !packet->headers_cut;
}

static inline bool fs_packet_is_nak(const struct fs_packet *packet)
{
	return packet->ib.traits & FS_OP_AETH && packet->ib.syndrome >> 5 != FS_AETH_ACK;
}

const char *fs_protocol_name(enum fs_protocol protocol);
const char *fs_service_name(enum fs_service service);
/* Without the service: "Send First". */
const char *fs_opcode_name(uint8_t opcode);
const char *fs_nak_name(unsigned code);
unsigned fs_rnr_microseconds(unsigned code);

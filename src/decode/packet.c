#include "decode/packet.h"

#include <netinet/in.h>
#include <pcap/dlt.h>
#include <zlib.h>

#include "util/cursor.h"

enum { ETHER_IPV4 = 0x0800, ETHER_IPV6 = 0x86dd, ETHER_ROCE = 0x8915, ROCE_PORT = 4791 };
enum { LRH_SIZE = 8, GRH_SIZE = 40, BTH_SIZE = 12, ICRC_SIZE = 4, NEXT_HEADER_BTH = 0x1b };
enum { ERF_ETHERNET = 2, ERF_INFINIBAND = 21 };
enum { ONLY = FS_OP_FIRST | FS_OP_LAST, READ_DATA = FS_OP_READ_DATA | FS_OP_RESPONSE };

/* By the low five bits of the opcode (InfiniBand Architecture volume 1, 9.2.1). */
static const struct {
	const char *name;
	uint16_t traits;
} operations[32] = {
	{ "Send First", FS_OP_SEND | FS_OP_FIRST },
	{ "Send Middle", FS_OP_SEND },
	{ "Send Last", FS_OP_SEND | FS_OP_LAST },
	{ "Send Last with Immediate", FS_OP_SEND | FS_OP_LAST | FS_OP_IMMEDIATE },
	{ "Send Only", FS_OP_SEND | ONLY },
	{ "Send Only with Immediate", FS_OP_SEND | ONLY | FS_OP_IMMEDIATE },
	{ "Write First", FS_OP_WRITE | FS_OP_FIRST | FS_OP_RETH },
	{ "Write Middle", FS_OP_WRITE },
	{ "Write Last", FS_OP_WRITE | FS_OP_LAST },
	{ "Write Last with Immediate", FS_OP_WRITE | FS_OP_LAST | FS_OP_IMMEDIATE },
	{ "Write Only", FS_OP_WRITE | ONLY | FS_OP_RETH },
	{ "Write Only with Immediate", FS_OP_WRITE | ONLY | FS_OP_RETH | FS_OP_IMMEDIATE },
	{ "Read Request", FS_OP_READ | ONLY | FS_OP_RETH },
	{ "Read Response First", READ_DATA | FS_OP_FIRST | FS_OP_AETH },
	{ "Read Response Middle", READ_DATA },
	{ "Read Response Last", READ_DATA | FS_OP_LAST | FS_OP_AETH },
	{ "Read Response Only", READ_DATA | ONLY | FS_OP_AETH },
	{ "Acknowledge", FS_OP_RESPONSE | ONLY | FS_OP_AETH },
	{ "Atomic Acknowledge", FS_OP_RESPONSE | ONLY | FS_OP_AETH | FS_OP_ATOMIC_ACK },
	{ "Compare and Swap", ONLY | FS_OP_ATOMIC },
	{ "Fetch and Add", ONLY | FS_OP_ATOMIC },
	[0x16] = { "Send Last with Invalidate", FS_OP_SEND | FS_OP_LAST | FS_OP_IETH },
	[0x17] = { "Send Only with Invalidate", FS_OP_SEND | ONLY | FS_OP_IETH },
	[0x1c] = { "Flush", ONLY | FS_OP_FETH | FS_OP_RETH },
	[0x1d] = { "Atomic Write", ONLY | FS_OP_RETH },
};

/* 0 for an opcode that is not defined, and for RD, which no adapter offers. */
static uint16_t traits_of(uint8_t opcode)
{
	unsigned operation = opcode & 31, traits = operations[operation].traits;

	switch (opcode >> 5) {
	case FS_RC:
		return traits;
	case FS_UC:
		return operation <= 0x0b ? traits : 0;
	case FS_UD:
		return operation == 4 || operation == 5 ? traits | FS_OP_DETH : 0;
	case FS_CNP:
		return operation <= 1 ? ONLY : 0;
	case FS_XRC:
		return !traits || traits & FS_OP_RESPONSE ? traits : traits | FS_OP_XRCETH;
	default:
		return 0;
	}
}

/* The captured bytes that are left, and how many there were on the wire. */
struct parser {
	struct fs_packet *packet;
	struct fs_cursor bytes;
	size_t length;
};

static inline uint32_t be16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline uint32_t be32(const uint8_t *at)
{
	return be16(at) << 16 | be16(at + 2);
}

static inline uint64_t be64(const uint8_t *at)
{
	return (uint64_t)be32(at) << 32 | be32(at + 4);
}

/* The next header; or NULL, having marked the packet. */
static inline const uint8_t *take(struct parser *p, size_t size)
{
	const uint8_t *header = fs_take(&p->bytes, size);

	if (header)
		p->length -= size;
	else if (size > p->length)
		p->packet->malformed = "the packet ends inside a header";
	else
		p->packet->headers_cut = true;
	return header;
}

/* Applies a header's statement of how many bytes follow. */
static inline void limit(struct parser *p, long length)
{
	if (length < 0 || (size_t)length > p->length) {
		p->packet->malformed = "a length field disagrees with the packet's size";
		return;
	}
	p->length = length;
	p->bytes.left = FS_MIN(p->bytes.left, p->length);
}

static void parse_extended_headers(struct parser *p, struct fs_ib_headers *ib)
{
	const uint8_t *h;

	if (ib->traits & FS_OP_DETH && (h = take(p, 8))) {
		ib->qkey = be32(h);
		ib->source_qp = be32(h + 4) & 0xffffff;
	}
	if (ib->traits & FS_OP_XRCETH && (h = take(p, 4)))
		ib->srq = be32(h) & 0xffffff;
	if (ib->traits & FS_OP_FETH && (h = take(p, 4)))
		ib->flush = be32(h);
	if (ib->traits & FS_OP_RETH && (h = take(p, 16))) {
		ib->address = be64(h);
		ib->rkey = be32(h + 8);
		ib->dma_length = be32(h + 12);
	}
	if (ib->traits & FS_OP_ATOMIC && (h = take(p, 28))) {
		ib->address = be64(h);
		ib->rkey = be32(h + 8);
		ib->swap_or_add = be64(h + 12);
		ib->compare = be64(h + 20);
	}
	if (ib->traits & FS_OP_AETH && (h = take(p, 4))) {
		ib->syndrome = h[0];
		ib->msn = be32(h) & 0xffffff;
	}
	if (ib->traits & FS_OP_ATOMIC_ACK && (h = take(p, 8)))
		ib->original = be64(h);
	if (ib->traits & (FS_OP_IMMEDIATE | FS_OP_IETH) && (h = take(p, 4)))
		ib->immediate = be32(h);
}

static void parse_transport(struct parser *p, enum fs_protocol protocol)
{
	struct fs_packet *packet = p->packet;
	struct fs_ib_headers *ib = &packet->ib;
	const uint8_t *h;

	packet->protocol = protocol;
	if (packet->malformed || !(h = take(p, BTH_SIZE)))
		return;
	packet->bth = h;
	ib->opcode = h[0];
	ib->traits = traits_of(h[0]);
	ib->solicited = h[1] & 0x80;
	ib->migrated = h[1] & 0x40;
	ib->pad = h[1] >> 4 & 3;
	ib->pkey = be16(h + 2);
	ib->fecn = h[4] & 0x80;
	ib->becn = h[4] & 0x40;
	ib->qp = be32(h + 4) & 0xffffff;
	ib->ack_request = h[8] & 0x80;
	ib->psn = be32(h + 8) & 0xffffff;
	if (!ib->traits)
		packet->malformed = "unknown opcode";
	else if (h[1] & 15)
		packet->malformed = "unknown transport header version";
	else
		parse_extended_headers(p, ib);
	if (!fs_packet_usable(packet))
		return;
	if (p->length < (size_t)ib->pad + ICRC_SIZE) {
		packet->malformed = "no room for the padding and ICRC";
		return;
	}
	packet->payload.data = p->bytes.at;
	packet->payload.length = p->length - ib->pad - ICRC_SIZE;
	packet->payload.captured = FS_MIN(packet->payload.length, p->bytes.left);
	if (p->bytes.left == p->length)
		packet->icrc = p->bytes.at + p->length - ICRC_SIZE;
}

static void parse_tcp(struct parser *p)
{
	struct fs_packet *packet = p->packet;
	const uint8_t *h = take(p, 20);
	size_t size = h ? (h[12] >> 4) * 4 : 0;

	if (!h)
		return;
	packet->protocol = FS_TCP;
	packet->source_port = be16(h);
	packet->destination_port = be16(h + 2);
	packet->tcp.sequence = be32(h + 4);
	packet->tcp.ack = be32(h + 8);
	packet->tcp.flags = h[13];
	if (size < 20 || size - 20 > p->length) {
		packet->malformed = "bad TCP header length";
		return;
	}
	fs_take(&p->bytes, FS_MIN(size - 20, p->bytes.left));
	packet->payload =
		(struct fs_payload){ p->bytes.at, p->bytes.left, p->length - (size - 20) };
}

static void parse_above_ip(struct parser *p, unsigned protocol)
{
	const uint8_t *h;

	if (protocol == IPPROTO_TCP) {
		parse_tcp(p);
	} else if (protocol == IPPROTO_UDP && (h = take(p, 8))) {
		p->packet->source_port = be16(h);
		p->packet->destination_port = be16(h + 2);
		if (p->packet->destination_port != ROCE_PORT)
			return;
		limit(p, (long)be16(h + 4) - 8);
		parse_transport(p, FS_ROCE_V2);
	}
}

static void parse_ipv4(struct parser *p)
{
	struct fs_packet *packet = p->packet;
	const uint8_t *h = take(p, 20);
	long size = h ? (h[0] & 15) * 4 : 0;

	if (!h)
		return;
	if (h[0] >> 4 != 4 || size < 20) {
		packet->malformed = "bad IPv4 header";
		return;
	}
	packet->network = h;
	packet->ip_version = 4;
	packet->traffic_class = h[1];
	packet->ip_id = be16(h + 4);
	packet->hop_limit = h[8];
	packet->source = fs_address_of_ipv4(h + 12);
	packet->destination = fs_address_of_ipv4(h + 16);
	packet->has_addresses = true;
	if (!take(p, size - 20))
		return;
	/* A segment that the adapter has yet to split may state no length. */
	if (be16(h + 2) || h[9] != IPPROTO_TCP)
		limit(p, be16(h + 2) - size);
	if (!(be16(h + 6) & 0x3fff)) /* RDMA never fragments */
		parse_above_ip(p, h[9]);
}

/* An IPv6 header or a GRH, which is laid out alike. Returns the next header's number, or -1. */
static int parse_global_header(struct parser *p)
{
	struct fs_packet *packet = p->packet;
	const uint8_t *h = take(p, GRH_SIZE);

	if (!h)
		return -1;
	if (h[0] >> 4 != 6) {
		packet->malformed = "bad IPv6 header or GRH";
		return -1;
	}
	packet->network = h;
	packet->ip_version = 6;
	packet->traffic_class = be16(h) >> 4;
	packet->flow_label = be32(h) & 0xfffff;
	packet->hop_limit = h[7];
	if (!packet->lrh) {
		memcpy(packet->source.bytes, h + 8, 16);
		memcpy(packet->destination.bytes, h + 24, 16);
		packet->has_addresses = true;
	}
	if (be16(h + 4) || h[6] == IPPROTO_UDP)
		limit(p, be16(h + 4));
	return h[6];
}

static void parse_ipv6(struct parser *p)
{
	int next = parse_global_header(p);

	while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
		const uint8_t *h = take(p, 8);

		next = h && take(p, h[1] * 8) ? h[0] : -1;
	}
	parse_above_ip(p, next);
}

static void parse_grh(struct parser *p, enum fs_protocol protocol)
{
	int next = parse_global_header(p);

	p->packet->protocol = protocol;
	if (next == NEXT_HEADER_BTH)
		parse_transport(p, protocol);
	else if (next >= 0)
		p->packet->malformed = "the GRH is not followed by a BTH";
}

static void parse_infiniband(struct parser *p)
{
	enum { NEXT_BTH = 2, NEXT_GRH = 3 };
	struct fs_packet *packet = p->packet;
	const uint8_t *h = take(p, LRH_SIZE);

	if (!h)
		return;
	packet->lrh = h;
	packet->destination = fs_address_of_lid(be16(h + 2));
	packet->source = fs_address_of_lid(be16(h + 6));
	packet->has_addresses = true;
	limit(p, (long)(be16(h + 4) & 0x7ff) * 4 - LRH_SIZE);
	if ((h[1] & 3) == NEXT_GRH)
		parse_grh(p, FS_NATIVE_IB);
	else if ((h[1] & 3) == NEXT_BTH)
		parse_transport(p, FS_NATIVE_IB);
}

static void parse_ethertype(struct parser *p, unsigned type)
{
	struct fs_packet *packet = p->packet;

	while (type == 0x8100 || type == 0x88a8 || type == 0x9100) {
		const uint8_t *tag = take(p, 4);

		if (!tag)
			return;
		if (packet->vlan_count < FS_COUNT(packet->vlans))
			packet->vlans[packet->vlan_count++] = be16(tag);
		type = be16(tag + 2);
	}
	packet->ethertype = type;
	if (type == ETHER_IPV4)
		parse_ipv4(p);
	else if (type == ETHER_IPV6)
		parse_ipv6(p);
	else if (type == ETHER_ROCE)
		parse_grh(p, FS_ROCE_V1);
}

static void parse_link(struct parser *p, size_t size, size_t type_offset)
{
	const uint8_t *h = take(p, size);

	if (h)
		parse_ethertype(p, be16(h + type_offset));
}

static void parse_ethernet(struct parser *p)
{
	if (p->bytes.left >= 14)
		p->packet->macs = p->bytes.at;
	parse_link(p, 14, 12);
}

static void parse_erf(struct parser *p)
{
	const uint8_t *h = take(p, 16), *extension = h ? h + 8 : NULL;
	unsigned type = h ? h[8] & 0x7f : 0;

	while (extension && *extension & 0x80)
		extension = take(p, 8);
	if (!extension || (type == ERF_ETHERNET && !take(p, 2)))
		return;
	p->length = FS_MAX(p->length, be16(h + 14));
	if (type == ERF_INFINIBAND)
		parse_infiniband(p);
	else if (type == ERF_ETHERNET)
		parse_ethernet(p);
}

bool fs_packet_reads_link(int link_type)
{
	return link_type == DLT_EN10MB || link_type == DLT_LINUX_SLL ||
	       link_type == DLT_LINUX_SLL2 || link_type == DLT_RAW || link_type == DLT_ERF ||
	       link_type == DLT_INFINIBAND;
}

void fs_packet_parse(struct fs_packet *packet, const struct fs_frame *frame)
{
	static const struct fs_packet empty;
	struct parser p = { packet, { frame->data, frame->captured }, frame->length };

	*packet = empty;
	switch (frame->link_type) {
	case DLT_EN10MB:
		parse_ethernet(&p);
		break;
	case DLT_LINUX_SLL:
		parse_link(&p, 16, 14);
		break;
	case DLT_LINUX_SLL2:
		parse_link(&p, 20, 0);
		break;
	case DLT_RAW:
		parse_ethertype(&p, frame->captured && *frame->data >> 4 == 6 ? ETHER_IPV6
									      : ETHER_IPV4);
		break;
	case DLT_ERF:
		parse_erf(&p);
		break;
	default:
		parse_infiniband(&p);
	}
}

/* Fields that switches and routers may change count as ones (7.8.1; annex A17.3.3 for RoCE v2). */
bool fs_packet_icrc_valid(const struct fs_packet *packet)
{
	uint8_t lrh[LRH_SIZE], network[GRH_SIZE], bth[BTH_SIZE];
	struct fs_cursor stored = { packet->icrc, ICRC_SIZE };
	uLong crc;

	memset(lrh, 0xff, sizeof(lrh));
	if (!packet->network) {
		memcpy(lrh, packet->lrh, sizeof(lrh));
		lrh[0] |= 0xf0;
	}
	crc = crc32(0, lrh, sizeof(lrh));
	if (packet->network) {
		size_t fixed = packet->ip_version == 4 ? 20 : GRH_SIZE;
		const uint8_t *rest = packet->network + fixed;

		memcpy(network, packet->network, fixed);
		if (packet->ip_version == 4) {
			network[1] = network[8] = network[10] = network[11] = 0xff;
		} else {
			network[0] |= 0x0f;
			network[1] = network[2] = network[3] = network[7] = 0xff;
		}
		crc = crc32(crc, network, fixed);
		if (packet->protocol == FS_ROCE_V2) {
			crc = crc32(crc, rest, packet->bth - 2 - rest);
			crc = crc32(crc, (const uint8_t *)"\xff\xff", 2); /* the UDP checksum */
		}
	}
	memcpy(bth, packet->bth, sizeof(bth));
	bth[4] = 0xff;
	crc = crc32(crc, bth, sizeof(bth));
	crc = crc32(crc, packet->bth + BTH_SIZE, packet->icrc - packet->bth - BTH_SIZE);
	return crc == fs_take_le(&stored, ICRC_SIZE);
}

const char *fs_protocol_name(enum fs_protocol protocol)
{
	static const char *const names[] = { "other", "IB", "RoCEv1", "RoCEv2", "TCP", "iWARP" };

	return names[protocol];
}

const char *fs_service_name(enum fs_service service)
{
	static const char *const names[] = { "RC", "UC", "RD", "UD", "CNP", "XRC" };

	return service < FS_COUNT(names) ? names[service] : "vendor";
}

const char *fs_opcode_name(uint8_t opcode)
{
	if (!traits_of(opcode))
		return "unknown";
	return opcode >> 5 == FS_CNP ? "Congestion Notification" : operations[opcode & 31].name;
}

const char *fs_nak_name(unsigned code)
{
	static const char *const names[] = { "PSN sequence error", "invalid request",
					     "remote access error", "remote operational error",
					     "invalid RD request" };

	return code < FS_COUNT(names) ? names[code] : "reserved code";
}

/* 9.7.5.2.8: 10, 20, 30, 40, 60, 80, 120 ... microseconds, and 0 is the longest. */
unsigned fs_rnr_microseconds(unsigned code)
{
	code = code ? code : 32;
	return code == 1 ? 10 : (code & 1 ? 30 : 20) << (code / 2 - 1);
}

#include "decode/packet_fields.h"

#include <stdio.h>

#include "decode/management.h"
#include "wire/bits.h"

static void mac_field(struct fs_fields *f, const char *key, const uint8_t *mac)
{
	char text[18];

	snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	fs_fields_string(f, key, text);
}

static void link_fields(struct fs_fields *f, const struct fs_packet *packet)
{
	static const struct {
		const char *name;
		struct fs_bits bits;
	} lrh[] = { { "vl", { 0, 4 } },	    { "version", { 4, 4 } },	  { "sl", { 8, 4 } },
		    { "dlid", { 16, 16 } }, { "next_header", { 14, 2 } }, { "slid", { 48, 16 } },
		    { "words", { 37, 11 } } };

	if (packet->macs) {
		fs_fields_begin(f, "ethernet");
		mac_field(f, "source", packet->macs + 6);
		mac_field(f, "destination", packet->macs);
		fs_fields_code(f, "type", packet->ethertype);
		fs_fields_end(f);
	}
	for (unsigned i = 0; i < packet->vlan_count; i++) {
		fs_fields_begin(f, i ? "inner_vlan" : "vlan");
		fs_fields_number(f, "id", packet->vlans[i] & 0xfff);
		fs_fields_number(f, "priority", packet->vlans[i] >> 13);
		fs_fields_end(f);
	}
	if (packet->lrh) {
		fs_fields_begin(f, "lrh");
		for (size_t i = 0; i < FS_COUNT(lrh); i++)
			fs_fields_number(f, lrh[i].name, fs_bits_get(packet->lrh, lrh[i].bits));
		fs_fields_end(f);
	}
}

static void network_fields(struct fs_fields *f, const struct fs_packet *packet)
{
	static const char *const ecn[] = { "Not-ECT", "ECT(1)", "ECT(0)", "CE" };
	bool is_grh = packet->protocol == FS_NATIVE_IB || packet->protocol == FS_ROCE_V1;
	struct fs_address source = packet->source, destination = packet->destination;

	if (is_grh) {
		memcpy(source.bytes, packet->network + 8, 16);
		memcpy(destination.bytes, packet->network + 24, 16);
	}
	fs_fields_begin(f, is_grh ? "grh" : "ip");
	fs_fields_number(f, "version", packet->ip_version);
	fs_fields_address(f, "source", &source);
	fs_fields_address(f, "destination", &destination);
	if (is_grh) {
		fs_fields_number(f, "traffic_class", packet->traffic_class);
	} else {
		fs_fields_number(f, "dscp", packet->traffic_class >> 2);
		fs_fields_string(f, "ecn", ecn[packet->traffic_class & 3]);
	}
	fs_fields_number(f, "hop_limit", packet->hop_limit);
	if (packet->ip_version == 4)
		fs_fields_number(f, "id", packet->ip_id);
	else
		fs_fields_code(f, "flow_label", packet->flow_label);
	fs_fields_end(f);
}

static void port_fields(struct fs_fields *f, const struct fs_packet *packet)
{
	fs_fields_begin(f, packet->protocol >= FS_TCP ? "tcp" : "udp");
	fs_fields_number(f, "source_port", packet->source_port);
	fs_fields_number(f, "destination_port", packet->destination_port);
	if (packet->protocol >= FS_TCP) {
		fs_fields_number(f, "sequence", packet->tcp.sequence);
		fs_fields_number(f, "ack", packet->tcp.ack);
		fs_fields_code(f, "flags", packet->tcp.flags);
	}
	fs_fields_end(f);
}

static void bth_fields(struct fs_fields *f, const struct fs_ib_headers *ib)
{
	fs_fields_begin(f, "bth");
	fs_fields_code(f, "opcode", ib->opcode);
	fs_fields_string(f, "service", fs_service_name(ib->opcode >> 5));
	fs_fields_string(f, "operation", fs_opcode_name(ib->opcode));
	fs_fields_code(f, "qp", ib->qp);
	fs_fields_number(f, "psn", ib->psn);
	fs_fields_code(f, "pkey", ib->pkey);
	fs_fields_number(f, "pad", ib->pad);
	fs_fields_flag(f, "ack_request", ib->ack_request);
	fs_fields_flag(f, "solicited", ib->solicited);
	fs_fields_flag(f, "migrated", ib->migrated);
	fs_fields_flag(f, "fecn", ib->fecn);
	fs_fields_flag(f, "becn", ib->becn);
	fs_fields_end(f);
}

static void aeth_fields(struct fs_fields *f, const struct fs_ib_headers *ib)
{
	static const char *const kinds[8] = { "ACK", "RNR NAK", NULL, "NAK" };
	unsigned kind = ib->syndrome >> 5, code = ib->syndrome & 31;

	fs_fields_begin(f, "aeth");
	fs_fields_code(f, "syndrome", ib->syndrome);
	fs_fields_string(f, "kind", kinds[kind] ? kinds[kind] : "reserved");
	if (kind == FS_AETH_ACK)
		fs_fields_number(f, "credit_code", code);
	if (kind == FS_AETH_RNR)
		fs_fields_number(f, "wait_microseconds", fs_rnr_microseconds(code));
	if (kind == FS_AETH_NAK)
		fs_fields_string(f, "error", fs_nak_name(code));
	fs_fields_number(f, "msn", ib->msn);
	if (ib->traits & FS_OP_ATOMIC_ACK)
		fs_fields_hex(f, "original", ib->original, 16);
	fs_fields_end(f);
}

static void single_field(struct fs_fields *f, const char *header, const char *key, uint32_t value)
{
	fs_fields_begin(f, header);
	fs_fields_hex(f, key, value, 8);
	fs_fields_end(f);
}

static void extended_fields(struct fs_fields *f, const struct fs_ib_headers *ib)
{
	if (ib->traits & FS_OP_DETH) {
		fs_fields_begin(f, "deth");
		fs_fields_hex(f, "qkey", ib->qkey, 8);
		fs_fields_code(f, "source_qp", ib->source_qp);
		fs_fields_end(f);
	}
	if (ib->traits & FS_OP_XRCETH)
		single_field(f, "xrceth", "srq", ib->srq);
	if (ib->traits & FS_OP_FETH)
		single_field(f, "feth", "control", ib->flush);
	if (ib->traits & (FS_OP_RETH | FS_OP_ATOMIC)) {
		fs_fields_begin(f, ib->traits & FS_OP_RETH ? "reth" : "atomic");
		fs_fields_hex(f, "address", ib->address, 16);
		fs_fields_hex(f, "rkey", ib->rkey, 8);
		if (ib->traits & FS_OP_RETH) {
			fs_fields_number(f, "length", ib->dma_length);
		} else {
			fs_fields_hex(f, "swap_or_add", ib->swap_or_add, 16);
			fs_fields_hex(f, "compare", ib->compare, 16);
		}
		fs_fields_end(f);
	}
	if (ib->traits & FS_OP_AETH)
		aeth_fields(f, ib);
	if (ib->traits & FS_OP_IMMEDIATE)
		single_field(f, "immediate", "data", ib->immediate);
	if (ib->traits & FS_OP_IETH)
		single_field(f, "ieth", "rkey", ib->immediate);
}

void fs_packet_fields(struct fs_fields *f, const struct fs_packet *packet)
{
	link_fields(f, packet);
	if (packet->network)
		network_fields(f, packet);
	if (packet->source_port || packet->destination_port)
		port_fields(f, packet);
	if (!packet->bth)
		return;
	bth_fields(f, &packet->ib);
	if (!packet->payload.data)
		return;
	extended_fields(f, &packet->ib);
	if (fs_management_present(packet))
		fs_management_fields(f, packet);
	if (packet->icrc)
		single_field(f, "icrc", "value",
			     fs_bits_get(packet->icrc, (struct fs_bits){ 0, 32 }));
}

void fs_mpa_fields(struct fs_fields *f, const struct fs_mpa_frame *frame)
{
	fs_fields_begin(f, "mpa");
	fs_fields_string(f, "type", frame->reply ? "MPA Reply" : "MPA Request");
	fs_fields_number(f, "revision", frame->revision);
	fs_fields_flag(f, "markers", frame->markers);
	fs_fields_flag(f, "crc", frame->crc);
	fs_fields_flag(f, "rejected", frame->rejected);
	fs_private_data_fields(f, frame->private_data);
	fs_fields_end(f);
}

void fs_ddp_fields(struct fs_fields *f, const struct fs_ddp *ddp)
{
	fs_fields_begin(f, "ddp");
	fs_fields_string(f, "type", fs_rdmap_name(ddp->opcode));
	fs_fields_number(f, "opcode", ddp->opcode);
	fs_fields_flag(f, "tagged", ddp->tagged);
	fs_fields_flag(f, "last", ddp->last);
	fs_fields_number(f, "length", ddp->length);
	if (ddp->tagged) {
		fs_fields_hex(f, "stag", ddp->stag, 8);
		fs_fields_hex(f, "tagged_offset", ddp->offset, 16);
	} else {
		fs_fields_number(f, "queue", ddp->queue);
		fs_fields_number(f, "msn", ddp->msn);
		fs_fields_number(f, "message_offset", ddp->offset);
	}
	if (fs_rdmap_invalidates(ddp->opcode))
		fs_fields_hex(f, "invalidate_stag", ddp->stag, 8);
	if (ddp->opcode == FS_RDMAP_READ_REQUEST) {
		fs_fields_hex(f, "source_stag", ddp->read.handle, 8);
		fs_fields_hex(f, "source_offset", ddp->read.offset, 16);
		fs_fields_number(f, "read_length", ddp->read.length);
		fs_fields_hex(f, "sink_stag", ddp->read.key, 8);
		fs_fields_hex(f, "sink_offset", ddp->read.sink_offset, 16);
	}
	if (ddp->opcode == FS_RDMAP_TERMINATE) {
		fs_fields_code(f, "terminate", ddp->terminate);
		fs_fields_string(f, "cause", fs_terminate_cause(ddp->terminate));
	}
	fs_fields_end(f);
}

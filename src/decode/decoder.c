#include "decode/decoder.h"

#include <stdlib.h>

#include "decode/iwarp.h"
#include "decode/one_way.h"
#include "decode/rc.h"

void fs_decoder_init(struct fs_decoder *d)
{
	TAILQ_INIT(&d->rpcs.pending);
}

/* Returns false for a packet that its receiver would drop. */
static bool check_icrc(struct fs_decoder *d)
{
	if (!d->check_icrc || !d->packet.icrc)
		return true;
	if (fs_packet_icrc_valid(&d->packet)) {
		d->marks |= FS_MARK_GOOD_ICRC;
		return true;
	}
	d->marks |= FS_MARK_BAD_ICRC;
	fs_incident(d, FS_REPORT(FS_BAD_ICRC), "%s to qp 0x%x, PSN %u",
		    fs_opcode_name(d->packet.ib.opcode), d->packet.ib.qp, d->packet.ib.psn);
	return false;
}

static void follow(struct fs_decoder *d)
{
	struct fs_packet *packet = &d->packet;
	enum fs_service service = packet->ib.opcode >> 5;

	if (packet->protocol == FS_TCP) {
		fs_iwarp_packet(d, packet);
	} else if (packet->protocol == FS_NOT_RDMA || !check_icrc(d)) {
		return;
	} else if (service == FS_CNP) {
		fs_incident(d, FS_REPORT(FS_CONGESTION_NOTICE), "qp 0x%x of %s must slow down",
			    packet->ib.qp, fs_address_text(&packet->destination).text);
	} else if (service == FS_UD) {
		fs_connect_packet(d, packet);
	} else {
		fs_rc_packet(d, packet);
	}
	if (packet->protocol == FS_TCP || d->marks & FS_MARK_COPY)
		return;
	if (packet->ib.fecn ||
	    (packet->protocol >= FS_ROCE_V2 && (packet->traffic_class & 3) == FS_ECN_CONGESTED))
		fs_incident(d, FS_REPORT(FS_CONGESTION_MARK, d->flow), "%s",
			    packet->ib.fecn ? "FECN" : "ECN congestion experienced");
}

void fs_decoder_frame(struct fs_decoder *d, const struct fs_frame *frame)
{
	if (!d->at.frame++) {
		d->first_timestamp = frame->timestamp;
		fs_filter_set_origin(&d->filter, frame->timestamp);
	}
	d->at.time = frame->timestamp - d->first_timestamp;
	d->frame = frame;
	d->flow = NULL;
	d->marks = 0;
	d->bad_message = NULL;
	d->has_wanted_xid = false;
	fs_packet_parse(&d->packet, frame);
	if (fs_packet_usable(&d->packet))
		follow(d);
	if (d->packet.malformed)
		fs_incident(d, FS_REPORT(FS_MALFORMED_PACKET), "%s", d->packet.malformed);
	if (d->observer.packet && !d->budget.out_of_memory)
		d->observer.packet(d->observer.context);
}

void fs_decoder_finish(struct fs_decoder *d)
{
	for (uint32_t i = 0; i < d->flow_count; i++)
		fs_flow_release(d, d->flows[i], true);
	for (uint32_t i = 0; i < d->flow_count; i++) {
		fs_connect_settle(d, d->flows[i]);
		fs_flow_settle(d, d->flows[i]);
	}
	for (uint32_t i = 0; i < d->flow_count; i++)
		fs_one_way_judge(d, d->flows[i]);
}

void fs_decoder_free(struct fs_decoder *d)
{
	fs_rpc_table_free(d);
	for (uint32_t i = 0; i < d->flow_count; i++)
		fs_flow_free(d, d->flows[i]);
	free(d->flows);
	fs_map_free(&d->flow_by_key);
	fs_map_free(&d->flow_by_cm_id);
	fs_map_free(&d->flow_by_route);
	fs_map_free(&d->answering_routes);
	fs_map_free(&d->largest_by_route);
	fs_incidents_free(&d->incidents);
}

/* The default view: a line for each packet, ending with what the packet carries or completes. */
#include "decode/management.h"
#include "decode/message.h"
#include "decode/packet_fields.h"
#include "decode/view.h"

/* By bit of enum fs_mark. */
static const char *const mark_names[] = { "duplicate in the capture",
					  "retransmitted",
					  "after a gap",
					  "fills a gap",
					  "bad ICRC",
					  "ICRC ok",
					  "PSN reused" };

static inline char *decimal(char *at, const char *before, uint64_t value)
{
	return fs_line_decimal(fs_line_text(at, before), value, 0);
}

static inline char *hex(char *at, const char *before, uint64_t value, int digits)
{
	return fs_line_hex(fs_line_text(at, before), value, digits);
}

static inline char *bracketed(char *at, const char *before, const char *words)
{
	return fs_line_text(fs_line_text(fs_line_text(at, before), words), ")");
}

static bool wants_fields(const struct fs_view *view)
{
	return view->options->verbose || view->options->json;
}

/* In JSON, each of the two holds the elements of an array. */
static void clear_pending(struct fs_view *view)
{
	struct fs_fields empty = { .as_json = view->options->json };

	view->brief.used = 0;
	view->has_chunk = false;
	if (!wants_fields(view))
		return;
	view->frames = view->messages = empty;
	view->frames.json.out = &view->frame_details;
	view->messages.json.out = &view->message_details;
	if (empty.as_json) {
		fs_json_array(&view->frames.json, NULL);
		fs_json_array(&view->messages.json, NULL);
	}
	view->frame_details.used = view->message_details.used = 0;
}

static void on_mpa(void *context, const struct fs_mpa_frame *frame)
{
	struct fs_view *view = context;

	fs_out_printf(&view->brief, " | MPA %s revision %u%s%s%s",
		      frame->reply ? "Reply" : "Request", frame->revision,
		      frame->rejected ? " rejected" : "", frame->crc ? " CRC" : "",
		      frame->markers ? " markers" : "");
	fs_private_data_brief(&view->brief, frame->private_data);
	if (wants_fields(view))
		fs_mpa_fields(&view->frames, frame);
}

static void on_ddp(void *context, const struct fs_ddp *ddp)
{
	struct fs_view *view = context;
	char *at = fs_line_begin(&view->brief);

	if (!at)
		return;
	at = fs_line_text(fs_line_text(at, " | "), fs_rdmap_name(ddp->opcode));
	if (!ddp->tagged)
		at = decimal(at, " msn ", ddp->msn);
	if (ddp->opcode == FS_RDMAP_READ_REQUEST) {
		at = hex(at, " stag 0x", ddp->read.handle, 8);
		at = hex(at, " offset 0x", ddp->read.offset, 1);
		at = decimal(at, " for ", ddp->read.length);
	} else if (ddp->opcode == FS_RDMAP_TERMINATE) {
		at = bracketed(at, " (", fs_terminate_cause(ddp->terminate));
	} else {
		if (ddp->tagged || fs_rdmap_invalidates(ddp->opcode))
			at = hex(at, " stag 0x", ddp->stag, 8);
		if (ddp->tagged || ddp->offset)
			at = hex(at, " offset 0x", ddp->offset, 1);
		at = decimal(at, " len ", ddp->length);
	}
	fs_line_end(&view->brief, at);
	if (wants_fields(view))
		fs_ddp_fields(&view->frames, ddp);
}

static void on_chunk(void *context, const struct fs_rpc *rpc, enum fs_chunk_list list)
{
	struct fs_view *view = context;
	char *at = fs_line_begin(&view->brief);

	if (!at || (view->has_chunk && view->chunk_xid == rpc->xid && view->chunk_list == list))
		return;
	view->has_chunk = true;
	view->chunk_xid = rpc->xid;
	view->chunk_list = list;
	at = fs_line_text(fs_line_text(at, " | "), fs_chunk_list_name(list));
	fs_line_end(&view->brief, hex(at, " chunk of xid 0x", rpc->xid, 8));
}

static void message_fields(struct fs_view *view, const struct fs_rpc *rpc, bool reply)
{
	struct fs_fields *f = &view->messages;
	struct fs_rpcrdma_header header;

	/* One packet can complete thousands of messages, and each can claim 16 MiB. */
	if (view->message_details.used > FS_MAX_BUFFERED) {
		view->decoder->budget.exceeded = true;
		return;
	}
	fs_message_header(&header, reply ? &rpc->reply : &rpc->call);
	if (f->as_json) {
		fs_json_object(&f->json, NULL);
		fs_json_string(&f->json, "direction", reply ? "reply" : "call");
		fs_view_rpc_json(view, &f->json, rpc, reply);
		fs_dump_rpcrdma_json(&f->json, "header", &header);
	} else {
		fs_dump_rpcrdma(f->json.out, 4, reply ? "reply" : "call", &header);
	}
	/* A call with read chunks is whole only later: --rpc shows it, and so does its reply. */
	if (view->options->verbose && !f->as_json && reply && rpc->chunk_bytes[FS_READ_LIST])
		fs_view_xdr(view, f, rpc, false);
	if (view->options->verbose &&
	    (reply || !header.segment_count || header.segments[0].list != FS_READ_LIST))
		fs_view_xdr(view, f, rpc, reply);
	if (f->as_json)
		fs_json_end(&f->json);
}

static void on_message(void *context, const struct fs_rpc *rpc, bool reply)
{
	struct fs_view *view = context;
	struct fs_out *out = &view->brief;

	fs_out_str(out, reply ? " | reply " : " | call ");
	fs_view_rpc_words(out, rpc);
	if (reply) {
		fs_out_str(out, ": ");
		fs_rpc_write_status(out, rpc);
	}
	if ((reply ? rpc->reply.type : rpc->call.type) == FS_RDMA_NOMSG)
		fs_out_str(out, " RDMA_NOMSG");
	if (wants_fields(view))
		message_fields(view, rpc, reply);
}

static char *nak_words(char *at, const struct fs_ib_headers *ib)
{
	unsigned code = ib->syndrome & 31;

	if (ib->syndrome >> 5 == FS_AETH_RNR)
		return fs_line_text(decimal(at, "RNR NAK (wait ", fs_rnr_microseconds(code)),
				    " us)");
	if (ib->syndrome >> 5 == FS_AETH_NAK)
		return bracketed(at, "NAK (", fs_nak_name(code));
	return fs_line_text(at, "Acknowledge with a reserved syndrome");
}

static char *transport_words(char *at, const struct fs_packet *packet)
{
	const struct fs_ib_headers *ib = &packet->ib;

	*at++ = ' ';
	at = fs_line_text(at, fs_service_name(ib->opcode >> 5));
	*at++ = ' ';
	at = fs_packet_is_nak(packet) ? nak_words(at, ib)
				      : fs_line_text(at, fs_opcode_name(ib->opcode));
	if (!ib->traits)
		at = hex(at, " opcode 0x", ib->opcode, 2);
	at = hex(at, " qp 0x", ib->qp, 1);
	at = decimal(at, " psn ", ib->psn);
	if (!packet->payload.data)
		return at;
	if (ib->traits & FS_OP_DETH)
		at = hex(at, " from qp 0x", ib->source_qp, 1);
	if (ib->traits & (FS_OP_RETH | FS_OP_ATOMIC)) {
		at = hex(at, " rkey 0x", ib->rkey, 8);
		at = hex(at, " va 0x", ib->address, 1);
	}
	if (ib->traits & FS_OP_RETH)
		at = decimal(at, " for ", ib->dma_length);
	if (ib->traits & (FS_OP_IMMEDIATE | FS_OP_IETH))
		at = hex(at, ib->traits & FS_OP_IETH ? " rkey 0x" : " imm 0x", ib->immediate, 8);
	if (ib->traits & (FS_OP_SEND | FS_OP_WRITE | FS_OP_READ_DATA))
		at = decimal(at, " len ", packet->payload.length);
	if (ib->fecn)
		at = fs_line_text(at, " FECN");
	return ib->becn ? fs_line_text(at, " BECN") : at;
}

static char *tcp_words(char *at, const struct fs_packet *packet)
{
	at = decimal(at, " port ", packet->source_port);
	at = decimal(at, " > ", packet->destination_port);
	at = fs_line_text(at, packet->tcp.flags & FS_TCP_SYN ? " SYN" : "");
	at = fs_line_text(at, packet->tcp.flags & FS_TCP_FIN ? " FIN" : "");
	at = fs_line_text(at, packet->tcp.flags & FS_TCP_RST ? " RST" : "");
	at = decimal(at, " seq ", packet->tcp.sequence);
	if (packet->tcp.flags & FS_TCP_ACK)
		at = decimal(at, " ack ", packet->tcp.ack);
	return decimal(at, " len ", packet->payload.length);
}

static void append(struct fs_out *out, const struct fs_out *pending)
{
	if (pending->used)
		fs_out_bytes(out, pending->data, pending->used);
}

static void packet_line(struct fs_view *view)
{
	const struct fs_decoder *d = view->decoder;
	const struct fs_packet *packet = &d->packet;
	struct fs_out *out = view->out;
	char *at = fs_view_begin_line(view, d->at, packet->has_addresses ? &packet->source : NULL,
				      &packet->destination);

	if (!at)
		return;
	at = fs_line_text(at, fs_protocol_name(packet->protocol));
	if (packet->bth)
		at = transport_words(at, packet);
	else if (packet->protocol >= FS_TCP)
		at = tcp_words(at, packet);
	else if (packet->ethertype)
		at = hex(at, " ethertype 0x", packet->ethertype, 4);
	if (packet->protocol >= FS_ROCE_V2 && (packet->traffic_class & 3) == FS_ECN_CONGESTED)
		at = fs_line_text(at, " [ECN CE]");
	fs_line_end(out, at);
	if (packet->ib.traits & FS_OP_DETH && fs_management_present(packet)) {
		fs_out_str(out, " | ");
		fs_management_brief(out, packet);
	}
	append(out, &view->brief);
	for (unsigned bit = 0; d->marks >> bit; bit++)
		if (d->marks >> bit & 1)
			fs_out_printf(out, " [%s]", mark_names[bit]);
	if (packet->malformed || d->bad_message)
		fs_out_printf(out, " [malformed: %s]",
			      packet->malformed ? packet->malformed : d->bad_message);
	else if (packet->headers_cut)
		fs_out_str(out, " [headers not captured]");
	else if (packet->payload.captured < packet->payload.length)
		fs_out_printf(out, " [%u bytes not captured]",
			      packet->payload.length - packet->payload.captured);
	fs_out_char(out, '\n');
}

static void pending_json(struct fs_json *json, const char *key, const struct fs_out *pending)
{
	if (!pending->used)
		return;
	fs_json_array(json, key);
	append(json->out, pending);
	fs_json_end(json);
}

static struct fs_bytes captured_payload(const struct fs_packet *packet)
{
	return (struct fs_bytes){ packet->payload.data, packet->payload.captured };
}

static void packet_json(struct fs_view *view)
{
	const struct fs_decoder *d = view->decoder;
	const struct fs_packet *packet = &d->packet;
	struct fs_fields f = { { view->out }, true };
	struct fs_json *json = &f.json;

	fs_json_object(json, NULL);
	fs_json_uint(json, "frame", d->at.frame);
	fs_json_seconds(json, "time", d->at.time);
	fs_json_seconds(json, "timestamp", d->frame->timestamp);
	fs_json_uint(json, "length", d->frame->length);
	fs_json_uint(json, "captured", d->frame->captured);
	fs_json_string(json, "protocol", fs_protocol_name(packet->protocol));
	if (packet->has_addresses) {
		fs_fields_address(&f, "source", &packet->source);
		fs_fields_address(&f, "destination", &packet->destination);
	}
	fs_packet_fields(&f, packet);
	if (packet->payload.data)
		fs_json_uint(json, "payload_length", packet->payload.length);
	if (view->options->show_bytes)
		fs_dump_hex_json(json, "payload", captured_payload(packet),
				 view->options->page_bytes);
	pending_json(json, "iwarp", &view->frame_details);
	if (view->has_chunk) {
		fs_fields_begin(&f, "chunk");
		fs_fields_hex(&f, "xid", view->chunk_xid, 8);
		fs_fields_string(&f, "list", fs_chunk_list_name(view->chunk_list));
		fs_fields_end(&f);
	}
	pending_json(json, "rpc", &view->message_details);
	fs_json_array(json, "marks");
	for (unsigned bit = 0; d->marks >> bit; bit++)
		if (d->marks >> bit & 1)
			fs_json_string(json, NULL, mark_names[bit]);
	if (packet->headers_cut)
		fs_json_string(json, NULL, "headers not captured");
	fs_json_end(json);
	if (packet->malformed || d->bad_message)
		fs_json_string(json, "malformed",
			       packet->malformed ? packet->malformed : d->bad_message);
	fs_json_end(json);
}

static void packet_text(struct fs_view *view)
{
	const struct fs_packet *packet = &view->decoder->packet;

	packet_line(view);
	if (!view->options->verbose)
		return;
	fs_packet_fields(&(struct fs_fields){ { view->out } }, packet);
	append(view->out, &view->frame_details);
	append(view->out, &view->message_details);
	if (view->options->show_bytes && packet->payload.captured && !view->message_details.used)
		fs_dump_hex(view->out, 4, captured_payload(packet), view->options->page_bytes);
}

static void on_packet(void *context)
{
	struct fs_view *view = context;

	if (fs_decoder_selected(view->decoder)) {
		if (view->options->json)
			packet_json(view);
		else
			packet_text(view);
	}
	clear_pending(view);
}

struct fs_observer fs_packet_view(struct fs_view *view)
{
	clear_pending(view);
	return (struct fs_observer){ .mpa = on_mpa,
				     .ddp = on_ddp,
				     .message = on_message,
				     .chunk = on_chunk,
				     .packet = on_packet,
				     .context = view };
}

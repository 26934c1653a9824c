/* --rpc: a line for each RPC, once it is answered or given up. */
#include "decode/message.h"
#include "decode/view.h"

static void message_details(struct fs_view *view, struct fs_fields *f, const struct fs_rpc *rpc,
			    bool reply)
{
	const struct fs_rpc_message *message = reply ? &rpc->reply : &rpc->call;
	const char *name = reply ? "reply" : "call";
	struct fs_rpcrdma_header header;

	if (!message->seen) {
		if (f->as_json)
			fs_json_null(&f->json, name);
		return;
	}
	fs_message_header(&header, message);
	fs_fields_begin(f, name);
	fs_fields_number(f, "frame", message->at.frame);
	if (f->as_json)
		fs_json_seconds(&f->json, "time", message->at.time);
	fs_fields_number(f, "send_length", message->length);
	if (!reply && rpc->nfs.known) {
		fs_fields_number(f, "program", rpc->nfs.program);
		fs_fields_number(f, "version", rpc->nfs.version);
		fs_fields_number(f, "procedure", rpc->nfs.procedure);
	}
	if (!reply && rpc->nfs.has_flavour)
		fs_fields_number(f, "auth_flavor", rpc->nfs.flavour);
	if (reply && rpc->result.outcome == FS_REPLY_NFS)
		fs_fields_number(f, "nfs_status", rpc->result.status);
	if (f->as_json) {
		fs_dump_rpcrdma_json(&f->json, "header", &header);
		fs_view_xdr(view, f, rpc, reply);
		fs_fields_end(f);
	} else {
		fs_fields_end(f);
		fs_dump_rpcrdma(view->out, 4, name, &header);
		fs_view_xdr(view, f, rpc, reply);
	}
}

static char *count_words(char *at, const char *before, uint64_t count)
{
	return count ? fs_line_decimal(fs_line_text(at, before), count, 0) : at;
}

static void rpc_line(struct fs_view *view, const struct fs_rpc *rpc)
{
	const struct fs_flow *flow = rpc->flow;
	struct fs_out *out = view->out;
	char *at = rpc->call.seen ? fs_view_begin_line(view, rpc->call.at, &flow->source,
						       &flow->destination)
				  : fs_view_begin_line(view, rpc->reply.at, &flow->destination,
						       &flow->source);

	if (!at)
		return;
	fs_line_end(out, at);
	fs_view_rpc_words(out, rpc);
	fs_out_str(out, ": ");
	fs_rpc_write_status(out, rpc);
	if (fs_rpc_failed_operation(rpc))
		fs_out_printf(out, " at %s", fs_rpc_failed_operation(rpc));
	at = fs_line_begin(out);
	if (!at)
		return;
	if (rpc->call.seen && rpc->reply.seen) {
		at = fs_line_text(at, " in ");
		at = fs_line_seconds(at, rpc->reply.at.time - rpc->call.at.time, 6, 0);
		at = fs_line_text(at, " s");
	}
	at = count_words(at, ", read chunk ", rpc->chunk_bytes[FS_READ_LIST]);
	at = count_words(at, ", write chunk ", rpc->chunk_bytes[FS_WRITE_LIST]);
	at = count_words(at, ", reply chunk ", rpc->chunk_bytes[FS_REPLY_CHUNK]);
	at = count_words(at, ", bytes missing ", rpc->missing);
	if (!rpc->call.seen)
		at = fs_line_text(at, " [call not captured]");
	if (rpc->resent)
		at = fs_line_text(at, " [sent again]");
	if (rpc->overrun)
		at = fs_line_text(at, " [chunk overrun]");
	*at++ = '\n';
	fs_line_end(out, at);
}

static void on_rpc(void *context, const struct fs_rpc *rpc)
{
	struct fs_view *view = context;
	struct fs_fields f = { { view->out }, view->options->json };

	if (!fs_filter_rpc(&view->decoder->filter, rpc))
		return;
	if (f.as_json) {
		fs_json_object(&f.json, NULL);
		fs_view_rpc_json(view, &f.json, rpc, true);
		fs_view_ends_json(&f.json, rpc->flow, rpc->call.seen);
		fs_json_bool(&f.json, "sent_again", rpc->resent);
		fs_json_bool(&f.json, "chunk_overrun", rpc->overrun);
		fs_json_uint(&f.json, "missing", rpc->missing);
	} else {
		rpc_line(view, rpc);
	}
	if (f.as_json || view->options->verbose) {
		message_details(view, &f, rpc, false);
		message_details(view, &f, rpc, true);
	}
	if (f.as_json)
		fs_json_end(&f.json);
}

struct fs_observer fs_rpc_view(struct fs_view *view)
{
	return (struct fs_observer){ .rpc = on_rpc, .context = view };
}

#include "decode/view.h"

#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/message.h"

static char *route_words(struct fs_view *view, char *at, const struct fs_address *source,
			 const struct fs_address *destination)
{
	struct fs_cached_route *route =
		&view->routes[fs_route_hash(source, destination) % FS_COUNT(view->routes)];

	if (!route->length || !fs_address_equal(&route->source, source) ||
	    !fs_address_equal(&route->destination, destination)) {
		route->source = *source;
		route->destination = *destination;
		route->length =
			snprintf(route->text, sizeof(route->text), "%.45s > %.45s ",
				 fs_address_text(source).text, fs_address_text(destination).text);
	}
	memcpy(at, route->text, sizeof(route->text));
	return at + route->length;
}

char *fs_view_begin_line(struct fs_view *view, struct fs_moment at, const struct fs_address *source,
			 const struct fs_address *destination)
{
	char *end = fs_line_begin(view->out);

	if (!end)
		return NULL;
	end = fs_line_decimal(end, at.frame, 6);
	*end++ = ' ';
	end = fs_line_seconds(end, at.time, 6, 3);
	*end++ = ' ';
	return source ? route_words(view, end, source, destination) : end;
}

void fs_view_rpc_words(struct fs_out *out, const struct fs_rpc *rpc)
{
	const struct fs_nfs_call *call = &rpc->nfs;
	char text[16] = "xid 0x";

	fs_out_bytes(out, text, fs_line_text(fs_line_hex(text + 6, rpc->xid, 8), " ") - text);
	fs_rpc_write_name(out, rpc);
	if (call->operation_count + call->list_cut < 2)
		return;
	for (unsigned i = 0; i < call->operation_count; i++) {
		fs_out_str(out, i ? "," : " (");
		fs_out_str(out, fs_nfs_operation_name(call, i));
	}
	fs_out_str(out, call->list_cut ? ",...)" : ")");
}

/* Moves the words in `scratch` into a member; "?" stands for unknown. */
static void words_json(struct fs_view *view, struct fs_json *json, const char *key)
{
	const char *words = fs_out_string(&view->scratch);

	fs_json_string(json, key, strcmp(words, "?") ? words : NULL);
	view->scratch.used = 0;
}

void fs_view_rpc_json(struct fs_view *view, struct fs_json *json, const struct fs_rpc *rpc,
		      bool status)
{
	const struct fs_nfs_call *call = &rpc->nfs;

	fs_out_printf(&view->scratch, "0x%08x", rpc->xid);
	words_json(view, json, "xid");
	fs_nfs_write_program(&view->scratch, call);
	words_json(view, json, "program");
	fs_nfs_write_operation(&view->scratch, call);
	words_json(view, json, "operation");
	if (call->operation_count) {
		fs_json_array(json, "operations");
		for (unsigned i = 0; i < call->operation_count; i++)
			fs_json_string(json, NULL, fs_nfs_operation_name(call, i));
		fs_json_end(json);
		fs_json_bool(json, "operations_complete", !call->list_cut);
	}
	if (!status)
		return;
	fs_rpc_write_status(&view->scratch, rpc);
	words_json(view, json, "status");
	if (fs_rpc_failed_operation(rpc))
		fs_json_string(json, "failed_operation", fs_rpc_failed_operation(rpc));
	if (rpc->call.seen && rpc->reply.seen)
		fs_json_seconds(json, "latency", rpc->reply.at.time - rpc->call.at.time);
	else
		fs_json_null(json, "latency");
}

static void payload_fields(struct fs_fields *f, struct fs_bytes bytes)
{
	size_t missing = bytes.data ? fs_bytes_missing(bytes) : bytes.length;
	uint8_t digest[SHA256_DIGEST_SIZE];
	char text[2 * sizeof(digest) + 1];
	struct sha256_ctx sha;

	if (bytes.data && !missing) {
		sha256_init(&sha);
		sha256_update(&sha, bytes.length, bytes.data);
		sha256_digest(&sha, sizeof(digest), digest);
		for (size_t i = 0; i < sizeof(digest); i++)
			snprintf(text + 2 * i, 3, "%02x", digest[i]);
	}
	if (f->as_json) {
		fs_json_object(&f->json, NULL);
		fs_json_uint(&f->json, "length", bytes.length);
		fs_json_uint(&f->json, "missing", missing);
		fs_json_string(&f->json, "sha256", bytes.data && !missing ? text : NULL);
		fs_json_end(&f->json);
	} else if (bytes.data && !missing) {
		fs_out_printf(f->json.out, "      payload: %zu bytes, sha256 %s\n", bytes.length,
			      text);
	} else {
		fs_out_printf(f->json.out, "      payload: %zu bytes, %zu missing\n", bytes.length,
			      missing);
	}
}

void fs_view_xdr(struct fs_view *view, struct fs_fields *f, const struct fs_rpc *rpc, bool reply)
{
	struct fs_dump_style style = { 4, view->options->show_bytes, view->options->page_bytes };
	struct fs_rpcrdma_header header;
	struct fs_rebuilt rebuilt;

	fs_message_header(&header, reply ? &rpc->reply : &rpc->call);
	if (header.type == FS_RDMA_ERROR)
		return;
	if (fs_message_rebuild(&rebuilt, rpc, reply, &header)) {
		view->decoder->budget.out_of_memory = true;
		free(rebuilt.storage);
		return;
	}
	if (f->as_json) {
		fs_dump_xdr_json(&f->json, "xdr", &rebuilt.xdr, style);
		fs_json_bool(&f->json, "length_known", rebuilt.length_known);
		fs_json_bool(&f->json, "chunks_placed", rebuilt.places_known);
		fs_json_array(&f->json, "payloads");
	} else {
		fs_dump_xdr(f->json.out, reply ? "reply" : "call", &rebuilt.xdr, style);
		if (!rebuilt.length_known)
			fs_out_str(f->json.out, "      more is missing: its length is unknown\n");
		if (!rebuilt.places_known)
			fs_out_str(f->json.out,
				   "      a chunk's place is unknown: it is put last\n");
	}
	for (uint32_t i = 0; i < rebuilt.payload_count; i++)
		payload_fields(f, rebuilt.payloads[i]);
	if (f->as_json)
		fs_json_end(&f->json);
	free(rebuilt.storage);
}

static void end_json(struct fs_json *json, const char *key, const struct fs_flow *flow, bool source)
{
	uint32_t id = source ? fs_flow_source_id(flow) : fs_flow_destination_id(flow);
	const char *id_key = flow->protocol == FS_IWARP ? "port" : "qp";

	fs_json_object(json, key);
	fs_json_string(json, "address",
		       fs_address_text(source ? &flow->source : &flow->destination).text);
	if (id == FS_NONE)
		fs_json_null(json, id_key);
	else
		fs_json_uint(json, id_key, id);
	fs_json_end(json);
}

void fs_view_ends_json(struct fs_json *json, const struct fs_flow *flow, bool from_client)
{
	end_json(json, "client", flow, from_client);
	end_json(json, "server", flow, !from_client);
}

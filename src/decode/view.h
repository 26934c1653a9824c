/* What the views of a capture share. Each is a set of observers for the decoder. */
#pragma once

#include "decode/decode.h"
#include "decode/decoder.h"
#include "decode/fields.h"
#include "decode/line.h"

struct fs_view {
	const struct fs_decode_options *options;
	struct fs_decoder *decoder;
	struct fs_out *out;
	struct fs_out scratch; /* for words that go into a JSON string */

	/* What the current packet completes waits here, since its line comes first. */
	struct fs_out brief, frame_details, message_details;
	struct fs_fields frames, messages;
	bool has_chunk;
	uint32_t chunk_xid;
	enum fs_chunk_list chunk_list;

	struct fs_cached_route {
		struct fs_address source, destination;
		size_t length;
		char text[2 * sizeof(struct fs_address_text)];
	} routes[256];
	struct fs_summary *summary;
};

struct fs_observer fs_packet_view(struct fs_view *view);
struct fs_observer fs_rpc_view(struct fs_view *view);
/* Leaves `summary` NULL if memory runs out. */
struct fs_observer fs_summary_view(struct fs_view *view);

/* `damage` says why part of the capture was not decoded, or is NULL. */
int fs_summary_print(struct fs_view *view, const char *damage, enum fs_severity *worst);
void fs_summary_free(struct fs_summary *summary);

/* Starts a line (see line.h) with the frame, the time and, if `source` is set, the addresses. */
char *fs_view_begin_line(struct fs_view *view, struct fs_moment at, const struct fs_address *source,
			 const struct fs_address *destination);
/* The members that say what an RPC is, and with `status` how it ended. */
void fs_view_rpc_json(struct fs_view *view, struct fs_json *json, const struct fs_rpc *rpc,
		      bool status);
/* "xid 0x5af29414 NFS4.1 READ (SEQUENCE,PUTFH,READ)" */
void fs_view_rpc_words(struct fs_out *out, const struct fs_rpc *rpc);
/* A message's XDR buffer and the hashes of its data items, as text or JSON members. */
void fs_view_xdr(struct fs_view *view, struct fs_fields *f, const struct fs_rpc *rpc, bool reply);
/* "client" and "server", each with an address and a QP or port. */
void fs_view_ends_json(struct fs_json *json, const struct fs_flow *flow, bool from_client);

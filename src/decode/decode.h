/* `fabscope decode`: shows a capture, or a header pasted as hex. */
#pragma once

#include "decode/filter.h"
#include "finding/output.h"

enum fs_decode_view { FS_VIEW_PACKETS, FS_VIEW_RPCS, FS_VIEW_SUMMARY };
enum fs_hex_order { FS_HEX_DETECT, FS_HEX_NETWORK, FS_HEX_HOST };

struct fs_decode_options {
	enum fs_decode_view view;
	struct fs_filter filter;
	bool verbose, json, check_icrc, colour;
	bool show_bytes;
	size_t page_bytes;
	enum fs_hex_order order;
};

struct fs_decode_result {
	enum fs_severity worst; /* of the summary's findings */
	/* Why the view is not complete: the file is cut or corrupt, or a limit was reached. */
	bool incomplete;
	struct fs_error why;
};

/* Fails only if nothing could be decoded. Flushes `out` whenever the input may keep it waiting. */
int fs_decode_capture(struct fs_input *in, const struct fs_decode_options *options,
		      struct fs_out *out, struct fs_decode_result *result, struct fs_error *err);

/* Decodes the RPC-over-RDMA header in a hex dump. `incomplete` tells of a fault in the header. */
int fs_decode_hex(struct fs_input *in, const struct fs_decode_options *options, struct fs_out *out,
		  struct fs_decode_result *result, struct fs_error *err);

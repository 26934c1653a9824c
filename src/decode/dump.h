/*
 * The layouts that `decode`, the tracer and <fabscope/debug.h> share. They need only libc and
 * src/emit. A text dump writes whole lines, each `indent` blanks in; `label` may be NULL.
 */
#pragma once

#include "decode/rpcrdma.h"
#include "emit/json.h"

enum { FS_DUMP_PAGE_BYTES = 256 }; /* of an XDR buffer's pages, unless asked for more */

struct fs_bytes {
	const uint8_t *data; /* NULL if none of the bytes is at hand */
	size_t length;
	const uint8_t *present; /* NULL, or a byte for each byte: 0 where it was not captured */
};

/* How many are marked in `present` as not captured. */
size_t fs_bytes_missing(struct fs_bytes bytes);

struct fs_xdr_view {
	size_t length, capacity; /* a capacity of 0 is unknown, and left out */
	struct fs_bytes head, pages, tail;
	size_t page_offset; /* shown only: `pages.data` is already the first byte of the data */
};

struct fs_dump_style {
	int indent;
	bool hex;	   /* show an XDR buffer's bytes, and not only its lengths */
	size_t page_bytes; /* the most bytes of its pages to show and to read */
};

/*
 * The first `limit` bytes, 16 a line, with offsets and ASCII. A missing byte is "??"; if none is at
 * hand, none is shown.
 */
void fs_dump_hex(struct fs_out *out, int indent, struct fs_bytes bytes, size_t limit);
void fs_dump_hex_json(struct fs_json *json, const char *key, struct fs_bytes bytes, size_t limit);

/* A faulty header is shown as far as it goes, with its fault. */
void fs_dump_rpcrdma(struct fs_out *out, int indent, const char *label,
		     const struct fs_rpcrdma_header *header);
void fs_dump_rpcrdma_json(struct fs_json *json, const char *key,
			  const struct fs_rpcrdma_header *header);

void fs_dump_xdr(struct fs_out *out, const char *label, const struct fs_xdr_view *xdr,
		 struct fs_dump_style style);
void fs_dump_xdr_json(struct fs_json *json, const char *key, const struct fs_xdr_view *xdr,
		      struct fs_dump_style style);

#include "decode/dump.h"

#include "emit/escape.h"

enum { BYTES_PER_LINE = 16 };

static bool byte_present(struct fs_bytes bytes, size_t i)
{
	return bytes.data && (!bytes.present || bytes.present[i]);
}

size_t fs_bytes_missing(struct fs_bytes bytes)
{
	size_t missing = 0;

	for (size_t i = 0; bytes.present && i < bytes.length; i++)
		missing += !bytes.present[i];
	return missing;
}

static void hex_byte(struct fs_out *out, struct fs_bytes bytes, size_t i)
{
	if (byte_present(bytes, i))
		fs_out_hex(out, bytes.data[i], 2);
	else
		fs_out_str(out, "??");
}

void fs_dump_hex(struct fs_out *out, int indent, struct fs_bytes bytes, size_t limit)
{
	size_t shown = bytes.data ? FS_MIN(bytes.length, limit) : 0;

	for (size_t line = 0; line < shown; line += BYTES_PER_LINE) {
		size_t end = FS_MIN(line + BYTES_PER_LINE, shown);

		fs_out_repeat(out, ' ', indent);
		fs_out_hex(out, line, 4);
		fs_out_char(out, ':');
		for (size_t i = line; i < line + BYTES_PER_LINE; i++) {
			fs_out_repeat(out, ' ', i % 4 == 0);
			if (i < end)
				hex_byte(out, bytes, i);
			else
				fs_out_str(out, "  ");
		}
		fs_out_str(out, "  |");
		for (size_t i = line; i < end; i++) {
			uint8_t c = byte_present(bytes, i) ? bytes.data[i] : '?';

			fs_out_char(out, c >= ' ' && c <= '~' ? c : '.');
		}
		fs_out_str(out, "|\n");
	}
	if (shown < bytes.length)
		fs_out_printf(out, "%*s(%zu bytes not shown)\n", indent, "", bytes.length - shown);
}

void fs_dump_hex_json(struct fs_json *json, const char *key, struct fs_bytes bytes, size_t limit)
{
	fs_json_key(json, key);
	fs_out_char(json->out, '"');
	for (size_t i = 0; bytes.data && i < FS_MIN(bytes.length, limit); i++)
		hex_byte(json->out, bytes, i);
	fs_out_char(json->out, '"');
}

static void heading(struct fs_out *out, int indent, const char *label, const char *what)
{
	fs_out_repeat(out, ' ', indent);
	if (label) {
		fs_out_text(out, label);
		fs_out_str(out, ": ");
	}
	fs_out_str(out, what);
}

static void name_or_number(struct fs_out *out, const char *name, uint32_t number)
{
	if (name)
		fs_out_str(out, name);
	else
		fs_out_decimal(out, number, 0);
}

static bool has_lists(const struct fs_rpcrdma_header *header)
{
	return header->size >= 16 && header->version == 1 && header->type <= FS_RDMA_MSGP;
}

static bool in_chunk(const struct fs_rpcrdma_segment *segment, unsigned list, unsigned chunk)
{
	return segment->list == list && segment->chunk == chunk;
}

static void chunk_text(struct fs_out *out, int indent, const struct fs_rpcrdma_header *header,
		       enum fs_chunk_list list, unsigned chunk)
{
	const struct fs_rpcrdma_segment *s, *end = header->segments + header->segment_count;
	unsigned long long bytes = 0;
	unsigned count = 0;

	for (s = header->segments; s < end; s++) {
		count += in_chunk(s, list, chunk);
		bytes += in_chunk(s, list, chunk) ? s->length : 0;
	}
	fs_out_printf(out, "%u segment%s, %llu bytes\n", count, fs_plural(count), bytes);
	for (s = header->segments; s < end; s++) {
		if (!in_chunk(s, list, chunk))
			continue;
		fs_out_repeat(out, ' ', indent + 2);
		if (list == FS_READ_LIST)
			fs_out_printf(out, "position %u  ", s->position);
		fs_out_printf(out, "handle 0x%08x  length %u  offset 0x%016llx\n", s->handle,
			      s->length, (unsigned long long)s->offset);
	}
}

/* After a fault, a list with no entries may only be one that was not reached. */
static void lists_text(struct fs_out *out, int indent, const struct fs_rpcrdma_header *header)
{
	if (header->segment_count && header->segments[0].list == FS_READ_LIST) {
		heading(out, indent, NULL, "read list: ");
		chunk_text(out, indent, header, FS_READ_LIST, 0);
	} else if (!header->fault) {
		heading(out, indent, NULL, "read list: empty\n");
	}
	for (unsigned chunk = 0; chunk < header->write_chunks; chunk++) {
		fs_out_printf(out, "%*swrite chunk %u: ", indent, "", chunk);
		chunk_text(out, indent, header, FS_WRITE_LIST, chunk);
	}
	if (!header->write_chunks && !header->fault)
		heading(out, indent, NULL, "write list: empty\n");
	if (header->has_reply_chunk) {
		heading(out, indent, NULL, "reply chunk: ");
		chunk_text(out, indent, header, FS_REPLY_CHUNK, 0);
	} else if (!header->fault) {
		heading(out, indent, NULL, "reply chunk: none\n");
	}
}

void fs_dump_rpcrdma(struct fs_out *out, int indent, const char *label,
		     const struct fs_rpcrdma_header *header)
{
	heading(out, indent, label, "RPC-over-RDMA header");
	if (header->size >= 4)
		fs_out_printf(out, "  xid 0x%08x", header->xid);
	if (header->size >= 8)
		fs_out_printf(out, "  version %u", header->version);
	if (header->size >= 12)
		fs_out_printf(out, "  credits %u", header->credits);
	if (header->size >= 16) {
		fs_out_str(out, "  type ");
		name_or_number(out, fs_rpcrdma_type_name(header->type), header->type);
	}
	fs_out_char(out, '\n');
	indent += 2;
	if (has_lists(header))
		lists_text(out, indent, header);
	if (header->type == FS_RDMA_ERROR && !header->fault) {
		heading(out, indent, NULL, "error ");
		name_or_number(out, fs_rpcrdma_error_name(header->error), header->error);
		if (header->error == FS_RDMA_ERR_VERS)
			fs_out_printf(out, ": the peer supports versions %u to %u",
				      header->version_low, header->version_high);
		fs_out_char(out, '\n');
	}
	if (header->fault)
		fs_out_printf(out, "%*sstopped after %zu bytes: %s\n", indent, "", header->size,
			      header->fault);
}

static void hex_string(struct fs_json *json, const char *key, uint64_t value, int digits)
{
	fs_json_key(json, key);
	fs_out_str(json->out, "\"0x");
	fs_out_hex(json->out, value, digits);
	fs_out_char(json->out, '"');
}

static void name_json(struct fs_json *json, const char *key, const char *name, uint32_t number)
{
	fs_json_key(json, key);
	fs_out_char(json->out, '"');
	name_or_number(json->out, name, number);
	fs_out_char(json->out, '"');
}

static void chunk_json(struct fs_json *json, const char *key,
		       const struct fs_rpcrdma_header *header, unsigned list, unsigned chunk)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < header->segment_count; i++) {
		const struct fs_rpcrdma_segment *segment = &header->segments[i];

		if (!in_chunk(segment, list, chunk))
			continue;
		fs_json_object(json, NULL);
		if (list == FS_READ_LIST)
			fs_json_uint(json, "position", segment->position);
		hex_string(json, "handle", segment->handle, 8);
		fs_json_uint(json, "length", segment->length);
		hex_string(json, "offset", segment->offset, 16);
		fs_json_end(json);
	}
	fs_json_end(json);
}

void fs_dump_rpcrdma_json(struct fs_json *json, const char *key,
			  const struct fs_rpcrdma_header *header)
{
	fs_json_object(json, key);
	if (header->size >= 4)
		hex_string(json, "xid", header->xid, 8);
	if (header->size >= 8)
		fs_json_uint(json, "version", header->version);
	if (header->size >= 12)
		fs_json_uint(json, "credits", header->credits);
	if (header->size >= 16)
		name_json(json, "type", fs_rpcrdma_type_name(header->type), header->type);
	if (has_lists(header)) {
		chunk_json(json, "read_list", header, FS_READ_LIST, 0);
		fs_json_array(json, "write_list");
		for (unsigned chunk = 0; chunk < header->write_chunks; chunk++)
			chunk_json(json, NULL, header, FS_WRITE_LIST, chunk);
		fs_json_end(json);
		if (header->has_reply_chunk)
			chunk_json(json, "reply_chunk", header, FS_REPLY_CHUNK, 0);
		else
			fs_json_null(json, "reply_chunk");
	}
	if (header->type == FS_RDMA_ERROR && !header->fault) {
		name_json(json, "error", fs_rpcrdma_error_name(header->error), header->error);
		if (header->error == FS_RDMA_ERR_VERS) {
			fs_json_uint(json, "version_low", header->version_low);
			fs_json_uint(json, "version_high", header->version_high);
		}
	}
	fs_json_uint(json, "size", header->size);
	if (header->fault)
		fs_json_string(json, "fault", header->fault);
	fs_json_end(json);
}

static void part_text(struct fs_out *out, const char *name, struct fs_bytes bytes, size_t offset,
		      struct fs_dump_style style, size_t limit)
{
	size_t missing = fs_bytes_missing(bytes);

	fs_out_printf(out, "%*s%s: %zu bytes", style.indent + 2, "", name, bytes.length);
	if (offset)
		fs_out_printf(out, " at offset %zu", offset);
	if (missing)
		fs_out_printf(out, ", %zu missing", missing);
	fs_out_char(out, '\n');
	if (style.hex)
		fs_dump_hex(out, style.indent + 4, bytes, limit);
}

void fs_dump_xdr(struct fs_out *out, const char *label, const struct fs_xdr_view *xdr,
		 struct fs_dump_style style)
{
	heading(out, style.indent, label, "XDR buffer  length ");
	fs_out_decimal(out, xdr->length, 0);
	if (xdr->capacity)
		fs_out_printf(out, "  capacity %zu", xdr->capacity);
	fs_out_char(out, '\n');
	part_text(out, "head", xdr->head, 0, style, SIZE_MAX);
	part_text(out, "pages", xdr->pages, xdr->page_offset, style, style.page_bytes);
	part_text(out, "tail", xdr->tail, 0, style, SIZE_MAX);
}

static void part_json(struct fs_json *json, const char *key, struct fs_bytes bytes, size_t offset,
		      bool hex, size_t limit)
{
	fs_json_object(json, key);
	fs_json_uint(json, "length", bytes.length);
	if (offset)
		fs_json_uint(json, "offset", offset);
	if (bytes.present)
		fs_json_uint(json, "missing", fs_bytes_missing(bytes));
	if (hex)
		fs_dump_hex_json(json, "hex", bytes, limit);
	fs_json_end(json);
}

void fs_dump_xdr_json(struct fs_json *json, const char *key, const struct fs_xdr_view *xdr,
		      struct fs_dump_style style)
{
	fs_json_object(json, key);
	fs_json_uint(json, "length", xdr->length);
	if (xdr->capacity)
		fs_json_uint(json, "capacity", xdr->capacity);
	part_json(json, "head", xdr->head, 0, style.hex, SIZE_MAX);
	part_json(json, "pages", xdr->pages, xdr->page_offset, style.hex, style.page_bytes);
	part_json(json, "tail", xdr->tail, 0, style.hex, SIZE_MAX);
	fs_json_end(json);
}

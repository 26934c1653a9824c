#include "decode/rpcrdma.h"

#include <string.h>

#include "util/cursor.h"

enum { FIXED_SIZE = 16 };

struct reader {
	struct fs_cursor bytes;
	bool little_endian;
	struct fs_rpcrdma_header *header;
};

static inline uint32_t take_word(struct reader *r)
{
	return r->little_endian ? fs_take_le(&r->bytes, 4) : fs_take_be(&r->bytes, 4);
}

static bool reading(const struct reader *r)
{
	return !r->bytes.overrun && !r->header->fault;
}

/* An XDR optional-data discriminator. */
static bool take_present(struct reader *r)
{
	uint32_t present = reading(r) ? take_word(r) : 0;

	if (present > 1)
		r->header->fault = "a list's discriminator is neither 0 nor 1";
	return present == 1;
}

static void take_segment(struct reader *r, enum fs_chunk_list list, unsigned chunk)
{
	struct fs_rpcrdma_header *header = r->header;
	struct fs_rpcrdma_segment segment = { .list = list, .chunk = chunk };

	if (list == FS_READ_LIST)
		segment.position = take_word(r);
	segment.handle = take_word(r);
	segment.length = take_word(r);
	segment.offset = r->little_endian ? fs_take_le(&r->bytes, 8) : fs_take_be(&r->bytes, 8);
	if (r->bytes.overrun)
		return;
	if (header->segment_count == FS_RPCRDMA_MAX_SEGMENTS)
		header->fault = "more than 256 segments";
	else
		header->segments[header->segment_count++] = segment;
}

static void take_chunk(struct reader *r, enum fs_chunk_list list, unsigned chunk)
{
	for (uint32_t count = take_word(r); count && reading(r); count--)
		take_segment(r, list, chunk);
}

static void take_lists(struct reader *r)
{
	struct fs_rpcrdma_header *header = r->header;

	while (take_present(r))
		take_segment(r, FS_READ_LIST, 0);
	while (take_present(r)) {
		if (header->write_chunks == FS_RPCRDMA_MAX_WRITE_CHUNKS)
			header->fault = "more than 64 write chunks";
		else
			take_chunk(r, FS_WRITE_LIST, header->write_chunks++);
	}
	header->has_reply_chunk = take_present(r);
	if (header->has_reply_chunk)
		take_chunk(r, FS_REPLY_CHUNK, 0);
}

static void take_body(struct reader *r)
{
	struct fs_rpcrdma_header *header = r->header;

	switch (header->type) {
	case FS_RDMA_MSGP:
		fs_take(&r->bytes, 8); /* alignment and threshold */
		take_lists(r);
		break;
	case FS_RDMA_MSG:
	case FS_RDMA_NOMSG:
		take_lists(r);
		break;
	case FS_RDMA_DONE:
		break;
	case FS_RDMA_ERROR:
		header->error = take_word(r);
		if (header->error == FS_RDMA_ERR_VERS) {
			header->version_low = take_word(r);
			header->version_high = take_word(r);
		}
		break;
	default:
		header->fault = "unknown message type";
	}
}

bool fs_rpcrdma_decode(struct fs_rpcrdma_header *header, const void *data, size_t size,
		       enum fs_byte_order order)
{
	struct reader r = {
		.bytes = { data, size },
		.little_endian =
			order == FS_HOST_ORDER && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
		.header = header,
	};

	memset(header, 0, offsetof(struct fs_rpcrdma_header, segments));
	header->xid = take_word(&r);
	header->version = take_word(&r);
	header->credits = take_word(&r);
	header->type = take_word(&r);
	/* ERR_VERS echoes the version that it refuses, and looks the same in all (RFC 8166, 7). */
	if (reading(&r) && header->version != 1 && header->type != FS_RDMA_ERROR)
		header->fault = "the version is not 1";
	if (reading(&r))
		take_body(&r);
	header->size = size - r.bytes.left;
	header->cut = r.bytes.overrun;
	if (header->cut)
		header->fault = "the bytes end inside the header";
	return !header->fault;
}

bool fs_rpcrdma_recognise(const void *data, size_t size)
{
	struct fs_rpcrdma_header header;
	struct fs_cursor rest = { data, size };

	if (size < FIXED_SIZE || !fs_rpcrdma_decode(&header, data, size, FS_NETWORK_ORDER))
		return false;
	fs_take(&rest, header.size);
	switch (header.type) {
	case FS_RDMA_MSG:
		return fs_take_be(&rest, 4) == header.xid && fs_take_be(&rest, 4) <= 1 &&
		       !rest.overrun;
	case FS_RDMA_NOMSG:
		return header.segment_count && !rest.left;
	case FS_RDMA_ERROR:
		return fs_rpcrdma_error_name(header.error) && !rest.left;
	default:
		return false;
	}
}

const char *fs_chunk_list_name(enum fs_chunk_list list)
{
	static const char *const names[] = { "read", "write", "reply" };

	return names[list];
}

const char *fs_rpcrdma_type_name(uint32_t type)
{
	static const char *const names[] = { "RDMA_MSG", "RDMA_NOMSG", "RDMA_MSGP", "RDMA_DONE",
					     "RDMA_ERROR" };

	return type < FS_COUNT(names) ? names[type] : NULL;
}

const char *fs_rpcrdma_error_name(uint32_t error)
{
	if (error == FS_RDMA_ERR_VERS)
		return "ERR_VERS";
	return error == FS_RDMA_ERR_CHUNK ? "ERR_CHUNK" : NULL;
}

bool fs_rpcrdma_private_decode(struct fs_rpcrdma_private *message, const void *data, size_t size)
{
	static const uint8_t magic_and_version[] = { 0xf6, 0xab, 0x0e, 0x18, 1 };
	const uint8_t *bytes = data;

	for (size_t i = 0; i + 8 <= size; i++) {
		if (memcmp(bytes + i, magic_and_version, sizeof(magic_and_version)) != 0)
			continue;
		message->remote_invalidate = bytes[i + 5] & 1;
		message->send_size = (bytes[i + 6] + 1) * 1024;
		message->receive_size = (bytes[i + 7] + 1) * 1024;
		return true;
	}
	return false;
}

#include "decode/message.h"

#include <stdlib.h>

/* A run of segments in a header. */
struct chunk {
	uint32_t first, end;
	uint64_t length;
};

/* A message is its reduced stream, inline or in one chunk, with the other chunks put back in. */
struct layout {
	const struct fs_rpc *rpc;
	const struct fs_rpc_message *message;
	const struct fs_rpcrdma_header *header;
	bool reply;
	struct chunk stream; /* with no segments if it is inline */
	struct chunk chunks[FS_NFS_MAX_ITEMS];
	uint64_t places[FS_NFS_MAX_ITEMS];
	struct fs_nfs_items items;
};

static uint64_t padded(uint64_t length)
{
	return (length + 3) & ~UINT64_C(3);
}

void fs_message_header(struct fs_rpcrdma_header *header, const struct fs_rpc_message *message)
{
	fs_rpcrdma_decode(header, message->send.data, fs_ranges_prefix(&message->send.have),
			  FS_NETWORK_ORDER);
}

const struct fs_segment *fs_message_segment(const struct fs_rpc *rpc,
					    const struct fs_rpcrdma_segment *named)
{
	for (uint32_t i = 0; i < rpc->segment_count; i++) {
		const struct fs_rpcrdma_segment *offer = &rpc->segments[i].offer;

		if (offer->handle == named->handle && offer->offset == named->offset &&
		    offer->list == named->list && offer->chunk == named->chunk)
			return &rpc->segments[i];
	}
	return NULL;
}

static struct chunk next_chunk(const struct fs_rpcrdma_header *header, uint32_t first)
{
	const struct fs_rpcrdma_segment *s = header->segments;
	struct chunk chunk = { first, first };

	while (chunk.end < header->segment_count && s[chunk.end].list == s[first].list &&
	       s[chunk.end].chunk == s[first].chunk && s[chunk.end].position == s[first].position)
		chunk.length += s[chunk.end++].length;
	return chunk;
}

static void find_chunks(struct layout *l)
{
	const struct fs_rpcrdma_header *header = l->header;
	uint64_t removed = 0;

	l->stream = (struct chunk){ 0 };
	if (fs_rpcrdma_is_inline(header) && l->message->length > header->size)
		l->stream.length = l->message->length - header->size;
	l->items.chunk_places = l->places;
	l->items.chunk_count = l->reply ? header->write_chunks : 0;
	l->items.used_chunks = 0;
	for (uint32_t i = 0; i < header->segment_count;) {
		const struct fs_rpcrdma_segment *s = &header->segments[i];
		struct chunk chunk = next_chunk(header, i);
		bool in_call = !l->reply && s->list == FS_READ_LIST;

		i = chunk.end;
		if (header->type == FS_RDMA_NOMSG &&
		    (l->reply ? s->list == FS_REPLY_CHUNK : in_call && !s->position)) {
			l->stream = chunk;
		} else if (in_call && l->items.chunk_count < FS_COUNT(l->chunks)) {
			l->places[l->items.chunk_count] = s->position - removed;
			l->items.used_chunks |= FS_BIT(l->items.chunk_count);
			l->chunks[l->items.chunk_count++] = chunk;
			removed += padded(chunk.length);
		} else if (l->reply && s->list == FS_WRITE_LIST && chunk.length) {
			l->chunks[s->chunk] = chunk;
			l->items.used_chunks |= FS_BIT(s->chunk);
		}
	}
}

static void copy_chunk(const struct layout *l, struct chunk chunk, uint64_t start, uint64_t length,
		       uint8_t *data, uint8_t *present)
{
	for (uint32_t i = chunk.first; i < chunk.end && length; i++) {
		const struct fs_rpcrdma_segment *named = &l->header->segments[i];
		const struct fs_segment *segment = fs_message_segment(l->rpc, named);
		uint64_t skipped = FS_MIN(start, named->length);
		uint64_t size = FS_MIN(length, named->length - skipped);

		if (segment)
			fs_sparse_get(&segment->bytes, skipped, size, data, present);
		start -= skipped;
		length -= size;
		data += size;
		present += size;
	}
}

static void copy_stream(const struct layout *l, uint64_t start, uint64_t length, uint8_t *data,
			uint8_t *present)
{
	if (l->stream.end)
		copy_chunk(l, l->stream, start, length, data, present);
	else
		fs_sparse_get(&l->message->send, l->header->size + start, length, data, present);
}

/* How much of the stream was captured before its first hole. */
static size_t stream_prefix(const struct layout *l)
{
	size_t size = 0;

	if (!l->stream.end)
		return l->stream.length ? fs_ranges_prefix(&l->message->send.have) - l->header->size
					: 0;
	for (uint32_t i = l->stream.first; i < l->stream.end; i++) {
		const struct fs_rpcrdma_segment *named = &l->header->segments[i];
		const struct fs_segment *segment = fs_message_segment(l->rpc, named);
		uint32_t have = segment ? fs_ranges_prefix(&segment->bytes.have) : 0;

		size += FS_MIN(have, named->length);
		if (have < named->length)
			break;
	}
	return FS_MIN(size, FS_MAX_MESSAGE);
}

static int parse(struct layout *l, const struct fs_rpc *rpc, bool reply,
		 const struct fs_rpcrdma_header *header, struct fs_nfs_call *call,
		 struct fs_nfs_reply *result)
{
	const uint8_t *data = (const uint8_t *)"";
	uint8_t *gathered = NULL;
	size_t size;
	int rc = 0;

	l->rpc = rpc;
	l->reply = reply;
	l->message = reply ? &rpc->reply : &rpc->call;
	l->header = header;
	find_chunks(l);
	size = stream_prefix(l);
	if (size && !l->stream.end) {
		data = l->message->send.data + header->size;
	} else if (size && (gathered = malloc(size * 2))) {
		copy_stream(l, 0, size, gathered, gathered + size);
	} else if (size) {
		rc = -ENOMEM;
		size = 0;
	}
	if (reply)
		fs_nfs_parse_reply(result, &rpc->nfs, &l->items, gathered ? gathered : data, size);
	else
		fs_nfs_parse_call(call, &l->items, gathered ? gathered : data, size);
	free(gathered);
	return rc;
}

int fs_message_parse(struct fs_rpc *rpc, bool reply, const struct fs_rpcrdma_header *header)
{
	struct layout l;

	return parse(&l, rpc, reply, header, &rpc->nfs, &rpc->result);
}

/* Adds the chunks that the NFS walk did not reach, and makes every item fit what there is. */
static bool settle_items(struct layout *l)
{
	struct fs_nfs_items *list = &l->items;
	uint64_t unplaced = list->used_chunks;
	bool places_known = true;

	for (uint32_t i = 0; i < list->count; i++) {
		struct fs_nfs_item *item = &list->items[i];

		if (item->chunk >= 0)
			unplaced &= ~FS_BIT(item->chunk);
		item->length = FS_MIN(item->length, item->chunk >= 0 ? l->chunks[item->chunk].length
								     : l->stream.length - item->at);
	}
	for (int chunk = 0; chunk < FS_NFS_MAX_ITEMS && list->count < FS_NFS_MAX_ITEMS; chunk++) {
		uint64_t at = l->stream.length;
		uint32_t i = list->count;

		if (!(unplaced & FS_BIT(chunk)))
			continue;
		if (!l->reply && l->places[chunk] <= at)
			at = l->places[chunk];
		else
			places_known = false;
		for (list->count++; i && list->items[i - 1].at > at; i--)
			list->items[i] = list->items[i - 1];
		list->items[i] = (struct fs_nfs_item){ at, l->chunks[chunk].length, chunk };
	}
	return places_known;
}

static struct fs_bytes slice(struct fs_bytes whole, uint64_t start, uint64_t length)
{
	start = FS_MIN(start, whole.length);
	return (struct fs_bytes){ whole.data ? whole.data + start : NULL,
				  FS_MIN(length, whole.length - start),
				  whole.data ? whole.present + start : NULL };
}

static void assemble(const struct layout *l, uint8_t *data, uint8_t *present)
{
	uint64_t from = 0, to = 0;

	for (uint32_t i = 0; i < l->items.count; i++) {
		const struct fs_nfs_item *item = &l->items.items[i];
		uint64_t length;

		if (item->chunk < 0)
			continue;
		copy_stream(l, from, item->at - from, data + to, present + to);
		to += item->at - from;
		from = item->at;
		length = l->chunks[item->chunk].length;
		copy_chunk(l, l->chunks[item->chunk], 0, length, data + to, present + to);
		/* XDR's padding is not sent with a chunk (RFC 8166, 3.4.5.2). */
		memset(present + to + length, 1, padded(length) - length);
		to += padded(length);
	}
	copy_stream(l, from, l->stream.length - from, data + to, present + to);
}

int fs_message_rebuild(struct fs_rebuilt *rebuilt, const struct fs_rpc *rpc, bool reply,
		       const struct fs_rpcrdma_header *header)
{
	uint64_t inserted = 0, head, pages = 0;
	struct fs_bytes whole = { 0 };
	struct fs_nfs_reply result;
	struct fs_nfs_call call;
	struct layout l;
	int rc = parse(&l, rpc, reply, header, &call, &result);

	*rebuilt = (struct fs_rebuilt){ .places_known = settle_items(&l),
					.length_known = l.message->whole && !header->fault };
	whole.length = l.stream.length;
	for (uint32_t i = 0; i < l.items.count; i++)
		if (l.items.items[i].chunk >= 0)
			whole.length += padded(l.chunks[l.items.items[i].chunk].length);
	if (whole.length <= FS_MAX_MESSAGE && (rebuilt->storage = calloc(2, whole.length + 1))) {
		whole.data = rebuilt->storage;
		whole.present = rebuilt->storage + whole.length;
		assemble(&l, rebuilt->storage, rebuilt->storage + whole.length);
	} else if (whole.length <= FS_MAX_MESSAGE) {
		rc = -ENOMEM;
	}
	for (uint32_t i = 0; i < l.items.count; i++) {
		const struct fs_nfs_item *item = &l.items.items[i];

		rebuilt->payloads[rebuilt->payload_count++] =
			slice(whole, item->at + inserted, item->length);
		if (item->chunk >= 0)
			inserted += padded(l.chunks[item->chunk].length);
	}
	/* As in Linux: the pages are the first data item, or a long message's later segments. */
	head = whole.length;
	if (l.items.count) {
		head = l.items.items[0].at;
		pages = l.items.items[0].length;
	} else if (l.stream.end) {
		head = header->segments[l.stream.first].length;
		pages = whole.length - head;
	}
	rebuilt->xdr = (struct fs_xdr_view){ .length = whole.length,
					     .head = slice(whole, 0, head),
					     .pages = slice(whole, head, pages),
					     .tail = slice(whole, head + pages, UINT64_MAX) };
	return rc;
}

#include "decode/mpa.h"

#include "decode/decoder.h"
#include "util/cursor.h"

/* Header sizes include MPA's two bytes of length. */
enum { TAGGED_HEADER = 16, UNTAGGED_HEADER = 20, READ_REQUEST = 28, TERMINATE_CONTROL = 4 };
enum { MARKER_INTERVAL = 512, MARKER_SIZE = 4, CRC_SIZE = 4 };
enum { DDP_TAGGED = 0x80, DDP_LAST = 0x40 };

static bool is_send(enum fs_rdmap_opcode opcode)
{
	return opcode >= FS_RDMAP_SEND && opcode <= FS_RDMAP_SEND_SOLICITED_INVALIDATE;
}

/* From a frame's first four bytes: the size of its headers, or 0 if they are not iWARP's. */
static size_t header_size(const uint8_t *h)
{
	unsigned opcode = h[3] & 15;
	bool tagged = opcode == FS_RDMAP_WRITE || opcode == FS_RDMAP_READ_RESPONSE;
	size_t size = tagged ? TAGGED_HEADER : UNTAGGED_HEADER;

	if ((h[2] & ~DDP_LAST) != (tagged ? DDP_TAGGED | 1 : 1) || (h[3] & 0xf0) != 0x40 ||
	    opcode > FS_RDMAP_ATOMIC_RESPONSE)
		return 0;
	if (opcode == FS_RDMAP_READ_REQUEST)
		size += READ_REQUEST;
	if (opcode == FS_RDMAP_TERMINATE)
		size += TERMINATE_CONTROL;
	return (size_t)(h[0] << 8 | h[1]) + 2 >= size ? size : 0;
}

static size_t frame_size(const uint8_t *h)
{
	return (((h[0] << 8 | h[1]) + 2 + 3) & ~3) + CRC_SIZE;
}

/* The start of a Send or a Read Request has so many fixed bits that data hardly ever mimics it. */
static bool starts_message(const uint8_t *h, size_t size)
{
	static const uint8_t zeros[4];
	unsigned opcode = size >= UNTAGGED_HEADER && header_size(h) ? h[3] & 15 : FS_RDMAP_WRITE;

	return (is_send(opcode) || opcode == FS_RDMAP_READ_REQUEST) &&
	       (fs_rdmap_invalidates(opcode) || !memcmp(h + 4, zeros, 4)) &&
	       !memcmp(h + 8, zeros, 3) && h[11] == !is_send(opcode) && !memcmp(h + 16, zeros, 4);
}

int fs_mpa_handshake(struct fs_payload segment)
{
	if (segment.captured < 16)
		return 0;
	if (!memcmp(segment.data, "MPA ID Req Frame", 16))
		return 1;
	return memcmp(segment.data, "MPA ID Rep Frame", 16) ? 0 : 2;
}

bool fs_mpa_recognise(struct fs_payload segment)
{
	size_t at = 0;

	if (starts_message(segment.data, segment.captured))
		return true;
	while (at + 4 <= segment.captured && header_size(segment.data + at))
		at += frame_size(segment.data + at);
	return at && at == segment.length;
}

static struct fs_payload advance(struct fs_payload *bytes, uint32_t size)
{
	struct fs_payload taken = { bytes->data, FS_MIN(size, bytes->captured),
				    FS_MIN(size, bytes->length) };

	if (taken.captured)
		bytes->data += taken.captured;
	bytes->captured -= taken.captured;
	bytes->length -= taken.length;
	return taken;
}

static void lose_framing(struct fs_decoder *d, struct fs_flow *flow)
{
	flow->mpa->phase = FS_MPA_HUNTING;
	flow->mpa->have = 0;
	fs_flow_note_gap(flow);
	fs_flow_end_send(d, flow, false);
}

/* Collects header bytes. True once there are `size` of them. */
static bool gather(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload *bytes,
		   size_t size)
{
	struct fs_mpa_stream *s = flow->mpa;
	struct fs_payload part = advance(bytes, size > s->have ? size - s->have : 0);

	if (part.captured < part.length) {
		lose_framing(d, flow);
		return false;
	}
	if (part.length)
		memcpy(s->header + s->have, part.data, part.length);
	s->have += part.length;
	return s->have >= size;
}

static void malformed(struct fs_decoder *d, struct fs_flow *flow, const char *why)
{
	d->packet.malformed = why;
	lose_framing(d, flow);
}

static void take_handshake(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload *bytes)
{
	struct fs_mpa_stream *s = flow->mpa;
	struct fs_mpa_frame frame;
	uint32_t size;

	if (!gather(d, flow, bytes, FS_MPA_FRAME_HEADER))
		return;
	size = s->header[18] << 8 | s->header[19];
	if (!fs_mpa_handshake((struct fs_payload){ s->header, s->have }) ||
	    size > FS_MPA_MAX_PRIVATE) {
		malformed(d, flow, "bad MPA request or reply");
		return;
	}
	/* Private data that the snap length cut off costs us nothing else. */
	if (bytes->captured < bytes->length &&
	    s->have + bytes->length >= FS_MPA_FRAME_HEADER + size) {
		advance(bytes, FS_MPA_FRAME_HEADER + size - s->have);
	} else if (!gather(d, flow, bytes, FS_MPA_FRAME_HEADER + size)) {
		return;
	}
	frame = (struct fs_mpa_frame){
		.reply = s->header[9] == 'p',
		.markers = s->header[16] & 0x80,
		.crc = s->header[16] & 0x40,
		.rejected = s->header[16] & 0x20,
		.revision = s->header[17],
		.private_data = { s->header + FS_MPA_FRAME_HEADER, s->have - FS_MPA_FRAME_HEADER,
				  size },
	};
	s->phase = FS_MPA_HEADER;
	s->have = s->position = 0;
	flow->peer->mpa->markers = frame.markers; /* each side asks for them in what it receives */
	fs_connect_private_data(flow, frame.private_data);
	if (d->observer.mpa)
		d->observer.mpa(d->observer.context, &frame);
	if (frame.reply && frame.rejected && flow->state == FS_REQUESTED) {
		fs_incident(
			d, FS_REPORT(FS_CONNECT_REJECTED, flow, .cause = "the application refused"),
			"MPA reply with the reject flag, for port %u", flow->port);
		fs_flow_set_state(d, flow, FS_REJECTED);
	} else if (frame.reply) {
		fs_connect_established(d, flow);
	}
}

static struct fs_ddp parse_header(const uint8_t *header, size_t size)
{
	struct fs_cursor c = { header + 4, size - 4 };
	struct fs_ddp ddp = { .opcode = header[3] & 15,
			      .tagged = header[2] & DDP_TAGGED,
			      .last = header[2] & DDP_LAST };

	ddp.length =
		(header[0] << 8 | header[1]) + 2 - (ddp.tagged ? TAGGED_HEADER : UNTAGGED_HEADER);
	ddp.stag = fs_take_be(&c, 4);
	if (!ddp.tagged) {
		ddp.queue = fs_take_be(&c, 4);
		ddp.msn = fs_take_be(&c, 4);
	}
	ddp.offset = fs_take_be(&c, ddp.tagged ? 8 : 4);
	if (ddp.opcode == FS_RDMAP_TERMINATE)
		ddp.terminate = fs_take_be(&c, 2);
	if (ddp.opcode == FS_RDMAP_READ_REQUEST) {
		ddp.read.key = fs_take_be(&c, 4);
		ddp.read.sink_offset = fs_take_be(&c, 8);
		ddp.read.length = fs_take_be(&c, 4);
		ddp.read.handle = fs_take_be(&c, 4);
		ddp.read.offset = fs_take_be(&c, 8);
	}
	return ddp;
}

/* A Read Response names the reader's buffer; its request says whose bytes those are. */
static void place_response(struct fs_flow *flow)
{
	struct fs_mpa_stream *s = flow->mpa;
	const struct fs_read *read;

	for (uint32_t age = 0; !s->placed && (read = fs_flow_read(flow->peer, age)); age++) {
		uint64_t into = s->ddp.offset - read->sink_offset;

		s->placed = read->key == s->ddp.stag && into < read->length &&
			    s->ddp.length <= read->length - into;
		s->handle = read->handle;
		s->offset = read->offset + into;
	}
}

static const char *terminate_advice(uint16_t control)
{
	enum { LAYER_MPA = 2, NO_RECEIVE = 0x1202, TOO_LONG = 0x1205 };

	if (control >> 12 == LAYER_MPA)
		return "The TCP stream was damaged or cut: look for a bad link, or a device that "
		       "rewrites or resets it.";
	if (control == NO_RECEIVE)
		return "Make the receiver post receives sooner or more of them: iWARP does not "
		       "retry.";
	if (control == TOO_LONG)
		return "Make the receiver's buffers as large as the sender's messages.";
	return "Look in the kernel log and the completions of the host that sent the Terminate.";
}

static void terminate(struct fs_decoder *d, struct fs_flow *flow, uint16_t control)
{
	bool access = control >> 8 == 0x01 || control >> 8 == 0x11;

	fs_incident(d,
		    FS_REPORT(access ? FS_ACCESS_ERROR : FS_REMOTE_ERROR, flow,
			      .cause = fs_terminate_cause(control),
			      .action = access ? NULL : terminate_advice(control)),
		    "Terminate: layer %u, error type %u, code %u", control >> 12, control >> 8 & 15,
		    control & 0xff);
	fs_flow_set_state(d, flow, FS_FAILED);
}

static void begin_frame(struct fs_decoder *d, struct fs_flow *flow)
{
	struct fs_mpa_stream *s = flow->mpa;
	const struct fs_ddp *ddp = &s->ddp;

	s->placed = false;
	fs_connect_established(d, flow); /* in case the MPA reply was not captured */
	if (d->observer.ddp)
		d->observer.ddp(d->observer.context, ddp);
	if (ddp->opcode == FS_RDMAP_WRITE) {
		s->placed = true;
		s->handle = ddp->stag;
		s->offset = ddp->offset;
		fs_rpc_access(d, flow, false, ddp->stag, ddp->offset, ddp->length);
	} else if (ddp->opcode == FS_RDMAP_READ_RESPONSE) {
		place_response(flow);
	} else if (ddp->opcode == FS_RDMAP_READ_REQUEST) {
		fs_flow_add_read(d, flow, ddp->read);
		fs_rpc_access(d, flow, true, ddp->read.handle, ddp->read.offset, ddp->read.length);
	} else if (ddp->opcode == FS_RDMAP_TERMINATE) {
		terminate(d, flow, ddp->terminate);
	} else if (is_send(ddp->opcode) && (!ddp->offset || ddp->msn != flow->arriving.key)) {
		fs_flow_end_send(d, flow, false);
		flow->arriving.kind = ddp->offset ? 0 : FS_OP_SEND;
		flow->arriving.key = ddp->msn;
		flow->arriving.length = 0;
	}
}

static void take_header(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload *bytes)
{
	struct fs_mpa_stream *s = flow->mpa;
	size_t size;

	if (!gather(d, flow, bytes, 4))
		return;
	size = header_size(s->header);
	if (!size) {
		malformed(d, flow, "bad DDP or RDMAP header");
		return;
	}
	if (!gather(d, flow, bytes, size))
		return;
	s->ddp = parse_header(s->header, size);
	s->data_size = (s->header[0] << 8 | s->header[1]) + 2 - size;
	s->body_size = frame_size(s->header) - size;
	s->have = s->done = 0;
	s->phase = FS_MPA_BODY;
	begin_frame(d, flow);
}

static void take_body(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload *bytes)
{
	struct fs_mpa_stream *s = flow->mpa;
	struct fs_arriving *send = &flow->arriving;
	bool in_data = s->done < s->data_size;
	bool in_send = is_send(s->ddp.opcode) && send->kind == FS_OP_SEND;
	struct fs_payload part = advance(bytes, (in_data ? s->data_size : s->body_size) - s->done);

	if (in_data && s->placed) {
		bool is_read = s->ddp.opcode == FS_RDMAP_READ_RESPONSE;

		fs_rpc_data(d, is_read ? flow->peer : flow, is_read, s->handle, s->offset + s->done,
			    part);
	} else if (in_data && in_send) {
		fs_sparse_put(&send->bytes, &d->budget, s->ddp.offset + s->done, part.data,
			      part.captured);
		send->length = FS_MIN(s->ddp.offset + s->done + part.length, UINT32_MAX);
		fs_rpc_note_send(d, &send->bytes);
	}
	s->done += part.length;
	if (s->done < s->body_size)
		return;
	s->phase = FS_MPA_HEADER;
	if (in_send && s->ddp.last)
		fs_flow_end_send(d, flow, true);
}

/* Senders mostly start a frame with each segment. Elsewhere, only a message's start will do. */
static void hunt(struct fs_mpa_stream *s, struct fs_payload *bytes, bool segment_start)
{
	uint32_t at = 0;

	if (!segment_start || bytes->captured < 4 || !header_size(bytes->data))
		while (at < bytes->captured &&
		       !starts_message(bytes->data + at, bytes->captured - at))
			at++;
	if (at < bytes->captured)
		s->phase = FS_MPA_HEADER;
	advance(bytes, at < bytes->captured ? at : bytes->length);
}

static void feed_frames(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload bytes,
			bool segment_start)
{
	for (; bytes.length; segment_start = false) {
		if (flow->mpa->phase == FS_MPA_HUNTING)
			hunt(flow->mpa, &bytes, segment_start);
		else if (flow->mpa->phase == FS_MPA_HEADER)
			take_header(d, flow, &bytes);
		else
			take_body(d, flow, &bytes);
	}
}

/* A marker points back to the start of its frame, over any markers between (RFC 5044, 4.3). */
static bool marker_fits(const struct fs_mpa_stream *s, struct fs_payload marker)
{
	uint32_t before = frame_size(s->header) - s->body_size + s->done, pointer;

	if (s->phase != FS_MPA_BODY || marker.captured < MARKER_SIZE)
		return true;
	pointer = marker.data[2] << 8 | marker.data[3];
	return pointer - before <= MARKER_SIZE * (before / (MARKER_INTERVAL - MARKER_SIZE) + 1);
}

/* With markers in unknown places no data can be trusted, but a segment may start with a header. */
static void feed_header_only(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload bytes)
{
	if (bytes.captured >= MARKER_SIZE && !memcmp(bytes.data, "\0\0\0", MARKER_SIZE))
		advance(&bytes, MARKER_SIZE);
	lose_framing(d, flow);
	if (bytes.captured >= 4)
		feed_frames(d, flow, advance(&bytes, header_size(bytes.data)), true);
}

void fs_mpa_feed(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload bytes)
{
	struct fs_mpa_stream *s = flow->mpa;
	bool segment_start = true;

	if (s->markers_astray) {
		feed_header_only(d, flow, bytes);
		return;
	}
	if (s->phase == FS_MPA_HUNTING && fs_mpa_handshake(bytes))
		s->phase = FS_MPA_HANDSHAKE;
	if (s->phase == FS_MPA_HANDSHAKE) {
		take_handshake(d, flow, &bytes);
		segment_start = false;
	}
	while (bytes.length) {
		uint32_t phase = s->position % MARKER_INTERVAL;
		bool is_marker = s->markers && phase < MARKER_SIZE;
		uint32_t size = (is_marker ? MARKER_SIZE : MARKER_INTERVAL) - phase;
		struct fs_payload part;

		if (!s->markers || (s->phase == FS_MPA_HUNTING && !bytes.captured))
			size = bytes.length;
		part = advance(&bytes, size);
		s->position += part.length;
		if (!is_marker) {
			feed_frames(d, flow, part, segment_start);
			segment_start = false;
		} else if (!marker_fits(s, part)) {
			fs_incident(d, FS_REPORT(FS_MARKERS_ASTRAY, flow),
				    "no valid marker at byte %u of the stream; from here on, only "
				    "headers at the start of a segment are read",
				    s->position - MARKER_SIZE);
			s->markers_astray = true;
			return;
		}
	}
}

/* Finds iWARP's frames in one direction of a TCP stream, and acts on them. */
#pragma once

#include "decode/iwarp.h"

enum { FS_MPA_FRAME_HEADER = 20, FS_MPA_MAX_PRIVATE = 512 };

struct fs_mpa_stream {
	enum { FS_MPA_HUNTING, FS_MPA_HANDSHAKE, FS_MPA_HEADER, FS_MPA_BODY } phase;
	bool markers, markers_astray;
	uint32_t position; /* bytes since the handshake, markers included */
	uint32_t have;	   /* bytes of `header` */
	uint32_t done;	   /* bytes of the body, with its padding and CRC */
	uint32_t data_size, body_size;
	struct fs_ddp ddp;
	/* Where the tagged data of this frame goes, if that is known. */
	bool placed;
	uint32_t handle;
	uint64_t offset;

	/* Of TCP. */
	uint32_t highest;     /* the end of the furthest segment */
	uint16_t highest_id;  /* its IPv4 ID */
	int64_t highest_time; /* and when it came */
	uint32_t retries;     /* since the last packet from the peer */
	uint32_t retry_size;  /* of the last segment that was resent */
	uint32_t first_sequence, reordered, needless;
	bool finished;

	uint8_t header[FS_MPA_FRAME_HEADER + FS_MPA_MAX_PRIVATE];
};

/* 1 for an MPA request, 2 for a reply, 0 for anything else. */
int fs_mpa_handshake(struct fs_payload segment);
/* Whether a segment of an unknown connection is, beyond reasonable doubt, iWARP data. */
bool fs_mpa_recognise(struct fs_payload segment);

/* Takes the next bytes of the stream: one segment, or a stretch that was not captured. */
void fs_mpa_feed(struct fs_decoder *d, struct fs_flow *flow, struct fs_payload bytes);

/* iWARP: TCP reassembly, MPA (RFC 5044, 6581), DDP (RFC 5041) and RDMAP (RFC 5040, 7306). */
#pragma once

#include "decode/flow.h"

enum fs_rdmap_opcode {
	FS_RDMAP_WRITE,
	FS_RDMAP_READ_REQUEST,
	FS_RDMAP_READ_RESPONSE,
	FS_RDMAP_SEND,
	FS_RDMAP_SEND_INVALIDATE,
	FS_RDMAP_SEND_SOLICITED,
	FS_RDMAP_SEND_SOLICITED_INVALIDATE,
	FS_RDMAP_TERMINATE,
	FS_RDMAP_IMMEDIATE,
	FS_RDMAP_IMMEDIATE_SOLICITED,
	FS_RDMAP_ATOMIC_REQUEST,
	FS_RDMAP_ATOMIC_RESPONSE,
};

struct fs_mpa_frame {
	bool reply, markers, crc, rejected;
	uint8_t revision;
	struct fs_payload private_data;
};

struct fs_ddp {
	enum fs_rdmap_opcode opcode;
	bool tagged, last;
	uint32_t length; /* of what follows the DDP header */
	uint32_t stag;	 /* where tagged data goes, or what a Send invalidates */
	uint64_t offset; /* in the tagged buffer, or in the message */
	uint32_t queue, msn;
	struct fs_read read; /* a Read Request */
	uint16_t terminate;  /* a Terminate's layer, error type and code */
};

/* Takes any TCP packet, and changes its protocol to FS_IWARP if it is that. */
void fs_iwarp_packet(struct fs_decoder *d, struct fs_packet *packet);

/* Takes segments in order. They may overlap; bytes that are skipped were not captured. */
void fs_iwarp_deliver(struct fs_decoder *d, struct fs_flow *flow, uint32_t sequence,
		      struct fs_payload payload);
void fs_iwarp_settle(struct fs_decoder *d, struct fs_flow *flow);

static inline bool fs_rdmap_invalidates(enum fs_rdmap_opcode opcode)
{
	return opcode == FS_RDMAP_SEND_INVALIDATE || opcode == FS_RDMAP_SEND_SOLICITED_INVALIDATE;
}

const char *fs_rdmap_name(enum fs_rdmap_opcode opcode);
const char *fs_terminate_cause(uint16_t terminate);

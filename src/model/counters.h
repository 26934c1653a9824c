/* Port counters of both fabrics, under one name where they mean the same. */
#pragma once

#include "util/base.h"

/* Stored formats hold these numbers: add at the end only. */
enum fs_counter {
	FS_XMIT_DATA, /* in the fabric's own unit: see fs_data_unit_bytes() */
	FS_RCV_DATA,
	FS_XMIT_PKTS,
	FS_RCV_PKTS,
	FS_UNICAST_XMIT_PKTS,
	FS_UNICAST_RCV_PKTS,
	FS_MULTICAST_XMIT_PKTS,
	FS_MULTICAST_RCV_PKTS,
	FS_XMIT_WAIT,
	FS_SYMBOL_ERRORS,
	FS_LINK_ERROR_RECOVERY,
	FS_LINK_DOWNED,
	FS_RCV_ERRORS,
	FS_RCV_REMOTE_PHYSICAL_ERRORS,
	FS_RCV_SWITCH_RELAY_ERRORS,
	FS_XMIT_DISCARDS,
	FS_XMIT_CONSTRAINT_ERRORS,
	FS_RCV_CONSTRAINT_ERRORS,
	FS_LOCAL_LINK_INTEGRITY_ERRORS,
	FS_EXCESSIVE_BUFFER_OVERRUNS,
	FS_VL15_DROPPED,
	FS_QP1_DROPPED,
	/* InfiniBand's PortRcvErrorDetails and PortXmitDiscardDetails. */
	FS_LOCAL_PHYSICAL_ERRORS,
	FS_MALFORMED_PACKET_ERRORS,
	FS_BUFFER_OVERRUN_ERRORS,
	FS_DLID_MAPPING_ERRORS,
	FS_VL_MAPPING_ERRORS,
	FS_LOOPING_ERRORS,
	FS_INACTIVE_DISCARDS,
	FS_NEIGHBOR_MTU_DISCARDS,
	FS_SW_LIFETIME_DISCARDS,
	FS_SW_HOQ_DISCARDS,
	/* InfiniBand's PortExtendedSpeedsCounters, summed over the lanes. */
	FS_SYNC_HEADER_ERRORS,
	FS_UNKNOWN_BLOCKS,
	FS_FEC_CORRECTED_BLOCKS,
	FS_FEC_UNCORRECTABLE_BLOCKS,
	FS_FEC_CORRECTED_SYMBOLS,
	/* Omni-Path's. */
	FS_CONG_DISCARDS,
	FS_RCV_FECN,
	FS_RCV_BECN,
	FS_XMIT_TIME_CONG,
	FS_XMIT_WASTED_BW,
	FS_XMIT_WAIT_DATA,
	FS_RCV_BUBBLE,
	FS_MARK_FECN,
	FS_FM_CONFIG_ERRORS,
	FS_UNCORRECTABLE_ERRORS,
	FS_LINK_QUALITY, /* a level from 0 to 5, not a count; `growth` holds the latest */
	FS_COUNTER_COUNT,
};

struct fs_counters {
	uint64_t known, saturated; /* a bit for each counter */
	uint64_t value[FS_COUNTER_COUNT];
};

enum fs_reading {
	FS_UNKNOWN,
	FS_EXACT,
	FS_AT_LEAST,	/* stuck at its maximum */
	FS_IMPLAUSIBLE, /* more errors than a link could make in centuries */
};

struct fs_counter_info {
	const char *key;   /* for JSON and settings: "symbol_errors" */
	const char *words; /* for sentences, plural: "symbol errors" */
	const char *ib;	   /* the specification's name; NULL if the fabric lacks the counter */
	const char *opa;
	uint8_t ib_bits, opa_bits; /* on InfiniBand, of the narrow counter */
	bool is_error;
};
extern const struct fs_counter_info fs_counter_info[FS_COUNTER_COUNT];

/* Its words for this count: "link-down" for 1, and else "link-downs". */
static inline const char *fs_counter_words(enum fs_counter id, FS_UNUSED uint64_t count)
{
	return fs_counter_info[id].words;
}

/* By any of its three names, in any letter case, or FS_COUNTER_COUNT. */
enum fs_counter fs_counter_find(const char *name, size_t length);

/* Stores a reading from a counter of `bits` bits; at its maximum it is saturated. */
static inline void fs_counters_set(struct fs_counters *c, enum fs_counter id, uint64_t value,
				   unsigned bits)
{
	c->value[id] = value;
	c->known |= FS_BIT(id);
	c->saturated &= ~FS_BIT(id);
	if (value == UINT64_MAX >> (64 - bits))
		c->saturated |= FS_BIT(id);
}

/*
 * Stores a second reading, from a counter of another width, if it tells more. Devices are known
 * to leave the wide counter at 0 while the narrow one counts, so the greater wins.
 */
void fs_counters_improve(struct fs_counters *c, enum fs_counter id, uint64_t value, unsigned bits);

/* `c` may be NULL. */
enum fs_reading fs_counter_reading(const struct fs_counters *c, enum fs_counter id);

/* 0 unless it is known and plausible. `c` may be NULL. */
uint64_t fs_counter_value(const struct fs_counters *c, enum fs_counter id);

/* What was counted between two readings. After a reset, all of `now`; at least, if saturated. */
void fs_counters_subtract(struct fs_counters *growth, const struct fs_counters *now,
			  const struct fs_counters *before);

/* The bytes in one unit of the data counters: a word of 4 on InfiniBand, a flit of 8 on OPA. */
unsigned fs_data_unit_bytes(unsigned technology);

/* Bit error rates, before and after forward error correction. Negative if not given. */
struct fs_bit_errors {
	double raw, effective, symbol;
};

/* Of two readings the greater rates are kept, which hide no fault. */
void fs_bit_errors_merge(struct fs_bit_errors *into, const struct fs_bit_errors *from);

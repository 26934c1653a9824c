/* A switch's forwarding tables, and the small tables of a port. */
#pragma once

#include "util/map.h"

/* Bytes in the fabric's arena. Numbers of several bytes in them are little-endian. */
struct fs_table {
	uint32_t size;
	uint8_t data[];
};

enum fs_port_table {
	FS_SL_TO_SC, /* 32 bytes each */
	FS_SC_TO_SL,
	FS_SC_TO_VLT,
	FS_SC_TO_VLNT,
	FS_SC_TO_VLR,
	/*
	 * For packets that enter a switch at this port: [exit port * 32 + lane]. On Omni-Path it
	 * maps SC to SC, and FS_LANE_MAP_2 is the second such table; on InfiniBand, SL to VL. An
	 * InfiniBand adapter's own map is the row for exit port 0. A row that was not collected
	 * is all FS_LANE_UNREAD.
	 */
	FS_LANE_MAP,
	FS_LANE_MAP_2,
	FS_VL_ARB_LOW, /* a byte for the VL and one for the weight, for each entry */
	FS_VL_ARB_HIGH,
	FS_VL_ARB_PREEMPT,
	FS_PREEMPT_MATRIX,   /* 4 bytes for each VL */
	FS_BUFFER_CONTROL,   /* 2 bytes each: overall shared, then dedicated and shared of 32 VLs */
	FS_P_KEYS,	     /* 2 bytes each */
	FS_CABLE_LOWER,	     /* the module's bytes 0 to 127 */
	FS_CABLE_UPPER,	     /* bytes 128 to 255 of page 0 */
	FS_LINK_DOWN_LOG,    /* FS_LINK_DOWN_ENTRY bytes each: reason, neighbour's reason, time */
	FS_PATH_SLS,	     /* by destination LID, the SL of the path from this end port */
	FS_CONGESTION_TABLE, /* 2 bytes each: the index limit, then the entries */
	FS_PORT_TABLE_COUNT,
};

enum { FS_LANE_DROP = 15, FS_LANE_UNREAD = 255, FS_LANES = 32 };
enum { FS_LINK_DOWN_ENTRY = 10, FS_LINK_DOWN_ENTRIES = 8 };

enum { FS_NO_PORT = 255 }; /* in an LFT; also "no group" in a PGFT */
enum { FS_MLID_IB = 0xc000, FS_MAX_MLIDS = 1 << 14 };
#define FS_MLID_OPA UINT32_C(0xf0000000)

struct fs_mft_row {
	uint32_t index;	   /* the MLID less the fabric's first */
	uint64_t ports[4]; /* bit n is port n */
};

enum fs_switch_flag {
	FS_SWITCH_HAS_INFO = 1,
	FS_SWITCH_ENHANCED_PORT0 = 2,
	FS_SWITCH_ADAPTIVE_KNOWN = 4, /* FS_SWITCH_ADAPTIVE tells */
	FS_SWITCH_ADAPTIVE = 8,
	FS_SWITCH_HAS_MFT = 16,
	FS_SWITCH_LFT_MAY_GO_ON = 32, /* only while files are loaded: see fs_dump_settle_tables() */
};

struct fs_switch {
	uint8_t flags;
	/* SwitchInfo, in wire values. */
	uint32_t lft_cap, lft_top, mft_cap, mft_top, pgft_cap;
	uint16_t partition_enforcement_cap, capability_mask, adaptive_routing;
	uint8_t life_time, port_state_change, u2, multicast_mask, collective_mask;
	uint8_t routing_supported, routing_enabled, group_cap, group_top;
	uint8_t ipv6[16], ipv4[4];

	struct fs_table *lft; /* the exit port by LID; NULL if not collected */
	/*
	 * NULL if `lft` is whole. Otherwise a byte for each LID, 1 where the entry was not read;
	 * then neither was any beyond the end. Such entries hold FS_NO_PORT.
	 */
	struct fs_table *lft_unread;
	struct fs_table *pgft;	 /* the port group by LID */
	struct fs_table *groups; /* 8 bytes each; bit 0 is port 1 */
	struct fs_mft_row *mft;	 /* only rows with a port, by index; see fs_switch_mft_row() */
	uint32_t mft_count;
	uint32_t mft_size; /* the MLIDs that the table covers */
};

/* The flags that follow from Omni-Path's SwitchInfo, once its fields are filled. */
static inline unsigned fs_switch_opa_flags(const struct fs_switch *sw)
{
	return FS_SWITCH_HAS_INFO | FS_SWITCH_ADAPTIVE_KNOWN |
	       (sw->u2 & 8 ? FS_SWITCH_ENHANCED_PORT0 : 0) |
	       (sw->adaptive_routing & 0x8000 ? FS_SWITCH_ADAPTIVE : 0);
}

static inline uint64_t fs_table_get(const struct fs_table *table, size_t offset, size_t bytes)
{
	uint64_t value = 0;

	for (size_t i = bytes; table && offset + bytes <= table->size && i; i--)
		value = value << 8 | table->data[offset + i - 1];
	return value;
}

static inline void fs_put_le(uint8_t *to, uint64_t value, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++, value >>= 8)
		to[i] = value;
}

/* The byte at `index`, or `absent` if there is no table or it is shorter. */
static inline unsigned fs_table_byte(const struct fs_table *table, size_t index, unsigned absent)
{
	return table && index < table->size ? table->data[index] : absent;
}

/* Whether the switch's entry for this LID was collected. */
static inline bool fs_lft_known(const struct fs_switch *sw, uint32_t lid)
{
	return sw->lft && !(sw->lft_unread && fs_table_byte(sw->lft_unread, lid, 1));
}

static inline bool fs_mft_has_port(const struct fs_mft_row *row, unsigned port)
{
	return row && row->ports[port / 64] >> port % 64 & 1;
}

/* The row for an MLID's index, or NULL. */
const struct fs_mft_row *fs_switch_mft(const struct fs_switch *sw, uint32_t index);

struct fs_table_set {
	struct fs_map by_hash;
	const struct fs_table **tables;
	uint32_t count;
};

struct fs_fabric;

/* A table of its own, filled with `fill`. Like the others here, NULL if memory ran out. */
struct fs_table *fs_table_new(struct fs_fabric *f, size_t size, uint8_t fill);

/* A copy that is shared by all who store these bytes, so equal tables have equal addresses. */
const struct fs_table *fs_table_share(struct fs_fabric *f, const void *data, size_t size);

/* The row to fill, added if new. It lasts until the next call for this switch. */
struct fs_mft_row *fs_switch_mft_row(struct fs_fabric *f, struct fs_switch *sw, uint32_t index);

static inline unsigned fs_switch_group(const struct fs_switch *sw, uint32_t lid)
{
	return fs_table_byte(sw->pgft, lid, FS_NO_PORT);
}

/* Bit 0 is port 1. */
static inline uint64_t fs_group_ports(const struct fs_switch *sw, unsigned group)
{
	return group == FS_NO_PORT ? 0 : fs_table_get(sw->groups, (size_t)group * 8, 8);
}

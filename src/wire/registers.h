/*
 * NVIDIA's access registers, as they travel by block access. The names are those of the vendor's
 * register database. Every field that we read lies in a register's first block.
 */
#pragma once

#include "wire/bits.h"

enum {
	FS_MLNX_REGISTER_BLOCK = 0x51, /* the attribute; its modifier is the register's id */
	FS_REGISTER_DATA = 36,	       /* where the register starts in the MAD */
	FS_REGISTER_BLOCK_SIZE = 220,
	FS_REGISTER_BAD_PARAMETER = 28, /* a MAD status; the others refuse the whole register */
};

enum fs_register_id {
	FS_PMLP = 0x5002,
	FS_PPCNT = 0x5008,
	FS_PLIB = 0x500a,
	FS_PDDR = 0x5031,
	FS_PPHCR = 0x503e,
	FS_MFCR = 0x9001,
	FS_FORE = 0x9007,
	FS_MTMP = 0x900a,
};

/* Bits `high` to `low` of the big-endian word at `byte`; and a counter of two such words. */
#define FS_WORD(byte, high, low) ((struct fs_bits){ 8 * (byte) + 31 - (high), (high) - (low) + 1 })
#define FS_TWO_WORDS(byte) ((struct fs_bits){ 8 * (byte), 64 })

/* The port, in every register that has one. PMLP and PLIB take only local numbers. */
#define FS_REG_PORT_LOW FS_WORD(0, 23, 16)
#define FS_REG_PORT_HIGH FS_WORD(0, 13, 12)
#define FS_REG_PORT_IS_INFINIBAND FS_WORD(0, 15, 14)

/* A group of PPCNT, and a page of PDDR, start after a header. */
enum { FS_REG_HEADER = 8 };
#define FS_PAGE_WORD(byte, high, low) FS_WORD(FS_REG_HEADER + (byte), high, low)
#define FS_PAGE_COUNT(byte) FS_TWO_WORDS(FS_REG_HEADER + (byte))

#define FS_PPCNT_GROUP FS_WORD(0, 5, 0)
enum {
	FS_PPCNT_PHYSICAL = 0x12,
	FS_PPCNT_STATISTICS = 0x16,
	FS_PPCNT_PLR = 0x22,
	FS_PPCNT_HISTOGRAM = 0x23,
};
#define FS_PHYSICAL_LINK_DOWNS FS_PAGE_WORD(0xc0, 31, 0)
#define FS_PHYSICAL_RECOVERIES FS_PAGE_WORD(0xc4, 31, 0)
#define FS_STATISTICS_MS FS_PAGE_COUNT(0x00)
#define FS_STATISTICS_BITS FS_PAGE_COUNT(0x08)
#define FS_STATISTICS_SYMBOL_ERRORS FS_PAGE_COUNT(0x10)
#define FS_STATISTICS_CORRECTED_BITS FS_PAGE_COUNT(0x18)
#define FS_STATISTICS_RAW_ERRORS(lane) FS_PAGE_COUNT(0x20 + 8 * (lane))
/* `kind` counts raw, effective and symbol from 0. */
#define FS_STATISTICS_COEFFICIENT(kind) FS_PAGE_WORD(0x60 + 4 * (kind), 3, 0)
#define FS_STATISTICS_MAGNITUDE(kind) FS_PAGE_WORD(0x60 + 4 * (kind), 15, 8)
#define FS_STATISTICS_FIRST_EMPTY_BIN FS_PAGE_WORD(0x60, 25, 16)
#define FS_STATISTICS_EFFECTIVE_ERRORS FS_PAGE_COUNT(0x7c)
#define FS_PLR_SENT FS_PAGE_COUNT(0x18)
#define FS_PLR_SENT_AGAIN FS_PAGE_COUNT(0x20)
#define FS_HISTOGRAM_BIN(bin) FS_PAGE_COUNT(8 * (bin))

#define FS_PPHCR_KIND FS_WORD(0, 31, 28)
#define FS_PPHCR_BIN_COUNT FS_WORD(4, 23, 16)
#define FS_PPHCR_BIN_TOP(bin) FS_WORD(0x10 + 4 * (bin), 21, 16)

#define FS_PDDR_PAGE FS_WORD(4, 7, 0)
#define FS_PDDR_IN_MICROWATTS FS_WORD(4, 30, 29)
/* Page 9 holds latched flags, which reading may clear. It is never asked for. */
enum { FS_PDDR_OPERATION = 0, FS_PDDR_STATUS = 1, FS_PDDR_MODULE = 3, FS_PDDR_LINK_DOWN = 6 };
#define FS_OPERATION_FEC FS_PAGE_WORD(0x1c, 31, 16)
#define FS_STATUS_CODE FS_PAGE_WORD(0x04, 15, 0)
enum { FS_STATUS_TEXT = FS_REG_HEADER + 0x0c };
#define FS_MODULE_TRANSMITTER FS_PAGE_WORD(0x00, 31, 24)
#define FS_MODULE_TYPE FS_PAGE_WORD(0x04, 31, 28)
#define FS_MODULE_LENGTH FS_PAGE_WORD(0x04, 23, 16)
#define FS_MODULE_FORM FS_PAGE_WORD(0x04, 15, 8)
enum {
	FS_MODULE_VENDOR = FS_REG_HEADER + 0x14,
	FS_MODULE_PART = FS_REG_HEADER + 0x24,
	FS_MODULE_REVISION = FS_REG_HEADER + 0x34,
	FS_MODULE_SERIAL = FS_REG_HEADER + 0x3c,
};
#define FS_MODULE_TEMPERATURE FS_PAGE_WORD(0x4c, 31, 16)
#define FS_MODULE_VOLTAGE FS_PAGE_WORD(0x4c, 15, 0)
#define FS_MODULE_BIAS_FACTOR FS_PAGE_WORD(0x98, 11, 10)
/* Where the eight lanes of a reading start, and where its alarm limits are. */
enum { FS_MODULE_RX = 0x50, FS_MODULE_TX = 0x60, FS_MODULE_BIAS = 0x70 };
enum {
	FS_LIMITS_TEMPERATURE = 0x80,
	FS_LIMITS_VOLTAGE = 0x84,
	FS_LIMITS_RX = 0x88,
	FS_LIMITS_TX = 0x8c,
};
#define FS_MODULE_LANE(start, lane) FS_PAGE_WORD((start) + 2 * (lane), 31, 16)
#define FS_MODULE_HIGH(limits) FS_PAGE_WORD(limits, 31, 16)
#define FS_MODULE_LOW(limits) FS_PAGE_WORD(limits, 15, 0)
#define FS_LINK_DOWN_BLAME FS_PAGE_WORD(0x00, 3, 0)
#define FS_LINK_DOWN_LOCAL_REASON FS_PAGE_WORD(0x04, 7, 0)
#define FS_LINK_DOWN_REMOTE_REASON FS_PAGE_WORD(0x08, 7, 0)

#define FS_PLIB_INFINIBAND_PORT FS_WORD(0, 9, 0)

#define FS_PMLP_WIDTH FS_WORD(0, 7, 0)
#define FS_PMLP_HAS_NO_LANES FS_WORD(0, 28, 28)
#define FS_PMLP_HAS_RX_LANES FS_WORD(0, 31, 31)
#define FS_PMLP_MODULE(lane) FS_WORD(4 + 4 * (lane), 11, 0) /* with its slot */
#define FS_PMLP_TX_LANE(lane) FS_WORD(4 + 4 * (lane), 19, 16)
#define FS_PMLP_RX_LANE(lane) FS_WORD(4 + 4 * (lane), 27, 24)

#define FS_MTMP_TEMPERATURE FS_WORD(4, 15, 0)
#define FS_MFCR_FANS_PRESENT FS_WORD(4, 31, 16)
#define FS_FORE_TOO_SLOW FS_WORD(0, 31, 16)
#define FS_FORE_TOO_FAST FS_WORD(4, 31, 16)

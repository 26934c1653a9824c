/* InfiniBand's management datagrams: classes, methods, attributes and their fields. */
#pragma once

#include "wire/bits.h"
#include "wire/ib_fields.h"

enum {
	FS_MAD_HEADER = 24,
	FS_MAD_SIZE = 256,
	FS_MAD_MAX_SIZE = 2048, /* Omni-Path's */
	FS_SMP_DATA = 64,	/* where the attribute starts, and in an SMP also its size */
	FS_PMA_DATA = 64,
	FS_SA_DATA = 56,
	FS_SMP_MAX_HOPS = 63,
	FS_PERMISSIVE_LID = 0xffff,
	FS_ALL_PORTS = 255,
};

/* The PM key of the performance class, and the VS_Key of NVIDIA's, follow the common header. */
#define FS_CLASS_KEY ((struct fs_bits){ 8 * FS_MAD_HEADER, 64 })

enum fs_mad_class {
	FS_CLASS_SMP = 0x01,
	FS_CLASS_SA = 0x03,
	FS_CLASS_PMA = 0x04,
	FS_CLASS_CM = 0x07,
	FS_CLASS_MELLANOX = 0x0a,
	FS_CLASS_DIRECTED_SMP = 0x81,
};

enum fs_mad_method { FS_GET = 1, FS_SET = 2, FS_GET_TABLE = 0x12, FS_RESPONSE = 0x80 };
enum fs_mad_status { FS_STATUS_BUSY = 1, FS_STATUS_REDIRECT = 2, FS_SA_NO_RECORDS = 0x0300 };

enum fs_ib_attribute_id {
	FS_ATTR_CLASS_PORT_INFO = 0x01,

	FS_SMP_NODE_DESCRIPTION = 0x10,
	FS_SMP_NODE_INFO = 0x11,
	FS_SMP_SWITCH_INFO = 0x12,
	FS_SMP_PORT_INFO = 0x15,
	FS_SMP_P_KEY_TABLE = 0x16,
	FS_SMP_SL_TO_VL = 0x17,
	FS_SMP_VL_ARBITRATION = 0x18,
	FS_SMP_LFT = 0x19,
	FS_SMP_MFT = 0x1b,
	FS_SMP_SM_INFO = 0x20,
	FS_SMP_PORT_INFO_EXTENDED = 0x33,
	FS_SMP_MLNX_CABLE_INFO = 0xff60,
	FS_SMP_MLNX_EXT_PORT_INFO = 0xff90,

	FS_SA_NODE_RECORD = 0x11,
	FS_SA_PATH_RECORD = 0x35,
	FS_SA_MC_MEMBER_RECORD = 0x38,

	FS_PMA_PORT_COUNTERS = 0x12,
	FS_PMA_RCV_ERROR_DETAILS = 0x15,
	FS_PMA_XMIT_DISCARD_DETAILS = 0x16,
	FS_PMA_PORT_COUNTERS_EXTENDED = 0x1d,
	FS_PMA_EXTENDED_SPEEDS = 0x1f,

	FS_MLNX_GENERAL_INFO = 0x17,
};

/* Bits of PortInfo's two capability masks, and of those in the PMA's ClassPortInfo. */
enum {
	FS_PORT_CAP_SL_MAPPING = 1 << 6,
	FS_PORT_CAP_SM_DISABLED = 1 << 10,
	FS_PORT_CAP_EXTENDED_SPEEDS = 1 << 14,
	FS_PORT_CAP_MASK2 = 1 << 15,
	FS_PORT_CAP_MFT_TOP = 1 << 30,
	FS_PORT_CAP2_INFO_EXTENDED = 1 << 1,
	FS_PORT_CAP2_EXTENDED_SPEEDS2 = 1 << 11,

	FS_PMA_CAP_ALL_PORTS = 1 << 8,
	FS_PMA_CAP_EXTENDED = 1 << 9,
	FS_PMA_CAP_EXTENDED_NO_IETF = 1 << 10, /* without the unicast and multicast counters */
	FS_PMA_CAP_XMIT_WAIT = 1 << 12,
	FS_PMA_CAP_RS_FEC = 1 << 14,
	FS_PMA_CAP_QP1_DROPPED = 1 << 15,
	FS_PMA_CAP2_WIDE_ERRORS = 1 << 1,
};

/* Each field's position as a constant, such as FS_IB_PortInfo_LID. */
#define FS_IB_POSITION(layout, name, offset, width, format) \
	FS_IB_##layout##_##name = (offset) << 16 | (width),
#define FS_IB_POSITIONS(layout) FS_IB_FIELDS_##layout(FS_IB_POSITION, layout)
enum { FS_IB_LAYOUTS(FS_IB_POSITIONS) };

static inline struct fs_bits fs_ib_bits(uint32_t position)
{
	return (struct fs_bits){ position >> 16, position & 0xffff };
}

/* FS_IB_GET(data, PortInfo, LID). Fields wider than 64 bits are reached with FS_IB_AT(). */
#define FS_IB_GET(data, layout, name) fs_bits_get(data, fs_ib_bits(FS_IB_##layout##_##name))
#define FS_IB_PUT(data, layout, name, value) \
	fs_bits_put(data, fs_ib_bits(FS_IB_##layout##_##name), value)
#define FS_IB_AT(data, layout, name) ((data) + (FS_IB_##layout##_##name >> 19))

enum fs_ib_format {
	FS_IB_DECIMAL,
	FS_IB_HEX,
	FS_IB_COUNT, /* a counter, which sticks at its maximum */
	FS_IB_KEY,   /* a secret of 64 bits: do not print it unasked */
	/* These are whole bytes, and too wide for fs_bits_get(). */
	FS_IB_GID,
	FS_IB_TEXT,
	FS_IB_BYTES,
};

struct fs_ib_field {
	const char *name; /* the specification's */
	struct fs_bits bits;
	uint8_t format;
};

struct fs_ib_layout {
	const struct fs_ib_field *fields; /* in the order of the wire */
	size_t count;
};

/* fs_ib_Header, fs_ib_DirectedSmp, fs_ib_PortInfo and so on. */
#define FS_IB_DECLARE(layout) extern const struct fs_ib_layout fs_ib_##layout;
FS_IB_LAYOUTS(FS_IB_DECLARE)

struct fs_ib_attribute {
	uint8_t mgmt_class;
	uint16_t id;
	const char *name;
	const struct fs_ib_layout *layout; /* NULL if only the name is known */
};

/* These give NULL for what they do not know. */
const struct fs_ib_attribute *fs_ib_attribute(unsigned mgmt_class, unsigned id);
const char *fs_ib_class_name(unsigned mgmt_class);
const char *fs_ib_method_name(unsigned method);
/* Of the bits of a MAD's status that all classes share; "" for none. */
const char *fs_ib_status_name(unsigned status);

/* Where a class's attribute starts in the MAD. */
unsigned fs_ib_data_offset(unsigned mgmt_class);

static inline bool fs_class_is_smp(unsigned mgmt_class)
{
	return mgmt_class == FS_CLASS_SMP || mgmt_class == FS_CLASS_DIRECTED_SMP;
}

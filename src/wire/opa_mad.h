/* Omni-Path's management datagrams, as the headers of libopamgt (stl_*_types.h) define them. */
#pragma once

#include "wire/ib_mad.h"

enum {
	FS_OPA_VERSION = 0x80, /* BaseVersion, and the version of each of its classes */
	FS_OPA_MANAGEMENT_P_KEY = 0xffff,
	FS_OPA_CLASS_DEVICE = 0x06,
	FS_OPA_CLASS_PA = 0x32,
	FS_OPA_PA_OUI = 0x00066a,

	/* Where the attribute starts. The SA's and the PA's is at FS_SA_DATA. */
	FS_OPA_SMP_DATA = 32,
	FS_OPA_PMA_DATA = 24,
	FS_OPA_DEVICE_DATA = 64,
	FS_OPA_SMP_MOST = 2016,
	/* In the SA's and the PA's header. */
	FS_OPA_AT_OUI = 37,
	FS_OPA_AT_STRIDE = 44, /* from one record to the next, in units of 8 bytes */
	FS_OPA_AT_MASK = 48,
};
#define FS_OPA_PA_SERVICE_ID UINT64_C(0x1100d03c34845555)

enum fs_opa_status {
	FS_OPA_SA_NO_RESOURCES = 0x0100,
	FS_OPA_PA_NO_IMAGE = 0x0f00,
};

enum {
	FS_OPA_PORT_CAP_DEVICE_MANAGEMENT = 1 << 19,
	FS_OPA_PORT_CAP3_VLR = 1,
	FS_OPA_SA_CAP2_DEVICE_GROUPS = 0x1000000,
	FS_OPA_PA_CAP_TIME_QUERIES = 0x0100,
	FS_OPA_PA_USER_COUNTERS = 8, /* those that clients may clear */
	FS_OPA_PORT_TYPE_STANDARD = 4,
};

enum fs_opa_quarantine_reason {
	FS_QUARANTINE_SPOOFING = 0x001,
	FS_QUARANTINE_NODE_GUID = 0x002,
	FS_QUARANTINE_NODE_DESC = 0x004,
	FS_QUARANTINE_PORT_GUID = 0x008,
	FS_QUARANTINE_UNDEFINED_LINK = 0x010,
	FS_QUARANTINE_VL_COUNT = 0x020,
	FS_QUARANTINE_SMALL_MTU = 0x040,
	FS_QUARANTINE_PACKET_FORMATS = 0x080,
	FS_QUARANTINE_MAX_LID = 0x100,
};

/*
 * X(name, attribute ID, size, the vendor's type). The unit test checks each row against the
 * vendor's headers.
 */
#define FS_OPA_ATTRIBUTES(X)                                             \
	X(CLASS_PORT_INFO, 0x01, 80, STL_CLASS_PORT_INFO)                \
	X(SA_NODE, 0x11, 116, STL_NODE_RECORD)                           \
	X(SA_PORT_INFO, 0x12, 378, STL_PORTINFO_RECORD)                  \
	X(SA_SC_TO_SC, 0x13, 40, STL_SC_MAPPING_TABLE_RECORD)            \
	X(SA_SWITCH_INFO, 0x14, 92, STL_SWITCHINFO_RECORD)               \
	X(SA_LFT, 0x15, 72, STL_LINEAR_FORWARDING_TABLE_RECORD)          \
	X(SA_MFT, 0x17, 72, STL_MULTICAST_FORWARDING_TABLE_RECORD)       \
	X(SA_SM_INFO, 0x18, 34, STL_SMINFO_RECORD)                       \
	X(SA_LINK, 0x20, 12, STL_LINK_RECORD)                            \
	X(SA_SERVICE, 0x31, 176, IB_SERVICE_RECORD)                      \
	X(SA_P_KEYS, 0x33, 72, STL_P_KEY_TABLE_RECORD)                   \
	X(SA_PATH, 0x35, 64, IB_PATH_RECORD)                             \
	X(SA_VL_ARBITRATION, 0x36, 264, STL_VLARBTABLE_RECORD)           \
	X(SA_MEMBER, 0x38, 52, IB_MCMEMBER_RECORD)                       \
	X(SA_SL_TO_SC, 0x80, 40, STL_SL2SC_MAPPING_TABLE_RECORD)         \
	X(SA_SC_TO_SL, 0x81, 40, STL_SC2SL_MAPPING_TABLE_RECORD)         \
	X(SA_SC_TO_VLNT, 0x82, 40, STL_SC2PVL_NT_MAPPING_TABLE_RECORD)   \
	X(SA_SC_TO_VLT, 0x83, 40, STL_SC2PVL_T_MAPPING_TABLE_RECORD)     \
	X(SA_SC_TO_VLR, 0x84, 40, STL_SC2PVL_R_MAPPING_TABLE_RECORD)     \
	X(SA_PGFT, 0x85, 72, STL_PORT_GROUP_FORWARDING_TABLE_RECORD)     \
	X(SA_CABLE, 0x88, 72, STL_CABLE_INFO_RECORD)                     \
	X(SA_VIRTUAL_FABRIC, 0x89, 128, STL_VFINFO_RECORD)               \
	X(SA_PORT_GROUPS, 0x8b, 72, STL_PORT_GROUP_TABLE_RECORD)         \
	X(SA_BUFFER_CONTROL, 0x8c, 140, STL_BUFFER_CONTROL_TABLE_RECORD) \
	X(SA_QUARANTINED, 0x90, 216, STL_QUARANTINED_NODE_RECORD)        \
	X(SA_CONGESTION, 0x91, 12, STL_CONGESTION_INFO_RECORD)           \
	X(SA_GROUP_MEMBER, 0x9b, 144, STL_DEVICE_GROUP_MEMBER_RECORD)    \
	X(SMP_NODE_INFO, 0x11, 44, STL_NODE_INFO)                        \
	X(SMP_SWITCH_INFO, 0x12, 84, STL_SWITCH_INFO)                    \
	X(SMP_PORT_INFO, 0x15, 242, STL_PORT_INFO)                       \
	X(SMP_P_KEYS, 0x16, 64, STL_PARTITION_TABLE)                     \
	X(SMP_SL_TO_SC, 0x17, 32, STL_SLSCMAP)                           \
	X(SMP_VL_ARBITRATION, 0x18, 256, STL_VLARB_TABLE)                \
	X(SMP_LFT, 0x19, 64, STL_LINEAR_FORWARDING_TABLE)                \
	X(SMP_MFT, 0x1b, 64, STL_MULTICAST_FORWARDING_TABLE)             \
	X(SMP_CABLE, 0x32, 64, STL_CABLE_INFO)                           \
	X(SMP_SC_TO_SC, 0x81, 32, STL_SCSCMAP)                           \
	X(SMP_SC_TO_SL, 0x82, 32, STL_SCSLMAP)                           \
	X(SMP_SC_TO_VLR, 0x83, 32, STL_SCVLMAP)                          \
	X(SMP_SC_TO_VLT, 0x84, 32, STL_SCVLMAP)                          \
	X(SMP_SC_TO_VLNT, 0x85, 32, STL_SCVLMAP)                         \
	X(SMP_PGFT, 0x88, 64, STL_PORT_GROUP_FORWARDING_TABLE)           \
	X(SMP_PORT_GROUPS, 0x89, 64, STL_PORT_GROUP_TABLE)               \
	X(SMP_BUFFER_CONTROL, 0x8a, 132, STL_BUFFER_CONTROL_TABLE)       \
	X(SMP_CONGESTION, 0x8b, 4, STL_CONGESTION_INFO)                  \
	X(PA_COUNTERS, 0xa3, 248, STL_PORT_COUNTERS_DATA)                \
	X(PA_CLEAR, 0xa4, 20, STL_CLR_PORT_COUNTERS_DATA)                \
	X(PA_IMAGE_INFO, 0xab, 232, STL_PA_IMAGE_INFO_DATA)

/* FS_OPA_SA_NODE is an attribute ID, and FS_OPA_SA_NODE_SIZE its bytes. */
enum {
#define X(name, id, size, type) FS_OPA_##name = (id), FS_OPA_##name##_SIZE = (size),
	FS_OPA_ATTRIBUTES(X)
#undef X
	/* The vendor's headers lack these: the PMA's are as in Linux's hfi1, the rest IBA 16.3. */
	FS_OPA_PMA_PORT_STATUS = 0x40,
	FS_OPA_PMA_PORT_STATUS_SIZE = 216,
	FS_OPA_PMA_CLEAR = 0x41,
	FS_OPA_IO_UNIT = 0x10,
	FS_OPA_IO_CONTROLLER = 0x11,
	FS_OPA_IO_SERVICES = 0x12,
};

/* Big-endian numbers of whole bytes, in an attribute whose size has been checked. */
static inline uint64_t fs_opa_get(const uint8_t *data, size_t at, unsigned bytes)
{
	return fs_bits_get(data + at, (struct fs_bits){ 0, bytes * 8 });
}

static inline void fs_opa_put(uint8_t *data, size_t at, unsigned bytes, uint64_t value)
{
	fs_bits_put(data + at, (struct fs_bits){ 0, bytes * 8 }, value);
}

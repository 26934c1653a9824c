/* Widths, speeds and rates. */
#pragma once

#include "model/technology.h"

/* Omni-Path's wire values, extended so that wider is greater. Unknown bits are kept. */
enum fs_width { FS_1X = 1, FS_2X = 2, FS_3X = 4, FS_4X = 8, FS_8X = 16, FS_12X = 32 };

/* InfiniBand's speeds in one mask, faster being greater. */
enum fs_speed {
	FS_SDR = 1,
	FS_DDR = 2,
	FS_QDR = 4,
	FS_FDR10 = 8,
	FS_FDR = 16,
	FS_EDR = 32,
	FS_HDR = 64,
	FS_NDR = 128,
	FS_XDR = 256,
};

/* Omni-Path's speeds are its wire values (Linux's opa_port_info.h). Unknown bits are kept. */
enum { FS_OPA_12G = 1, FS_OPA_25G = 2, FS_OPA_50G = 4, FS_OPA_100G = 8 };

/* These take one bit of a mask, and give 0 or NULL for anything else. */
unsigned fs_width_lanes(unsigned width);
unsigned fs_width_of_lanes(unsigned lanes);
const char *fs_speed_name(unsigned technology, unsigned speed);	 /* "NDR", "25Gb" */
unsigned fs_speed_of_name(const char *name, size_t length);	 /* InfiniBand's, in any case */
unsigned fs_speed_of_mbps(unsigned technology, uint64_t mbps);	 /* of one lane */
double fs_lane_data_gbps(unsigned technology, unsigned speed);	 /* 25 for EDR */
double fs_lane_signal_gbps(unsigned technology, unsigned speed); /* 25.78125 for EDR */

static inline double fs_link_data_gbps(unsigned technology, unsigned width, unsigned speed)
{
	return fs_width_lanes(width) * fs_lane_data_gbps(technology, speed);
}

/* "4x NDR", "4x 25Gb", "4x speed 0x10" or "unknown rate". */
struct fs_rate_name {
	char text[40];
};
struct fs_rate_name fs_rate_name(unsigned technology, unsigned width, unsigned speed);

/* From the wire values of InfiniBand's PortInfo (IBA vol. 1, 14.2.5.6). Masks stay masks. */
unsigned fs_width_from_ib(unsigned link_width);
/* `extended` is LinkSpeedExt*, which holds FDR to NDR. */
unsigned fs_speed_from_ib(unsigned link_speed, unsigned extended);
/* From LinkSpeedExtActive2 and its two sister fields, in which XDR is 1. */
unsigned fs_speed_from_ib_extended2(unsigned extended2);
unsigned fs_vls_from_ib(unsigned code);
/* Both fabrics: 1 is 256 bytes, 7 is 10,240. Other codes and sizes give 0. */
unsigned fs_mtu_bytes(unsigned code);
unsigned fs_mtu_code(unsigned bytes);

/*
 * The light of a CMIS module, which lies beyond the pages that port->tables keeps. The offsets are
 * those of CMIS 5, and agree with ethtool's cmis.h.
 */
#pragma once

#include "model/cable.h"

enum fs_cmis_piece {
	FS_CMIS_LANES, /* the others are of use only after this one */
	FS_CMIS_MONITORS,
	FS_CMIS_MODULE_LIMITS,
	FS_CMIS_LANE_LIMITS,
	FS_CMIS_PIECES,
};

/* None of these holds a flag, since reading a flag clears it. */
extern const struct fs_cmis_range {
	uint8_t page, address, size;
} fs_cmis_ranges[FS_CMIS_PIECES];

/* By its pages in port->tables: an optical CMIS module, whose memory is not flat. */
bool fs_cmis_has_light(const struct fs_port *port);

/* `data` holds the bytes of that range. A device that does not serve a page gives zeros. */
void fs_cmis_decode(struct fs_cable *cable, enum fs_cmis_piece piece, const uint8_t *data);

/* The module in a host's port: which parts of its memory are read, and what they mean. */
#pragma once

#include "model/cable_cmis.h"
#include "model/fabric.h"

/* Holds no pointer. What was not read is 0. */
struct fs_module_memory {
	uint8_t first[2 * FS_CABLE_PAGE]; /* the lower page, and upper page 0 */
	uint8_t more[FS_CMIS_PIECES][FS_CABLE_PAGE];
	uint8_t more_known; /* a bit for each */
};

struct fs_module_range {
	uint8_t i2c_address, page, address, size;
};

/* Returns 0 or -errno. */
typedef int fs_module_reader(void *context, struct fs_module_range range, uint8_t *bytes);

/* Reads little, since the bus is slow; and no alarm flag, since reading one clears it. */
int fs_module_read(struct fs_module_memory *memory, fs_module_reader *reader, void *context);

/* Fills port->cable. False if the module is of an unknown kind, or without memory. */
bool fs_module_decode(const struct fs_module_memory *memory, struct fs_arena *arena,
		      struct fs_port *port);

/* A module's values as ibdiagnet writes them, in .cables and in db_csv's CABLE_INFO. */
#pragma once

#include "source/reader.h"

/* The values of one port, gathered until its entry ends. Start from zeros. */
struct fs_cable_text {
	struct fs_cable cable;
	double limits[4];     /* of optical power, as written: RX low and high, then TX */
	uint8_t limits_given; /* a bit for each */
	bool has_temperature_low;
};

/* The number of a value that we keep, by its name in either format; or 0. */
unsigned fs_cable_text_key(const char *name);

/* Takes one value. One that is not understood is left out and recorded as a gap. */
void fs_cable_text_add(struct fs_parse *p, struct fs_cable_text *entry, unsigned key,
		       const char *text);

/* Merges the entry into `cable`, which may be NULL, and empties it. */
void fs_cable_text_end(struct fs_parse *p, struct fs_cable_text *entry, struct fs_cable *cable);

/* Finds the port that a loose reading is of. In doubt it finds none. */
#pragma once

#include "model/name_index.h"
#include "source/loose.h"

struct fs_locator {
	const struct fs_fabric *f;
	struct fs_name_index names;
	struct fs_map by_serial; /* the first port that has it */
	fs_id *next_with_serial; /* by port */
};

/* Returns 0 or -ENOMEM. Release the locator either way. */
int fs_locator_build(struct fs_locator *locator, const struct fs_fabric *f);
void fs_locator_free(struct fs_locator *locator);

/* Returns 0, or -ENOENT with the reason in `err`. */
int fs_locate(const struct fs_locator *locator, const struct fs_loose_port *loose, fs_id *port,
	      struct fs_error *err);

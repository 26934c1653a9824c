/* Finds a port as people name it. */
#pragma once

#include "model/name_index.h"

/* As fs_fabric_find_port() of model/find.h, for many lookups. */
int fs_name_index_find_port(const struct fs_name_index *index, const struct fs_fabric *f,
			    const char *text, fs_id *port, struct fs_error *err);

/* The same for a caller that may never need the index. A zeroed struct has not built it yet. */
struct fs_port_finder {
	struct fs_name_index index;
	bool is_built;
};

/* `f` is the same in every call. */
int fs_port_finder_find(struct fs_port_finder *finder, const struct fs_fabric *f, const char *text,
			fs_id *port, struct fs_error *err);
void fs_port_finder_free(struct fs_port_finder *finder);

/* By the label on the front panel, such as "1/14/1", or "14/1" without the chip; else FS_NONE. */
fs_id fs_port_by_label(const struct fs_fabric *f, fs_id id, const char *label);

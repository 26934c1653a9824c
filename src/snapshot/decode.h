#pragma once

#include "model/fabric.h"

/*
 * Fills an empty fabric from the bytes of a snapshot. The caller finishes it, or releases it after
 * a failure. An error does not name the file.
 */
int fs_snapshot_decode(struct fs_fabric *f, const uint8_t *file, size_t file_size,
		       struct fs_error *err);

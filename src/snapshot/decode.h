#pragma once

#include "model/site.h"
#include "snapshot/site_rows.h"

/* What a snapshot holds. Its strings and tables are in the site's arena. */
struct fs_snapshot {
	struct fs_site site; /* has subnets, which are not finished, and gaps; but no hosts yet */
	struct fs_saved_hosts hosts;
	struct fs_saved_origin *origins;
	uint32_t origin_count;
};

/* Release the snapshot's site whatever it returns. An error does not name the file. */
int fs_snapshot_decode(struct fs_snapshot *snapshot, const uint8_t *file, size_t file_size,
		       struct fs_error *err);

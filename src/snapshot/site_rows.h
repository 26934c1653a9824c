/* The records that only the snapshot of a site has. */
#pragma once

#include "model/fields.h"

/* All hosts, as snapshot/host_lines.h writes them. */
struct fs_saved_hosts {
	const char *lines;
};

/* For each of them in turn, the file that it was first read from. */
struct fs_saved_origin {
	const char *file;
};

extern const struct fs_schema fs_hosts_schema, fs_host_file_schema;

#define FS_SITE_GAP_SECTION "site_gap"

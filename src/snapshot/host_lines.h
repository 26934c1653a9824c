/*
 * A host's snapshot is lines of text, "@fabscope1 HOST RECORD key=value ...". Each names its host,
 * so that the lines of many can be mixed. The records and keys are those of model/host_fields.c.
 * docs/host-format.md describes it.
 */
#pragma once

#include "emit/out.h"
#include "model/host.h"

#define FS_HOST_LINE_MARK "@fabscope"
enum {
	FS_HOST_LINES_VERSION = 1,
	/* srun passes on a line of over 1,024 bytes in pieces, between which others' may come. */
	FS_HOST_LINE_BYTES = 900,
	FS_HOST_MAX_ITEMS = 1 << 14, /* in one list of a host */
};

void fs_host_lines_write(struct fs_out *out, const struct fs_site_host *host);

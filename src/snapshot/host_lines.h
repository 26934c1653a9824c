/*
 * A host's snapshot is lines of text, "@fabscope1 HOST RECORD key=value ...". Each names its host,
 * so that the lines of many can be mixed. The records and keys are those of model/host_fields.c.
 */
#pragma once

#include "emit/out.h"
#include "model/host.h"

#define FS_HOST_LINE_MARK "@fabscope"
enum { FS_HOST_LINES_VERSION = 1 };

void fs_host_lines_write(struct fs_out *out, const struct fs_site_host *host);

/*
 * Names and XDR layouts of NFS 3 (RFC 1813) and NFS 4 (RFC 7530, 8881, 7862, 8276). A layout is a
 * string that says how to pass over arguments, or over results with the status NFS_OK:
 *
 *   w  a word       h  two words    s  four words (a stateid, session ID or device ID)
 *   o  an opaque    b  a bitmap     D  an opaque that a chunk may carry
 *   [...]  a counted array          (1:...|2:...|*:...)  a union; other values have no body
 *   !  not described: stop here
 */
#pragma once

#include "util/base.h"

struct fs_nfs_operation {
	const char *name, *arguments, *results;
};

/* These return NULL for an unknown number. */
const struct fs_nfs_operation *fs_nfs3_procedure(uint32_t number);
const struct fs_nfs_operation *fs_nfs4_operation(uint32_t number);
const struct fs_nfs_operation *fs_nfs4_callback(uint32_t number);
/* Without its prefix: "NOENT". */
const char *fs_nfs_error_name(uint32_t status, unsigned version);

/* Our own file format for a fabric or a site: see docs/snapshot-format.md. */
#pragma once

#include "emit/out.h"
#include "model/site.h"

#define FS_SNAPSHOT_MAGIC "\211FABSCOPE\r\n\032"

enum {
	FS_SNAPSHOT_OF_SUBNET = 1, /* the version that holds one InfiniBand or Omni-Path subnet */
	FS_SNAPSHOT_VERSION = 2,
	FS_SNAPSHOT_MAGIC_SIZE = 12,
	FS_SNAPSHOT_CHECKED_FROM = 20, /* the checksum covers all that follows it */
	FS_SNAPSHOT_HEADER_SIZE = 44,
	FS_SNAPSHOT_FRAME = 4 << 20, /* bytes of payload in each zstd frame */
	/* The payload is at most FREE_BYTES plus MAX_RATIO times the size of the file. */
	FS_SNAPSHOT_FREE_BYTES = 64 << 20,
	FS_SNAPSHOT_MAX_RATIO = 500,
};
#define FS_SNAPSHOT_MAX_PAYLOAD UINT32_MAX

/* Writes a finished fabric, without its keys, into `file`, which is empty and in memory. */
int fs_snapshot_encode(const struct fs_fabric *f, struct fs_out *file, struct fs_error *err);
/* The same for a site that is assembled, but not joined. It takes the oldest version that can. */
int fs_snapshot_encode_site(const struct fs_site *site, struct fs_out *file, struct fs_error *err);

/*
 * Between a file of one subnet and its payload, which is not looked into. `file` and `payload` are
 * empty and in memory where they are results. `level` is zstd's. Packing fails only for want of
 * memory.
 */
bool fs_snapshot_pack(struct fs_out *file, const struct fs_out *payload, size_t pool_size,
		      int level);
int fs_snapshot_unpack(struct fs_out *payload, size_t *pool_size, const void *file,
		       size_t file_size, struct fs_error *err);

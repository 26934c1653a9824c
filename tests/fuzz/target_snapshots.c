#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "snapshot/snapshot.h"
#include "source/load.h"

/* The frame and the checksum would stop all else, so they are made here. */
int fuzz_load_payload(struct fs_fabric *f, const uint8_t *data, size_t size)
{
	size_t bound = ZSTD_compressBound(size);
	uint8_t *file = size > 2 ? malloc(FS_SNAPSHOT_HEADER_SIZE + bound) : NULL;
	struct fs_error err;

	if (!file)
		return -EINVAL;
	size_t length = FS_SNAPSHOT_HEADER_SIZE + ZSTD_compress(file + FS_SNAPSHOT_HEADER_SIZE,
								bound, data + 2, size - 2, -5);

	memcpy(file, (uint8_t[]){ FS_SNAPSHOT_MAGIC }, FS_SNAPSHOT_MAGIC_SIZE);
	fs_put_le(file + 12, FS_SNAPSHOT_VERSION, 4);
	fs_put_le(file + 20, length, 8);
	fs_put_le(file + 28, size - 2, 8);
	fs_put_le(file + 36, data[0] | data[1] << 8, 8);
	fs_put_le(file + 16, crc32_z(0, file + 20, length - 20), 4);
	int status = fs_load_memory(f, "input", file, length, &err);

	free(file);
	return status;
}

void fuzz_snapshots(const uint8_t *data, size_t size)
{
	struct fs_fabric f;

	if (fuzz_load_payload(&f, data, size))
		return;
	fuzz_use_fabric(&f);
	fs_fabric_free(&f);
}

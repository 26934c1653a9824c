#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "fuzz_site.h"
#include "snapshot/snapshot.h"
#include "source/load.h"

/* The frame and the checksum would stop all else, so they are made here. */
static uint8_t *wrap(const uint8_t *data, size_t size, size_t *file_size)
{
	size_t bound = ZSTD_compressBound(size);
	uint8_t *file = size > 2 ? malloc(FS_SNAPSHOT_HEADER_SIZE + bound) : NULL;

	if (!file)
		return NULL;
	size_t length = FS_SNAPSHOT_HEADER_SIZE + ZSTD_compress(file + FS_SNAPSHOT_HEADER_SIZE,
								bound, data + 2, size - 2, -5);

	memcpy(file, (uint8_t[]){ FS_SNAPSHOT_MAGIC }, FS_SNAPSHOT_MAGIC_SIZE);
	fs_put_le(file + 12, FS_SNAPSHOT_VERSION, 4);
	fs_put_le(file + 20, length, 8);
	fs_put_le(file + 28, size - 2, 8);
	fs_put_le(file + 36, data[0] | data[1] << 8, 8);
	fs_put_le(file + 16, crc32_z(0, file + 20, length - 20), 4);
	*file_size = length;
	return file;
}

int fuzz_load_payload(struct fs_fabric *f, const uint8_t *data, size_t size)
{
	uint8_t *file = wrap(data, size, &size);
	struct fs_error err;
	int status = file ? fs_load_memory(f, "input", file, size, &err) : -EINVAL;

	free(file);
	return status;
}

void fuzz_snapshots(const uint8_t *data, size_t size)
{
	struct fs_fabric f;

	if (!fuzz_load_payload(&f, data, size)) {
		fuzz_use_fabric(&f);
		fs_fabric_free(&f);
	}
	uint8_t *file = wrap(data, size, &size);

	if (file)
		fuzz_site(file, size);
	free(file);
}

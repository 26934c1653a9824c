#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "source/load.h"

/* Only a file can be an archive. */
static int load_as_file(struct fs_fabric *f, const uint8_t *data, size_t size, struct fs_error *err)
{
	int fd = memfd_create("input", 0);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	int status = fs_load_files(f, (const char *[]){ path }, 1, err);

	close(fd);
	return status;
}

void fuzz_files(const uint8_t *data, size_t size)
{
	bool is_tar = size > 262 && !memcmp(data + 257, "ustar", 5);
	struct fs_fabric f;
	struct fs_error err;

	if (!(is_tar ? load_as_file(&f, data, size, &err)
		     : fs_load_memory(&f, "input", data, size, &err)))
		fuzz_use_fabric(&f);
	fs_fabric_free(&f);
}

/* SNMP walks, with hosts' snapshots after a form feed, so that the assembly meets both. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "source/load.h"

enum { MOST_FILES = 2 };

void fuzz_walks(const uint8_t *data, size_t size)
{
	const uint8_t *at = data, *end = data + size;
	char names[MOST_FILES][32];
	const char *paths[MOST_FILES] = { 0 };
	int fds[MOST_FILES];
	size_t count = 0;
	struct fs_site site;
	struct fs_error err;

	for (; at < end && count < MOST_FILES; count++) {
		size_t length = ((const uint8_t *)memchr(at, '\f', end - at) ?: end) - at;

		fds[count] = memfd_create("input", 0);
		if (fds[count] < 0 || write(fds[count], at, length) != (ssize_t)length)
			abort();
		snprintf(names[count], sizeof(names[count]), "/proc/self/fd/%d", fds[count]);
		paths[count] = names[count];
		at += FS_MIN(length + 1, (size_t)(end - at));
	}
	if (!fs_load_site(&site, paths, count, &err)) {
		for (uint32_t i = 0; i < fs_site_real_subnets(&site); i++)
			fuzz_use_fabric(&site.subnets[i]);
		fs_site_free(&site);
	}
	while (count)
		close(fds[--count]);
}

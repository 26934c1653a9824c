/* libarchive does not check all of its allocations. */
#pragma once

#include <archive.h>

/* archive_read_new(), but NULL unless the reader is whole. Release with archive_read_free(). */
struct archive *fs_archive_reader_new(void);

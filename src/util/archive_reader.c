#include "util/archive_reader.h"

#include <errno.h>

struct archive *fs_archive_reader_new(void)
{
	errno = 0;
	struct archive *archive = archive_read_new();

	/* Opening would allocate the place for the callbacks' data, and crash without it. */
	if (archive && errno != ENOMEM && !archive_read_set_callback_data(archive, NULL))
		return archive;
	archive_read_free(archive);
	return NULL;
}
